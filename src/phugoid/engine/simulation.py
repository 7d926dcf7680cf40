"""`simulate` and `sweep`."""

import contextlib
import functools
import inspect
import math
import warnings
from collections.abc import Callable, Generator, Mapping
from typing import TypeVar, Unpack

import numpy as np

from phugoid.engine.idle_inputs import refuse_idle_inputs
from phugoid.engine.job import empty_lines, integrate
from phugoid.engine.options import Options, make_task, with_samples
from phugoid.engine.remote import Executor, map_blocks
from phugoid.engine.run import Run
from phugoid.engine.runs import Runs
from phugoid.engine.task import IntegrationTask
from phugoid.engine.threads import map_in_order, worker_count
from phugoid.errors import PhugoidWarning, SimulationError
from phugoid.math import ByName, FloatArray, Numbers, by_name
from phugoid.model import Model

_Function = TypeVar("_Function", bound=Callable[..., object])

# Blocks of samples are large enough that Python's part of their time is lost in the driver's, and
# small enough to spread evenly over the workers.
_SMALLEST_BLOCK = 32
_LARGEST_BLOCK = 8192
_BLOCKS_PER_WORKER = 8
_REMOTE_BLOCKS = 64


def _describing_options(function: _Function) -> _Function:
    """Put the entries that describe `Options` in place of ``{options}`` in a docstring."""
    if function.__doc__ and Options.__doc__:  # python -OO drops docstrings
        _, _, entries = inspect.cleandoc(Options.__doc__).partition("Attributes\n----------\n")
        function.__doc__ = inspect.cleandoc(function.__doc__).replace("{options}", entries)
    return function


@_describing_options
def simulate(model: Model, *, until: float, **options: Unpack[Options]) -> Run:
    """Integrate a model once, and keep its history and events.

    The first run of a model compiles it. The code is kept on disk, and serves for any values of
    the parameters, starting states and tables.

    Parameters
    ----------
    model
        What to integrate.
    until
        The time at which the run ends, in s, unless an event stops it. If it is before ``start``,
        time runs backwards.
    **options
        Any of the other parameters below.

    Returns
    -------
    Run
        ``run.final["h"]`` is a quantity at ``run.end_time``, ``run["h"]`` the same at each of
        ``run.times``, and ``run.at(1.5)["h"]`` at any time. ``run.events`` lists what fired. It
        also has ``maximum``, ``minimum``, ``to_frame`` and ``plot``.

    Other Parameters
    ----------------
    {options}

    Raises
    ------
    InputError
        If a name is unknown, or a value is out of its bounds or of the wrong shape.
    SimulationError
        If the run fails. Its ``run`` holds what was computed.

    See Also
    --------
    sweep : Many runs at once, without their histories.

    Examples
    --------
    A stone falls 80 m in a vacuum, which takes ``sqrt(2 h / g)``:

    >>> from phugoid import Model
    >>> stone = Model("stone")
    >>> h = stone.state("h", 80.0, unit="m")
    >>> v = stone.state("v", 0.0, unit="m/s")
    >>> fall = stone.phase("fall", rates={"h": v, "v": -10.0})
    >>> fall.event("ground", h, direction="falling", then="stop")
    >>> run = simulate(stone, until=10.0)
    >>> round(run.end_time, 6), round(run.final["v"], 6)
    (4.0, -40.0)
    >>> round(simulate(stone, until=10.0, initial={h: 20.0}).end_time, 6)
    2.0
    """
    run = Run(make_task(model, until, True, options))
    if run.failed:
        remedy = run.message.removeprefix(run.reason).lstrip()
        raise SimulationError(run.reason, best=run, python_remedy=remedy)
    return run


