"""Calls a CasADi function on many rows of numbers, without converting them."""

import casadi
import numpy as np

from phugoid.engine import COMPILER_LOCK, Compiled
from phugoid.math import FloatArray

# Rows in one call, so that Ctrl-C is answered between calls. Fewer are never worth compiling for.
_BLOCK = 512
# Longer formulas would take more than a second or two to compile.
_MOST_COMPILED_INSTRUCTIONS = 10_000


class Batched:
    """CasADi formulas, evaluated for many cases in one call.

    Call it with an array of shape ``(cases, symbols)``. It returns a list with an array for each
    formula, of shape ``(cases, rows, columns)``.

    Parameters
    ----------
    symbols
        A column of all the symbols in the formulas, in the order of a case's numbers.
    *formulas
        Matrices of formulas in those symbols.
    recurring
        Whether the same formulas come back from call to call and from program to program. If so,
        they are compiled for 512 cases or more, and the code is kept on disk.
    merge
        Whether to compute repeated terms once. Finding them takes as long as thousands of cases do.

    Examples
    --------
    >>> import casadi
    >>> import numpy as np
    >>> x = casadi.SX.sym("x", 2)
    >>> area = x[0] * x[1]
    >>> evaluate = Batched(x, area, casadi.jacobian(area, x))
    >>> areas, slopes = evaluate(np.array([[2.0, 3.0], [4.0, 5.0]]))
    >>> areas[:, 0, 0].tolist(), slopes[:, 0].tolist()
    ([6.0, 20.0], [[3.0, 2.0], [5.0, 4.0]])
    """

    def __init__(
        self, symbols: casadi.SX, *formulas: casadi.SX, recurring: bool = False, merge: bool = True
    ) -> None:
        # All formulas go into one column, each row by row as NumPy would lay it out.
        flat = casadi.vertcat(*(casadi.vec(casadi.densify(formula).T) for formula in formulas))
        self._function = casadi.Function("batched", [symbols], [flat], {"cse": merge})
        self._worth_compiling = (
            recurring and 0 < self._function.n_instructions() <= _MOST_COMPILED_INSTRUCTIONS
        )
        self._spans_and_shapes: list[tuple[slice, tuple[int, int]]] = []
        self._width = 0
        for formula in formulas:
            span = slice(self._width, self._width + formula.numel())
            self._spans_and_shapes.append((span, formula.shape))
            self._width = span.stop
        self._compiled: Compiled | None = None
        self._mapped_by_count: dict[int, casadi.Function] = {}

    def __call__(self, rows: FloatArray) -> list[FloatArray]:
        """Return the values of each formula, given a row of numbers for each case."""
        if self._worth_compiling and len(rows) >= _BLOCK:
            if self._compiled is None:
                self._compiled = Compiled(self._function)
            results = self._compiled(rows)
        else:
            results = self._interpret(rows)
        return [
            results[:, span].reshape(len(rows), *shape) for span, shape in self._spans_and_shapes
        ]

    def _interpret(self, rows: FloatArray) -> FloatArray:
        rows = np.ascontiguousarray(rows, dtype=float)
        results = np.empty((len(rows), self._width))
        if not results.size:
            return results
        for first in range(0, len(rows), _BLOCK):
            block = rows[first : first + _BLOCK]
            block_results = results[first : first + _BLOCK]
            count = len(block)
            with COMPILER_LOCK:
                if count not in self._mapped_by_count:
                    self._mapped_by_count[count] = self._function.map(count)
                buffer, call = self._mapped_by_count[count].buffer()
                buffer.set_arg(0, block.data)
                buffer.set_res(0, block_results.data)
                call()
        return results

    def __getstate__(self) -> dict[str, object]:
        # Machine code does not travel. A copy makes its own when it is called.
        return {**vars(self), "_compiled": None, "_mapped_by_count": {}}
