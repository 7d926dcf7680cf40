"""Constant lead, behind a straight-flying target (1.74 to 1.104).

There are three regimes, by the pursuer's speed across the line of sight. Below the target's speed,
the aspect settles where the two match. Above it, the pursuer winds round the target. The case
between them has a formula of its own.
"""

import numpy as np
from numpy import cos, sin, tan
from numpy.typing import NDArray

from phugoid.guidance.exact.common import (
    ON_THE_LINE,
    Reals,
    Start,
    limit_by_exponent,
    piecewise,
    range_at_load_limit,
    time_by_quadrature,
)

__all__ = ["local_boundary", "meeting_time", "range_at", "terminal_sight_rate", "time_at"]

# Nearer than this to a case with its own formula, the general one loses more digits than that one.
_SAME_CASE = 1e-9


@piecewise
def range_at(start: Start, aspect: Reals, lead_angle: Reals) -> Reals:
    """Return the range at an aspect.

    Parameters
    ----------
    start
        The state at time 0.
    aspect
        In rad, counted on from the first without wrapping.
    lead_angle
        The pursuer's heading less the direction of the line of sight, in rad.

    Returns
    -------
    float or numpy.ndarray
        The range, in m.
    """
    # The pursuer's velocity across and along the line of sight, over the target's speed.
    across = start.ratio * sin(lead_angle)
    along = start.ratio * cos(lead_angle)
    resting_aspect = np.arcsin(across)
    excess = np.sqrt(across**2 - 1)
    side = np.sign(across)

    # Each of these is the antiderivative of 1 / (across - sin q) in its regime.
    def settling(q: Reals) -> Reals:
        quotient = cos((q + resting_aspect) / 2) / sin((q - resting_aspect) / 2)
        return np.log(np.abs(quotient)) / cos(resting_aspect)

    def borderline(q: Reals) -> Reals:
        return tan(np.pi / 4 + side * q / 2)

    def winding(q: Reals) -> Reals:
        turns = np.floor((q + np.pi) / (2 * np.pi))
        slope = (across * tan(q / 2 - np.pi * turns) - 1) / excess
        return 2 * (np.arctan(slope) + np.pi * side * turns) / excess

    change = np.select(
        [np.abs(np.abs(across) - 1) < _SAME_CASE, np.abs(across) < 1],
        [borderline(aspect) - borderline(start.aspect), settling(aspect) - settling(start.aspect)],
        default=winding(aspect) - winding(start.aspect),
    )
    cross_speed_ratio = (sin(start.aspect) - across) / (sin(aspect) - across)
    return np.asarray(start.range * cross_speed_ratio * np.exp(along * change))


@piecewise
def time_at(start: Start, aspect: Reals, lead_angle: Reals) -> Reals:
    """Return the time at which an aspect is reached.

    At equal speeds, or at a lead of 90 degrees, the closed form is 0 / 0 and a quadrature is taken.

    Parameters
    ----------
    start
        The state at time 0.
    aspect
        In rad, counted on from the first without wrapping.
    lead_angle
        The pursuer's heading less the direction of the line of sight, in rad.

    Returns
    -------
    float or numpy.ndarray
        The time, in s.
    """
    k = start.ratio
    at_the_start = start.range * (k - cos(start.aspect - lead_angle))
    at_the_aspect = range_at(start, aspect, lead_angle) * (k - cos(aspect - lead_angle))
    divisor = (k * k - 1) * cos(lead_angle)
    time = (at_the_start - at_the_aspect) / (divisor * start.target_speed)
    has_closed_form = np.abs(divisor) > _SAME_CASE
    if np.all(has_closed_form):
        return time
    integrated = time_by_quadrature(_time_per_aspect, start, aspect, lead_angle)
    return np.where(has_closed_form, time, integrated)


@piecewise
def meeting_time(start: Start, lead_angle: Reals) -> Reals:
    """Return the time of the meeting.

    Parameters
    ----------
    start
        The state at time 0.
    lead_angle
        The pursuer's heading less the direction of the line of sight, in rad.

    Returns
    -------
    float or numpy.ndarray
        The time, in s; infinite without a meeting.

    Examples
    --------
    >>> from math import pi
    >>> from phugoid.guidance.exact import Start
    >>> from math import asin
    >>> print(meeting_time(Start(3000.0, pi / 2, 125.0, 100.0), asin(100 / 125)).round(6))
    40.0
    """
    k = start.ratio
    closing = cos(start.aspect) + k * cos(lead_angle)  # over the target's speed
    meets_straight = _is_straight(start, lead_angle) & (closing > ON_THE_LINE)
    meets_curved = (k > 1) & (cos(lead_angle) > ON_THE_LINE)
    curved = (k - cos(start.aspect - lead_angle)) / ((k * k - 1) * cos(lead_angle))
    ranges_covered = np.select([meets_straight, meets_curved], [1 / closing, curved], np.inf)
    return ranges_covered * start.range / start.target_speed


@piecewise
def terminal_sight_rate(start: Start, lead_angle: Reals) -> Reals:
    """Return the limit of the rate of the line of sight at the meeting (1.84).

    Parameters
    ----------
    start
        The state at time 0.
    lead_angle
        The pursuer's heading less the direction of the line of sight, in rad.

    Returns
    -------
    float or numpy.ndarray
        The rate, in rad/s. It may be infinite; NaN without a meeting.

    Examples
    --------
    >>> from phugoid.guidance.exact import Start
    >>> print(terminal_sight_rate(Start(3000.0, 1.0, 150.0, 100.0), lead_angle=0.1))
    0.0
    """
    q = start.aspect
    across = start.ratio * sin(lead_angle)
    resting = np.arcsin(across)  # the aspect at which the line of sight comes to rest
    exponent = 2 - start.ratio * cos(lead_angle) / cos(resting)
    factor = cos(resting) ** 4 * cos((q + resting) / 2) / sin((q - resting) / 2) ** 3
    settled = limit_by_exponent(exponent, 2 * start.target_speed / start.range * factor)
    never_meets = np.isinf(meeting_time(start, lead_angle))
    return np.select(
        [never_meets, _is_straight(start, lead_angle), across**2 < 1],
        [np.nan, 0.0, settled],
        default=np.copysign(np.inf, sin(q) - across),
    )


def local_boundary(
    aspect: Reals, speed: Reals, target_speed: Reals, load_limit: Reals, lead_angle: Reals
) -> Reals:
    """Return the range within which the load at that point is above the limit (1.104).

    Parameters
    ----------
    aspect
        In rad.
    speed, target_speed
        Of the pursuer and of the target, in m/s.
    load_limit
        The load factor allowed.
    lead_angle
        The pursuer's heading less the direction of the line of sight, in rad.

    Returns
    -------
    float or numpy.ndarray
        The range, in m.

    Examples
    --------
    >>> from math import pi
    >>> print(local_boundary(pi / 2, 100.0, 100.0, load_limit=1.0, lead_angle=pi / 6).round(1))
    509.9
    """
    across = sin(aspect) - speed / target_speed * sin(lead_angle)
    return range_at_load_limit(across, speed, target_speed, load_limit)


def _is_straight(start: Start, lead_angle: Reals) -> NDArray[np.bool_]:
    return np.abs(sin(start.aspect) - start.ratio * sin(lead_angle)) < ON_THE_LINE


def _time_per_aspect(start: Start, aspect: Reals, lead_angle: Reals) -> Reals:
    cross_speed = start.target_speed * sin(aspect) - start.speed * sin(lead_angle)
    return range_at(start, aspect, lead_angle) / cross_speed
