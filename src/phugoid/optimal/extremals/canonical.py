"""The canonical system: states, costates and the laws of the controls on each kind of arc."""

from dataclasses import replace
from functools import cached_property

import casadi
import numpy as np
from casadi import SX

from phugoid.math import FloatArray
from phugoid.optimal.problem.formulas import Mask, along, column, gradient, largest, pick, uses
from phugoid.optimal.problem.statement import Points, Stage
from phugoid.optimal.trajectories.activity import (
    active_rows,
    hamiltonian_history,
    near_state_junctions,
)
from phugoid.optimal.trajectories.path import Path, Piece, Regime
from phugoid.optimal.trajectories.scales import Scales

MOST_CONSTRAINT_ORDER, MOST_SINGULAR_ORDER = 4, 3
# Terms that cancel leave rounding this small, as a share of their size.
_CANCELLED = 1e-9
_TRIALS, _SCATTER = 12, 0.05


def constraint_chain(stage: Stage, row: int) -> list[SX]:
    """Return a path row and its rates, up to the first that holds a control.

    If no control appears within `MOST_CONSTRAINT_ORDER` rates, return the row alone.
    """
    moving = column([stage.symbols.time, stage.symbols.states])
    chain = [stage.path.sx[row]]
    while not uses(chain[-1], stage.controls):
        if len(chain) > MOST_CONSTRAINT_ORDER:
            return chain[:1]
        chain.append(along(chain[-1], moving, column([1, stage.rates])))
    return chain


class UndeterminedError(ArithmeticError):
    """The conditions of an arc do not determine its controls."""


class ArcSystem:
    """The equations on an arc. State constraints are adjoined by the rate that holds a control.

    The controls and multipliers satisfy ``laws = 0``. They are carried along as further states
    whose rates keep it so, which needs no iteration and stays on one branch of H.

    Attributes
    ----------
    chains
        For each active row, the row and its rates; see `constraint_chain`.
    switching
        On a singular arc, the switching function and its rates up to the first with the control.
    """

    def __init__(self, piece: Piece, regime: Regime, scales: Scales, index: int) -> None:
        self.stage = stage = piece.stage
        self.regime, symbols = regime, stage.symbols
        self.chains = {row: constraint_chain(stage, row) for row in regime.rows}
        active = column(chain[-1] for chain in self.chains.values())
        self.multipliers = pick(stage.multipliers, list(regime.rows))
        self.lagrangian = stage.hamiltonian + casadi.dot(self.multipliers, active)
        self.motion = column([symbols.states, symbols.costates])
        self.motion_rates = column([stage.rates, -gradient(self.lagrangian, symbols.states)])
        self.chosen = column([stage.controls, self.multipliers])
        self.laws = column([gradient(self.lagrangian, stage.controls), active])
        # Rounding must not carry a control past its bound, where a model may stop feeling it.
        bounds = [row for row in regime.rows if 0 <= stage.path.variable[row] < len(stage.linear)]
        pinned = (
            pick(stage.controls, stage.path.variable[bounds]),
            SX(casadi.DM(stage.path.limit[bounds])),
        )
        self.motion_rates = casadi.substitute(self.motion_rates, *pinned)
        self.laws[: len(stage.linear)] = casadi.substitute(
            self.laws[: len(stage.linear), 0], *pinned
        )
        for control, value in regime.held:
            self.laws[control] = stage.controls[control] - value
        self.switching: list[SX] = []
        if len(regime.singular) > 1:
            raise UndeterminedError("several controls are singular at once")
        if regime.singular:
            self._find_singular_law(piece, scales, index)

    def _find_singular_law(self, piece: Piece, scales: Scales, index: int) -> None:
        (control,) = self.regime.singular
        others = np.arange(self.chosen.numel()) != control
        moving = column([self.stage.symbols.time, self.motion, pick(self.chosen, others)])
        rates = column([1, self.motion_rates, self._chosen_rates(others)])
        trials, self.switching = _scattered(piece, scales, index), [self.laws[control]]
        size = scales.hamiltonian / scales.controls[index][control] ** 2
        for order in range(2 * MOST_SINGULAR_ORDER + 1):
            # A graph does not cancel terms, so whether the control has appeared is tried out.
            direction = SX(casadi.DM(np.arange(self.stage.controls.numel()) == control))
            if not order:  # the other controls follow this one, and may give it curvature
                direction = self._following(control, others)
            slope = along(self.switching[-1], self.stage.controls, direction)
            if (
                largest(np.nan_to_num(trials.scalar(slope))) * scales.time**order
                > _CANCELLED * size
            ):
                if order and not order % 2:
                    self.laws[control] = self.switching[-1]
                    return
                raise UndeterminedError("the singular control is coupled with another")
            self.switching.append(along(self.switching[-1], moving, rates))
        raise UndeterminedError("the control appears in no derivative of its switching function")

    def _following(self, control: int, others: Mask) -> SX:
        laws, direction = pick(self.laws, others), SX.ones(self.chosen.numel())
        if others.any():
            direction[np.flatnonzero(others).tolist()] = self._solved(
                others, casadi.jacobian(laws, self.chosen[control])
            )
        return direction[: self.stage.controls.numel()]

    def _chosen_rates(self, which: Mask) -> SX:
        moving = column([self.stage.symbols.time, self.motion])
        return self._solved(
            which, along(pick(self.laws, which), moving, column([1, self.motion_rates]))
        )

    def _solved(self, which: Mask, drift: SX) -> SX:
        matrix = casadi.jacobian(pick(self.laws, which), pick(self.chosen, which))
        if casadi.sprank(matrix) < which.sum():
            raise UndeterminedError("the active conditions do not determine the controls")
        return -casadi.densify(casadi.solve(matrix, drift)) if which.any() else SX(0, 1)

    @cached_property
    def states(self) -> SX:
        return column([self.motion, self.chosen])

    @cached_property
    def rates(self) -> SX:
        return column([self.motion_rates, self._chosen_rates(np.ones(self.chosen.numel(), bool))])

    @cached_property
    def direct(self) -> tuple[SX, SX, SX]:
        """The costates and multipliers with each row adjoined as it stands, as in a `Piece`.

        The third is, for each state constraint, its multiplier still to come on this arc.
        """
        symbols, count = self.stage.symbols, len(self.stage.conditions)
        costates, multipliers, remaining = symbols.costates, SX.zeros(count), SX.zeros(count)
        moving, rates = column([symbols.time, self.states]), column([1, self.rates])
        for row, chain in self.chains.items():
            multipliers[row] = self.stage.multipliers[row]
            for formula in reversed(chain[:-1]):
                costates = costates + multipliers[row] * gradient(formula, symbols.states)
                remaining[row] = multipliers[row]
                multipliers[row] = -along(multipliers[row], moving, rates)
        return costates, multipliers, remaining


