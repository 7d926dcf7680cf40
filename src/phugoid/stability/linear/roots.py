"""Whether a linear system is stable, and by what margin, from its roots."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from phugoid.display import fields_repr
from phugoid.errors import InputError, NoAnswerError
from phugoid.stability.linear import sturm
from phugoid.stability.linear.blocks import UNCERTAINTY, WAY_TO_AXIS, ComplexArray, eigensystem
from phugoid.stability.linear.matrices import as_matrices
from phugoid.stability.linear.polynomials import by_falling_modulus, characteristic, is_system
from phugoid.stability.verdicts import Verdict, positive

# Rounding never leaves the copies of a repeated root further apart than this share of it.
_CLUSTER = 0.2


@dataclass(frozen=True, repr=False)
class RootVerdict(Verdict):
    """``"stable"``, ``"unstable"`` or ``"critical"``, with the roots by falling modulus."""

    roots: ComplexArray
    unstable_roots: int
    critical_roots: int


def root_verdict(system: Any, *, tolerance: float = UNCERTAINTY) -> RootVerdict:
    """Judge a polynomial, a matrix or a linear system by its roots.

    Parameters
    ----------
    tolerance
        The share to which each coefficient or entry is known. A root is put on the imaginary axis
        if so small a change, or rounding, can take it there. Each root has its own bound, so a
        slow one is not lost beside a fast one.
    """
    tolerance = positive("tolerance", tolerance)
    if not is_system(system):
        found = _polynomial_roots(characteristic(system), tolerance)
    elif (A := as_matrices(system).A).ndim == 2:
        found = eigensystem(A[None], tolerance)[0][0]
    else:
        raise InputError("Give one condition, as in matrices.condition(0).")
    unstable, critical = int(np.sum(found.real > 0)), int(np.sum(found.real == 0))
    conclusion = "unstable" if unstable else "critical" if critical else "stable"
    reason = (
        f"of {len(found)} roots, {unstable} in the right half-plane and {critical} on the "
        f"imaginary axis, if the coefficients are good to {tolerance:g} of their size."
    )
    roots = by_falling_modulus(found)
    return RootVerdict(conclusion, "numerical", reason, roots, unstable, critical)


def _polynomial_roots(exact: Sequence[Fraction], tolerance: float) -> ComplexArray:
    polynomial = np.array(exact, dtype=float)
    roots: Any = np.roots(polynomial)
    if np.sum(np.abs(roots[:, None] - roots) <= _CLUSTER * np.abs(roots)) > len(roots):
        factors = sturm.simple_factors(sturm.whole(exact))
        roots = np.concatenate([np.roots([a / x[0] for a in x]) for x in factors])

    def change(s: ComplexArray) -> Any:
        """Return the least share by which the coefficients must change for a root to lie at s."""
        return np.abs(np.polyval(polynomial, s)) / np.polyval(np.abs(polynomial), np.abs(s))

    with np.errstate(all="ignore"):  # NaN, from a root at zero or a vast one, leaves it in place
        needed = change(roots - np.outer(WAY_TO_AXIS, roots.real)).max(axis=0)
        on_axis = needed <= tolerance + 2 * change(roots)
    return np.asarray(np.where(on_axis, roots - roots.real, roots), dtype=complex)


@dataclass(frozen=True)
class RootMargins:
    """How far the roots lie inside the left half-plane. These are not the margins of a loop.

    Attributes
    ----------
    modulus_margin
        The least distance of a root from the origin, 1/s.
    angle_margin
        The least angle between a root and the imaginary axis, rad: asin of the least damping.
    decay_rate
        The least distance of a root from the imaginary axis, 1/s.
    """

    modulus_margin: float
    angle_margin: float
    decay_rate: float

    __repr__ = fields_repr


def root_margins(system: Any) -> RootMargins:
    """Return the margins of a stable polynomial, matrix or linear system."""
    verdict = root_verdict(system)
    if verdict.conclusion != "stable" or not verdict.roots.size:
        raise NoAnswerError(f"Only a stable system has root margins. This one is {verdict}")
    roots = verdict.roots
    angles = np.abs(np.angle(roots)) - math.pi / 2
    return RootMargins(float(np.abs(roots).min()), float(angles.min()), float(-roots.real.max()))
