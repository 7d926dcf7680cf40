"""`SoundingRequest`: which place and time the user wants from a weather file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from phugoid.errors import InputError
from phugoid.files.times import with_zone
from phugoid.math import FloatArray

Weights: TypeAlias = dict[int, float]
"""The indices to read along an axis, each with its weight in a linear interpolation."""

NEARBY = 50e3
"""Metres. A forecast for the nearest cell of a grid is for a place at most this far away."""

_EARTH_RADIUS = 6371e3
# A balloon is launched about an hour before its nominal time, and ascents are 6 or 12 hours apart.
_NEAR_IN_TIME = timedelta(hours=3)
# A forecast's time within this many seconds of the wanted one is that time.
_SAME_TIME = 1.0


class LatLon(NamedTuple):
    """A place on Earth, in degrees."""

    latitude: float
    longitude: float

    def distance_to(self, other: "LatLon") -> float:
        """Return the distance along a great circle, in metres."""
        own, others = np.radians([self.latitude, other.latitude])
        apart = np.radians(self.longitude - other.longitude)
        cosine = np.sin(own) * np.sin(others) + np.cos(own) * np.cos(others) * np.cos(apart)
        return float(_EARTH_RADIUS * np.arccos(np.clip(cosine, -1, 1)))


class SurfaceWind(NamedTuple):
    """A wind that was measured at the site."""

    speed_m_s: float
    from_deg: float


@dataclass(frozen=True)
class SoundingRequest:
    """The arguments of `read_sounding`. None stands for one that was not given."""

    file: str
    time: datetime | None  # without a zone, it is on the file's own clock
    station: str | None  # in capitals
    place: LatLon | None
    ground: float | None  # the site's elevation, in m above sea level
    datum: Literal["agl", "msl"] | None  # of a table's heights
    direction: Literal["from", "towards"] | None  # the sense of a table's wind directions
    units: Mapping[str, str]  # of a table's columns, by quantity
    surface_wind: SurfaceWind | None

    def nearest_time(self, times: Sequence[datetime]) -> int:
        """Return the index of the ascent to use."""
        if self.time is None:
            self._require_one(times)
            return 0
        wanted = with_zone(self.time)
        gaps = [abs(time - wanted) for time in times]
        if min(gaps) > _NEAR_IN_TIME:
            raise self._outside(times)
        return gaps.index(min(gaps))

    def time_weights(
        self, times: Sequence[datetime], zone: tzinfo = UTC
    ) -> tuple[Weights, datetime]:
        """Return the weights of a forecast's times, and the time that they interpolate to."""
        if self.time is None:
            self._require_one(times)
            return {0: 1.0}, times[0]
        wanted = with_zone(self.time, zone)
        offsets = np.array([(time - wanted).total_seconds() for time in times])
        weights = interpolation_weights(offsets, _SAME_TIME)
        if not weights:
            raise self._outside(times)
        return weights, wanted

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

    A point within ``tolerance`` is taken alone. The result is empty if the value is outside.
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