def _scattered(piece: Piece, scales: Scales, index: int) -> Points:
    random = np.random.default_rng(0)
    points = piece.at(random.uniform(size=_TRIALS))
    sizes = {
        "states": scales.states,
        "costates": scales.costates,
        "controls": scales.controls[index],
    }
    shifts = {
        name: _SCATTER * random.normal(size=(_TRIALS, len(x))) * x for name, x in sizes.items()
    }
    return replace(points, **{name: getattr(points, name) + x for name, x in shifts.items()})


def end_balance(path: Path, scales: Scales) -> FloatArray:
    """Return what the gradient of the end Lagrangian must cancel, for each entry of e."""
    statement = path.statement
    balance = np.zeros(statement.ends.numel())
    for index, (piece, at) in enumerate(zip(path.pieces, statement.places, strict=True)):
        smooth = ~near_state_junctions(piece, active_rows(piece, scales, index))
        _, first, last = hamiltonian_history(piece, smooth)
        balance[[at.start, at.duration]] = last - first, last
        balance[at.first], balance[at.last] = piece.edge_costates[0], -piece.edge_costates[-1]
        balance[: len(path.design)] += pull_of(piece, statement.symbols.design)
    return balance


def pull_of(piece: Piece, symbols: SX) -> FloatArray:
    """Return the integral of the Lagrangian's gradient by parameters, impulses included."""
    nodes, stage = piece.nodes, piece.stage
    pull = np.asarray(piece.integral(nodes.vector(gradient(stage.lagrangian, symbols))))
    if piece.impulses.any():
        pull += np.einsum(
            "kr,krp->p", piece.impulses, nodes[:, -1].jacobian(stage.path.sx, symbols)
        )
    return pull


def with_end_multipliers(path: Path, scales: Scales, active: Mask) -> Path:
    """Add the multipliers of the active end rows that best meet the transversality conditions."""
    statement = path.statement
    rows = path.at_ends(statement.boundary.sx, by=statement.ends)[active]
    slope = path.at_ends(gradient(statement.end_cost, statement.ends))[:, 0]
    sizes, multipliers = scales.boundary[active], np.zeros(len(active))
    matrix = (rows * scales.ends / sizes[:, None]).T
    multipliers[active] = (
        np.linalg.lstsq(matrix, -(slope + end_balance(path, scales)) * scales.ends)[0] / sizes
    )
    return replace(path, end_multipliers=multipliers)
