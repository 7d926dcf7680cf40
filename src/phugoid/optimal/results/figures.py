"""Pictures of an optimal path, and of the evidence that it is optimal."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from phugoid.display import (
    AMBER,
    GREEN,
    GREY,
    MUTED,
    PURPLE,
    RED,
    SKY,
    Chapter,
    Chart,
    DataTable,
    Headline,
    Report,
    Text,
    format_number,
    notebook_html,
    show_figure,
)
from phugoid.errors import unknown_name
from phugoid.math import FloatArray

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from phugoid.optimal import OptimalityReport, Solution

_CURVE_POINTS = 1200
_MOST_PANELS, _MOST_ARCS = 12, 40
# H is drawn over at least this share of its size, so that rounding does not look like a signal.
_LEAST_SPAN = 0.02


class Panel(NamedTuple):
    """Curves by label. ``span`` is the least height of the axis; ``zero`` marks that level."""

    title: str
    curves: Mapping[str, FloatArray]
    span: float = 0.0
    zero: bool = False


def curve_times(solution: Solution) -> FloatArray:
    """Return times close enough to draw a path smoothly, with one just after each junction."""
    junctions = np.array([arc.start for arc in solution.arcs[1:]]) + 1e-9 * solution.duration
    even = np.linspace(solution.start_time, solution.end_time, _CURVE_POINTS)
    return np.unique(np.concatenate([even, solution.times, junctions]))


def size_for(panels: int) -> tuple[float, float]:
    return 9.0, 0.9 + 1.7 * (panels if panels <= 2 else math.ceil(panels / 2))


def draw_panels(
    figure: Figure, solution: Solution, times: FloatArray, panels: Sequence[Panel]
) -> None:
    """Draw panels against time, with each kind of arc shaded in a colour of its own."""
    from matplotlib.patches import Patch

    arcs = [arc for arc in solution.arcs[:_MOST_ARCS] if arc.description != "free"]
    arcs = [arc for arc in arcs if arc.end - arc.start > 1e-3 * solution.duration]
    colours = AMBER, GREEN, PURPLE, SKY, RED, GREY
    kinds = dict(zip(dict.fromkeys(arc.description for arc in arcs), colours, strict=False))
    columns, axes = 1 if len(panels) <= 2 else 2, None
    for number, panel in enumerate(panels, start=1):
        axes = figure.add_subplot(math.ceil(len(panels) / columns), columns, number, sharex=axes)
        lines = [axes.plot(times, values)[0] for values in panel.curves.values()]
        axes.set_title(panel.title)
        if len(lines) > 1:
            axes.legend(lines, list(panel.curves), ncols=4)
        if panel.zero:
            axes.axhline(0.0, color=MUTED, linewidth=0.8)
        low, high = axes.get_ylim()
        if (span := max(panel.span, 1e-6 * abs(high))) > high - low:
            axes.set_ylim((low + high - span) / 2, (low + high + span) / 2)
        for arc in (arc for arc in arcs if arc.description in kinds):
            axes.axvspan(arc.start, arc.end, color=kinds[arc.description], alpha=0.14, linewidth=0)
        for time in solution.phase_times[1:-1]:
            axes.axvline(time, color=MUTED, linewidth=0.7, linestyle=":")
        axes.set_xlim(solution.start_time, solution.end_time)
        if number > len(panels) - columns:
            axes.set_xlabel("time, s")
    if kinds:
        patches = [Patch(color=colour, alpha=0.3, linewidth=0) for colour in kinds.values()]
        across = max(1, min(len(kinds), 110 // (6 + max(map(len, kinds)))))
        figure.legend(patches, list(kinds), loc="outside lower center", ncols=across, frameon=False)


def path_panels(
    solution: Solution, times: FloatArray, names: Sequence[str] | str | None = None
) -> list[Panel]:
    quantities, values = solution.quantities, solution.at(times)
    if names is None:
        names = [x.name for x in quantities.quantities if x.kind in ("state", "control")]
        names = names[:_MOST_PANELS]
    panels = []
    for name in [names] if isinstance(names, str) else names:
        if name not in quantities:
            raise unknown_name("quantity", name, quantities)
        unit = quantities[name].quantity.unit
        curves = {label: values[label] for label in quantities.labels[quantities[name].span]}
        panels.append(Panel(f"{name}, {unit}" if unit else name, curves))
    return panels


def evidence_panels(solution: Solution, times: FloatArray) -> list[Panel]:
    values, scales, history = solution.at(times), solution.scales, solution.history
    panels = [
        Panel(f"Costate of {label}", {label: costate}, _LEAST_SPAN * size)
        for (label, costate), size in zip(values.costates.items(), scales.costates, strict=True)
    ][: _MOST_PANELS - 4]

    def at_nodes(series: FloatArray) -> FloatArray:  # where the conditions are imposed and tested
        return np.asarray(np.interp(times, history.time[1:], series[1:]))

    panels.append(
        Panel("Hamiltonian", {"H": at_nodes(history.hamiltonian)}, _LEAST_SPAN * scales.hamiltonian)
    )
    for label, series in list(history.switching.items())[:3]:
        span = _LEAST_SPAN * scales.hamiltonian / (np.abs(history[label]).max() or 1.0)
        panels.append(
            Panel(f"Switching function dH/d({label})", {label: at_nodes(series)}, span, zero=True)
        )
    return panels


def chart_of(
    name: str,
    solution: Solution,
    make: Callable[[Solution, FloatArray], list[Panel]],
    caption: str = "",
) -> Chart:
    times = curve_times(solution)
    panels = make(solution, times)
    return Chart(
        name,
        lambda figure: draw_panels(figure, solution, times, panels),
        caption,
        size_for(len(panels)),
    )


def _shown(chart: Chart) -> Figure:
    return show_figure(chart.draw, chart.size)


def plot_solution(solution: Solution, names: Sequence[str] | str | None) -> Figure:
    return _shown(chart_of("path", solution, lambda _, times: path_panels(solution, times, names)))


def plot_evidence(solution: Solution) -> Figure:
    return _shown(chart_of("evidence", solution, evidence_panels))


def arcs_table(solution: Solution) -> DataTable:
    arcs = solution.arcs[:_MOST_ARCS]
    columns: dict[str, list[Any]] = {
        "From, s": [arc.start for arc in arcs],
        "To, s": [arc.end for arc in arcs],
        "Active conditions": [
            arc.description + "".join(f"; then touches {x}" for x in arc.touches) for arc in arcs
        ],
    }
    return DataTable(
        "arcs", columns, f"The first {len(arcs)} arcs." * (len(arcs) < len(solution.arcs))
    )


def evidence_section(report: OptimalityReport) -> Chapter:
    checks = list(report.values())
    columns: dict[str, list[Any]] = {
        "Check": [f"{x.number}. {x.name}" for x in checks],
        "Verdict": [
            x.verdict.upper() if x.number in report.failed else str(x.verdict) for x in checks
        ],
        "Residual": [None if x.residual is None else float(f"{x.residual:.1e}") for x in checks],
        "Worst": [None if x.worst is None else float(f"{x.worst:.1e}") for x in checks],
        "At time, s": [x.time for x in checks],
        "Note": [x.note for x in checks],
    }
    caption = (
        f"Residuals are shares of the problem's own sizes, and pass up to {report.limit:g}. Along "
        "the path the root mean square is judged, and the worst single value is shown beside it."
    )
    chart = chart_of(
        "evidence",
        report.solution,
        evidence_panels,
        "A costate is the cost of a unit more of its state. Unless the problem depends on time, "
        "the Hamiltonian is constant. A switching function is zero where its control is free, "
        "positive at its lower limit and negative at its upper one.",
    )
    return Chapter(
        "Is it optimal?", [Text(report.conclusion), DataTable("checks", columns, caption), chart]
    )


def solution_html(solution: Solution) -> str:

    headlines = [
        Headline(
            "Objective",
            format_number(solution.objective, 7),
            f"{solution.method}, {solution.status}",
        ),
        Headline("Duration", format_number(solution.duration, 6)),
    ]
    blocks: list[Chart | DataTable] = [
        chart_of("path", solution, path_panels),
        arcs_table(solution),
    ]
    return notebook_html(
        Report("", headlines, [Chapter("Path", blocks)], title=solution.problem.model.name)
    )


def checks_html(report: OptimalityReport) -> str:

    return notebook_html(
        Report(chapters=[evidence_section(report)], title=report.solution.problem.model.name)
    )
