"""`Model`: the one declaration of a vehicle's motion that every analysis reads."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self, get_args

import casadi

from phugoid.errors import ModelError, unknown_name
from phugoid.math import ByName, Expression, Name, ValueLike, names_of
from phugoid.model.declarations import Declarations, DerivedData
from phugoid.model.equations import Equations
from phugoid.model.quantities import STOP, Direction, Event, Quantity
from phugoid.model.read_only import ReadOnly

# A formula that ends in one of these is a condition: it is only ever one or zero.
_TRUTH_OPERATIONS = (
    casadi.OP_LT,
    casadi.OP_LE,
    casadi.OP_EQ,
    casadi.OP_NE,
    casadi.OP_AND,
    casadi.OP_OR,
    casadi.OP_NOT,
)


class _EventScope:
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

        On a phase it holds in that phase, and on the model in all. Events that fall together fire
        in the order declared.

        Parameters
        ----------
        name
            What runs report it as. Events of different phases may have the same.
        guard
            A scalar formula, not a condition: ``h - 10`` in place of ``h < 10``.
        direction
            Which crossings count: ``"falling"``, ``"rising"`` or ``"either"``.
        reset
            New values of states and modes, by name or symbol, as formulas of those just before.
        then
            ``"stop"``, or the phase to go on in, or its name. By default the phase stays.
        when
            A condition that must hold at the crossing.
        once
            Fire at most once in a run.
        at_start
            Also fire on entry, if the guard is already at or past zero.

        Examples
        --------
        >>> from phugoid import Model
        >>> ball = Model()
        >>> h = ball.state("h", 10.0)
        >>> v = ball.state("v", 0.0)
        >>> ball.event("bounce", h, direction="falling", reset={v: -0.8 * v})
        >>> list(ball.events[0].reset)
        ['v']
        """
        model, phase = self._model_and_phase()
        if direction not in get_args(Direction):
            raise unknown_name("direction", direction, get_args(Direction))
        if any(known.name == name and known.phase == phase for known in model._events):
            raise ModelError(f"There is already an event {name!r} here. Choose another name.")
        formula = model.checked(guard, f"The guard of {name!r}", ())
        if formula.sx.op() in _TRUTH_OPERATIONS:
            raise ModelError(
                f"The guard of {name!r} is a condition, which never crosses zero. Write "
                "`h - 10` with direction='falling' in place of `h < 10`; put conditions in when=."
            )
        condition = None if when is None else model.checked(when, f"when= of {name!r}", ())
        role = f"The reset of {name!r}"
        event = Event(
            name=name,
            guard=formula,
            direction=direction,
            reset=model._checked_assignments(reset or {}, ("state", "mode"), role),
            then=then.name if isinstance(then, Phase) else then,
            when=condition,
            once=once,
            at_start=at_start,
            phase=phase,
        )
        model._events.append(event)
        model.changed()

    def _model_and_phase(self) -> "tuple[Model, str | None]":
        """Return the model that keeps the events, and the name of their phase; None for all."""
        raise NotImplementedError


class Phase(_EventScope):
    """A stretch of motion with its own rates and events; see `Model.phase`.

    Attributes
    ----------
    model, name, rates
        As declared. All are read-only.
    """

    def __init__(self, model: "Model", name: str, rates: dict[str, Expression]) -> None:
        self._model = model
        self._name = name
        self._rates = rates

    @property
    def model(self) -> "Model":
        """The `Model` that it belongs to."""
        return self._model

    @property
    def name(self) -> str:
        """As declared. Read-only, since events refer to it."""
        return self._name

    @property
    def rates(self) -> Mapping[str, Expression]:
        """The formulas of the rates, by a state's name or symbol. Read-only: see `set_rates`."""
        return ReadOnly(self._rates, "Change rates with phase.set_rates({name: formula}).")

    def set_rates(self, rates: ByName[ValueLike]) -> None:
        """Add or replace rates, as when a state is added to an existing model.

        Parameters
        ----------
        rates
            Formulas by a state's name or symbol, each in that state's shape and unit per second.

        Examples
        --------
        >>> from phugoid import Model
        >>> model = Model()
        >>> fall = model.phase("fall", rates={model.state("v"): -9.81})
        >>> fall.set_rates({model.state("h", 10.0): model["v"]})
        >>> fall
        Phase('fall', rates of ['v', 'h'])
        """
        self._rates |= self.model._checked_assignments(rates, ("state",), f"Phase {self.name!r}")
        self.model.changed()

    def _model_and_phase(self) -> "tuple[Model, str | None]":
        return self.model, self.name

    def __repr__(self) -> str:
        return f"Phase({self.name!r}, rates of {list(self.rates)})"


