"""What leaves a sample: its history, its extremes, the way it ended, and requests for kernels."""

from phugoid.engine.driver import codes
from phugoid.engine.driver.memory import (
    buffer_at,
    compiled,
    extreme_at,
    inlined,
    integers_at,
    kernel_number,
)
from phugoid.engine.driver.records import BufferRecord, ExtremeRecord, JobRecord, SampleRecord


@compiled
def write_line(buffer: BufferRecord, sample: SampleRecord, index: int) -> None:
    """Copy the words of a row that a buffer takes into its line ``index``."""
    row = integers_at(sample, 0)
    positions = integers_at(buffer.positions, 0)
    line = integers_at(buffer.data, index * buffer.line_stride)
    stride = buffer.column_stride
    for column in range(buffer.width):
        line[column * stride] = row[positions[column]]


@inlined
def record(job: JobRecord, sample: SampleRecord, which: int) -> None:
    """Add a line to the HISTORY or the EVENT_LOG, if the run keeps them."""
    if sample.recording:
        buffer = buffer_at(job.buffers, which)
        write_line(buffer, sample, buffer.filled)
        buffer.filled += 1


@inlined
def note_value(extreme: ExtremeRecord, value: float, time: float) -> None:
    """Keep a value of a tracked quantity if it is the greatest or the least so far."""
    if value > extreme.maximum:
        extreme.maximum = value
        extreme.maximum_time = time
    if value < extreme.minimum:
        extreme.minimum = value
        extreme.minimum_time = time


@inlined
def note_extremes(job: JobRecord, sample: SampleRecord) -> None:
    """Note the tracked values that the last kernel left, as those of the present time."""
    for index in range(job.extreme_count):
        extreme = extreme_at(sample, job.extremes, index)
        note_value(extreme, extreme.value, sample.time)


@compiled
def request_guards(sample: SampleRecord, purpose: int) -> None:
    """Have the guards evaluated next. ``purpose`` picks the handler that follows."""
    sample.purpose = purpose
    sample.next_kernel = kernel_number(codes.GUARDS, sample.phase, sample.stepper)


@compiled
def request_outputs(job: JobRecord, sample: SampleRecord) -> None:
    """Have the final outputs evaluated, if there are any, and the sample retired."""
    sample.next_kernel = codes.OUTPUTS if job.has_outputs else codes.RETIRE


@compiled
def finish(job: JobRecord, sample: SampleRecord, status: int, culprit: int) -> None:
    """End a sample at its present time and state, which go into its results (rule 8)."""
    sample.status = status
    sample.culprit = culprit
    # Tables that only outputs use may be in stale cells, unless an event has just refreshed them.
    if job.locator_count and status != codes.STOPPED:
        request_guards(sample, codes.FOR_OUTPUTS)
    else:
        request_outputs(job, sample)
