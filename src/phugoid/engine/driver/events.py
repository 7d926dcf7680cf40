"""What happens at one instant: events fire, resets cascade, and the motion resumes."""

import math

from phugoid.engine.driver import records as r
from phugoid.engine.driver.cells import forbidden_locator, refresh_cells, relevance
from phugoid.engine.driver.memory import (
    Record,
    compiled,
    floats,
    guard_at,
    locator_at,
    rule_at,
    sign_of,
)
from phugoid.engine.driver.output import append, finish, note_extremes, observe, request_gauge
from phugoid.engine.driver.stepping import choose_method, first_step, plan_step

# Times closer than this, relatively, are one instant when events are counted as piling up.
_ONE_INSTANT = 64 * r.EPSILON
_SPARE_FIRINGS = 64
_LEAST_HOP = 64.0
# A slope that a reset changes by less than this share is untouched.
_SAME_SLOPE = 1e-9
# The first step after an event ends this far past where the next one is expected.
_OVERSHOOT = 1.2


@compiled
def wants(rule: Record, towards: float) -> bool:
    return bool(rule.direction == 0 or rule.direction == towards)


@compiled
def _schedule(guard: Record, towards: float) -> None:
    guard.pending, guard.towards, guard.arrival_slope = 1, towards, guard.slope


@compiled
def arrive(job: Record, flight: Record) -> None:
    """Take stock at a located crossing: every guard that reaches zero now is part of it."""
    note_extremes(job, flight)
    watch = floats(flight, job.watch, 0)
    for index in range(job.guard_count):
        guard = guard_at(flight, job.guards, index)
        guard.band, guard.before = guard.blur, guard.value
        sign = sign_of(guard.value - guard.offset, guard.band)
        if watch[index] == r.IGNORED:
            guard.side, guard.rest = sign, r.ENTERED
            continue
        if guard.side == 0 or (sign == guard.side and index != flight.aim):
            continue
        approach = guard.side * guard.slope
        if not (index == flight.aim or sign or approach < 0 or (guard.crossing and approach == 0)):
            continue
        if index >= job.event_count:
            edge = index - job.event_count
            locator_at(flight, job.locators, edge >> 1).move = 1 if edge & 1 else -1
            flight.at_edge = 1
            continue
        # Rounding alone could keep a ball hopping at this height for ever.
        hop = abs(guard.slope * (flight.time - guard.last_time))
        if guard.rest == r.HELD and guard.allowed and hop <= _LEAST_HOP * guard.blur:
            finish(job, flight, r.EVENTS_PILED_UP, index)
            return
        towards = -guard.side
        wanted = wants(rule_at(job.rules, 0, index), towards)
        guard.side, guard.rest = (
            (sign if sign == towards else 0.0),
            r.PASSING if wanted else r.ENTERED,
        )
        if guard.side == 0:
            guard.offset = guard.value
        if wanted and guard.allowed:
            _schedule(guard, towards)
    if flight.share < 0.5:  # most of the step went unused, so it says little about a longer one
        flight.proposal = min(flight.proposal, max(abs(flight.step), flight.proposal / 10))
    choose_method(job, flight, flight.share)
    flight.purpose, flight.firing = r.SETTLE, -1
    settle(job, flight, False)


@compiled
def arrive_after_leap(job: Record, flight: Record) -> None:
    """Find the cells first: far outside its cell, a look-up gives false values."""
    if refresh_cells(job, flight):
        request_gauge(flight, r.ARRIVE)
    else:
        flight.aim, flight.at_edge = -1, 1
        arrive(job, flight)


