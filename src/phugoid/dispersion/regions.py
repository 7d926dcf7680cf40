"""`Cloud`: landing points, and the ellipses, circles and regions that hold a fraction of them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, overload

import numpy as np

from phugoid.dispersion.density import Density
from phugoid.dispersion.probability import Probability, binomial
from phugoid.errors import InputError, NoAnswerError
from phugoid.math import FloatArray, Numbers

if TYPE_CHECKING:
    from shapely import Geometry

# A region's level is set by the points left outside it; with fewer than these it means little.
_LEAST_OUTSIDE = 3
_LEAST_POINTS = 100
# A cloud on a line is given this width, as a fraction of its length.
_THINNEST = 1e-3
# A cloud at one point is given this size, as a fraction of its distance from the origin.
_SMALLEST = 1e-9


@dataclass(frozen=True)
class Ellipse:
    """What would hold ``probability`` of a normal cloud, and the ``coverage`` it really has.

    Attributes
    ----------
    probability
        The fraction that it would hold if the scatter were normal.
    centre
        East and north of the mean.
    semi_major, semi_minor
        In the unit of the points.
    bearing_deg
        Of the major axis, clockwise from north, below 180.
    coverage
        The fraction of the points that it does hold.
    """

    probability: float
    centre: tuple[float, float]
    semi_major: float
    semi_minor: float
    bearing_deg: float
    coverage: float

    @property
    def area(self) -> float:
        """The area, in the square of the points' unit."""
        return math.pi * self.semi_major * self.semi_minor

    def outline(self, points: int = 181) -> FloatArray:
        """Trace the ellipse.

        Parameters
        ----------
        points
            How many, with the first repeated at the end.

        Returns
        -------
        ndarray
            A row of east and north for each, anticlockwise.
        """
        angles = np.linspace(0, 2 * np.pi, points) % (2 * np.pi)
        along = self.semi_major * np.cos(angles) + 1j * self.semi_minor * np.sin(angles)
        ring = complex(*self.centre) + along * np.exp(1j * math.radians(90 - self.bearing_deg))
        return np.column_stack([ring.real, ring.imag])

    def __repr__(self) -> str:
        return (
            f"Ellipse({self.probability}, centre=({self.centre[0]:.5g}, {self.centre[1]:.5g}), "
            f"semi_major={self.semi_major:.4g}, semi_minor={self.semi_minor:.4g}, "
            f"bearing_deg={self.bearing_deg:.1f}, coverage={self.coverage:.4g})"
        )


@dataclass(frozen=True)
class Region:
    """The smallest area found to hold ``probability``, as a Shapely multipolygon.

    Attributes
    ----------
    probability
        The fraction of the points that it is made to hold.
    shape
        The area, in east and north.
    coverage
        The fraction inside of samples that had no part in making it, with its interval.
    """

    probability: float
    shape: Geometry
    coverage: Probability

    @property
    def area(self) -> float:
        """The area, in the square of the points' unit."""
        return float(self.shape.area)

    def __repr__(self) -> str:
        return f"Region({self.probability}, area={self.area:.4g}, coverage={self.coverage})"


