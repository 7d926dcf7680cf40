"""Interpolants for methods that bring none of their own."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from casadi import SX

from phugoid.engine.methods.base import (
    Step,
    StepStart,
    combine,
    interpolate,
    stray_from_chord,
    waypoints_on,
)

HIGHEST_DEGREE = 7
"""The driver's scan recovers polynomials up to this degree."""

# Shares of the step at which further rates are taken: uneven, since symmetric ones are singular.
_NODES = (0.22, 0.83, 0.61, 0.09)


class Known(NamedTuple):
    """The state, or else its rate, at a share of the step."""

    share: float
    vector: SX
    is_rate: bool = True


def bend_count(degree: int) -> int:
    return max(min(degree, HIGHEST_DEGREE) - 1, 1)


def interpolated_step(
    start: StepStart, end: SX, end_rate: SX, error: SX, degree: int, inner: Sequence[Known] = ()
) -> Step:
    """Complete a step with a polynomial of ``degree``, whose error matches a method of that order.

    A cubic through the rates at both ends would not do for every order. At order 1 the ends
    disagree with those rates, so it would swing to where the motion never goes. From order 4 on it
    is less exact than the step, so more rates are taken along it, each round gaining one order
    (Enright, Jackson, Norsett and Thomsen, ACM TOMS 12, 1986).
    """
    wanted = min(degree, HIGHEST_DEGREE) - 1
    known = [Known(0.0, start.rate), Known(1.0, end_rate), *inner][:wanted]
    bends = _bends(start, end, known)
    for count in range(1, wanted - len(known) + 1):
        points = [(s, interpolate(start.state, end, bends, s)) for s in _NODES[:count]]
        further = [Known(s, start.rates(start.time + s * start.size, x)) for s, x in points]
        bends = _bends(start, end, known + further)
    waypoints = waypoints_on(start.state, end, bends)
    stray = stray_from_chord(start.state, end, waypoints)
    return Step(end, end_rate, error, bends, waypoints, stray, SX(0))


def _bends(start: StepStart, end: SX, known: Sequence[Known]) -> list[SX]:
    """Return the bends of the polynomial through both ends and all that is ``known``."""
    change, k = end - start.state, np.arange(len(known))
    if not known:
        return [SX.zeros(change.shape)]
    rows, gaps = [], []
    for s, vector, is_rate in known:
        rows.append(s**k * (k + 1 - (k + 2) * s if is_rate else s * (1 - s)))
        gaps.append(start.size * vector - change if is_rate else vector - start.state - s * change)
    return [combine(weights, gaps) for weights in np.linalg.inv(rows).tolist()]
