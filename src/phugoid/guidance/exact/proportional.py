"""Proportional navigation, to a straight-flying target (1.132 to 1.141).

The lead is a linear function of the aspect q: ``(gain - 1) q + offset``.
"""

from typing import Any

import numpy as np
from numpy import cos, sin
from numpy.typing import NDArray

from phugoid.guidance.exact.common import (
    ON_THE_LINE,
    Reals,
    Start,
    integral,
    piecewise,
    range_at_load_limit,
    root,
    time_by_quadrature,
)

__all__ = ["local_boundary", "range_at", "terminal_aspect", "terminal_exponent", "time_at"]

# The speed across the line of sight is evaluated this often, for each of its waves round the
# circle, to find its first zero.
_POINTS_A_WAVE = 256
# Roots closer than this are one double root, which has no product form.
_DISTINCT = 1e-4
# Bounds the work that grows with the gain: the degree of the polynomial, and the waves searched.
_HIGHEST_GAIN = 20


@piecewise
def range_at(start: Start, aspect: Reals, gain: Reals, lead_angle: Reals = 0.0) -> Reals:
    """Return the range at an aspect.

    A whole gain has a product form (1.132, 1.135 to 1.141); any other takes a quadrature.

    Parameters
    ----------
    start
        The state at time 0.
    aspect
        In rad, counted on from the first without wrapping.
    gain
        The ratio of the pursuer's turn rate to that of the line of sight.
    lead_angle
        The pursuer's heading less the direction of the line of sight at the start, in rad.

    Returns
    -------
    float or numpy.ndarray
        The range, in m.
    """
    k = start.ratio
    offset = _lead_offset(start, gain, lead_angle)
    log_ratio: Reals = np.nan  # of the range to the first
    if np.all(np.equal(gain, 2)):
        log_ratio = _log_ratio_at_gain_two(start.aspect, aspect, k, offset)
    elif np.size(gain) and np.ptp(gain) == 0 and np.max(gain) in range(3, _HIGHEST_GAIN):
        log_ratio = _log_ratio_by_roots(start.aspect, aspect, k, int(np.max(gain)), offset)
    if np.isnan(log_ratio).any():
        integrated = -integral(_closing_over_across, start.aspect, aspect, k, gain, offset)
        log_ratio = np.where(np.isnan(log_ratio), integrated, log_ratio)
    return start.range * np.exp(log_ratio)


@piecewise
def time_at(start: Start, aspect: Reals, gain: Reals, lead_angle: Reals = 0.0) -> Reals:
    """Return the time at which an aspect is reached, by quadrature.

    Parameters
    ----------
    start
        The state at time 0.
    aspect
        In rad, counted on from the first without wrapping.
    gain
        The ratio of the pursuer's turn rate to that of the line of sight.
    lead_angle
        The pursuer's heading less the direction of the line of sight at the start, in rad.

    Returns
    -------
    float or numpy.ndarray
        The time, in s.
    """
    return time_by_quadrature(_time_per_aspect, start, aspect, gain, lead_angle)


@piecewise
def terminal_aspect(start: Start, gain: Reals, lead_angle: Reals = 0.0) -> Reals:
    """Return the aspect at which the line of sight comes to rest.

    Parameters
    ----------
    start
        The state at time 0.
    gain
        The ratio of the pursuer's turn rate to that of the line of sight.
    lead_angle
        The pursuer's heading less the direction of the line of sight at the start, in rad.

    Returns
    -------
    float or numpy.ndarray
        The aspect, in rad; NaN if there is none within a turn.

    Examples
    --------
    A gain of 1 is pure pursuit, which ends behind the target.

    >>> from phugoid.guidance.exact import Start
    >>> print(terminal_aspect(Start(3000.0, 1.0, 150.0, 100.0), gain=1).round(4))
    3.1416
    """
    offset = _lead_offset(start, gain, lead_angle)
    first, k, gain, offset = np.broadcast_arrays(start.aspect, start.ratio, gain, offset)
    first_across = _across(first, k, gain, offset)
    count = _POINTS_A_WAVE * int(np.clip(np.abs(gain).max(), 1, _HIGHEST_GAIN))
    stride = np.sign(first_across) * 2 * np.pi / count
    before_zero = np.array(first, float)
    for _ in range(count):
        same_sign = first_across * _across(before_zero + stride, k, gain, offset) > 0
        if not np.any(same_sign):
            break
        before_zero = np.where(same_sign, before_zero + stride, before_zero)
    found = root(_across, before_zero, before_zero + stride, k, gain, offset)
    return np.where(np.abs(first_across) < ON_THE_LINE, first, found)


