"""Stability over a finite time, in Kamenkov's sense, along any motion."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import casadi
import numpy as np

from phugoid.errors import InputError, NoAnswerError
from phugoid.math import FloatArray, Value
from phugoid.model import Model
from phugoid.solve import Batched
from phugoid.stability.linear.blocks import ComplexArray
from phugoid.stability.linear.operating_point import Point, Where
from phugoid.stability.linear.polynomials import NEGLIGIBLE
from phugoid.stability.linear.roots import root_verdict
from phugoid.stability.nonlinear.bounds import positive_definite
from phugoid.stability.nonlinear.transition import TOLERANCE, Transition
from phugoid.stability.verdicts import Verdict, positive

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Eigenvectors more nearly parallel than this give an ellipsoid that is all but flat.
_WORST_CONDITION = 1e4
_LEAST_SAMPLES, _SAMPLES_PER_STEP, _MOST_SAMPLES = 2000, 8, 200_000


@dataclass(frozen=True, repr=False)
class FiniteTime(Verdict):
    """How long small deviations stay inside the ellipsoid xᵀPx ≤ c that they start in.

    Attributes
    ----------
    tau_monotone
        Until then, counted from the start, xᵀPx cannot grow. A lower bound, from a sampled search.
    tau_exit
        When ``growth`` first passes the limit. Each is None if not within the horizon.
    times, growth
        The most by which √(xᵀPx) can have grown at each time.
    frozen_roots
        The roots of A(t) at those times. They can stay stable while the motion diverges.
    """

    P: FloatArray
    limit: float
    tau_monotone: float | None
    tau_exit: float | None
    times: FloatArray
    growth: FloatArray
    frozen_roots: ComplexArray

    def plot(self) -> Figure:
        """Draw the growth beside the frozen roots."""
        from phugoid.stability.linear.figures import draw_finite_time, plot

        return plot(draw_finite_time, self)


def finite_time(
    model: Model,
    at: Where = None,
    *,
    horizon: float,
    start: float | None = None,
    P: Value = None,
    limit: float = 1.0,
) -> FiniteTime:
    """Follow small deviations from the motion that begins at a point, with its controls fixed.

    Parameters
    ----------
    horizon, start
        For how long, and from what time.
    P
        The ellipsoid. By default that of the eigenvectors at the start, in which no mode feeds
        another. The durations depend on it.
    limit
        The growth allowed; above 1 it gives practical stability.
    """
    point = Point(model, at, time=start)
    if positive("limit", limit) < 1:
        raise InputError("limit must be 1 or more: the growth is 1 at the start.")
    motion = Transition(point, point.options, positive("horizon", horizon))
    run, slopes = motion.run, _slopes_along(point, motion)
    count = min(max(_LEAST_SAMPLES, _SAMPLES_PER_STEP * run.steps), _MOST_SAMPLES)
    times = np.union1d(np.linspace(motion.start, run.end_time, count), run.times)
    A = slopes(times)
    P = _modal_ellipsoid(A[0]) if P is None else positive_definite("P", P, len(A[0]))
    U = np.linalg.cholesky(P).T
    back = np.linalg.inv(U)

    def spread(when: FloatArray) -> FloatArray:
        turned = U @ slopes(when) @ back
        fastest = np.linalg.eigvalsh(turned + turned.swapaxes(1, 2))[:, -1]
        return np.asarray(fastest - NEGLIGIBLE * np.linalg.norm(turned, axis=(1, 2)))

    def growth(when: FloatArray) -> FloatArray:
        return np.asarray(np.linalg.norm(U @ motion.matrix(when) @ back, 2, axis=(1, 2)))

    monotone = _first_positive(spread, times)
    leaves = _first_positive(lambda when: growth(when) - limit * (1 + 10 * NEGLIGIBLE), times)
    if leaves is not None:  # a reset can make deviations jump, which the rates do not show
        monotone = leaves if monotone is None else min(monotone, leaves)
    if leaves is None:
        conclusion, reason = "stays inside", f"for the {run.end_time - motion.start:.6g} s followed"
    else:
        conclusion, reason = "leaves", f"after {leaves:.6g} s"
    reason += f", in the linear model integrated to {TOLERANCE:g}."
    histories = times, growth(times), np.linalg.eigvals(A).astype(complex)
    return FiniteTime(conclusion, "numerical", reason, P, limit, monotone, leaves, *histories)


def _slopes_along(point: Point, motion: Transition) -> Callable[[FloatArray], FloatArray]:
    if any(event.then not in (None, "stop") for event in point.equations.events):
        raise InputError("Take one phase at a time: copy the model without its changes of phase.")
    evaluate = Batched(point.symbols, casadi.jacobian(point.rates, point.states))

    def slopes(times: FloatArray) -> FloatArray:
        values, rows = motion.run.at(times), point.displaced(np.zeros((len(times), 1)), times)
        for label in [*point.equations.states.labels, *point.equations.modes.labels]:
            rows[:, 1 + point.inputs[label].start] = values[label]
        return evaluate(rows)[0]

    return slopes


def _modal_ellipsoid(A: FloatArray) -> FloatArray:
    from scipy.linalg import solve_continuous_lyapunov

    vectors = np.linalg.eig(A)[1]
    if np.linalg.cond(vectors) < _WORST_CONDITION:
        P = np.linalg.inv(vectors @ vectors.conj().T).real
    elif root_verdict(A).conclusion == "stable":
        P = solve_continuous_lyapunov(A.T, -np.eye(len(A)))
    else:
        raise NoAnswerError("The modes at the start set no ellipsoid. Give one, as P=.")
    return np.asarray((P + P.T) / 2)


def _first_positive(function: Callable[[FloatArray], Any], times: FloatArray) -> float | None:
    """Return how long after the first time a function first rises above zero."""
    from scipy.optimize import brentq

    above = np.flatnonzero(function(times) > 0)
    if not above.size or above[0] == 0:
        return 0.0 if above.size else None
    bracket = times[above[0] - 1 : above[0] + 1]
    return float(brentq(lambda time: function(np.array([time]))[0], *bracket) - times[0])
