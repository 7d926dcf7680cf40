"""Routes laid out as legs, against closed forms and Vincenty's geodesics."""

import numpy as np
import pytest
from pymap3d.vincenty import vdist

from phugoid.errors import InputError
from phugoid.operation import Route, Waypoint
from phugoid.world.ground import Ground, Terrain

FLAT = Ground(ground_elevation_m=200)
RIDGE = Ground(
    terrain=Terrain(
        east_m=[-100, 0, 510, 1000, 1100],
        north_m=[-100, 100],
        elevation_m=[[100, 100, 202, 104, 104]] * 2,
    )
)
LINE = Route(east_north_m=[[0, 0], [1000, 0]])
POINT = Route(east_north_m=[[30, 40]])
USUAL = {"speed_m_s": 10, "height_agl_m": 50}


def at(east, altitude, datum="home", **more):
    return Waypoint(east_north_m=[east, 0], altitude_m=altitude, datum=datum, **more)


def test_a_long_leg_is_cut_into_equal_pieces():
    legs = Route(east_north_m=[[0, 0], [3000, 4000]]).legs(FLAT, **USUAL)
    assert legs.ground_length == pytest.approx([5000 / 3] * 3)
    assert legs.course == pytest.approx(np.tile([0.6, 0.8], (3, 1)))
    assert (legs.start[1:] == legs.end[:-1]).all()
    assert legs.end[-1].tolist() == [3000, 4000, 250]
    assert legs.waypoint.tolist() == [2, 2, 2]
    assert (legs.duration_s, legs.line.length) == pytest.approx((500, 5000))


@pytest.mark.parametrize("origin", [[52, 13], [-33, 179.5], [0, 0], [78, -20]])
def test_lengths_and_courses_are_those_of_the_geodesic(origin):
    ends = np.array(origin) + np.random.default_rng(1).uniform(-1.5, 1.5, (2, 2))
    route = Route(waypoints=[{"lat_lon_deg": end} for end in ends])
    legs = route.legs(Ground(origin_lat_lon_deg=origin, ground_elevation_m=2000), **USUAL)
    length, azimuth = vdist(*ends[0], *ends[1])
    assert legs.length_m == pytest.approx(length, rel=1e-6)
    course = [np.sin(np.radians(azimuth)), np.cos(np.radians(azimuth))]
    assert legs.course[0] == pytest.approx(course, abs=1e-3)


def test_true_north_turns_against_the_map():
    route = Route(east_north_m=[[50e3, -50], [50e3, 50]])
    legs = route.legs(Ground(origin_lat_lon_deg=[52, 0]), **USUAL)
    convergence = 50e3 * np.tan(np.radians(52)) / 6.391e6
    assert legs.course[0, 0] == pytest.approx(convergence, rel=1e-3)
    assert legs.length_m == 100


def test_climbs_hovers_and_speeds():
    slant = at(40, 60, speed_m_s=25, speed_is="ground", hover_s=7, loiter_radius_m=80)
    route = Route(waypoints=[at(0, 0), at(0, 30), slant], speed_m_s=3, fixed_wing=True)
    legs = route.legs(FLAT)
    assert legs.duration == pytest.approx([10, 2, 7])
    assert legs.is_airspeed.tolist() == [True, False, False]
    assert legs.course.tolist() == [[0, 0], [1, 0], [0, 0]]
    assert legs.loiter_radius.tolist() == [0, 0, 80]
    faster = route.legs(FLAT, speed_m_s=5, climb_rate_m_s=6)
    assert faster.speed.tolist() == [5, 25, 0]
    assert faster.least_duration == pytest.approx([5, 5, 7])
    assert faster.duration == pytest.approx([6, 5, 7])
    assert "its own speed on 1 of its 2 legs" in faster.notes[0]


def test_a_single_point_is_a_hover():
    legs = POINT.legs(FLAT, height_agl_m=50, duration_s="2 min")
    assert legs.start.tolist() == legs.end.tolist() == [[30, 40, 250]]
    assert (legs.duration_s, legs.line.geom_type) == (120, "Point")


@pytest.mark.parametrize(("duration", "count", "east"), [(350, 4, 500), (400, 4, 0), (100, 1, 1e3)])
def test_an_endless_route_is_cut_at_its_duration(duration, count, east):
    legs = LINE.changed(repeat_from=0).legs(FLAT, **USUAL, duration_s=duration)
    assert (len(legs.speed), legs.end[-1, 0]) == pytest.approx((count, east))
    assert (legs.duration_s, legs.length_m) == pytest.approx((duration, 10 * duration))


def test_an_endless_loiter_fills_the_duration():
    legs = LINE.changed(ends_in_loiter=True).legs(FLAT, **USUAL, duration_s=130)
    assert legs.duration == pytest.approx([100, 30])


