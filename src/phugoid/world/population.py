"""`Population`: how many people are on the ground, evenly or cell by cell."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, InstanceOf, PlainSerializer, model_validator

from phugoid.errors import InputError
from phugoid.math import FloatArray, Numbers
from phugoid.schema import Distance, FaultyKeyError, Section, Vector2
from phugoid.world.cell_grid import CellGrid

if TYPE_CHECKING:
    from shapely import Geometry

__all__ = ["Population", "Residents"]

M2_PER_KM2 = 1e6
DENSEST_CROWD = 1e7
"""In people per km²: ten on each square metre."""

_Density = Annotated[float, Field(ge=0, le=DENSEST_CROWD)]
_Edges = Annotated[list[Distance], Field(min_length=2)]


class Residents(NamedTuple):
    """The people at some points.

    Attributes
    ----------
    density
        In people per m²: 0 in a cell without data, and NaN outside the grid or for a NaN point.
    no_data
        True in a cell without data.
    """

    density: FloatArray
    no_data: NDArray[np.bool_]


class Population(Section):
    """People on the ground: one density, or one for each cell of a grid. None is interpolated.

    Parameters
    ----------
    density_per_km2
        People per km²: one number for everywhere, or one row for each cell along ``north_m``
        with one entry for each cell along ``east_m``.
    east_m, north_m
        The edges of the cells, rising, in m from the origin. Beyond them the density is unknown.
    cells
        In place of those three, a file's own cells, as `phugoid.files.population.read_population`
        gives them. A dump holds only their digest.
    source
        Where the densities come from, such as a file's name.
    origin_lat_lon_deg
        That of the grid, if it is known. An operation with another origin is refused.

    Examples
    --------
    >>> town = Population(east_m=[0, 100, 300], north_m=[0, 100], density_per_km2=[[50, 4000]])
    >>> town.at([50, 150, 350], [50, 50, 50]).density.tolist()
    [5e-05, 0.004, nan]
    """

    density_per_km2: _Density | list[list[_Density]] | None = None
    east_m: _Edges | None = None
    north_m: _Edges | None = None
    cells: Annotated[InstanceOf[CellGrid], PlainSerializer(CellGrid.digest)] | None = None
    source: str | None = None
    origin_lat_lon_deg: Vector2 | None = None

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        density = self.density_per_km2
        if (density is None) == (self.cells is None):
            raise InputError("give density_per_km2, or else read the population from a file.")
        for key, edges in (("east_m", self.east_m), ("north_m", self.north_m)):
            if edges is None and isinstance(density, list):
                raise FaultyKeyError(key, "a grid needs the edges of its cells. Add them.")
            if edges is not None and not isinstance(density, list):
                raise FaultyKeyError(
                    key, "is for rows of density_per_km2. Give rows, or remove it."
                )
            if edges is not None and (np.diff(edges) <= 0).any():
                raise FaultyKeyError(key, "must rise from each edge to the next. Sort the cells.")
        if isinstance(density, list) and self.east_m and self.north_m:
            rows = len(self.north_m) - 1
            columns = len(self.east_m) - 1
            if [len(row) for row in density] != [columns] * rows:
                raise InputError(
                    f"density_per_km2 needs {rows} rows of {columns} entries, since north_m and "
                    "east_m are the edges of the cells."
                )
        return self

    @property
    def cell_m(self) -> float | None:
        """The side of a square as large as the smallest cell, in m; None for an even density."""
        return None if self._grid is None else self._grid.cell_size

    def at(self, east: Numbers, north: Numbers) -> Residents:
        """Return the density of the cells that hold points.

        Parameters
        ----------
        east, north
            In m from the origin: numbers or arrays.

        Returns
        -------
        Residents
            Arrays of the points' shape. The density is in people per m², not per km².
        """
        x, y = np.broadcast_arrays(np.asarray(east, float), np.asarray(north, float))
        if self._grid is None:
            density = np.where(np.isnan(x) | np.isnan(y), np.nan, self._even_density)
            return Residents(density / M2_PER_KM2, np.zeros(x.shape, bool))
        density, no_data = self._grid.at(x, y)
        return Residents(density / M2_PER_KM2, no_data)

    def densest(self, shape: "Geometry | None" = None, *, over_m: float | None = None) -> float:
        """Return the density of the densest cell that an area touches.

        Parameters
        ----------
        shape
            A Shapely geometry, in m east and north of the origin. By default the whole grid.
        over_m
            If this is larger than the cells, return the greatest mean over a square of this side
            instead. The square lies along the grid, and its centre within a cell of the area.

        Returns
        -------
        float
            In people per km². NaN if the grid does not cover the whole area.
        """
        if shape is None:
            if over_m is not None:
                raise InputError("over_m needs an area. Give a shape too.")
            return self._even_density if self._grid is None else self._grid.greatest_of_all
        if shape.is_empty:
            raise InputError("The area is empty, so no place in it is the densest. Check it.")
        if over_m is not None and not over_m > 0:
            raise InputError(f"over_m is {over_m:g}. Give a positive length.")
        return self._even_density if self._grid is None else self._grid.greatest(shape, over_m)

    def picture(self, bounds: Sequence[float], pixels: int | tuple[int, int]) -> FloatArray:
        """Return the density at the centres of the pixels of a map.

        Parameters
        ----------
        bounds
            West, south, east and north, in m from the origin.
        pixels
            How many along each side; or across, and then up.

        Returns
        -------
        numpy.ndarray
            In people per km², with NaN outside the grid. The first row is the southernmost.
        """
        west, south, east, north = bounds
        across, up = np.broadcast_to(pixels, 2)
        x = west + (east - west) * (np.arange(across) + 0.5) / across
        y = south + (north - south) * (np.arange(up) + 0.5) / up
        return self.at(x, y[:, None]).density * M2_PER_KM2

    @property
    def _even_density(self) -> float:
        assert isinstance(self.density_per_km2, float)
        return self.density_per_km2

    @cached_property
    def _grid(self) -> CellGrid | None:
        if not isinstance(self.density_per_km2, list):
            return self.cells
        values = np.array(self.density_per_km2)
        return CellGrid(np.array(self.east_m), np.array(self.north_m), values)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Population):
            return NotImplemented
        return self.model_dump() == other.model_dump()

    def __getstate__(self) -> dict[Any, Any]:
        # Without what is cached, so that equal populations pickle alike.
        return super().__getstate__() | {"__dict__": dict(self)}
