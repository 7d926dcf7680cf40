"""A programme's penalised cost and its gradient: one flight forward, one of the costates back."""

from dataclasses import dataclass, replace
from typing import Any

import casadi
import numpy as np
from casadi import SX

from phugoid.engine import simulate, sweep
from phugoid.errors import SimulationError, unknown_name
from phugoid.math import Expression, FloatArray
from phugoid.optimal.errors import NotConvergedError, OutOfReachError
from phugoid.optimal.extremals.derived_model import Derived, accurately, coefficients, stored
from phugoid.optimal.problem.formulas import Mask, column, gradient, pick
from phugoid.optimal.problem.statement import Points
from phugoid.optimal.trajectories.path import Path, Piece
from phugoid.optimal.trajectories.polynomials import radau
from phugoid.optimal.trajectories.scales import Scales

NAME = "The gradient method"
_DEGREE = 4
# With a free duration the programme is stored, and the stop awaited, this many times the guess.
_STORED, _AWAITED = 2.0, 10.0
# A stop condition whose scaled rate is below this is only grazed.
_GRAZING = 1e-8
_MOST_STEPS = 50


@dataclass
class Weights:
    """Of the penalties on the end rows and the path rows; and what is added to each end row."""

    ends: FloatArray
    path: FloatArray
    shifts: FloatArray


@dataclass(frozen=True)
class Pass:
    """A programme's path with its costates, its penalised cost and the gradient of that.

    ``slopes`` is H's gradient by the controls at each point of the grid; ``spans`` are the times
    for which the points act; ``stop_multiplier`` belongs to the stop condition.
    """

    path: Path
    cost: float
    slopes: FloatArray
    spans: FloatArray
    stop_multiplier: float


