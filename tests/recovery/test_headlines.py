"""The bold figures of a recovery are those to act on."""

import math

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import phugoid
from phugoid.recovery import AtAltitude, AtApogee, AtTime, Canopy, Descent, Inflation, design_load
from phugoid.world.atmosphere import ConstantAtmosphere
from phugoid.world.wind import ConstantWind

DENSITY = 1.2
GRAVITY = 9.80665
AT_ONCE = Inflation(law="instant")


def normal(sd):
    return {"distribution": "normal", "sd": sd}


def headline(assessment, label):
    return next(x for x in assessment.headlines if x.label == label)


def sudden(**keys):
    """Its canopy opens at the start, and so pulls ρ V² A / 2."""
    main = Canopy(
        name="main", cds_m2=10, trigger=AtTime(time_s=0), inflation=AT_ONCE, overshoot_factor=1.5
    )
    air = ConstantAtmosphere(density_kg_m3=DENSITY)
    given = {"mass_kg": 20, "height_agl_m": 100, "airspeed_m_s": 20, "atmosphere": air}
    return Descent(canopies=[main], **given | keys)


@pytest.fixture(scope="module")
def dual_deploy():
    drogue = Canopy(name="drogue", cds_m2=0.4, trigger=AtApogee(), inflation=AT_ONCE)
    main = Canopy(
        name="main",
        cds_m2=8,
        diameter_m=2.1,
        trigger=AtAltitude(height_agl_m=200),
        inflation=Inflation(fill_constant=4),
    )
    start = {"height_agl_m": 3000, "airspeed_m_s": 25}
    return Descent(mass_kg=15, body_cds_m2=0.01, canopies=[drogue, main], **start)


class TestDesignLoad:
    @pytest.mark.parametrize("risk", [0.05, 0.01, 0.001])
    def test_it_is_that_at_the_accepted_risk(self, risk):
        found = sudden().assess(
            limits={"accepted_risk": risk},
            dispersion={"samples": 30_000, "inputs": {"airspeed_m_s": normal(2)}},
        )
        speed = math.sqrt(found["design_load_N"] / (1.5 * DENSITY * 10 / 2))
        # It is an upper confidence bound, with as few as 20 samples expected beyond the risk.
        assert 0.25 * risk < stats.norm(20, 2).sf(speed) <= risk
        assert found["nominal_design_load_N"] == approx(1.5 * DENSITY * 20**2 * 10 / 2)
        assert found["design_load.main.force_N"] == found["design_load_N"]

    @pytest.mark.parametrize("probability", [0.02, 1e-6])
    def test_it_covers_a_declared_case_however_rare(self, dual_deploy, probability):
        failure = {"kind": "no_deployment", "canopy": "drogue", "probability": probability}
        inputs = {"height_agl_m": normal(150)}
        found = dual_deploy.assess(
            dispersion={"samples": 1000, "inputs": inputs, "failures": [failure]}
        )
        without_drogue = design_load(dual_deploy.changed(canopies=dual_deploy.canopies[1:]))
        needed = without_drogue["design_load_N"]
        assert needed > 30 * found["nominal_design_load_N"]
        assert needed <= found["design_load_N"] < 1.05 * needed
        main = found["design_load.main"]
        assert main["case"] == found["design_load_case"] == "no deployment (drogue)"
        assert main["force_N"] == approx(1.7 * main["fill_time_N"])
        assert main["fill_time_N"] > main["fill_distance_N"]
        without_failures = found["design_load_without_failures_N"]
        assert without_failures == approx(found["nominal_design_load_N"], rel=0.01)
        note = headline(found, "Load to design for").note
        for words in ("“no deployment (drogue)”", f"{without_failures:.0f} N without", "snatch"):
            assert words in note

    def test_as_a_limit_it_passes(self, dual_deploy):
        dispersion = {"samples": 2000, "inputs": {"mass_kg": normal(1)}}
        load = dual_deploy.assess(dispersion=dispersion)["design_load_N"]
        verdicts = []
        for most in (load, 0.95 * load):
            found = dual_deploy.assess(limits={"design_load_N": most}, dispersion=dispersion)
            verdicts.append(found["dispersion.limits.design_load_N.verdict"])
        assert verdicts == ["pass", "fail"]


