"""`System`: a model with its control laws put in, and its tables turned into guards."""

import functools
import hashlib
from collections.abc import Iterable, Mapping
from typing import Any

import casadi
import numpy as np
from casadi import SX
from numpy.typing import NDArray

from phugoid.engine.driver import codes, records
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
# A switch in time is treated as a table with one grid point, at zero, and a step there.
_SWITCH_AXIS = Axis(np.zeros(1), ("hold", "hold"), steps=True)


def column(parts: Iterable[Any]) -> SX:
    """Stack CasADi columns or numbers, of which there may be none."""
    return casadi.vertcat(SX(0, 1), *parts)


class System:
    """Everything that kernels are built from, as CasADi columns with the control laws put in.

    Parameters
    ----------
    equations
        The model.
    laws
        For some controls, by name: a formula, or a table of time.

    Attributes
    ----------
    time, states, moving
        The symbols that change within a step; ``moving`` is the other two together.
    step_constants
        All other symbols: modes, parameters, controls, and what describes each table's cell.
    variables
        The `Group` of the states and modes, which resets change.
    reported, observed
        The `Group` of the controls and outputs, and their formulas.
    visible
        The `Group` of all that a result shows: ``variables``, then ``reported``.
    steered
        The names of the controls that have a law.
    rates
        A column for each phase.
    guards
        Those of the events, then the lower and upper edge of each locator's cell.
    affine
        For each guard, whether it is a straight-line function of ``moving``.
    conditions
        For each event, 1 where its ``when`` holds.
    resets
        For each event, the new values of all ``variables``.
    initial
        The formulas that ``variables`` start at, with NaN for the others; None if there are none.
    locators, lookups
        Those that any formula needs, with a locator for each switch in time.
    arguments, edges
        Each locator's argument, and a column of two symbols for the edges of its cell.
    """

    def __init__(self, equations: Equations, laws: Mapping[str, Expression | Table]) -> None:
        self.equations = equations
        self.events = equations.events
        self.time = equations.time
        self.states = equations.states.sx
        self.moving = casadi.vertcat(self.time, self.states)
        self.variables = equations.variables
        self.reported = Group(
            "output", equations.controls.quantities + equations.outputs.quantities
        )
        self.visible = Group("quantity", self.variables.quantities + self.reported.quantities)
        # A copy, since laws and switches add look-ups that are not the model's.
        self._known = Lookups(list(equations.lookups.locators), list(equations.lookups.lookups))
        self._symbol_hashes: dict[Locator | Lookup, set[int]] = {}
        self.steered = {equations.controls[name].quantity.name for name in laws}
        self._law_symbols = SX(0, 1)
        self._law_formulas = SX(0, 1)
        self._set_laws(laws)

        self.rates = [
            replace_time_switches(self._with_laws(rates), self.time, self.states, self._switch)
            for rates in equations.rates.values()
        ]
        self.observed = self._with_laws(self.reported.sx)
        event_guards = self._with_laws(column(event.guard.sx for event in self.events))
        self.conditions = self._with_laws(
            column(1 if event.when is None else event.when.sx != 0 for event in self.events)
        )
        self.resets = [self._after_reset(event.reset) for event in self.events]
        formulas = [*self.rates, self.observed, event_guards, self.conditions, *self.resets]
        self.initial: SX | None = None
        if np.isnan(self.variables.declared).any():
            self.initial = self._with_laws(equations.start_formulas)
            formulas.append(self.initial)

        self.locators, self.lookups = self.needed_by(column(formulas))
        self.arguments = self._with_laws(column(locator.argument for locator in self.locators))
        self.edges = SX.sym("edge", 2, len(self.locators))
        above_lower_edges = self.arguments.T - self.edges[0, :]
        below_upper_edges = self.edges[1, :] - self.arguments.T
        edge_guards = casadi.vec(casadi.vertcat(above_lower_edges, below_upper_edges))
        self.guards = casadi.vertcat(event_guards, edge_guards)
        self.step_constants = column(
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
        self._all_formulas = [*formulas, self.guards]

    def __getstate__(self) -> dict[str, object]:
        # The hashes of symbols hold only in this process.
        return vars(self) | {"_symbol_hashes": {}}

    def _set_laws(self, laws: Mapping[str, Expression | Table]) -> None:
        """Check the laws, and have `_with_laws` put them in from here on."""
        if not laws:
            return
        controls = self.equations.controls
        symbols = column(controls.sx[controls[name].span] for name in laws)
        time = Expression(self.time)
        formulas = column(
            law.symbolic(self._known, time).sx if isinstance(law, Table) else law.sx
            for law in laws.values()
        )
        locators, _ = self.needed_by(formulas)
        arguments = column(locator.argument for locator in locators)
        if casadi.depends_on(casadi.vertcat(formulas, arguments), symbols):
            raise ModelError(
                "A formula in controls= uses a control that controls= also sets. Write it in "
                "terms of the time, states, modes and parameters."
            )
        self._law_symbols = symbols
        self._law_formulas = formulas

    def _with_laws(self, formulas: SX) -> SX:
        if not self._law_symbols.numel():
            return formulas
        return casadi.substitute(formulas, self._law_symbols, self._law_formulas)

    def _switch(self, argument: SX) -> SX:
        """Return what is 1 where ``argument >= 0`` and else 0, and changes only between steps."""
        # The cell below zero has its origin at -1, and the one above at 0.
        origin = self._known.locator(argument, _SWITCH_AXIS).cell[0]
        return origin + 1

    def _after_reset(self, reset: Mapping[str, Expression]) -> SX:
        values = SX(self.variables.sx)
        for name, formula in reset.items():
            values[self.variables[name].span] = formula.sx
        return self._with_laws(values)

    def needed_by(self, formulas: SX) -> tuple[list[Locator], list[Lookup]]:
        """Return the locators and look-ups that formulas use, directly or through others."""
        found: set[Locator | Lookup] = set()
        while new := self._used_directly_by(formulas) - found:
            for lookup in [each for each in new if isinstance(each, Lookup)]:
                new.update(lookup.locators)
            found |= new
            formulas = self._with_laws(column(x.argument for x in new if isinstance(x, Locator)))
        return (
            [locator for locator in self._known.locators if locator in found],
            [lookup for lookup in self._known.lookups if lookup in found],
        )

    def _used_directly_by(self, formulas: SX) -> set[Locator | Lookup]:
        """Return the locators and look-ups whose own symbols occur in formulas."""
        known: list[Locator | Lookup] = [*self._known.locators, *self._known.lookups]
        if not known or formulas.is_constant():
            return set()
        for each in set(known).difference(self._symbol_hashes):
            own = each.cell if isinstance(each, Locator) else each.coefficients
            self._symbol_hashes[each] = {symbol.element_hash() for symbol in own.nonzeros()}
        used = {symbol.element_hash() for symbol in casadi.symvar(formulas)}
        return {each for each in known if not used.isdisjoint(self._symbol_hashes[each])}

    def uses_tables(self, formulas: SX) -> bool:
        """Say whether formulas need any locator."""
        return bool(self._locator_mask(formulas).any())

    def _locator_mask(self, formulas: SX) -> NDArray[np.bool_]:
        """Say for each of ``locators`` whether formulas need it."""
        needed, _ = self.needed_by(formulas)
        return np.array([locator in needed for locator in self.locators], bool)

    def tables_on(self, locator: int) -> list[Table]:
        """Return the tables that use a locator; none if it is a switch in time."""
        users = (each for each in self.lookups if self.locators[locator] in each.locators)
        return list(dict.fromkeys(lookup.table for lookup in users))

    def formula(self, label: str) -> SX:
        """Return the formula of one scalar state, mode, control or output."""
        entry = self.visible[label]
        if entry.shape:
            raise InputError(
                f"{label!r} is a vector. Name one entry, as {entry.quantity.labels[0]!r}."
            )
        return casadi.vertcat(self.variables.sx, self.observed)[entry.start]

    def slopes(self, rates: SX) -> SX:
        """Return the rates of change of the guards, given those of the states."""
        direction = casadi.vertcat(1, rates)
        return casadi.densify(casadi.jtimes(self.guards, self.moving, direction))

    def possible_guards(self, phase: int) -> list[int]:
        """Return the guards that the motion in a phase could bring to zero."""
        in_phase = np.isin(self.declarations["phase"], (codes.EVERY_PHASE, phase))
        return np.flatnonzero(in_phase & _depend(self.guards, self.moving)).tolist()

    @functools.cached_property
    def fingerprint(self) -> str:
        """Equal for systems that differ only in numbers that are read at run time."""
        inputs = [self.moving, self.step_constants]
        function = casadi.Function("system", inputs, self._all_formulas)
        sizes = [self.variables.size, self.equations.parameters.size, len(self.locators)]
        phases = self.declarations["phase"].tolist()  # a step looks only at its phase's guards
        return hashlib.sha256(f"{sizes} {phases} {function.serialize()}".encode()).hexdigest()

    @functools.cached_property
    def may_hide_pulse(self) -> bool:
        """Whether a rate, guard or output could hold a pulse that nothing announces."""
        return can_hide_pulse(column([*self.rates, self.guards, self.observed]), self.moving)

    @functools.cached_property
    def jumps_at_kinks(self) -> bool:
        """Whether something may jump where a table is continuous: its slope, or a switch on it."""
        continuous = [each for each in self.lookups if each.table.interpolation != "previous"]
        if not continuous:
            return False
        stepwise = [index for index, locator in enumerate(self.locators) if locator.axis.steps]
        values = column(
            each.table.symbolic(self._known, *(Expression(x.argument) for x in each.locators)).sx
            for each in continuous
        )
        coefficients = column(each.coefficients for each in continuous)
        if casadi.depends_on(self.arguments[stepwise, 0], coefficients):
            return True
        # A formula that gets at the coefficients other than by the table's value uses its slope.
        formulas = column(self._all_formulas)
        return not used_only_through(self._with_laws(values), coefficients, formulas)

    @functools.cached_property
    def declarations(self) -> np.ndarray:
        """The `records.DeclarationRecord` of each guard."""
        declarations = np.zeros(self.guards.numel(), records.DECLARATION)
        declarations["affine"] = self.affine
        declarations["time_only"] = ~_depend(self.guards, self.states)

        edges = declarations[len(self.events) :]
        edges["direction"] = _DIRECTIONS["falling"]
        edges["phase"] = codes.EVERY_PHASE

        events = declarations[: len(self.events)]
        coefficients = column(lookup.coefficients for lookup in self.lookups)
        changing = casadi.vertcat(self.moving, coefficients)
        events["steady_condition"] = ~_depend(self.conditions, changing)
        phases = {name: index for index, name in enumerate(self.equations.rates)}
        targets: dict[str | None, int] = {None: codes.STAY, STOP: codes.STOP}
        targets.update(phases.items())
        slopes_by_phase = casadi.horzcat(*map(self.slopes, self.rates))
        for index, (record, event) in enumerate(zip(events, self.events, strict=True)):
            record["direction"] = _DIRECTIONS[event.direction]
            record["phase"] = codes.EVERY_PHASE if event.phase is None else phases[event.phase]
            record["then"] = targets[event.then]
            record["once"] = event.once
            record["at_start"] = event.at_start
            if event.reset:
                reset = column(self.variables[name].quantity.expression.sx for name in event.reset)
                record["has_reset"] = True
                record["reset_uses_tables"] = (self._instant_uses[index] != codes.UNUSED).any()
                record["reset_changes_slope"] = casadi.depends_on(slopes_by_phase[index, :], reset)
        return declarations

    def locator_uses(self, tracked: SX) -> NDArray[np.int64]:
        """Return, by user and locator, whether it is UNUSED, only READ, or WATCHED by steps.

        The users are the phases, then each event's reset, then each variable's starting formula.
        ``tracked`` holds the formulas whose extremes are wanted.
        """
        uses = np.full((len(self.rates), len(self.locators)), codes.UNUSED, np.int64)
        if not self.locators:
            return uses
        argument_moves = _depend(self.arguments, self.moving)
        in_outputs = self._locator_mask(self.observed)
        for phase, name in enumerate(self.equations.rates):
            events = [k for k, event in enumerate(self.events) if event.phase in (None, name)]
            formulas = [self.rates[phase], self.guards[events, 0], self.conditions[events, 0]]
            in_steps = self._locator_mask(column([*formulas, tracked]))
            uses[phase, in_steps | in_outputs] = codes.READ
            uses[phase, in_steps & argument_moves] = codes.WATCHED
        return np.vstack([uses, self._instant_uses])

    @functools.cached_property
    def _instant_uses(self) -> NDArray[np.int64]:
        """The lines of `locator_uses` for the resets and the starting formulas."""
        users = [
            self._with_laws(column(formula.sx for formula in event.reset.values()))
            for event in self.events
        ]
        if self.initial is not None:
            users += self.initial.nonzeros()
        uses = np.full((len(users), len(self.locators)), codes.UNUSED, np.int64)
        for line, formulas in zip(uses, users, strict=True):
            line[self._locator_mask(formulas)] = codes.READ
        return uses


def _depend(formulas: SX, symbols: SX) -> NDArray[np.bool_]:
    """Say for each formula whether it depends on any of the symbols."""
    found = [symbols.numel() > 0 and casadi.depends_on(x, symbols) for x in formulas.nonzeros()]
    return np.array(found, bool)
