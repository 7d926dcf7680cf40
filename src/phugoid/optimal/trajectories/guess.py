"""The path that a solver starts from."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from phugoid.errors import InputError
from phugoid.math import FloatArray
from phugoid.model import Group
from phugoid.optimal.problem.declaration import Problem
from phugoid.optimal.problem.statement import Points, Statement
from phugoid.optimal.trajectories.path import Path, Piece

_INTERVALS, _DEGREE = 60, 3


def guessed_path(problem: Problem, statement: Statement) -> Path:
    """Take guesses by name, else the example, else the plain defaults."""
    return _Guess(problem, statement, problem.example).path()


def flown_path(problem: Problem, statement: Statement, run: Any) -> Path:
    """Return a simulation as a path, with an interval for each of its steps at least."""
    if run.end_time <= run.start_time:
        raise InputError("The run must go forward in time.")
    return _Guess(problem, statement, run, exact=True).path()


def spread(values: FloatArray, shares: FloatArray) -> FloatArray:
    knots = np.linspace(0.0, 1.0, len(values))
    return np.stack([np.interp(shares, knots, entry) for entry in values.T], axis=-1)


def _middle(low: float, high: float) -> float:
    if math.isinf(high):
        return max(2 * low, 1.0) if math.isfinite(low) else 1.0
    return math.sqrt(low * high) if low else high / 2


class _Guess:
    def __init__(
        self, problem: Problem, statement: Statement, example: Any, exact: bool = False
    ) -> None:
        self.problem, self.statement, self.example, self.exact = problem, statement, example, exact
        named = [problem.guesses, *(phase.guesses for phase in problem.phases)]
        self.named = [{} if exact else guesses for guesses in named]
        self.equations, symbols = problem.equations(), statement.symbols
        parameters = self.equations.parameters
        values = parameters.pack(problem.parameter_values)
        earlier = getattr(example, "parameters", {})
        for name in (name for name in earlier if name in parameters):
            values[parameters[name].span] = np.ravel(earlier[name])
        for name in (name for name in self.named[0] if name in parameters):
            values[parameters[name].span] = problem.guesses[name][0]
        self.design = values[[parameters[label].start for label in symbols.design_labels]]
        self.example_times = self._example_times()
        self.durations = self._durations()
        start = float(np.clip(getattr(example, "start_time", 0.0), *problem.start_span))
        self.times = start + np.concatenate([[0.0], np.cumsum(self.durations)])

    def _example_times(self) -> FloatArray | None:
        """Return when the example's phases change, if they are as many as the problem's."""
        example, count = self.example, len(self.problem.phases)
        if example is None:
            return None
        if hasattr(example, "phase_times"):
            changes = list(example.phase_times[1:-1])
        else:
            changes = sorted(
                {x.time for x in example.events} - {example.start_time, example.end_time}
            )
        if len(changes) != count - 1:
            shares = np.cumsum([_middle(*phase.span) for phase in self.problem.phases])
            span = example.end_time - example.start_time
            changes = list(example.start_time + span * shares[:-1] / shares[-1])
        return np.array([example.start_time, *changes, example.end_time])

    def _durations(self) -> FloatArray:
        phases = self.problem.phases
        low, high = (
            x[[at.duration for at in self.statement.places]] for x in self.statement.end_box
        )
        durations = np.array([_middle(*limits) for limits in zip(low, high, strict=True)])
        if self.example_times is not None:
            durations = np.diff(self.example_times)
        if self.exact:
            return durations
        if "duration" in self.problem.guesses:
            durations *= self.problem.guesses["duration"].item() / durations.sum()
        for k, phase in enumerate(phases):
            if "duration" in phase.guesses:
                durations[k] = phase.guesses["duration"].item()
        return np.asarray(np.clip(durations, low, np.maximum(low, high)))

    def path(self) -> Path:
        equations, symbols, statement = self.equations, self.statement.symbols, self.statement
        parameters = equations.parameters.pack(self.problem.parameter_values)
        parameters[[equations.parameters[x].start for x in symbols.design_labels]] = self.design
        first = equations.initial_values(parameters, self.problem.initial_values, self.times[0])[0]
        state = np.zeros(len(symbols.state_labels))
        state[: len(first)] = first
        pieces: list[Piece] = []
        for index in range(len(statement.stages)):
            pieces.append(self._with_integrals(self._piece(index, state), state))
            state = pieces[-1].states[-1, -1]
        return Path(statement, pieces)

    def _piece(self, index: int, state: FloatArray) -> Piece:
        statement, stage = self.statement, self.statement.stages[index]
        start, duration = self.times[index], self.durations[index]
        low, high = statement.end_box
        state = np.clip(
            state, low[statement.places[index].first], high[statement.places[index].first]
        )
        goal = np.array(state)
        for later in range(len(statement.stages) - 1, index - 1, -1):
            last = statement.places[later].last
            wanted = np.clip(state, low[last], high[last])
            share = duration / ((self.times[later + 1] - start) or 1.0)
            goal = np.where(wanted != state, state + share * (wanted - state), goal)

        def history(shares: FloatArray) -> Points:
            states = state + shares[..., None] * (goal - state)
            declared = self.equations.controls
            controls = np.tile(declared.declared, (*shares.shape, 1))
            for group, values in ((self.equations.states, states), (declared, controls)):
                self._overwrite(group, values, index, shares)
            chosen = controls[..., [declared[label].start for label in stage.control_labels]]
            chosen = np.clip(chosen, *stage.control_box)
            return Points(stage, start + duration * shares, states, chosen, self.design)

        edges = np.linspace(0.0, 1.0, _INTERVALS + 1)
        if self.exact:
            edges = np.union1d(edges, np.clip((self.example.times - start) / duration, 0.0, 1.0))
            edges = edges[np.append(np.diff(edges) > 1e-9, True)]
        return Piece.sampled(history, float(start), float(duration), edges, _DEGREE + self.exact)

    def _overwrite(self, group: Group, values: FloatArray, index: int, shares: FloatArray) -> None:
        if self.example_times is not None:
            first, last = self.example_times[index : index + 2]
            # Just inside, to be on this phase's side of any jump.
            seen = self.example.at(first + (last - first) * np.clip(shares, 1e-12, 1 - 1e-12))
            for position, label in enumerate(group.labels):
                if label in seen:
                    values[..., position] = seen[label]
        elapsed = self.times[index] - self.times[0] + self.durations[index] * shares
        overall = elapsed / (self.durations.sum() or 1.0)
        for guesses, at in ((self.named[0], overall), (self.named[1 + index], shares)):
            for name in (name for name in guesses if name in group):
                values[..., group[name].span] = spread(guesses[name], at)

    def _with_integrals(self, piece: Piece, state: FloatArray) -> Piece:
        count = self.equations.states.size
        if count == len(state):
            return piece
        rates = np.nan_to_num(piece.rates[..., count:])
        states = piece.states.copy()
        states[..., count:] = state[count:] + piece.running_integral(rates)
        return replace(piece, states=states)


def check_finite(path: Path) -> None:
    """Refuse a guess at which the equations have no value, naming the one at fault."""
    for piece in path.pieces:
        stage, nodes = piece.stage, piece.nodes
        names = [f"the rate of {label!r}" for label in stage.symbols.state_labels]
        for formulas, labels in (
            (stage.rates, names),
            (stage.path.sx, stage.path.labels),
            (stage.running_cost, ["the running cost"]),
        ):
            if (faults := np.argwhere(~np.isfinite(nodes.vector(formulas)))).size:
                interval, node, entry = faults[0]
                raise InputError(
                    f"At the guess, {labels[entry]} is not a number at t = "
                    f"{nodes.time[interval, node]:g}. Guess values at which the equations hold, "
                    "as in problem.guess(v=(10.0, 50.0)), or pass a simulation."
                )
