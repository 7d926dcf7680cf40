"""Failures anywhere on a flight, against closed forms."""

import math

import numpy as np
import pytest
import shapely
from operation.sinking import HEIGHT, SINKER, along, beyond_a_corridor, box, in_a_zone, scatter
from scipy.stats import norm

from phugoid import InputError
from phugoid.operation import SafetyCase, area_layers, critical_area
from phugoid.operation.risk.sums import weighted_sum

pytestmark = pytest.mark.usefixtures("quick_compiling")

EAST = [[0, 0], [2000, 0]]


def assessed(operation, limits=None, vehicle=(), **dispersion):
    case = SafetyCase(**SINKER | dict(vehicle), operation=operation)
    return case.assess(limits=limits, dispersion={"samples": 4000} | dispersion)


def holds(figures, exact, key="per_failure"):
    """Within the interval, stretched to four standard errors."""
    low, high = figures[f"{key}_interval"]
    return 2 * low - figures[key] <= exact <= 2 * high - figures[key]


@pytest.fixture(scope="module")
def corridor():
    limits = {"boundary": box(-100, 2100, -200, 200), "keep_out": [box(500, 700, 100, 180)]}
    operation = along(EAST, size_m=1e-6, population={"density_per_km2": 50})
    return assessed(operation, limits, samples=40_000, **scatter(60))


def test_the_chances_of_a_corridor_and_a_zone(corridor):
    limits = corridor["operation.limits"]
    assert beyond_a_corridor(2000, 200, 100, 60) == pytest.approx(0.002046693, rel=1e-6)
    assert holds(limits["boundary"], 0.002046693)
    assert holds(limits["keep_out_1"], 0.0046440454)
    assert holds(corridor["operation.any_area"], 0.0066907384)
    assert [x["verdict"] for x in limits.values()] == ["pass", "pass"]


def test_per_failure_per_hour_and_per_flight(corridor):
    figures = corridor["operation.limits.boundary"]
    assert corridor["operation.duration_s"] == 2000
    assert figures["per_h"] == pytest.approx(1e-3 * figures["per_failure"])
    assert figures["per_flight"] == pytest.approx(1 - math.exp(-figures["per_h"] * 2000 / 3600))


def test_over_even_people_the_harm_is_density_times_area(corridor):
    area = corridor["operation.critical_area_m2"]
    assert corridor["operation.people_hit_per_h"] == pytest.approx(1e-3 * 50e-6 * area)
    samples = corridor.dispersion.to_frame(50)
    impact = samples["touchdown.ground_speed_3d_m_s"], samples["touchdown.impact_angle_deg"]
    expected = critical_area(1e-6, 10, *impact)
    assert samples["operation.critical_area_m2"].to_numpy() == pytest.approx(expected)


def test_the_stretches_add_up_to_the_flight(corridor):
    risk = corridor.along_the_route["keep_out_1.per_flight"]
    assert risk.sum() == pytest.approx(corridor["operation.limits.keep_out_1.per_flight"], rel=1e-4)
    assert np.average(corridor.along_the_route["east_m"], weights=risk) == pytest.approx(
        600, abs=25
    )


def test_the_buffers_polygon_holds_the_landings(corridor):
    (buffer,) = [x.shape for x in area_layers(corridor) if x.name.startswith("buffer")]
    width = corridor["operation.buffer_m.at_accepted_risk"]
    assert 60 * norm.isf(0.005) < width < 60 * norm.isf(0.004)
    assert buffer.contains(shapely.LineString(EAST).buffer(width, quad_segs=256))
    landings = [corridor.dispersion.kept(f"touchdown.{x}_m") for x in ("east", "north")]
    assert 0.99 < shapely.contains_xy(buffer, *landings).mean() < 0.992


def test_a_risk_beyond_the_samples_is_searched_for_unasked():
    zone = (3000, 3100, 275, 325)
    limits = {"boundary": box(-330, 5330, -330, 330), "keep_out": [box(*zone)]}
    limits["accepted_risk_per_h"] = 1e-10
    found = assessed(along([[0, 0], [5000, 0]]), limits, **scatter(60))
    assert in_a_zone(5000, zone, 60) == pytest.approx(4.5154962e-08, rel=1e-6)
    for name, exact in [("boundary", 3.8057245e-08), ("keep_out_1", 4.5154962e-08)]:
        assert found["operation.limits"][name]["per_failure"] == pytest.approx(exact, rel=0.1)
        assert found["operation.limits"][name]["verdict"] == "pass"
    assert found["operation.buffer_m.at_accepted_risk"] == pytest.approx(60 * norm.isf(5e-8), abs=2)
    likeliest = found["operation.limits.keep_out_1.likeliest.results"]
    assert likeliest["touchdown.north_m"] == pytest.approx(275, abs=10)


