"""Finds the arcs of controls in which H is linear: at a limit, or singular in between."""

import numpy as np

from phugoid.math import FloatArray
from phugoid.optimal.problem.formulas import Indices, Mask
from phugoid.optimal.solvers.collocation.mesh import FREE, SINGULAR, Mesh
from phugoid.optimal.trajectories.activity import active_rows, runs_of
from phugoid.optimal.trajectories.path import Piece
from phugoid.optimal.trajectories.scales import Scales

# A switch inside an interval leaves the control between its limits for at most this many.
_SWITCH_WIDTH = 2
# A held control whose multiplier pulls away from its limit by this much, as a root mean square
# share of the size of H, belongs elsewhere.
_WRONG_PULL = 2e-4
# An arc shorter than this share of the stage has been squeezed out.
_VANISHED = 1e-6


def mesh_of_arcs(piece: Piece, scales: Scales, index: int, intervals: int) -> Mesh:
    """Read the order of arcs from a solution whose linear controls are steps."""
    stage, active = piece.stage, np.asarray(active_rows(piece, scales, index).any(axis=1))
    histories = [
        _arcs_of_control(piece, active, control) if linear else ([0.0], [FREE])
        for control, linear in enumerate(stage.linear)
    ]
    starts = np.unique(np.concatenate([times for times, _ in histories]))
    kinds = [
        np.take(each, np.searchsorted(times, starts, "right") - 1) for times, each in histories
    ]
    return Mesh.of_arcs(np.append(starts, 1.0), np.column_stack(kinds), intervals)


def _arcs_of_control(piece: Piece, active: Mask, control: int) -> tuple[list[float], list[int]]:
    stage, edges = piece.stage, piece.edges
    limits = active & stage.row_controls[:, control]
    kinds: Indices = np.full(len(limits), SINGULAR)
    if limits.size:
        kinds = np.where(limits.any(axis=1), limits.argmax(axis=1), SINGULAR)
    on_boundary = np.asarray(active[:, stage.on_states].any(axis=1))
    values, runs = piece.controls[..., control] @ piece.rule.weights, runs_of(kinds)
    starts: list[float] = []
    found: list[int] = []
    for first, last in runs:
        kind, start = int(kinds[first]), float(edges[first])
        inner = kind == SINGULAR and first > 0 and last < len(kinds)
        if kind == SINGULAR and on_boundary[first:last].mean() >= 0.5:
            kind = int((active[first:last] & stage.on_states).sum(axis=0).argmax())
        elif inner and last - first <= _SWITCH_WIDTH and kinds[first - 1] != kinds[last]:
            before = (values[first:last] - values[last]) / (values[first - 1] - values[last] or 1.0)
            start += np.clip(before, 0.0, 1.0) @ np.diff(edges[first : last + 1])
            kind = int(kinds[last])
        starts.append(start)
        found.append(kind)
    return starts, found


def without_vanished_arcs(mesh: Mesh) -> Mesh | None:
    """Return the mesh without the arcs that have shrunk to nothing, if there are any."""
    ends: FloatArray = mesh.arc_ends
    kept = np.diff(ends) > _VANISHED
    if kept.all():
        return None
    return Mesh.of_arcs(np.append(ends[:-1][kept], 1.0), mesh.kinds[kept], len(mesh.arcs))


def holds_wrongly(piece: Piece, scales: Scales, index: int) -> bool:
    """Say whether a control is held at a limit that it would rather leave."""
    pull = np.minimum(piece.multipliers, 0.0) * scales.path[index] / scales.hamiltonian
    rows, on_states = ~piece.stage.path.equality, piece.stage.on_states
    squares = (pull[..., rows & ~on_states] ** 2).sum(axis=-1)
    spikes = -piece.mean(pull[..., rows & on_states]).sum()
    return bool(piece.mean(squares) > _WRONG_PULL**2 or spikes > _WRONG_PULL)
