"""The plain samples of a case that break a limit."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from phugoid.dispersion.estimates import Estimates
from phugoid.dispersion.scores import Scores
from phugoid.dispersion.strata import BLOCK, KEPT_BLOCKS
from phugoid.math import FloatArray


def plain_breaks(
    estimates: Estimates, scores: Scores, limit: str, case: int, *, least: int = 0
) -> tuple[FloatArray, FloatArray]:
    """Return their points, and their results with a row for each.

    They are those that were kept. Later blocks are flown again only until there are ``least``.
    """
    points = [np.empty((0, scores.size))]
    values = [np.empty((len(estimates.plan.rows), 0))]
    for block, chosen, results in _by_block(estimates, limit, case, least):
        if chosen.size:
            points.append(scores.points_of(block, chosen))
            values.append(results[:, chosen])
    return np.vstack(points), np.hstack(values)


def _by_block(
    estimates: Estimates, limit: str, case: int, least: int
) -> Iterator[tuple[int, NDArray[np.intp], FloatArray]]:
    plan = estimates.plan
    kept = estimates.tally.kept
    found = 0
    for block in (*kept, *range(KEPT_BLOCKS, math.ceil(estimates.drawn / BLOCK))):
        if block not in kept and found >= least:
            return
        flown = kept.get(block) or plan.results(block)
        chosen = np.flatnonzero((flown.cases == case) & plan.breaks(limit, flown))
        found += len(chosen)
        yield block, chosen, flown.values
