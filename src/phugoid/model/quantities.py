"""The records of what a model declares: quantities and events."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from phugoid.errors import InputError
from phugoid.math import Expression, FloatArray, Numbers, by_name
from phugoid.model.read_only import ReadOnly, SetOnce
from phugoid.model.seeds import RandomValues

Kind: TypeAlias = Literal["state", "mode", "parameter", "control", "output"]
Direction: TypeAlias = Literal["falling", "rising", "either"]
Bounds: TypeAlias = tuple[Numbers | None, Numbers | None]

STOP = "stop"
"""What an event leads to if it ends the run."""


@dataclass(frozen=True, eq=False)
class Quantity(SetOnce):
    """A named scalar or array of a model.

    It is read-only, and so are its arrays. To change one, see `Model.redeclare`.

    Attributes
    ----------
    name
        As declared.
    kind
        ``"state"``, ``"mode"``, ``"parameter"``, ``"control"`` or ``"output"``.
    expression
        The quantity's symbol; for an output, its formula.
    value
        The declared value, as an array. NaN where ``formula`` gives it, and for an output.
    unit
        A label, which may be empty.
    low, high
        The valid range, in the quantity's shape. Infinite where it has no bound.
    formula
        The starting value of a state or mode, if it is computed from parameters; else None.
    seeds
        If the quantity is the seed of `Model.random`, what it sets; else None.

    Examples
    --------
    >>> from phugoid import Model
    >>> model = Model()
    >>> velocity = model.state("v", [3.0, 4.0], unit="m/s")
    >>> quantity = model.quantities[velocity]
    >>> quantity.kind, quantity.value, quantity.labels
    ('state', array([3., 4.]), ['v[0]', 'v[1]'])
    """

    name: str
    kind: Kind
    expression: Expression
    value: FloatArray
    unit: str
    low: FloatArray
    high: FloatArray
    formula: Expression | None = None
    seeds: RandomValues | None = None

    def __post_init__(self) -> None:
        for name in ("value", "low", "high"):
            self._set_locked(name, np.array(getattr(self, name), dtype=float))

    @property
    def shape(self) -> tuple[int, ...]:
        """As in NumPy: ``()`` for a scalar."""
        return self.expression.shape

    @property
    def labels(self) -> list[str]:
        """One name for each entry: ``h``, or ``v[0]``, ``v[1]``."""
        if not self.shape:
            return [self.name]
        return [f"{self.name}[{','.join(map(str, at))}]" for at in np.ndindex(self.shape)]


@dataclass(frozen=True, eq=False)
class Event:
    """Something that happens when ``guard`` crosses zero; see `Model.event`.

    It is read-only. To change one, see `Model.replace_events`.

    Attributes
    ----------
    name
        As declared.
    guard
        The scalar formula that is watched.
    direction
        Which crossings count: ``"falling"``, ``"rising"`` or ``"either"``.
    reset
        New values of states and modes, by name, as formulas of the values just before.
    then
        ``"stop"``, the name of the phase to go on in, or None if the phase stays.
    when
        A condition that must hold at the crossing, or None.
    once
        Whether it fires at most once in a run.
    at_start
        Whether it also fires on entry, if the guard is already at or past zero.
    phase
        The name of the phase in which it holds; None if it holds in all.
    """

    name: str
    guard: Expression
    direction: Direction
    reset: Mapping[str, Expression]
    then: str | None
    when: Expression | None
    once: bool
    at_start: bool
    phase: str | None

    def __post_init__(self) -> None:
        reset = ReadOnly(by_name(self.reset), "Declare the event with the reset that it needs.")
        object.__setattr__(self, "reset", reset)


def as_numbers(name: str, value: object) -> FloatArray:
    """Convert what a user gave for ``name`` to an array of floats."""
    try:
        if not isinstance(value, str) and value is not None:  # NumPy would take both
            return np.asarray(value, dtype=float)
    except (TypeError, ValueError):
        pass
    raise InputError(f"{name!r} must be a number or a list of numbers, not {value!r:.80}.")


def check_range(name: str, numbers: FloatArray, low: FloatArray, high: FloatArray) -> None:
    """Refuse NaN, and numbers outside their bounds."""
    valid = (numbers >= low) & (numbers <= high)
    if valid.all():
        return
    value, least, most = (each[~valid][0] for each in np.broadcast_arrays(numbers, low, high))
    wanted = "a number" if math.isnan(value) else f"within its bounds, {least:g} to {most:g}"
    raise InputError(f"{name!r} is {value:g}; it must be {wanted}.")
