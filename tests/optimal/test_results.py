"""What all results have in common: symbols for names, dotted paths, tables, copies and pickles."""

import copy
import math
import pickle

import numpy as np
import pytest
from optimal import cases

from phugoid import InputError
from phugoid.aircraft import Start, Vehicle, point_mass
from phugoid.optimal import (
    Collocation,
    DynamicProgramming,
    InfeasibleError,
    NotConvergedError,
    Problem,
    Shooting,
    vertical_plane_problem,
)

COPIERS = pytest.mark.parametrize(
    "copier", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))], ids=["copy", "pickle"]
)


@pytest.fixture(scope="module")
def slide():
    return cases.brachistochrone().solve()


def test_a_problem_takes_names_and_symbols_alike():
    model, x, u = cases.integrator()
    weight = model.parameter("weight", 5.0)
    idle = model.control("idle")
    problem = Problem(
        model, duration=0.5, initial={x: 2.0}, parameters={weight: 1.0}, controls={idle: 0.25}
    )
    second = problem.add_phase(duration=0.5, jump={x: x}, controls={idle: 0.75})
    problem.minimize(problem.integral(weight * x**2 + u**2))
    problem.guess({x: (2.0, 1.0)})
    second.guess({u: -0.5})
    solution = problem.solve()
    assert solution.objective == pytest.approx(4 * np.tanh(1))
    assert solution.at([0.25, 0.75])[idle].tolist() == [0.25, 0.75]
    assert solution.parameters[weight] == 1.0
    assert solution.sensitivity(x) == solution.sensitivity("x") == pytest.approx(4 * np.tanh(1))


def test_end_values_and_integrals_take_names():
    model, _, u = cases.integrator(0.0)
    problem = Problem(model, duration=1.0)
    problem.require(problem.final("x") - problem.initial("x") == 2.0)
    problem.minimize(problem.integral(u**2) + problem.integral("u"))
    assert problem.solve().objective == pytest.approx(4.0 + 2.0)


def test_solvers_take_symbols():
    problem = cases.scalar_lq()
    x = problem.model["x"]
    u = problem.model["u"]
    shot = problem.solve(Shooting(start={x: (0.7, 0.0)}))
    grid = problem.solve(DynamicProgramming(grid={x: (0, 1, 41), u: (-1, 0, 21)}, step=0.1))
    assert shot.objective == pytest.approx(np.tanh(1) / 2, rel=1e-9)
    assert grid.objective == pytest.approx(np.tanh(1) / 2, rel=0.01)


def test_a_solution_is_read_by_name_or_symbol(slide):
    v = slide.model["v"]
    theta = slide.model["theta"]
    assert slide[v].tolist() == slide["v"].tolist() == slide.get(v).tolist()
    assert slide["v"][0] == 0.0
    assert (v in slide, "v" in slide, "w" in slide) == (True, True, False)
    assert slide.get("w", 7) == 7
    assert slide.final.costates[v] == slide.final.costates["v"]
    assert slide.at(1.0).switching[theta] == pytest.approx(0.0, abs=1e-4)
    assert [axes.get_title("left") for axes in slide.plot([v, "x"]).axes] == ["v", "x"]
    with pytest.raises(InputError, match="no quantity named 'w'"):
        slide["w"]


def test_a_report_is_read_by_number_or_path(slide):
    report = slide.report()
    assert report["9a.verdict"] == report.get("9a").verdict == "pass"
    assert report[np.int64(5)] is report["5"] is report.get(5)
    assert (5 in report, "9a.note" in report, 15 in report) == (True, True, False)
    assert report.get("9a.colour") is None


def test_values_make_a_table(slide):
    assert slide.at([0.5, 1.0]).to_frame().equals(slide.to_frame([0.5, 1.0]))
    assert slide.final.to_frame()["x"].tolist() == pytest.approx([10.0])


def test_numpy_integers_count_as_integers(slide):
    options = Collocation(intervals=np.int64(8), degree=np.int32(4))
    assert cases.brachistochrone().solve(options).duration == pytest.approx(slide.duration)
    assert slide.at(1.0, phase=np.int64(0))["v"] == slide.at(1.0)["v"]


