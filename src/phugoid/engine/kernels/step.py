"""The kernel that tries a step, and says what in it needs a closer look."""

import math

import casadi
from casadi import SX

from phugoid.engine.codegen.emit import Kernel, Words
from phugoid.engine.driver import records as r
from phugoid.engine.kernels.reading import Formulas, Reader
from phugoid.engine.layout import RowLayout, sample_fields
from phugoid.engine.methods import Method, Step, StepStart
from phugoid.engine.methods.base import Rates, stray_from_chord
from phugoid.engine.methods.linear import Exchange
from phugoid.engine.structure import velocities
from phugoid.engine.system import System, column

# A value is out of reach if it is this many strays from the chord; a curved one needs more room.
_REACH, _CURVED_REACH = 4.0, 16.0
# A value that changes by this many strays in a step has no turning point there.
_MONOTONE, _CURVED_MONOTONE = 32.0, 64.0


def step_kernel(
    system: System, layout: RowLayout, phase: int, method: Method, tracked: SX
) -> Kernel:
    """Try one step. Only if it passes, and is kept or near an event, also build its interpolant."""
    read, rates = Reader(system, layout), system.rates[phase]
    size, rtol, error_limit, recording = read.fields("step", "rtol", "error_limit", "recording")
    state, atol = system.states, read(layout.atol)
    kept = zip(rates.nonzeros(), read(layout.rate).nonzeros(), strict=True)
    start = StepStart(
        system.time,
        state,
        column(rate if rate.is_constant() else word for rate, word in kept),
        size,
        Formulas("rates", system, rates),
        lambda end: 1 / (atol + rtol * casadi.fmax(casadi.fabs(state), casadi.fabs(end))),
        velocities(rates, state),
        lambda: (casadi.jacobian(rates, state), casadi.jacobian(rates, system.time)),
        Exchange(layout.exchange_arguments),
        Rates(system.time, state, rates),
        read(layout.memory),
        rtol,
    )
    step = method.step(start)
    finite = casadi.sum1(casadi.vertcat(step.error, step.end, step.end_rate))
    error = casadi.if_else(casadi.fabs(finite) < math.inf, step.error, math.inf)
    near = _near_guards(system, layout, phase, read, start, step)
    writes: Words = [(step.end, layout.end), (step.end_rate, layout.end_rate)]
    writes.append((step.memory, layout.memory))
    unused = SX.zeros((layout.bend_count - len(step.bends)) * state.numel())
    optional: Words = [(column([*step.bends, unused]), layout.bends), (state, layout.start)]
    optional.append((near, layout.near))
    if tracked.numel():
        values, near_records = _near_records(system, layout, read, start, step, tracked)
        writes.append((values, layout.extreme("value")))
        optional.append((near_records, layout.extreme("near")))
        near = casadi.vertcat(near, near_records)
    look = SX(0)
    for flag in casadi.sparsify(near).nonzeros():
        look = flag if look.is_zero() else casadi.logic_or(look, flag)
    writes.append(
        (column([error, step.stiffness, look]), sample_fields("error", "stiffness", "look"))
    )
    wanted = casadi.logic_and(error <= error_limit, casadi.logic_or(look, recording))
    solver = sample_fields("solver")[0], layout.exchange
    return Kernel(read.reads, writes, [(wanted, optional)], True, *solver)


def _along(
    system: System, name: str, formulas: SX, start: StepStart, step: Step
) -> tuple[SX, SX, SX]:
    """Return formulas at both ends of a step, and how far they stray from the chord."""
    at = Formulas(name, system, formulas)
    first, last = at(start.time, start.state), at(start.time + start.size, step.end)
    between = [(share, at(start.time + share * start.size, x)) for share, x in step.waypoints]
    return first, last, stray_from_chord(first, last, between)


def _near_guards(
    system: System, layout: RowLayout, phase: int, read: Reader, start: StepStart, step: Step
) -> SX:
    """Flag the guards that may reach zero in the step, so that the driver scans those alone."""
    trusted = casadi.fabs(start.size) <= read.fields("stride")[0]
    sides, flags = read(layout.watch), SX.zeros(system.guards.numel())
    firsts, lasts, strays = _along(system, "guards", system.guards, start, step)
    # Written by the gradient, these are shared by all affine guards of one height or distance.
    gradients = casadi.jacobian(system.guards, system.moving)
    changes = casadi.densify(gradients @ casadi.vertcat(start.size, step.end - start.state))
    affine_strays = casadi.densify(casadi.fabs(gradients[:, 1:]) @ step.stray)
    for index in system.possible_guards(phase):
        side = sides[index] if index < len(system.events) else 1.0
        if system.affine[index]:
            change, stray, reach, monotone = changes[index], affine_strays[index], _REACH, _MONOTONE
        else:
            change, stray = lasts[index] - firsts[index], strays[index]
            reach, monotone = _CURVED_REACH, _CURVED_MONOTONE
        # How much nearer to zero than at the end the guard may have been.
        nearer = SX(0)
        if not stray.is_zero():
            turns = casadi.logic_not(casadi.fabs(change) > monotone * stray)
            nearer = casadi.if_else(turns, reach * stray + casadi.fmax(side * change, 0), 0)
        clear = side * lasts[index] > nearer
        if not system.affine[index]:
            clear = casadi.logic_and(clear, trusted)
        flags[index] = casadi.logic_and(casadi.logic_not(clear), sides[index] < r.IGNORED)
    return flags


def _near_records(
    system: System, layout: RowLayout, read: Reader, start: StepStart, step: Step, tracked: SX
) -> tuple[SX, SX]:
    """Return tracked values at the end of the step, and flag those that may peak inside it."""
    maximum, minimum = read(layout.extreme("maximum")), read(layout.extreme("minimum"))
    first, last, stray = _along(system, "tracked", tracked, start, step)
    room = casadi.fmin(maximum - casadi.fmax(first, last), casadi.fmin(first, last) - minimum)
    steady = casadi.fabs(last - first) >= _MONOTONE * stray
    # A stray far below the tolerance still counts: it may be the foot of a narrow peak.
    return last, casadi.logic_not(casadi.logic_or(room >= _REACH * stray, steady))
