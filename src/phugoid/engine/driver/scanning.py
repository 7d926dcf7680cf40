"""Looks inside a step for crossings and peaks.

A scan samples the guards along a stretch of the step's interpolant. A stretch is halved until each
guard is smooth there and crosses at most once, so no crossing hides between samples.
"""

import math

from phugoid.engine.driver import records as r
from phugoid.engine.driver.cells import has_leapt
from phugoid.engine.driver.events import arrive, arrive_after_leap, wants
from phugoid.engine.driver.memory import (
    Floats,
    Record,
    compiled,
    extreme_at,
    floats,
    greatest,
    guard_at,
    rule_at,
    sign_of,
)
from phugoid.engine.driver.output import append, finish, note, request_gauge
from phugoid.engine.driver.polynomial import LAST, bounds, evaluate, root
from phugoid.engine.driver.stepping import complete_step

_EXTREME_HEAD, _MISFIT = r.words(r.EXTREME), r.SAMPLES
# A fit this close, relative to the spread of the samples, does not arise by chance from aliasing.
_SMOOTH = 1e-3
# A rough guard still cannot reach zero if its roughness is this small beside its distance.
_DISTANT = 1e-4
# Rounding in control points, relative to the largest.
_NOISE = 1e-13
# Control points exaggerate the error of an interpolant by up to this many tolerances.
_WIGGLE = 100.0
# What is still rough on a stretch this short, relative to the time, is rounding and not a peak.
_BRIEF = 1e-9
_NOISE_MARGIN = 30.0
# Newton's method gets this many probes; then every other probe bisects.
_NEWTON_PROBES = 6
_MOST_PROBES = 250


@compiled
def after_scan(job: Record, flight: Record) -> None:
    width = flight.right - flight.left
    narrowest = width * abs(flight.step) <= 4 * r.EPSILON * (abs(flight.time) + abs(flight.step))
    near = floats(flight, job.near, 0)
    aim, cut = -1, 1.0
    for index in range(job.guard_count):
        guard = guard_at(flight, job.guards, index)
        guard.crossing = 0
        if near[index]:
            share = _read_guard(job, flight, index, narrowest)
            if share < 0:
                _halve(job, flight, index, narrowest)
                return
            if guard.crossing and (aim < 0 or share < cut):
                aim, cut = index, share
    brief = width * abs(flight.step) <= _BRIEF * (abs(flight.time) + abs(flight.step))
    for index in range(job.extreme_count):
        extreme = extreme_at(flight, job.extremes, index)
        if extreme.near and not _read_extreme(job, flight, extreme, cut, brief) and not brief:
            _halve(job, flight, -1, False)
            return
    for index in range(job.guard_count):
        if near[index] and not _update_side(job, flight, index, aim < 0):
            _move_to(job, flight, flight.left)
            append(job, flight, r.HISTORY)
            finish(job, flight, r.EVENTS_PILED_UP, index)
            return
    if aim >= 0:
        flight.aim, flight.probes, flight.low = aim, 0, flight.left
        flight.high = flight.right if cut else flight.left
        _probe(job, flight, flight.left + cut * width)
    elif flight.right < 1:
        flight.scans += 1
        width = min(2 * width, flight.widest / abs(flight.step))
        flight.stride = max(flight.stride, width * abs(flight.step))
        flight.left, flight.right = flight.right, min(1.0, flight.right + width)
        if flight.scans >= job.max_steps:
            finish(job, flight, r.STEP_LIMIT, 0)
    else:
        complete_step(job, flight)


@compiled
def _halve(job: Record, flight: Record, guard: int, narrowest: bool) -> None:
    if narrowest:  # only a NaN is still unreadable at this width
        _move_to(job, flight, flight.left)
        append(job, flight, r.HISTORY)
        finish(job, flight, r.NON_FINITE_GUARD, guard)
        return
    flight.right = 0.5 * (flight.left + flight.right)
    if guard >= 0 and not rule_at(job.rules, 0, guard).affine:
        flight.stride = (flight.right - flight.left) * abs(flight.step)


