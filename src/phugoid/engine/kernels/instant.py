"""The kernels that work at one instant: the start, a reset, the gauge and the outputs."""

import math

import casadi
from casadi import SX

from phugoid.engine.codegen.emit import Kernel, Words
from phugoid.engine.driver import records as r
from phugoid.engine.kernels.reading import Formulas, Reader
from phugoid.engine.layout import RowLayout, sample_fields
from phugoid.engine.methods.base import largest
from phugoid.engine.structure import term_sizes
from phugoid.engine.system import System, column

# Rounding, in units of the last place, that a guard may gather; and in its time, of the step's.
_BLUR, _STEP_BLUR = 32 * r.EPSILON, 8
# The trial move that shows how the rates change lasts at most this share of the run.
_TRIAL_SPAN = 1e-6


def initial_kernel(system: System, layout: RowLayout) -> Kernel:
    """Work out the starting values and the arguments of tables. Keep the former if told to."""
    read, given = Reader(system, layout), system.variables.sx
    formulas = given if system.initial is None else system.initial
    values = system.equations.chained_starts(given, casadi.fabs(given) <= math.inf, formulas)
    arguments = casadi.substitute(system.arguments, given, values)
    kept = casadi.if_else(read.fields("starting")[0], values, given)
    return Kernel(read.reads, [(kept, layout.variables), (arguments, layout.locator("argument"))])


def reset_kernel(system: System, layout: RowLayout) -> Kernel:
    read = Reader(system, layout)
    writes: Words = []
    (firing,) = read.fields("firing")
    for index, old in enumerate(system.variables.sx.nonzeros()):
        value = old
        for event, reset in enumerate(system.resets):
            if not casadi.is_equal(reset[index], old):
                value = casadi.if_else(firing == event, reset[index], value)
        if value is not old:
            writes.append((value, layout.variables[index : index + 1]))
    return Kernel(read.reads, writes)


def observe_kernel(system: System, layout: RowLayout) -> Kernel:
    return Kernel(Reader(system, layout).reads, [(system.observed, layout.observed)])


def gauge_kernel(system: System, layout: RowLayout, phase: int, tracked: SX) -> Kernel:
    """Evaluate, at the present time and state, all that the driver needs at an event."""
    read = Reader(system, layout)
    step, sense, starting = read.fields("step", "sense", "starting")
    rates_at = Formulas("rates", system, system.rates[phase])
    rates = rates_at(system.time, system.states)
    slopes, pace = system.slopes(rates), _pace(system, layout, read, rates, rates_at)
    size = casadi.fabs(casadi.jacobian(system.guards, system.states)) @ casadi.fabs(system.states)
    curved = [index for index, straight in enumerate(system.affine) if not straight]
    # An outside cell's far edge is huge, and says nothing of the rounding of the argument.
    edgeless = casadi.substitute(system.guards, casadi.vec(system.edges), 0)
    size[curved, 0] = casadi.fmax(size[curved, 0], term_sizes(edgeless[curved, 0]))
    span = casadi.fabs(system.time) + _STEP_BLUR * casadi.fabs(step)
    blur = casadi.densify(_BLUR * (size + casadi.fabs(slopes) * span))
    return Kernel(
        read.reads,
        [
            (rates, layout.rate),
            (system.guards, layout.guard("value")),
            (sense * slopes, layout.guard("slope")),
            (casadi.if_else(blur < math.inf, blur, 0), layout.guard("blur")),
            (system.conditions, layout.guard("allowed")[: len(system.events)]),
            (system.arguments, layout.locator("argument")),
            (tracked, layout.extreme("value")),
            (_BLUR * term_sizes(tracked), layout.extreme("blur")),
        ],
        [(starting, [(pace, sample_fields("speed", "acceleration"))])],
    )


def _pace(system: System, layout: RowLayout, read: Reader, rates: SX, rates_at: Formulas) -> SX:
    """Return the largest first and second derivative of a state, in units of its tolerance."""
    rtol, until, sense = read.fields("rtol", "until", "sense")
    weights = 1 / (read(layout.atol) + rtol * casadi.fabs(system.states))
    speed, span = largest(rates * weights), casadi.fabs(until - system.time)
    lapse = casadi.fmin(_TRIAL_SPAN * span, 1 / (speed * casadi.sqrt(rtol)))
    later = rates_at(system.time + sense * lapse, system.states + sense * lapse * rates)
    return column([speed, largest((later - rates) * weights) / lapse])
