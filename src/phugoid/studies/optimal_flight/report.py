"""The report of an optimal flight: the path, how to fly it, and the evidence for it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from phugoid.display import BLUE, INK, MUTED, Chapter, Chart, DataTable, Headline, Report
from phugoid.math import FloatArray
from phugoid.optimal import OptimalityReport, Solution
from phugoid.optimal.results.figures import (
    Panel,
    arcs_table,
    chart_of,
    curve_times,
    evidence_section,
)
from phugoid.studies.optimal_flight.answer import in_keys
from phugoid.studies.optimal_flight.schema import OptimalFlightScenario
from phugoid.world.atmosphere import STANDARD_GRAVITY

_PANELS = {
    "altitude_m": "Altitude, m",
    "airspeed_m_s": "Airspeed, m/s",
    "climb_deg": "Climb angle, °",
    "load_factor": "Load factor",
    "alpha_deg": "Angle of attack, °",
    "lift_coefficient": "Lift coefficient",
    "throttle": "Throttle",
    "mass_kg": "Mass, kg",
}
_LEADS = {
    "least_time": "The quickest flight to {} takes {}.",
    "least_fuel": "The thriftiest flight to {} burns {}.",
    "greatest_glide_range": "The longest glide down to {} covers {}.",
}


def optimal_flight_report(
    scenario: OptimalFlightScenario,
    checks: OptimalityReport,
    values: Mapping[str, Any],
    headlines: list[Headline],
) -> Report:
    solution, final = checks.solution, values["final"]
    caption = (
        "Along each grey line the energy is constant: height can be traded for speed at no cost."
    )
    path = Chart("path", lambda figure: _draw_path(figure, solution), caption, (9.0, 3.9))
    sections = [
        Chapter("Path", [path]),
        Chapter("How to fly it", [chart_of("histories", solution, _panels), arcs_table(solution)]),
    ]
    if influences := values["influences"]:
        columns = {
            "1 % more of": list(influences),
            f"changes the {headlines[0].label.lower()} by, %": list(influences.values()),
        }
        caption = "From the costates, and so for the best flight of the changed aircraft."
        sections.append(Chapter("What matters most", [DataTable("influences", columns, caption)]))
    end = f"{final['altitude_m']:.0f} m and {final['airspeed_m_s']:.1f} m/s"
    lead = f"{_LEADS[scenario.goal].format(end, headlines[0].value)} {checks.conclusion}"
    history = solution.history
    data = {"programme": {"time_s": history.time} | in_keys(history)}
    return Report(lead, headlines, [*sections, evidence_section(checks)], data)


def _panels(solution: Solution, times: FloatArray) -> list[Panel]:
    curves = in_keys(solution.at(times))
    steady = [key for key, values in curves.items() if np.ptp(values) <= 1e-6 * values.max()]
    return [
        Panel(title, {key: curves[key]})
        for key, title in _PANELS.items()
        if key in curves and key not in steady
    ]


def _draw_path(figure: Figure, solution: Solution) -> None:
    path = in_keys(solution.at(curve_times(solution)))
    side, energy = figure.subplots(1, 2, sharey=True)
    for axes, across, title, label in (
        (side, path["range_m"] / 1000, "From the side", "range, km"),
        (energy, path["airspeed_m_s"], "Height against speed", "airspeed, m/s"),
    ):
        axes.plot(across, path["altitude_m"], color=BLUE)
        axes.plot(across[0], path["altitude_m"][0], "o", color=INK, label="start")
        axes.plot(
            across[-1], path["altitude_m"][-1], "s", color=INK, markerfacecolor="white", label="end"
        )
        axes.set(title=title, xlabel=label)
    side.set_ylabel("altitude, m")
    side.legend()
    speeds, heights = np.meshgrid(np.linspace(*energy.get_xlim()), np.linspace(*energy.get_ylim()))
    levels = heights + speeds**2 / (2 * STANDARD_GRAVITY)
    energy.contour(speeds, heights, levels, 12, colors=MUTED, linewidths=0.4, zorder=1)
    energy.grid(False)
