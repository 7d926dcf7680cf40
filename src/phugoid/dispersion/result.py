"""`Dispersion`: what many flights add up to."""

from __future__ import annotations

import bisect
import math
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from phugoid.dispersion import statistics
from phugoid.dispersion.landing_map import DOTS, MAP_SIZE, draw_map
from phugoid.dispersion.plan import Plan
from phugoid.dispersion.probability import Bound, Inside, Probability, binomial, replicated
from phugoid.dispersion.ranking import AdditiveFit, Ranking
from phugoid.dispersion.regions import Cloud
from phugoid.dispersion.sampling import BLOCK
from phugoid.dispersion.statistics import QUANTILES, Statistics
from phugoid.dispersion.subject import History
from phugoid.dispersion.tally import ENDED, STATUS_NAMES, UNFINISHED, Tally
from phugoid.display import show_figure
from phugoid.engine import map_in_order
from phugoid.errors import InputError
from phugoid.math import FloatArray, Name, name_of, names_of
from phugoid.paths import PathAccess, PathDict

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure
    from shapely import Geometry

CASE_SAMPLES = 2048
"""Samples of each case when it is flown on its own."""

# Shares from this many blocks are right to about a hundredth.
_RANKED_BLOCKS = 3
# A cut distribution is announced if it loses this fraction,
_NOTABLE_FRACTION = 1e-3
# or if this many samples would have been cut.
_NOTABLE_SAMPLES = 0.1
_ENTRIES = (
    "samples", "failed", "unfinished", "case_counts", "nominal", "limits", "statistics", "cases",
)  # fmt: skip


def probabilities(plan: Plan, tally: Tally, confidence: float) -> dict[str, Probability]:
    """Return the probability of breaking each limit, with the interval that suits the sampling.

    A Latin hypercube is at worst as good as one random sample fewer (Owen, 1997), so the binomial
    interval serves it too.
    """
    found = {}
    for name, counts in zip(plan.limits, tally.breaks, strict=True):
        if plan.draws.sampling == "sobol":
            found[name] = replicated(counts, tally.samples, confidence)
        else:
            found[name] = binomial(int(counts.sum()), tally.samples, confidence)
    return found


def early_values(plan: Plan, tally: Tally, row: int) -> FloatArray:
    """Return one result of the kept samples that have it, with an angle unwrapped."""
    values = plan.unwrapped(row, np.concatenate([block[row] for block in tally.values]))
    all_have_it = tally.moments[0, row] == tally.samples
    return values if all_have_it else values[~np.isnan(values)]


