"""`Model`: the one declaration of a vehicle's motion that every analysis reads."""

from collections.abc import Iterable, Mapping
from typing import get_args

import casadi
import numpy as np

from phugoid.errors import ModelError, suggestion, unknown_name
from phugoid.math import (
    ByName,
    Expression,
    Name,
    Symbol,
    ValueLike,
    as_expression,
    by_name,
    is_symbolic,
    name_of,
)
from phugoid.model.equations import Equations
from phugoid.model.quantities import (
    STOP,
    Bounds,
    Direction,
    Event,
    Kind,
    Quantity,
    as_numbers,
    check_range,
)
from phugoid.model.read_only import ReadOnly
from phugoid.model.tables import Interpolation, Lookups, OutsideRules, Table

_RESERVED_NAMES = ("time", "phase")


class _Scope:
    """Somewhere that events hold: one phase, or the whole model."""

    def event(
        self,
        name: str,
        guard: ValueLike,
        *,
        direction: Direction = "either",
        reset: ByName[ValueLike] | None = None,
        then: "str | Phase | None" = None,
        when: ValueLike | None = None,
        once: bool = False,
        at_start: bool = False,
    ) -> None:
        """Declare what happens when ``guard`` crosses zero.

        Parameters
        ----------
        direction
            Which crossings count: ``"falling"``, ``"rising"`` or ``"either"``.
        reset
            New values of states and modes, as formulas of the values just before.
        then
            ``"stop"``, or the phase to go on in. By default the phase stays.
        when
            A condition that must hold at the crossing.
        once
            Fire at most once in a run.
        at_start
            Also fire on entry, if the guard is already at or past zero.
        """
        model, phase = self._owners()
        if direction not in get_args(Direction):
            raise unknown_name("direction", direction, get_args(Direction))
        if any((known.name, known.phase) == (name, phase) for known in model._events):
            raise ModelError(f"There is already an event {name!r} here. Choose another name.")
        formula = model.checked(guard, f"The guard of {name!r}", ())
        if formula.sx.op() in _TRUTH_OPERATIONS:
            raise ModelError(
                f"The guard of {name!r} is a condition, which never crosses zero. Write "
                "`h - 10` with direction='falling' in place of `h < 10`; put conditions in when=."
            )
        condition = None if when is None else model.checked(when, f"when= of {name!r}", ())
        resets = model.assignments(reset or {}, ("state", "mode"), f"The reset of {name!r}")
        target = then.name if isinstance(then, Phase) else then
        model._events.append(
            Event(name, formula, direction, resets, target, condition, once, at_start, phase)
        )
        model.changed()

    def _owners(self) -> "tuple[Model, str | None]":
        raise NotImplementedError


_TRUTH_OPERATIONS = (
    casadi.OP_LT, casadi.OP_LE, casadi.OP_EQ, casadi.OP_NE,
    casadi.OP_AND, casadi.OP_OR, casadi.OP_NOT,
)  # fmt: skip


class Phase(_Scope):
    """A stretch of motion with its own rates and events; see `Model.phase`."""

    def __init__(self, model: "Model", name: str, rates: dict[str, Expression]) -> None:
        self.model = model
        self.name = name
        self._rates = rates

    @property
    def rates(self) -> Mapping[str, Expression]:
        """The formulas of the rates, by state. Read-only: see `set_rates`."""
        return ReadOnly(self._rates, "Change rates with phase.set_rates({name: formula}).")

    def set_rates(self, rates: ByName[ValueLike]) -> None:
        """Add or replace rates, as when a state is added to an existing model."""
        self._rates |= self.model.assignments(rates, ("state",), f"Phase {self.name!r}")
        self.model.changed()

    def _owners(self) -> "tuple[Model, str | None]":
        return self.model, self.name

    def __repr__(self) -> str:
        return f"Phase({self.name!r}, rates of {list(self.rates)})"


