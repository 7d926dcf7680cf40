"""`Dispersion`: what many flights add up to."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from phugoid.dispersion import wording
from phugoid.dispersion.choice import Choice
from phugoid.dispersion.estimates import Estimates
from phugoid.dispersion.landing_map import DOTS, MAP_SIZE, draw_map
from phugoid.dispersion.plan import DrawnSample
from phugoid.dispersion.probability import Bound, check_risk
from phugoid.dispersion.ranking import AdditiveFit, Ranking
from phugoid.dispersion.rare.breaking import Breaking, CaseBreaks, breaks_by_case, joined
from phugoid.dispersion.rare.findings import RareFindings
from phugoid.dispersion.rare.likeliest import Likeliest, likeliest_of
from phugoid.dispersion.rare.space import PointSpace
from phugoid.dispersion.regions import Cloud
from phugoid.dispersion.requirements import Inside
from phugoid.dispersion.sampled_cloud import SampledCloud
from phugoid.dispersion.sobol_indices import SOBOL_SAMPLES, SobolDesign, SobolIndices
from phugoid.dispersion.statistics import Statistics
from phugoid.dispersion.strata import BLOCK
from phugoid.dispersion.subject import History
from phugoid.dispersion.tables import tables_of
from phugoid.dispersion.tally import ENDED, FAILED, UNFINISHED, CaseTally
from phugoid.display import show_figure
from phugoid.engine import map_in_order
from phugoid.errors import InputError, NoAnswerError, unknown_name
from phugoid.math import FloatArray, Name, name_of, names_of
from phugoid.paths import PathAccess, PathDict

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure
    from shapely import Geometry

# Shares from this many blocks are right to about a hundredth.
_RANKED_BLOCKS = 3
# A cut distribution is announced if it loses this fraction,
_NOTABLE_FRACTION = 1e-3
# or if this many samples would have been cut.
_NOTABLE_SAMPLES = 0.1
# Weighted flights without a result are announced if they hold this share of a probability.
_NOTABLE_SHARE = 0.05
_ENTRIES = (
    "samples", "extra_samples", "failed", "unfinished", "case_counts", "no_result", "nominal",
    "limits", "rare_flights", "statistics", "cases",
)  # fmt: skip


class Dispersion(PathAccess):
    """The result of `disperse`. ``result["statistics.speed.mean"]`` follows a dotted path.

    A rare failure case is flown more often than it occurs. Every probability, statistic and region
    allows for that, by each sample's weight. Counts of samples do not.

    Attributes
    ----------
    samples, extra_samples
        Samples flown, and how many of them were added to the plain draw for the rarer cases.
    failed, unfinished
        Samples without a result, which are in no statistic and break every limit; and how many of
        them merely ran out of time.
    no_result
        The `Probability` that a flight has no result.
    case_counts
        Samples by case.
    nominal
        Each result at the nominal inputs.
    limits
        The `Probability` of breaking each limit.
    rare_flights
        Flights of rare-event sampling, beside the ``samples``. They are in no statistic or region.
    confidence, precision
        As asked for.
    """

    def __init__(
        self, estimates: Estimates, precision: float | None, workers: int, findings: RareFindings
    ) -> None:
        self.plan = plan = estimates.plan
        self.confidence = estimates.confidence
        self.precision = precision
        self._estimates = estimates
        self._workers = workers
        cases = estimates.cases
        self.case_counts = {plan.cases[x].name: case.samples for x, case in cases.items()}
        self.samples = sum(self.case_counts.values())
        self.extra_samples = sum(plan.draws.extra[number] for number in cases)
        not_ended = estimates.counts(lambda case: case.samples - case.statuses[ENDED])
        self.no_result = estimates.probability(not_ended)
        self.failed = self.no_result.count
        self.unfinished = sum(int(case.statuses[UNFINISHED]) for case in cases.values())
        self.nominal = PathDict(plan.nominals[estimates.only or 0])
        self.limits = {name: findings.probability(name, estimates) for name in plan.limits}
        self.rare_flights = findings.flights
        self._findings = findings
        self._fits: dict[bytes, AdditiveFit] = {}  # by the samples that they are fitted to

    def _entry_names(self) -> Collection[str]:
        return _ENTRIES

    @cached_property
    def statistics(self) -> dict[str, Statistics]:
        """The `Statistics` of each result, by name or symbol."""
        rows = self.plan.rows
        threads = self._workers if self.samples > BLOCK else 1
        found = map_in_order(self._estimates.statistics, rows.values(), threads)
        return PathDict(zip(rows, found, strict=True))

    def bound(self, result: Name, risk: float) -> Bound:
        """Return the least value that passes as a limit on a result, at an accepted risk.

        Parameters
        ----------
        result
            By name or symbol. A sample that lacks it counts as above any value.
        risk
            The probability with which the value may be exceeded.

        Returns
        -------
        Bound
            With the risk to which it is shown to hold, at this dispersion's confidence.
        """
        check_risk(risk)
        weighted = self._findings.bound(name_of(result), risk, self._estimates)
        return weighted or self._estimates.bound(self.plan.row(name_of(result)), risk)

    @cached_property
    def _space(self) -> PointSpace:
        return PointSpace(self.plan)

    def _breaks(self, limit: str) -> list[CaseBreaks]:
        if limit not in self.limits:
            raise unknown_name("limit", limit, self.limits)
        return breaks_by_case(self._estimates, self._findings, self._space.scores, limit)

    def breaking(self, limit: str) -> Breaking:
        """Return the flights that broke a limit, whether plain or of rare-event sampling.

        Parameters
        ----------
        limit
            Its name.

        Returns
        -------
        Breaking
            Their weights, cases, inputs and results.
        """
        return joined(self._breaks(limit), self._estimates, self._space.scores)

    def likeliest(self, limit: str) -> Likeliest | None:
        """Find the likeliest flight that breaks a limit. That takes up to 1600 more flights.

        Parameters
        ----------
        limit
            Its name.

        Returns
        -------
        Likeliest or None
            None if the limit's estimate is 0.
        """
        return likeliest_of(self._breaks(limit), self._space, limit)

    def samples_to_decide(self, limit: str, accepted: float) -> float | None:
        """Say how many samples would decide a limit, if each case breaks it as often as so far.

        Parameters
        ----------
        limit
            Its name.
        accepted
            The greatest probability that passes.

        Returns
        -------
        int or None
            The ``samples`` to ask for, without a ``precision``. None if the limit is decided or
            rests on rare-event sampling, and infinite if its probability is too near the accepted
            one for any run.
        """
        if limit not in self.limits:
            raise unknown_name("limit", limit, self.limits)
        if self.limits[limit].verdict(accepted) != "undecided" or self.limits[limit].rare_flights:
            return None
        estimates = self._estimates
        return estimates.samples_needed(
            estimates.breaks(limit),
            lambda counts: estimates.probability(counts).verdict(accepted) != "undecided",
        )

    def _noted(self, count_in: Callable[[CaseTally], float], sentence: str) -> list[str]:
        """Complete "12 of 1000 samples", if there are any, and say what they weigh."""
        found = self._estimates.probability(self._estimates.counts(count_in))
        if not found.count:
            return []
        text = sentence.replace("{}", f"{found.count} of {self.samples} samples", 1)
        if len(self.case_counts) > 1:
            text += f" By weight that is {wording.chance(found.estimate)} of the flights."
        return [text]

    @property
    def warnings(self) -> list[str]:
        """What a reader of the numbers must know."""
        cases = self._estimates.cases.values()
        aside = "They are in no statistic or region, and count as breaking every limit."
        found = []
        for text in self._noted(lambda case: case.statuses[FAILED], "{} failed."):
            index, reason = min(case.first_failure for case in cases if case.first_failure)
            found.append(f"{text} {aside} Sample {index}: {reason}".strip())
        late = f"{{}} had not {'landed' if self.plan.landing else 'ended'} by the time limit."
        for text in self._noted(lambda case: case.statuses[UNFINISHED], late):
            found.append(f"{text} {aside}")
        for name, marginal in self.plan.draws.marginals.items():
            if marginal.cut_off >= min(_NOTABLE_FRACTION, _NOTABLE_SAMPLES / self.samples):
                found.append(
                    f"{100 * marginal.cut_off:.2g} % of the distribution of {name} lies outside "
                    f"its valid range, {round(marginal.valid.low, 9):g} to {marginal.valid.high:g},"
                    " and was left out. That shifts its mean and narrows it."
                )
        for flag in dict.fromkeys(flag for case in cases for flag in case.flags):
            found += self._noted(partial(_flagged, flag), f"In {{}} {flag}.")
        for name, broken in self.limits.items():
            if broken.doubt:
                found.append(wording.doubt_about(name, broken))
            lacking = self._findings.without_result(name, self._estimates)
            if lacking > _NOTABLE_SHARE * broken.estimate:
                found.append(wording.without_result(name, lacking / broken.estimate))
        reached = max((each.precision for each in self.limits.values()), default=0.0)
        if self.precision is not None and reached > self.precision:
            found.append(
                f"{self.samples} samples give a precision of {reached:.2g}, not the "
                f"{self.precision:g} asked for. Allow more samples."
            )
        return found

    def _landing_names(self) -> tuple[str, ...]:
        if not self.plan.landing:
            raise InputError("Name the landing point first, as in landing=('east', 'north').")
        return self.plan.landing

    @cached_property
    def cloud(self) -> Cloud:
        """The landing points, with their weights; of a very long run, the first two million."""
        self._landing_names()
        return SampledCloud(self._estimates)

    @property
    def boundaries(self) -> list[Geometry]:
        """The Shapely areas that the landing point is required to lie in."""
        areas = [limit for limit in self.plan.limits.values() if isinstance(limit, Inside)]
        return [area.shape for area in areas if area.results == self.plan.landing]

    def landings_by_case(self, samples: int = DOTS) -> dict[str, FloatArray]:
        """Sort the first landing points by case. They are of the plain draw, so of equal weight.

        Parameters
        ----------
        samples
            How many samples to take, from the first on.

        Returns
        -------
        dict
            For each case, a row of east and north for each of its landings.
        """
        blocks = list(self.blocks(min(samples, self._estimates.drawn)))
        cases, east, north = (
            np.concatenate([block[name] for block in blocks])
            for name in ("case", *self._landing_names())
        )
        points = np.column_stack([east, north])
        landed = ~np.isnan(east + north)
        return {name: points[landed & (cases == name)] for name in self.case_counts}

    @cached_property
    def cases(self) -> dict[str, Dispersion]:
        """Each case on its own, however rare. Its samples keep the indices that they have here."""
        whole = self._estimates
        found = {}
        for number in whole.cases:
            alone = Estimates(self.plan, whole.tally, self.confidence, only=number)
            found[self.plan.cases[number].name] = Dispersion(
                alone, None, self._workers, self._findings
            )
        return found

    @cached_property
    def _ranked_samples(self) -> tuple[dict[str, FloatArray], FloatArray]:
        """The inputs and results of the samples that rankings use."""
        case = self._estimates.only or 0
        kept = self._estimates.tally.kept
        numbers = [block for block in kept if 0 <= block < _RANKED_BLOCKS]
        if case:  # a failure case has few samples among those
            numbers = [block for block in kept if block >= 0 or block == -1 - case]
        inputs: dict[str, list[FloatArray]] = {}
        values = []
        for block in numbers:
            drawn, cases = self.plan.draws.block(block)
            for name, column in drawn.items():
                if name not in self.plan.draws.seeds:  # no result is a smooth function of one
                    inputs.setdefault(name, []).append(column[cases == case])
            values.append(kept[block].values[:, cases == case])
        return {name: np.concatenate(parts) for name, parts in inputs.items()}, np.hstack(values)

    def ranking(self, *results: Name) -> Ranking:
        """Rank the inputs by their share of a result's variance, in flights without a failure case.

        Parameters
        ----------
        *results
            By name or symbol. Several, such as east and north, are taken together. The default is
            the landing point.

        Returns
        -------
        Ranking
            The shares, largest first.

        Raises
        ------
        NoAnswerError
            If the result does not vary, or the samples are too few.
        """
        names = self._to_rank(results)
        inputs, all_values = self._ranked_samples
        case = self._estimates.only or 0
        rows = map(self.plan.row, names)
        values = np.array([self.plan.unwrapped(case, row, all_values[row]) for row in rows])
        chosen = ~np.isnan(values).any(axis=0)
        key = chosen.tobytes()
        if key not in self._fits:
            given = {name: x.distribution for name, x in self.plan.draws.marginals.items()}
            features = {k: x.features for k, x in given.items() if isinstance(x, Choice)}
            self._fits[key] = AdditiveFit(
                {name: drawn[chosen] for name, drawn in inputs.items()},
                {name: rows for name, rows in features.items() if rows is not None},
            )
        return self._fits[key].ranking(values[:, chosen])

    def _to_rank(self, results: Sequence[Name]) -> Sequence[str]:
        names = names_of(results) or self.plan.landing
        if not names:
            raise InputError("Name the result to rank the inputs for.")
        return names

    def sobol_indices(self, *results: Name, samples: int = SOBOL_SAMPLES) -> SobolIndices:
        """Share out a result's variance, also where inputs act only together.

        Unlike `ranking`, this flies samples of its own, without a failure case.

        Parameters
        ----------
        *results
            As for `ranking`.
        samples
            From 128 to 2²⁰, rounded up to a power of two. They are flown twice, and once more for
            each input.

        Returns
        -------
        SobolIndices
            The first-order and the total index of each input, with intervals.

        Raises
        ------
        NoAnswerError
            If the result does not vary, or some flights lack it.
        """
        names = self._to_rank(results)
        design = SobolDesign(self.plan, self._estimates.only or 0, names, samples, self._workers)
        return design.indices(names, self.confidence)

    def _sample(self, index: int) -> DrawnSample:
        sample = self.plan.sample(index)
        if sample.case.name not in self.case_counts:
            raise InputError(
                f"Sample {index} is of the case {sample.case.name!r}. Take an index from this "
                "case's to_frame()."
            )
        return sample

    def sample(self, index: int) -> tuple[str, dict[str, Any]]:
        """Return the case of one sample, and what was drawn for it.

        Parameters
        ----------
        index
            Of the sample, from 0.

        Returns
        -------
        case : str
            Its name.
        drawn : dict
            The values by input; an array for a table.
        """
        sample = self._sample(index)
        return sample.case.name, sample.drawn

    def replay(self, index: int) -> History:
        """Fly one sample again, alone and with its history.

        Parameters
        ----------
        index
            Of the sample, from 0.

        Returns
        -------
        Run or tuple of Run
            Two runs for a flight that hands over to its canopies.
        """
        sample = self._sample(index)
        return sample.case.subject.replay(sample.block)

    def kept(self, result: Name) -> FloatArray:
        """Return one result of the first 102 400 samples of the plain draw, which need no weights.

        Parameters
        ----------
        result
            By name or symbol.

        Returns
        -------
        ndarray
            A value for each sample; NaN where it has none.
        """
        row = self.plan.row(name_of(result))
        estimates = self._estimates
        if estimates.only is not None:
            return estimates.kept(estimates.only, row)
        blocks = estimates.tally.kept.items()
        return np.concatenate([kept.values[row] for block, kept in blocks if block >= 0])

    def blocks(
        self, samples: int | None = None, *, every_case: bool = False
    ) -> Iterator[dict[str, Any]]:
        """Go through the samples a few thousand at a time. Those not kept are flown again.

        Parameters
        ----------
        samples
            How many, from the first on; by default all.
        every_case
            Whether each case's extra samples follow, up to as many again, so that none is missed.

        Yields
        ------
        dict
            The columns of `to_frame`, by heading.
        """
        count = self.samples if samples is None else min(samples, self.samples)
        return tables_of(self._estimates, count, every_case, self._workers)

    def to_frame(self, samples: int | None = None) -> pandas.DataFrame:
        """Return a table with a row for each sample.

        With failure cases, **take every mean and share by the column** ``weight``: the rows marked
        ``extra`` make rare cases look common. The weights of any table add up to 1.

        Parameters
        ----------
        samples
            How many, from the first on; by default all.

        Returns
        -------
        pandas.DataFrame
            ``case``, ``weight``, ``extra``, ``status``, each ``input.NAME``, every result, and each
            ``breaks.LIMIT``.
        """
        import pandas

        return pandas.concat(map(pandas.DataFrame, self.blocks(samples))).set_index("sample")

    def plot(self, *probabilities: float) -> Figure:
        """Draw the landing points, with the regions that hold some fractions of them.

        Parameters
        ----------
        *probabilities
            The fractions; by default 0.5 and 0.95. The greatest also gets its ellipse.

        Returns
        -------
        matplotlib.figure.Figure
            The map.
        """
        levels = probabilities or (0.5, 0.95)
        cloud = self.cloud
        east, north = self.plan.landing

        regions = []
        for level in levels:
            with contextlib.suppress(NoAnswerError):  # too few samples
                regions.append(cloud.region(level))

        def draw(figure: Figure) -> None:
            axes = figure.add_subplot()
            draw_map(
                axes,
                self.landings_by_case(),
                regions=regions,
                ellipse=cloud.ellipse(max(levels)),
                boundaries=self.boundaries,
                nominal=[self.nominal.get(name, math.nan) for name in (east, north)],
            )
            axes.set(xlabel=east, ylabel=north)

        return show_figure(draw, MAP_SIZE)

    def __repr__(self) -> str:
        width = max(map(len, [*self.statistics, *self.limits]), default=0)
        lines = [f"{self.samples} samples, {self.failed} without a result"]
        for name, each in self.statistics.items():
            lines.append(
                f"  {name:<{width}}  mean {each.mean:<12.6g} sd {each.sd:<10.4g} "
                f"95 % from {each.quantiles[0.025]:.5g} to {each.quantiles[0.975]:.5g}"
            )
        for name, broken in self.limits.items():
            lines.append(f"  {name:<{width}}  broken with probability {broken}")
        return "\n".join(lines)


def _flagged(flag: str, case: CaseTally) -> int:
    return case.flags.get(flag, 0)
