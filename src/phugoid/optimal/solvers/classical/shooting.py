"""`Shooting`: the indirect method (the handbook, 3.4.3 and 4.2)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from phugoid.math import FloatArray
from phugoid.optimal.errors import NotConvergedError, OutOfReachError
from phugoid.optimal.extremals.arcs import stretches_of
from phugoid.optimal.extremals.canonical import UndeterminedError
from phugoid.optimal.problem.formulas import largest
from phugoid.optimal.solvers.answer import Answer, Iteration, Task, check_options
from phugoid.optimal.solvers.classical.boundary_problem import BoundaryProblem
from phugoid.optimal.solvers.classical.starts import (
    broken_condition,
    starting_path,
    with_best_controls,
)
from phugoid.optimal.solvers.collocation.solver import Collocation
from phugoid.optimal.trajectories.path import Path
from phugoid.optimal.trajectories.scales import guessed_scales, settled_scales
from phugoid.solve import Search, find_roots

# Each variable has a derivative by every other, and the engine takes 1000 states.
_MOST_VARIABLES = 28
_MOST_UNKNOWNS = 3000
_INTERVALS_A_SEGMENT, _USUAL_SEGMENTS = 6, (6, 32)
# The scaled miss that the integration's own error may leave.
_NOISE = 1e-11


@dataclass(frozen=True, kw_only=True)
class Shooting:
    """Solves the state and costate equations, derived from the model, by multiple shooting.

    The order of arcs is that of the start. Their junction times are found to full accuracy.

    Attributes
    ----------
    start
        By default the collocation solution. Also a `Solution` of a neighbouring problem, or
        guesses of the costates by state label, each a number or values at even steps of time.
    segments
        About how many in each phase; by default more where the start has a finer mesh. One is
        simple shooting, with one segment for each arc.
    tolerance
        The greatest scaled miss of any condition.
    """

    start: Any = None
    segments: int | None = None
    tolerance: float = 1e-9
    iterations: int = 60

    def __post_init__(self) -> None:
        if self.segments is not None:
            check_options(self, segments=(1, 200))
        check_options(self, tolerance=(_NOISE, 1e-2), iterations=(1, 10_000))

    def run(self, task: Task) -> Answer:
        task.require_finite("Shooting")
        symbols = task.statement.symbols
        for stage in task.statement.stages:
            count = symbols.states.numel() + stage.controls.numel()
            if 2 * count + symbols.design.numel() > _MOST_VARIABLES:
                raise OutOfReachError(
                    "Shooting", f"it takes at most {_MOST_VARIABLES // 2} states and controls"
                )
        start = (
            Collocation().relaxed(task).path
            if self.start is None
            else starting_path(task, self.start)
        )
        guessed = guessed_scales(task.guess)
        scales = settled_scales(start, guessed)
        if task.problem.choices:
            pieces = [with_best_controls(x, scales, k) for k, x in enumerate(start.pieces)]
            start = Path(start.statement, pieces, start.end_multipliers)
        orders = [stretches_of(piece, scales, k) for k, piece in enumerate(start.pieces)]
        intervals = max(len(piece.states) for piece in start.pieces)
        segments = self.segments or int(
            np.clip(intervals // _INTERVALS_A_SEGMENT, *_USUAL_SEGMENTS)
        )
        if sum(len(order) + segments for order in orders) * 3 * len(scales.states) > _MOST_UNKNOWNS:
            raise OutOfReachError(
                "Shooting", "it has too many arcs or segments; the control may chatter"
            )
        try:
            problem = BoundaryProblem(start, orders, scales, segments)
            unknowns, iterations = self._solve(problem)
        except UndeterminedError as reason:
            raise OutOfReachError("Shooting", f"on one of its arcs {reason}") from None
        path = problem.path(unknowns)
        iterations[-1] = Iteration(path.statement.sense * path.cost, iterations[-1].error)
        answer = Answer(
            "shooting", path, iterations, limit=max(1e-6, 10 * self.tolerance), scales=guessed
        )
        if fault := broken_condition(path, scales):
            raise NotConvergedError(
                "Shooting found an extremal for the order of arcs that it started from, but it "
                f"{fault}, so the order is wrong. Start from a finer collocation solution.",
                status="wrong order of arcs",
                last=answer,
            )
        return answer

    def _solve(self, problem: BoundaryProblem) -> tuple[FloatArray, list[Iteration]]:
        iterations: list[Iteration] = []

        def evaluate(unknowns: FloatArray, _: Any) -> tuple[FloatArray, FloatArray]:
            misses, slopes = problem.evaluate(unknowns[0])
            iterations.append(Iteration(np.nan, float(largest(misses))))
            return misses[None], slopes[None]

        ones = np.ones(len(problem.guess))
        noise = np.full((1, problem.count), self.tolerance / 10)
        search = Search(
            evaluate,
            problem.low,
            np.inf * ones,
            ones,
            _NOISE,
            self.iterations,
            lambda unknowns, cases: noise,
            restarts=False,
        )
        found = find_roots(search, problem.guess[None])
        iterations.append(Iteration(np.nan, miss := float(largest(found.residuals))))
        if not miss <= self.tolerance:
            raise NotConvergedError(
                f"Shooting stopped with a scaled miss of {miss:.2g}. Start nearer the answer, as "
                "from a collocation solution with a tighter tolerance, or use more segments."
            )
        return found.x[0], iterations