class Descent:
    """Flies programmes that run straight between values on an even grid of time."""

    def __init__(
        self, guess: Path, scales: Scales, points: int, stop: str | None, width: float | None
    ) -> None:
        statement, piece = guess.statement, guess.pieces[0]
        self._statement, self._stage, self._scales = statement, piece.stage, scales
        self._at, rows = statement.places[0], piece.stage.path
        self._start, self._first = piece.start, piece.states[0, 0]
        self.stop = self._stop_row(stop)
        self._timed = bool(statement.boundary.variable[self.stop] == self._at.duration)
        self._until = piece.start + piece.duration * (1.0 if self._timed else _AWAITED)
        self.grid = piece.start + piece.duration * np.linspace(
            0, 1.0 if self._timed else _STORED, points
        )
        self.guess = piece.at((self.grid - piece.start) / piece.duration).controls
        self.penalised_ends: Any = statement.boundary.usage[:, ~statement.fixed].any(axis=1)
        self.penalised_ends |= statement.boundary.usage[:, self._at.last].any(axis=1)
        self.penalised_ends[self.stop] = False
        self.penalised_path: Mask = (rows.variable < 0) | (
            rows.variable >= piece.stage.controls.numel()
        )
        self._symbols = [
            SX.sym("weight", len(statement.conditions)),
            SX.sym("weight", len(rows)),
            SX.sym("shift", len(statement.conditions)),
        ]
        end_weights, path_weights, shifts = self._symbols
        misses = _beyond(statement.boundary.sx + shifts, statement.boundary.equality)
        self._end_cost = statement.end_cost + casadi.dot(end_weights, misses**2)
        excess = SX.sym("excess", len(rows))
        penalties = _beyond(excess, rows.equality) ** 2
        if width is not None:
            penalties = casadi.if_else(
                casadi.DM(rows.equality * 1.0),
                penalties,
                casadi.exp(excess / (width * scales.path[0])),
            )
        total = casadi.dot(
            pick(path_weights, self.penalised_path), pick(penalties, self.penalised_path)
        )
        self._penalty, self._pressure = casadi.substitute(
            [total, gradient(total, excess)], [excess], [rows.sx]
        )
        self._forward, self._backward = self._forward_model(), self._backward_model()

    def _stop_row(self, label: str | None) -> int:
        boundary, at = self._statement.boundary, self._at
        moving = boundary.usage[:, at.duration] | boundary.usage[:, at.last].any(axis=1)
        rows = np.flatnonzero(boundary.equality & moving)
        if label is not None and label not in (known := [boundary.labels[row] for row in rows]):
            raise unknown_name("final equality", label, known)
        if not rows.size:
            raise OutOfReachError(
                NAME, "nothing ends the flight. Fix the duration or a final value"
            )
        return int(rows[0]) if label is None else boundary.labels.index(label)

    def _derived(self, name: str) -> Derived:
        derived, stage = Derived(name, self._stage.symbols), self._stage
        model = derived.model
        derived.let(stage.symbols.time, model.time.sx)
        derived.let(stage.controls, model.table("programme", self.grid, self.guess)(model.time).sx)
        derived.let(self._symbols[1], derived.parameter("weights", np.zeros(len(stage.conditions))))
        return derived

    def _forward_model(self) -> Any:
        derived, stage = self._derived("programme"), self._stage
        derived.let(stage.symbols.states, derived.state("motion", np.append(self._first, 0.0))[:-1])
        if not self._timed:
            first = derived.parameter("first", [self._start, *self._first])
            ends = column(
                [first[0], stage.symbols.time - first[0], first[1:], stage.symbols.states]
            )
            guard = casadi.substitute(
                self._statement.boundary.sx[self.stop], self._statement.ends, ends
            )
            derived.model.event("stop", Expression(derived(guard).sx), then="stop")
        return derived.finish(motion=column([stage.rates, stage.running_cost + self._penalty]))

    def _backward_model(self) -> Any:
        derived, stage, support = self._derived("costates"), self._stage, radau(_DEGREE).support
        blank = np.zeros((len(self.grid), len(support), len(self._first)))
        edges = np.append(self.grid, 2 * self.grid[-1] - self.grid[-2])
        derived.let(stage.symbols.states, stored(derived.model, "states", edges, support, blank).sx)
        derived.let(stage.symbols.costates, derived.state("costates", 0 * self._first))
        return derived.finish(
            costates=-gradient(stage.hamiltonian + self._penalty, stage.symbols.states)
        )

    def _options(
        self, sizes: dict[str, FloatArray], weights: Weights, **tables: FloatArray
    ) -> dict[str, Any]:
        options = accurately(sizes)
        options["parameters"] = tables | ({"weights": weights.path} if weights.path.size else {})
        options["max_steps"] = _MOST_STEPS * len(self.grid) + 5000
        return options

    def _at_end(
        self, formulas: SX, weights: Weights, time: FloatArray, states: FloatArray
    ) -> FloatArray:
        given = column([self._symbols[0], self._symbols[2]])
        known = casadi.substitute(
            formulas, given, SX(casadi.DM(np.append(weights.ends, weights.shifts)))
        )
        ends = np.tile(
            np.concatenate([[self._start, 0.0], self._first, self._first]), (*np.shape(time), 1)
        )
        ends[..., self._at.duration], ends[..., self._at.last] = time - self._start, states
        return self._statement.at_ends(known, ends)

    def costs(self, programmes: FloatArray, weights: Weights) -> FloatArray:
        """Return the penalised cost of each programme; infinity if it fails or never stops."""
        options = self._options(
            {"motion": np.append(self._scales.states, self._scales.cost)}, weights
        )
        runs = sweep(
            self._forward,
            {"programme": programmes},
            start=self._start,
            until=self._until,
            workers=1,
            warn=False,
            **options,
        )
        motion = runs.final["motion"]
        costs = (
            self._at_end(self._end_cost, weights, runs.end_time, motion[:, :-1])[:, 0, 0]
            + motion[:, -1]
        )
        return np.where(
            runs.failed | ~(runs.stopped | self._timed) | np.isnan(costs), np.inf, costs
        )

    def full_pass(self, programme: FloatArray, weights: Weights) -> Pass:
        try:
            piece, cost = self._flown(programme, weights)
            return self._flown_back(programme, weights, piece, cost)
        except SimulationError as error:
            raise NotConvergedError(f"{NAME} could not fly its programme: {error}") from None

    def _flown(self, programme: FloatArray, weights: Weights) -> tuple[Piece, float]:
        sizes = {"motion": np.append(self._scales.states, self._scales.cost)}
        run = simulate(
            self._forward,
            start=self._start,
            until=self._until,
            **self._options(sizes, weights, programme=programme),
        )
        if not (self._timed or run.events):
            raise NotConvergedError(
                "With the guessed controls the flight never reaches "
                f"{self._statement.boundary.labels[self.stop]}. "
                "Guess controls that do, or stop at another condition with Gradient(stop=).",
                status="stop not reached",
            )
        duration = run.end_time - self._start
        edges = np.append(self.grid[self.grid < run.end_time - 1e-12 * duration], run.end_time)

        def history(shares: FloatArray) -> Points:
            time = self._start + duration * shares
            controls = np.stack([np.interp(time, self.grid, each) for each in programme.T], axis=-1)
            return Points(
                self._stage, time, run.at(time)["motion"][..., :-1], controls, np.zeros(0)
            )

        piece = Piece.sampled(
            history, self._start, duration, (edges - self._start) / duration, _DEGREE
        )
        return piece, float(run.final["motion"][-1])

    def _flown_back(
        self, programme: FloatArray, weights: Weights, piece: Piece, running: float
    ) -> Pass:
        statement, stage, at, scales = self._statement, self._stage, self._at, self._scales
        both = column([self._end_cost, statement.boundary.sx[self.stop]])
        ends = self._at_end(
            casadi.horzcat(both, casadi.jacobian(both, statement.ends)),
            weights,
            np.array(piece.end),
            piece.states[-1, -1],
        )
        penalty, pressure = casadi.substitute(
            [self._penalty, self._pressure], [self._symbols[1]], [SX(casadi.DM(weights.path))]
        )
        by_states = ends[:, 1:][:, at.last]
        cost_rate, stop_rate = ends[:, 1 + at.duration] + by_states @ piece.last.vector(stage.rates)
        if abs(stop_rate) * scales.time < _GRAZING * scales.boundary[self.stop]:
            label = statement.boundary.labels[self.stop]
            raise NotConvergedError(
                f"The flight only grazes {label}. Stop at another condition, with Gradient(stop=).",
                status="stop grazed",
            )
        mu = -float(cost_rate + piece.last.scalar(stage.running_cost + penalty)) / stop_rate
        rows = coefficients(piece.edge_times, piece.rule.support, piece.states)
        rows = np.pad(rows, ((0, len(self.grid) - len(rows)), (0, 0)), mode="edge")
        options = self._options(
            {"costates": scales.costates}, weights, programme=programme, states=rows
        )
        run = simulate(
            self._backward,
            start=piece.end,
            until=piece.start,
            initial={"costates": by_states[0] + mu * by_states[1]},
            **options,
        )
        edge_costates, costates = (
            run.at(x)["costates"] for x in (piece.edge_times, piece.nodes.time)
        )
        piece = replace(
            piece,
            costates=costates,
            edge_costates=edge_costates,
            multipliers=piece.nodes.vector(pressure),
        )
        values = piece.nodes.vector(column([1, gradient(stage.lagrangian, stage.controls)]))
        # Each point of the grid acts through a hat that falls to zero at its neighbours.
        place = np.minimum(
            (piece.nodes.time - self._start) / (self.grid[1] - self._start), len(self.grid) - 1
        )
        left = np.minimum(np.arange(len(place)), len(self.grid) - 2)
        sums = np.zeros((len(self.grid), values.shape[-1]))
        for index, hat in ((left, left[:, None] + 1 - place), (left + 1, place - left[:, None])):
            np.add.at(
                sums, index, np.einsum("ki,kim->km", hat * piece.shares * piece.duration, values)
            )
        acting = np.minimum(np.arange(len(sums)), left[-1] + 1)
        return Pass(
            Path(statement, [piece]),
            running + ends[0, 0],
            (sums[:, 1:] / sums[acting, :1])[acting],
            sums[:, 0],
            mu,
        )


def _beyond(rows: SX, equality: Mask) -> SX:
    return column(
        row if equal else casadi.fmax(row, 0)
        for row, equal in zip(rows.nonzeros(), equality, strict=True)
    )
