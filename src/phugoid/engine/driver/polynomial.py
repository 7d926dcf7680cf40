"""A scan's polynomials, in Bernstein form on [0, 1].

A polynomial lies within the range of its control points, and has no more roots than they have
changes of sign. That is what lets the driver rule crossings in or out. The first and the last
control point are its values at 0 and 1.
"""

import math

import numpy as np

from phugoid.engine.driver.memory import FloatPointer, fmax, fmin, inlined
from phugoid.engine.driver.records import SCAN_POINTS

DEGREE = SCAN_POINTS - 1
"""The degree of a fit, which is also the position of its last control point."""

FIT_ERROR = SCAN_POINTS
"""The position of a fit's likely error, after its control points."""

SMOOTH = 1e-3
"""A fit this close, relative to the spread of its values, does not arise by aliasing."""

NOISE = 1e-13
"""Rounding in control points, relative to the largest."""

_BINOMIALS = np.array(
    [[math.comb(n, k) for k in range(SCAN_POINTS)] for n in range(SCAN_POINTS)], float
)
# Bisection alone would reach the last bit of a root as small as 1e-20 within this.
_ROOT_ITERATIONS = 120
# Halley's method cubes the error, so a correction this small leaves none.
_ROOT_SETTLED = 1e-5


@inlined
def bounds(points: FloatPointer) -> tuple[float, float, float]:
    """Return the least and the greatest control point, and the least rise or fall between two.

    That last is 0 unless all go one way.
    """
    low = points[0]
    high = points[0]
    least_rise = math.inf
    greatest_rise = -math.inf
    for index in range(1, SCAN_POINTS):
        low = fmin(low, points[index])
        high = fmax(high, points[index])
        rise = points[index] - points[index - 1]
        least_rise = fmin(least_rise, rise)
        greatest_rise = fmax(greatest_rise, rise)
    return low, high, max(least_rise, -greatest_rise, 0.0)


@inlined
def evaluate(points: FloatPointer, degree: int, x: float) -> tuple[float, float, float]:
    """Return the first three Taylor coefficients at ``x``: value, slope and quadratic term."""
    # Horner's rule gives the three points that de Casteljau's algorithm has two rounds from its
    # end. Those rounds then give the derivatives as well.
    rest = 1.0 - x
    power = 1.0
    # The order of these four lines decides which products LLVM fuses, and so a result's last bit.
    first_points = (points[0], points[1], points[2])
    upper = first_points[2]
    middle = first_points[1]
    lower = first_points[0]
    for index in range(1, degree - 1):
        power *= x
        weight = _BINOMIALS[degree - 2, index] * power
        lower = lower * rest + weight * points[index]
        middle = middle * rest + weight * points[index + 1]
        upper = upper * rest + weight * points[index + 2]
    before = rest * lower + x * middle
    after = rest * middle + x * upper
    quadratic = 0.5 * degree * (degree - 1) * ((upper - middle) - (middle - lower))
    return rest * before + x * after, degree * (after - before), quadratic


@inlined
def root(points: FloatPointer, degree: int, side: float) -> float:
    """Find where a polynomial that starts on ``side`` of zero, and ends off it, crosses."""
    low = 0.0
    high = 1.0
    x = 1.0
    # Start where the polygon of the control points crosses.
    for index in range(1, degree + 1):
        if side * points[index] < 0:
            before = abs(points[index - 1])
            x = (index - 1 + before / (before + abs(points[index]))) / degree
            break
    # Halley's method, kept within the bracket by bisection.
    for _ in range(_ROOT_ITERATIONS):
        value, slope, quadratic = evaluate(points, degree, x)
        if side * value > 0:
            low = x
        else:
            high = x
        following = x - value * slope / (slope * slope - value * quadratic)
        if not (low <= following <= high and side * slope < 0):
            following = 0.5 * (low + high)
        elif fmax(abs(value) / x, abs(value * quadratic / slope)) <= _ROOT_SETTLED * abs(slope):
            return following
        x = following
    return x
