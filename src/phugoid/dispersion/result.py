"""`Dispersion`: what many flights add up to."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from phugoid.dispersion import statistics
from phugoid.dispersion.plan import Plan
from phugoid.dispersion.probability import Probability, binomial, replicated
from phugoid.dispersion.ranking import Ranking, Terms
from phugoid.dispersion.regions import Cloud
from phugoid.dispersion.sampling import BLOCK
from phugoid.dispersion.statistics import QUANTILES, Statistics
from phugoid.dispersion.tally import ENDED, STATUS_NAMES, UNFINISHED, Tally
from phugoid.engine import map_in_order
from phugoid.errors import InputError
from phugoid.math import FloatArray

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure

CASE_SAMPLES = 2048
"""Samples of each case when it is flown on its own."""

# Shares from this many blocks are right to about a hundredth.
_RANKED_BLOCKS = 3
# A cut distribution is announced if it loses this share, or this many samples would have been cut.
_NOTABLE_SHARE, _NOTABLE_SAMPLES = 1e-3, 0.1


def probabilities(plan: Plan, tally: Tally, confidence: float) -> dict[str, Probability]:
    """Return the probability of breaking each limit, with the interval that suits the sampling.

    A Latin hypercube is at worst as good as one random sample fewer (Owen, 1997), so the binomial
    interval serves it too.
    """
    return {
        name: replicated(counts, tally.samples, confidence)
        if plan.draws.sampling == "sobol"
        else binomial(int(counts.sum()), tally.samples, confidence)
        for name, counts in zip(plan.limits, tally.breaks, strict=True)
    }


def early_values(plan: Plan, tally: Tally, row: int) -> FloatArray:
    """Return one result of the kept samples that have it, with an angle unwrapped."""
    values = plan.unwrapped(row, np.concatenate([block[row] for block in tally.values]))
    return values if tally.moments[0, row] == tally.samples else values[~np.isnan(values)]


class Dispersion:
    """The result of `disperse`.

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
    """

    def __init__(
        self, plan: Plan, tally: Tally, confidence: float, precision: float | None, workers: int
    ) -> None:
        self.plan, self._tally, self._workers = plan, tally, workers
        self.confidence, self.precision = confidence, precision
        self.samples, self.nominal = tally.samples, plan.nominal
        ended, self.unfinished = tally.counts.sum(axis=0)[[ENDED, UNFINISHED]].tolist()
        self.failed: int = self.samples - ended
        names = [case.name for case in plan.cases]
        self.case_counts = dict(zip(names, tally.counts.sum(axis=1).tolist(), strict=True))
        self.limits = probabilities(plan, tally, confidence)
        self._terms: dict[bytes, Terms] = {}

    @cached_property
    def statistics(self) -> dict[str, Statistics]:
        """The `Statistics` of each result."""
        rows, threads = self.plan.rows, self._workers if self.samples > BLOCK else 1
        return dict(zip(rows, map_in_order(self._statistics, rows.values(), threads), strict=True))

    def _statistics(self, row: int) -> Statistics:
        tally = self._tally
        count, offset, squares = tally.moments[:, row].tolist()
        least, greatest = float(tally.least[row]), float(tally.greatest[row])
        if not least < greatest:
            sd, same = 0.0 if count > 1 else math.nan, dict.fromkeys(QUANTILES, least)
            return Statistics(int(count), least, sd, least, least, same)
        values = early_values(self.plan, tally, row)
        if len(values) == count:
            quantiles = statistics.exact_quantiles(values, least, greatest)
        else:
            values.sort()
            marks = statistics.marks_of(values)
            counts = statistics.counts_at(values, marks) + tally.ranks[row]
            quantiles = statistics.counted_quantiles(marks, counts, count, least, greatest)
        return Statistics(
            int(count),
            float(self.plan.centres[row]) + offset,
            math.sqrt(squares / (count - 1)),
            least,
            greatest,
            dict(zip(QUANTILES, quantiles.tolist(), strict=True)),
        )

    @property
    def warnings(self) -> list[str]:
        """What a reader of the numbers must know."""
        aside = "They are in no statistic or region, and count as breaking every limit."
        of_all, tally = f"of {self.samples} samples", self._tally
        found = []
        if broken := self.failed - self.unfinished:
            found.append(f"{broken} {of_all} failed. {aside} {tally.first_failure}".strip())
        if self.unfinished:
            verb = "landed" if self.plan.landing else "ended"
            found.append(f"{self.unfinished} {of_all} had not {verb} by the time limit. {aside}")
        for name, marginal in self.plan.draws.marginals.items():
            if marginal.cut_off >= min(_NOTABLE_SHARE, _NOTABLE_SAMPLES / self.samples):
                found.append(
                    f"{100 * marginal.cut_off:.2g} % of the distribution of {name} lies outside "
                    f"its valid range, {round(marginal.valid.low, 9):g} to {marginal.valid.high:g},"
                    " and was left out. That shifts its mean and narrows it."
                )
        found += [f"In {count} {of_all} {text}." for text, count in tally.flags.items() if count]
        reached = max((each.precision for each in self.limits.values()), default=0.0)
        if self.precision is not None and reached > self.precision:
            found.append(
                f"{self.samples} samples give a precision of {reached:.2g}, not the "
                f"{self.precision:g} asked for. Allow more samples."
            )
        return found

    @cached_property
    def cloud(self) -> Cloud:
        """The landing points; of a very long run, the first two million."""
        if not self.plan.landing:
            raise InputError("Name the landing point first, as in landing=('east', 'north').")
        return Cloud(*np.hstack(self._tally.points), confidence=self.confidence)

    @cached_property
    def cases(self) -> dict[str, Dispersion]:
        """Each case flown on its own, however rare, with the same uncertain inputs."""

        def alone(number: int) -> Dispersion:
            plan = self.plan.alone(number, CASE_SAMPLES)
            return Dispersion(plan, plan.tally(0), self.confidence, None, 1)

        found = map_in_order(alone, range(len(self.case_counts)), self._workers)
        return dict(zip(self.case_counts, found, strict=True))

    @cached_property
    def _early(self) -> tuple[dict[str, FloatArray], Any, FloatArray]:
        """The inputs, cases and results of the first blocks."""
        values = self._tally.values[:_RANKED_BLOCKS]
        drawn, cases = zip(*map(self.plan.draw, range(len(values))), strict=True)
        inputs = {name: np.concatenate([x[name] for x in drawn]) for name in drawn[0]}
        return inputs, np.concatenate(cases), np.hstack(values)

    def ranking(self, *results: str) -> Ranking:
        """Rank the inputs by their share of a result's variance, in flights without a failure case.

        Several results, such as east and north, are taken together; the default is the landing.
        """
        if not (names := results or self.plan.landing):
            raise InputError("Name the result to rank the inputs for.")
        inputs, cases, values = self._early
        values = np.array([self.plan.unwrapped(k, values[k]) for k in map(self.plan.row, names)])
        chosen = (cases == max(self.plan.only, 0)) & ~np.isnan(values).any(axis=0)
        if (key := chosen.tobytes()) not in self._terms:
            self._terms[key] = Terms({name: x[chosen] for name, x in inputs.items()})
        return self._terms[key].ranking(values[:, chosen])

    def sample(self, index: int) -> tuple[str, dict[str, Any]]:
        """Return the case of one sample, and what was drawn for it."""
        case, _, drawn = self.plan.sample(index)
        return case.name, drawn

    def replay(self, index: int) -> Any:
        """Fly one sample again, alone and with its history."""
        case, block, _ = self.plan.sample(index)
        return case.flyer.replay(block)

    def kept(self, result: str) -> FloatArray:
        """Return one result of the first 102 400 samples; NaN where there is none."""
        return np.concatenate([block[self.plan.row(result)] for block in self._tally.values])

    def blocks(self, samples: int | None = None) -> Iterator[dict[str, Any]]:
        """Yield the first ``samples`` as tables of a few thousand rows: columns by heading.

        Inputs are headed ``input.NAME``. Blocks that were not kept are flown again.
        """
        count = self.samples if samples is None else min(samples, self.samples)
        tables = map_in_order(self._table, range(math.ceil(count / BLOCK)), self._workers)
        for first, table in zip(range(0, count, BLOCK), tables, strict=True):
            yield {name: column[: count - first] for name, column in table.items()}

    def _table(self, block: int) -> dict[str, Any]:
        plan, kept = self.plan, self._tally
        drawn, cases = plan.draw(block)
        if block < len(kept.values):
            values, statuses = kept.values[block], kept.statuses[block]
        else:
            values, statuses = plan.fly(block)[:2]
        table: dict[str, Any] = {
            "sample": block * BLOCK + np.arange(len(cases)),
            "case": np.take(list(self.case_counts), cases),
            "status": np.take(STATUS_NAMES, statuses),
        }
        for name in plan.draws.marginals:
            used = np.array([case.takes(name) for case in plan.cases])
            table[f"input.{name}"] = np.where(used[cases], drawn[name], np.nan)
        named = dict(zip(plan.rows, values, strict=True))
        table |= {f"result.{name}" if name in table else name: x for name, x in named.items()}
        for name, limit in plan.limits.items():
            table[f"breaks.{name}"] = ~((statuses == ENDED) & limit.met(named))
        return table

    def to_frame(self, samples: int | None = None) -> pandas.DataFrame:
        """Return a table with a row for each of the first ``samples``, by default all."""
        import pandas

        return pandas.concat(map(pandas.DataFrame, self.blocks(samples))).set_index("sample")

    def plot(self, *probabilities: float) -> Figure:
        """Draw the landing points, with the regions that hold these shares."""
        from phugoid.dispersion.figures import plot_cloud

        return plot_cloud(self, probabilities or (0.5, 0.95))

    def __repr__(self) -> str:
        width = max(map(len, [*self.statistics, *self.limits]), default=0)
        lines = [f"{self.samples} samples, {self.failed} without a result"]
        lines += [
            f"  {name:<{width}}  mean {x.mean:<12.6g} sd {x.sd:<10.4g} "
            f"95 % from {x.quantiles[0.025]:.5g} to {x.quantiles[0.975]:.5g}"
            for name, x in self.statistics.items()
        ]
        lines += [f"  {k:<{width}}  broken with probability {x}" for k, x in self.limits.items()]
        return "\n".join(lines)
