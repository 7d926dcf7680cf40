"""The FAA's forecast of winds and temperatures aloft (FB)."""

import math
import re
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np

from phugoid.errors import InputError, suggestion
from phugoid.files.times import with_zone
from phugoid.files.weather.levels import RawLevels, wind_velocity
from phugoid.files.weather.request import SoundingRequest
from phugoid.schema.units import convert
from phugoid.world.atmosphere import geometric_altitude

HEADER = re.compile(r"^[ \t]*FT(?:[ \t]+\d{4,5}){2,30}[ \t]*$", re.MULTILINE | re.IGNORECASE)

_STATION_ROW = re.compile(r"[ \t]*(?P<station>[A-Z0-9#]{3,4})[ \t]+\d{4}", re.IGNORECASE)
_PERIOD = re.compile(
    r"VALID +(?P<day>[0-3]\d)(?P<valid>[0-2]\d)00Z +FOR +USE +(?P<start>\d\d)00-(?P<end>\d\d)00Z",
    re.IGNORECASE,
)
# The direction is in tens of degrees. From 100 knots, 50 is added to it and 100 taken off them.
_WIND_GROUP = re.compile(r"(?P<direction>\d\d)(?P<knots>\d\d)(?P<celsius>[+-]?\d\d)?")
_LIGHT_AND_VARIABLE = 99
_FIRST_PRESSURE_ALTITUDE_FT = 18_000
# Higher up, every temperature is negative and its sign is left out.
_LAST_SIGNED_TEMPERATURE_FT = 24_000
_PERIODS_LISTED = 3


class _PeriodOfUse(NamedTuple):
    """When a forecast holds, in UTC. A bulletin names neither the month nor the year."""

    day: int  # of the month
    valid: int  # the hour of that day
    start: int  # the hours around it
    end: int

    def __str__(self) -> str:
        return (
            f"{self.valid:02}:00 UTC on day {self.day} of the month, for use from "
            f"{self.start:02}:00 to {self.end:02}:00"
        )

    def valid_time_for(self, wanted: datetime) -> datetime | None:
        """Return the forecast's own time if the period holds ``wanted``."""
        midnight = wanted.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
        for days in (-1, 0, 1):
            date = midnight + timedelta(days=days)
            valid = date + timedelta(hours=self.valid)
            start = valid - timedelta(hours=(self.valid - self.start) % 24)
            end = valid + timedelta(hours=(self.end - self.valid) % 24)
            if date.day == self.day and start <= wanted <= end:
                return valid
        return None


class _StationRow(NamedTuple):
    line: int
    text: str
    header: str  # the line of heights above it
    period: _PeriodOfUse | None


class _WindAloft(NamedTuple):
    feet: float
    from_deg: float
    knots: float
    celsius: float  # NaN near the station's own elevation


def read(text: str, request: SoundingRequest) -> list[RawLevels]:
    rows = _rows_by_station(text)
    station = _choose_station(list(rows), request)
    periods = list(dict.fromkeys(row.period for row in rows[station] if row.period))
    if request.every_time and periods:  # they name no month, and so give no time
        return [_read_period(rows[station], station, period, None, request) for period in periods]
    period, time = _choose_period(periods, request)
    return [_read_period(rows[station], station, period, time, request)]


def _read_period(
    rows: list[_StationRow],
    station: str,
    period: _PeriodOfUse | None,
    time: datetime | None,
    request: SoundingRequest,
) -> RawLevels:
    winds = []
    lines = []
    for row in rows:
        if row.period not in (period, None):
            continue
        for wind in _decode_row(row, f"{request.file}, line {row.line}"):
            winds.append(wind)
            lines.append(row.line)
    feet, from_deg, knots, celsius = np.array(winds).T
    if len(set(feet)) < len(feet):
        raise InputError(f"{request.file} has several forecasts for {station}. Keep one period.")
    metres = convert(feet, "ft", "m")
    geometric = np.asarray(geometric_altitude(metres))
    east, north = wind_velocity(convert(knots, "knot", "m/s"), from_deg, request.file, lines)
    notes = [f"The forecast is for {period}. The file names no month."] if period else []
    if not (request.surface_wind or request.every_time):
        notes.append("The forecast has no wind within 1500 ft of the ground: give a surface wind.")
    return RawLevels(
        "FAA winds aloft",
        height=np.where(feet >= _FIRST_PRESSURE_ALTITUDE_FT, geometric, metres),
        east=east,
        north=north,
        temperature=convert(celsius, "degC", "K"),
        pressure=np.full(len(feet), np.nan),
        source="forecast",
        lines=lines,
        time=time,
        station=station,
        lacks_low_levels=True,
        notes=notes,
    )


