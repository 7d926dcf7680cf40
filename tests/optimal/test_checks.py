"""Each check fails on a solution that is spoiled in just its own way."""

from dataclasses import replace

import numpy as np
import pytest
from optimal import cases

from phugoid import Model, simulate
from phugoid.math import tanh
from phugoid.optimal import Problem, Solution


def spoiled(solution, *, ends=None, **changes):
    """Apply functions to fields of the first piece, and to the end multipliers."""
    path = solution._path
    piece = path.pieces[0]
    piece = replace(piece, **{key: change(getattr(piece, key)) for key, change in changes.items()})
    multipliers = path.end_multipliers + [
        (ends or {}).get(label, 0.0) for label in path.statement.boundary.labels
    ]
    path = replace(path, pieces=[piece], end_multipliers=multipliers)
    return Solution(solution._problem, replace(solution._answer, path=path)).report()


def held_still(problem, control=0.0):
    duration = problem._declaration.phases[0].span.low
    run = simulate(problem.model, until=duration, controls={"u": control})
    return problem.assess(run).report()


@pytest.fixture(scope="module")
def slide():
    return cases.brachistochrone().solve()


def test_1_a_path_that_the_controls_do_not_follow(slide):
    assert "1" in spoiled(slide, controls=lambda u: u + 0.01).failed


def test_2_and_8_costates_that_drift(slide):
    def bent(values):
        return values * (1 + 0.05 * np.sin(np.linspace(0, np.pi, len(values))))[:, None]

    assert spoiled(slide, edge_costates=bent).failed == ["2"]
    assert "8" in spoiled(slide, costates=lambda x: bent(x.reshape(-1, 3)).reshape(x.shape)).failed


def test_3_a_run_that_is_feasible_but_not_optimal():
    report = held_still(cases.scalar_lq(), -0.3)
    assert "3" in report.failed
    assert not {"1", "2", "5"} & set(report.failed)
    assert "not shown to be optimal" in report.conclusion


def test_costates_are_fitted_to_an_optimal_run():
    problem = cases.scalar_lq()
    x = problem.model["x"]
    time = problem.model.time
    candidate = problem.assess(
        simulate(problem.model, until=1.0, controls={"u": -tanh(1 - time) * x})
    )
    assert candidate.initial.costates["x"] == pytest.approx(np.tanh(1), rel=1e-5)
    assert candidate.report().is_global


def test_4_a_multiplier_on_a_limit_that_is_not_met(slide):
    both = {"duration >= 0.5": 0.1, "duration <= 10": 0.1}
    assert spoiled(slide, ends=both).failed == ["4"]
    assert spoiled(slide, multipliers=lambda x: x - 0.1).failed == ["4"]


def test_5_6_7_transversality(slide):
    assert spoiled(slide, ends={"final(x) == 10": 0.01}).failed == ["5"]
    assert spoiled(slide, ends={"start == 0": 0.05}).failed == ["6"]
    geared = cases.parameter()
    run = simulate(geared.model, until=1.0, controls={"u": 1.0})  # the best control for p = 1
    assert "7" in geared.assess(run).report().failed


@pytest.mark.parametrize(
    ("cost", "control", "verdicts"),
    [
        (lambda u: u**4 - 4 * u**3 / 3 - 4 * u**2, -1.0, "fail pass pass"),  # the higher valley
        (lambda u: u**4 - 4 * u**3 / 3 - 4 * u**2, 0.0, "fail fail pass"),  # the ridge
        (lambda u: u**4 - 4 * u**3 / 3 - 4 * u**2, 2.0, "pass pass pass"),
        (lambda u: u**4, 0.0, "pass pass fail"),
    ],
)
def test_9_the_minimum_of_the_hamiltonian(cost, control, verdicts):
    model, _, u = cases.integrator(bounds=(-3.0, 3.0))
    problem = Problem(model, duration=(1.0, 1.0 + 1e-9))
    problem.minimize(problem.integral(cost(u)))
    report = held_still(problem, control)
    assert report[3].verdict == "pass"
    assert [report[key].verdict for key in ("9a", "9b", "9c")] == verdicts.split()
    assert "9c" not in report.failed


def test_10_and_11_a_singular_arc_that_is_a_maximum():
    solution = cases.singular_regulator().solve()
    assert [solution.report()[key].verdict for key in (10, 11)] == ["pass", "pass"]
    problem = cases.singular_regulator(-1.0)
    run = simulate(problem.model, until=2.0, controls={"u": -1.0 * (problem.model.time < 1.0)})
    report = problem.assess(run).report()
    assert {"10", "11"} <= set(report.failed)
    assert "Kelley's condition fails" in report[10].note


def test_11_warns_of_chatter_into_an_arc_of_even_order():
    assert "chatters ever faster" in cases.fuller().solve().report()[11].note


def test_12_a_costate_that_jumps_without_its_multiplier():
    assert "12" in spoiled(cases.bryson_denham().solve(), multipliers=lambda x: x / 2).failed


@pytest.mark.parametrize(
    ("duration", "fixed_end", "reach"),
    [(3.0, True, None), (3.3, True, np.pi), (1.5, False, None), (2.0, False, np.pi / 2)],
)
def test_13_conjugate_points(duration, fixed_end, reach):
    report = held_still(cases.conjugate(duration, fixed_end))
    assert report.failed == ["13"] * bool(reach)
    assert report[13].time == (reach and pytest.approx(duration - reach, abs=1e-6))


def test_13_sees_two_directions_that_vanish_together():
    model = Model("plane")
    x = model.state("x", [0.0, 0.0])
    u = model.control("u", [0.0, 0.0])
    model.phase("motion", {"x": u})
    problem = Problem(model, duration=2.0)
    problem.minimize(problem.integral(u @ u - x @ x))
    assert held_still(problem, [0.0, 0.0]).failed == ["13"]


def test_14_costates_against_the_cost_to_go(slide):
    problem = cases.scalar_lq()
    solution = problem.solve()
    x = problem.model["x"]
    time = problem.model.time
    assert solution.report(value=tanh(1 - time) * x**2 / 2).passed
    assert solution.report(value=tanh(1 - time) * x**2).failed == ["14"]
    assert solution.report().is_global
    assert not slide.report().is_global


def test_results_show_themselves(slide):
    report = slide.report()
    assert len(report.to_frame()) == 16
    assert "extremal" in repr(report)
    assert "costate of v" in slide.to_frame()
    assert [axes.get_title("left") for axes in report.plot().axes][3:] == [
        "Hamiltonian",
        "Switching function dH/d(theta)",
    ]
    assert "Legendre" in report._repr_html_()
    assert "Objective" in slide._repr_html_()
