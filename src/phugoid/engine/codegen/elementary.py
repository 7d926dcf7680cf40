"""Elementary functions on whole vectors, without branches.

The C library takes one lane at a time, which forfeits most of the gain from lanes. These reduce
the argument and use a series or a fraction, and are right to a few units in the last place.
"""

import math
from collections.abc import Sequence

from phugoid.engine.codegen.vector import Vector

# Adding this rounds to a whole number and leaves that number in the low bits.
_ROUNDER = 1.5 * 2**52
_MANTISSA_BITS, _EXPONENT_BIAS = 52, 1023
_SMALLEST_NORMAL = 2.0**-1022
# Each constant as a sum of doubles, so that subtracting a multiple of it loses nothing.
_LOG_2 = (0.6931471805599453, 2.3190468138462996e-17)
_HALF_PI = (1.5707963267948966, 6.123233995736766e-17, -1.4973849048591698e-33)
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD
# At these ends the power of two in exp is exactly zero, and infinite.
_EXP_RANGE = (-708.3, 710.4)


def _series(x: Vector, terms: Sequence[float]) -> Vector:
    """Sum even and odd powers apart: two short chains run faster than one long one."""
    square = x * x
    halves = []
    for half in (terms[0::2], terms[1::2]):
        total = x.module.vector(half[-1])
        for term in reversed(half[:-1]):
            total = total * square + term
        halves.append(total)
    return halves[1] * x + halves[0]


def _reduce(x: Vector, period: Sequence[float], bias: int = 0) -> tuple[Vector, Vector]:
    """Split into a whole number of periods, plus `_ROUNDER` and a bias, and the remainder."""
    counted = x * (1 / period[0]) + (_ROUNDER + bias)
    count = counted - (_ROUNDER + bias)
    for part in period:
        x = x.module.intrinsic("fma", count, -part, x)
    return counted, x


def exp(x: Vector) -> Vector:
    """Results below 3e-308 become zero."""
    module = x.module
    limited = module.intrinsic(
        "minimum", module.intrinsic("maximum", x, _EXP_RANGE[0]), _EXP_RANGE[1]
    )
    counted, rest = _reduce(limited, _LOG_2, _EXPONENT_BIAS - 1)
    # Padé's approximant of degree 6 is (even + odd) / (even - odd).
    square = rest * rest
    even = ((square + 840.0) * square + 75_600.0) * square + 665_280.0
    odd = ((square * 42.0 + 10_080.0) * square + 332_640.0) * rest
    # Twice that times half the power of two, which thus stays finite as long as the result.
    return (odd / (even - odd) * 4.0 + 2.0) * counted.bitwise("shl", _MANTISSA_BITS)


def log(x: Vector) -> Vector:
    module = x.module
    subnormal = x < _SMALLEST_NORMAL
    normal = subnormal.select(x * 2.0**54, x)
    exponent_bits = normal.bitwise("sub", _SQRT_HALF_BITS).bitwise("ashr", _MANTISSA_BITS)
    mantissa = normal.bitwise("sub", exponent_bits.bitwise("shl", _MANTISSA_BITS))
    exponent = module.vector(_ROUNDER).bitwise("add", exponent_bits) - _ROUNDER
    exponent = exponent - subnormal.select(54.0, 0.0)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    square = ratio * ratio
    tail = _series(square, [2 / k for k in range(3, 21, 2)]) * (square * ratio)
    result = exponent * _LOG_2[0] + (ratio * 2.0 + (tail + exponent * _LOG_2[1]))
    special = (x < 0.0).select(math.nan, x.compare("oeq", 0.0).select(-math.inf, x))
    return ((x > 0.0) & (x < math.inf)).select(result, special)


def power(base: Vector, exponent: Vector) -> Vector:
    """The error grows with ``|exponent log(base)|``, in units of the last place."""
    module = base.module
    size = exp(exponent * log(abs(base)))
    whole = module.intrinsic("floor", exponent).compare("oeq", exponent)
    odd = (exponent + _ROUNDER).has_bit(0)
    if_negative = whole.select(odd.select(-size, size), math.nan)
    return exponent.compare("oeq", 0.0).select(1.0, (base < 0.0).select(if_negative, size))


def constant_power(base: Vector, exponent: float) -> Vector:
    if abs(exponent) in (0.5, 1.5, 2.5):
        result = base.module.intrinsic("sqrt", base)
        for _ in range(int(abs(exponent))):
            result = result * base
        return result if exponent > 0 else base.module.vector(1.0) / result
    if exponent % 1 == 0:
        return power(base, base.module.vector(exponent))
    return exp(log(base) * exponent)


def _sine_in_quadrant(x: Vector, turn: int) -> Vector:
    counted, rest = _reduce(x, _HALF_PI)
    square = rest * rest
    terms = [(-1) ** (k // 2) / math.factorial(k) for k in range(18)]
    sine = _series(square, terms[3:16:2]) * (square * rest) + rest
    cosine = _series(square, terms[2::2]) * square + 1.0
    quadrant = counted + float(turn) if turn else counted
    value = quadrant.has_bit(0).select(cosine, sine)
    return quadrant.has_bit(1).select(-value, value)


def sin(x: Vector) -> Vector:
    return _sine_in_quadrant(x, 0)


def cos(x: Vector) -> Vector:
    return _sine_in_quadrant(x, 1)


def tan(x: Vector) -> Vector:
    return sin(x) / cos(x)


def atan2(y: Vector, x: Vector) -> Vector:
    module = x.module
    steep = abs(y) > abs(x)
    rise, run = steep.select(abs(x), abs(y)), steep.select(abs(y), abs(x))
    # Turn by the nearest multiple of 22.5 degrees, which leaves a tangent below 0.2.
    past_first, past_second = (rise > run * math.tan(k * math.pi / 16) for k in (1, 3))
    slope = past_second.select(1.0, past_first.select(math.tan(math.pi / 8), 0.0))
    turned = past_second.select(math.pi / 4, past_first.select(math.pi / 8, 0.0))
    across = (rise > 0.0).select(rise, 0.0) * slope + run
    rest = past_first.select(rise - slope * run, rise) / run.compare("oeq", 0.0).select(1.0, across)
    square = rest * rest
    tail = _series(square, [(-1) ** k / (2 * k + 1) for k in range(1, 11)]) * (square * rest)
    angle = turned + (rest + tail)
    angle = steep.select(-angle + math.pi / 2, angle)
    backwards = module.intrinsic("copysign", 1.0, x) < 0.0
    return module.intrinsic("copysign", backwards.select(-angle + math.pi, angle), y)


def atan(x: Vector) -> Vector:
    return atan2(x, x.module.vector(1.0))


def _other_side(x: Vector) -> Vector:
    return x.module.intrinsic("sqrt", (-x + 1.0) * (x + 1.0))


def asin(x: Vector) -> Vector:
    return atan2(x, _other_side(x))


def acos(x: Vector) -> Vector:
    return atan2(_other_side(x), x)
