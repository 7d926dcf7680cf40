"""The transversality conditions: the gradient of the end Lagrangian balances costates and H.

For each entry of e the balance is: for a design parameter, the integral of the Lagrangian's
gradient by it; for a stage's start, the rise of H along it; for its duration, H at its end; for its
first states, their costates; and for its last states, minus theirs.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from casadi import SX

from phugoid.math import FloatArray
from phugoid.optimal.problem.formulas import Mask, column, gradient, pick
from phugoid.optimal.problem.statement import Statement
from phugoid.optimal.trajectories.activity import (
    active_rows,
    hamiltonian_history,
    near_state_junctions,
)
from phugoid.optimal.trajectories.path import Path, Piece
from phugoid.optimal.trajectories.scales import Scales


def integrated_gradient(piece: Piece, parameters: SX) -> FloatArray:
    """Return the integral of the Lagrangian's gradient by parameters, impulses included."""
    stage = piece.stage
    total = piece.integral(piece.nodes.vector(gradient(stage.lagrangian, parameters)))
    if piece.impulses.any():
        slopes = piece.nodes[:, -1].jacobian(stage.rows.sx, parameters)
        total += np.einsum("kr,krp->p", piece.impulses, slopes)
    return total


def end_balance(path: Path, scales: Scales) -> FloatArray:
    """Return what the gradient of the end Lagrangian must cancel, for each entry of e."""
    statement = path.statement
    balance = np.zeros(statement.ends.numel())
    for index, (piece, at) in enumerate(zip(path.pieces, statement.places, strict=True)):
        smooth = ~near_state_junctions(piece, active_rows(piece, scales, index))
        hamiltonian = hamiltonian_history(piece, smooth)
        balance[at.start] = hamiltonian.last - hamiltonian.first
        balance[at.duration] = hamiltonian.last
        balance[at.first] = piece.edge_costates[0]
        balance[at.last] = -piece.edge_costates[-1]
        balance[: len(path.design)] += integrated_gradient(piece, statement.symbols.design)
    return balance


def with_end_multipliers(path: Path, scales: Scales, active: Mask) -> Path:
    """Add the multipliers of the active end rows that best meet the transversality conditions."""
    statement = path.statement
    row_slopes = path.at_ends(statement.boundary.sx, by=statement.ends)[active]
    cost_slopes = path.at_ends(gradient(statement.end_cost, statement.ends))[:, 0]
    sizes = scales.boundary[active]
    matrix = (row_slopes * scales.ends / sizes[:, None]).T
    wanted = -(cost_slopes + end_balance(path, scales)) * scales.ends
    multipliers = np.zeros(len(active))
    multipliers[active] = np.linalg.lstsq(matrix, wanted)[0] / sizes
    return replace(path, end_multipliers=multipliers)


class StageEnds(NamedTuple):
    """Formulas for a stage's costates and Hamiltonian at its two ends."""

    first_costates: SX
    last_costates: SX
    first_hamiltonian: SX
    last_hamiltonian: SX


def end_equations(
    statement: Statement,
    scales: Scales,
    active: Mask,
    multipliers: SX,
    ends: Sequence[StageEnds],
    design_gradient: SX,
) -> SX:
    """Return the active end rows and the transversality conditions, as scaled formulas.

    ``design_gradient`` is the integral of the Lagrangian's gradient by the design parameters.
    """
    rows = pick(statement.boundary.sx, active)
    slopes = gradient(statement.end_cost + rows.T @ multipliers, statement.ends)
    balance = [design_gradient]
    for end in ends:
        rise = end.last_hamiltonian - end.first_hamiltonian
        balance += [rise, end.last_hamiltonian, end.first_costates, -end.last_costates]
    transversality = (slopes + column(balance)) * (scales.ends / scales.cost)
    return column([rows / scales.boundary[active], transversality])
