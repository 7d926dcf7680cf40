"""Runs the driver on a block of samples."""

import time

import numpy as np

from phugoid.engine.driver import records as r
from phugoid.engine.driver.build import driver, entry_point
from phugoid.engine.layout import Positions, padded, sample_fields
from phugoid.engine.program import address
from phugoid.engine.task import IntegrationTask, StepLimits
from phugoid.engine.threads import check_cancelled
from phugoid.math import FloatArray

# The driver comes back to Python about this often, so that Ctrl-C is answered.
_SLICE_SECONDS = 0.05
_FIRST_BUDGET = 1024
_FIRST_LINES = 256

_WORD = {name: r.word(r.JOB, name) for name in r.JOB.names or ()}
_LIMITS = np.array([_WORD[name] for name in StepLimits._fields])


def empty_lines(count: int, width: int) -> FloatArray:
    """Return room for a line a sample, in which each column is contiguous, as NumPy likes it."""
    return np.empty((width, padded(count))).T[:count]


def integrate(
    task: IntegrationTask, results: FloatArray, *, recording: bool = False
) -> tuple[FloatArray, FloatArray]:
    """Fill ``results`` with a line for each sample. Return the history and the event log."""
    program, count = task.program, len(task.inputs)
    logs = [program.history_columns, program.event_columns]
    lines = [np.empty((_FIRST_LINES * recording, len(columns))) for columns in logs]
    rows = min(count, r.POOL)
    regions = {
        "queues": program.queues.view(np.int64),
        "lookups": _lookups(task),
        "template": task.template.view(np.int64),
        "sheets": np.array(
            [
                *_sheet(task.input_positions, task.inputs),
                *_sheet(program.result_positions, results),
                *_sheet(logs[0], lines[0]),
                *_sheet(logs[1], lines[1]),
            ]
        ),
    }
    spaces = {"waiting": len(program.queues) * r.POOL, "batch": r.POOL, "work": r.SAMPLES}
    memory, views = _allocate(program.job, regions, spaces | {"rows": rows * program.layout.size})
    memory[_WORD["row_count"]], memory[_WORD["sample_count"]] = rows, count
    memory.view(float)[_LIMITS] = task.limits
    memory[_WORD["evaluating"]] = task.outputs_only
    if program.layout.solves_numerically:
        views["template"][sample_fields("solver")] = entry_point("elimination", "eliminate")
    sheets = views["sheets"].view(r.SHEET)
    base, budget, call = address(memory), _FIRST_BUDGET, driver()
    outcome = _WORD["wanted"] + 1
    while True:
        memory[_WORD["budget"]], began = budget, time.perf_counter()
        call(base + 8 * outcome, 0, base)
        if memory[outcome] == r.FINISHED:
            break
        if memory[outcome] == r.NEEDS_KERNEL:
            number = int(memory[_WORD["wanted"]])
            views["queues"].view(r.QUEUE)["code"][number] = program.compile(number)
        elif memory[outcome] == r.NEEDS_ROOM:
            _make_room(sheets[r.HISTORY :], lines, 2 * len(program.system.events) + 2)
        else:
            check_cancelled()
            taken = time.perf_counter() - began
            budget = 2 * budget if taken < _SLICE_SECONDS else max(1, budget // 2)
    _, _, steps, events = sheets["count"].tolist()
    return lines[0][:steps], lines[1][:events]


def _sheet(columns: Positions, data: FloatArray) -> tuple[int, ...]:
    line, column = data.strides
    return address(columns), len(columns), address(data), line // 8, column // 8, 0, len(data)


def _make_room(sheets: np.ndarray, lines: list[FloatArray], spare: int) -> None:
    for index, sheet in enumerate(sheets):
        if sheet["count"] + spare > sheet["capacity"]:
            old = lines[index]
            lines[index] = np.empty((2 * len(old) + spare, old.shape[1]))
            lines[index][: len(old)] = old
            sheet["data"], sheet["capacity"] = address(lines[index]), len(lines[index])


def _lookups(task: IntegrationTask) -> np.ndarray:
    records = task.program.lookups
    if task.tables:
        records = records.copy()
        for record, lookup in zip(records, task.program.system.lookups, strict=True):
            if (data := task.tables.get(lookup.table.name)) is not None:
                record["data"] = address(data)
                record["sample_bytes"] = data.strides[0] if data.ndim > 1 else 0
    return records.view(np.int64)


def _allocate(
    job: np.ndarray, regions: dict[str, np.ndarray], spaces: dict[str, int]
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Lay out a job's memory: its record, a word for the outcome, then what its fields point to."""
    sizes = {name: len(region) for name, region in regions.items()} | spaces
    start = r.words(r.JOB) + 1
    memory = np.empty(start + sum(sizes.values()), np.int64)
    memory[: start - 1] = job.view(np.int64)
    base, views = address(memory), {}
    for name, size in sizes.items():
        memory[_WORD[name]] = base + 8 * start
        if name in regions:
            views[name] = memory[start : start + size]
            views[name][:] = regions[name]
        start += size
    return memory, views
