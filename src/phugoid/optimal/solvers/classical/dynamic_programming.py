"""`DynamicProgramming`: Bellman's recursion on a grid (the handbook, 3.5)."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import casadi
import numpy as np
from casadi import SX

from phugoid.engine import sweep
from phugoid.errors import InputError, unknown_name
from phugoid.math import Expression, FloatArray, Value
from phugoid.model import Model, as_numbers
from phugoid.optimal.errors import InfeasibleError, NotConvergedError, OutOfReachError
from phugoid.optimal.extremals.derived_model import Derived
from phugoid.optimal.problem.formulas import Mask, gradient, largest, uses
from phugoid.optimal.problem.statement import Points, Statement
from phugoid.optimal.solvers.answer import Answer, Iteration, Task, check_options
from phugoid.optimal.trajectories.path import Path, Piece
from phugoid.optimal.trajectories.polynomials import radau
from phugoid.optimal.trajectories.scales import guessed_scales

_NAME = "Dynamic programming"
_MOST_STATES, _MOST_STEPS = 5, 20_000
# Moves are worked out in blocks of this many, which bounds the memory that is not counted.
_BLOCK = 200_000
# Rounding may put a move beyond the grid, or a row, by this share of a cell.
_SLACK = 1e-9
# The recursion for a free duration has settled when the values change by less than this share.
_SETTLED = 1e-9
_DEGREE = 3


@dataclass(frozen=True, kw_only=True)
class DynamicProgramming:
    """Gives the cost-to-go and a feedback law over a whole grid of states.

    Errors go as the step, and as the square of a cell over the step, so refine the grid faster
    than the step. A final equality is met to within half a cell.

    Attributes
    ----------
    grid
        ``(least, greatest, points)`` for each state and control, by label. A control that the
        problem restricts to a few values needs none.
    step
        The time for which each control is held.
    memory
        Bytes that the grid may take. A larger one is refused; ``details["memory"]`` is the need.
    """

    grid: Mapping[str, tuple[float, float, int]]
    step: float
    memory: float = 2e9

    def __post_init__(self) -> None:
        check_options(self, step=(1e-300, 1e300), memory=(1.0, 1e15))

    def run(self, task: Task) -> Answer:
        task.require_one_plain_phase(_NAME)
        statement, stage, at = task.statement, task.statement.stages[0], task.statement.places[0]
        labels, timed = statement.symbols.state_labels, bool(statement.fixed[at.duration])
        start = statement.end_box[0][at.start]
        least, most = (x[at.duration] for x in statement.end_box)
        timed &= math.isfinite(most)
        if len(labels) > _MOST_STATES or stage.path.equality.any():
            raise OutOfReachError(
                _NAME, f"it has more than {_MOST_STATES} states, or a path equality"
            )
        if not timed:
            _require_steady(statement)
        for name in self.grid.keys() - {*labels, *stage.control_labels}:
            raise unknown_name("state or control", name, labels + stage.control_labels)
        steps = max(round(most / self.step), 1) if timed else _MOST_STEPS
        counts = [self._span(x)[2] for x in labels]
        moves = [
            len(stage.choices[k]) if k in stage.choices else self._span(x)[2]
            for k, x in enumerate(stage.control_labels)
        ]
        kept = (steps if timed else 1) * (2 + len(moves))
        need = 8.0 * math.prod(counts) * (math.prod(moves) * (len(counts) + 5) + kept)
        if need > self.memory or steps > _MOST_STEPS:
            raise InputError(
                f"This grid needs {need / 1e9:.3g} GB and {steps} steps; the limits are "
                f"{self.memory / 1e9:.3g} GB and {_MOST_STEPS}. Use fewer points or a longer step, "
                "or raise memory=."
            )
        controls = [
            stage.choices[k] if k in stage.choices else np.linspace(*self._span(x))
            for k, x in enumerate(stage.control_labels)
        ]
        axes = [np.linspace(*self._span(label)) for label in labels]
        held, count = (most / steps, steps) if timed else (self.step, None)
        law = GridLaw(statement, axes, _all_of(controls), start, held, count)
        path = Path(statement, [law.flown(statement.end_box[0][at.first])])
        if not timed and not least - law.step <= path.duration <= most + law.step:
            raise OutOfReachError(
                _NAME, f"the best flight takes {path.duration:g}, beyond the bounds of the duration"
            )
        value = float(law.value(path.pieces[0].states[0, 0], start))
        step = Iteration(
            statement.sense * path.cost, abs(value - path.cost) / guessed_scales(path).cost
        )
        details = {"memory": need, "value": value}
        return Answer("dynamic programming", path, [step], "approximate", law=law, details=details)

    def _span(self, label: str) -> tuple[float, float, int]:
        span = as_numbers(label, self.grid.get(label, ()))
        if span.shape != (3,) or not (
            np.isfinite(span).all() and span[0] < span[1] and span[2] >= 2
        ):
            raise InputError(
                f"grid needs (least, greatest, points) for {label!r}, as in (-2.0, 2.0, 41)."
            )
        return float(span[0]), float(span[1]), int(span[2])


def _require_steady(statement: Statement) -> None:
    at, boundary = statement.places[0], statement.boundary
    ending = boundary.usage[:, at.last].any(axis=1)
    rate = gradient(statement.end_cost, statement.ends[at.duration])
    timed = boundary.usage[boundary.variable < 0, at.duration].any()
    if timed or not statement.stages[0].autonomous or uses(rate, statement.ends):
        raise OutOfReachError(_NAME, "with a free duration, nothing may depend on the time")
    if not ending.any():
        raise OutOfReachError(_NAME, "with a free duration, a final condition must end the flight")


def _all_of(axes: Sequence[FloatArray]) -> FloatArray:
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))


class _Moves(NamedTuple):
    """For each state and control: where it leads, in cells, and its cost; infinite if barred."""

    places: FloatArray
    costs: FloatArray


class GridLaw:
    """The cost-to-go and the best controls. States are in the model's order, along the last axis.

    Attributes
    ----------
    axes, times
        The grid. With a free duration the law does not depend on time, and ``times`` has one entry.
    values
        The cost-to-go at each time and point of the grid; infinite where no path is feasible.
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
        self._statement, self._stage, self._choices = statement, statement.stages[0], choices
        self.axes, self.step, self._steady = list(axes), step, steps is None
        self._shape = tuple(map(len, axes))
        self._origin, self._cell = (
            np.array(x) for x in zip(*((a[0], a[1] - a[0]) for a in axes), strict=True)
        )
        self.times = start + step * np.arange((steps or 0) + 1)
        derived, symbols = Derived("one step", statement.symbols), statement.symbols
        derived.let(symbols.time, derived.model.time.sx)
        derived.let(symbols.states, derived.state("states", self._origin))
        derived.let(self._stage.controls, derived.parameter("controls", choices[0]))
        self._model = derived.finish(states=self._stage.rates)
        at = statement.places[0]
        clock = gradient(statement.end_cost, statement.ends[at.duration]) if self._steady else SX(0)
        self._running_cost = self._stage.running_cost + clock
        self.values, self._best = self._settle() if self._steady else self._recurse()

    def __repr__(self) -> str:
        labels = self._statement.symbols.state_labels
        axes = ", ".join(f"{n} values of {x}" for n, x in zip(self._shape, labels, strict=True))
        return f"<GridLaw on {axes}, in steps of {self.step:g}>"

    def _advance(
        self, states: FloatArray, controls: FloatArray, time: float, until: Value = None
    ) -> FloatArray:
        samples = {"states": states, "controls": controls}
        if until is not None:
            samples["until"] = until
        options: dict[str, Any] = {"method": "rk4", "step": self.step, "workers": 1, "warn": False}
        runs = sweep(self._model, samples, start=time, until=time + self.step, **options)
        return np.where(runs.failed[:, None], np.nan, runs.final["states"])

    def _moves(self, states: FloatArray, time: float) -> _Moves:
        count, stage, parts = len(self._choices), self._stage, []
        for block in np.array_split(states, math.ceil(len(states) * count / _BLOCK)):
            here = np.repeat(block, count, axis=0)
            controls = np.tile(self._choices, (len(block), 1))
            there = self._advance(here, controls, time)
            middle = Points(
                stage, np.array(time + self.step / 2), (here + there) / 2, controls, np.zeros(0)
            )
            costs = self.step * middle.scalar(self._running_cost)
            places = (there - self._origin) / self._cell
            allowed = self._on_grid(places)
            for moment, where, rows in (
                (time, here, ~stage.on_states),
                (time + self.step, there, stage.on_states),
            ):
                values = Points(stage, np.array(moment), where, controls, np.zeros(0)).vector(
                    stage.path.sx
                )
                allowed &= (values[:, rows] <= _SLACK * self._cell.min()).all(axis=1)
            parts.append(
                (np.nan_to_num(places), np.where(allowed & np.isfinite(costs), costs, np.inf))
            )
        places, costs = (np.concatenate(each) for each in zip(*parts, strict=True))
        return _Moves(np.ascontiguousarray(places.T), costs.reshape(len(states), count))

    def _on_grid(self, places: FloatArray) -> Mask:
        inside = (places >= -_SLACK) & (places <= np.subtract(self._shape, 1) + _SLACK)
        return np.asarray(inside.all(axis=1))

    def _interpolated(self, values: FloatArray, places: FloatArray) -> FloatArray:
        """Interpolate among the feasible points. A place is feasible if they weigh most."""
        from scipy.ndimage import map_coordinates

        feasible = np.isfinite(values)
        total = map_coordinates(np.where(feasible, values, 0.0), places, order=1, mode="nearest")
        if feasible.all():
            return np.asarray(total)
        weight = map_coordinates(feasible * 1.0, places, order=1, mode="nearest")
        return np.where(weight >= 0.5, total / np.maximum(weight, 0.5), np.inf)

    def _least(self, moves: _Moves, later: FloatArray) -> tuple[FloatArray, FloatArray]:
        totals = moves.costs + self._interpolated(later, moves.places).reshape(moves.costs.shape)
        return totals.min(axis=1), self._choices[totals.argmin(axis=1)]

    def _at_the_end(self, states: FloatArray) -> FloatArray:
        """Return the final cost, which is infinite off the terminal set."""
        statement, at = self._statement, self._statement.places[0]
        ends = np.tile(np.where(statement.fixed, statement.end_box[0], 0.0), (len(states), 1))
        ends[:, at.last], ends[:, at.duration] = states, self.times[-1] - self.times[0]
        boundary, ending = statement.boundary, statement.boundary.usage[:, at.last].any(axis=1)
        found = statement.at_ends(
            casadi.horzcat(boundary.sx, casadi.jacobian(boundary.sx, statement.ends[at.last])), ends
        )
        widths = np.abs(found[..., 1:]) @ self._cell * (boundary.equality / 2 + _SLACK)
        inside: Mask = (boundary.violation(found[..., 0]) <= widths)[:, ending].all(axis=1)
        return np.where(inside, statement.at_ends(statement.end_cost, ends)[:, 0, 0], np.inf)

    def _recurse(self) -> tuple[FloatArray, FloatArray]:
        points, moves = _all_of(self.axes), None
        values, best = [self._at_the_end(points)], []
        for time in self.times[-2::-1]:
            moves = moves if moves and self._stage.autonomous else self._moves(points, time)
            least, controls = self._least(moves, values[-1].reshape(self._shape))
            values.append(least)
            best.append(controls)
        laws = np.reshape(best[::-1], (len(best), *self._shape, -1))
        return np.reshape(values[::-1], (-1, *self._shape)), laws

    def _settle(self) -> tuple[FloatArray, FloatArray]:
        points = _all_of(self.axes)
        moves, final = self._moves(points, self.times[0]), self._at_the_end(points)
        values = final
        for _ in range(_MOST_STEPS):
            least, best = self._least(moves, values.reshape(self._shape))
            before, values = values, np.minimum(least, final)
            known = np.isfinite(values)
            change = largest(values[known] - before[known])  # infinite while the known set grows
            if change <= _SETTLED * largest(values[known]):
                return values.reshape(1, *self._shape), best.reshape(1, *self._shape, -1)
        raise NotConvergedError(
            f"The cost-to-go still changes after {_MOST_STEPS} steps. It may have no lower bound."
        )

    def _query(self, states: Value, time: float) -> tuple[FloatArray, int]:
        given = np.atleast_1d(as_numbers("states", states))
        if given.shape[-1] != len(self.axes):
            raise InputError(f"Give one value for each of {self._statement.symbols.state_labels}.")
        index = np.clip((time - self.times[0]) / self.step + _SLACK, 0, len(self.times) - 1)
        return given, int(index)

    def value(self, states: Value, time: float = 0.0) -> Value:
        """Return the least J from here on, at the last step that starts no later than ``time``."""
        given, index = self._query(states, time)
        places = ((given - self._origin) / self._cell).reshape(-1, len(self.axes))
        values = self._interpolated(self.values[index], places.T)
        values = np.where(self._on_grid(places), values, np.inf)
        return values.reshape(given.shape[:-1])[()]

    def controls(self, states: Value, time: float = 0.0) -> FloatArray:
        """Return the best controls, found afresh at these very states; NaN if none is feasible."""
        given, index = self._query(states, time)
        moves = self._moves(given.reshape(-1, len(self.axes)), time)
        least, best = self._least(moves, self.values[min(index + 1, len(self.values) - 1)])
        return np.where(np.isfinite(least)[:, None], best, np.nan).reshape(*given.shape[:-1], -1)

    def formulas(self, model: Model) -> SX:
        """Add the law to a copy of the problem's model, as a table, and return its controls."""
        from scipy.ndimage import distance_transform_edt

        best = np.empty_like(self._best)
        for k, controls in enumerate(self._best):  # where no path is feasible, do as the nearest
            nearest = distance_transform_edt(np.isinf(self.values[k]), return_indices=True)[1]
            best[k] = controls[tuple(nearest)]
        symbols = self._statement.symbols
        if len(self.axes) > model.equations().states.size:
            raise InputError(
                "The law depends on an integral that the model lacks. Make it a state."
            )
        states = Expression(symbols.states, (len(self.axes),))
        if len(best) == 1:
            return model.table("optimal.law", self.axes, best[0])(*states).sx
        axes = [self.times[:-1] + self.step / 2, *self.axes]
        return model.table("optimal.law", axes, best)(model.time, *states).sx

    def flown(self, first: FloatArray) -> Piece:
        """Fly the closed loop, holding the best controls for a step at a time."""
        support, start = radau(_DEGREE).support, float(self.times[0])
        state, states, controls = first, [], []
        for count in range(_MOST_STEPS if self._steady else len(self.times) - 1):
            time = start + count * self.step
            if np.isnan(control := self.controls(state, time)).any():
                raise self._stranded(state, time, count)
            starts, held = (np.tile(x, (_DEGREE, 1)) for x in (state, control))
            flown = self._advance(starts, held, time, time + self.step * support[1:])
            states.append([state, *flown])
            controls.append([control] * (_DEGREE + 1))
            state = flown[-1]
            if self._steady and self._has_arrived(state):
                break
        else:
            if self._steady:
                raise self._stranded(state, time, count)
        values = Points(self._stage, np.zeros(0), np.array(states), np.array(controls), np.zeros(0))
        edges = np.linspace(0, 1, len(states) + 1)
        return Piece.sampled(lambda _: values, start, len(states) * self.step, edges, _DEGREE)

    def _has_arrived(self, state: FloatArray) -> bool:
        final = self._at_the_end(state[None])[0]
        return bool(
            np.isfinite(final)
            and final <= self._least(self._moves(state[None], self.times[0]), self.values[0])[0][0]
        )

    def _stranded(self, state: FloatArray, time: float, count: int) -> NotConvergedError:
        advice = "Widen or refine the grid, so that one step moves about a cell or more."
        if count:
            return NotConvergedError(
                f"The closed loop finds no way on from {state.tolist()} at t = {time:g}. {advice}"
            )
        rows = [*self._statement.conditions, *self._stage.conditions]
        labels = [row.label for row in rows if not row.given]
        return InfeasibleError(
            "On this grid no path from the start meets "
            f"{'; '.join(labels) or 'the bounds'}. {advice}",
            labels,
        )
