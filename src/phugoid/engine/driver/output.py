"""What leaves a sample: history, extremes, and the way it ended."""

from phugoid.engine.driver import records as r
from phugoid.engine.driver.memory import (
    Record,
    compiled,
    extreme_at,
    inlined,
    integers,
    kernel_number,
    sheet_at,
)


@compiled
def write_row(sheet: Record, flight: Record, index: int) -> None:
    row, columns = integers(flight, 0, 0), integers(sheet.columns, 0, 0)
    line, step = integers(sheet.data, index * sheet.line_step, 0), sheet.column_step
    for column in range(sheet.width):
        line[column * step] = row[columns[column]]


@inlined
def append(job: Record, flight: Record, which: int) -> None:
    """Add a line to the history or the event log, if the run keeps them."""
    if flight.recording:
        sheet = sheet_at(job.sheets, 0, which)
        write_row(sheet, flight, sheet.count)
        sheet.count += 1


@inlined
def note(extreme: Record, value: float, time: float) -> None:
    if value > extreme.maximum:
        extreme.maximum, extreme.maximum_time = value, time
    if value < extreme.minimum:
        extreme.minimum, extreme.minimum_time = value, time


@inlined
def note_extremes(job: Record, flight: Record) -> None:
    """Count the values that the last kernel left as those of the present time."""
    for index in range(job.extreme_count):
        extreme = extreme_at(flight, job.extremes, index)
        note(extreme, extreme.value, flight.time)


@compiled
def request_gauge(flight: Record, purpose: int) -> None:
    flight.purpose = purpose
    flight.next = kernel_number(r.GAUGE, flight.phase, flight.variant)


@compiled
def observe(job: Record, flight: Record) -> None:
    flight.next = r.OBSERVE if job.observes else r.RETIRE


@compiled
def finish(job: Record, flight: Record, status: int, culprit: int) -> None:
    flight.status, flight.culprit = status, culprit
    if job.locator_count and status != r.STOPPED:
        request_gauge(flight, r.CLOSE)  # tables that only outputs use may be in stale cells
    else:
        observe(job, flight)
