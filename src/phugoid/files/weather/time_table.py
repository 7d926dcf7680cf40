"""A table with a row for each time, as from a mast. The headings name the heights of the wind."""

import copy
import re
from dataclasses import replace
from datetime import datetime

from phugoid.errors import InputError
from phugoid.files.headings import read_heading
from phugoid.files.table import DelimitedTable, TableColumn
from phugoid.files.times import read_time
from phugoid.files.weather import profile
from phugoid.files.weather.air_columns import pressure_column, unread_pressures
from phugoid.files.weather.column import SURFACE, ModelLevel
from phugoid.files.weather.gust_column import GustColumn, gust_column
from phugoid.files.weather.gusts import HIGHEST_GUST
from phugoid.files.weather.request import SoundingRequest
from phugoid.files.weather.series import ByLevel, ModelSeries, in_utc
from phugoid.schema.units import convert, words
from phugoid.world.wind import GUST_HEIGHT

# As in "speed_10m_kt" or "Wind speed at 33 ft (kt)".
_HEIGHT = re.compile(
    r"((?<![a-z])at[ _]?|@ ?)?(?P<number>\d{1,5}([.,]\d{1,2})?)[ _]?(?P<unit>m|ft)(?![a-z/])",
    re.IGNORECASE,
)
# ERA5's table of one place gives no units. By heading: a name, its unit and its height in m.
_ERA5 = {
    "u10": ("east", "m/s", 10.0),
    "v10": ("north", "m/s", 10.0),
    "u100": ("east", "m/s", 100.0),
    "v100": ("north", "m/s", 100.0),
    "i10fg": ("gust", "m/s", 10.0),
    "fg10": ("gust", "m/s", 10.0),
    "t2m": ("temperature", "K", 2.0),
    "sp": ("pressure", "Pa", 0.0),
}
_TIME = (*profile.TIME, "timestamp", "timestamp utc", "date time utc", "utc")
_UTC = {"utc", "gmt", "z"}
_EXAMPLE = "'Speed 10 m (kt)' and 'Wind from 10 m (deg)'"


def names_heights(table: DelimitedTable) -> bool:
    """Say whether the heading of any wind names its height."""
    return any(height and _has_wind(part) for height, part in _by_height(table).items())


def read(table: DelimitedTable, request: SoundingRequest) -> ModelSeries:
    parts = _by_height(table)
    winds = {height: part for height, part in parts.items() if _has_wind(part)}
    if not winds or 0.0 in winds:
        raise InputError(
            f"{table.file} needs a column of heights, or else the height above the ground in the "
            f"heading of each wind, as in {_EXAMPLE}. {table.describe()}"
        )
    times, notes = _times(table)
    values: ByLevel = {}
    for height, part in winds.items():
        level = ModelLevel(height, "m")
        notes += _lend_a_direction(parts, height)
        values["east", level], values["north", level] = profile.wind(
            part, request, request.direction
        )
    for height, part in parts.items():
        level = ModelLevel(height, "m")
        barometer = pressure_column(part, has_unit="pressure" in request.units)
        notes += unread_pressures(part, barometer)
        values["pressure", level] = profile.numbers(part, barometer, "pressure", request)
        thermometer = part.find(*profile.TEMPERATURE)
        values["temperature", level] = profile.numbers(part, thermometer, "temperature", request)
    gusts = _gusts(parts, profile.wind_unit(winds[min(winds)], request))
    if gusts.speeds is not None:
        values["gust", SURFACE] = gusts.speeds
    return ModelSeries(
        "ERA5 table" if _is_era5(table) else "CSV table",
        "reanalysis" if _is_era5(table) else "unknown",
        {key: column[:, None] for key, column in values.items()},
        place=profile.places(table)(0),
        times=in_utc(times),
        notes=notes,
        gust_fault=gusts.fault,
    )


def _is_era5(table: DelimitedTable) -> bool:
    headings = {column.heading.lower() for column in table.columns}
    return "valid_time" in headings and not headings.isdisjoint(["u10", "u100"])


