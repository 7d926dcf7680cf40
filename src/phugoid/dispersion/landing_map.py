"""The map of a landing cloud."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from phugoid.dispersion.regions import Ellipse, Region
from phugoid.display import (
    AMBER,
    BLUE,
    EARTH,
    GREEN,
    GREY,
    INK,
    MUTED,
    PURPLE,
    RED,
    SKY,
    format_percent,
    in_legend,
)
from phugoid.math import FloatArray

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from shapely import Geometry

MAP_SIZE = (9.0, 5.6)
DOTS = 8000
"""Samples drawn on a map. More would only paint it solid."""

# Of the normal case and the first failure cases. Any others are grey, and share a label.
_CASE_COLOURS = (BLUE, RED, PURPLE, AMBER, SKY, EARTH, INK)
# A case's name takes up to two lines of this many letters in the legend.
_LABEL_WIDTH = 28
# With more dots than this they are drawn small and faint, so that their density shows.
_MANY_DOTS = 500
# Width over height of the map itself, beside its legend.
_ASPECT = 1.3
# A boundary is shown whole if that leaves the cloud at least a quarter of the map's width.
_WIDEST_VIEW = 4.0


class MeasuredPath(NamedTuple):
    """Where a real flight went."""

    points: FloatArray  # a row of east and north for each, in m
    end_label: str

    def draw(self, axes: Axes) -> None:
        axes.plot(*self.points.T, color=PURPLE, linewidth=1.6, label="measured track", zorder=5)
        end = self.points[-1]
        axes.plot(*end, "*", color=PURPLE, mec=INK, ms=15, label=self.end_label, zorder=7)


def draw_map(
    axes: Axes,
    dots: Mapping[str, FloatArray],
    *,
    regions: Sequence[Region] = (),
    ellipse: Ellipse | None = None,
    footprints: Mapping[str, Geometry] | None = None,
    boundaries: Sequence[Geometry] = (),
    release: Sequence[float] | None = None,
    nominal: Sequence[float] | None = None,
    track: FloatArray | None = None,
    measured: MeasuredPath | None = None,
    close_up: bool = False,
) -> None:
    """Draw landings by case, the first being the normal flight, and what is known about them.

    A ``close_up`` widens its view for the regions, but not for the dots of failure cases.
    """
    import shapely

    _draw_dots(axes, dots)
    in_view = list(dots.values())
    if close_up:
        del in_view[1:]
    for number, name in enumerate(dots):
        if footprints and name in footprints:
            colour = _colour_of(number)
            draw_area(axes, footprints[name], facecolor=(colour, 0.05), edgecolor=colour, zorder=4)
            in_view.append(shapely.get_coordinates(footprints[name]))
    for region, width in zip(regions, np.linspace(1.8, 0.7, len(regions)), strict=True):
        edge = {"edgecolor": INK, "linewidth": width}
        label = f"{format_percent(region.probability)} region"
        draw_area(axes, region.shape, facecolor=(SKY, 0.1), label=label, **edge)
        draw_area(axes, region.shape, facecolor="none", zorder=4, **edge)  # over the dots
        in_view.append(shapely.get_coordinates(region.shape))
    if ellipse:
        label = f"{format_percent(ellipse.probability)} ellipse"
        axes.plot(*ellipse.outline().T, "--", color=MUTED, linewidth=1.4, label=label, zorder=4)
    for shape in boundaries:
        fill = (GREEN, 0.06)
        draw_area(axes, shape, facecolor=fill, edgecolor=GREEN, linewidth=2, label="boundary")
    if track is not None:
        axes.plot(*track.T, color=GREY, linewidth=1.2, label="nominal track", zorder=5)
        in_view.append(track)
    for label, place, marker in (("start", release, "^"), ("nominal landing", nominal, "X")):
        if place is not None and np.isfinite(place).all():
            axes.plot(*place, marker, color=INK, mec="white", ms=10, label=label, zorder=6)
            in_view.append(np.array([place]))
    if measured:
        measured.draw(axes)
        in_view.append(measured.points)
    _set_view(axes, np.vstack(in_view), [shapely.get_coordinates(x) for x in boundaries])
    axes.figure.legend(loc="outside right upper", frameon=False)


def _colour_of(case: int) -> str:
    return _CASE_COLOURS[case] if case < len(_CASE_COLOURS) else GREY


def _draw_dots(axes: Axes, dots: Mapping[str, FloatArray]) -> None:
    labels = {}
    for number, (name, points) in enumerate(dots.items()):
        if not len(points):
            continue
        colour = _colour_of(number)
        size, alpha = (2.5, 0.35) if len(points) > _MANY_DOTS else (9, 0.8)
        east, north = points.T
        zorder = 3 if number else 2  # failures over the normal flight
        axes.scatter(east, north, size, colour, alpha=alpha, linewidths=0, zorder=zorder)
        label = textwrap.fill(name, _LABEL_WIDTH, max_lines=2, placeholder="…")
        labels[colour] = "other cases" if colour in labels else label
    for colour, label in labels.items():
        shown = label if len(dots) > 1 else "landings"
        axes.plot([], [], "o", color=colour, markersize=4, label=in_legend(shown))


def draw_area(axes: Axes, shape: Geometry, **style: Any) -> None:
    """Draw polygons with their holes as one patch."""
    import shapely
    from matplotlib.patches import PathPatch
    from matplotlib.path import Path

    rings = shapely.get_rings(shapely.get_parts(shapely.orient_polygons(shape)))
    outlines = [Path(np.asarray(ring.coords), closed=True) for ring in rings]
    axes.add_patch(PathPatch(Path.make_compound_path(*outlines), **style))


def _set_view(axes: Axes, points: FloatArray, boundaries: Sequence[FloatArray]) -> None:
    if not len(points):
        points = np.zeros((1, 2))
    view = np.vstack([points, *boundaries])
    if _half_height(view) > _WIDEST_VIEW * _half_height(points):
        view = points
    middle = (view.min(axis=0) + view.max(axis=0)) / 2
    reach = np.maximum(0.55 * np.ptp(view, axis=0), 0.5 * _half_height(view))
    axes.dataLim.set_points(np.array([middle - reach, middle + reach]))
    axes.margins(0)
    axes.autoscale_view()
    # The view gives way and not the frame, or the layout would push labels off the figure.
    axes.set_aspect("equal", adjustable="datalim")


def _half_height(points: FloatArray) -> float:
    """Return half the height of a map that holds these points with a margin."""
    width, height = np.ptp(points, axis=0)
    return 0.55 * float(max(width / _ASPECT, height)) or 1.0
