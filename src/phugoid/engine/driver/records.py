"""The memory that Python, the driver and the kernels share, and the codes kept in it."""

import numpy as np


def _record(floats: str = "", integers: str = "") -> np.dtype[np.void]:
    fields = [(name, "f8") for name in floats.split()] + [(name, "i8") for name in integers.split()]
    return np.dtype(fields, align=True)


def word(record: np.dtype[np.void], name: str) -> int:
    """Return the position of a field, in 8-byte words."""
    assert record.fields is not None
    return int(record.fields[name][1]) // 8


def words(record: np.dtype[np.void]) -> int:
    return record.itemsize // 8


# The head of a sample's row. Whatever a kernel touches, or Python reads back, is a float.
# `stride` is the longest time over which curved guards are trusted to have no hidden feature.
FLIGHT = _record(
    floats=(
        "time step rtol error_limit stride recording "  # read by a step
        "error stiffness look "  # written by a step
        "starting "  # while set, starting formulas take effect and a gauge writes the next two
        "speed acceleration "
        "tolerance "  # the absolute one, for guards and extremes
        "until sense origin start_time target "  # sense is -1 when time runs backwards
        "proposal limit "  # the controller's next step, and a cap on it
        "expected "  # the time at which the next event, or the end, is expected
        "after_edge "  # the step that suited just past the last edge of a table's cell
        "steps rejections scans stiff_steps evaluations credit gain "
        "longest widest "  # the caps on a step and on the stride
        "left right "  # the shares of the step being scanned
        "share low high "  # the probe for an event, and its bracket
        "firing burst_time phase status culprit controller"
    ),
    integers=(
        "next variant rejected at_edge overshot streak patience equal_steps "
        "sample purpose aim probes burst stopping entering solver"
    ),
)

# A guard as it stands in one sample. The first four are written by the gauge kernel.
GUARD = _record(
    floats=(
        "value slope blur allowed "  # blur: how far rounding may have moved the value
        "side offset band before "  # offset and band: what counts as zero; before: last value
        "towards arrival_slope leaves ends count first_time last_time"
    ),
    integers="active rest crossing pending fired",
)
# A guard as declared. Table edges follow the model's events, two for each locator.
RULE = _record(
    floats="direction phase then",
    integers="once at_start resets looks_up steers affine timed steady_condition",
)
LOCATOR = _record(
    floats="argument seen lower upper origin width inverse_width below above",
    integers="cell move changed",
)
# `jumps`: whether anything can jump at an edge, so that all must be gauged again there.
AXIS = _record(floats="margin", integers="cells count steps jumps fails_below fails_above")
# `axes` points at pairs of locator and stride; `sample_bytes` is 0 when all samples share `data`.
LOOKUP = _record(integers="axes axis_count window size destination data sample_bytes")
EXTREME = _record(floats="value blur noise near maximum maximum_time minimum minimum_time")
# Positions in a row, and a matrix with one column for each and `count` of `capacity` lines filled.
# The steps from line to line, and from column to column, are in words.
SHEET = _record(integers="columns width data line_step column_step count capacity")

POOL = 32
"""Samples in flight in one thread: enough to fill lanes, few enough to stay in the cache."""

QUEUE = _record(integers="code kind count")

JOB = _record(
    floats=(
        "fixed_step max_step max_steps "
        "exponent stiff_exponent explicit_cost stiff_cost stability_limit "
        "error_order evaluations second_evaluations"
    ),
    integers=(
        "state rate start end end_rate bends watch near fits guards locators extremes "
        "state_count bend_count event_count guard_count locator_count lookup_count extreme_count "
        "phase_count variable_count variables rules axes lookups relevance "
        "computes_start prepares nested observes switches always_scans evaluating "
        "earlier_steps curved leaps pulses "
        "template template_words rows row_words row_count "
        "queues queue_count waiting batch lanes work sheets "
        "next_sample sample_count budget respaced wanted"
    ),
)

SAMPLES = 8
"""Points at which a scan evaluates a guard: enough to recover an interpolant of degree 7."""

FIT_WORDS = SAMPLES + 1
"""What a scan gives for a value: the control points of its fit, then the fit's likely error."""

EXTREME_WORDS = words(EXTREME) + FIT_WORDS
EPSILON = float(np.finfo(float).eps)

# Sheets of a job.
INPUTS, RESULTS, HISTORY, EVENTS = range(4)

# Kinds of kernel. The first three are also their numbers; see `kernel_number`.
INITIAL, RESET, OBSERVE, SCAN, GAUGE, STEP = range(6)
RETIRE = -1
VARIANTS = 2


def kernel_number(kind: int, phase: float, variant: int) -> int:
    """Scans differ by method, gauges by phase, and steps by both."""
    if kind <= SCAN:
        return kind + (variant if kind == SCAN else 0)
    return SCAN + VARIANTS + int(phase) * (1 + VARIANTS) + (1 + variant if kind == STEP else 0)


# Why the driver returns.
FINISHED, PAUSED, NEEDS_KERNEL, NEEDS_ROOM = range(4)

# Why a sample's guards are gauged.
SETTLE, LOCATE, ARRIVE, STALL, DIAGNOSE, CLOSE = range(6)

# What a sample is entering.
NOTHING, NEW_PHASE, NEW_RUN = range(3)

# Why a guard is at zero: it was found there; it fired and carries on; it fired and must turn back.
ENTERED, PASSING, HELD = range(3)

# In the watch list, which otherwise holds the side of zero that each guard is on.
IGNORED = 2.0
# A rule's `then`, where it is not a phase; its `phase` is STAY if it holds in all.
STAY, STOP = -1, -2
# How much a phase, a reset or a starting formula needs a locator.
UNUSED, READ, WATCHED = range(3)
# Stands for an edge at infinity, which would turn differences into NaN.
FAR = 1e300

# Step controllers.
STANDARD, CONTINUOUS, HALVE_DOUBLE = range(3)

# How a sample ended. The order is that of `phugoid.engine.outcome.Status`.
(
    COMPLETED, STOPPED, NON_FINITE_RATE, NON_FINITE_STATE, NON_FINITE_GUARD,
    STEP_COLLAPSED, EVENTS_PILED_UP, STEP_LIMIT, OUTSIDE_TABLE, UNSTABLE_STEP,
) = range(10)  # fmt: skip
