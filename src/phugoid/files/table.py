"""The one reader of delimited tables, as people and loggers save them."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phugoid.errors import InputError
from phugoid.files.cells import seconds_between
from phugoid.files.headings import Column, known_unit
from phugoid.files.layout import COMMENT, Record, find_layout, is_comment, records
from phugoid.files.text import MEGABYTE, FileName, read_text
from phugoid.math import FloatArray
from phugoid.schema.units import convert

__all__ = ["read_table"]

__all__ = ["Column", "MissingUnitError", "Table", "read_table"]

MAX_BYTES = 2048 * MEGABYTE

# Characters parsed at a time: small enough that one odd row slows down only its neighbours.
_BLOCK = 2**17
# Stamps above this lose their last digits as floats, so the first is subtracted beforehand.
_LARGE_STAMP = 10**12
_TOTALS = re.compile(r"(grand )?(totals?|sum|average|mean):?", re.I)
_LONGEST_LINE = MEGABYTE
_HEADINGS_LISTED = 15


class MissingUnitError(InputError):
    """A column's unit is needed, and neither the file nor the caller gives it."""


def read_table(file: FileName, *, limit: int = MAX_BYTES) -> "Table":
    """Open a table of at most ``limit`` bytes. Its cells are parsed when they are asked for."""
    return Table(read_text(file, limit=limit), file)


