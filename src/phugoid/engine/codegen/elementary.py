"""Elementary functions on whole vectors, without branches.

The C library takes one lane at a time, which forfeits most of the gain from lanes. These reduce
the argument and use a series or a fraction, and are right to a few units in the last place.
"""

import functools
import math
from collections.abc import Sequence

from numpy.polynomial import Chebyshev, Polynomial

from phugoid.engine.codegen.vector import Vector

# Adding this rounds to a whole number and leaves that number in the low bits.
_ROUNDER = 1.5 * 2**52
_MANTISSA_BITS = 52
_SIGN_BIT = 63
_EXPONENT_BIAS = 1023
_SMALLEST_NORMAL = 2.0**-1022
# Each constant as a sum of doubles, so that subtracting a multiple of it loses nothing.
_LOG_2 = (0.6931471805599453, 2.3190468138462996e-17)
_HALF_PI = (1.5707963267948966, 6.123233995736766e-17, -1.4973849048591698e-33)
# The bits of the double nearest to the square root of a half.
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD
# At these ends the power of two in exp is exactly zero, and infinite.
_EXP_LOWEST = -708.3
_EXP_HIGHEST = 710.4


def _series(x: Vector, terms: Sequence[float]) -> Vector:
    """Evaluate a polynomial whose terms are given from the constant one on.

    Even and odd powers are summed apart: two short chains run faster than one long one.
    """
    square = x * x
    even = _horner(square, terms[0::2])
    odd = _horner(square, terms[1::2])
    return odd * x + even


def _horner(x: Vector, terms: Sequence[float]) -> Vector:
    total = x.module.vector(terms[-1])
    for term in reversed(terms[:-1]):
        total = total * x + term
    return total


def _reduce(x: Vector, period: Sequence[float], bias: int = 0) -> tuple[Vector, Vector]:
    """Split into a whole number of periods and the remainder (Cody and Waite's reduction).

    The first result is that number plus `_ROUNDER` and ``bias``, so its low bits hold the count.
    """
    counted = x * (1 / period[0]) + (_ROUNDER + bias)
    count = counted - (_ROUNDER + bias)
    for part in period:
        x = x.module.intrinsic("fma", count, -part, x)
    return counted, x


def exp(x: Vector) -> Vector:
    """Return e to a power. Results below 3e-308 become zero."""
    module = x.module
    limited = module.intrinsic("minimum", module.intrinsic("maximum", x, _EXP_LOWEST), _EXP_HIGHEST)
    counted, rest = _reduce(limited, _LOG_2, _EXPONENT_BIAS - 1)
    # Padé's approximant of degree 6 is (even + odd) / (even - odd).
    square = rest * rest
    even = ((square + 840.0) * square + 75_600.0) * square + 665_280.0
    odd = ((square * 42.0 + 10_080.0) * square + 332_640.0) * rest
    # Twice that times half the power of two, which thus stays finite as long as the result.
    return (odd / (even - odd) * 4.0 + 2.0) * counted.bitwise("shl", _MANTISSA_BITS)


def log(x: Vector) -> Vector:
    """Return the natural logarithm."""
    module = x.module
    subnormal = x < _SMALLEST_NORMAL
    normal = subnormal.select(x * 2.0**54, x)
    # Split into a power of two and a mantissa from the square root of a half to that of two.
    exponent_bits = normal.bitwise("sub", _SQRT_HALF_BITS).bitwise("ashr", _MANTISSA_BITS)
    mantissa = normal.bitwise("sub", exponent_bits.bitwise("shl", _MANTISSA_BITS))
    exponent = module.vector(_ROUNDER).bitwise("add", exponent_bits) - _ROUNDER
    exponent = exponent - subnormal.select(54.0, 0.0)
    # The mantissa's logarithm is 2 (ratio + ratio³/3 + ratio⁵/5 + ...).
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    square = ratio * ratio
    tail = _series(square, [2 / k for k in range(3, 21, 2)]) * (square * ratio)
    result = exponent * _LOG_2[0] + (ratio * 2.0 + (tail + exponent * _LOG_2[1]))
    special = (x < 0.0).select(math.nan, x.compare("oeq", 0.0).select(-math.inf, x))
    return ((x > 0.0) & (x < math.inf)).select(result, special)


