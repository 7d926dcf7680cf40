"""`Route`: the waypoints of a flight, and what is needed to lay them out over a ground."""

from dataclasses import replace
from typing import Annotated, Literal, Self, TypeAlias

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from phugoid.errors import InputError
from phugoid.math import FloatArray
from phugoid.operation.legs import MAX_LEGS, Corners, Legs, elevation_under, lay_out, repeated
from phugoid.schema import NonNegative, Positive, Section, Vector2, validated
from phugoid.world.boundary import Boundary
from phugoid.world.geodesy import to_east_north
from phugoid.world.ground import Ground

MAX_REACH = 300e3
"""From the origin, in m. There, the map stretches lengths by 0.2 %."""

# In m. A ground station's elevation model and another differ by less.
_HOME_MISMATCH = 10.0


def _checked_position(position: list[float]) -> list[float]:
    latitude, longitude = position
    if abs(latitude) > 90 or abs(longitude) > 360:
        raise InputError(
            f"latitude {latitude:g} and longitude {longitude:g} are no place. Check their order, "
            "and that they are in degrees."
        )
    return position


Datum: TypeAlias = Literal["msl", "home", "terrain", "ellipsoid"]
SpeedKind: TypeAlias = Literal["air", "ground"]
_LatLon = Annotated[Vector2, AfterValidator(_checked_position)]
_Altitude = Annotated[float, Field(ge=-1e5, le=1e5)]


class Waypoint(Section):
    """A corner of a route. Give one of the two forms of its position.

    Parameters
    ----------
    lat_lon_deg
        Latitude and longitude, on WGS84.
    east_north_m
        From the origin.
    altitude_m
        Above the datum. Without it, the flight's ``height_agl_m`` holds.
    datum
        What the altitude counts from: ``"msl"``, sea level; ``"home"``, the ground at home;
        ``"terrain"``, the ground below, which the leg to here then follows; or ``"ellipsoid"``.
    speed_m_s
        Commanded on the leg that ends here. Without it, the flight's speed holds.
    speed_is
        Whether that is through the ``"air"`` or over the ``"ground"``. By default, as the flight's.
    hover_s
        How long the vehicle stays here.
    loiter_radius_m
        Of the circle that it flies here.
    loiter_turns
        How many times it flies that circle, at the speed of the leg that ends here. Dimensionless.
    loiter_clockwise
        Whether it flies that circle clockwise, as seen from above.
    number
        Its name in messages and results. By default its place in the route, from 1.
    """

    lat_lon_deg: _LatLon | None = None
    east_north_m: Vector2 | None = None
    altitude_m: _Altitude | None = None
    datum: Datum | None = None
    speed_m_s: Positive | None = None
    speed_is: SpeedKind | None = None
    hover_s: NonNegative = 0.0
    loiter_radius_m: NonNegative = 0.0
    loiter_turns: NonNegative = 0.0
    loiter_clockwise: bool = True
    number: Annotated[int, Field(ge=0, lt=2**31)] | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.lat_lon_deg is None) == (self.east_north_m is None):
            raise InputError("give one of lat_lon_deg and east_north_m.")
        if (self.altitude_m is None) != (self.datum is None):
            raise InputError(
                'give altitude_m together with its datum: "msl", "home", "terrain" or "ellipsoid".'
            )
        return self


class _FlightFigures(Section):
    """The arguments of `Route.legs`, checked."""

    speed_m_s: Positive | None
    speed_is: SpeedKind | None
    height_agl_m: Annotated[float, Field(gt=0, le=1e5)] | None
    climb_rate_m_s: Positive | None
    duration_s: Positive | None
    geoid_height_m: Annotated[float, Field(ge=-120, le=120)] | None


