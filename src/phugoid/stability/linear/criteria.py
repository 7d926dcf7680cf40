"""The criteria of Hurwitz and Mikhailov, in exact arithmetic."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from phugoid.errors import InputError
from phugoid.math import FloatArray, Value
from phugoid.stability.linear import sturm
from phugoid.stability.linear.blocks import ComplexArray
from phugoid.stability.linear.polynomials import characteristic, is_system, on_imaginary_axis
from phugoid.stability.linear.roots import root_verdict
from phugoid.stability.verdicts import Basis, Verdict

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NOT_STABLE = "not asymptotically stable"
# Symbolic minors grow as the factorial of the degree.
_MAX_SYMBOLIC_DEGREE = 10


@dataclass(frozen=True, repr=False)
class Hurwitz(Verdict):
    """Hurwitz's minors Δ1…Δm, counted from the constant term as in the handbook's (2.26).

    Attributes
    ----------
    minors
        Fractions, or SymPy expressions if a coefficient is a symbol.
    conditions
        For symbols, the inequalities that together are necessary and sufficient for stability.
    """

    minors: list[Any]
    conditions: list[Any]


def hurwitz(polynomial: Any) -> Hurwitz:
    """Apply Hurwitz's criterion in exact arithmetic, to coefficients or to a linear system.

    Coefficients may be SymPy expressions. Floats are read as typed: 0.1 is one tenth.
    """
    if isinstance(polynomial, list | tuple) and any(
        getattr(a, "free_symbols", None) for a in polynomial
    ):
        return _symbolic_hurwitz(polynomial)
    given = characteristic(polynomial)
    minors = _minors(given)
    tests = {"the constant term": given[-1]} | {f"Δ{k}": x for k, x in enumerate(minors, start=1)}
    negative = [name for name, value in tests.items() if value < 0]
    zero = [name for name, value in tests.items() if value == 0]
    if _within_rounding_of_axis(polynomial):
        conclusion, reason = NOT_STABLE, "a minor or the constant term is zero, within rounding."
    elif negative:  # minors are continuous, so none is negative in a limit of stable polynomials
        conclusion, reason = "unstable", f"{negative[0]} is negative."
    elif zero:
        conclusion, reason = NOT_STABLE, f"{zero[0]} is zero, so a root is on or past the axis."
    else:
        conclusion, reason = "stable", "the constant term and every minor are positive."
    return Hurwitz(conclusion, _basis(polynomial), reason, minors, [])


def _basis(given: Any) -> Basis:
    """A system's polynomial is rounded, so exact arithmetic on it is no proof about the system."""
    return "numerical" if is_system(given) else "proof"


def _within_rounding_of_axis(given: Any) -> bool:
    """Say whether rounding alone would decide for a system whose roots are on the axis."""
    return is_system(given) and root_verdict(given).conclusion == "critical"


def _minors(polynomial: Sequence[Fraction]) -> list[Fraction]:
    """Multiply the pivots of Routh's table. Past one that is zero, take whole determinants."""
    upper, lower, minors = [*polynomial[::-2]], [*polynomial[-2::-2]], [Fraction(1)]
    while lower and lower[0]:
        minors.append(minors[-1] * lower[0])
        ratio, pairs = upper[0] / lower[0], zip(upper[1:], [*lower[1:], Fraction(0)], strict=False)
        upper, lower = lower, [a - ratio * b for a, b in pairs]
    matrix, rest = _hurwitz_matrix(polynomial), range(len(minors), len(polynomial))
    return minors[1:] + [_determinant([row[:k] for row in matrix[:k]]) for k in rest]


def _hurwitz_matrix(polynomial: Sequence[Any]) -> list[list[Any]]:
    by_power, places = dict(enumerate(polynomial[::-1])), range(1, len(polynomial))
    return [[by_power.get(2 * j - i, 0) for j in places] for i in places]


