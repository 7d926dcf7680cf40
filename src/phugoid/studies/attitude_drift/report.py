"""The report on drift: each method's errors in time, and against the step."""

import math
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator

from phugoid.attitude import Drift
from phugoid.display import (
    COLOURS,
    INK,
    Chapter,
    Chart,
    DataTable,
    Headline,
    Report,
    logarithmic,
    thinned,
)
from phugoid.studies.attitude_drift.schema import ConingLaw, DriftScenario

_ANGLES = ("yaw", "pitch", "roll")
_EQUATIONS = {
    "quaternion": "dq/dt = ½ q ⊗ (0, ω)",
    "poisson": "dC/dt = C [ω×]",
    "euler": "d(yaw, pitch, roll)/dt = E ω",
}
_HEADLINES = 3
_PANEL_HEIGHT = 1.9
_DEGREES_AN_HOUR = math.degrees(3600)


def make_report(
    scenario: DriftScenario, drifts: dict[str, Drift], methods: dict[str, dict[str, Any]]
) -> Report:
    ranked = sorted(drifts, key=lambda name: drifts[name].max_error)
    best, worst = drifts[ranked[0]], drifts[ranked[-1]]
    lead = (
        f"Over {scenario.duration_s:g} s in steps of {scenario.step_s:g} s, {best.method} stays "
        f"within {best.max_error:.1e} rad of the true attitude"
    )
    lead += "." if best is worst else f"; {worst.method} drifts by {worst.max_error:.1e} rad."
    orders = {name: found["order"] for name, found in methods.items()}
    headlines = [
        Headline(
            name,
            f"{drifts[name].max_error:.2e} rad",
            "largest error" if orders[name] is None else f"largest error; order {orders[name]:.2f}",
        )
        for name in ranked[:_HEADLINES]
    ]
    in_time = Chart(
        "errors",
        lambda figure: _draw_errors(figure, scenario, drifts),
        "Computed less true angle. Each panel has its own scale.",
        (9.6, max(_PANEL_HEIGHT * len(drifts) + 0.6, 4.6)),
    )
    by_step = Chart(
        "error-against-step",
        lambda figure: _draw_orders(figure, scenario, methods),
        "The slope of a line is the method's order. The dashed line marks the step used above.",
    )
    history = {"time_s": best.times}
    for name, drift in drifts.items():
        history[f"{name}_error_rad"] = drift.errors
        history |= {
            f"{name}_{x}_error_rad": drift.angle_errors[:, i] for i, x in enumerate(_ANGLES)
        }
    sections = [
        Chapter("Drift", [in_time, _table(scenario, drifts, orders)]),
        Chapter("Error against step", [by_step]),
    ]
    return Report(lead, headlines, sections, data={"errors": history})


def _table(scenario: DriftScenario, drifts: dict[str, Drift], orders: dict[str, Any]) -> DataTable:
    each, rate = drifts.values(), _DEGREES_AN_HOUR / scenario.duration_s
    columns: dict[str, list[Any]] = {
        "Method": list(drifts),
        "Order": list(orders.values()),
        "Largest error (rad)": [drift.max_error for drift in each],
        "Final pitch error (rad)": [float(drift.angle_errors[-1, 1]) for drift in each],
        "Mean drift (°/h)": [rate * float(drift.errors[-1]) for drift in each],
    }
    if heading := {"quaternion": "Final |q| − 1", "poisson": "Final |CᵀC − I|"}.get(scenario.form):
        columns[heading] = [x.final_defect if x.form == scenario.form else None for x in each]
    return DataTable(
        "methods", columns, "The order compares the shortest steps that rounding does not spoil."
    )


def _conditions(scenario: DriftScenario) -> str:
    motion = scenario.motion
    if isinstance(motion, ConingLaw):
        law = [
            "Coning about x:",
            f"half-angle {math.degrees(motion.half_angle_rad):.4g}°",
            f"frequency {motion.frequency_rad_s:.4g} rad/s",
        ]
    else:
        rows = {
            "a": motion.offset_rad, "b": motion.rate_rad_s, "A": motion.amplitude_rad,
            "Ω": motion.frequency_rad_s, "φ": motion.phase_rad,
        }  # fmt: skip
        law = [
            "Each angle (rad) is",
            "a + b t + A sin(Ω t + φ)",
            "",
            " " + "".join(f"{name:>8}" for name in _ANGLES),
            *(name + "".join(f" {x:>7.4g}" for x in row) for name, row in rows.items()),
        ]
    return "\n".join(
        [
            f"{scenario.form.capitalize()} form:",
            _EQUATIONS[scenario.form],
            f"{scenario.axes.upper()} axes",
            "",
            *law,
            "",
            f"h = {scenario.step_s:g} s",
            f"T = {scenario.duration_s:g} s",
        ]
    )


def _draw_errors(figure: Figure, scenario: DriftScenario, drifts: dict[str, Drift]) -> None:
    plots, side = figure.subfigures(1, 2, width_ratios=[3, 1], squeeze=False)[0]
    panels = plots.subplots(len(drifts), sharex=True, squeeze=False)[:, 0]
    for axes, (name, drift) in zip(panels, drifts.items(), strict=True):
        sizes = abs(drift.angle_errors).max(axis=0)
        for index, angle in enumerate(_ANGLES):
            times, errors = thinned(drift.times, drift.angle_errors[:, index])
            above = 2 + int((sizes > sizes[index]).sum())  # the small are not hidden by the large
            axes.plot(times, errors, label=angle, linewidth=1.0, zorder=above)
        axes.set(title=name, ylabel="Error (rad)")
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.3g}"))
        axes.margins(x=0)
        axes.legend(loc="lower right", bbox_to_anchor=(1, 0.97), ncols=3, frameon=False)
    panels[-1].set_xlabel("Time (s)")
    plots.align_ylabels(panels)
    plots.supylabel(" ", fontsize=4)  # a subfigure has no margin of its own
    side.text(0.04, 0.96, _conditions(scenario), va="top", family="monospace", linespacing=1.6)


def _draw_orders(figure: Figure, scenario: DriftScenario, methods: dict[str, Any]) -> None:
    axes, steps = figure.subplots(), set()
    for index, (name, found) in enumerate(methods.items()):
        curve, marker = found["by_step"], "os"[index // len(COLOURS)]
        errors = np.maximum(curve["max_error_rad"], np.finfo(float).eps)
        axes.plot(curve["step_s"], errors, marker=marker, markersize=4, label=name)
        steps.update(curve["step_s"])
    logarithmic(axes, "xy")
    axes.set_xticks(sorted(steps))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.axvline(scenario.step_s, color=INK, linewidth=0.8, linestyle="--")
    axes.set(xlabel="Step (s)", ylabel="Largest error (rad)")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
