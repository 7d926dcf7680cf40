"""What every format shares: the user's choices, and the cleaning of the levels found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Literal

import numpy as np

from phugoid.errors import InputError
from phugoid.files.weather.sounding import Sounding
from phugoid.math import FloatArray
from phugoid.world.atmosphere import MOST_LEVELS, log_pressure
from phugoid.world.wind import wind_components

NO_VALUE = (-999.0, -9999.0, -999.9, -9999.9, -99999.0)
"""Numbers that weather files write for a missing value."""

NEARBY = 50e3
"""Metres. A forecast for the nearest cell of a grid is for a place at most this far away."""

SURFACE_WIND_HEIGHT = 10.0
_EARTH_RADIUS = 6371e3
# Wider than any weather, so that only a wrong unit or a misread cell falls outside.
_RANGES = {
    "height": (-2e3, 150e3, "m"), "wind speed": (0.0, 200.0, "m/s"),
    "wind direction": (-360.0, 360.0, "deg"), "temperature": (120.0, 400.0, "K"),
    "pressure": (1e-3, 1.3e5, "Pa"),
}  # fmt: skip
# A balloon is launched about an hour before its nominal time, and ascents are 6 or 12 hours apart.
_NEAR_IN_TIME = timedelta(hours=3)
# Stations round their elevation, so a level this little below the ground is on it.
_GROUND_TOLERANCE = 1.0


@dataclass(frozen=True)
class Request:
    """The arguments of `read_sounding`."""

    file: str
    time: datetime | None
    station: str | None
    place: tuple[float, float] | None
    ground: float | None
    datum: Literal["agl", "msl"] | None
    direction: Literal["from", "towards"] | None
    units: Mapping[str, str]
    surface_wind: tuple[float, float] | None

    def nearest(self, times: Sequence[datetime]) -> int:
        """Choose among ascents."""
        if self.time is None:
            return self._only(times)
        wanted = zoned(self.time)
        best = min(range(len(times)), key=lambda index: abs(times[index] - wanted))
        if abs(times[best] - wanted) > _NEAR_IN_TIME:
            raise self._outside(times)
        return best

    def between(
        self, times: Sequence[datetime], zone: tzinfo = UTC
    ) -> tuple[dict[int, float], datetime]:
        """Return the weight of each time of a forecast that is needed, and the time chosen."""
        if self.time is None:
            return {self._only(times): 1.0}, times[0]
        wanted = zoned(self.time, zone)
        weights = bracket(np.array([(time - wanted).total_seconds() for time in times]), 0.0, 1.0)
        if not weights:
            raise self._outside(times)
        return weights, wanted

    def _only(self, times: Sequence[datetime]) -> int:
        if len(times) > 1:
            raise InputError(
                f"{self.file} holds {len(times)} times, {_span(times)}. Choose one, as in "
                f'time = "{min(times).isoformat(timespec="minutes")}".'
            )
        return 0

    def _outside(self, times: Sequence[datetime]) -> InputError:
        return InputError(
            f"{self.file} has no data for {self.time}: it is for {_span(times)}. Choose such a "
            "time, or another file."
        )


def zoned(time: datetime, zone: tzinfo = UTC) -> datetime:
    return time if time.tzinfo else time.replace(tzinfo=zone)


def _span(times: Sequence[datetime]) -> str:
    first, last = (time.isoformat(" ", "minutes") for time in (min(times), max(times)))
    return first if first == last else f"{first} to {last}"


def distance(first: tuple[float, float], second: tuple[float, float]) -> float:
    """Along a great circle, in metres, between two pairs of latitude and longitude."""
    (a, b), apart = np.radians([first[0], second[0]]), np.radians(first[1] - second[1])
    cosine = np.sin(a) * np.sin(b) + np.cos(a) * np.cos(b) * np.cos(apart)
    return float(_EARTH_RADIUS * np.arccos(np.clip(cosine, -1, 1)))


def bracket(axis: FloatArray, value: float, tolerance: float) -> dict[int, float]:
    """Weights of linear interpolation on an axis in any order; empty if the value is outside."""
    offsets = axis - value
    if (on := np.flatnonzero(abs(offsets) <= tolerance)).size:
        return {int(on[0]): 1.0}
    if not ((offsets < 0).any() and (offsets > 0).any()):
        return {}
    below = int(np.where(offsets < 0, offsets, -np.inf).argmax())
    above = int(np.where(offsets > 0, offsets, np.inf).argmin())
    share = float(offsets[below] / (offsets[below] - offsets[above]))
    return {below: 1 - share, above: share}


def check(quantity: str, values: FloatArray, file: str, lines: Sequence[int] = ()) -> None:
    """Refuse values that no weather has."""
    low, high, unit = _RANGES[quantity]
    if (wrong := np.flatnonzero((values < low) | (values > high))).size:
        line = f", line {lines[wrong[0]]}" if len(lines) else ""
        raise InputError(
            f"{file}{line}: a {quantity} of {values.flat[wrong[0]]:g} {unit} is not possible. "
            "Check the value and its unit; leave a missing value empty."
        )


def velocity(
    speed: FloatArray, from_deg: FloatArray, file: str, lines: Sequence[int] = ()
) -> tuple[FloatArray, FloatArray]:
    """East and north components. A calm needs no direction."""
    from_deg = np.where(speed == 0, 0.0, from_deg)
    check("wind speed", speed, file, lines)
    check("wind direction", from_deg, file, lines)
    east, north = wind_components(speed, from_deg)
    return east + 0.0, north + 0.0  # no negative zeros


@dataclass
class Levels:
    """What a reader found, in SI units and any order, with NaN for no value.

    Levels under the site's ground are dropped. If they are ``measured`` in free air over a lower
    station, they first give a level at the ground by interpolation.
    """

    format: str
    height: FloatArray
    east: FloatArray
    north: FloatArray
    temperature: FloatArray
    pressure: FloatArray
    lines: Sequence[int] = ()
    datum: Literal["agl", "msl"] = "msl"
    ground: float | None = None
    place: tuple[float, float] | None = None
    time: datetime | None = None
    station: str | None = None
    measured: bool = False
    lacks_low_levels: bool = False
    notes: list[str] = field(default_factory=list)


def assemble(levels: Levels, request: Request) -> Sounding:
    """Check, sort and merge levels, and drop those that cannot be used."""
    file, notes = request.file, levels.notes
    if len(levels.height) > MOST_LEVELS:
        raise InputError(f"{file} has more than {MOST_LEVELS} levels. Keep one profile.")
    check("height", levels.height, file, levels.lines)
    check("wind speed", np.hypot(levels.east, levels.north), file, levels.lines)
    check("temperature", levels.temperature, file, levels.lines)
    check("pressure", levels.pressure, file, levels.lines)
    ground = levels.ground if request.ground is None else request.ground
    floor = 0.0 if levels.datum == "agl" else -np.inf if ground is None else ground
    usable = levels.height >= floor - _GROUND_TOLERANCE
    _note(notes, np.isnan(levels.height).sum(), "without a height: dropped")
    _note(notes, (levels.height < floor - _GROUND_TOLERANCE).sum(), "below the ground: dropped")
    if not usable.any():
        raise InputError(
            f"{file} has no level with a height above the ground. Check its heights, their datum "
            "and the ground's elevation."
        )
    wind = _merged(levels, [levels.east, levels.north], floor)
    air = _merged(levels, [levels.temperature], floor)
    if not len(wind[0]) + len(air[0]):
        raise InputError(f"{file} has no level with a wind or a temperature. Check its columns.")
    _note(notes, usable.sum() - len(np.unique(levels.height[usable])), "repeating a height: merged")
    if len(wind[0]) and len(levels.lines):  # rows of a file, which should each have had one
        windless = usable & np.isnan(levels.east + levels.north)
        _note(notes, len(np.setdiff1d(levels.height[windless], wind[0])), "without wind")
    if request.surface_wind:
        wind = _with_surface_wind(wind, floor, request)
    if levels.place and request.place and (far := distance(levels.place, request.place)) > NEARBY:
        notes.append(f"The data are for a place {far / 1e3:.0f} km from the site.")
    if request.time and not levels.time:
        notes.append(f"No date was read from the file. Check that it is for {request.time}.")
    latitude, longitude = levels.place or (None, None)
    return Sounding(
        file, levels.format, levels.datum, wind[0], wind[1], wind[2], air[0], air[1],
        _pressures(levels, air), ground, latitude, longitude,
        levels.time and zoned(levels.time).astimezone(UTC), levels.station,
        levels.lacks_low_levels and not request.surface_wind, tuple(notes),
    )  # fmt: skip


def _note(notes: list[str], count: int, what: str) -> None:
    if count:
        notes.append(f"{count} {'level' if count == 1 else 'levels'} {what}.")


def _merged(levels: Levels, columns: list[FloatArray], floor: float) -> FloatArray:
    """Return rising heights and the mean of each column there, as rows."""
    known = ~np.isnan(levels.height + sum(columns))
    heights, place = np.unique(levels.height[known], return_inverse=True)
    means = [np.bincount(place, column[known]) / np.bincount(place) for column in columns]
    rows = np.array([heights, *means])
    kept = rows[:, heights >= floor - _GROUND_TOLERANCE]
    if levels.measured and 0 < kept.size < rows.size and kept[0, 0] > floor:
        return np.column_stack([[floor, *(np.interp(floor, heights, m) for m in means)], kept])
    return kept


def _with_surface_wind(wind: FloatArray, floor: float, request: Request) -> FloatArray:
    assert request.surface_wind
    if np.isinf(floor):
        raise InputError(f"{request.file} has no ground level. Give ground_elevation_m too.")
    speed, from_deg = np.array(request.surface_wind, float)[:, None]
    east, north = velocity(speed, from_deg, "The surface wind")
    height = floor + SURFACE_WIND_HEIGHT
    return np.column_stack([[height, east[0], north[0]], wind[:, wind[0] > height]])


def _pressures(levels: Levels, air: FloatArray) -> FloatArray | None:
    """Pressure at the levels of temperature. One that is known under the site's ground counts."""
    heights, logarithms = _merged(levels, [np.log(levels.pressure)], -np.inf)
    if not (len(heights) and len(air[0])):
        return None
    return np.exp(log_pressure(air[0], air[1], heights, logarithms))
