"""Outlines of the smallest area that holds a share of some points in a plane."""

import math

import numpy as np

from phugoid.math import FloatArray

_NODES, _MARGIN, _EVEN = 144, 0.2, 0.3
_KNOT_SHARES = 1 / (1 + np.exp(np.linspace(5, -5, 21)))
# Widths of the smoothing kernel that are tried, in cells where the points are.
_WIDTHS = 0.6 * 1.55 ** np.arange(10)
# The smoothest outline is taken whose area is within this factor of the least, and its noise.
_SLACK = 1.005
# Kernels level off this many widths out, clear of subnormal numbers, which are slow.
_REACH = 14.0
# If many points share the spot that sets a level, the outline runs this far below it.
_BELOW = 0.5


class Density:
    """Kernel estimates of several widths, on a grid that is fine where the points are.

    Parameters
    ----------
    fitted, held_out
        Two rows of coordinates each: points that shape the density, and points that set a level.
    thinnest
        The width given to points that lie on a line.
    """

    def __init__(self, fitted: FloatArray, held_out: FloatArray, thinnest: float) -> None:
        both = np.hstack([fitted, held_out])
        self._nodes = nodes = np.array([_grid_line(axis, thinnest) for axis in both])
        steps = np.arange(_NODES)
        places = np.array([np.interp(x, line, steps) for x, line in zip(both, nodes, strict=True)])
        row, column = np.rint(places[:, : fitted.shape[1]]).astype(np.intp)
        held = places[:, fitted.shape[1] :].clip(0, _NODES - 1.5)
        i, j = corners = held.astype(np.intp)
        self._corners, self._beyond = i * _NODES + j, held - corners
        counts = np.bincount(row * _NODES + column, minlength=_NODES**2).reshape(_NODES, _NODES)
        sizes = np.gradient(nodes, axis=1)
        self._areas, filled = np.outer(*sizes), counts > 0
        # Typical cells give the kernel its proportions: the variance would follow far clusters.
        unit = np.exp((np.log(sizes) * [counts.sum(1), counts.sum(0)]).sum(axis=1) / len(row))
        gaps = nodes[:, :, None] - nodes[:, None, :]
        self._estimates = []
        for width in _WIDTHS:
            spread = np.hypot(width * unit[:, None], sizes / 2)[:, None, :]
            across, along = np.exp(-0.5 * np.minimum((gaps / spread) ** 2, _REACH**2)) / spread
            density = across @ counts @ along.T
            # What each point sees of the others, so that no width gains by hugging the points.
            others = (density - np.outer(across.diagonal(), along.diagonal()))[filled]
            order = np.argsort(others)
            self._estimates.append((density, others[order], counts[filled][order].cumsum()))

    def _best(self, probability: float) -> FloatArray:
        areas = []
        for density, others, passed in self._estimates:
            level = others[np.searchsorted(passed, (1 - probability) * passed[-1])]
            areas.append(self._areas[density >= level].sum())
        noise = 0.5 / math.sqrt(min(probability, 1 - probability) * passed[-1])
        best = np.flatnonzero(np.array(areas) <= (_SLACK + noise) * min(areas))[-1]
        return np.asarray(self._estimates[best][0])

    def outlines(self, probability: float) -> list[list[FloatArray]]:
        """Return polygons that hold this share of new points: each an outline and its holes."""
        import contourpy

        # Between nodes, the logarithm falls off as the kernels do; the density itself would not.
        heights = np.log(self._best(probability))
        heights[[0, -1]] = heights[:, [0, -1]] = heights.min() - 1  # so that every outline closes
        u, v = self._beyond
        near, far = (
            (1 - v) * heights.take(corners) + v * heights.take(corners + 1)
            for corners in (self._corners, self._corners + _NODES)
        )
        scores = (1 - u) * near + u * far
        rank = max(math.floor((1 - probability) * (len(scores) + 1)) - 1, 0)
        level = np.partition(scores, rank)[rank]
        if np.count_nonzero(scores == level) > 1:
            level -= _BELOW
        tracer = contourpy.contour_generator(
            self._nodes[0], self._nodes[1], heights.T, fill_type="OuterOffset"
        )
        rings = zip(*tracer.filled(level, np.inf), strict=True)
        return [np.split(np.asarray(points), ends[1:-1]) for points, ends in rings]


def _grid_line(values: FloatArray, thinnest: float) -> FloatArray:
    """Place some nodes evenly, and the rest in cells that grow steadily away from the points."""
    margin = _MARGIN * np.ptp(values) + thinnest
    low, high = values.min() - margin, values.max() + margin
    some = np.sort(values[:: max(len(values) // 8192, 1)])
    knots = some[(_KNOT_SHARES * len(some)).astype(int)]
    gaps = np.diff(knots, prepend=-np.inf, append=np.inf)
    scales = 2 * np.minimum(gaps[:-1], gaps[1:]) + thinnest
    around = knots + scales * np.sinh(np.linspace(-12, 12, 49))[:, None]
    trial = np.unique(np.append(around, [low, high]).clip(low, high))
    near = np.arcsinh((trial[:, None] - knots) / scales).sum(axis=1)
    progress = near / np.ptp(near) + _EVEN * trial / (high - low)
    return np.asarray(np.interp(np.linspace(progress[0], progress[-1], _NODES), progress, trial))
