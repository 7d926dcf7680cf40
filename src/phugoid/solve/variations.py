"""Extends a model with the derivatives of its motion, so that the engine flies both.

Between events the derivatives ``S`` of the states obey ``S' = (df/dx) S + df/dp``. An event whose
guard is ``g`` happens ``shift = -dg / g'`` later for each unit of ``p``, and over that time the
rates before it act in place of those after it: ``S`` gains ``(before - after) * shift``.

The rates after an event are known only once the engine has changed phase and table cells. So the
event's reset only notes the rates before it, and sets off a further event that settles the account.
Jumps of the rates at step tables and comparisons become events of the same kind.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import casadi
import numpy as np
from casadi import SX

from phugoid.engine import System, column
from phugoid.errors import InputError
from phugoid.math import Expression
from phugoid.model import MAX_STATES, Direction, Event, Locator, Lookups, Model
from phugoid.solve.rewriting import Switch, cut_at_switches, differentiable

PREFIX = "∂"
"""Starts every name that is added to the model."""

START, UNTIL = "start", "until"
# A guard within this share of the terms that it is made of is at zero, and has not jumped past it.
_AT_ZERO = 1e-9
# Events whose times agree to this share happen at one instant.
_ONE_INSTANT = 1e-12


@dataclass(frozen=True)
class _Jump:
    """Something that makes the rates jump.

    ``argument`` is what moves, and ``distance`` how far it is from the jump. The modes ``symbols``
    say which side the rates are on, and take the values ``present`` when ``guard`` fires.
    """

    guard: SX
    direction: Direction
    argument: SX
    distance: SX
    symbols: SX
    present: SX


class Variations:
    """A model with derivatives. Each column is multiplied by its entry of the mode ``∂scale``.

    Parameters
    ----------
    system
        The model's equations with the control laws put in.
    by
        Labels of what varies: parameters, constant controls, starting values, or the end times.
    of
        Names of the outputs whose derivatives are wanted.
    """

    def __init__(self, model: Model, system: System, by: Sequence[str], of: Sequence[str]) -> None:
        self._system, equations = system, system.equations
        self._count, self._size = len(by), equations.states.size
        if self._size * (len(by) + 1) > MAX_STATES:
            raise InputError(
                f"{len(by)} derivatives of {self._size} states pass the limit of {MAX_STATES} "
                "states in all. Ask for fewer at a time."
            )
        self.model = model.copy()
        self.model.lookups = Lookups(list(system.locators), list(system.lookups))
        self._inputs = equations.inputs
        self._symbols = casadi.vertcat(system.time, self._inputs.sx)
        self._declare(by)
        self._find_jumps()
        for phase, rates in zip(self.model.phases.values(), system.rates, strict=True):
            phase.set_rates(self._formulas(states=self._varied(rates, self._states)))
        self._add_events(by)
        self._add_outputs(of, self._rates if UNTIL in by else self._before)

    def _add(self, kind: str, name: str, rows: int = 1, columns: int = 1) -> SX:
        declared = getattr(self.model, kind)(PREFIX + name, np.zeros((rows, columns)))
        return casadi.reshape(declared.sx, columns, rows).T

    def _formulas(self, **matrices: Any) -> dict[str, Expression]:
        matrices = {name: casadi.densify(SX(matrix)) for name, matrix in matrices.items()}
        return {
            PREFIX + name: Expression(casadi.vec(matrix.T), matrix.shape)
            for name, matrix in matrices.items()
            if matrix.numel()
        }

    def _declare(self, by: Sequence[str]) -> None:
        system, count, size = self._system, self._count, self._size
        self._states = self._add("state", "states", size, count)
        self._scale = self._add("mode", "scale", 1, count)
        self._phase = self._add("mode", "phase")
        # Of the latest event: its time, its shift, the rates before it, and if it is unsettled.
        self._instant = self._add("mode", "instant")
        self._shift = self._add("mode", "shift", 1, count)
        self._before = self._add("mode", "before", size)
        self._owing = self._add("mode", "owing")
        # Of the run: which way time goes, and which starting values come from their formulas.
        self._sense = self._add("parameter", "sense")
        self._follows = self._add("parameter", "follows", system.variables.size)

        # A mode that only ever takes constants has no derivative, which saves much code.
        resets = casadi.horzcat(system.variables.sx, *system.resets)
        self._live = [
            row
            for row in range(size, system.variables.size)
            if system.variables.labels[row] in by
            or math.isnan(system.variables.declared[row])
            or not all(
                x.is_constant() or casadi.is_equal(x, resets[row, 0])
                for x in resets[row, :].nonzeros()
            )
        ]
        self._modes = self._add("mode", "modes", len(self._live), count)
        self._seeds = SX(self._symbols.numel(), count)
        for index, label in enumerate(by):
            if label != UNTIL or label in self._inputs:
                self._seeds[self._row(label), index] = self._scale[index]

    def _row(self, label: str) -> int:
        return 0 if label not in self._inputs else 1 + self._inputs[label].start

    def _direction(self, states: SX, modes: SX | None = None) -> SX:
        """Return the change of the time and of every quantity, for each column."""
        direction, rows = SX(self._seeds), self._variable_rows
        direction[[0, *rows], :] = SX(len(rows) + 1, self._count)
        direction[rows[: self._size], :] = states
        direction[[rows[row] for row in self._live], :] = self._modes if modes is None else modes
        return direction

    @property
    def _variable_rows(self) -> list[int]:
        return [self._row(label) for label in self._system.variables.labels]

    def _along(self, formulas: SX, direction: SX) -> SX:
        return casadi.densify(casadi.jtimes(differentiable(formulas), self._symbols, direction))

    def _varied(self, formulas: SX, states: SX) -> SX:
        return self._along(formulas, self._direction(states))

    def _rate(self, formulas: SX, rates: SX) -> SX:
        still = SX(self._symbols.numel() - 1 - self._size, 1)
        return self._along(formulas, casadi.vertcat(1, rates, still))

    def _blur(self, formula: SX, slope: SX) -> SX:
        """Return how far from zero rounding and the search for an event may leave a formula."""
        states = self._system.states
        terms = self._along(
            formula, SX(casadi.DM.eye(self._symbols.numel())[:, 1 : 1 + self._size])
        )
        size = casadi.fabs(terms) @ casadi.fabs(states) + casadi.fabs(slope * self._system.time)
        return _AT_ZERO * size + _ONE_INSTANT * casadi.fabs(slope)

    def _find_jumps(self) -> None:
        """Write the rates in force, in which whatever jumps is a mode that events keep current."""
        system = self._system
        formulas = column([*system.rates, system.guards[: len(system.events), 0]])
        steps = [
            locator
            for locator in system.needed_by(formulas)[0]
            if locator.axis.steps and casadi.depends_on(self._argument(locator), system.moving)
        ]
        cut, switches = cut_at_switches(formulas, system.moving)
        self._jumping = column(
            [locator.cell[0] for locator in steps]
            + [x.coefficients for x in system.lookups if set(x.locators) & set(steps)]
            + [symbol for switch in switches for symbol, _ in switch.parts]
        )
        self._sides = self._add("mode", "sides", self._jumping.numel())
        self._rates = SX.zeros(self._size)
        for phase in range(len(system.rates)):
            rates = self._tracked(cut[phase * self._size : (phase + 1) * self._size, 0])
            self._rates = (
                casadi.if_else(self._phase == phase, rates, self._rates) if phase else rates
            )
        self._jumps = [*map(self._edge, steps), *map(self._switch, switches)]
        owed = casadi.if_else(self._owing, self._before - self._rates, 0)
        self._settled = self._states + owed @ self._shift

    def _tracked(self, formula: SX) -> SX:
        return casadi.substitute(formula, self._jumping, self._sides)

    def _argument(self, locator: Locator) -> SX:
        return self._system.arguments[self._system.locators.index(locator)]

    def _edge(self, locator: Locator) -> _Jump:
        origin, width, argument = locator.cell[0], locator.cell[1], self._argument(locator)
        present = column(
            [origin, *(x.coefficients for x in self._system.lookups if locator in x.locators)]
        )
        distance = casadi.fmin(
            casadi.fabs(argument - origin), casadi.fabs(argument - origin - width)
        )
        moved = (origin != self._tracked(origin)) - 0.5
        return _Jump(moved, "rising", argument, distance, self._tracked(present), present)

    def _switch(self, switch: Switch) -> _Jump:
        argument = switch.argument
        slope = self._rate(argument, self._rates)
        nudge = self._sense * casadi.sign(slope) * self._blur(argument, slope)
        soon = argument + casadi.if_else(casadi.fabs(nudge) < math.inf, nudge, 0)
        symbols = self._tracked(column(symbol for symbol, _ in switch.parts))
        present = column(value(soon) for _, value in switch.parts)
        return _Jump(switch.guard, "either", argument, switch.guard, symbols, present)

    def _sides_after(self, *jumps: _Jump) -> SX:
        sides = self._sides
        place = {symbol.element_hash(): k for k, symbol in enumerate(sides.nonzeros())}
        updated = SX(sides)
        for jump in jumps:
            updated[[place[x.element_hash()] for x in jump.symbols.nonzeros()]] = jump.present
        return updated

    def _event_shift(self, guard: SX, distance: SX) -> SX:
        """Return the derivatives of an event's time.

        An event that a reset or the start has set off, with its guard past zero or at rest,
        happens when its cause does.
        """
        time, slope = self._system.time, self._rate(guard, self._rates)
        crossing = casadi.logic_and(slope != 0, casadi.fabs(distance) <= self._blur(guard, slope))
        later = casadi.fabs(time - self._instant) > _ONE_INSTANT * casadi.fabs(time)
        change = self._varied(guard, self._settled)
        own = casadi.if_else(change != 0, -change / slope, 0)
        return casadi.if_else(casadi.logic_or(later, crossing), own, self._shift)

    def _carried(self, values: SX, direction: SX, rates: SX, shift: SX) -> dict[str, Expression]:
        """Return the reset of the derivatives that goes with new ``values`` of the variables."""
        change, drift = self._along(values, direction), self._rate(values, rates)
        return self._formulas(
            states=change[: self._size, :],
            before=drift[: self._size, 0],
            modes=change[self._live, :] + drift[self._live, 0] @ shift,
            shift=shift,
            owing=1,
            instant=self._system.time,
        )

    def _start(self, by: Sequence[str]) -> dict[str, Expression]:
        """Seed the columns. Each is scaled to its quantity, so that ``atol`` suits it."""
        system, rows = self._system, self._variable_rows
        values, seeds = system.variables.sx, self._seeds[rows, :]
        direction = self._direction(seeds[: self._size, :], seeds[self._live, :])
        # A computed start can be varied by itself as well, and those computed from it then follow.
        offsets = SX.sym("offset", values.numel())
        if system.initial is not None:
            given = casadi.logic_not(self._follows)
            values = system.equations.chained_starts(values, given, system.initial + offsets)
        own = casadi.densify(casadi.jtimes(differentiable(values), offsets, seeds))
        values, own = (casadi.substitute(x, offsets, 0) for x in (values, own))
        reset = self._carried(values, direction, SX(self._size, 1), self._seeds[0, :])
        if system.initial is not None:
            extras = self._formulas(states=own[: self._size, :], modes=own[self._live, :])
            reset |= {name: reset[name] + extra for name, extra in extras.items()}
        sizes = casadi.fabs(self._symbols[[*map(self._row, by)]]).T
        scale = casadi.if_else(sizes < math.inf, casadi.fmax(sizes, 1), 1)
        reset |= self._formulas(scale=self._scale, sides=self._sides_after(*self._jumps))
        return {
            name: Expression(casadi.substitute(x.sx, self._scale, scale), x.shape)
            for name, x in reset.items()
        }

    def _add_events(self, by: Sequence[str]) -> None:
        model, system = self.model, self._system
        model.replace_events([])
        model.event(
            PREFIX + START, 1.0, direction="rising", reset=self._start(by), at_start=True, once=True
        )
        direction = self._direction(self._settled)
        for number, jump in enumerate(self._jumps):
            shift = self._event_shift(jump.argument, jump.distance)
            reset = self._carried(system.variables.sx, direction, self._rates, shift)
            reset |= self._formulas(sides=self._sides_after(jump))
            model.event(
                f"{PREFIX}jump {number} of the rates",
                Expression(jump.guard),
                direction=jump.direction,
                reset=reset,
            )
        sides = self._sides_after(*self._jumps)
        states, rates = (
            casadi.substitute(x, self._sides, sides) for x in (self._settled, self._rates)
        )
        reset = self._formulas(states=states, before=rates, sides=sides, owing=0)
        model.event(
            PREFIX + "settle", Expression(self._owing - 0.5), direction="rising", reset=reset
        )
        names = list(dict.fromkeys(event.name for event in system.events))
        firsts = {name: self._add("mode", f"first {name}", 1, self._count + 1) for name in names}
        extended = [self._extended(k, firsts[x.name]) for k, x in enumerate(system.events)]
        model.replace_events([*model.events, *extended])

    def _extended(self, index: int, first: SX) -> Event:
        """Return a declared event with the derivatives added to its reset.

        ``first`` keeps the shift of its first firing, and then a one.
        """
        system, phases = self._system, list(self.model.phases)
        event, guard = system.events[index], system.guards[index]
        shift = self._event_shift(guard, guard)
        # Declared events come after the one that settles, so nothing is owed.
        shift = casadi.substitute(shift, self._owing, SX(0))
        reset = self._carried(
            system.resets[index], self._direction(self._states), self._rates, shift
        )
        kept = casadi.if_else(first[-1], first, casadi.horzcat(shift, 1))
        reset |= self._formulas(**{f"first {event.name}": kept})
        if event.then in phases:
            reset |= self._formulas(phase=phases.index(event.then))
        return replace(event, reset={**event.reset, **reset})

    def _add_outputs(self, names: Sequence[str], rates: SX) -> None:
        """For each name, give its columns at a fixed time, then its rate at the end."""
        system = self._system
        visible = system.visible
        formulas = casadi.vertcat(system.variables.sx, system.observed)
        for name in names:
            formula = formulas[visible[name].span]
            both = casadi.horzcat(self._varied(formula, self._states), self._rate(formula, rates))
            shape = (*visible[name].shape, self._count + 1)
            self.model.output(f"{PREFIX}of {name}", Expression(casadi.vec(both.T), shape))
