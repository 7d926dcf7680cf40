"""The samples of a dispersion as rows of a table, with their weights."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phugoid.dispersion.estimates import Estimates
from phugoid.dispersion.strata import BLOCK
from phugoid.dispersion.tally import STATUS_NAMES
from phugoid.engine import map_in_order
from phugoid.math import FloatArray


def tables_of(
    estimates: Estimates, rows: int, every_case: bool, workers: int
) -> Iterator[dict[str, Any]]:
    """Yield the first rows, block by block; see `Dispersion.blocks`.

    The weights are those that make these very rows stand for all flights.
    """
    lengths = dict(_lengths(estimates, rows, every_case))
    counts = np.zeros(len(estimates.plan.cases), np.int64)
    for block, length in lengths.items():
        cases, chosen = _rows(estimates, block)
        counts += np.bincount(cases[chosen[:length]], minlength=len(counts))
    chances = np.zeros(len(counts))
    for case, chance in estimates.probabilities.items():
        chances[case] = chance if counts[case] else 0.0
    weights = chances / (math.fsum(chances) or 1.0) / np.maximum(counts, 1)

    def table(block: int) -> dict[str, Any]:
        columns = _table(estimates, block, weights)
        chosen = _rows(estimates, block)[1][: lengths[block]]
        if len(chosen) == len(columns["sample"]):
            return columns
        return {name: column[chosen] for name, column in columns.items()}

    yield from map_in_order(table, lengths, workers)


def _rows(estimates: Estimates, block: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return the case of each sample in a block, and the positions of those that are wanted."""
    draws = estimates.plan.draws
    if block in estimates.tally.kept:
        cases = estimates.tally.kept[block].cases
    else:
        cases = draws.cases(block)
    return cases, np.flatnonzero(np.isin(cases, list(estimates.cases)))


def _lengths(estimates: Estimates, rows: int, every_case: bool) -> Iterator[tuple[int, int]]:
    """Yield each block that gives rows, and how many it gives."""
    plain = range(math.ceil(estimates.drawn / BLOCK))
    extra = estimates.plan.draws.extra_blocks
    # A rare case has most of its samples in its extra block, and that need not be flown again.
    blocks = (
        itertools.chain(plain, extra) if estimates.only is None else itertools.chain(extra, plain)
    )
    left = rows
    for block in blocks:
        wanted = rows if every_case and block < 0 else left
        if wanted > 0 and (length := min(len(_rows(estimates, block)[1]), wanted)):
            yield block, length
            left -= length


def _table(estimates: Estimates, block: int, weights: FloatArray) -> dict[str, Any]:
    plan = estimates.plan
    drawn, cases = plan.draws.block(block)
    flown = estimates.tally.kept.get(block) or plan.results(block)
    indices = plan.draws.indices(block)
    own_weights = np.ones(len(cases))
    for case in estimates.cases if plan.weight_row is not None else ():
        own_weights[cases == case] = estimates.weights_of(case, flown.values[:, cases == case])
    table: dict[str, Any] = {
        "sample": np.arange(indices.start, indices.stop),
        "case": np.take([case.name for case in plan.cases], cases),
        "weight": weights[cases] * own_weights,
        "extra": np.full(len(cases), block < 0),
        "status": np.take(STATUS_NAMES, flown.statuses),
    }
    for name in plan.draws.marginals:
        table[f"input.{name}"] = plan.as_taken(name, drawn, cases)
    for name in plan.draws.seeds:
        table[f"input.{name}"] = drawn[name].astype(np.int64)
    results = dict(zip(plan.rows, flown.values, strict=True))
    table |= {f"result.{name}" if name in table else name: x for name, x in results.items()}
    for name in plan.limits:
        table[f"breaks.{name}"] = plan.breaks(name, flown)
    return table
