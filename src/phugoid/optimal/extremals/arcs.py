"""Reads from a path the order of its arcs: free, at a limit, singular, on a state constraint."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phugoid.math import FloatArray
from phugoid.optimal.extremals.canonical import constraint_chain
from phugoid.optimal.problem.formulas import Indices, Mask
from phugoid.optimal.trajectories.activity import active_rows, runs_of
from phugoid.optimal.trajectories.path import Piece, Regime, Stretch, within
from phugoid.optimal.trajectories.scales import Scales

# Between two contacts, a path that stays within this share of a row's size never left it.
_GRAZING = 2e-5
# A contact whose controlled rate is above this share of its size curves away: it is a touch.
_CURVED = 0.1
# This many brief changes in a row are chatter, which stands for a singular arc.
_CHATTER = 4
_BETWEEN = -1
# After a junction a multiplier settles within this many intervals, or this share of its arc.
_SPREAD, _SETTLING = 2, 0.03
SPIKE_REACH = 0.005
"""The impulse of a touch is spread over at most this share of the duration either way."""


def stretches_of(piece: Piece, scales: Scales, index: int) -> Sequence[Stretch]:
    if piece.stretches:
        return piece.stretches
    stage, count = piece.stage, piece.shares.size
    active = active_rows(piece, scales, index).reshape(count, -1)
    slack = piece.rows.reshape(count, -1) / scales.path[index]
    for marks, distance in zip(active.T, slack.T, strict=True):
        for first, last in runs_of(marks):
            marks[first:last] |= bool(
                first and last < count and distance[first:last].min() > -_GRAZING
            )
    touches: list[tuple[float, int]] = []
    for row in np.flatnonzero(stage.on_states).tolist():
        active[:, row], touched = _contacts(piece, scales, index, row, active[:, row])
        touches += [(share, row) for share in touched]
    controls = piece.controls.reshape(count, -1)
    active[:, stage.row_controls[:, ~stage.continuous].any(axis=1) & (stage.path.variable >= 0)] = (
        False
    )
    singular = np.zeros(controls.shape, dtype=bool)
    for control in np.flatnonzero(stage.linear & stage.continuous).tolist():
        rows = np.flatnonzero(stage.row_controls[:, control])
        free = np.logical_not(active[:, stage.on_states].any(axis=1))
        read = np.full(count, _BETWEEN)
        for row in rows[::-1]:  # the first active row, since bounds come first
            read[active[:, row]] = row
        kinds = _without_flicker(read, 2 * piece.degree - 1, free)
        active[np.ix_(kinds != read, rows)] = kinds[kinds != read, None] == rows
        singular[:, control] = (kinds == _BETWEEN) & free
    held = np.zeros((count, len(stage.choices)))
    for position, (control, values) in enumerate(stage.choices.items()):
        held[:, position] = values[np.abs(controls[:, [control]] - values).argmin(axis=1)]
    stretches = []
    for first, last in runs_of(np.hstack([active, singular, held])):
        acting, loose = (tuple(np.flatnonzero(x[first]).tolist()) for x in (active, singular))
        regime = Regime(acting, loose, tuple(zip(stage.choices, held[first].tolist(), strict=True)))
        stretches.append(Stretch(_junction(piece, first), _junction(piece, last), regime))
    for k, (before, after) in enumerate(itertools.pairwise(stretches)):
        changed = {*before.regime.rows} ^ {*after.regime.rows}
        if len(changed) == 1 and stage.on_states[row := changed.pop()] and not stage.linear.any():
            inner = after.last if row in after.regime.rows else before.first
            share = float(
                np.clip(
                    end_of_contact(piece, row, after.first, inner)[0],
                    stretches[k].first,
                    after.last,
                )
            )
            stretches[k : k + 2] = replace(stretches[k], last=share), replace(after, first=share)
    for share, row in sorted(touches):
        at = next(k for k, stretch in enumerate(stretches) if share <= stretch.last)
        whole = stretches[at]
        stretches[at : at + 1] = (
            replace(whole, last=share, touches=(row,)),
            replace(whole, first=share),
        )
    return stretches


def end_of_contact(piece: Piece, row: int, outer: float, inner: float) -> tuple[float, float]:
    """Return a boundary arc's end near ``outer``, and its impulse. ``inner`` is the other end.

    Collocation spreads an impulse over a few nodes, but keeps its total and its centre. Without
    one, the multiplier's total near the end says for how long it has acted.
    """
    masses = piece.multipliers[..., row] * piece.shares * piece.duration
    nodes, edges = within(piece.edges, piece.rule.nodes), piece.edges
    if inner < outer:
        masses = masses[::-1]
        nodes = -nodes[::-1]
        edges = -edges[::-1]
        outer = -outer
        inner = -inner
    first, middle = np.searchsorted(edges, [outer + 1e-12, (outer + inner) / 2])
    reach = outer + _SETTLING * (inner - outer) * np.array([-1.0, 1.0, 2.0])
    outside, inside, further = np.searchsorted(edges, reach)
    cut = min(max(first + _SPREAD, inside), max(middle, first), len(masses))
    beyond = max(min(max(cut + _SPREAD, further), middle), cut)
    window = slice(max(min(first - 2, outside), 0), cut)
    total = masses[window].sum()
    density = masses[cut:beyond].sum() / ((edges[beyond] - edges[cut]) or 1.0)
    if density * (edges[cut] - edges[max(first - 2, 0)]) > total:
        return abs(edges[cut] - total / density), 0.0
    even = density * (edges[cut] - outer)
    centre = ((masses * nodes)[window].sum() - even * (edges[cut] + outer) / 2) / (
        (total - even) or 1.0
    )
    return abs(np.clip(centre, edges[window.start], edges[cut])), float(total - even)


def _junction(piece: Piece, node: int) -> float:
    """Return the share of the duration at which a change between a node and the last one lies."""
    interval, position = divmod(node, piece.degree)
    if not position:
        return float(piece.edges[interval])
    return float(
        within(piece.edges, piece.rule.nodes)[interval, position - 1 : position + 1].mean()
    )


def _contacts(
    piece: Piece, scales: Scales, index: int, row: int, active: Mask
) -> tuple[Mask, list[float]]:
    """Tell a state constraint's boundary arcs, marked at the nodes, from its touches."""
    if not active.any():
        return active, []
    chain, size = constraint_chain(piece.stage, row), scales.path[index][row]
    rate = piece.nodes.scalar(chain[-1]).ravel() / size
    masses = (piece.multipliers[..., row] * piece.shares).ravel()
    shares: FloatArray = within(piece.edges, piece.rule.nodes).ravel()
    active, touches = active.copy(), []
    for first, last in runs_of(active):
        part = slice(first, last)
        curved = np.median(np.abs(rate[part])) * scales.time ** (len(chain) - 1) > _CURVED
        if active[first] and (last - first < 2 or (curved and last - first < 4 * piece.degree)):
            active[part] = False
            if first and last < len(active) and masses[part].sum() > 0:
                touches.append(float(np.average(shares[part], weights=np.abs(masses[part]))))
    return active, [x for k, x in enumerate(touches) if not k or x - touches[k - 1] > SPIKE_REACH]


def _without_flicker(kinds: Indices, brief: int, free: Mask) -> Indices:
    """Read chatter as a singular arc, and a brief passage between limits as a switch."""
    kinds, runs = kinds.copy(), runs_of(kinds)
    short = np.array([last - first <= brief for first, last in runs])
    for begin, end in runs_of(short):
        if short[begin] and end - begin >= _CHATTER:
            kinds[runs[begin][0] : runs[end - 1][1]] = _BETWEEN
    for first, last in runs_of(kinds):
        passing = kinds[first] == _BETWEEN and last - first <= brief and free[first:last].all()
        if passing and last - first < len(kinds):
            middle = (
                (first + last) // 2 if first and last < len(kinds) else last if first else first
            )
            kinds[first:middle], kinds[middle:last] = kinds[first - 1], kinds[last % len(kinds)]
    return kinds
