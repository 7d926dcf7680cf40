"""`NewtonKantorovich`: quasilinearisation of the canonical system (the handbook, 4.3.3)."""

from dataclasses import dataclass, replace
from typing import Any

import casadi
import numpy as np
from casadi import SX

from phugoid.math import FloatArray
from phugoid.optimal.errors import NotConvergedError, OutOfReachError
from phugoid.optimal.extremals.linearised import MOST_STATES, Linearised, is_regular
from phugoid.optimal.problem.formulas import column, evaluate, largest
from phugoid.optimal.solvers.answer import Answer, Iteration, Task, check_options
from phugoid.optimal.solvers.classical.starts import (
    StageEnds,
    broken_condition,
    end_equations,
    starting_path,
)
from phugoid.optimal.trajectories.path import Path, Piece
from phugoid.optimal.trajectories.scales import Scales, guessed_scales

_NAME = "The Newton-Kantorovich method"
_DEGREE = 6
_HALVINGS = 12
# A scaled change larger than this is beyond where the linearisation can be trusted.
_LONGEST_STEP = 3.0


@dataclass(frozen=True, kw_only=True)
class NewtonKantorovich:
    """Solves linearised state and costate equations again and again; convergence is quadratic.

    It takes one phase whose controls stay off their limits, with H curving upwards in them.
    A free duration is linearised along with the rest.

    Attributes
    ----------
    start
        A `Solution` of a neighbouring problem, or guesses of the costates by state label. By
        default they are zero, which suits problems with a running cost in the controls.
    tolerance
        It stops when the greatest scaled changes of all states, costates and the duration add up
        to less. ``details["changes"]`` holds that sum unscaled, for each iteration.
    intervals
        Each iterate is stored as this many polynomials.
    """

    start: Any = None
    tolerance: float = 1e-7
    iterations: int = 40
    intervals: int = 40

    def __post_init__(self) -> None:
        check_options(self, tolerance=(1e-10, 1e-2), iterations=(1, 1000), intervals=(1, 2000))

    def run(self, task: Task) -> Answer:
        task.require_finite(_NAME)
        task.require_continuous(_NAME)
        task.require_one_plain_phase(_NAME, free_start=True)
        statement, stage = task.statement, task.statement.stages[0]
        if stage.path.equality.any() or stage.linear.any():
            raise OutOfReachError(_NAME, "it has a path equality, or H is linear in a control")
        if len(stage.symbols.state_labels) > MOST_STATES:
            raise OutOfReachError(_NAME, f"it has more than {MOST_STATES} states")
        start = starting_path(task, self.start or {})
        piece = start.pieces[0].on(np.linspace(0, 1, self.intervals + 1), _DEGREE)
        scales = guessed_scales(start)
        if not is_regular(piece, scales):
            raise OutOfReachError(
                _NAME,
                "H does not curve upwards in the controls at the start. Guess the costates, "
                "or give a neighbouring solution, with NewtonKantorovich(start=)",
            )
        steps = _Steps(start, piece, scales)
        piece = replace(piece, multipliers=0 * piece.multipliers)
        iterations: list[Iteration] = []
        details: dict[str, list[Any]] = {"changes": [], "initial_costates": []}
        for _ in range(self.iterations):
            piece, size, change, share = steps.improved(piece)
            path = Path(statement, [piece], steps.multipliers)
            iterations.append(Iteration(statement.sense * path.cost, size, f"step {share:g}"))
            details["changes"].append(change)
            details["initial_costates"].append(piece.edge_costates[0])
            if size <= self.tolerance:
                if fault := broken_condition(path, scales):
                    raise OutOfReachError(
                        _NAME, f"it leaves inequalities out, and its answer {fault}"
                    )
                return Answer(
                    "newton-kantorovich",
                    path,
                    iterations,
                    limit=1e-6,
                    scales=scales,
                    details=details,
                )
        raise NotConvergedError(
            f"{_NAME} still changes the path by {size:.2g} of its size after {self.iterations} "
            "iterations. Start nearer the answer with start=, or raise intervals=.",
            last=Answer("newton-kantorovich", path, iterations),
        )


