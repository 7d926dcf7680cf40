"""`Raster`: a quantity on a rectangular grid in the plane of east and north."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from phugoid.math import FloatArray
from phugoid.model import Model, Table


@dataclass(frozen=True, eq=False)
class Raster:
    """Values at the points of a grid, in any unit. The arrays are shared, not copied.

    Attributes
    ----------
    east, north
        The grid's lines, in m from the origin, in any order and none twice.
    values
        One row for each of ``north``, and one column for each of ``east``.
    """

    east: FloatArray
    north: FloatArray
    values: FloatArray

    def covers(self, east: float | FloatArray, north: float | FloatArray) -> NDArray[np.bool_]:
        """Say whether points lie on the grid, its edges included."""
        return _within(east, self.east) & _within(north, self.north)

    def table(self, model: Model, name: str) -> Table:
        """Declare a table of east and north: bilinear on the grid, and held beyond it."""
        values = self.values
        if not (_rises(self.east) and _rises(self.north)):  # sorting copies the whole grid
            values = values[np.ix_(np.argsort(self.north), np.argsort(self.east))]
        return model.table(name, [np.sort(self.east), np.sort(self.north)], values.T)


def _within(position: float | FloatArray, axis: FloatArray) -> NDArray[np.bool_]:
    inside: NDArray[np.bool_] = (position >= axis.min()) & (position <= axis.max())
    return inside


def _rises(axis: FloatArray) -> bool:
    return bool((np.diff(axis) > 0).all())
