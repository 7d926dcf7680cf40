"""A profile as a table: plain CSV, and the University of Wyoming's CSV."""

import itertools
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from phugoid.errors import InputError
from phugoid.files.cells import read_time
from phugoid.files.table import Column, Table
from phugoid.files.weather.levels import NO_VALUE, Levels, Request, check, velocity, zoned
from phugoid.math import FloatArray
from phugoid.world.atmosphere import geometric_altitude

QUANTITIES = {
    "height": "m", "speed": "m/s", "direction": "deg", "temperature": "K", "pressure": "Pa",
}  # fmt: skip

_HEIGHT = ("height", "altitude", "alt", "hght", "z", "h", "agl", "msl")
_GEOPOTENTIAL = "geopotential height"
_SPEED = ("speed", "wind speed", "spd", "wspd", "ws", "sped", "sknt")
_DIRECTION = ("direction", "wind direction", "dir", "wind dir", "wdir", "wd", "drct")
_EAST = ("east", "wind east", "eastward", "eastward wind", "u", "wind u", "u wind")
_NORTH = ("north", "wind north", "northward", "northward wind", "v", "wind v", "v wind")
_TEMPERATURE = ("temperature", "temp", "air temperature")
_PRESSURE = ("pressure", "pres", "air pressure")
_SENSES = ("from", "towards")
_UNKNOWN_POSITION = -99.99
# Rows further apart in time than this belong to different profiles.
_PAUSE = timedelta(minutes=9)

_Choice = TypeVar("_Choice", bound=str)


def read(text: str, request: Request) -> Levels:
    table = Table(text, request.file)
    geopotential = table.find(_GEOPOTENTIAL)
    column = table.find(*_HEIGHT) or geopotential or table.column(*_HEIGHT)
    wyoming = column == geopotential and all(map(table.find, ("time", "pressure", "latitude")))
    height = _numbers(table, column, "height", request)
    check("height", height, request.file, table.lines.tolist())
    datum: Literal["agl", "msl"]
    if column == geopotential and "agl" not in column.qualifiers:
        datum, height = "msl", geometric_altitude(height)
    else:
        datum = _stated(table, column, "datum", ("agl", "msl"), request.datum)
    east, north = _wind(table, request, "from" if wyoming else None)
    temperature = _numbers(table, table.find(*_TEMPERATURE), "temperature", request)
    pressure = _numbers(table, table.find(*_PRESSURE), "pressure", request)
    rows, time = _one_profile(table, height, request)
    levels = Levels(
        "University of Wyoming CSV" if wyoming else "CSV profile",
        height[rows],
        east[rows],
        north[rows],
        temperature[rows],
        pressure[rows],
        lines=table.lines[rows].tolist(),
        datum=datum,
        time=time,
        measured=wyoming,
    )
    if wyoming:
        levels.ground, levels.place = station_elevation(levels), _place(table, rows)
    return levels


def station_elevation(levels: Levels) -> float | None:
    """The lowest level of an ascent that has a measurement; any lower are extrapolated."""
    measured = ~np.isnan(levels.height) & ~(np.isnan(levels.temperature) & np.isnan(levels.east))
    return round(float(levels.height[measured].min()), 0) if measured.any() else None


def _numbers(table: Table, column: Column | None, quantity: str, request: Request) -> FloatArray:
    if column is None:
        return np.full(len(table), np.nan)
    unit = QUANTITIES[quantity]
    # Nobody gives a wind's direction in radians without saying so.
    given = request.units.get(quantity, "deg" if unit == "deg" and not column.unit else None)
    return table.numbers(column, unit, given=given, allow_missing=True, missing=NO_VALUE)