class Route(Section):
    """Where a flight goes: straight from each waypoint to the next. Give one of its two forms.

    Parameters
    ----------
    east_north_m
        Points from the origin, with no altitudes. A single point is a hover.
    waypoints
        All in degrees, or all in metres. The flight starts at the first.
    home_lat_lon_deg
        Where heights above home count from. By default the first waypoint.
    home_msl_m
        The ground's elevation there, as the plan has it.
    speed_m_s
        The planning speed, for legs that command none.
    fixed_wing
        Whether the plan is for a fixed wing, whose speeds are through the air by default.
    geofence
        The area that the plan allows: its inclusions less its exclusions.
    exclusions
        The areas that the plan forbids, if it has no inclusions.
    repeat_from
        After the last waypoint, the flight goes back to this one, without end. The first is 0.
    ends_in_loiter
        Whether the flight stays at the last waypoint, without end.
    notes
        What a file held that is left out, or only sketched.

    Examples
    --------
    >>> from phugoid.world.ground import Ground
    >>> route = Route(east_north_m=[[0, 0], [300, 400]])
    >>> legs = route.legs(Ground(), speed_m_s=10, height_agl_m=80)
    >>> legs.length_m, legs.duration_s
    (500.0, 50.0)
    """

    east_north_m: list[Vector2] | None = Field(default=None, min_length=1, max_length=MAX_LEGS + 1)
    waypoints: list[Waypoint] | None = Field(default=None, min_length=1, max_length=MAX_LEGS + 1)
    home_lat_lon_deg: _LatLon | None = None
    home_msl_m: _Altitude | None = None
    speed_m_s: Positive | None = None
    fixed_wing: bool = False
    geofence: Boundary | None = None
    exclusions: Boundary | None = None
    repeat_from: Annotated[int, Field(ge=0)] | None = None
    ends_in_loiter: bool = False
    notes: list[str] = []

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if (self.east_north_m is None) == (self.waypoints is None):
            raise InputError("give one of east_north_m and waypoints.")
        if len({point.lat_lon_deg is None for point in self.waypoints or []}) > 1:
            raise InputError("give all waypoints by lat_lon_deg, or all by east_north_m.")
        if self.repeat_from is not None:
            count = len(self._positions)
            if self.repeat_from >= count:
                raise InputError(f"repeat_from must be under {count}: the first waypoint is 0.")
            if self.ends_in_loiter:
                raise InputError("give repeat_from or ends_in_loiter, not both.")
        return self

    @property
    def origin_lat_lon_deg(self) -> list[float] | None:
        """Latitude and longitude of home, or else of the first waypoint; None if there are none."""
        return self.home_lat_lon_deg or (self.waypoints[0].lat_lon_deg if self.waypoints else None)

    @property
    def _positions(self) -> list[list[float]]:
        """Those of all its points, in degrees or in metres as they were given."""
        waypoints = self.waypoints or []
        return self.east_north_m or [x.lat_lon_deg or x.east_north_m or [] for x in waypoints]

    def legs(
        self,
        ground: Ground,
        *,
        speed_m_s: float | None = None,
        speed_is: SpeedKind | None = None,
        height_agl_m: float | None = None,
        climb_rate_m_s: float | None = None,
        duration_s: float | None = None,
        geoid_height_m: float | None = None,
    ) -> Legs:
        """Lay the route out over a ground.

        Parameters
        ----------
        ground
            Its origin is that of the map. Heights above home count from this ground at home.
        speed_m_s
            Replaces the planning speed, but not the speeds that waypoints command.
        speed_is
            ``"air"`` or ``"ground"``, where a waypoint does not say. By default ``"air"`` for a
            fixed wing.
        height_agl_m
            Above the ground, for waypoints that have no altitude.
        climb_rate_m_s
            The fastest climb or descent. A leg takes longer if it must.
        duration_s
            Of the whole flight in calm air, for a hover or a route that has no end.
        geoid_height_m
            Of sea level above the WGS84 ellipsoid, for altitudes above the ellipsoid.

        Returns
        -------
        Legs
            Straight legs of at most 2 km, in m and s.

        Raises
        ------
        InputError
            If an argument is needed and missing, or given and of no use; or if the route is below
            the ground, off the terrain's grid or over 300 km from the origin.
        """
        given = {
            "speed_m_s": speed_m_s,
            "speed_is": speed_is,
            "height_agl_m": height_agl_m,
            "climb_rate_m_s": climb_rate_m_s,
            "duration_s": duration_s,
            "geoid_height_m": geoid_height_m,
        }
        flight = validated(_FlightFigures, given)
        waypoints = self._numbered_waypoints()
        if self.repeat_from is not None:  # one more lap, which starts where the first one ends
            waypoints += waypoints[self.repeat_from :]
        corners, notes = self._corners(waypoints, ground, flight)
        notes += _check_speeds(waypoints, corners, flight)
        legs = self._to_the_end(corners, ground, flight)
        return replace(legs, notes=(*self.notes, *notes))

    def _numbered_waypoints(self) -> list[Waypoint]:
        if self.waypoints is None:
            points = enumerate(self.east_north_m or [], start=1)
            return [Waypoint(east_north_m=point, number=number) for number, point in points]
        return [
            point.model_copy(update={"number": number}) if point.number is None else point
            for number, point in enumerate(self.waypoints, start=1)
        ]

    def _corners(
        self, waypoints: list[Waypoint], ground: Ground, flight: _FlightFigures
    ) -> tuple[Corners, list[str]]:
        in_degrees = waypoints[0].lat_lon_deg is not None
        positions = np.array([point.lat_lon_deg or point.east_north_m for point in waypoints])
        names = [f"Waypoint {point.number}" for point in waypoints]
        places = _on_the_map(positions, names, ground, in_degrees=in_degrees)
        home_level, notes = self._home_level(waypoints, places, ground)
        _check_altitudes(waypoints, ground, flight)

        datums = np.array([point.datum or "terrain" for point in waypoints])
        levels = np.select(
            [datums == "terrain", datums == "home", datums == "ellipsoid"],
            [elevation_under(places, ground), home_level, -(flight.geoid_height_m or 0.0)],
        )
        heights = [flight.height_agl_m if x.datum is None else x.altitude_m for x in waypoints]
        speed = flight.speed_m_s or self.speed_m_s or np.nan
        speed_is = flight.speed_is or ("air" if self.fixed_wing else "ground")
        speeds = np.array([point.speed_m_s or speed for point in waypoints])
        around = np.array([2 * np.pi * x.loiter_radius_m * x.loiter_turns for x in waypoints])
        circling = np.where(around > 0, around / speeds, 0.0)
        corners = Corners(
            point=np.column_stack([places, levels + np.array(heights)]),
            follows_terrain=datums == "terrain",
            speed=speeds,
            is_airspeed=np.array([(point.speed_is or speed_is) == "air" for point in waypoints]),
            hover=np.array([point.hover_s for point in waypoints]) + circling,
            turns_left=np.array([not point.loiter_clockwise for point in waypoints]),
            is_circling=around > 0,
            loiter_radius=np.array([point.loiter_radius_m for point in waypoints]),
            number=np.array([point.number for point in waypoints]),
            in_degrees=in_degrees,
        )
        return corners, notes

    def _home_level(
        self, waypoints: list[Waypoint], places: FloatArray, ground: Ground
    ) -> tuple[float, list[str]]:
        """Return the ground's elevation at home, and a note if the plan has another."""
        home = places[:1]
        if self.home_lat_lon_deg is not None and any(x.datum == "home" for x in waypoints):
            home = _on_the_map(np.array([self.home_lat_lon_deg]), ["Home"], ground, in_degrees=True)
        level = float(elevation_under(home, ground)[0])
        if self.home_msl_m is None or abs(level - self.home_msl_m) <= _HOME_MISMATCH:
            return level, []
        return level, [
            f"The plan puts home at {self.home_msl_m:.0f} m above sea level, but the ground given "
            f"is at {level:.0f} m there. Heights above home count from that ground; altitudes "
            "above sea level stay as they are."
        ]

    def _to_the_end(self, corners: Corners, ground: Ground, flight: _FlightFigures) -> Legs:
        """Lay out the legs, and repeat or hold what has no end until the flight's duration."""
        stays = not (corners.is_reached_by_a_leg.any() or corners.hover.any())
        is_endless = stays or self.ends_in_loiter or self.repeat_from is not None
        duration = flight.duration_s
        if is_endless and duration is None:
            cause = "is a hover" if stays else f"has no end after waypoint {corners.number[-1]}"
            raise InputError(f"The route {cause}. Give the flight's time as operation.duration_s.")
        if duration is None:
            return lay_out(corners, ground, flight.climb_rate_m_s)[0]
        if not is_endless:
            raise InputError("The route ends by itself. Remove operation.duration_s.")

        count = len(self._positions)
        if corners.is_reached_by_a_leg[count:].any() or corners.hover[count:].any():
            legs, corner = lay_out(corners, ground, flight.climb_rate_m_s)
            first = int(np.searchsorted(corner, count))
        else:
            hover = np.append(corners.hover[:-1], duration)
            legs, _ = lay_out(replace(corners, hover=hover), ground, flight.climb_rate_m_s)
            first = len(legs.duration) - 1
        once_through = legs.duration[:first].sum()
        if duration < once_through:
            raise InputError(
                f"operation.duration_s is {duration:g} s, but flying the route once takes "
                f"{once_through:.1f} s. Give the time of the whole flight."
            )
        return repeated(legs, first, duration)


