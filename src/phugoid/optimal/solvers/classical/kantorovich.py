"""`NewtonKantorovich`: quasilinearisation of the canonical system (the handbook, 4.3.3)."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import casadi
import numpy as np
from casadi import SX

from phugoid.math import FloatArray
from phugoid.optimal.errors import NotConvergedError, OutOfReachError
from phugoid.optimal.extremals.linearised import MOST_STATES, LinearisedSystem, is_regular
from phugoid.optimal.extremals.transversality import StageEnds, end_equations
from phugoid.optimal.problem.formulas import (
    column,
    evaluate,
    largest,
    largest_along,
    with_jacobian,
)
from phugoid.optimal.problem.statement import Statement
from phugoid.optimal.solvers.answer import (
    Answer,
    Iteration,
    PreparedProblem,
    check_count,
    check_number,
)
from phugoid.optimal.solvers.classical.starts import CostateStart, broken_condition, starting_path
from phugoid.optimal.trajectories.path import Path, Piece
from phugoid.optimal.trajectories.scales import Scales, guessed_scales

_NAME = "The Newton-Kantorovich method"
_METHOD = "newton-kantorovich"
# Of the polynomials that hold an iterate: their error lies below the usual tolerance.
_DEGREE = 6
# How often a step is halved to keep H curving upwards.
_HALVINGS = 12
# A scaled change larger than this is beyond where the linearisation can be trusted.
_LONGEST_STEP = 3.0


@dataclass(frozen=True, kw_only=True)
class NewtonKantorovich:
    """Solves linearised state and costate equations again and again; convergence is quadratic.

    Pass it to `Problem.solve`. It takes one phase with up to 14 states, whose controls stay off
    their limits, with H curving upwards in them. A free duration is linearised along with the rest.

    Parameters
    ----------
    start
        A `Solution` of a neighbouring problem, or guesses of the costates by state. By default
        they are zero, which suits problems with a running cost in the controls.
    tolerance
        It stops when the greatest changes of all states, costates and the duration, each relative
        to its size, add up to less. ``details["changes"]`` holds that sum unscaled, for each
        iteration.
    iterations
        The most linear problems to solve.
    intervals
        Each iterate is stored as this many polynomials.

    Examples
    --------
    The least cost is tanh(1).

    >>> from phugoid import Model
    >>> from phugoid.optimal import Problem
    >>> model = Model()
    >>> x, u = model.state("x", 1.0), model.control("u")
    >>> _ = model.phase("motion", {"x": u})
    >>> problem = Problem(model, duration=1.0)
    >>> problem.minimize(problem.integral(x**2 + u**2))
    >>> round(problem.solve(NewtonKantorovich(intervals=10)).objective, 9)
    0.761594156
    """

    start: CostateStart | None = None
    tolerance: float = 1e-7
    iterations: int = 40
    intervals: int = 40

    def __post_init__(self) -> None:
        check_number("tolerance", self.tolerance, 1e-10, 1e-2)
        check_count("iterations", self.iterations, 1, 1000)
        check_count("intervals", self.intervals, 1, 2000)


def solve_by_quasilinearisation(problem: PreparedProblem, options: NewtonKantorovich) -> Answer:
    _require_within_reach(problem)
    statement = problem.statement
    start = starting_path(problem, {} if options.start is None else options.start)
    piece = start.pieces[0].resampled(np.linspace(0, 1, options.intervals + 1), _DEGREE)
    scales = guessed_scales(start)
    if not is_regular(piece, scales):
        raise OutOfReachError(
            _NAME,
            "H does not curve upwards in the controls at the start. Guess the costates, "
            "or give a neighbouring solution, with NewtonKantorovich(start=)",
        )
    if not (piece.stage.autonomous or statement.fixed[statement.places[0].start]):
        raise OutOfReachError(_NAME, "its starting time is free")
    newton = _Quasilinearisation(statement, piece, scales)
    piece = replace(piece, multipliers=np.zeros_like(piece.multipliers))
    iterations = []
    changes = []
    initial_costates = []
    for _ in range(options.iterations):
        step = newton.improved(piece)
        piece = step.piece
        path = Path(statement, [piece], newton.multipliers)
        note = f"step {step.fraction:g}"
        iterations.append(Iteration(statement.sense * path.cost, step.size, note))
        changes.append(step.unscaled_size)
        initial_costates.append(piece.edge_costates[0])
        if step.size <= options.tolerance:
            break
    else:
        raise NotConvergedError(
            f"{_NAME} still changes the path by {step.size:.2g} of its size after "
            f"{options.iterations} iterations. Start nearer the answer with start=, or raise "
            "intervals=.",
            best=Answer(_METHOD, path, iterations),
        )
    if fault := broken_condition(path, scales):
        raise OutOfReachError(_NAME, f"it leaves inequalities out, and its answer {fault}")
    details = {"changes": changes, "initial_costates": initial_costates}
    return Answer(_METHOD, path, iterations, limit=1e-6, scales=scales, details=details)


def _require_within_reach(problem: PreparedProblem) -> None:
    problem.require_finite(_NAME)
    problem.require_continuous(_NAME)
    problem.require_one_plain_phase(_NAME, free_start=True)
    stage = problem.statement.stages[0]
    if stage.rows.equality.any() or stage.linear.any():
        raise OutOfReachError(_NAME, "it has a path equality, or H is linear in a control")
    if len(stage.symbols.state_labels) > MOST_STATES:
        raise OutOfReachError(_NAME, f"it has more than {MOST_STATES} states")


class _DampedStep(NamedTuple):
    piece: Piece  # the next iterate
    size: float  # of the full step, scaled
    unscaled_size: float
    fraction: float  # of the full step that was taken


class _Quasilinearisation:
    """Newton's steps on the canonical system and its end conditions.

    The unknowns of a step are scaled: z = (states, costates) at every point of the support, and
    then the others, which are the start, the duration and the multipliers of the end equalities.
    """

    def __init__(self, statement: Statement, like: Piece, scales: Scales) -> None:
        self._scales = scales
        self._linearised = LinearisedSystem(like, scales)
        self._active = statement.boundary.equality
        self._multiplier_sizes = scales.cost / scales.boundary[self._active]
        self._last_size = np.inf
        self.multipliers = np.zeros(len(self._active))
        self._end_inputs, self._end_equations = self._linearised_ends(statement)

    def _linearised_ends(self, statement: Statement) -> tuple[list[SX], SX]:
        """Return symbols, and the end conditions in them beside their Jacobian by the unknowns.

        The symbols are the unknowns at both ends, and then the controls at both ends.
        """
        stage = statement.stages[0]
        symbols = stage.symbols
        scales = self._scales
        count = len(scales.states)
        first = SX.sym("first", 2 * count)
        last = SX.sym("last", 2 * count)
        times = SX.sym("times", 2)
        multipliers = SX.sym("multipliers", self._active.sum())
        controls = SX.sym("controls", stage.controls.numel(), 2)
        first_z = first * self._linearised.sizes
        last_z = last * self._linearised.sizes
        start, duration = (times * scales.time).nonzeros()

        def hamiltonian(z: SX, controls: SX, time: SX) -> SX:
            inputs = column([symbols.states, symbols.costates, stage.controls, symbols.time])
            return casadi.substitute(stage.hamiltonian, inputs, column([z, controls, time]))

        ends = StageEnds(
            first_costates=first_z[count:],
            last_costates=last_z[count:],
            first_hamiltonian=hamiltonian(first_z, controls[:, 0], start),
            last_hamiltonian=hamiltonian(last_z, controls[:, 1], start + duration),
        )
        equations = end_equations(
            statement, scales, self._active, multipliers * self._multiplier_sizes, [ends], SX(0, 1)
        )
        values = column([start, duration, first_z[:count], last_z[:count]])
        equations = symbols.numeric(casadi.substitute(equations, statement.ends, values))
        unknowns = column([first, last, times, multipliers])
        return [unknowns, casadi.vec(controls)], with_jacobian(equations, unknowns)

    def _newton_step(self, piece: Piece) -> tuple[FloatArray, FloatArray]:
        """Join the particular and homogeneous solutions of all steps so that they meet the ends.

        Return the changes of z and of the other unknowns.
        """
        from scipy import sparse
        from scipy.sparse.linalg import splu

        steps = self._linearised.steps(piece)
        motion = steps.motion
        count = motion.shape[1]
        total = motion.size
        times = np.array([piece.start, piece.duration]) / self._scales.time
        others = np.concatenate([times, self.multipliers[self._active] / self._multiplier_sizes])
        unknowns = np.concatenate([motion[0], motion[-1], others])
        controls = np.append(piece.first.controls, piece.last.controls)
        ends = evaluate(self._end_inputs, self._end_equations, [unknowns, controls])
        if not (steps.finite and np.isfinite(ends).all()):
            raise NotConvergedError(
                f"{_NAME} could not integrate its linear equations. Start nearer the answer."
            )
        # Each step must arrive where the next starts.
        steps_by_motion = sparse.block_diag([*steps.transition, sparse.coo_array((0, count))])
        steps_by_motion -= sparse.eye_array(total - count, total, k=count)
        steps_by_others = np.zeros((total - count, len(others)))
        steps_by_others[:, 1] = steps.by_duration.ravel()
        by_first, by_last, ends_by_others = np.split(ends[:, 1:], [count, 2 * count], axis=1)
        ends_by_motion = np.zeros((len(ends), total))
        ends_by_motion[:, :count] = by_first
        ends_by_motion[:, -count:] = by_last
        blocks = [[steps_by_motion, steps_by_others], [ends_by_motion, ends_by_others]]
        matrix = sparse.block_array(blocks, format="csc")
        try:
            change = splu(matrix).solve(np.append(motion[1:] - steps.particular, -ends[:, 0]))
        except RuntimeError:
            raise NotConvergedError(
                f"{_NAME} met a singular linear problem: an end condition cannot be steered from "
                "this path, or repeats another. Start nearer the answer."
            ) from None
        return change[:total].reshape(motion.shape), change[total:]

    def improved(self, piece: Piece) -> _DampedStep:
        """Take as much of Newton's step as can be trusted, and update ``multipliers``."""
        scaled, others = self._newton_step(piece)
        later, longer = others[:2] * self._scales.time
        motion = scaled * self._linearised.sizes
        size = float(largest_along(scaled, 0).sum() + abs(others[1]))
        unscaled_size = float(largest_along(motion, 0).sum() + abs(longer))
        support = piece.degree * np.arange(piece.intervals)[:, None] + np.arange(piece.degree + 1)
        nodes = support[:, 1:]
        states, costates = np.split(motion, 2, axis=1)
        controls = self._linearised.control_step(piece, motion[nodes], longer)
        fraction = 0.5 if size > self._last_size else 1.0
        fraction = min(fraction, _LONGEST_STEP / (largest(scaled) or 1.0))
        for _ in range(_HALVINGS):
            trial = replace(
                piece,
                start=piece.start + fraction * later,
                duration=piece.duration + fraction * longer,
                states=piece.states + fraction * states[support],
                controls=piece.controls + fraction * controls,
                costates=piece.costates + fraction * costates[nodes],
                edge_costates=piece.edge_costates + fraction * costates[:: piece.degree],
            )
            if trial.duration > 0 and is_regular(trial, self._scales):
                self._last_size = size
                self.multipliers[self._active] += fraction * others[2:] * self._multiplier_sizes
                return _DampedStep(trial, size, unscaled_size, fraction)
            fraction /= 2
        raise NotConvergedError(
            f"{_NAME} is led to where H no longer curves upwards. Start nearer the answer."
        )
