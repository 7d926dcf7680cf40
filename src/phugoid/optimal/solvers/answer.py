"""What every solver is given, and what it hands back."""

import math
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import casadi
import numpy as np

from phugoid.display import fields_repr
from phugoid.errors import InputError
from phugoid.optimal.errors import InfeasibleError, OutOfReachError
from phugoid.optimal.problem.canonical_form import pose
from phugoid.optimal.problem.declaration import Problem
from phugoid.optimal.trajectories.guess import check_finite, guessed_path
from phugoid.optimal.trajectories.path import Path
from phugoid.optimal.trajectories.scales import Scales

# A given value may miss a condition by this share of its size.
_ROUNDING = 1e-9


class Task:
    """A problem as it stood when it was solved, with its canonical form and its guess."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.statement = problem.snapshot(), pose(problem)

    @cached_property
    def guess(self) -> Path:
        path = guessed_path(self.problem, self.statement)
        check_finite(path)
        return path

    def require_consistent(self) -> None:
        """Refuse a condition that the given values alone break, as no solver could mend it."""
        statement, rows = self.statement, self.statement.boundary
        settled = (rows.variable < 0) & ~rows.usage[:, ~statement.fixed].any(axis=1)
        if not settled.any():
            return
        ends = np.nan_to_num(np.where(statement.fixed, statement.end_box[0], 0.0))
        both = casadi.horzcat(rows.sx, casadi.jacobian(rows.sx, statement.ends))
        found = statement.at_ends(both, ends)
        misses, sizes = rows.violation(found[:, 0]), np.abs(found[:, 1:]) @ np.abs(ends)
        for row in np.flatnonzero(settled & (misses > _ROUNDING * sizes))[:1]:
            raise InfeasibleError(
                f"No path exists: the given values miss {rows.labels[row]} by {misses[row]:.4g}.",
                [rows.labels[row]],
            )

    def require_finite(self, solver: str) -> None:
        if any(math.isinf(phase.span[0]) for phase in self.problem.phases):
            raise InputError(
                f"{solver} needs a finite duration. For an endless one, use "
                "problem.solve('linear-quadratic')."
            )

    def require_continuous(self, solver: str) -> None:
        if self.problem.choices:
            raise InputError(
                f"{solver} cannot keep {next(iter(self.problem.choices))!r} to a few values. Use "
                "shooting or dynamic programming."
            )

    def require_one_plain_phase(self, solver: str, *, free_start: bool = False) -> None:
        """Refuse several phases, free parameters and a free start."""
        statement, first = self.statement, self.statement.places[0]
        if len(statement.stages) > 1:
            raise OutOfReachError(solver, "it has several phases")
        if statement.symbols.design_labels:
            raise OutOfReachError(solver, f"{statement.symbols.design_labels[0]!r} is free")
        if not (
            free_start or (statement.fixed[first.start] and statement.fixed[first.first].all())
        ):
            raise OutOfReachError(solver, "the starting time or state is free")
        if not statement.stages[0].control_labels:
            raise OutOfReachError(solver, "it has no control to choose")


@dataclass(frozen=True)
class Iteration:
    """One step of a solver: the objective reached, and the solver's own measure of its error."""

    objective: float
    error: float
    note: str = ""

    __repr__ = fields_repr


@dataclass(frozen=True)
class Answer:
    """A solver's findings.

    Attributes
    ----------
    cost
        J, if it is known better than the path's quadrature gives it.
    limit
        The residual that the optimality report allows this kind of solution.
    convex
        Whether the reduced Hessian of a collocation programme was positive definite.
    scales
        Those of the guess, which tell a quantity that stays at zero from a small one.
    """

    method: str
    path: Path
    iterations: Sequence[Iteration]
    status: str = "solved"
    cost: float | None = None
    limit: float = 1e-3
    convex: bool | None = None
    scales: Scales | None = None
    law: Any = None
    details: Mapping[str, Any] = field(default_factory=dict)


def check_options(solver: object, **ranges: tuple[float, float]) -> None:
    """Check a solver's numbers. Whole limits ask for a whole number."""
    for name, (least, most) in ranges.items():
        value, whole = getattr(solver, name), isinstance(least, int)
        if not (
            isinstance(value, numbers.Integral if whole else numbers.Real)
            and least <= float(value) <= most
        ):
            kind = "whole number" if whole else "number"
            raise InputError(
                f"{name} must be a {kind} from {least:g} to {most:g}, not {value!r:.60}."
            )
