"""Checks 10 to 12: singular arcs, how they are entered, and state constraints."""

from collections.abc import Iterator

import numpy as np

from phugoid.math import FloatArray
from phugoid.optimal.checks.evidence import Contact, Evidence, Finding, Leg, Verdict, worse
from phugoid.optimal.checks.first_order import costate_misses
from phugoid.optimal.extremals.arcs import SPIKE_REACH, end_of_contact
from phugoid.optimal.extremals.canonical import ArcSystem, UndeterminedError, constraint_chain
from phugoid.optimal.problem.formulas import gradient, largest
from phugoid.optimal.problem.statement import Points
from phugoid.optimal.trajectories.activity import runs_of
from phugoid.optimal.trajectories.path import Stretch

_NO_SINGULAR_ARC = Finding(Verdict.NOT_APPLICABLE, "There is no singular arc.")
# J hardly feels a singular control, nor the highest rate on a boundary arc, so a direct method
# finds them less sharply than all else. Their residuals count this much.
_LOOSE = 0.1


def singular_arcs(evidence: Evidence) -> tuple[Finding, Finding]:
    """Return the findings on the singular arcs and on their entries."""
    on_arcs, entries = [], []
    for leg in evidence:
        for before, stretch in zip([None, *leg.stretches], leg.stretches, strict=False):
            if not stretch.regime.singular:
                continue
            try:
                system = ArcSystem(leg.piece, stretch.regime, leg.scales, leg.index)
            except UndeterminedError as reason:
                unknown = Finding(
                    Verdict.NOT_EVALUATED, f"From t = {leg.time(stretch.first):.6g}, {reason}."
                )
                on_arcs.append(unknown)
                entries.append(unknown)
                continue
            on_arcs.append(_on_arc(evidence, leg, stretch, system))
            if before and not before.regime.singular:
                entries.append(_entry(evidence, leg, before, system))
    never_entered = Finding(Verdict.NOT_APPLICABLE, "No singular arc is entered from a limit.")
    return worse(*on_arcs, _NO_SINGULAR_ARC), worse(*entries, never_entered)


def _law(points: Points, system: ArcSystem) -> tuple[FloatArray, FloatArray]:
    """Return the singular control, and its effect on the last rate of the switching function."""
    (control,) = system.regime.singular
    effect = points.scalar(gradient(system.switching[-1], system.stage.controls[control]))
    with np.errstate(all="ignore"):
        return points.controls[..., control] - points.scalar(system.switching[-1]) / effect, effect


def _on_arc(evidence: Evidence, leg: Leg, stretch: Stretch, system: ArcSystem) -> Finding:
    (control,), nodes, scales = stretch.regime.singular, leg.piece.nodes, leg.scales
    inside = leg.during(stretch)
    order = len(system.switching) // 2
    size = leg.control_sizes[control]
    span = leg.piece.duration * (stretch.last - stretch.first)
    misses = [
        nodes.scalar(formula) * size * span**k / scales.hamiltonian
        for k, formula in enumerate(system.switching[:-1])
    ]
    wanted, effect = _law(nodes, system)
    low, high = (limit[control] for limit in leg.piece.stage.control_box)
    misses += [_LOOSE * (wanted - nodes.controls[..., control]) / size]
    misses += [_LOOSE * (wanted - np.clip(wanted, low, high)) / size]
    label = leg.piece.stage.control_labels[control]
    note = (
        f"{label} is singular, of order {order}, from t = {leg.time(stretch.first):.6g} to "
        f"{leg.time(stretch.last):.6g}."
    )
    finding = evidence.along([(leg, np.where(inside[..., None], np.stack(misses, -1), 0.0))], note)
    if np.median((-1) ** order * effect[inside]) < 0:
        return finding._replace(
            verdict=Verdict.FAIL, note=f"{note} Kelley's condition fails: the arc is no minimum."
        )
    if finding.verdict == Verdict.FAIL:
        return finding._replace(note=f"{note} It does not follow the singular law, or chatters.")
    return finding._replace(note=f"{note} Kelley's condition holds.")