def _determinant(rows: Sequence[Sequence[Fraction]]) -> Fraction:
    """Return a determinant exactly, by Bareiss's elimination in whole numbers."""
    unit = math.lcm(*(x.denominator for row in rows for x in row))
    left, sign, previous = [[int(x * unit) for x in row] for row in rows], 1, 1
    while left:
        place = next((k for k, row in enumerate(left) if row[0]), None)
        if place is None:
            return Fraction(0)
        pivot, *others = left.pop(place)
        left = [
            [(x * pivot - row[0] * y) // previous for x, y in zip(row[1:], others, strict=True)]
            for row in left
        ]
        sign, previous = sign * (-1) ** place, pivot
    return Fraction(sign * previous, unit ** len(rows))


def _symbolic_hurwitz(polynomial: Sequence[Any]) -> Hurwitz:
    import sympy

    if any(isinstance(a, str) for a in polynomial):
        raise InputError("Coefficients must be numbers or SymPy expressions, not text.")
    typed = (sympy.nsimplify(a, rational=True) for a in polynomial)
    given = list(itertools.dropwhile(lambda a: a == 0, typed))
    if not 1 <= len(given) - 1 <= _MAX_SYMBOLIC_DEGREE:
        raise InputError(f"With symbols, the degree must be from 1 to {_MAX_SYMBOLIC_DEGREE}.")
    given = [-a for a in given] if given[0].is_negative else given
    matrix = sympy.Matrix(_hurwitz_matrix(given))
    minors = [sympy.factor(matrix[:k, :k].det("berkowitz")) for k in range(1, len(given))]
    # Liénard and Chipart: with positive coefficients, every second minor decides.
    needed = [*given, *minors[-2::-2]]
    if not given[0].is_positive:  # all may be negative instead: minor k then has the sign (−1)^k
        needed = [a * given[0] for a in given]
        needed += [x * given[0] ** ((len(minors) - 1) % 2) for x in minors[-2::-2]]
    conditions = list(dict.fromkeys(x > 0 for x in needed))
    if sympy.false in conditions:
        return Hurwitz(NOT_STABLE, "proof", "a condition fails for all values.", minors, [])
    conditions = [condition for condition in conditions if condition is not sympy.true]
    if not conditions:
        return Hurwitz("stable", "proof", "every condition holds for all values.", minors, [])
    reason = f"stable exactly where {' and '.join(map(str, conditions))}."
    return Hurwitz("conditional", "proof", reason, minors, conditions)


@dataclass(frozen=True, repr=False)
class Mikhailov(Verdict):
    """The curve M(jω) = U + jV for ω from 0 to ∞.

    Attributes
    ----------
    u_zeros, v_zeros
        The frequencies at which it meets the imaginary and the real axis.
    quarter_turns, unstable_roots
        Its net turning, and the count that follows. None if it meets the origin.
    """

    polynomial: FloatArray
    u_zeros: FloatArray
    v_zeros: FloatArray
    quarter_turns: int | None
    unstable_roots: int | None

    def curve(self, frequencies: Value) -> ComplexArray:
        """Return M(jω)."""
        return np.asarray(np.polyval(self.polynomial, 1j * np.asarray(frequencies)))

    def plot(self) -> Figure:
        """Draw the curve."""
        from phugoid.stability.linear.figures import draw_mikhailov, plot

        return plot(draw_mikhailov, self)


def mikhailov(polynomial: Any) -> Mikhailov:
    """Apply Mikhailov's criterion: a stable polynomial of degree m turns m quarters, (2.28).

    The turns are counted exactly, from the way the zeros of U and V alternate. A grid of
    frequencies would step over a lightly damped mode.
    """
    given = characteristic(polynomial)
    degree = len(given) - 1
    u, v = map(sturm.whole, on_imaginary_axis(given))
    u_zeros = np.sqrt([0.0] * (given[-1] == 0) + sturm.positive_roots(u))
    found = np.array(given, dtype=float), u_zeros, np.sqrt([0.0, *sturm.positive_roots(v)])
    meets_origin = given[-1] == 0 or sturm.positive_roots(sturm.chain(u, v)[-1])
    if meets_origin or _within_rounding_of_axis(polynomial):
        reason = "the curve meets the origin, so a root lies on the imaginary axis."
        return Mikhailov(NOT_STABLE, _basis(polynomial), reason, *found, None, None)
    # Up to their signs, these are whichever of U and V has the degree m in ω, and the other.
    signed = [a * (-1) ** (k // 2) for k, a in enumerate(given)]
    parts = (sturm.whole([a * (k % 2 == odd) for k, a in enumerate(signed)]) for odd in (0, 1))
    turns = sturm.cauchy_index(sturm.chain(*parts))
    unstable = (degree - turns) // 2
    reason = f"the curve turns {turns} quarters, and stability needs {degree}."
    conclusion = "unstable" if unstable else "stable"
    return Mikhailov(conclusion, _basis(polynomial), reason, *found, turns, unstable)
