"""`Estimates`: the figures that a tally gives, of all cases by their weights or of one alone."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from phugoid.dispersion import statistics
from phugoid.dispersion.mixture import Mixture, Ranks
from phugoid.dispersion.plan import Plan
from phugoid.dispersion.probability import Bound, Count, Probability, mixed, sobol_worth
from phugoid.dispersion.sample_weights import SampleWeights, relative_weights
from phugoid.dispersion.sampling import REPLICATES
from phugoid.dispersion.statistics import QUANTILES, Statistics
from phugoid.dispersion.strata import MAX_SAMPLES, shares_of, unseen_share, weights_of
from phugoid.dispersion.subject import Mask
from phugoid.dispersion.tally import ENDED, CaseTally, Tally
from phugoid.math import FloatArray

# The share of the flights beyond each quantile, on its nearer side.
_TAILS = np.minimum(QUANTILES, np.subtract(1, QUANTILES))


class Estimates:
    """Weighs the cases of a tally by their probabilities; or takes ``only`` one, as if certain.

    Attributes
    ----------
    cases
        The tally of each case that is taken, by its number.
    probabilities
        Of those cases, likewise.
    """

    def __init__(
        self, plan: Plan, tally: Tally, confidence: float, only: int | None = None
    ) -> None:
        self.plan = plan
        self.tally = tally
        self.confidence = confidence
        self.only = only
        self.probabilities = dict(enumerate(plan.draws.strata.probabilities))
        if only is not None:
            self.probabilities = {only: 1.0}
        self.cases = {number: tally.cases[number] for number in self.probabilities}
        self._possible = [number for number, chance in self.probabilities.items() if chance]
        self._kept_breaks: dict[tuple[str, int], Mask] = {}

    @property
    def drawn(self) -> int:
        """The size of the plain draw: the run's samples without the extra ones."""
        return self.tally.samples - sum(self.plan.draws.extra)

    def counts(self, count_in: Callable[[CaseTally], float]) -> list[Count]:
        """Count something in each case."""
        return [
            Count(number, self.probabilities[number], count_in(case), case.samples)
            for number, case in self.cases.items()
        ]

    def probability(self, counts: Sequence[Count]) -> Probability:
        return mixed(counts, self.confidence)

    def samples_needed(
        self,
        counts: Sequence[Count],
        is_enough: Callable[[list[Count]], bool],
        most: int = MAX_SAMPLES,
    ) -> float:
        """Return the ``samples`` to ask for so that these counts grow to be enough."""
        strata = self.plan.draws.strata
        return strata.samples_needed(counts, is_enough, above=self.drawn, most=most)

    def breaks(self, limit: str) -> list[Count]:
        """Count the samples that break a limit."""
        row = list(self.plan.limits).index(limit)
        counts = self.counts(lambda case: int(case.breaks[row].sum()))
        counts = [self._with_worth(x, self.cases[x.case].breaks[row]) for x in counts]
        return self._weighted(counts, lambda case: self._breaks_among_kept(limit, case))

    def none_seen(self) -> list[Count]:
        """Count something that happened in no sample."""
        return self._weighted(self.counts(lambda case: 0), lambda case: np.empty(0, np.intp))

    @cached_property
    def _weights(self) -> dict[int, SampleWeights]:
        """Those of each case whose samples have any."""
        row = self.plan.weight_row
        if row is None:
            return {}
        return {
            number: SampleWeights(
                self.kept(number, row),
                mean=self.plan.centres[number, row] + case.moments[1, row],
                greatest=case.greatest[row],
            )
            for number, case in self.cases.items()
            if case.moments[0, row]
        }

    def mean_weight(self, case: int) -> float:
        """Return the mean of a case's weights, as its samples give them; 1 if they have none."""
        return self._weights[case].mean if case in self._weights else 1.0

    def weights_of(self, case: int, values: FloatArray) -> FloatArray:
        """Return the relative weights of flights, from their results with a row for each."""
        if case not in self._weights:
            return np.ones(values.shape[1])
        return relative_weights(values[self.plan.weight_row], self.mean_weight(case))

    def _weighted(
        self, counts: list[Count], among_kept: Callable[[int], np.ndarray]
    ) -> list[Count]:
        weights = self._weights
        return [
            weights[x.case].applied_to(x, among_kept(x.case)) if x.case in weights else x
            for x in counts
        ]

    def _breaks_among_kept(self, limit: str, case: int) -> Mask:
        if (limit, case) not in self._kept_breaks:
            required = self.plan.limits[limit]
            met = required.met({x: self.kept(case, self.plan.row(x)) for x in required.results})
            blocks = self._positions[case].items()
            statuses = np.concatenate([self.tally.kept[x].statuses[chosen] for x, chosen in blocks])
            self._kept_breaks[limit, case] = ~(met & (statuses == ENDED))
        return self._kept_breaks[limit, case]

    def _with_worth(self, count: Count, by_replicate: NDArray[np.int64] | None) -> Count:
        """Say what the samples are worth in random ones.

        A Latin hypercube is at worst as good as one random sample fewer (Owen, 1997).
        """
        if self.plan.draws.sampling != "sobol":
            return count
        sizes = self.cases[count.case].sizes
        return replace(count, worth=sobol_worth(by_replicate, sizes, self.confidence))

    def limits(self) -> dict[str, Probability]:
        """Return the probability of breaking each limit."""
        return {name: self.probability(self.breaks(name)) for name in self.plan.limits}

    @cached_property
    def _positions(self) -> dict[int, dict[int, NDArray[np.intp] | slice]]:
        """Where the samples of each case lie in each kept block."""
        if len(self.plan.cases) == 1:
            return {0: dict.fromkeys(self.tally.kept, slice(None))}
        blocks = self.tally.kept.items()
        return {
            case: {block: np.flatnonzero(kept.cases == case) for block, kept in blocks}
            for case in self.cases
        }

    def kept(self, case: int, row: int) -> FloatArray:
        """Return one result of a case's kept samples, as flown."""
        blocks = self._positions[case].items()
        return np.concatenate([self.tally.kept[x].values[row][chosen] for x, chosen in blocks])

    def _early(self, case: int, row: int) -> FloatArray:
        """Return one result of a case's kept samples that have it, with an angle unwrapped."""
        values = self.plan.unwrapped(case, row, self.kept(case, row))
        tally = self.cases[case]
        all_have_it = tally.moments[0, row] == tally.samples
        return values if all_have_it else values[~np.isnan(values)]

    def thresholds(self, case: int, row: int) -> FloatArray:
        """Return the values at which later blocks count a case's result."""
        return self._thresholds(np.sort(self._early(case, row)))

    def _thresholds(self, ordered: FloatArray) -> FloatArray:
        is_mixed = len(self.plan.cases) > 1
        ladder = statistics.ladder_of(ordered, both_sides=is_mixed)
        return np.concatenate([statistics.thresholds_of(ordered), ladder])

    def _ranks(self, case: int, row: int) -> Ranks:
        tally = self.cases[case]
        early = np.sort(self._early(case, row))
        if len(early) == tally.moments[0, row]:
            return Ranks(early)
        thresholds = self._thresholds(early)
        counts = statistics.counts_at(early, thresholds) + tally.ranks[row]
        real = (tally.least[row] <= thresholds) & (thresholds <= tally.greatest[row])
        top, top_counts = tally.tail.counts(row, early)
        values = np.concatenate([thresholds[real], top, [tally.least[row]]])
        return Ranks.counted_at(values, np.vstack([counts[real], top_counts, [0, 1]]))

    def having(self, row: int) -> list[Count]:
        """Count the samples that have a result."""
        return self.counts(lambda case: int(case.moments[0, row]))

    def landed(self) -> list[Count]:
        """Count the landing points that are kept, in each case that can occur and has any."""
        counts = []
        for number in self._possible:
            case = self.cases[number]
            if points := sum(block.shape[1] for block in case.points):
                counts.append(Count(number, self.probabilities[number], points, case.early_samples))
        return counts

    def mixture(self, row: int) -> Mixture:
        """Return how a result is distributed."""
        counts = [each for each in self.having(row) if each.probability]
        return Mixture(counts, [self._ranks(each.case, row) for each in counts])

    def _turn(self, row: int) -> float:
        """Return the whole turns that bring the angle of a case alone near its own nominal one."""
        return 0.0 if self.only is None else float(self.plan.turns[self.only, row])

    def statistics(self, row: int) -> Statistics:
        """Return the statistics of a result. A quantile that the samples cannot carry is NaN."""
        count = sum(int(each.count) for each in self.having(row))
        having = [each for each in self.having(row) if each.probability and each.count]
        turn = self._turn(row)
        least = min((float(self.cases[x.case].least[row]) for x in having), default=math.nan)
        greatest = max((float(self.cases[x.case].greatest[row]) for x in having), default=math.nan)
        if not least < greatest:  # all alike, or none at all
            value = least + turn
            sd = 0.0 if having and count > 1 else math.nan
            return Statistics(count, value, sd, value, value, dict.fromkeys(QUANTILES, value))
        if len(having) == 1:
            mean, sd, quantiles = self._of_one_case(having[0].case, row)
        else:
            mean, sd = self._mixed_moments(having, row)
            quantiles = self.mixture(row).quantiles(QUANTILES)
        quantiles[unseen_share(having, self.confidence) > _TAILS] = np.nan
        # One and the same NaN, so that equal statistics compare equal.
        values = [math.nan if math.isnan(x) else x + turn for x in quantiles.tolist()]
        return Statistics(
            count=count,
            mean=mean + turn,
            sd=sd,
            minimum=least + turn,
            maximum=greatest + turn,
            quantiles=dict(zip(QUANTILES, values, strict=True)),
        )

    def _of_one_case(self, case: int, row: int) -> tuple[float, float, FloatArray]:
        tally = self.cases[case]
        count, offset, squares = tally.moments[:, row].tolist()
        ends = float(tally.least[row]), float(tally.greatest[row])
        values = self._early(case, row)
        if len(values) == count:
            quantiles = statistics.exact_quantiles(values, *ends)
        else:
            values.sort()
            thresholds = statistics.thresholds_of(values)
            counts = statistics.counts_at(values, thresholds) + tally.ranks[row, : len(thresholds)]
            quantiles = statistics.counted_quantiles(thresholds, counts, count, *ends)
        mean = float(self.plan.centres[case, row]) + offset
        return mean, math.sqrt(squares / (count - 1)), quantiles

    def _mixed_moments(self, having: Sequence[Count], row: int) -> tuple[float, float]:
        """Return the mean and the standard deviation, as `numpy.cov` has it with ``aweights``."""
        numbers = [each.case for each in having]
        _, offsets, squares = np.transpose([self.cases[x].moments[:, row] for x in numbers])
        means = self.plan.centres[numbers, row] + offsets
        shares = np.array(shares_of(having))
        weights = np.array(weights_of(having))
        mean = float(shares @ means)
        variance = weights @ squares + shares @ np.square(means - mean)
        return mean, math.sqrt(variance * statistics.bessel_factor(float(shares @ weights)))

    def counter_above(self, row: int, mixture: Mixture) -> Callable[[float], list[Count]]:
        """Return what counts the samples whose result is above a value, or is lacking."""
        replicates = {case: self._by_replicate(case, row) for case in self._possible}
        kept = {x: self.plan.unwrapped(x, row, self.kept(x, row)) for x in self._weights}

        def above(value: float) -> list[Count]:
            counts = [self._with_worth(x, replicates[x.case](value)) for x in mixture.above(value)]
            return self._weighted(counts, lambda case: ~(kept[case] <= value))

        return above

    def bound(self, row: int, risk: float) -> Bound:
        """Return the least value that passes as a limit on a result; see `Dispersion.bound`."""
        mixture = self.mixture(row)
        above = self.counter_above(row, mixture)

        def passes(counts: Sequence[Count]) -> bool:
            return self.probability(counts).verdict(risk) == "pass"

        lacking = above(math.inf)
        least_risk = self.probability(lacking)
        if least_risk.estimate > risk:
            return Bound(math.inf, risk, None)
        if not passes(lacking):
            greatest = float(mixture.values[-1]) + self._turn(row)
            return Bound(greatest, least_risk.high, self.samples_needed(lacking, passes))
        value = mixture.first(lambda value: passes(above(value)))
        likely = mixture.first(
            lambda value: sum(x.probability * x.fraction for x in above(value)) <= risk
        )
        assert value is not None  # the greatest passes
        assert likely is not None
        return Bound(value + self._turn(row), risk, None, likely + self._turn(row))

    def _by_replicate(self, case: int, row: int) -> Callable[[float], NDArray[np.int64] | None]:
        """Return what counts a case's samples above a value by replicate, if all are kept."""
        values = self.plan.unwrapped(case, row, self.kept(case, row))
        if self.plan.draws.sampling != "sobol" or len(values) < self.cases[case].samples:
            return lambda value: None
        blocks = self.tally.kept.values()
        replicates = np.concatenate([np.flatnonzero(x.cases == case) for x in blocks]) % REPLICATES
        return lambda value: np.bincount(replicates[~(values <= value)], minlength=REPLICATES)
