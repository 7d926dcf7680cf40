"""A station's ascents from NOAA's Integrated Global Radiosonde Archive (IGRA), version 2."""

import itertools
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np

from phugoid.errors import InputError
from phugoid.files.text import MEGABYTE
from phugoid.files.weather.levels import RawLevels, geometric_height, wind_velocity
from phugoid.files.weather.request import LatLon, SoundingRequest
from phugoid.math import FloatArray
from phugoid.world.atmosphere import GAS_CONSTANT, STANDARD_GRAVITY

MAX_BYTES = 512 * MEGABYTE
"""A station's whole record is one file."""

HEADER = re.compile(
    r"#(?P<station>[A-Z]{2}[A-Z0-9]{9}) +(?P<year>\d{4}) +(?P<month>\d\d) +(?P<day>\d\d) +"
    r"(?P<hour>\d\d) +(?P<release>\d{4}) +(?P<levels>\d{1,4})(?P<rest>.*)"
)
# The codes of the data's sources, and the position in ten-thousandths of a degree.
_REST_OF_HEADER = re.compile(r"(?: +[a-z]\S*){0,2} +(-?\d{1,7}) +(-?\d{1,8})\s*")
# Its type, the time since launch, and seven values, of which three may carry a flag of quality.
_LEVEL = re.compile(r" *([123][012])" + r"[AB ] *(-?\d{1,6})" * 8 + r"\s*")
_LEVEL_WIDTH = 51
_NO_VALUE = (-9999, -8888)
_NO_HOUR = 99
_SURFACE = 1  # the last digit of a level's type
_TENTH = 0.1
_FREEZING = 273.15
_FIRST_LINE_BYTES = 100


class _ArchivedAscent(NamedTuple):
    header: re.Match[str]
    line: int  # of its header
    end: int  # of its text
    time: datetime


def is_archive(file: str) -> bool:
    """Say whether a readable file starts as a station's record does."""
    with Path(file).open("rb") as stream:
        return HEADER.match(stream.read(_FIRST_LINE_BYTES).decode("latin-1")) is not None


def read(text: str, request: SoundingRequest) -> list[RawLevels]:
    return [_read_ascent(text, ascent, request.file) for ascent in _choose_ascents(text, request)]


def _read_ascent(text: str, ascent: _ArchivedAscent, file: str) -> RawLevels:
    first_line = ascent.line
    position = _REST_OF_HEADER.fullmatch(ascent.header["rest"])
    if position is None:
        raise InputError(
            f"{file}, line {first_line}: this is not the header of an IGRA sounding. Download the "
            "station's sounding data, and not its derived parameters."
        )
    rows, lines = _read_levels(text, ascent, first_line, file)
    kind, _, pressure, geopotential, celsius, humidity, depression, from_deg, speed = rows.T
    temperature = _TENTH * celsius + _FREEZING
    completed = _completed_heights(geopotential, pressure, temperature)
    east, north = wind_velocity(_TENTH * speed, from_deg, file, lines)
    levels = RawLevels(
        "IGRA sounding",
        height=geometric_height(completed, file, lines),
        east=east,
        north=north,
        temperature=temperature,
        pressure=pressure,
        humidity={
            "dew_point_K": temperature - _TENTH * depression,
            "relative_humidity": _TENTH * humidity / 100,
        },
        source="sounding",
        lines=lines,
        place=LatLon(int(position[1]) / 1e4, int(position[2]) / 1e4),
        time=ascent.time,
        station=ascent.header["station"],
        measured=True,
    )
    # Without a level at the surface, the lowest may be far above the ground.
    surface = levels.height[(kind % 10 == _SURFACE) & ~np.isnan(levels.height)]
    levels.ground = round(float(surface[0]), 0) if surface.size else None
    if count := int((np.isnan(geopotential) & ~np.isnan(completed)).sum()):
        noun = "level" if count == 1 else "levels"
        levels.notes.append(f"{count} {noun} without a height: placed by pressure.")
    return levels


