"""Linear systems inside a step: symbolic for small blocks, numeric with pivoting for large ones."""

import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import casadi
from casadi import SX

LARGEST_SYMBOLIC_BLOCK = 12
"""Symbolic elimination grows with the cube of the size, and so does the time to compile it."""

NUMERIC_CALL = "numeric_linear_algebra"
"""The name of the CasADi function that marks where a kernel calls the numeric solver."""

# The tasks of that solver.
FACTOR = 0
SOLVE = 1
# The words of a call before its numbers: the task, the size and the place.
_HEAD_WORDS = 3

_Solver: TypeAlias = Callable[[SX], SX]  # from a right side to the solution


@dataclass
class Exchange:
    """Hands out room, in a sample's memory, for matrices that are factored numerically.

    A call writes ``[task, size, place, *numbers]`` at the start of that room, and reads its answer
    from the same words. A matrix goes as its count of entries, their places and their values; see
    `phugoid.engine.driver.elimination`.

    Attributes
    ----------
    used
        The words handed out so far, starting with those for the arguments of calls.
    """

    used: int

    def factor(self, matrix: SX) -> _Solver:
        """Have a matrix factored numerically; return a function that solves."""
        size = matrix.size1()
        place = self.used
        self.used += _factor_words(size)
        rows, columns = matrix.sparsity().get_triplet()
        places = [row * size + column for row, column in zip(rows, columns, strict=True)]
        entries = casadi.vertcat(len(places), casadi.DM(places), *matrix.nonzeros())
        # The call returns the task that follows it, which orders the solves after the factoring.
        next_task = _call(casadi.vertcat(FACTOR, size, place, entries), 1)

        def solve(right: SX) -> SX:
            words = _call(casadi.vertcat(next_task, size, place, right), _HEAD_WORDS + size)
            return words[_HEAD_WORDS:]

        return solve


def _factor_words(size: int) -> int:
    """Return the room for the factors of a matrix, and for its pivots."""
    return size * (size + 1)


def exchange_words(jacobian: casadi.Sparsity) -> tuple[int, int]:
    """Return the words that calls need for their arguments, and in all."""
    sizes = [len(block) for block in blocks_of(jacobian) if len(block) > LARGEST_SYMBOLIC_BLOCK]
    if not sizes:
        return 0, 0
    most_entries = jacobian.nnz() + max(sizes)  # a step adds the diagonal
    arguments = _HEAD_WORDS + 1 + 2 * most_entries
    return arguments, arguments + sum(map(_factor_words, sizes))


def blocks_of(pattern: casadi.Sparsity) -> list[list[int]]:
    """Return the groups of unknowns that must be solved together, each after those it needs."""
    size = pattern.size1()
    if not size:
        return []
    _, order, starts = (pattern + casadi.Sparsity.diag(size)).scc()
    groups = [sorted(order[start:stop]) for start, stop in itertools.pairwise(starts)]
    # The groups are in triangular order, but it may be upper or lower.
    position = {unknown: k for k, group in enumerate(groups) for unknown in group}
    rows, columns = pattern.get_triplet()
    forward = all(position[row] >= position[col] for row, col in zip(rows, columns, strict=True))
    return groups if forward else groups[::-1]


def factor(matrix: SX, exchange: Exchange) -> _Solver:
    """Factor a matrix whose diagonal dominates for short steps; return a function that solves."""
    blocks = blocks_of(matrix.sparsity())
    solvers = []
    for block in blocks:
        if len(block) <= LARGEST_SYMBOLIC_BLOCK:
            solvers.append(_eliminate(matrix[block, block]))
        else:
            solvers.append(exchange.factor(matrix[block, block]))
    rows = [matrix[block, :] for block in blocks]

    def solve(right: SX) -> SX:
        solution = SX.zeros(right.shape)
        for block, solver, row in zip(blocks, solvers, rows, strict=True):
            solution[block] = solver(casadi.densify(right[block] - row @ solution))
        return solution

    return solve


def _eliminate(block: SX) -> _Solver:
    """LU without pivoting. A bad pivot spoils the error estimate, and so shortens the step."""
    size = block.size1()
    factors = casadi.densify(block)
    for k in range(size):
        factors[k, k] = 1 / factors[k, k]  # so that each solve only multiplies
        if k + 1 < size:
            factors[k + 1 :, k] *= factors[k, k]
            factors[k + 1 :, k + 1 :] -= factors[k + 1 :, k] @ factors[k, k + 1 :]
    factors = casadi.sparsify(factors)
    substitution = _substitution(factors.sparsity().serialize())
    return lambda right: substitution(factors, right)


@functools.cache
def _substitution(pattern: str) -> casadi.Function:
    """Make the forward and back substitution, for factors with a pattern of zeros."""
    factors = SX.sym("factors", casadi.Sparsity.deserialize(pattern))
    right = SX.sym("right", factors.size1())
    solution = SX(right)
    for k in range(right.numel() - 1):
        solution[k + 1 :] -= factors[k + 1 :, k] * solution[k]
    for k in reversed(range(right.numel())):
        solution[k] *= factors[k, k]
        if k:
            solution[:k] -= factors[:k, k] * solution[k]
    return casadi.Function("substitution", [factors, right], [solution])


def _call(arguments: SX, count: int) -> SX:
    """Call the numeric solver, and return the first ``count`` words that it leaves."""
    return _placeholder(arguments.numel(), count)(arguments)


@functools.cache
def _placeholder(inputs: int, outputs: int) -> casadi.Function:
    """Make a function that only marks the place of the call; its own formula is never used."""
    words = SX.sym("words", inputs)
    result = casadi.repmat(casadi.sumsqr(words), outputs)
    return casadi.Function(NUMERIC_CALL, [words], [result], {"never_inline": True})
