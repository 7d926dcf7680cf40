"""Pictures of guided approaches: paths, histories and regions of starts."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Protocol, cast

import numpy as np
from numpy.typing import NDArray

from phugoid.display import COLOURS, INK, MUTED
from phugoid.engine import Extreme, Run, curve_times
from phugoid.guidance.meeting import Meeting, Outcome
from phugoid.math import FloatArray

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.projections.polar import PolarAxes

_SIGHT_LINES = 12
_EVEN_TIMES = 600
# Without a meeting, an approach is shown for this long past its least range,
_SHOWN_PAST_LEAST_RANGE = 1.0
# and never for longer than this. Both are in first ranges at the pursuer's speed.
_LONGEST_SHOWN = 8.0
# A spike is cut off at this multiple of what the curve reaches over most of the time,
_HEADROOM = 4.0
# which means this fraction of it.
_MOST_OF_THE_TIME = 0.95
# In inches, by the number of panels in a row.
_ROW_HEIGHTS = {1: 4.8, 2: 4.0, 3: 3.0}
_REGION_COLOURS = {
    "no meeting": "#e3e8ee",
    "load too high at the start": "#e2a27a",
    "load too high later": "#f6dfa8",
    "feasible": "#8fd0bb",
}
_HISTORY_LABELS = {
    "range": "range, m",
    "aspect": "aspect, deg",
    "sight_rate": "line-of-sight rate, deg/s",
    "load_factor": "load factor",
}


class DrawnApproach(Protocol):
    """What the figures need of an `Approach`."""

    run: Run
    outcome: Outcome
    meeting: Meeting[float] | None
    least_range: Extreme
    peak_load: Extreme


class DrawnRegions(Protocol):
    """What the figures need of `Regions`."""

    @property
    def ranges(self) -> FloatArray: ...
    @property
    def aspects(self) -> FloatArray: ...
    @property
    def load_limit(self) -> float: ...
    @property
    def first_load(self) -> FloatArray: ...
    @property
    def peak_load(self) -> FloatArray: ...
    @property
    def by_speed(self) -> NDArray[np.bool_]: ...


def shown_times(approach: DrawnApproach) -> FloatArray:
    """Return times that draw the telling part of an approach smoothly."""
    run = approach.run
    end = run.end_time
    if approach.outcome == Outcome.NO_MEETING:
        time_scale = run["range"][0] / run["speed"][0]
        past_least_range = approach.least_range.time + _SHOWN_PAST_LEAST_RANGE * time_scale
        end = min(end, past_least_range, _LONGEST_SHOWN * time_scale)
    times = curve_times(run) if end else run.times
    return np.union1d(times[times <= end], np.linspace(0, end, _EVEN_TIMES))


def panels_size(count: int) -> tuple[float, float]:
    """Return the width and height, in inches, of a figure with so many paths or maps."""
    rows, columns = _rows_and_columns(count)
    return 9.0, 0.8 + rows * _ROW_HEIGHTS[columns]


def _rows_and_columns(count: int) -> tuple[int, int]:
    columns = 2 if count == 4 else min(count, 3)
    return math.ceil(count / columns), columns


def draw_paths(figure: Figure, approaches: Mapping[str, DrawnApproach]) -> None:
    """Draw a panel for each approach: both paths, and the line of sight at equal times."""
    rows, columns = _rows_and_columns(len(approaches))
    for index, (name, approach) in enumerate(approaches.items()):
        axes = figure.add_subplot(rows, columns, index + 1)
        _draw_both_paths(axes, approach, COLOURS[index % len(COLOURS)])
        title = f"{approach.meeting.time:.4g} s" if approach.meeting else str(approach.outcome)
        if name:
            title = f"{name}: {title}"
        axes.set(title=title.replace("_", " "), xlabel="x, m", ylabel="y, m")
        axes.set_aspect("equal", adjustable="datalim")
        if index == 0:
            axes.legend()


def _draw_both_paths(axes: Axes, approach: DrawnApproach, pursuer_colour: str) -> None:
    times = shown_times(approach)
    sightings = approach.run.at(np.linspace(0, times[-1], _SIGHT_LINES))
    ends = np.stack([sightings["position"], sightings["target_position"]])
    axes.plot(ends[..., 0], ends[..., 1], color=MUTED, linewidth=0.6, alpha=0.6)
    history = approach.run.at(times)
    for name, label, colour in (
        ("target_position", "target", INK),
        ("position", "pursuer", pursuer_colour),
    ):
        x, y = history[name].T
        axes.plot(x, y, color=colour, label=label, marker="o", markevery=[0], markersize=5)
    if approach.meeting:
        x, y = approach.meeting.position
        axes.plot(x, y, "*", color=INK, markersize=11, label="meeting")


def draw_histories(
    figure: Figure, approaches: Mapping[str, DrawnApproach], load_limit: float | None
) -> None:
    """Draw the range, aspect, rate of the line of sight and load against time."""
    panels = dict(zip(_HISTORY_LABELS, figure.subplots(2, 2, sharex=True).flat, strict=True))
    # The largest size shown in the two panels whose curves may grow without bound.
    cut_offs = {"sight_rate": 0.0, "load_factor": 1.1 * (load_limit or 0.0)}
    for index, (name, approach) in enumerate(approaches.items()):
        times = shown_times(approach)
        history = approach.run.at(times)
        curves = {
            "range": history["range"],
            "aspect": np.degrees(np.unwrap(history["aspect"])),
            "sight_rate": np.degrees(history["sight_rate"]),
            "load_factor": history["load_factor"],
        }
        label = name.replace("_", " ")
        if not math.isfinite(approach.peak_load.value):
            label += " (unbounded load)"
        for key, axes in panels.items():
            axes.plot(times, curves[key], color=COLOURS[index % len(COLOURS)], label=label)
        for key in cut_offs:
            cut_offs[key] = max(cut_offs[key], _cut_off(times, curves[key]))
    for key, axes in panels.items():
        axes.set_ylabel(_HISTORY_LABELS[key])
        if cut_offs.get(key):
            _limit_height(axes, cut_offs[key])
            axes.set_xlabel("time, s")
    if load_limit:
        panels["load_factor"].axhline(load_limit, color=MUTED, linestyle="--", linewidth=1)
        panels["load_factor"].set_ylim(top=cut_offs["load_factor"])
    handles, labels = panels["range"].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=3, frameon=False)


def _cut_off(times: FloatArray, values: FloatArray) -> float:
    """Return a size that takes in all of a curve but a brief spike."""
    sizes = np.nan_to_num(np.abs(values), posinf=0)
    at_even_times = np.searchsorted(times, np.linspace(0, times[-1], _EVEN_TIMES))
    usual = np.quantile(sizes[at_even_times], _MOST_OF_THE_TIME)
    return float(min(1.05 * sizes.max(), _HEADROOM * usual))


def _limit_height(axes: Axes, cut_off: float) -> None:
    """Show zero and the curves, as far as the cut-off on either side."""
    lowest, highest = axes.dataLim.intervaly
    margin = 0.03 * cut_off
    axes.set_ylim(np.clip(lowest, -cut_off, 0.0) - margin, np.clip(highest, 0.0, cut_off) + margin)


def draw_regions(
    figure: Figure, maps: Mapping[str, DrawnRegions], start: tuple[float, float] | None = None
) -> None:
    """Draw a map for each rule, with the target at the centre. ``start`` is a range and aspect."""
    from matplotlib.patches import Patch
    from matplotlib.ticker import MaxNLocator

    rows, columns = _rows_and_columns(len(maps))
    for index, (name, regions) in enumerate(maps.items()):
        axes = cast("PolarAxes", figure.add_subplot(rows, columns, index + 1, projection="polar"))
        _shade(axes, regions)
        reach = regions.ranges.max()
        axes.set_axisbelow(False)
        axes.grid(color=INK, alpha=0.15)
        axes.set(title=name.replace("_", " "), ylim=(0, reach), rlabel_position=115)
        axes.set_thetagrids([0, 90, 180, 270], ["ahead", "", "behind", ""])
        axes.set_yticks(MaxNLocator(3, prune="both").tick_values(0, reach))
        axes.yaxis.set_major_formatter(lambda value, _: f"{value:g} m")
        axes.tick_params(axis="x", pad=8)
        axes.plot(0, 0, ">", color=INK, markersize=6)
        if start:
            start_range, start_aspect = start
            axes.plot(start_aspect, start_range, "o", color=INK, markerfacecolor="white")
    legend = [Patch(color=colour, label=label) for label, colour in _REGION_COLOURS.items()]
    figure.legend(handles=legend, loc="outside lower center", ncols=4, frameon=False)


def _shade(axes: Axes, regions: DrawnRegions) -> None:
    """Fill the regions. Contours of the load place their edges between the grid points."""
    axes.set_facecolor(_REGION_COLOURS["no meeting"])
    if min(regions.peak_load.shape) < 2:
        return
    aspects = regions.aspects
    columns = np.arange(len(aspects))
    if np.ptp(aspects) + 1.5 * abs(aspects[1] - aspects[0]) > 2 * math.pi:  # close the circle
        aspects = np.append(aspects, aspects[0] + 2 * math.pi)
        columns = np.append(columns, 0)

    def over_the_limit(load: FloatArray) -> FloatArray:
        return np.fmin(np.minimum(load, 1e300) / regions.load_limit, 2)

    # Each field runs from 0 to 2, and is filled where it is below 1, over the ones before.
    missed = np.where(regions.by_speed, 0.0, 2.0)
    fields = {
        "load too high later": missed,
        "load too high at the start": np.maximum(missed, 2 - over_the_limit(regions.first_load)),
        "feasible": np.maximum(missed, over_the_limit(regions.peak_load)),
    }
    for region, field in fields.items():
        colours = [_REGION_COLOURS[region]]
        axes.contourf(aspects, regions.ranges, field[:, columns], levels=[-1, 1], colors=colours)
