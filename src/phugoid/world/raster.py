"""`Raster`: a quantity on a rectangular grid in the plane of east and north."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from phugoid.math import Array, Expression, FloatArray, Value, array
from phugoid.model import Model, Table

Truth: TypeAlias = NDArray[np.bool_] | Expression
"""The outcome of a comparison, of numbers or of formulas."""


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

    def covers(self, east: Value, north: Value) -> Truth:
        """Say whether points lie on the grid, its edges included."""
        return _within(array(east), self.east) & _within(array(north), self.north)

    def table(self, model: Model, name: str) -> Table:
        """Declare a table of east and north: bilinear on the grid, and held beyond it."""
        values = self.values
        if not (_rises(self.east) and _rises(self.north)):  # sorting copies the whole grid
            values = values[np.ix_(np.argsort(self.north), np.argsort(self.east))]
        return model.table(name, [np.sort(self.east), np.sort(self.north)], values.T)


def _within(position: Array, axis: FloatArray) -> Truth:
    return (position >= axis.min()) & (position <= axis.max())


def _rises(axis: FloatArray) -> bool:
    return bool((np.diff(axis) > 0).all())
