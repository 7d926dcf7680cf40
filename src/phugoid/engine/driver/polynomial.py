"""A scan's polynomials, in Bernstein form on [0, 1].

A polynomial lies within the range of its control points, and has no more roots than they have
changes of sign. That is what lets the driver rule crossings in or out.
"""

import math

import numpy as np

from phugoid.engine.driver.memory import Floats, greatest, inlined, least
from phugoid.engine.driver.records import SAMPLES

LAST = SAMPLES - 1

_BINOMIALS = np.array([[math.comb(n, k) for k in range(SAMPLES)] for n in range(SAMPLES)], float)
# Bisection alone would reach the last bit of a root as small as 1e-20 within this.
_ROOT_ITERATIONS = 120
# Halley's method cubes the error, so a correction this small leaves none.
_ROOT_SETTLED = 1e-5


@inlined
def bounds(points: Floats) -> tuple[float, float, float]:
    """Return the least and greatest control point, and their least step if all go one way."""
    low = high = points[0]
    least_step, greatest_step = math.inf, -math.inf
    for index in range(1, SAMPLES):
        low, high = least(low, points[index]), greatest(high, points[index])
        step = points[index] - points[index - 1]
        least_step, greatest_step = least(least_step, step), greatest(greatest_step, step)
    return low, high, max(least_step, -greatest_step, 0.0)


@inlined
def evaluate(points: Floats, degree: int, share: float) -> tuple[float, float, float]:
    """Return the value, the slope and half the second derivative."""
    rest, power = 1.0 - share, 1.0
    lower, middle, upper = points[0], points[1], points[2]
    for index in range(1, degree - 1):
        power *= share
        weight = _BINOMIALS[degree - 2, index] * power
        lower = lower * rest + weight * points[index]
        middle = middle * rest + weight * points[index + 1]
        upper = upper * rest + weight * points[index + 2]
    before, after = rest * lower + share * middle, rest * middle + share * upper
    bend = 0.5 * degree * (degree - 1) * ((upper - middle) - (middle - lower))
    return rest * before + share * after, degree * (after - before), bend


@inlined
def root(points: Floats, degree: int, side: float) -> float:
    """Find where a polynomial that starts on ``side`` of zero, and ends off it, crosses."""
    low, high, share = 0.0, 1.0, 1.0
    for index in range(1, degree + 1):
        if side * points[index] < 0:
            before = abs(points[index - 1])
            share = (index - 1 + before / (before + abs(points[index]))) / degree
            break
    for _ in range(_ROOT_ITERATIONS):
        value, slope, bend = evaluate(points, degree, share)
        if side * value > 0:
            low = share
        else:
            high = share
        following = share - value * slope / (slope * slope - value * bend)
        if not (low <= following <= high and side * slope < 0):
            following = 0.5 * (low + high)
        elif greatest(abs(value) / share, abs(value * bend / slope)) <= _ROOT_SETTLED * abs(slope):
            return following
        share = following
    return share
