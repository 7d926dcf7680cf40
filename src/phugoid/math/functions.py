"""Functions that take numbers, arrays or expressions alike."""

import functools
import math
from collections.abc import Sequence
from typing import Any, Protocol, overload

import casadi
import numpy as np
from numpy.typing import NDArray

from phugoid.errors import ModelError
from phugoid.math.expression import (
    NUMPY_FUNCTIONS,
    Array,
    Expression,
    FloatArray,
    Numbers,
    Value,
    ValueLike,
    as_expression,
    elementwise,
    is_symbolic,
    join,
    rearrange,
)

# Keeps the first two derivatives of a norm finite at zero, and is lost in rounding beyond.
_NORM_FLOOR = 1e-200


@overload
def array(value: Expression) -> Expression: ...
@overload
def array(value: Numbers) -> FloatArray: ...
@overload
def array(value: ValueLike) -> Array: ...
def array(value: ValueLike) -> Array:
    """Make a vector or matrix: an `Expression` if any entry is one, else a NumPy array."""
    return as_expression(value) if is_symbolic(value) else np.asarray(value, dtype=float)


class _Elementwise(Protocol):
    """A function of each entry, whose result is of the kind of its arguments."""

    @overload
    def __call__(self, *values: float) -> float: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, *values: Numbers) -> FloatArray: ...
    @overload
    def __call__(self, *values: Expression | float) -> Expression: ...
    @overload
    def __call__(self, *values: ValueLike) -> Value: ...


def _accepting_lists(ufunc: np.ufunc) -> _Elementwise:
    def function(*values: ValueLike) -> Any:
        return ufunc(*map(array, values))

    function.__name__ = ufunc.__name__
    function.__doc__ = f"`numpy.{ufunc.__name__}` for numbers, arrays and expressions."
    return function


sin, cos, tan = _accepting_lists(np.sin), _accepting_lists(np.cos), _accepting_lists(np.tan)
asin, acos = _accepting_lists(np.arcsin), _accepting_lists(np.arccos)
atan, atan2 = _accepting_lists(np.arctan), _accepting_lists(np.arctan2)
sinh, cosh, tanh = _accepting_lists(np.sinh), _accepting_lists(np.cosh), _accepting_lists(np.tanh)
exp, log, log10 = _accepting_lists(np.exp), _accepting_lists(np.log), _accepting_lists(np.log10)
sqrt, hypot = _accepting_lists(np.sqrt), _accepting_lists(np.hypot)
absolute, sign = _accepting_lists(np.absolute), _accepting_lists(np.sign)
floor, ceil = _accepting_lists(np.floor), _accepting_lists(np.ceil)
minimum, maximum = _accepting_lists(np.minimum), _accepting_lists(np.maximum)
radians, degrees = _accepting_lists(np.radians), _accepting_lists(np.degrees)


@overload
def where(condition: Expression, if_true: ValueLike, if_false: ValueLike) -> Expression: ...
@overload
def where(
    condition: ValueLike | NDArray[np.bool_] | np.bool_, if_true: ValueLike, if_false: ValueLike
) -> Value: ...
def where(condition: Any, if_true: Any, if_false: Any) -> Any:
    """Choose between two values. A NaN in the one not chosen does no harm."""
    if is_symbolic([condition, if_true, if_false]):
        return elementwise(casadi.if_else, condition, if_true, if_false)
    return np.asarray(np.where(condition, if_true, if_false))[()]


def clip(value: ValueLike, low: ValueLike | None, high: ValueLike | None) -> Value:
    """Limit a value to ``[low, high]``. Either limit may be None."""
    value = value if low is None else maximum(value, low)
    return value if high is None else minimum(value, high)


def dot(left: ValueLike, right: ValueLike) -> Value:
    """Scalar product of vectors, or product of matrices."""
    left, right = array(left), array(right)
    return left @ right if left.ndim and right.ndim else left * right


def cross(left: ValueLike, right: ValueLike) -> Array:
    """Cross product of 3-vectors."""
    a, b = array(left), array(right)
    if a.shape[-1:] != (3,) or b.shape[-1:] != (3,):
        raise ModelError(f"cross takes vectors of 3 entries, not shapes {a.shape} and {b.shape}.")
    following, preceding = (..., [1, 2, 0]), (..., [2, 0, 1])
    return a[following] * b[preceding] - a[preceding] * b[following]


