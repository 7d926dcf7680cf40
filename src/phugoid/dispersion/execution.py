"""Works through a plan: blocks in order, until all are flown or the precision is reached."""

import contextlib
import functools
from collections.abc import Callable, Generator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from phugoid.dispersion.checkpoint import Checkpoint
from phugoid.dispersion.estimates import Estimates
from phugoid.dispersion.plan import Marks, Plan
from phugoid.dispersion.rare.campaign import Campaign, RareAims
from phugoid.dispersion.rare.findings import RareFindings
from phugoid.dispersion.rare.weighing import TailAnswer, TailQuestion, Weigher
from phugoid.dispersion.result import Dispersion
from phugoid.dispersion.sampled_cloud import SampledCloud
from phugoid.dispersion.strata import KEPT_BLOCKS, POINT_BLOCKS
from phugoid.dispersion.tally import Tally
from phugoid.engine import Executor, map_blocks, map_in_order, worker_count
from phugoid.errors import InputError
from phugoid.math import FloatArray

# Late blocks come back as a few numbers, so a cluster takes several at once to spare its scheduler.
_LATE_BATCH = 4
# What progress expects one question of rare-event sampling to take.
_USUAL_RARE_FLIGHTS = 45_000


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
    identity: object = None,
    aims: RareAims | None = None,
) -> Dispersion:
    """Fly a plan; see `disperse`. A checkpoint is used only if its ``identity`` was the same.

    Without ``aims``, only the plain samples are flown.
    """
    if aims:
        aims.check(plan)
    if not 0.5 <= confidence < 1:
        raise InputError(f"confidence must lie from 0.5 to below 1, not {confidence!r}.")
    if precision is not None and not (plan.limits and 0 < precision < 1):
        raise InputError(
            "precision is that of the probability of breaking a limit, between 0 and 1. Give a "
            "limit or a boundary too, or leave precision out."
        )
    threads = worker_count(execution.workers)
    file = None if execution.checkpoint is None else Path(execution.checkpoint)
    done = Checkpoint(file, plan, (identity, precision, confidence))

    def so_far() -> Estimates:
        assert done.tally is not None
        return Estimates(plan, done.tally, confidence)

    def is_precise() -> bool:
        if precision is None or done.blocks <= len(plan.draws.extra_blocks):
            return False
        found = so_far().limits().values()
        return all(each.precision <= precision for each in found)

    remaining = _remaining_blocks(plan, done.blocks, so_far, threads, execution.executor)
    with done, contextlib.closing(remaining):
        while not is_precise() and (block := next(remaining, None)):
            done.add(block)
            if execution.progress:
                total = done.samples if is_precise() else plan.draws.total
                execution.progress(done.samples, total)
        findings = RareFindings()
        if aims:
            answerer = _Answerer(execution, threads, done.samples)
            findings = Campaign(so_far(), aims).run(answerer)
    return Dispersion(so_far(), precision, threads, findings)


@dataclass
class _Answerer:
    """Gives each question of rare-event sampling to a thread or to the cluster, whole."""

    execution: Execution
    threads: int
    flown: int

    def __call__(
        self, weigher: Weigher, questions: list[TailQuestion]
    ) -> Generator[TailAnswer, None, None]:
        if not questions:
            return
        threads = min(self.threads, len(questions))
        answers = map_blocks(weigher, questions, threads, self.execution.executor)
        self._report(len(questions))
        with contextlib.closing(answers):
            for done, answer in enumerate(answers, start=1):
                self.flown += answer.flights
                self._report(len(questions) - done)
                yield answer

    def _report(self, questions_left: int) -> None:
        if self.execution.progress:
            self.execution.progress(self.flown, self.flown + questions_left * _USUAL_RARE_FLIGHTS)


def _remaining_blocks(
    plan: Plan, done: int, so_far: Callable[[], Estimates], threads: int, executor: Executor | None
) -> Generator[Tally, None, None]:
    """Yield the extra and the early blocks whole, and then the late ones counted at their marks."""
    extra = plan.draws.extra_blocks
    count = plan.draws.block_count
    threads = min(threads, len(extra) + count)
    first = done - len(extra)
    early = [*extra, *range(min(count, KEPT_BLOCKS))][done:]
    late = range(max(first, KEPT_BLOCKS), min(count, POINT_BLOCKS))
    last = range(max(first, POINT_BLOCKS), count)

    def counted(blocks: range, marks: Marks) -> Generator[Tally, None, None]:
        work = functools.partial(plan.tally, marks=marks)
        return map_blocks(work, blocks, threads, executor, batch=_LATE_BATCH)

    if early:
        yield from map_blocks(plan.tally, early, threads, executor)
    if not (late or last):
        return
    thresholds = _thresholds(so_far(), threads)
    if late:
        yield from counted(late, Marks(thresholds))
    if last:
        mean = SampledCloud(so_far()).mean if so_far().landed() else None
        yield from counted(last, Marks(thresholds, mean))


def _thresholds(early: Estimates, threads: int) -> FloatArray:
    """Return where late blocks are counted, by case and result."""

    def of_case(case: int) -> list[FloatArray]:
        rows = early.plan.rows.values()
        return list(map_in_order(functools.partial(early.thresholds, case), rows, threads))

    return np.array([of_case(case) for case in early.cases])
