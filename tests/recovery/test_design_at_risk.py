"""Designs under a dispersion: against closed forms, brute force, and samples they have not seen."""

import pickle

import numpy as np
import pytest
import shapely
from pytest import approx
from scipy import stats

import phugoid
from phugoid import InputError, NoAnswerError, recovery
from phugoid.dispersion import Inside, Normal, Truncated, Uniform
from phugoid.recovery import Descent
from phugoid.recovery.design.aiming import CaseCloud, best_shift

pytestmark = pytest.mark.usefixtures("quick_compiling")

MAIN = {
    "name": "main",
    "cds_m2": 19,
    "diameter_m": 5.6,
    "trigger": {"type": "time", "time_s": 0.5},
    "lag_s": 0.3,
    "inflation": {"fill_constant": 4},
}
VEHICLE = {"mass_kg": 25, "height_agl_m": 120, "airspeed_m_s": 30, "canopies": [MAIN]}
WIND = {"speed_m_s": 6, "from_deg": 270}
DESCENT = Descent(**VEHICLE)
AREA = "canopies.main.cds_m2"
STEADY = 2 * 25 * 9.80665 / (1.225 * 4**2)  # the drag area for 4 m/s
TRIANGLE = [[-70, -60], [90, -60], [-70, 130]]


def with_main(**keys):
    return DESCENT.changed(canopies=[MAIN | keys])


def size(inputs, descent=DESCENT, limits=None, **settings):
    dispersion = {"samples": 4000, "inputs": inputs, **settings}
    return recovery.size_canopy(descent, sink_rate_m_s=4, dispersion=dispersion, limits=limits)


def true_risk(area):
    """Return the chance of sinking too fast, if the drag area is normal with an sd of 7 %."""
    return stats.norm.cdf(STEADY, area, 0.07 * area)


def test_a_size_holds_beyond_the_samples_that_it_was_tuned_on():
    designs = [size({AREA: Normal(sd=0.07 * 19)}, seed=seed) for seed in range(3)]
    assert designs[0]["nominal.cds_m2"] == approx(STEADY, rel=1e-3)
    for design in designs:
        assert 0.001 < true_risk(design["cds_m2"]) < 0.01
        assert design.dispersion.inputs[AREA].sd == approx(0.07 * design["cds_m2"])


@pytest.mark.parametrize(
    "distribution",
    [stats.uniform(17.1, 3.8), Truncated(Uniform(0, 40), 17.1, 20.9), Uniform(17.1, 20.9)],
)
def test_any_distribution_grows_with_the_canopy(distribution):
    assert size({AREA: distribution})["cds_m2"] == approx(STEADY / 0.9, rel=0.006)


def test_each_limit_has_its_own_risk():
    limits = {"energy_J": 200, "accepted_risk": {"default": 0.2, "energy_J": 0.01}}
    dispersion = {"samples": 4000, "inputs": {AREA: Normal(sd=0.07 * 19)}}
    asked = {"sink_rate_m_s": 4, "energy_J": 200, "dispersion": dispersion, "limits": limits}
    design = recovery.size_canopy(DESCENT, **asked)  # 200 J is 4 m/s too
    assert true_risk(design["cds_m2"]) < 0.01
    assert design["at_risk.sink_rate_m_s.accepted_risk"] == 0.2
    assert design["at_risk.sink_rate_m_s.probability"] == design["at_risk.energy_J.probability"]


def test_a_case_that_nothing_saves_takes_up_part_of_the_risk_or_all():
    def sized(probability):
        failures = [{"kind": "no_deployment", "probability": probability}]
        inputs = {AREA: Normal(sd=0.07 * 19)}
        return size(inputs, limits={"accepted_risk": 0.05}, failures=failures)

    design = sized(0.03)
    assert 0.03 < 0.03 + 0.97 * true_risk(design["cds_m2"]) < 0.05
    assert design["at_risk.sink_rate_m_s.cases"]["no deployment"]["needs"] is None
    with pytest.raises(NoAnswerError, match=r"No size up to .* 10 % in the case “no deployment”"):
        sized(0.1)


def size_in_a_scattered_wind(energy):
    """Size for a wind that lies evenly between 3.6 and 8.4 m/s."""
    dispersion = {"samples": 2000, "inputs": {"wind.speed_factor": Uniform(0.6, 1.4)}}
    descent = DESCENT.changed(wind=WIND, height_agl_m=400)  # for the largest canopy to fill
    return recovery.size_canopy(descent, energy_J=energy, dispersion=dispersion)


def energy_of_the_wind(risk):
    return 25 / 2 * (8.4 - 4.8 * risk) ** 2


