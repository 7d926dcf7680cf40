"""The kernel that tries a step, and says what in it needs a scan.

Its screening is cheap and errs on the safe side. It goes by a value's *deviation*: about the
farthest that the value gets, within the step, from the chord between its ends.
"""

import functools
import math
from dataclasses import replace

import casadi
from casadi import SX

from phugoid.engine.clock import counted_from
from phugoid.engine.codegen.emit import Kernel, Words
from phugoid.engine.driver import codes
from phugoid.engine.kernels.inputs import (
    MotionFunction,
    RatesAndWatched,
    RowReader,
    scanned_heralds,
    widest_sweep,
)
from phugoid.engine.layout import RowLayout, sample_fields
from phugoid.engine.methods import Method, StepResult, StepStart
from phugoid.engine.methods.base import RateFormulas, deviation_from_chord
from phugoid.engine.methods.linear import Exchange
from phugoid.engine.structure import column, velocities
from phugoid.engine.system import System

# A level is out of reach if it is this many deviations from the chord. A curved guard needs more.
_REACH = 4.0
_CURVED_REACH = 16.0
# A value that changes by this many deviations in a step has no turning point there.
_MONOTONE = 32.0
_CURVED_MONOTONE = 64.0
# A herald that still sweeps its range in this fraction of the time so far jumps, as an angle does.
_BRIEFEST_PULSE = 1e-12
# No sweep counts as more, since the step shrinks no faster for it.
_WIDEST_SWEEP = 10.0
# A step that overruns a fragile switch counts as this many times too long.
_OVERRUN = 2.0