class _Steps:
    """The unknowns of a step are scaled: z at every point of the support, the times, and μ."""

    def __init__(self, start: Path, like: Piece, scales: Scales) -> None:
        statement, stage = start.statement, like.stage
        self._statement = statement
        self._scales = scales
        self._linearised = Linearised(like, scales)
        self._active, sizes = statement.boundary.equality, self._linearised.sizes[:-1]
        self.multipliers, self._size = np.zeros(len(self._active)), np.inf
        count, symbols, at = len(scales.states), stage.symbols, statement.places[0]
        first = SX.sym("first", 2 * count)
        last = SX.sym("last", 2 * count)
        times = SX.sym("times", 2)
        multipliers = SX.sym("multipliers", self._active.sum())
        controls = SX.sym("controls", stage.controls.numel(), 2)
        self._multiplier_sizes = scales.cost / scales.boundary[self._active]
        z, time = [first * sizes, last * sizes], times * scales.time
        inputs = column([symbols.states, symbols.costates, stage.controls, symbols.time])
        levels = [
            casadi.substitute(
                stage.hamiltonian, inputs, column([z[k], controls[:, k], time[0] + k * time[1]])
            )
            for k in (0, 1)
        ]
        ends = StageEnds(z[0][count:], z[1][count:], *levels)
        equations = end_equations(
            statement, scales, self._active, multipliers * self._multiplier_sizes, [ends], SX(0, 1)
        )
        equations = symbols.numeric(
            casadi.substitute(equations, statement.ends, column([time, z[0][:count], z[1][:count]]))
        )
        self._inputs = [column([first, last, times, multipliers]), casadi.vec(controls)]
        self._ends = casadi.horzcat(equations, casadi.jacobian(equations, self._inputs[0]))
        if not (stage.autonomous or statement.fixed[at.start]):
            raise OutOfReachError(_NAME, "its starting time is free")

    def _newton_step(self, piece: Piece) -> tuple[FloatArray, FloatArray]:
        """Join the particular and homogeneous solutions of all steps so that they meet the ends."""
        from scipy import sparse
        from scipy.sparse.linalg import splu

        motion, steps = self._linearised.steps(piece)
        count, total = motion.shape[1], motion.size
        others = np.concatenate(
            [
                np.array([piece.start, piece.duration]) / self._scales.time,
                self.multipliers[self._active] / self._multiplier_sizes,
            ]
        )
        given = [
            np.concatenate([motion[0], motion[-1], others]),
            np.append(piece.first.controls, piece.last.controls),
        ]
        ends = evaluate(self._inputs, self._ends, given)
        if not (np.isfinite(steps).all() and np.isfinite(ends).all()):
            raise NotConvergedError(
                f"{_NAME} could not integrate its linear equations. Start nearer the answer."
            )
        by_others = np.zeros((total - count, len(others)))
        by_others[:, 1] = steps[..., -1].ravel()
        carried = sparse.block_diag([*steps[..., 1:-1], sparse.coo_array((0, count))])
        carried -= sparse.eye_array(total - count, total, k=count)
        outer = np.zeros((len(ends), total))
        outer[:, :count] = ends[:, 1 : 1 + count]
        outer[:, -count:] = ends[:, 1 + count : 1 + 2 * count]
        matrix = sparse.block_array(
            [[carried, by_others], [outer, ends[:, 1 + 2 * count :]]], format="csc"
        )
        try:
            change = splu(matrix).solve(np.append(motion[1:] - steps[..., 0], -ends[:, 0]))
        except RuntimeError:
            raise NotConvergedError(
                f"{_NAME} met a singular linear problem: an end condition cannot be steered from "
                "this path, or repeats another. Start nearer the answer."
            ) from None
        return change[:total].reshape(motion.shape), change[total:]

    def improved(self, piece: Piece) -> tuple[Piece, float, float, float]:
        """Return the next iterate, the full step's scaled and plain size, and the share taken."""
        scaled, others = self._newton_step(piece)
        later, longer = others[:2] * self._scales.time
        motion = scaled * self._linearised.sizes[:-1]
        size = float(largest(scaled, 0).sum() + abs(others[1]))
        at = piece.degree * np.arange(len(piece.states))[:, None] + np.arange(piece.degree + 1)
        states, costates = np.split(motion, 2, axis=1)
        controls = self._linearised.control_step(piece, motion[at[:, 1:]], longer)
        share = min(0.5 if size > self._size else 1.0, _LONGEST_STEP / (largest(scaled) or 1.0))
        for _ in range(_HALVINGS):
            trial = replace(
                piece,
                start=piece.start + share * later,
                duration=piece.duration + share * longer,
                states=piece.states + share * states[at],
                controls=piece.controls + share * controls,
                costates=piece.costates + share * costates[at[:, 1:]],
                edge_costates=piece.edge_costates + share * costates[:: piece.degree],
            )
            if trial.duration > 0 and is_regular(trial, self._scales):
                self._size = size
                self.multipliers[self._active] += share * others[2:] * self._multiplier_sizes
                return trial, size, float(largest(motion, 0).sum() + abs(longer)), share
            share /= 2
        raise NotConvergedError(
            f"{_NAME} is led to where H no longer curves upwards. Start nearer the answer."
        )