def _choose_ascents(text: str, request: SoundingRequest) -> list[_ArchivedAscent]:
    headers = list(HEADER.finditer(text))
    starts = [header.start() for header in headers]
    ends = [*starts[1:], len(text)]
    lines = 1 + np.cumsum([text.count("\n", *span) for span in itertools.pairwise([0, *starts])])
    stations = sorted({header["station"] for header in headers})
    # A station's name ends in its WMO number.
    fitting = [station for station in stations if station.endswith(request.station or "")]
    if len(fitting) != 1:
        raise InputError(
            f"{request.file} is for the stations {', '.join(stations):.200}. Choose one: "
            'station = "...".'
        )
    ascents = [
        _ArchivedAscent(header, line, end, time)
        for header, line, end in zip(headers, lines.tolist(), ends, strict=True)
        if header["station"] == fitting[0] and (time := _time(header))
    ]
    if not ascents:
        raise InputError(f"{request.file} has no ascent with a date and an hour. Check the file.")
    return [ascents[index] for index in request.ascents([ascent.time for ascent in ascents])]


def _time(header: re.Match[str]) -> datetime | None:
    """Return the nominal time, or else that of the release."""
    hour = int(header["hour"])
    minute = 0
    if hour == _NO_HOUR:
        hour, minute = divmod(int(header["release"]), 100)
    try:
        time = datetime(
            int(header["year"]), int(header["month"]), int(header["day"]), hour, tzinfo=UTC
        )
    except ValueError:
        return None
    return time + timedelta(minutes=minute if minute < 60 else 0)


def _read_levels(
    text: str, ascent: _ArchivedAscent, first_line: int, file: str
) -> tuple[FloatArray, list[int]]:
    """Return a row of numbers for each level, and its line."""
    body = text[ascent.header.end() : ascent.end].split("\n")
    rows = {line: row for line, row in enumerate(body, start=first_line) if row.strip()}
    expected = int(ascent.header["levels"])
    if len(rows) != expected or not rows:
        raise InputError(
            f"{file}, line {first_line}: the ascent has {len(rows)} of its {expected} levels. If "
            "the file is cut off, download it again."
        )
    is_aligned = len(next(iter(rows.values())).rstrip()) == _LEVEL_WIDTH
    numbers = []
    for line, row in rows.items():
        level = _LEVEL.fullmatch(row)
        if level is None or (is_aligned and len(row.rstrip()) < _LEVEL_WIDTH):
            raise InputError(
                f"{file}, line {line}: {row.strip()!r:.60} is not a whole level. Download the "
                "file again."
            )
        numbers.append(level.groups())
    values = np.array(numbers, float)
    values[np.isin(values, _NO_VALUE)] = np.nan
    return values, list(rows)


def _completed_heights(
    geopotential: FloatArray, pressure: FloatArray, temperature: FloatArray
) -> FloatArray:
    """Give heights to the levels that have only a pressure, as many in the archive do."""
    depth = -np.log(np.where(pressure > 0, pressure, np.nan))  # rises with the height
    known = np.flatnonzero(~np.isnan(geopotential + depth))
    measured = np.flatnonzero(~np.isnan(temperature + depth))
    if not (known.size and measured.size):
        return geopotential
    known = known[np.argsort(depth[known])]
    measured = measured[np.argsort(depth[measured])]

    # The hypsometric equation gives the shape, and the known heights pin it.
    every = np.unique(depth[~np.isnan(depth)])
    warmth = np.interp(every, depth[measured], temperature[measured])
    steps = GAS_CONSTANT / STANDARD_GRAVITY * np.diff(every) * (warmth[1:] + warmth[:-1]) / 2
    rise = np.interp(depth, every, np.concatenate([[0.0], np.cumsum(steps)]))
    placed = rise + np.interp(depth, depth[known], geopotential[known] - rise[known])
    return np.where(np.isnan(geopotential) & ~np.isnan(depth), placed, geopotential)
