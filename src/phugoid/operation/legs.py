"""`Legs`: a route as short straight pieces on the map, with their speeds and times."""

from __future__ import annotations

import math
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import NDArray

from phugoid.errors import InputError
from phugoid.math import FloatArray
from phugoid.world.ground import Ground

if TYPE_CHECKING:
    from shapely import Geometry

Flags: TypeAlias = NDArray[np.bool_]
Indices: TypeAlias = NDArray[np.intp]

MAX_LEGS = 100_000

# In m. Over half this length, true north turns by 0.02° at latitude 65°.
_LONGEST_LEG = 2000.0
# In m. Where the terrain's slope changes by 0.2, a leg this long is off its height by up to 1 m.
_LONGEST_FOLLOWING_LEG = 20.0
# In m. Less is round-off: it is no leg, and not below the ground.
_NEGLIGIBLE = 1e-3
# The terrain under a route is looked up this often, in m, but at no more points than that.
_CLEARANCE_STEP = 1.0
_MOST_CLEARANCE_POINTS = 500_000


@dataclass(frozen=True, eq=False)
class Legs:
    """A route as straight legs, in the order flown. Each array has one entry for each leg.

    A hover is a leg that ends where it starts. No leg takes no time.

    Attributes
    ----------
    start, end
        East and north on the map, and the altitude above sea level, in m. Shape (n, 3).
    ground_length
        In m: the geodesic on WGS84 for a route in degrees, else the length on the map.
    course
        The unit vector of true east and north at the leg's middle, or zeros for a vertical leg
        or a hover. Shape (n, 2).
    speed
        Commanded along the slant, in m/s; 0 for a hover.
    is_airspeed
        Whether that speed is through the air, and not over the ground.
    least_duration
        The time of a hover, or that which the climb rate allows, or 0; in s.
    duration
        In calm air, in s.
    waypoint
        The number of the waypoint that the leg leads to.
    loiter_radius
        Of a loiter around the leg's end, or 0; in m.
    is_circling
        Whether a stay is spent on that circle by any vehicle, and not by a fixed wing alone.
    turns_left
        Whether that circle is flown anticlockwise.
    notes
        What was left out of the route, or is only sketched.
    """

    start: FloatArray
    end: FloatArray
    ground_length: FloatArray
    course: FloatArray
    speed: FloatArray
    is_airspeed: Flags
    least_duration: FloatArray
    duration: FloatArray
    waypoint: Indices
    loiter_radius: FloatArray
    is_circling: Flags
    turns_left: Flags
    notes: tuple[str, ...] = ()

    @property
    def length_m(self) -> float:
        """The length of the ground track, in m."""
        return float(self.ground_length.sum())

    @property
    def duration_s(self) -> float:
        """The time of the whole flight in calm air, in s."""
        return float(self.duration.sum())

    @property
    def line(self) -> Geometry:
        """The ground track on the map, in m: a Shapely line, or a point if there is none."""
        import shapely

        first = self.start[0, :2]
        others = self.end[self.ground_length > 0, :2]
        return shapely.LineString([first, *others]) if len(others) else shapely.Point(first)


@dataclass(frozen=True, eq=False)
class Corners:
    """Waypoints on the map. Each array has an entry for each, and for the leg that leads to it."""

    point: FloatArray  # east, north and altitude
    follows_terrain: Flags
    speed: FloatArray  # NaN if there is none
    is_airspeed: Flags
    hover: FloatArray
    is_circling: Flags
    turns_left: Flags
    loiter_radius: FloatArray
    number: Indices
    in_degrees: bool  # as the route was given

    @property
    def is_reached_by_a_leg(self) -> Flags:
        """False for the first, and for one at the same place as that before it."""
        steps = np.diff(self.point, axis=0, prepend=self.point[:1])
        moves: Flags = np.linalg.norm(steps, axis=1) > _NEGLIGIBLE
        return moves