def test_each_datum():
    datums = ["home", "terrain", "msl", "ellipsoid"]
    slope = Ground(ground_elevation_m=-100, ground_slope=[0.1, 0])
    points = [at(100 * i, 50 + 300 * (i > 1), x) for i, x in enumerate(datums)]
    legs = Route(waypoints=points, home_msl_m=20).legs(slope, speed_m_s=5, geoid_height_m=47)
    assert [legs.start[0, 2], *legs.end[:, 2]] == pytest.approx([-50, -40, 350, 303])
    assert "home at 20 m above sea level, but the ground given is at -100 m" in legs.notes[0]


def test_a_height_above_the_ground_follows_the_terrain():
    legs = LINE.legs(RIDGE, **USUAL)
    middles = (legs.start + legs.end) / 2
    assert middles[:, 2] - RIDGE.surface()(*middles[:, :2].T) == pytest.approx(50, abs=2.01)
    assert legs.duration_s == pytest.approx(np.hypot(1000, 200) / 10, rel=1e-3)


def test_a_ridge_between_waypoints_is_found():
    over = Route(waypoints=[at(0, 0), at(0, 103), at(1000, 103), at(1000, 0, "terrain")])
    assert over.legs(RIDGE, speed_m_s=1).duration_s == pytest.approx(103 + 1000 + 99)
    with pytest.raises(InputError, match=r"m below the ground on the way to waypoint 2"):
        Route(waypoints=[at(0, 101), at(1000, 101)]).legs(RIDGE, speed_m_s=1)


ANTIPODES = Route(waypoints=[{"lat_lon_deg": [10, 20]}, {"lat_lon_deg": [-10, -160]}])
SPEED = {"speed_m_s": 10}


@pytest.mark.parametrize(
    ("route", "ground", "keys", "message"),
    [
        (LINE, FLAT, SPEED, "Waypoint 1 has no altitude.*operation.height_agl_m"),
        (LINE, FLAT, {"height_agl_m": 5}, "no speed on the way to waypoint 2.*speed_m_s"),
        (LINE, FLAT, USUAL | {"speed_m_s": -1}, "speed_m_s"),
        (LINE, FLAT, USUAL | {"duration_s": 5}, "Remove operation.duration_s"),
        (LINE, FLAT, USUAL | {"geoid_height_m": 5}, "Remove operation.geoid_height_m"),
        (POINT, FLAT, {"height_agl_m": 5}, "is a hover.*operation.duration_s"),
        (POINT, FLAT, USUAL | {"duration_s": 5}, "speed_m_s has no use"),
        (LINE.changed(repeat_from=0), FLAT, USUAL, "no end after waypoint 2"),
        (LINE.changed(repeat_from=0), FLAT, USUAL | {"duration_s": 50}, "once takes 100.0 s"),
        (LINE.changed(repeat_from=0), FLAT, USUAL | {"duration_s": 1e20}, "100000 legs"),
        (Route(east_north_m=[[0, 0], [0, 101]]), RIDGE, USUAL, "Waypoint 2.*off the terrain"),
        (Route(east_north_m=[[0, 0], [0, 4e5]]), FLAT, USUAL, "Waypoint 2 is 400 km"),
        (ANTIPODES, FLAT, USUAL, "needs origin_lat_lon_deg"),
        (ANTIPODES, Ground(origin_lat_lon_deg=[10, 20]), USUAL, "Waypoint 2 is 127.. km"),
        ([at(0, 5), at(9, 5)], FLAT, USUAL, "Remove operation.height_agl_m"),
        ([at(0, 5), at(9, 5, speed_m_s=3)], FLAT, SPEED, "sets it for every leg"),
        ([at(0, 5), at(9, 5, "ellipsoid")], FLAT, SPEED, "waypoint 2.*operation.geoid_height_m"),
        ([at(0, 5), at(9, 5, "msl")], Ground(), SPEED, "Give ground_elevation_m"),
        ([at(0, 5), at(9, 5, "msl", number=7)], FLAT, SPEED, "195 m below the ground at way.* 7"),
        ([at(0, 0), at(9, 0)], FLAT, SPEED, "never leaves the ground"),
    ],
)
def test_refusals(route, ground, keys, message):
    route = route if isinstance(route, Route) else Route(waypoints=route)
    with pytest.raises(InputError, match=message):
        route.legs(ground, **keys)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "give one of east_north_m and waypoints"),
        ({"waypoints": [{"lat_lon_deg": [120, 30]}]}, "Check their order"),
        ({"waypoints": [{"lat_lon_deg": [1, 3], "altitude_m": 5}]}, "with its datum"),
        ({"waypoints": [{"lat_lon_deg": [1, 3]}, {"east_north_m": [0, 0]}]}, "give all"),
        ({"east_north_m": [[0, 0]], "repeat_from": 1}, "must be under 1"),
    ],
)
def test_faulty_routes(keys, message):
    with pytest.raises(InputError, match=message):
        Route(**keys)
