"""The report of an envelope: its outline with each limit named, and the trims inside it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from phugoid.aircraft import END_OF_SWEEP, Envelope, Steady
from phugoid.display import (
    BLUE,
    COLOURS,
    INK,
    MUTED,
    Chapter,
    Chart,
    DataTable,
    Headline,
    Report,
    Text,
)
from phugoid.math import FloatArray

_MAPS = {
    "throttle": "Throttle",
    "excess_power_m_s": "Specific excess power, m/s",
    "climb_deg": "Climb angle, °",
    "alpha_deg": "Angle of attack, °",
    "lift_coefficient": "Lift coefficient",
    "elevator_deg": "Elevator, °",
}
_EDGE_LABELS = {
    "altitude_m": "Altitude, m",
    "slowest_m_s": "Slowest, m/s",
    "slow_limit": "Slow limit",
    "fastest_m_s": "Fastest, m/s",
    "fast_limit": "Fast limit",
}
# A quantity that varies by less than this over the envelope is not worth a map.
_LEAST_SPREAD = 1e-3
_ON_THE_LINE = 1e6
_METHOD = (
    "The aircraft is trimmed at every point of a grid, and each edge is then closed in on between "
    "the points. A point is inside if it has a trim, lies within the vehicle's data and respects "
    "its stated limits. There is no margin, and a trim is not tested for stability."
)


def envelope_report(
    envelope: Envelope, condition: Steady, values: Mapping[str, Any], headlines: list[Headline]
) -> Report:
    grid = values["grid"]
    speeds, heights = np.meshgrid(envelope.airspeeds, envelope.altitudes)
    columns = {key: np.ravel(each) for key, each in grid.items()}
    data = {"grid": columns | {"airspeed_m_s": speeds.ravel(), "altitude_m": heights.ravel()}}
    if envelope.ceiling is None:
        return Report("There is no steady flight in the sweep.", data=data)
    outline = Chart(
        "envelope",
        lambda figure: _draw_outline(figure, envelope),
        "Each point of the edge has the colour of the limit that is met there.",
        (9.0, 5.0),
    )
    sections = [Chapter("Envelope", [outline, Text(_METHOD)])]
    known = {key: grid[key][np.isfinite(grid[key])] for key in _MAPS if key in grid}
    maps = {_MAPS[k]: grid[k] for k, x in known.items() if x.size and np.ptp(x) > _LEAST_SPREAD}
    if maps:
        caption = (
            "At the points of the grid. Excess power is nearly the climb rate at full throttle."
        )
        size = 9.0, 0.3 + 2.9 * -(-len(maps) // 2)
        chart = Chart("trims", lambda x: _draw_maps(x, envelope, maps), caption, size)
        sections.append(Chapter("Inside the envelope", [chart]))
    edges = {label: [row[key] for row in values["edges"]] for key, label in _EDGE_LABELS.items()}
    sections.append(Chapter("Edges", [DataTable("edges", edges, "Airspeeds are true airspeeds.")]))
    lead = (
        f"{_manner(condition, 'throttle' in grid)} is possible from "
        f"{values['slowest']['airspeed_m_s']:.1f} to {values['fastest']['airspeed_m_s']:.1f} m/s, "
        f"and up to {envelope.ceiling.altitude:.0f} m."
    )
    return Report(lead, headlines, sections, data)


def _manner(condition: Steady, powered: bool) -> str:
    stated = {
        "a climb of {:g}°": condition.climb_deg,
        "a throttle of {:g}": condition.throttle,
        "a bank of {:g}°": condition.bank_deg,
        "a turn of {:g}°/s": condition.turn_rate_deg_s,
        "{:g}° of flap": condition.flap_deg,
    }
    parts = [text.format(value) for text, value in stated.items() if value is not None]
    if parts:
        return f"Steady flight with {' and '.join(parts)}"
    return "Steady level flight" if powered else "A steady glide"


def _outlines(envelope: Envelope) -> list[FloatArray]:
    """Return the edge as closed lines: those around the grid's inside points, moved onto it."""
    points = np.array([edge[:2] for edge in envelope.edges])
    axes = envelope.airspeeds, envelope.altitudes
    places = [np.interp(points[:, k], x, 1 + np.arange(len(x))) for k, x in enumerate(axes)]
    inside = np.pad(envelope.limits == "", 1).astype(float)
    lines = []
    for rough in Figure().add_subplot().contour(inside, [0.5]).allsegs[0]:
        # Each corner is half-way along a line of the grid, on which one edge point lies.
        weights = np.where(rough % 1 == 0, _ON_THE_LINE, 1.0)[:, None]
        distances = (np.abs(rough[:, None] - np.column_stack(places)) * weights).sum(axis=2)
        lines.append(points[distances.argmin(axis=1)])
    return lines


def _draw_outline(figure: Figure, envelope: Envelope) -> None:
    axes = figure.add_subplot(xlabel="true airspeed, m/s", ylabel="altitude, m")
    shape = Path.make_compound_path(*map(Path, _outlines(envelope)))
    axes.add_patch(PathPatch(shape, facecolor=(BLUE, 0.1), edgecolor=MUTED, linewidth=0.8))
    limits = dict.fromkeys(edge.limit for edge in envelope.edges if edge.limit != END_OF_SWEEP)
    for number, limit in enumerate(limits):
        points = np.array([edge[:2] for edge in envelope.edges if edge.limit == limit])
        colour, marker = COLOURS[number % len(COLOURS)], "osD^v"[number % 5]
        axes.plot(*points.T, marker, color=colour, markersize=4.5, label=limit)
    if limits:
        figure.legend(loc="outside lower center", ncols=min(len(limits), 4), frameon=False)
    _whole_sweep(axes, envelope)


def _draw_maps(figure: Figure, envelope: Envelope, maps: Mapping[str, FloatArray]) -> None:
    lines = _outlines(envelope)
    for number, (title, values) in enumerate(maps.items(), start=1):
        axes = figure.add_subplot(-(-len(maps) // 2), 2, number, title=title)
        shading = axes.contourf(envelope.airspeeds, envelope.altitudes, values, 10, cmap="viridis")
        figure.colorbar(shading, pad=0.02)
        for line in lines:
            axes.plot(*line.T, color=INK, linewidth=0.8)
        axes.set(xlabel="true airspeed, m/s", ylabel="altitude, m" if number % 2 else "")
        _whole_sweep(axes, envelope)


def _whole_sweep(axes: Axes, envelope: Envelope) -> None:
    for limit, values in ((axes.set_xlim, envelope.airspeeds), (axes.set_ylim, envelope.altitudes)):
        limit(values[0] - 0.02 * np.ptp(values), values[-1] + 0.02 * np.ptp(values))
