"""What the closed forms share."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, ParamSpec, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from phugoid.math import FloatArray
from phugoid.world.atmosphere import STANDARD_GRAVITY

Reals: TypeAlias = float | FloatArray
"""A number or an array. Those given to one function broadcast together."""

PlanePoints: TypeAlias = complex | NDArray[np.complex128]
"""One point or an array of points, each as x + iy."""

ON_THE_LINE = 1e-12
"""A speed across the line of sight below this fraction of the target's is round-off."""

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class Start(NamedTuple):
    """The state at time 0. Each field is a number or an array, and they broadcast together.

    Parameters
    ----------
    range
        The distance between the points, in m.
    aspect
        In rad, within [-pi, pi]: 0 when the target moves straight at the pursuer.
    speed
        Of the pursuer, in m/s.
    target_speed
        In m/s.

    Examples
    --------
    >>> float(Start(range=3000.0, aspect=1.0, speed=150.0, target_speed=100.0).ratio)
    1.5
    """

    range: Reals
    aspect: Reals
    speed: Reals
    target_speed: Reals

    @property
    def ratio(self) -> Reals:
        """The pursuer's speed over the target's."""
        return np.divide(self.speed, self.target_speed)


def piecewise(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Mark a formula with cases: those not chosen may divide by zero, and numbers give a number."""

    @functools.wraps(function)
    def quiet(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> Any:
        with np.errstate(all="ignore"):
            result = function(*arguments, **options)
        if isinstance(result, tuple):
            return result
        return np.asarray(result)[()]

    return quiet


def range_at_load_limit(
    turn_factor: Reals, speed: Reals, target_speed: Reals, load_limit: Reals
) -> Reals:
    """Return where a turn rate of ``target_speed * turn_factor / range`` takes the load limit."""
    return speed * target_speed * np.abs(turn_factor) / (STANDARD_GRAVITY * load_limit)


def limit_by_exponent(exponent: Reals, if_zero: Reals) -> Reals:
    """Return the limit, at zero range, of a rate that follows the range to some exponent."""
    return np.select(
        [np.abs(exponent) < ON_THE_LINE, exponent > 0],
        [if_zero, 0.0],
        default=np.copysign(np.inf, if_zero),
    )


def root(function: Callable[..., Reals], low: Reals, high: Reals, *arguments: Reals) -> Reals:
    """Return the root of ``function(x, *arguments)`` between two bounds; NaN if they hold none.

    SciPy drops the entries that have converged, so whatever varies must be among the arguments.
    """
    from scipy.optimize.elementwise import find_root

    found = find_root(function, (np.minimum(low, high), np.maximum(low, high)), args=arguments)
    return np.where(found.success, found.x, np.nan)


def integral(function: Callable[..., Reals], low: Reals, high: Reals, *arguments: Reals) -> Reals:
    """Return the integral of ``function(x, *arguments)``, which may be singular at the ends."""
    from scipy.integrate import tanhsinh

    found = tanhsinh(function, low, high, args=arguments, rtol=1e-12, minlevel=4)
    value: Reals = found.integral
    return value


def time_by_quadrature(
    time_per_aspect: Callable[..., Reals], start: Start, aspect: Reals, *settings: Reals
) -> Reals:
    """Integrate ``time_per_aspect(start, aspect, *settings)`` from the first aspect to another."""
    return integral(_with_flat_start(time_per_aspect), start.aspect, aspect, *start, *settings)


def _with_flat_start(function: Callable[..., Reals]) -> Callable[..., Reals]:
    """Adapt ``function(start, aspect, *settings)`` to SciPy, which passes on only arrays."""

    def flat(
        aspect: Reals,
        first_range: Reals,
        first_aspect: Reals,
        speed: Reals,
        target_speed: Reals,
        *settings: Reals,
    ) -> Reals:
        return function(Start(first_range, first_aspect, speed, target_speed), aspect, *settings)

    return flat


@piecewise
def aspect_at(
    time_at: Callable[..., Reals], start: Start, time: Reals, last: Reals, *rest: Reals
) -> Reals:
    """Return the aspect at a time, by inverting a rule's ``time_at``.

    Parameters
    ----------
    time_at
        A function ``time_at(start, aspect, *rest)``, such as `pursuit.time_at`.
    start
        The state at time 0.
    time
        In s.
    last
        The aspect up to which to search, in rad.
    *rest
        The further arguments of ``time_at``, such as a lead angle.

    Returns
    -------
    float or numpy.ndarray
        The aspect, in rad; NaN if it is not between the first and ``last``.

    Examples
    --------
    >>> from phugoid.guidance.exact import Start, pursuit
    >>> start = Start(3000.0, 1.0, 150.0, 100.0)
    >>> print(aspect_at(pursuit.time_at, start, pursuit.time_at(start, 2.0), 3.0).round(6))
    2.0
    """

    def lateness(start: Start, aspect: Reals, time: Reals, *settings: Reals) -> Reals:
        return time_at(start, aspect, *settings) - time

    return root(_with_flat_start(lateness), start.aspect, last, *start, time, *rest)


def positions(
    distance: Reals, aspect: Reals, time: Reals, target_speed: Reals, turn_rate: Reals = 0.0
) -> tuple[PlanePoints, PlanePoints]:
    """Return where both points are, for a target that starts at the origin and heads along x.

    Parameters
    ----------
    distance
        The range at that time, in m.
    aspect
        The aspect at that time, in rad.
    time
        In s.
    target_speed
        In m/s.
    turn_rate
        Of the target, in rad/s.

    Returns
    -------
    pursuer, target : complex or numpy.ndarray
        Each as x + iy, in m.

    Examples
    --------
    >>> pursuer, target = positions(500.0, 0.0, 10.0, target_speed=100.0)
    >>> print(pursuer, target)
    (1500+0j) (1000+0j)
    """
    turn = np.multiply(turn_rate, time)
    chord_over_arc = np.sinc(turn / (2 * np.pi))
    target = np.asarray(target_speed * time * np.exp(0.5j * turn) * chord_over_arc, complex)[()]
    pursuer = target + distance * np.exp(1j * (turn + aspect))
    return pursuer, target
