"""`Mixture`: how one result is distributed over the samples of several cases, by their weights."""

import bisect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from phugoid.dispersion.probability import Count, mixed
from phugoid.dispersion.statistics import WIDEST_GAP
from phugoid.dispersion.strata import shares_of, weights_of
from phugoid.math import FloatArray, Numbers

# Weights add up to a level such as 0.95 only to within this.
_ROUND_OFF = 1e-14


@dataclass(frozen=True)
class Ranks:
    """How the samples of one case rank in one result.

    Attributes
    ----------
    values
        Rising. Those of all the samples; or those at which a long run was counted, each twice.
    counted
        In a long run: 0, then for each value the samples below it and those at or below it.
    """

    values: FloatArray
    counted: NDArray[np.int64] | None = None

    @staticmethod
    def counted_at(values: FloatArray, counts: NDArray[np.int64]) -> "Ranks":
        """Take values in any order, each with its two counts. Of repeats, the first is used."""
        values, first = np.unique(values, return_index=True)
        return Ranks(np.repeat(values, 2), np.append(0, counts[first]))

    def surely_within(self, value: float | FloatArray) -> NDArray[np.int64]:
        """Count the samples that are known to be at or below a value."""
        position = np.asarray(self.values.searchsorted(value, "right"))
        return position if self.counted is None else self.counted[position]

    def within(self, value: FloatArray) -> FloatArray:
        """Count the samples at or below a value, interpolating where they were not counted."""
        if self.counted is None or not len(self.values):
            return self.surely_within(value).astype(float)
        return np.asarray(np.interp(value, self.values, self.counted[1:], left=0))


class Mixture:
    """One result in several cases.

    Parameters
    ----------
    counts
        For each case, its samples that have the result.
    ranks
        For each case, how they rank.
    """

    def __init__(self, counts: Sequence[Count], ranks: Sequence[Ranks]) -> None:
        self.counts = counts
        self.ranks = ranks

    @cached_property
    def values(self) -> FloatArray:
        """The values of all cases, rising."""
        if len(self.ranks) == 1:
            return self.ranks[0].values
        values = np.concatenate([each.values for each in self.ranks])
        values.sort()
        return values

    def _share_within(self, value: FloatArray) -> FloatArray:
        weighted = zip(weights_of(self.counts), self.ranks, strict=True)
        return np.asarray(sum(weight * each.within(value) for weight, each in weighted))

    def quantiles(self, levels: Numbers) -> FloatArray:
        """Return the least values that hold these shares of the flights that have the result."""
        wanted = np.asarray(levels, float) - _ROUND_OFF
        low = np.zeros(wanted.shape, np.intp)
        high = np.full(wanted.shape, len(self.values) - 1)
        for _ in range(len(self.values).bit_length()):
            middle = (low + high) // 2
            is_reached = self._share_within(self.values[middle]) >= wanted
            high = np.where(is_reached, middle, high)
            low = np.where(is_reached, low, middle + 1).clip(0, high)
        # Between two values at which a long run was counted, its samples are taken as even.
        upper = self.values[high]
        lower = self.values[np.maximum(high - 1, 0)]
        just_below = self._share_within(np.nextafter(upper, -np.inf))
        gap = just_below - self._share_within(lower)
        is_between = just_below > wanted
        excess = (just_below - wanted) / np.where(gap > 0, gap, np.inf)
        found = np.where(is_between, upper - excess * (upper - lower), upper)
        return np.where(is_between & (gap > WIDEST_GAP), np.nan, found)

    def above(self, value: float) -> list[Count]:
        """Count the samples that exceed a value or lack the result."""
        return [
            replace(each, count=each.samples - int(ranks.surely_within(value)))
            for each, ranks in zip(self.counts, self.ranks, strict=True)
        ]

    def exceedance(self, points: int) -> tuple[FloatArray, FloatArray]:
        """Return a curve: values, and the probability of reaching each or lacking the result."""
        chosen = []
        for ranks in self.ranks:
            if count := len(ranks.values):
                from_the_top = [np.geomspace(1, count, points), np.linspace(1, count, points)]
                chosen.append(ranks.values[-np.rint(from_the_top).astype(int)])
        values = np.unique(chosen)
        below = np.nextafter(values, -np.inf)
        cases = zip(self.counts, self.ranks, strict=True)
        above = [x.probability * (1 - ranks.within(below) / x.samples) for x, ranks in cases]
        return values, np.sum(above, axis=0)

    def first(self, holds: Callable[[float], bool]) -> float | None:
        """Return the least value for which something holds that then holds for all greater ones."""
        position = bisect.bisect_left(self.values, True, key=holds)
        return float(self.values[position]) if position < len(self.values) else None

    def at_least(self, level: float, confidence: float) -> float:
        """Return the lower end of a quantile's interval, which even a few samples give."""
        having = [
            replace(each, probability=share, samples=each.count)
            for share, each in zip(shares_of(self.counts), self.counts, strict=True)
        ]
        among = Mixture(having, self.ranks)
        found = self.first(lambda value: mixed(among.above(value), confidence).low <= 1 - level)
        assert found is not None  # nothing lies above the greatest value
        return found