@_describing_options
def sweep(
    model: Model,
    samples: ByName[Numbers],
    *,
    until: float,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Callable[[int], object] | None = None,
    warn: bool = True,
    check_inputs: bool = True,
    **options: Unpack[Options],
) -> Runs:
    """Integrate a model for many samples, and keep how each run ended.

    A sample's result depends on nothing but its own inputs, whatever the number of workers.

    Parameters
    ----------
    model
        What to integrate.
    samples
        Arrays of one length, whose first axis counts the samples. Each goes by the name or symbol
        of a parameter, state, mode or control, or of one entry such as ``"v[0]"``, or by the name
        of a table. ``"start"`` and ``"until"`` vary the times.
    until
        The time at which each run ends, in s, unless an event stops it. If it is before
        ``start``, time runs backwards.
    workers
        The number of threads; by default one for each processor.
    executor
        A `distributed.Client` or a `concurrent.futures.Executor` to use in place of threads.
    progress
        Called with the number of samples in each block that ends.
    warn
        Whether to warn if samples fail. Turn it off only if you read ``runs.failed``.
    check_inputs
        Whether to refuse samples that differ in a parameter or table which no formula of the run
        reads. Turn it off to give one set of samples to several variants of a model.
    **options
        Any of the other parameters below. They hold for all samples.

    Returns
    -------
    Runs
        Arrays with an entry for each sample: ``runs.final["h"]``, ``runs.end_time``,
        ``runs.failed``, ``runs.event_time("ground")``, and ``runs.maximum("h")`` for a quantity in
        ``extremes``. ``runs.replay(i)`` gives one sample's `Run`, and ``runs.to_frame()`` a table.

    Other Parameters
    ----------------
    {options}

    Raises
    ------
    InputError
        If a name is unknown, or a value is out of its bounds or of the wrong shape.

    Warns
    -----
    PhugoidWarning
        If samples fail. They keep the values at which they failed.

    Examples
    --------
    Stones fall from three heights in a vacuum, which takes ``sqrt(2 h / g)``:

    >>> from phugoid import Model
    >>> stone = Model("stone")
    >>> h = stone.state("h", 80.0, unit="m")
    >>> v = stone.state("v", 0.0, unit="m/s")
    >>> fall = stone.phase("fall", rates={"h": v, "v": -10.0})
    >>> fall.event("ground", h, direction="falling", then="stop")
    >>> runs = sweep(stone, {"h": [5.0, 20.0, 80.0]}, until=10.0)
    >>> runs.end_time.round(6).tolist()
    [1.0, 2.0, 4.0]
    """
    samples = by_name(samples)
    task = with_samples(make_task(model, until, False, options), samples)
    if check_inputs:
        refuse_idle_inputs(model, samples, options)
    results = empty_lines(len(task.inputs), len(task.program.result_positions))
    if executor is None:
        finished = _integrate_in_threads(task, results, worker_count(workers))
    else:
        work = functools.partial(_integrate_remote_block, model, until, options)
        finished = _integrate_on_executor(work, samples, results, executor)
    with contextlib.closing(finished):  # so that the workers stop at once if `progress` raises
        for count in finished:
            if progress:
                progress(count)
    runs = Runs(task, results)
    if warn and (failed := np.flatnonzero(runs.failed)).size:
        warnings.warn(
            f"{failed.size} of {len(runs)} samples failed; see runs.failed. "
            f"Sample {failed[0]}: {runs.message(failed[0])}",
            PhugoidWarning,
            stacklevel=2,
        )
    return runs


def _blocks(count: int, wanted: int) -> list[slice]:
    """Divide ``count`` samples into about ``wanted`` blocks."""
    size = min(max(math.ceil(count / wanted), _SMALLEST_BLOCK), _LARGEST_BLOCK)
    return [slice(first, first + size) for first in range(0, count, size)]


def _integrate_in_threads(
    task: IntegrationTask, results: FloatArray, workers: int
) -> Generator[int, None, None]:
    """Fill ``results``, and yield the number of samples in each block that ends."""
    blocks = _blocks(len(results), 1 if workers == 1 else workers * _BLOCKS_PER_WORKER)

    def integrate_block(block: slice) -> int:
        integrate(task.block(block), results[block])
        return len(results[block])

    yield from map_in_order(integrate_block, blocks, workers if len(blocks) > 1 else 1)


def _integrate_on_executor(
    work: Callable[[Mapping[str, Numbers]], FloatArray],
    samples: Mapping[str, Numbers],
    results: FloatArray,
    executor: Executor,
) -> Generator[int, None, None]:
    """Fill ``results``, and yield the number of samples in each block that ends."""
    blocks = _blocks(len(results), _REMOTE_BLOCKS)
    arrays = {name: np.atleast_1d(np.asarray(given)) for name, given in samples.items()}
    parts = ({name: array[block] for name, array in arrays.items()} for block in blocks)
    for block, lines in zip(blocks, map_blocks(work, parts, 1, executor), strict=True):
        results[block] = lines
        yield len(lines)


def _integrate_remote_block(
    model: Model, until: float, options: Options, samples: Mapping[str, Numbers]
) -> FloatArray:
    """Return the results of some samples. This runs in a worker's process."""
    task = with_samples(make_task(model, until, False, options), samples)
    results = np.empty((len(task.inputs), len(task.program.result_positions)))
    for _ in _integrate_in_threads(task, results, workers=1):
        pass
    return results
