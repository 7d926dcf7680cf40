"""`Gradient`: descent along the functional gradient, with penalties (the handbook, 4.3)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from phugoid.errors import InputError, unknown_name
from phugoid.math import FloatArray
from phugoid.optimal.errors import NotConvergedError
from phugoid.optimal.extremals.transversality import with_end_multipliers
from phugoid.optimal.problem.formulas import gradient, largest, largest_along
from phugoid.optimal.solvers.answer import (
    Answer,
    Iteration,
    PreparedProblem,
    check_count,
    check_number,
)
from phugoid.optimal.solvers.classical.penalised_cost import (
    NAME,
    GradientPass,
    PenalisedCost,
    PenaltyWeights,
)
from phugoid.optimal.trajectories.path import Path
from phugoid.optimal.trajectories.scales import guessed_scales, settled_scales

Rule: TypeAlias = Literal["conjugate", "steepest", "clipped"]

# By default the scaled penalties start at this weight, and rise for at most that many rounds.
_FIRST_WEIGHT = 10.0
_ROUNDS = 9
# The first step of a line search, as a multiple of the scaled gradient.
_FIRST_STEP = 0.1
# Steps tried at once, as multiples of the last one; then as multiples of the best of those.
_COARSE = 2.0 ** np.arange(-5, 3)
_FINE = 2.0 ** np.linspace(-0.75, 0.75, 4)
# How often the coarse steps are shifted up or down to bracket the best.
_SEARCHES = 5
# The clipped rule moves each control by no less and no more than these fractions of its size.
_LEAST_MOVE = 1e-3
_MOST_MOVE = 0.2
# When J no longer falls, round-off hides the rest; a gradient this many tolerances is accepted.
_FLAT = 10.0
# Heavy penalties along the path stall the descent, so it may be exceeded by this many tolerances.
_PATH_SLACK = 10.0


@dataclass(frozen=True, kw_only=True)
class Gradient:
    """Improves a programme along its functional gradient. Convergence is only linear.

    Pass it to `Problem.solve`. It takes one phase with a fixed start, and integrates the states
    forward and the costates back. One final equality stops the run; the other conditions are
    penalised, and controls are clipped to their bounds.

    Parameters
    ----------
    stop
        The label of the equality that stops the run: by default the duration, else the first.
    penalties
        Weights w of the squared misses, one for each round, in the problem's own units. By default
        they are scaled and rise tenfold until the misses are within the tolerance.
    barrier_width
        Penalise a path inequality by exp(excess / width), with the width as a fraction of its
        size, which also repels feasible paths. By default only the squared excess counts.
    rule
        ``"conjugate"`` or ``"steepest"`` directions with a line search, or ``"clipped"`` steps.
    tolerance
        For the gradient, the last changes of J and of the controls, and the misses, each relative
        to its size.
    iterations
        The most steps, in all rounds together.
    points
        The controls run straight between this many values. If they are too few for the
        tolerance, the solution's ``status`` is ``"unrefined"``.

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
    >>> round(problem.solve(Gradient(points=51)).objective, 4)
    0.7616
    """

    stop: str | None = None
    penalties: Sequence[float] | None = None
    barrier_width: float | None = None
    rule: Rule = "conjugate"
    tolerance: float = 1e-4
    iterations: int = 1000
    points: int = 101

    def __post_init__(self) -> None:
        check_number("tolerance", self.tolerance, 1e-9, 1.0)
        check_count("iterations", self.iterations, 0, 1_000_000)
        check_count("points", self.points, 3, 10_000)
        if self.barrier_width is not None:
            check_number("barrier_width", self.barrier_width, 1e-6, 1.0)
        if self.rule not in get_args(Rule):
            raise unknown_name("rule", self.rule, get_args(Rule))
        weights = self.penalties
        if weights is not None and not (
            np.ndim(weights) == 1 and len(weights) and min(weights) > 0
        ):
            raise InputError(
                "penalties must be a list of weights above zero, such as [1, 10, 100]."
            )


def solve_by_gradient(problem: PreparedProblem, options: Gradient) -> Answer:
    problem.require_finite(NAME)
    problem.require_continuous(NAME)
    problem.require_one_plain_phase(NAME)
    rounds = _PenaltyRounds(options, problem.guess)
    if options.penalties is None:
        return rounds.with_rising_weights()
    return rounds.with_given_weights(options.penalties)


class _LineStep(NamedTuple):
    programme: FloatArray
    step: float  # its length, from which the next line search starts
    cost: float


class _PenaltyRounds:
    """Each round descends to the least penalised cost, from the programme of the round before."""

    def __init__(self, options: Gradient, guess: Path) -> None:
        self.options = options
        self.statement = guess.statement
        self.scales = guessed_scales(guess)
        self.penalised = PenalisedCost(
            guess, self.scales, options.points, options.stop, options.barrier_width
        )
        self.programme = self.penalised.guess
        self.box = guess.pieces[0].stage.control_box
        self.iterations: list[Iteration] = []
        self.details: dict[str, Any] = {"rounds": []}

    def with_given_weights(self, penalties: Sequence[float]) -> Answer:
        for weight in penalties:
            weights = PenaltyWeights(
                ends=np.where(self.penalised.penalised_ends, float(weight), 0.0),
                rows=np.where(self.penalised.penalised_rows, float(weight), 0.0),
                shifts=np.zeros(len(self.statement.boundary)),
            )
            found = self._descend(weights)
            worst = self._note_misses(found, weight)
        return self._answer(found, self._status(found, worst))

    def with_rising_weights(self) -> Answer:
        scales = self.scales
        boundary = self.statement.boundary
        penalised_ends = self.penalised.penalised_ends
        ends = np.where(penalised_ends, scales.cost / scales.boundary**2, 0.0)
        rows = np.where(
            self.penalised.penalised_rows, scales.hamiltonian / scales.rows[0] ** 2, 0.0
        )
        shifts: FloatArray = np.zeros(len(boundary))
        end_weight = _FIRST_WEIGHT
        for weight in _FIRST_WEIGHT * 10.0 ** np.arange(_ROUNDS):
            found = self._descend(PenaltyWeights(ends * end_weight, rows * weight, shifts))
            worst = self._note_misses(found, weight)
            if worst <= self.options.tolerance:
                return self._answer(found, self._status(found, worst))
            # 2 w times the miss estimates the multiplier. Keeping that as a shift lets the misses
            # fall with end weights that only double, which keeps the descent quick.
            floors = np.where(boundary.equality, -np.inf, 0.0)
            moved = np.maximum(shifts + found.path.boundary_values, floors)
            shifts = np.where(penalised_ends, moved / 2, 0.0)
            end_weight *= 2
        raise NotConvergedError(
            f"{NAME} still misses {', '.join(self.details['misses'])} by {worst:.2g} of their "
            "size with the heaviest penalties. The conditions may be in conflict; collocation "
            "would say so.",
            best=self._answer(found, "not converged"),
        )

    def _note_misses(self, found: GradientPass, weight: float) -> float:
        """Add a round to the details, and return its worst scaled miss."""
        boundary = self.statement.boundary
        piece = found.path.pieces[0]
        at_ends = boundary.violation(found.path.boundary_values)
        at_ends = np.where(self.penalised.penalised_ends, at_ends, 0.0)
        on_path = largest_along(piece.stage.rows.violation(piece.row_values), (0, 1))
        labelled = zip(boundary.labels + piece.stage.rows.labels, [*at_ends, *on_path], strict=True)
        misses = {label: float(miss) for label, miss in labelled if miss}
        self.details["misses"] = misses
        self.details["rounds"].append(
            {"weight": weight, "penalised_cost": found.cost, "misses": misses}
        )
        return max(
            largest(at_ends / self.scales.boundary),
            largest(on_path / self.scales.rows[0]) / _PATH_SLACK,
        )

    def _status(self, found: GradientPass, worst: float) -> str:
        exact = worst <= self.options.tolerance and not found.path.pieces[0].multipliers.any()
        return "solved" if exact else "penalised"

    def _descend(self, weights: PenaltyWeights) -> GradientPass:
        options = self.options
        sizes = self.scales.controls[0]
        direction = np.zeros_like(self.programme)
        last_slopes = None  # after a step that lowered the cost
        step = _FIRST_STEP
        last_change = np.inf  # the greater of the scaled fall of J and the squared scaled move
        while True:  # bounded by the count of iterations
            found = self.penalised.full_pass(self.programme, weights)
            self.details.setdefault("first_pass", _summary(found))
            slopes = self._projected_slopes(found)
            spans = found.spans[:, None] / self.scales.time
            size = float(np.sqrt((spans * slopes**2).sum()))
            self.iterations.append(Iteration(self.statement.sense * found.cost, size))
            if size <= options.tolerance and last_change <= options.tolerance:
                return found
            if len(self.iterations) > options.iterations:
                break
            momentum = 0.0
            if options.rule == "conjugate" and last_slopes is not None:  # Polak and Ribière
                turn = (spans * slopes * (slopes - last_slopes)).sum()
                momentum = max(turn / (spans * last_slopes**2).sum(), 0.0)
            if options.rule == "clipped":
                peaks = np.maximum(largest_along(slopes, 0), np.finfo(float).tiny)
                direction = -slopes * np.clip(peaks, _LEAST_MOVE, _MOST_MOVE) / peaks
                taken = self._clipped_step(direction * sizes, found.cost, weights)
            else:
                direction = np.where(slopes == 0, 0.0, momentum * direction - slopes)
                taken = self._line_search(direction * sizes, step, found.cost, weights)
            if taken.cost >= found.cost and not momentum:
                if size <= _FLAT * options.tolerance:
                    return found
                break
            last_slopes = slopes if taken.cost < found.cost else None
            fall = (found.cost - taken.cost) / self.scales.cost
            last_change = max(fall, largest((taken.programme - self.programme) / sizes) ** 2)
            step = taken.step
            self.programme = taken.programme
        raise NotConvergedError(
            f"{NAME} stopped after {len(self.iterations) - 1} steps with a scaled gradient "
            f"of {size:.2g}. It serves to improve a poor guess: pass the error's .last to "
            "problem.guess and use collocation.",
            best=self._answer(found, "not converged"),
        )

    def _projected_slopes(self, found: GradientPass) -> FloatArray:
        """Return the scaled gradient, which is zero where it presses a control onto its bound."""
        slopes = found.slopes * self.scales.controls[0] / self.scales.hamiltonian
        at_low = self.programme <= self.box.low
        at_high = self.programme >= self.box.high
        slopes[np.where(slopes > 0, at_low, at_high)] = 0.0
        return slopes

    def _moved(self, direction: FloatArray, steps: FloatArray) -> FloatArray:
        """Return a programme for each step along a direction."""
        return np.asarray(np.clip(self.programme + steps[:, None, None] * direction, *self.box))

    def _clipped_step(
        self, direction: FloatArray, cost: float, weights: PenaltyWeights
    ) -> _LineStep:
        """Take the longest of the whole step, its half, its quarter and so on that lowers J."""
        longest = 1.0
        for _ in range(_SEARCHES):
            steps = longest * (_COARSE / _COARSE[-1])
            programmes = self._moved(direction, steps)
            costs = self.penalised.costs(programmes, weights)
            lower = np.flatnonzero(costs < cost)
            if lower.size:
                return _LineStep(programmes[lower[-1]], steps[lower[-1]], costs[lower[-1]])
            longest = steps[0] / 4
        return _LineStep(self.programme, _FIRST_STEP, cost)

    def _line_search(
        self, direction: FloatArray, step: float, cost: float, weights: PenaltyWeights
    ) -> _LineStep:
        """Bracket the best step, try finer ones about it, and then the vertex of their parabola."""

        def costs_at(steps: FloatArray) -> FloatArray:
            return self.penalised.costs(self._moved(direction, steps), weights)

        for _ in range(_SEARCHES):
            steps = step * _COARSE
            costs = costs_at(steps)
            best = int(costs.argmin())
            if costs[best] < cost and best < len(steps) - 1:
                break
            step = steps[-1] * 16 if costs[best] < cost else steps[0] / 4
        if costs[best] >= cost:
            return _LineStep(self.programme, _FIRST_STEP, cost)
        middle = steps[best]
        steps = np.append(middle * _FINE, middle)
        costs = np.append(costs_at(steps[:-1]), costs[best])
        if np.isfinite(costs).all():
            curvature, slope, _ = np.polyfit(steps / middle, costs - cost, 2)
            if curvature > 0 and slope < 0:
                steps = np.append(steps, middle * min(-slope / curvature / 2, 2.0))
                costs = np.append(costs, costs_at(steps[-1:]))
        best = int(costs.argmin())
        return _LineStep(
            self._moved(direction, steps)[best], float(steps[best]), float(costs[best])
        )

    def _answer(self, found: GradientPass, status: str) -> Answer:
        path = self._with_multipliers(found.path)
        if status == "solved" and self._is_too_coarse(path):
            status = "unrefined"
        return Answer(
            "gradient",
            path,
            self.iterations,
            status,
            limit=max(1e-3, _FLAT * self.options.tolerance),
            scales=self.scales,
            details=self.details,
        )

    def _with_multipliers(self, path: Path) -> Path:
        """Give the controls' bounds and the end rows the multipliers that the costates ask for."""
        piece = path.pieces[0]
        stage = piece.stage
        multipliers = piece.multipliers.copy()
        slopes = piece.nodes.vector(gradient(stage.lagrangian, stage.controls))
        touching = piece.row_values > -1e-9 * self.scales.rows[0]
        for row in np.flatnonzero(~self.penalised.penalised_rows):
            needed = -slopes[..., stage.rows.variable[row]] / stage.rows.slope[row]
            multipliers[..., row] = np.where(touching[..., row], np.maximum(needed, 0.0), 0.0)
        path = Path(self.statement, [replace(piece, multipliers=multipliers)])
        near = path.boundary_values > -self.options.tolerance * self.scales.boundary
        return with_end_multipliers(path, self.scales, self.statement.boundary.equality | near)

    def _is_too_coarse(self, path: Path) -> bool:
        """Say if H's gradient, which J feels by its square, is left large between the points."""
        piece = path.pieces[0]
        scales = settled_scales(path, self.scales)
        slopes = piece.nodes.vector(gradient(piece.stage.lagrangian, piece.stage.controls))
        squares = ((slopes * scales.controls[0] / scales.hamiltonian) ** 2).sum(axis=-1)
        return bool(piece.mean(squares) > _FLAT * self.options.tolerance)


def _summary(found: GradientPass) -> dict[str, float | FloatArray]:
    """Return the duration, the stop's multiplier, and dJ for a uniform shift of each control."""
    return {
        "duration": found.path.duration,
        "stop_multiplier": found.stop_multiplier,
        "gradient_integral": found.spans @ found.slopes,
    }
