"""The map of a landing cloud."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import shapely
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from phugoid.dispersion import Dispersion, Ellipse, Inside, Region
from phugoid.display import (
    AMBER,
    BLUE,
    GREEN,
    GREY,
    INK,
    MUTED,
    PURPLE,
    RED,
    SKY,
    format_percent,
    in_legend,
    show_figure,
)
from phugoid.math import FloatArray

MAP_SIZE = (9.0, 5.6)
DOTS = 8000
"""Samples drawn on a map. More would only paint it solid."""

_CASE_COLOURS = (RED, PURPLE, AMBER, GREY, SKY)
# Width over height of the map itself, beside its legend.
_ASPECT = 1.3
# A boundary is shown whole if that leaves the cloud at least a quarter of the map's width.
_WIDEST_VIEW = 4.0


def outline(shape: Any, **style: Any) -> PathPatch:
    """Return polygons with their holes as one patch."""
    rings = shapely.get_rings(shapely.get_parts(shapely.orient_polygons(shape)))
    paths = [Path(np.asarray(ring.coords), closed=True) for ring in rings]
    return PathPatch(Path.make_compound_path(*paths), **style)


def dots_by_case(result: Dispersion, samples: int = DOTS) -> dict[str, FloatArray]:
    """Return east and north of the first landings, for each case."""
    blocks = list(result.blocks(samples))
    cases, east, north = (
        np.concatenate([block[name] for block in blocks]) for name in ("case", *result.plan.landing)
    )
    points = np.column_stack([east, north])
    return {name: points[(cases == name) & ~np.isnan(east + north)] for name in result.case_counts}


def draw_map(
    axes: Any,
    dots: Mapping[str, FloatArray],
    *,
    regions: Sequence[Region] = (),
    ellipse: Ellipse | None = None,
    boundaries: Sequence[Any] = (),
    release: Sequence[float] | None = None,
    nominal: Sequence[float] | None = None,
    track: FloatArray | None = None,
) -> None:
    """Draw landings by case, the first being the normal flight, and what is known about them."""
    for number, (name, points) in enumerate(dots.items()):
        colour = _CASE_COLOURS[(number - 1) % len(_CASE_COLOURS)] if number else BLUE
        size, alpha = (2.5, 0.35) if len(points) > 500 else (9, 0.8)
        if len(points):
            axes.scatter(
                *points.T, size, colour, alpha=alpha, linewidths=0, zorder=2 + (number > 0)
            )
            label = name if len(dots) > 1 else "landings"
            axes.plot([], [], "o", color=colour, markersize=4, label=in_legend(label))
    widths = np.linspace(1.8, 0.7, len(regions))
    for region, width in zip(regions, widths, strict=True):
        style = {"facecolor": (SKY, 0.1), "edgecolor": INK, "linewidth": width}
        axes.add_patch(
            outline(region.shape, **style, label=f"{format_percent(region.probability)} region")
        )
        axes.add_patch(outline(region.shape, **style | {"facecolor": "none"}, zorder=4))
    if ellipse:
        label = f"{format_percent(ellipse.probability)} ellipse"
        axes.plot(*ellipse.outline().T, "--", color=MUTED, linewidth=1.4, label=label, zorder=4)
    for shape in boundaries:
        axes.add_patch(
            outline(shape, facecolor=(GREEN, 0.06), edgecolor=GREEN, linewidth=2, label="boundary")
        )
    if track is not None:
        axes.plot(*track.T, color=GREY, linewidth=1.2, label="nominal track", zorder=5)
    places = {"start": (release, "^"), "nominal landing": (nominal, "X")}
    seen = [*dots.values(), *(shapely.get_coordinates(x.shape) for x in regions)]
    for label, (place, marker) in places.items():
        if place is not None and np.isfinite(place).all():
            axes.plot(*place, marker, color=INK, mec="white", ms=10, label=label, zorder=6)
            seen.append(np.array([place]))
    _frame(axes, np.vstack([*seen, *([] if track is None else [track])]), boundaries)
    axes.legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)


def _frame(axes: Any, points: FloatArray, boundaries: Sequence[Any]) -> None:
    def half_height(view: FloatArray) -> float:
        return 0.55 * float(max(np.ptp(view, axis=0) / (_ASPECT, 1), default=0)) or 1.0

    points = points if len(points) else np.zeros((1, 2))
    wider = np.vstack([points, *map(shapely.get_coordinates, boundaries)])
    view = wider if half_height(wider) <= _WIDEST_VIEW * half_height(points) else points
    (east, north), half = (view.min(axis=0) + view.max(axis=0)) / 2, half_height(view)
    axes.set(
        xlim=(east - _ASPECT * half, east + _ASPECT * half),
        ylim=(north - half, north + half),
        aspect="equal",
    )


def boundaries_of(result: Dispersion) -> list[Any]:
    plan = result.plan
    fences = (x for x in plan.limits.values() if isinstance(x, Inside))
    return [fence.shape for fence in fences if fence.results == plan.landing]


def plot_cloud(result: Dispersion, probabilities: Sequence[float]) -> Figure:
    cloud, (east, north) = result.cloud, result.plan.landing

    def draw(figure: Figure) -> None:
        draw_map(
            axes := figure.add_subplot(),
            dots_by_case(result),
            regions=[
                cloud.region(p) for p in probabilities if len(cloud) >= cloud.samples_needed(p)
            ],
            ellipse=cloud.ellipse(max(probabilities)),
            boundaries=boundaries_of(result),
            nominal=[result.nominal.get(name, math.nan) for name in (east, north)],
        )
        axes.set(xlabel=east, ylabel=north)

    return show_figure(draw, MAP_SIZE)