@compiled
def settle(job: Record, flight: Record, changed: bool) -> None:
    """Go on from freshly gauged guards. ``changed`` says whether a reset or a cell came between."""
    if refresh_cells(job, flight) and (job.nested or flight.purpose == r.SETTLE):
        request_gauge(flight, flight.purpose)
        return
    forbidden = forbidden_locator(job, flight, flight.phase)
    if forbidden >= 0 and flight.status == r.COMPLETED:
        flight.status, flight.culprit = r.OUTSIDE_TABLE, forbidden
    if flight.purpose == r.CLOSE or flight.status != r.COMPLETED:
        observe(job, flight)
        return
    if flight.entering == r.NEW_RUN:
        note_extremes(job, flight)
    index = 0
    while True:
        if changed:
            _review(job, flight)
            changed, index = False, 0
        if index == job.event_count:
            break
        if guard_at(flight, job.guards, index).pending:
            if _fire(job, flight, index):
                return
            changed = True
        index += 1
    note_extremes(job, flight)
    if flight.stopping:
        finish(job, flight, r.STOPPED, flight.stopping - 1)
    else:
        _resume(job, flight)


@compiled
def _fire(job: Record, flight: Record, index: int) -> bool:
    """Fire one event. Return whether a kernel must run before the next can."""
    guard, rule = guard_at(flight, job.guards, index), rule_at(job.rules, 0, index)
    if abs(flight.time - flight.burst_time) > _ONE_INSTANT * abs(flight.time):
        flight.burst_time, flight.burst = flight.time, 0
    flight.burst += 1
    if flight.burst > _SPARE_FIRINGS + 2 * job.event_count:
        finish(job, flight, r.EVENTS_PILED_UP, index)
        return True
    forbidden = forbidden_locator(job, flight, job.phase_count + index) if rule.looks_up else -1
    if forbidden >= 0:
        finish(job, flight, r.OUTSIDE_TABLE, forbidden)
        return True
    if guard.count == 0:
        guard.first_time = flight.time
    guard.count, guard.last_time = guard.count + 1, flight.time
    guard.pending, guard.fired, flight.firing = 0, 1, index
    append(job, flight, r.EVENTS)
    if rule.then == r.STOP:
        flight.stopping = flight.stopping or index + 1
    elif rule.then != r.STAY and rule.then != flight.phase:
        flight.phase, flight.entering = rule.then, r.NEW_PHASE
    if rule.resets:
        flight.next = r.RESET
        return True
    after_reset(job, flight)
    return bool(flight.entering != r.NOTHING)


@compiled
def after_reset(job: Record, flight: Record) -> None:
    append(job, flight, r.EVENTS)
    request_gauge(flight, r.SETTLE)


@compiled
def _review(job: Record, flight: Record) -> None:
    """Find the events that a reset, or entering a run or phase, sets off."""
    for index in range(job.event_count):
        guard, rule = guard_at(flight, job.guards, index), rule_at(job.rules, 0, index)
        if rule.once and guard.count:
            guard.active = 0
            continue
        moved = guard.value != guard.before and not abs(guard.value - guard.before) <= guard.band
        guard.band = guard.blur if moved else max(guard.band, guard.blur)
        guard.offset, guard.before = (0.0 if moved else guard.offset), guard.value
        sign = sign_of(guard.value - guard.offset, guard.band)
        in_phase = rule.phase == r.STAY or rule.phase == flight.phase
        enters = flight.entering == r.NEW_RUN or (
            flight.entering != 0 and rule.phase == flight.phase
        )
        ready = in_phase and guard.allowed != 0 and not guard.pending
        if enters:
            guard.side, guard.rest, guard.fired = sign, r.ENTERED, 0
        elif moved and sign == 0 and flight.overshot:  # it only seemed to have left zero
            guard.side = 0.0
        elif moved:
            if ready and index != flight.firing and _carried(guard, rule, sign):
                _schedule(guard, -guard.side if guard.side else sign)
            guard.side, guard.rest = sign, r.ENTERED
        if guard.side == 0:
            guard.offset = guard.value if math.isfinite(guard.value) else 0.0
        starts = rule.at_start and (enters or not guard.active) and not guard.fired
        reached = (sign == 0 or sign == rule.direction) and not math.isnan(guard.value)
        if starts and ready and reached:
            _schedule(guard, rule.direction or sign_of(guard.slope, 0.0))
        guard.active = in_phase and (guard.allowed != 0 or not rule.steady_condition)
        if guard.fired and guard.side == 0:
            guard.rest = r.PASSING if _carries_on(guard, rule) else r.HELD
    flight.entering, flight.overshot = r.NOTHING, 0