class LinearSource(NamedTuple):
    """See `Model.for_linear_model`."""

    model: "Model"
    disturbances: tuple[str, ...]


class Model(Declarations, _EventScope):
    """States, the rates at which they change, and the events that interrupt them.

    Declare quantities with `state`, `parameter`, `control`, `mode`, `output` and `table`. Each
    returns a symbol for use in formulas, and ``model["name"]`` returns it again. Then give the
    rates with `phase`, and what interrupts them with `event`.

    A model may grow after it has run. What it shows of itself is read-only, except for `name`,
    `coordinates` and `held`. It can be copied and pickled; pickle formulas of its symbols together
    with it, and they belong to the loaded model.

    Parameters
    ----------
    name
        What messages and results call it.

    Examples
    --------
    A drop from 80 m takes ``sqrt(2 h / g)``:

    >>> from phugoid import simulate
    >>> drop = Model("drop")
    >>> g = drop.parameter("g", 10.0, unit="m/s²")
    >>> h = drop.state("h", 80.0, unit="m")
    >>> v = drop.state("v", 0.0, unit="m/s")
    >>> fall = drop.phase("fall", rates={h: v, v: -g})
    >>> fall.event("ground", h, direction="falling", then="stop")
    >>> round(simulate(drop, until=10.0).end_time, 6)
    4.0
    """

    def __init__(self, name: str = "model") -> None:
        super().__init__(name)
        self._phases: dict[str, Phase] = {}
        self._events: list[Event] = []
        self._coordinates: tuple[str, ...] = ()
        self._held: tuple[Expression, ...] = ()

    @property
    def phases(self) -> Mapping[str, Phase]:
        """The phases by name, in the order declared. Read-only."""
        return ReadOnly(self._phases, "Declare one with model.phase.")

    @property
    def events(self) -> tuple[Event, ...]:
        """The events of all phases, in the order declared."""
        return tuple(self._events)

    @property
    def coordinates(self) -> tuple[str, ...]:
        """Names of the outputs or states that a linear model of it takes as states.

        An aircraft has its speed and angles here, in place of a quaternion. Empty means the states
        themselves. Assign names or symbols to it.
        """
        return self._coordinates

    @coordinates.setter
    def coordinates(self, quantities: Name | Iterable[Name]) -> None:
        self._coordinates = tuple(names_of(quantities))
        self.changed()

    @property
    def held(self) -> tuple[Expression, ...]:
        """Formulas that a linear model in `coordinates` keeps fixed, such as a quaternion's length.

        Assign formulas, symbols or names to it.
        """
        return self._held

    @held.setter
    def held(self, given: Name | Iterable[Name | ValueLike]) -> None:
        entries = [given] if isinstance(given, str | Expression) else given
        formulas = [self[entry] if isinstance(entry, str) else entry for entry in entries]
        self._held = tuple(self.checked(formula, "A held formula") for formula in formulas)
        self.changed()

    def phase(self, name: str, rates: ByName[ValueLike]) -> Phase:
        """Declare rates by state name. A state left out is held. Runs start in the first phase.

        Parameters
        ----------
        name
            Any text but ``"stop"`` and the name of another phase.
        rates
            Formulas by a state's name or symbol, each in that state's shape and unit per second.

        Returns
        -------
        Phase
            Declare on it the events that hold only in this phase.

        Examples
        --------
        >>> model = Model()
        >>> v = model.state("v")
        >>> model.phase("fall", rates={v: -9.81 - 0.3 * v * abs(v)})
        Phase('fall', rates of ['v'])
        """
        if name in self._phases or name == STOP:
            raise ModelError(f"The phase name {name!r} is taken. Choose another.")
        phase = Phase(self, name, {})
        phase.set_rates(rates)
        self._phases[name] = phase
        return phase

    def replace_events(self, events: Iterable[Event]) -> None:
        """Replace all events with these.

        Parameters
        ----------
        events
            Taken from `events`, or made from those by `dataclasses.replace`. They are not checked.
        """
        self._events = list(events)
        self.changed()

    def equations(self) -> Equations:
        """Return the model as flat vectors, for analyses.

        Returns
        -------
        Equations
            A snapshot, which is the same object until the model changes.

        Raises
        ------
        ModelError
            If the model has no phase or over 1000 states, or an event leads to an unknown phase.
        """
        derived = self._derived
        if derived.equations is None:
            derived.equations = Equations(
                name=self._name,
                time=self._time,
                quantities=self._quantities,
                rates={name: phase.rates for name, phase in self._phases.items()},
                events=self._events,
                tables=self._tables,
                lookups=self._lookups,
            )
        return derived.equations

    def copy(self, name: str | None = None) -> "Model":
        """Return a model with the same symbols, to extend without changing this one.

        Parameters
        ----------
        name
            That of the copy; by default the same.

        Returns
        -------
        Model
            Formulas of this model's symbols and tables hold in it too.

        Examples
        --------
        >>> model = Model("plain")
        >>> v = model.state("v")
        >>> twin = model.copy("extended")
        >>> energy = twin.output("energy", v * v / 2)
        >>> list(model.quantities), list(twin.quantities)
        (['v'], ['v', 'energy'])
        """
        twin = Model(name or self._name)
        twin._take_declarations(self)
        return twin

    def for_linear_model(self, inputs: Iterable[str], *, same_symbols: bool) -> "LinearSource":
        """Return what `phugoid.stability.linearize` differentiates. A subclass may override it.

        An aircraft holds its turbulence still here, and offers gusts as inputs.

        Parameters
        ----------
        inputs
            The names of the inputs that were asked for.
        same_symbols
            Whether formulas of this model's symbols must hold in the result.

        Returns
        -------
        tuple
            A ``model``, by default this one. And its ``disturbances``: the names of those
            parameters that count as zero in the linear model's states, although outputs see them.
        """
        return LinearSource(self, ())

    def without_phases(self, name: str, quantities: Iterable[Quantity]) -> "Model":
        """Return a copy that has no phases yet and only these quantities, to give other rates.

        Parameters
        ----------
        name
            That of the copy.
        quantities
            Taken from `quantities`, or made from those by `dataclasses.replace`.

        Returns
        -------
        Model
            It keeps the time, the tables and the events, but not the `coordinates`.
        """
        twin = Model.copy(self, name)  # a subclass's own copy would count on all its quantities
        twin._quantities = {quantity.name: quantity for quantity in quantities}
        twin._phases = {}
        twin._coordinates = ()
        return twin

    def __copy__(self) -> Self:
        """As `copy`, but keep a subclass and its attributes, with its own lists, sets and dicts."""
        twin = object.__new__(type(self))
        state: Any = self.__getstate__()
        for name, value in state.items():
            vars(twin)[name] = value.copy() if type(value) in (list, set, dict) else value
        twin._take_declarations(self)
        return twin

    def _take_declarations(self, source: "Model") -> None:
        """Share what cannot change with another model, and take a copy of what can."""
        self._time = source._time
        self._lookups = source._lookups
        self._coordinates = source._coordinates
        self._held = source._held
        self._quantities = dict(source._quantities)
        self._tables = dict(source._tables)
        self._events = list(source._events)
        self._phases = {
            name: Phase(self, name, dict(phase._rates)) for name, phase in source._phases.items()
        }
        self._derived = DerivedData()

    def _model_and_phase(self) -> "tuple[Model, str | None]":
        return self, None

    def __repr__(self) -> str:
        states = [name for name, quantity in self._quantities.items() if quantity.kind == "state"]
        return f"Model({self.name!r}, states={states}, phases={list(self._phases)})"
