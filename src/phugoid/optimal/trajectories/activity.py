"""Where a path's constraints are active, and the arcs and junctions that follow from that."""

import itertools

import numpy as np

from phugoid.math import FloatArray
from phugoid.optimal.problem.formulas import Mask
from phugoid.optimal.trajectories.path import Piece
from phugoid.optimal.trajectories.scales import Scales

# A row within this share of its size from zero is active, whatever its multiplier.
_TOUCHING = 1e-7
# One further off than this is not, whatever its multiplier.
_CLEAR = 1e-3
# This share of a multiplier's total within that share of the duration is an impulse.
_SPIKE_MASS, _SPIKE_WIDTH = 0.05, 1e-4


def runs_of(values: np.ndarray) -> list[tuple[int, int]]:
    """Return the first index, and the one past the last, of each stretch of equal entries."""
    changes = (values[1:] != values[:-1]).reshape(len(values) - 1, values[0].size).any(axis=1)
    cuts = [0, *(np.flatnonzero(changes) + 1).tolist(), len(values)]
    return list(itertools.pairwise(cuts))


def active_rows(piece: Piece, scales: Scales, index: int) -> Mask:
    """Mark, at each node, the rows whose multiplier outweighs their distance from zero."""
    sizes, path = scales.path[index], piece.stage.path
    slack = -piece.rows / sizes
    pressure = np.abs(piece.multipliers) * sizes / scales.hamiltonian
    return np.asarray(path.equality | (slack < np.clip(pressure, _TOUCHING, _CLEAR)))


def near_state_junctions(piece: Piece, active: Mask) -> Mask:
    """Mark the intervals in or beside which a state constraint starts, stops or has a spike.

    Costates may jump there, which a polynomial cannot follow.
    """
    acting = active[..., piece.stage.on_states].reshape(piece.shares.size, -1)
    marked = np.zeros(len(piece.states) + 2, dtype=bool)
    if acting.size:
        padded = np.vstack([np.zeros_like(acting[:1]), acting, np.zeros_like(acting[:1])])
        for node in np.flatnonzero((padded[1:] != padded[:-1]).any(axis=1)).tolist():
            marked[max(node - 1, 0) // piece.degree :][:3] = True
        masses = np.abs(piece.multipliers * piece.shares[..., None])[..., piece.stage.on_states]
        heavy = (masses.sum(axis=1) > _SPIKE_MASS * masses.sum(axis=(0, 1))).any(axis=1)
        spikes = (
            heavy & (np.diff(piece.edges) < _SPIKE_WIDTH) & acting.reshape(len(heavy), -1).any(1)
        )
        marked |= np.convolve(spikes, np.ones(3)) > 0
    return marked[1:-1]


def hamiltonian_history(piece: Piece, smooth: Mask) -> tuple[FloatArray, float, float]:
    """Return how far H strays from its law at each node, and its values at the two ends.

    The law is dH/dt = partial derivative by time. The ends are fitted to the ``smooth`` intervals.
    """
    stage, nodes = piece.stage, piece.nodes
    gained = np.zeros(piece.shares.shape)
    if not stage.autonomous:
        rates = nodes.jacobian(stage.lagrangian, stage.symbols.time)[..., 0]
        gained = piece.running_integral(rates)[:, 1:, 0]
    if piece.impulses.any():
        slopes = nodes[:, -1].jacobian(stage.path.sx, stage.symbols.time)[..., 0]
        kicks = (piece.impulses * slopes).sum(-1)
        gained += (np.cumsum(kicks) - kicks)[:, None]
    level = piece.hamiltonians - gained
    first = float(np.average(level, weights=piece.shares * (smooth | ~smooth.any())[:, None]))
    return level - first, first, first + float(gained[-1, -1])
