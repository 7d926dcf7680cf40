"""`Gradient`: descent along the functional gradient, with penalties (the handbook, 4.3)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np

from phugoid.errors import InputError, unknown_name
from phugoid.math import FloatArray
from phugoid.optimal.errors import NotConvergedError
from phugoid.optimal.extremals.canonical import with_end_multipliers
from phugoid.optimal.problem.formulas import gradient, largest
from phugoid.optimal.solvers.answer import Answer, Iteration, Task, check_options
from phugoid.optimal.solvers.classical.penalised_cost import NAME, Descent, Pass, Weights
from phugoid.optimal.trajectories.path import Path
from phugoid.optimal.trajectories.scales import guessed_scales, settled_scales

Rule = Literal["conjugate", "steepest", "clipped"]

_FIRST_WEIGHT, _ROUNDS = 10.0, 9
# Steps tried at once, as multiples of the last one; then as multiples of the best of those.
_COARSE, _FINE = 2.0 ** np.arange(-5, 3), 2.0 ** np.linspace(-0.75, 0.75, 4)
_SEARCHES = 5
# The clipped rule moves each control by no less and no more than these shares of its size.
_LEAST_MOVE, _MOST_MOVE = 1e-3, 0.2
# When J no longer falls, rounding hides the rest; a gradient this many tolerances is then accepted.
_FLAT = 10.0
# Heavy penalties along the path stall the descent, so it may be exceeded by this many tolerances.
_PATH_SLACK = 10.0


@dataclass(frozen=True, kw_only=True)
class Gradient:
    """Improves a programme by flying it, and its costates back. Convergence is only linear.

    It takes one phase with a fixed start. One final equality stops the flight; the other conditions
    are penalised, and controls are clipped to their bounds.

    Attributes
    ----------
    stop
        The label of the equality that stops the flight: by default the duration, else the first.
    penalties
        Weights w of the squared misses, one for each round, in the problem's own units. By default
        they are scaled and rise tenfold until the misses are within the tolerance.
    barrier_width
        Penalise a path inequality by exp(excess / width), with the width as a share of its size,
        which also repels feasible paths. By default only the squared excess counts.
    rule
        ``"conjugate"`` or ``"steepest"`` directions with a line search, or ``"clipped"`` steps.
    tolerance
        For the scaled gradient, the last changes of J and of the controls, and the misses.
    points
        The controls run straight between this many values. If they are too few for the
        tolerance, the solution's ``status`` is ``"unrefined"``.
    """

    stop: str | None = None
    penalties: Sequence[float] | None = None
    barrier_width: float | None = None
    rule: Rule = "conjugate"
    tolerance: float = 1e-4
    iterations: int = 1000
    points: int = 101

    def __post_init__(self) -> None:
        check_options(self, tolerance=(1e-9, 1.0), iterations=(0, 1_000_000), points=(3, 10_000))
        if self.barrier_width is not None:
            check_options(self, barrier_width=(1e-6, 1.0))
        if self.rule not in get_args(Rule):
            raise unknown_name("rule", self.rule, get_args(Rule))
        if self.penalties is not None and not (
            np.ndim(self.penalties) == 1 and len(self.penalties) and min(self.penalties) > 0
        ):
            raise InputError(
                "penalties must be a list of weights above zero, such as [1, 10, 100]."
            )

    def run(self, task: Task) -> Answer:
        task.require_finite(NAME)
        task.require_continuous(NAME)
        task.require_one_plain_phase(NAME)
        return _Rounds(self, task.guess).answer()


class _Rounds:
    def __init__(self, options: Gradient, guess: Path) -> None:
        self.options, self.statement, self.scales = options, guess.statement, guessed_scales(guess)
        self.descent = Descent(
            guess, self.scales, options.points, options.stop, options.barrier_width
        )
        self.programme, self.box = self.descent.guess, guess.pieces[0].stage.control_box
        self.iterations: list[Iteration] = []
        self.details: dict[str, Any] = {"rounds": []}

    def answer(self) -> Answer:
        options = self.options
        descent = self.descent
        scales = self.scales
        boundary = self.statement.boundary
        given = options.penalties is not None
        ends = descent.penalised_ends * (1.0 if given else scales.cost / scales.boundary**2)
        path = descent.penalised_path * (1.0 if given else scales.hamiltonian / scales.path[0] ** 2)
        weights = Weights(0 * ends, 0 * path, 0 * ends)
        on_ends = _FIRST_WEIGHT
        rising = _FIRST_WEIGHT * 10.0 ** np.arange(_ROUNDS)
        for weight in rising if options.penalties is None else options.penalties:
            weights = Weights(ends * (weight if given else on_ends), path * weight, weights.shifts)
            found = self._descend(weights)
            piece, values = found.path.pieces[0], found.path.at_ends(boundary.sx)[:, 0]
            misses = boundary.violation(values) * descent.penalised_ends
            excess = piece.stage.path.violation(piece.rows)
            labels = boundary.labels + piece.stage.path.labels
            labelled = zip(labels, [*misses, *largest(excess, (0, 1))], strict=True)
            self.details["misses"] = {label: float(miss) for label, miss in labelled if miss}
            self.details["rounds"].append(
                {"weight": weight, "penalised_cost": found.cost, "misses": self.details["misses"]}
            )
            worst = max(
                largest(misses / scales.boundary), largest(excess / scales.path[0]) / _PATH_SLACK
            )
            exact = worst <= options.tolerance and not piece.multipliers.any()
            status = "solved" if exact else "penalised"
            if not given and worst <= options.tolerance:
                return self._answer(found, status)
            if not given:
                # 2 w times the miss estimates the multiplier. Keeping that pull as a shift lets the
                # misses fall with weights that rise slowly, which keeps the descent quick.
                moved = np.maximum(weights.shifts + values, np.where(boundary.equality, -np.inf, 0))
                weights.shifts, on_ends = moved * descent.penalised_ends / 2, 2 * on_ends
        if given:
            return self._answer(found, status)
        raise NotConvergedError(
            f"{NAME} still misses {', '.join(self.details['misses'])} by {worst:.2g} of their "
            "size with the heaviest penalties. The conditions may be in conflict; collocation "
            "would say so.",
            last=self._answer(found, "not converged"),
        )

    def _descend(self, weights: Weights) -> Pass:
        options, sizes, (low, high) = self.options, self.scales.controls[0], self.box
        direction, before, step, fall, move = 0 * self.programme, None, 0.1, np.inf, np.inf
        while True:  # bounded by the count of iterations
            found = self.descent.full_pass(self.programme, weights)
            self.details.setdefault("first_pass", _summary(found))
            slopes = found.slopes * sizes / self.scales.hamiltonian
            slopes[np.where(slopes > 0, self.programme <= low, self.programme >= high)] = 0.0
            spans = found.spans[:, None] / self.scales.time
            size = float(np.sqrt((spans * slopes**2).sum()))
            self.iterations.append(Iteration(self.statement.sense * found.cost, size))
            if size <= options.tolerance and max(fall, move**2) <= options.tolerance:
                return found
            if len(self.iterations) > options.iterations:
                break
            share = 0.0
            if options.rule == "conjugate" and before is not None:  # Polak and Ribière
                share = max(
                    (spans * slopes * (slopes - before)).sum() / (spans * before**2).sum(), 0.0
                )
            direction = np.where(slopes, share * direction - slopes, 0.0)
            if options.rule == "clipped":
                peaks = np.maximum(largest(slopes, 0), np.finfo(float).tiny)
                direction, step = -slopes * np.clip(peaks, _LEAST_MOVE, _MOST_MOVE) / peaks, 1.0
            programme, step, cost = self._search(direction * sizes, step, found.cost, weights)
            if cost >= found.cost and not share:
                if size <= _FLAT * options.tolerance:
                    return found
                break
            before = slopes if cost < found.cost else None
            fall = (found.cost - cost) / self.scales.cost
            move = largest((programme - self.programme) / sizes)
            self.programme = programme
        raise NotConvergedError(
            f"{NAME} stopped after {len(self.iterations) - 1} steps with a scaled gradient "
            f"of {size:.2g}. It serves to improve a poor guess: pass the error's .last to "
            "problem.guess and use collocation.",
            last=self._answer(found, "not converged"),
        )

    def _search(
        self, direction: FloatArray, step: float, cost: float, weights: Weights
    ) -> tuple[FloatArray, float, float]:
        """Return the best programme along a direction, its step and its cost."""

        def moved(steps: FloatArray) -> FloatArray:
            return np.asarray(np.clip(self.programme + steps[:, None, None] * direction, *self.box))

        clipped = self.options.rule == "clipped"
        for _ in range(_SEARCHES):
            steps = step * (_COARSE / _COARSE[-1] if clipped else _COARSE)
            costs = self.descent.costs(moved(steps), weights)
            best = int(costs.argmin())
            if costs[best] < cost and clipped:  # the longest step that lowers J
                best = int(np.flatnonzero(costs < cost)[-1])
                return moved(steps)[best], 1.0, costs[best]
            if costs[best] < cost and best < len(steps) - 1:
                break
            step = steps[-1] * 16 if costs[best] < cost else steps[0] / 4
        if costs[best] >= cost:
            return self.programme, 0.1, cost
        near = np.append(steps[best] * _FINE, steps[best])
        costs = np.append(self.descent.costs(moved(near[:-1]), weights), costs[best])
        if np.isfinite(costs).all():
            bend, slope, _ = np.polyfit(near / near[-1], costs - cost, 2)
            if bend > 0 and slope < 0:
                near = np.append(near, near[-1] * min(-slope / bend / 2, 2.0))
                costs = np.append(costs, self.descent.costs(moved(near[-1:]), weights))
        return moved(near)[costs.argmin()], float(near[costs.argmin()]), float(costs.min())

    def _answer(self, found: Pass, status: str) -> Answer:
        """Give the controls' bounds the multipliers that H's gradient asks of them."""
        piece, boundary = found.path.pieces[0], self.statement.boundary
        stage, rows, multipliers = piece.stage, piece.stage.path, piece.multipliers.copy()
        slopes = piece.nodes.vector(gradient(stage.lagrangian, stage.controls))
        touching = piece.rows > -1e-9 * self.scales.path[0]
        for row in np.flatnonzero(~self.descent.penalised_path):
            pull = -slopes[..., rows.variable[row]] / rows.slope[row]
            multipliers[..., row] = np.where(touching[..., row], np.maximum(pull, 0.0), 0.0)
        path = Path(self.statement, [replace(piece, multipliers=multipliers)])
        near = path.at_ends(boundary.sx)[:, 0] > -self.options.tolerance * self.scales.boundary
        path = with_end_multipliers(path, self.scales, boundary.equality | near)
        if status == "solved" and self._is_too_coarse(path):
            status = "unrefined"
        limit = max(1e-3, _FLAT * self.options.tolerance)
        return Answer(
            "gradient",
            path,
            self.iterations,
            status,
            limit=limit,
            scales=self.scales,
            details=self.details,
        )

    def _is_too_coarse(self, path: Path) -> bool:
        """Say if H's gradient, which J feels by its square, is left large between the points."""
        piece, stage, scales = (
            path.pieces[0],
            path.pieces[0].stage,
            settled_scales(path, self.scales),
        )
        slopes = piece.nodes.vector(gradient(stage.lagrangian, stage.controls))
        squares = ((slopes * scales.controls[0] / scales.hamiltonian) ** 2).sum(axis=-1)
        return bool(piece.mean(squares) > _FLAT * self.options.tolerance)


def _summary(found: Pass) -> dict[str, Any]:
    """Return the duration, the stop's multiplier, and dJ for a uniform shift of each control."""
    return {
        "duration": found.path.duration,
        "stop_multiplier": found.stop_multiplier,
        "gradient_integral": found.spans @ found.slopes,
    }
