"""Pictures of an optimal path, and of the evidence that it is optimal."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from phugoid.display import AMBER, GREEN, GREY, MUTED, PURPLE, RED, SKY, Chart, DataTable
from phugoid.math import FloatArray, Name, names_of
from phugoid.optimal.results.history import Arc, OptimalHistory
from phugoid.optimal.trajectories.scales import Scales

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_CURVE_POINTS = 1200
_MOST_PANELS = 12
_MOST_SWITCHING_PANELS = 3
_MOST_ARCS = 40
# An arc shorter than this fraction of the duration would be shaded as a hairline.
_LEAST_SHADED = 1e-3
_ARC_COLOURS = (AMBER, GREEN, PURPLE, SKY, RED, GREY)
# H is drawn over at least this fraction of its size, so that round-off does not look like a signal.
_LEAST_SPAN = 0.02
# About this many letters fit across the figure.
_LEGEND_LETTERS = 110


class Panel(NamedTuple):
    """One pair of axes, with curves against time."""

    title: str
    curves: Mapping[str, FloatArray]  # by label
    span: float = 0.0  # the least height of the axis
    zero: bool = False  # whether a line shows that level


def drawing_times(solution: OptimalHistory) -> FloatArray:
    """Return times close enough to draw a path smoothly, with one just after each junction."""
    junctions = np.array([arc.start for arc in solution.arcs[1:]]) + 1e-9 * solution.duration
    even = np.linspace(solution.start_time, solution.end_time, _CURVE_POINTS)
    return np.unique(np.concatenate([even, solution.times, junctions]))


def panel_chart(
    name: str,
    solution: OptimalHistory,
    times: FloatArray,
    panels: Sequence[Panel],
    caption: str = "",
) -> Chart:
    """Return panels against time, with each kind of arc shaded in a colour of its own."""
    rows, _ = _panel_grid(len(panels))
    draw = functools.partial(_draw_panels, solution, times, panels)
    return Chart(name, draw, caption, (9.0, 0.9 + 1.7 * rows))


def _panel_grid(count: int) -> tuple[int, int]:
    columns = 1 if count <= 2 else 2
    return math.ceil(count / columns), columns


def _draw_panels(
    solution: OptimalHistory, times: FloatArray, panels: Sequence[Panel], figure: Figure
) -> None:
    from matplotlib.patches import Patch

    arcs = [
        arc
        for arc in solution.arcs[:_MOST_ARCS]
        if arc.description != "free" and arc.end - arc.start > _LEAST_SHADED * solution.duration
    ]
    kinds = dict.fromkeys(arc.description for arc in arcs)
    colours = dict(zip(kinds, _ARC_COLOURS, strict=False))
    rows, columns = _panel_grid(len(panels))
    axes = None
    for number, panel in enumerate(panels, start=1):
        axes = figure.add_subplot(rows, columns, number, sharex=axes)
        _draw_curves(axes, times, panel)
        _shade(axes, arcs, colours)
        for time in solution.phase_times[1:-1]:
            axes.axvline(time, color=MUTED, linewidth=0.7, linestyle=":")
        axes.set_xlim(solution.start_time, solution.end_time)
        if number > len(panels) - columns:
            axes.set_xlabel("time, s")
    if colours:
        patches = [Patch(color=colour, alpha=0.3, linewidth=0) for colour in colours.values()]
        fitting = _LEGEND_LETTERS // (6 + max(map(len, colours)))
        across = max(1, min(len(colours), fitting))
        figure.legend(
            patches, list(colours), loc="outside lower center", ncols=across, frameon=False
        )


def _draw_curves(axes: Axes, times: FloatArray, panel: Panel) -> None:
    lines = [axes.plot(times, values)[0] for values in panel.curves.values()]
    axes.set_title(panel.title)
    if len(lines) > 1:
        axes.legend(lines, list(panel.curves), ncols=4)
    if panel.zero:
        axes.axhline(0.0, color=MUTED, linewidth=0.8)
    low, high = axes.get_ylim()
    span = max(panel.span, 1e-6 * abs(high))
    if span > high - low:
        axes.set_ylim((low + high - span) / 2, (low + high + span) / 2)


def _shade(axes: Axes, arcs: Sequence[Arc], colours: Mapping[str, str]) -> None:
    for arc in arcs:
        if arc.description in colours:
            colour = colours[arc.description]
            axes.axvspan(arc.start, arc.end, color=colour, alpha=0.14, linewidth=0)


def path_chart(solution: OptimalHistory, names: Name | Iterable[Name] | None = None) -> Chart:
    """Return a panel for each of the quantities, by default the states and controls."""
    quantities = solution.quantities
    if names is None:
        moving = [x.name for x in quantities.quantities if x.kind in ("state", "control")]
        names = moving[:_MOST_PANELS]
    times = drawing_times(solution)
    values = solution.at(times)
    panels = []
    for name in names_of(names):
        entry = quantities[name]
        unit = entry.quantity.unit
        curves = {label: values[label] for label in quantities.labels[entry.span]}
        panels.append(Panel(f"{name}, {unit}" if unit else name, curves))
    return panel_chart("path", solution, times, panels)


def evidence_chart(solution: OptimalHistory, scales: Scales) -> Chart:
    """Return panels of the costates, the Hamiltonian and the switching functions."""
    times = drawing_times(solution)
    history = solution.history

    def at_nodes(series: float | FloatArray) -> FloatArray:
        """Join the values at the nodes, where the conditions are imposed and tested."""
        return np.asarray(np.interp(times, solution.times[1:], np.asarray(series)[1:]))

    costates = solution.at(times).costates
    panels = [
        Panel(f"Costate of {label}", {label: costate}, _LEAST_SPAN * size)
        for (label, costate), size in zip(costates.items(), scales.costates, strict=True)
    ]
    del panels[_MOST_PANELS - _MOST_SWITCHING_PANELS - 1 :]
    least_span = _LEAST_SPAN * scales.hamiltonian
    panels.append(Panel("Hamiltonian", {"H": at_nodes(history.hamiltonian)}, least_span))
    for label, series in list(history.switching.items())[:_MOST_SWITCHING_PANELS]:
        title = f"Switching function dH/d({label})"
        span = least_span / (np.abs(history[label]).max() or 1.0)
        panels.append(Panel(title, {label: at_nodes(series)}, span, zero=True))
    caption = (
        "A costate is the cost of a unit more of its state. Unless the problem depends on time, "
        "the Hamiltonian is constant. A switching function is zero where its control is free, "
        "positive at its lower limit and negative at its upper one."
    )
    return panel_chart("evidence", solution, times, panels, caption)


def arcs_table(solution: OptimalHistory) -> DataTable:
    """Return a table of which conditions are active when."""
    arcs = solution.arcs[:_MOST_ARCS]
    conditions = [
        arc.description + "".join(f"; then touches {label}" for label in arc.touches)
        for arc in arcs
    ]
    return DataTable(
        "arcs",
        {
            "From, s": [arc.start for arc in arcs],
            "To, s": [arc.end for arc in arcs],
            "Active conditions": conditions,
        },
        f"The first {len(arcs)} arcs." if len(arcs) < len(solution.arcs) else "",
    )
