"""What NumPy's own functions do when they are given an `Expression`."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from phugoid.math.elementary import maximum, minimum
from phugoid.math.expression import (
    NUMPY_FUNCTIONS,
    Expression,
    Value,
    ValueLike,
    array,
    join,
    rearrange,
)
from phugoid.math.functions import clip, cross, dot, norm, solve, where

_JOINING = (np.stack, np.hstack, np.vstack, np.column_stack, np.concatenate)
_REARRANGING = (np.transpose, np.reshape, np.ravel, np.roll, np.flip, np.atleast_1d)

_COMPUTING: dict[Any, Callable[..., Any]] = {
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


def allow_numpy_functions() -> None:
    """Tell `Expression` what to do for each of these functions."""
    NUMPY_FUNCTIONS.update(_COMPUTING)
    for joining in _JOINING:
        NUMPY_FUNCTIONS[joining] = functools.partial(_joined, joining)
    for rearranging in _REARRANGING:
        NUMPY_FUNCTIONS[rearranging] = functools.partial(_rearranged, rearranging)


def _joined(function: Any, values: Sequence[ValueLike], *arguments: Any, **options: Any) -> Value:
    return join(lambda parts: function(parts, *arguments, **options), values)


def _rearranged(function: Any, value: ValueLike, *arguments: Any, **options: Any) -> Value:
    return rearrange(lambda index: function(index, *arguments, **options), value)