def _entry(evidence: Evidence, leg: Leg, before: Stretch, system: ArcSystem) -> Finding:
    """The switching function's last rate must be negative at an upper limit, else positive."""
    (control,), piece, time = system.regime.singular, leg.piece, leg.time(before.last)
    after = piece.at(before.last + 1e-9)
    wanted, effect = _law(after, system)
    held = piece.nodes[leg.during(before)][-1]
    rows = [row for row in before.regime.rows if piece.stage.row_controls[row, control]]
    if not rows:
        return Finding(Verdict.NOT_APPLICABLE, "The singular arc follows a boundary arc.")
    side = np.sign(
        held.scalar(gradient(piece.stage.path.sx[rows[0]], piece.stage.controls[control]))
    )
    wrong = (
        max(float(side * np.sign(effect) * (held.controls[control] - wanted)), 0.0)
        / leg.control_sizes[control]
    )
    note = f"Entered from {piece.stage.path.labels[rows[0]]}."
    if not len(system.switching) // 2 % 2:
        note += " The order is even, so the true optimum chatters ever faster into the arc."
    return evidence.judged(wrong, wrong, time, note)


def contacts_of(leg: Leg) -> Iterator[Contact]:
    stage, stretches = leg.piece.stage, leg.stretches
    for row in np.flatnonzero(stage.on_states & leg.active.any(axis=(0, 1))).tolist():
        order = len(constraint_chain(stage, row)) - 1
        spans = [(x.last, x.last) for x in stretches if row in x.touches]
        resting = np.array([row in x.regime.rows for x in stretches])
        spans += [
            (stretches[a].first, stretches[b - 1].last) for a, b in runs_of(resting) if resting[a]
        ]
        for first, last in sorted(spans):
            jumps = _jumps(leg, row, first, last)
            yield Contact(stage.path.labels[row], order, leg.time(first), leg.time(last), *jumps)


def _jumps(leg: Leg, row: int, first: float, last: float) -> tuple[float, float]:
    """Find the impulses at a contact's ends. Collocation shows them as spikes of the multiplier."""
    piece = leg.piece
    if piece.stretches:
        entry, leaving = (
            piece.impulses[np.abs(piece.edges[1:] - x).argmin(), row] for x in (first, last)
        )
        return float(entry) * (first > 0), float(leaving) * (last > first)
    if first == last:
        at, low, high = np.searchsorted(piece.edges, first + SPIKE_REACH * np.array([0, -1, 1]))
        near = slice(max(min(at - 2, low), 0), max(at + 1, high))
        masses = piece.duration * piece.shares * piece.multipliers[..., row]
        return float(masses[near].sum()), 0.0
    return end_of_contact(piece, row, first, last)[1], end_of_contact(piece, row, last, first)[1]


def state_constraints(evidence: Evidence) -> Finding:
    findings, described = [], []
    for leg in evidence:
        contacts = list(contacts_of(leg))
        if not contacts:
            continue
        piece, stage = leg.piece, leg.piece.stage
        misses = []
        for row in np.flatnonzero(leg.on_boundary.any(axis=(0, 1))).tolist():
            for order, formula in enumerate(constraint_chain(stage, row)):
                inside = leg.on_boundary[..., row]
                span = piece.integral(inside.astype(float))
                rates = piece.nodes.scalar(formula) * span**order / leg.row_sizes[row]
                misses.append(np.where(inside, rates * _LOOSE**order, 0.0))
        if misses:
            findings.append(evidence.along([(leg, np.stack(misses, -1))], smooth=True))
        touching = np.asarray(leg.active[..., stage.on_states].any(axis=(1, 2)))
        jumps = largest(np.cumsum(costate_misses(leg) * touching[:, None], axis=0), 1)
        masses = np.cumsum(
            piece.impulses
            + (piece.multipliers * piece.shares[..., None]).sum(axis=1) * piece.duration,
            axis=0,
        )
        masses = (masses * leg.row_sizes / leg.scales.cost)[
            :, stage.on_states & ~stage.path.equality
        ]
        falls = largest(np.maximum.accumulate(np.maximum(masses, 0.0)) - masses, 1)
        wrong = np.maximum(jumps, falls)
        findings.append(
            evidence.judged(wrong.max(), wrong.max(), float(piece.edge_times[1 + wrong.argmax()]))
        )
        described += [
            f"{x.label} (order {x.order}) "
            + (
                f"is touched at t = {x.entry:.5g}"
                if x.entry == x.exit
                else f"from t = {x.entry:.5g} to {x.exit:.5g}"
            )
            for x in contacts
        ]
    if not findings:
        return Finding(Verdict.NOT_APPLICABLE, "No state constraint is met along the path.")
    return worse(*findings)._replace(
        note="; ".join(described[:4]) + "; ..." * (len(described) > 4) + "."
    )
