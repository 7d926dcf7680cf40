"""Reads the log of a drop test: a table with a time and a height in each row."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np

from phugoid.errors import InputError
from phugoid.files.table import DelimitedTable, TableColumn, read_table
from phugoid.files.text import MEGABYTE, FileName
from phugoid.math import FloatArray
from phugoid.paths import PathAccess

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["DropLog", "read_drop_log"]

_Source: TypeAlias = Literal["barometric", "geometric"]

MAX_BYTES = 512 * MEGABYTE

_TIME_NAMES = ("time", "t", "timestamp", "elapsed", "elapsed time", "flight time", "date time")
_HEIGHT_NAMES = ("height", "altitude", "alt", "h")
# By a word before or after the name of the height.
_SOURCES: dict[str, _Source] = {
    "baro": "barometric",
    "barometric": "barometric",
    "pressure": "barometric",
    "gps": "geometric",
    "gnss": "geometric",
    "radar": "geometric",
    "lidar": "geometric",
}
# Loggers write these where they have no height.
_NO_HEIGHT = (-999.0, -9999.0)


@dataclass(frozen=True)
class DropLog(PathAccess):
    """The heights that a logger recorded.

    Attributes
    ----------
    times
        In s from the earliest row, rising.
    heights
        In m, one for each time.
    datum
        ``"agl"`` or ``"msl"``, if the heading of the heights says; otherwise None.
    source
        ``"barometric"`` or ``"geometric"``, if that heading says; otherwise None.
    skipped
        The number of rows without a height.
    """

    times: FloatArray
    heights: FloatArray
    datum: Literal["agl", "msl"] | None = None
    source: _Source | None = None
    skipped: int = 0

    def to_frame(self) -> "pd.DataFrame":
        """Return the log as a table.

        Returns
        -------
        pandas.DataFrame
            The column ``height_m``, indexed by ``time_s``.
        """
        import pandas as pd

        return pd.DataFrame({"height_m": self.heights}, index=pd.Index(self.times, name="time_s"))


def read_drop_log(
    file: FileName,
    *,
    time_column: str | None = None,
    height_column: str | None = None,
    time_unit: str | None = None,
    height_unit: str | None = None,
) -> DropLog:
    """Read the times and heights of a drop test.

    Parameters
    ----------
    file
        A table of at most 512 MB, with its rows in the order of time or in the reverse.
    time_column, height_column
        The headings. Needed only if they are not among the usual ones, or if several are.
    time_unit, height_unit
        Such as ``"ms"`` and ``"ft"``. Needed only if the file does not state them.

    Returns
    -------
    DropLog
        Without the rows that have no height.

    Raises
    ------
    InputError
        If a column or its unit is not clear, or if a time is out of order.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("drop.csv").write_text("time_ms,height_agl_m\\n500,80\\n1000,\\n1500,75\\n")
    >>> log = read_drop_log("drop.csv")
    >>> log.times.tolist(), log.heights.tolist(), log.datum, log.skipped
    ([0.0, 1.0], [80.0, 75.0], 'agl', 1)
    """
    table = read_table(file, limit=MAX_BYTES)
    clock = _column(table, "time", time_column, _TIME_NAMES)
    column = _column(table, "height", height_column, _height_names())
    table.load([column], stamps=clock)
    times = table.elapsed(clock, given=time_unit)
    heights = table.numbers(column, "m", given=height_unit, allow_missing=True, missing=_NO_HEIGHT)
    direction = -1 if times[-1] < times[0] else 1
    out_of_order = np.flatnonzero(direction * np.diff(times) < 0) + 1
    if out_of_order.size:
        raise table.error(
            out_of_order[0], "the time is out of order. Sort the rows, or keep only one recording."
        )
    present = ~np.isnan(heights)
    if not present.any():
        raise InputError(f"{file}: {column.heading!r} has no values. Name another height_column.")
    return DropLog(
        times=(times - times.min())[present][::direction],
        heights=heights[present][::direction],
        datum=_datum(column),
        source=next((source for word, source in _SOURCES.items() if word in column.name), None),
        skipped=int((~present).sum()),
    )


def _height_names() -> list[str]:
    names = list(_HEIGHT_NAMES)
    for source, height in itertools.product(_SOURCES, _HEIGHT_NAMES):
        names += [f"{source} {height}", f"{height} {source}"]
    return names


def _column(
    table: DelimitedTable, role: str, chosen: str | None, usual: Sequence[str]
) -> TableColumn:
    if chosen is not None:
        return table.column(chosen)
    found = [column for column in table.columns if column.is_called(*usual)]
    if len(found) != 1:
        fault = "more than one column could be" if found else "no column is known as"
        raise InputError(
            f"{table.file}: {fault} the {role}. Name it with {role}_column. {table.describe()}"
        )
    return found[0]


def _datum(column: TableColumn) -> Literal["agl", "msl"] | None:
    if "msl" in column.qualifiers:
        return "msl"
    if "agl" in column.qualifiers:
        return "agl"
    return None
