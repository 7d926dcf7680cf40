"""The probability of breaking a limit, and its interval."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np
import scipy  # its submodules load on first use
from numpy.typing import NDArray

from phugoid.errors import InputError
from phugoid.math import FloatArray

ACCEPTED_RISK = 0.01
"""The probability with which a limit may break, unless the user says otherwise."""

NONE_FOUND = "no flight that breaks the limit was found"
"""The ``doubt`` of a probability for which rare-event sampling searched in vain."""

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


def check_risk(risk: float) -> None:
    """Refuse what is no risk."""
    if not 0 < risk < 1:
        raise InputError(f"A risk is a probability between 0 and 1, as 0.01; not {risk!r}.")


def verdict_of(low: float, high: float, accepted: float) -> Literal["pass", "fail", "undecided"]:
    """Judge an interval against the most that is accepted."""
    if high <= accepted:
        return "pass"
    return "fail" if low > accepted else "undecided"


@dataclass(frozen=True)
class Probability:
    """An ``estimate``, with an interval from ``low`` to ``high`` at this confidence.

    Attributes
    ----------
    count, samples
        How many samples it happened in, and of how many. With failure cases their ratio is not the
        probability, since a rare case is flown more often than it occurs.
    low, high
        The ends of the interval of the probability. It covers the error of sampling alone.
    confidence
        The probability that such an interval holds the true value.
    estimate
        The weight of the samples in which it happened.
    rare_flights
        The flights that rare-event sampling added for it, its search included; 0 if it rests on
        the plain samples alone. ``count`` and ``samples`` are then of those that were weighed.
    doubt
        If rare-event sampling found nothing, or nothing to trust, the reason. For the cases
        concerned, the interval is then that of the plain samples.
    """

    count: int
    samples: int
    low: float
    high: float
    confidence: float
    estimate: float
    rare_flights: int = 0
    doubt: str | None = None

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
        return verdict_of(self.low, self.high, accepted)

    def __repr__(self) -> str:
        doubt = f"; {self.doubt}" if self.doubt else ""
        return f"{self.estimate:.3g} ({self.low:.3g} to {self.high:.3g}{doubt})"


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
        How many ``samples`` would carry the probability asked for; None if these do, and
        infinite if no run would.
    estimate
        The value that is exceeded with that very probability, as far as the samples tell; None if
        they do not carry it.
    """

    value: float
    risk: float
    samples_needed: float | None
    estimate: float | None = None


@dataclass(frozen=True)
class Count:
    """How often something happened among the samples of one case."""

    case: int
    probability: float  # of the case
    count: float  # whole, unless it is scaled to a longer run
    samples: float
    worth: float = 1.0  # of one sample, in random ones
    weight: float = 1.0  # the mean of those counted, over that of all

    @property
    def weighted(self) -> float:
        return min(self.weight * self.count, self.samples)

    @property
    def fraction(self) -> float:
        return self.weighted / self.samples

    def within_case(self, confidence: float) -> Probability:
        found = binomial(self.weighted, self.samples, confidence, self.worth)
        return replace(found, count=round(self.count))


def binomial(count: float, samples: float, confidence: float, worth: float = 1.0) -> Probability:
    """Return Clopper and Pearson's interval, with each sample ``worth`` so many random ones."""
    hits = worth * count
    misses = worth * (samples - count)
    tail = (1 - confidence) / 2
    low = float(scipy.special.betaincinv(hits, misses + 1, tail)) if hits else 0.0
    high = float(scipy.special.betaincinv(hits + 1, misses, 1 - tail)) if misses else 1.0
    return Probability(round(count), round(samples), low, high, confidence, count / samples)


def mixed(counts: Sequence[Count], confidence: float) -> Probability:
    """Return the probability over cases that were sampled apart, each by its own probability.

    The interval is the normal one of the weighted sum. Each end then moves by what the case that
    needs it most would add to reach its own exact end: as in Fay and Feuer's interval, one more
    event may have gone unseen, where it weighs most. One case alone gets its exact interval.
    """
    count = round(sum(each.count for each in counts))
    samples = round(sum(each.samples for each in counts))
    possible = [each for each in counts if each.probability]
    apart = [each.within_case(confidence) for each in possible]
    if len(apart) == 1:
        return replace(apart[0], count=count, samples=samples)
    chances = np.array([each.probability for each in possible])
    sizes = np.array([each.samples * each.worth for each in possible])
    lows, fractions, highs = np.transpose([(x.low, x.estimate, x.high) for x in apart])

    def weighted(values: FloatArray) -> float:
        return math.fsum(chances * values) / math.fsum(chances)

    score = scipy.special.ndtri((1 + confidence) / 2)
    normal_reaches = score * chances * np.sqrt(fractions * (1 - fractions) / sizes)
    reach = math.hypot(*normal_reaches)
    estimate = weighted(fractions)
    low = estimate - reach - np.max(chances * (fractions - lows) - normal_reaches)
    high = estimate + reach + np.max(chances * (highs - fractions) - normal_reaches)
    # It is never wider than if all cases erred the same way at once.
    low = max(float(low), weighted(lows))
    high = min(float(high), weighted(highs))
    return Probability(count, samples, low, high, confidence, estimate)


def sobol_worth(
    counts: NDArray[np.int64] | None, sizes: NDArray[np.int64], confidence: float
) -> float:
    """Return what a sample is worth that takes turns among independent replicates of these sizes.

    The scatter of the replicates' counts tells, after Korn and Graubard. Without the counts, they
    are taken to scatter as random ones do.
    """
    groups = len(sizes)
    samples = int(sizes.sum())
    if samples <= groups:
        return 1.0
    # A variance is itself estimated from a few replicates, as in Student's test.
    upper = (1 + confidence) / 2
    caution = float(scipy.special.ndtri(upper) / scipy.special.stdtrit(groups - 1, upper)) ** 2
    if counts is None:
        return caution
    fraction = int(counts.sum()) / samples
    seen_variance = groups / (groups - 1) * float(np.sum((counts - fraction * sizes) ** 2))
    random_variance = samples * fraction * (1 - fraction)
    return (random_variance + _UNSEEN_VARIANCE) / (seen_variance + _UNSEEN_VARIANCE) * caution
