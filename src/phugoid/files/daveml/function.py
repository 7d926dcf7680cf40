"""`DaveFunction`: what a DAVE-ML file describes, a function without state."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from phugoid.errors import InputError, unknown_name
from phugoid.files.daveml.mathml import Formula
from phugoid.math import FloatArray, Value, array, clip
from phugoid.model import Model, Outside


class DaveAxis(NamedTuple):
    """One axis of a table."""

    key: str  # the varID of the variable along it
    points: FloatArray
    low: float  # limits put on the variable before the look-up; infinite if there is none
    high: float
    outside: tuple[Outside, Outside]  # the rules below and above the points

    @property
    def covered(self) -> tuple[float, float]:
        """The range in which the variable is neither limited nor beyond the points."""
        return max(self.low, self.points[0]), min(self.high, self.points[-1])

    def argument(self, value: Value) -> Value:
        """Apply those limits that the table's own ends do not."""
        below, above = self.outside
        low = -math.inf if below == "hold" and self.low <= self.points[0] else self.low
        high = math.inf if above == "hold" and self.high >= self.points[-1] else self.high
        return _limited(value, low, high)


@dataclass(eq=False)
class DaveVariable:
    """A scalar that is computed by a formula or by a table, or else is given."""

    key: str  # its varID
    name: str
    unit: str  # as DAVE-ML writes it, such as ft_s
    default: float | None  # its initialValue
    low: float  # limits on its value; infinite if there is none
    high: float
    is_input: bool  # marked as an input, a control or a disturbance
    is_output: bool  # marked as an output
    uses: set[str] = field(default_factory=set)  # the varIDs that it is computed from
    formula: Formula | None = None
    axes: Sequence[DaveAxis] = ()  # of its table
    grid: FloatArray | None = None  # its table's values

    @property
    def is_computed(self) -> bool:
        return self.formula is not None or self.grid is not None


class CheckedOutput(NamedTuple):
    """One output of a file's own tests, beside what was computed. All are in the file's unit."""

    shot: str  # the name of the test
    name: str  # of the output
    expected: float
    tolerance: float
    found: float


class DaveFunction:
    """Call it with inputs by name, in the file's own units, to get the outputs by name.

    `read_daveml` makes one. Inputs may be numbers or arrays, and one that is left out keeps the
    file's initial value.

    Parameters
    ----------
    name
        For messages, and for the names of its tables in a model.
    variables
        By varID, each after those that it uses.

    Attributes
    ----------
    inputs, outputs
        The variables that are given, and those that are returned, by name. Each has a ``unit``
        and a ``default``.
    checks
        The file's own tests, all of which have passed. Each has the test's name as ``shot``, the
        output's ``name``, and the values ``expected`` and ``found``, with their ``tolerance``.
    """

    def __init__(self, name: str, variables: Mapping[str, DaveVariable]) -> None:
        self.name = name
        self.variables = variables
        used = {key for variable in variables.values() for key in variable.uses}
        self.inputs = {x.name: x for x in variables.values() if not x.is_computed}
        self.outputs = {
            x.name: x
            for x in variables.values()
            if x.is_output or (x.is_computed and x.key not in used)
        }
        self.checks: list[CheckedOutput] = []
        self._numeric_model = Model(name)  # holds the tables that numbers are looked up in

    def __call__(self, inputs: Mapping[str, Value] | None = None) -> dict[str, Value]:
        values = self.evaluate(inputs or {})
        return {name: values[variable.key] for name, variable in self.outputs.items()}

    def evaluate(
        self, inputs: Mapping[str, Value], *, model: Model | None = None
    ) -> dict[str, Value]:
        """Return every variable, the internal ones too.

        Parameters
        ----------
        inputs
            By name, in the file's own units: numbers, arrays or formulas.
        model
            If any input is a formula, the model that it belongs to. It gets the file's tables.

        Returns
        -------
        dict
            The values by varID, in the file's own units.

        Raises
        ------
        InputError
            If an input is unknown, or one without an initial value is missing.
        """
        for name in inputs:
            if name not in self.inputs:
                raise unknown_name(f"input of {self.name}", name, self.inputs)
        if model is None:
            model = self._numeric_model
        values: dict[str, Value] = {}
        for key, variable in self.variables.items():
            with np.errstate(all="ignore"):  # a piece that is not chosen may divide by zero
                if variable.formula is not None:
                    value = variable.formula(values)
                elif variable.grid is not None:
                    value = self._looked_up(model, variable, values)
                else:
                    value = self._given(variable, inputs)
            limited = _limited(array(value), variable.low, variable.high)
            values[key] = array(limited)[()]  # a scalar, and not an array without dimensions
        return values

    def _given(self, variable: DaveVariable, inputs: Mapping[str, Value]) -> Value:
        value = inputs.get(variable.name, variable.default)
        if value is None:
            raise InputError(f"{self.name} needs a value for its input {variable.name!r}.")
        return value

    def _looked_up(
        self, model: Model, variable: DaveVariable, values: Mapping[str, Value]
    ) -> Value:
        name = f"vehicle.{self.name}.{variable.key}"
        if name not in model.tables:
            assert variable.grid is not None
            points = [axis.points for axis in variable.axes]
            rules = [axis.outside for axis in variable.axes]
            model.table(name, points, variable.grid, outside=rules)
        arguments = [axis.argument(values[axis.key]) for axis in variable.axes]
        return model.tables[name](*arguments)

    def __repr__(self) -> str:
        return (
            f"<DaveFunction {self.name!r}: outputs {', '.join(self.outputs)}; "
            f"{len(self.checks)} checks passed>"
        )


def _limited(value: Value, low: float, high: float) -> Value:
    return clip(value, low if low > -math.inf else None, high if high < math.inf else None)