class Model(_Scope):
    """States, the rates at which they change, and the events that interrupt them.

    Declaring a quantity returns its symbol. A list as the value makes a vector. ``unit`` is a
    label, and converts nothing. ``bounds=(low, high)`` is the valid range of a value that a user
    or an analysis chooses; either end may be None.

    Attributes
    ----------
    coordinates
        Names of the outputs or states that a linear model of it takes as states, such as an
        aircraft's speed and angles in place of a quaternion. Empty means the states themselves.
    held
        Formulas that such a linear model keeps fixed, such as the quaternion's length.
    """

    def __init__(self, name: str = "model") -> None:
        self.name = name
        self.time: Expression = Symbol(Expression(casadi.SX.sym("time")), "time")
        self._quantities: dict[str, Quantity] = {}
        self._phases: dict[str, Phase] = {}
        self._events: list[Event] = []
        self._tables: dict[str, Table] = {}
        self.lookups = Lookups()
        self.coordinates: tuple[str, ...] = ()
        self.held: tuple[Expression, ...] = ()
        self._equations: Equations | None = None
        self._symbols: set[int] = set()

    @property
    def quantities(self) -> Mapping[str, Quantity]:
        """All that is declared but tables, by name. Read-only."""
        return ReadOnly(self._quantities, "Declare one with model.state, model.parameter or such.")

    @property
    def phases(self) -> Mapping[str, Phase]:
        """The phases by name, in the order declared. Read-only."""
        return ReadOnly(self._phases, "Declare one with model.phase.")

    @property
    def tables(self) -> Mapping[str, Table]:
        """The tables by name. Read-only."""
        return ReadOnly(self._tables, "Give a run other values with parameters={name: values}.")

    @property
    def events(self) -> tuple[Event, ...]:
        """The events of all phases, in the order declared."""
        return tuple(self._events)

    def state(
        self, name: str, value: ValueLike = 0.0, *, unit: str = "", bounds: Bounds | None = None
    ) -> Expression:
        """Declare an integrated quantity. It starts at a number, or a formula of parameters."""
        return self._declare(name, "state", value, unit, bounds)

    def mode(self, name: str, value: ValueLike = 0.0, *, unit: str = "") -> Expression:
        """Declare a discrete variable, which only resets change."""
        return self._declare(name, "mode", value, unit, None)

    def parameter(
        self, name: str, value: ValueLike, *, unit: str = "", bounds: Bounds | None = None
    ) -> Expression:
        """Declare a constant that can change from run to run without compiling again."""
        return self._declare(name, "parameter", value, unit, bounds)

    def control(
        self, name: str, value: ValueLike = 0.0, *, unit: str = "", bounds: Bounds | None = None
    ) -> Expression:
        """Declare an input. It keeps ``value`` unless a run gives ``controls=``."""
        return self._declare(name, "control", value, unit, bounds)

    def output(self, name: str, formula: ValueLike, *, unit: str = "") -> Expression:
        """Name a formula, so that runs report it."""
        self._claim(name)
        expression = Symbol(self.checked(formula, f"Output {name!r}"), name)
        low, value, high = (np.full(expression.shape, x) for x in (-np.inf, np.nan, np.inf))
        self._quantities[name] = Quantity(name, "output", expression, value, unit, low, high)
        return expression

    def table(
        self,
        name: str,
        axes: ValueLike,
        values: ValueLike,
        *,
        interpolation: Interpolation = "linear",
        outside: OutsideRules = "hold",
    ) -> Table:
        """Declare a function given on a grid, and return it.

        Parameters
        ----------
        axes
            Rising breakpoints, or a list of such lists.
        values
            One dimension for each axis. Further dimensions make the function return a vector.
            A run can replace them by name, like a parameter.
        interpolation
            ``"linear"``, ``"smooth"`` (a not-a-knot cubic spline) or ``"previous"`` (steps).
        outside
            Beyond the grid: ``"hold"`` the end value, ``"extrapolate"`` along a straight line, or
            fail with an ``"error"``. Also a list with one rule, or a (below, above) pair, an axis.
        """
        self._claim(name)
        self._tables[name] = Table(name, axes, values, interpolation, outside, self.lookups)
        return self._tables[name]

    def phase(self, name: str, rates: ByName[ValueLike]) -> Phase:
        """Declare rates by state name. A state left out is held. Runs start in the first phase."""
        if name in self._phases or name == STOP:
            raise ModelError(f"The phase name {name!r} is taken. Choose another.")
        phase = Phase(self, name, {})
        phase.set_rates(rates)
        self._phases[name] = phase
        return phase

    def __getitem__(self, key: Name) -> Expression:
        """Return the symbol of a quantity, or the formula of an output."""
        name = name_of(key)
        if name not in self._quantities:
            raise unknown_name(f"quantity in model {self.name!r}", name, self._quantities)
        return self._quantities[name].expression

    def copy(self, name: str | None = None) -> "Model":
        """Return a model with the same symbols, to extend without changing this one."""
        twin = Model(name or self.name)
        twin.time, twin.lookups = self.time, self.lookups
        twin._quantities, twin._tables = dict(self._quantities), dict(self._tables)
        twin._events = list(self._events)
        twin.coordinates, twin.held = self.coordinates, self.held
        twin._phases = {key: Phase(twin, key, dict(old.rates)) for key, old in self._phases.items()}
        return twin

    def without_phases(self, name: str, quantities: Iterable[Quantity]) -> "Model":
        """Return a copy that has no phases yet and only these quantities, to give other rates."""
        twin = Model.copy(self, name)
        twin._quantities = {quantity.name: quantity for quantity in quantities}
        twin._phases = {}
        twin.coordinates = ()
        return twin

    def redeclare(self, quantity: Quantity) -> None:
        """Replace the record of a declared quantity, as to give it another value or bounds."""
        self._quantities[quantity.name] = quantity
        self.changed()

    def replace_events(self, events: Iterable[Event]) -> None:
        """Replace all events with these."""
        self._events = list(events)
        self.changed()

    def equations(self) -> Equations:
        """Return the model as flat vectors, for analyses."""
        if self._equations is None:
            rates = {name: phase.rates for name, phase in self._phases.items()}
            self._equations = Equations(
                self.name,
                self.time,
                self._quantities,
                rates,
                self._events,
                self._tables,
                self.lookups,
            )
        return self._equations

    def changed(self) -> None:
        """Forget what was derived from the declarations."""
        self._equations = None

    def checked(
        self, value: ValueLike, role: str, shape: tuple[int, ...] | None = None
    ) -> Expression:
        """Convert a formula, and check its shape and that all its symbols are this model's."""
        formula = as_expression(value)
        if shape is not None and formula.shape != shape:
            wanted = f"shape {shape}" if shape else "a scalar"
            found = f"of shape {formula.shape}" if formula.shape else "a scalar"
            raise ModelError(f"{role} is {found}, but {wanted} is needed.")
        for symbol in casadi.symvar(formula.sx):
            if symbol.element_hash() not in self._symbols:
                self._gather_symbols()  # look-ups make symbols too, and a copy starts with none
            if symbol.element_hash() not in self._symbols:
                raise ModelError(
                    f"{role} uses {symbol.name()!r} of another model. Use the symbols that model "
                    f"{self.name!r} returned, or get them by name: model['name']."
                )
        return formula

    def _gather_symbols(self) -> None:
        own = [self.time.sx]
        own += [q.expression.sx for q in self._quantities.values() if q.kind != "output"]
        own += [locator.cell for locator in self.lookups.locators]
        own += [lookup.coefficients for lookup in self.lookups.lookups]
        self._symbols = {symbol.element_hash() for each in own for symbol in each.nonzeros()}

    def assignments(
        self, values: ByName[ValueLike], kinds: tuple[Kind, ...], role: str
    ) -> dict[str, Expression]:
        """Check formulas that are assigned, by name, to quantities of the given kinds."""
        allowed = {name: q for name, q in self._quantities.items() if q.kind in kinds}
        values = by_name(values)
        for name in values:
            if name not in allowed:
                raise ModelError(
                    f"{role} names {name!r}, which is not a {' or '.join(kinds)}. "
                    f"{suggestion(name, allowed)} Or declare it: model.state({name!r}, 0.0)."
                )
        return {
            name: self.checked(value, f"{role}: the formula for {name!r}", allowed[name].shape)
            for name, value in values.items()
        }

    def _declare(
        self, name: str, kind: Kind, value: ValueLike, unit: str, bounds: Bounds | None
    ) -> Expression:
        self._claim(name)
        formula = None
        if is_symbolic(value) and kind in ("state", "mode"):
            formula = self.checked(value, f"The starting value of {name!r}")
            numbers = np.full(formula.shape, np.nan)
        else:
            numbers = as_numbers(name, value).copy()
        low, high = (
            np.broadcast_to(as_numbers(name, default if limit is None else limit), numbers.shape)
            for limit, default in zip(bounds or (None, None), (-np.inf, np.inf), strict=True)
        )
        if formula is None:
            check_range(name, numbers, low, high)
        symbol = Symbol(Expression(casadi.SX.sym(name, numbers.size), numbers.shape), name)
        self._symbols.update(entry.element_hash() for entry in symbol.sx.nonzeros())
        self._quantities[name] = Quantity(name, kind, symbol, numbers, unit, low, high, formula)
        return symbol

    def _claim(self, name: str) -> None:
        if not isinstance(name, str) or not name:
            raise ModelError(f"A name must be text, as in model.state('h', 10.0), not {name!r}.")
        if name in self._quantities or name in self._tables or name in _RESERVED_NAMES:
            raise ModelError(f"The name {name!r} is taken in model {self.name!r}. Choose another.")
        self.changed()

    def _owners(self) -> "tuple[Model, str | None]":
        return self, None

    def __repr__(self) -> str:
        states = [name for name, quantity in self._quantities.items() if quantity.kind == "state"]
        return f"Model({self.name!r}, states={states}, phases={list(self._phases)})"
