"""`CellGrid`: a quantity that is even within each cell of a grid, as a census gives it."""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from phugoid.math import FloatArray

if TYPE_CHECKING:
    from shapely import Geometry

Bounds: TypeAlias = tuple[float, float, float, float]
"""West, south, east and north; or the least x and y, and then the greatest."""

# Cells of 200 m on a map are up to this much smaller on the ground, and still count as 200 m.
_MAP_SCALE = 1.01


@dataclass(frozen=True, eq=False)
class Lattice:
    """From east and north to the x and y of a grid in another projection, without that one's code.

    It is bilinear between evenly spaced points, of which the outermost lie on the bounds.
    """

    bounds: Bounds  # in m
    places: NDArray[np.complex128]  # x + iy, in rows from south to north

    @property
    def step(self) -> float:
        """The greater of the two spacings, in m."""
        west, south, east, north = self.bounds
        rows, columns = self.places.shape
        return float(max((east - west) / (columns - 1), (north - south) / (rows - 1)))

    def __call__(self, east: FloatArray, north: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return x and y; NaN beyond the bounds."""
        rows, columns = self.places.shape
        column, across = _interval(east, self.bounds[0], self.bounds[2], columns - 1)
        row, up = _interval(north, self.bounds[1], self.bounds[3], rows - 1)
        corner = row * columns + column
        at = self.places.take
        lower = at(corner) * (1 - across) + at(corner + 1) * across
        upper = at(corner + columns) * (1 - across) + at(corner + columns + 1) * across
        place = lower * (1 - up) + upper * up
        return place.real, place.imag


def _interval(
    position: FloatArray, low: float, high: float, count: int
) -> tuple[NDArray[np.intp], FloatArray]:
    """Return which of some equal intervals holds a position, and how far along; NaN if none."""
    inside = (position >= low) & (position <= high)
    along = (np.where(inside, position, low) - low) * (count / (high - low))
    index = np.minimum(along.astype(np.intp), count - 1)
    return index, np.where(inside, along - index, np.nan)


@dataclass(frozen=True, eq=False, repr=False)
class CellGrid:
    """Values of 0 or more in cells. The arrays are shared, not copied."""

    x: FloatArray  # the edges of the columns, rising, in m on the ground
    y: FloatArray  # those of the rows
    values: NDArray[np.floating[Any]]  # NaN for no data, which counts as 0
    lattice: Lattice | None = None  # without one, x is east and y is north

    def __repr__(self) -> str:
        return f"<{len(self.y) - 1} by {len(self.x) - 1} cells>"

    @property
    def cell_size(self) -> float:
        """The side of a square as large as the smallest cell, in m."""
        return math.sqrt(np.diff(self.x).min() * np.diff(self.y).min())

    @property
    def greatest_of_all(self) -> float:
        """The greatest value of any cell."""
        return float(np.fmax.reduce(self.values, axis=None, initial=0.0))

    def digest(self) -> str:
        """Return a SHA-256 that tells this grid from any other."""
        arrays: list[Any] = [self.values.shape, self.x, self.y, self.values]
        if self.lattice is not None:
            arrays += [self.lattice.bounds, self.lattice.places]
        digest = hashlib.sha256()
        for array in arrays:
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()

    def at(self, east: FloatArray, north: FloatArray) -> tuple[FloatArray, NDArray[np.bool_]]:
        """Return the values of the cells that hold points, NaN outside, and where there is none."""
        x, y = (east, north) if self.lattice is None else self.lattice(east, north)
        inside = self._holds(x, y)
        values = self.values[_cell(self.y, y), _cell(self.x, x)].astype(float)
        no_data = np.isnan(values)
        return np.where(inside, np.where(no_data, 0.0, values), np.nan), inside & no_data

    def greatest(self, shape: "Geometry", over: float | None) -> float:
        """Return the greatest value that a shape touches; NaN if it reaches beyond the grid.

        With ``over``, in m, return the greatest mean over a square that is centred on the shape.
        """
        placed = self._placed(shape)
        if placed is None:
            return math.nan
        if over is None or over <= _MAP_SCALE * self.cell_size:
            return max(self._greatest_value(row, box) for row, box in self._slices(placed))
        return max(self._greatest_mean(box, over) for _, box in self._slices(placed))

    def _holds(self, x: FloatArray, y: FloatArray) -> NDArray[np.bool_]:
        return np.asarray(
            (x >= self.x[0]) & (x <= self.x[-1]) & (y >= self.y[0]) & (y <= self.y[-1])
        )

    def _placed(self, shape: "Geometry") -> "Geometry | None":
        """Return a shape in x and y, or None if part of it lies outside."""
        import shapely

        if self.lattice is not None:  # under which straight edges bend
            shape = shapely.segmentize(shape, self.lattice.step)
        x, y = shapely.get_coordinates(shape).T
        if self.lattice is not None:
            x, y = self.lattice(x, y)
        if not self._holds(x, y).all():
            return None
        return shapely.make_valid(shapely.transform(shape, lambda _: np.column_stack([x, y])))

    def _slices(self, shape: "Geometry") -> Iterator[tuple[int, Bounds]]:
        """Cut a shape along the rows, and yield the row and the bounds of each connected piece.

        Such a piece touches every cell between its ends, so no cell needs a test of its own.
        """
        import shapely

        _, low, _, high = shape.bounds
        for row in range(_cell(self.y, low), _cell(self.y, high) + 1):
            strip = shapely.box(self.x[0], self.y[row], self.x[-1], self.y[row + 1])
            for piece in shapely.get_parts(shape & strip):
                if not piece.is_empty:
                    yield row, piece.bounds

    def _greatest_value(self, row: int, box: Bounds) -> float:
        touched = self.values[row, _cell(self.x, box[0]) : _cell(self.x, box[2]) + 1]
        return float(np.nanmax(touched, initial=0))

    def _greatest_mean(self, centres: Bounds, side: float) -> float:
        """Return the greatest mean of the squares that are centred within some bounds."""
        columns, left, right = _windows(self.x, centres[0], centres[2], side)
        rows, bottom, top = _windows(self.y, centres[1], centres[3], side)
        values = np.nan_to_num(self.values[rows, columns])
        y = self.y[rows.start : rows.stop + 1]
        x = self.x[columns.start : columns.stop + 1]
        weights = np.diff(y.clip(bottom[:, None], top[:, None])) / (top - bottom)[:, None]
        greatest = 0.0
        for band in weights @ values:
            integral = np.cumsum(np.append(0, band * np.diff(x)))
            sums = np.interp(right, x, integral) - np.interp(left, x, integral)
            greatest = max(greatest, float((sums / (right - left)).max()))
        return greatest


def _cell(edges: FloatArray, position: float | FloatArray) -> Any:
    """Return the index of the cell that holds a position, or of the nearest."""
    return np.searchsorted(edges[1:-1], position, "right")


def _windows(
    edges: FloatArray, first: float, last: float, side: float
) -> tuple[slice, FloatArray, FloatArray]:
    """Return the cells under a sliding window, and its two ends wherever its mean may peak.

    That is where an end meets an edge, or the centre its first or last place. A window is cut
    off where the grid ends, so that unknown ground does not thin the mean.
    """
    half = side / 2
    cells = slice(_cell(edges, first - half), _cell(edges, last + half) + 1)
    near = edges[cells.start : cells.stop + 1]
    centres = np.unique(np.concatenate([near - half, near + half, [first, last]]).clip(first, last))
    return cells, np.maximum(centres - half, edges[0]), np.minimum(centres + half, edges[-1])
