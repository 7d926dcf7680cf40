"""`Breaking`: the flights that broke a limit, with the probability that each stands for."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phugoid.dispersion.estimates import Estimates
from phugoid.dispersion.rare.findings import CaseShare, RareFindings
from phugoid.dispersion.rare.plain import plain_breaks
from phugoid.dispersion.scores import Scores
from phugoid.display import fields_repr
from phugoid.math import FloatArray

# Of a run too long to keep, blocks are flown again until a case has so many flights that break.
_ENOUGH_FLIGHTS = 100


@dataclass(frozen=True)
class Breaking:
    """The flights that broke a limit. Every array has an entry for each of them.

    Attributes
    ----------
    weights
        The probability that each stands for, over all cases. They add up to the estimate.
    cases
        The name of each one's case.
    values
        Each result by name; NaN where a flight has none.
    inputs
        What was drawn for each input that is one number; NaN where the case does not use it.
    unseen
        The probability that one flight which went unseen might stand for: the greatest weight. For
        a case that is only bounded, the weight at which seeing no flight would give that bound.
    """

    weights: FloatArray
    cases: NDArray[np.str_]
    values: dict[str, FloatArray]
    inputs: dict[str, FloatArray]
    unseen: float

    __repr__ = fields_repr


class CaseBreaks(NamedTuple):
    """The same for one case, with the points of the flights and a row of values for each result."""

    case: int
    points: FloatArray
    values: FloatArray
    weights: FloatArray
    unseen: float


def breaks_by_case(
    estimates: Estimates, findings: RareFindings, scores: Scores, limit: str
) -> list[CaseBreaks]:
    """Return the flights on which each case's part of a limit's probability rests."""

    def of(share: CaseShare) -> CaseBreaks:
        count = share.plain
        if share.weighted is None:
            least = min(int(count.count), _ENOUGH_FLIGHTS)
            points, values = plain_breaks(estimates, scores, limit, count.case, least=least)
            weights = estimates.weights_of(count.case, values)
            if least:
                weights *= count.probability * count.fraction / weights.sum()
            (none,) = (x for x in estimates.none_seen() if x.case == count.case)
            one = count.probability * (count.count / len(points) if least else 1) / count.samples
            return CaseBreaks(count.case, points, values, weights, one * max(1 / none.worth, 1))
        answer = findings.limits[limit][count.case]
        assert answer.weighted
        weights = count.probability * answer.weighted.weights[answer.weighted.margins < 0]
        unseen = float(weights.max(initial=0.0))
        if share.doubt or share.is_only_a_bound:
            events = -math.log((1 - estimates.confidence) / 2)
            unseen = max(unseen, count.probability * share.weighted.high / events)
        return CaseBreaks(count.case, answer.points, answer.values, weights, unseen)

    return [of(share) for share in findings.shares(limit, estimates) if share.plain.probability]


def joined(parts: list[CaseBreaks], estimates: Estimates, scores: Scores) -> Breaking:
    """Put the cases together."""
    plan = estimates.plan
    cases = np.hstack([np.full(len(part.weights), part.case) for part in parts])
    drawn = scores.at_points(np.vstack([part.points for part in parts]))
    names = (*plan.draws.marginals, *plan.draws.seeds)
    return Breaking(
        weights=np.hstack([part.weights for part in parts]),
        cases=np.take([case.name for case in plan.cases], cases),
        values=dict(zip(plan.rows, np.hstack([part.values for part in parts]), strict=True)),
        inputs={name: plan.as_taken(name, drawn, cases) for name in names},
        unseen=max(part.unseen for part in parts),
    )
