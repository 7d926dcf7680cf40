"""Checks and conversions of the numbers that users give."""

from fractions import Fraction

import numpy as np

from phugoid.errors import InputError
from phugoid.math import FloatArray, Numbers
from phugoid.model import as_numbers

# A float within two roundings of a fraction with so small a denominator was meant as that fraction.
_SIMPLE_DENOMINATOR = 10_000
_TWO_ROUNDINGS = 4.5e-16


def as_typed(number: float | Fraction) -> Fraction:
    """Read a float as it was typed: 0.1 is one tenth, and 1/3 is one third."""
    if isinstance(number, Fraction):
        return number
    if isinstance(number, int | np.integer):
        return Fraction(int(number))
    simple = Fraction(float(number)).limit_denominator(_SIMPLE_DENOMINATOR)
    if abs(float(simple) - number) <= _TWO_ROUNDINGS * abs(number):
        return simple
    return Fraction(repr(float(number)))


def finite(name: str, value: Numbers) -> FloatArray:
    """Convert what a user gave to real, finite numbers."""
    if isinstance(value, np.ndarray) and np.iscomplexobj(value):
        raise InputError(f"{name} must be real, not complex.")
    numbers = as_numbers(name, value)
    if not np.isfinite(numbers).all():
        raise InputError(f"{name} must hold finite numbers only.")
    return numbers


def positive(name: str, value: Numbers) -> float:
    """Convert what a user gave to one number above zero."""
    number = finite(name, value)
    if number.ndim or number <= 0:
        raise InputError(f"{name} must be one number above zero, not {value!r:.60}.")
    return float(number)


def positive_definite(name: str, matrix: Numbers, size: int) -> FloatArray:
    """Convert what a user gave to a symmetric, positive definite matrix."""
    given = finite(name, matrix)
    if given.shape != (size, size) or not np.allclose(given, given.T, rtol=1e-9, atol=0):
        raise InputError(f"{name} must be a symmetric matrix of {size} by {size}.")
    if np.linalg.eigvalsh(given)[0] <= 0:
        raise InputError(f"{name} must be positive definite.")
    return given