def elevation_under(points: FloatArray, ground: Ground) -> FloatArray:
    """Return the ground's elevation under rows that start with east and north."""
    return np.asarray(ground.surface()(points[:, 0], points[:, 1]), float)


def lay_out(corners: Corners, ground: Ground, climb_rate: float | None) -> tuple[Legs, Indices]:
    """Return the legs through corners, and for each the index of the corner that it leads to."""
    _check_clearance(corners, ground)
    pieces = _pieces(corners, ground)
    hovers = corners.hover > 0
    corner, step = numbered(pieces + hovers)
    if len(corner) > MAX_LEGS:
        raise _too_many_legs()
    is_hover = step == pieces[corner]
    count = np.maximum(pieces[corner], 1)
    start = _along(corners, corner, np.where(is_hover, 1, step / count), ground)
    end = _along(corners, corner, np.where(is_hover, 1, (step + 1) / count), ground)

    ground_length, course = _ground_track(start, end, ground, corners.in_degrees)
    climb = np.abs(end[:, 2] - start[:, 2])
    speed = np.where(is_hover, 0.0, corners.speed[corner])
    least_duration = np.where(is_hover, corners.hover[corner], climb / (climb_rate or math.inf))
    at_speed = np.hypot(ground_length, climb) / np.where(is_hover, math.inf, speed)
    # A loiter at the place of the corner before has no leg of its own.
    last_leg = np.maximum(np.cumsum(pieces + hovers) - 1, 0)
    loiter_radius = np.zeros(len(corner))
    np.maximum.at(loiter_radius, last_leg, corners.loiter_radius)
    legs = Legs(
        start=start,
        end=end,
        ground_length=ground_length,
        course=course,
        speed=speed,
        is_airspeed=corners.is_airspeed[corner] & ~is_hover,
        least_duration=least_duration,
        duration=np.maximum(at_speed, least_duration),
        waypoint=corners.number[corner],
        loiter_radius=loiter_radius,
        turns_left=np.isin(np.arange(len(corner)), last_leg[corners.turns_left]),
        is_circling=corners.is_circling[corner] & is_hover,
    )
    return legs, corner


def numbered(counts: Indices) -> tuple[Indices, Indices]:
    """For groups of these sizes in a row, return each member's group and its place in it."""
    group = np.repeat(np.arange(len(counts)), counts)
    return group, np.arange(len(group)) - (np.cumsum(counts) - counts)[group]


def _map_lengths(corners: Corners) -> FloatArray:
    east, north, _ = np.diff(corners.point, axis=0, prepend=corners.point[:1]).T
    return np.asarray(np.hypot(east, north))


def _pieces(corners: Corners, ground: Ground) -> Indices:
    """Return the number of legs that lead to each corner."""
    lengths = _map_lengths(corners)
    longest = np.full(len(lengths), _LONGEST_LEG)
    if ground.terrain is not None:
        axes = (ground.terrain.east_m, ground.terrain.north_m)
        spacing = min(np.diff(np.sort(axis)).min() for axis in axes)
        wanted = min(spacing / 2, _LONGEST_FOLLOWING_LEG)
        affordable = lengths[corners.follows_terrain].sum() / (MAX_LEGS / 2)
        longest[corners.follows_terrain] = min(max(wanted, affordable), _LONGEST_LEG)
    pieces = np.maximum(np.ceil(lengths / longest), 1) * corners.is_reached_by_a_leg
    return np.asarray(pieces, np.intp)


def _along(corners: Corners, corner: Indices, fraction: FloatArray, ground: Ground) -> FloatArray:
    """Return the points at fractions of the way to corners. A geodesic is straight on the map."""
    before = np.maximum(corner - 1, 0)
    start = corners.point[before]
    end = corners.point[corner]
    # Exact at both ends, and for a coordinate that does not change.
    share = fraction[:, None]
    points: FloatArray = np.where(share == 1, end, start + share * (end - start))
    follows = corners.follows_terrain[corner] & (fraction > 0) & (fraction < 1)
    if ground.terrain is not None and follows.any():
        under = elevation_under(corners.point, ground)
        chord = under[before] + fraction * (under[corner] - under[before])
        points[follows, 2] += elevation_under(points[follows], ground) - chord[follows]
    return points


