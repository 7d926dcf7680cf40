"""The ground under a flat east-north-up frame: level, sloping, or a grid of elevations."""

from collections.abc import Callable
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from phugoid.errors import InputError
from phugoid.math import FloatArray, Numbers, Value
from phugoid.model import Model, Table
from phugoid.schema import Distance, RowsOfNumbers, Section, Vector2
from phugoid.world.geodesy import to_lat_lon
from phugoid.world.raster import Raster

TERRAIN_TABLE = "terrain"

# In m above sea level, with room below the Dead Sea and above Everest.
LOWEST_ELEVATION = -1000
HIGHEST_ELEVATION = 9000
# A slope is measured over this length, in m, so that it has no jump at a cell's edge.
_SLOPE_LENGTH = 1.0

_Elevation = Annotated[float, Field(ge=LOWEST_ELEVATION, le=HIGHEST_ELEVATION)]
_Slope = Annotated[list[Annotated[float, Field(ge=-10, le=10)]], Field(min_length=2, max_length=2)]


class Terrain(Section):
    """Elevations above mean sea level, bilinear between the points of a grid.

    Parameters
    ----------
    east_m, north_m
        The grid's lines, in m from the origin: two or more each, in any order.
    elevation_m
        One row for each of ``north_m`` and one column for each of ``east_m``, as an array or as
        nested lists. It is kept as a read-only array.
    source
        Where the elevations come from, such as a file's name.

    Examples
    --------
    >>> hill = Terrain(east_m=[0, 100], north_m=[0, 100], elevation_m=[[10, 20], [30, 40]])
    >>> float(hill.table()(50.0, 50.0))
    25.0
    """

    east_m: list[Distance] = Field(min_length=2)
    north_m: list[Distance] = Field(min_length=2)
    elevation_m: Annotated[FloatArray, RowsOfNumbers(ge=LOWEST_ELEVATION, le=HIGHEST_ELEVATION)]
    source: str | None = None

    @model_validator(mode="after")
    def _a_grid(self) -> Self:
        rows = len(self.north_m)
        columns = len(self.east_m)
        if self.elevation_m.shape != (rows, columns):
            raise InputError(
                f"elevation_m needs {rows} rows, one for each of north_m, of {columns} entries."
            )
        for key, axis in (("east_m", self.east_m), ("north_m", self.north_m)):
            if len(set(axis)) < len(axis):
                raise InputError(f"{key} has a value twice. Keep one.")
        return self

    def table(self, model: Model | None = None) -> Table:
        """Return the elevation as a function of east and north. It holds beyond the grid.

        Parameters
        ----------
        model
            The model to declare the table in, so that it takes that model's formulas. Without
            one, the table takes numbers and arrays.

        Returns
        -------
        Table
            Call it with east and north in m, to get the elevation in m.
        """
        if model is None:
            return self._numeric_table
        return self._raster.table(model, TERRAIN_TABLE)

    def covers(self, east: float | FloatArray, north: float | FloatArray) -> NDArray[np.bool_]:
        """Say whether points lie on the grid.

        Parameters
        ----------
        east, north
            In m from the origin: numbers, or arrays of one shape.

        Returns
        -------
        bool or numpy.ndarray
            True on the grid and on its edges.
        """
        return self._raster.covers(east, north)

    def _slope(self, east: FloatArray, north: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the rise per metre to the east and to the north, over a vehicle's length."""
        elevation = self.table()
        half = _SLOPE_LENGTH / 2
        rise_east = elevation(east + half, north) - elevation(east - half, north)
        rise_north = elevation(east, north + half) - elevation(east, north - half)
        return np.asarray(rise_east) / _SLOPE_LENGTH, np.asarray(rise_north) / _SLOPE_LENGTH

    @property
    def _raster(self) -> Raster:
        return Raster(np.array(self.east_m), np.array(self.north_m), self.elevation_m)

    @cached_property
    def _numeric_table(self) -> Table:
        return self.table(Model())

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Terrain):
            return NotImplemented
        return (
            self.east_m == other.east_m
            and self.north_m == other.north_m
            and self.source == other.source
            and np.array_equal(self.elevation_m, other.elevation_m)
        )

    def __getstate__(self) -> dict[Any, Any]:
        # Without the table, which is twice the size of the grid and is built again on use.
        return super().__getstate__() | {"__dict__": dict(self)}


class Ground(Section):
    """Where the flight takes place.

    Parameters
    ----------
    ground_elevation_m
        At the origin, above mean sea level.
    ground_slope
        The rise per metre to the east and to the north.
    terrain
        A grid of elevations, in place of those two.
    origin_lat_lon_deg
        Latitude and longitude of the origin, on WGS84. With them, results also give latitude and
        longitude.
    """

    ground_elevation_m: _Elevation = 0.0
    ground_slope: _Slope = [0.0, 0.0]
    terrain: Terrain | None = None
    origin_lat_lon_deg: Vector2 | None = None

    @model_validator(mode="after")
    def _one_ground(self) -> Self:
        if self.terrain is not None and (self.ground_elevation_m or any(self.ground_slope)):
            raise InputError(
                "terrain gives the ground's elevation and slope. Remove ground_elevation_m and "
                "ground_slope."
            )
        latitude, longitude = self.origin_lat_lon_deg or (0, 0)
        if abs(latitude) > 90 or abs(longitude) > 360:
            raise InputError(
                f"origin_lat_lon_deg is [{latitude:g}, {longitude:g}]. Give the latitude first, "
                "within ±90, and then the longitude."
            )
        return self

    def surface(self, model: Model | None = None) -> Callable[[Value, Value], Value]:
        """Return the ground's elevation as a function of east and north.

        Parameters
        ----------
        model
            The model to declare a terrain's table in, so that the function takes that model's
            formulas. Without one, it takes numbers and arrays.

        Returns
        -------
        callable
            From east and north of the origin, in m, to the elevation in m above sea level.
        """
        if self.terrain is not None:
            return self.terrain.table(model)
        return self._plane_elevation

    def _plane_elevation(self, east: Value, north: Value) -> Value:
        rise_east, rise_north = self.ground_slope
        return self.ground_elevation_m + rise_east * east + rise_north * north

    def place(self, east: Numbers, north: Numbers) -> dict[str, FloatArray]:
        """Return the latitude and longitude of points.

        Parameters
        ----------
        east, north
            In m from the origin: numbers or arrays.

        Returns
        -------
        dict
            ``latitude_deg`` and ``longitude_deg``; empty without ``origin_lat_lon_deg``.
        """
        if self.origin_lat_lon_deg is None:
            return {}
        origin = self.origin_lat_lon_deg
        latitude, longitude = to_lat_lon(east, north, origin, self.origin_elevation)
        return {"latitude_deg": latitude, "longitude_deg": longitude}

    @property
    def origin_elevation(self) -> float:
        """The ground's elevation at the origin, in m above sea level."""
        if self.terrain is None:
            return self.ground_elevation_m
        return float(self.terrain.table()(0.0, 0.0))
