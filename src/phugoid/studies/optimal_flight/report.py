"""The report of an optimal flight: the path, how to fly it, and the evidence for it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from phugoid.display import Chapter, Chart, DataTable, Headline, Report, format_number
from phugoid.math import FloatArray
from phugoid.optimal import (
    OptimalityReport,
    Panel,
    Solution,
    Values,
    arcs_table,
    drawing_times,
    evidence_chapter,
    panel_chart,
    vertical_plane_chart,
)
from phugoid.studies.optimal_flight.schema import OptimalFlightScenario

# The model's quantity behind each key of the result.
_QUANTITIES = {
    "range_m": "range",
    "altitude_m": "altitude",
    "airspeed_m_s": "airspeed",
    "mach": "mach",
    "climb_deg": "gamma",
    "mass_kg": "mass",
    "load_factor": "load_factor",
    "alpha_deg": "alpha",
    "lift_coefficient": "lift_coefficient",
    "throttle": "throttle",
}
_PANEL_TITLES = {
    "altitude_m": "Altitude, m",
    "airspeed_m_s": "Airspeed, m/s",
    "climb_deg": "Climb angle, °",
    "load_factor": "Load factor",
    "alpha_deg": "Angle of attack, °",
    "lift_coefficient": "Lift coefficient",
    "throttle": "Throttle",
    "mass_kg": "Mass, kg",
}
_GOAL_LABELS = {
    "least_time": "Least time",
    "least_fuel": "Least fuel",
    "greatest_glide_range": "Greatest range",
}
_LEADS = {
    "least_time": "The quickest flight to {end} takes {best}.",
    "least_fuel": "The thriftiest flight to {end} burns {best}.",
    "greatest_glide_range": "The longest glide down to {end} covers {best}.",
}


def in_keys(values: Values) -> dict[str, FloatArray]:
    """Return the quantities that the aircraft has, in the units of their keys."""
    found = {key: values[name] for key, name in _QUANTITIES.items() if name in values}
    return {key: np.degrees(x) if key.endswith("_deg") else x for key, x in found.items()}


def headlines_of(scenario: OptimalFlightScenario, values: Mapping[str, Any]) -> list[Headline]:
    """Return the goal's figure, then the other two, then whether the checks pass."""
    by_goal = {
        "least_time": Headline("Time", f"{format_number(values['duration_s'])} s"),
        "least_fuel": Headline("Fuel", f"{format_number(values['fuel_kg'])} kg"),
        "greatest_glide_range": Headline("Range", f"{format_number(values['range_m'] / 1000)} km"),
    }
    best = Headline(_GOAL_LABELS[scenario.goal], by_goal.pop(scenario.goal).value)
    if values["fuel_kg"] < 1e-9 * values["final"]["mass_kg"]:  # none is burnt, but for round-off
        by_goal.pop("least_fuel", None)
    if values["optimality"]["passed"]:
        optimality = Headline("Conditions of optimality", "met", "", "pass")
    else:
        optimality = Headline("Conditions of optimality", "not met", "", "fail")
    return [best, *by_goal.values(), optimality]


def optimal_flight_report(
    scenario: OptimalFlightScenario,
    solution: Solution,
    checks: OptimalityReport,
    values: Mapping[str, Any],
) -> Report:
    headlines = headlines_of(scenario, values)
    best = headlines[0]
    chapters = [
        Chapter("Path", [vertical_plane_chart(solution)]),
        Chapter("How to fly it", [_histories(solution), arcs_table(solution)]),
    ]
    if influences := values["influences"]:
        columns = {
            "1 % more of": list(influences),
            f"changes the {best.label.lower()} by, %": list(influences.values()),
        }
        caption = "From the costates, and so for the best flight of the changed aircraft."
        chapters.append(Chapter("What matters most", [DataTable("influences", columns, caption)]))
    chapters.append(evidence_chapter(checks))
    final = values["final"]
    end = f"{final['altitude_m']:.0f} m and {final['airspeed_m_s']:.1f} m/s"
    lead = _LEADS[scenario.goal].format(end=end, best=best.value)
    data = {"programme": {"time_s": solution.times} | in_keys(solution.history)}
    return Report(f"{lead} {checks.conclusion}", headlines, chapters, data)


def _histories(solution: Solution) -> Chart:
    """Return a panel for each quantity that changes along the path."""
    times = drawing_times(solution)
    curves = in_keys(solution.at(times))
    panels = [
        Panel(title, {key: curves[key]})
        for key, title in _PANEL_TITLES.items()
        if key in curves and np.ptp(curves[key]) > 1e-6 * curves[key].max()
    ]
    return panel_chart("histories", solution, times, panels)
