"""Closes in on the crossing that a scan has found, using the true guards in place of their fits.

This is Newton's method on the step's interpolant, kept within a bracket by bisection.
"""

from phugoid.engine.driver import codes
from phugoid.engine.driver.cells import argument_has_jumped
from phugoid.engine.driver.events import after_argument_jump, at_crossing
from phugoid.engine.driver.memory import compiled, declaration_at, floats_at, guard_at
from phugoid.engine.driver.output import record, request_guards
from phugoid.engine.driver.records import EPSILON, GuardRecord, JobRecord, SampleRecord

# Newton's method gets this many probes; then every other probe bisects.
_NEWTON_PROBES = 6
# The bracket counts as closed after this many (rule 9). Half of them bisect, which is ample.
_MOST_PROBES = 250


@compiled
def request_probe(job: JobRecord, sample: SampleRecord, fraction: float) -> None:
    """Have the guards evaluated at a fraction of the step."""
    move_to(job, sample, fraction)
    request_guards(sample, codes.FOR_PROBE)


@compiled
def after_probe(job: JobRecord, sample: SampleRecord) -> None:
    """Narrow the bracket. Stop at the crossing if this probe is on it, and else probe again."""
    sample.probes += 1
    # Rule 1: a guard that is already past zero here crosses earlier, whatever the fits said.
    for index in range(job.guard_count):
        other = guard_at(sample, job.guards, index)
        if other.crosses and other.side * (other.value - other.zero_level) < -other.round_off:
            sample.located_guard = index
    guard = guard_at(sample, job.guards, sample.located_guard)
    fraction = sample.fraction
    distance = guard.side * (guard.value - guard.zero_level)  # positive before the crossing
    if distance > 0:
        sample.bracket_low = fraction
    else:
        sample.bracket_high = fraction

    # A guard that jumps has no zero. The bracket closes, and its event lies on the far side.
    width = sample.bracket_high - sample.bracket_low
    closed = width <= 2 * EPSILON * sample.bracket_high or sample.probes > _MOST_PROBES
    if abs(distance) <= guard.round_off or (closed and fraction >= sample.bracket_high):
        if sample.time != sample.step_start:  # rules 7 and 8: the step ends here
            _polish_time(job, sample, guard)
            record(job, sample, codes.HISTORY)
        if job.arguments_may_jump and argument_has_jumped(job, sample):
            after_argument_jump(job, sample)
        else:
            at_crossing(job, sample)
        return

    following = fraction - distance / (guard.side * guard.slope * abs(sample.step))
    must_bisect = sample.probes > _NEWTON_PROBES and sample.probes % 2 == 1
    if closed:
        following = sample.bracket_high
    elif must_bisect or not sample.bracket_low < following < sample.bracket_high:
        following = 0.5 * (sample.bracket_low + sample.bracket_high)
    request_probe(job, sample, following)


@compiled
def move_to(job: JobRecord, sample: SampleRecord, fraction: float) -> None:
    """Set the time and the states to those at a fraction of the step, as `interpolate` does."""
    count = job.state_count
    state = floats_at(sample, job.state)
    start = floats_at(sample, job.start_state)
    end = floats_at(sample, job.end_state)
    dense = floats_at(sample, job.dense)
    for index in range(count):
        polynomial = 0.0
        for term in range(job.dense_count - 1, -1, -1):
            polynomial = polynomial * fraction + dense[term * count + index]
        chord = end[index] - start[index]
        state[index] = start[index] + fraction * (chord + (1 - fraction) * polynomial)
    sample.fraction = fraction
    sample.time = sample.step_end if fraction == 1 else sample.step_start + fraction * sample.step


@compiled
def _polish_time(job: JobRecord, sample: SampleRecord, guard: GuardRecord) -> None:
    """Remove the rounding from the time of an event such as ``time - 2``, so that it is exact."""
    declared = declaration_at(job.declarations, sample.located_guard)
    is_timer = declared.time_only and declared.affine
    if is_timer and abs(guard.value) <= guard.round_off and guard.slope:
        exact = sample.time - sample.time_direction * guard.value / guard.slope
        if (exact - sample.step_start) * (sample.until - exact) >= 0:  # it lies between the two
            sample.time = exact
            guard.value = 0.0
