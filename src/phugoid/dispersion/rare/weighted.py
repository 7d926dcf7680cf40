"""`WeightedFlights`: independent flights from one proposal, and the probabilities they give."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy  # its submodules load on first use

from phugoid.dispersion.probability import Probability
from phugoid.math import FloatArray

# An estimate that is too low looks precise. So it is not trusted with a greater relative error,
MOST_ERROR = 0.3
# or if one flight holds more than this share of it.
_MOST_SHARE = 0.2
# The error is itself estimated, from skewed weights, and the greater it is the more it is apt to be
# too low. With these factors, intervals hold often enough on problems with exact answers.
_CAUTION = 1.1
_CAUTION_BY_ERROR = 2.0
# A search leaves at least so many flights in a region. Fewer are outliers of another.
_OF_A_REGION = 4


@dataclass(frozen=True)
class WeightedFlights:
    """Those of so many flights ``drawn`` whose margin is below a ``level``.

    Attributes
    ----------
    weights
        The probability that each stands for. They are never scaled to any sum.
    searched
        The margins of the flights that the searches found, and the weight that each would have had.
    """

    drawn: int
    level: float
    margins: FloatArray
    weights: FloatArray
    searched: tuple[FloatArray, FloatArray] = (np.empty(0), np.empty(0))

    @cached_property
    def _running(self) -> tuple[FloatArray, FloatArray]:
        """The margins, rising; and below each the weights' sum, sum of squares and greatest."""
        order = np.argsort(self.margins)
        weights = np.append(0.0, self.weights[order])
        sums = [np.cumsum(weights), np.cumsum(weights**2), np.maximum.accumulate(weights)]
        return self.margins[order], np.transpose(sums)

    def below(self, level: float) -> "WeightedSum":
        """Return the probability of a margin below a level."""
        return self._of_the_least(int(self._running[0].searchsorted(level)))

    def trusted_below(self, level: float) -> "WeightedSum | None":
        """Return the same; or if that is in doubt, that for a higher level which is not."""
        count = self.below(level).count
        while count <= len(self.margins):
            found = self._of_the_least(count)
            if not found.doubt:
                return found
            count += 1 + count // 8
        return None

    def _unmet(self, level: float) -> float:
        """Return what a flight would weigh in a region that only a search may have met."""
        margins, weights = self.searched
        heaviest = np.sort(weights[margins < level])[-_OF_A_REGION:]
        return float(heaviest[0]) if len(heaviest) == _OF_A_REGION else 0.0

    def _of_the_least(self, count: int) -> "WeightedSum":
        total, squares, greatest = self._running[1][count].tolist()
        level = self._running[0][count] if count < len(self.margins) else self.level
        greatest = max(greatest, self._unmet(level))
        if not squares:
            return WeightedSum(count, self.drawn, total, math.inf, greatest)
        variance = max(squares - total**2 / self.drawn, 0.0)
        return WeightedSum(count, self.drawn, total, math.sqrt(variance) / total, greatest)


@dataclass(frozen=True)
class WeightedSum:
    """The weight of ``count`` among so many flights, its relative error and its greatest term."""

    count: int
    drawn: int
    total: float
    error: float
    greatest: float

    @property
    def doubt(self) -> str | None:
        """Why it is not to be trusted, if so."""
        if not self.total:
            return "no weighted flight broke the limit"
        if self.error > MOST_ERROR:
            return (
                f"the relative error is {self.error:.2f}, above {MOST_ERROR}, for want of samples"
            )
        if self.greatest > _MOST_SHARE * self.total:
            return f"one flight could hold {100 * self.greatest / self.total:.0f} % of the estimate"
        return None

    def probability(self, confidence: float) -> Probability:
        """Return it with a log-normal interval, and room for one more of its heaviest flight."""
        error = self.error * (_CAUTION + _CAUTION_BY_ERROR * self.error)
        reach = math.exp(scipy.special.ndtri((1 + confidence) / 2) * error)
        high = min(self.total * reach + self.greatest, 1.0)
        estimate = min(self.total, 1.0)
        return Probability(self.count, self.drawn, estimate / reach, high, confidence, estimate)
