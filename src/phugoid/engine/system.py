"""`System`: a model with its control laws put in, and its tables turned into guards."""

import functools
import hashlib
from collections.abc import Iterable, Mapping
from typing import Any

import casadi
import numpy as np
from casadi import SX

from phugoid.engine.driver import records as r
from phugoid.engine.structure import (
    affine,
    can_hide_pulse,
    replace_time_switches,
    used_only_through,
)
from phugoid.errors import InputError, ModelError
from phugoid.math import Expression
from phugoid.model import STOP, Axis, Equations, Group, Locator, Lookup, Lookups, Table

_DIRECTIONS = {"falling": -1.0, "rising": 1.0, "either": 0.0}
_SWITCH_AXIS = Axis(np.zeros(1), ("hold", "hold"), steps=True)


def column(parts: Iterable[Any]) -> SX:
    return casadi.vertcat(SX(0, 1), *parts)


class System:
    """Everything that kernels are built from, as CasADi columns.

    Attributes
    ----------
    variables
        The states and modes, which resets change.
    reported
        The controls and outputs, whose formulas are in ``observed``.
    guards
        Those of the events, then the lower and upper edge of each locator's cell.
    resets, initial
        New values of the variables: for each event, and at the start (NaN to keep the given one).
    """

    def __init__(self, equations: Equations, laws: Mapping[str, Expression | Table]) -> None:
        self.equations, self.events = equations, equations.events
        self.time, self.states = equations.time, equations.states.sx
        self.moving = casadi.vertcat(self.time, self.states)
        self.variables = equations.variables
        self.reported = Group(
            "output", equations.controls.quantities + equations.outputs.quantities
        )
        self.visible = Group("quantity", self.variables.quantities + self.reported.quantities)
        self._known = Lookups(list(equations.lookups.locators), list(equations.lookups.lookups))
        self._symbols: dict[Locator | Lookup, set[int]] = {}
        self.steered = {equations.controls[name].quantity.name for name in laws}
        self._laws = self._control_laws(laws)

        self.rates = [
            replace_time_switches(self._steered(rates), self.time, self.states, self._switch)
            for rates in equations.rates.values()
        ]
        self.observed = self._steered(self.reported.sx)
        event_guards = self._steered(column(event.guard.sx for event in self.events))
        self.conditions = self._steered(
            column(1 if event.when is None else event.when.sx != 0 for event in self.events)
        )
        self.resets = [self._assigned(event.reset) for event in self.events]
        computed = np.isnan(self.variables.declared).any()
        self.initial = self._steered(equations.start_formulas) if computed else None

        everything = [*self.rates, self.observed, event_guards, self.conditions, *self.resets]
        everything += [] if self.initial is None else [self.initial]
        self.locators, self.lookups = self.needed_by(column(everything))
        self.arguments = self._steered(column(locator.argument for locator in self.locators))
        self.edges = SX.sym("edge", 2, len(self.locators))
        edge_guards = casadi.vertcat(
            self.arguments.T - self.edges[0, :], self.edges[1, :] - self.arguments.T
        )
        self.guards = casadi.vertcat(event_guards, casadi.vec(edge_guards))
        self.held = column(
            [
                equations.modes.sx,
                equations.parameters.sx,
                equations.controls.sx,
                *(locator.cell for locator in self.locators),
                *(lookup.coefficients for lookup in self.lookups),
                casadi.vec(self.edges),
            ]
        )
        self.affine = affine(self.guards, self.moving)
        self._everything = [*everything, self.guards]

    def __getstate__(self) -> dict[str, object]:
        # The hashes of symbols hold only in this process.
        return vars(self) | {"_symbols": {}}

    def _control_laws(self, laws: Mapping[str, Expression | Table]) -> tuple[SX, SX]:
        controls = self.equations.controls
        symbols = column(controls.sx[controls[name].span] for name in laws)
        formulas = column(
            (law.symbolic(self._known, Expression(self.time)) if isinstance(law, Table) else law).sx
            for law in laws.values()
        )
        self._laws = (SX(0, 1), SX(0, 1))
        arguments = column(locator.argument for locator in self.needed_by(formulas)[0])
        if laws and casadi.depends_on(casadi.vertcat(formulas, arguments), symbols):
            raise ModelError(
                "A formula in controls= uses a control that controls= also sets. Write it in "
                "terms of the time, states, modes and parameters."
            )
        return symbols, formulas

    def _steered(self, formulas: SX) -> SX:
        return casadi.substitute(formulas, *self._laws) if self._laws[0].numel() else formulas

    def _switch(self, argument: SX) -> SX:
        # The cell below zero has its origin at -1, and the one above at 0.
        return self._known.locator(argument, _SWITCH_AXIS).cell[0] + 1

    def _assigned(self, formulas: Mapping[str, Expression]) -> SX:
        values = SX(self.variables.sx)
        for name, formula in formulas.items():
            values[self.variables[name].span] = formula.sx
        return self._steered(values)

    def needed_by(self, formulas: SX) -> tuple[list[Locator], list[Lookup]]:
        """Return the locators and look-ups that formulas use, directly or through others."""
        found: set[Locator | Lookup] = set()
        while new := self._owners_in(formulas) - found:
            new |= {x for each in new if isinstance(each, Lookup) for x in each.locators}
            found |= new
            formulas = self._steered(column(x.argument for x in new if isinstance(x, Locator)))
        return (
            [locator for locator in self._known.locators if locator in found],
            [lookup for lookup in self._known.lookups if lookup in found],
        )

    def _owners_in(self, formulas: SX) -> set[Locator | Lookup]:
        known: list[Locator | Lookup] = [*self._known.locators, *self._known.lookups]
        if not known or formulas.is_constant():
            return set()
        for each in set(known).difference(self._symbols):
            own = each.cell if isinstance(each, Locator) else each.coefficients
            self._symbols[each] = {symbol.element_hash() for symbol in own.nonzeros()}
        used = {symbol.element_hash() for symbol in casadi.symvar(formulas)}
        return {each for each in known if not used.isdisjoint(self._symbols[each])}

    @functools.cached_property
    def fingerprint(self) -> str:
        """Equal for systems that differ only in numbers that are read at run time."""
        function = casadi.Function("system", [self.moving, self.held], self._everything)
        sizes = [self.variables.size, self.equations.parameters.size, len(self.locators)]
        phases = self.rules["phase"].tolist()  # a step looks only at the guards of its phase
        return hashlib.sha256(f"{sizes} {phases} {function.serialize()}".encode()).hexdigest()

    @functools.cached_property
    def may_pulse(self) -> bool:
        """Whether a rate, guard or output could hold a pulse that nothing announces."""
        return can_hide_pulse(column([*self.rates, self.guards, self.observed]), self.moving)

    @functools.cached_property
    def feels_kinks(self) -> bool:
        """Whether something may jump where a table only bends: its slope, or a switch on it."""
        sloped = [each for each in self.lookups if each.table.interpolation != "previous"]
        if not sloped:
            return False
        switches = self.arguments[[k for k, x in enumerate(self.locators) if x.axis.steps], 0]
        values = column(
            each.table.symbolic(self._known, *(Expression(x.argument) for x in each.locators)).sx
            for each in sloped
        )
        entries = column(each.coefficients for each in sloped)
        return casadi.depends_on(switches, entries) or not used_only_through(
            self._steered(values), entries, column(self._everything)
        )

    def slopes(self, rates: SX) -> SX:
        """Return the rates of change of the guards, given those of the states."""
        direction = casadi.vertcat(1, rates)
        return casadi.densify(casadi.jtimes(self.guards, self.moving, direction))

    def possible_guards(self, phase: int) -> list[int]:
        """Return the guards that the motion in a phase could bring to zero."""
        here = np.isin(self.rules["phase"], (r.STAY, phase))
        return np.flatnonzero(here & np.array(_depends(self.guards, self.moving), bool)).tolist()

    def formula(self, label: str) -> SX:
        """Return the formula of one scalar state, mode, control or output."""
        entry = self.visible[label]
        if entry.shape:
            raise InputError(
                f"{label!r} is a vector. Name one entry, as {entry.quantity.labels[0]!r}."
            )
        return casadi.vertcat(self.variables.sx, self.observed)[entry.start]

    @functools.cached_property
    def rules(self) -> np.ndarray:
        """The `records.RULE` of each guard."""
        rules = np.zeros(self.guards.numel(), r.RULE)
        rules["direction"], rules["phase"], rules["affine"] = -1.0, r.STAY, self.affine
        rules["timed"] = np.logical_not(_depends(self.guards, self.states))
        rules["steady_condition"][: len(self.events)] = np.logical_not(
            _depends(self.conditions, casadi.vertcat(self.moving, self._cell_symbols()))
        )
        phases = {name: index for index, name in enumerate(self.equations.rates)}
        places: dict[str | None, int] = {None: r.STAY, STOP: r.STOP}
        places.update(phases.items())
        slopes = casadi.horzcat(*map(self.slopes, self.rates))
        for index, (rule, event) in enumerate(zip(rules, self.events, strict=False)):
            rule["direction"] = _DIRECTIONS[event.direction]
            rule["phase"], rule["then"] = places[event.phase], places[event.then]
            rule["once"], rule["at_start"] = event.once, event.at_start
            targets = column(self.variables[name].quantity.expression.sx for name in event.reset)
            rule["resets"] = bool(event.reset)
            rule["looks_up"] = self._read_once[index].any()
            rule["steers"] = bool(event.reset) and casadi.depends_on(slopes[index, :], targets)
        return rules

    def _cell_symbols(self) -> SX:
        return column(lookup.coefficients for lookup in self.lookups)

    def relevance(self, tracked: SX) -> np.ndarray:
        """Return, by user and locator, whether its edges must be watched or it is only read.

        The users are the phases, then each event's reset, then each variable's starting formula.
        """
        table = np.full((len(self.rates), len(self.locators)), r.UNUSED)
        if not self.locators:
            return table
        moves, read = _depends(self.arguments, self.moving), self.needed_by(self.observed)[0]
        for phase, name in enumerate(self.equations.rates):
            here = [k for k, event in enumerate(self.events) if event.phase in (None, name)]
            used = column(
                [self.rates[phase], self.guards[here, 0], self.conditions[here, 0], tracked]
            )
            watched = self.needed_by(used)[0]
            for index, locator in enumerate(self.locators):
                if locator in watched or locator in read:
                    table[phase, index] = (
                        r.WATCHED if locator in watched and moves[index] else r.READ
                    )
        return np.vstack([table, self._read_once])

    @functools.cached_property
    def _read_once(self) -> np.ndarray:
        changes = (column(x.sx for x in event.reset.values()) for event in self.events)
        users = [
            *map(self._steered, changes),
            *([] if self.initial is None else self.initial.nonzeros()),
        ]
        table = np.full((len(users), len(self.locators)), r.UNUSED)
        for line, formulas in zip(table, users, strict=True):
            line[list(map(self.locators.index, self.needed_by(formulas)[0]))] = r.READ
        return table

    def tables_on(self, locator: int) -> list[Table]:
        users = (each for each in self.lookups if self.locators[locator] in each.locators)
        return list(dict.fromkeys(lookup.table for lookup in users))


def _depends(formulas: SX, symbols: SX) -> list[bool]:
    return [symbols.numel() > 0 and casadi.depends_on(x, symbols) for x in formulas.nonzeros()]
