"""The default solver against closed forms and published figures, each from its plain guess."""

import numpy as np
import pytest
from optimal import cases
from optimal.cases import CASES

from phugoid import InputError, Model, ModelError, simulate, sweep
from phugoid.optimal import Collocation, InfeasibleError, NotConvergedError, Problem


def solved(name):
    solution = getattr(cases, name)().solve()
    assert solution.status == "solved"
    return solution, CASES[name]["expected"], CASES[name]["rtol"]


def costates(values):
    return list(values.costates.values())


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("brachistochrone", "tf"), ("winged_ascent", "v_final"), ("lq_general", "J"),
        ("state_arc", "J"), ("mixed_arc", "J"), ("parameter", "J"), ("bang_bang", "J"),
        ("staging", "v_final"), ("scalar_lq", "J"), ("quasilinear", "J"), ("gradient_stop", "tf"),
        ("bryson_denham", "J"), ("goddard", "h_final"), ("hang_glider", "x_final"),
        ("climb_smooth", "tf"), ("climb_tables", "tf"),
    ],
)  # fmt: skip
def test_reference_problem_is_solved_and_passes_its_report(name, key):
    solution, expected, rtol = solved(name)
    assert solution.objective == pytest.approx(expected[key], rel=rtol)
    if "tf" in expected:
        assert solution.duration == pytest.approx(expected["tf"], rel=rtol)
    if "costate_initial" in expected:
        wanted = np.ravel(expected["costate_initial"])
        assert costates(solution.initial) == pytest.approx(wanted, rel=1e-3, abs=1e-6)
    if "m_final" in expected:
        assert solution.final["m"] == pytest.approx(expected["m_final"], rel=rtol)
    if name not in ("climb_tables", "gradient_stop", "quasilinear", "lq_general"):
        report = solution.report()
        assert report.passed, report


def test_goddard_is_cured_of_chatter():
    solution, expected, _ = solved("goddard")
    assert -0.1 < solution.objective - 18550.872 < 0.02
    assert [arc.description for arc in solution.arcs] == ["T <= 193.044", "T singular", "T >= 0"]
    singular = solution.arcs[1]
    wanted = expected["singular_entry_time"], expected["singular_exit_time"]
    assert (singular.start, singular.end) == pytest.approx(wanted, abs=1e-3)


def test_chatter_beats_the_true_optimum_and_fails_the_report():
    solution = cases.goddard().solve(Collocation(intervals=60, refine=False, cure_chatter=False))
    assert solution.status == "unrefined"
    assert solution.objective == pytest.approx(18573.1, abs=3)  # chatter has many local optima
    assert {"1", "10"} <= set(solution.report().failed)


def test_state_constraints_report_their_junctions():
    solution, expected, _ = solved("state_arc")
    (contact,) = solution.report().contacts
    wanted = expected["entry_time"], expected["exit_time"]
    assert (contact.entry, contact.exit) == pytest.approx(wanted, abs=1e-4)
    assert solution.at(2.0).multipliers["x >= 0.6"] == pytest.approx(0.6, rel=1e-3)
    (contact,) = cases.bryson_denham().solve().report().contacts
    assert (contact.order, contact.entry, contact.exit) == pytest.approx(
        (2, 1 / 3, 2 / 3), abs=1e-3
    )
    assert (contact.entry_jump, contact.exit_jump) == pytest.approx((18, 18), rel=1e-3)
    (touch,) = cases.bryson_denham(0.2).solve().report().contacts
    assert (touch.entry, touch.exit, touch.entry_jump) == pytest.approx((0.5, 0.5, 9.6), rel=1e-3)
    for other in CASES["bryson_denham"]["expected"]["other_limits"]:
        assert cases.bryson_denham(other["l"]).solve().objective == pytest.approx(other["J"])


def test_costate_jumps_at_staging():
    solution, expected, _ = solved("staging")
    before, after = (solution.at(solution.phase_times[1], phase=k) for k in (0, 1))
    assert (before["m"], after["m"]) == pytest.approx((expected["m_before"], 0.2), rel=1e-5)
    assert (before.costates["m"], after.costates["m"]) == pytest.approx((-11 / 3, -5), rel=1e-3)
    assert solution.simulate().final["v"] == pytest.approx(expected["v_final"], rel=1e-6)


@pytest.mark.parametrize(
    ("name", "objective"),
    [
        ("thrust_direction", 5.0), ("dido", np.pi / 6 - np.sqrt(3) / 4),
        ("periodic_tracking", np.pi / 2), ("speed_limit", 5.0), ("singular_regulator", 1 / 3),
        ("catalyst_mixing", -0.048055685), ("orbit_raising", 1.525278),
    ],
)  # fmt: skip
def test_other_kinds_of_problem(name, objective):
    assert getattr(cases, name)().solve().objective == pytest.approx(objective, rel=2e-6)


