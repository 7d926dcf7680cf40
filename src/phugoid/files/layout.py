"""Finds the separator, the header and the first row of data in a delimited file."""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from phugoid.errors import InputError
from phugoid.files.cells import MISSING, NumberStyle
from phugoid.files.headings import Column, known_unit, read_heading
from phugoid.files.text import FileName

MAX_TITLE_LINES = 1000
MAX_COLUMNS = 2000
COMMENT = ("#", "//", "```")

# A comma may be a decimal mark, so it comes after the others. None stands for runs of spaces.
_SEPARATORS = ("\t", ";", "|", ",", None)
_HEAD_CHARACTERS = 2**20
_ROWS_FOR_STYLE = 200
_LONGEST_UNIT = 6
# Looks like a number, a date or a time, perhaps with a short unit.
_VALUE = re.compile(
    r"[-+−(]?[.,]?\d(?:[-+\d\s.,:/'’eET]{0,40}\d)?\.?\s?[^\s\d,;]{0,5}"
    r"|\d\d?[ -][A-Za-z]{3,9}[ -]\d{4}[ \d:.,APMZ]{0,20}"
)
_SPACED = re.compile(r'"([^"]*)"|([^\s(\[]\S*(?: [(\[][^()\[\]]{1,30}[)\]])?|\S+)')


class Record(NamedTuple):
    """The cells of a row, and the number of its last line."""

    line: int
    cells: list[str]


@dataclass(frozen=True)
class Layout:
    separator: str | None
    columns: tuple[Column, ...]
    has_header: bool
    title_lines: int
    head_lines: int
    style: NumberStyle


def records(lines: Iterable[str], separator: str | None, *, strict: bool) -> Iterator[Record]:
    """Split lines into cells, passing over rows that are empty or only a rule."""
    if separator is None:
        split = ([a or b for a, b in _SPACED.findall(line)] for line in lines)
        rows: Iterator[tuple[int, list[str]]] = enumerate(split, 1)
    else:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
        rows = ((reader.line_num, row) for row in reader)
    for line, row in rows:
        if "".join(row).strip(" \t\xa0-=:"):
            yield Record(line, [cell.strip() for cell in row])


def is_comment(cells: list[str]) -> bool:
    # A spreadsheet's error, such as #DIV/0!, is a cell of data.
    return cells[0].startswith(COMMENT) and not re.fullmatch(r"#[A-Z/0]+[!?]|#N/A|##+", cells[0])


def find_layout(text: str, file: FileName) -> Layout:
    lines = text[:_HEAD_CHARACTERS].split("\n")[: MAX_TITLE_LINES + _ROWS_FOR_STYLE]
    without_header = None
    for separator in _SEPARATORS:
        try:
            rows = list(records((f"{line}\n" for line in lines), separator, strict=False))
        except csv.Error:  # a cell of more than 128 kB
            continue
        if any(len(row.cells) > MAX_COLUMNS for row in rows) and _holds_data(rows[-1].cells):
            raise InputError(f"{file} has more than {MAX_COLUMNS} columns. Keep those you need.")
        if layout := _with_header(rows, separator):
            return layout
        without_header = without_header or _without_header(rows, separator)
    if without_header:
        return without_header
    raise InputError(
        f"{file} has no rows of numbers in its first {MAX_TITLE_LINES} lines. It should be a "
        "table of two or more columns: a row of headings, then the data, as in a CSV file."
    )


def _values(cells: list[str]) -> list[int]:
    return [index for index, cell in enumerate(cells) if _VALUE.fullmatch(cell)]


def _texts(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell.lower() not in MISSING and not _VALUE.fullmatch(cell)]


def _width(cells: list[str]) -> int:
    return max((index + 1 for index, cell in enumerate(cells) if cell), default=0)


def _holds_data(cells: list[str]) -> bool:
    """One number beside a text is more likely a line such as ``Sample rate, 100``."""
    if len(cells) < 2 or is_comment(cells):
        return False
    return len(_values(cells)) >= (2 if _texts(cells) else 1)


def _holds_units(cells: list[str], above: list[str]) -> bool:
    """Most cells are units; or two are, and the others are as short as units."""
    texts = _texts(cells)
    count = cells.count("-") + sum(text[0] in "([" or bool(known_unit(text)) for text in texts)
    short = len(cells) <= len(above) + 1 and all(len(text) <= _LONGEST_UNIT for text in texts)
    return (2 * count > len(texts) or (count >= 2 and short)) and not _values(cells)


def _with_header(rows: list[Record], separator: str | None) -> Layout | None:
    labels: list[tuple[Record, Record | None]] = []  # each with the row of units below it
    for index, row in enumerate(rows):
        if not _holds_data(row.cells):
            cells = _headings(row, separator)
            above = rows[index - 1]
            if labels and labels[-1][0] is above and _holds_units(cells, above.cells):
                labels[-1] = (labels[-1][0], Record(row.line, cells))
            elif len(_texts(cells)) >= 2:
                labels.append((row, None))
        elif labels:
            header, units = max(labels, key=lambda label: _fitness(label[0], row, separator))
            headings, values = _headings(header, separator), _values(row.cells)
            if sum(i < len(headings) and bool(headings[i]) for i in values) >= min(2, len(values)):
                below = itertools.chain(units.cells if units else [], itertools.repeat(""))
                columns = tuple(map(read_heading, range(_width(headings)), headings, below))
                style = _style(rows[index:], separator)
                return Layout(
                    separator, columns, True, header.line - 1, (units or header).line, style
                )
            labels.clear()
    return None


def _headings(header: Record, separator: str | None) -> list[str]:
    first, *others = header.cells
    first = first.lstrip("#/% ")
    return others if separator is None and not first else [first, *others]


def _fitness(header: Record, row: Record, separator: str | None) -> tuple[bool, bool, int]:
    """The header is the last row of labels that is wide enough, if possible not a comment.

    Between spaces, any title looks like a row of labels, and headers are usually comments.
    """
    wide_enough = len(_texts(_headings(header, separator))) >= len(_values(row.cells))
    return wide_enough, separator is None or not is_comment(header.cells), header.line


def _without_header(rows: list[Record], separator: str | None) -> Layout | None:
    for index, row in enumerate(rows):
        if _holds_data(row.cells):
            columns = tuple(read_heading(i, str(i + 1)) for i in range(_width(row.cells)))
            style = _style(rows[index:], separator)
            return Layout(separator, columns, False, row.line - 1, row.line - 1, style)
    return None


def _style(rows: list[Record], separator: str | None) -> NumberStyle:
    return NumberStyle.of((cell for row in rows[:_ROWS_FOR_STYLE] for cell in row.cells), separator)
