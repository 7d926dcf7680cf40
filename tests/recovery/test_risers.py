"""Canopies on risers, and their swing: against closed forms and flights by another program."""

import numpy as np
import pytest

from phugoid import simulate, stability
from phugoid.errors import InputError, NoAnswerError
from phugoid.operation import Flight
from phugoid.recovery import LOOSE, Canopy, Descent, Flights, design_load, reef_canopy, size_canopy

pytestmark = pytest.mark.usefixtures("quick_compiling")

GRAVITY = 9.80665
DENSITY = 1.225


@pytest.fixture(scope="module")
def cases(reference):
    return reference("canopy-dynamics")["cases"]


def near(case, value):
    tolerance = case["tolerance"]
    return pytest.approx(
        value, abs=tolerance["absolute"] + tolerance["relative"] * np.max(np.abs(value))
    )


def canopy_of(given):
    keys = dict(given)
    inflation = {"fill_constant": keys.pop("fill_constant", 8), "exponent": keys.pop("exponent", 2)}
    trigger = {"time_s": keys.pop("release_s", 0)}
    return Canopy(**{"diameter_m": 5.6, **keys}, inflation=inflation, trigger=trigger)


def descent_of(inputs):
    keys = ("mass_kg", "body_cds_m2", "gravity_m_s2", "height_agl_m", "velocity_enu_m_s")
    return Descent(
        **{"velocity_enu_m_s": [0, 0, 0]} | {key: inputs[key] for key in keys if key in inputs},
        canopies=[canopy_of(canopy) for canopy in inputs["canopies"]],
        atmosphere={"type": "constant"},
        time_limit_s=inputs.get("until_s", 1000),
    )


def changed(descent, **keys):
    return descent.changed(canopies=[descent.canopies[0].changed(**keys)])


@pytest.fixture(scope="module")
def nylon(cases):
    return descent_of(cases["opening_nylon"]["inputs"])


@pytest.mark.parametrize(
    "name",
    [
        "snatch_undamped",
        "snatch_damped",
        "snatch_with_pack_drag",
        "opening_nylon",
        "opening_aramid",
        "opening_without_apparent_mass",
        "two_canopies",
        "opening_then_swing",
    ],
)
def test_openings_match_another_program(cases, name):
    case = cases[name]
    descent = descent_of(case["inputs"])
    landing = Flights(descent, varied=["canopies.main.apparent_mass_coefficient"]).one()
    run = landing.run
    found = {"end_s": run.end_time, "position_m": run.final["position"]}
    found["velocity_m_s"] = run.final["velocity"]
    for key in found.keys() & case["expected"].keys():
        assert found[key] == near(case, case["expected"][key]), key
    for canopy in (each.name for each in descent.canopies):
        paths = {
            "line_stretch_s": f"events.{canopy}.line_stretch.time_s",
            "stretch_rate_m_s": f"snatch.{canopy}.stretch_rate_m_s",
            "snatch_N": f"snatch.{canopy}.force_N",
            "snatch_time_s": f"snatch.{canopy}.time_s",
            "opening_N": f"peak_riser_load.{canopy}.force_N",
            "opening_time_s": f"peak_riser_load.{canopy}.time_s",
            "full_s": f"events.{canopy}.full.time_s",
            "full_height_m": f"events.{canopy}.full.altitude_msl_m",
        }
        for key, expected in case["expected"][canopy].items():
            assert landing[paths[key]] == near(case, expected), key


def test_snatch_follows_the_closed_form_for_any_damping(cases):
    descent = descent_of(cases["snatch_damped"]["inputs"] | {"until_s": 3})
    random = np.random.default_rng(1)
    damping = random.uniform(0, 0.9, 30)
    stiffness = 10 ** random.uniform(3, 5, 30)
    speed = random.uniform(5, 30, 30)
    pack = random.uniform(0.2, 5, 30)
    samples = {
        "canopies.main.riser.damping_ratio": damping,
        "canopies.main.riser.stiffness_N_m": stiffness,
        "canopies.main.ejection.speed_m_s": speed,
        "canopies.main.mass_kg": pack,
    }
    landings = Flights(descent)(samples)
    decay = np.exp(-damping * (np.pi / 2 - 3 * np.arcsin(damping)) / np.sqrt(1 - damping**2))
    undamped = speed * np.sqrt(stiffness * pack * (25 - pack) / 25)
    expected = undamped * np.where(damping < 0.5, decay, 2 * damping)
    assert landings["snatch.main.force_N"] == pytest.approx(expected, rel=1e-6)
    assert landings["peak_load_N"] == pytest.approx(expected, rel=1e-6)
    # Nothing outside acts, so the ejection and the bounces keep the momentum.
    final = landings.runs.final
    momentum = (25 - pack) * final["velocity[0]"] + pack * final["main.velocity[0]"]
    assert momentum == pytest.approx(25 * 40)