def _on_the_map(
    positions: FloatArray, names: list[str], ground: Ground, *, in_degrees: bool
) -> FloatArray:
    """Return rows of east and north, and refuse a place that the map or the terrain lacks."""
    origin = ground.origin_lat_lon_deg
    if not in_degrees:
        _check_reach(np.hypot(*positions.T), names)
        places = positions
    elif origin is None:
        raise InputError("The route is in degrees, so the scenario needs origin_lat_lon_deg.")
    else:
        import pymap3d

        # Through the Earth, since the map puts its far side near the origin too.
        offsets = pymap3d.geodetic2enu(*positions.T, 0.0, *origin, 0.0)
        _check_reach(np.linalg.norm(np.column_stack(offsets), axis=1), names)
        latitude, longitude = positions.T
        east, north = to_east_north(latitude, longitude, origin, ground.origin_elevation)
        places = np.column_stack([east, north])
    if ground.terrain is not None:
        covered = ground.terrain.covers(places[:, 0], places[:, 1])
        if not covered.all():
            first = covered.argmin()
            raise InputError(
                f"{names[first]}, {places[first, 0]:.0f} m east and {places[first, 1]:.0f} m north "
                "of the origin, is off the terrain's grid. Give terrain that covers the route."
            )
    return places


def _check_reach(distances: FloatArray, names: list[str]) -> None:
    if distances.max() > MAX_REACH:
        raise InputError(
            f"{names[distances.argmax()]} is {distances.max() / 1000:.0f} km from the origin; the "
            f"limit is {MAX_REACH / 1000:.0f} km. Check its position and origin_lat_lon_deg "
            "(latitude first). Put the origin in the middle of a long route, or split the route."
        )


