"""Spreads blocks of work over threads, and stops them promptly on Ctrl-C."""

import numbers
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TypeVar

from phugoid.errors import InputError

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

MAX_WORKERS = 1024
# On Windows a wait without a time limit cannot be interrupted.
POLL_SECONDS = 0.2

_local = threading.local()


class WorkCancelledError(Exception):
    """Ends a worker's block because its caller has stopped waiting."""


def check_cancelled() -> None:
    """Raise `WorkCancelledError` in a worker whose caller has stopped waiting."""
    cancel = getattr(_local, "cancel", None)
    if cancel is not None and cancel.is_set():
        raise WorkCancelledError


def worker_count(workers: int | None) -> int:
    """Check ``workers``; None means one for each processor that this process may use."""
    if workers is None:
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1
    if not (isinstance(workers, numbers.Integral) and 1 <= int(workers) <= MAX_WORKERS):
        raise InputError(
            f"workers must be a whole number from 1 to {MAX_WORKERS}, not {workers!r}."
        )
    return int(workers)


def map_in_order(
    work: Callable[[_Item], _Result], items: Iterable[_Item], workers: int
) -> Iterator[_Result]:
    """Yield ``work(item)`` in order, with only a few results waiting at any time."""
    if workers == 1:
        yield from map(work, items)
        return
    cancel = threading.Event()
    running: deque[Future[_Result]] = deque()

    def oldest() -> _Result:
        while not wait([running[0]], POLL_SECONDS).done:
            pass
        return running.popleft().result()

    pool = ThreadPoolExecutor(workers, initializer=lambda: setattr(_local, "cancel", cancel))
    try:
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > 2 * workers:
                yield oldest()
        while running:
            yield oldest()
    finally:
        cancel.set()
        pool.shutdown(cancel_futures=True)
