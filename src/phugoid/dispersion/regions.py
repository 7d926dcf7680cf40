"""`Cloud`: landing points, and the ellipses, circles and regions that hold a share of them."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from phugoid.dispersion.density import Density
from phugoid.dispersion.probability import Probability, binomial
from phugoid.errors import InputError, NoAnswerError
from phugoid.math import FloatArray, Value

# A region's level is set by the points left outside it; with fewer than these it means little.
_LEAST_OUTSIDE, _LEAST_POINTS = 3, 100
# A cloud on a line, or at one point, is given this width as a share of its length or its place.
_THINNEST, _SMALLEST = 1e-3, 1e-9


@dataclass(frozen=True)
class Ellipse:
    """What would hold ``probability`` of a normal cloud, and the ``coverage`` it really has.

    ``bearing_deg`` is that of the major axis, clockwise from north, below 180.
    """

    probability: float
    centre: tuple[float, float]
    semi_major: float
    semi_minor: float
    bearing_deg: float
    coverage: float

    @property
    def area(self) -> float:
        return math.pi * self.semi_major * self.semi_minor

    def outline(self, points: int = 181) -> FloatArray:
        """Return a closed ring of (east, north), anticlockwise."""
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

    ``coverage`` is the share inside of samples that had no part in making it.
    """

    probability: float
    shape: Any
    coverage: Probability

    @property
    def area(self) -> float:
        return float(self.shape.area)

    def __repr__(self) -> str:
        return f"Region({self.probability}, area={self.area:.4g}, coverage={self.coverage})"


class Cloud:
    """Points in a plane. Shares are of these points: samples that never landed are not here."""

    def __init__(self, east: Value, north: Value, *, confidence: float = 0.95) -> None:
        self.points, self._confidence = np.array([east, north], dtype=float), confidence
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
        self._turned = np.einsum("ij,jn->in", self._axes, offsets)
        self._sd = np.sqrt(np.square(self._turned).sum(axis=1) / max(len(self) - 1, 1))
        self._speck = _SMALLEST * (float(np.abs(self.mean).max()) or 1.0)

    def __len__(self) -> int:
        return int(self.points.shape[1])

    @cached_property
    def _squared_sigmas(self) -> FloatArray:
        floor = max(self._speck, _SMALLEST * self._sd[0])
        return np.asarray(
            np.square(self._turned / np.maximum(self._sd, floor)[:, None]).sum(axis=0)
        )

    def ellipse(self, probability: float) -> Ellipse:
        """Return the covariance ellipse whose axes are √(−2 ln(1 − p)) standard deviations."""
        square = -2 * math.log1p(-_checked(probability))
        major, minor = (math.sqrt(square) * self._sd).tolist()
        bearing = (90 - math.degrees(self._angle)) % 180 % 180
        coverage = np.count_nonzero(self._squared_sigmas <= square) / len(self)
        east, north = self.mean.tolist()
        return Ellipse(probability, (east, north), major, minor, bearing, float(coverage))

    def radius(self, probability: Value, centre: Value = None) -> Value:
        """Return the radius that holds this share, around ``centre`` or else the mean."""
        offsets = self.points - np.reshape(self.mean if centre is None else centre, (2, 1))
        squares = np.square(offsets).sum(axis=0)
        return np.sqrt(np.quantile(squares, _checked(probability), method="inverted_cdf"))

    def samples_needed(self, probability: float) -> int:
        """Return the fewest points from which `region` draws a region."""
        return max(4 * math.ceil(_LEAST_OUTSIDE / (1 - _checked(probability))), _LEAST_POINTS)

    def region(self, probability: float) -> Region:
        """Return the highest-density region, which follows a crescent or several clusters.

        Half of the points give the density, a quarter sets its level, and the rest are the check.
        """
        import shapely

        if len(self) < (needed := self.samples_needed(probability)):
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
        return Density(fitted, held_out, max(_THINNEST * self._sd[0], self._speck))

    def __repr__(self) -> str:
        return f"<Cloud of {len(self)} points around ({self.mean[0]:.5g}, {self.mean[1]:.5g})>"


def _checked(probability: Value) -> Value:
    if not np.all(np.greater(probability, 0) & np.less(probability, 1)):
        raise InputError(f"A probability lies between 0 and 1, as 0.95; not {probability!r}.")
    return probability