def _check_clearance(corners: Corners, ground: Ground) -> None:
    """Refuse a route that goes below the ground, or never leaves it."""
    between = np.zeros(len(corners.point), np.intp)
    if ground.terrain is not None:  # above a plane, a straight leg is lowest at an end
        lengths = _map_lengths(corners) * ~corners.follows_terrain
        spacing = max(_CLEARANCE_STEP, lengths.sum() / _MOST_CLEARANCE_POINTS)
        between = (lengths / spacing).astype(np.intp)
    corner, step = numbered(between + 1)
    fraction = (step + 1) / (between[corner] + 1)
    points = _along(corners, corner, fraction, ground)
    elevation = elevation_under(points, ground)
    height = points[:, 2] - elevation
    below = height < -_NEGLIGIBLE
    if below.any():
        first = corner[below.argmax()]
        worst = np.where(corner == first, height, math.inf).argmin()
        where = "at" if fraction[worst] == 1 else "on the way to"
        raise InputError(
            f"The route is {-height[worst]:.4g} m below the ground {where} waypoint "
            f"{corners.number[first]}: its altitude is {points[worst, 2]:.1f} m above sea level, "
            f"and the ground's is {elevation[worst]:.1f} m. Raise it, or check what its altitudes "
            "count from (sea level, home or the terrain), and ground_elevation_m or the terrain."
        )
    if height.max() <= _NEGLIGIBLE:
        raise InputError("The route never leaves the ground. Give its waypoints altitudes.")


def _ground_track(
    start: FloatArray, end: FloatArray, ground: Ground, in_degrees: bool
) -> tuple[FloatArray, FloatArray]:
    """Return the lengths of legs over the ground, and their true courses."""
    on_map = (end - start)[:, :2]
    true = on_map
    if ground.origin_lat_lon_deg is not None:
        import pymap3d

        middle = ground.place(*((start + end) / 2)[:, :2].T).values()
        first, last = (
            pymap3d.geodetic2enu(*ground.place(*points[:, :2].T).values(), 0.0, *middle, 0.0)
            for points in (start, end)
        )
        # The chord of the longest leg is shorter than its geodesic by four parts in 10⁹.
        true = (np.column_stack(last) - np.column_stack(first))[:, :2]
    true_length = np.hypot(*true.T)
    length = true_length if in_degrees else np.hypot(*on_map.T)
    moves = length > _NEGLIGIBLE
    return length * moves, true / np.where(moves, true_length, math.inf)[:, None]


def repeated(legs: Legs, first: int, duration: float) -> Legs:
    """Fly the legs from the ``first`` on again and again, and stop at a time in calm air."""
    lap = np.arange(first, len(legs.duration))
    laps = math.ceil((duration - legs.duration[:first].sum()) / legs.duration[lap].sum())
    if first + laps * len(lap) > MAX_LEGS:
        raise _too_many_legs()
    order = np.concatenate([np.arange(first), np.tile(lap, laps)])
    begins = np.cumsum(legs.duration[order]) - legs.duration[order]
    order = order[(begins < duration) & ~np.isclose(begins, duration, rtol=1e-9, atol=0)]
    arrays = {x.name: getattr(legs, x.name)[order] for x in fields(legs) if x.name != "notes"}
    flown = replace(legs, **arrays)

    fraction = (duration - begins[len(order) - 1]) / flown.duration[-1]
    flown.end[-1] = flown.start[-1] + fraction * (flown.end[-1] - flown.start[-1])
    for amounts in (flown.ground_length, flown.least_duration, flown.duration):
        amounts[-1] *= fraction
    return flown


def _too_many_legs() -> InputError:
    return InputError(
        f"The route has more than {MAX_LEGS} legs of up to {_LONGEST_LEG / 1000:g} km. Split it "
        "into several flights, or repeat it less often."
    )
