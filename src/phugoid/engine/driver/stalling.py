"""When no step can be taken: either an event is at hand, or the run fails with a culprit."""

from phugoid.engine.driver import records as r
from phugoid.engine.driver.events import arrive, first_non_finite, wants
from phugoid.engine.driver.memory import (
    Record,
    compiled,
    copy_states,
    floats,
    guard_at,
    rule_at,
)
from phugoid.engine.driver.output import finish, request_gauge


@compiled
def after_stall(job: Record, flight: Record) -> None:
    # Rates often do not exist beyond a guard, as in a draining tank or at zero range.
    watch = floats(flight, job.watch, 0)
    for index in range(job.guard_count):
        guard, rule = guard_at(flight, job.guards, index), rule_at(job.rules, 0, index)
        side = -rule.direction if guard.side == 0 and guard.rest == r.ENTERED else guard.side
        close = side * (guard.value - guard.offset) <= flight.tolerance and side * guard.slope < 0
        if watch[index] != r.IGNORED and close and wants(rule, -side) and guard.allowed:
            guard.side, flight.aim, flight.share = side, index, 0.0
            flight.proposal, flight.rejected = 0.0, 0
            arrive(job, flight)
            return
    # Within a step a NaN spreads to every state; one Euler step shows where it starts.
    copy_states(job, flight, job.state, job.start)
    state, rate = floats(flight, job.state, 0), floats(flight, job.rate, 0)
    for index in range(job.state_count):
        state[index] += flight.step * rate[index]
    flight.time = flight.target
    request_gauge(flight, r.DIAGNOSE)


@compiled
def after_diagnosis(job: Record, flight: Record) -> None:
    copy_states(job, flight, job.start, job.state)
    flight.time = flight.start_time
    for vector in (job.rate, job.end, job.end_rate):
        culprit = first_non_finite(job, flight, vector)
        if culprit >= 0:
            finish(job, flight, r.NON_FINITE_RATE, culprit)
            return
    state, rate = floats(flight, job.state, 0), floats(flight, job.rate, 0)
    fastest, culprit = 0.0, 0
    for index in range(job.state_count):
        speed = abs(rate[index]) / (flight.tolerance + flight.rtol * abs(state[index]))
        if speed > fastest:
            fastest, culprit = speed, index
    finish(job, flight, r.UNSTABLE_STEP if job.fixed_step else r.STEP_COLLAPSED, culprit)