def test_from_a_hover_errors_and_drift_add_up_all_round():
    hover = {"route": {"east_north_m": [[0, 0]]}, "duration_s": 600, "height_agl_m": HEIGHT}
    found = assessed(hover | {"failure_rate_per_h": 1e-3, "track_sd_m": 40}, **scatter(30))
    beyond = found.dispersion.kept("operation.beyond_m")
    assert np.mean(beyond > 80) == pytest.approx(math.exp(-(80**2) / (2 * 50**2)), abs=0.025)


def test_failures_are_even_in_time_with_hovers():
    waypoints = [
        {"east_north_m": [0, 0]},
        {"east_north_m": [1000, 0], "speed_m_s": 10, "hover_s": 50},
        {"east_north_m": [2000, 0], "speed_m_s": 20},
    ]
    operation = {"route": {"waypoints": waypoints}, "height_agl_m": 20, "failure_rate_per_h": 1}
    east = assessed(operation).dispersion.kept("operation.east_m")
    shares = [np.mean(east < 1000), np.mean(east == 1000), np.mean(east > 1000)]
    assert shares == pytest.approx([0.5, 0.25, 0.25], abs=0.03)


def test_a_fixed_wing_circles_in_its_loiter():
    waypoints = [
        {"east_north_m": [0, 0]},
        {"east_north_m": [100, 0], "hover_s": 1e5, "loiter_radius_m": 80},
    ]
    operation = along(EAST, speed_m_s=20, fly_on_s=3)
    operation["route"] = {"waypoints": waypoints, "fixed_wing": True}
    landings = assessed(operation, samples=500).dispersion.to_frame()
    radius = np.hypot(landings["touchdown.east_m"] - 100, landings["touchdown.north_m"])
    assert np.median(radius) == pytest.approx(100, abs=0.1)  # 80 m out, and 60 m along the tangent


@pytest.mark.parametrize(
    ("keys", "seconds"), [({"loiter_turns": 3}, 3 * 2 * np.pi * 80 / 20), ({}, 0)]
)
def test_a_loiter_without_a_stay_is_flown_on_its_circle_too(keys, seconds):
    waypoints = [{"east_north_m": [0, 0]}, {"east_north_m": [400, 0], "loiter_radius_m": 80} | keys]
    found = assessed(along(EAST, speed_m_s=20, route={"waypoints": waypoints}), samples=2000)
    assert found["operation.duration_s"] == pytest.approx(20 + seconds)
    east, north = (found.dispersion.kept(f"operation.{x}_m") for x in ("east", "north"))
    on_it = np.isclose(np.hypot(east - 400, north), 80)
    assert on_it.mean() == pytest.approx((seconds or 4) / (20 + seconds), abs=0.03)
    assert found["operation.reach_m"] > 75


@pytest.mark.parametrize("clockwise", [True, False])
def test_a_climb_on_the_spot_with_a_radius_is_a_spiral_at_full_speed(clockwise):
    spot = {"east_north_m": [0, 0], "datum": "terrain"}
    loiter = {"altitude_m": 90, "loiter_radius_m": 200, "loiter_clockwise": clockwise}
    operation = {"route": {"waypoints": [spot | {"altitude_m": 20}, spot | loiter]}}
    operation |= {"speed_m_s": 18, "climb_rate_m_s": 2, "fly_on_s": 1, "failure_rate_per_h": 1}
    flown = assessed(operation, samples=300).dispersion
    start, end = (
        flown.kept(f"{x}.east_m") + 1j * flown.kept(f"{x}.north_m")
        for x in ("operation", "touchdown")
    )
    assert abs(start) == pytest.approx(200)
    assert (end - start) / start == pytest.approx((-18j if clockwise else 18j) / 200, abs=0.002)


@pytest.mark.parametrize("stay", [{"loiter_turns": 1000}, {"hover_s": 1000 * 2 * np.pi * 200 / 18}])
def test_on_a_circle_more_failures_fall_upwind_and_turns_take_longer(stay):
    waypoints = [{"east_north_m": [0, 1]}, {"east_north_m": [0, 0], "loiter_radius_m": 200} | stay]
    operation = along(EAST, speed_m_s=18, speed_is="air", route={"waypoints": waypoints})
    limits = {"boundary": box(-900, 900, -900, 0)}  # on the northern half it flies east
    found = assessed(operation, limits, {"wind": {"speed_m_s": 10, "from_deg": 90}})
    angle = np.linspace(0, 2 * np.pi, 10_000, endpoint=False)
    time = 18 / (-10 * np.cos(angle) + np.sqrt(18**2 - (10 * np.sin(angle)) ** 2))
    assert holds(found["operation.limits.boundary"], time[np.cos(angle) > 0].sum() / time.sum())
    longer = found["operation.duration_in_wind_s"] / found["operation.duration_s"]
    assert longer == pytest.approx(time.mean() if "loiter_turns" in stay else 1, rel=0.03)


