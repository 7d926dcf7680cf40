"""A profile as a table: plain CSV, and the University of Wyoming's CSV."""

import bisect
import itertools
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from typing import Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from phugoid.errors import InputError
from phugoid.files.table import DelimitedTable, TableColumn
from phugoid.files.times import read_time, with_zone
from phugoid.files.weather.air_columns import (
    dew_point_column,
    fraction_columns,
    pressure_column,
    unread_pressures,
)
from phugoid.files.weather.gust_column import gust_column
from phugoid.files.weather.levels import (
    NO_POSITION,
    NO_VALUE,
    RawLevels,
    as_fraction,
    check_range,
    wind_velocity,
)
from phugoid.files.weather.request import LatLon, SoundingRequest
from phugoid.math import FloatArray
from phugoid.world.atmosphere import geometric_altitude
from phugoid.world.humidity import HumidityMeasure

WANTED_UNITS = {
    "height": "m",
    "speed": "m/s",
    "direction": "deg",
    "temperature": "K",
    "pressure": "Pa",
    "humidity": "1",
}
"""By the keys of the ``units`` that a user may give."""

# What each column may be called.
_HEIGHT = ("height", "altitude", "alt", "hght", "z", "h", "agl", "msl")
_GEOPOTENTIAL = "geopotential height"
_SPEED = ("speed", "wind speed", "spd", "wspd", "ws", "sped", "sknt")
_DIRECTION = ("direction", "wind direction", "dir", "wind dir", "wdir", "wd", "drct")
EAST = ("east", "wind east", "eastward", "eastward wind", "u", "wind u", "u wind")
_NORTH = ("north", "wind north", "northward", "northward wind", "v", "wind v", "v wind")
TEMPERATURE = ("temperature", "temp", "air temperature")
TIME = ("time", "date time", "valid time", "time utc")
_WYOMING_COLUMNS = ("time", "pressure", "latitude")

_SENSES = ("from", "towards")
# What each choice decides about a column.
_QUESTIONS = {
    "datum": "counts from the ground (agl) or from sea level (msl)",
    "direction": "is where the wind comes from, as forecasts give it, or blows towards",
}
# A balloon's rows that are further apart in time belong to different ascents.
_PAUSE = timedelta(minutes=9)
# A relative humidity above this can only be in per cent.
_MOST_SATURATION = 2.0
# Over more metres than this, even a pressure in whole hectopascals changes.
_ONE_LEVEL = 20.0

_Choice = TypeVar("_Choice", bound=str)


def has_heights(table: DelimitedTable) -> bool:
    """Say whether a table has a row for each level."""
    return bool(table.find_all(*_HEIGHT, _GEOPOTENTIAL))


def read(table: DelimitedTable, request: SoundingRequest) -> list[RawLevels]:
    geopotential = table.find(_GEOPOTENTIAL)
    # The last of the three raises the error, if there is no height.
    column = table.find(*_HEIGHT) or geopotential or table.column(*_HEIGHT)
    is_geopotential = column == geopotential
    is_wyoming = is_geopotential and all(table.find(name) for name in _WYOMING_COLUMNS)
    height, datum = _heights(table, column, request, is_geopotential=is_geopotential)
    east, north = wind(table, request, "from" if is_wyoming else request.direction)
    temperature = numbers(table, table.find(*TEMPERATURE), "temperature", request)
    barometer = pressure_column(table, has_unit="pressure" in request.units)
    pressure = numbers(table, barometer, "pressure", request)
    humidity = {} if np.isnan(temperature).all() else _humidity(table, request)
    profiles = _choose_profiles(table, height, request)
    # Such a pressure is the station's, repeated in each row.
    if any(_is_constant(pressure[rows], height[rows]) for rows, _ in profiles):
        barometer = None
        pressure = np.full(len(table), np.nan)
    notes = unread_pressures(table, barometer)
    gusts = gust_column(table, wind_unit(table, request))
    place_of = places(table)
    found = []
    for rows, time in profiles:
        levels = RawLevels(
            "University of Wyoming CSV" if is_wyoming else "CSV profile",
            height=height[rows],
            east=east[rows],
            north=north[rows],
            temperature=temperature[rows],
            pressure=pressure[rows],
            humidity={measure: values[rows] for measure, values in humidity.items()},
            lines=table.lines[rows].tolist(),
            source="sounding" if is_wyoming else "unknown",
            datum=datum,
            place=place_of(rows[np.argsort(height[rows])[0]]),
            time=time,
            measured=is_wyoming,
            notes=notes,
        )
        if is_wyoming:
            levels.ground = levels.station_elevation()
        ground = levels.ground if request.ground is None else request.ground
        floor = 0.0 if datum == "agl" else ground
        levels.gust = gusts.of_profile(rows, None if floor is None else levels.height - floor)
        found.append(levels)
    return found


