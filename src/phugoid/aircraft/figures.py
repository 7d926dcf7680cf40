"""The figures of a flight envelope. Matplotlib loads only when one is drawn."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

from phugoid.aircraft.edges import END_OF_SWEEP, Edge
from phugoid.display import BLUE, COLOURS, INK, MUTED
from phugoid.math import FloatArray

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

ENVELOPE_SIZE = (9.0, 5.0)

_MARKERS = "osD^v"
# How much more a distance across a line of the grid counts than one along it.
_ACROSS_THE_LINE = 1e6
# Around the grid, as a fraction of its size.
_MARGIN = 0.02


class _Outlined(Protocol):
    """What the figures read of an `Envelope`."""

    @property
    def airspeeds(self) -> FloatArray: ...
    @property
    def altitudes(self) -> FloatArray: ...
    @property
    def limits(self) -> NDArray[np.str_]: ...
    @property
    def edges(self) -> Sequence[Edge]: ...


def draw_envelope(figure: Figure, envelope: _Outlined) -> None:
    """Draw the outline, and each point of its edge in the colour of the limit that is met there."""
    from matplotlib.patches import PathPatch
    from matplotlib.path import Path

    axes = figure.add_subplot(xlabel="true airspeed, m/s", ylabel="altitude, m")
    if envelope.edges:
        shape = Path.make_compound_path(*map(Path, _outlines(envelope)))
        axes.add_patch(PathPatch(shape, facecolor=(BLUE, 0.1), edgecolor=MUTED, linewidth=0.8))
    else:
        axes.set_title("No steady flight")
    limits = dict.fromkeys(edge.limit for edge in envelope.edges if edge.limit != END_OF_SWEEP)
    for number, limit in enumerate(limits):
        airspeeds, altitudes = _points([x for x in envelope.edges if x.limit == limit]).T
        colour = COLOURS[number % len(COLOURS)]
        marker = _MARKERS[number % len(_MARKERS)]
        axes.plot(airspeeds, altitudes, marker, color=colour, markersize=4.5, label=limit)
    if limits:
        figure.legend(loc="outside lower center", ncols=min(len(limits), 4), frameon=False)
    _show_whole_grid(axes, envelope)


def draw_envelope_maps(figure: Figure, envelope: _Outlined, maps: Mapping[str, FloatArray]) -> None:
    """Shade values on the grid inside the outline, by title, two maps to a row."""
    outlines = _outlines(envelope)
    rows = math.ceil(len(maps) / 2)
    for number, (title, values) in enumerate(maps.items(), start=1):
        axes = figure.add_subplot(rows, 2, number, title=title)
        shading = axes.contourf(envelope.airspeeds, envelope.altitudes, values, 10, cmap="viridis")
        figure.colorbar(shading, pad=0.02)
        for outline in outlines:
            axes.plot(outline[:, 0], outline[:, 1], color=INK, linewidth=0.8)
        is_on_the_left = number % 2 == 1
        axes.set(xlabel="true airspeed, m/s", ylabel="altitude, m" if is_on_the_left else "")
        _show_whole_grid(axes, envelope)


def _points(edges: Sequence[Edge]) -> FloatArray:
    return np.array([[edge.airspeed, edge.altitude] for edge in edges])


def _outlines(envelope: _Outlined) -> list[FloatArray]:
    """Return the edge as closed lines: those around the grid's inside points, moved onto it."""
    from matplotlib.figure import Figure

    # A border of outside points closes every line. Columns and rows then count from one.
    inside = np.pad(envelope.limits == "", 1).astype(float)
    points = _points(envelope.edges)
    columns = np.interp(points[:, 0], envelope.airspeeds, 1 + np.arange(len(envelope.airspeeds)))
    rows = np.interp(points[:, 1], envelope.altitudes, 1 + np.arange(len(envelope.altitudes)))
    places = np.column_stack([columns, rows])
    outlines = []
    for corners in Figure().add_subplot().contour(inside, [0.5]).allsegs[0]:
        # Each corner is half-way along a line of the grid, on which one edge point lies.
        weights = np.where(corners % 1 == 0, _ACROSS_THE_LINE, 1.0)
        distances = (np.abs(corners[:, None] - places) * weights[:, None]).sum(axis=2)
        outlines.append(points[distances.argmin(axis=1)])
    return outlines


def _show_whole_grid(axes: Axes, envelope: _Outlined) -> None:
    axes.set_xlim(_with_margin(envelope.airspeeds))
    if len(envelope.altitudes) > 1:
        axes.set_ylim(_with_margin(envelope.altitudes))


def _with_margin(axis: FloatArray) -> tuple[float, float]:
    margin = _MARGIN * np.ptp(axis)
    return axis[0] - margin, axis[-1] + margin