@overload
def norm(vector: Expression) -> Expression: ...
@overload
def norm(vector: ValueLike) -> Value: ...
def norm(vector: ValueLike) -> Value:
    """Euclidean length, along the last axis. Its derivative at zero is zero, not NaN."""
    vector = array(vector)
    if not vector.ndim:
        return absolute(vector)
    square = (vector * vector).sum(axis=-1)
    if isinstance(square, Expression):
        return sqrt(square + _NORM_FLOOR) - math.sqrt(_NORM_FLOOR)
    return sqrt(square)


def power(base: ValueLike, exponent: ValueLike) -> Value:
    """``base ** exponent``, with finite derivatives by both at a base of zero."""
    base, exponent = array(base), array(exponent)
    if not is_symbolic(exponent) and (not is_symbolic(base) or np.all(exponent % 1 == 0)):
        return base**exponent
    at_zero = where(exponent < 0, np.inf, (exponent == 0) + (exponent == 1) * base)
    return where(base == 0, at_zero, where(base == 0, 1.0, base) ** exponent)


def concatenate(values: Sequence[ValueLike]) -> Array:
    """Join scalars and vectors into one vector."""
    return join(np.hstack, values) if is_symbolic(list(values)) else np.hstack(values) * 1.0


def solve(matrix: ValueLike, right_side: ValueLike) -> Array:
    """Solve a small linear system, such as an inertia matrix against a moment."""
    if not is_symbolic([matrix, right_side]):
        return np.linalg.solve(matrix, right_side)
    a, b = as_expression(matrix), as_expression(right_side)
    solution = casadi.solve(_as_matrix(a), _as_matrix(b))
    return Expression(casadi.densify(casadi.vec(solution.T)), b.shape)


def jacobian(value: ValueLike, quantity: ValueLike) -> Expression:
    """Exact derivative of a formula by declared quantities, of shape ``value + quantity``."""
    formula, symbols = as_expression(value), as_expression(quantity)
    if not symbols.sx.is_valid_input():
        raise ModelError("Differentiate by a declared quantity, such as a state, not a formula.")
    matrix = casadi.densify(casadi.jacobian(formula.sx, symbols.sx))
    return Expression(casadi.vec(matrix.T), formula.shape + symbols.shape)


def _as_matrix(value: Expression) -> casadi.SX:
    return casadi.sparsify(casadi.reshape(value.sx, -1, len(value)).T)


def _joining(function: Any, values: Sequence[ValueLike], *arguments: Any, **options: Any) -> Value:
    return join(lambda parts: function(parts, *arguments, **options), values)


def _rearranging(function: Any, value: ValueLike, *arguments: Any, **options: Any) -> Value:
    return rearrange(lambda index: function(index, *arguments, **options), value)


NUMPY_FUNCTIONS.update(
    {
        np.where: where,
        np.clip: clip,
        np.dot: dot,
        np.cross: cross,
        np.linalg.norm: lambda value: norm(value.reshape(-1)),
        np.linalg.solve: solve,
        np.linalg.inv: lambda matrix: solve(matrix, np.eye(len(matrix))),
        np.outer: lambda left, right: array(left)[:, None] * array(right),
        np.sum: Expression.sum,
        np.mean: lambda value: value.sum() / value.size,
        np.min: lambda value: functools.reduce(minimum, value.reshape(-1)),
        np.max: lambda value: functools.reduce(maximum, value.reshape(-1)),
        np.polyval: lambda terms, x: functools.reduce(lambda total, term: total * x + term, terms),
        np.shape: lambda value: value.shape,
        np.ndim: lambda value: value.ndim,
        np.size: lambda value: value.size,
        np.zeros_like: lambda value: np.zeros(value.shape),
    }
)
for _function in (np.stack, np.hstack, np.vstack, np.column_stack, np.concatenate):
    NUMPY_FUNCTIONS[_function] = functools.partial(_joining, _function)
for _mover in (np.transpose, np.reshape, np.ravel, np.roll, np.flip, np.atleast_1d):
    NUMPY_FUNCTIONS[_mover] = functools.partial(_rearranging, _mover)
