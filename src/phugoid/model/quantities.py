"""What a model declares: quantities and events."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import casadi
import numpy as np

from phugoid.errors import InputError, unknown_name
from phugoid.math import ByName, Expression, FloatArray, Name, Numbers, Symbol, by_name, name_of

Kind: TypeAlias = Literal["state", "mode", "parameter", "control", "output"]
Direction: TypeAlias = Literal["falling", "rising", "either"]
Bounds: TypeAlias = tuple[Numbers | None, Numbers | None]

STOP = "stop"


@dataclass(frozen=True, eq=False)
class Quantity:
    """A named scalar or array of a model.

    Attributes
    ----------
    expression
        The quantity's symbol; for an output, its formula.
    value
        The declared value. NaN where ``formula`` gives it, and for an output.
    formula
        The starting value of a state or mode, if it is computed from parameters.
    low, high
        The valid range, in the quantity's shape.
    """

    name: str
    kind: Kind
    expression: Expression
    value: FloatArray
    unit: str
    low: FloatArray
    high: FloatArray
    formula: Expression | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.expression.shape

    @property
    def labels(self) -> list[str]:
        """One name for each entry: ``h``, or ``v[0]``, ``v[1]``."""
        if not self.shape:
            return [self.name]
        return [f"{self.name}[{','.join(map(str, at))}]" for at in np.ndindex(self.shape)]


@dataclass(frozen=True, eq=False)
class Event:
    """Something that happens when ``guard`` crosses zero. ``phase`` is None if it holds in all."""

    name: str
    guard: Expression
    direction: Direction
    reset: Mapping[str, Expression]
    then: str | None
    when: Expression | None
    once: bool
    at_start: bool
    phase: str | None


@dataclass(frozen=True)
class Entry:
    """Where a quantity, or one entry of it, lies in the flat vector of a `Group`."""

    quantity: Quantity
    start: int
    shape: tuple[int, ...]

    @property
    def span(self) -> slice:
        return slice(self.start, self.start + math.prod(self.shape))


class Group(Mapping[str, Entry]):
    """Quantities laid end to end. Look-up takes a name, or one entry such as ``v[2]``."""

    def __init__(self, kind: str, quantities: Iterable[Quantity]) -> None:
        self.kind = kind
        self.quantities = tuple(quantities)
        self.labels = [label for quantity in self.quantities for label in quantity.labels]
        self.size = len(self.labels)
        self.sx = casadi.vertcat(casadi.SX(0, 1), *(q.expression.sx for q in self.quantities))
        self.declared: FloatArray = _flat(quantity.value for quantity in self.quantities)
        self.low = _flat(quantity.low for quantity in self.quantities)
        self.high = _flat(quantity.high for quantity in self.quantities)
        self._entries: dict[str, Entry] = {}
        start = 0
        for quantity in self.quantities:
            for offset, label in enumerate(quantity.labels):
                self._entries[label] = Entry(quantity, start + offset, ())
            self._entries[quantity.name] = Entry(quantity, start, quantity.shape)
            start += quantity.expression.size

    def __getitem__(self, key: Name) -> Entry:
        name = key if type(key) is str else name_of(key)
        if name not in self._entries:
            raise unknown_name(self.kind, name, self._entries)
        return self._entries[name]

    def __contains__(self, key: object) -> bool:
        return (key.name if isinstance(key, Symbol) else key) in self._entries

    def __iter__(self) -> Iterator[str]:
        return (quantity.name for quantity in self.quantities)

    def __len__(self) -> int:
        return len(self.quantities)

    def __repr__(self) -> str:
        return f"Group({self.kind!r}, {list(self)})"

    def pack(self, changes: ByName[Numbers] | None = None) -> FloatArray:
        """Return the declared values as one vector, with ``changes`` applied."""
        values = self.declared.copy()
        for name, value in by_name(changes).items():
            values[self[name].span] = self.checked(name, value).ravel()
        return values

    def unpack(self, values: FloatArray) -> dict[str, Any]:
        """Split the last axis of ``values`` by name."""
        return {name: self.pick(name, values) for name in self}

    def pick(self, name: Name, values: FloatArray) -> Any:
        """Take one quantity from the last axis of ``values``."""
        entry = self[name]
        picked = values[..., entry.span].reshape(values.shape[:-1] + entry.shape)
        return picked if picked.ndim else float(picked)

    def checked(self, name: str, value: object, *, many: bool = False) -> FloatArray:
        """Check a value, or with ``many`` one value a sample, for shape and range."""
        entry = self[name]
        numbers = as_numbers(name, value)
        if numbers.shape[int(many) :] != entry.shape or (many and not numbers.ndim):
            wanted = ("samples", *entry.shape) if many else entry.shape
            raise InputError(f"{name!r} needs {_describe(wanted)}, not {_describe(numbers.shape)}.")
        low, high = (limit[entry.span].reshape(entry.shape) for limit in (self.low, self.high))
        check_range(name, numbers, low, high)
        return numbers


def as_numbers(name: str, value: object) -> FloatArray:
    """Convert what a user gave for ``name`` to an array of floats."""
    try:
        if not isinstance(value, str) and value is not None:
            return np.asarray(value, dtype=float)
    except (TypeError, ValueError):
        pass
    raise InputError(f"{name!r} must be a number or a list of numbers, not {value!r:.80}.")


def check_range(name: str, numbers: FloatArray, low: FloatArray, high: FloatArray) -> None:
    """Refuse NaN, and numbers outside their bounds."""
    valid = (numbers >= low) & (numbers <= high)
    if not valid.all():
        value, least, most = (a[~valid][0] for a in np.broadcast_arrays(numbers, low, high))
        wanted = "a number" if math.isnan(value) else f"within its bounds, {least:g} to {most:g}"
        raise InputError(f"{name!r} is {value:g}; it must be {wanted}.")


def _describe(shape: tuple[object, ...]) -> str:
    return "an array of shape " + re.sub("'", "", str(shape)) if shape else "a single number"


def _flat(arrays: Iterable[FloatArray]) -> FloatArray:
    return np.concatenate([np.zeros(0), *(array.ravel() for array in arrays)])
