"""CasADi formulas: evaluating them on arrays, and reading their structure."""

from collections.abc import Sequence
from typing import Any

import casadi
import numpy as np
from casadi import SX
from numpy.typing import NDArray

from phugoid.engine.system import column as column
from phugoid.math import FloatArray, Value
from phugoid.solve import Batched

Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]

_STEPS = {
    casadi.OP_LT, casadi.OP_LE, casadi.OP_EQ, casadi.OP_NE, casadi.OP_SIGN, casadi.OP_FLOOR,
    casadi.OP_CEIL, casadi.OP_FMOD,
}  # fmt: skip


def pick(formulas: SX, which: Value) -> SX:
    """Take entries of a column, by their indices or by a mask."""
    return formulas[np.arange(formulas.numel())[which].tolist(), 0]


def gradient(formula: SX, symbols: SX) -> SX:
    return casadi.densify(casadi.gradient(formula, symbols))


def along(formulas: SX, symbols: SX, rates: SX) -> SX:
    """Return the rate of formulas while the symbols change at the given rates."""
    return casadi.densify(casadi.jtimes(formulas, symbols, rates))


def uses(formulas: SX, symbols: SX) -> bool:
    return bool(symbols.numel() and formulas.nnz() and casadi.depends_on(formulas, symbols))


def usage(formulas: SX, symbols: SX) -> Mask:
    """Return, for each formula and symbol, whether one appears in the other."""
    table = np.zeros((formulas.numel(), symbols.numel()), dtype=bool)
    if table.size:
        table[tuple(casadi.jacobian_sparsity(formulas, symbols).get_triplet())] = True
    return table


def has_steps(formulas: SX, symbols: SX) -> bool:
    """Say whether formulas choose between branches by the symbols, which no derivative shows."""
    if not uses(formulas, symbols):
        return False
    function = casadi.Function("formulas", [symbols], [formulas], {"allow_free": True})
    steps = [k for k in range(function.n_instructions()) if function.instruction_id(k) in _STEPS]
    return bool(steps) and uses(function.instructions_sx()[steps], symbols)


def is_affine(formulas: SX, symbols: SX) -> bool:
    return not (uses(casadi.jacobian(formulas, symbols), symbols) or has_steps(formulas, symbols))


def is_quadratic(formula: SX, symbols: SX) -> bool:
    return is_affine(gradient(formula, symbols), symbols) and not has_steps(formula, symbols)


def evaluate(inputs: Sequence[SX], formulas: SX, values: Sequence[Value]) -> FloatArray:
    """Evaluate a matrix of formulas. Each value ends in its input's length; the rest broadcast."""
    shape = np.broadcast_shapes(*(np.shape(value)[:-1] for value in values))
    if not formulas.numel():
        return np.zeros((*shape, *formulas.shape))
    ends = np.cumsum([0, *(symbols.numel() for symbols in inputs)])
    rows = np.empty((*shape, ends[-1]))
    for first, last, value in zip(ends, ends[1:], values, strict=False):
        rows[..., first:last] = value
    (result,) = Batched(column(inputs), formulas, merge=False)(rows.reshape(-1, ends[-1]))
    return result.reshape(*shape, *formulas.shape)


def largest(values: Value, axis: Any = None) -> Any:
    """Return the greatest magnitude, which is zero if there are no values."""
    return np.abs(values).max(axis=axis, initial=0.0)
