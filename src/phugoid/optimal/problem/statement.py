"""`Statement`: a problem in the one canonical form that every solver and check reads.

    minimise   J = end_cost(e) + sum over stages of the integral of running_cost(t, x, u, p)
    such that  dx/dt = rates(t, x, u, p),  path rows (t, x, u, p) <= 0 or = 0,  end rows (e) too

Here e holds the design parameters p, then each stage's start, duration, first and last state.
H = running_cost + costates . rates, and the optimal control minimises it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import casadi
import numpy as np
from casadi import SX

from phugoid.math import FloatArray, Value
from phugoid.optimal.problem.formulas import (
    Evaluator,
    Indices,
    Mask,
    column,
    evaluate,
    gradient,
    has_steps,
    is_affine,
    pick,
    slopes_and_bends,
    usage,
    uses,
)

_TRIALS = 16


class Row(NamedTuple):
    """``formula <= 0``, or ``= 0``. A ``given`` row is part of the vehicle, not a demand on it."""

    label: str
    formula: SX
    equality: bool
    given: bool = False


@dataclass(frozen=True)
class Symbols:
    """What all stages share. ``constants`` are the parameters that are not free.

    ``declared`` holds the model's own starting states, and its values of the free parameters.
    """

    time: SX
    states: SX
    costates: SX
    design: SX
    constants: SX
    constant_values: FloatArray
    state_labels: list[str]
    design_labels: list[str]
    constant_labels: list[str]
    declared: tuple[FloatArray, FloatArray]

    def numeric(self, formulas: SX) -> SX:
        """Put the constants' values in place of their symbols."""
        return casadi.substitute(formulas, self.constants, SX(casadi.DM(self.constant_values)))


class Rows(Sequence[Row]):
    """Conditions on ``variables``, with those that are plain bounds picked out.

    Attributes
    ----------
    variable, slope, limit
        A plain bound is ``slope * (variables[variable] - limit)``; elsewhere ``variable`` is -1.
    """

    def __init__(self, rows: Sequence[Row], variables: SX, symbols: Symbols) -> None:
        self._rows = list(rows)
        self.sx = column(row.formula for row in rows)
        self.labels = [row.label for row in rows]
        self.equality: Mask = np.array([row.equality for row in rows], dtype=bool)
        self.usage = usage(self.sx, variables)
        self.variable: Indices = np.full(len(rows), -1)
        self.slope, self.limit = np.ones(len(rows)), np.zeros(len(rows))
        single = np.flatnonzero(self.usage.sum(axis=1) == 1).tolist()
        plain = [index for index in single if is_affine(rows[index].formula, variables)]
        lines = pick(self.sx, plain)
        both = casadi.horzcat(lines, casadi.sum2(casadi.jacobian(lines, variables)))
        at_zero = [np.zeros(variables.numel()), symbols.constant_values]
        found = evaluate([variables, symbols.constants], both, at_zero)
        for index, (offset, slope) in zip(plain, found, strict=True):
            if slope:
                self.variable[index] = self.usage[index].argmax()
                self.slope[index], self.limit[index] = slope, -offset / slope

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Value) -> Value:
        return self._rows[index]

    def box(self, count: int) -> tuple[FloatArray, FloatArray]:
        """Return the tightest plain bounds on the first ``count`` variables."""
        low, high = np.full(count, -np.inf), np.full(count, np.inf)
        plain = (self.variable >= 0) & (self.variable < count)
        for limits, combine, sense in ((low, np.maximum, -1), (high, np.minimum, 1)):
            rows = plain & (self.equality | (sense * self.slope > 0))
            combine.at(limits, self.variable[rows], self.limit[rows])
        return low, high

    def violation(self, values: FloatArray) -> FloatArray:
        return np.where(self.equality, np.abs(values), np.maximum(values, 0.0))


