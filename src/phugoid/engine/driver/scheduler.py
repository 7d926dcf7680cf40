"""Keeps a pool of samples in flight, and calls the kernel that most of them wait for."""

import math

from phugoid.engine.driver import records as r
from phugoid.engine.driver.cells import forbidden_locator, refresh_cells
from phugoid.engine.driver.events import after_reset, arrive_after_leap, settle
from phugoid.engine.driver.memory import (
    Record,
    call_kernel,
    compiled,
    copy,
    extreme_at,
    flight_at,
    floats,
    integers,
    job_at,
    queue_at,
    sheet_at,
)
from phugoid.engine.driver.output import observe, request_gauge, write_row
from phugoid.engine.driver.scanning import after_probe, after_scan
from phugoid.engine.driver.stalling import after_diagnosis, after_stall
from phugoid.engine.driver.stepping import FIRST_PATIENCE, after_step

# Nothing in a quiet stretch warns of a pulse ahead, so rates and curved guards are always sampled
# at least this finely over a run.
_LEAST_STEPS, _LEAST_STRIDES = 10, 64
# A multistep method samples the rates only at the ends of its steps, so it needs more of them.
_LEAST_MULTISTEPS = 128


@compiled
def _launch(job: Record, flight: Record) -> None:
    row = floats(flight, 0, 0)
    copy(floats(job.template, 0, 0), row, job.template_words)
    flight.sample = job.next_sample
    job.next_sample += 1
    inputs = sheet_at(job.sheets, 0, r.INPUTS)
    line = floats(inputs.data, flight.sample * inputs.line_step, 0)
    for column in range(inputs.width):
        row[integers(inputs.columns, 0, 0)[column]] = line[column * inputs.column_step]
    for index in range(job.extreme_count):
        extreme = extreme_at(flight, job.extremes, index)
        extreme.near, extreme.maximum, extreme.minimum = 1.0, -math.inf, math.inf
        extreme.maximum_time = extreme.minimum_time = math.nan
        extreme.noise = 0.0
    flight.origin, flight.sense = flight.time, 1.0 if flight.until >= flight.time else -1.0
    span = abs(flight.until - flight.time)
    free = not (job.fixed_step or flight.controller) and job.max_step == math.inf
    flight.longest = span / _LEAST_STEPS if free else job.max_step
    if job.earlier_steps and not job.fixed_step and job.max_step == math.inf:
        flight.longest = span / _LEAST_MULTISTEPS
    flight.widest = span / _LEAST_STRIDES if job.curved else math.inf
    flight.patience, flight.entering, flight.firing = FIRST_PATIENCE, r.NEW_RUN, -1
    flight.starting = 0.0 if job.prepares or job.evaluating else 1.0
    if job.evaluating and not job.locator_count:
        observe(job, flight)
    elif job.computes_start or job.evaluating:
        flight.next = r.INITIAL
    else:
        request_gauge(flight, r.SETTLE)


@compiled
def _after_initial(job: Record, flight: Record) -> None:
    """Starting formulas that use tables are tried until their cells hold, and only then kept."""
    moved = refresh_cells(job, flight)
    if job.evaluating:  # outputs need the cells and nothing else
        if not (moved and job.nested):
            observe(job, flight)
    elif flight.starting:
        request_gauge(flight, r.SETTLE)
    elif not moved:
        flight.starting = 1.0
        for index in range(job.variable_count):
            if math.isnan(floats(flight, integers(job.variables, 0, 0)[index], 0)[0]):  # not given
                user = job.phase_count + job.event_count + index
                forbidden = forbidden_locator(job, flight, user)
                if forbidden >= 0:
                    flight.status, flight.culprit = r.OUTSIDE_TABLE, forbidden


@compiled
def _handle(job: Record, flight: Record, kind: int) -> None:
    if kind == r.STEP:
        after_step(job, flight)
    elif kind == r.SCAN:
        after_scan(job, flight)
    elif kind == r.RESET:
        after_reset(job, flight)
    elif kind == r.INITIAL:
        _after_initial(job, flight)
    elif kind == r.OBSERVE:
        flight.next = r.RETIRE
    elif flight.purpose == r.LOCATE:
        after_probe(job, flight)
    elif flight.purpose == r.ARRIVE:
        arrive_after_leap(job, flight)
    elif flight.purpose == r.STALL:
        after_stall(job, flight)
    elif flight.purpose == r.DIAGNOSE:
        after_diagnosis(job, flight)
    else:
        settle(job, flight, True)


@compiled
def _enqueue(job: Record, row: int) -> None:
    """Queue a row for its next kernel. A finished row reports, and takes the next sample."""
    flight = flight_at(row, 0, 0)
    while flight.next == r.RETIRE:
        write_row(sheet_at(job.sheets, 0, r.RESULTS), flight, flight.sample)
        if job.next_sample == job.sample_count:
            return
        _launch(job, flight)
    queue = queue_at(job.queues, 0, flight.next)
    integers(job.waiting, flight.next * r.POOL, 0)[queue.count] = row
    queue.count += 1


@compiled
def _lacks_room(job: Record) -> bool:
    history, events = sheet_at(job.sheets, 0, r.HISTORY), sheet_at(job.sheets, 0, r.EVENTS)
    # One handler ends at most one step, and fires each event at most once.
    return bool(
        history.count + 1 > history.capacity
        or events.count + 2 * job.event_count + 2 > events.capacity
    )


def fly(address: int) -> int:
    """Work on a job until it ends or needs Python. Calling again carries on."""
    job = job_at(address, 0, 0)
    if job.next_sample == 0:
        for index in range(job.row_count):
            if job.next_sample < job.sample_count:
                row = job.rows + 8 * index * job.row_words
                _launch(job, flight_at(row, 0, 0))
                _enqueue(job, row)
    batch = integers(job.batch, 0, 0)
    for _ in range(job.budget):
        number, count = 0, 0
        for candidate in range(job.queue_count):
            if queue_at(job.queues, 0, candidate).count > count:
                number, count = candidate, queue_at(job.queues, 0, candidate).count
        if count == 0:
            return r.FINISHED
        queue = queue_at(job.queues, 0, number)
        if queue.code == 0:
            job.wanted = number
            return r.NEEDS_KERNEL
        if flight_at(job.template, 0, 0).recording and _lacks_room(job):
            return r.NEEDS_ROOM
        if count > job.lanes:
            count &= -job.lanes  # the rest wait until they fill a group
        queue.count -= count
        waiting = integers(job.waiting, number * r.POOL, queue.count)
        for index in range(count):
            batch[index] = waiting[index]
        call_kernel(queue.code, job.batch, count)
        for index in range(count):
            _handle(job, flight_at(batch[index], 0, 0), queue.kind)
            _enqueue(job, batch[index])
    return r.PAUSED