class TestRatings:
    def test_a_canopy_that_tears_keeps_the_load_that_it_had_to_bear(self, dual_deploy):
        drogue, main = dual_deploy.canopies
        needed = design_load(dual_deploy)["design_load.main.force_N"]
        reserve = main.changed(name="reserve", trigger={"event": "main.cut_away", "delay_s": 1})
        weak = [drogue, main.changed(rated_load_N=500), reserve.changed(rated_load_N=500)]
        found = dual_deploy.changed(canopies=weak).assess()
        assert found["design_load.main.force_N"] == approx(needed)
        assert found["design_load.reserve.force_N"] > 1000
        assert found.lead.startswith("Not met: rated load of main; rated load of reserve.")

    @pytest.mark.parametrize(("margin", "verdict"), [(0.99, "fail"), (1.01, "pass")])
    def test_a_rating_is_judged_under_both_fill_laws(self, dual_deploy, margin, verdict):
        drogue, main = dual_deploy.canopies
        rating = margin * design_load(dual_deploy)["design_load_N"]
        found = dual_deploy.changed(canopies=[drogue, main.changed(rated_load_N=rating)]).assess()
        assert "main.torn" not in found["events"]
        assert headline(found, "Limit: rated load of main").verdict == verdict


class TestFiguresAtRisk:
    def test_the_impact_is_that_at_the_accepted_risk_beside_its_worst_case(self):
        failure = {"kind": "streamer", "area_fraction": 0.25, "probability": 0.001}
        inputs = {"mass_kg": normal(2)}
        found = sudden(height_agl_m=300).assess(
            dispersion={"inputs": inputs, "failures": [failure]}
        )
        speed = found["at_risk.impact_speed_m_s"]
        mass = speed["value"] ** 2 * DENSITY * 10 / (2 * GRAVITY)
        assert 0.005 < stats.norm(20, 2).sf(mass) + 0.001 <= 0.01
        assert speed["worst_case"] == "streamer"
        assert speed["worst"] == approx(2 * speed["value"], rel=0.02)
        shown = headline(found, "Impact speed")
        assert shown.value == f"{speed['value']:.2f} m/s"
        assert f"nominal {np.sqrt(2 * 20 * GRAVITY / (DENSITY * 10)):.2f} m/s" in shown.note
        assert "worst case “streamer”" in shown.note

    def test_too_few_samples_do_not_pass_for_the_accepted_risk(self):
        dispersion = {"samples": 1000, "inputs": {"mass_kg": normal(2)}}
        found = sudden().assess(limits={"accepted_risk": 1e-6}, dispersion=dispersion)
        assert found["at_risk.energy_J.samples_needed"] > 3e6
        for label in ("Impact energy", "Load to design for"):
            assert "but at 0.37 % risk" in headline(found, label).value


def test_what_fails_comes_first():
    found = sudden().assess(limits={"load_N": 5000, "sink_rate_m_s": 4})
    assert [x.verdict for x in found.headlines[:2]] == ["fail", ""]
    assert found.lead.startswith("Not met: sink rate.")


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, ["Calm air, sea level"]),
        ({"ground_elevation_m": 400}, ["Calm air"]),
        ({"wind": ConstantWind(speed_m_s=3, from_deg=0)}, ["Sea level"]),
        ({"wind": ConstantWind(speed_m_s=3, from_deg=0), "ground_elevation_m": 400}, []),
    ],
)
def test_gentle_assumptions_are_headlines(keys, expected):
    assert [x.value for x in sudden(**keys).assess().headlines if x.label == "Assumed"] == expected


def test_a_later_peak_is_no_opening_load():
    """Opened at 2 m/s, the canopy bears more once it carries the whole weight."""
    found = sudden(airspeed_m_s=2).assess()
    assert found["opening_load.main"] == approx({"force_N": DENSITY * 2**2 * 10 / 2, "time_s": 0})
    peak = headline(found, "Peak riser load")
    assert peak.value == f"{20 * GRAVITY:.0f} N"
    assert "it opens with 24.0 N" in peak.note


def test_each_opening_has_its_own_panels(dual_deploy):
    from matplotlib.figure import Figure

    scenario = dual_deploy.model_dump(mode="json", exclude_none=True) | {"study": "recovery"}
    result = phugoid.run(scenario)
    blocks = [block for chapter in result.report.chapters for block in chapter.blocks]
    figure = Figure()
    next(x for x in blocks if getattr(x, "name", "") == "loads").draw(figure)
    for axes, name in zip(figure.axes[:2], ("drogue", "main"), strict=True):
        first, last = axes.get_xlim()
        assert first < result[f"events.{name}.full.time_s"] < last < first + 3
