"""Reads from a path the order of its arcs: free, at a limit, singular, on a state constraint.

Masks here have a row for each node of a piece, in the order of time.
"""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from phugoid.math import FloatArray
from phugoid.optimal.extremals.canonical import constraint_chain
from phugoid.optimal.problem.formulas import Indices, Mask
from phugoid.optimal.trajectories.activity import active_rows, equal_spans
from phugoid.optimal.trajectories.path import ArcSpan, Piece, Regime
from phugoid.optimal.trajectories.scales import Scales

SPIKE_REACH = 0.005
"""The impulse of a touch is spread over at most this fraction of the duration either way."""

# Between two contacts, a path that stays within this fraction of a row's size never left it.
_GRAZING = 2e-5
# A contact whose controlled rate is above this fraction of its size curves away: it is a touch.
_CURVED = 0.1
# This many brief changes in a row are chatter, which stands for a singular arc.
_CHATTER = 4
# In place of the row that holds a control: it lies between its limits.
_BETWEEN = -1
# After a junction a multiplier settles within this many intervals, or that fraction of its arc.
_SETTLING_INTERVALS = 2
_SETTLING_FRACTION = 0.03


def arcs_of(piece: Piece, scales: Scales, index: int) -> Sequence[ArcSpan]:
    """Return the arcs that the solver gave, or else those that the nodes show."""
    if piece.arcs:
        return piece.arcs
    stage = piece.stage
    active = _active_without_gaps(piece, scales, index)
    touches: list[tuple[float, int]] = []
    for row in np.flatnonzero(stage.on_states).tolist():
        active[:, row], touched = _contacts(piece, scales, index, row, active[:, row])
        touches += [(fraction, row) for fraction in touched]
    # A control with a few values is described by its value, even if that is a bound.
    restricted = stage.row_controls[:, ~stage.continuous].any(axis=1)
    active[:, restricted & (stage.rows.variable >= 0)] = False
    singular = _read_linear_controls(piece, active)
    held = _nearest_choices(piece)
    arcs = []
    for first, last in equal_spans(np.hstack([active, singular, held])):
        regime = Regime(
            rows=tuple(np.flatnonzero(active[first]).tolist()),
            singular=tuple(np.flatnonzero(singular[first]).tolist()),
            held=tuple(zip(stage.choices, held[first].tolist(), strict=True)),
        )
        arcs.append(ArcSpan(_junction(piece, first), _junction(piece, last), regime))
    if not stage.linear.any():
        _sharpen_contacts(piece, arcs)
    for fraction, row in sorted(touches):
        at = next(k for k, arc in enumerate(arcs) if fraction <= arc.last)
        before = replace(arcs[at], last=fraction, touches=(row,))
        after = replace(arcs[at], first=fraction)
        arcs[at : at + 1] = [before, after]
    return arcs


def _active_without_gaps(piece: Piece, scales: Scales, index: int) -> Mask:
    """Mark the active rows, also between two contacts where the path never really left them."""
    count = piece.weights.size
    active = active_rows(piece, scales, index).reshape(count, -1)
    values = piece.row_values.reshape(count, -1) / scales.rows[index]
    for row in range(active.shape[1]):
        for first, last in equal_spans(active[:, row]):
            if first > 0 and last < count and values[first:last, row].min() > -_GRAZING:
                active[first:last, row] = True
    return active


def _read_linear_controls(piece: Piece, active: Mask) -> Mask:
    """Mark where each control is singular, and clear ``active`` of those controls' flicker."""
    stage = piece.stage
    singular = np.zeros((len(active), stage.controls.numel()), dtype=bool)
    for control in np.flatnonzero(stage.linear & stage.continuous).tolist():
        rows = np.flatnonzero(stage.row_controls[:, control])
        free = np.logical_not(active[:, stage.on_states].any(axis=1))
        read = np.full(len(active), _BETWEEN)
        for row in rows[::-1]:  # the first active row, since bounds come first
            read[active[:, row]] = row
        kinds = _without_flicker(read, 2 * piece.degree - 1, free)
        changed = kinds != read
        active[np.ix_(changed, rows)] = kinds[changed, None] == rows
        singular[:, control] = (kinds == _BETWEEN) & free
    return singular


def _nearest_choices(piece: Piece) -> FloatArray:
    """Return, at each node, the nearest value on offer of each control that has only a few."""
    controls = piece.controls.reshape(piece.weights.size, -1)
    nearest = np.zeros((len(controls), len(piece.stage.choices)))
    for position, (control, values) in enumerate(piece.stage.choices.items()):
        nearest[:, position] = values[np.abs(controls[:, [control]] - values).argmin(axis=1)]
    return nearest


