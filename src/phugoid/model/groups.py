"""`Group`: quantities laid end to end in one flat vector."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import casadi
import numpy as np

from phugoid.errors import InputError, unknown_name
from phugoid.math import ByName, FloatArray, Name, Symbol, ValueLike, by_name, name_of
from phugoid.model.quantities import Quantity, as_numbers, check_range
from phugoid.model.read_only import ReadOnlyList, SetOnce


@dataclass(frozen=True)
class Entry:
    """Where a quantity, or one entry of it, lies in the flat vector of a `Group`.

    Attributes
    ----------
    quantity
        The `Quantity` that it is, or is an entry of.
    start
        Its first position in the vector.
    shape
        That of the quantity; ``()`` for one entry.
    """

    quantity: Quantity
    start: int
    shape: tuple[int, ...]

    @property
    def span(self) -> slice:
        """Its positions in the vector."""
        return slice(self.start, self.start + math.prod(self.shape))


class Group(SetOnce, Mapping[str, Entry]):
    """Quantities laid end to end. Look-up takes a name, or one entry such as ``v[2]``.

    It is a read-only mapping from names, or their symbols, to each one's `Entry`.

    Attributes
    ----------
    kind
        What its members are called in messages, such as ``"state"``.
    quantities
        Each member's `Quantity`, in order.
    labels, size
        The name of each entry of the flat vector, and how many there are.
    sx
        Their symbols, or the formulas of outputs, as a CasADi column.
    declared, low, high
        Their declared values and bounds, in their own units.

    Examples
    --------
    >>> from phugoid import Model
    >>> model = Model()
    >>> height = model.state("h", 10.0)
    >>> velocity = model.state("v", [3.0, 4.0])
    >>> climb = model.phase("climb", rates={height: velocity[1]})
    >>> states = model.equations().states
    >>> states.labels, states[velocity].span
    (['h', 'v[0]', 'v[1]'], slice(1, 3, None))
    >>> values = states.pack({"v[0]": 0.0})
    >>> values
    array([10.,  0.,  4.])
    >>> states.unpack(values)
    {'h': 10.0, 'v': array([0., 4.])}
    """

    def __init__(self, kind: str, quantities: Iterable[Quantity]) -> None:
        self.kind = kind
        self.quantities = tuple(quantities)
        self._entries: dict[str, Entry] = {}
        labels: list[str] = []
        for quantity in self.quantities:
            start = len(labels)
            for label in quantity.labels:
                self._entries[label] = Entry(quantity, len(labels), ())
                labels.append(label)
            self._entries[quantity.name] = Entry(quantity, start, quantity.shape)
        self.labels: list[str] = ReadOnlyList(labels)
        self.size = len(labels)
        self.sx = casadi.vertcat(casadi.SX(0, 1), *(x.expression.sx for x in self.quantities))
        self.declared = _end_to_end(quantity.value for quantity in self.quantities)
        self.low = _end_to_end(quantity.low for quantity in self.quantities)
        self.high = _end_to_end(quantity.high for quantity in self.quantities)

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

    def pack(self, changes: ByName[ValueLike] | None = None) -> FloatArray:
        """Return the declared values as one vector, with ``changes`` applied.

        Parameters
        ----------
        changes
            Other values, by name or symbol, for whole quantities or single entries.

        Returns
        -------
        ndarray
            A new vector of ``size`` entries.

        Raises
        ------
        InputError
            If a name is unknown, or a value has the wrong shape or is out of bounds.
        """
        values = self.declared.copy()
        for name, value in by_name(changes).items():
            self.assign(values, name, value)
        return values

    def assign(self, values: FloatArray, name: Name, value: object) -> None:
        """Check a value and write it into a vector. A seed also writes the values that it sets.

        Parameters
        ----------
        values
            A vector of ``size`` entries.
        name
            The name or symbol of a quantity, or of one entry.
        value
            What a user gave for it.
        """
        entry = self[name]
        numbers = self.checked(name, value).ravel()
        values[entry.span] = numbers
        source = entry.quantity.seeds
        if source and source.name in self:
            seeds = source.checked(entry.quantity.name, numbers)
            values[self[source.name].span] = source.values(seeds).ravel()

    def unpack(self, values: FloatArray) -> dict[str, Any]:
        """Split the last axis of ``values`` by name.

        Parameters
        ----------
        values
            One flat vector, or an array with such vectors along its last axis.

        Returns
        -------
        dict
            What `pick` gives for each quantity.
        """
        return {name: self.pick(name, values) for name in self}

    def pick(self, name: Name, values: FloatArray) -> Any:
        """Take one quantity from the last axis of ``values``.

        Parameters
        ----------
        name
            The name or symbol of a quantity, or of one entry.
        values
            One flat vector, or an array with such vectors along its last axis.

        Returns
        -------
        float or ndarray
            The leading axes of ``values``, then those of the quantity; a float if there are none.
        """
        entry = self[name]
        picked = values[..., entry.span].reshape(values.shape[:-1] + entry.shape)
        return picked if picked.ndim else float(picked)

    def checked(self, name: Name, value: object, *, many: bool = False) -> FloatArray:
        """Check a value, or with ``many`` one value a sample, for shape and range.

        Parameters
        ----------
        name
            The name or symbol of a quantity, or of one entry.
        value
            What a user gave for it.
        many
            Whether the value has a first axis for the samples.

        Returns
        -------
        ndarray
            The value as floats.

        Raises
        ------
        InputError
            If it is not numbers, has the wrong shape, is NaN or is out of bounds.
        """
        label = name_of(name)
        entry = self[label]
        numbers = as_numbers(label, value)
        if many:
            fits = numbers.ndim > 0 and numbers.shape[1:] == entry.shape
        else:
            fits = numbers.shape == entry.shape
        if not fits:
            wanted = ("samples", *entry.shape) if many else entry.shape
            raise InputError(
                f"{label!r} needs {_shape_in_words(wanted)}, not {_shape_in_words(numbers.shape)}."
            )
        span = entry.span
        low = self.low[span].reshape(entry.shape)
        high = self.high[span].reshape(entry.shape)
        check_range(label, numbers, low, high)
        return numbers


def _shape_in_words(shape: tuple[object, ...]) -> str:
    if not shape:
        return "a single number"
    return "an array of shape " + str(shape).replace("'", "")


def _end_to_end(arrays: Iterable[FloatArray]) -> FloatArray:
    return np.concatenate([np.zeros(0), *(array.ravel() for array in arrays)])