def test_a_case_with_a_speed_flies_away_from_a_hover_on_any_heading():
    waypoints = [{"east_north_m": [0, 0]}, {"east_north_m": [1, 0], "hover_s": 1e6}]
    away = {"operation.speed_m_s": 10, "operation.fly_on_s": 30}
    failures = [{"name": "away", "probability": 0.5, "set": away}]
    operation = along(EAST, speed_m_s=10, route={"waypoints": waypoints})
    cases = assessed(operation, failures=failures).dispersion.cases
    east, north = (cases["away"].kept(f"touchdown.{x}_m") for x in ("east", "north"))
    assert np.hypot(east - 1, north) == pytest.approx(300, abs=0.5)
    assert np.mean((east < 0) & (north < 0)) == pytest.approx(0.25, abs=0.04)
    assert cases["normal"].statistics["touchdown.drift_m"].maximum < 0.1


@pytest.mark.parametrize("given", ["operation", "vehicle"])
def test_a_case_takes_the_glide_away_by_either_key(given):
    glide = {"glide": {"glide_ratio": 10, "airspeed_m_s": 20}} if given == "operation" else {}
    vehicle = {"gravity_m_s2": 9.81, "body_cds_m2": 1} | ({} if glide else {"glide_ratio": 10})
    failures = [
        {"name": "a", "probability": 0.3, "set": {"glide_ratio": 0}},
        {"name": "b", "probability": 0.3, "set": {"operation.glide": False}},
    ]
    operation = along(EAST, speed_m_s=20, **glide)
    cases = assessed(operation, vehicle=vehicle, failures=failures, samples=300).dispersion.cases
    drift = {name: x.statistics["touchdown.drift_m"].mean for name, x in cases.items()}
    assert drift["normal"] == pytest.approx(10 * HEIGHT, rel=0.1)
    assert drift["a"] == pytest.approx(drift["b"])
    assert drift["a"] < 20 * math.sqrt(2 * HEIGHT / 9.81)  # a throw without any drag


def test_what_the_rules_call_a_fixed_wing_holds_its_airspeed_and_drawn_figures_count():
    operation = along(EAST, speed_m_s=15, size_m=2, sora={"kind": "fixed_wing"})
    inputs = {"operation.speed_m_s": {"distribution": "uniform", "low": 15, "high": 25}}
    found = assessed(operation, vehicle={"wind": {"speed_m_s": 5, "from_deg": 90}}, inputs=inputs)
    assert found["operation.duration_in_wind_s"] == pytest.approx(2000 / 10)
    assert found["operation.sora.top_speed_m_s"] == pytest.approx(24.9, abs=0.1)


def test_a_town_that_no_sample_reached_still_keeps_a_limit_on_harm_from_passing():
    town = {"east_m": [-900, 3000], "north_m": [-900, 500, 900], "density_per_km2": [[0], [1e4]]}
    operation = along(EAST, size_m=1, population=town)
    judged = assessed(operation, {"people_hit_per_h": 1e-12}, **scatter(30))["operation.limits"]
    assert judged["people_hit_per_h"]["per_h"] == 0
    assert judged["people_hit_per_h"]["verdict"] == "undecided"


def test_people_who_were_read_for_another_origin_are_refused():
    people = {"density_per_km2": 5, "origin_lat_lon_deg": [50, 8]}
    with pytest.raises(InputError, match=r"read for the origin \[50.0, 8.0\], but the flight's is"):
        assessed(along(EAST, size_m=1, population=people), vehicle={"origin_lat_lon_deg": [51, 8]})


def test_a_replay_shows_its_own_landing():
    found = assessed(along(EAST), replay=7)
    results = found["dispersion.replay.results"]
    shown = {headline.label: headline.value for headline in found.headlines}
    assert shown["Sample 7"].startswith(f"lands {results['touchdown.east_m']:.1f} m east")
    assert shown["It fails at"].startswith(f"{results['operation.east_m']:.1f} m east")


