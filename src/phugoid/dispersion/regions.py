"""`Cloud`: landing points, and the ellipses, circles and regions that hold a fraction of them."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from phugoid.dispersion.density import Density
from phugoid.dispersion.mixture import Mixture, Ranks
from phugoid.dispersion.probability import Count, Probability, mixed
from phugoid.dispersion.statistics import bessel_factor
from phugoid.dispersion.strata import Strata, shares_of, unseen_share, weights_of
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


class Radius(NamedTuple):
    """A radius; or, if it would take more samples, the least that it is shown to be."""

    value: float
    samples_needed: float | None


class Cloud:
    """Points in a plane. Fractions are of these points: samples that never landed are not here.

    In the cloud of a dispersion with failure cases, every figure is of the points by their
    `weights`.

    Parameters
    ----------
    east, north
        The coordinates of each point, in one unit, in the order drawn.
    confidence
        Of the interval of a region's coverage, and that a radius is carried, as a probability.

    Attributes
    ----------
    points
        Two rows: east and north.
    mean
        Of east and north.

    Examples
    --------
    >>> import numpy as np
    >>> east, north = np.random.default_rng(1).normal(0, 10, (2, 100_000))
    >>> round(float(Cloud(east, north).radius(0.5)))  # 10 √(2 ln 2)
    12
    """

    def __init__(self, east: Numbers, north: Numbers, *, confidence: float = 0.95) -> None:
        points = np.array([east, north], dtype=float)
        self._take(points, [Count(0, 1.0, points[0].size, points[0].size)], confidence)

    def _take(self, points: FloatArray, counts: Sequence[Count], confidence: float) -> None:
        """Take the points of one case after another, with the count of each case's."""
        self.points = points
        self._counts = counts
        self._confidence = confidence
        if not self.points.size:
            raise NoAnswerError("No sample landed, so there are no landing points.")
        if self.points.ndim != 2 or not np.isfinite(self.points).all():
            raise InputError("A cloud needs two lists of finite numbers. Leave out failed samples.")
        ends = np.cumsum([each.count for each in counts]).tolist()
        self._cases = [slice(*pair) for pair in itertools.pairwise([0, *ends])]
        self._shares = shares_of(counts)
        self._bessel = bessel_factor(float(np.dot(self._shares, weights_of(counts))))
        # Taken from one of the points, the mean of equal points is exact.
        self.mean = points[:, 0] + self._average(points - points[:, :1])
        self._least_size = _SMALLEST * (float(np.abs(self.mean).max()) or 1.0)

    def __len__(self) -> int:
        return int(self.points.shape[1])

    def _average(self, values: NDArray[Any]) -> FloatArray:
        """Return the weighted mean of values that have a column for each point."""
        means = [values[..., case].mean(axis=-1) for case in self._cases]
        return np.asarray(np.average(means, axis=0, weights=self._shares))

    @property
    def weights(self) -> FloatArray:
        """The share of all landings that each point stands for. They add up to 1."""
        return np.repeat(weights_of(self._counts), [int(each.count) for each in self._counts])

    @cached_property
    def covariance(self) -> FloatArray:
        """The covariance of east and north."""
        offsets = self.points - self.mean[:, None]
        sums = [np.einsum("in,jn->ij", offsets[:, x], offsets[:, x]) for x in self._cases]
        return np.asarray(self._bessel * np.einsum("k,kij->ij", weights_of(self._counts), sums))

    @cached_property
    def _angle(self) -> float:
        (xx, xy), (_, yy) = self.covariance
        return 0.5 * math.atan2(2 * xy, xx - yy)

    @cached_property
    def _axes(self) -> FloatArray:
        angle = self._angle
        return np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])

    def _turned(self, points: FloatArray) -> FloatArray:
        """Return points along the principal axes. They are not kept, to save memory."""
        return np.asarray(np.einsum("ij,jn->in", self._axes, points - self.mean[:, None]))

    @cached_property
    def _sd(self) -> FloatArray:
        return np.sqrt(self._bessel * self._average(np.square(self._turned(self.points))))

    @cached_property
    def _squared_sigmas(self) -> FloatArray:
        floor = max(self._least_size, _SMALLEST * self._sd[0])
        sigmas = self._turned(self.points)
        sigmas /= np.maximum(self._sd, floor)[:, None]
        return np.asarray(np.square(sigmas, out=sigmas).sum(axis=0))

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
        coverage = self._average(self._squared_sigmas <= square)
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

        Raises
        ------
        NoAnswerError
            If the points are too few to carry a fraction p: it takes about 3.7 / (1 − p).
        """
        _check_probability(probability)
        levels = np.ravel(probability).tolist()
        found = self._radii(levels, centre)
        for level, radius in zip(levels, found, strict=True):
            if radius.samples_needed is not None:
                raise NoAnswerError(
                    f"The radius for {level} is at least {radius.value:.4g}. To find it takes "
                    f"{self._remedy(radius.samples_needed)}."
                )
        radii = np.reshape([radius.value for radius in found], np.shape(probability))
        return radii if radii.ndim else float(radii)

    def _carries(self, probability: float) -> bool:
        """Say whether these points are enough to tell what holds a fraction of them."""
        return unseen_share(self._counts, self._confidence) <= 1 - probability

    def _radii(self, levels: Sequence[float], centre: Numbers | None = None) -> list[Radius]:
        distances = distances_of(self.points, self.mean if centre is None else centre)
        for case in self._cases:
            distances[case].sort()
        kept = Mixture(self._counts, [Ranks(distances[case]) for case in self._cases])
        found = []
        for level in levels:
            tail = 1 - level
            mixture = kept if self._carries(level) else self._with_later(kept, centre)
            if unseen_share(mixture.counts, self._confidence) <= tail:
                found.append(Radius(float(mixture.quantiles(level)), None))
            else:
                least = mixture.at_least(level, self._confidence)
                found.append(Radius(least, self._samples_for_radius(tail, centre)))
        return found

    def _with_later(self, distances: Mixture, centre: Numbers | None) -> Mixture:
        """Add what is known of points that are not kept."""
        return distances

    def _samples_for_radius(self, tail: float, centre: Numbers | None) -> float:
        return self._samples_for(lambda counts: unseen_share(counts, self._confidence) <= tail)

    def _samples_for(self, is_enough: Callable[[Sequence[Count]], bool]) -> float:
        """Return how many samples would be enough; infinite if no number would."""
        return Strata((1.0,)).samples_needed(self._counts, is_enough, above=len(self))

    def _remedy(self, samples: float) -> str:
        if math.isinf(samples):
            return "more landings than can be kept. Choose a lower level"
        return f"{samples} landings, not {len(self)}. Draw more"

    def samples_needed(self, probability: float) -> int:
        """Say how many points of equal weight `region` needs.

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

    def _samples_for_region(self, probability: float) -> float | None:
        """Return the samples that a region would take; None if there are enough."""
        heaviest = 1 / self.samples_needed(probability)

        def is_enough(counts: Sequence[Count]) -> bool:
            return 0 < max(weights_of(counts)) <= heaviest

        return None if is_enough(self._counts) else self._samples_for(is_enough)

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

        if needed := self._samples_for_region(probability):
            raise NoAnswerError(f"A region for {probability} needs {self._remedy(needed)}.")
        polygons = [(outer, holes) for outer, *holes in self._density.outlines(probability)]
        shape = shapely.transform(
            shapely.MultiPolygon(polygons), lambda x: x @ self._axes + self.mean
        )
        shapely.prepare(shape)
        inside = []
        for each, share, case in zip(self._counts, self._shares, self._cases, strict=True):
            *_, fresh = _split(self.points[:, case])
            count = int(shapely.contains_xy(shape, *fresh).sum())
            inside.append(Count(each.case, share, count, fresh.shape[1]))
        return Region(probability, shape, mixed(inside, self._confidence))

    @cached_property
    def _density(self) -> Density:
        thinnest = max(_THINNEST * self._sd[0], self._least_size)
        fitted, held_out, _ = zip(*(_split(self.points[:, x]) for x in self._cases), strict=True)
        parts = [*fitted, *held_out]
        sizes = [part.shape[1] for part in parts]
        points = np.hstack([self._turned(part) for part in parts])
        weights = None
        if len(self._cases) > 1:
            by_case = np.array(weights_of(self._counts))
            weights = np.repeat(np.tile(by_case / by_case.max(), 2), sizes)
        return Density(points, sum(sizes[: len(fitted)]), thinnest, weights)

    def __repr__(self) -> str:
        return f"<Cloud of {len(self)} points around ({self.mean[0]:.5g}, {self.mean[1]:.5g})>"


def distances_of(points: FloatArray, centre: Numbers) -> FloatArray:
    """Return the distance from a centre of each point, given as two rows."""
    east, north = np.asarray(centre, float)
    squares = np.square(points[0] - east)
    squares += np.square(points[1] - north)
    return np.asarray(np.sqrt(squares, out=squares))


def _split(points: FloatArray) -> list[FloatArray]:
    """Return the first half of some points, the third quarter and the last."""
    count = points.shape[1]
    return np.hsplit(points, [count // 2, count * 3 // 4])


def _check_probability(probability: float | Sequence[float] | FloatArray) -> None:
    if not np.all(np.greater(probability, 0) & np.less(probability, 1)):
        raise InputError(f"A probability lies between 0 and 1, as 0.95; not {probability!r}.")
