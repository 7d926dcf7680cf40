"""Runs a plan: blocks in order, until all are flown or the precision is reached."""

import contextlib
import functools
import hashlib
import logging
import time
from collections.abc import Callable, Generator
from pathlib import Path

import numpy as np

from phugoid.dispersion import statistics
from phugoid.dispersion.plan import KEPT_BLOCKS, Plan
from phugoid.dispersion.result import Dispersion, early_values, probabilities
from phugoid.dispersion.sampling import BLOCK
from phugoid.dispersion.tally import Tally
from phugoid.engine import Executor, map_blocks, map_in_order, worker_count
from phugoid.errors import InputError
from phugoid.math import FloatArray
from phugoid.version import VERSION

_log = logging.getLogger("phugoid")

# Work is saved this often at most, and so seldom that saving takes a fiftieth of the time.
_SAVE_SECONDS, _WORK_PER_SAVE = 3.0, 50
# Late blocks come back as a few numbers, so a cluster takes several at once to spare its scheduler.
_LATE_BATCH = 4


def run_plan(
    plan: Plan,
    *,
    precision: float | None = None,
    confidence: float = 0.95,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Callable[[int, int], object] | None = None,
    checkpoint: Path | None = None,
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
    threads, total = worker_count(workers), plan.draws.samples
    keeper = _Keeper(checkpoint, plan, f"{identity} {precision} {confidence}")

    def enough() -> bool:
        if precision is None or keeper.tally is None:
            return False
        found = probabilities(plan, keeper.tally, confidence).values()
        return all(each.precision <= precision for each in found)

    with keeper, contextlib.closing(_blocks(plan, keeper, threads, executor)) as blocks:
        while not enough() and (block := next(blocks, None)):
            keeper.add(block)
            if progress:
                progress(keeper.samples, keeper.samples if enough() else total)
    assert keeper.tally is not None
    return Dispersion(plan, keeper.tally, confidence, precision, threads)


def _blocks(
    plan: Plan, keeper: "_Keeper", threads: int, executor: Executor | None
) -> Generator[Tally, None, None]:
    first, count = -(-keeper.samples // BLOCK), plan.draws.block_count
    threads = min(threads, count)
    if early := range(first, min(count, KEPT_BLOCKS)):
        yield from map_blocks(plan.tally, early, threads, executor)
    if late := range(max(first, KEPT_BLOCKS), count):

        def marks_of(row: int) -> FloatArray:
            assert keeper.tally is not None
            return statistics.marks_of(np.sort(early_values(plan, keeper.tally, row)))

        marks = map_in_order(marks_of, plan.rows.values(), threads)
        work = functools.partial(plan.tally, marks=np.array(list(marks)))
        yield from map_blocks(work, late, threads, executor, batch=_LATE_BATCH)


class _Keeper:
    """Holds the tally so far, and keeps a copy on disk until the run is over."""

    def __init__(self, file: Path | None, plan: Plan, identity: str) -> None:
        self._file, self._plan, self._given = file, plan, identity
        self._next_save = time.monotonic() + _SAVE_SECONDS
        self.tally: Tally | None = None
        if file and file.exists():
            self.tally = self._resumed(file)

    @property
    def samples(self) -> int:
        return self.tally.samples if self.tally else 0

    @functools.cached_property
    def _identity(self) -> str:
        plan, draws = self._plan, self._plan.draws
        cases = [(case.name, case.probability, sorted(case.held)) for case in plan.cases]
        settings = (draws.samples, draws.seed, draws.sampling, plan.landing, plan.limits, cases)
        text = f"{VERSION} {self._given} {settings} {plan.nominals}"
        return hashlib.sha256(text.encode()).hexdigest()

    def _resumed(self, file: Path) -> Tally | None:
        stored = Tally.load(file, self._identity)
        # Flying one block again shows up any change of model, distribution, code or processor.
        if stored and np.array_equal(stored.values[0], self._plan.fly(0).values, equal_nan=True):
            _log.info("Resuming after %d samples of an interrupted run.", stored.samples)
            return stored
        _log.info("%s is not of this run, so the run starts from its beginning.", file)
        return None

    def add(self, block: Tally) -> None:
        self.tally = self.tally.followed_by(block) if self.tally else block
        if (began := time.monotonic()) > self._next_save:
            self._save()
            now = time.monotonic()
            self._next_save = now + max(_SAVE_SECONDS, _WORK_PER_SAVE * (now - began))

    def _save(self) -> bool:
        if not (self._file and self.tally):
            return False
        try:
            self.tally.save(self._file, self._identity)
        except OSError as error:
            _log.warning(
                "Cannot write %s (%s): this run cannot resume.", self._file, error.strerror
            )
            self._file = None
        return self._file is not None

    def __enter__(self) -> None:
        pass

    def __exit__(self, interruption: object, *details: object) -> None:
        if interruption is None and self._file:
            with contextlib.suppress(OSError):
                self._file.unlink()
        elif self._save():
            _log.info("%d samples are kept. Run the same again to go on from there.", self.samples)
