"""`Volume`: the airspace of a flight that has no route, and even points over its area."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from phugoid.errors import InputError
from phugoid.math import FloatArray
from phugoid.operation.legs import Indices, numbered
from phugoid.world.boundary import Boundary, shapes_of
from phugoid.world.geodesy import wrap_longitude

if TYPE_CHECKING:
    from shapely import Geometry

MAX_CROSSINGS = 4_000_000
"""Of the edges with the lines from south to north through all corners."""


class Volume(Boundary):
    """An area, and the heights flown over it. Give one of the area's two forms.

    Parameters
    ----------
    polygons_lon_lat_deg, east_north_m
        The area, as for a `Boundary`.
    ceiling_agl_m
        The greatest height above the ground.
    floor_agl_m
        The least. Without it, the whole flight is at the ceiling.

    Examples
    --------
    >>> Volume(east_north_m=[[0, 0], [300, 0], [300, 200]], ceiling_agl_m=120).shape().area
    30000.0
    """

    ceiling_agl_m: Annotated[float, Field(gt=0, le=1e5)]
    floor_agl_m: Annotated[float, Field(ge=0)] | None = None

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if (self.polygons_lon_lat_deg is None) == (self.east_north_m is None):
            raise InputError("give one of polygons_lon_lat_deg and east_north_m.")
        return self

    @model_validator(mode="after")
    def _floor_under_ceiling(self) -> Self:
        if (self.floor_agl_m or 0.0) > self.ceiling_agl_m:
            raise InputError("floor_agl_m is above ceiling_agl_m. Swap them.")
        return self

    @property
    def origin_lat_lon_deg(self) -> list[float] | None:
        """Latitude and longitude of the middle of the area's bounds; None if it is in metres."""
        if self.polygons_lon_lat_deg is None:
            return None
        west, south, east, north = np.array(
            [shape.bounds for shape in shapes_of(self.polygons_lon_lat_deg)]
        ).T
        turns = 360 * np.round((west - west[0]) / 360)  # for polygons across the date line
        longitude = ((west - turns).min() + (east - turns).max()) / 2
        return [float(south.min() + north.max()) / 2, float(wrap_longitude(longitude))]


class AreaSampler:
    """Maps the unit square evenly onto polygons, with jumps only across gaps and holes.

    Lines from south to north through all corners cut the area into slabs, and its edges cut each
    slab into trapezoids. Arrays of two columns hold values at a slab's west and east side.
    """

    def __init__(self, shape: Geometry) -> None:
        self._sides, slab, norths = _crossings(shape)
        # From the south, edges alternately enter and leave the area.
        self._bottom = norths[0::2]
        self._height = np.maximum(norths[1::2] - self._bottom, 0.0)
        # The heights of all earlier trapezoids, and the first trapezoid of each slab.
        self._before = np.vstack([[0.0, 0.0], np.cumsum(self._height, axis=0)])
        self._first = np.searchsorted(slab[0::2], np.arange(len(self._sides)))
        self._cut = np.diff(self._before[self._first], axis=0)  # its length within the area
        self._area = np.append(0.0, np.cumsum(np.diff(self._sides) * self._cut.mean(axis=1)))

    def points(self, u: FloatArray, v: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return east and north for arrays of one shape, with values from 0 to 1.

        The share ``u`` of the area lies to a point's west, and the share ``v`` of the cut through
        it lies to its south.
        """
        area = np.minimum(np.asarray(u) * self._area[-1], np.nextafter(self._area[-1], 0))
        slab = np.searchsorted(self._area, area, side="right") - 1
        share = (area - self._area[slab]) / (self._area[slab + 1] - self._area[slab])
        west = self._cut[slab, 0]
        east = self._cut[slab, 1]
        # The cut grows linearly, so its square grows linearly with the area.
        cut = np.sqrt((1 - share) * west**2 + share * east**2)
        across = share * (west + east) / np.maximum(west + cut, np.finfo(float).tiny)

        def at(values: FloatArray, rows: Indices) -> FloatArray:
            return np.asarray((1 - across) * values[rows, 0] + across * values[rows, 1])

        low = self._first[slab]
        high = self._first[slab + 1]
        wanted = at(self._before, low) + v * cut
        while (high - low > 1).any():  # bisection, for each point's trapezoid
            middle = (low + high) // 2
            is_passed = at(self._before, middle) <= wanted
            low = np.where(is_passed, middle, low)
            high = np.where(is_passed, high, middle)
        north = at(self._bottom, low) + wanted - at(self._before, low)
        return self._sides[slab] + across * (self._sides[slab + 1] - self._sides[slab]), north


def _crossings(shape: Geometry) -> tuple[FloatArray, Indices, FloatArray]:
    """Return the slabs' sides; and for each edge in each slab, the slab and the edge's norths.

    They are in order from west to east, and within a slab from south to north.
    """
    import shapely

    corners, ring = shapely.get_coordinates(
        shapely.get_rings(shapely.get_parts(shape)), return_index=True
    )
    if not len(corners):
        raise InputError("The volume has no area. Draw it as a polygon.")
    is_edge = ring[:-1] == ring[1:]
    start = corners[:-1][is_edge]
    end = corners[1:][is_edge]
    sides = np.unique(corners[:, 0])
    first, last = np.sort(np.searchsorted(sides, [start[:, 0], end[:, 0]]), axis=0)
    if (last - first).sum() > MAX_CROSSINGS:
        raise InputError(
            f"The volume's outline, of {len(start)} corners, is too fine. Simplify it."
        )
    edge, step = numbered(last - first)
    slab = first[edge] + step
    run, rise = (end - start)[edge].T
    along = (np.column_stack([sides[slab], sides[slab + 1]]) - start[edge, :1]) / run[:, None]
    norths = start[edge, 1:] + along * rise[:, None]
    order = np.lexsort([norths.sum(axis=1), slab])
    return sides, slab[order], norths[order]
