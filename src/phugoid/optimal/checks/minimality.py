"""Check 9: the controls minimise the Hamiltonian, over all that are admissible and locally."""

from dataclasses import replace

import numpy as np

from phugoid.math import FloatArray
from phugoid.optimal.checks.evidence import Evidence, Finding, Leg, Verdict
from phugoid.optimal.extremals.minimum import least_hamiltonian
from phugoid.optimal.problem.formulas import Mask, largest

_NO_CONTROLS = Finding(Verdict.NOT_APPLICABLE, "There is no control to choose.")
# A rival this far away, as a share of the control's size, lies in another valley of H.
_DISTINCT = 0.2
# A tie that lasts for this share of the duration is a sliding regime.
_LASTING = 0.05
# A scaled singular value or curvature below this is zero.
_ZERO = 1e-8


def _steered(evidence: Evidence) -> list[Leg]:
    return [leg for leg in evidence if leg.piece.controls.size]


def minimum_principle(evidence: Evidence) -> Finding:
    if not _steered(evidence):
        return _NO_CONTROLS
    gains, tied = [], 0.0
    for leg in _steered(evidence):
        piece, stage = leg.piece, leg.piece.stage
        everywhere = np.ones(piece.shares.shape, dtype=bool)
        nodes, binding = piece.nodes[everywhere], (leg.on_boundary | ~stage.on_states)[everywhere]
        best, least = least_hamiltonian(nodes, leg.control_sizes, *leg.controlled_rows, binding)
        level = nodes.scalar(stage.hamiltonian)
        gains.append((leg, np.maximum(level - least, 0.0) / leg.scales.hamiltonian))
        apart = largest((best - nodes.controls) / leg.control_sizes, 1) > _DISTINCT
        ridge = replace(nodes, controls=(best + nodes.controls) / 2).scalar(stage.hamiltonian)
        margin = evidence.limit * leg.scales.hamiltonian
        tie = apart & (np.abs(level - least) < margin) & (ridge > level + margin)
        tied += piece.integral(tie.reshape(everywhere.shape)) / leg.scales.time
    finding = evidence.along(gains, smooth=True)
    if finding.verdict == Verdict.FAIL:
        return finding._replace(note="Another admissible control gives a lower H.")
    sliding = "Two distinct controls tie for the least H: the optimum may be a sliding regime."
    return finding._replace(note=sliding * bool(tied > _LASTING))


def _free_curvatures(leg: Leg) -> FloatArray:
    """Return the scaled curvatures of H along the active rows; those across them count as one."""
    piece, stage, sizes = leg.piece, leg.piece.stage, leg.control_sizes
    (rows, row_sizes), unit = leg.controlled_rows, np.eye(len(sizes))
    binding: Mask = leg.on_boundary | (leg.active & ~stage.on_states)
    across = np.nan_to_num(piece.nodes.jacobian(rows, stage.controls)) * sizes / row_sizes[:, None]
    held = np.broadcast_to(unit * ~stage.continuous, (*piece.shares.shape, *unit.shape))
    across = np.concatenate([across * binding[..., None], held], axis=-2)
    free = unit - np.linalg.pinv(across, rcond=_ZERO) @ across
    bends = piece.nodes.matrix(stage.curvature) * np.outer(sizes, sizes) / leg.scales.hamiltonian
    return np.asarray(np.linalg.eigvalsh(free @ np.nan_to_num(bends) @ free + unit - free), float)


def curvature(evidence: Evidence) -> tuple[Finding, Finding]:
    """Return the findings on the Legendre-Clebsch condition and on Hilbert's regularity."""
    if not _steered(evidence):
        return _NO_CONTROLS, _NO_CONTROLS
    bends = [(leg, _free_curvatures(leg)) for leg in _steered(evidence)]
    convex = evidence.along(((leg, np.minimum(x, 0.0)) for leg, x in bends), smooth=True)
    flat = evidence.along(
        (leg, (np.abs(x).min(axis=-1) < _ZERO) & leg.smooth[:, None]) for leg, x in bends
    )
    share = (flat.residual or 0.0) ** 2
    if share < _LASTING / 10:
        return convex, Finding(Verdict.PASS, "The conditions determine the controls.")
    if any(stretch.regime.singular for leg in evidence for stretch in leg.stretches):
        return convex, Finding(
            Verdict.NOT_APPLICABLE, "A singular arc is never regular; see check 10."
        )
    note = (
        f"H is flat in a control for {share:.0%} of the time. This does not count against "
        "optimality."
    )
    return convex, Finding(Verdict.FAIL, note, time=flat.time)