@pytest.mark.parametrize("energy", [930, 890])
def test_a_wide_wind_asks_for_many_times_the_nominal_size(energy):
    design = size_in_a_scattered_wind(energy)
    assert design["cds_m2"] > 8 * design["nominal.cds_m2"]
    vertical = 25 / 2 * 4**2 * STEADY / design["cds_m2"]
    assert energy_of_the_wind(0.01) < energy - vertical < energy_of_the_wind(0)
    assessed = design.descent.assess(limits={"energy_J": energy}, dispersion=design.dispersion)
    assert assessed["dispersion.limits.energy_J.verdict"] == "pass"


@pytest.mark.parametrize(
    ("risk", "message"),
    [(0.05, "^No size up to"), (0.009, "cannot show whether"), (0.011, "cannot show whether")],
)
def test_a_size_is_ruled_out_only_if_the_wind_alone_clearly_breaks_the_limit(risk, message):
    with pytest.raises(NoAnswerError, match=message):
        size_in_a_scattered_wind(energy_of_the_wind(risk))


def test_a_size_that_few_samples_inflate_says_what_more_would_give():
    wide = {"canopies.main.cds_m2": {"distribution": "lognormal", "sd": "25 %"}}
    few = size(wide, samples=1200)
    ample = size(wide, samples=50_000)
    likeliest = few["at_risk.sink_rate_m_s.with_ample_samples"]
    assert few["cds_m2"] > 1.1 * likeliest
    assert likeliest == approx(ample["cds_m2"], rel=0.1)
    (headline,) = recovery.design_headlines({"size": few})
    assert "more samples may bring it down" in headline.note


def test_too_few_samples_say_how_many_it_takes():
    inputs = {AREA: Normal(sd=1)}
    with pytest.raises(NoAnswerError, match=r"Raise dispersion\.samples to \d+") as caught:
        size(inputs, samples=100)
    enough = int(str(caught.value).partition("samples to ")[2].split()[0])
    assert 368 <= enough < 500  # 0.99 to the 368 is 0.025
    assert size(inputs, samples=enough)["at_risk.sink_rate_m_s.passed"]


def test_a_canopy_as_its_maker_quotes_it():
    quoted = {"cds_m2": 0, "drag_coefficient": 2.2, "projected_diameter_m": 3, "diameter_m": 4.2}
    descent = DESCENT.changed(canopies=[{k: x for k, x in (MAIN | quoted).items() if x}])
    design = size({"canopies.main.drag_coefficient": Normal(sd="7 %")}, descent)
    canopy = design.descent.canopy()
    assert 0.001 < true_risk(2.2 * np.pi * design["projected_diameter_m"] ** 2 / 4) < 0.01
    assert (canopy.drag_coefficient, canopy.diameter_m) == approx(
        (2.2, 1.4 * design["projected_diameter_m"])
    )


def test_the_lowest_height_allows_for_the_scatter_of_the_lag_and_of_the_height():
    inputs = {"canopies.main.lag_s": Uniform(0.1, 0.5), "height_agl_m": Normal(sd=2)}
    dispersion = {"samples": 4000, "inputs": inputs}
    design = recovery.lowest_trigger_height(DESCENT, dispersion=dispersion)
    lags = np.linspace(0.1, 0.5, 5)
    needs = [recovery.lowest_trigger_height(with_main(lag_s=x))["setting_m"] for x in lags]
    all_needs = np.interp(np.linspace(0.1, 0.5, 400), lags, needs)
    assert 0.001 < stats.norm.cdf(all_needs, design["start_height_agl_m"], 2).mean() < 0.01
    assert design["nominal.start_height_agl_m"] == approx(needs[2])
    table = design["by_speed"]
    assert np.all(np.subtract(table["start_height_agl_m"], table["nominal_start_height_agl_m"]) > 4)


def test_a_reserve_saves_a_case_from_higher_up_and_nothing_saves_a_streamer():
    reserve = MAIN | {"name": "reserve", "trigger": {"type": "after", "event": "main.cut_away"}}
    descent = DESCENT.changed(canopies=[MAIN, reserve])
    failures = [
        {"kind": "lost_canopy", "delay_s": 4, "probability": 0.3},
        {"kind": "streamer", "probability": 0.01},
    ]
    dispersion = {"samples": 150, "failures": failures}
    design = recovery.lowest_trigger_height(
        descent, dispersion=dispersion, limits={"accepted_risk": 0.05}
    )
    torn = {"type": "after", "event": "main.full", "delay_s": 4}
    lost = descent.changed(canopies=[MAIN | {"cut_away": torn}, reserve])
    # From low down it lands before it loses the main. The answer lies above the gap that follows.
    needed = recovery.lowest_trigger_height(lost, canopy="reserve")["start_height_agl_m"]
    assert needed > design["nominal.start_height_agl_m"] + 20
    assert design["start_height_agl_m"] == approx(needed, rel=0.01)
    assert design["at_risk.start_height_agl_m.cases.streamer.needs"] is None


