"""`Equations`: a model as flat CasADi vectors, the form that analyses work on."""

import functools
from collections.abc import Mapping, Sequence

import casadi
import numpy as np

from phugoid.errors import ModelError, suggestion, unknown_name
from phugoid.math import ByName, Expression, FloatArray, ValueLike, as_expression
from phugoid.model.cache import Cache
from phugoid.model.groups import Group
from phugoid.model.quantities import STOP, Event, Kind, Quantity
from phugoid.model.read_only import ReadOnly, ReadOnlyList, SetOnce
from phugoid.model.tables import Lookups, Table

MAX_STATES = 1000
"""Each state is compiled into straight-line code, so the time to compile sets the limit."""


class Equations(SetOnce):
    """A read-only snapshot of a model, as flat vectors; see `Model.equations`.

    CasADi's columns cannot be locked: copy one with ``casadi.SX(column)`` before assigning to it.

    Attributes
    ----------
    name
        The model's.
    time
        The CasADi symbol of the time.
    states, modes, parameters, controls, outputs
        Each a `Group`: names, symbols (``.sx``), declared values and bounds, laid end to end.
    variables
        A `Group` of the states and then the modes: all that resets can change.
    start_formulas
        For each entry of those, the formula that it starts at, or NaN.
    rates
        For each phase, the rates of all states. They hold the cell symbols of tables, which
        differentiation rightly treats as constants; `closed` and `function` remove them.
    events, tables
        Each `Event` in the order declared, and each `Table` by name.
    lookups
        The record of where tables are looked up.
    cache
        What analyses have derived from this snapshot. A change to the model starts a new one.

    Examples
    --------
    >>> from phugoid import Model
    >>> model = Model()
    >>> h = model.state("h", 10.0)
    >>> v = model.state("v", 0.0)
    >>> fall = model.phase("fall", rates={h: v, v: -model.parameter("g", 9.81)})
    >>> equations = model.equations()
    >>> rates = equations.function(equations.phase_rates())
    >>> rates(0.0, [10.0, -2.0], [], [9.81], []).full().ravel()
    array([-2.  , -9.81])
    """

    def __init__(
        self,
        name: str,
        time: Expression,
        quantities: Mapping[str, Quantity],
        rates: Mapping[str, Mapping[str, Expression]],
        events: Sequence[Event],
        tables: Mapping[str, Table],
        lookups: Lookups,
    ) -> None:
        def group(kind: Kind) -> Group:
            return Group(kind, (x for x in quantities.values() if x.kind == kind))

        self.name = name
        self.time = time.sx
        self.states = group("state")
        self.modes = group("mode")
        self.outputs = group("output")
        self.parameters = group("parameter")
        self.controls = group("control")
        self.variables = Group("state or mode", self.states.quantities + self.modes.quantities)
        self.events = tuple(events)
        self.tables = ReadOnly(dict(tables), "Declare one with model.table.")
        self.lookups = lookups
        self.cache = Cache()

        self._computed_starts: list[slice] = []  # in the order declared
        self.start_formulas = casadi.SX.nan(self.variables.size)
        for quantity in quantities.values():
            if quantity.formula is not None:
                span = self.variables[quantity.name].span
                self._computed_starts.append(span)
                self.start_formulas[span] = quantity.formula.sx

        columns = {phase: self._all_rates(given) for phase, given in rates.items()}
        self.rates = ReadOnly(columns, "Change rates with phase.set_rates({name: formula}).")
        self._check()

    @functools.cached_property
    def inputs(self) -> Group:
        """All that a user can set, in the order that `function` takes after the time."""
        groups = (self.states, self.controls, self.parameters, self.modes)
        quantities = (quantity for group in groups for quantity in group.quantities)
        return Group("state, control, parameter or mode", quantities)

    @functools.cached_property
    def variable_positions(self) -> list[int]:
        """Where each entry of ``variables``, the states and then the modes, lies in `inputs`."""
        return ReadOnlyList(self.inputs[label].start for label in self.variables.labels)

    def _all_rates(self, given: Mapping[str, Expression]) -> casadi.SX:
        rates = casadi.SX.zeros(self.states.size)
        for name, rate in given.items():
            rates[self.states[name].span] = rate.sx
        return rates

    def _check(self) -> None:
        if not self.rates:
            raise ModelError(
                f"Model {self.name!r} has no phase. Add one: model.phase('flight', rates={{...}})."
            )
        if self.states.size > MAX_STATES:
            raise ModelError(
                f"Model {self.name!r} has {self.states.size} states; the limit is {MAX_STATES}. "
                "Simulate independent copies with sweep instead of stacking them in one model."
            )
        targets = [STOP, *self.rates]
        for event in self.events:
            if event.then is not None and event.then not in targets:
                raise ModelError(
                    f"Event {event.name!r} leads to {event.then!r}, which is not a phase. "
                    + suggestion(event.then, targets)
                )

    def __repr__(self) -> str:
        return f"<Equations of {self.name!r}: {self.states.size} states, phases {list(self.rates)}>"

    def phase_index(self, phase: str | None) -> int:
        """Return the position of a phase.

        Parameters
        ----------
        phase
            Its name. None means the first.

        Returns
        -------
        int
            Counted from 0, in the order declared.
        """
        if phase is None:
            return 0
        if phase not in self.rates:
            raise unknown_name("phase", phase, self.rates)
        return list(self.rates).index(phase)

    def phase_rates(self, phase: str | None = None) -> Expression:
        """Return the rates of all states in a phase.

        Parameters
        ----------
        phase
            Its name; by default the first.

        Returns
        -------
        Expression
            A vector in the order of ``states``, with zero for a state that the phase holds.
        """
        column = list(self.rates.values())[self.phase_index(phase)]
        return Expression(column, (self.states.size,))

    def function(self, *formulas: ValueLike) -> casadi.Function:
        """Make a differentiable ``f(time, states, controls, parameters, modes)`` of formulas.

        Parameters
        ----------
        *formulas
            In the model's quantities and tables.

        Returns
        -------
        casadi.Function
            It takes the time and four flat vectors. It returns a column for each formula, with the
            entries in row-major order.
        """
        groups = (self.states, self.controls, self.parameters, self.modes)
        inputs = [self.time, *(group.sx for group in groups)]
        results = [self.closed(as_expression(formula).sx) for formula in formulas]
        return casadi.Function("formulas", inputs, results, {"cse": True})

    def closed(self, sx: casadi.SX) -> casadi.SX:
        """Replace the cell symbols of tables with a search, leaving only declared quantities.

        A table with ``outside="error"`` holds its end value here.

        Parameters
        ----------
        sx
            Formulas as CasADi holds them, such as ``expression.sx``.

        Returns
        -------
        casadi.SX
            The same formulas, valid in every cell.
        """
        # The newest goes first, as its arguments may hold the symbols of earlier look-ups.
        for lookup in reversed(self.lookups.lookups):
            symbols = casadi.vertcat(lookup.coefficients, *(each.cell for each in lookup.locators))
            if not casadi.depends_on(sx, symbols):
                continue
            old = [lookup.coefficients]
            new = [lookup.searched_coefficients()]
            for locator in dict.fromkeys(lookup.locators):  # two axes may share one
                old.append(locator.cell)
                new.append(locator.searched_cell())
            sx = casadi.substitute([sx], old, new)[0]
        return sx

    def chained_starts(self, given: casadi.SX, known: casadi.SX, formulas: casadi.SX) -> casadi.SX:
        """Return the starting ``variables``: ``given`` where ``known``, else by their formulas.

        The formulas are put together in the order declared, as one may use those before it.

        Parameters
        ----------
        given
            A value for each entry of ``variables``.
        known
            For each entry, a condition under which the given value replaces its formula.
        formulas
            ``start_formulas``, in the form that the caller needs.

        Returns
        -------
        casadi.SX
            A column in the order of ``variables``.
        """
        values = casadi.SX(given)
        for span in self._computed_starts:
            computed = casadi.substitute(formulas[span], self.variables.sx, values)
            values[span] = casadi.if_else(known[span], given[span], computed)
        return values

    def closed_starts(self, given: casadi.SX, known: casadi.SX | None = None) -> casadi.SX:
        """As `chained_starts`, with the model's own formulas and their tables `closed`.

        Parameters
        ----------
        given
            A value for each entry of ``variables``.
        known
            For each entry, a condition under which the given value replaces its formula. By default
            that it is not NaN.

        Returns
        -------
        casadi.SX
            A column in the order of ``variables``.
        """
        if known is None:
            known = casadi.fabs(given) <= np.inf
        return self.chained_starts(given, known, self.closed(self.start_formulas))

    def initial_values(
        self, parameters: FloatArray, initial: ByName[ValueLike] | None = None, time: float = 0.0
    ) -> tuple[FloatArray, FloatArray]:
        """Return the starting states and modes, with those given as formulas worked out.

        Parameters
        ----------
        parameters
            As one flat vector, such as ``self.parameters.pack()`` returns.
        initial
            Values, by name or symbol, in place of declared ones.
        time
            At the start, in s.

        Returns
        -------
        states, modes : ndarray
            Two flat vectors. Controls count at their declared values.
        """
        values = self.variables.pack(initial)
        count = self.states.size
        if np.isnan(values).any():
            starts = Expression(self.closed_starts(casadi.SX(casadi.DM(values))), values.shape)
            states = values[:count]
            modes = values[count:]
            found = self.function(starts)(time, states, self.controls.declared, parameters, modes)
            values = found.full()[:, 0]
        return values[:count], values[count:]
