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


class TableAxis(NamedTuple):
    """The variable along one axis, the limits put on it first, and the rule beyond each end."""

    key: str
    points: FloatArray
    low: float
    high: float
    outside: tuple[Outside, Outside]

    @property
    def covered(self) -> tuple[float, float]:
        return max(self.low, self.points[0]), min(self.high, self.points[-1])

    def argument(self, value: Value) -> Value:
        """Apply those limits that the table's own ends do not."""
        below, above = (rule == "hold" for rule in self.outside)
        low = -math.inf if below and self.low <= self.points[0] else self.low
        high = math.inf if above and self.high >= self.points[-1] else self.high
        return _limited(value, low, high)


@dataclass(eq=False)
class Variable:
    """A scalar. ``key`` is its varID. It is computed by a formula or a table, or else given."""

    key: str
    name: str
    unit: str
    default: float | None
    low: float
    high: float
    is_input: bool
    is_output: bool
    uses: set[str] = field(default_factory=set)
    formula: Formula | None = None
    axes: Sequence[TableAxis] = ()
    grid: FloatArray | None = None

    @property
    def is_computed(self) -> bool:
        return self.formula is not None or self.grid is not None


class Check(NamedTuple):
    """One output of a file's own tests, beside what was computed."""

    shot: str
    name: str
    expected: float
    tolerance: float
    found: float


class DaveFunction:
    """Call it with inputs by name, in the file's own units, to get the outputs by name.

    Attributes
    ----------
    variables
        By varID, each after those that it uses.
    inputs, outputs
        The variables that are given, and those that are returned, by name.
    checks
        The file's own tests, all of which have passed.
    """

    def __init__(self, name: str, variables: Mapping[str, Variable]) -> None:
        self.name, self.variables = name, variables
        listed = variables.values()
        used = {key for each in listed for key in each.uses}
        self.inputs = {each.name: each for each in listed if not each.is_computed}
        self.outputs = {
            each.name: each
            for each in listed
            if each.is_output or (each.is_computed and each.key not in used)
        }
        self.checks: list[Check] = []
        self._own = Model(name)

    def __call__(self, inputs: Mapping[str, Value] | None = None) -> dict[str, Value]:
        values = self.evaluate(inputs or {})
        return {name: values[variable.key] for name, variable in self.outputs.items()}

    def evaluate(
        self, inputs: Mapping[str, Value], *, model: Model | None = None
    ) -> dict[str, Value]:
        """Return every variable by varID. For expressions, give the model that they belong to."""
        for name in inputs.keys() - self.inputs.keys():
            raise unknown_name(f"input of {self.name}", name, self.inputs)
        owner, values = model or self._own, dict[str, Value]()
        for key, variable in self.variables.items():
            with np.errstate(all="ignore"):  # a piece that is not chosen may divide by zero
                if variable.formula is not None:
                    value = variable.formula(values)
                elif variable.grid is not None:
                    value = self._looked_up(owner, variable, values)
                elif (value := inputs.get(variable.name, variable.default)) is None:
                    raise InputError(f"{self.name} needs a value for its input {variable.name!r}.")
            values[key] = _limited(array(value), variable.low, variable.high)[()]
        return values

    def _looked_up(self, model: Model, variable: Variable, values: Mapping[str, Value]) -> Value:
        name, axes = f"vehicle.{self.name}.{variable.key}", variable.axes
        if name not in model.tables:
            points, rules = [axis.points for axis in axes], [axis.outside for axis in axes]
            model.table(name, points, variable.grid, outside=rules)
        return model.tables[name](*(axis.argument(values[axis.key]) for axis in axes))

    def __repr__(self) -> str:
        return (
            f"<DaveFunction {self.name!r}: outputs {', '.join(self.outputs)}; "
            f"{len(self.checks)} checks passed>"
        )


def _limited(value: Value, low: float, high: float) -> Value:
    return clip(value, low if low > -math.inf else None, high if high < math.inf else None)
