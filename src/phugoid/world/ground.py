"""The ground under a flat east-north-up frame: level, sloping, or a grid of elevations."""

from collections.abc import Callable
from functools import cached_property
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from phugoid.errors import InputError
from phugoid.math import Value
from phugoid.model import Model, Table
from phugoid.schema import Distance, Section, Vector2
from phugoid.world.geodesy import to_lat_lon

TERRAIN_TABLE = "terrain"

_Elevation = Annotated[float, Field(ge=-1000, le=9000)]
_Slope = Annotated[list[Annotated[float, Field(ge=-10, le=10)]], Field(min_length=2, max_length=2)]


class Terrain(Section):
    """Elevations above mean sea level, bilinear between the points of a grid.

    ``elevation_m`` has a row for each of ``north_m`` and a column for each of ``east_m``.
    """

    east_m: list[Distance] = Field(min_length=2)
    north_m: list[Distance] = Field(min_length=2)
    elevation_m: list[list[_Elevation]]
    source: str | None = None

    @model_validator(mode="after")
    def _a_grid(self) -> Self:
        rows, columns = len(self.north_m), len(self.east_m)
        if len(self.elevation_m) != rows or any(len(x) != columns for x in self.elevation_m):
            raise InputError(
                f"elevation_m needs {rows} rows, one for each of north_m, of {columns} entries."
            )
        for key in ("east_m", "north_m"):
            if len(set(getattr(self, key))) < len(getattr(self, key)):
                raise InputError(f"{key} has a value twice. Keep one.")
        return self

    @cached_property
    def _table(self) -> Table:
        axes = [np.sort(self.east_m), np.sort(self.north_m)]
        order = np.ix_(np.argsort(self.north_m), np.argsort(self.east_m))
        return Model().table(TERRAIN_TABLE, axes, np.asarray(self.elevation_m)[order].T)

    def table(self, model: Model | None = None) -> Table:
        """Return the elevation as a function of east and north. It holds beyond the grid."""
        if model is None:
            return self._table
        return model.table(TERRAIN_TABLE, [x.points for x in self._table.axes], self._table.values)

    def covers(self, east: Value, north: Value) -> Value:
        """Say whether points lie on the grid."""
        across = (east >= np.min(self.east_m)) & (east <= np.max(self.east_m))
        return across & (north >= np.min(self.north_m)) & (north <= np.max(self.north_m))


class Ground(Section):
    """Where the flight takes place.

    Attributes
    ----------
    ground_elevation_m, ground_slope
        At the origin, above mean sea level; and the rise per metre to the east and to the north.
    terrain
        In place of those two.
    origin_lat_lon_deg
        On WGS84. With it, results also give latitude and longitude.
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
        """Return the ground's elevation as a function of east and north."""
        if self.terrain is not None:
            return self.terrain.table(model)
        rise_east, rise_north = self.ground_slope
        return lambda east, north: self.ground_elevation_m + rise_east * east + rise_north * north

    def place(self, east: Value, north: Value) -> dict[str, Value]:
        """Return ``latitude_deg`` and ``longitude_deg``; nothing, if the origin's are unknown."""
        if self.origin_lat_lon_deg is None:
            return {}
        degrees = to_lat_lon(east, north, self.origin_lat_lon_deg, self.origin_elevation)
        return dict(zip(("latitude_deg", "longitude_deg"), degrees, strict=True))

    @property
    def origin_elevation(self) -> Value:
        return self.ground_elevation_m if self.terrain is None else float(self.surface()(0.0, 0.0))