def _rows_by_station(text: str) -> dict[str, list[_StationRow]]:
    rows: dict[str, list[_StationRow]] = {}
    header = ""
    period = None
    for line, row in enumerate(text.split("\n"), start=1):
        if HEADER.match(row):
            header = row
        elif stated := _PERIOD.search(row):
            period = _PeriodOfUse(*map(int, stated.groups()))
        elif header and (start := _STATION_ROW.match(row)):
            without_html = row.partition("<")[0]
            station = start["station"].upper()
            rows.setdefault(station, []).append(_StationRow(line, without_html, header, period))
    return rows


def _choose_period(
    periods: list[_PeriodOfUse], request: SoundingRequest
) -> tuple[_PeriodOfUse | None, datetime | None]:
    """Return the period to use, and its time if the wanted one gives the month."""
    if not periods:
        return None, None
    listed = "; and for ".join(map(str, periods[:_PERIODS_LISTED]))
    if request.time is None:
        if len(periods) > 1:
            raise InputError(f"{request.file} has forecasts for {listed}. Give a time.")
        return periods[0], None
    wanted = with_zone(request.time)
    times = {period: time for period in periods if (time := period.valid_time_for(wanted))}
    if not times:
        raise InputError(
            f"{request.file} has no data for {request.time}: it is for {listed}. Choose such a "
            "time, or another file."
        )
    nearest = min(times, key=lambda period: abs(times[period] - wanted))
    return nearest, times[nearest]


def _choose_station(stations: list[str], request: SoundingRequest) -> str:
    if not stations:
        raise InputError(f"{request.file} has no station under its FT line. Download it again.")
    if request.station is None and len(stations) > 1:
        raise InputError(
            f"{request.file} holds {len(stations)} stations. Choose one, as in "
            f'station = "{stations[0]}".'
        )
    station = request.station or stations[0]
    if station in stations:
        return station
    if len(station) == 4 and station[1:] in stations:  # KBGR is BGR
        return station[1:]
    raise InputError(f"{request.file} has no station {station!r}. {suggestion(station, stations)}")


def _decode_row(row: _StationRow, place: str) -> list[_WindAloft]:
    """Match groups to heights by position, or if the spaces were lost, from the top down.

    Only the lowest levels are ever blank.
    """
    feet_by_edge = {match.end(): int(match[0]) for match in re.finditer(r"\d+", row.header)}
    _station, *groups = re.finditer(r"\S+", row.text)
    if len(groups) > len(feet_by_edge):
        raise InputError(f"{place}: there are more groups than heights. Download the file again.")
    edges = [group.end() for group in groups]
    if any(edge not in feet_by_edge for edge in edges):
        edges = list(feet_by_edge)[-len(groups) :]
    elif edges[-1] != max(feet_by_edge):
        raise InputError(f"{place}: the row is cut off. Download the file again.")
    winds = []
    for group, edge in zip(groups, edges, strict=True):
        wind = _decode_group(group[0], feet_by_edge[edge])
        if wind is None:
            raise InputError(
                f"{place}: {group[0]!r:.20} is not a wind group for {feet_by_edge[edge]} ft. If "
                "the row is cut off, download the file again."
            )
        winds.append(wind)
    return winds


def _decode_group(group: str, feet: int) -> _WindAloft | None:
    """Decode a group such as ``2836-17``. Return None if it is not one for that height."""
    fields = _WIND_GROUP.fullmatch(group)
    is_unsigned = len(group) == 6
    if fields is None or is_unsigned != (feet > _LAST_SIGNED_TEMPERATURE_FT):
        return None
    direction = int(fields["direction"])
    knots = int(fields["knots"])
    if direction == _LIGHT_AND_VARIABLE:
        direction = 0
        knots = 0
    elif direction > 50:
        direction -= 50
        knots += 100
    if direction > 36:
        return None
    celsius = int(fields["celsius"]) if fields["celsius"] else math.nan
    return _WindAloft(feet, 10 * direction, knots, -celsius if is_unsigned else celsius)
