"""The handbook's solvers, against their reference figures and against each other."""

import numpy as np
import pytest
from optimal import cases
from optimal.cases import CASES

from phugoid import InputError, Model, simulate, sweep
from phugoid.math import sin
from phugoid.optimal import (
    DynamicProgramming,
    Gradient,
    InfeasibleError,
    NewtonKantorovich,
    NotConvergedError,
    OutOfReachError,
    Problem,
    Shooting,
)


def expected(name):
    return CASES[name]["expected"]


def test_shooting_finds_goddards_junctions():
    solution = cases.goddard().solve("shooting")
    wanted = expected("goddard")
    arc = solution.arcs[1]
    assert solution.objective == pytest.approx(wanted["h_final"], rel=1e-9)
    assert arc.start == pytest.approx(wanted["singular_entry_time"], rel=1e-6)
    assert arc.end == pytest.approx(wanted["singular_exit_time"], rel=1e-6)
    assert solution.at(arc.start + 1e-9)["T"] == pytest.approx(wanted["T_at_entry"], rel=1e-6)
    assert list(solution.initial.costates.values()) == pytest.approx(wanted["costate_initial"])
    assert solution.report().passed


def test_shooting_along_and_onto_a_state_constraint():
    solution = cases.bryson_denham().solve("shooting")
    report = solution.report()
    assert report.passed
    assert solution.objective == pytest.approx(4.0, rel=1e-9)
    assert list(vars(report.contacts[0]).values())[1:] == pytest.approx([2, 1 / 3, 2 / 3, 18, 18])
    assert cases.bryson_denham(0.2).solve("shooting").objective == pytest.approx(2.24, rel=1e-10)


def test_shooting_with_a_mixed_constraint_a_parameter_and_a_jump():
    solution = cases.mixed_arc().solve("shooting")
    assert solution.arcs[0].end == pytest.approx(np.log(2), rel=1e-9)
    assert solution.initial.multipliers["u <= x"] == pytest.approx(1.5)
    assert cases.parameter().solve("shooting").parameters["p"] == pytest.approx(0.5, rel=1e-9)
    assert cases.staging().solve("shooting").phase_times[1] == pytest.approx(8 / 11, rel=1e-9)


def test_shooting_with_a_few_values_from_guessed_costates():
    problem = cases.bang_bang()
    problem.restrict("u", [-1.0, 1.0])
    problem.guess(duration=1.7, v=(0.0, -0.8, 0.0))
    solution = problem.solve(Shooting(start={"x": 0.8, "v": (1.0, -0.7)}, segments=1))
    assert (solution.arcs[0].end, solution.duration) == pytest.approx((1.0, 2.0), rel=1e-9)
    with pytest.raises(InputError, match="a few values"):
        problem.solve()


def test_gradient_with_a_stop_condition():
    solution = cases.gradient_stop().solve("gradient")
    wanted = expected("gradient_stop")
    first = solution.details["first_pass"]
    found = first["duration"], first["stop_multiplier"], first["gradient_integral"][0]
    assert found == pytest.approx(list(wanted["first_pass"].values()), rel=1e-7)
    assert solution.duration == pytest.approx(wanted["tf"], rel=1e-6)
    assert solution.multipliers["final(x) == 10"] == pytest.approx(wanted["mu"], rel=1e-3)
    for rule in ("steepest", "clipped"):
        other = cases.gradient_stop().solve(Gradient(rule=rule, tolerance=1e-3))
        assert other.duration == pytest.approx(wanted["tf"], rel=1e-4)
    problem = cases.gradient_stop()
    problem.guess(theta=0.0)
    with pytest.raises(NotConvergedError, match=r"never reaches final\(x\) == 10"):
        problem.solve("gradient")


def test_gradient_with_penalties():
    solution = cases.penalty().solve(Gradient(penalties=[1, 10, 100]))
    wanted = expected("penalty")
    rounds = solution.details["rounds"]
    assert solution.status == "penalised"
    assert [x["penalised_cost"] for x in rounds] == pytest.approx(wanted["total_cost"], rel=1e-7)
    assert [1 - x["misses"]["final(x) == 1"] for x in rounds] == pytest.approx(wanted["x_final"])
    assert cases.penalty().solve("gradient").multipliers["final(x) == 1"] == pytest.approx(-1, 1e-4)
    assert cases.brachistochrone().solve("gradient").duration == pytest.approx(1.8016031, rel=1e-4)
    bounded = cases.mixed_arc().solve("gradient")
    assert bounded.objective == pytest.approx(expected("mixed_arc")["J"], rel=1e-3)
    repelled = cases.mixed_arc().solve(
        Gradient(penalties=[0.2], barrier_width=0.02, tolerance=0.01)
    )
    assert not repelled.details["misses"]
    assert repelled.objective == pytest.approx(expected("mixed_arc")["J"], rel=0.1)


def test_newton_kantorovich_converges_quadratically():
    solution = cases.quasilinear().solve("newton-kantorovich")
    case = CASES["quasilinear"]
    assert solution.details["changes"] == pytest.approx(case["rho_by_iteration"], rel=0.01)
    wanted = case["expected"]["costate_initial_by_iteration"]
    assert np.ravel(solution.details["initial_costates"]) == pytest.approx(wanted, rel=1e-7)
    assert solution.objective == pytest.approx(case["expected"]["J"], rel=1e-7)


