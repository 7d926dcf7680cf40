"""`BellmanGrid`: the cost-to-go on a grid of states, by Bellman's recursion (the handbook, 3.5)."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import casadi
import numpy as np
from casadi import SX

from phugoid.engine import sweep
from phugoid.errors import InputError
from phugoid.math import Expression, FloatArray, as_expression
from phugoid.model import Model
from phugoid.optimal.errors import InfeasibleError, NotConvergedError
from phugoid.optimal.extremals.derived_model import DerivedModel
from phugoid.optimal.problem.formulas import Mask, gradient, largest
from phugoid.optimal.problem.statement import NO_DESIGN, StagePoints, Statement
from phugoid.optimal.trajectories.path import Piece, within
from phugoid.optimal.trajectories.polynomials import radau

MOST_STEPS = 20_000
"""Of the recursion, and of the closed loop."""

# Moves are worked out in blocks of this many, which bounds the memory that is not counted.
_BLOCK = 200_000
# Round-off may put a move beyond the grid, or a row, by this fraction of a cell.
_SLACK = 1e-9
# The recursion for a free duration has settled when the values change by less than this fraction.
_SETTLED = 1e-9
# Of the polynomials that hold each step of the closed loop.
_DEGREE = 3
_REFINE = "Widen or refine the grid, so that one step moves about a cell or more."


def combinations(axes: Sequence[FloatArray]) -> FloatArray:
    """Return a row for each point of a grid."""
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))


class _GridMoves(NamedTuple):
    """One step from each of some states with each choice of the controls."""

    places: FloatArray  # where it leads, in cells from the origin; a column for each move
    costs: FloatArray  # by state and choice; infinite if the move is barred


class BellmanGrid:
    """The cost-to-go and the best controls of a problem with one phase.

    ``choices`` has a row for each setting of the controls, which is held for a ``step``. If the
    count of ``steps`` is None the duration is free, and the law is steady: the same at all times.

    Attributes
    ----------
    times
        The start of each step, then the end. A steady law has only the first.
    values
        The cost-to-go at each of those times and each point of the grid.
    """

    def __init__(
        self,
        statement: Statement,
        axes: Sequence[FloatArray],
        choices: FloatArray,
        start: float,
        step: float,
        steps: int | None,
    ) -> None:
        stage = statement.stages[0]
        symbols = statement.symbols
        self.state_labels = symbols.state_labels
        self.axes = list(axes)
        self.step = step
        self.times = start + step * np.arange((steps or 0) + 1)
        self._statement = statement
        self._stage = stage
        self._choices = choices
        self._steady = steps is None
        self._shape = tuple(len(axis) for axis in axes)
        self._origin = np.array([axis[0] for axis in axes])
        self._cell = np.array([axis[1] - axis[0] for axis in axes])
        derived = DerivedModel("one step", symbols)
        derived.let(symbols.time, derived.time)
        derived.let(symbols.states, derived.state("states", self._origin))
        derived.let(stage.controls, derived.parameter("controls", choices[0]))
        self._model = derived.finish(states=stage.rates)
        self._running_cost = stage.running_cost
        if self._steady:  # what the duration costs at the end is paid on the way
            duration = statement.ends[statement.places[0].duration]
            self._running_cost = stage.running_cost + gradient(statement.end_cost, duration)
        self.values, self._best = self._settle() if self._steady else self._recurse()

    def _advance(
        self, states: FloatArray, controls: FloatArray, time: float, until: FloatArray | None = None
    ) -> FloatArray:
        """Integrate each row for one step, or until its own time. One that fails gives NaN."""
        samples = {"states": states, "controls": controls}
        if until is not None:
            samples["until"] = until
        options: dict[str, Any] = {"method": "rk4", "step": self.step, "workers": 1, "warn": False}
        runs = sweep(self._model, samples, start=time, until=time + self.step, **options)
        return np.where(runs.failed[:, None], np.nan, runs.final["states"])

    def _moves(self, states: FloatArray, time: float) -> _GridMoves:
        stage = self._stage
        count = len(self._choices)
        all_places = []
        all_costs = []
        for block in np.array_split(states, math.ceil(len(states) * count / _BLOCK)):
            here = np.repeat(block, count, axis=0)
            controls = np.tile(self._choices, (len(block), 1))
            there = self._advance(here, controls, time)
            middle = self._points(time + self.step / 2, (here + there) / 2, controls)
            costs = self.step * middle.scalar(self._running_cost)
            places = self._places(there)
            allowed = self._on_grid(places) & np.isfinite(costs)
            # Rows with a control hold where a move starts, and state constraints where it ends.
            allowed &= self._meets(self._points(time, here, controls), ~stage.on_states)
            allowed &= self._meets(self._points(time + self.step, there, controls), stage.on_states)
            all_places.append(np.nan_to_num(places))
            all_costs.append(np.where(allowed, costs, np.inf))
        return _GridMoves(
            np.ascontiguousarray(np.concatenate(all_places).T),
            np.concatenate(all_costs).reshape(len(states), count),
        )

    def _points(self, time: float, states: FloatArray, controls: FloatArray) -> StagePoints:
        return StagePoints(self._stage, np.array(time), states, controls, NO_DESIGN)

    def _meets(self, points: StagePoints, rows: Mask) -> Mask:
        values = points.vector(self._stage.rows.sx)[:, rows]
        return np.asarray((values <= _SLACK * self._cell.min()).all(axis=1))

    def _places(self, states: FloatArray) -> FloatArray:
        return np.asarray((states - self._origin) / self._cell)

    def _on_grid(self, places: FloatArray) -> Mask:
        inside = (places >= -_SLACK) & (places <= np.subtract(self._shape, 1) + _SLACK)
        return np.asarray(inside.all(axis=1))

    def _least(self, moves: _GridMoves, later: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return each state's least cost and best controls, given the cost-to-go a step later."""
        totals = moves.costs + _interpolated(later, moves.places).reshape(moves.costs.shape)
        return totals.min(axis=1), self._choices[totals.argmin(axis=1)]

    def _final_costs(self, states: FloatArray) -> FloatArray:
        """Return the end cost, which is infinite off the terminal set."""
        statement = self._statement
        boundary = statement.boundary
        at = statement.places[0]
        ends = np.tile(statement.fixed_ends, (len(states), 1))
        ends[:, at.last] = states
        ends[:, at.duration] = self.times[-1] - self.times[0]
        slopes = casadi.jacobian(boundary.sx, statement.ends[at.last])
        found = statement.at_ends(casadi.horzcat(boundary.sx, slopes), ends)
        cells_allowed = np.where(boundary.equality, 0.5, 0.0) + _SLACK
        widths = np.abs(found[..., 1:]) @ self._cell * cells_allowed
        final_rows = boundary.usage[:, at.last].any(axis=1)
        inside = (boundary.violation(found[..., 0]) <= widths)[:, final_rows].all(axis=1)
        return np.where(inside, statement.at_ends(statement.end_cost, ends)[:, 0, 0], np.inf)

    def _recurse(self) -> tuple[FloatArray, FloatArray]:
        """Go back from the end, a step at a time."""
        points = combinations(self.axes)
        values = [self._final_costs(points)]
        best = []
        moves = None
        for time in self.times[-2::-1]:
            if moves is None or not self._stage.autonomous:
                moves = self._moves(points, time)
            least, controls = self._least(moves, values[-1].reshape(self._shape))
            values.append(least)
            best.append(controls)
        laws = np.reshape(best[::-1], (len(best), *self._shape, -1))
        return np.reshape(values[::-1], (-1, *self._shape)), laws

    def _settle(self) -> tuple[FloatArray, FloatArray]:
        """Allow ever more steps before the end, until that lowers no value."""
        points = combinations(self.axes)
        moves = self._moves(points, self.times[0])
        final = self._final_costs(points)
        values = final
        for _ in range(MOST_STEPS):
            before = values
            least, best = self._least(moves, before.reshape(self._shape))
            values = np.minimum(least, final)
            known = np.isfinite(values)
            change = largest(values[known] - before[known])  # infinite while the known set grows
            if change <= _SETTLED * largest(values[known]):
                return values.reshape(1, *self._shape), best.reshape(1, *self._shape, -1)
        raise NotConvergedError(
            f"The cost-to-go still changes after {MOST_STEPS} steps. It may have no lower bound."
        )

    def _step_at(self, time: float) -> int:
        return int(np.clip((time - self.times[0]) / self.step + _SLACK, 0, len(self.times) - 1))

    def value(self, states: FloatArray, time: float) -> FloatArray:
        """Return the cost-to-go for each row of states; infinite off the grid."""
        places = self._places(states)
        values = _interpolated(self.values[self._step_at(time)], places.T)
        return np.where(self._on_grid(places), values, np.inf)

    def controls(self, states: FloatArray, time: float) -> FloatArray:
        """Return the best controls for each row of states; NaN if none is feasible."""
        later = self.values[min(self._step_at(time) + 1, len(self.values) - 1)]
        least, best = self._least(self._moves(states, time), later)
        return np.where(np.isfinite(least)[:, None], best, np.nan)

    def declare_law(self, model: Model) -> SX:
        """Add the law to a copy of the problem's model, as a table, and return its controls."""
        from scipy.ndimage import distance_transform_edt

        if len(self.axes) > model.equations().states.size:
            raise InputError(
                "The law depends on an integral that the model lacks. Make it a state."
            )
        best = np.empty_like(self._best)
        for k, controls in enumerate(self._best):  # where no path is feasible, do as the nearest
            _, nearest = distance_transform_edt(np.isinf(self.values[k]), return_indices=True)
            best[k] = controls[tuple(nearest)]
        states = Expression(self._statement.symbols.states, (len(self.axes),))
        if len(best) == 1:
            return as_expression(model.table("optimal.law", self.axes, best[0])(*states)).sx
        axes = [self.times[:-1] + self.step / 2, *self.axes]
        return as_expression(model.table("optimal.law", axes, best)(model.time, *states)).sx

    def closed_loop(self, first: FloatArray) -> Piece:
        """Integrate from a state, holding the best controls for a step at a time."""
        nodes = radau(_DEGREE).nodes
        start = float(self.times[0])
        state = first
        states = []
        controls = []
        for count in range(MOST_STEPS if self._steady else len(self.times) - 1):
            time = start + count * self.step
            (control,) = self.controls(state[None], time)
            if np.isnan(control).any():
                raise _no_way_on(state, time) if count else self._no_way_from_start()
            starts = np.tile(state, (_DEGREE, 1))
            held = np.tile(control, (_DEGREE, 1))
            at_nodes = self._advance(starts, held, time, time + self.step * nodes)
            states.append([state, *at_nodes])
            controls.append([control] * (_DEGREE + 1))
            state = at_nodes[-1]
            if self._steady and self._has_arrived(state):
                break
        else:
            if self._steady:
                raise _no_way_on(state, time)
        edges = np.linspace(0, 1, len(states) + 1)
        duration = len(states) * self.step
        times = start + duration * within(edges, radau(_DEGREE).support)
        points = StagePoints(self._stage, times, np.array(states), np.array(controls), NO_DESIGN)
        return Piece.through(points, start, duration, edges)

    def _has_arrived(self, state: FloatArray) -> bool:
        """Say whether a state may end the path, and going on would cost no less."""
        (final,) = self._final_costs(state[None])
        if not np.isfinite(final):
            return False
        going_on, _ = self._least(self._moves(state[None], self.times[0]), self.values[0])
        return bool(final <= going_on[0])

    def _no_way_from_start(self) -> InfeasibleError:
        rows = [*self._statement.conditions, *self._stage.conditions]
        labels = [row.label for row in rows if not row.given]
        demands = "; ".join(labels) or "the bounds"
        return InfeasibleError(
            f"On this grid no path from the start meets {demands}. {_REFINE}", labels
        )


def _no_way_on(state: FloatArray, time: float) -> NotConvergedError:
    return NotConvergedError(
        f"The closed loop finds no way on from {state.tolist()} at t = {time:g}. {_REFINE}"
    )


def _interpolated(values: FloatArray, places: FloatArray) -> FloatArray:
    """Interpolate among the feasible points of a grid. A place is feasible if they weigh most."""
    from scipy.ndimage import map_coordinates

    feasible = np.isfinite(values)
    total = map_coordinates(np.where(feasible, values, 0.0), places, order=1, mode="nearest")
    if feasible.all():
        return np.asarray(total)
    weight = map_coordinates(feasible.astype(float), places, order=1, mode="nearest")
    return np.where(weight >= 0.5, total / np.maximum(weight, 0.5), np.inf)