def _by_height(table: DelimitedTable) -> dict[float, DelimitedTable]:
    """Divide the columns into a table for each height in m. Those that name none are at 0."""
    parts: dict[float, DelimitedTable] = {}
    is_era5 = _is_era5(table)
    for column in table.columns:
        if is_era5 and column.heading.lower() in _ERA5:
            name, unit, height = _ERA5[column.heading.lower()]
            column = replace(column, name=name, unit=column.unit or unit)
        else:
            height, column = _without_height(column)
        if height not in parts:
            parts[height] = copy.copy(table)
            parts[height].columns = ()
        parts[height].columns += (column,)
    return parts


def _without_height(column: TableColumn) -> tuple[float, TableColumn]:
    """Return the height that a heading names, and the column as the rest of it would make it."""
    found = _HEIGHT.search(column.heading)
    if found is None or "msl" in column.qualifiers:
        return 0.0, column
    number = float(found["number"].replace(",", "."))
    height = float(convert(number, found["unit"].lower(), "m"))
    rest = read_heading(column.index, column.heading.replace(found[0], " ", 1))
    # A unit may stand in a row of its own, but a last "10 m" passes for one too.
    units = [unit for unit in (column.unit or "").split(" or ") if unit not in ("m", "ft")]
    stated = " or ".join(dict.fromkeys(filter(None, [rest.unit, *units])))
    return height, replace(column, name=rest.name, unit=stated or None)


def _has_wind(part: DelimitedTable) -> bool:
    return bool(profile.speed_column(part) or part.find(*profile.EAST))


def _lend_a_direction(parts: dict[float, DelimitedTable], height: float) -> list[str]:
    """Give a speed without a direction that of the nearest vane, since masts have few. Say so."""
    vanes = {at: column for at, part in parts.items() if (column := profile.direction_column(part))}
    if height in vanes or not vanes or not profile.speed_column(parts[height]):
        return []
    vane = vanes[min(vanes, key=lambda at: abs(at - height))]
    parts[height].columns += (vane,)
    return [f"The wind at {height:g} m takes its direction from {vane.heading!r}."]


def _gusts(parts: dict[float, DelimitedTable], wind_unit: str | None) -> GustColumn:
    """Return those nearest to 10 m. A column that names no height is taken to be there."""
    for height in sorted(parts, key=lambda at: abs((at or GUST_HEIGHT) - GUST_HEIGHT)):
        gusts = gust_column(parts[height], wind_unit)
        if gusts.speeds is not None and height > HIGHEST_GUST:
            return GustColumn(fault=f"it is for {height:g} m, and not for 10 m")
        if gusts.speeds is not None or gusts.fault:
            return gusts
    return GustColumn()


def _times(table: DelimitedTable) -> tuple[list[datetime], list[str]]:
    """Return the time of each row, from one column or from two, and a note if it has no zone."""
    columns = [x for x in (table.find("date", "date utc"), table.find(*_TIME)) if x]
    if not columns:
        raise InputError(
            f"{table.file} has no column named 'time'. Add one, with times such as 2024-05-31 "
            f"14:00 in UTC. {table.describe()}"
        )
    if len(columns) == 2 and len(table.first_text(columns[1])) > len("12:00:00 PM UTC"):
        del columns[0]  # the time has its own date
    times = []
    for row, cells in enumerate(zip(*map(table.texts, columns), strict=True)):
        try:
            times.append(read_time(" ".join(cells)))
        except InputError as error:
            raise table.error(row, str(error)) from None
    stated = {word for column in columns for word in words(f"{column.heading} {column.unit or ''}")}
    if all(time.tzinfo for time in times) or _is_era5(table):
        return times, []
    if not (stated - _UTC) <= {"date", "time", "datetime", "timestamp", "stamp", "valid"}:
        raise InputError(
            f"{table.file}: the times under {columns[-1].heading!r} may not be in UTC. Head the "
            "column 'Time (UTC)' if they are, or else add their offset, as in 14:00+02:00."
        )
    return times, [] if stated & _UTC else ["The times name no zone, and are taken to be in UTC."]
