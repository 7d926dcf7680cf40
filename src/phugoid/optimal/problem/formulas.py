"""CasADi formulas: evaluating them on arrays, and reading their structure."""

from collections.abc import Sequence
from typing import Any

import casadi
import numpy as np
from casadi import SX
from numpy.typing import NDArray

from phugoid.engine import column as column
from phugoid.math import FloatArray, Value
from phugoid.solve import Batched

Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]

_STEPS = {
    casadi.OP_LT, casadi.OP_LE, casadi.OP_EQ, casadi.OP_NE, casadi.OP_SIGN, casadi.OP_FLOOR,
    casadi.OP_CEIL, casadi.OP_FMOD,
}  # fmt: skip
_BRANCH_DEPTH, _MOST_BRANCHES = 8, 16
# A pass of the default solver evaluates about half this many formulas.
_KEPT = 32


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


def branches(formula: SX, sense: int = 1, depth: int = _BRANCH_DEPTH) -> list[SX]:
    """Return formulas of which this one is the greatest, or with a ``sense`` of -1 the least."""
    operation = formula.op() if depth else None
    if operation == casadi.OP_NEG:
        return [-x for x in branches(formula.dep(0), -sense, depth - 1)]
    if operation == casadi.OP_TWICE:
        return [2 * x for x in branches(formula.dep(0), sense, depth - 1)]
    if operation == casadi.OP_FABS and sense > 0:
        return branches(casadi.fmax(formula.dep(0), -formula.dep(0)), sense, depth)
    if operation is None or formula.n_dep() != 2:
        return [formula]
    left, right = formula.dep(0), formula.dep(1)
    if operation == casadi.OP_MUL and left.is_constant():
        left, right = right, left
    found = [formula]
    if operation == (casadi.OP_FMAX if sense > 0 else casadi.OP_FMIN):
        found = branches(left, sense, depth - 1) + branches(right, sense, depth - 1)
    elif operation in (casadi.OP_ADD, casadi.OP_SUB):
        others = branches(right if operation == casadi.OP_ADD else -right, sense, depth - 1)
        found = [x + y for x in branches(left, sense, depth - 1) for y in others]
    elif operation in (casadi.OP_MUL, casadi.OP_DIV) and right.is_constant():
        inner = branches(left, sense if float(right) > 0 else -sense, depth - 1)
        found = [SX.binary(operation, x, right) for x in inner]
    return found if 1 < len(found) <= _MOST_BRANCHES else [formula]


class Evaluator:
    """Evaluates matrices of formulas of some inputs, and keeps what it made for the latest ones."""

    def __init__(self, inputs: Sequence[SX]) -> None:
        self._inputs = column(inputs)
        self._ends = np.cumsum([0, *(symbols.numel() for symbols in inputs)]).tolist()
        self._made: dict[tuple[int, int], tuple[Batched, SX, SX | None]] = {}

    def __call__(self, formulas: SX, values: Sequence[Value], by: SX | None = None) -> FloatArray:
        """Each value ends in its input's length; the rest broadcast. ``by`` asks for a Jacobian."""
        shape, ends = np.broadcast_shapes(*(np.shape(value)[:-1] for value in values)), self._ends
        if formulas.is_zero() or (by is not None and not by.numel()):
            rows, columns = formulas.shape if by is None else (formulas.numel(), by.numel())
            return np.zeros((*shape, rows, columns))
        given = np.empty((*shape, ends[-1]))
        for first, last, value in zip(ends, ends[1:], values, strict=False):
            given[..., first:last] = value
        (result,) = self._batched(formulas, by)(given.reshape(-1, ends[-1]))
        return result.reshape(*shape, *result.shape[1:])

    def _batched(self, formulas: SX, by: SX | None) -> Batched:
        key = id(formulas), id(by)  # the entry keeps both alive, so nothing else takes their ids
        if not (entry := self._made.pop(key, None)):
            wanted = formulas if by is None else casadi.jacobian(formulas, by)
            entry = Batched(self._inputs, wanted, merge=False), formulas, by
        self._made = dict([*self._made.items(), (key, entry)][-_KEPT:])
        return entry[0]


def evaluate(inputs: Sequence[SX], formulas: SX, values: Sequence[Value]) -> FloatArray:
    return Evaluator(inputs)(formulas, values)


def slopes_and_bends(formula: SX, symbols: SX) -> SX:
    """Return the first and the second derivative by each symbol, side by side."""
    slopes = gradient(formula, symbols)
    return casadi.horzcat(slopes, casadi.diag(casadi.jacobian(slopes, symbols)))


def largest(values: Value, axis: Any = None) -> Any:
    """Return the greatest magnitude, which is zero if there are no values."""
    return np.abs(values).max(axis=axis, initial=0.0)
