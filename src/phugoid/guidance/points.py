"""The two moving points."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from phugoid.errors import InputError
from phugoid.math import FloatArray, Value
from phugoid.model import as_numbers

Varying: TypeAlias = float | tuple[Value, Value] | Callable[[Any], Value]
"""A number; ``(times, values)`` to interpolate linearly; or a function of the `View`."""


def point(name: str, value: Value) -> FloatArray:
    numbers = as_numbers(name, value)
    if numbers.shape != (2,) or not np.isfinite(numbers).all():
        raise InputError(f"The {name} must be two finite numbers, [x, y], not {value!r:.60}.")
    return numbers


@dataclass(frozen=True)
class Pursuer:
    """The point that steers.

    Attributes
    ----------
    heading
        At the start, for rules that set a turn rate; by default along the line of sight. The other
        rules set the heading themselves.
    """

    position: Value
    speed: Varying
    heading: float | None = None


@dataclass(frozen=True)
class Target:
    """The point to be met. Give its start, speed and turn, or else its ``path``.

    Attributes
    ----------
    turn_rate
        Positive towards greater headings. ``"spiral"`` turns with the line of sight, which under
        pure pursuit draws a logarithmic spiral.
    path
        ``(times, positions)`` from time 0, joined by a cubic spline and continued straight; or a
        function of time that returns ``[x, y]``.
    """

    position: Value = None
    speed: Varying | None = None
    heading: float = 0.0
    _: KW_ONLY
    turn_rate: Varying | Literal["spiral"] = 0.0
    path: tuple[Value, Value] | Callable[[Any], Value] | None = None

    def __post_init__(self) -> None:
        given = [self.position is not None, self.speed is not None]
        if self.path is None and not all(given):
            raise InputError("The target needs a position and a speed, or else a path.")
        if self.path is not None and (any(given) or self.heading or self.turn_rate):
            raise InputError("A target with a path takes no position, speed, heading or turn.")

    @property
    def start(self) -> FloatArray:
        """The position at time 0."""
        if self.path is None:
            return point("target's position", self.position)
        if callable(self.path):
            return point("target's path", self.path(0.0))
        times, positions = (np.atleast_1d(as_numbers("path", part)) for part in self.path)
        if len(times) < 2 or times[0] != 0 or len(times) != len(positions):
            raise InputError("The target's path needs two or more times from 0, a position each.")
        return point("target's path", positions[0])