@compiled
def _read_guard(job: Record, flight: Record, index: int, narrowest: bool) -> float:
    """Set the sides on which a guard leaves and ends the stretch, and whether that is an event.

    Return the share of the stretch at which the event lies, or -1 if the stretch must be halved.
    """
    guard, rule = guard_at(flight, job.guards, index), rule_at(job.rules, 0, index)
    points = floats(flight, job.fits, r.FIT_WORDS * index)
    guard.leaves = guard.ends = guard.side
    if math.isinf(points[0]) and points[0] == points[LAST]:
        return 1.0
    if abs(points[0]) > 1000 * abs(guard.offset) and guard.side:
        guard.offset = 0.0
    if guard.offset:
        for position in range(r.SAMPLES):
            points[position] -= guard.offset
    if not math.isfinite(points[1] + points[LAST]):
        return -1.0
    low, high, least_step = bounds(points)
    tolerance, distance = flight.tolerance + 4 * guard.band, max(low, -high)
    error = 0.0 if rule.affine else points[_MISFIT]
    if error > tolerance and not narrowest:
        smooth = error <= _SMOOTH * (high - low) and max(least_step, distance / 2) > error
        if not (smooth or error <= _DISTANT * distance):
            return -1.0
    changes = _follow_signs(guard, points, _NOISE * max(high, -low), tolerance, rule.direction)
    shallow = changes & 1 == 0 and max(-guard.leaves * low, -guard.leaves * high) <= tolerance
    if changes > 1 and high - low > tolerance and not (shallow or narrowest):
        return -1.0
    if guard.side == 0 and guard.rest == r.ENTERED and guard.leaves == rule.direction != 0:
        guard.crossing = 1
        return 0.0
    if guard.leaves and guard.ends != guard.leaves and wants(rule, -guard.leaves):
        guard.crossing = 1
        return root(points, LAST, guard.leaves)
    return 1.0


@compiled
def _follow_signs(
    guard: Record, points: Floats, noise: float, tolerance: float, direction: float
) -> int:
    """Count the changes of sign along the control points, starting from the guard's side."""
    side, changes, end = guard.side, 0, points[LAST]
    # A guard that creeps off zero may wiggle, within the interpolant's error, to the wrong side.
    wrong = direction if guard.rest == r.ENTERED else guard.towards
    wrong = -wrong if guard.rest == r.PASSING else wrong
    forgiven = wrong * guard.slope <= 0 and wrong * end <= guard.band
    if side == 0:
        points[0] = 0.0
    for position in range(1, r.SAMPLES):
        point = points[position]
        if side == 0:
            side = sign_of(point, noise + guard.band)
            if side == wrong and forgiven and abs(point) <= _WIGGLE * tolerance:
                side = 0.0
            guard.leaves = side
        elif side * point < (-noise if position < LAST else 0.0):
            side, changes = -side, changes + 1
    guard.ends = 0.0 if end == 0 else side
    return changes


@compiled
def _update_side(job: Record, flight: Record, index: int, passed: bool) -> bool:
    """Take note of a guard's sides. Return False if it sinks through where it was held."""
    guard = guard_at(flight, job.guards, index)
    if guard.side == 0 and guard.leaves:
        if guard.rest == r.HELD and guard.leaves == guard.towards:
            return False
        direction = rule_at(job.rules, 0, index).direction
        fires = guard.rest == r.ENTERED and guard.leaves == direction
        guard.side = -guard.leaves if fires else guard.leaves
    if passed and guard.side != guard.ends:
        guard.side, guard.rest = guard.ends, r.ENTERED
    floats(flight, job.watch, 0)[index] = guard.side
    return True


