"""`Equations`: a model as flat CasADi vectors, the form that analyses work on."""

import functools
from collections.abc import Mapping, Sequence

import casadi
import numpy as np

from phugoid.errors import ModelError, suggestion, unknown_name
from phugoid.math import ByName, Expression, FloatArray, ValueLike, as_expression
from phugoid.model.cache import Cache
from phugoid.model.quantities import STOP, Event, Group, Kind, Quantity
from phugoid.model.tables import Lookups, Table

MAX_STATES = 1000
"""Each state is compiled into straight-line code, so the time to compile sets the limit."""


class Equations:
    """A snapshot of a model.

    Attributes
    ----------
    states, modes, parameters, controls, outputs
        Each a `Group`: names, symbols (``.sx``), declared values and bounds, laid end to end.
    variables, start_formulas
        The states and then the modes; and the formulas that they start at, or NaN.
    rates
        For each phase, the rates of all states. They hold the cell symbols of tables, which
        differentiation rightly treats as constants; `closed` and `function` remove them.
    cache
        What analyses have derived from this snapshot. A change to the model starts a new one.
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
            return Group(kind, (q for q in quantities.values() if q.kind == kind))

        self.name, self.time = name, time.sx
        self.states, self.modes, self.outputs = group("state"), group("mode"), group("output")
        self.parameters, self.controls = group("parameter"), group("control")
        self.events, self.tables, self.lookups = tuple(events), dict(tables), lookups
        self.variables = Group("state or mode", self.states.quantities + self.modes.quantities)
        self._started = {k: q.formula for k, q in quantities.items() if q.formula is not None}
        self.start_formulas = casadi.SX.nan(self.variables.size)
        for started, formula in self._started.items():
            self.start_formulas[self.variables[started].span] = formula.sx
        self.rates = {phase: self._all_rates(given) for phase, given in rates.items()}
        self.cache = Cache()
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
        return [self.inputs[label].start for label in self.variables.labels]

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
                "Fly independent copies with sweep instead of stacking them in one model."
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
        """Return the position of a phase; None means the first."""
        if phase is not None and phase not in self.rates:
            raise unknown_name("phase", phase, self.rates)
        return 0 if phase is None else list(self.rates).index(phase)

    def phase_rates(self, phase: str | None = None) -> Expression:
        """Return the rates of all states in a phase, by default the first."""
        return Expression(list(self.rates.values())[self.phase_index(phase)], (self.states.size,))

    def function(self, *formulas: ValueLike) -> casadi.Function:
        """Make a differentiable ``f(time, states, controls, parameters, modes)`` of formulas."""
        groups = (self.states, self.controls, self.parameters, self.modes)
        inputs = [self.time, *(group.sx for group in groups)]
        results = [self.closed(as_expression(formula).sx) for formula in formulas]
        return casadi.Function("formulas", inputs, results, {"cse": True})

    def closed(self, sx: casadi.SX) -> casadi.SX:
        """Replace the cell symbols of tables with a search, leaving only declared quantities.

        A table with ``outside="error"`` holds its end value here.
        """
        for lookup in reversed(self.lookups.lookups):
            symbols = casadi.vertcat(lookup.coefficients, *(each.cell for each in lookup.locators))
            if not casadi.depends_on(sx, symbols):
                continue
            old, new = [lookup.coefficients], [lookup.searched_coefficients()]
            for locator in dict.fromkeys(lookup.locators):
                old.append(locator.cell)
                new.append(locator.searched_cell())
            sx = casadi.substitute([sx], old, new)[0]
        return sx

    def chained_starts(self, given: casadi.SX, known: casadi.SX, formulas: casadi.SX) -> casadi.SX:
        """Return the starting ``variables``: ``given`` where ``known``, else by their formulas.

        ``formulas`` is ``start_formulas`` in the form that the caller needs. They are put together
        in the order declared, as one may use those before it.
        """
        values = casadi.SX(given)
        for name in self._started:
            span = self.variables[name].span
            computed = casadi.substitute(formulas[span], self.variables.sx, values)
            values[span] = casadi.if_else(known[span], given[span], computed)
        return values

    def closed_starts(self, given: casadi.SX, known: casadi.SX | None = None) -> casadi.SX:
        """As `chained_starts`, with the tables closed. By default what is not NaN is known."""
        known = casadi.fabs(given) <= np.inf if known is None else known
        return self.chained_starts(given, known, self.closed(self.start_formulas))

    def initial_values(
        self, parameters: FloatArray, initial: ByName[ValueLike] | None = None, time: float = 0.0
    ) -> tuple[FloatArray, FloatArray]:
        """Return the starting states and modes, with those given as formulas worked out."""
        values, count = self.variables.pack(initial), self.states.size
        if np.isnan(values).any():
            starts = Expression(self.closed_starts(casadi.SX(casadi.DM(values))), values.shape)
            given = values[:count], self.controls.declared, parameters, values[count:]
            values = self.function(starts)(time, *given).full()[:, 0]
        return values[:count], values[count:]