@dataclass(frozen=True, eq=False)
class Stage:
    """One phase of a problem.

    Attributes
    ----------
    controls
        Only those that the solver chooses here.
    visible
        The model's states, modes, controls and outputs.
    choices
        The values on offer, by position, for controls that have only a few.
    """

    name: str
    symbols: Symbols
    controls: SX
    control_labels: list[str]
    rates: SX
    running_cost: SX
    conditions: Sequence[Row]
    visible: SX
    choices: Mapping[int, FloatArray]

    @cached_property
    def variables(self) -> SX:
        symbols = self.symbols
        return column([self.controls, symbols.states, symbols.design, symbols.time])

    @cached_property
    def path(self) -> Rows:
        return Rows(self.conditions, self.variables, self.symbols)

    @cached_property
    def multipliers(self) -> SX:
        return SX.sym("multiplier", len(self.conditions))

    @cached_property
    def evaluator(self) -> Evaluator:
        symbols = self.symbols
        inputs = [symbols.time, symbols.states, self.controls, symbols.design]
        return Evaluator([*inputs, symbols.costates, self.multipliers, symbols.constants])

    @cached_property
    def cost_terms(self) -> SX:
        return slopes_and_bends(self.running_cost, self.variables)

    @cached_property
    def hamiltonian(self) -> SX:
        return self.running_cost + casadi.dot(self.symbols.costates, self.rates)

    @cached_property
    def lagrangian(self) -> SX:
        """The Hamiltonian with the path conditions adjoined."""
        return self.hamiltonian + casadi.dot(self.multipliers, self.path.sx)

    @cached_property
    def switching(self) -> SX:
        return gradient(self.hamiltonian, self.controls)

    @cached_property
    def curvature(self) -> SX:
        return casadi.jacobian(gradient(self.lagrangian, self.controls), self.controls)

    @cached_property
    def control_box(self) -> tuple[FloatArray, FloatArray]:
        return self.path.box(self.controls.numel())

    @cached_property
    def row_controls(self) -> Mask:
        """For each path row, the controls that it holds."""
        return self.path.usage[:, : self.controls.numel()]

    @cached_property
    def on_states(self) -> Mask:
        """The path rows that hold no control."""
        return np.logical_not(self.row_controls.any(axis=1))

    @cached_property
    def linear(self) -> Mask:
        """The controls in which H is linear, and which no equality determines."""
        slopes = gradient(self.lagrangian, self.controls)
        straight = ~usage(slopes, self.controls).diagonal()
        if not straight.all():  # a graph neither cancels terms nor knows of bounds, so try it out
            trials, others = self._trials(), self._trials(1).controls
            for k in np.flatnonzero(~straight).tolist():
                moved = np.where(np.arange(len(straight)) == k, others, trials.controls)
                one, other = (
                    x.scalar(slopes[k]) for x in (trials, replace(trials, controls=moved))
                )
                known = np.isfinite(one + other) & (one != 0)
                straight[k] = known.any() and np.allclose(one[known], other[known], 1e-11, 0.0)
        return np.asarray(straight & ~self.row_controls[self.path.equality].any(axis=0))

    def _trials(self, seed: int = 0) -> "Points":
        """Return random points near the model's declared values."""
        random, (low, high) = np.random.default_rng(seed), self.control_box
        states, design = self.symbols.declared

        def drawn(size: int) -> FloatArray:
            return random.uniform(0.5, 1.5, (_TRIALS, size))

        low = np.where(np.isfinite(low), low, np.minimum(high, 1.0) - 2.0)
        controls = low + (drawn(len(low)) - 0.5) * np.where(np.isfinite(high), high - low, 2.0)
        near = [np.where(x == 0, 1.0, x) * drawn(len(x)) for x in (states, design)]
        multipliers = drawn(len(self.conditions))
        return Points(
            self, drawn(1)[:, 0], near[0], controls, near[1], drawn(len(states)), multipliers
        )

    @cached_property
    def continuous(self) -> Mask:
        """The controls that are not restricted to a few values."""
        return ~np.isin(np.arange(self.controls.numel()), list(self.choices))

    @cached_property
    def jumps_in_time(self) -> bool:
        """Whether the equations switch by the time, so that H may have steps of its own."""
        return has_steps(self.lagrangian, self.symbols.time)

    @cached_property
    def autonomous(self) -> bool:
        return not uses(self.lagrangian, self.symbols.time)


@dataclass(frozen=True)
class Points:
    """Values of a stage's symbols at any number of points. The last axis runs over entries."""

    stage: Stage
    time: FloatArray
    states: FloatArray
    controls: FloatArray
    design: FloatArray
    costates: Value = 0.0
    multipliers: Value = 0.0

    def matrix(self, formulas: SX, by: SX | None = None) -> FloatArray:
        values = [np.asarray(self.time)[..., None], self.states, self.controls, self.design]
        values += [self.costates, self.multipliers, self.stage.symbols.constant_values]
        return self.stage.evaluator(formulas, values, by)

    def vector(self, formulas: SX) -> FloatArray:
        return self.matrix(formulas)[..., 0]

    def scalar(self, formula: SX) -> FloatArray:
        return self.matrix(formula)[..., 0, 0]

    def jacobian(self, formulas: SX, symbols: SX) -> FloatArray:
        return self.matrix(formulas, symbols)

    def __getitem__(self, key: Value) -> "Points":
        names = ("time", "states", "controls", "costates", "multipliers")
        arrays = {name: getattr(self, name) for name in names}
        return replace(self, **{name: x[key] for name, x in arrays.items() if np.ndim(x)})


class EndPlaces(NamedTuple):
    """Where a stage's values lie in the vector of ends."""

    start: int
    duration: int
    first: slice
    last: slice


@dataclass(frozen=True, eq=False)
class Statement:
    """``ends`` holds the symbols of e. ``sense`` is -1 if the user's objective is -J."""

    symbols: Symbols
    stages: Sequence[Stage]
    ends: SX
    end_cost: SX
    conditions: Sequence[Row]
    sense: float = 1.0

    @cached_property
    def boundary(self) -> Rows:
        return Rows(self.conditions, self.ends, self.symbols)

    @cached_property
    def end_multipliers(self) -> SX:
        return SX.sym("end_multiplier", len(self.conditions))

    @cached_property
    def end_lagrangian(self) -> SX:
        return self.end_cost + casadi.dot(self.end_multipliers, self.boundary.sx)

    @cached_property
    def end_box(self) -> tuple[FloatArray, FloatArray]:
        return self.boundary.box(self.ends.numel())

    @cached_property
    def fixed(self) -> Mask:
        """The entries of e that are given as numbers."""
        return np.equal(*self.end_box)

    @cached_property
    def places(self) -> list[EndPlaces]:
        count = self.symbols.states.numel()
        starts = self.symbols.design.numel() + (2 + 2 * count) * np.arange(len(self.stages))
        return [
            EndPlaces(
                k, k + 1, slice(k + 2, k + 2 + count), slice(k + 2 + count, k + 2 + 2 * count)
            )
            for k in starts.tolist()
        ]

    @cached_property
    def cost_terms(self) -> SX:
        return slopes_and_bends(self.end_cost, self.ends)

    @cached_property
    def _evaluator(self) -> Evaluator:
        return Evaluator([self.ends, self.end_multipliers, self.symbols.constants])

    def at_ends(
        self, formulas: SX, ends: FloatArray, multipliers: Value = 0.0, by: SX | None = None
    ) -> FloatArray:
        """Evaluate a matrix of formulas of e and the end multipliers, or their Jacobian."""
        return self._evaluator(formulas, [ends, multipliers, self.symbols.constant_values], by)