def test_energy_and_strength_stand_for_speed_and_stiffness(cases):
    descent = descent_of(cases["snatch_undamped"]["inputs"])
    energy = 0.5 * 0.8 * 24.2 / 25 * 12**2
    descent = changed(
        descent,
        ejection={"energy_J": energy, "direction": "aft", "stroke_m": "10 cm"},
        riser={"length_m": 9, "strength_N": "18 kN", "breaking_strain": "20 %", "damping_ratio": 0},
    )
    landing = Flights(descent).one()
    assert landing["snatch.main.force_N"] == pytest.approx(1056)
    assert landing["recoil_N.main"] == pytest.approx(energy / 0.1)


def test_the_snatch_sizes_the_hardware_without_an_overshoot(nylon):
    aramid = changed(nylon, riser={"length_m": 9, "stiffness_N_m": 70e3})
    load = design_load(aramid)["design_load.main"]
    by_time = changed(aramid, inflation={"law": "fill_time", "fill_constant": 8}).fly()
    assert by_time["snatch.main.force_N"] > 2712  # a second jerk, above the first
    assert load["force_N"] == load["snatch_N"] == pytest.approx(by_time["snatch.main.force_N"])
    soft = design_load(changed(nylon, riser={"length_m": 9, "stiffness_N_m": 1e3}))
    load = soft["design_load.main"]
    assert load["snatch_N"] < load["force_N"] == pytest.approx(1.7 * load["fill_time_N"])


def test_a_pack_that_hangs_in_the_air_does_not_lengthen_the_fill_time(nylon):
    by_time = {"law": "fill_time", "fill_constant": 8}
    aft = changed(nylon, ejection={"speed_m_s": 20, "direction": "aft"}, inflation=by_time)
    landing = aft.fly()
    stretch = landing["events.main.line_stretch"]
    assert landing.run.at(stretch["time_s"])["main.airspeed"] < stretch["airspeed_m_s"] / 3
    fill_time = landing["events.main.full.time_s"] - stretch["time_s"]
    assert fill_time == pytest.approx(8 * 5.6 / stretch["airspeed_m_s"])


def test_the_snatch_tears_a_canopy_off_and_a_reserve_takes_over(nylon):
    main = nylon.canopies[0].changed(rated_load_N=1000)
    reefed = [{"area_fraction": 0.3}, {"area_fraction": 1, "cutter_delay_s": 2}]
    reserve = main.changed(
        name="reserve", rated_load_N=None, trigger={"event": "main.cut_away"}, stages=reefed
    )
    descent = nylon.changed(canopies=[main, reserve], height_agl_m=400)
    landings = Flights(descent)({"canopies.main.rated_load_N": [1000, 1030]})
    torn, held = landings.one(0), landings.one(1)
    assert 1.347 < torn["events.main.torn.time_s"] < 1.3584
    assert "main.torn" not in held["events"]  # 1025 N of snatch, and 1.7 × 538 N of opening
    assert torn["peak_riser_load.reserve.stage_2.force_N"] > 0
    # The torn canopy's mass is gone, and the reserve's does not strike with the vehicle.
    sink_rate = np.sqrt(2 * 24.2 * GRAVITY / (DENSITY * 19.25))
    assert torn["touchdown.sink_rate_m_s"] == pytest.approx(sink_rate, rel=1e-4)
    assert torn["touchdown.energy_vertical_J"] == pytest.approx(23.4 * sink_rate**2 / 2, rel=1e-3)


def test_a_canopy_meets_the_wind_at_its_own_height(nylon):
    shear = {"datum": "agl", "height_m": [0, 5, 7, 500], "north_m_s": [0] * 4}
    landing = nylon.changed(wind=shear | {"east_m_s": [4, 4, 6, 6]}).fly()
    assert landing["touchdown.horizontal_speed_m_s"] == pytest.approx(6, abs=0.1)


