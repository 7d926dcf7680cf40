"""Linear algebra on stacks of matrices, a decoupled block at a time.

Symmetric flight splits into longitudinal and lateral motion, and small matrices are cheaper.
"""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from phugoid.math import FloatArray

ComplexArray: TypeAlias = NDArray[np.complex128]
_Positions: TypeAlias = NDArray[np.intp]

ROUNDING = 1e-12
"""The fraction of a number that is round-off, after the operations that made it."""

UNCERTAINTY = 2e-11
"""The relative error that an entry or a coefficient is taken to have. It covers that of a trim."""

WAY_TO_AXIS = np.array([1.0, 0.63, 0.29])
"""Fractions of the way from a root that are tried. Uneven, so that other roots miss them."""

_FEW_ROUNDINGS = 8 * np.finfo(float).eps
# Left vectors are kept below this, so that products of them are still floats.
_HUGE = 1e100


class Eigensystem(NamedTuple):
    """The eigenvalues of a stack of matrices. The first axis of each field runs over the stack."""

    roots: ComplexArray
    vectors: ComplexArray  # a column for each root
    participation: FloatArray  # a column for each root, which sums to one over the states


def inverse(matrices: FloatArray) -> FloatArray:
    """Invert each matrix, or raise `numpy.linalg.LinAlgError`."""
    result = np.zeros(matrices.shape)
    for rows, columns in _blocks(np.asarray(matrices.any(axis=0))):
        block = matrices[:, rows[:, None], columns]
        is_scalar = block.shape[1:] == (1, 1) and block.all()
        result[:, columns[:, None], rows] = 1 / block if is_scalar else np.linalg.inv(block)
    return result


def eigensystem(matrices: FloatArray, tolerance: float = UNCERTAINTY) -> Eigensystem:
    """Return the roots of each matrix, with their vectors and participation factors.

    A root is put at zero, or on the imaginary axis, if it can get there through round-off or a
    change of each entry by the fraction ``tolerance``.
    """
    roots = np.zeros(matrices.shape[:2], complex)
    vectors = np.zeros(matrices.shape, complex)
    participation = np.zeros(matrices.shape)
    for states, _ in _blocks(matrices.any(axis=0) | np.eye(matrices.shape[1], dtype=bool)):
        block = slice(None), states[:, None], states
        A = matrices[block]
        block_roots, right = np.linalg.eig(A)
        left_sizes = np.abs(_left_vectors(right))
        # Far above any root's own bound, so that only the few doubtful conditions pay for theirs.
        rough_bound = (tolerance + ROUNDING) * A.shape[1] ** 3 * np.abs(A).max() * left_sizes.max()
        doubtful = (np.abs(block_roots.real) <= rough_bound) & (block_roots != 0)
        for k in np.unique(np.nonzero(doubtful)[0]):
            block_roots[k] = _snapped(A[k], block_roots[k], right[k], left_sizes[k], tolerance)
        factors = np.abs(right) * left_sizes.swapaxes(1, 2) + np.finfo(float).tiny
        roots[:, states] = block_roots
        vectors[block] = right
        participation[block] = factors / factors.sum(axis=1, keepdims=True)
    return Eigensystem(roots, vectors, participation)


def _left_vectors(right: ComplexArray) -> ComplexArray:
    """Invert the right vectors, as far as that can be done.

    A repeated root with one eigenvector leaves no inverse, or one that overflows.
    """
    with contextlib.suppress(np.linalg.LinAlgError):
        left = np.linalg.inv(right)
        if np.abs(left.view(float)).max() < _HUGE:
            return np.asarray(left)
    outer, singular, inner = np.linalg.svd(right)
    shrunk = outer / np.maximum(singular, 1 / _HUGE)[:, None]
    return np.asarray((shrunk @ inner).conj().swapaxes(1, 2))


def _snapped(
    A: FloatArray, roots: ComplexArray, right: ComplexArray, left: FloatArray, tolerance: float
) -> ComplexArray:
    """Move each root to zero or to the axis, if that is within its error.

    With left and right vectors y and x, a change E moves a root by y·E·x (Wilkinson, 1965). Taken
    entry by entry, this does not depend on units, nor on fast modes that the root has no part in.
    """
    change = tolerance * np.abs(A) @ np.abs(right) + len(A) * np.abs(A @ right - right * roots)
    bounds = (left * change.T).sum(axis=1) + _FEW_ROUNDINGS * np.abs(roots).max()
    moved = roots.copy()
    for k, root in enumerate(roots):
        for target in (0.0, root - root.real):
            if 0 < abs(target - root) <= bounds[k] and _reaches(A, root, target, tolerance):
                moved[k] = target
                break
    return moved


def _reaches(A: FloatArray, root: complex, target: complex, tolerance: float) -> bool:
    """Confirm by the pseudospectrum, since the bound is far too wide for a repeated root."""
    from scipy.linalg import matrix_balance

    with np.errstate(invalid="ignore"):  # SciPy casts huge scales for a permutation not used here
        balanced = matrix_balance(A, permute=False)[0]
    way = root + (target - root) * WAY_TO_AXIS
    least = np.linalg.svd(balanced - way[:, None, None] * np.eye(len(A)), compute_uv=False)[:, -1]
    return bool(least.max() <= (tolerance + _FEW_ROUNDINGS) * np.linalg.norm(balanced))


def _blocks(nonzero: NDArray[np.bool_]) -> Iterator[tuple[_Positions, _Positions]]:
    """Yield the rows and columns of each block that shares no row or column with the others."""
    if not nonzero.size:
        return
    # Two columns are linked if they have a row in common.
    linked = (1.0 * nonzero.T @ nonzero > 0) | np.eye(len(nonzero), dtype=bool)
    for _ in range(len(linked).bit_length()):  # each pass follows chains twice as long
        linked = 1.0 * linked @ linked > 0
    for first in np.unique(linked.argmax(axis=1)):
        columns = np.flatnonzero(linked[first])
        yield np.flatnonzero(nonzero[:, columns].any(axis=1)), columns