class Dispersion(PathAccess):
    """The result of `disperse`. ``result["statistics.speed.mean"]`` follows a dotted path.

    Attributes
    ----------
    samples, failed, unfinished
        Samples flown; those without a result, which are in no statistic and break every limit;
        and how many of the latter merely ran out of time.
    case_counts
        Samples by case.
    nominal
        Each result at the nominal inputs.
    limits
        The `Probability` of breaking each limit.
    confidence, precision
        As asked for.
    """

    def __init__(
        self, plan: Plan, tally: Tally, confidence: float, precision: float | None, workers: int
    ) -> None:
        self.plan = plan
        self.confidence = confidence
        self.precision = precision
        self._tally = tally
        self._workers = workers
        by_status = tally.counts.sum(axis=0).tolist()
        by_case = tally.counts.sum(axis=1).tolist()
        self.samples = tally.samples
        self.failed: int = self.samples - by_status[ENDED]
        self.unfinished: int = by_status[UNFINISHED]
        self.case_counts = {case.name: n for case, n in zip(plan.cases, by_case, strict=True)}
        self.nominal = PathDict(plan.nominal)
        self.limits = probabilities(plan, tally, confidence)
        self._fits: dict[bytes, AdditiveFit] = {}  # by the samples that they are fitted to

    def _entry_names(self) -> Collection[str]:
        return _ENTRIES

    @cached_property
    def statistics(self) -> dict[str, Statistics]:
        """The `Statistics` of each result, by name or symbol."""
        rows = self.plan.rows
        threads = self._workers if self.samples > BLOCK else 1
        found = map_in_order(self._statistics, rows.values(), threads)
        return PathDict(zip(rows, found, strict=True))

    def _statistics(self, row: int) -> Statistics:
        tally = self._tally
        count, offset, squares = tally.moments[:, row].tolist()
        least = float(tally.least[row])
        greatest = float(tally.greatest[row])
        if not least < greatest:  # all alike, or none at all
            sd = 0.0 if count > 1 else math.nan
            return Statistics(int(count), least, sd, least, least, dict.fromkeys(QUANTILES, least))
        values = early_values(self.plan, tally, row)
        if len(values) == count:
            quantiles = statistics.exact_quantiles(values, least, greatest)
        else:
            values.sort()
            thresholds = statistics.thresholds_of(values)
            counts = statistics.counts_at(values, thresholds) + tally.ranks[row]
            quantiles = statistics.counted_quantiles(thresholds, counts, count, least, greatest)
        return Statistics(
            count=int(count),
            mean=float(self.plan.centres[row]) + offset,
            sd=math.sqrt(squares / (count - 1)),
            minimum=least,
            maximum=greatest,
            quantiles=dict(zip(QUANTILES, quantiles.tolist(), strict=True)),
        )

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
        values = self.kept(result)
        known = np.sort(values[~np.isnan(values)])
        count = len(values)
        missing = count - len(known)
        if missing > risk * count:
            return Bound(math.inf, risk, None)

        def high(value: float) -> float:
            above = count - int(known.searchsorted(value, "right"))
            return binomial(above, count, self.confidence).high

        first = bisect.bisect_left(known, True, key=lambda value: high(value) <= risk)
        if first < len(known):
            return Bound(float(known[first]), risk, None)
        least = high(known[-1])
        return Bound(float(known[-1]), least, math.ceil(1.1 * count * least / risk))

    @property
    def warnings(self) -> list[str]:
        """What a reader of the numbers must know."""
        of_all = f"of {self.samples} samples"
        aside = "They are in no statistic or region, and count as breaking every limit."
        found = []
        if broken := self.failed - self.unfinished:
            found.append(f"{broken} {of_all} failed. {aside} {self._tally.first_failure}".strip())
        if self.unfinished:
            verb = "landed" if self.plan.landing else "ended"
            found.append(f"{self.unfinished} {of_all} had not {verb} by the time limit. {aside}")
        for name, marginal in self.plan.draws.marginals.items():
            if marginal.cut_off >= min(_NOTABLE_FRACTION, _NOTABLE_SAMPLES / self.samples):
                found.append(
                    f"{100 * marginal.cut_off:.2g} % of the distribution of {name} lies outside "
                    f"its valid range, {round(marginal.valid.low, 9):g} to {marginal.valid.high:g},"
                    " and was left out. That shifts its mean and narrows it."
                )
        for text, count in self._tally.flags.items():
            if count:
                found.append(f"In {count} {of_all} {text}.")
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
        """The landing points; of a very long run, the first two million."""
        self._landing_names()
        east, north = np.hstack(self._tally.points)
        return Cloud(east, north, confidence=self.confidence)

    @property
    def boundaries(self) -> list[Geometry]:
        """The Shapely areas that the landing point is required to lie in."""
        areas = [limit for limit in self.plan.limits.values() if isinstance(limit, Inside)]
        return [area.shape for area in areas if area.results == self.plan.landing]

    def landings_by_case(self, samples: int = DOTS) -> dict[str, FloatArray]:
        """Sort the first landing points by case.

        Parameters
        ----------
        samples
            How many samples to take, from the first on.

        Returns
        -------
        dict
            For each case, a row of east and north for each of its landings.
        """
        blocks = list(self.blocks(samples))
        cases, east, north = (
            np.concatenate([block[name] for block in blocks])
            for name in ("case", *self._landing_names())
        )
        points = np.column_stack([east, north])
        landed = ~np.isnan(east + north)
        return {name: points[landed & (cases == name)] for name in self.case_counts}

    @cached_property
    def cases(self) -> dict[str, Dispersion]:
        """Each case flown on its own, however rare, with the same uncertain inputs."""

        def alone(number: int) -> Dispersion:
            plan = self.plan.alone(number, CASE_SAMPLES)
            return Dispersion(plan, plan.tally(0), self.confidence, precision=None, workers=1)

        found = map_in_order(alone, range(len(self.case_counts)), self._workers)
        return dict(zip(self.case_counts, found, strict=True))

    @cached_property
    def _first_blocks(self) -> tuple[dict[str, FloatArray], NDArray[np.intp], FloatArray]:
        """The inputs, cases and results of the samples that rankings use."""
        values = self._tally.values[:_RANKED_BLOCKS]
        drawn, cases = zip(*map(self.plan.draw, range(len(values))), strict=True)
        inputs = {name: np.concatenate([block[name] for block in drawn]) for name in drawn[0]}
        return inputs, np.concatenate(cases), np.hstack(values)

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
        names = names_of(results) or self.plan.landing
        if not names:
            raise InputError("Name the result to rank the inputs for.")
        inputs, cases, all_values = self._first_blocks
        rows = map(self.plan.row, names)
        values = np.array([self.plan.unwrapped(row, all_values[row]) for row in rows])
        chosen = (cases == (self.plan.only or 0)) & ~np.isnan(values).any(axis=0)
        key = chosen.tobytes()
        if key not in self._fits:
            self._fits[key] = AdditiveFit({name: drawn[chosen] for name, drawn in inputs.items()})
        return self._fits[key].ranking(values[:, chosen])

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
        sample = self.plan.sample(index)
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
        sample = self.plan.sample(index)
        return sample.case.subject.replay(sample.block)

    def kept(self, result: Name) -> FloatArray:
        """Return one result of the first 102 400 samples.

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
        return np.concatenate([block[row] for block in self._tally.values])

    def blocks(self, samples: int | None = None) -> Iterator[dict[str, Any]]:
        """Go through the samples a few thousand at a time. Those not kept are flown again.

        Parameters
        ----------
        samples
            How many, from the first on; by default all.

        Yields
        ------
        dict
            The columns of `to_frame`, by heading.
        """
        count = self.samples if samples is None else min(samples, self.samples)
        tables = map_in_order(self._table, range(math.ceil(count / BLOCK)), self._workers)
        for first, table in zip(range(0, count, BLOCK), tables, strict=True):
            yield {name: column[: count - first] for name, column in table.items()}

    def _table(self, block: int) -> dict[str, Any]:
        plan = self.plan
        drawn, cases = plan.draw(block)
        if block < len(self._tally.values):
            values = self._tally.values[block]
            statuses = self._tally.statuses[block]
        else:
            again = plan.results(block)
            values = again.values
            statuses = again.statuses
        table: dict[str, Any] = {
            "sample": block * BLOCK + np.arange(len(cases)),
            "case": np.take(list(self.case_counts), cases),
            "status": np.take(STATUS_NAMES, statuses),
        }
        for name in plan.draws.marginals:
            is_drawn = np.array([case.takes(name) for case in plan.cases])
            table[f"input.{name}"] = np.where(is_drawn[cases], drawn[name], np.nan)
        results = dict(zip(plan.rows, values, strict=True))
        table |= {f"result.{name}" if name in table else name: x for name, x in results.items()}
        for name, limit in plan.limits.items():
            table[f"breaks.{name}"] = ~((statuses == ENDED) & limit.met(results))
        return table

    def to_frame(self, samples: int | None = None) -> pandas.DataFrame:
        """Return a table with a row for each sample.

        Parameters
        ----------
        samples
            How many, from the first on; by default all.

        Returns
        -------
        pandas.DataFrame
            ``case``, ``status``, each ``input.NAME``, every result, and each ``breaks.LIMIT``.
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

        def draw(figure: Figure) -> None:
            axes = figure.add_subplot()
            draw_map(
                axes,
                self.landings_by_case(),
                regions=[cloud.region(p) for p in levels if len(cloud) >= cloud.samples_needed(p)],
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
