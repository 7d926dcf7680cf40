"""Equilibria, and what the first approximation says about them."""

from dataclasses import dataclass, replace

import casadi
import numpy as np

from phugoid.errors import InputError
from phugoid.math import FloatArray
from phugoid.model import Model
from phugoid.solve import Batched
from phugoid.stability.linear.blocks import ROUNDING
from phugoid.stability.linear.linearization import linear_model
from phugoid.stability.linear.matrices import Matrices
from phugoid.stability.linear.operating_point import Laws, Point, Where
from phugoid.stability.linear.roots import RootVerdict, root_verdict
from phugoid.stability.verdicts import INCONCLUSIVE

# The share by which a point may miss an equilibrium: well above the tolerance of a trim.
_MISS = 1e-7
# A slope that changes by this share of its row over such a distance, and little more over a
# hundred times the distance, has a jump there.
_JUMP, _FARTHER = 1e-3, 100
# Times at which rates that vary are checked, after the start; none a round share of a period.
_LATER = np.array([0.0, 0.37, 1.93, 7.71, 41.3])


def check_equilibrium(point: Point) -> Point:
    """Return the point, unless a state moves there."""
    evaluate = Batched(point.symbols, point.rates, casadi.jacobian(point.rates, point.states))
    rest = np.zeros((len(_LATER), point.states.numel()))
    rates, slopes = evaluate(point.displaced(rest, point.row[0] + _LATER))
    values = point.row[point.columns]
    for rate, slope in zip(rates[:, :, 0], np.nan_to_num(slopes), strict=True):
        _check_rest(point.equations.states.labels, values, rate, slope)
    if fault := _on_guard(point):
        raise InputError(f"The point {fault}")
    return point


def _on_guard(point: Point) -> str:
    for event in point.equations.events:
        guard = Batched(point.symbols, point.formula(event.guard))(point.rows)[0].item()
        if event.phase in (None, point.phase or next(iter(point.model.phases))) and guard == 0:
            return (
                f"lies on the guard of event {event.name!r}, so the rates alone do not describe "
                "the motion near it."
            )
    return ""


def _check_rest(labels: list[str], values: FloatArray, rates: FloatArray, A: FloatArray) -> None:
    sizes = np.maximum(np.abs(values), 1.0)
    allowed = _MISS * np.abs(A) @ sizes + 16 * np.finfo(float).eps
    for k in np.flatnonzero(~(np.abs(rates) <= allowed)):
        raise InputError(
            f"This point is not an equilibrium: the rate of {labels[k]} is {rates[k]:.4g}. Find "
            "one with phugoid.trim, and pass it as at=."
        )


def check_autonomous(point: Point) -> Point:
    if point.varies_in_time(point.rates):
        raise InputError(
            "The rates depend on time, and roots frozen at one time can mislead. Use finite_time, "
            "periodic_orbit or lyapunov."
        )
    return point


@dataclass(frozen=True, repr=False)
class FirstApproximation(RootVerdict):
    """A verdict on the nonlinear system near an equilibrium, with its linear model."""

    matrices: Matrices


def first_approximation(
    model: Model, at: Where = None, *, feedback: Laws = None
) -> FirstApproximation:
    """Judge an equilibrium by the roots of its linear model, in the states of `linearize`.

    ``"stable"`` (asymptotically) and ``"unstable"`` carry over to the nonlinear system near the
    point. ``"critical"`` decides nothing: try `lyapunov`.
    """
    point = check_autonomous(Point(model, at, feedback=feedback))
    states = point.row[point.columns]
    uneven = 0.5 + np.sqrt(np.arange(2, len(states) + 2)) % 1
    nudges = np.outer([0, 1, -1, _FARTHER, -_FARTHER], _MISS * np.fmax(np.abs(states), 1) * uneven)
    around, values, rates = linear_model(point, point.displaced(nudges))
    matrices = around.condition(0)
    _check_rest(list(matrices.state_labels), values[0], rates[0], matrices.A)
    verdict, *beside = (root_verdict(A) for A in around.A[:3])
    if fault := _on_guard(point):
        verdict = replace(verdict, conclusion=INCONCLUSIVE, reason=f"the point {fault}")
    elif _has_kink(around.A):
        reason = "the rates have a kink at this point, so no one linear model describes them."
        verdict = replace(verdict, conclusion=INCONCLUSIVE, reason=reason)
    elif verdict.conclusion != "critical" and any(
        x.conclusion != verdict.conclusion for x in beside
    ):
        reason = "a root is on the imaginary axis, as nearly as the point is known."
        verdict = replace(verdict, conclusion="critical", reason=reason)
    if verdict.conclusion == "critical":
        verdict = replace(verdict, reason=f"{verdict.reason} The nonlinear terms decide.")
    return FirstApproximation(**vars(verdict), matrices=matrices)


def _has_kink(slopes: FloatArray) -> bool:
    """Judge Jacobians at the point, close by on both sides, and farther off on both sides."""
    near, far = (np.abs(pair - slopes[0]).max(axis=0) for pair in (slopes[1:3], slopes[3:]))
    rows = np.abs(slopes[:3]).max(axis=(0, 2))[:, None]
    return bool(((near > _JUMP * rows + ROUNDING * rows.max()) & (near > far / 2)).any())
