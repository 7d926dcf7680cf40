"""Transfer functions in time-constant form, and the static error of a loop."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from phugoid.display import fields_repr
from phugoid.errors import NoAnswerError
from phugoid.math import FloatArray, Value
from phugoid.stability.linear.blocks import ROUNDING
from phugoid.stability.linear.polynomials import (
    NEGLIGIBLE,
    by_falling_modulus,
    transfer_polynomials,
)

# A pole and a zero this close, relatively, are one root that rounding has parted.
_SAME_ROOT = 1e-7


@dataclass(frozen=True)
class Factor:
    """Ts + 1, or with a ``damping`` ξ, T²s² + 2ξTs + 1. T or ξ is negative for an unstable root."""

    time_constant: float
    damping: float | None = None

    @property
    def polynomial(self) -> list[float]:
        T = self.time_constant
        return [T, 1.0] if self.damping is None else [T * T, 2 * self.damping * T, 1.0]

    def __str__(self) -> str:
        T = self.time_constant
        if self.damping is None:
            return f"({T:.4g}s + 1)" if T > 0 else f"(1 − {-T:.4g}s)"
        sign = "+" if self.damping >= 0 else "−"
        return f"({T:.4g}²s² {sign} 2·{abs(self.damping):.4g}·{T:.4g}s + 1)"

    __repr__ = fields_repr


@dataclass(frozen=True, repr=False)
class TimeConstantForm:
    """K·s^(−ν) times the factors of ``numerator`` over those of ``denominator``, fastest first.

    Attributes
    ----------
    gain, integrators
        K, and ν: the poles less the zeros at the origin.
    """

    gain: float
    integrators: int
    numerator: Sequence[Factor]
    denominator: Sequence[Factor]

    def polynomials(self) -> tuple[FloatArray, FloatArray]:
        """Return the numerator and denominator multiplied out, as `control.tf` takes them."""
        above = self.gain * _product(self.numerator, -self.integrators)
        return above, _product(self.denominator, self.integrators)

    def __repr__(self) -> str:
        power = {0: "", 1: "s"}.get(abs(self.integrators), f"s^{abs(self.integrators)}")
        above = power * (self.integrators < 0) + "".join(map(str, self.numerator))
        below = power * (self.integrators > 0) + "".join(map(str, self.denominator))
        below = f"[{below}]" if len(self.denominator) + (self.integrators > 0) > 1 else below
        gain = f"{self.gain:.4g}".replace("-", "−", self.gain < 0)
        return gain + f" {above}" * bool(above) + f" / {below}" * bool(below)


def _product(factors: Sequence[Factor], power: int) -> FloatArray:
    product = np.array([1.0] + [0.0] * power)
    for factor in factors:
        product = np.convolve(product, factor.polynomial)
    return product


def time_constant_form(
    system: Any, *, input: str | None = None, output: str | None = None
) -> TimeConstantForm:
    """Factor a transfer function into its gain and elementary links, cancelling common roots.

    Parameters
    ----------
    system
        A linear system, or ``(numerator, denominator)``.
    input, output
        The signals, if the system has several.
    """
    numerator, denominator = transfer_polynomials(system, input, output)
    if not numerator.any():
        return TimeConstantForm(0.0, 0, [], [])
    above, below = np.trim_zeros(numerator, "b"), np.trim_zeros(denominator, "b")
    integrators = len(denominator) - len(below) - len(numerator) + len(above)
    zeros, poles = _upper_roots(above), []
    for pole in _upper_roots(below):
        twins = [zero for zero in zeros if abs(zero - pole) <= _SAME_ROOT * abs(pole)]
        if twins:
            zeros.remove(twins[0])
        else:
            poles.append(pole)
    factors = ([_factor(root) for root in roots] for roots in (zeros, poles))
    return TimeConstantForm(float(above[-1] / below[-1]), integrators, *factors)


def _upper_roots(polynomial: Value) -> list[complex]:
    """Return real roots and the upper one of each pair. A double root counts as two real ones."""
    roots = by_falling_modulus(np.roots(polynomial)).tolist()
    roots = [complex(s.real) if abs(s.imag) <= _SAME_ROOT * abs(s) else s for s in roots]
    return [root for root in roots if root.imag >= 0]


def _factor(root: complex) -> Factor:
    return Factor(1 / abs(root), -root.real / abs(root)) if root.imag else Factor(-1 / root.real)


def stable_form(system: Any, input: str | None, output: str | None) -> TimeConstantForm:
    """Return the form of a transfer function whose step response settles, or say why not."""
    form = time_constant_form(system, input=input, output=output)
    if any(x.time_constant < 0 or (x.damping or 0) < -NEGLIGIBLE for x in form.denominator):
        raise NoAnswerError("The response is unstable, so it has no final value.")
    if any(x.damping is not None and x.damping <= NEGLIGIBLE for x in form.denominator):
        raise NoAnswerError("The response oscillates without damping, so it has no final value.")
    if form.integrators > 0:
        raise NoAnswerError("The response integrates its input, so it has no final value.")
    return form


@dataclass(frozen=True)
class StaticError:
    """The error that a unit step leaves. A loop is ``astatic`` to an input that leaves none."""

    error: float
    astatic: bool

    __repr__ = fields_repr


def static_error(
    closed_loop: Any,
    *,
    disturbance: bool = False,
    input: str | None = None,
    output: str | None = None,
) -> StaticError:
    """Return 1 − Y(0) of a stable closed loop for a command, or Y(0) for a ``disturbance``."""
    form = stable_form(closed_loop, input, output)
    final = form.gain if form.integrators == 0 else 0.0
    error = final if disturbance else 0.0 if abs(1 - final) <= ROUNDING else 1 - final
    return StaticError(error, error == 0)
