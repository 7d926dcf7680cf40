"""The half of a `Model` that declares quantities and tables, and checks formulas of them."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import casadi
import numpy as np

from phugoid.errors import ModelError, suggestion, unknown_name
from phugoid.math import (
    ByName,
    Expression,
    FloatArray,
    Name,
    Symbol,
    ValueLike,
    as_expression,
    by_name,
    is_symbolic,
    name_of,
)
from phugoid.model.axes import OutsideRules
from phugoid.model.equations import Equations
from phugoid.model.quantities import Bounds, Kind, Quantity, as_numbers, check_range
from phugoid.model.read_only import ReadOnly
from phugoid.model.seeds import MOST_SEED, NO_SEED, RandomValues
from phugoid.model.tables import Interpolation, Lookups, Table

# Runs report these beside the quantities.
_RESERVED_NAMES = ("time", "phase")


class DerivedData:
    """What follows from the declarations, and is made again at need. A pickle of it is empty.

    Attributes
    ----------
    equations
        The present snapshot, or None after a change.
    symbols
        The hashes of symbols that are known to be the model's. They hold in one process only.
    """

    def __init__(self) -> None:
        self.equations: Equations | None = None
        self.symbols: set[int] = set()

    def __reduce__(self) -> tuple[Any, ...]:
        return DerivedData, ()


class Declarations:
    """A model's quantities and tables. `Model` adds the phases and events."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._time: Expression = Symbol(Expression(casadi.SX.sym("time")), "time")
        self._quantities: dict[str, Quantity] = {}
        self._tables: dict[str, Table] = {}
        self._lookups = Lookups()
        self._derived = DerivedData()

    @property
    def name(self) -> str:
        """What messages and results call the model. It can be assigned."""
        return self._name

    @name.setter
    def name(self, name: str) -> None:
        self._name = name
        self.changed()

    @property
    def time(self) -> Expression:
        """The symbol of the time, for use in formulas. Read-only."""
        return self._time

    @property
    def quantities(self) -> Mapping[str, Quantity]:
        """All that is declared but tables, by name or symbol. Read-only."""
        return ReadOnly(self._quantities, "Declare one with model.state, model.parameter or such.")

    @property
    def tables(self) -> Mapping[str, Table]:
        """The tables by name. Read-only."""
        return ReadOnly(self._tables, "Give a run other values with parameters={name: values}.")

    @property
    def lookups(self) -> Lookups:
        """Where tables are looked up. An analysis that adds look-ups assigns its own to a copy."""
        return self._lookups

    @lookups.setter
    def lookups(self, lookups: Lookups) -> None:
        self._lookups = lookups
        self.changed()

    def state(
        self, name: str, value: ValueLike = 0.0, *, unit: str = "", bounds: Bounds | None = None
    ) -> Expression:
        """Declare an integrated quantity. It starts at a number, or a formula of parameters.

        Parameters
        ----------
        name
            Any text that the model does not use yet, except ``"time"`` and ``"phase"``.
        value
            At the start, unless a run gives ``initial=``. A list makes a vector.
        unit
            A label for tables and figures. It converts nothing.
        bounds
            ``(low, high)``, either of which may be None: the valid range of a value that a user or
            an analysis chooses. They do not limit the motion of a run.

        Returns
        -------
        Expression
            Its symbol, for use in formulas and wherever its name can stand.

        Examples
        --------
        >>> from phugoid import Model
        >>> model = Model()
        >>> model.state("velocity", [20.0, 0.0], unit="m/s")[1]
        Expression(velocity_1)
        """
        return self._declare(name, "state", value, unit, bounds)

    def mode(self, name: str, value: ValueLike = 0.0, *, unit: str = "") -> Expression:
        """Declare a discrete variable, which only resets change.

        Parameters
        ----------
        name
            Any text that the model does not use yet.
        value
            At the start: a number, a list, or a formula of parameters.
        unit
            A label for tables and figures. It converts nothing.

        Returns
        -------
        Expression
            Its symbol, for use in formulas and wherever its name can stand.
        """
        return self._declare(name, "mode", value, unit, None)

    def parameter(
        self, name: str, value: ValueLike, *, unit: str = "", bounds: Bounds | None = None
    ) -> Expression:
        """Declare a constant that can change from run to run without compiling again.

        Parameters
        ----------
        name
            Any text that the model does not use yet.
        value
            A number or a list, which holds unless a run gives ``parameters=``.
        unit
            A label for tables and figures. It converts nothing.
        bounds
            ``(low, high)``, either of which may be None. Values beyond them are refused, and
            analyses search within them.

        Returns
        -------
        Expression
            Its symbol, for use in formulas and wherever its name can stand.
        """
        return self._declare(name, "parameter", value, unit, bounds)

    def random(
        self,
        name: str,
        shape: tuple[int, ...],
        transform: Callable[[FloatArray], FloatArray],
        *,
        seed: int | None = None,
    ) -> Expression:
        """Declare constants that are drawn anew for each sample of a dispersion.

        They are the parameter ``NAME.values``, and follow from the parameter ``NAME.seed``. So a
        run or a sweep chooses them by that one number. A seed of −1 makes them all zero.

        Parameters
        ----------
        name
            What the two parameters' names begin with.
        shape
            Of the uniform numbers, from 0 to 1, that one seed gives.
        transform
            Turns those into the values. It takes and returns arrays with a further first axis, for
            the seeds. For the model to reach a cluster, it must be picklable.
        seed
            That of a run which gives none. By default the values are then zero.

        Returns
        -------
        Expression
            The symbol of the values.

        Examples
        --------
        >>> from scipy.special import ndtri
        >>> from phugoid import Model, sweep
        >>> model = Model()
        >>> push = model.random("push", (2,), ndtri)  # two standard normal numbers
        >>> _ = model.phase("drift", {model.state("place", [0.0, 0.0]): push})
        >>> runs = sweep(model, {"push.seed": range(5000)}, until=1.0)
        >>> runs.final["place"].std(axis=0).round(1)
        array([1., 1.])
        """
        source = RandomValues(f"{name}.values", shape, transform)
        number = NO_SEED if seed is None else seed
        symbol = self.parameter(f"{name}.seed", number, bounds=(NO_SEED, MOST_SEED))
        quantity = self.quantities[name_of(symbol)]
        self.redeclare(replace(quantity, seeds=source))
        seeds = source.checked(quantity.name, quantity.value.reshape(1))
        return self.parameter(source.name, source.values(seeds)[0])

    def control(
        self, name: str, value: ValueLike = 0.0, *, unit: str = "", bounds: Bounds | None = None
    ) -> Expression:
        """Declare an input. It keeps ``value`` unless a run gives ``controls=``.

        Parameters
        ----------
        name
            Any text that the model does not use yet.
        value
            A number or a list.
        unit
            A label for tables and figures. It converts nothing.
        bounds
            ``(low, high)``, either of which may be None. Trim and optimal control keep within them.

        Returns
        -------
        Expression
            Its symbol, for use in formulas and wherever its name can stand.
        """
        return self._declare(name, "control", value, unit, bounds)

    def output(self, name: str, formula: ValueLike, *, unit: str = "") -> Expression:
        """Name a formula, so that runs report it.

        Parameters
        ----------
        name
            Any text that the model does not use yet.
        formula
            Of the time and the model's quantities, in any shape.
        unit
            A label for tables and figures. It converts nothing.

        Returns
        -------
        Expression
            The formula, which can also stand wherever its name can.
        """
        self._claim(name)
        expression = Symbol(self.checked(formula, f"Output {name!r}"), name)
        self._quantities[name] = Quantity(
            name=name,
            kind="output",
            expression=expression,
            value=np.full(expression.shape, np.nan),
            unit=unit,
            low=np.full(expression.shape, -np.inf),
            high=np.full(expression.shape, np.inf),
        )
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
        name
            Any text that the model does not use yet.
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

        Returns
        -------
        Table
            Call it with one number or expression for each axis.

        Examples
        --------
        >>> from phugoid import Model
        >>> lift = Model().table("lift", [0.0, 0.2], [0.1, 1.1], outside="extrapolate")
        >>> lift([0.1, 0.3])
        array([0.6, 1.6])
        """
        self._claim(name)
        self._tables[name] = Table(name, axes, values, interpolation, outside, self._lookups)
        return self._tables[name]

    def __getitem__(self, key: Name) -> Expression:
        """Return the symbol of a quantity, or the formula of an output."""
        name = name_of(key)
        if name not in self._quantities:
            raise unknown_name(f"quantity in model {self.name!r}", name, self._quantities)
        return self._quantities[name].expression

    def redeclare(self, quantity: Quantity) -> None:
        """Replace the record of a declared quantity, as to give it another value or bounds.

        Parameters
        ----------
        quantity
            Made by `dataclasses.replace` from the one in `quantities`. It is not checked.

        Examples
        --------
        >>> from dataclasses import replace
        >>> from phugoid import Model
        >>> model = Model()
        >>> mass = model.parameter("mass", 25.0)
        >>> model.redeclare(replace(model.quantities[mass], value=30.0))
        >>> model.quantities[mass].value
        array(30.)
        """
        self._quantities[quantity.name] = quantity
        self.changed()

    def changed(self) -> None:
        """Forget what analyses have derived from the model. Every change to it does this."""
        self._derived.equations = None

    def checked(
        self, value: ValueLike, role: str, shape: tuple[int, ...] | None = None
    ) -> Expression:
        """Convert a formula, and check its shape and that all its symbols are this model's.

        Parameters
        ----------
        value
            What a user gave.
        role
            How a message about it begins, such as ``"The integrand"``.
        shape
            The shape that it must have: ``()`` for a scalar. By default any.

        Returns
        -------
        Expression
            The formula.

        Raises
        ------
        ModelError
            If either check fails.
        """
        formula = as_expression(value)
        if shape is not None and formula.shape != shape:
            wanted = f"shape {shape}" if shape else "a scalar"
            found = f"of shape {formula.shape}" if formula.shape else "a scalar"
            raise ModelError(f"{role} is {found}, but {wanted} is needed.")
        for symbol in casadi.symvar(formula.sx):
            if not self._owns(symbol):
                raise ModelError(
                    f"{role} uses {symbol.name()!r} of another model. Use the symbols that model "
                    f"{self.name!r} returned, or get them by name: model['name']."
                )
        return formula

    def _owns(self, symbol: casadi.SX) -> bool:
        key = symbol.element_hash()
        if key in self._derived.symbols:
            return True
        # Look-ups make symbols too, and a copy starts by knowing none, so gather all again.
        columns = [self._time.sx]
        columns += [x.expression.sx for x in self._quantities.values() if x.kind != "output"]
        columns += [locator.cell for locator in self._lookups.locators]
        columns += [lookup.coefficients for lookup in self._lookups.lookups]
        self._derived.symbols = {x.element_hash() for column in columns for x in column.nonzeros()}
        return key in self._derived.symbols

    def _checked_assignments(
        self, values: ByName[ValueLike], kinds: tuple[Kind, ...], role: str
    ) -> dict[str, Expression]:
        """Check formulas that are assigned, by name, to quantities of the given kinds."""
        allowed = {name: x for name, x in self._quantities.items() if x.kind in kinds}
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
        if is_symbolic(value) and kind in ("state", "mode"):
            formula = self.checked(value, f"The starting value of {name!r}")
            numbers = np.full(formula.shape, np.nan)
        else:
            formula = None
            numbers = as_numbers(name, value)
        least, most = bounds or (None, None)
        low = np.broadcast_to(as_numbers(name, -np.inf if least is None else least), numbers.shape)
        high = np.broadcast_to(as_numbers(name, np.inf if most is None else most), numbers.shape)
        if formula is None:
            check_range(name, numbers, low, high)
        symbol = Symbol(Expression(casadi.SX.sym(name, numbers.size), numbers.shape), name)
        self._derived.symbols.update(entry.element_hash() for entry in symbol.sx.nonzeros())
        self._quantities[name] = Quantity(name, kind, symbol, numbers, unit, low, high, formula)
        return symbol

    def _claim(self, name: str) -> None:
        """Check that a name is free, before something is declared under it."""
        if not isinstance(name, str) or not name:
            raise ModelError(f"A name must be text, as in model.state('h', 10.0), not {name!r}.")
        if name in self._quantities or name in self._tables or name in _RESERVED_NAMES:
            raise ModelError(f"The name {name!r} is taken in model {self.name!r}. Choose another.")
        self.changed()