class Cloud:
    """Points in a plane. Fractions are of these points: samples that never landed are not here.

    Parameters
    ----------
    east, north
        The coordinates of each point, in one unit, in the order drawn.
    confidence
        Of the interval of a region's coverage, as a probability.

    Attributes
    ----------
    points
        Two rows: east and north.
    mean, covariance
        Of east and north.

    Examples
    --------
    >>> import numpy as np
    >>> east, north = np.random.default_rng(1).normal(0, 10, (2, 100_000))
    >>> round(float(Cloud(east, north).radius(0.5)))  # 10 √(2 ln 2)
    12
    """

    def __init__(self, east: Numbers, north: Numbers, *, confidence: float = 0.95) -> None:
        self.points = np.array([east, north], dtype=float)
        self._confidence = confidence
        if not self.points.size:
            raise NoAnswerError("No sample landed, so there are no landing points.")
        if self.points.ndim != 2 or not np.isfinite(self.points).all():
            raise InputError("A cloud needs two lists of finite numbers. Leave out failed samples.")
        # Taken from one of the points, the mean of equal points is exact.
        self.mean = self.points[:, 0] + (self.points - self.points[:, :1]).mean(axis=1)
        offsets = self.points - self.mean[:, None]
        self.covariance = np.einsum("in,jn->ij", offsets, offsets) / max(len(self) - 1, 1)
        (xx, xy), (_, yy) = self.covariance
        self._angle = angle = 0.5 * math.atan2(2 * xy, xx - yy)
        self._axes = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        self._turned = np.einsum("ij,jn->in", self._axes, offsets)  # along the principal axes
        self._sd = np.sqrt(np.square(self._turned).sum(axis=1) / max(len(self) - 1, 1))
        self._least_size = _SMALLEST * (float(np.abs(self.mean).max()) or 1.0)

    def __len__(self) -> int:
        return int(self.points.shape[1])

    @cached_property
    def _squared_sigmas(self) -> FloatArray:
        floor = max(self._least_size, _SMALLEST * self._sd[0])
        return np.asarray(
            np.square(self._turned / np.maximum(self._sd, floor)[:, None]).sum(axis=0)
        )

    def ellipse(self, probability: float) -> Ellipse:
        """Return the covariance ellipse whose axes are √(−2 ln(1 − p)) standard deviations.

        Parameters
        ----------
        probability
            The fraction p that it would hold of normal scatter.

        Returns
        -------
        Ellipse
            With the fraction that it does hold.
        """
        _check_probability(probability)
        square = -2 * math.log1p(-probability)
        major, minor = (math.sqrt(square) * self._sd).tolist()
        bearing = (90 - math.degrees(self._angle)) % 180 % 180  # round-off can give 180 once
        coverage = np.count_nonzero(self._squared_sigmas <= square) / len(self)
        east, north = self.mean.tolist()
        return Ellipse(probability, (east, north), major, minor, bearing, float(coverage))

    @overload
    def radius(self, probability: float, centre: Numbers | None = None) -> float: ...
    @overload
    def radius(
        self, probability: Sequence[float] | FloatArray, centre: Numbers | None = None
    ) -> FloatArray: ...
    def radius(
        self, probability: float | Sequence[float] | FloatArray, centre: Numbers | None = None
    ) -> float | FloatArray:
        """Return the radius of the circle that holds a fraction of the points.

        Parameters
        ----------
        probability
            The fraction, or several.
        centre
            East and north; by default the mean.

        Returns
        -------
        float or ndarray
            In the unit of the points.
        """
        _check_probability(probability)
        offsets = self.points - np.reshape(
            self.mean if centre is None else np.asarray(centre), (2, 1)
        )
        squares = np.square(offsets).sum(axis=0)
        radius: FloatArray = np.sqrt(np.quantile(squares, probability, method="inverted_cdf"))
        return radius

    def samples_needed(self, probability: float) -> int:
        """Say how many points `region` needs.

        Parameters
        ----------
        probability
            The fraction that the region is to hold.

        Returns
        -------
        int
            The fewest that do.
        """
        _check_probability(probability)
        return max(4 * math.ceil(_LEAST_OUTSIDE / (1 - probability)), _LEAST_POINTS)

    def region(self, probability: float) -> Region:
        """Return the highest-density region, which follows a crescent or several clusters.

        Half of the points give the density, a quarter sets its level, and the rest are the check.

        Parameters
        ----------
        probability
            The fraction that it is to hold.

        Returns
        -------
        Region
            With the fraction that it holds of the last quarter.

        Raises
        ------
        NoAnswerError
            If there are fewer points than `samples_needed`.
        """
        import shapely

        needed = self.samples_needed(probability)
        if len(self) < needed:
            raise NoAnswerError(
                f"A region for {probability:g} needs {needed} landings, not {len(self)}. Draw more."
            )
        polygons = [(outer, holes) for outer, *holes in self._density.outlines(probability)]
        shape = shapely.transform(
            shapely.MultiPolygon(polygons), lambda x: x @ self._axes + self.mean
        )
        shapely.prepare(shape)
        fresh = self.points[:, len(self) * 3 // 4 :]
        inside = int(shapely.contains_xy(shape, *fresh).sum())
        return Region(probability, shape, binomial(inside, fresh.shape[1], self._confidence))

    @cached_property
    def _density(self) -> Density:
        fitted, held_out, _ = np.hsplit(self._turned, [len(self) // 2, len(self) * 3 // 4])
        return Density(fitted, held_out, max(_THINNEST * self._sd[0], self._least_size))

    def __repr__(self) -> str:
        return f"<Cloud of {len(self)} points around ({self.mean[0]:.5g}, {self.mean[1]:.5g})>"


def _check_probability(probability: float | Sequence[float] | FloatArray) -> None:
    if not np.all(np.greater(probability, 0) & np.less(probability, 1)):
        raise InputError(f"A probability lies between 0 and 1, as 0.95; not {probability!r}.")
