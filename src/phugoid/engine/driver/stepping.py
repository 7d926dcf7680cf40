"""Step control, and the choice between the explicit and the stiff method."""

import math

from phugoid.engine.driver import records as r
from phugoid.engine.driver.classical import choose_stepper, classical_factor
from phugoid.engine.driver.memory import (
    Record,
    compiled,
    copy,
    floats,
    greatest,
    inlined,
    kernel_number,
    least,
    rough_power,
)
from phugoid.engine.driver.output import append, finish, note_extremes, request_gauge

_EXPLICIT, _STIFF = 0, 1
# Well below the customary 0.9: almost no step is then rejected, which at equal accuracy saves 15 %.
_SAFETY = 0.6
# The errors of stiff steps die away where those of others add up, so they need less margin.
_STIFF_SAFETY = 0.8
_LEAST_FACTOR, _MOST_FACTOR = 0.1, 10.0
_FIRST_SHARE = 0.5
# Where formulas can hide a pulse, the first step is at most this multiple of a cautious guess,
# which goes by the speed of the states in units of the tolerance (Hairer et al.).
_FIRST_CAUTION = 3.0
# A step is stretched by up to this factor if that spares another before an event or the end.
_STRETCH, _MARGIN = 1.45, 1.03
# High orders get less, since the interpolant's error at the event grows with that power of it.
_STRETCH_BY_EXPONENT = 2.25
# What would remain of a step is taken with it, if shorter than this share.
_SLACK = 1e-6
# Shorter steps, relative to the time, no longer move it reliably.
_SHORTEST = 8 * r.EPSILON
_SHORTEST_AT_ZERO = 1e-100
# An explicit step counts as limited by stiffness above this share of its stability limit.
_STIFF_SHARE = 0.35
# The stiff method may fall behind by this many of its steps before it is given up.
_TRIAL_STEPS = 3.0
_CREDIT_STEPS = 4.0
# Where only accuracy limits them, explicit steps are about this much longer than stiff ones.
_EXPLICIT_REACH = 2.0
# The transient from a table's edge is gone after this many time constants, and with it the error
# that limited the step.
_DIED_AWAY, _GROWTH_ONCE_CALM = 5.0, 3.0
_STRIDE_GROWTH = 4.0
FIRST_PATIENCE = 2
_MOST_PATIENCE = 256


@compiled
def first_step(job: Record, flight: Record) -> float:
    """Guess a step from the time in which the rates change by as much as they are."""
    span, acceleration = abs(flight.until - flight.time), flight.acceleration
    if not (flight.speed * span >= 1 and acceleration < math.inf):
        return float(min(1e-6 * span, 1e-3))  # nothing moves yet, so nothing shows the time scale
    scale = greatest(flight.speed / acceleration, 1 / math.sqrt(acceleration))
    tolerance = flight.rtol + 1 / (acceleration * scale * scale)  # beside the motion in that time
    size = least(_FIRST_SHARE * scale * rough_power(tolerance, job.exponent), 0.05 * span)
    if job.pulses:  # they often come early, and a run's end is often only a generous bound
        size = least(size, _FIRST_CAUTION * rough_power(0.3 / flight.speed, job.exponent))
    return float(size)


@inlined
def plan_step(job: Record, flight: Record) -> None:
    sense = flight.sense
    if sense * (flight.until - flight.time) <= 0:
        finish(job, flight, r.COMPLETED, 0)
        return
    if flight.steps + flight.rejections + flight.scans >= job.max_steps:
        finish(job, flight, r.STEP_LIMIT, 0)
        return
    if job.fixed_step:
        done = math.floor(abs(flight.time - flight.origin) / job.fixed_step + _SLACK)
        target = flight.origin + sense * (done + 1) * job.fixed_step
        size = job.fixed_step
        # A step that runs far past a narrow cell of a table would be spoilt by what lies beyond.
        if flight.limit < abs(target - flight.time) - _SLACK * size:
            target = flight.time + sense * greatest(flight.limit, _SHORTEST * abs(flight.time))
    else:
        size, reach = flight.proposal, _MARGIN * sense * (flight.expected - flight.time)
        if size < reach <= _STRETCH * size and not (flight.rejected or flight.controller):
            exponent = job.stiff_exponent if flight.variant else job.exponent
            size = reach if reach <= (1 + _STRETCH_BY_EXPONENT * exponent) * size else size
        size = greatest(least(size, flight.limit), _SHORTEST * abs(flight.time))
        target = flight.time + sense * size
    flight.target = flight.until if sense * (flight.until - target) <= _SLACK * size else target
    flight.next = kernel_number(r.STEP, flight.phase, flight.variant)
    if job.earlier_steps:
        choose_stepper(job, flight)
    flight.evaluations += job.second_evaluations if flight.variant else job.evaluations
    flight.start_time, flight.step = flight.time, flight.target - flight.time


