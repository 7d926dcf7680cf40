"""Polynomials in s, highest power first, and those of a linear system."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from phugoid.errors import InputError
from phugoid.math import FloatArray, Value
from phugoid.stability.linear.blocks import ComplexArray, eigensystem
from phugoid.stability.linear.matrices import Matrices, as_matrices
from phugoid.stability.verdicts import exact, finite

MAX_DEGREE = 40
"""Exact arithmetic takes seconds here, and floats no longer fix a polynomial's roots."""

NEGLIGIBLE = 1e-9
"""A share this small is rounding: far above that of one operation, far below any real effect."""


def coefficients(name: str, polynomial: Value, *, least_degree: int = 1) -> FloatArray:
    """Check a polynomial, and drop its leading zeros."""
    numbers = np.atleast_1d(finite(name, polynomial))
    if numbers.ndim != 1:
        raise InputError(f"{name} must be a list of coefficients, highest power first.")
    numbers = np.trim_zeros(numbers, "f")
    if not least_degree <= max(len(numbers) - 1, 0) <= MAX_DEGREE:
        raise InputError(
            f"{name} has degree {max(len(numbers) - 1, 0)}; it must be from {least_degree} to "
            f"{MAX_DEGREE}. List the coefficients, highest power first."
        )
    return numbers if numbers.size else np.zeros(1)


def characteristic_polynomial(system: Any) -> FloatArray:
    """Return det(sI − A) of a system or matrix. A root within rounding of zero is put there."""
    return _resolvent(as_matrices(system).part(None, [], []))[0]


def characteristic(given: Any) -> list[Fraction]:
    """Read a polynomial, or take that of a system, with a positive leading coefficient."""
    if is_system(given):
        given = characteristic_polynomial(given)
    count = len(coefficients("The polynomial", given))
    typed = [exact(number) for number in list(given)[-count:]]
    return typed if typed[0] > 0 else [-number for number in typed]


def is_system(given: Any) -> bool:
    """Tell a linear system or a matrix from a list of coefficients."""
    return hasattr(given, "output_labels") or np.asarray(given, dtype=object).ndim == 2


def _resolvent(system: Matrices) -> tuple[FloatArray, FloatArray]:
    """Return det(sI − A), and the numerator over it of a system with one input and output.

    Faddeev and LeVerrier's recursion, in whole numbers. The usual difference of two characteristic
    polynomials loses small coefficients, and with them the zeros at the origin and at infinity.
    """
    order = len(system.A)
    if system.A.ndim != 2 or order > MAX_DEGREE:
        raise InputError(f"Give one linear system of at most {MAX_DEGREE} states.")
    parts = system.A, system.B, system.C, system.D
    unit = max(float(x).as_integer_ratio()[1] for part in parts for x in [1.0, *part.flat])
    whole = np.frompyfunc(lambda x: int(Fraction(x) * unit), 1, 1)
    A, B, C, D = (whole(part) for part in parts)
    identity = np.eye(order, dtype=int).astype(object)
    adjugate, denominator, numerators = identity, [1.0], [system.D]
    for k in range(1, order + 1):
        product = A @ adjugate
        coefficient = -np.trace(product) // k
        denominator.append(coefficient / unit**k)
        numerators.append((C @ adjugate @ B + coefficient * D) / unit ** (k + 1))
        adjugate = product + coefficient * identity
    sizes = np.abs(eigensystem(system.A[None])[0][0])
    sizes = sizes[sizes > 0]
    denominator[len(sizes) + 1 :] = [0.0] * (order - len(sizes))
    numerator = np.array([x.sum() for x in numerators], dtype=float)
    return np.array(denominator), _tidied(numerator, sizes if sizes.size else np.ones(1))


def transfer_polynomials(
    system: Any, input: str | None = None, output: str | None = None
) -> tuple[FloatArray, FloatArray]:
    """Return the numerator and denominator from one input to one output, with nothing cancelled.

    ``system`` is a linear system, or the pair ``(numerator, denominator)``.
    """
    if hasattr(system, "den") and system.issiso() and system.isctime():
        system = system.num[0][0], system.den[0][0]
    if isinstance(system, tuple | list) and len(system) == 2:
        above = coefficients("The numerator", system[0], least_degree=0)
        below = coefficients("The denominator", system[1], least_degree=0)
        if not below.any():
            raise InputError("The denominator must not be zero.")
        return above, below
    matrices = as_matrices(system).part(None, _listed(input), _listed(output))
    if matrices.D.shape[-2:] != (1, 1):
        raise InputError(
            f"Choose one input= from {list(matrices.input_labels)} and one output= from "
            f"{list(matrices.output_labels)}."
        )
    below, above = _resolvent(matrices)
    return above, below


def _listed(name: str | None) -> Sequence[str] | None:
    return None if name is None else [name]


def _tidied(numerator: FloatArray, poles: FloatArray) -> FloatArray:
    """Drop the end terms that rounding in the matrices left: those that no frequency shows."""
    if not numerator.any():
        return np.zeros(1)
    powers = np.arange(len(numerator))[::-1]
    high, low = (np.abs(numerator) * size**powers for size in (poles.max(), poles.min()))
    first, at_zero = _leftovers(high), _leftovers(low[::-1])
    first = min(first, len(numerator) - at_zero - 1)
    return np.concatenate([numerator[first : len(numerator) - at_zero], np.zeros(at_zero)])


def _leftovers(terms: FloatArray) -> int:
    """Count the first terms that are negligible beside the next few.

    Not beside the largest: the terms of (s + 1)⁴⁰ rise by eleven decades, and all are real.
    """
    return max(
        k
        for k in range(len(terms))
        if terms[:k].max(initial=0.0) <= NEGLIGIBLE * terms[k : k + 3].max()
    )


def by_falling_modulus(roots: Value) -> ComplexArray:
    """Sort roots, the upper one of each pair first."""
    return np.array(sorted(roots, key=lambda s: (-abs(s), s.real, -s.imag)), dtype=complex)


def on_imaginary_axis(polynomial: Value) -> tuple[list[Any], list[Any]]:
    """Split M(jω) into U(ω²) + jω·V(ω²), and return the coefficients of U and V."""
    rising = list(polynomial)[::-1]
    even, odd = ([a * (-1) ** k for k, a in enumerate(rising[start::2])] for start in (0, 1))
    return even[::-1], odd[::-1] or [0]
