"""How far a collocation solution is from the continuous one, interval by interval."""

import math
from dataclasses import dataclass

import numpy as np

from phugoid.math import FloatArray
from phugoid.optimal.problem.formulas import Indices, Mask, largest
from phugoid.optimal.solvers.collocation.mesh import Mesh
from phugoid.optimal.trajectories.activity import (
    active_rows,
    hamiltonian_history,
    near_state_junctions,
)
from phugoid.optimal.trajectories.path import Piece
from phugoid.optimal.trajectories.polynomials import basis, radau
from phugoid.optimal.trajectories.scales import Scales

_MOST_PARTS = 4
# J errs by about the square of the residuals of optimality, and they get this share of tolerance.
_OPTIMALITY_SHARE = 0.05
# Cutting is aimed this far below the tolerance, as the solution shifts from pass to pass.
_MARGIN = 2.0
# Rows are sampled at this many places for each node.
_SAMPLES = 3
# Steps of H nearer than this share of the duration belong to one corner.
_CORNER_WIDTH = 0.03


@dataclass(frozen=True)
class Accuracy:
    """Errors of each interval.

    Attributes
    ----------
    feasibility
        The greatest error of a state or the cost, or excess of a path row, as a share of its size.
    optimality
        The interval's part in the mean square residual of the conditions of optimality. Without
        it, simple dynamics would pass on any mesh, however poor the control.
    excess
        The part of ``feasibility`` that is due to path rows. It arises at corners of the path, and
        so falls only in proportion to the interval.
    levels
        How far H strays from its law, as a share of its size; NaN where costates jump.
    resting
        Whether a state constraint is active.
    """

    feasibility: FloatArray
    optimality: FloatArray
    excess: FloatArray
    levels: FloatArray
    resting: Mask
    degree: int

    @property
    def error(self) -> float:
        return float(max(self.feasibility.max(), self.optimality.sum() / _OPTIMALITY_SHARE))

    def corners(self, least: float, mesh: Mesh) -> list[int]:
        """Return the edges at which H steps by more than ``least``, away from the arcs' ends.

        There the path bends round a corner of a state constraint, and cuts it between two nodes.
        That gain holds the corner at the time of those nodes, however fine the mesh is.
        """
        known = np.flatnonzero(np.isfinite(self.levels))
        steps, found = np.abs(np.diff(self.levels[known])), list[int]()
        for k in np.argsort(-steps)[: (steps > least).sum()]:
            edge = int(known[k] + known[k + 1] + 1) // 2
            taken = np.append(mesh.arc_ends, mesh.edges[found])
            apart = np.abs(taken - mesh.edges[edge]).min() > _CORNER_WIDTH
            if apart and self.resting[known[k] : known[k + 1] + 1].any():
                found.append(edge)
        return found

    def parts(self, tolerance: float) -> Indices:
        """Return into how many parts to cut each interval."""
        excess = (_MARGIN * self.feasibility / tolerance) ** (1 / (self.degree + 1))
        excess = np.maximum(excess, np.where(self.excess > tolerance, _MOST_PARTS, 0))
        if self.optimality.sum() > _OPTIMALITY_SHARE * tolerance:
            each = _OPTIMALITY_SHARE * tolerance / len(self.optimality) / _MARGIN
            excess = np.maximum(excess, (self.optimality / each) ** (1 / (2 * self.degree)))
        parts = np.ceil(np.nan_to_num(excess, nan=_MOST_PARTS))
        return np.asarray(np.clip(parts, 1, _MOST_PARTS), dtype=np.intp)


def accuracy_of(piece: Piece, scales: Scales, index: int) -> Accuracy:
    stage, finer, widths = piece.stage, radau(piece.degree + 1), np.diff(piece.edge_times)
    between = piece.inside(finer.nodes)
    flown = piece.states[:, :1] + widths[:, None, None] * (
        finer.integrals @ between.vector(stage.rates)
    )
    errors = largest((flown - between.states) / scales.states, (1, 2))
    costs = between.scalar(stage.running_cost) @ finer.weights
    costs -= piece.running_costs @ piece.rule.weights
    samples = piece.inside(np.linspace(0, 1, _SAMPLES * piece.degree + 1)[1:-1])
    excess = stage.path.violation(samples.vector(stage.path.sx)) / scales.path[index]
    feasibility = np.max([errors, np.abs(widths * costs) / scales.cost, largest(excess, (1, 2))], 0)
    active = active_rows(piece, scales, index)
    smooth = ~near_state_junctions(piece, active)
    strays = hamiltonian_history(piece, smooth)[0] / scales.hamiltonian
    levels = strays @ piece.rule.weights
    squares = (strays - levels[:, None]) ** 2 @ piece.rule.weights + _jump_squares(piece, scales)
    # A step of H is felt all along the path, but is to be mended where it arises.
    steps = np.abs(np.diff(levels)) * smooth[1:] * smooth[:-1]
    # At a kink of the equations it stays, but costs J no more than its height times its width.
    spans = _OPTIMALITY_SHARE * (widths[1:] + widths[:-1]) / scales.time
    squares = squares * smooth * widths / scales.time
    squares += _shared(steps * np.minimum(steps.sum() / 4, spans))
    return Accuracy(
        np.nan_to_num(feasibility, nan=math.inf),
        np.nan_to_num(squares),
        largest(excess, (1, 2)),
        np.where(smooth, levels, np.nan),
        np.asarray(active[..., stage.on_states].any(axis=(1, 2))),
        piece.degree,
    )


def _shared(at_edges: FloatArray) -> FloatArray:
    return np.asarray((np.append(at_edges, 0.0) + np.append(0.0, at_edges)) / 2)


def _jump_squares(piece: Piece, scales: Scales) -> FloatArray:
    """Add up how costates and regular controls jump between intervals."""
    stage, rule = piece.stage, piece.rule
    squares = largest((piece.costates[:, -1] - piece.edge_costates[1:]) / scales.costates, 1) ** 2
    jumps = basis(rule.nodes, 0.0) @ piece.controls[1:] - piece.controls[:-1, -1]
    jumps[:, stage.linear] = 0.0
    bends = piece.nodes[:-1, -1].matrix(stage.curvature)
    losses = np.abs(np.einsum("ki,kij,kj->k", jumps, bends, jumps)) / scales.hamiltonian
    return np.asarray(squares + _shared(losses) / 2)