def _check_altitudes(waypoints: list[Waypoint], ground: Ground, flight: _FlightFigures) -> None:
    """Refuse what the datums need and lack, and what is given that they do not need."""
    first_with = {point.datum: point.number for point in reversed(waypoints)}
    if None in first_with and flight.height_agl_m is None:
        raise InputError(
            f"Waypoint {first_with[None]} has no altitude to fly at. Give the height above the "
            "ground as operation.height_agl_m."
        )
    if None not in first_with and flight.height_agl_m is not None:
        raise InputError("The route has its own altitudes. Remove operation.height_agl_m.")
    if "ellipsoid" in first_with and flight.geoid_height_m is None:
        raise InputError(
            f"The altitude of waypoint {first_with['ellipsoid']} is above the WGS84 ellipsoid. "
            "Give the height of sea level above the ellipsoid there as operation.geoid_height_m."
        )
    if "ellipsoid" not in first_with and flight.geoid_height_m is not None:
        raise InputError(
            "The route has no altitude above the ellipsoid. Remove operation.geoid_height_m."
        )
    is_known = ground.terrain is not None or "ground_elevation_m" in ground.model_fields_set
    if not is_known and {"msl", "ellipsoid"} & first_with.keys():
        raise InputError(
            "The route's altitudes do not count from the ground, so its elevation is needed. Give "
            "ground_elevation_m, even if it is 0, or terrain."
        )


def _check_speeds(waypoints: list[Waypoint], corners: Corners, flight: _FlightFigures) -> list[str]:
    """Refuse a leg without a speed, and a speed that no leg takes. Note one that only some take."""
    flown = corners.is_reached_by_a_leg | corners.is_circling
    missing = flown & np.isnan(corners.speed)
    if missing.any():
        raise InputError(
            f"The route has no speed on the way to waypoint {corners.number[missing][0]}. Give "
            "operation.speed_m_s."
        )
    ends = [point for point, is_flown in zip(waypoints, flown, strict=True) if is_flown]
    for key in ("speed_m_s", "speed_is"):
        if getattr(flight, key) is not None and all(getattr(point, key) for point in ends):
            cause = "sets it for every leg" if ends else "is a hover"
            raise InputError(f"operation.{key} has no use, since the route {cause}. Remove it.")
    commanded = [point.number for point in ends if point.speed_m_s]
    if flight.speed_m_s is None or not commanded:
        return []
    return [
        f"The route sets its own speed on {len(commanded)} of its {len(ends)} legs, first on the "
        f"way to waypoint {commanded[0]}. operation.speed_m_s holds only for the others."
    ]
