"""`SampledCloud`: the landing points of a dispersion, with their weights."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from phugoid.dispersion.estimates import Estimates
from phugoid.dispersion.mixture import Mixture, Ranks
from phugoid.dispersion.probability import Count
from phugoid.dispersion.regions import Cloud, distances_of
from phugoid.dispersion.strata import BLOCK, POINT_BLOCKS, at_the_least, unseen_share
from phugoid.math import Numbers

# The rows of a tally's far distances.
_FROM_MEAN = 0
_FROM_START = 1


class SampledCloud(Cloud):
    """A `Cloud` of the first two million samples, case after case.

    Of later samples, the run keeps the greatest distances from the mean and from the start. So
    those two radii reach as far into the tail as the whole run does.
    """

    def __init__(self, estimates: Estimates) -> None:
        self._estimates = estimates
        counts = estimates.landed()
        blocks = [block for each in counts for block in estimates.cases[each.case].points]
        self._take(np.hstack([np.empty((2, 0)), *blocks]), counts, estimates.confidence)

    def _farthest(self) -> float:
        """Return the greatest distance of any landing from the start."""
        later = [self._estimates.cases[each.case].far.values[_FROM_START] for each in self._counts]
        early = distances_of(self.points, self._estimates.plan.start)
        return float(max(distances.max(initial=0) for distances in (early, *later)))

    def _far_row(self, centre: Numbers | None) -> int | None:
        """Return where later blocks keep the distances from a centre, if they do."""
        plan = self._estimates.plan
        if centre is not None:
            return _FROM_START if np.array_equal(np.asarray(centre), plan.start) else None
        is_whole_run = len(self._estimates.cases) == len(plan.cases)
        return _FROM_MEAN if is_whole_run else None

    def _with_later(self, distances: Mixture, centre: Numbers | None) -> Mixture:
        row = self._far_row(centre)
        if row is None:
            return distances
        counts = []
        ranks = []
        for each, own in zip(self._counts, distances.ranks, strict=True):
            case = self._estimates.cases[each.case]
            landed = each.count + int(case.far.count[row])
            counts.append(replace(each, count=landed, samples=case.samples))
            if landed > each.count:
                own = Ranks.counted_at(*case.far.counts(row, own.values))
            ranks.append(own)
        return Mixture(counts, ranks)

    def _samples_for(self, is_enough: Callable[[Sequence[Count]], bool]) -> float:
        counts = at_the_least(self._counts)
        return self._estimates.samples_needed(counts, is_enough, most=POINT_BLOCKS * BLOCK)

    def _samples_for_radius(self, tail: float, centre: Numbers | None) -> float:
        if self._far_row(centre) is None:
            return super()._samples_for_radius(tail, centre)
        return self._estimates.samples_needed(
            at_the_least(self._counts),
            lambda counts: unseen_share(counts, self._confidence) <= tail,
        )

    def _remedy(self, samples: float) -> str:
        if math.isinf(samples):
            return "more landings than can be kept. Choose a lower level"
        return f"{samples} samples, not {self._estimates.drawn}. Draw more"
