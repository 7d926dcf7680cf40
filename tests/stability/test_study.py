import json
import math
import pickle
import subprocess
import sys

import pytest

import phugoid
from phugoid import InputError, NoAnswerError, examples
from phugoid.files.documents import read_document
from phugoid.studies import load
from phugoid.studies.stability import STUDY
from phugoid.studies.study import Context


def example(name, **changes):
    return read_document(examples.path(f"stability-{name}")) | changes


def test_the_747_from_its_scenario(reference):
    wanted = reference("stability")["boeing_747"]
    scenario = example("747", sweep={"key": "feedback.elevator.q", "values": [0, 1]})
    result = phugoid.run(scenario | {"feedback": {"elevator": {"q": 0}}})
    for name, root in wanted["published"]["eigenvalues"].items():
        allowed = wanted["tolerance"].get(name, wanted["tolerance"]["value"])
        assert complex(*result[f"modes.{name}.root"]) == pytest.approx(complex(*root), rel=allowed)
    assert result["flying_qualities.dutch_roll.level"] == 3  # ζωn is 0.033, below Level 2's 0.05
    bare, damped = result["sweep.modes.short_period.damping_ratio"]
    assert (bare, damped > 0.7) == (pytest.approx(0.3865, abs=1e-4), True)
    assert "returns to zero" in result["motions.longitudinal.responses.elevator.q.no_step"]
    assert phugoid.run(json.loads(result.to_json())) == result


def test_air_that_thins_with_height_quickens_the_phugoid(reference):
    """The gradient of the standard atmosphere, at the density of the published case."""
    scenario = example("747", sweep=None, gain_map=None)
    del scenario["atmosphere"]
    result = phugoid.run(scenario, settings={"trim.altitude_m": 12153.9})
    wanted = reference("stability")["boeing_747"]["phugoid_if_density_varies_with_height"]
    assert complex(*result["modes.phugoid.root"]) == pytest.approx(complex(*wanted), rel=2e-3)
    assert "height" in result["modes"]


def test_the_handbooks_coefficients(case):
    (along, wanted), (across, lateral) = case("ex2_longitudinal"), case("lateral_model")
    b = dict(across["b"])
    b |= {"alpha0_deg": math.degrees(b.pop("alpha0")), "path0_deg": f"{b.pop('path0')} rad"}
    sweep = {"key": "longitudinal.a24", "values": [-2.98, 0.35]}
    scenario = {"study": "stability", "longitudinal": along["a"], "lateral": b, "sweep": sweep}
    result = phugoid.run(scenario)
    assert result["modes.short_period.root"] == pytest.approx(wanted["roots"][0])
    assert result["modes.phugoid.root"] == pytest.approx(wanted["roots"][2])
    assert result["modes.dutch_roll.root"] == pytest.approx(lateral["dutch_roll_root"])
    assert result["modes.spiral.root"] == pytest.approx([lateral["spiral_root"], 0])
    assert (
        result["motions.lateral.hurwitz.conclusion"] == result["verdict.conclusion"] == "unstable"
    )
    assert result["sweep.modes.phugoid.root"] == [result["modes.phugoid.root"], None]
    assert phugoid.run(json.loads(result.to_json())) == result


def test_a_printed_quartic(case):
    given, wanted = case("ex2_printed_polynomial")
    polynomial = {"coefficients": given["poly"], "motion": "longitudinal"}
    result = phugoid.run({"study": "stability", "polynomial": polynomial})
    assert result["modes.phugoid.root"] == pytest.approx(wanted["roots"][2])
    assert result["approximations[0].root"] == pytest.approx(wanted["phugoid_approx_roots"][0])
    assert result["motions.polynomial.mikhailov.quarter_turns"] == 4
    given, wanted = case("ex3_lateral")
    polynomial = {"coefficients": given["poly"], "motion": "lateral"}
    result = phugoid.run({"study": "stability", "polynomial": polynomial})
    assert result["approximations[0].root[0]"] == pytest.approx(wanted["spiral_approx"])


def test_a_turn_is_analysed_whole_and_a_sweep_keeps_its_failures():
    sweep = {"key": "trim.airspeed_m_s", "values": ["10 kt", 22]}
    result = phugoid.run(example("uav", sweep=sweep), settings={"trim.bank_deg": 45})
    assert list(result["motions"]) == ["coupled"]
    assert result["sweep.modes.dutch_roll.root"] == [
        None,
        pytest.approx(result["modes.dutch_roll.root"]),
    ]
    assert "1 of 2 swept values" in result["warnings"][0]
    with pytest.raises(NoAnswerError, match="No trim"):
        phugoid.run(example("uav"), settings={"trim.airspeed_m_s": 5})


@pytest.mark.parametrize(
    "given",
    [
        {"longitudinal": {"a22": -0.5, "a24": 3, "a25": -2, "a34": 0.5}},
        {"lateral": {"b11": -1.2, "b18": 3.6}},
        {"polynomial": {"coefficients": [1, 0, 0]}},
    ],
)
def test_degenerate_systems_have_a_report(given, tmp_path):
    result = phugoid.run({"study": "stability"} | given)
    assert result["verdict.conclusion"] != "stable"
    assert "<img" in (result.save(tmp_path / "out") / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"longitudinal": None, "lateral": None}, "give one of"),
        ({"longitudinal": {"a42": 1}}, "unknown key 'a42'"),
        ({"longitudinal": {}}, "give the dynamic coefficients"),
        ({"trim": {"airspeed_m_s": 20}}, r"trim: goes with a \[vehicle\]"),
        ({"feedback": {"elevator": {"qq": 1}}}, "feedback: There is no output named 'qq'"),
        ({"sweep": {"key": "a24", "low": 0, "high": 1}}, "sweep.key"),
        ({"sweep": {"key": "longitudinal.a24", "low": 0}}, "either low and high"),
        ({"gain_map": {"P": [1], "Q": [1], "ranges": [[0, 1]] * 2}}, "takes input and outputs"),
        ({"flying_qualities": {"aircraft_class": "ii", "category": "c"}}, "II-L"),
    ],
)
def test_faults_are_named(changes, message):
    with pytest.raises(InputError, match=message):
        phugoid.run(example("handbook", **changes))


def test_numbers_alone_import_no_heavy_library():
    code = (
        f"import sys, phugoid; phugoid.run({str(examples.path('stability-handbook'))!r}); "
        "print(*{'control', 'matplotlib', 'sympy', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


@pytest.mark.parametrize("name", ["handbook", "polynomial", "uav"])
def test_findings_can_be_pickled_and_still_make_their_report(name):
    findings = STUDY.answer(load(example(name)), Context())
    loaded = pickle.loads(pickle.dumps(findings))
    assert repr(loaded.details["modes"]) == repr(findings.details["modes"])
    assert loaded.report().lead == findings.report().lead