@piecewise
def terminal_exponent(start: Start, gain: Reals, lead_angle: Reals = 0.0) -> Reals:
    """Return the power of the range that the load follows at the end.

    Parameters
    ----------
    start
        The state at time 0.
    gain
        The ratio of the pursuer's turn rate to that of the line of sight.
    lead_angle
        The pursuer's heading less the direction of the line of sight at the start, in rad.

    Returns
    -------
    float or numpy.ndarray
        The exponent. Below zero the load grows without bound. NaN without a meeting.

    Examples
    --------
    For pure pursuit it is (2 − k) / (k − 1), at a speed ratio k.

    >>> from phugoid.guidance.exact import Start
    >>> print(terminal_exponent(Start(3000.0, 1.0, 150.0, 100.0), gain=1).round(6))
    1.0
    """
    last = terminal_aspect(start, gain, lead_angle)
    closing = _closing(last, start.ratio, gain, _lead_offset(start, gain, lead_angle))
    return np.where(closing > 0, gain - 2 - gain * cos(last) / closing, np.nan)


def local_boundary(
    aspect: Reals, speed: Reals, target_speed: Reals, load_limit: Reals, gain: Reals, lead: Reals
) -> Reals:
    """Return the range within which the load at that point, at that lead, is above the limit.

    Parameters
    ----------
    aspect
        In rad.
    speed, target_speed
        Of the pursuer and of the target, in m/s.
    load_limit
        The load factor allowed.
    gain
        The ratio of the pursuer's turn rate to that of the line of sight.
    lead
        The pursuer's heading less the direction of the line of sight there, in rad.

    Returns
    -------
    float or numpy.ndarray
        The range, in m.

    Examples
    --------
    >>> from math import pi
    >>> print(local_boundary(pi / 2, 100.0, 100.0, load_limit=3.0, gain=3, lead=0.0).round(1))
    1019.7
    """
    across = sin(aspect) - speed / target_speed * sin(lead)
    return range_at_load_limit(gain * across, speed, target_speed, load_limit)


def _lead_offset(start: Start, gain: Reals, lead_angle: Reals) -> Reals:
    return lead_angle - (gain - 1) * start.aspect


def _across(q: Reals, k: Reals, gain: Reals, offset: Reals) -> Reals:
    """Return the relative speed across the line of sight, over the target's speed."""
    return sin(q) - k * sin((gain - 1) * q + offset)


def _closing(q: Reals, k: Reals, gain: Reals, offset: Reals) -> Reals:
    """Return the closing speed, over the target's speed."""
    return cos(q) + k * cos((gain - 1) * q + offset)


def _closing_over_across(q: Reals, k: Reals, gain: Reals, offset: Reals) -> Reals:
    """Return the rate at which the logarithm of the range falls with the aspect."""
    return _closing(q, k, gain, offset) / _across(q, k, gain, offset)


def _time_per_aspect(start: Start, aspect: Reals, gain: Reals, lead_angle: Reals) -> Reals:
    across = _across(aspect, start.ratio, gain, _lead_offset(start, gain, lead_angle))
    return range_at(start, aspect, gain, lead_angle) / (start.target_speed * across)


def _log_ratio_at_gain_two(first: Reals, q: Reals, k: Reals, offset: Reals) -> Reals:
    slowing = _across(q, k, 2, offset) / _across(first, k, 2, offset)
    from_turning = 2 * k * sin(offset) * (q - first)
    return ((k * k - 1) * np.log(slowing) + from_turning) / (1 - 2 * k * cos(offset) + k * k)


def _log_ratio_by_roots(first: Reals, q: Reals, k: Reals, gain: int, offset: Reals) -> Reals:
    """Sum the partial fractions, for a whole gain of 3 or more. NaN at a double root."""
    k, offset = np.broadcast_arrays(k, offset)
    roots = _complex_zeros_of_across(k, gain, offset)
    # From here on, the last axis runs over the roots.
    k, offset, first, q = (np.expand_dims(x, -1) for x in (k, offset, first, q))
    slopes = k * (gain - 1) * cos((gain - 1) * roots + offset) - cos(roots)
    residues = _closing(roots, k, gain, offset) / slopes
    side = np.where(roots.imag > 0, -1, 1)

    def log_sine(aspect: Reals) -> NDArray[np.complex128]:
        """Of half the angle to each root, but for a constant, and continuous in the aspect."""
        return np.asarray(np.log(1 - np.exp(1j * side * (aspect - roots))) - 0.5j * side * aspect)

    total = (residues * (log_sine(q) - log_sine(first))).sum(axis=-1).real
    return np.where(np.abs(slopes).min(axis=-1) > _DISTINCT, total, np.nan)


def _complex_zeros_of_across(k: Reals, gain: int, offset: Reals) -> NDArray[Any]:
    """Return the aspects, along a new last axis, as roots of a polynomial in exp(iq)."""
    middle = gain - 1
    degree = 2 * middle
    coefficients = np.zeros((*np.shape(k), degree + 1), complex)
    coefficients[..., 0] = -k * np.exp(1j * offset)
    coefficients[..., -1] = k * np.exp(-1j * offset)
    coefficients[..., middle - 1] += 1
    coefficients[..., middle + 1] -= 1
    companion = np.zeros((*np.shape(k), degree, degree), complex) + np.eye(degree, k=-1)
    first_row = -coefficients[..., 1:] / coefficients[..., :1]
    companion[..., 0, :] = np.nan_to_num(first_row, posinf=0, neginf=0)
    return np.asarray(-1j * np.log(np.linalg.eigvals(companion)))
