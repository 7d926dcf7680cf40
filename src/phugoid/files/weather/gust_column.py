"""The peak gust at 10 m, from a column of a table."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phugoid.files.table import DelimitedTable
from phugoid.files.weather.gusts import FileGust, nearest_gust, unused_gust
from phugoid.files.weather.levels import NO_VALUE, check_range
from phugoid.math import FloatArray
from phugoid.world.wind import GUST_HEIGHT

# A column's name without its spaces, as in "Peak gust", "windGustSpeed" or "wind_gusts_10m".
_NAME = re.compile(
    r"(peak|max|maximum)?(wind)?(speed(of)?)?(gusts?|gst)(speed|spd)?(peak|max)?"
    r"(?P<at_10_m>(at)?10m)?"
)
_MENTION = re.compile(r"(?<!au)gust")


class GustColumn(NamedTuple):
    """The gusts in a table."""

    speeds: FloatArray | None = None  # of each row, in m/s
    is_at_10_m: bool = False  # says the heading
    fault: str | None = None  # why a column that seems to hold them is not read

    def of_profile(self, rows: NDArray[np.intp], heights_agl: FloatArray | None) -> FileGust:
        """Return the gust of some rows, whose heights above the ground may be unknown."""
        if self.speeds is None:
            return unused_gust(self.fault) if self.fault else FileGust()
        if self.is_at_10_m:  # in whichever row it stands
            heights_agl = np.full(len(rows), GUST_HEIGHT)
        if heights_agl is None:
            return unused_gust("without ground_elevation_m, the row at 10 m is not known")
        return nearest_gust(heights_agl, self.speeds[rows])


def gust_column(table: DelimitedTable, wind_unit: str | None) -> GustColumn:
    """Read a table's gusts. A column that states no unit has that of the wind."""
    names = {column: _NAME.fullmatch(column.name.replace(" ", "")) for column in table.columns}
    found = [(column, name) for column, name in names.items() if name]
    if not found:
        if other := next((x for x in table.columns if _MENTION.search(x.name)), None):
            return GustColumn(fault=f"{other.heading!r} is not a heading such as 'Gust (kt)'")
        return GustColumn()
    if len(found) > 1:
        first, second = (table.distinct_heading(column) for column, _ in found[:2])
        return GustColumn(fault=f"the columns {first!r} and {second!r} could both be it")
    column, name = found[0]
    speeds = table.numbers(
        column, "m/s", given=column.unit or wind_unit, allow_missing=True, missing=NO_VALUE
    )
    check_range("gust", speeds, str(table.file), table.lines.tolist())
    return GustColumn(speeds, is_at_10_m=bool(name["at_10_m"]))
