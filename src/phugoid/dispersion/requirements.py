"""What a flight must keep to: the ends of a result, a boundary, or a keep-out zone."""

from __future__ import annotations

import functools
import math
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from phugoid.dispersion.subject import Mask
from phugoid.errors import InputError
from phugoid.math import FloatArray, Name, Numbers, name_of
from phugoid.world.outline import Outline

if TYPE_CHECKING:
    from shapely import Geometry

# The margin of a point on an edge, which breaks the limit and so must not be zero.
_ON_THE_EDGE = -np.finfo(float).tiny


class Requirement(Protocol):
    """Anything that says, from the named results, which samples are safe."""

    @property
    def results(self) -> tuple[str, ...]: ...

    def met(self, values: Mapping[str, FloatArray]) -> Mask: ...


@runtime_checkable
class GradedRequirement(Requirement, Protocol):
    """A requirement that also says by how much it holds, as rare-event sampling needs."""

    def margin(self, values: Mapping[str, FloatArray]) -> FloatArray:
        """Return a number that is negative where it is not met, and NaN where a result lacks."""


@dataclass(frozen=True)
class Limit:
    """A result must stay within these ends. A sample that lacks the result breaks the limit.

    Parameters
    ----------
    result
        By name, dotted path or symbol.
    most, least
        The ends, in the result's unit. They themselves are within the limit.
    """

    result: Name
    most: float = math.inf
    least: float = -math.inf

    def __post_init__(self) -> None:
        object.__setattr__(self, "result", name_of(self.result))

    @property
    def results(self) -> tuple[str, ...]:
        """The names of the results that it needs."""
        return (name_of(self.result),)

    def met(self, values: Mapping[str, FloatArray]) -> Mask:
        """Judge a block of samples.

        Parameters
        ----------
        values
            Arrays of results, by name.

        Returns
        -------
        ndarray of bool
            Whether each sample is within the limit.
        """
        value = values[name_of(self.result)]
        return (value >= self.least) & (value <= self.most)

    def margin(self, values: Mapping[str, FloatArray]) -> FloatArray:
        """Say by how much each sample of a block keeps the limit.

        Parameters
        ----------
        values
            Arrays of results, by name.

        Returns
        -------
        ndarray
            The distance to the nearer end, in the result's unit: negative beyond it, and NaN
            where the result is lacking.
        """
        value = values[name_of(self.result)]
        return np.minimum(self.most - value, value - self.least)


class AreaRequirement:
    """A point must lie on the safe side of a polygon's edge."""

    def __init__(self, shape: Geometry, east: Name, north: Name, *, clearance: float = 0.0) -> None:
        if not (getattr(shape, "is_valid", False) and shape.area > 0):
            raise InputError("A boundary must be a Shapely polygon whose edges do not cross.")
        if not 0 <= clearance < math.inf:
            raise InputError(f"clearance must be a distance of 0 or more, not {clearance!r}.")
        self.shape = shape
        self.results = (name_of(east), name_of(north))
        self.clearance = float(clearance)
        self._wkb = shape.wkb

    @functools.cached_property
    def _outline(self) -> Outline:
        return Outline(self.shape)

    def _is_safe(self, east: FloatArray, north: FloatArray) -> Mask:
        raise NotImplementedError

    def _on_the_safe_side(self, values: Mapping[str, FloatArray]) -> Mask:
        east, north = (values[name] for name in self.results)
        known = np.isfinite(east) & np.isfinite(north)
        known[known] = self._is_safe(east[known], north[known])
        return np.asarray(known)

    def met(self, values: Mapping[str, FloatArray]) -> Mask:
        """Judge a block of samples.

        Parameters
        ----------
        values
            Arrays of results, by name.

        Returns
        -------
        ndarray of bool
            Whether each sample has a point, and that lies on the safe side with the clearance.
        """
        return self.margin(values) >= 0 if self.clearance else self._on_the_safe_side(values)

    def margin(self, values: Mapping[str, FloatArray]) -> FloatArray:
        """Say by how much each sample of a block keeps to the safe side.

        Parameters
        ----------
        values
            Arrays of results, by name.

        Returns
        -------
        ndarray
            The distance from the edge less the clearance, in the polygon's unit: negative where
            the requirement is not met, and NaN where the point is lacking.
        """
        distance = self._outline.distance(*(values[name] for name in self.results))
        beyond = np.minimum(-distance, _ON_THE_EDGE)
        return np.where(self._on_the_safe_side(values), distance, beyond) - self.clearance

    def _nearest_rings(self, values: Mapping[str, FloatArray]) -> NDArray[np.intp]:
        """Return which of the area's outlines and holes is nearest to each point; -1 for none."""
        import shapely

        east, north = (values[name] for name in self.results)
        known = np.isfinite(east + north)
        rings = shapely.STRtree(shapely.get_rings(shapely.get_parts(self.shape)))
        nearest = np.full(len(east), -1, np.intp)
        nearest[known] = rings.nearest(shapely.points(east[known], north[known]))
        return nearest

    def __repr__(self) -> str:
        east, north = self.results
        clearance = f", clearance={self.clearance!r}" if self.clearance else ""
        return f"{type(self).__name__}({self.shape.wkt}, {east!r}, {north!r}{clearance})"


class Inside(AreaRequirement):
    """The point with these two results as coordinates must lie inside a Shapely polygon.

    Parameters
    ----------
    shape
        A polygon or several, in the unit of the two results.
    east, north
        The results, by name, dotted path or symbol.
    clearance
        How far from the edge the point must stay, in the same unit.

    Examples
    --------
    >>> import shapely
    >>> Inside(shapely.box(0, 0, 100, 50), "east", "north").contains([10, 200], [10, 10])
    array([ True, False])
    """

    def contains(self, east: Numbers, north: Numbers) -> Mask:
        """Say whether points lie inside the polygon, whatever the clearance.

        Parameters
        ----------
        east, north
            Their coordinates, in the polygon's unit.

        Returns
        -------
        ndarray of bool
            In the shape of the coordinates. A point on the edge is outside.
        """
        import shapely

        area = _prepared(self._wkb, threading.get_ident())
        inside: Mask = shapely.contains_xy(area, east, north)
        return inside

    def _is_safe(self, east: FloatArray, north: FloatArray) -> Mask:
        return self.contains(east, north)


class Outside(AreaRequirement):
    """The point with these two results as coordinates must keep out of a Shapely polygon.

    A point on the edge breaks the limit, and so does a sample without a point.

    Parameters
    ----------
    shape
        A polygon or several, in the unit of the two results.
    east, north
        The results, by name, dotted path or symbol.
    clearance
        How far from the edge the point must stay, in the same unit.

    Examples
    --------
    >>> import numpy as np, shapely
    >>> school = Outside(shapely.box(0, 0, 100, 50), "east", "north", clearance=2.0)
    >>> school.margin({"east": np.array([10.0, 130.0]), "north": np.array([20.0, 20.0])})
    array([-12.,  28.])
    """

    def _is_safe(self, east: FloatArray, north: FloatArray) -> Mask:
        import shapely

        area = _prepared(self._wkb, threading.get_ident())
        return np.asarray(~shapely.intersects_xy(area, east, north))


@functools.lru_cache(maxsize=256)
def _prepared(wkb: bytes, thread: int) -> Geometry:
    """Return a thread's own copy: GEOS builds the index on first use, without a lock."""
    import shapely

    area = shapely.from_wkb(wkb)
    shapely.prepare(area)
    return area
