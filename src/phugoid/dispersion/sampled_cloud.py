"""`SampledCloud`: the landing points of a dispersion, with their weights."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from phugoid.dispersion.estimates import Estimates
from phugoid.dispersion.mixture import Mixture, Ranks
from phugoid.dispersion.probability import Count
from phugoid.dispersion.regions import Cloud
from phugoid.dispersion.strata import BLOCK, MAX_SAMPLES, POINT_BLOCKS, at_the_least, unseen_share
from phugoid.math import FloatArray, Numbers


class SampledCloud(Cloud):
    """A `Cloud` of the first two million samples, case after case.

    Of later samples, the run keeps the greatest distances from the mean and from the start. So
    those two radii reach as far into the tail as the whole run does.
    """

    def __init__(self, estimates: Estimates) -> None:
        self._estimates = estimates
        counts = []
        blocks: list[FloatArray] = [np.empty((2, 0))]
        for number, case in estimates.cases.items():
            landed = sum(block.shape[1] for block in case.points)
            if landed and (chance := estimates.probabilities[number]):
                counts.append(Count(number, chance, landed, case.early_samples))
                blocks += case.points
        self._take(np.hstack(blocks), counts, estimates.confidence)

    def _far_row(self, centre: Numbers | None) -> int | None:
        """Return where later blocks keep the distances from a centre, if they do."""
        plan = self._estimates.plan
        if centre is not None:
            return 1 if np.array_equal(centre, plan.start) else None
        is_whole_run = len(self._estimates.cases) == len(plan.cases)
        return 0 if is_whole_run else None

    def _with_later(self, distances: Mixture, centre: Numbers | None) -> Mixture:
        row = self._far_row(centre)
        if row is None:
            return distances
        counts = []
        ranks = []
        for each, own in zip(self._counts, distances.ranks, strict=True):
            case = self._estimates.cases[each.case]
            landed = each.count + int(case.far.count[row])
            counts.append(each._replace(count=landed, samples=case.samples))
            if landed > each.count:
                own = Ranks.counted_at(*case.far.counts(row, own.values))
            ranks.append(own)
        return Mixture(counts, ranks)

    def _samples_for(
        self, is_enough: Callable[[Sequence[Count]], bool], most: int = POINT_BLOCKS * BLOCK
    ) -> float:
        return self._estimates.samples_needed(at_the_least(self._counts), is_enough, most)

    def _samples_for_radius(self, tail: float, centre: Numbers | None) -> float:
        if self._far_row(centre) is None:
            return super()._samples_for_radius(tail, centre)
        return self._samples_for(lambda x: unseen_share(x, self._confidence) <= tail, MAX_SAMPLES)

    def _remedy(self, samples: float) -> str:
        if math.isinf(samples):
            return "more landings than can be kept. Choose a lower level"
        return f"{samples} samples, not {self._estimates.drawn}. Draw more"
