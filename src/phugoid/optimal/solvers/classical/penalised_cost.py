"""A programme's penalised cost and its gradient: the states forward, then the costates back."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import casadi
import numpy as np
from casadi import SX

from phugoid.engine import simulate, sweep
from phugoid.errors import SimulationError, unknown_name
from phugoid.math import Expression, FloatArray, as_expression
from phugoid.model import Model
from phugoid.optimal.errors import NotConvergedError, OutOfReachError
from phugoid.optimal.extremals.derived_model import (
    DerivedModel,
    accurate_options,
    declare_history,
    polynomial_rows,
)
from phugoid.optimal.problem.formulas import Mask, column, constant, gradient, pick, with_jacobian
from phugoid.optimal.problem.statement import NO_DESIGN, StagePoints
from phugoid.optimal.trajectories.path import Path, Piece
from phugoid.optimal.trajectories.polynomials import radau
from phugoid.optimal.trajectories.scales import Scales

NAME = "The gradient method"
_DEGREE = 4
# With a free duration the programme is stored, and the stop awaited, this many times the guess.
_STORED = 2.0
_AWAITED = 10.0
# A stop condition whose scaled rate is below this is only grazed.
_GRAZING = 1e-8
# The engine may take this many steps for each point of the grid, and that many besides.
_STEPS_A_POINT = 50
_FURTHER_STEPS = 5000


@dataclass(frozen=True)
class PenaltyWeights:
    """What each squared miss costs."""

    ends: FloatArray  # for each end row
    rows: FloatArray  # for each path row
    shifts: FloatArray  # added to each end row before it is penalised


@dataclass(frozen=True)
class GradientPass:
    """What one integration forward and one back tell of a programme."""

    path: Path  # with its costates
    cost: float  # J with the penalties
    slopes: FloatArray  # H's gradient by the controls, at each point of the grid
    spans: FloatArray  # the times for which those points act
    stop_multiplier: float  # of the condition that ends the run


class _EndValues(NamedTuple):
    cost: float  # the end cost with its penalties
    costates: FloatArray
    stop_multiplier: float


class PenalisedCost:
    """Integrates programmes that run straight between values on an even grid of time.

    A programme has a row for each point of the grid, and a column for each control.

    Attributes
    ----------
    grid, guess
        The times of the points, and the programme of the guess.
    penalised_ends, penalised_rows
        The end rows and the path rows that penalties enforce. Bounds of controls are clipped to.
    """

    def __init__(
        self,
        guess: Path,
        scales: Scales,
        points: int,
        stop: str | None,
        barrier_width: float | None,
    ) -> None:
        statement = guess.statement
        boundary = statement.boundary
        piece = guess.pieces[0]
        stage = piece.stage
        self._statement = statement
        self._stage = stage
        self._scales = scales
        self._at = statement.places[0]
        self._start = piece.start
        self._first = piece.states[0, 0]
        self._stop = self._stop_row(stop)
        self._timed = bool(boundary.variable[self._stop] == self._at.duration)
        self._until = piece.start + piece.duration * (1.0 if self._timed else _AWAITED)
        stored = 1.0 if self._timed else _STORED
        self.grid = piece.start + piece.duration * np.linspace(0, stored, points)
        self.guess = piece.at((self.grid - piece.start) / piece.duration).controls
        steerable = ~statement.fixed
        steerable[self._at.last] = True
        self.penalised_ends: Mask = np.asarray(boundary.usage[:, steerable].any(axis=1))
        self.penalised_ends[self._stop] = False
        self.penalised_rows = ~stage.rows.bounds_on(stage.controls.numel())

        self._end_weights = SX.sym("weight", len(boundary))
        self._row_weights = SX.sym("weight", len(stage.rows))
        self._shifts = SX.sym("shift", len(boundary))
        misses = _misses(boundary.sx + self._shifts, boundary.equality)
        self._end_cost = statement.end_cost + casadi.dot(self._end_weights, misses**2)
        self._penalty, self._multipliers = self._path_penalty(barrier_width)
        self._forward = self._forward_model()
        self._backward = self._backward_model()

    def _stop_row(self, label: str | None) -> int:
        boundary = self._statement.boundary
        moving = boundary.usage[:, self._at.duration] | boundary.usage[:, self._at.last].any(axis=1)
        rows = np.flatnonzero(boundary.equality & moving)
        if label is not None:
            known = [boundary.labels[row] for row in rows]
            if label not in known:
                raise unknown_name("final equality", label, known)
            return boundary.labels.index(label)
        if not rows.size:
            reason = "nothing ends the flight. Fix the duration or a final value"
            raise OutOfReachError(NAME, reason)
        return int(rows[0])

    def _path_penalty(self, barrier_width: float | None) -> tuple[SX, SX]:
        """Return the running penalty, and its derivative by each row, which is its multiplier."""
        rows = self._stage.rows
        values = SX.sym("row", len(rows))
        penalties = _misses(values, rows.equality) ** 2
        if barrier_width is not None:
            barriers = casadi.exp(values / (barrier_width * self._scales.rows[0]))
            penalties = casadi.if_else(casadi.DM(rows.equality.astype(float)), penalties, barriers)
        weights = pick(self._row_weights, self.penalised_rows)
        total = casadi.dot(weights, pick(penalties, self.penalised_rows))
        total, slopes = casadi.substitute([total, gradient(total, values)], [values], [rows.sx])
        return total, slopes

    def _steered_model(self, name: str) -> DerivedModel:
        stage = self._stage
        derived = DerivedModel(name, stage.symbols)
        derived.let(stage.symbols.time, derived.time)
        table = derived.model.table("programme", self.grid, self.guess)
        derived.let(stage.controls, as_expression(table(derived.model.time)).sx)
        derived.let(self._row_weights, derived.parameter("weights", np.zeros(len(stage.rows))))
        return derived

    def _forward_model(self) -> Model:
        """Its ``motion`` is the states, then the integral of the running cost and penalty."""
        stage = self._stage
        symbols = stage.symbols
        derived = self._steered_model("programme")
        derived.let(symbols.states, derived.state("motion", np.append(self._first, 0.0))[:-1])
        if not self._timed:
            first = derived.parameter("first", np.append(self._start, self._first))
            ends = column([first[0], symbols.time - first[0], first[1:], symbols.states])
            stop = self._statement.boundary.sx[self._stop]
            guard = derived.translated(casadi.substitute(stop, self._statement.ends, ends))
            derived.model.event("stop", Expression(guard.sx), then="stop")
        return derived.finish(motion=column([stage.rates, stage.running_cost + self._penalty]))

    def _backward_model(self) -> Model:
        """Its table ``states`` is blank, for each run to replace with those of the run forward."""
        stage = self._stage
        symbols = stage.symbols
        derived = self._steered_model("costates")
        support = radau(_DEGREE).support
        blank = np.zeros((len(self.grid), len(support), len(self._first)))
        edges = np.append(self.grid, 2 * self.grid[-1] - self.grid[-2])
        states = declare_history(derived.model, "states", edges, support, blank)
        derived.let(symbols.states, states.sx)
        derived.let(symbols.costates, derived.state("costates", np.zeros_like(self._first)))
        return derived.finish(costates=-gradient(stage.hamiltonian + self._penalty, symbols.states))

    def _options(
        self, sizes: dict[str, FloatArray], weights: PenaltyWeights, **tables: FloatArray
    ) -> dict[str, Any]:
        options = accurate_options(sizes)
        options["parameters"] = tables
        if weights.rows.size:
            options["parameters"]["weights"] = weights.rows
        options["max_steps"] = _STEPS_A_POINT * len(self.grid) + _FURTHER_STEPS
        return options

    def _forward_options(self, weights: PenaltyWeights, **tables: FloatArray) -> dict[str, Any]:
        sizes = {"motion": np.append(self._scales.states, self._scales.cost)}
        return self._options(sizes, weights, **tables) | {
            "start": self._start,
            "until": self._until,
        }

    def _at_end(
        self, formulas: SX, weights: PenaltyWeights, time: float | FloatArray, states: FloatArray
    ) -> FloatArray:
        """Evaluate formulas of e and the weights, for runs that end at these times and states."""
        symbols = column([self._end_weights, self._shifts])
        known = casadi.substitute(
            formulas, symbols, constant(np.append(weights.ends, weights.shifts))
        )
        ends = np.empty((*np.shape(time), self._statement.ends.numel()))
        ends[..., self._at.start] = self._start
        ends[..., self._at.duration] = time - self._start
        ends[..., self._at.first] = self._first
        ends[..., self._at.last] = states
        return self._statement.at_ends(known, ends)

    def costs(self, programmes: FloatArray, weights: PenaltyWeights) -> FloatArray:
        """Return the penalised cost of each programme; infinity if it fails or never stops."""
        options = self._forward_options(weights)
        runs = sweep(self._forward, {"programme": programmes}, workers=1, warn=False, **options)
        motion = runs.final["motion"]
        end_costs = self._at_end(self._end_cost, weights, runs.end_time, motion[:, :-1])[:, 0, 0]
        costs = end_costs + motion[:, -1]
        ended = runs.stopped | self._timed
        return np.where(runs.failed | ~ended | np.isnan(costs), np.inf, costs)

    def full_pass(self, programme: FloatArray, weights: PenaltyWeights) -> GradientPass:
        """Return a programme's path and cost, and the gradient of that cost."""
        given = [constant(weights.rows)]
        penalty, multipliers = casadi.substitute(
            [self._penalty, self._multipliers], [self._row_weights], given
        )
        try:
            piece, running_cost = self._integrate_states(programme, weights)
            end = self._end_values(piece, weights, penalty)
            piece = self._integrate_costates(programme, weights, piece, end.costates)
        except SimulationError as error:
            raise NotConvergedError(f"{NAME} could not fly its programme: {error}") from None
        piece = replace(piece, multipliers=piece.nodes.vector(multipliers))
        slopes, spans = self._slopes_on_grid(piece)
        path = Path(self._statement, [piece])
        return GradientPass(path, running_cost + end.cost, slopes, spans, end.stop_multiplier)

    def _integrate_states(
        self, programme: FloatArray, weights: PenaltyWeights
    ) -> tuple[Piece, float]:
        """Return the path, and the integral of its running cost and penalty."""
        run = simulate(self._forward, **self._forward_options(weights, programme=programme))
        if not (self._timed or run.events):
            raise NotConvergedError(
                "With the guessed controls the flight never reaches "
                f"{self._statement.boundary.labels[self._stop]}. "
                "Guess controls that do, or stop at another condition with Gradient(stop=).",
                status="stop not reached",
            )
        duration = run.end_time - self._start
        edge_times = np.append(self.grid[self.grid < run.end_time - 1e-12 * duration], run.end_time)

        def history(fractions: FloatArray) -> StagePoints:
            time = self._start + duration * fractions
            states = run.at(time)["motion"][..., :-1]
            controls = np.stack([np.interp(time, self.grid, each) for each in programme.T], axis=-1)
            return StagePoints(self._stage, time, states, controls, NO_DESIGN)

        edges = (edge_times - self._start) / duration
        piece = Piece.sampled(history, self._start, duration, edges, _DEGREE)
        return piece, float(run.final["motion"][-1])

    def _end_values(self, piece: Piece, weights: PenaltyWeights, penalty: SX) -> _EndValues:
        """Find the stop's multiplier, with which a later end changes nothing, and the costates."""
        statement = self._statement
        stage = self._stage
        both = column([self._end_cost, statement.boundary.sx[self._stop]])
        formulas = with_jacobian(both, statement.ends)
        found = self._at_end(formulas, weights, piece.end, piece.states[-1, -1])
        slopes = found[:, 1:]
        by_states = slopes[:, self._at.last]
        rates = slopes[:, self._at.duration] + by_states @ piece.last.vector(stage.rates)
        cost_rate, stop_rate = rates
        if abs(stop_rate) * self._scales.time < _GRAZING * self._scales.boundary[self._stop]:
            label = statement.boundary.labels[self._stop]
            raise NotConvergedError(
                f"The flight only grazes {label}. Stop at another condition, with Gradient(stop=).",
                status="stop grazed",
            )
        multiplier = -float(cost_rate + piece.last.scalar(stage.running_cost + penalty)) / stop_rate
        return _EndValues(found[0, 0], by_states[0] + multiplier * by_states[1], multiplier)

    def _integrate_costates(
        self, programme: FloatArray, weights: PenaltyWeights, piece: Piece, final: FloatArray
    ) -> Piece:
        states = polynomial_rows(piece.edge_times, piece.rule.support, piece.states)
        states = np.pad(states, ((0, len(self.grid) - len(states)), (0, 0)), mode="edge")
        sizes = {"costates": self._scales.costates}
        options = self._options(sizes, weights, programme=programme, states=states)
        options["initial"] = {"costates": final}
        run = simulate(self._backward, start=piece.end, until=piece.start, **options)
        return replace(
            piece,
            costates=run.at(piece.nodes.time)["costates"],
            edge_costates=run.at(piece.edge_times)["costates"],
        )

    def _slopes_on_grid(self, piece: Piece) -> tuple[FloatArray, FloatArray]:
        """Return the mean of H's gradient about each point of the grid, and the time it spans.

        Each point acts through a hat that falls to zero at its neighbours.
        """
        stage = self._stage
        count = len(self.grid)
        values = piece.nodes.vector(column([1, gradient(stage.lagrangian, stage.controls)]))
        place = np.minimum(
            (piece.nodes.time - self._start) / (self.grid[1] - self._start), count - 1
        )
        left = np.minimum(np.arange(piece.intervals), count - 2)
        sums = np.zeros((count, values.shape[-1]))
        for points, hat in ((left, left[:, None] + 1 - place), (left + 1, place - left[:, None])):
            weights = hat * piece.weights * piece.duration
            np.add.at(sums, points, np.einsum("ki,kim->km", weights, values))
        # Points beyond the end of the run follow the last one that acts.
        acting = np.minimum(np.arange(count), left[-1] + 1)
        return sums[acting, 1:] / sums[acting, :1], sums[:, 0]


def _misses(rows: SX, equality: Mask) -> SX:
    """Return the rows, with an inequality that holds counted as zero."""
    pairs = zip(rows.nonzeros(), equality, strict=True)
    return column(row if is_equality else casadi.fmax(row, 0) for row, is_equality in pairs)
