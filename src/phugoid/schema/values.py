"""The kinds of value that keys take, and how each is read from what was typed."""

import math
import os
import typing
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator, Field, ValidationInfo

from phugoid.errors import InputError
from phugoid.schema.units import read_quantity, unit_of_key

SMALLEST, LARGEST = 1e-30, 1e30
"""Sizes of numbers. Products and quotients of a few of them still fit in a float."""

Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Angle = Annotated[float, Field(ge=-3600, le=3600)]
Distance = Annotated[float, Field(ge=-1e6, le=1e6)]
"""Beyond this, a flat frame means nothing."""
Vector2 = Annotated[list[float], Field(min_length=2, max_length=2)]
Vector3 = Annotated[list[float], Field(min_length=3, max_length=3)]


def _beside_the_scenario(name: str, info: ValidationInfo) -> str:
    folder = (info.context or {}).get("folder", Path())
    return str((folder / os.path.expanduser(name.replace("\\", "/"))).absolute())


File = Annotated[str, AfterValidator(_beside_the_scenario)]
"""A file's name, relative to the scenario when read and absolute afterwards."""


def kinds_of(annotation: Any) -> Iterator[Any]:
    """Yield the plain types, and the texts to choose from, that an annotation is made of."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (dict, Mapping):
        yield dict
        arguments = arguments[1:]
    if not arguments:
        yield annotation
    for argument in arguments[:1] if origin is Annotated else arguments:
        yield from [argument] if origin is Literal else kinds_of(argument)


def read_value(value: Any, key: str, kinds: tuple[Any, ...]) -> Any:
    """Convert quantities to the unit that ``key`` ends in, and spell choices as ``kinds`` does."""
    value = _read(value, key, kinds)
    if isinstance(value, float) and 0 < abs(value) < SMALLEST:
        raise InputError(f"{value:g} is too near zero. Keep above {SMALLEST:g}.")
    return value


def _read(value: Any, key: str, kinds: tuple[Any, ...]) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        # A grid may hold a million numbers, which need no reading.
        return [x if type(x) is float and abs(x) < LARGEST else _read(x, key, kinds) for x in value]
    if isinstance(value, Path):
        return str(value)
    numeric = float in kinds or int in kinds
    if isinstance(value, bool) and numeric and bool not in kinds:
        raise InputError("must be a number, not true or false.")
    if type(value) is int and str in kinds and not numeric:  # as in station = 72357
        return str(value)
    if isinstance(value, Mapping) and dict in kinds and numeric:
        return {name: _read(entry, str(name), kinds) for name, entry in value.items()}
    if isinstance(value, str):
        for choice in kinds:
            if isinstance(choice, str) and plain(choice) == plain(value):
                return choice
        if numeric and str not in kinds:
            value = read_quantity(value, unit_of_key(key), difference="offset" in key)
    if float in kinds and isinstance(value, int | float) and LARGEST < abs(value) < math.inf:
        raise InputError(f"{value!r:.20} is too large. Keep under {LARGEST:g}.")
    return value


def plain(choice: str) -> str:
    """Return a choice's name without regard to letter case, hyphens and spaces."""
    return choice.strip().lower().replace("-", "_").replace(" ", "_")
