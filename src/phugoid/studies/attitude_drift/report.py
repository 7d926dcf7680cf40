"""The report on drift: each method's errors in time, and against the step."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

from phugoid.attitude import Drift, DriftByStep, draw_angle_errors, draw_errors_by_step
from phugoid.display import Chapter, Chart, DataTable, Headline, Report
from phugoid.math import FloatArray
from phugoid.studies.attitude_drift.schema import ConingLaw, DriftScenario, HarmonicLaw

_ANGLES = ("yaw", "pitch", "roll")
_EQUATIONS = {
    "quaternion": "dq/dt = ½ q ⊗ (0, ω)",
    "poisson": "dC/dt = C [ω×]",
    "euler": "d(yaw, pitch, roll)/dt = E ω",
}
_DEFECT_HEADINGS = {"quaternion": "Final |q| − 1", "poisson": "Final |CᵀC − I|"}
_HEADLINES = 3
_PANEL_HEIGHT = 1.9  # inches
_DEGREES_AN_HOUR = math.degrees(3600)  # in 1 rad/s


def make_report(scenario: DriftScenario, methods: Mapping[str, DriftByStep]) -> Report:
    drifts = {name: by_step.drift for name, by_step in methods.items()}
    ranked = sorted(methods.values(), key=lambda by_step: by_step.drift.max_error)
    in_time = Chart(
        "errors",
        partial(draw_angle_errors, drifts=drifts, side_note=_conditions(scenario)),
        "Computed less true angle. Each panel has its own scale.",
        (9.6, max(_PANEL_HEIGHT * len(drifts) + 0.6, 4.6)),
    )
    against_step = Chart(
        "error-against-step",
        partial(draw_errors_by_step, methods=methods, marked_step=scenario.step_s),
        "The slope of a line is the method's order. The dashed line marks the step used above.",
    )
    return Report(
        lead=_lead(scenario, best=ranked[0].drift, worst=ranked[-1].drift),
        headlines=[_headline(by_step) for by_step in ranked[:_HEADLINES]],
        chapters=[
            Chapter("Drift", [in_time, _table(scenario, methods)]),
            Chapter("Error against step", [against_step]),
        ],
        data={"errors": _history(drifts)},
    )


def summary_line(by_step: DriftByStep) -> str:
    """Say in a line how a method did."""
    line = f"largest error {by_step.drift.max_error:.3e} rad"
    if by_step.order is not None:
        line += f", order {by_step.order:.2f}"
    return line


def _lead(scenario: DriftScenario, best: Drift, worst: Drift) -> str:
    on_the_best = (
        f"Over {scenario.duration_s:g} s in steps of {scenario.step_s:g} s, {best.method} stays "
        f"within {best.max_error:.1e} rad of the true attitude"
    )
    if best is worst:
        return f"{on_the_best}."
    return f"{on_the_best}; {worst.method} drifts by {worst.max_error:.1e} rad."


def _headline(by_step: DriftByStep) -> Headline:
    note = "largest error"
    if by_step.order is not None:
        note += f"; order {by_step.order:.2f}"
    return Headline(by_step.drift.method, f"{by_step.drift.max_error:.2e} rad", note)


def _table(scenario: DriftScenario, methods: Mapping[str, DriftByStep]) -> DataTable:
    drifts = [by_step.drift for by_step in methods.values()]
    to_mean_drift = _DEGREES_AN_HOUR / scenario.duration_s
    columns: dict[str, list[Any]] = {
        "Method": list(methods),
        "Order": [by_step.order for by_step in methods.values()],
        "Largest error (rad)": [drift.max_error for drift in drifts],
        "Final pitch error (rad)": [float(drift.angle_errors[-1, 1]) for drift in drifts],
        "Mean drift (°/h)": [to_mean_drift * float(drift.errors[-1]) for drift in drifts],
    }
    if scenario.form in _DEFECT_HEADINGS:
        columns[_DEFECT_HEADINGS[scenario.form]] = [
            drift.final_defect if drift.form == scenario.form else None for drift in drifts
        ]
    return DataTable(
        "methods", columns, "The order compares the shortest steps that rounding does not spoil."
    )


def _history(drifts: Mapping[str, Drift]) -> dict[str, FloatArray]:
    columns = {"time_s": next(iter(drifts.values())).times}
    for name, drift in drifts.items():
        columns[f"{name}_error_rad"] = drift.errors
        for index, angle in enumerate(_ANGLES):
            columns[f"{name}_{angle}_error_rad"] = drift.angle_errors[:, index]
    return columns


def _conditions(scenario: DriftScenario) -> str:
    """State the experiment in short lines, to stand beside its picture."""
    lines = [
        f"{scenario.form.capitalize()} form:",
        _EQUATIONS[scenario.form],
        f"{scenario.axes.upper()} axes",
        "",
        *_law_lines(scenario.motion),
        "",
        f"h = {scenario.step_s:g} s",
        f"T = {scenario.duration_s:g} s",
    ]
    return "\n".join(lines)


def _law_lines(law: HarmonicLaw | ConingLaw) -> list[str]:
    if isinstance(law, ConingLaw):
        return [
            "Coning about x:",
            f"half-angle {math.degrees(law.half_angle_rad):.4g}°",
            f"frequency {law.frequency_rad_s:.4g} rad/s",
        ]
    rows = {
        "a": law.offset_rad,
        "b": law.rate_rad_s,
        "A": law.amplitude_rad,
        "Ω": law.frequency_rad_s,
        "φ": law.phase_rad,
    }
    lines = ["Each angle (rad) is", "a + b t + A sin(Ω t + φ)", ""]
    lines.append(" " + "".join(f"{angle:>8}" for angle in _ANGLES))
    for symbol, row in rows.items():
        lines.append(symbol + "".join(f" {number:>7.4g}" for number in row))
    return lines
