"""Where a failure finds the vehicle: on a route, or in a volume."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from phugoid.dispersion import Distribution, Input, Inside, Mask, Place, Uniform
from phugoid.errors import InputError
from phugoid.math import FloatArray
from phugoid.operation.legs import Indices
from phugoid.operation.risk.setup import SafetyCaseSetup
from phugoid.operation.risk.timetable import LEAST_HEADWAY, LegWinds, Timetable
from phugoid.operation.risk.weather import Days, RecordedLegWinds, SteadyLegWinds
from phugoid.operation.volume import AreaSampler

if TYPE_CHECKING:
    from shapely import Geometry

HEADING = "operation.heading_deg"

# The flight's time is cut this finely, for the heights that it is spent at.
_MOMENTS = 4096
_NO_HEADWAY = (
    f"makes less than {LEAST_HEADWAY:.0%} of its airspeed over the ground in this wind. Raise "
    'operation.speed_m_s or lower the wind; or give operation.speed_is = "ground".'
).replace("%", " %")


class Moments(NamedTuple):
    """The vehicle at each of many failures, where it means to be."""

    east: FloatArray
    north: FloatArray
    height: FloatArray  # above the ground right below
    direction: FloatArray  # a row of true east, north and up; zeros in a hover
    speed: FloatArray
    is_airspeed: Mask
    headway: FloatArray  # that its time here rests on; NaN if no wind changes that time
    is_timed: Mask  # on a circle, which the wind does not make it stay on any longer
    facts: dict[str, FloatArray]  # results that say where on the flight that is


def _holds_its_airspeed(setup: SafetyCaseSetup) -> bool:
    stated = setup.operation.speed_is
    return stated == "air" if stated else setup._has_wings


class OnARoute:
    """Spreads failures evenly over the time of a route.

    Attributes
    ----------
    inputs, draws
        The numbers that choose a place, with their distributions.
    duration
        Of the flight in each weather record, in s; infinite where it cannot be flown.
    core, geography
        What distances count from; and the area in which the vehicle means to fly.
    time_feels_wind, circles_in_wind
        Whether the wind changes how long the vehicle takes anywhere; and whether on a circle.
    heights
        Above the ground, at evenly spaced times in calm.
    calm_ends
        When each leg ends in calm, in s.
    """

    def __init__(self, setup: SafetyCaseSetup, days: Days | None) -> None:
        operation = setup.operation
        assert operation.route
        route = operation.route.model_copy(update={"fixed_wing": setup._has_wings})
        self.legs = legs = route.legs(
            setup,
            speed_m_s=operation.speed_m_s,
            speed_is=operation.speed_is,
            height_agl_m=operation.height_agl_m,
            climb_rate_m_s=operation.climb_rate_m_s,
            duration_s=operation.duration_s,
            geoid_height_m=operation.geoid_height_m,
        )
        self.notes = list(legs.notes)
        if operation.route.fixed_wing and operation.sora and operation.sora.kind != "fixed_wing":
            self.notes.append(
                "The plan is a fixed wing's, but the rules of thumb are for a rotorcraft, which "
                "needs less room. Check operation.sora.kind."
            )
        self._surface = setup.surface()
        self.timetable = Timetable(legs, self._leg_winds(setup, days), len(days) if days else 1)
        self.duration = self.timetable.duration
        if days is None and np.isinf(self.duration[0]):
            times = self.timetable.times(np.zeros(1, np.intp), np.arange(len(legs.speed)))
            waypoint = legs.waypoint[times.argmax()]
            raise InputError(f"operation.route: the leg to waypoint {waypoint} {_NO_HEADWAY}")

        self.calm_ends = legs.duration.cumsum()
        longest = np.lexsort([legs.duration, legs.ground_length])[-1]
        middle = (self.calm_ends[longest] - legs.duration[longest] / 2) / legs.duration_s
        self.inputs = {"operation.place": Input(float(middle), 0.0, 1.0)}
        self.draws: dict[str, Distribution] = {"operation.place": Place(low=0, high=1)}
        self.hovers = bool((legs.ground_length == 0).any())
        self.inputs[HEADING] = Input(0.0, 0.0, 360.0)  # of a fly-away from a hover
        # What holds its airspeed cannot hover. It circles, at the speed of the leg before.
        moves = legs.speed > 0
        self._last_moving = np.maximum.accumulate(np.where(moves, np.arange(len(moves)), 0))
        self._circles = ~moves & moves[self._last_moving] & _holds_its_airspeed(setup)
        self._circles |= legs.is_circling
        self._circles |= moves & (legs.ground_length == 0) & (legs.loiter_radius > 0)  # a spiral
        before = self._last_moving[self._circles | (moves & (legs.loiter_radius > 0))]
        self.speeds = np.append(self.timetable.speed[~self._circles], legs.speed[before])
        self.circles_in_wind = bool(legs.is_airspeed[before].any())
        self.time_feels_wind = bool(self.timetable.is_airspeed.any()) or self.circles_in_wind
        self.core = legs.line
        self.geography = self._geography()
        times = (np.arange(_MOMENTS) + 0.5) * legs.duration_s / _MOMENTS
        self.heights = self._height_of(self.in_calm(times))
        corners = np.vstack([legs.start, legs.end])
        self.top_height = float(max(self.heights.max(), self._height_of(corners).max()))
        self.top_altitude = float(corners[:, 2].max())

    def _height_of(self, points: FloatArray) -> FloatArray:
        east, north, altitude = points.T
        return np.asarray(np.maximum(altitude - np.asarray(self._surface(east, north)), 0.0))

    def _leg_winds(self, setup: SafetyCaseSetup, days: Days | None) -> LegWinds:
        middles = (self.legs.start + self.legs.end) / 2
        heights = self._height_of(middles)
        if days:
            return RecordedLegWinds(days, heights)
        ground = setup.origin_elevation
        return SteadyLegWinds(setup.wind.velocity(middles, ground_elevation=ground, height=heights))

    def _geography(self) -> Geometry:
        import shapely

        legs = self.legs
        circling = legs.loiter_radius > 0
        centres = shapely.points(legs.end[circling, :2])
        loiters = shapely.buffer(centres, legs.loiter_radius[circling])
        return shapely.union_all([self.core, *loiters]) if circling.any() else self.core

    def _points(self, leg: Indices, fraction: FloatArray) -> FloatArray:
        start = self.legs.start[leg]
        return np.asarray(start + fraction[:, None] * (self.legs.end[leg] - start))

    def in_calm(self, times: FloatArray) -> FloatArray:
        """Return a row of east, north and altitude for each time of the flight in calm air."""
        leg = self.calm_ends[:-1].searchsorted(times, "right")
        return self._points(leg, 1 - (self.calm_ends[leg] - times) / self.legs.duration[leg])

    def at(self, drawn: Mapping[str, FloatArray], record: Indices) -> Moments:
        """Return the vehicle at the places drawn, each in its record."""
        table = self.timetable
        leg, fraction = table.place(record, drawn["operation.place"])
        points = self._points(leg, fraction)
        facts = {
            "waypoint": self.legs.waypoint[leg].astype(float),
            "calm_time_s": self.calm_ends[leg] - (1 - fraction) * self.legs.duration[leg],
        }
        east, north, _ = points.T
        straight = Moments(
            east=east,
            north=north,
            height=self._height_of(points),
            direction=table.direction[leg],
            speed=table.speed[leg],
            is_airspeed=table.is_airspeed[leg],
            headway=np.where(table.is_airspeed[leg], table.headway(record, leg), np.nan),
            is_timed=np.zeros(len(leg), bool),
            facts=facts,
        )
        self._put_on_circles(straight, leg, fraction, points[:, 2])
        return straight

    def _put_on_circles(
        self, moments: Moments, leg: Indices, fraction: FloatArray, altitude: FloatArray
    ) -> None:
        """Move those moments that are spent in a loiter."""
        legs = self.legs
        # A loiter without a time of its own gets that of the way from its circle to its centre.
        length = legs.ground_length[leg]
        within = np.minimum(legs.loiter_radius[leg], length)
        to_go = (1 - fraction) * length
        circles = self._circles[leg] | (to_go < within)
        if not circles.any():
            return
        # One turn stands for all, since the file does not say where on it they begin.
        turns = np.divide(to_go, within, out=fraction.copy(), where=within > 0)[circles]
        leg = leg[circles]
        outward = np.column_stack([np.sin(2 * np.pi * turns), np.cos(2 * np.pi * turns)])
        places = legs.end[leg, :2] + legs.loiter_radius[leg, None] * outward
        moments.east[circles], moments.north[circles] = places.T
        moments.height[circles] = self._height_of(np.column_stack([places, altitude[circles]]))
        along = np.column_stack([outward[:, 1], -outward[:, 0], np.zeros(len(leg))])
        moments.direction[circles] = np.where(legs.turns_left[leg, None], -along, along)
        speed = legs.speed[self._last_moving[leg]]
        is_airspeed = legs.is_airspeed[self._last_moving[leg]]
        moments.speed[circles] = speed
        moments.is_airspeed[circles] = is_airspeed
        moments.headway[circles] = np.where(is_airspeed, speed, np.nan)
        moments.is_timed[circles] = ~legs.is_circling[leg]


class InAVolume:
    """Spreads failures evenly over an area, and over all headings. It has the same attributes."""

    def __init__(self, setup: SafetyCaseSetup, days: Days | None) -> None:
        import shapely

        operation = setup.operation
        volume = operation.volume
        assert volume
        assert operation.speed_m_s is not None
        try:
            shape = volume.shape(setup.origin_lat_lon_deg, setup.origin_elevation)
        except InputError as error:
            raise InputError(f"operation.volume: {error}") from None
        corners = shapely.get_coordinates(shape).T
        if setup.terrain and not setup.terrain.covers(*corners).all():
            raise InputError("operation.volume: it reaches beyond the terrain. Give a wider grid.")
        self.notes: list[str] = []
        self.core = self.geography = shape
        self.area = Inside(shape, "east", "north")
        self._sampler = AreaSampler(shape)
        self._speed = operation.speed_m_s
        self._is_airspeed = _holds_its_airspeed(setup) and self._speed > 0
        self.hovers = not self._speed
        self.time_feels_wind = self.circles_in_wind = False
        self.speeds = np.array([self._speed])

        self.top_height = ceiling = volume.ceiling_agl_m
        floor = ceiling if volume.floor_agl_m is None else volume.floor_agl_m
        self.heights = floor + (ceiling - floor) * (np.arange(_MOMENTS) + 0.5) / _MOMENTS
        ground = setup.terrain.elevation_m.max() if setup.terrain else setup.surface()(*corners)
        self.top_altitude = float(np.max(np.asarray(ground)) + ceiling)
        self.inputs = {
            "operation.place_east": Input(0.5, 0.0, 1.0),
            "operation.place_north": Input(0.5, 0.0, 1.0),
            HEADING: Input(0.0, 0.0, 360.0),
            "operation.level_m": Input(ceiling, floor, ceiling),
        }
        self.draws: dict[str, Distribution] = {
            "operation.place_east": Place(low=0, high=1),
            "operation.place_north": Place(low=0, high=1),
            HEADING: Uniform(0, 360),
        }
        if floor < ceiling:
            self.draws["operation.level_m"] = Uniform(floor, ceiling)

        if days:
            wind = np.hypot(*days.records.wind_at(ceiling).T)
        else:
            elevation = setup.origin_elevation
            wind = np.hypot(*setup.wind.at([elevation + ceiling], elevation).T)
        is_stuck = self._is_airspeed & (wind >= (1 - LEAST_HEADWAY) * self._speed)
        if days is None and is_stuck[0]:
            raise InputError(f"operation.volume: flying upwind, the vehicle {_NO_HEADWAY}")
        # Any one duration weighs the records alike.
        self.duration = np.where(is_stuck, np.inf, operation.duration_s or 1.0)

    def at(self, drawn: Mapping[str, FloatArray], record: Indices) -> Moments:
        """Return the vehicle at the places drawn."""
        shares = drawn["operation.place_east"], drawn["operation.place_north"]
        east, north = self._sampler.points(*shares)
        heading = np.radians(drawn[HEADING])
        direction = np.column_stack([np.sin(heading), np.cos(heading), np.zeros(len(record))])
        speed = np.full(len(record), self._speed)
        is_airspeed = np.full(len(record), self._is_airspeed)
        motion = direction, speed, is_airspeed, np.full(len(record), np.nan)
        return Moments(
            east, north, drawn["operation.level_m"], *motion, np.zeros(len(record), bool), {}
        )


Starts: TypeAlias = OnARoute | InAVolume
