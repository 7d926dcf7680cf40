"""`RareFindings`: adds up the cases, whether their samples were plain or weighted."""

import bisect
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from phugoid.dispersion.estimates import Estimates
from phugoid.dispersion.probability import NONE_FOUND, Bound, Count, Probability, mixed
from phugoid.dispersion.rare.weighing import TailAnswer

# Plain samples that break a limit contradict an estimate if they do so at this confidence.
_CONTRADICTION = 0.999
# With so many plain samples above a value, those give its probability to a tenth.
_ENOUGH_ABOVE = 100


class CaseShare(NamedTuple):
    """The probability of something within one case, and how it came about."""

    plain: Count
    weighted: Probability | None = None  # None if the plain samples give it
    is_only_a_bound: bool = False  # its upper end is that of a wider event
    doubt: str | None = None


@dataclass(frozen=True)
class RareFindings:
    """The answers by case: for each limit, and for the tail of each result.

    Attributes
    ----------
    flights
        All that were flown for them.
    """

    limits: Mapping[str, Mapping[int, TailAnswer]] = field(default_factory=dict)
    tails: Mapping[str, Mapping[int, TailAnswer]] = field(default_factory=dict)
    flights: int = 0

    def can_break(self, limit: str, estimates: Estimates) -> bool:
        """Say whether any flight of any case, plain or not, has broken a limit."""
        row = list(estimates.plan.limits).index(limit)
        in_plain = any(case.breaks[row].any() for case in estimates.tally.cases.values())
        return in_plain or any(x.nearest.margins[0] < 0 for x in self.limits[limit].values())

    def shares(self, limit: str, estimates: Estimates) -> list[CaseShare]:
        """Return the probability of breaking a limit in each case."""
        answers = self.limits.get(limit, {})
        return [
            _judged(count, answers[count.case], estimates.confidence)
            if count.case in answers
            else CaseShare(count)
            for count in estimates.breaks(limit)
        ]

    def probability(self, limit: str, estimates: Estimates) -> Probability:
        """Return the probability of breaking a limit, over the cases of these estimates."""
        answers = [x for case, x in self.limits.get(limit, {}).items() if case in estimates.cases]
        if not answers:
            return estimates.probability(estimates.breaks(limit))
        shares = self.shares(limit, estimates)
        names = [case.name for case in estimates.plan.cases]
        doubts = [
            f"in the case “{names[x.plain.case]}” {x.doubt}" if len(shares) > 1 else x.doubt
            for x in shares
            if x.doubt
        ]
        return replace(
            _total(shares, estimates.confidence),
            rare_flights=sum(answer.flights for answer in answers),
            doubt="; ".join(doubts) or None if self.can_break(limit, estimates) else NONE_FOUND,
        )

    def without_result(self, limit: str, estimates: Estimates) -> float:
        """Return what weighted flights that lack a result add to the probability of a limit."""
        total = 0.0
        for share in self.shares(limit, estimates):
            if share.weighted and (flights := self.limits[limit][share.plain.case].weighted):
                lacking = flights.weights[np.isneginf(flights.margins)]
                total += share.plain.probability * float(lacking.sum())
        return total

    def bound(self, result: str, risk: float, estimates: Estimates) -> Bound | None:
        """Return the least value that is shown to hold at a risk; None if none is."""
        answers = {k: x for k, x in self.tails.get(result, {}).items() if k in estimates.cases}
        aimed = {k: x.weighted for k, x in answers.items() if x.weighted}
        if not aimed:
            return None
        row = estimates.plan.row(result)
        mixture = estimates.mixture(row)
        plain_above = estimates.counter_above(row, mixture)
        values = np.hstack([mixture.values, *(-x.margins for x in aimed.values())])
        values = np.sort(values[np.isfinite(values)])

        def above(value: float) -> Probability:
            counts = plain_above(value)
            shares = [_above(value, x, answers.get(x.case), estimates.confidence) for x in counts]
            return _total(shares, estimates.confidence)

        shown = bisect.bisect_left(values, True, key=lambda value: above(value).high <= risk)
        if shown == len(values):
            return None
        likely = bisect.bisect_left(values, True, 0, shown, key=lambda x: above(x).estimate <= risk)
        return Bound(float(values[shown]), risk, None, float(values[likely]))


def _judged(plain: Count, answer: TailAnswer, confidence: float) -> CaseShare:
    """Return what an answer shows of a limit. One that is in doubt gets the plain interval."""
    if answer.weighted is None:
        is_found = answer.nearest.margins[0] < 0 or plain.count
        lost = "the search lost its way" if is_found else NONE_FOUND
        return CaseShare(plain, doubt=answer.doubt or lost)
    direct = answer.weighted.below(0.0)
    shown = answer.weighted.below(answer.level) if direct.doubt else direct
    if not shown.total:
        return CaseShare(plain, doubt=shown.doubt)
    found = shown.probability(confidence)
    doubt = shown.doubt
    if not doubt and plain.within_case(_CONTRADICTION).low > found.high:
        doubt = "more plain samples break the limit than the weighted flights explain"
    if doubt and (plain.count or not direct.total):
        return CaseShare(plain, doubt=doubt)
    estimate = min(direct.total, 1.0)
    if doubt:
        high = max(plain.within_case(confidence).high, found.high)
    elif shown is direct:
        return CaseShare(plain, found)
    else:  # every flight that breaks the limit is among the near misses
        high = found.high
    bounded = Probability(direct.count, direct.drawn, 0.0, high, confidence, estimate)
    return CaseShare(plain, bounded, not doubt, doubt)


def _above(value: float, plain: Count, answer: TailAnswer | None, confidence: float) -> CaseShare:
    """Return the probability that a result exceeds a value in one case."""
    if answer is None or answer.weighted is None or plain.count >= _ENOUGH_ABOVE:
        return CaseShare(plain)
    direct = answer.weighted.below(-value)
    shown = answer.weighted.trusted_below(-value)
    if shown is None or -value > answer.weighted.level:
        return CaseShare(plain)
    found = shown.probability(confidence)
    if plain.within_case(_CONTRADICTION).low > found.high:
        return CaseShare(plain)
    if shown.count == direct.count:
        return CaseShare(plain, found)
    return CaseShare(plain, replace(found, low=0.0, estimate=direct.total), is_only_a_bound=True)


def _total(shares: Sequence[CaseShare], confidence: float) -> Probability:
    """Add the cases by their probabilities.

    Their errors are independent, so the reaches of their intervals add in squares (Zou and Donner,
    2008). What is only a bound adds in full.
    """
    parts = [(x.plain.probability, x.weighted, x.is_only_a_bound) for x in shares if x.weighted]
    plain = [x.plain for x in shares if not x.weighted]
    if chance := math.fsum(count.probability for count in plain):
        parts.append((chance, mixed(plain, confidence), False))
    estimate = math.fsum(p * x.estimate for p, x, _ in parts)
    down = math.hypot(*(p * (x.estimate - x.low) for p, x, _ in parts))
    up = math.hypot(*(p * (x.high - x.estimate) for p, x, is_bound in parts if not is_bound))
    up += math.fsum(p * (x.high - x.estimate) for p, x, is_bound in parts if is_bound)
    return Probability(
        count=sum(x.count for _, x, _ in parts),
        samples=sum(x.samples for _, x, _ in parts),
        low=max(estimate - down, 0.0),
        high=min(estimate + up, 1.0),
        confidence=confidence,
        estimate=estimate,
    )