def test_newton_kantorovich_with_a_free_duration():
    def problem(price):
        model, x, u = cases.integrator(0.0)
        posed = Problem(model, duration=(0.0, None))
        posed.require(posed.final(x) == 1.0)
        posed.minimize(price * posed.duration + posed.integral(u**2))
        return posed

    solution = problem(9.0).solve(NewtonKantorovich(start=problem(4.0).solve()))
    assert (solution.duration, solution.objective) == pytest.approx((1 / 3, 6.0), rel=1e-9)


def test_riccati_sweep_with_every_term():
    solution = cases.lq_general().solve("linear-quadratic")
    wanted = expected("lq_general")
    for found, key in zip(solution.law.cost_terms(0.0), ("R_t0", "q_t0", "r_t0"), strict=True):
        np.testing.assert_allclose(found, wanted[key], rtol=1e-7)
    assert solution.objective == pytest.approx(wanted["J"], rel=1e-9)
    assert solution.law.controls([1.0, 0.0]) == pytest.approx([wanted["u_t0"]])


def test_feedback_meets_a_final_condition_from_any_start():
    solution = cases.lq_general(constrained=True).solve("linear-quadratic")
    wanted = expected("lq_general")["with_terminal_constraint"]
    assert solution.objective == pytest.approx(wanted["J"], rel=1e-9)
    assert solution.multipliers["final(x[0]) == 0.5"] == pytest.approx(wanted["mu"])
    runs = sweep(samples={"x[0]": [-2.0, 1.0, 3.0]}, **solution.flight(feedback=True))
    assert runs.final["x[0]"] == pytest.approx(0.5, abs=1e-6)


def test_steady_regulator():
    solution = cases.roll_autopilot().solve("linear-quadratic")
    wanted = expected("roll_autopilot")
    np.testing.assert_allclose(solution.law.gain(), [[0.5, 1.0]], rtol=1e-10)
    np.testing.assert_allclose(solution.law.cost_terms()[0], wanted["R"], rtol=1e-10)
    assert repr(solution.law) == "<LinearLaw on omega, gamma: gain [[0.5 1. ]]>"
    assert solution.law.poles() == pytest.approx(wanted["closed_loop_poles"])
    assert solution.objective == pytest.approx(wanted["J"], rel=1e-10)


def test_four_solvers_agree_on_tracking():
    model, x, u = cases.integrator()
    problem = Problem(model, duration=2.0)
    tracking = problem.integral((x - sin(model.time)) ** 2 + u**2 + 0.5 * x * u)
    problem.minimize(tracking + problem.final((x - 1) ** 2))
    exact = problem.solve("linear-quadratic").objective
    for method in ("collocation", "gradient", "newton-kantorovich"):
        assert problem.solve(method).objective == pytest.approx(exact, rel=1e-6)


def test_unreachable_linear_problems():
    model = Model("deaf")
    x = model.state("x", 1.0)
    y = model.state("y", 1.0)
    u = model.control("u")
    model.phase("motion", {"x": u, "y": y})
    for duration, error in ((np.inf, OutOfReachError), (1.0, InfeasibleError)):
        problem = Problem(model, duration=duration)
        problem.minimize(problem.integral(x**2 + y**2 + u**2))
        if duration == 1.0:
            problem.require(problem.final(y) == 0.0)
        with pytest.raises(error, match="controls cannot"):
            problem.solve("linear-quadratic")


@pytest.mark.parametrize("run", CASES["scalar_lq"]["grid_dp"]["runs"], ids=lambda x: x["points"])
def test_grid_values(run):
    span = (-2.0, 2.0, run["points"])
    method = DynamicProgramming(grid={"x": span, "u": span}, step=1 / run["steps"])
    solution = cases.scalar_lq().solve(method)
    assert solution.law.value([1.0]) == pytest.approx(run["V"], rel=1e-8)
    assert 0 < solution.objective - np.tanh(1) / 2 < 3e-3
    if run["points"] == 161:
        flight = solution.flight(feedback=True) | {"initial": {"x": -1.5}}
        assert simulate(**flight).final["x"] == pytest.approx(-1.5 / np.cosh(1), rel=0.02)


def test_grid_with_a_free_duration_and_a_few_values():
    problem = cases.bang_bang()
    problem.restrict("u", [-1.0, 0.0, 1.0])
    grid = {"x": (-0.5, 1.5, 81), "v": (-1.5, 1.5, 31)}
    solution = problem.solve(DynamicProgramming(grid=grid, step=0.1))
    assert solution.duration == pytest.approx(2.0, abs=0.21)
    assert "81 values of x" in repr(solution.law)
    assert solution.law.controls([[1.0, 0.0], [-0.4, 0.0]]).tolist() == [[-1.0], [1.0]]
    with pytest.raises(InputError, match="GB"):
        problem.solve(DynamicProgramming(grid=dict.fromkeys("xv", (0, 1, 10**5)), step=0.1))


@pytest.mark.parametrize(
    ("name", "method", "reason"),
    [
        ("quasilinear", "linear-quadratic", "not linear"),
        ("state_arc", "linear-quadratic", "path conditions"),
        ("brachistochrone", "linear-quadratic", "duration is free"),
        ("staging", "gradient", "several phases"),
        ("parameter", "gradient", "'p' is free"),
        ("goddard", "newton-kantorovich", "linear in a control"),
        ("brachistochrone", "newton-kantorovich", "does not curve upwards"),
    ],
)
def test_solvers_refuse_with_the_reason(name, method, reason):
    with pytest.raises(OutOfReachError, match=reason):
        getattr(cases, name)().solve(method)
