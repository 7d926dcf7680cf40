"""Sobol indices: each input's share of a variance, alone and with all that it acts with."""

import functools
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import scipy  # its submodules load on first use

from phugoid.dispersion.marginal import EDGE
from phugoid.dispersion.plan import Plan
from phugoid.dispersion.scores import Scores
from phugoid.engine import Executor, map_blocks
from phugoid.errors import InputError, NoAnswerError
from phugoid.math import FloatArray
from phugoid.paths import PathAccess, PathDict

if TYPE_CHECKING:
    import pandas

SOBOL_SAMPLES = 8192
MOST_SAMPLES = 2**20
# Intervals come from how independent scrambles differ. A bootstrap would be far too wide.
_SCRAMBLES = 16
_FEWEST_SAMPLES = 8 * _SCRAMBLES
_MOST_SCORES = 10_000  # SciPy's sequence has about twice as many dimensions
# Flights that are worked out at once, as in a block of a dispersion.
_BLOCK = 8192


@dataclass(frozen=True)
class SobolIndices(PathAccess):
    """Shares of a result's variance by input, the greatest total first.

    Inputs that are correlated, a table's error and a choice of record each count as one. A share
    near zero may come out a little negative.

    Attributes
    ----------
    first
        By an input's name or symbol, the fraction that it explains on its own.
    total
        The fraction that would remain if all other inputs were known.
    first_interval, total_interval
        The two ends for each of those fractions, at the dispersion's confidence.
    flights
        How many were flown for them.
    """

    first: dict[str, float]
    total: dict[str, float]
    first_interval: dict[str, tuple[float, float]]
    total_interval: dict[str, tuple[float, float]]
    flights: int

    def to_frame(self) -> "pandas.DataFrame":
        """Return the indices as a table.

        Returns
        -------
        pandas.DataFrame
            The columns ``first`` and ``total``, with a row for each input.
        """
        import pandas

        return pandas.DataFrame({"first": self.first, "total": self.total})

    def __repr__(self) -> str:
        rows = [
            f"{100 * self.first[k]:5.1f} % {100 * x:5.1f} %  {k}" for k, x in self.total.items()
        ]
        return "\n".join(["  first   total", *rows])


class SobolDesign:
    """Flies two samples A and B, and A with each group of inputs from B, for some results."""

    def __init__(
        self,
        plan: Plan,
        case: int,
        results: Collection[str],
        samples: int,
        threads: int,
        executor: Executor | None = None,
    ) -> None:
        if not _FEWEST_SAMPLES <= samples <= MOST_SAMPLES:
            raise InputError(f"Sobol indices take {_FEWEST_SAMPLES} to {MOST_SAMPLES} samples.")
        scores = Scores(plan.draws)
        if not 0 < scores.size <= _MOST_SCORES:
            raise NoAnswerError(f"Sobol indices need inputs that vary, and {_MOST_SCORES} at most.")
        self._names = list(scores.groups)
        self._rows = {name: row for row, name in enumerate(results)}
        # The points of a sequence are balanced only in powers of two.
        count = 2 ** math.ceil(math.log2(samples / _SCRAMBLES))
        work = functools.partial(_fly, plan, case, [plan.row(name) for name in results], count)
        # By scramble, result, sample (A, B, and each group's), and point.
        self._flown = np.array(list(map_blocks(work, range(_SCRAMBLES), threads, executor)))

    def indices(self, results: Sequence[str], confidence: float) -> SobolIndices:
        """Return the indices of some results taken together: their variances are added."""
        flown = self._flown[:, [self._rows[name] for name in results]]
        if lacking := np.count_nonzero(np.isnan(flown).any(axis=1)):
            raise NoAnswerError(
                f"{lacking} flights have no {' and '.join(results)}, so it has no Sobol indices. "
                "Narrow the inputs, or take a result that every flight has."
            )
        if (flown[:, :, :2] == flown[:1, :, :1, :1]).all():
            raise NoAnswerError("This result is the same in every sample, so nothing moves it.")
        centred = flown - flown[:, :, :2].mean(axis=(0, 2, 3))[:, None, None]
        plain = centred[:, :, :1]
        change = centred[:, :, 2:] - plain
        # Saltelli's and Jansen's estimators, as SciPy has them. It cannot add the variances of
        # several results, nor swap several inputs as one.
        variance = np.square(centred[:, :, :2]).mean(axis=(2, 3)).sum(axis=1)
        first = (centred[:, :, 1:2] * change).mean(axis=3).sum(axis=1)
        total = np.square(change).mean(axis=3).sum(axis=1) / 2
        first_shares, first_ends = self._shares(first, variance, confidence)
        total_shares, total_ends = self._shares(total, variance, confidence)
        order = sorted(self._names, key=lambda name: -total_shares[name])
        return SobolIndices(
            first=PathDict({name: first_shares[name] for name in order}),
            total=PathDict({name: total_shares[name] for name in order}),
            first_interval=PathDict({name: first_ends[name] for name in order}),
            total_interval=PathDict({name: total_ends[name] for name in order}),
            flights=flown[:, 0].size,
        )

    def _shares(
        self, parts: FloatArray, variance: FloatArray, confidence: float
    ) -> tuple[Mapping[str, float], Mapping[str, tuple[float, float]]]:
        """Return the ratio of two means over the scrambles for each group, and its interval."""
        shares = parts.mean(axis=0) / variance.mean()
        residuals = (parts - shares * variance[:, None]) / variance.mean()
        student = scipy.special.stdtrit(_SCRAMBLES - 1, (1 + confidence) / 2)
        reach = student * residuals.std(axis=0, ddof=1) / math.sqrt(_SCRAMBLES)
        ends = zip((shares - reach).tolist(), (shares + reach).tolist(), strict=True)
        return (
            dict(zip(self._names, shares.tolist(), strict=True)),
            dict(zip(self._names, ends, strict=True)),
        )


def _fly(plan: Plan, case: int, rows: list[int], count: int, scramble: int) -> FloatArray:
    """Return one scramble's results, by result, sample and point."""
    scores = Scores(plan.draws)
    generator = plan.draws.rare_generator(case, f"sobol {scramble}")
    uniforms = scipy.stats.qmc.Sobol(2 * scores.size, rng=generator).random(count)
    first, second = np.hsplit(scipy.special.ndtri(uniforms.clip(EDGE, 1 - EDGE)), 2)
    swaps = [[], list(range(scores.size)), *scores.groups.values()]
    flown = []
    at_once = max(_BLOCK // count, 1)
    for start in range(0, len(swaps), at_once):
        samples = np.repeat(first[None], len(swaps[start : start + at_once]), axis=0)
        for sample, columns in zip(samples, swaps[start:], strict=False):
            sample[:, columns] = second[:, columns]
        values, _ = plan.fly(case, scores.values(samples.reshape(-1, scores.size)))
        flown.append([plan.unwrapped(case, row, values[row]) for row in rows])
    return np.concatenate(flown, axis=1).reshape(len(rows), len(swaps), count)
