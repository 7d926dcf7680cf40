"""The classical step controllers, and the choice between a multistep method and its starter."""

import math

from phugoid.engine.driver import codes
from phugoid.engine.driver.memory import compiled, kernel_number
from phugoid.engine.driver.records import EPSILON, JobRecord, SampleRecord

# The textbook rule for a continuous step: its margin, and its bounds on the change.
_SAFETY = 0.9
_LEAST_FACTOR = 0.2
_MOST_FACTOR = 5.0
# A multistep method doubles after this many small errors in a row, or once it has the points.
_CALM_STEPS = 3
# To halve, it interpolates the points in between over this many steps.
_STEPS_TO_HALVE = 2
# Steps on a grid differ by the rounding of the time.
_ROUNDING = 4 * EPSILON

# The order of `Method.respaced`.
_NOT_RESPACED = -1
_HALVED = 0
_DOUBLED = 1


@compiled
def classical_factor(job: JobRecord, sample: SampleRecord) -> float:
    """Return the next step as a multiple of the last."""
    sample.just_rejected = 0  # these rules may lengthen the step straight after a rejection
    if sample.controller == codes.CONTINUOUS:
        factor = _SAFETY * math.pow(sample.error, -1 / job.error_order)
        return min(max(factor, _LEAST_FACTOR), _MOST_FACTOR)

    if not sample.error <= 1:
        sample.streak = 0
        return 0.5
    if sample.step_cap < sample.proposed_step:  # the step was cut short to meet an event
        return sample.proposed_step / abs(sample.step)
    would_pass_doubled = sample.error < math.pow(0.5, job.error_order)
    if not job.earlier_steps:
        return 2.0 if would_pass_doubled else 1.0
    is_calm = would_pass_doubled and sample.stepper == codes.MULTISTEP
    sample.streak = sample.streak + 1 if is_calm else 0
    if sample.streak < max(_CALM_STEPS, job.earlier_steps):
        return 1.0
    sample.streak = 0
    return 2.0


@compiled
def choose_stepper(job: JobRecord, sample: SampleRecord) -> None:
    """Count the equal steps behind the one now planned, and pick the method that can take it."""
    step = sample.step_end - sample.time
    last_step = sample.step
    behind_last = sample.equal_steps
    rounding = _ROUNDING * (abs(sample.time) + abs(sample.run_start) + abs(last_step))
    last_was_taken = sample.time != sample.step_start
    equal = abs(step - last_step) <= rounding
    sample.equal_steps = behind_last + 1 if equal and last_was_taken else 0

    # With enough points behind it, the method can halve or double without its starter.
    respacing = _NOT_RESPACED
    if job.respaced_phase_offset and not equal and math.isfinite(sample.error):
        can_halve = behind_last >= max(job.earlier_steps, _STEPS_TO_HALVE)
        if not last_was_taken and can_halve and abs(2 * step - last_step) <= rounding:
            new_points = (job.earlier_steps + 1) // 2
            sample.equal_steps = 2 * new_points
            sample.evaluations += new_points
            respacing = _HALVED
        can_double = behind_last + 1 >= 2 * job.earlier_steps
        if last_was_taken and can_double and abs(step - 2 * last_step) <= rounding:
            sample.equal_steps = job.earlier_steps
            respacing = _DOUBLED

    sample.stepper = codes.MULTISTEP if sample.equal_steps >= job.earlier_steps else codes.STARTER
    if respacing == _NOT_RESPACED:
        sample.next_kernel = kernel_number(codes.STEP, sample.phase, sample.stepper)
    else:
        further_phase = sample.phase + job.respaced_phase_offset
        sample.next_kernel = kernel_number(codes.STEP, further_phase, respacing)