def _sharpen_contacts(piece: Piece, arcs: list[ArcSpan]) -> None:
    """Move each junction with a state constraint to where its multiplier puts it."""
    for k, (before, after) in enumerate(itertools.pairwise(list(arcs))):
        changed = set(before.regime.rows) ^ set(after.regime.rows)
        if len(changed) != 1:
            continue
        (row,) = changed
        if piece.stage.on_states[row]:
            inner = after.last if row in after.regime.rows else before.first
            end = end_of_contact(piece, row, after.first, inner)
            fraction = float(np.clip(end.fraction, arcs[k].first, after.last))
            arcs[k] = replace(arcs[k], last=fraction)
            arcs[k + 1] = replace(after, first=fraction)


class ContactEnd(NamedTuple):
    """One end of a boundary arc."""

    fraction: float  # of the duration
    impulse: float  # of the multiplier there


def end_of_contact(piece: Piece, row: int, outer: float, inner: float) -> ContactEnd:
    """Return a boundary arc's end near the fraction ``outer``. ``inner`` is its other end.

    Collocation spreads an impulse over a few nodes, but keeps its total and its centre. Without
    one, the multiplier's total near the end says for how long it has acted.
    """
    masses = piece.masses(row)
    nodes = piece.node_fractions
    edges = piece.edges
    if inner < outer:  # mirror the time, so that an exit looks like an entry
        masses = masses[::-1]
        nodes = -nodes[::-1]
        edges = -edges[::-1]
        outer = -outer
        inner = -inner
    first, middle = np.searchsorted(edges, [outer + 1e-12, (outer + inner) / 2])
    reach = outer + _SETTLING_FRACTION * (inner - outer) * np.array([-1.0, 1.0, 2.0])
    outside, inside, further = np.searchsorted(edges, reach)
    # The window about the junction ends at ``cut``. From there to ``beyond`` the multiplier has
    # settled, and shows its density on the arc.
    cut = min(max(first + _SETTLING_INTERVALS, inside), max(middle, first), len(masses))
    beyond = max(min(max(cut + _SETTLING_INTERVALS, further), middle), cut)
    window = slice(max(min(first - 2, outside), 0), cut)
    total = masses[window].sum()
    density = masses[cut:beyond].sum() / ((edges[beyond] - edges[cut]) or 1.0)
    if density * (edges[cut] - edges[max(first - 2, 0)]) > total:
        return ContactEnd(abs(edges[cut] - total / density), 0.0)
    even = density * (edges[cut] - outer)
    moment = (masses * nodes)[window].sum() - even * (edges[cut] + outer) / 2
    centre = np.clip(moment / ((total - even) or 1.0), edges[window.start], edges[cut])
    return ContactEnd(abs(centre), float(total - even))


def _junction(piece: Piece, node: int) -> float:
    """Return the fraction of the duration at which a change just before a node lies."""
    interval, position = divmod(node, piece.degree)
    if position == 0:
        return float(piece.edges[interval])
    return float(piece.node_fractions[interval, position - 1 : position + 1].mean())


def _contacts(
    piece: Piece, scales: Scales, index: int, row: int, active: Mask
) -> tuple[Mask, list[float]]:
    """Tell a state constraint's boundary arcs, marked at the nodes, from its touches."""
    if not active.any():
        return active, []
    chain = constraint_chain(piece.stage, row)
    rate = piece.nodes.scalar(chain[-1]).ravel() / scales.rows[index][row]
    masses = (piece.multipliers[..., row] * piece.weights).ravel()
    fractions = piece.node_fractions.ravel()
    on_boundary = active.copy()
    touches = []
    for first, last in equal_spans(active):
        part = slice(first, last)
        curved = np.median(np.abs(rate[part])) * scales.time ** (len(chain) - 1) > _CURVED
        is_touch = last - first < 2 or (curved and last - first < 4 * piece.degree)
        if active[first] and is_touch:
            on_boundary[part] = False
            if first > 0 and last < len(active) and masses[part].sum() > 0:
                touches.append(float(np.average(fractions[part], weights=np.abs(masses[part]))))
    later = [after for before, after in itertools.pairwise(touches) if after - before > SPIKE_REACH]
    return on_boundary, touches[:1] + later


def _without_flicker(kinds: Indices, brief: int, free: Mask) -> Indices:
    """Read chatter as a singular arc, and a brief passage between limits as a switch.

    ``kinds`` is the row that holds a control at each node. A span of at most ``brief`` nodes is
    brief. ``free`` marks the nodes that lie on no state constraint.
    """
    kinds = kinds.copy()
    count = len(kinds)
    spans = equal_spans(kinds)
    is_brief = np.array([last - first <= brief for first, last in spans])
    for begin, end in equal_spans(is_brief):
        if is_brief[begin] and end - begin >= _CHATTER:
            kinds[spans[begin][0] : spans[end - 1][1]] = _BETWEEN
    for first, last in equal_spans(kinds):
        passing = kinds[first] == _BETWEEN and last - first <= brief and free[first:last].all()
        if not passing or last - first == count:
            continue
        if first == 0:
            kinds[:last] = kinds[last]
        elif last == count:
            kinds[first:] = kinds[first - 1]
        else:
            middle = (first + last) // 2
            kinds[first:middle] = kinds[first - 1]
            kinds[middle:last] = kinds[last]
    return kinds