def step_kernel(
    system: System,
    layout: RowLayout,
    phase: int,
    method: Method,
    tracked: list[int],
    watched: list[int],
    heralds: list[int],
    is_late: bool = False,
) -> Kernel:
    """Try one step. Only if it passes, and is kept or near an event, also build its interpolant.

    ``watched`` lists the guards that could reach zero, and ``heralds`` those to heed.
    ``is_late`` says that the rounding of the time must be kept out of the rates.
    """
    reader = RowReader(system, layout)
    curved = [guard for guard in watched if not system.affine[guard]]
    watch = {
        "heralds": system.heralds,
        "guards": system.guards[curved, 0],
        "tracked": system.followed[tracked, 0],
    }
    formulas = RatesAndWatched(system, system.stilled_rates(phase), watch)
    start = _step_start(system, layout, phase, reader, formulas)
    step = method.step(_on_a_fine_clock(system, reader, start) if is_late else start)
    # Event rule 6: a step that is not finite fails, whatever its estimate says.
    total = casadi.sum1(casadi.vertcat(step.error, step.end, step.end_rate))
    error = casadi.if_else(casadi.fabs(total) < math.inf, step.error, math.inf)
    events = len(system.events)
    fragile = [x for x in watched if x >= events and (x - events) // 2 in system.fragile]
    low, high = _herald_ranges(formulas, start, step)
    if heralds or fragile:
        excess = casadi.fmin(widest_sweep(system, heralds, low, high), _WIDEST_SWEEP)
        excess = casadi.fmax(excess, _OVERRUN * _overruns(system, fragile, start, step))
        elapsed = casadi.fabs(start.time - reader.field("run_start"))
        is_brief = casadi.fabs(start.size) <= _BRIEFEST_PULSE * elapsed
        error = casadi.fmax(
            error, casadi.if_else(is_brief, 0, excess ** max(method.error_power, 1))
        )
    along = dict(zip(curved, _rows_of(_along_step(formulas, "guards", start, step)), strict=True))
    near_zero = _guards_near_zero(system, layout, watched, reader, start, step, along, low, high)

    writes: Words = [
        (step.end, layout.end_state),
        (step.end_rate, layout.end_rate),
        (step.memory, layout.method_memory),
    ]
    # The other stepper may have more dense coefficients.
    unused = SX.zeros((layout.dense_count - len(step.dense)) * system.states.numel())
    for_scan: Words = [
        (column([*step.dense, unused]), layout.dense),
        (system.states, layout.start_state),
        (near_zero, layout.near_zero),
    ]
    flags = near_zero
    if tracked:
        values, may_peak = _possible_peaks(layout, reader, start, step, formulas)
        for index, own in enumerate(scanned_heralds(system, method, tracked)):
            may_peak[index] = _any(
                column([may_peak[index], widest_sweep(system, own, low, high) > 1])
            )
        writes.append((values, layout.extreme_fields("value")))
        for_scan.append((may_peak, layout.extreme_fields("may_peak")))
        flags = casadi.vertcat(near_zero, may_peak)
    needs_scan = _any(flags)
    verdict = column([error, step.stiffness, needs_scan])
    writes.append((verdict, sample_fields("error", "stiffness", "needs_scan")))

    passes = error <= reader.field("error_limit")
    is_wanted = casadi.logic_and(passes, casadi.logic_or(needs_scan, reader.field("recording")))
    return Kernel(
        reader.reads,
        writes,
        optional=[(is_wanted, for_scan)],
        approximate=True,
        solver=sample_fields("linear_solver")[0],
        exchange=layout.exchange,
    )


def _step_start(
    system: System, layout: RowLayout, phase: int, reader: RowReader, formulas: RatesAndWatched
) -> StepStart:
    rates = system.stilled_rates(phase)
    state = system.states
    size = reader.field("step")
    rtol = reader.field("rtol")
    atol = reader.words(layout.atol)
    # The rates are in the row from the step before, but constants are better left as such.
    stored = zip(rates.nonzeros(), reader.words(layout.rate).nonzeros(), strict=True)
    return StepStart(
        time=system.time,
        state=state,
        rate=column(formula if formula.is_constant() else word for formula, word in stored),
        size=size,
        rates=functools.partial(formulas.at, "rates"),
        weights=lambda end: 1 / (atol + rtol * casadi.fmax(casadi.fabs(state), casadi.fabs(end))),
        velocities=velocities(rates, state),
        linearised=lambda: (casadi.jacobian(rates, state), casadi.jacobian(rates, system.time)),
        exchange=Exchange(layout.exchange_arguments),
        formulas=RateFormulas(system.time, state, rates),
        memory=reader.words(layout.method_memory),
        rtol=rtol,
    )


def _on_a_fine_clock(system: System, reader: RowReader, start: StepStart) -> StepStart:
    """Return the same start, with the time counted from where the motion resumed."""
    origin = reader.field("resume_time")
    rates = counted_from(origin, start.formulas.rates, system.time)
    return replace(
        start,
        time=(start.time - origin) + reader.field("time_carry"),
        rates=MotionFunction("rates", system, rates, [origin]),
        formulas=start.formulas._replace(rates=rates),
    )


def _overruns(system: System, edges: list[int], start: StepStart, step: StepResult) -> SX:
    """Return whether the step is already past one of some edges at about its middle."""
    fraction, state = min(step.waypoints, key=lambda waypoint: abs(waypoint.fraction - 0.5))
    guards = MotionFunction("edges", system, system.guards[edges, 0])
    return _any(guards(start.time + fraction * start.size, state) < 0)


def _herald_ranges(formulas: RatesAndWatched, start: StepStart, step: StepResult) -> tuple[SX, SX]:
    """Return about the least and the greatest value of each herald in the step."""
    first, last, deviation = _along_step(formulas, "heralds", start, step)
    may_turn = casadi.fabs(last - first) <= _MONOTONE * deviation
    reach = casadi.if_else(may_turn, _REACH * deviation, 0)
    return casadi.fmin(first, last) - reach, casadi.fmax(first, last) + reach


def _guards_near_zero(
    system: System,
    layout: RowLayout,
    watched: list[int],
    reader: RowReader,
    start: StepStart,
    step: StepResult,
    along: dict[int, tuple[SX, SX, SX]],
    low: SX,
    high: SX,
) -> SX:
    """Flag the guards that may reach zero in the step, so that the driver scans those alone.

    ``along`` has `_along_step` of each curved guard. ``low`` and ``high`` are the `_herald_ranges`.
    """
    is_trusted = casadi.fabs(start.size) <= reader.field("scan_span")
    sides = reader.words(layout.watched_sides)
    affine = [guard for guard in watched if guard not in along]
    at_end = MotionFunction("affine", system, system.guards[affine, 0])
    ends = dict(
        zip(affine, casadi.vertsplit(at_end(start.time + start.size, step.end)), strict=True)
    )
    # Written by the gradient, these are shared by all affine guards of one height or distance.
    gradients = casadi.jacobian(system.guards, system.moving)
    movement = casadi.vertcat(start.size, step.end - start.state)
    affine_changes = casadi.densify(gradients @ movement)
    affine_deviations = casadi.densify(casadi.fabs(gradients[:, 1:]) @ step.deviation)

    flags = SX.zeros(system.guards.numel())
    for index in watched:
        side = sides[index] if index < len(system.events) else 1.0
        if system.affine[index]:
            dip = _dip(side, affine_changes[index], affine_deviations[index], _REACH, _MONOTONE)
            is_clear = side * ends[index] > dip
        else:
            first, last, deviation = along[index]
            dip = _dip(side, last - first, deviation, _CURVED_REACH, _CURVED_MONOTONE)
            is_clear = casadi.logic_and(side * last > dip, is_trusted)
            if heralds := system.guard_heralds[index]:
                is_clear = casadi.logic_and(is_clear, widest_sweep(system, heralds, low, high) <= 1)
        flags[index] = casadi.logic_and(casadi.logic_not(is_clear), sides[index] < codes.UNWATCHED)
    return flags


def _dip(side: SX | float, change: SX, deviation: SX, reach: float, monotone: float) -> SX:
    """Return how much nearer to zero a guard may have been than it is at the step's end."""
    if deviation.is_zero():
        return SX(0)
    may_turn = casadi.logic_not(casadi.fabs(change) > monotone * deviation)
    return casadi.if_else(may_turn, reach * deviation + casadi.fmax(side * change, 0), 0)


def _possible_peaks(
    layout: RowLayout,
    reader: RowReader,
    start: StepStart,
    step: StepResult,
    formulas: RatesAndWatched,
) -> tuple[SX, SX]:
    """Return tracked values at the end of the step, and flag those that may peak inside it."""
    maximum = reader.words(layout.extreme_fields("maximum"))
    minimum = reader.words(layout.extreme_fields("minimum"))
    first, last, deviation = _along_step(formulas, "tracked", start, step)
    room = casadi.fmin(maximum - casadi.fmax(first, last), casadi.fmin(first, last) - minimum)
    is_monotone = casadi.fabs(last - first) >= _MONOTONE * deviation
    # A deviation far below the tolerance still counts: it may be the foot of a narrow peak.
    return last, casadi.logic_not(casadi.logic_or(room >= _REACH * deviation, is_monotone))


def _along_step(
    formulas: RatesAndWatched, name: str, start: StepStart, step: StepResult
) -> tuple[SX, SX, SX]:
    """Return formulas at both ends of a step, and their deviation from the chord."""
    function = functools.partial(formulas.at, name)
    first = function(start.time, start.state)
    last = function(start.time + start.size, step.end)
    between = [
        (fraction, function(start.time + fraction * start.size, state))
        for fraction, state in step.waypoints
    ]
    return first, last, deviation_from_chord(first, last, between)


def _rows_of(columns: tuple[SX, SX, SX]) -> list[tuple[SX, SX, SX]]:
    first, last, deviation = columns
    return [(first[row], last[row], deviation[row]) for row in range(first.numel())]


def _any(flags: SX) -> SX:
    """Return whether any flag is set, with no operation for those that never are."""
    result = SX(0)
    for flag in casadi.sparsify(flags).nonzeros():
        result = flag if result.is_zero() else casadi.logic_or(result, flag)
    return result
