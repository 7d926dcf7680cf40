"""Checks 13 and 14: conjugate points, and the cases in which an extremal is the optimum."""

import casadi
import numpy as np
from casadi import SX

from phugoid.math import FloatArray
from phugoid.optimal.checks.evidence import Evidence, Finding, Leg, Verdict
from phugoid.optimal.extremals.linearised import MOST_STATES, Linearised, is_regular
from phugoid.optimal.problem.formulas import column, gradient, is_affine, is_quadratic, pick, uses
from phugoid.optimal.trajectories.path import within

_INTERVALS, _DEGREE = 50, 4
# Neighbouring extremals this near to dependent say nothing; they are so just before a fixed end.
_DEPENDENT = 1e11
_ROUNDING = 1e-9
_ACTIVE = 1e-7


def jacobi(evidence: Evidence) -> Finding:
    if reason := _why_not_jacobi(evidence):
        reduced = {
            True: " The discrete problem's reduced Hessian is positive definite.",
            False: " The discrete problem's reduced Hessian is not positive definite.",
            None: "",
        }
        return Finding(Verdict.NOT_EVALUATED, f"{reason}.{reduced[evidence.answer.convex]}")
    edges = evidence.path.pieces[0].edges
    parts = -(-_INTERVALS // (len(edges) - 1))
    piece = evidence.path.pieces[0].on(
        np.unique(within(edges, np.arange(parts + 1) / parts).round(13)), _DEGREE
    )
    steps = Linearised(piece, evidence.scales).steps(piece)[1][..., 1:-1]
    if not np.isfinite(steps).all() or np.linalg.cond(steps).max() > _DEPENDENT:
        return Finding(Verdict.NOT_EVALUATED, "The linearised equations are too stiff to follow.")
    times = np.append(within(piece.edge_times, piece.rule.support)[:, :-1], piece.end)
    count = len(evidence.scales.states)
    frame = _frame_at_the_end(evidence)
    for k in reversed(range(len(steps))):
        frame = np.linalg.qr(frame)[0]
        later, frame = frame[:count], np.linalg.solve(steps[k], frame)
        if np.linalg.cond(later) > _DEPENDENT or np.linalg.norm(later) < 1 / _DEPENDENT:
            continue
        # Unlike the determinant's sign, this also sees two directions that vanish together.
        ratios = np.linalg.eigvals(np.linalg.solve(later, frame[:count]))
        if (
            turned := ratios.real[(ratios.real < 0) & (np.abs(ratios.imag) < -1e-3 * ratios.real)]
        ).size:
            time = times[k + 1] + (times[k] - times[k + 1]) / (1 - turned.min())
            note = f"There is a conjugate point at t = {time:.6g}: this extremal is no minimum."
            return Finding(Verdict.FAIL, note, time=float(time))
    return Finding(Verdict.PASS, "There is no conjugate point.")


def _why_not_jacobi(evidence: Evidence) -> str:
    statement, leg, at = evidence.statement, evidence.legs[0], evidence.statement.places[0]
    if len(evidence.legs) > 1 or len(evidence.path.design):
        return "The test takes one phase and no free parameter"
    if not (statement.fixed[[at.start, at.duration]].all() and statement.fixed[at.first].all()):
        return "The test takes fixed times and a fixed start"
    if leg.active.any() or not leg.piece.stage.continuous.all():
        return "The test takes a path that meets no constraint"
    if len(evidence.scales.states) > MOST_STATES:
        return f"The test takes at most {MOST_STATES} states"
    return "" if is_regular(leg.piece, leg.scales) else "H does not curve upwards in every control"


def _frame_at_the_end(evidence: Evidence) -> FloatArray:
    """Return scaled changes of states and costates that keep the end conditions, as columns."""
    path, statement, scales = evidence.path, evidence.statement, evidence.scales
    last, boundary = statement.ends[statement.places[0].last], statement.boundary
    active = boundary.equality | (path.at_ends(boundary.sx)[:, 0] > -_ACTIVE * scales.boundary)
    normals = path.at_ends(boundary.sx, by=last) * scales.states / scales.boundary[:, None]
    _, strengths, directions = np.linalg.svd(normals[active])
    across, along = np.split(directions.T, [(strengths > _ROUNDING).sum()], axis=1)
    bend = path.at_ends(casadi.hessian(statement.end_lagrangian, last)[0])
    bend *= np.outer(scales.states, scales.states) / scales.cost
    return np.block([[along, 0 * across], [bend @ along, across]])


def sufficiency(evidence: Evidence, extremal: bool) -> Finding:
    """``extremal`` says whether the checks before, the minimum principle among them, all hold."""
    if evidence.value is not None:
        slope = gradient(evidence.value, evidence.statement.symbols.states)
        misses = (
            (leg, (leg.piece.nodes.vector(slope) - leg.piece.costates) / leg.scales.costates)
            for leg in evidence
        )
        return evidence.along(
            misses, "The costates against the gradient of the given cost-to-go.", smooth=True
        )
    if not (_convex_ends(evidence) and all(map(_convex_stage, evidence))):
        return Finding(
            Verdict.NOT_APPLICABLE,
            "The problem is not known to be convex, so a better extremal may exist.",
        )
    if not extremal:
        return Finding(
            Verdict.FAIL, "The problem is convex, and its optimum would pass every check."
        )
    return Finding(Verdict.PASS, "The problem is convex, so this is the global optimum.")


def _is_convex(formula: SX, symbols: SX, bends: FloatArray) -> bool:
    """Say whether a formula is a convex quadratic, given its second derivatives."""
    if not is_quadratic(formula, symbols):
        return False
    least = np.linalg.eigvalsh(bends).min(initial=0.0)
    return bool(least >= -_ROUNDING * np.abs(bends).max(initial=0.0))


def _convex_ends(evidence: Evidence) -> bool:
    statement = evidence.statement
    times = [statement.places[0].start]
    times += [at.duration for at in statement.places]
    if len(evidence.path.design) or not statement.fixed[times].all():
        return False
    free = pick(statement.ends, ~statement.fixed)
    bends = evidence.path.at_ends(casadi.hessian(statement.end_cost, free)[0])
    return is_affine(statement.boundary.sx, free) and _is_convex(statement.end_cost, free, bends)


def _convex_stage(leg: Leg) -> bool:
    """Either H is convex in states and controls together, or in the states with the two apart.

    The second case rests on check 9a, whose scan covers all controls only if they have bounds and
    no state constraint narrows them.
    """
    stage, states = leg.piece.stage, leg.piece.stage.symbols.states
    limits = column([stage.rates, stage.path.sx])

    def convex_in(symbols: SX) -> bool:
        bends = leg.piece.nodes.matrix(casadi.hessian(stage.running_cost, symbols)[0])
        return is_affine(limits, symbols) and _is_convex(stage.running_cost, symbols, bends)

    if stage.continuous.all() and convex_in(column([states, stage.controls])):
        return True
    scanned = np.isfinite(stage.control_box).all() and not leg.on_boundary.any()
    coupled = uses(gradient(stage.hamiltonian, states), stage.controls)
    coupled |= uses(pick(stage.path.sx, ~stage.on_states), states)
    return bool(scanned and not coupled and convex_in(states))
