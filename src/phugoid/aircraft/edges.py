"""Finds the edges of the airspeeds and altitudes that allow flight, between a grid's points.

A *point* is an airspeed and an altitude, along the last axis of an array.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from phugoid.display import fields_repr
from phugoid.math import FloatArray, Numbers

END_OF_SWEEP = "end of the sweep"

LimitsAt: TypeAlias = Callable[[FloatArray], NDArray[np.str_]]
"""From rows of points to what forbids flight at each; empty where nothing does."""

# An edge is closed in on by cutting its interval into this many parts, this many times: to 4e-6.
_PARTS = 8
_ROUNDS = 6
# The ceiling is sought again at this many airspeeds around the best so far, this many times.
_CEILING_SPEEDS = 9
_CEILING_ROUNDS = 2


class Edge(NamedTuple):
    """A point of an envelope's boundary, and the limit that puts it there.

    Attributes
    ----------
    airspeed
        The true one, in m/s.
    altitude
        Above sea level, in m.
    limit
        What forbids flight just beyond, such as ``"full throttle"``; or ``"end of the sweep"``.
    """

    airspeed: float
    altitude: float
    limit: str

    def __repr__(self) -> str:
        return fields_repr(self)


Span: TypeAlias = tuple[Edge, Edge]
"""The two ends of a stretch of possible flight."""


def grid_of(airspeeds: Numbers, altitudes: Numbers) -> FloatArray:
    """Return points with a row for each altitude and a column for each airspeed."""
    return np.stack(np.meshgrid(np.asarray(airspeeds), np.asarray(altitudes)), axis=-1)


def spans_along_rows(limits_at: LimitsAt, grid: FloatArray, limits: NDArray[np.str_]) -> list[Span]:
    """Return each stretch of possible flight along each row. ``limits`` are those of the grid."""
    inside = np.pad(limits == "", ((0, 0), (1, 1)))
    # Each change lies just before its column. They come in pairs: a stretch begins, and it ends.
    rows, columns = np.nonzero(inside[:, 1:] != inside[:, :-1])
    is_end = np.arange(len(rows)) % 2 == 1
    inner = np.where(is_end, columns - 1, columns)
    outer = np.where(is_end, columns, columns - 1)

    points = grid[rows, inner]
    names = np.full(len(rows), END_OF_SWEEP, dtype=object)
    on_grid = (outer >= 0) & (outer < grid.shape[1])
    if on_grid.any():
        beyond = (rows[on_grid], outer[on_grid])
        points[on_grid], names[on_grid] = _close_in(
            limits_at, points[on_grid], grid[beyond], limits[beyond]
        )
    edges = [
        Edge(airspeed, altitude, str(name))
        for (airspeed, altitude), name in zip(points.tolist(), names, strict=True)
    ]
    return list(zip(edges[::2], edges[1::2], strict=True))


def spans_along_columns(
    limits_at: LimitsAt, grid: FloatArray, limits: NDArray[np.str_]
) -> list[Span]:
    """As `spans_along_rows`, from the lowest to the highest altitude at each airspeed."""
    return spans_along_rows(limits_at, grid.swapaxes(0, 1), limits.T)


def _close_in(
    limits_at: LimitsAt, inner: FloatArray, outer: FloatArray, outer_limits: NDArray[np.str_]
) -> tuple[FloatArray, NDArray[np.str_]]:
    """Return the last possible point from each inner one to its outer one, and the limit beyond."""
    each = np.arange(len(inner))
    fractions = np.linspace(0, 1, _PARTS + 1)[:, None]
    for _ in range(_ROUNDS):
        points = inner[:, None] + fractions * (outer - inner)[:, None]
        between = limits_at(points[:, 1:-1].reshape(-1, 2)).reshape(len(inner), -1)
        limits = np.column_stack([between, outer_limits])  # of all points but the inner one
        first = (limits != "").argmax(axis=1)
        inner = points[each, first]
        outer = points[each, first + 1]
        outer_limits = limits[each, first]
    return inner, outer_limits


def find_ceiling(
    limits_at: LimitsAt, columns: list[Span], airspeeds: FloatArray, altitudes: FloatArray
) -> Edge | None:
    """Return the highest edge, sought again with finer airspeeds around the top of the columns."""
    if not columns:
        return None
    best = _highest([top for _, top in columns])
    if best.limit == END_OF_SWEEP:
        return best
    reach = np.diff(airspeeds).max()
    for _ in range(_CEILING_ROUNDS):
        near = best.airspeed + np.linspace(-reach, reach, _CEILING_SPEEDS)
        above = [best.altitude, *altitudes[altitudes > best.altitude]]
        grid = grid_of(np.clip(near, airspeeds[0], airspeeds[-1]), above)
        limits = limits_at(grid.reshape(-1, 2)).reshape(grid.shape[:2])
        tops = [top for _, top in spans_along_columns(limits_at, grid, limits)]
        best = _highest([best, *tops])
        reach /= _CEILING_SPEEDS // 2
    return best


def _highest(edges: list[Edge]) -> Edge:
    return max(edges, key=lambda edge: edge.altitude)