def _stated(
    table: Table, column: Column, key: str, choices: Sequence[_Choice], given: _Choice | None
) -> _Choice:
    """Return the choice that the heading or the user has made."""
    stated = [choice for choice in choices if choice in column.qualifiers or choice == given]
    if len(stated) == 1:
        return stated[0]
    meaning = {
        "datum": "counts from the ground (agl) or from sea level (msl)",
        "direction": "is where the wind comes from, as forecasts give it, or blows towards",
    }[key]
    if stated:
        raise InputError(
            f"{table.file}: {column.heading!r} and {key} = {given!r} disagree on whether it "
            f"{meaning}. Correct one of them."
        )
    raise InputError(
        f"{table.file} does not say whether {column.heading!r} {meaning}. Put {choices[0]} or "
        f'{choices[1]} in the heading, or give {key} = "{choices[0]}" or "{choices[1]}".'
    )


def _wind(table: Table, request: Request, sense: str | None) -> tuple[FloatArray, FloatArray]:
    # "wind from" and "wind" differ only by a qualifier, so they are told apart here.
    bearings = [c for c in table.columns if c.name in ("wind", *_SENSES) and c.qualifiers]
    winds = [c for c in table.columns if c.name == "wind" and not c.qualifiers]
    bearing = table.find(*_DIRECTION) or next(iter(bearings), None)
    speed = table.find(*_SPEED) or (winds[0] if len(winds) == 1 else None)
    east, north = table.find(*_EAST), table.find(*_NORTH)
    if speed and bearing:
        if "magnetic" in bearing.qualifiers:
            raise InputError(f"{table.file} has magnetic directions. Convert them to true ones.")
        sense = _stated(table, bearing, "direction", _SENSES, sense or request.direction)
        u, v = velocity(
            _numbers(table, speed, "speed", request),
            _numbers(table, bearing, "direction", request),
            request.file,
            table.lines.tolist(),
        )
        return (u, v) if sense == "from" else (-u, -v)
    if (east and north) or (not (speed or bearing) and table.find(*_TEMPERATURE)):
        return _numbers(table, east, "speed", request), _numbers(table, north, "speed", request)
    raise InputError(
        f"{table.file} needs the columns speed and direction, or east and north. {table.describe()}"
    )


def _one_profile(
    table: Table, height: FloatArray, request: Request
) -> tuple[NDArray[np.intp], datetime | None]:
    """Return the rows of the profile asked for, and its time if the file gives one."""
    every = np.arange(len(table))
    column = table.find("time", "date time", "valid time", "time utc") or table.find("date")
    if column is None or column.unit in ("s", "ms", "min"):
        return every, None
    cells = table.texts(column)
    steps = np.diff(height[~np.isnan(height)])
    single = len(set(cells)) == 1 or (steps > 0).all() or (steps < 0).all()
    try:
        times = {cell: zoned(read_time(cell)) for cell in (cells[:1] if single else set(cells))}
    except InputError as error:
        if single and request.time is None:
            return every, None
        raise InputError(f"{table.file}, column {column.heading!r}: {error}") from None
    # A balloon's rows have times of their own; a mast or a lidar gives the same heights each time.
    repeated = 2 * max(len(times), len(np.unique(height))) <= len(cells)
    ordered, pause = sorted(times.values()), timedelta(0) if repeated else _PAUSE
    starts = ordered[:1] + [b for a, b in itertools.pairwise(ordered) if b - a > pause]
    start, end = [*starts, None][(index := request.nearest(starts)) : index + 2]
    assert start
    if single:
        return every, start
    inside = [start <= times[cell] and (end is None or times[cell] < end) for cell in cells]
    return every[inside], start


def _place(table: Table, rows: NDArray[np.intp]) -> tuple[float, float] | None:
    try:
        latitude, longitude = (
            table.numbers(table.column(name), missing=[_UNKNOWN_POSITION], allow_missing=True)[
                rows[0]
            ]
            for name in ("latitude", "longitude")
        )
    except InputError:
        return None  # the place is only a label
    return None if np.isnan(latitude + longitude) else (float(latitude), float(longitude))