@pytest.mark.parametrize("seed", range(4))
def test_units_do_not_matter(seed):
    metre, second = 10.0 ** np.random.default_rng(seed).uniform(-6, 6, 2)
    duration = cases.brachistochrone(metre, second).solve().duration
    assert duration / second == pytest.approx(1.801603122453, rel=1e-8)


def test_sensitivities_and_multipliers_follow_the_closed_form():
    solution = cases.brachistochrone().solve()
    assert solution.sensitivity("g") == pytest.approx(-solution.duration / 2 / 9.80665)
    assert solution.multipliers["final(x) == 10"] == pytest.approx(solution.sensitivity("x"))
    assert solution.history.hamiltonian == pytest.approx(-1.0, abs=1e-3)
    assert cases.parameter().solve().parameters["p"] == pytest.approx(0.5)


def test_a_programme_is_simulated_swept_and_used_as_a_guess():
    problem = cases.brachistochrone()
    solution = problem.solve()
    run = simulate(problem.model, until=solution.end_time, controls=solution.controls)
    assert (run.final["x"], run.final["y"]) == pytest.approx((10.0, 5.0), abs=1e-5)
    runs = sweep(samples={"g": 9.80665 * np.array([1.0, 1.1])}, **solution.flight())
    assert runs.final["x"] == pytest.approx([10.0, 11.0], abs=1e-5)
    problem._declaration.guesses.clear()
    problem.guess(run)
    assert problem.solve().duration == pytest.approx(solution.duration)


def test_phases_change_at_an_event_of_the_model():
    solution = cases.two_stage_rocket().solve()
    speed = 200 * np.log(2) - 100 / 3
    height = 200 / 0.3 * (1 - np.log(2)) - 5 * (10 / 3) ** 2 + speed**2 / 20
    assert solution.objective == pytest.approx(height, rel=1e-6)
    final = solution.simulate().final
    assert (final["h"], final["m"]) == pytest.approx((height, 0.7), rel=1e-6)


def test_an_event_left_out_of_the_problem_is_not_ignored():
    problem = cases.brachistochrone()
    problem.model.event("floor", problem.model["y"] - 4.9, direction="falling", then="stop")
    with pytest.raises(NotConvergedError, match="sets off the model's event 'floor'"):
        problem.solve()


def test_an_infeasible_problem_names_the_conflict():
    model, x, v, _ = cases.double_integrator((0.0, 0.0), (-1.0, 1.0))
    problem = Problem(model, duration=(0.0, 3.0))
    problem.require(problem.final(x) == 4.0, v <= 1.0, x >= -7.0)
    problem.minimize(problem.duration)
    with pytest.raises(InfeasibleError) as caught:
        problem.solve()
    assert {"final(x) == 4", "v <= 1", "duration <= 3"} <= set(caught.value.conflicts)
    assert "x >= -7" not in caught.value.conflicts
    assert caught.value.last.status == "infeasible"
    problem.require(problem.final(v) == 2.0)
    with pytest.raises(InfeasibleError, match=r"final\(v\) == 2 contradicts v <= 1"):
        problem.solve()


def test_failures_are_never_returned():
    with pytest.raises(NotConvergedError, match="no bound"):
        cases.conjugate(3.3).solve()  # its guess is a saddle
    with pytest.raises(NotConvergedError, match="above the tolerance") as caught:
        cases.hang_glider().solve(Collocation(passes=1))
    assert caught.value.last.status == "inaccurate"


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda p, x, u: p.solve(), "Say what to optimise"),
        (lambda p, x, u: p.minimize(x), "changes along the path"),
        (lambda p, x, u: p.final(u), "holds a control"),
        (lambda p, x, u: p.require((x > 0) & (x < 1)), "Give a range as two"),
        (lambda p, x, u: p.require(x <= np.nan), "finite number"),
        (lambda p, x, u: p.guess(xx=1.0), "Did you mean 'x'"),
        (lambda p, x, u: p.guess(duration=-1.0), "cannot be"),
        (lambda p, x, u: p.solve("colocation"), "Did you mean 'collocation'"),
        (lambda p, x, u: Problem(p.model, duration=(2, 1)), "least, greatest"),
        (lambda p, x, u: Collocation(degree=1.5), "whole number"),
        (lambda p, x, u: cases.penalty().solve(Collocation(ipopt={"speed": 1})), "option: speed"),
        (lambda p, x, u: cases.penalty().solve().at(0.5, phase=1), "from 0 to 0"),
        (lambda p, x, u: (p.minimize(p.duration), p.add_phase(duration=1)), "Add all phases"),
        (lambda p, x, u: (p.minimize(p.integral(1 / (x - 1))), p.solve()), "At the guess"),
    ],
)
def test_misuse_is_explained(misuse, message):
    model, x, u = cases.integrator()
    with pytest.raises(InputError, match=message):
        misuse(Problem(model, duration=1.0), x, u)


def test_another_models_symbol_is_refused():
    problem = cases.scalar_lq()
    problem.require(problem.model["x"] <= Model().parameter("stranger", 1.0))
    with pytest.raises(ModelError, match="stranger"):
        problem.solve()
