"""Interpolants for methods that bring none of their own."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from casadi import SX

from phugoid.engine.methods.base import (
    StepResult,
    StepStart,
    combine,
    deviation_from_chord,
    interpolate,
    waypoints_on,
)

HIGHEST_DEGREE = 7
"""The driver's scan recovers polynomials up to this degree."""

# Where further rates are taken: uneven, since symmetric fractions give a singular system.
_FURTHER_FRACTIONS = (0.22, 0.83, 0.61, 0.09)


class KnownValue(NamedTuple):
    """Something that an interpolant must match."""

    fraction: float  # of the step
    vector: SX  # the state there, or its rate
    is_rate: bool  # which of the two


def coefficient_count(degree: int) -> int:
    """Return how many dense coefficients `interpolated_step` gives for a degree."""
    return max(min(degree, HIGHEST_DEGREE) - 1, 1)


def interpolated_step(
    start: StepStart,
    end: SX,
    end_rate: SX,
    error: SX,
    degree: int,
    inner: Sequence[KnownValue] = (),
) -> StepResult:
    """Complete a step with a polynomial of ``degree``, whose error matches a method of that order.

    A cubic through the rates at both ends would not do for every order. At order 1 the ends
    disagree with those rates, so it would swing to where the motion never goes. From order 4 on it
    is less exact than the step, so more rates are taken along it, each round gaining one order
    (Enright, Jackson, Norsett and Thomsen, ACM TOMS 12, 1986).
    """
    wanted = min(degree, HIGHEST_DEGREE) - 1  # besides the states at both ends
    at_ends = [KnownValue(0.0, start.rate, is_rate=True), KnownValue(1.0, end_rate, is_rate=True)]
    known = [*at_ends, *inner][:wanted]
    dense = _fitted_coefficients(start, end, known)
    for count in range(1, wanted - len(known) + 1):
        further = []
        for fraction in _FURTHER_FRACTIONS[:count]:
            state = interpolate(start.state, end, dense, fraction)
            rate = start.rates(start.time + fraction * start.size, state)
            further.append(KnownValue(fraction, rate, is_rate=True))
        dense = _fitted_coefficients(start, end, known + further)
    waypoints = waypoints_on(start.state, end, dense)
    deviation = deviation_from_chord(start.state, end, waypoints)
    return StepResult(end, end_rate, error, dense, waypoints, deviation, stiffness=SX(0))


def _fitted_coefficients(start: StepStart, end: SX, known: Sequence[KnownValue]) -> list[SX]:
    """Return the dense coefficients of the polynomial through both ends and all that is known.

    Coefficient ``k`` adds ``s^k s (1 - s)`` to the chord. Each known value gives one equation for
    what they must add, or for the slope of that.
    """
    change = end - start.state
    if not known:
        return [SX.zeros(change.shape)]
    k = np.arange(len(known))
    rows = []
    right_sides = []
    for s, vector, is_rate in known:
        if is_rate:
            rows.append(s**k * (k + 1 - (k + 2) * s))
            right_sides.append(start.size * vector - change)
        else:
            rows.append(s**k * (s * (1 - s)))
            right_sides.append(vector - start.state - s * change)
    return [combine(weights, right_sides) for weights in np.linalg.inv(rows).tolist()]