def test_a_riser_that_stays_slack_is_flagged(nylon):
    dropped = changed(nylon, ejection={"speed_m_s": 0.1, "direction_enu": [0, 0, 1]}, pack_cds_m2=0)
    landing = dropped.changed(body_cds_m2=0).fly()
    assert any("never came taut" in warning for warning in landing.warnings)


def hanging(inputs):
    """Return the model of a canopy that is open from the start, and that start."""
    model = descent_of(inputs).model(varied=["canopies.main.swing.lag_m"])
    model.replace_events([])
    canopy = inputs["canopies"][0]
    sink = np.sqrt(2 * 25 * GRAVITY / (DENSITY * 19))
    length = 9 + 24.2 * GRAVITY / canopy["riser"]["stiffness_N_m"]
    tilt = np.radians(inputs["riser_tilt_deg"])
    start = {f"main.{step}": [0, 0, 0] for step in ("trigger", "line_stretch", "full")}
    return model, start | {
        "main.area_reached": 19,
        "main.offset": [length * np.sin(tilt), 0, length * np.cos(tilt)],
        "main.velocity": [0, 0, -sink],
        "velocity": [0, inputs.get("kick_north_m_s", 0), -sink],
    }


def tilt_deg(offset):
    return np.degrees(np.arccos(offset[..., 2] / np.linalg.norm(offset, axis=-1)))


@pytest.mark.parametrize("name", ["swing_decay", "swing_pendulum"])
def test_swings_match_another_program(cases, name):
    case = cases[name]
    model, start = hanging(case["inputs"])
    final = simulate(model, until=case["inputs"]["until_s"], initial=start).final
    expected = case["expected"]
    assert final["position"][:2] == near(case, expected["position_m"][:2])
    assert final["position[2]"] == near(case, expected["position_m"][2])
    assert final["velocity"] == near(case, expected["velocity_m_s"])
    assert tilt_deg(final["main.offset"]) == near(case, expected["riser_tilt_deg"])
    assert final["main.load"] == near(case, expected["tension_N"])


@pytest.mark.parametrize("name", ["swing_steady_glide", "swing_coning"])
def test_an_unstable_canopy_glides_or_cones(cases, name):
    case = cases[name]
    model, start = hanging(case["inputs"])
    at = simulate(model, until=200, initial=start).at(np.linspace(140, 200, 600))
    found = {
        "tilt_{}_deg": tilt_deg(at["main.offset"]),
        "sink_{}_m_s": -at["velocity[2]"],
        "horizontal_{}_m_s": np.hypot(at["velocity[0]"], at["velocity[1]"]),
    }
    for key, values in found.items():
        assert values.min() == near(case, case["expected"][key.format("least")])
        assert values.max() == near(case, case["expected"][key.format("greatest")])


@pytest.mark.parametrize("name", ["stable", "lagging", "unstable"])
def test_small_swings_have_the_roots_of_the_quartic(cases, name):
    case = cases[f"swing_roots_{name}"]
    model, start = hanging(case["inputs"])
    roots = np.linalg.eigvals(stability.linearize(model, start).A)
    for real, imaginary in case["expected"]["roots_1_s"]:
        assert abs(roots - complex(real, imaginary)).min() < 1e-4


def test_a_dispersion_breaks_the_symmetry_of_a_swing(cases):
    descent = descent_of(cases["opening_then_swing"]["inputs"])
    upright = changed(descent, ejection={"speed_m_s": 15, "direction_enu": [0, 0, 1]})
    assert upright.fly()["touchdown.north_m"] == 0
    samples = upright.disperse({}, samples=64).to_frame()
    assert samples["touchdown.north_m"].std() > 0.5
    seed = samples["input.canopies.main.swing.seed"][5]
    alone = Flights(upright, tolerance=LOOSE).one({"canopies.main.swing.seed": seed})
    assert alone["touchdown.north_m"] == samples["touchdown.north_m"][5]


