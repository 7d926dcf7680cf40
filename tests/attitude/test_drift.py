import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import phugoid
from phugoid import InputError, NoAnswerError, examples, simulate
from phugoid.attitude import Harmonic, kinematics, measure_drift, measure_order
from phugoid.world import rotations

THESIS = {"duration": 100, "step": 0.01}
TABLEAUS = ["midpoint", "heun2", "heun3", "rk4", "rk38"]


def close(expected, rel=1e-3):
    return pytest.approx(expected, rel=rel, abs=1e-12)


def test_both_systems_of_axes(cases):
    given, expected = cases["axes_mapping"].values()
    gost = rotations.from_euler(given["gost_angles"], axes="gost")
    iso = rotations.to_iso(gost, axes="gost")
    found = {
        "gost_q": gost,
        "gost_dcm": rotations.to_matrix(gost),
        "iso_q": iso,
        "iso_dcm": rotations.to_matrix(iso),
        "iso_angles": rotations.to_euler(iso),
        "iso_vector": rotations.to_iso(given["gost_vector"], axes="gost"),
    }
    for key, value in expected.items():
        assert_allclose(found[key], value, rtol=0, atol=1e-14)
    pole = rotations.to_euler(cases["gimbal_lock"]["expected"]["q"], axes="gost")
    assert_allclose(pole, [-0.4, np.pi / 2, 0], atol=1e-14)


@pytest.mark.parametrize(
    "case", ["law_source", "law_general_gost", "law_general_iso", "law_coning"]
)
def test_motion_laws(cases, motion_of, case):
    motion, expected = motion_of(case), cases[case]["expected"]
    assert rotations.error_angle(motion.attitude(1.3), expected["q"]) < 1e-14
    assert_allclose(motion.rates(1.3), expected["rate"], rtol=0, atol=1e-13)
    assert_allclose(motion.increments([1.3, 1.31])[0], expected["increment"], rtol=0, atol=1e-13)


@pytest.mark.parametrize("method", TABLEAUS)
def test_the_experiment_of_the_thesis(cases, motion_of, method):
    motion, expected = motion_of("source_drift"), cases["source_drift"]["expected"][method]
    drift = measure_drift(motion, method, **THESIS)
    assert drift.max_error == close(expected["max_error"])
    assert drift.angle_errors[-1] == close(expected["final_angle_errors"])
    assert drift.final_defect == close(expected["final_norm_minus_1"])

    expected = cases["source_drift_other_forms"]["expected"][method]
    euler, poisson = (measure_drift(motion, method, **THESIS, form=x) for x in ("euler", "poisson"))
    assert euler.angle_errors[-1, 1] == close(expected["euler_final_pitch_error"])
    # The reference takes pitch from one entry of the matrix as it stands.
    assert np.arcsin(poisson.states[-1, 1, 0]) == close(expected["poisson_final_pitch_error"])
    assert poisson.final_defect == close(expected["poisson_orthogonality"])
    assert poisson.angle_errors[-1, 1] == close(expected["poisson_final_pitch_error"], rel=0.04)


def every_method(expected):
    prefixes = {"rk": "", "function": "", "rates": "rates_", "increments": "increments_"}
    return {prefixes[kind] + name: x for kind in expected for name, x in expected[kind].items()}


def test_orders_on_general_motion(cases, motion_of):
    for method, order in every_method(cases["orders"]["expected"]).items():
        coarse, fine = (
            measure_drift(motion_of("orders"), method, duration=12, step=h) for h in (0.02, 0.01)
        )
        found = np.log2(coarse.max_error / fine.max_error)
        assert order - 0.1 < found < (np.inf if "spline" in method else order + 0.1), method


@pytest.mark.parametrize("case", ["coning_max_error", "general_max_error"])
def test_largest_errors_of_the_gyro_algorithms(cases, motion_of, case):
    for method, error in every_method(cases[case]["expected"]).items():
        duration = cases[case]["inputs"]["duration"]
        errors = measure_drift(motion_of(case), method, duration=duration, step=0.01).errors
        ends = {"increments_two_sample": 2, "increments_miller3": 3}.get(method, 1)
        assert errors[::ends].max() == close(error), method
        assert errors.max() == close(error, rel=0.01), method


def test_steps_are_counted_not_accumulated(cases):
    given, expected = cases["step_count"].values()
    for (duration, step), count in zip(given["duration_and_h"], expected["steps"], strict=True):
        drift = measure_drift(Harmonic(), "magnus4", duration=duration, step=step)
        assert len(drift.times) == count + 1


def test_a_shorter_last_step_and_angles_that_wrap():
    spin = Harmonic(axes="gost", rate=[3, 0, -2])
    drift = measure_drift(spin, "rk4", duration=10.004, step=0.01)
    assert drift.times[-2:] == close([10, 10.004])
    assert abs(drift.angle_errors).max() < 1e-6


@pytest.mark.parametrize("law", [{"rate": [0, 1, 0]}, {"offset": [0, -np.pi / 2, 0]}])
def test_only_the_euler_form_stops_at_a_pole(law):
    loop, run = Harmonic(axes="gost", **law), {"duration": 4, "step": 0.1}
    with pytest.raises(NoAnswerError, match="Use the quaternion form"):
        measure_drift(loop, "rk4", **run, form="euler")
    assert measure_drift(loop, "rk4", **run).max_error < 1e-6


def test_kinematics_is_an_ordinary_model(motion_of):
    cone = motion_of("law_coning")
    run = simulate(kinematics(cone), until=1.3, parameters={"motion.half_angle": 0.0})
    assert_allclose(run.final["quaternion"], [1, 0, 0, 0])
    run = simulate(kinematics(cone), until=1.3, rtol=1e-11, atol=1e-11)
    assert rotations.error_angle(run.final["quaternion"], cone.attitude(1.3)) < 1e-9


def test_the_shipped_study(cases):
    result = phugoid.run(examples.path("attitude-drift"))
    assert result["steps"] == 10_000
    for method, order in {"midpoint": 2.0, "heun3": 3.08, "rk38": 4.0}.items():
        expected = cases["source_drift"]["expected"][method]["max_error"]
        assert result[f"methods.{method}.max_error_rad"] == close(expected)
        assert result[f"methods.{method}.order"] == pytest.approx(order, abs=0.01)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"methods": ["midpiont"]}, "Did you mean 'midpoint'"),
        ({"step_s": 1e-9}, "step_s: must divide"),
        ({"step_s": 200}, "step_s: must divide"),
        ({"motion.amplitude_rad": [1, 2]}, "amplitude_rad"),
    ],
)
def test_bad_scenarios(settings, message):
    with pytest.raises(InputError, match=message):
        phugoid.run(examples.path("attitude-drift"), settings=settings)


def test_order_from_python_with_its_tables(motion_of):
    found = measure_order(motion_of("orders"), "magnus4", duration=2, step=0.02)
    assert found.order == pytest.approx(4, abs=0.1)
    by_step = found.to_frame()
    assert list(by_step["step"]) == [0.01, 0.02, 0.04, 0.08, 0.16]
    assert by_step["max_error"][1] == found.drift.to_frame()["error"].max()
    assert measure_order(Harmonic(), "magnus4", duration=2, step=0.02).order is None


def test_a_result_can_be_pickled_before_and_after_its_report():
    result = phugoid.run(examples.path("coning"), settings={"duration_s": 1})
    before = pickle.loads(pickle.dumps(result))
    assert before.report.lead == result.report.lead
    after = pickle.loads(pickle.dumps(result))
    for name, drift in after.details["drifts"].items():
        assert drift.max_error == result["methods"][name]["max_error_rad"]