@compiled
def _carried(guard: Record, rule: Record, sign: float) -> bool:
    """Say whether a jump to the side ``sign`` is a crossing that the event waits for."""
    if math.isnan(guard.value):
        return False
    if guard.side:
        return bool(sign != guard.side and wants(rule, -guard.side))
    if guard.rest == r.HELD and not guard.fired:
        return bool(sign == guard.towards)
    return bool(guard.rest == r.ENTERED and sign == rule.direction != 0)


@compiled
def _carries_on(guard: Record, rule: Record) -> bool:
    """Say whether a guard that has just fired may pass through zero."""
    before, after = guard.towards * guard.arrival_slope, guard.towards * guard.slope
    if before >= 0 and after > _SAME_SLOPE * before:
        return True
    return bool(not rule.steers and abs(after - before) <= _SAME_SLOPE * abs(before))


@compiled
def _resume(job: Record, flight: Record) -> None:
    watch, soonest = floats(flight, job.watch, 0), math.inf
    for index in range(job.locator_count):
        locator = locator_at(flight, job.locators, index)
        watched = relevance(job, flight.phase, index) == r.WATCHED
        lower = guard_at(flight, job.guards, job.event_count + 2 * index)
        upper = guard_at(flight, job.guards, job.event_count + 2 * index + 1)
        lower.active, upper.active = (
            watched and locator.lower > -r.FAR,
            watched and locator.upper < r.FAR,
        )
        lower.value, upper.value = (
            locator.argument - locator.lower,
            locator.upper - locator.argument,
        )
        lower.side = upper.side = 1.0
    culprit = -1
    for index in range(job.guard_count):
        guard = guard_at(flight, job.guards, index)
        guard.fired = 0
        watch[index] = guard.side if guard.active else r.IGNORED
        if guard.active:
            if guard.side * guard.slope < 0 and (index >= job.event_count or not job.fixed_step):
                soonest = min(soonest, abs((guard.value - guard.offset) / guard.slope))
            if culprit < 0 and math.isnan(guard.value):
                culprit = index
    if flight.time != flight.until and _fails_at_once(job, flight, culprit):
        return
    if flight.proposal == 0:
        flight.proposal = job.fixed_step or first_step(job, flight)
    if flight.at_edge and flight.after_edge:  # each kink starts a transient much like the last
        flight.proposal = min(flight.proposal, flight.after_edge)
    flight.limit = min(_OVERSHOOT * soonest if soonest > 0 else math.inf, flight.longest)
    flight.expected = flight.time + flight.sense * min(soonest, abs(flight.until - flight.time))
    if flight.stride == 0:
        flight.stride = min(0.5 * flight.proposal, flight.widest) if job.curved else math.inf
    flight.starting = 0.0
    flight.equal_steps, flight.evaluations = -1, flight.evaluations + 1
    plan_step(job, flight)


@compiled
def first_non_finite(job: Record, flight: Record, vector: int) -> int:
    for index in range(job.state_count):
        if not math.isfinite(floats(flight, vector, 0)[index]):
            return index
    return -1


@compiled
def _fails_at_once(job: Record, flight: Record, guard: int) -> bool:
    state, rate = first_non_finite(job, flight, job.state), first_non_finite(job, flight, job.rate)
    if state >= 0:
        finish(job, flight, r.NON_FINITE_STATE, state)
    elif rate >= 0:
        finish(job, flight, r.NON_FINITE_RATE, rate)
    elif guard >= 0:
        finish(job, flight, r.NON_FINITE_GUARD, guard)
    return max(state, rate, guard) >= 0
