"""Answers one `TailQuestion`: searches, fits, refines, and weighs fresh flights."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from phugoid.dispersion.rare import search
from phugoid.dispersion.rare.directions import directions_of
from phugoid.dispersion.rare.fitting import fitted
from phugoid.dispersion.rare.proposal import Frame, Proposal
from phugoid.dispersion.rare.search import Rung
from phugoid.dispersion.rare.space import Flown, PointSpace, Probe
from phugoid.dispersion.rare.weighted import MOST_ERROR, WeightedFlights
from phugoid.dispersion.requirements import AreaRequirement, Requirement
from phugoid.dispersion.sample_weights import relative_weights
from phugoid.math import FloatArray

_COMPONENTS = (1, 6, 24)
# Without a few directions that matter, each score may have a region of its own.
_MOST_COMPONENTS = 64
# A chain repeats itself, so one of its points is worth only so many independent ones.
_WORTH_IN_A_CHAIN = 0.3
# Of the first proposal, one wide component has this share, and the wide scatter's points this.
_SINGLE_SHARE = 0.2
_WIDE_SHARE = 0.4

_LEAST_REFINEMENTS = 3
_MOST_REFINEMENTS = 7
# Refining goes on until a round's flights are worth this share of as many of equal weight.
_EFFICIENT = 0.05
_REFINING_FLIGHTS = 2500
_LEAST_TO_REFIT = 40
# Weights are flattened until their effective number is this share of their number.
_EFFECTIVE_SHARE = 0.1
_OLD_SHARE = 0.3
# An area is small if less than this share of so many flights hit it.
_LEAST_HITS = 0.08
_TRIAL_FLIGHTS = 600

# So many times, the searches' flights that would weigh most get this share of the proposal.
_COVERINGS = 3
_COVERED = 200
_COVER_SHARE = 0.12

# With this share of the true distribution, no flight weighs more than twenty plain ones.
_NATURAL_SHARE = 0.05
_FINAL_FLIGHTS = 10_000
_FURTHER_FLIGHTS = (2000, 20_000)
# Few flights hit a building beside a long route, however well they are aimed.
_ALLOWED_FOR_AN_AREA = 1_000_000
# If seeds decide more than this share of the flights found, the weighted flights may miss those.
_MOST_OWED_TO_SEEDS = 0.2

# For each margin, how much more often than it occurs such a flight is wanted; 0 if not at all.
_Interest: TypeAlias = Callable[[FloatArray], FloatArray]


@dataclass(frozen=True)
class TailQuestion:
    """What to estimate in one case.

    Attributes
    ----------
    name
        Of the limit or the result.
    depth
        The probability at which the search ends.
    top
        For the tail of a result, the greatest probability of interest. None for a limit.
    known
        Points of plain samples that break the limit.
    needs_a_break
        Whether to give up if no flight breaks the limit. Otherwise near misses bound it.
    """

    name: str
    case: int
    requirement: Requirement
    depth: float
    top: float | None = None
    known: FloatArray | None = None
    needs_a_break: bool = False


@dataclass(frozen=True)
class TailAnswer:
    """What a question found.

    Attributes
    ----------
    flights
        All that were flown for it.
    nearest
        The flight with the least margin among those.
    level
        The margin that the search came down to: 0, or above for near misses.
    weighted
        The final flights; None if there was nothing to aim them at.
    points, values
        Of those among them that break a limit, in their order; a row of values for each result.
    doubt
        Why there are no final flights although the search found its way, if so.
    """

    flights: int
    nearest: Flown
    level: float = math.inf
    weighted: WeightedFlights | None = None
    points: FloatArray = field(default_factory=lambda: np.empty(0))
    values: FloatArray = field(default_factory=lambda: np.empty(0))
    doubt: str | None = None


@dataclass(frozen=True)
class Weigher:
    """Answers questions to a relative error, with about so many flights at most for each."""

    space: PointSpace
    precision: float
    most_flights: int
    mean_weights: Mapping[int, float]  # by case, of a plan that weighs its samples

    def __call__(self, question: TailQuestion) -> TailAnswer:
        probe = Probe(self.space, question.case, question.requirement)
        rng = self.space.plan.draws.rare_generator(question.case, question.name)
        rungs, searches = _searched(question, probe, rng)
        if not searches:
            return TailAnswer(probe.flights, probe.least)
        if doubt := _out_of_reach(probe, rng, rungs[-1]):
            return TailAnswer(probe.flights, probe.least, doubt=doubt)

        frame = Frame(self.space, directions_of(probe, rng, searches))
        interest = _interest_in(rungs)
        proposal = _first_proposal(frame, searches, rng)
        aim = _around_small_zones(proposal, probe, rungs[-1].level, rng) or interest
        proposal = _refined(proposal, probe, aim, rng)
        proposal = proposal.mixed(Proposal.natural(frame), _NATURAL_SHARE)
        found = Flown.joined(searches)
        for _ in range(_COVERINGS):
            proposal = _covering(proposal, found, interest, rng)
        levels = [rung.level for rung in rungs]
        # The deepest rung of a tail lies beyond what was asked for, and only has to be trusted.
        weighted, points, values = self._weighed(
            probe, proposal, found, levels[:-1] or levels, question, rng
        )
        return TailAnswer(probe.flights, probe.least, levels[-1], weighted, points, values)

    def _weighed(
        self,
        probe: Probe,
        proposal: Proposal,
        found: Flown,
        levels: list[float],
        question: TailQuestion,
        rng: np.random.Generator,
    ) -> tuple[WeightedFlights, FloatArray, FloatArray]:
        """Fly blocks from the frozen proposal until it is precise at all the levels."""
        margins = []
        ratios = []
        points = []
        values = []
        drawn = 0
        most = self.most_flights
        if isinstance(probe.requirement, AreaRequirement):
            most = max(most, _ALLOWED_FOR_AN_AREA)
        of_the_found = proposal.weights(found.points)
        count = _FINAL_FLIGHTS
        while count > 0:
            flown, results = probe.fly_for_results(proposal.draw(count, rng))
            drawn += count
            is_wanted = flown.margins < levels[0]
            margins.append(flown.margins[is_wanted])
            ratios.append(proposal.weights(flown.points[is_wanted]))
            if (row := self.space.plan.weight_row) is not None:
                mean = self.mean_weights[question.case]
                ratios[-1] *= relative_weights(results[row, is_wanted], mean)
            is_kept = (flown.margins < 0) & (question.top is None)
            points.append(flown.points[is_kept])
            values.append(results[:, is_kept])
            weights = np.hstack(ratios) / drawn
            searched = found.margins, of_the_found / drawn
            weighted = WeightedFlights(drawn, levels[0], np.hstack(margins), weights, searched)
            count = min(self._further(weighted, levels), most - probe.flights)
        return weighted, np.vstack(points), np.hstack(values)

    def _further(self, weighted: WeightedFlights, levels: list[float]) -> int:
        """Return how many flights to add; none if they suffice, or if more would not help."""
        sums = [weighted.below(level) for level in levels]
        error = max(each.error for each in sums)
        aim = min(self.precision, MOST_ERROR)
        if math.isinf(error) or (error <= aim and not any(each.doubt for each in sums)):
            return 0
        return int(np.clip(weighted.drawn * ((error / aim) ** 2 - 1), *_FURTHER_FLIGHTS))


def _searched(
    question: TailQuestion, probe: Probe, rng: np.random.Generator
) -> tuple[list[Rung], list[Flown]]:
    """Return the rungs of interest, and the flights that each search found there; or nothing."""
    if not probe.space.scores.size:
        return [], []
    is_limit = question.top is None
    # The flights of a tail that lack the result lie below the lowest number.
    goal = 0.0 if is_limit else float(np.finfo(float).min)
    rungs = search.descend(
        probe, rng, goal=goal, depth=question.depth, may_stall=question.needs_a_break
    )
    known = probe.fly(probe.space.draw(0, rng) if question.known is None else question.known)
    near = rungs[-1].flown.points if rungs else probe.least.points
    known = Flown.joined([known, search.worst_records(probe, rng, near)])
    is_deep = bool(rungs) and (rungs[-1].level == goal or rungs[-1].probability <= question.depth)
    if question.top is not None:
        rungs = rungs[max(sum(x.probability > question.top for x in rungs) - 1, 0) :]
    else:
        rungs = rungs[-1:] if is_deep else []
    if not (rungs or is_limit):
        return [], []

    wide = search.scatter_widely(probe, rng, rungs[-1].level if rungs else goal, known)
    if not rungs:
        return ([Rung(goal, 1.0, wide)], [wide]) if len(wide.points) else ([], [])
    if question.needs_a_break and probe.least.margins[0] >= 0:
        search.stretch(probe, rungs[-1].flown)
        if probe.least.margins[0] >= 0:
            return [], []
    descended = Flown.joined([rung.flown for rung in rungs])
    return rungs, [descended, wide] if len(wide.points) else [descended]


def _out_of_reach(probe: Probe, rng: np.random.Generator, rung: Rung) -> str | None:
    """Say why weighted flights might miss most of the risk without a sign of it, if so."""
    for cells in probe.space.choices.values():
        if not cells.features.size and len(cells.values) > search.MOST_RECORDS_TRIED:
            return f"a Choice of more than {search.MOST_RECORDS_TRIED} records needs features"
    if search.share_owed_to_seeds(probe, rng, rung) > _MOST_OWED_TO_SEEDS:
        seeds = " or ".join(probe.space.plan.draws.seeds)
        return f"it depends too much on {seeds}, which no search can steer"
    return None


def _interest_in(rungs: list[Rung]) -> _Interest:
    """Want as many flights between any two rungs, and none above the first."""
    levels = np.array([rung.level for rung in reversed(rungs)])
    wanted = np.array([rungs[-1].probability / rung.probability for rung in reversed(rungs)] + [0])
    return lambda margins: wanted[levels.searchsorted(margins, "right")]


def _around_small_zones(
    proposal: Proposal, probe: Probe, level: float, rng: np.random.Generator
) -> _Interest | None:
    """Want the near misses too, if so few flights hit an area that a fit would follow chance."""
    if not isinstance(probe.requirement, AreaRequirement):
        return None
    wider = np.quantile(
        probe.fly(proposal.draw(_TRIAL_FLIGHTS, rng)).margins, _LEAST_HITS, method="lower"
    )
    return (lambda margins: (margins < wider).astype(float)) if wider > level else None


def _most_components(frame: Frame) -> int:
    return int(np.clip(3 * frame.size, _COMPONENTS[-1], _MOST_COMPONENTS))


def _first_proposal(frame: Frame, searches: list[Flown], rng: np.random.Generator) -> Proposal:
    def fit(found: Flown, components: int) -> Proposal:
        weights = np.ones(len(found.points))
        return fitted(frame, found.points, weights, components, rng, worth=_WORTH_IN_A_CHAIN)

    proposal = fit(searches[0], _most_components(frame)).mixed(fit(searches[0], 1), _SINGLE_SHARE)
    for found in searches[1:]:
        proposal = proposal.mixed(fit(found, _most_components(frame)), _WIDE_SHARE)
    return proposal


def _refined(
    proposal: Proposal, probe: Probe, interest: _Interest, rng: np.random.Generator
) -> Proposal:
    """Fly from a proposal, and refit it to the weighted flights of all rounds so far."""
    rounds: list[Flown] = []
    ratios = []
    for number in range(1, _MOST_REFINEMENTS + 1):
        flown = probe.fly(proposal.draw(_REFINING_FLIGHTS, rng))
        rounds.append(flown.only(interest(flown.margins) > 0))
        ratios.append(proposal.weights(rounds[-1].points))
        points, margins = Flown.joined(rounds)
        if len(points) >= _LEAST_TO_REFIT:
            wanted = interest(margins)
            best = _best_fit(proposal, points, wanted, wanted * np.hstack(ratios), rng)
            proposal = best.mixed(proposal, _OLD_SHARE)
        worth = _effective_number(interest(rounds[-1].margins) * ratios[-1])
        if number >= _LEAST_REFINEMENTS and worth >= _EFFICIENT * _REFINING_FLIGHTS:
            break
    return proposal


def _covering(
    proposal: Proposal, found: Flown, interest: _Interest, rng: np.random.Generator
) -> Proposal:
    """Add components for the flights of the searches that a proposal would seldom draw.

    Refining forgets a region in which none of its own flights happened to fall.
    """
    weights = proposal.weights(found.points) * interest(found.margins)
    worst = np.argsort(-weights)[:_COVERED]
    flat = np.sqrt(weights[worst] / weights.max()).clip(np.finfo(float).tiny)
    frame = proposal.frame
    cover = fitted(frame, found.points[worst], flat, _most_components(frame), rng)
    return proposal.mixed(cover, _COVER_SHARE)


def _best_fit(
    old: Proposal,
    points: FloatArray,
    wanted: FloatArray,
    weights: FloatArray,
    rng: np.random.Generator,
) -> Proposal:
    """Choose the number of components by the variance on a half that is not fitted to."""
    weights = _flattened(weights)
    fit_half, test_half = np.array_split(rng.permutation(len(points)), 2)
    by_old = old.weights(points[test_half])

    def second_moment(components: int) -> float:
        trial = fitted(old.frame, points[fit_half], weights[fit_half], components, rng)
        by_both = 1 / ((1 - _OLD_SHARE) / trial.weights(points[test_half]) + _OLD_SHARE / by_old)
        return float(by_both @ (wanted * weights)[test_half])

    return fitted(
        old.frame,
        points,
        weights,
        min(*_COMPONENTS[:-1], _most_components(old.frame), key=second_moment),
        rng,
    )


def _effective_number(weights: FloatArray) -> float:
    """Return how many equal weights would be as good, after Kish."""
    squares = weights @ weights
    return float(weights.sum() ** 2 / squares) if squares else 0.0


def _flattened(weights: FloatArray) -> FloatArray:
    """Raise weights to the greatest power up to 1 at which enough of them count."""
    weights = (weights / weights.max()).clip(np.finfo(float).tiny)
    for power in np.linspace(1, 0, 21):
        flat = weights**power
        if _effective_number(flat) >= _EFFECTIVE_SHARE * len(flat):
            break
    return np.asarray(flat)