def test_a_swing_gets_the_apparent_mass_of_a_hemisphere(nylon):
    keys = nylon.canopies[0]._given()
    del keys["apparent_mass_coefficient"]
    canopy = Canopy(**keys, swing={})
    assert canopy.apparent_mass_coefficient == 0.23
    assert canopy.changed(swing=None).apparent_mass_coefficient == 0
    assert canopy.changed(apparent_mass_coefficient=0).apparent_mass_coefficient == 0


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"riser": None}, "mass_kg: needs a riser"),
        ({"mass_kg": None}, "riser: needs the canopy's own mass_kg"),
        ({"mass_kg": 25}, "mass_kg: includes the canopies"),
        ({"extraction": {"time_s": 0.3}}, "extraction: with a riser"),
        ({"inflation": {"law": "instant"}}, 'inflation.law: "instant" does not go with a riser'),
        ({"glide": {"glide_ratio": 2}}, "glide: a gliding canopy takes no riser"),
        ({"swing": {"trim_angle_deg": 3}}, "does not hold between 0 and 5°"),
        ({"riser": {"length_m": 9, "strength_N": 1e4}}, "strength_N with breaking_strain"),
        ({"ejection": {"speed_m_s": 5, "energy_J": 50}}, "either speed_m_s or energy_J"),
        ({"ejection": {"speed_m_s": 5, "direction_enu": [0, 0, 0]}}, "points nowhere"),
    ],
)
def test_impossible_combinations_are_refused_by_name(nylon, keys, words):
    with pytest.raises(InputError, match=words):
        changed(nylon, **keys)


def test_reefing_cannot_lower_the_first_jerk(nylon):
    with pytest.raises(NoAnswerError, match="the snatch at line stretch is 1025 N"):
        reef_canopy(nylon, load_N=900)


def test_the_pack_leaves_an_aircraft_as_it_leaves_a_descent(nylon):
    """Without a wing's forces, the hand-over must change nothing but the moment of the recoil."""
    main = nylon.canopies[0].changed(ejection={"speed_m_s": 15, "stroke_m": 0.1})
    alone = nylon.changed(canopies=[main], body_cds_m2=0).fly()
    flight = Flight(
        vehicle={"mass_kg": 25, "area_m2": 1, "loads": lambda flow: {"CD": 0.0}},
        motion="point_mass",
        earth={"shape": "flat", "gravity_m_s2": GRAVITY},
        atmosphere={"type": "constant"},
        start={"altitude_m": 150, "velocity_ned_m_s": [0, 24, 0]},
        duration_s=1e-6,
        recovery={"canopies": [main]},
    )
    after = flight.assess()["recovery"]
    assert after["recoil_N"]["main"] == pytest.approx(alone["recoil_N.main"])
    for key in ("force_N", "time_s"):
        assert after["snatch"]["main"][key] == pytest.approx(alone["snatch.main"][key], rel=1e-4)
    assert after["touchdown"]["east_m"] == pytest.approx(alone["touchdown.east_m"], abs=0.1)
    assert after["touchdown"]["time_s"] == pytest.approx(alone["touchdown.time_s"], abs=0.1)


def test_samples_glide_off_in_every_direction_as_fast_as_the_nominal_flight(cases):
    descent = descent_of(cases["opening_then_swing"]["inputs"] | {"height_agl_m": 400})
    descent = changed(descent, swing={"trim_angle_deg": 20})
    flights = Flights(descent, varied=["canopies.main.swing.lag_m"], tolerance=LOOSE)
    east, north, _ = flights({"canopies.main.swing.seed": range(100)})["touchdown.velocity_enu_m_s"]
    assert np.histogram(np.arctan2(east, north), 4, (-np.pi, np.pi))[0].min() > 12
    nominal = flights.one()["touchdown.horizontal_speed_m_s"]
    assert np.hypot(east, north) == pytest.approx(nominal, rel=0.02)
    with pytest.raises(InputError, match="one flight cannot size it"):
        size_canopy(descent, energy_J=500)


def test_a_riser_is_judged_by_its_least_strength(nylon):
    descent = changed(nylon, riser={"length_m": 9, "strength_N": 1400, "breaking_strain": 0.016})
    path = "canopies.main.riser.strength_N"

    def assessed(**dispersion):
        found = descent.assess(dispersion={"samples": 8, **dispersion} if dispersion else None)
        (verdict,) = (x.verdict for x in found.headlines if "strength" in x.label)
        return verdict, found.values.get("least_rating_N", {}).get(path)

    assert assessed() == ("pass", None)
    uniform = {"distribution": "uniform", "low": 1000, "high": 1500}
    assert assessed(inputs={path: uniform}) == ("fail", pytest.approx(1005))
