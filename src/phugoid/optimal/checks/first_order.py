"""Checks 2 to 8: costates, stationarity, signs, transversality and the Hamiltonian."""

import numpy as np

from phugoid.math import FloatArray, Value
from phugoid.optimal.checks.evidence import Evidence, Finding, Leg, Verdict, worse
from phugoid.optimal.extremals.canonical import end_balance
from phugoid.optimal.problem.formulas import gradient, largest
from phugoid.optimal.trajectories.activity import hamiltonian_history
from phugoid.optimal.trajectories.polynomials import radau


def costate_misses(leg: Leg) -> FloatArray:
    """Return by how much each interval misses the costate equations, as a share of their size."""
    piece, stage, finer = leg.piece, leg.piece.stage, radau(leg.piece.degree + 1)
    states, widths = stage.symbols.states, np.diff(piece.edge_times)[:, None]
    # Points other than the solver's own, so that the test is not one that it passes by design.
    drift = finer.weights @ piece.inside(finer.nodes).vector(gradient(stage.hamiltonian, states))
    masses = piece.multipliers * (widths * piece.rule.weights)[..., None]
    masses[:, -1] += piece.impulses
    kicks = np.einsum("kir,kirn->kn", masses, piece.nodes.jacobian(stage.path.sx, states))
    return np.asarray(
        (np.diff(piece.edge_costates, axis=0) + widths * drift + kicks) / leg.scales.costates
    )


def costates(evidence: Evidence) -> Finding:
    """The misses are summed along the path, so the residual does not shrink with the intervals."""
    sums = ((leg, np.cumsum(costate_misses(leg), axis=0)) for leg in evidence)
    return evidence.along((leg, np.repeat(x[:, None], leg.piece.degree, 1)) for leg, x in sums)


def stationarity(evidence: Evidence) -> Finding:
    def residuals(leg: Leg) -> FloatArray:
        stage = leg.piece.stage
        slopes = leg.piece.nodes.vector(gradient(stage.lagrangian, stage.controls))
        return slopes * stage.continuous * leg.control_sizes / leg.scales.hamiltonian

    if not any(leg.piece.stage.continuous.any() for leg in evidence):
        return Finding(Verdict.NOT_APPLICABLE, "No control varies continuously.")
    return evidence.along((leg, residuals(leg)) for leg in evidence)


def _wrongness(multipliers: FloatArray, rows: FloatArray, equality: Value) -> FloatArray:
    return np.where(equality, 0.0, np.maximum(-multipliers, np.abs(multipliers * rows)))


def signs(evidence: Evidence) -> Finding:
    path, boundary, scales = evidence.path, evidence.statement.boundary, evidence.scales
    if boundary.equality.all() and all(leg.piece.stage.path.equality.all() for leg in evidence):
        return Finding(Verdict.NOT_APPLICABLE, "There are no inequalities.")

    def residuals(leg: Leg) -> FloatArray:
        piece, rows = leg.piece, leg.piece.stage.path
        pressure = piece.multipliers.copy()
        pressure[:, -1] += piece.impulses / scales.time
        pressure *= leg.row_sizes / scales.hamiltonian
        return _wrongness(pressure, piece.rows / leg.row_sizes, rows.equality)

    values = path.at_ends(boundary.sx)[:, 0] / scales.boundary
    wrong = _wrongness(
        path.end_multipliers * scales.boundary / scales.cost, values, boundary.equality
    )
    fault = f"At {boundary.labels[wrong.argmax()]}."
    at_ends = evidence.judged(wrong.max(), wrong.max(), None, fault=fault)
    return worse(evidence.along((leg, residuals(leg)) for leg in evidence), at_ends)


def transversality(evidence: Evidence) -> tuple[Finding, Finding, Finding]:
    """Return the findings on the states, the times and the design parameters."""
    path, statement, scales = evidence.path, evidence.statement, evidence.scales
    slopes = path.at_ends(gradient(statement.end_lagrangian, statement.ends))[:, 0]
    misses = np.nan_to_num(
        np.abs(slopes + end_balance(path, scales)) * scales.ends / scales.cost, nan=np.inf
    )

    def judged(where: Value, time: float | None, labels: list[str]) -> Finding:
        part = np.atleast_1d(misses[where])
        fault = f"At {labels[part.argmax()]}."
        return evidence.judged(largest(part), largest(part), time, fault=fault)

    states, times, labels = [], [], statement.symbols.state_labels
    for piece, at in zip(path.pieces, statement.places, strict=True):
        states += [judged(at.first, piece.start, labels), judged(at.last, piece.end, labels)]
        times += [
            judged(at.start, piece.start, ["the start"]),
            judged(at.duration, piece.end, ["the end"]),
        ]
    design = Finding(Verdict.NOT_APPLICABLE, "No parameter is free.")
    if len(path.design):
        design = judged(slice(len(path.design)), None, statement.symbols.design_labels)
    return worse(*states), worse(*times), design


def hamiltonian(evidence: Evidence) -> Finding:
    size = evidence.scales.hamiltonian
    strays = ((leg, hamiltonian_history(leg.piece, leg.smooth)[0] / size) for leg in evidence)
    finding = evidence.along(strays, smooth=True)
    if all(leg.piece.stage.autonomous for leg in evidence):
        return finding
    return finding._replace(note="H follows its partial derivative by time.")