def power(base: Vector, exponent: Vector) -> Vector:
    """Return a power. Its error grows with ``|exponent log(base)|``, in the last place."""
    module = base.module
    magnitude = exp(exponent * log(abs(base)))
    whole = module.intrinsic("floor", exponent).compare("oeq", exponent)
    odd = (exponent + _ROUNDER).has_bit(0)
    if_negative = whole.select(odd.select(-magnitude, magnitude), math.nan)
    signed = (base < 0.0).select(if_negative, magnitude)
    return exponent.compare("oeq", 0.0).select(1.0, signed)


def constant_power(base: Vector, exponent: float) -> Vector:
    """As `power`, with the short cuts that a known exponent allows."""
    if abs(exponent) in (0.5, 1.5, 2.5):
        result = base.module.intrinsic("sqrt", base)
        for _ in range(int(abs(exponent))):
            result = result * base
        return result if exponent > 0 else base.module.vector(1.0) / result
    if exponent % 1 == 0:
        return power(base, base.module.vector(exponent))
    return exp(log(base) * exponent)


def _shifted_sine(x: Vector, quarter_turns: int) -> Vector:
    """Return the sine of ``x`` plus so many right angles."""
    counted, rest = _reduce(x, _HALF_PI)
    square = rest * rest
    # Taylor's terms: the even ones are the cosine's, and the odd ones the sine's.
    terms = [(-1) ** (k // 2) / math.factorial(k) for k in range(18)]
    sine = _series(square, terms[3:16:2]) * (square * rest) + rest
    cosine = _series(square, terms[2::2]) * square + 1.0
    quadrant = counted + float(quarter_turns) if quarter_turns else counted
    value = quadrant.has_bit(0).select(cosine, sine)
    return quadrant.has_bit(1).select(-value, value)


def sin(x: Vector) -> Vector:
    return _shifted_sine(x, 0)


def cos(x: Vector) -> Vector:
    return _shifted_sine(x, 1)


def wave_cos(x: Vector) -> Vector:
    """As `cos`, in half its time, for sums of waves: its rounding is absolute, not relative."""
    counted, rest = _reduce(x, [2 * part for part in _HALF_PI[:2]])
    value = _series(rest * rest, _economised_cosine())
    return value.bitwise("xor", counted.bitwise("shl", _SIGN_BIT))  # negative in odd half turns


@functools.cache
def _economised_cosine() -> list[float]:
    """Return its terms in x², within a right angle: Taylor's, less the highest of Chebyshev's."""
    span = [0.0, _HALF_PI[0] ** 2]
    taylor = Polynomial([(-1) ** k / math.factorial(2 * k) for k in range(12)])
    small = (taylor - taylor.cutdeg(8)).convert(domain=span, kind=Chebyshev)
    economised = taylor.cutdeg(8) + small.cutdeg(8).convert(kind=Polynomial)
    return [float(term.real) for term in economised.coef]


def tan(x: Vector) -> Vector:
    return sin(x) / cos(x)


def atan2(y: Vector, x: Vector) -> Vector:
    """Return the angle of a point, by folding it into the first 45 degrees and back."""
    module = x.module
    steep = abs(y) > abs(x)
    rise = steep.select(abs(x), abs(y))
    run = steep.select(abs(y), abs(x))
    # Turn by the nearest multiple of 22.5 degrees, which leaves a tangent below 0.2.
    past_first = rise > run * math.tan(math.pi / 16)
    past_second = rise > run * math.tan(3 * math.pi / 16)
    slope = past_second.select(1.0, past_first.select(math.tan(math.pi / 8), 0.0))
    turned = past_second.select(math.pi / 4, past_first.select(math.pi / 8, 0.0))
    turned_run = (rise > 0.0).select(rise, 0.0) * slope + run
    turned_rise = past_first.select(rise - slope * run, rise)
    rest = turned_rise / run.compare("oeq", 0.0).select(1.0, turned_run)
    square = rest * rest
    tail = _series(square, [(-1) ** k / (2 * k + 1) for k in range(1, 11)]) * (square * rest)
    angle = turned + (rest + tail)
    angle = steep.select(-angle + math.pi / 2, angle)
    backwards = module.intrinsic("copysign", 1.0, x) < 0.0  # also for a negative zero
    return module.intrinsic("copysign", backwards.select(-angle + math.pi, angle), y)


def atan(x: Vector) -> Vector:
    return atan2(x, x.module.vector(1.0))


def _other_side(x: Vector) -> Vector:
    """Return ``sqrt(1 - x²)``, in a form that stays exact near 1."""
    return x.module.intrinsic("sqrt", (-x + 1.0) * (x + 1.0))


def asin(x: Vector) -> Vector:
    return atan2(x, _other_side(x))


def acos(x: Vector) -> Vector:
    return atan2(_other_side(x), x)
