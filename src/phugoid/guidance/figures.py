"""Pictures of guided approaches: paths, histories and regions of starts."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from phugoid.display import COLOURS, INK, MUTED, show_figure
from phugoid.engine import curve_times
from phugoid.math import FloatArray

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from phugoid.guidance import Approach, Regions

_SIGHT_LINES = 12
_EVEN_TIMES = 600
# Without a meeting, the flight is shown for this long past its least range, in first ranges at the
# pursuer's speed; and never for more than the second.
_BEYOND, _LONGEST_SHOWN = 1.0, 8.0
# A spike is cut off at this multiple of what it reaches over most of the flight.
_HEADROOM, _MOST_OF_THE_FLIGHT = 4.0, 0.95
_REGION_COLOURS = {
    "no meeting": "#e3e8ee",
    "load too high at the start": "#e2a27a",
    "load too high later": "#f6dfa8",
    "feasible": "#8fd0bb",
}
_HISTORIES = {
    "range": "range, m",
    "aspect": "aspect, deg",
    "sight_rate": "line-of-sight rate, deg/s",
    "load_factor": "load factor",
}


def shown_times(approach: Approach) -> FloatArray:
    """Return times that draw the telling part of an approach smoothly."""
    run, end = approach.run, approach.run.end_time
    if approach.outcome == "no_meeting":
        unit = run["range"][0] / run["speed"][0]
        end = min(end, approach.least_range.time + _BEYOND * unit, _LONGEST_SHOWN * unit)
    times = curve_times(run) if end else run.times
    return np.union1d(times[times <= end], np.linspace(0, end, _EVEN_TIMES))


def _grid(count: int) -> tuple[int, int]:
    columns = min(count, 2 if count == 4 else 3)
    return math.ceil(count / columns), columns


def panels_size(count: int) -> tuple[float, float]:
    rows, columns = _grid(count)
    return 9.0, 0.8 + rows * (4.8, 4.0, 3.0)[columns - 1]


def draw_paths(figure: Figure, approaches: Mapping[str, Approach]) -> None:
    """Draw a panel for each approach: both paths, and the line of sight at equal times."""
    for index, (name, approach) in enumerate(approaches.items()):
        axes = figure.add_subplot(*_grid(len(approaches)), index + 1)
        colour, times = COLOURS[index % len(COLOURS)], shown_times(approach)
        path, marks = (
            approach.run.at(times),
            approach.run.at(np.linspace(0, times[-1], _SIGHT_LINES)),
        )
        ends = np.stack([marks["position"], marks["target_position"]])
        axes.plot(ends[..., 0], ends[..., 1], color=MUTED, linewidth=0.6, alpha=0.6)
        for key, label, ink in (
            ("target_position", "target", INK),
            ("position", "pursuer", colour),
        ):
            axes.plot(*path[key].T, color=ink, label=label, marker="o", markevery=[0], markersize=5)
        if approach.meeting:
            axes.plot(*approach.meeting.position, "*", color=INK, markersize=11, label="meeting")
        note = f"{approach.meeting.time:.4g} s" if approach.meeting else approach.outcome
        title = f"{name}: {note}".removeprefix(": ").replace("_", " ")
        axes.set(title=title, xlabel="x, m", ylabel="y, m")
        axes.set_aspect("equal", adjustable="datalim")
        if not index:
            axes.legend()


def draw_histories(figure: Figure, approaches: Mapping[str, Approach], limit: float | None) -> None:
    """Draw the range, aspect, rate of the line of sight and load against time."""
    panels = dict(zip(_HISTORIES, figure.subplots(2, 2, sharex=True).flat, strict=True))
    reach = {"sight_rate": 0.0, "load_factor": 1.1 * (limit or 0.0)}
    for index, (name, approach) in enumerate(approaches.items()):
        times = shown_times(approach)
        history, bounded = approach.run.at(times), math.isfinite(approach.peak_load.value)
        curves = {key: history[key] for key in _HISTORIES}
        curves["aspect"] = np.degrees(np.unwrap(curves["aspect"]))
        curves["sight_rate"] = np.degrees(curves["sight_rate"])
        for key, axes in panels.items():
            label = name.replace("_", " ") + " (unbounded load)" * (not bounded)
            axes.plot(times, curves[key], color=COLOURS[index % len(COLOURS)], label=label)
        even = np.searchsorted(times, np.linspace(0, times[-1], _EVEN_TIMES))
        for key, most in reach.items():
            sizes = np.nan_to_num(np.abs(curves[key]), posinf=0)
            usual = np.quantile(sizes[even], _MOST_OF_THE_FLIGHT)
            reach[key] = max(most, min(1.05 * sizes.max(), _HEADROOM * usual))
    for key, axes in panels.items():
        axes.set_ylabel(_HISTORIES[key])
        if reach.get(key):
            axes.set_ylim(
                np.clip(_data_span(axes), -reach[key], reach[key])
                + np.array([-0.03, 0.03]) * reach[key]
            )
            axes.set_xlabel("time, s")
    if limit:
        panels["load_factor"].axhline(limit, color=MUTED, linestyle="--", linewidth=1)
        panels["load_factor"].set_ylim(top=reach["load_factor"])
    figure.legend(
        *panels["range"].get_legend_handles_labels(),
        loc="outside lower center",
        ncols=3,
        frameon=False,
    )


def _data_span(axes: Any) -> list[float]:
    low, high = axes.dataLim.intervaly
    return [min(low, 0.0), max(high, 0.0)]


def draw_regions(
    figure: Figure, maps: Mapping[str, Regions], start: tuple[float, float] | None = None
) -> None:
    """Draw a map for each rule, with the target at the centre. ``start`` is a range and aspect."""
    from matplotlib.patches import Patch
    from matplotlib.ticker import MaxNLocator

    for index, (name, regions) in enumerate(maps.items()):
        axes: Any = figure.add_subplot(*_grid(len(maps)), index + 1, projection="polar")
        _shade(axes, regions)
        axes.set_axisbelow(False)
        axes.grid(color=INK, alpha=0.15)
        axes.set(title=name.replace("_", " "), ylim=(0, regions.ranges.max()), rlabel_position=115)
        axes.set_thetagrids([0, 90, 180, 270], ["ahead", "", "behind", ""])
        axes.set_yticks(MaxNLocator(3, prune="both").tick_values(0, regions.ranges.max()))
        axes.yaxis.set_major_formatter(lambda value, _: f"{value:g} m")
        axes.tick_params(axis="x", pad=8)
        axes.plot(0, 0, ">", color=INK, markersize=6)
        if start:
            axes.plot(start[1], start[0], "o", color=INK, markerfacecolor="white")
    legend = [Patch(color=colour, label=label) for label, colour in _REGION_COLOURS.items()]
    figure.legend(handles=legend, loc="outside lower center", ncols=4, frameon=False)


def _shade(axes: Any, regions: Regions) -> None:
    """Fill the regions. Contours of the load place their edges between the starts flown."""
    none, at_start, later, feasible = _REGION_COLOURS.values()
    axes.set_facecolor(none)
    if min(regions.peak_load.shape) < 2:
        return
    aspects, columns = regions.aspects, np.arange(len(regions.aspects))
    if np.ptp(aspects) + 1.5 * abs(aspects[1] - aspects[0]) > 2 * math.pi:  # close the circle
        aspects, columns = np.append(aspects, aspects[0] + 2 * math.pi), np.append(columns, 0)

    def need(load: FloatArray) -> FloatArray:
        return np.fmin(np.minimum(load, 1e300) / regions.load_limit, 2)

    missed = 2.0 * ~regions.by_speed
    layers = [
        (missed, later),
        (np.maximum(missed, 2 - need(regions.first_load)), at_start),
        (np.maximum(missed, need(regions.peak_load)), feasible),
    ]
    for field, colour in layers:
        axes.contourf(aspects, regions.ranges, field[:, columns], levels=[-1, 1], colors=[colour])


def plot_approach(approach: Approach) -> Figure:
    return show_figure(lambda figure: draw_paths(figure, {"": approach}), panels_size(1))


def plot_regions(regions: Regions) -> Figure:
    return show_figure(lambda figure: draw_regions(figure, {"": regions}), panels_size(1))
