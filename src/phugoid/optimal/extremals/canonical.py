"""The canonical system: states, costates and the laws of the controls on each kind of arc."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import casadi
import numpy as np
from casadi import SX

from phugoid.math import FloatArray
from phugoid.optimal.problem.formulas import (
    Mask,
    column,
    constant,
    gradient,
    largest,
    pick,
    rate_along,
    uses,
)
from phugoid.optimal.problem.statement import ProblemStage, StagePoints
from phugoid.optimal.trajectories.path import Piece, Regime
from phugoid.optimal.trajectories.scales import Scales

# Each order takes another derivative of the equations, and formulas grow fast with them.
MOST_CONSTRAINT_ORDER = 4
MOST_SINGULAR_ORDER = 3
# Terms that cancel leave round-off this small, as a fraction of their size.
_CANCELLED = 1e-9
# Cancelling is tried at this many points, scattered about the path by that fraction of its size.
_TRIALS = 12
_SCATTER = 0.05


def constraint_chain(stage: ProblemStage, row: int) -> list[SX]:
    """Return a path row and its rates, up to the first that holds a control.

    If no control appears within `MOST_CONSTRAINT_ORDER` rates, return the row alone.
    """
    moving = column([stage.symbols.time, stage.symbols.states])
    chain = [stage.rows.sx[row]]
    while not uses(chain[-1], stage.controls):
        if len(chain) > MOST_CONSTRAINT_ORDER:
            return chain[:1]
        chain.append(rate_along(chain[-1], moving, column([1, stage.rates])))
    return chain


class UndeterminedError(ArithmeticError):
    """The conditions of an arc do not determine its controls."""


class DirectAdjoining(NamedTuple):
    """An arc's costates and multipliers with each row adjoined as it stands, as in a `Piece`."""

    costates: SX
    multipliers: SX
    remaining: SX  # for each state constraint, the integral of its multiplier still to come


