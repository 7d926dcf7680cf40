"""Outlines of the smallest area that holds a fraction of some points in a plane."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phugoid.math import FloatArray

# Along each axis of the grid.
_NODES = 144
# The grid reaches beyond the points by this fraction of their extent.
_MARGIN = 0.2
# The weight of even spacing, beside 1 for the spacing that follows the points.
_EVEN = 0.3
# About this many points show where nodes are needed.
_TYPICAL = 8192
# The quantiles of the points around which nodes crowd.
_KNOT_LEVELS = 1 / (1 + np.exp(np.linspace(5, -5, 21)))
# Widths of the smoothing kernel that are tried, in cells where the points are.
_WIDTHS = 0.6 * 1.55 ** np.arange(10)
# The smoothest outline is taken whose area is within this factor of the least, and its noise.
_SLACK = 1.005
# Kernels level off this many widths out, clear of subnormal numbers, which are slow.
_REACH = 14.0
# If many points share the spot that sets a level, the outline runs this far below it.
_BELOW = 0.5


class _Estimate(NamedTuple):
    """The kernel estimate of one width."""

    density: FloatArray  # at each node
    levels: FloatArray  # rising: the density that the points at a node get from the other points
    points_below: FloatArray  # how many points have each of those levels, or a lower one


class Density:
    """Kernel estimates of several widths, on a grid that is fine where the points are.

    Parameters
    ----------
    points, fitted
        Two rows of coordinates, and how many of them shape the density. The rest set a level.
    thinnest
        The width given to points that lie on a line.
    weights
        Of the points, the heaviest being 1. None if all are.
    """

    def __init__(
        self,
        points: FloatArray,
        fitted: int,
        thinnest: float,
        weights: FloatArray | None = None,
    ) -> None:
        typical = _typical(points.shape[1], weights)
        self._nodes = nodes = np.array([_grid_line(x, x[typical], thinnest) for x in points])
        fitted_weights = self._held_out_weights = None
        if weights is not None:
            fitted_weights, self._held_out_weights = np.split(weights, [fitted])
        axes = list(zip(points, nodes, strict=True))
        indices = np.arange(_NODES)
        self._held_out = np.array([np.interp(x[fitted:], line, indices) for x, line in axes])

        cells = np.zeros(fitted, np.intp)  # row after row
        for x, line in axes:
            cells *= _NODES
            cells += np.rint(np.interp(x[:fitted], line, indices)).astype(np.intp)
        counts = np.bincount(cells, fitted_weights, _NODES**2).reshape(_NODES, _NODES)
        filled = counts > 0
        own_weight = np.ones(np.count_nonzero(filled))  # of a typical point in each cell
        if fitted_weights is not None:
            squares = np.bincount(cells, np.square(fitted_weights), _NODES**2)
            own_weight = squares[filled.ravel()] / counts[filled]
        cell_sizes = np.gradient(nodes, axis=1)
        self._cell_areas = np.outer(*cell_sizes)
        # Typical cells give the kernel its proportions: the variance would follow far clusters.
        counts_along = [counts.sum(1), counts.sum(0)]
        typical_size = np.exp((np.log(cell_sizes) * counts_along).sum(axis=1) / counts.sum())
        gaps = nodes[:, :, None] - nodes[:, None, :]
        self._estimates = []
        for width in _WIDTHS:
            spread = np.hypot(width * typical_size[:, None], cell_sizes / 2)[:, None, :]
            across, along = np.exp(-0.5 * np.minimum((gaps / spread) ** 2, _REACH**2)) / spread
            density = across @ counts @ along.T
            # What each point sees of the others, so that no width gains by hugging the points.
            own = own_weight * np.outer(across.diagonal(), along.diagonal())[filled]
            others = density[filled] - own
            order = np.argsort(others)
            points_below = counts[filled][order].cumsum()
            self._estimates.append(_Estimate(density, others[order], points_below))

    def _best(self, probability: float) -> FloatArray:
        """Return the smoothest density whose region is about as small as any."""
        areas = []
        for density, levels, points_below in self._estimates:
            count = points_below[-1]
            level = levels[np.searchsorted(points_below, (1 - probability) * count)]
            areas.append(self._cell_areas[density >= level].sum())
        noise = 0.5 / math.sqrt(min(probability, 1 - probability) * count)
        best = int(np.flatnonzero(np.array(areas) <= (_SLACK + noise) * min(areas))[-1])
        return self._estimates[best].density

    def _at_held_out(self, heights: FloatArray) -> FloatArray:
        """Interpolate values on the grid bilinearly at the points that were held out."""
        inside = self._held_out.clip(0, _NODES - 1.5)
        corners = inside.astype(np.intp)
        row, column = corners
        u, v = inside - corners
        first = row * _NODES + column
        near = (1 - v) * heights.take(first) + v * heights.take(first + 1)
        far = (1 - v) * heights.take(first + _NODES) + v * heights.take(first + _NODES + 1)
        return np.asarray((1 - u) * near + u * far)

    def _level(self, scores: FloatArray, outside: float) -> float:
        """Return the score that this fraction of new points will fall short of."""
        weights = self._held_out_weights
        if weights is None:
            rank = max(math.floor(outside * (len(scores) + 1)) - 1, 0)
            return float(np.partition(scores, rank)[rank])
        order = np.argsort(scores)
        below = weights[order].cumsum()
        rank = max(int(below.searchsorted(outside * (below[-1] + 1), "right")) - 1, 0)
        return float(scores[order[rank]])

    def outlines(self, probability: float) -> list[list[FloatArray]]:
        """Return polygons that hold this fraction of new points: each an outline and its holes."""
        import contourpy

        # Between nodes, the logarithm falls off as the kernels do; the density itself would not.
        heights = np.log(self._best(probability))
        heights[[0, -1]] = heights[:, [0, -1]] = heights.min() - 1  # so that every outline closes
        scores = self._at_held_out(heights)
        level = self._level(scores, 1 - probability)
        if np.count_nonzero(scores == level) > 1:
            level -= _BELOW
        tracer = contourpy.contour_generator(
            self._nodes[0], self._nodes[1], heights.T, fill_type="OuterOffset"
        )
        rings = zip(*tracer.filled(level, np.inf), strict=True)
        return [np.split(np.asarray(points), ends[1:-1]) for points, ends in rings]


def _typical(count: int, weights: FloatArray | None) -> slice | NDArray[np.intp]:
    """Choose some points, each as often as it weighs."""
    if weights is None:
        return slice(None, None, max(count // _TYPICAL, 1))
    running = weights.cumsum()
    return np.asarray(running.searchsorted((np.arange(_TYPICAL) + 0.5) / _TYPICAL * running[-1]))


def _grid_line(values: FloatArray, typical: FloatArray, thinnest: float) -> FloatArray:
    """Place some nodes evenly, and the rest in cells that grow steadily away from the points."""
    margin = _MARGIN * np.ptp(values) + thinnest
    low = values.min() - margin
    high = values.max() + margin
    some = np.sort(typical)
    knots = some[(_KNOT_LEVELS * len(some)).astype(int)]
    gaps = np.diff(knots, prepend=-np.inf, append=np.inf)
    scales = 2 * np.minimum(gaps[:-1], gaps[1:]) + thinnest
    around = knots + scales * np.sinh(np.linspace(-12, 12, 49))[:, None]
    trial = np.unique(np.append(around, [low, high]).clip(low, high))
    near = np.arcsinh((trial[:, None] - knots) / scales).sum(axis=1)
    progress = near / np.ptp(near) + _EVEN * trial / (high - low)
    return np.asarray(np.interp(np.linspace(progress[0], progress[-1], _NODES), progress, trial))
