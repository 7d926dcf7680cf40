"""Functions of each entry, which take numbers, lists, arrays or expressions alike.

Given an `Expression`, NumPy hands the call on to it; see `Expression.__array_ufunc__`.
"""

from collections.abc import Callable
from typing import Any, Protocol, cast, overload

import numpy as np

from phugoid.math.expression import Expression, FloatArray, Numbers, Value, ValueLike, array


class _Elementwise(Protocol):
    """A function of each entry, whose result is of the kind of its arguments."""

    @overload
    def __call__(self, *values: float) -> float: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, *values: Numbers) -> FloatArray: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, *values: Expression | float) -> Expression: ...
    @overload
    def __call__(self, *values: ValueLike) -> Value: ...


def _keeps_kind(function: Callable[..., Any]) -> _Elementwise:
    """Give a function those overloads. It is only for type checkers, and changes nothing."""
    return cast(_Elementwise, function)


def _of_two(ufunc: Callable[..., Value], first: ValueLike, second: ValueLike) -> Value:
    """Apply a NumPy function of two arguments, whose own types would refuse expressions."""
    return ufunc(array(first), array(second))


@_keeps_kind
def sin(angle: ValueLike) -> Value:
    """Return the sine.

    Parameters
    ----------
    angle
        In rad.

    Returns
    -------
    float, ndarray or Expression
        From -1 to 1.

    Examples
    --------
    >>> from phugoid import Model
    >>> print(sin(0.0))
    0.0
    >>> sin(Model().state("pitch"))
    Expression(sin(pitch))
    """
    return np.sin(array(angle))


@_keeps_kind
def cos(angle: ValueLike) -> Value:
    """Return the cosine.

    Parameters
    ----------
    angle
        In rad.

    Returns
    -------
    float, ndarray or Expression
        From -1 to 1.

    Examples
    --------
    >>> cos([0.0, 3.14159]).round(3)
    array([ 1., -1.])
    """
    return np.cos(array(angle))


@_keeps_kind
def tan(angle: ValueLike) -> Value:
    """Return the tangent.

    Parameters
    ----------
    angle
        In rad.

    Returns
    -------
    float, ndarray or Expression
        The sine over the cosine.

    Examples
    --------
    >>> print(round(tan(0.7854), 3))
    1.0
    """
    return np.tan(array(angle))


@_keeps_kind
def asin(sine: ValueLike) -> Value:
    """Return the angle that has a given sine.

    Parameters
    ----------
    sine
        From -1 to 1. Beyond that the result is NaN.

    Returns
    -------
    float, ndarray or Expression
        In rad, from -π/2 to π/2.

    Examples
    --------
    >>> print(round(6 * asin(0.5), 4))
    3.1416
    """
    return np.arcsin(array(sine))


@_keeps_kind
def acos(cosine: ValueLike) -> Value:
    """Return the angle that has a given cosine.

    Parameters
    ----------
    cosine
        From -1 to 1. Beyond that the result is NaN.

    Returns
    -------
    float, ndarray or Expression
        In rad, from 0 to π.

    Examples
    --------
    >>> print(round(acos(-1.0), 4))
    3.1416
    """
    return np.arccos(array(cosine))


@_keeps_kind
def atan(tangent: ValueLike) -> Value:
    """Return the angle that has a given tangent.

    Parameters
    ----------
    tangent
        Any real number. To tell all four quadrants apart, use `atan2`.

    Returns
    -------
    float, ndarray or Expression
        In rad, from -π/2 to π/2.

    Examples
    --------
    >>> print(round(4 * atan(1.0), 4))
    3.1416
    """
    return np.arctan(array(tangent))


@_keeps_kind
def atan2(y: ValueLike, x: ValueLike) -> Value:
    """Return the angle from the x axis to the point (x, y).

    Parameters
    ----------
    y, x
        Its coordinates, in one unit. For a heading they are east and north.

    Returns
    -------
    float, ndarray or Expression
        In rad, from -π to π, positive towards the y axis.

    Examples
    --------
    >>> print(round(atan2(0.0, -2.0), 4))
    3.1416
    """
    return _of_two(np.arctan2, y, x)


@_keeps_kind
def radians(angle_deg: ValueLike) -> Value:
    """Convert degrees to radians.

    Parameters
    ----------
    angle_deg
        In degrees.

    Returns
    -------
    float, ndarray or Expression
        The angle in rad.

    Examples
    --------
    >>> print(round(radians(180), 4))
    3.1416
    """
    return np.radians(array(angle_deg))


@_keeps_kind
def degrees(angle: ValueLike) -> Value:
    """Convert radians to degrees.

    Parameters
    ----------
    angle
        In rad.

    Returns
    -------
    float, ndarray or Expression
        The angle in degrees.

    Examples
    --------
    >>> print(round(degrees(1.0), 1))
    57.3
    """
    return np.degrees(array(angle))


@_keeps_kind
def sinh(x: ValueLike) -> Value:
    """Return the hyperbolic sine.

    Parameters
    ----------
    x
        Any real number.

    Returns
    -------
    float, ndarray or Expression
        ``(exp(x) - exp(-x)) / 2``.
    """
    return np.sinh(array(x))


