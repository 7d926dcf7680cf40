"""`Outline`: how far many points are from lines on the map, or from the edge of an area."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

import numpy as np
import scipy  # its submodules load on first use
from numpy.typing import NDArray

from phugoid.math import FloatArray

if TYPE_CHECKING:
    from shapely import Geometry

# With so few corners, it is quicker to try every edge.
_FEW_CORNERS = 50
# Long edges are cut into about this many pieces in all, which are found by their corners.
_PIECES = 1024
_FIRST_CANDIDATES = 2
# Points times candidates that are compared at once.
_MOST_PAIRS = 2**19
# A distance may be too long by this fraction. To be exact, a far point would try every piece.
_SLACK = 1e-4


class Outline:
    """The edges of a Shapely geometry, indexed: GEOS would try every edge for every point.

    Parameters
    ----------
    shape
        Points, lines or areas, in any unit of length.
    """

    def __init__(self, shape: Geometry) -> None:
        import shapely

        parts = shapely.get_parts(shape)
        is_area = shapely.get_dimensions(parts) == 2
        lines = np.concatenate([shapely.get_rings(parts[is_area]), parts[~is_area]])
        self._is_simple = shapely.get_num_coordinates(lines).sum() <= _FEW_CORNERS
        if not self._is_simple and (length := shapely.length(lines).sum()):
            lines = shapely.segmentize(lines, length / _PIECES)
        corners, line = shapely.get_coordinates(lines, return_index=True)
        # The last corner of each line is a piece of no length, so that a lone point counts too.
        goes_on = np.append(line[1:] == line[:-1], False)
        self._starts = corners
        self._steps = np.where(goes_on[:, None], np.roll(corners, -1, axis=0) - corners, 0.0)
        self._squares = np.maximum(np.square(self._steps).sum(axis=1), np.finfo(float).tiny)
        self._half_piece = float(np.sqrt(self._squares.max())) / 2
        self._tree = scipy.spatial.KDTree(corners)

    def distance(self, east: FloatArray, north: FloatArray) -> FloatArray:
        """Return the distance of each point from the nearest edge; NaN for a point that is NaN."""
        points = np.column_stack([east, north]).astype(float)
        if self._is_simple:
            squares = (self._squares_to(points, np.array([x])) for x in range(len(self._starts)))
            return np.asarray(np.sqrt(functools.reduce(np.minimum, squares)[:, 0]))
        found = np.full(len(points), np.nan)
        open_points = np.flatnonzero(np.isfinite(points).all(axis=1))
        count = _FIRST_CANDIDATES
        while open_points.size:
            count = min(count, len(self._starts))
            batches = np.array_split(open_points, 1 + open_points.size * count // _MOST_PAIRS)
            unsure = []
            for batch in batches:
                found[batch], others = self._nearest_among(points[batch], count)
                unsure.append(batch[others < (1 - _SLACK) * found[batch]])
            if count == len(self._starts):
                break
            open_points = np.concatenate(unsure)
            count *= 4
        return found

    def _nearest_among(self, points: FloatArray, count: int) -> tuple[FloatArray, FloatArray]:
        """Return the distance to the nearest of some pieces, and the least that others can have."""
        to_corners, corners = self._tree.query(points, k=range(1, count + 1))
        squares = self._squares_to(points, np.hstack([corners, corners - 1])).min(axis=1)
        # Both ends of any other piece are at least as far as the last corner.
        others = np.maximum(to_corners[:, -1] ** 2 - self._half_piece**2, 0.0)
        return np.sqrt(squares), np.sqrt(others)

    def _squares_to(self, points: FloatArray, pieces: NDArray[np.intp]) -> FloatArray:
        """Return the squares of the distances, with a row of pieces for each point or for all."""
        east = points[:, :1] - self._starts[pieces, 0]
        north = points[:, 1:] - self._starts[pieces, 1]
        step_east = self._steps[pieces, 0]
        step_north = self._steps[pieces, 1]
        along = ((east * step_east + north * step_north) / self._squares[pieces]).clip(0, 1)
        return np.asarray((east - along * step_east) ** 2 + (north - along * step_north) ** 2)
