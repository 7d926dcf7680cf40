"""Typical sizes of a problem's quantities, found from a path so that users never give them."""

from dataclasses import dataclass, replace

import numpy as np

from phugoid.math import FloatArray, Value
from phugoid.optimal.problem.formulas import largest
from phugoid.optimal.trajectories.path import Path, Piece

# A quantity that stays near zero keeps this share of its guessed size, so noise is not magnified.
_FLOOR = 1e-4
# A quantity that hardly changes, such as a distance from the Earth's centre, keeps this share.
_OFFSET_SHARE = 1e-2
# Bounds are often generous, so a control's size is taken as at least this share of them.
_BOUND_SHARE = 0.1


@dataclass(frozen=True)
class Scales:
    """Sizes of the time, the states, the design, J, each stage's controls and rows, and ends."""

    time: float
    states: FloatArray
    design: FloatArray
    controls: list[FloatArray]
    cost: float = 1.0
    path: tuple[FloatArray, ...] = ()
    boundary: Value = None

    @property
    def ends(self) -> FloatArray:
        stage = [self.time, self.time, *self.states, *self.states]
        return np.concatenate([self.design, stage * len(self.controls)])

    @property
    def hamiltonian(self) -> float:
        return self.cost / self.time

    @property
    def costates(self) -> FloatArray:
        return self.cost / self.states

    def variables(self, stage: int) -> FloatArray:
        return np.concatenate([self.controls[stage], self.states, self.design, [self.time]])


def _or(sizes: Value, otherwise: Value) -> FloatArray:
    return np.asarray(np.where(np.isfinite(sizes) & (sizes > 0), sizes, otherwise), dtype=float)


def _typical(piece: Piece, values: FloatArray) -> FloatArray:
    return np.asarray(piece.mean(np.nan_to_num(np.abs(values), posinf=0.0)))


def _size_of_bounds(low: FloatArray, high: FloatArray) -> FloatArray:
    return _or(np.maximum(np.abs(low), np.abs(high)), 0.0)


def guessed_scales(path: Path) -> Scales:
    """Find sizes from a guess. Those it leaves at zero follow from how the rates link them."""
    pieces, symbols, time = path.pieces, path.statement.symbols, path.duration or 1.0
    states = np.max([largest(piece.states, (0, 1)) for piece in pieces], axis=0)
    controls = [
        np.maximum(largest(x.controls, (0, 1)), _size_of_bounds(*x.stage.control_box))
        for x in pieces
    ]
    links = [
        (
            time * _typical(x, x.rates),
            time * _typical(x, x.nodes.jacobian(x.stage.rates, symbols.states)),
            time * _typical(x, x.nodes.jacobian(x.stage.rates, x.stage.controls)),
        )
        for x in pieces
    ]
    with np.errstate(all="ignore"):
        for _ in range(min(len(states), 8) + 1):
            for index, (drift, by_states, by_controls) in enumerate(links):
                states = _or(states, _driving(states, by_states))
                controls[index] = _or(controls[index], _driving(states, by_controls))
                states = _or(states, drift + by_states @ states + by_controls @ controls[index])
    bounds = _size_of_bounds(*path.statement.boundary.box(len(path.design)))
    design = _or(np.abs(path.design), _or(bounds, 1.0))
    scales = Scales(time, _or(states, 1.0), design, [_or(sizes, 1.0) for sizes in controls])
    return _with_rows(replace(scales, cost=_reach_of_cost(path, scales)), path)


def _driving(states: FloatArray, slopes: FloatArray) -> FloatArray:
    """Return how large each cause must be to move some state by that state's size."""
    return _or(_or(states[:, None] / slopes, np.inf).min(axis=0, initial=np.inf), 0.0)


def _reach_of_cost(path: Path, scales: Scales) -> float:
    """Return how much J changes when everything changes by its size."""
    terms = np.nan_to_num(np.abs(path.at_ends(path.statement.cost_terms)), posinf=0.0)
    reach = terms[:, 0] @ scales.ends + terms[:, 1] @ scales.ends**2 / 2
    for index, piece in enumerate(path.pieces):
        sizes = scales.variables(index)
        terms = _typical(piece, piece.nodes.matrix(piece.stage.cost_terms))
        level = _typical(piece, piece.running_costs)
        reach += piece.duration * (level + terms[:, 0] @ sizes + terms[:, 1] @ sizes**2 / 2)
    return float(_or(reach, 1.0))


def _with_rows(scales: Scales, path: Path) -> Scales:
    def size(slopes: FloatArray, sizes: FloatArray, values: FloatArray) -> FloatArray:
        return _or(np.nan_to_num(np.abs(slopes), posinf=0.0) @ sizes, _or(np.abs(values), 1.0))

    rows = tuple(
        size(
            _typical(x, x.nodes.jacobian(x.stage.path.sx, x.stage.variables)),
            scales.variables(index),
            _typical(x, x.rows),
        )
        for index, x in enumerate(path.pieces)
    )
    ends, boundary = path.statement.ends, path.statement.boundary.sx
    slopes, values = path.at_ends(boundary, by=ends), path.at_ends(boundary)[:, 0]
    return replace(scales, path=rows, boundary=size(slopes, scales.ends, values))


def settled_scales(path: Path, guessed: Scales) -> Scales:
    """Find sizes from an answer. That of J is the size of the terms that balance in H."""
    history = np.vstack([x.states.reshape(-1, len(guessed.states)) for x in path.pieces])
    spread = np.maximum(np.ptp(history, axis=0), _OFFSET_SHARE * largest(history, 0))
    controls = []
    for piece, before in zip(path.pieces, guessed.controls, strict=True):
        used = largest(piece.controls, (0, 1))
        room = _BOUND_SHARE * _size_of_bounds(*piece.stage.control_box)
        controls.append(np.where(used > _FLOOR**2 * before, used, _or(room, _FLOOR * before)))
    scales = Scales(
        max(path.duration, _FLOOR * guessed.time),
        np.where(spread > _FLOOR**2 * guessed.states, spread, _FLOOR * guessed.states),
        np.maximum(np.abs(path.design), _FLOOR * guessed.design),
        controls,
    )
    cost = 0.0
    for piece in path.pieces:
        terms = np.abs(piece.costates * piece.rates).sum(axis=-1)
        cost += piece.integral(terms + np.abs(piece.running_costs))
    reach = _reach_of_cost(path, scales)
    return _with_rows(replace(scales, cost=float(max(cost, _OFFSET_SHARE * reach))), path)
