"""Butcher's order conditions: one for each rooted tree.

See Hairer, Nørsett and Wanner, Solving ODEs I, section II.2. A tree's order is its number of nodes.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phugoid.math import FloatArray

HIGHEST_CHECKED = 10
"""There are 1205 conditions up to this order, and almost three times as many with each further."""

# Coefficients typed to 12 digits still pass.
_TOLERANCE = 1e-10


class RootedTree(NamedTuple):
    """A condition: ``weights @ stages`` must be ``1 / density``."""

    stages: FloatArray  # the elementary weight of each stage
    density: int  # its order times the densities of its branches
    last_branch: tuple[int, int]  # that branch's order, and its place among the trees of that order


def trees_by_order(a: Sequence[Sequence[float]], highest: int) -> list[list[RootedTree]]:
    """Return the conditions of orders 1 to ``highest``, for the stages with rows ``a``."""
    matrix = np.zeros((len(a), len(a)))
    for stage, row in enumerate(a):
        matrix[stage, : len(row)] = row
    trees = [[RootedTree(np.ones(len(a)), 1, (0, 0))]]
    while len(trees) < highest:
        trees.append(_next_order(trees, matrix))
    return trees


def _next_order(trees: Sequence[Sequence[RootedTree]], matrix: FloatArray) -> list[RootedTree]:
    """Make each tree of the next order, by grafting a branch on the root of a smaller stem."""
    order = len(trees) + 1
    grown = []
    for branch_order in range(1, order):
        stem_order = order - branch_order
        for place, branch in enumerate(trees[branch_order - 1]):
            for stem in trees[stem_order - 1]:
                # Branches are grafted on in rising order, so that each tree is made once.
                if stem.last_branch <= (branch_order, place):
                    stages = stem.stages * (matrix @ branch.stages)
                    density = stem.density // stem_order * branch.density * order
                    grown.append(RootedTree(stages, density, (branch_order, place)))
    return grown


def orders_met(
    trees: Sequence[Sequence[RootedTree]], weights: Sequence[float], total: float
) -> int:
    """Count the leading orders met by the weights of a result (``total`` 1) or an error (0)."""
    for met, of_one_order in enumerate(trees):
        found = np.array([tree.stages[: len(weights)] for tree in of_one_order]) @ weights
        wanted = [total / tree.density for tree in of_one_order]
        if not (np.abs(found - wanted) < _TOLERANCE).all():
            return met
    return len(trees)