def _heights(
    table: DelimitedTable, column: TableColumn, request: SoundingRequest, *, is_geopotential: bool
) -> tuple[FloatArray, Literal["agl", "msl"]]:
    """Return the geometric heights, and what they count from."""
    height = numbers(table, column, "height", request)
    check_range("height", height, request.file, table.lines.tolist())
    if is_geopotential and "agl" not in column.qualifiers:
        return np.asarray(geometric_altitude(height)), "msl"
    return height, _choice(table, column, "datum", ("agl", "msl"), request.datum)


def wind_unit(table: DelimitedTable, request: SoundingRequest) -> str | None:
    """Return the unit of the wind's speed or components."""
    column = speed_column(table) or table.find(*EAST)
    return (column.unit if column else None) or request.units.get("speed")


def _is_constant(pressure: FloatArray, height: FloatArray) -> bool:
    """Say whether a pressure stays the same over heights that would change it."""
    known = ~np.isnan(pressure + height)
    return bool(known.any() and np.ptp(height[known]) > _ONE_LEVEL and not np.ptp(pressure[known]))


def numbers(
    table: DelimitedTable, column: TableColumn | None, quantity: str, request: SoundingRequest
) -> FloatArray:
    """Return a column in the wanted unit; for one that is absent, NaN."""
    if column is None:
        return np.full(len(table), np.nan)
    given = request.units.get(quantity)
    if quantity == "direction" and given is None and not column.unit:
        given = "deg"  # nobody gives a wind's direction in radians without saying so
    wanted = WANTED_UNITS[quantity]
    return table.numbers(column, wanted, given=given, allow_missing=True, missing=NO_VALUE)


def _humidity(table: DelimitedTable, request: SoundingRequest) -> dict[HumidityMeasure, FloatArray]:
    humidity: dict[HumidityMeasure, FloatArray] = {}
    if column := dew_point_column(table):
        # Without a unit of its own, it has that of the temperature.
        own_or_shared = column.unit or table.column(*TEMPERATURE).unit
        humidity["dew_point_K"] = table.numbers(
            column,
            "K",
            given=own_or_shared or request.units.get("temperature"),
            allow_missing=True,
            missing=NO_VALUE,
        )
    for measure, column in fraction_columns(table).items():
        humidity[measure] = _fractions(table, column, measure, request)
    return humidity


def _fractions(
    table: DelimitedTable, column: TableColumn, measure: HumidityMeasure, request: SoundingRequest
) -> FloatArray:
    values = table.numbers(column, allow_missing=True, missing=NO_VALUE)
    if np.isnan(values).all():
        return values
    is_relative = measure == "relative_humidity"
    # The heading specific_humidity_kg_kg seems to end in the unit kg.
    unit = "kg/kg" if column.unit == "kg" else column.unit or request.units.get("humidity")
    if unit is None and is_relative and np.nanmax(values) > _MOST_SATURATION:
        unit = "%"
    if unit is None or (is_relative and "kg" in unit):
        raise InputError(
            f"{table.file} does not say what {column.heading!r} measures. Write the heading as in "
            "'relative humidity (%)' or 'specific humidity (g/kg)', or give "
            'units = { humidity = "1" } for a plain fraction.'
        )
    try:
        return as_fraction(values, unit)
    except InputError as error:
        raise InputError(f"{table.file}, column {column.heading!r}: {error}") from None


def _choice(
    table: DelimitedTable,
    column: TableColumn,
    key: str,
    choices: tuple[_Choice, _Choice],
    given: _Choice | None,
) -> _Choice:
    """Return the choice that the heading or the user has made."""
    made = [choice for choice in choices if choice in column.qualifiers or choice == given]
    if len(made) == 1:
        return made[0]
    if made:
        raise InputError(
            f"{table.file}: {column.heading!r} and {key} = {given!r} disagree on whether it "
            f"{_QUESTIONS[key]}. Correct one of them."
        )
    first, second = choices
    raise InputError(
        f"{table.file} does not say whether {column.heading!r} {_QUESTIONS[key]}. Put {first} or "
        f'{second} in the heading, or give {key} = "{first}" or "{second}".'
    )