@COPIERS
def test_a_copied_solution_still_works(copier):
    solution = cases.two_stage_rocket().solve()
    middle = solution.at(1.0)
    twin, twin_middle, twin_report = copier((solution, middle, solution.report()))
    assert twin_middle.costates == pytest.approx(middle.costates)
    assert twin.at(2.0)["h"] == pytest.approx(solution.at(2.0)["h"])
    assert twin.sensitivity("m") == pytest.approx(solution.sensitivity("m"))
    assert twin.report().failed == twin_report.failed
    assert twin.simulate().final["h"] == pytest.approx(solution.objective, rel=1e-6)


@COPIERS
def test_a_copied_problem_keeps_its_labels_and_is_solved(copier):
    problem = copier(cases.scalar_lq())
    problem.require(problem.final("x") == 0.0)
    solution = problem.solve()
    assert solution.objective == pytest.approx(1 / np.tanh(1) / 2)
    assert "final(x) == 0" in solution.multipliers


@COPIERS
@pytest.mark.parametrize(
    "method",
    ["linear-quadratic", DynamicProgramming(grid={"x": (0, 1, 41), "u": (-1, 0, 21)}, step=0.1)],
    ids=["linear", "grid"],
)
def test_a_copied_law_still_works(method, copier):
    solution = cases.scalar_lq().solve(method)
    twin = copier(solution)
    assert twin.law.controls([0.5], 0.3) == pytest.approx(solution.law.controls([0.5], 0.3))
    assert twin.simulate(feedback=True).final["x"] == pytest.approx(1 / np.cosh(1), rel=0.05)


@COPIERS
def test_errors_carry_their_best_attempt(copier):
    model, x, u = cases.integrator(0.0, bounds=(-1.0, 1.0))
    problem = Problem(model, duration=1.0)
    problem.require(problem.final(x) == 2.0)
    problem.minimize(problem.integral(u**2))
    with pytest.raises(InfeasibleError) as infeasible:
        problem.solve()
    with pytest.raises(NotConvergedError) as unfinished:
        cases.brachistochrone().solve(Collocation(intervals=2, passes=1))
    for error in (copier(infeasible.value), copier(unfinished.value)):
        assert error.best is error.last
        assert error.best.status == error.status
    error = copier(infeasible.value)
    assert error.best.final["x"] == pytest.approx(1.0)
    assert error.conflicts[0] == "final(x) == 2"


@pytest.fixture(scope="module")
def glider():
    coefficients = {"CD_0": 0.02, "CD_CL2": 0.02}
    vehicle = Vehicle(
        mass_kg=400, area_m2=10, coefficients=coefficients, lift_coefficient_range=[0, 1.5]
    )
    start = Start(altitude_m=100, airspeed_m_s=25.4, climb_deg=-2.29)
    return point_mass(vehicle, form="vertical_plane", events=False, start=start)


def test_a_glide_is_posed_from_python(glider):
    problem = vertical_plane_problem(
        glider,
        "greatest_glide_range",
        final_altitude=10,
        final_gamma=math.radians(-2.29),
        limits={glider["airspeed"]: (20.0, 30.0)},
    )
    solution = problem.solve()
    assert solution.objective == pytest.approx(90 * 25, rel=1e-3)
    assert "airspeed ≤ 30 m/s" in solution.final.multipliers


@pytest.mark.parametrize(
    ("goal", "options", "message"),
    [
        ("least_tim", {}, "Did you mean 'least_time'"),
        ("least_time", {"final_airspeed": 20, "final_mach": 0.1}, "not both"),
        ("greatest_glide_range", {"throttle": 0.5}, "closed in a glide"),
    ],
)
def test_a_faulty_glide_is_refused(glider, goal, options, message):
    with pytest.raises(InputError, match=message):
        vertical_plane_problem(glider, goal, final_altitude=10, **options)


def test_a_climb_needs_an_aircraft_in_a_vertical_plane():
    with pytest.raises(InputError, match="must come from point_mass"):
        vertical_plane_problem(cases.integrator()[0], "least_time", final_altitude=10)
