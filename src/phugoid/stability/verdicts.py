"""`Verdict`: a conclusion, and how firmly it is established."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, TypeAlias

import numpy as np

from phugoid.errors import InputError
from phugoid.math import FloatArray, Value
from phugoid.model import as_numbers

Basis: TypeAlias = Literal["proof", "numerical", "sampled"]

INCONCLUSIVE = "inconclusive"
_FIRMEST_FIRST: tuple[Basis, ...] = ("proof", "numerical", "sampled")
# A float within two roundings of a fraction this simple was meant as that fraction.
_SIMPLE_DENOMINATOR, _TWO_ROUNDINGS = 10_000, 4.5e-16


@dataclass(frozen=True, repr=False)
class Verdict:
    """A conclusion with its evidence.

    Attributes
    ----------
    conclusion
        Such as ``"stable"``. ``"inconclusive"`` is a result too.
    basis
        ``"proof"``: exact arithmetic, or a theorem whose hypotheses were established.
        ``"numerical"``: right up to the rounding or integration tolerance named in ``reason``.
        ``"sampled"``: no counterexample among the points tried, which proves nothing.
    """

    conclusion: str
    basis: Basis
    reason: str

    def __repr__(self) -> str:
        return f"{self.conclusion} ({self.basis}): {self.reason}"

    def __bool__(self) -> bool:
        raise InputError('A verdict is not true or false. Test `verdict.conclusion == "stable"`.')


def weakest(*bases: Basis) -> Basis:
    """Return the basis of a conclusion that rests on all of these."""
    return max(bases, key=_FIRMEST_FIRST.index)


def exact(number: float | Fraction) -> Fraction:
    """Read a float as it was typed: 0.1 is one tenth, and 1/3 is one third."""
    if isinstance(number, int | Fraction):
        return Fraction(number)
    simple = Fraction(float(number)).limit_denominator(_SIMPLE_DENOMINATOR)
    if abs(float(simple) - number) <= _TWO_ROUNDINGS * abs(number):
        return simple
    return Fraction(repr(float(number)))


def finite(name: str, value: Value) -> FloatArray:
    """Convert what a user gave to real, finite numbers."""
    if isinstance(value, np.ndarray) and np.iscomplexobj(value):
        raise InputError(f"{name} must be real, not complex.")
    numbers = as_numbers(name, value)
    if not np.isfinite(numbers).all():
        raise InputError(f"{name} must hold finite numbers only.")
    return numbers


def positive(name: str, value: Value) -> float:
    """Convert what a user gave to one number above zero."""
    number = finite(name, value)
    if number.ndim or number <= 0:
        raise InputError(f"{name} must be one number above zero, not {value!r:.60}.")
    return float(number)