def test_reefing_against_brute_force_on_other_samples():
    inputs = {
        "airspeed_m_s": Normal(sd=2),
        "canopies.main.stages[1].cutter_delay_s": Uniform(0.9, 1.1),
    }
    stages = [{"area_fraction": 0.2}, {"area_fraction": 1, "cutter_delay_s": 1}]
    asked = {"dispersion": {"samples": 4000, "inputs": inputs}, "limits": {"accepted_risk": 0.1}}
    design = recovery.reef_canopy(with_main(stages=stages), load_N=1700, **asked)
    both = recovery.BothLaws(recovery.Flights(design.descent, tolerance=recovery.LOOSE))
    # A lattice of quantiles stands for the two distributions.
    levels = (np.arange(24) + 0.5) / 24
    speed, error = (
        x.ravel() for x in np.meshgrid(stats.norm.ppf(levels, 30, 2), 0.2 * levels - 0.1)
    )

    def fly(fraction, delay, speed=speed, error=error):
        stages = "canopies.main.stages"
        samples = {"airspeed_m_s": speed, f"{stages}[1].cutter_delay_s": delay + error}
        return both(samples | {f"{stages}[0].area_fraction": np.full(len(speed), fraction)})

    def risk(fraction, delay):
        return np.mean(both.design_loads(fly(fraction, delay))["design_load_N"] > 1700)

    assert risk(design["area_fraction"], design["cutter_delay_s"]) < 0.1
    assert risk(design["nominal.area_fraction"], design["nominal.cutter_delay_s"]) > 0.3
    rivals = []
    for fraction in design["area_fraction"] * np.geomspace(0.6, 1.5, 7):
        for delay in design["cutter_delay_s"] * np.geomspace(0.7, 1.3, 9):
            nominal = fly(fraction, delay, np.array([30.0]), np.zeros(1))["fill_distance"]
            is_filled = nominal["events"]["main.stage_1_full"]["time_s"][0] > 0
            if is_filled and risk(fraction, delay) < 0.07:
                rivals.append(nominal["height_lost_m.main"][0])
    assert design["height_lost_m"] < 1.02 * min(rivals)


def test_scatter_can_call_for_a_reefing_that_the_nominal_flight_does_without():
    load = 1.01 * recovery.design_load(DESCENT)["design_load_N"]
    dispersion = {"samples": 500, "inputs": {"airspeed_m_s": Normal(sd=2)}}
    design = recovery.reef_canopy(DESCENT, load_N=load, dispersion=dispersion)
    assert design["nominal.area_fraction"] is None
    assessed = design.descent.assess(limits={"design_load_N": load}, dispersion=design.dispersion)
    assert assessed["dispersion.limits.design_load_N.verdict"] == "pass"


def test_a_rated_load_is_a_limit_on_the_reefing():
    asked = {"size": {"sink_rate_m_s": 4}, "reefing": {"load_N": 9000}}
    built = recovery.design_recovery(with_main(rated_load_N=2000), asked)
    assert built.designs["reefing"]["unreefed_design_load_N"] > 2000
    assert built.descent.canopy().rated_load_N == 2000
    assert built.descent.fly()["touchdown.sink_rate_m_s"] <= 4
    with pytest.raises(NoAnswerError, match="tears off"):
        recovery.size_canopy(with_main(rated_load_N=2000), sink_rate_m_s=4)


@pytest.mark.parametrize("seed", range(2))
def test_the_best_shift_of_a_cloud_against_brute_force(seed):
    generator = np.random.default_rng(seed)
    blobs = [shapely.Point(generator.uniform(-300, 300, 2)).buffer(r) for r in (30, 50, 70)]
    area = Inside(shapely.union_all(blobs) - shapely.box(-10, -400, 10, 400), "east", "north")
    angle = generator.normal(0, 0.5, 1500)
    crescent = generator.normal(120, 15, 1500) * np.array([np.sin(angle), np.cos(angle)])
    apart = generator.normal(generator.uniform(-200, 200, 2), 20, (500, 2))
    clouds = [CaseCloud(crescent.T, 0.7 / 1500), CaseCloud(apart, 0.3 / 500)]

    def chance(shift):
        return sum(x.weight * area.contains(*(x.points + shift).T).sum() for x in clouds)

    shifts = np.mgrid[-500:500:20, -500:500:20].reshape(2, -1).T
    found = chance(best_shift(area, clouds, np.zeros(2), 1e-5))
    assert found > max(map(chance, shifts)) - 0.01