@inlined
def after_step(job: Record, flight: Record) -> None:
    size, exponent = abs(flight.step), job.stiff_exponent if flight.variant else job.exponent
    safety = _STIFF_SAFETY if flight.variant == _STIFF and job.switches else _SAFETY
    factor = safety * rough_power(flight.error, -exponent)
    factor = least(greatest(factor, _LEAST_FACTOR), _MOST_FACTOR)
    if flight.controller:
        factor = classical_factor(job, flight)
    if not flight.error <= flight.error_limit:
        _reject(job, flight, size, factor)
        return
    flight.steps += 1
    proposal = size * (least(factor, 1.0) if flight.rejected else factor)
    if flight.limit < flight.proposal and factor > 1:  # a capped step says nothing against it
        proposal = greatest(proposal, flight.proposal)
    if flight.at_edge:
        flight.after_edge, flight.at_edge = greatest(proposal, size * factor), 0
        if flight.variant == _STIFF and job.switches and flight.stiffness > _DIED_AWAY:
            proposal = greatest(proposal, _GROWTH_ONCE_CALM * size)
    flight.proposal, flight.limit, flight.rejected = proposal, flight.longest, 0
    if flight.look or job.always_scans:
        flight.left, flight.right = 0.0, min(1.0, max(flight.stride / size, 1e-3))
        flight.next = kernel_number(r.SCAN, flight.phase, flight.variant)
    else:
        complete_step(job, flight)


@compiled
def _reject(job: Record, flight: Record, size: float, factor: float) -> None:
    flight.rejections += 1
    flight.rejected, flight.proposal = 1, size * factor
    if job.fixed_step or size <= max(2 * _SHORTEST * abs(flight.time), _SHORTEST_AT_ZERO):
        request_gauge(flight, r.STALL)
    else:
        if flight.variant == _STIFF:
            flight.credit -= job.stiff_cost
            flight.gain -= job.stiff_cost
        plan_step(job, flight)


@inlined
def complete_step(job: Record, flight: Record) -> None:
    """Move to the end of a step in which no event lies."""
    copy(floats(flight, job.end, 0), floats(flight, job.state, 0), 2 * job.state_count)
    flight.time = flight.target
    append(job, flight, r.HISTORY)
    note_extremes(job, flight)
    flight.stride = least(_STRIDE_GROWTH * flight.stride, flight.widest)
    choose_method(job, flight, 1.0)
    plan_step(job, flight)


@inlined
def choose_method(job: Record, flight: Record, share: float) -> None:
    """Switch methods by counted work, once ``share`` of a step has been used."""
    if not job.switches:
        return
    if flight.variant == _EXPLICIT:
        limited = flight.stiffness > _STIFF_SHARE * job.stability_limit
        flight.streak = flight.streak + 1 if limited else max(flight.streak - 1, 0)
        if flight.streak >= flight.patience:
            flight.variant, flight.streak = _STIFF, 0
            flight.credit, flight.gain = _TRIAL_STEPS * job.stiff_cost, 0.0
        return
    flight.stiff_steps += 1
    explicit_steps = max(share * flight.stiffness / job.stability_limit, 1 / _EXPLICIT_REACH)
    saving = explicit_steps * job.explicit_cost - job.stiff_cost
    flight.gain += saving
    flight.credit = min(flight.credit + saving, _CREDIT_STEPS * job.stiff_cost)
    if flight.credit < 0:
        flight.variant = _EXPLICIT
        # A trial that lost work makes the next one wait twice as long.
        longer = min(2 * flight.patience, _MOST_PATIENCE)
        flight.patience = FIRST_PATIENCE if flight.gain > 0 else longer
        stable = job.stability_limit * abs(flight.step) / flight.stiffness
        flight.proposal = min(flight.proposal, stable)
