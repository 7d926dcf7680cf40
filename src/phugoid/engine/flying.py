"""`simulate` and `sweep`."""

import functools
import math
import warnings
from collections.abc import Callable, Mapping
from typing import Unpack

import numpy as np

from phugoid.engine.job import Task, fly, lines_by_column
from phugoid.engine.remote import Executor, map_blocks
from phugoid.engine.run import Run
from phugoid.engine.runs import Runs
from phugoid.engine.tasks import Options, make_task, with_samples
from phugoid.engine.threads import map_in_order, worker_count
from phugoid.errors import PhugoidWarning, SimulationError
from phugoid.math import FloatArray, Value
from phugoid.model import Model

# Large enough that Python's share is lost in a block's time, small enough to share out evenly.
_LARGEST_BLOCK, _SMALLEST_BLOCK, _BLOCKS_PER_WORKER = 8192, 32, 8
_REMOTE_BLOCKS = 64


def simulate(model: Model, *, until: float, **options: Unpack[Options]) -> Run:
    """Fly a model once.

    Parameters
    ----------
    until
        The time at which the run ends, unless an event stops it. Before ``start``, time runs back.
    options
        See `Options`.

    Raises
    ------
    SimulationError
        If the run fails. Its ``run`` holds what was computed.
    """
    run = Run(make_task(model, until, True, options))
    if run.failed:
        raise SimulationError(run.message, best=run)
    return run


def sweep(
    model: Model,
    samples: Mapping[str, Value],
    *,
    until: float,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Callable[[int], object] | None = None,
    warn: bool = True,
    **options: Unpack[Options],
) -> Runs:
    """Fly a model many times, keeping how each flight ended.

    A sample's result depends on nothing but its own inputs, whatever the number of workers.

    Parameters
    ----------
    samples
        Arrays with one entry for each sample, by the name of a parameter, state, mode, control or
        table, or of one entry such as ``"v[0]"``. ``"start"`` and ``"until"`` vary the times.
    workers
        Threads; by default one for each processor.
    executor
        A `distributed.Client` or a `concurrent.futures.Executor` to fly the blocks on instead.
    progress
        Called with the number of samples in each block that ends.
    warn
        Whether to warn if samples fail. Turn it off only if you read ``runs.failed``.
    until, options
        As for `simulate`.
    """
    task = with_samples(make_task(model, until, False, options), samples)
    if executor is None:
        runs = fly_all(task, worker_count(workers), progress)
    else:
        work = functools.partial(_fly_block, model, until, options)
        runs = _fly_elsewhere(task, work, samples, executor, progress)
    if warn and (failed := np.flatnonzero(runs.failed)).size:
        warnings.warn(
            f"{failed.size} of {len(runs)} samples failed; see runs.failed. "
            f"Sample {failed[0]}: {runs.message(failed[0])}",
            PhugoidWarning,
            stacklevel=2,
        )
    return runs


def fly_all(task: Task, workers: int, progress: Callable[[int], object] | None = None) -> Runs:
    count = len(task.inputs)
    results = lines_by_column(count, len(task.program.result_columns))
    even = count if workers == 1 else math.ceil(count / (workers * _BLOCKS_PER_WORKER))
    size = min(max(even, _SMALLEST_BLOCK), _LARGEST_BLOCK)

    def fly_block(first: int) -> int:
        block = slice(first, first + size)
        fly(task.block(block), results[block])
        return len(results[block])

    for done in map_in_order(fly_block, range(0, count, size), workers if count > size else 1):
        if progress:
            progress(done)
    return Runs(task, results)


def _fly_elsewhere(
    task: Task,
    work: Callable[[Mapping[str, Value]], FloatArray],
    samples: Mapping[str, Value],
    executor: Executor,
    progress: Callable[[int], object] | None,
) -> Runs:
    count = len(task.inputs)
    results = lines_by_column(count, len(task.program.result_columns))
    size = min(max(math.ceil(count / _REMOTE_BLOCKS), _SMALLEST_BLOCK), _LARGEST_BLOCK)
    arrays = {name: np.atleast_1d(given) for name, given in samples.items()}
    firsts = range(0, count, size)
    blocks = ({name: x[first : first + size] for name, x in arrays.items()} for first in firsts)
    for first, lines in zip(firsts, map_blocks(work, blocks, 1, executor), strict=True):
        results[first : first + size] = lines
        if progress:
            progress(len(lines))
    return Runs(task, results)


def _fly_block(
    model: Model, until: float, options: Options, samples: Mapping[str, Value]
) -> FloatArray:
    task = with_samples(make_task(model, until, False, options), samples)
    results = np.empty((len(task.inputs), len(task.program.result_columns)))
    fly(task, results)
    return results