@pytest.mark.parametrize("slope", [[0, 0], [0.15, 0]])
def test_the_release_point_against_brute_force_on_other_samples(slope):
    descent = DESCENT.changed(wind=WIND, ground_slope=slope)
    inputs = {"wind.speed_factor": Uniform(0.6, 1.4), "wind.rotation_deg": Normal(sd=15)}
    limits = {"boundary": {"east_north_m": TRIANGLE}}
    asked = {"dispersion": {"inputs": inputs}, "limits": limits}
    design = recovery.release_point(descent, east_m=10, north_m=10, **asked)
    generator = np.random.default_rng(7)
    winds = {
        "wind.speed_factor": generator.uniform(0.6, 1.4, 4000),
        "wind.rotation_deg": generator.normal(0, 15, 4000),
    }
    # Over a plane, a start at a given height over the ground moves its landings with it.
    landings = descent.sweep(winds, tolerance=recovery.LOOSE)["touchdown"]
    triangle = shapely.Polygon(TRIANGLE)

    def chance(east, north):
        points = landings["east_m"] + east, landings["north_m"] + north
        return shapely.contains_xy(triangle, *points).mean()

    nominal = design["nominal"]
    starts = np.mgrid[-40:41:4, -40:41:4].reshape(2, -1).T + np.array(
        [nominal["east_m"], nominal["north_m"]]
    )
    found = chance(design["east_m"], design["north_m"])
    assert found > max(chance(*start) for start in starts) - 0.006
    assert found > chance(nominal["east_m"], nominal["north_m"]) + 0.03
    assert design["chance_inside"] == approx(found, abs=0.02)


def test_the_spot_decides_where_the_boundary_does_not():
    descent = DESCENT.changed(wind=WIND)
    dispersion = {"inputs": {"wind.speed_factor": Uniform(0.9, 1.3)}}
    limits = {"boundary": {"east_north_m": [[0, 0], [9000, 0], [9000, 9000], [0, 9000]]}}
    for spot, expected in [({"east_m": 700, "north_m": 300}, (700, 300)), ({}, (4500, 4500))]:
        design = recovery.release_point(descent, dispersion=dispersion, limits=limits, **spot)
        cloud = design.descent.disperse(design.dispersion.inputs).cloud
        assert tuple(cloud.mean) == approx(expected, abs=1)


def test_the_study_passes_its_own_assessment_and_python_agrees(tmp_path):
    asked = {
        "size": {"sink_rate_m_s": 4.5},
        "reefing": {"load_N": 2500},
        "release": {},
    }
    inputs = {
        AREA: {"distribution": "normal", "sd": 1.2},
        "airspeed_m_s": {"distribution": "normal", "sd": 2},
        "canopies.main.stages[1].cutter_delay_s": {"distribution": "normal", "sd": 0.05},
    }
    failures = [{"kind": "no_deployment", "probability": 0.005}]
    tables = {
        "limits": {"accepted_risk": 0.05, "boundary": {"east_north_m": TRIANGLE}},
        "dispersion": {"samples": 300, "inputs": inputs, "failures": failures, "precision": 0.1},
    }
    scenario = {"study": "recovery-design", **VEHICLE, "wind": WIND, "design": asked, **tables}
    result = pickle.loads(pickle.dumps(phugoid.run(scenario)))
    judged = result["dispersion.limits"]
    assert {key: x["verdict"] for key, x in judged.items()} == dict.fromkeys(
        ["boundary", "design_load_N", "sink_rate_m_s"], "pass"
    )
    note = result.report.headlines[0].note
    assert "at a risk of 5 %; 19.8 m² for the nominal flight" in note
    assert "no size is shown to save the case “no deployment”" in note

    built = recovery.design_recovery(DESCENT.changed(wind=WIND), asked, **tables)
    assert {name: x.values for name, x in built.designs.items()} == result["design"]
    result.report.exports["designed.json"](tmp_path / "designed.json")
    fresh = phugoid.run(tmp_path / "designed.json", settings={"dispersion.seed": 9})
    assert all(x["probability"] < 0.05 for x in fresh["dispersion.limits"].values())


def test_limits_without_a_dispersion_are_refused():
    with pytest.raises(InputError, match="only with a dispersion"):
        recovery.size_canopy(DESCENT, sink_rate_m_s=4, limits={"accepted_risk": 0.1})


def test_a_size_is_found_again_if_the_reefing_spoils_it():
    low = DESCENT.changed(height_agl_m=30)
    sized = recovery.size_canopy(low, sink_rate_m_s=4.5).descent
    assert recovery.reef_canopy(sized, load_N=1900).descent.fly()["touchdown.sink_rate_m_s"] > 4.505
    asked = {"size": {"sink_rate_m_s": 4.5}, "reefing": {"load_N": 1900}}
    built = recovery.design_recovery(low, asked).descent
    assert built.fly()["touchdown.sink_rate_m_s"] <= 4.5
    assert recovery.design_load(built)["design_load_N"] <= 1900
