"""Answers an optimal-flight scenario."""

from dataclasses import asdict
from typing import Any

import numpy as np

from phugoid.display import Headline, Report, format_number, summary_lines
from phugoid.math import FloatArray
from phugoid.optimal import Collocation, InfeasibleError, NotConvergedError, Solution, Values
from phugoid.optimal.solvers.collocation.conflicts import LOCAL_SEARCH
from phugoid.studies.common.aircraft import vehicle_notes
from phugoid.studies.optimal_flight.problem import aircraft_of, problem_of
from phugoid.studies.optimal_flight.schema import OptimalFlightScenario
from phugoid.studies.study import Context, Findings

_KEYS = {
    "range_m": "range", "altitude_m": "altitude", "airspeed_m_s": "airspeed", "mach": "mach",
    "climb_deg": "gamma", "mass_kg": "mass", "load_factor": "load_factor", "alpha_deg": "alpha",
    "lift_coefficient": "lift_coefficient", "throttle": "throttle",
}  # fmt: skip
_PATH_POINTS = 201
# A parameter whose 1 % changes the objective by less than this many per cent is left out.
_LEAST_INFLUENCE = 1e-4
_MOST_INFLUENCES = 10


def answer(given: OptimalFlightScenario, context: Context) -> Findings:
    scenario, notes = given.with_files_read()
    model = aircraft_of(scenario)
    notes += vehicle_notes(model)
    try:
        problem = problem_of(scenario, model)
        solution = problem.solve(Collocation(tolerance=scenario.tolerance))
    except NotConvergedError as error:
        values = {"status": error.status, "conflicts": getattr(error, "conflicts", [])}
        reason = _why_not(scenario, error)
        return Findings(
            values, lambda: Report("No such flight was found."), (), notes, reason, scenario
        )
    checks = solution.report()
    times = np.linspace(0.0, solution.duration, _PATH_POINTS)
    values = {
        "status": solution.status,
        "duration_s": solution.duration,
        "fuel_kg": solution.initial["mass"] - solution.final["mass"],
        "range_m": solution.final["range"],
        "final": in_keys(solution.final),
        "arcs": [
            {"start_s": x.start, "end_s": x.end, "active": x.description} for x in solution.arcs
        ],
        "influences": _influences(solution),
        "optimality": {
            "passed": checks.passed,
            "conclusion": checks.conclusion,
            "checks": {number: asdict(check) for number, check in checks.items()},
        },
        "path": {"time_s": times} | in_keys(solution.at(times)),
    }
    notes += [checks.conclusion] * (not checks.passed)
    notes += scenario.beyond_the_data(solution["altitude"].min(), solution["altitude"].max())
    headlines = _headlines(scenario, values)

    def report() -> Report:
        from phugoid.studies.optimal_flight.report import optimal_flight_report

        return optimal_flight_report(scenario, checks, values, headlines)

    details = {"model": model, "problem": problem, "solution": solution, "report": checks}
    return Findings(values, report, summary_lines(headlines), notes, None, scenario, details)


def in_keys(values: Values) -> dict[str, FloatArray]:
    """Return the quantities that the aircraft has, in the units of their keys."""
    found = {key: values[name] for key, name in _KEYS.items() if name in values}
    return {key: np.degrees(x) if key.endswith("_deg") else x for key, x in found.items()}


def _influences(solution: Solution) -> dict[str, float]:
    """Return by how many per cent the objective changes with 1 % more of each parameter."""
    shares = {
        name: solution.sensitivity(name) * value / (solution.objective or 1.0)
        for name, value in solution.parameters.items()
        if name.startswith(("vehicle.", "start.")) and np.ndim(value) == 0 and value
    }
    if any(label.startswith("altitude") for label in solution.arcs[0].active):
        shares.pop("start.altitude_m", None)  # on a limit it can change in one direction only
    ranked = sorted(shares, key=lambda name: -abs(shares[name]))[:_MOST_INFLUENCES]
    return {name: shares[name] for name in ranked if abs(shares[name]) > _LEAST_INFLUENCE}


def _headlines(scenario: OptimalFlightScenario, values: dict[str, Any]) -> list[Headline]:
    found = {
        "least_time": ("time", f"{format_number(values['duration_s'])} s"),
        "least_fuel": ("fuel", f"{format_number(values['fuel_kg'])} kg"),
        "greatest_glide_range": ("range", f"{format_number(values['range_m'] / 1000)} km"),
    }
    label, best = found.pop(scenario.goal)
    if values["fuel_kg"] < 1e-9 * values["final"]["mass_kg"]:
        found.pop("least_fuel", None)
    passed = values["optimality"]["passed"]
    return [
        Headline(f"{scenario.goal.partition('_')[0].capitalize()} {label}", best),
        *(Headline(label.capitalize(), value) for label, value in found.values()),
        Headline(
            "Conditions of optimality",
            "met" if passed else "not met",
            "",
            "pass" if passed else "fail",
        ),
    ]


def _why_not(scenario: OptimalFlightScenario, error: NotConvergedError) -> str:
    if isinstance(error, InfeasibleError):
        return str(error).replace(LOCAL_SEARCH, "")
    reason = f"The search for the best flight ended as {error.status!r}."
    if any(table.interpolation == "linear" for table in scenario.vehicle.tables):
        return f'{reason} It needs smooth slopes: give each table interpolation = "smooth".'
    advice = "Check the vehicle's numbers, narrow [limits], "
    if scenario.throttle is None and scenario.goal != "greatest_glide_range":
        advice += "fix the throttle, as with throttle = 1, "
    return (
        f"{reason} The end may be barely in reach, or the best flight may pitch up and down "
        f"without end to shed energy. {advice}or loosen tolerance."
    )
