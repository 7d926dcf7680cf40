"""Calls a CasADi function on many rows of numbers, without converting them."""

import functools

import casadi
import numpy as np

from phugoid.engine import COMPILER_LOCK, Compiled
from phugoid.math import FloatArray

# Rows in one call, so that Ctrl-C is answered between calls. Fewer are never worth compiling for.
_BLOCK = 512
# Longer formulas would take more than a second or two to compile.
_MOST_COMPILED_INSTRUCTIONS = 10_000


class Batched:
    """Formulas of a column of ``symbols``. A call takes one row of numbers for each case.

    It returns an array for each formula, of shape ``(cases, rows, columns)``. Formulas that are
    ``recurring``, from call to call and from run to run, are compiled if there are many cases. To
    ``merge`` repeated terms takes as long as thousands of cases do.
    """

    def __init__(
        self, symbols: casadi.SX, *formulas: casadi.SX, recurring: bool = False, merge: bool = True
    ) -> None:
        flat = casadi.vertcat(*(casadi.vec(casadi.densify(formula).T) for formula in formulas))
        function = casadi.Function("batched", [symbols], [flat], {"cse": merge})
        self._compiles = recurring and 0 < function.n_instructions() <= _MOST_COMPILED_INSTRUCTIONS
        self._compiled = functools.cache(lambda: Compiled(function))
        self._mapped = functools.cache(function.map)
        self._shapes = [formula.shape for formula in formulas]
        self._ends = np.cumsum([0, *(formula.numel() for formula in formulas)]).tolist()

    def __call__(self, rows: FloatArray) -> list[FloatArray]:
        many = self._compiles and len(rows) >= _BLOCK
        results = self._compiled()(rows) if many else self._interpreted(rows)
        return [
            results[:, start:end].reshape(len(rows), *shape)
            for start, end, shape in zip(self._ends, self._ends[1:], self._shapes, strict=False)
        ]

    def _interpreted(self, rows: FloatArray) -> FloatArray:
        rows = np.ascontiguousarray(rows, dtype=float)
        results = np.empty((len(rows), self._ends[-1]))
        for first in range(0, len(rows) if results.size else 0, _BLOCK):
            given, wanted = rows[first : first + _BLOCK], results[first : first + _BLOCK]
            with COMPILER_LOCK:
                buffer, call = self._mapped(len(given)).buffer()
                buffer.set_arg(0, given.data)
                buffer.set_res(0, wanted.data)
                call()
        return results