def test_a_vehicle_that_holds_its_airspeed_is_slow_upwind_and_flies_on_in_the_wind():
    wind = {"wind": {"speed_m_s": 5, "from_deg": 90}}
    operation = along([[0, 0], [2000, 0], [0, 0]], speed_m_s=15, speed_is="air", fly_on_s=10)
    found = assessed(operation, vehicle=wind)
    assert found["operation.duration_in_wind_s"] == pytest.approx(2000 / 10 + 2000 / 20)
    samples = found.dispersion.to_frame()
    is_outbound = samples["operation.waypoint"] == 2
    assert is_outbound.mean() == pytest.approx(2 / 3, abs=0.025)
    moved = samples["touchdown.east_m"] - samples["operation.east_m"]
    expected = np.where(is_outbound, 10 * 10, -20 * 10) - 5 * HEIGHT
    assert moved.to_numpy() == pytest.approx(expected, abs=0.2)


def test_the_error_of_the_wind_carries_it_on_too():
    operation = along(EAST, speed_m_s=30, speed_is="air", fly_on_s=20)
    samples = assessed(operation, **scatter(40)).dispersion.to_frame()
    moved = samples["touchdown.east_m"] - samples["operation.east_m"]
    assert moved.std() == pytest.approx(2 * (20 + HEIGHT), rel=0.05)  # 2 m/s, for both times
    assert samples["touchdown.north_m"].std() == pytest.approx(2 * HEIGHT, rel=0.05)


def test_cases_turn_and_glide():
    turn = {"operation.fly_on_s": 5, "operation.turn_deg": 90, "operation.speed_m_s": 20}
    glide = {"operation.glide": {"glide_ratio": 12, "airspeed_m_s": 20}, "gravity_m_s2": 9.81}
    failures = [
        {"name": "turn", "set": turn, "probability": 0.1},
        {"name": "glide", "set": glide, "probability": 0.1},
    ]
    wind = {"wind": {"speed_m_s": 3, "from_deg": 270}}
    found = assessed(along(EAST, speed_m_s=10), vehicle=wind, samples=200, failures=failures)
    turned, gliding = (found.dispersion.cases[x].to_frame() for x in ("turn", "glide"))
    assert turned["touchdown.north_m"].to_numpy() == pytest.approx(-100, abs=0.2)
    reach = 12 * HEIGHT + 3 * HEIGHT * math.sqrt(1 + 12**2) / 20
    assert gliding["touchdown.drift_m"].to_numpy() == pytest.approx(reach, abs=0.1)


def test_what_flies_on_into_a_hill_lands_there_at_its_speed():
    hill = {"east_m": [-500, 100, 200, 900], "north_m": [-500, 500]}
    hill["elevation_m"] = [[0, 0, 100, 100]] * 2
    operation = along([[0, 0], [50, 0]], speed_m_s=15, fly_on_s=30)
    found = assessed(operation, vehicle={"terrain": hill, "body_cds_m2": 0.1}, samples=100)
    samples = found.dispersion.to_frame()
    assert samples["touchdown.east_m"].to_numpy() == pytest.approx(100 + HEIGHT, abs=0.01)
    assert samples["touchdown.ground_speed_3d_m_s"].to_numpy() == pytest.approx(15, abs=0.01)
    assert any("flew into the ground" in note for note in found.warnings)


def test_a_volume_is_filled_evenly_on_all_headings():
    volume = box(0, 400, 0, 300) | {"ceiling_agl_m": 100, "floor_agl_m": 20}
    operation = {"volume": volume, "speed_m_s": 10, "fly_on_s": 5, "failure_rate_per_h": 1e-3}
    found = assessed(operation, {"boundary": box(0, 400, 0, 300)}, samples=20_000)
    # Buffon's needle of 50 m, on a grid of 400 by 300 m.
    assert holds(found["operation.limits.boundary"], (2 * 50 * 700 - 50**2) / (math.pi * 400 * 300))
    assert found["operation.limits.boundary.per_flight"] is None
    assert found["dispersion.statistics"]["operation.height_m"]["mean"] == pytest.approx(60, abs=1)
    assert found["operation.buffer_m.at_accepted_risk"] < 50


def test_half_the_vehicle_stays_clear_of_an_edge():
    limits = {"boundary": box(-50, 2050, -3, 3), "keep_out": [box(0, 2000, 3, 50)]}
    for size, verdict in [(5.8, "pass"), (6.2, "fail")]:
        found = assessed(along(EAST, size_m=size), limits, samples=500)
        assert [x["verdict"] for x in found["operation.limits"].values()] == [verdict] * 2


