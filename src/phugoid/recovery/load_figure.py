"""The figure of the openings: a column for each, so that a late one is no mere spike."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from phugoid.display import BLUE, GREY, MUTED, format_amount, in_legend
from phugoid.engine import curve_times
from phugoid.recovery.figures import canopy_colour
from phugoid.recovery.landings import Landing

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_COLUMNS = 4
# An opening is shown as if it lasted at least this long, in s,
_SHORTEST = 1.0
# with these fractions of that before it, and after it while the load dies down.
_BEFORE = 0.1
_AFTER = 0.6
# A peak below this fraction of a column's highest lies among other curves, and has no label.
_LABELLED = 0.2
_MOST_LABELS = 4
_POINTS = 400


def draw_loads(landing: Landing, figure: Figure) -> None:
    """Draw each opening: loads, drag areas and airspeed, with the events marked."""
    windows = _windows(landing)
    panels = figure.subplots(
        3, len(windows), sharex="col", height_ratios=[2.2, 1, 1], squeeze=False
    )
    for column, (first, last) in zip(panels.T, windows, strict=True):
        _draw_opening(landing, column, first, last)
    for axes, label in zip(
        panels[:, 0], ("riser load, N", "drag area, %", "airspeed, m/s"), strict=True
    ):
        axes.set_ylabel(label)
    figure.align_ylabels(panels[:, 0])
    labels = [*(in_legend(canopy.name) for canopy in landing.descent.canopies), "weight"]
    lines = panels[0, 0].lines[: len(labels)]
    figure.legend(lines, labels, loc="outside upper right", ncols=4, frameon=False)


def _windows(landing: Landing) -> list[tuple[float, float]]:
    """Return the times from and to which each column runs. Openings that overlap share one."""
    events = landing["events"]
    end_time = landing.run.end_time
    spans = []
    for canopy in landing.descent.canopies:
        for begin, end in canopy.stage_events():
            if event := events.get(f"{canopy.name}.{begin}"):
                full = events.get(f"{canopy.name}.{end}", event)["time_s"]
                duration = max(full - event["time_s"], _SHORTEST)
                first = max(event["time_s"] - _BEFORE * duration, landing.run.start_time)
                spans.append((first, min(event["time_s"] + (1 + _AFTER) * duration, end_time)))
    spans.sort()
    while len(spans) > 1:
        gaps = [later[0] - earlier[1] for earlier, later in itertools.pairwise(spans)]
        closest = int(np.argmin(gaps))
        if gaps[closest] > 0 and len(spans) <= _MOST_COLUMNS:
            break
        earlier, later = spans[closest : closest + 2]
        spans[closest : closest + 2] = [(earlier[0], max(earlier[1], later[1]))]
    return spans


def _draw_opening(landing: Landing, column: Sequence[Axes], first: float, last: float) -> None:
    loads, areas, speeds = column
    descent = landing.descent
    curve = curve_times(landing.run)
    times = np.union1d(curve[(curve >= first) & (curve <= last)], np.linspace(first, last, _POINTS))
    at = landing.run.at(times)
    weight = descent.mass_kg * descent.gravity_m_s2
    highest = max(weight, 1.0, *(at[f"{canopy.name}.load"].max() for canopy in descent.canopies))

    peaks = []
    for number, canopy in enumerate(descent.canopies):
        colour = canopy_colour(number)
        loads.plot(times, at[f"{canopy.name}.load"], color=colour)
        areas.plot(times, 100 * at[f"{canopy.name}.open_fraction"], color=colour)
        own = [landing["peak_riser_load"][name] for name in canopy.load_names()]
        if canopy.riser:
            own.append(landing["snatch"][canopy.name])
        for peak in own:
            if first <= peak["time_s"] <= last and peak["force_N"] > _LABELLED * highest:
                peaks.append((peak["force_N"], peak["time_s"], colour))
    for force, time, colour in sorted(peaks, reverse=True)[:_MOST_LABELS]:
        label = format_amount(force, "N")
        loads.annotate(label, (time, force), (6, 4), textcoords="offset points", color=colour)
    loads.axhline(weight, color=GREY, linewidth=0.8, linestyle="--")
    loads.set_ylim(0, 1.12 * highest)
    areas.set_ylim(0, 108)
    speeds.plot(times, at["airspeed"], color=BLUE)
    speeds.locator_params(axis="x", nbins=5)
    speeds.set(xlabel="time, s", ylim=(0, None))
    for event in landing["events"].values():
        if first <= event["time_s"] <= last:
            for axes in column:
                axes.axvline(event["time_s"], color=MUTED, linewidth=0.6, linestyle=":")
