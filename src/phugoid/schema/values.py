"""The kinds of value that keys take, and how each is read from what was typed."""

import math
import typing
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np
from pydantic import (
    Field,
    GetCoreSchemaHandler,
    PlainSerializer,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from phugoid.errors import InputError
from phugoid.math import FloatArray
from phugoid.schema.units import read_quantity, unit_of_key

# Products and quotients of a few numbers between these sizes still fit in a float.
SMALLEST = 1e-30
LARGEST = 1e30

Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Angle = Annotated[float, Field(ge=-3600, le=3600)]
Distance = Annotated[float, Field(ge=-1e6, le=1e6)]
"""Beyond this, a flat frame means nothing."""
Vector2 = Annotated[list[float], Field(min_length=2, max_length=2)]
Vector3 = Annotated[list[float], Field(min_length=3, max_length=3)]

Kinds: TypeAlias = tuple[object, ...]
"""What a key takes: plain types, sections, and texts to choose from. See `kinds_of`."""


@dataclass(frozen=True)
class RowsOfNumbers:
    """Makes a key hold a read-only matrix: ``Annotated[FloatArray, RowsOfNumbers(ge=0, le=1)]``.

    The key takes an array or nested lists, and is dumped as nested lists.
    """

    ge: float  # the least value of an entry
    le: float  # the greatest
    ndim: Literal[1, 2] = 2  # with 1, each row is one number

    def __get_pydantic_core_schema__(self, source: object, handler: GetCoreSchemaHandler) -> Any:
        entry: Any = Annotated[float, Field(ge=self.ge, le=self.le)]
        row: Any = list[entry] if self.ndim == 2 else entry
        return handler.generate_schema(
            Annotated[list[row], WrapValidator(self._as_array), PlainSerializer(_as_lists)]
        )

    def _as_array(self, given: Any, check_lists: ValidatorFunctionWrapHandler) -> FloatArray:
        if not self._is_valid_array(given):
            # Pydantic names the faulty entry, but its lists take four times the memory.
            given = check_lists(given.tolist() if isinstance(given, np.ndarray) else given)
            if self.ndim == 2 and len({len(row) for row in given}) > 1:
                raise InputError("the rows differ in length. Give each the same number of entries.")
        matrix = np.array(given, dtype=float)
        matrix.flags.writeable = False
        return matrix

    def _is_valid_array(self, given: Any) -> bool:
        if not _is_array_of_numbers(given) or given.ndim != self.ndim or given.size == 0:
            return False
        return bool(self.ge <= given.min() and given.max() <= self.le)  # NaN fails both


def _as_lists(matrix: FloatArray) -> Any:
    return matrix.tolist()


def _is_array_of_numbers(value: object) -> bool:
    return type(value) is np.ndarray and value.dtype.kind in "fiu"  # a masked array is not


def kinds_of(annotation: Any) -> Iterator[object]:
    """Yield the plain types, and the texts to choose from, that an annotation is made of."""
    origin = typing.get_origin(annotation)
    arguments = typing.get_args(annotation)
    if annotation == FloatArray:
        yield from (np.ndarray, float)
    elif origin is Literal:
        yield from arguments
    elif origin is Annotated:
        yield from kinds_of(arguments[0])
    elif origin in (dict, Mapping):
        yield dict
        yield from kinds_of(arguments[1])
    elif arguments:
        for argument in arguments:
            yield from kinds_of(argument)
    else:
        yield annotation


def read_value(value: Any, key: str, kinds: Kinds) -> Any:
    """Convert quantities to the unit that ``key`` ends in, and spell choices as ``kinds`` does."""
    is_times = type(value) is np.ndarray and value.dtype.kind == "M"
    if np.ndarray in kinds and (is_times or _is_array_of_numbers(value)):
        return value
    value = _read(value, key, kinds)
    if isinstance(value, float) and 0 < abs(value) < SMALLEST:
        raise InputError(f"{value:g} is too near zero. Keep above {SMALLEST:g}.")
    return value


def _read(value: Any, key: str, kinds: Kinds) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        # A grid may hold a million numbers, which need no reading.
        return [x if type(x) is float and abs(x) < LARGEST else _read(x, key, kinds) for x in value]
    if isinstance(value, Mapping) and dict in kinds:
        if _takes_numbers(kinds):
            return {name: _read(entry, str(name), kinds) for name, entry in value.items()}
        return _without_numpy(value)
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, str):
        value = _read_text(value, key, kinds)
    if isinstance(value, int | float):
        return _read_number(value, kinds)
    return value


def _read_text(text: str, key: str, kinds: Kinds) -> str | float:
    for choice in kinds:
        if isinstance(choice, str) and plain(choice) == plain(text):
            return choice
    if _takes_numbers(kinds) and str not in kinds:
        return read_quantity(text, unit_of_key(key), difference="offset" in key)
    return text


def _read_number(number: float, kinds: Kinds) -> str | float:
    if isinstance(number, bool):
        if _takes_numbers(kinds) and bool not in kinds:
            raise InputError("must be a number, not true or false.")
        return number
    if isinstance(number, int) and str in kinds and not _takes_numbers(kinds):
        return str(number)  # as in station = 72357
    if float in kinds and LARGEST < abs(number) < math.inf:
        raise InputError(f"{number!r:.20} is too large. Keep under {LARGEST:g}.")
    return number


def _takes_numbers(kinds: Kinds) -> bool:
    return float in kinds or int in kinds


def _without_numpy(value: Any) -> Any:
    """Return a table of any content with Python's numbers, which can be written as JSON."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return {name: _without_numpy(entry) for name, entry in value.items()}
    if isinstance(value, list):
        return [_without_numpy(entry) for entry in value]
    return value


def plain(choice: str) -> str:
    """Return a choice's name without regard to letter case, hyphens and spaces."""
    return choice.strip().lower().replace("-", "_").replace(" ", "_")
