"""Works through a plan: blocks in order, until all are flown or the precision is reached."""

import contextlib
import functools
import math
from collections.abc import Callable, Generator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from phugoid.dispersion import statistics
from phugoid.dispersion.checkpoint import Checkpoint
from phugoid.dispersion.plan import KEPT_BLOCKS, Plan
from phugoid.dispersion.result import Dispersion, early_values, probabilities
from phugoid.dispersion.sampling import BLOCK
from phugoid.dispersion.tally import Tally
from phugoid.engine import Executor, map_blocks, map_in_order, worker_count
from phugoid.errors import InputError
from phugoid.math import FloatArray

# Late blocks come back as a few numbers, so a cluster takes several at once to spare its scheduler.
_LATE_BATCH = 4


@dataclass(frozen=True)
class Execution:
    """How the work is done; see `disperse`. Nothing here changes a result."""

    workers: int | None = None
    executor: Executor | None = None
    progress: Callable[[int, int], object] | None = None
    checkpoint: str | PathLike[str] | None = None


def run_plan(
    plan: Plan,
    execution: Execution,
    *,
    precision: float | None = None,
    confidence: float = 0.95,
    identity: str = "",
) -> Dispersion:
    """Fly a plan; see `disperse`. A checkpoint is used only if its ``identity`` was the same."""
    if not 0.5 <= confidence < 1:
        raise InputError(f"confidence must lie from 0.5 to below 1, not {confidence!r}.")
    if precision is not None and not (plan.limits and 0 < precision < 1):
        raise InputError(
            "precision is that of the probability of breaking a limit, between 0 and 1. Give a "
            "limit or a boundary too, or leave precision out."
        )
    threads = worker_count(execution.workers)
    file = None if execution.checkpoint is None else Path(execution.checkpoint)
    done = Checkpoint(file, plan, f"{identity} {precision} {confidence}")

    def is_precise() -> bool:
        if precision is None or done.tally is None:
            return False
        found = probabilities(plan, done.tally, confidence).values()
        return all(each.precision <= precision for each in found)

    remaining = _remaining_blocks(plan, done, threads, execution.executor)
    with done, contextlib.closing(remaining):
        while not is_precise() and (block := next(remaining, None)):
            done.add(block)
            if execution.progress:
                total = done.samples if is_precise() else plan.draws.samples
                execution.progress(done.samples, total)
    assert done.tally is not None
    return Dispersion(plan, done.tally, confidence, precision, threads)


def _remaining_blocks(
    plan: Plan, done: Checkpoint, threads: int, executor: Executor | None
) -> Generator[Tally, None, None]:
    """Yield the early blocks whole, and then the late ones counted at the early quantiles."""
    first = math.ceil(done.samples / BLOCK)
    count = plan.draws.block_count
    threads = min(threads, count)
    early = range(first, min(count, KEPT_BLOCKS))
    late = range(max(first, KEPT_BLOCKS), count)

    def thresholds_of(row: int) -> FloatArray:
        assert done.tally is not None
        return statistics.thresholds_of(np.sort(early_values(plan, done.tally, row)))

    if early:
        yield from map_blocks(plan.tally, early, threads, executor)
    if late:
        thresholds = np.array(list(map_in_order(thresholds_of, plan.rows.values(), threads)))
        work = functools.partial(plan.tally, thresholds=thresholds)
        yield from map_blocks(work, late, threads, executor, batch=_LATE_BATCH)
