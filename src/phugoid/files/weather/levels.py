"""`RawLevels`: what the reader of any format returns, and the checks that all readers share."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

import numpy as np

from phugoid.errors import InputError
from phugoid.files.weather.gusts import FileGust
from phugoid.files.weather.request import LatLon
from phugoid.math import FloatArray
from phugoid.schema.units import words
from phugoid.world.atmosphere import geometric_altitude
from phugoid.world.humidity import MOST_VAPOUR, HumidityMeasure
from phugoid.world.wind import WindKind, wind_components

NO_VALUE = (-999.0, -9999.0, -999.9, -9999.9, -99999.0)
"""Numbers that weather files write for a missing value."""

NO_POSITION = -99.99
"""What the University of Wyoming writes for an unknown latitude or longitude."""


class _PossibleRange(NamedTuple):
    low: float
    high: float
    unit: str


# Wider than any weather, so that only a wrong unit or a misread cell falls outside.
_POSSIBLE = {
    "height": _PossibleRange(-2e3, 150e3, "m"),
    "wind speed": _PossibleRange(0.0, 200.0, "m/s"),
    "gust": _PossibleRange(0.0, 200.0, "m/s"),
    "wind direction": _PossibleRange(-360.0, 360.0, "deg"),
    "temperature": _PossibleRange(120.0, 400.0, "K"),
    "pressure": _PossibleRange(1e-3, 1.3e5, "Pa"),
    # Weather models overshoot both ends, and some count their relative humidity over ice.
    "relative humidity": _PossibleRange(-0.2, 2.0, "times saturation"),
    "specific humidity": _PossibleRange(-1e-3, MOST_VAPOUR, "kg/kg"),
    "mixing ratio": _PossibleRange(-1e-3, MOST_VAPOUR, "kg/kg"),
    "dew point": _PossibleRange(100.0, 330.0, "K"),
}
PER_CENT = ("percent", "pct", "per cent", "percent rh", "rh percent", "pct rh")
"""The words of that unit, as a humidity's heading may have them."""

# By the words of a unit of humidity.
_FRACTIONS = {"g kg": 1e-3, "g kg 1": 1e-3, "kg kg": 1.0, "kg kg 1": 1.0, "1": 1.0}


@dataclass
class RawLevels:
    """What a reader found: levels in any order, with NaN for no value."""

    format: str  # its name, for people
    height: FloatArray  # geometric, in m
    east: FloatArray  # the velocity of the air, in m/s
    north: FloatArray
    temperature: FloatArray  # in K
    pressure: FloatArray  # in Pa
    # By measure. Several may be given, for the same levels or for different ones.
    humidity: dict[HumidityMeasure, FloatArray] = field(default_factory=dict)
    gust: FileGust = field(default_factory=FileGust)
    source: WindKind = "unknown"
    lines: Sequence[int] = ()  # of each level in the file, if the levels are its rows
    datum: Literal["agl", "msl"] = "msl"
    ground: float | None = None  # the elevation that the file states, in m
    place: LatLon | None = None
    time: datetime | None = None
    station: str | None = None
    member: int | None = None  # its number, if the format can hold an ensemble
    # Levels under the site's ground are dropped. If they were measured in free air over a lower
    # station, they first give a level at the ground by interpolation.
    measured: bool = False
    lacks_low_levels: bool = False  # the format leaves out the wind near the ground
    notes: list[str] = field(default_factory=list)

    def station_elevation(self) -> float | None:
        """Return the lowest height of an ascent with a measurement; any lower is extrapolated."""
        has_values = ~np.isnan(self.temperature) | ~np.isnan(self.east)
        heights = self.height[has_values & ~np.isnan(self.height)]
        return round(float(heights.min()), 0) if heights.size else None


def check_range(quantity: str, values: FloatArray, file: str, lines: Sequence[int] = ()) -> None:
    """Refuse values that no weather has."""
    possible = _POSSIBLE[quantity]
    wrong = np.flatnonzero((values < possible.low) | (values > possible.high))
    if wrong.size:
        place = f"{file}, line {lines[wrong[0]]}" if len(lines) else file
        raise InputError(
            f"{place}: a {quantity} of {values.flat[wrong[0]]:g} {possible.unit} is not possible. "
            "Check the value and its unit; leave a missing value empty."
        )


def as_fraction(values: FloatArray, unit: str) -> FloatArray:
    """Return a humidity in per cent, g/kg or kg/kg as a plain fraction."""
    spelled = " ".join(words(unit))
    factor = 0.01 if spelled in PER_CENT else _FRACTIONS.get(spelled)
    if factor is None:
        raise InputError(f"{unit!r:.40} is not a unit of humidity. Use %, g/kg, kg/kg or 1.")
    return factor * values


def geometric_height(geopotential: FloatArray, file: str, lines: Sequence[int] = ()) -> FloatArray:
    """Check geopotential heights, and return them in metres above sea level."""
    check_range("height", geopotential, file, lines)
    return np.asarray(geometric_altitude(geopotential))


def wind_velocity(
    speed: FloatArray, from_deg: FloatArray, file: str, lines: Sequence[int] = ()
) -> tuple[FloatArray, FloatArray]:
    """Check a wind, and return its east and north components. A calm needs no direction."""
    from_deg = np.where(speed == 0, 0.0, from_deg)
    check_range("wind speed", speed, file, lines)
    check_range("wind direction", from_deg, file, lines)
    east, north = wind_components(speed, from_deg)
    return np.asarray(east) + 0.0, np.asarray(north) + 0.0  # no negative zeros