@compiled
def _read_extreme(job: Record, flight: Record, extreme: Record, cut: float, brief: bool) -> bool:
    """Note the peak, if any, before the share ``cut`` of the stretch. False asks to halve it."""
    points = floats(extreme, _EXTREME_HEAD, 0)
    begins = flight.start_time + flight.left * flight.step
    lasts = (flight.right - flight.left) * flight.step
    extreme.value = points[LAST]
    if not math.isfinite(points[1]):
        return not (math.isfinite(points[0]) or math.isfinite(points[LAST]))
    note(extreme, points[0], begins)
    low, high, least_step = bounds(points)
    error = points[_MISFIT]
    if brief and error <= _SMOOTH * max(high, -low):  # anything rougher is a true jump
        extreme.noise = max(extreme.noise, _NOISE_MARGIN * error)
    tolerance = flight.tolerance + flight.rtol * max(high, -low)
    tolerance = greatest(tolerance, greatest(extreme.blur, extreme.noise))
    if high - low <= tolerance:
        return True
    within_records = extreme.minimum <= low - error and high + error <= extreme.maximum
    if error <= 10 * _SMOOTH * (high - low) and (least_step > error or within_records):
        return True
    if error > tolerance:
        return False
    slopes, turns, side = floats(job.work, 0, 0), 0, 0.0
    for position in range(LAST):
        slopes[position] = points[position + 1] - points[position]
        sign = sign_of(slopes[position], _NOISE * max(high, -low))
        if sign and sign != side:
            turns, side = turns + (side != 0), sign
    if turns == 1:
        share = root(slopes, LAST - 1, -side)
        if share <= cut:
            note(extreme, evaluate(points, LAST, share)[0], begins + share * lasts)
    return turns <= 1


@compiled
def _move_to(job: Record, flight: Record, share: float) -> None:
    count = job.state_count
    state, start = floats(flight, job.state, 0), floats(flight, job.start, 0)
    end, bends = floats(flight, job.end, 0), floats(flight, job.bends, 0)
    for index in range(count):
        bend = 0.0
        for term in range(job.bend_count - 1, -1, -1):
            bend = bend * share + bends[term * count + index]
        state[index] = start[index] + share * (end[index] - start[index] + (1 - share) * bend)
    flight.share = share
    flight.time = flight.target if share == 1 else flight.start_time + share * flight.step


@compiled
def _probe(job: Record, flight: Record, share: float) -> None:
    _move_to(job, flight, share)
    request_gauge(flight, r.LOCATE)


@compiled
def after_probe(job: Record, flight: Record) -> None:
    """Close in on the first crossing, using the true guards in place of their fits."""
    flight.probes += 1
    for index in range(job.guard_count):
        other = guard_at(flight, job.guards, index)
        if other.crossing and other.side * (other.value - other.offset) < -other.blur:
            flight.aim = index
    guard, share = guard_at(flight, job.guards, flight.aim), flight.share
    distance = guard.side * (guard.value - guard.offset)
    if distance > 0:
        flight.low = share
    else:
        flight.high = share
    # A guard that jumps has no zero; its event lies on the far side of the jump.
    closed = flight.high - flight.low <= 2 * r.EPSILON * flight.high or flight.probes > _MOST_PROBES
    if abs(distance) <= guard.blur or (closed and share >= flight.high):
        if flight.time != flight.start_time:
            _polish_time(job, flight, guard)
            append(job, flight, r.HISTORY)
        if job.leaps and has_leapt(job, flight):
            arrive_after_leap(job, flight)
        else:
            arrive(job, flight)
        return
    following = share - distance / (guard.side * guard.slope * abs(flight.step))
    bisects = flight.probes > _NEWTON_PROBES and flight.probes & 1
    if bisects or not flight.low < following < flight.high:
        following = 0.5 * (flight.low + flight.high)
    _probe(job, flight, flight.high if closed else following)


@compiled
def _polish_time(job: Record, flight: Record, guard: Record) -> None:
    """Remove the rounding from the time of an event that depends on nothing else."""
    rule = rule_at(job.rules, 0, flight.aim)
    if rule.timed and rule.affine and abs(guard.value) <= guard.blur and guard.slope:
        exact = flight.time - flight.sense * guard.value / guard.slope
        if (exact - flight.start_time) * (flight.until - exact) >= 0:
            flight.time, guard.value = exact, 0.0
