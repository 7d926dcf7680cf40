"""When no step can be taken: either an event is at hand, or the run fails (rule 6)."""

from phugoid.engine.driver import codes
from phugoid.engine.driver.events import at_crossing
from phugoid.engine.driver.guards import waits_for
from phugoid.engine.driver.memory import compiled, copy_words, declaration_at, floats_at, guard_at
from phugoid.engine.driver.output import finish, request_guards
from phugoid.engine.driver.records import JobRecord, SampleRecord
from phugoid.engine.driver.resuming import first_non_finite


@compiled
def after_stall(job: JobRecord, sample: SampleRecord) -> None:
    """Fire an event whose guard is all but at zero; if there is none, look for a culprit."""
    # Rule 6: rates often do not exist beyond a guard, as in a draining tank or at zero range.
    watched_sides = floats_at(sample, job.watched_sides)
    for index in range(job.guard_count):
        guard = guard_at(sample, job.guards, index)
        declared = declaration_at(job.declarations, index)
        side = guard.side
        if side == 0 and guard.zero_reason == codes.FOUND:
            side = -declared.direction  # rule 2: it fires if it is about to leave in its direction
        close = side * (guard.value - guard.zero_level) <= sample.tolerance
        arriving = close and side * guard.slope < 0
        watched = watched_sides[index] != codes.UNWATCHED
        if watched and arriving and waits_for(declared, -side) and guard.condition:
            guard.side = side
            sample.located_guard = index
            sample.fraction = 0.0
            sample.proposed_step = 0.0  # step control starts afresh
            sample.just_rejected = 0
            at_crossing(job, sample)
            return

    # Within a step a NaN spreads to every state. The rates after one Euler step show where it
    # starts. `after_diagnosis` takes that step back.
    state = floats_at(sample, job.state)
    rate = floats_at(sample, job.rate)
    copy_words(state, floats_at(sample, job.start_state), job.state_count)
    for index in range(job.state_count):
        state[index] += sample.step * rate[index]
    sample.time = sample.step_end
    request_guards(sample, codes.FOR_DIAGNOSIS)


@compiled
def after_diagnosis(job: JobRecord, sample: SampleRecord) -> None:
    """Fail, and name the state whose rate is not finite, or else the fastest (rule 6)."""
    state = floats_at(sample, job.state)
    rate = floats_at(sample, job.rate)
    copy_words(floats_at(sample, job.start_state), state, job.state_count)
    sample.time = sample.step_start
    for position in (job.rate, job.end_state, job.end_rate):
        culprit = first_non_finite(job, sample, position)
        if culprit >= 0:
            finish(job, sample, codes.NON_FINITE_RATE, culprit)
            return

    greatest_speed = 0.0
    culprit = 0
    for index in range(job.state_count):
        speed = abs(rate[index]) / (sample.tolerance + sample.rtol * abs(state[index]))
        if speed > greatest_speed:
            greatest_speed = speed
            culprit = index
    # A finite fixed step is rejected only when its method's test of stability fails.
    finish(job, sample, codes.UNSTABLE_STEP if job.fixed_step else codes.STEP_COLLAPSED, culprit)