class ArcSystem:
    """The equations on an arc. State constraints are adjoined by the rate that holds a control.

    The controls and multipliers satisfy ``laws = 0``. They are carried along as further states
    whose rates keep it so, which needs no iteration and stays on one branch of H.

    Attributes
    ----------
    chains
        For each active row, the row and its rates; see `constraint_chain`.
    motion, motion_rates
        The states and costates, and their rates.
    chosen, laws
        The controls and the multipliers of the active rows, and one equation for each.
    switching
        On a singular arc, the switching function and its rates up to the first with the control.
    """

    def __init__(self, piece: Piece, regime: Regime, scales: Scales, index: int) -> None:
        stage = piece.stage
        symbols = stage.symbols
        self.stage = stage
        self.regime = regime
        self.chains = {row: constraint_chain(stage, row) for row in regime.rows}
        active = column(chain[-1] for chain in self.chains.values())
        multipliers = pick(stage.multipliers, list(regime.rows))
        self.lagrangian = stage.hamiltonian + casadi.dot(multipliers, active)
        self.motion = column([symbols.states, symbols.costates])
        motion_rates = column([stage.rates, -gradient(self.lagrangian, symbols.states)])
        self.motion_rates = self._on_bounds(motion_rates)
        self.chosen = column([stage.controls, multipliers])
        self.laws = column([self._on_bounds(gradient(self.lagrangian, stage.controls)), active])
        for control, value in regime.held:
            self.laws[control] = stage.controls[control] - value
        self.switching: list[SX] = []
        if len(regime.singular) > 1:
            raise UndeterminedError("several controls are singular at once")
        if regime.singular:
            self._find_singular_law(piece, scales, index)

    def _on_bounds(self, formulas: SX) -> SX:
        """Put the active bounds in place of their controls.

        Round-off must not carry a control past its bound, where a model may stop feeling it.
        """
        rows = self.stage.rows
        is_bound = rows.bounds_on(self.stage.controls.numel())
        bounds = [row for row in self.regime.rows if is_bound[row]]
        controls = pick(self.stage.controls, rows.variable[bounds])
        return casadi.substitute(formulas, controls, constant(rows.limit[bounds]))

    def _find_singular_law(self, piece: Piece, scales: Scales, index: int) -> None:
        """Differentiate the switching function until the control appears, and make that its law."""
        (control,) = self.regime.singular
        others = np.arange(self.chosen.numel()) != control
        moving = column([self.stage.symbols.time, self.motion, pick(self.chosen, others)])
        rates = column([1, self.motion_rates, self._chosen_rates(others)])
        trials = _scattered_points(piece, scales, index)
        size = scales.hamiltonian / scales.controls[index][control] ** 2
        self.switching = [self.laws[control]]
        for order in range(2 * MOST_SINGULAR_ORDER + 1):
            if order == 0:  # the other controls follow this one, and may give it curvature
                direction = self._following(control, others)
            else:
                direction = constant(np.arange(self.stage.controls.numel()) == control)
            # A graph does not cancel terms, so whether the control has appeared is tried out.
            slope = rate_along(self.switching[-1], self.stage.controls, direction)
            effect = largest(np.nan_to_num(trials.scalar(slope))) * scales.time**order
            if effect > _CANCELLED * size:
                if order == 0 or order % 2 == 1:
                    raise UndeterminedError("the singular control is coupled with another")
                self.laws[control] = self.switching[-1]
                return
            self.switching.append(rate_along(self.switching[-1], moving, rates))
        raise UndeterminedError("the control appears in no derivative of its switching function")

    def _following(self, control: int, others: Mask) -> SX:
        """Return how all controls change with one, while the others keep to their laws."""
        direction = SX.ones(self.chosen.numel())
        if others.any():
            drift = casadi.jacobian(pick(self.laws, others), self.chosen[control])
            direction[np.flatnonzero(others).tolist()] = self._compensation(others, drift)
        return direction[: self.stage.controls.numel()]

    def _chosen_rates(self, which: Mask) -> SX:
        moving = column([self.stage.symbols.time, self.motion])
        drift = rate_along(pick(self.laws, which), moving, column([1, self.motion_rates]))
        return self._compensation(which, drift)

    def _compensation(self, which: Mask, drift: SX) -> SX:
        """Return the change of some of ``chosen`` that cancels a drift of their laws."""
        matrix = casadi.jacobian(pick(self.laws, which), pick(self.chosen, which))
        if casadi.sprank(matrix) < which.sum():
            raise UndeterminedError("the active conditions do not determine the controls")
        return -casadi.densify(casadi.solve(matrix, drift)) if which.any() else SX(0, 1)

    @cached_property
    def states(self) -> SX:
        """All that is integrated along the arc."""
        return column([self.motion, self.chosen])

    @cached_property
    def rates(self) -> SX:
        return column([self.motion_rates, self._chosen_rates(np.ones(self.chosen.numel(), bool))])

    @cached_property
    def direct(self) -> DirectAdjoining:
        symbols = self.stage.symbols
        costates = symbols.costates
        multipliers = SX.zeros(len(self.stage.conditions))
        remaining = SX.zeros(len(self.stage.conditions))
        moving = column([symbols.time, self.states])
        rates = column([1, self.rates])
        for row, chain in self.chains.items():
            multipliers[row] = self.stage.multipliers[row]
            for formula in reversed(chain[:-1]):  # each turn is an integration by parts
                costates = costates + multipliers[row] * gradient(formula, symbols.states)
                remaining[row] = multipliers[row]
                multipliers[row] = -rate_along(multipliers[row], moving, rates)
        return DirectAdjoining(costates, multipliers, remaining)


def _scattered_points(piece: Piece, scales: Scales, index: int) -> StagePoints:
    random = np.random.default_rng(0)
    points = piece.at(random.uniform(size=_TRIALS))

    def scatter(sizes: FloatArray) -> FloatArray:
        return _SCATTER * random.normal(size=(_TRIALS, len(sizes))) * sizes

    return replace(
        points,
        states=points.states + scatter(scales.states),
        costates=points.costates + scatter(scales.costates),
        controls=points.controls + scatter(scales.controls[index]),
    )
