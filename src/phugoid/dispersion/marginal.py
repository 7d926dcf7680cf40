"""`Marginal`: one input's distribution, within that input's valid range."""

from typing import Any

import numpy as np
import scipy  # its submodules load on first use

from phugoid.dispersion.distributions import Curve, Distribution, curve_of, ends_of
from phugoid.dispersion.subject import Input
from phugoid.errors import InputError
from phugoid.math import FloatArray

EDGE = 2.0**-53
"""Uniform numbers stay this far inside 0 and 1, where inverse distributions are infinite."""

# The normal tail beyond this score is the least that a float holds.
_FURTHEST_SCORE = 37.0
# With less than this left of a distribution, its unit or its centre is surely a mistake.
_LEAST_KEPT = 0.01


class Marginal:
    """Turns uniform numbers into values of one input, within its valid range.

    Attributes
    ----------
    cut_off
        The fraction of the distribution that the valid range leaves out.
    """

    def __init__(self, name: str, distribution: Distribution, valid: Input) -> None:
        self.name = name
        self.distribution = distribution
        self.valid = valid
        try:
            with np.errstate(all="ignore"):
                self._fit()
        except InputError as error:
            raise InputError(f"The distribution of {name!r}: {error}") from None

    def __reduce__(self) -> tuple[Any, ...]:
        return Marginal, (self.name, self.distribution, self.valid)

    def _fit(self) -> None:
        """Find the range of probabilities that maps onto the valid range."""
        asked_low, asked_high = ends_of(self.distribution)
        self._low = max(asked_low, self.valid.low)
        self._high = min(asked_high, self.valid.high)
        self._curve = curve = curve_of(self.distribution, self.valid.nominal)
        if isinstance(curve, Curve):
            self._first = _probability_below(curve, self._low)
            self._kept = float(curve.cdf(self._high)) - self._first
            asked = float(curve.cdf(asked_high)) - _probability_below(curve, asked_low)
            if not np.isfinite(curve.ppf(np.array([1e-9, 0.5, 1 - 1e-9]))).all():
                raise InputError("its parameters are not valid. Check them.")
        else:
            self._kept = float(self._low <= curve <= self._high)
            asked = 1.0
        if not self._kept > max(_LEAST_KEPT * asked, 1e6 * EDGE):
            raise InputError(
                f"next to none of it lies in the valid range, {self._low:g} to {self._high:g}. "
                "Check its numbers and their unit."
            )
        self.cut_off = max(1 - self._kept / asked, 0.0)

    def values(self, uniform: FloatArray) -> FloatArray:
        """Return the input's value for each uniform number."""
        if not isinstance(self._curve, Curve):
            return np.full(len(uniform), self._curve)
        inside = (self._first + self._kept * uniform).clip(EDGE, 1 - EDGE)
        return self._curve.ppf(inside).clip(self._low, self._high)

    def at_scores(self, scores: FloatArray) -> FloatArray:
        """Return the input's value for each standard normal score, however far out it lies."""
        curve = self._curve
        if not isinstance(curve, Curve) or curve.at_score is None:
            return self.values(scipy.special.ndtr(scores))
        uncut = scores = scores.clip(-_FURTHEST_SCORE, _FURTHEST_SCORE)
        if self._kept < 1:
            last = 1 - float(curve.cdf(self._high))
            tail = self._kept * scipy.special.ndtr(-np.abs(scores))
            tail += np.where(scores > 0, last, self._first)
            uncut = scipy.special.ndtri(tail) * np.where(scores > 0, -1, 1)
        with np.errstate(all="ignore"):
            values = curve.at_score(uncut).clip(self._low, self._high)
        lost = ~np.isfinite(values)  # some of SciPy's distributions do not reach so far
        if lost.any():
            values[lost] = self.values(scipy.special.ndtr(scores[lost]))
        return values


def _probability_below(curve: Curve, value: float) -> float:
    """Leave out the value itself, so that a discrete distribution keeps its lowest one."""
    return float(curve.cdf(np.nextafter(value, -np.inf)))