def test_a_landing_off_the_grid_is_never_a_pass():
    grid = {"east_m": [-1000, 3000], "north_m": [-150, 150], "density_per_km2": [[0]]}
    found = assessed(along(EAST, size_m=1, population=grid), {"deaths_per_h": 1}, **scatter(60))
    assert found["operation.limits.deaths_per_h.verdict"] == "undecided"
    assert found["operation.population.unknown_share"] == pytest.approx(2 * norm.sf(2.5), rel=0.5)
    assert any("outside the population's grid" in note for note in found.warnings)


def test_a_town_that_no_sample_reached_widens_the_interval():
    grid = {"east_m": [-1000, 3000], "north_m": [-1000, 270, 1000]}
    grid["density_per_km2"] = [[0], [1e5]]
    found = assessed(along(EAST, size_m=1, population=grid), **scatter(60))["operation"]
    exact = norm.sf(270 / 60) * 0.1 * found["critical_area_m2"]
    assert (
        found["people_hit_per_failure"] == 0 < exact < found["people_hit_per_failure_interval"][1]
    )


def test_the_gamma_interval_is_poissons_for_equal_weights():
    _, low, high = weighted_sum(np.array([0.0, 10.0]), np.array([0.0, 10.0]), 1.0, 0.95)
    assert low == pytest.approx([0, 4.7954], abs=1e-4)  # Garwood's limits
    assert high == pytest.approx([3.6889, 18.3904], abs=1e-4)


def test_the_rules_take_what_they_lack_from_the_flight():
    main = {
        "name": "main",
        "cds_m2": 2 * 2 * 9.80665 / (1.225 * 25),
        "inflation": {"law": "instant"},
    }
    main["trigger"] = {"type": "time", "time_s": 2}
    vehicle = {"mass_kg": 2, "body_cds_m2": 0, "gravity_m_s2": 9.80665, "canopies": [main]}
    vehicle["wind"] = {"speed_m_s": 8, "from_deg": 0}
    keys = {"size_m": 1.5, "population": {"density_per_km2": 400}, "sora": {"kind": "rotorcraft"}}
    operation = along(EAST, speed_m_s=10, height_agl_m=100, **keys)
    found = assessed(operation, vehicle=vehicle, samples=1000)["operation"]
    expected = {"contingency_m": 22.09684, "ballistic_m": 48.768184, "parachute_m": 200.95494}
    assert {key: found["sora"][key] for key in expected} == pytest.approx(expected, rel=1e-6)
    assert found["sora"]["igrc"] == 5
    assert found["buffer_m"]["at_accepted_risk"] == pytest.approx(found["reach_m"] - 22.09684)
    assert 19.6 < found["lowest_height_m"] < 26  # it falls freely for 2 s, and then slows
    assert found["share_below_lowest_height"] == 0


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"height_agl_m": 50}, "height_agl_m: a failure starts anywhere"),
        (
            {"operation": {"route": {"east_north_m": EAST}}},
            "failure_rate_per_h: this key is needed",
        ),
        ({"operation": along(EAST, shelter=0.5)}, "shelter: is for the harm"),
        ({"operation": along(EAST, population={"density_per_km2": 1})}, "size_m: this key"),
        ({"operation": {"fly_on_s": 3}, "height_agl_m": 9, "airspeed_m_s": 0}, "needs a route"),
        ({"operation": {}}, "the start needs height_agl_m"),
        (
            {"operation": along(EAST, speed_is="air"), "wind": {"speed_m_s": 2, "from_deg": 0}},
            "10 %",
        ),
        ({"limits": {"deaths_per_h": 1e-6}}, "needs operation.population"),
        ({"limits": {"boundary": "geofence"}}, "has no geofence"),
        ({"limits": {"accepted_risk_per_h": 1e-3}}, "is not below operation.failure_rate_per_h"),
        ({"limits": {"accepted_risk_per_h": 1e-7, "accepted_risk": 0.1}}, "both give the risk"),
        ({"limits": {"accepted_risk_per_h": {"keep_out": 1e-7}}}, "that limit is not set"),
        ({"inputs": {"height_agl_m": {"distribution": "normal", "sd": 1}}}, "height_sd_m"),
        (
            {"failures": [{"name": "a", "probability": 0.1, "set": {"operation.duration_s": 1}}]},
            "same",
        ),
    ],
)
def test_refusals(changes, message):
    keys = SINKER | {"operation": along(EAST)} | changes
    dispersion = {key: keys.pop(key) for key in ("inputs", "failures") if key in keys}
    limits = keys.pop("limits", None)
    with pytest.raises(InputError, match=message):
        SafetyCase(**keys).assess(limits=limits, dispersion=dispersion)
