"""Failure cases as strata: how often each is flown, and what more samples would show.

The plain draw gives each case its natural share of the samples. A case that is left with few gets
extra samples. A sample then weighs its case's probability over the number of that case's samples.
"""

import bisect
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from phugoid.dispersion.probability import Count, binomial

BLOCK = 4096
"""Samples that are drawn, flown and summed up together. Changing it changes every draw."""

KEPT_BLOCKS = 25
"""Every result of these first blocks, 102 400 samples, stays in memory."""

POINT_BLOCKS = 512
"""The landing points of these first blocks, two million, stay in memory."""

CASE_SAMPLES = 2048
"""Each case gets about this many samples at least, unless fewer are asked for in all."""

MAX_SAMPLES = 10**10

# A number of samples that is advised has two figures.
_ROUND_NUMBERS = sorted({x * 10**power for x in range(1, 101) for power in range(9)})
# It must do even if a case's share of the draw falls short by this many standard deviations,
_BAD_LUCK = 3.0
# and if the share that has a result is at the lower end of an interval of this confidence.
_SURE = 0.999


@dataclass(frozen=True)
class Strata:
    """The probability of each case, the normal one first."""

    probabilities: tuple[float, ...]

    @staticmethod
    def of(failure_probabilities: Sequence[float]) -> "Strata":
        """Give the normal case what the failure cases leave."""
        return Strata((max(1 - math.fsum(failure_probabilities), 0.0), *failure_probabilities))

    def extra_samples(self, samples: int, *, may_stop_early: bool = False) -> list[int]:
        """Return how many samples each case gets beside a plain draw of this size."""
        wanted = min(CASE_SAMPLES, samples)
        # Rankings, exports and thresholds use the kept samples, so each case needs enough of those.
        surely_kept = min(samples, BLOCK if may_stop_early else KEPT_BLOCKS * BLOCK)
        return [max(wanted - math.floor(surely_kept * p), 0) for p in self.probabilities]

    def samples_needed(
        self,
        counts: Sequence[Count],
        is_enough: Callable[[list[Count]], bool],
        *,
        above: int,
        most: int = MAX_SAMPLES,
    ) -> float:
        """Return the least plain draw that is enough if each case's fraction stays as counted.

        It is infinite if none up to ``most`` is.
        """

        def would_do(samples: int) -> bool:
            extra = self.extra_samples(samples)
            scaled = []
            for each in counts:
                chance = self.probabilities[each.case]
                shortfall = _BAD_LUCK * math.sqrt(samples * chance * (1 - chance))
                flown = max(max(samples * chance - shortfall, 0) + extra[each.case], 1)
                scaled.append(replace(each, count=each.count / each.samples * flown, samples=flown))
            return is_enough(scaled)

        choices = [samples for samples in _ROUND_NUMBERS if above < samples <= most]
        first = bisect.bisect_left(choices, True, key=would_do)
        return choices[first] if first < len(choices) else math.inf


def at_the_least(counts: Sequence[Count]) -> list[Count]:
    """Lower the counts of samples that have a result to what another run will surely reach."""
    lowered = []
    for each in counts:
        if each.count < each.samples:
            each = replace(each, count=each.samples * binomial(each.count, each.samples, _SURE).low)
        lowered.append(each)
    return lowered


def shares_of(counts: Sequence[Count]) -> list[float]:
    """Return each case's part of all the flights in which the counted thing happens."""
    parts = [each.probability * each.fraction for each in counts]
    total = math.fsum(parts)
    return [part / total if part else 0.0 for part in parts]


def weights_of(counts: Sequence[Count]) -> list[float]:
    """Return the weight of one counted sample of each case. Those of all add up to 1."""
    shares = zip(shares_of(counts), counts, strict=True)
    return [share / each.count if share else 0.0 for share, each in shares]


def unseen_share(counts: Sequence[Count], confidence: float) -> float:
    """Return the share that may lie beyond all the counted samples. No thinner tail is carried."""
    shares = zip(shares_of(counts), counts, strict=True)
    unseen = [share * binomial(0, each.count, confidence).high for share, each in shares if share]
    return max(unseen, default=1.0)