@_keeps_kind
def cosh(x: ValueLike) -> Value:
    """Return the hyperbolic cosine.

    Parameters
    ----------
    x
        Any real number.

    Returns
    -------
    float, ndarray or Expression
        ``(exp(x) + exp(-x)) / 2``.
    """
    return np.cosh(array(x))


@_keeps_kind
def tanh(x: ValueLike) -> Value:
    """Return the hyperbolic tangent, which serves as a smooth `sign`.

    Parameters
    ----------
    x
        Any real number.

    Returns
    -------
    float, ndarray or Expression
        From -1 to 1.

    Examples
    --------
    >>> tanh([-50, 0, 50])
    array([-1.,  0.,  1.])
    """
    return np.tanh(array(x))


@_keeps_kind
def exp(x: ValueLike) -> Value:
    """Return e to a power.

    Parameters
    ----------
    x
        The exponent.

    Returns
    -------
    float, ndarray or Expression
        Infinite from about ``x = 710`` on.

    Examples
    --------
    >>> print(round(exp(1.0), 3))
    2.718
    """
    return np.exp(array(x))


@_keeps_kind
def log(x: ValueLike) -> Value:
    """Return the natural logarithm.

    Parameters
    ----------
    x
        Positive. Zero gives minus infinity, and less gives NaN.

    Returns
    -------
    float, ndarray or Expression
        The power of e that gives ``x``.

    Examples
    --------
    >>> print(round(log(2.0), 3))
    0.693
    """
    return np.log(array(x))


@_keeps_kind
def log10(x: ValueLike) -> Value:
    """Return the logarithm to base 10.

    Parameters
    ----------
    x
        Positive. Zero gives minus infinity, and less gives NaN.

    Returns
    -------
    float, ndarray or Expression
        The power of 10 that gives ``x``.
    """
    return np.log10(array(x))


@_keeps_kind
def sqrt(x: ValueLike) -> Value:
    """Return the square root.

    Its derivative at zero is infinite. For the length of a vector use `norm`, whose is not.

    Parameters
    ----------
    x
        Zero or more. Less gives NaN.

    Returns
    -------
    float, ndarray or Expression
        The root that is not negative.

    Examples
    --------
    >>> sqrt([4, 9])
    array([2., 3.])
    """
    return np.sqrt(array(x))


@_keeps_kind
def hypot(x: ValueLike, y: ValueLike) -> Value:
    """Return the distance from the origin to the point (x, y).

    Parameters
    ----------
    x, y
        Its coordinates, in one unit.

    Returns
    -------
    float, ndarray or Expression
        ``sqrt(x * x + y * y)``, in that unit.

    Examples
    --------
    >>> print(hypot(3, 4))
    5.0
    """
    return _of_two(np.hypot, x, y)


@_keeps_kind
def absolute(x: ValueLike) -> Value:
    """Return the magnitude, as ``abs`` does.

    Parameters
    ----------
    x
        Any real number.

    Returns
    -------
    float, ndarray or Expression
        ``x`` without its sign.
    """
    return np.absolute(array(x))


@_keeps_kind
def sign(x: ValueLike) -> Value:
    """Return the sign.

    Parameters
    ----------
    x
        Any real number.

    Returns
    -------
    float, ndarray or Expression
        -1 below zero, 0 at zero, and 1 above.

    Examples
    --------
    >>> sign([-3, 0, 2])
    array([-1.,  0.,  1.])
    """
    return np.sign(array(x))


@_keeps_kind
def floor(x: ValueLike) -> Value:
    """Round down.

    Parameters
    ----------
    x
        Any real number.

    Returns
    -------
    float, ndarray or Expression
        The greatest whole number that is not above ``x``, as a float.

    Examples
    --------
    >>> floor([-1.5, 1.5])
    array([-2.,  1.])
    """
    return np.floor(array(x))


@_keeps_kind
def ceil(x: ValueLike) -> Value:
    """Round up.

    Parameters
    ----------
    x
        Any real number.

    Returns
    -------
    float, ndarray or Expression
        The least whole number that is not below ``x``, as a float.
    """
    return np.ceil(array(x))


@_keeps_kind
def minimum(first: ValueLike, second: ValueLike) -> Value:
    """Return the lesser of two values. Python's ``min`` cannot take expressions.

    Parameters
    ----------
    first, second
        The values, in one unit.

    Returns
    -------
    float, ndarray or Expression
        The lesser, entry by entry.

    Examples
    --------
    >>> minimum([1, 5], 3)
    array([1., 3.])
    """
    return _of_two(np.minimum, first, second)


@_keeps_kind
def maximum(first: ValueLike, second: ValueLike) -> Value:
    """Return the greater of two values. Python's ``max`` cannot take expressions.

    Parameters
    ----------
    first, second
        The values, in one unit.

    Returns
    -------
    float, ndarray or Expression
        The greater, entry by entry.

    Examples
    --------
    >>> maximum([1, 5], 3)
    array([3., 5.])
    """
    return _of_two(np.maximum, first, second)
