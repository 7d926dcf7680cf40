"""`Scene`: what all cases of an operation share: its days, its places and its people."""

import hashlib
import pickle
from collections.abc import Mapping
from typing import TypeVar

import numpy as np

from phugoid.dispersion import Choice, Distribution, Input
from phugoid.errors import InputError, NoAnswerError
from phugoid.math import FloatArray
from phugoid.operation.legs import Indices
from phugoid.operation.risk.setup import SafetyCaseSetup, StartOfAnOperation
from phugoid.operation.risk.starts import InAVolume, OnARoute, Starts
from phugoid.operation.risk.weather import Days
from phugoid.operation.route import MAX_REACH
from phugoid.world.geodesy import to_east_north
from phugoid.world.outline import Outline

RECORD = "operation.record"
_SAME_PLACE = 1e-5  # in degrees: about a metre

_Start = TypeVar("_Start", bound=StartOfAnOperation)


def placed(setup: _Start) -> tuple[_Start, list[str]]:
    """Take the origin from the route or the volume, and the ground from home, unless given."""
    operation = setup.operation
    flown = operation.route or operation.volume
    found: dict[str, object] = {}
    if flown and setup.origin_lat_lon_deg is None and flown.origin_lat_lon_deg:
        found["origin_lat_lon_deg"] = flown.origin_lat_lon_deg
    stated = {
        "the route's home": operation.route.home_msl_m if operation.route else None,
        "the weather's place": operation.weather and operation.weather.records.ground_elevation_m,
    }
    known = [(source, x) for source, x in stated.items() if x is not None]
    if setup.terrain or "ground_elevation_m" in setup.model_fields_set or not known:
        return setup.model_copy(update=found), []
    source, elevation = known[0]
    note = (
        f"The ground is taken to be level, and {elevation:.0f} m above sea level as at {source}. "
        "If it is not, give ground_elevation_m or terrain."
    )
    return setup.model_copy(update=found | {"ground_elevation_m": elevation}), [note]


def bounds_of(setup: StartOfAnOperation, reach: float) -> list[float]:
    """Return west, south, east and north of all within a reach of the flight, in m."""
    operation = setup.operation
    origin = setup.origin_lat_lon_deg
    points = np.array([(setup.position_enu_m or [setup.east_m or 0.0, setup.north_m or 0.0])[:2]])
    if volume := operation.volume:
        points = np.reshape(volume.shape(origin).bounds, (2, 2))
    elif route := operation.route:
        points = np.array(route._positions)
        if origin and route.waypoints and route.waypoints[0].lat_lon_deg:
            points = np.column_stack(to_east_north(points[:, 0], points[:, 1], origin))
    # A route that is too far is refused when it is laid out, in better words than a reader's.
    points = points.clip(-MAX_REACH, MAX_REACH)
    return [round(x) for x in (*(points.min(axis=0) - reach), *(points.max(axis=0) + reach))]


class Scene:
    """Lays an operation out.

    Attributes
    ----------
    days, starts
        Its weather records and its places; None if it has one wind, or one start.
    durations
        Of the flight in each record, in s; 0 in those in which it is not flown.
    chances
        That a failure falls in each record. A slow flight has more time to fail.
    inputs, draws
        The numbers that choose a record and a place, with their distributions.
    """

    def __init__(self, setup: SafetyCaseSetup) -> None:
        operation = setup.operation
        self.setup = setup
        self.population = operation.population
        _check_origin(setup)
        self.days = days = Days(operation.weather, setup) if operation.weather else None
        self.starts: Starts | None = None
        if operation._roams:
            self.starts = (OnARoute if operation.route else InAVolume)(setup, days)
        self._outline = Outline(self.starts.core) if self.starts else None
        self.inputs = dict(self.starts.inputs) if self.starts else {}
        self.draws: dict[str, Distribution] = dict(self.starts.draws) if self.starts else {}

        durations = self.starts.duration if self.starts else np.ones(len(days) if days else 1)
        is_flown = np.isfinite(durations) & (days.is_allowed if days else True)
        if days and not is_flown.any():
            raise NoAnswerError(_never_flown(days))
        self.durations = np.where(is_flown, durations, 0.0)
        self.chances = self.durations / self.durations.sum()
        if days:
            days.check_reach(self.top_height)
            flown = np.flatnonzero(is_flown)
            median = flown[np.argsort(days.speed[flown], kind="stable")[len(flown) // 2]]
            self.inputs[RECORD] = Input(float(median), 0.0, len(days) - 1.0)
            self.draws[RECORD] = self.choice(self.chances)

    @property
    def top_height(self) -> float:
        """The greatest height above the ground at which the vehicle means to fly, in m."""
        return self.starts.top_height if self.starts else self.setup.start_height

    @property
    def nominal_record(self) -> int:
        """That with the median wind."""
        return int(self.inputs[RECORD].nominal) if self.days else 0

    def choice(self, chances: FloatArray) -> Choice:
        """Return the draw of a record, by these chances."""
        assert self.days
        return Choice(chances, self.days.mean_wind(self.top_height))

    def records_of(self, drawn: Mapping[str, FloatArray], count: int) -> Indices:
        """Return the record of each sample."""
        return drawn[RECORD].astype(np.intp) if self.days else np.zeros(count, np.intp)

    def beyond(self, east: FloatArray, north: FloatArray) -> FloatArray:
        """Return how far points are from the route, or outside the volume, in m."""
        assert self._outline
        distance = self._outline.distance(east, north)
        if isinstance(self.starts, InAVolume):
            return np.where(self.starts.area.contains(east, north), -distance, distance)
        return distance

    @property
    def digest(self) -> str:
        """Tells a checkpoint of this operation from that of another."""
        return hashlib.sha256(pickle.dumps(self.setup.operation.model_dump())).hexdigest()


def _check_origin(setup: SafetyCaseSetup) -> None:
    """Refuse people who would be laid out in the wrong place."""
    population = setup.operation.population
    theirs = population.origin_lat_lon_deg if population else None
    own = setup.origin_lat_lon_deg
    if theirs and own and not np.allclose(theirs, own, rtol=0, atol=_SAME_PLACE):
        raise InputError(
            f"operation.population was read for the origin {theirs}, but the flight's is {own}. "
            "Give both the same origin_lat_lon_deg."
        )


def _never_flown(days: Days) -> str:
    if not days.is_allowed.any():
        return (
            f"No weather record is within the wind limit: the calmest has {days.speed.min():.3g} "
            "m/s. Raise operation.weather.wind_limit_m_s, or choose other months and hours."
        )
    return (
        "In no weather record does the vehicle make headway on the whole flight. Raise "
        'operation.speed_m_s, or give operation.speed_is = "ground".'
    )
