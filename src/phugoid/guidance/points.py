"""The two moving points."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from phugoid.errors import InputError
from phugoid.math import FloatArray, Numbers, Value, ValueLike
from phugoid.model import as_numbers

Varying: TypeAlias = float | tuple[Numbers, Numbers] | Callable[[Any], ValueLike]
"""A number; ``(times, values)`` to interpolate linearly; or a function of the `View`."""


def as_point(name: str, value: object) -> FloatArray:
    """Check that what a user gave for ``name`` is a point in the plane."""
    numbers = as_numbers(name, value)
    if numbers.shape != (2,) or not np.isfinite(numbers).all():
        raise InputError(f"The {name} must be two finite numbers, [x, y], not {value!r:.60}.")
    return numbers


@dataclass(frozen=True)
class Pursuer:
    """The point that steers.

    Parameters
    ----------
    position
        At the start: ``[x, y]``, in m.
    speed
        In m/s, above zero: a number; ``(times, values)`` to interpolate linearly; or a function of
        the `View`.
    heading
        At the start, in rad from +x towards +y; by default along the line of sight. Only rules
        that return a `TurnRate` use it: the others set the heading themselves.

    Examples
    --------
    >>> steady = Pursuer([0, 0], speed=150.0)
    >>> slowing = Pursuer([0, 0], speed=([0, 20], [200, 150]))
    """

    position: Numbers
    speed: Varying
    heading: float | None = None


@dataclass(frozen=True)
class Target:
    """The point to be met. Give its start, speed and turn, or else its ``path``.

    Parameters
    ----------
    position
        At the start: ``[x, y]``, in m.
    speed
        In m/s: a number; ``(times, values)`` to interpolate linearly; or a function of the `View`.
    heading
        At the start, in rad from +x towards +y.
    turn_rate
        In rad/s, positive towards greater headings, in any of the forms of ``speed``. ``"spiral"``
        turns with the line of sight, which under pure pursuit draws a logarithmic spiral.
    path
        In m: ``(times, positions)`` from time 0, joined by a cubic spline and continued straight;
        or a function of time that returns ``[x, y]``.

    Examples
    --------
    >>> circling = Target([0, 3000], speed=100.0, turn_rate=0.02)
    >>> Target(path=lambda time: [100 * time, 3000]).start.tolist()
    [0.0, 3000.0]
    """

    position: Numbers | None = None
    speed: Varying | None = None
    heading: float = 0.0
    _: KW_ONLY
    turn_rate: Varying | Literal["spiral"] = 0.0
    path: tuple[Numbers, Numbers] | Callable[[Value], ValueLike] | None = None

    def __post_init__(self) -> None:
        has_position = self.position is not None
        has_speed = self.speed is not None
        if self.path is None:
            if not (has_position and has_speed):
                raise InputError("The target needs a position and a speed, or else a path.")
        elif has_position or has_speed or self.heading or self.turn_rate:
            raise InputError("A target with a path takes no position, speed, heading or turn.")

    @property
    def start(self) -> FloatArray:
        """The position at time 0: ``[x, y]``, in m."""
        if self.path is None:
            return as_point("target's position", self.position)
        if callable(self.path):
            return as_point("target's path", self.path(0.0))
        times, positions = (np.atleast_1d(as_numbers("path", part)) for part in self.path)
        if len(times) < 2 or times[0] != 0 or len(times) != len(positions):
            raise InputError("The target's path needs two or more times from 0, a position each.")
        return as_point("target's path", positions[0])
