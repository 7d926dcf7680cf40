"""`SoundingRequest`: which place, time and member the user wants from a weather file."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from phugoid.errors import InputError
from phugoid.files.times import with_zone
from phugoid.math import FloatArray
from phugoid.world.wind import MOST_RECORDS
from phugoid.world.wind.table import MOST_MEMBERS, WindKind

Weights: TypeAlias = dict[int, float]
"""The indices to read along an axis, each with its weight in a linear interpolation."""

NEARBY = 50e3
"""Metres. A forecast for the nearest cell of a grid is for a place at most this far away."""

_EARTH_RADIUS = 6371e3
# A balloon is launched about an hour before its nominal time, and ascents are 6 or 12 hours apart.
_NEAR_IN_TIME = timedelta(hours=3)
# Forecasts and reanalyses come at least this often. A longer step is a gap, or too coarse to use.
LONGEST_STEP = timedelta(hours=6)
# Interpolation over a longer step than this is pointed out.
_FINE_STEP = timedelta(hours=3)
# A forecast's time within this many seconds of the wanted one is that time.
_SAME_TIME = 1.0
# Each quantity then takes 160 MB. Fifty years of hours on 37 pressure levels are fewer.
_MOST_VALUES = 20_000_000


class LatLon(NamedTuple):
    """A place on Earth, in degrees."""

    latitude: float
    longitude: float

    def __str__(self) -> str:
        return f"latitude {self.latitude:g}, longitude {self.longitude:g}"

    def distance_to(self, other: "LatLon") -> float:
        """Return the distance along a great circle, in metres."""
        own, others = np.radians([self.latitude, other.latitude])
        apart = np.radians(self.longitude - other.longitude)
        cosine = np.sin(own) * np.sin(others) + np.cos(own) * np.cos(others) * np.cos(apart)
        return float(_EARTH_RADIUS * np.arccos(np.clip(cosine, -1, 1)))


class ForecastTime(NamedTuple):
    """A time, and how to interpolate a forecast to it."""

    time: datetime
    weights: Weights  # of the forecast's times
    notes: tuple[str, ...] = ()
    to_next: timedelta = timedelta(0)  # until the first of the forecast's times that is not earlier

    @property
    def covering(self) -> Weights:
        """Choose that first time. A maximum is listed at the end of the period that it covers."""
        return {list(self.weights)[-1]: 1.0}


class SurfaceWind(NamedTuple):
    """A wind that was measured at the site."""

    speed_m_s: float
    from_deg: float


@dataclass(frozen=True)
class SoundingRequest:
    """The arguments of `read_sounding` or `read_records`. None stands for one not given."""

    file: str
    time: datetime | None  # without a zone, it is on the file's own clock
    station: str | None  # in capitals
    member: int | None  # of an ensemble
    place: LatLon | None
    max_distance: float | None  # from the place to that of the data, in m
    ground: float | None  # the site's elevation, in m above sea level
    datum: Literal["agl", "msl"] | None  # of a table's heights
    direction: Literal["from", "towards"] | None  # the sense of a table's wind directions
    units: Mapping[str, str]  # of a table's columns, by quantity
    surface_wind: SurfaceWind | None
    kind: WindKind | None  # in place of the file's own
    every_time: bool = False  # each of the file's times is wanted as it stands

    def ascents(self, times: Sequence[datetime]) -> list[int]:
        """Return the indices of the ascents to use: all, or the nearest in time."""
        if self.every_time:
            return list(range(len(times)))
        if self.time is None:
            self._require_one(times)
            return [0]
        wanted = with_zone(self.time)
        gaps = [abs(time - wanted) for time in times]
        if min(gaps) > _NEAR_IN_TIME:
            raise self._outside(times)
        return [gaps.index(min(gaps))]

    def forecast_time(self, times: Sequence[datetime]) -> ForecastTime:
        """Weigh a forecast's times. Refuse a time outside them, or in a gap between them."""
        if self.time is None:
            self._require_one(times)
            return ForecastTime(times[0], {0: 1.0})
        wanted = with_zone(self.time)
        offsets = np.array([time.timestamp() for time in times]) - wanted.timestamp()
        weights = interpolation_weights(offsets, _SAME_TIME)
        if not weights:
            raise self._outside(times)
        for index in weights:
            if (offsets == offsets[index]).sum() > 1:
                raise InputError(
                    f"{self.file} has {_span([times[index]])} more than once. Keep one forecast."
                )
        around = _span([times[index] for index in weights])
        step = timedelta(seconds=float(np.ptp(offsets[list(weights)])))
        hours = step / timedelta(hours=1)
        if step > LONGEST_STEP:
            raise InputError(
                f"{self.file} has no data for {self.time}: it has a gap of {hours:g} hours, from "
                f"{around}. Choose one of those times, or download the hours that you need."
            )
        to_next = timedelta(seconds=float(offsets[list(weights)].max()))
        if step > _FINE_STEP:
            note = f"The weather is interpolated across {hours:g} hours, from {around}."
            return ForecastTime(wanted, weights, (note,), to_next)
        return ForecastTime(wanted, weights, (), to_next)

    def members(self, numbers: Collection[int]) -> list[int]:
        """Return which of an ensemble's members to read: the chosen one, or all."""
        if len(numbers) > MOST_MEMBERS:
            raise InputError(f"{self.file} has more than {MOST_MEMBERS} members. Keep fewer.")
        if self.member is None:
            return sorted(numbers)
        if self.member in numbers:
            return [self.member]
        if len(numbers) <= 1:
            raise InputError(f"{self.file} is not an ensemble. Leave the member out.")
        raise InputError(
            f"{self.file} has no member {self.member}. Its {len(numbers)} members are numbered "
            f"from {min(numbers)} to {max(numbers)}."
        )

    def require_few(self, records: int, levels: int = 1) -> None:
        """Refuse more records, or more levels in all of them, than there is room for."""
        if records > MOST_RECORDS or records * levels > _MOST_VALUES:
            raise InputError(
                f"{self.file} has {records} records of up to {levels} levels. The limit is "
                f"{MOST_RECORDS} records, and {_MOST_VALUES} levels in all. Keep fewer times, "
                "members or levels."
            )

    def nearest_place(self, places: Sequence[LatLon]) -> int:
        """Return the index of the location to use."""
        if len(places) == 1:
            return 0
        if self.place is None:
            raise InputError(
                f"{self.file} holds {len(places)} locations. Give the site's latitude_deg and "
                "longitude_deg to choose one."
            )
        return int(np.nanargmin([place.distance_to(self.place) for place in places]))

    def _require_one(self, times: Sequence[datetime]) -> None:
        if len(times) > 1:
            raise InputError(
                f"{self.file} holds {len(times)} times, {_span(times)}. Choose one, as in "
                f'time = "{min(times).isoformat(timespec="minutes")}".'
            )

    def _outside(self, times: Sequence[datetime]) -> InputError:
        return InputError(
            f"{self.file} has no data for {self.time}: it is for {_span(times)}. Choose such a "
            "time, or another file."
        )


def _span(times: Sequence[datetime]) -> str:
    first = min(times).isoformat(" ", "minutes")
    last = max(times).isoformat(" ", "minutes")
    return first if first == last else f"{first} to {last}"


def interpolation_weights(offsets: FloatArray, tolerance: float) -> Weights:
    """Weigh the points of an axis, given in any order by their offsets from the wanted value.

    A point within ``tolerance`` is taken alone. Of two, the lower comes first. The result is empty
    if the value is outside.
    """
    matching = np.flatnonzero(abs(offsets) <= tolerance)
    if matching.size:
        return {int(matching[0]): 1.0}
    if not ((offsets < 0).any() and (offsets > 0).any()):
        return {}
    below = int(np.where(offsets < 0, offsets, -np.inf).argmax())
    above = int(np.where(offsets > 0, offsets, np.inf).argmin())
    fraction = float(offsets[below] / (offsets[below] - offsets[above]))
    return {below: 1 - fraction, above: fraction}
