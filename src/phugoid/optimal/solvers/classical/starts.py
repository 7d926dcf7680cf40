"""What the solvers of the canonical equations share: where they start, and how they end."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from casadi import SX

from phugoid.errors import InputError, unknown_name
from phugoid.math import FloatArray, Value
from phugoid.model import as_numbers
from phugoid.optimal.extremals.minimum import least_hamiltonian
from phugoid.optimal.problem.formulas import Mask, column, gradient, pick
from phugoid.optimal.problem.statement import Statement
from phugoid.optimal.solvers.answer import Task
from phugoid.optimal.trajectories.guess import spread
from phugoid.optimal.trajectories.path import Path, Piece
from phugoid.optimal.trajectories.scales import Scales, guessed_scales

# An end row within this share of its size from zero is active.
_ACTIVE = 1e-7
# An answer may exceed a row, or give a multiplier the wrong sign, by this share of its size.
_SLIP = 1e-7


def starting_path(task: Task, start: Any) -> Path:
    """Return the path of a neighbouring solution, or the guess with guessed costates."""
    if hasattr(start, "path"):
        mine, theirs = task.statement, start.path.statement
        if _shape(mine) != _shape(theirs):
            raise InputError(
                "start= must solve a problem with the same phases, states and controls."
            )
        return start.path.moved(mine, start.path.design)  # type: ignore[no-any-return]
    if not isinstance(start, Mapping):
        raise InputError("start= takes a Solution, or costates by state name: start={'x': 1.0}.")
    guess, labels = task.guess, task.statement.symbols.state_labels
    for name in start.keys() - set(labels):
        raise unknown_name("state", name, labels)
    scales, pieces = guessed_scales(guess), []
    for index, piece in enumerate(guess.pieces):
        times = piece.inside(piece.rule.support).time
        shares = (times - guess.pieces[0].start) / guess.duration
        values = [as_numbers(label, start.get(label, 0.0)).reshape(-1, 1) for label in labels]
        costates = np.concatenate([spread(each, shares) for each in values], axis=-1)
        edges = np.vstack([costates[:, 0], costates[-1, -1]])
        pieces.append(
            with_best_controls(
                replace(piece, costates=costates[:, 1:], edge_costates=edges), scales, index
            )
        )
    return Path(task.statement, pieces)


def _shape(statement: Statement) -> list[Any]:
    symbols = statement.symbols
    return [
        symbols.state_labels,
        symbols.design_labels,
        *(x.control_labels for x in statement.stages),
    ]


def with_best_controls(piece: Piece, scales: Scales, index: int) -> Piece:
    """Replace the controls with those that minimise H, which may have several valleys."""
    if not piece.controls.size:
        return piece
    stage, nodes = piece.stage, piece.nodes[np.ones(piece.shares.shape, dtype=bool)]
    binding = np.tile(~stage.on_states, (piece.shares.size, 1))
    best, least = least_hamiltonian(
        nodes, scales.controls[index], stage.path.sx, scales.path[index], binding
    )
    better = (least < nodes.scalar(stage.hamiltonian)) | ~stage.continuous.all()
    return replace(
        piece,
        controls=np.where(better[:, None], best, nodes.controls).reshape(piece.controls.shape),
    )


def active_ends(path: Path, scales: Scales) -> Mask:
    boundary = path.statement.boundary
    near = np.abs(path.at_ends(boundary.sx)[:, 0]) < _ACTIVE * scales.boundary
    if path.end_multipliers is not None:
        near &= path.end_multipliers * scales.boundary > _ACTIVE * scales.cost
    return np.asarray(boundary.equality | near)


class StageEnds(NamedTuple):
    """Formulas for a stage's costates and Hamiltonian at its two ends."""

    first_costates: SX
    last_costates: SX
    first_level: SX
    last_level: SX


def end_equations(
    statement: Statement,
    scales: Scales,
    active: Mask,
    multipliers: SX,
    ends: Sequence[StageEnds],
    pull: SX,
) -> SX:
    """Return the scaled active end rows and the transversality conditions.

    ``pull`` is the integral of the Lagrangian's gradient by the design parameters.
    """
    rows = pick(statement.boundary.sx, active)
    slopes = gradient(statement.end_cost + rows.T @ multipliers, statement.ends)
    parts = [
        [x.last_level - x.first_level, x.last_level, x.first_costates, -x.last_costates]
        for x in ends
    ]
    balance = column([pull, *(entry for part in parts for entry in part)])
    return column(
        [rows / scales.boundary[active], (slopes + balance) * (scales.ends / scales.cost)]
    )


def broken_condition(path: Path, scales: Scales) -> str | None:
    """Name an inequality that an answer breaks, or holds although it would rather leave it."""
    boundary = path.statement.boundary
    groups: list[tuple[Any, FloatArray, Value]] = [
        (
            boundary,
            path.at_ends(boundary.sx).T / scales.boundary,
            path.end_multipliers * scales.boundary / scales.cost,
        )
    ]
    for piece, sizes in zip(path.pieces, scales.path, strict=True):
        rows = piece.stage.path
        pressure = np.vstack(
            [*piece.multipliers / scales.hamiltonian, piece.impulses / scales.cost]
        )
        groups.append((rows, np.vstack([*piece.rows]) / sizes, pressure * sizes))
    for rows, values, pressure in groups:
        for wrong, verb in ((values, "breaks"), (-np.atleast_2d(pressure), "needlessly holds")):
            if (faults := np.flatnonzero((wrong.max(axis=0) > _SLIP) & ~rows.equality)).size:
                return f"{verb} {rows.labels[faults[0]]}"
    return None