def wind(
    table: DelimitedTable, request: SoundingRequest, sense: str | None
) -> tuple[FloatArray, FloatArray]:
    """Return the east and north components; NaN for a table of temperatures alone."""
    direction = direction_column(table)
    speed = speed_column(table)
    east = table.find(*EAST)
    north = table.find(*_NORTH)
    if speed and direction:
        return _wind_by_direction(table, speed, direction, request, sense)
    if (east and north) or (not speed and not direction and table.find(*TEMPERATURE)):
        return numbers(table, east, "speed", request), numbers(table, north, "speed", request)
    raise InputError(
        f"{table.file} needs the columns speed and direction, or east and north. {table.describe()}"
    )


def direction_column(table: DelimitedTable) -> TableColumn | None:
    # "wind from" and "wind" have the same name, and differ only by a qualifier.
    qualified = (x for x in table.columns if x.name in ("wind", *_SENSES) and x.qualifiers)
    return table.find(*_DIRECTION) or next(qualified, None)


def speed_column(table: DelimitedTable) -> TableColumn | None:
    if column := table.find(*_SPEED):
        return column
    unqualified = [x for x in table.columns if x.name == "wind" and not x.qualifiers]
    return unqualified[0] if len(unqualified) == 1 else None


def _wind_by_direction(
    table: DelimitedTable,
    speed: TableColumn,
    direction: TableColumn,
    request: SoundingRequest,
    sense: str | None,
) -> tuple[FloatArray, FloatArray]:
    if "magnetic" in direction.qualifiers:
        raise InputError(f"{table.file} has magnetic directions. Convert them to true ones.")
    sense = _choice(table, direction, "direction", _SENSES, sense)
    east, north = wind_velocity(
        numbers(table, speed, "speed", request),
        numbers(table, direction, "direction", request),
        request.file,
        table.lines.tolist(),
    )
    if sense == "towards":
        return -east, -north
    return east, north


def _choose_profiles(
    table: DelimitedTable, height: FloatArray, request: SoundingRequest
) -> list[tuple[NDArray[np.intp], datetime | None]]:
    """Return the rows of each profile asked for, and its time if the file gives one."""
    every_row = np.arange(len(table))
    column = table.find(*TIME) or table.find("date")
    if column is None or column.unit in ("s", "ms", "min"):
        return [(every_row, None)]
    cells = table.texts(column)
    steps = np.diff(height[~np.isnan(height)])
    is_one_profile = len(set(cells)) == 1 or (steps > 0).all() or (steps < 0).all()
    needed = cells[:1] if is_one_profile else dict.fromkeys(cells)
    try:
        times = {cell: with_zone(read_time(cell)) for cell in needed}
    except InputError as error:
        if is_one_profile and request.time is None:
            return [(every_row, None)]  # the time is only a label
        raise InputError(f"{table.file}, column {column.heading!r}: {error}") from None

    # A balloon's rows have times of their own; a mast or a lidar gives the same heights each time.
    heights_repeat = 2 * max(len(times), len(np.unique(height))) <= len(cells)
    starts = _starts_of_profiles(times.values(), timedelta(0) if heights_repeat else _PAUSE)
    chosen = request.ascents(starts)
    if is_one_profile:
        return [(every_row, starts[0])]
    profile_of_cell = {cell: bisect.bisect_right(starts, time) - 1 for cell, time in times.items()}
    rows: list[list[int]] = [[] for _ in starts]
    for row, cell in enumerate(cells):
        rows[profile_of_cell[cell]].append(row)
    return [(np.array(rows[index]), starts[index]) for index in chosen]


def _starts_of_profiles(times: Iterable[datetime], pause: timedelta) -> list[datetime]:
    """Return the first time, and each that follows a longer gap than ``pause``."""
    ordered = sorted(times)
    later = [time for before, time in itertools.pairwise(ordered) if time - before > pause]
    return [ordered[0], *later]


def places(table: DelimitedTable) -> Callable[[int], LatLon | None]:
    """Return a function that gives the place of a row, if that is known."""
    degrees = []
    for names in (("latitude", "lat"), ("longitude", "lon", "long", "lng")):
        try:
            values = table.numbers(table.column(*names), missing=[NO_POSITION], allow_missing=True)
        except InputError:
            return lambda row: None  # the place is only a label
        degrees.append(values)

    def place_of(row: int) -> LatLon | None:
        place = LatLon(*(float(values[row]) for values in degrees))
        # A receiver without a fix writes zeros, and some loggers write other units than degrees.
        is_known = any(place) and abs(place.latitude) <= 90 and abs(place.longitude) <= 360
        return place if is_known else None

    return place_of
