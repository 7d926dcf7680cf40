"""Limits, and the probability of breaking one."""

from __future__ import annotations

import functools
import math
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Protocol, TypeAlias

import numpy as np
import scipy  # its submodules load on first use
from numpy.typing import NDArray

from phugoid.dispersion.subject import Mask
from phugoid.errors import InputError
from phugoid.math import FloatArray, Name, Numbers, name_of

if TYPE_CHECKING:
    from shapely import Geometry

ACCEPTED_RISK = 0.01
"""The probability with which a limit may break, unless the user says otherwise."""

AcceptedRisk: TypeAlias = float | Mapping[str, float]
"""One risk for all limits; or one for each by name, with ``"default"`` for the others."""

# Replicates can all give one count by chance. This much variance, in counts squared, is added to
# what they show, so that the interval stays about four counts wide on each side.
_UNSEEN_VARIANCE = 4.0


def risk_of(accepted: AcceptedRisk, name: str) -> float:
    """Return the probability with which the limit of this name may break."""
    if isinstance(accepted, Mapping):
        return accepted.get(name, accepted.get("default", ACCEPTED_RISK))
    return accepted


class Requirement(Protocol):
    """Anything that says, from the named results, which samples are safe."""

    @property
    def results(self) -> tuple[str, ...]: ...

    def met(self, values: Mapping[str, FloatArray]) -> Mask: ...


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


class Inside:
    """The point with these two results as coordinates must lie inside a Shapely polygon.

    Parameters
    ----------
    shape
        A polygon or several, in the unit of the two results.
    east, north
        The results, by name, dotted path or symbol.

    Examples
    --------
    >>> import shapely
    >>> Inside(shapely.box(0, 0, 100, 50), "east", "north").contains([10, 200], [10, 10])
    array([ True, False])
    """

    def __init__(self, shape: Geometry, east: Name, north: Name) -> None:
        if not (getattr(shape, "is_valid", False) and shape.area > 0):
            raise InputError("A boundary must be a Shapely polygon whose edges do not cross.")
        self.shape = shape
        self.results = (name_of(east), name_of(north))
        self._wkb = shape.wkb

    def contains(self, east: Numbers, north: Numbers) -> Mask:
        """Say whether points lie inside.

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

    def met(self, values: Mapping[str, FloatArray]) -> Mask:
        """Judge a block of samples.

        Parameters
        ----------
        values
            Arrays of results, by name.

        Returns
        -------
        ndarray of bool
            Whether each sample has a point, and that lies inside.
        """
        east, north = (values[name] for name in self.results)
        known = np.isfinite(east) & np.isfinite(north)
        known[known] = self.contains(east[known], north[known])
        return np.asarray(known)

    def __repr__(self) -> str:
        return f"Inside({self.shape.wkt}, {self.results[0]!r}, {self.results[1]!r})"


@functools.lru_cache(maxsize=256)
def _prepared(wkb: bytes, thread: int) -> Geometry:
    """Return a thread's own copy: GEOS builds the index on first use, without a lock."""
    import shapely

    area = shapely.from_wkb(wkb)
    shapely.prepare(area)
    return area


@dataclass(frozen=True)
class Probability:
    """``count`` of ``samples``, with an interval from ``low`` to ``high`` at this confidence.

    Attributes
    ----------
    count, samples
        How many samples it happened in, and of how many.
    low, high
        The ends of the interval of the probability. It covers the error of sampling alone.
    confidence
        The probability that such an interval holds the true value.
    """

    count: int
    samples: int
    low: float
    high: float
    confidence: float

    @property
    def estimate(self) -> float:
        """The fraction of the samples in which it happened."""
        return self.count / self.samples

    @property
    def precision(self) -> float:
        """How far the interval reaches from the estimate."""
        return max(self.high - self.estimate, self.estimate - self.low)

    def verdict(self, accepted: float) -> Literal["pass", "fail", "undecided"]:
        """Judge the probability against the one that is accepted.

        Parameters
        ----------
        accepted
            The greatest probability that passes.

        Returns
        -------
        str
            ``"pass"`` if the whole interval is within it, ``"fail"`` if the whole interval is above
            it, and else ``"undecided"``.
        """
        if self.high <= accepted:
            return "pass"
        if self.low > accepted:
            return "fail"
        return "undecided"

    def __repr__(self) -> str:
        return f"{self.estimate:.3g} ({self.low:.3g} to {self.high:.3g})"


@dataclass(frozen=True)
class Bound:
    """A value that a result is shown to exceed no more often than ``risk``.

    Attributes
    ----------
    value
        In the result's unit. Infinite if the samples that lack the result alone exceed the risk.
    risk
        The probability asked for. If the samples are too few for that, it is the least that they
        carry, and ``value`` is the greatest seen.
    samples_needed
        The ``samples`` that would carry the risk asked for; None if these do.
    """

    value: float
    risk: float
    samples_needed: int | None


def binomial(count: int, samples: int, confidence: float, worth: float = 1.0) -> Probability:
    """Return Clopper and Pearson's interval, with each sample ``worth`` so many random ones."""
    hits = worth * count
    misses = worth * (samples - count)
    tail = (1 - confidence) / 2
    low = float(scipy.special.betaincinv(hits, misses + 1, tail)) if hits else 0.0
    high = float(scipy.special.betaincinv(hits + 1, misses, 1 - tail)) if misses else 1.0
    return Probability(count, samples, low, high, confidence)


def replicated(counts: NDArray[np.int64], samples: int, confidence: float) -> Probability:
    """Return the interval for samples that take turns among independent replicates.

    The scatter of the replicates' counts says what a sample is worth, after Korn and Graubard.
    """
    groups = len(counts)
    count = int(counts.sum())
    if samples <= groups:
        return binomial(count, samples, confidence)
    sizes = (samples - np.arange(groups) + groups - 1) // groups
    fraction = count / samples
    seen_variance = groups / (groups - 1) * float(np.sum((counts - fraction * sizes) ** 2))
    random_variance = samples * fraction * (1 - fraction)
    worth = (random_variance + _UNSEEN_VARIANCE) / (seen_variance + _UNSEEN_VARIANCE)
    # That variance is itself estimated from a few replicates, as in Student's test.
    upper = (1 + confidence) / 2
    caution = (scipy.special.ndtri(upper) / scipy.special.stdtrit(groups - 1, upper)) ** 2
    return binomial(count, samples, confidence, worth * caution)
