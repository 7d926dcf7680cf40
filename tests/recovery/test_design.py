"""Each answer of a design is flown again, and a slightly bolder one must fail."""

import json
import tomllib

import numpy as np
import pytest
from pytest import approx

import phugoid
from phugoid import InputError, NoAnswerError, examples, recovery
from phugoid.recovery import AtAltitude, Stage
from phugoid.studies import load
from phugoid.world.atmosphere import StandardAtmosphere

pytestmark = pytest.mark.usefixtures("quick_compiling")

EXAMPLE = examples.path("recovery-design")

NOMINAL = tomllib.loads(EXAMPLE.read_text(encoding="utf-8"))
del NOMINAL["dispersion"], NOMINAL["limits"]


@pytest.fixture(scope="module")
def descent():
    return load(EXAMPLE).descent()


def test_closed_forms():
    assert recovery.steady_sink_rate(300, 253.044, density=1.225, gravity=9.81) == approx(4.357567)
    assert recovery.nominal_diameter(253.044, 0.81) == approx(19.94, abs=0.005)
    assert recovery.sink_rate_for_energy(4, 50, wind=3) == approx(4)
    with pytest.raises(InputError, match="sink_rate must be a finite number above 0"):
        recovery.drag_area_for_sink_rate(5, -1, density=1.2)


def test_size_for_a_sink_rate(descent):
    design = recovery.size_canopy(descent, sink_rate_m_s=4.0, drag_coefficient=0.75)
    density = StandardAtmosphere(temperature_offset_K=15).at(170).density
    assert design["cds_m2"] == approx(2 * 90 * 9.80665 / (density * 16) - 0.3, rel=1e-3)
    assert np.pi * design["diameter_m"] ** 2 / 4 * 0.75 == approx(design["cds_m2"])
    assert 3.9999 < design.descent.fly()["touchdown"]["sink_rate_m_s"] <= 4.0


def test_size_for_an_energy_counts_the_wind(descent):
    touchdown = recovery.size_canopy(descent, energy_J=1500).descent.fly()["touchdown"]
    assert 1499.9 < touchdown["energy_total_J"] <= 1500
    with pytest.raises(NoAnswerError, match=r"wind alone breaks the limit of 700 J.* has 720 J"):
        recovery.size_canopy(descent, energy_J=700)


def test_no_size_helps_a_canopy_that_opens_too_late(descent):
    with pytest.raises(NoAnswerError, match="does not open in time"):
        recovery.size_canopy(descent.changed(height_agl_m=5, climb_deg=-60), sink_rate_m_s=5)


def test_reefing_meets_the_limit_and_loses_little_height(descent):
    design = recovery.reef_canopy(descent, load_N=7000)
    assert recovery.design_load(design.descent)["design_load_N"] <= 7000
    fraction, delay = np.random.default_rng(5).uniform([0.02, 0.7], [0.25, 2.0], (400, 2)).T
    both = recovery.BothLaws(recovery.Flights(design.descent))
    stages = "canopies.main.stages"
    flown = both({f"{stages}[0].area_fraction": fraction, f"{stages}[1].cutter_delay_s": delay})
    rivals = both.design_loads(flown)["design_load_N"] <= 7000
    rivals &= np.isfinite(flown["fill_distance"]["events"]["main.stage_1_full"]["time_s"])
    assert rivals.sum() > 50
    assert design["height_lost_m"] <= flown["fill_distance"]["height_lost_m"]["main"][rivals].min()


def test_reefing_that_is_needless_or_hopeless(descent):
    stages = [Stage(area_fraction=0.1), Stage(area_fraction=1, cutter_delay_s=2)]
    reefed = descent.changed(canopies=[descent.canopy().changed(stages=stages)])
    assert recovery.reef_canopy(reefed, load_N=20_000)["area_fraction"] is None
    with pytest.raises(NoAnswerError, match=r"No single reefed stage .* the least is about"):
        recovery.reef_canopy(descent, load_N=1500)


def test_the_lowest_start_is_the_height_that_filling_takes(descent):
    lowest = recovery.lowest_trigger_height(descent, margin=0.5)["height_agl_m"]
    assert not descent.changed(height_agl_m=lowest + 0.01).fly().warnings
    assert "not full" in descent.changed(height_agl_m=lowest - 0.01).fly().warnings[0]


def test_the_lowest_setting_of_an_altitude_trigger(descent):
    falling = descent.changed(
        canopies=[descent.canopy().changed(trigger=AtAltitude(height_agl_m=200))]
    )
    design = recovery.lowest_trigger_height(falling, margin=0.001)
    assert design["present_height_agl_m"] == approx(200)
    assert design.descent.canopy().trigger.height_agl_m == approx(design["height_agl_m"])
    alone = AtAltitude(height_agl_m=design["setting_for_present_start_m"])
    lowered = descent.changed(canopies=[descent.canopy().changed(trigger=alone)])
    assert lowered.fly()["touchdown.sink_rate_m_s"] == approx(
        1.001 * descent.fly()["touchdown"]["sink_rate_m_s"], rel=2e-4
    )


def test_release_over_level_ground_is_the_target_minus_the_drift(descent):
    drift = descent.fly()["touchdown"]
    design = recovery.release_point(descent, east_m=100, north_m=-50)
    assert (design["east_m"], design["north_m"]) == approx(
        (100 - drift["east_m"], -50 - drift["north_m"])
    )


def test_the_study_flies_what_it_designed(tmp_path):
    spot = {"latitude_deg": -31.11, "longitude_deg": 136.82}
    result = phugoid.run(NOMINAL, settings={"design.release": spot})
    assert {key: result["touchdown"][key] for key in spot} == approx(spot, abs=1e-7)
    assert result["design_load_N"] <= 6000
    assert result["touchdown.energy_total_J"] == approx(2000, rel=1e-4)
    result.report.exports["designed.json"](tmp_path / "designed.json")
    assert phugoid.run(tmp_path / "designed.json")["touchdown"] == result["touchdown"]
    assert json.loads(result.to_json())["inputs"]["canopies"][0]["cds_m2"] == 50


def test_distributions_move_with_what_is_designed():
    inputs = {
        "canopies[0].cds_m2": {"distribution": "uniform", "low": 49, "high": 51},
        "east_m": {"distribution": "uniform", "low": -10, "high": 10},
    }
    asked = {"size": {"sink_rate_m_s": 4}, "release": {"east_m": 500, "north_m": 0}}
    settings = {"design": asked, "dispersion": {"samples": 400, "inputs": inputs}}
    found = phugoid.run(NOMINAL, settings=settings)["dispersion.statistics"]
    sink_rate = found["touchdown.sink_rate_m_s"]
    assert sink_rate["maximum"] == approx(4, abs=0.01)
    assert sink_rate["minimum"] == approx(4 * np.sqrt(49 / 51), abs=0.01)  # the area varies by 2 %
    assert found["touchdown.east_m"]["mean"] == approx(500, abs=2)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"design": {}}, "nothing is asked"),
        ({"design.canopy": "mian"}, "design.canopy: .* Did you mean 'main'"),
        ({"design.size": {}}, "design.size: give sink_rate_m_s or energy_J"),
        ({"design.release.latitude_deg": 3}, "design.release: give east_m and north_m, or"),
    ],
)
def test_faulty_questions(settings, words):
    with pytest.raises(InputError, match=words):
        load(EXAMPLE, settings=settings)