class Table:
    """A table with any separator, decimal mark, title rows and row of units.

    Empty rows, comments and a closing row of totals are passed over. Whatever is wrong or could
    mean two things raises `InputError` with the file and the line.

    Attributes
    ----------
    columns
        In the order of the file. Without a header (``has_header``) they are called 1, 2, ...
    title
        The lines above the header.
    """

    def __init__(self, text: str, file: FileName) -> None:
        self.file = file
        self._text = text
        self._layout = layout = find_layout(text, file)
        self.columns, self.has_header = layout.columns, layout.has_header
        self._start = 0
        for _ in range(layout.head_lines):
            self._start = text.find("\n", self._start) + 1
        self.title = text[: self._start].split("\n")[: layout.title_lines]
        self._loaded: dict[Column, FloatArray] = {}
        self._stamps: dict[Column, FloatArray] = {}
        self._lines: NDArray[np.int32] | None = None

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def lines(self) -> NDArray[np.int32]:
        """For each row, the number of its line in the file."""
        if self._lines is None:
            self.load([])
        assert self._lines is not None
        return self._lines

    def error(self, row: int, problem: str) -> InputError:
        """Build an error that names the file and the line of a row (counted from 0)."""
        return InputError(f"{self.file}, line {self.lines[row]}: {problem}")

    def find(self, *names: str) -> Column | None:
        """Return the column that has one of the names, or None. Two such are an error.

        Letter case, spaces, signs and the unit are ignored, unless they alone tell two columns
        apart, as with ``CL`` and ``Cl``.
        """
        found = [column for column in self.columns if any(map(column.is_called, names))]
        if len(found) > 1 and len(names) == 1:
            found = [column for column in found if column.heading == names[0]] or found
        if len(found) > 1:
            raise InputError(
                f"{self.file}: the columns {found[0].heading!r} and {found[1].heading!r} could "
                f"both be the {names[0]}. Remove or rename one of them."
            )
        return found[0] if found else None

    def column(self, *names: str) -> Column:
        """As `find`, but the column must be there."""
        if column := self.find(*names):
            return column
        raise InputError(f"{self.file} has no column named {names[0]!r}. {self.describe()}")

    def describe(self) -> str:
        """A sentence that lists the headings, for messages."""
        if not self.has_header:
            return "It has no row of headings: add one, with the unit of each column."
        listed = ", ".join(f"{column.heading!r:.40}" for column in self.columns[:_HEADINGS_LISTED])
        more = ", ..." if len(self.columns) > _HEADINGS_LISTED else "."
        return f"Its headings, on line {len(self.title) + 1}, are {listed}{more}"

    def numbers(
        self,
        column: Column,
        unit: str | None = None,
        *,
        given: str | None = None,
        allow_missing: bool = False,
        missing: Sequence[float] = (),
    ) -> FloatArray:
        """Return a column's numbers.

        Parameters
        ----------
        unit
            The unit wanted. None returns the numbers as they stand.
        given
            The column's unit if the file states none. With neither, the file is refused.
        allow_missing
            Return NaN for cells with no value, such as blanks and ``n/a``, instead of refusing.
        missing
            Numbers that stand for no value, such as -999.
        """
        if column not in self._loaded:
            self.load([column])
        values = self._loaded.pop(column)
        values[np.isin(values, missing)] = np.nan
        if not allow_missing:
            self._require(column, values)
        return values if unit is None else self._convert(column, values, unit, given)

    def elapsed(self, column: Column, *, given: str | None = None) -> FloatArray:
        """Return seconds since the first row, from numbers, times of day, or dates and times.

        Long integer stamps, such as nanoseconds since 1970, keep every digit.
        """
        first = next(self._cells(column), "")
        if ":" in first:
            return self._parse(column, lambda cell: seconds_between(first, cell))
        return self._convert(column, self._since_first(column), "s", given)

    def texts(self, column: Column) -> list[str]:
        """Return a column's cells as text."""
        return list(self._cells(column))

    def load(self, columns: Sequence[Column], *, stamps: Column | None = None) -> None:
        """Parse several columns in one pass, which is faster on a large file than one by one.

        ``stamps`` is a further column, for `elapsed`.
        """
        readers: dict[Column, Callable[[str], float]]
        readers = dict.fromkeys(columns, self._layout.style.number)
        origin = None
        if stamps is not None and ":" not in (first := next(self._cells(stamps), "")):
            origin = _large_stamp(first)
            readers[stamps] = self._counted_from(origin)
        parts: list[list[NDArray[Any]]] = [[] for _ in range(len(readers) + 1)]
        for line, block, last in self._blocks():
            exact = {stamps: origin} if stamps is not None and origin else {}
            parsed = None if last else self._parse_regular(line, block, list(readers), exact)
            for part, values in zip(
                parts, parsed or self._parse_block(line, block, readers), strict=True
            ):
                part.append(values)
        self._lines = np.concatenate(parts.pop(0), dtype=np.int32)
        if not len(self._lines):
            raise InputError(f"{self.file} has no rows of data. Save or download it again.")
        for column in readers:
            store = self._stamps if column == stamps else self._loaded
            store[column] = np.concatenate(parts.pop(0))

    def _since_first(self, column: Column) -> FloatArray:
        if column not in self._stamps:
            self.load([], stamps=column)
        values = self._stamps.pop(column)
        self._require(column, values)
        values -= values[0]
        return values

    def _counted_from(self, origin: int | None) -> Callable[[str], float]:
        style = self._layout.style
        if not origin:
            return style.number
        return lambda cell: (
            math.nan
            if math.isnan(style.number(cell))
            else float(Decimal(style.spell(cell)) - origin)
        )

    def _require(self, column: Column, values: FloatArray) -> None:
        if (absent := np.isnan(values)).any():
            problem = f"{column.heading!r} has no value. Fill it in or delete the row."
            raise self.error(int(absent.argmax()), problem)

    def _convert(
        self, column: Column, values: FloatArray, unit: str, given: str | None
    ) -> FloatArray:
        given = given and (known_unit(given) or given)
        stated = column.unit or given
        if stated is None:
            raise MissingUnitError(
                f"{self.file}: the column {column.heading!r} has no unit. Add it to the heading, "
                f"as in '{column.heading} ({unit})'."
            )
        if " or " in stated:
            raise InputError(
                f"{self.file}: the column {column.heading!r} has two units, {stated}. Keep one."
            )
        if given and given != stated:
            raise InputError(
                f"{self.file}: the column {column.heading!r} is in {stated}, but {given} was "
                "given for it. Correct one of them."
            )
        if unit == "m/s":  # as in speed_ms and SPEED (KN)
            stated = {"ms": "m/s", "kn": "knot"}.get(stated.lower(), stated)
        try:
            with np.errstate(over="ignore"):
                return np.asarray(convert(values, stated, unit))
        except InputError as error:
            raise InputError(f"{self.file}, column {column.heading!r}: {error}") from None

    def _blocks(self) -> Iterator[tuple[int, str, bool]]:
        """Yield the count of lines before each block, its text, and whether it is the last."""
        text, start, line = self._text, self._start, self._layout.head_lines
        while start < len(text):
            end = text.find("\n", start + _BLOCK) + 1 or len(text)
            if text.count('"', start, end) % 2 and (close := text.find('"', end, end + _BLOCK)) > 0:
                end = text.find("\n", close) + 1 or len(text)  # a quoted cell holds a line end
            if end - start > _LONGEST_LINE + 2 * _BLOCK:
                raise InputError(f"{self.file} has a line of more than 1 MB. Check its line ends.")
            block = text[start:end]
            yield line, block, len(text) - end < _BLOCK
            start, line = end, line + block.count("\n")

    def _rows(self, before: int, block: str) -> Iterator[Record]:
        width, line = len(self.columns), 0
        try:
            for line, cells in records(io.StringIO(block), self._layout.separator, strict=True):
                if is_comment(cells) or _TOTALS.fullmatch(cells[0]):
                    continue
                if len(cells) < width or any(cells[width:]):
                    raise self._uneven(before + line, len(cells))
                yield Record(before + line, cells)
        except csv.Error:
            raise InputError(
                f"{self.file}, line {before + line + 1}: a quoted cell is not closed properly, or "
                "is too long. Correct it; if the file is cut off, save it again."
            ) from None

    def _uneven(self, line: int, count: int) -> InputError:
        remedy = (
            "If the file is cut off there, delete the row; if a value is absent, leave its cell "
            "empty."
            if count < len(self.columns)
            else "Look for a stray separator, or a decimal comma in a file separated by commas."
        )
        return InputError(
            f"{self.file}, line {line}: the row has {count} cells where {len(self.columns)} are "
            f"expected. {remedy}"
        )

    def _cells(self, column: Column) -> Iterator[str]:
        for line, block, _ in self._blocks():
            yield from (row.cells[column.index] for row in self._rows(line, block))

    def _parse(self, column: Column, read: Callable[[str], float]) -> FloatArray:
        blocks = self._blocks()
        return np.concatenate([self._parse_block(n, b, {column: read})[1] for n, b, _ in blocks])

    def _parse_block(
        self, before: int, block: str, readers: dict[Column, Callable[[str], float]]
    ) -> list[NDArray[Any]]:
        """Read cell by cell. Returns the line numbers, then the values of each column."""
        rows = list(self._rows(before, block))
        parsed: list[NDArray[Any]] = [np.array([row.line for row in rows], np.int32)]
        for column, read in readers.items():
            values: list[float] = []
            try:
                for row in rows:
                    values.append(read(column.without_unit(row.cells[column.index])))
            except InputError as error:
                place = f"{self.file}, line {rows[len(values)].line}, column {column.heading!r}"
                raise InputError(f"{place}: {error}") from None
            parsed.append(np.array(values, float))
        return parsed

    def _parse_regular(
        self, before: int, block: str, columns: list[Column], origins: dict[Column, int]
    ) -> list[NDArray[Any]] | None:
        """As `_parse_block` but at NumPy's speed, or None unless the block is plain numbers."""
        separator, decimal = self._layout.separator, self._layout.style.decimal
        if not columns or any(sign[0] in block and sign in block for sign in ('"', *COMMENT)):
            return None
        if decimal != "." and "." in block:
            return None
        if decimal == "," != separator:
            block = block.replace(",", ".")
        lines = block.split("\n")[:-1]
        if separator and lines[0].count(separator) == len(self.columns):
            lines = block.replace(f"{separator}\n", "\n").split("\n")[:-1]
        kinds = ["U1"] * len(self.columns)
        for column in columns:
            kinds[column.index] = "i8" if column in origins else "f8"
        if not lines[0].strip():
            return None
        try:
            cells = np.loadtxt(lines, ",".join(kinds), None, separator, ndmin=1)
        except ValueError:
            return None
        values = [(cells[f"f{c.index}"] - origins.get(c, 0)).astype(float) for c in columns]
        if len(cells) < len(lines) or not np.isfinite(values).all():
            return None
        return [np.arange(before + 1, before + 1 + len(lines), dtype=np.int32), *values]


def _large_stamp(cell: str) -> int | None:
    whole = re.fullmatch(r"(\d{1,19})", cell)
    return int(whole[1]) if whole and _LARGE_STAMP < int(whole[1]) < 2**63 else None
