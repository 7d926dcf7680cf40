"""`Days`: the weather records of an operation, and how one becomes the air of a sample."""

import math

import numpy as np

from phugoid.errors import InputError
from phugoid.math import FloatArray
from phugoid.operation.legs import Indices
from phugoid.operation.risk.setup import FlyingWeather, SafetyCaseSetup
from phugoid.world.atmosphere import StandardAtmosphere
from phugoid.world.wind import GUST_HEIGHT, TableWind, WeatherRecords, speed_and_direction

_HEIGHTS_IN_A_MEAN = 16
# Up to so many times the highest level, a held wind makes a drift that is within about 5 %.
_HELD_UP_TO = 2.0
# A power law holds up to about this height, in m. Levels this far apart follow it to 1 %.
_SHEAR_TOP = 300.0
_SHEAR_STEP = 1.6


class Days:
    """The records of the months and hours in which the vehicle flies.

    Attributes
    ----------
    records
        Those records.
    speed, from_deg
        Of the wind at the height of the operator's limit, in m/s and degrees.
    is_allowed
        Whether that is within the limit.
    temperature_offset
        What gives the standard atmosphere each record's density at the ground, in K. None if the
        records have no temperature, or the user has chosen another atmosphere.
    """

    def __init__(self, weather: FlyingWeather, setup: SafetyCaseSetup) -> None:
        self.weather = weather
        records = weather.records.selected(weather.months, weather.hours_utc)
        if weather.shear_exponent:
            records = _sheared(records, weather.shear_exponent)
        self.records = records
        self.speed, self.from_deg = speed_and_direction(
            *records.wind_at(weather.wind_limit_height_m).T
        )
        self.is_allowed = self.speed <= (weather.wind_limit_m_s or np.inf)
        self.temperature_offset: FloatArray | None = None
        if records.density is not None and setup.atmosphere == StandardAtmosphere():
            stated = records.ground_elevation_m
            standard = setup.atmosphere.at(setup.origin_elevation if stated is None else stated)
            expansion = standard.density / records.density
            self.temperature_offset = np.asarray(standard.temperature * (expansion - 1))
        self._gust_excess = None
        if records.gust_m_s is not None:
            self._gust_excess = records.gust_m_s - np.hypot(*records.wind_at(GUST_HEIGHT).T)

    def __len__(self) -> int:
        return len(self.records)

    def check_reach(self, top: float) -> None:
        """Refuse to hold a wind far above its levels, which would understate every drift."""
        highest = self.records.height_m[-1]
        if self.weather.shear_exponent is None and top > _HELD_UP_TO * highest:
            raise InputError(
                f"operation.weather: the wind is known only up to {highest:.0f} m, and the flight "
                f"reaches {top:.0f} m. Give records that reach higher, or shear_exponent: 0.14 is "
                "usual over open land, and 0 holds the wind."
            )

    def mean_wind(self, top: float) -> FloatArray:
        """Return east and north of each record's wind, averaged from the ground to a height."""
        heights = (np.arange(_HEIGHTS_IN_A_MEAN) + 0.5) * top / _HEIGHTS_IN_A_MEAN
        return np.asarray(sum(map(self.records.wind_at, heights)) / _HEIGHTS_IN_A_MEAN)

    def samples(self, record: Indices, nominal: TableWind) -> dict[str, FloatArray]:
        """Return the inputs that turn the nominal record's wind into that of others."""
        samples = {}
        for key in ("east_m_s", "north_m_s"):
            for level, column in enumerate(getattr(self.records, key)[record].T):
                samples[f"wind.{key}[{level}]"] = column
        if self._gust_excess is not None:
            # The model takes a gust's excess over the nominal mean.
            mean = np.hypot(*nominal.at(GUST_HEIGHT))
            samples["wind.gust_m_s"] = np.maximum(mean + self._gust_excess[record], 0.0)
        return samples


def _sheared(records: WeatherRecords, exponent: float) -> WeatherRecords:
    """Add levels by a power law."""
    highest = records.height_m[-1]
    count = math.ceil(math.log(_SHEAR_TOP / highest, _SHEAR_STEP))
    ratios = _SHEAR_STEP ** np.arange(1, count + 1)
    winds = {
        key: np.hstack([levels, levels[:, -1:] * ratios**exponent]).clip(-200, 200)
        for key, levels in (("east_m_s", records.east_m_s), ("north_m_s", records.north_m_s))
    }
    return records.changed(height_m=np.append(records.height_m, highest * ratios), **winds)


class RecordedLegWinds:
    """The `LegWinds` of records, for legs at these heights above the ground."""

    def __init__(self, days: Days, heights: FloatArray) -> None:
        levels = days.records.height_m
        position = np.interp(heights, levels, np.arange(len(levels)))
        self._lower = np.floor(position).astype(np.intp)
        self._upper = np.ceil(position).astype(np.intp)
        self._share = position - self._lower
        self._records = days.records

    def __call__(self, record: Indices, leg: Indices) -> tuple[FloatArray, FloatArray]:
        def between(levels: FloatArray) -> FloatArray:
            lower = levels[record, self._lower[leg]]
            return np.asarray(lower + self._share[leg] * (levels[record, self._upper[leg]] - lower))

        return between(self._records.east_m_s), between(self._records.north_m_s)


class SteadyLegWinds:
    """The `LegWinds` of one wind: a row of east and north for each leg."""

    def __init__(self, winds: FloatArray) -> None:
        self._winds = winds

    def __call__(self, record: Indices, leg: Indices) -> tuple[FloatArray, FloatArray]:
        return self._winds[leg, 0], self._winds[leg, 1]
