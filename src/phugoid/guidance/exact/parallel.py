"""Parallel approach to a straight-flying or circling target (1.41 to 1.73)."""

import numpy as np
from numpy import cos, sin

from phugoid.guidance.exact.common import ON_THE_LINE, Reals, Start, piecewise, root
from phugoid.world.atmosphere import STANDARD_GRAVITY

__all__ = ["boundary_aspect", "closing_integral", "load_factor", "meeting_time", "range_at"]


@piecewise
def closing_integral(aspect: Reals, ratio: Reals) -> Reals:
    """Return the integral of the closing speed over the aspect, the handbook's A (figure 1.9).

    Parameters
    ----------
    aspect
        The upper limit, in rad. The lower is 0.
    ratio
        The pursuer's speed over the target's.

    Returns
    -------
    float or numpy.ndarray
        The integral, with the closing speed as a multiple of the target's speed.
    """
    from scipy.special import ellipeinc, ellipkinc

    lead = np.arcsin(sin(aspect) / ratio)
    square = np.square(ratio)
    if_faster = ratio * ellipeinc(aspect, 1 / square)
    if_slower = ellipeinc(lead, square) - (1 - square) * ellipkinc(lead, square)
    return np.asarray(sin(aspect) + np.where(square >= 1, if_faster, if_slower))


@piecewise
def range_at(start: Start, time: Reals, turn_rate: Reals = 0.0) -> Reals:
    """Return the range at a time. The aspect is then the first less ``turn_rate * time``.

    Parameters
    ----------
    start
        The state at time 0.
    time
        In s.
    turn_rate
        Of the target, in rad/s.

    Returns
    -------
    float or numpy.ndarray
        The range, in m.

    Examples
    --------
    >>> from phugoid.guidance.exact import Start
    >>> print(range_at(Start(3000.0, 0.0, 150.0, 100.0), time=4.0))
    2000.0
    """
    q = start.aspect
    k = start.ratio
    if_circling = (closing_integral(q, k) - closing_integral(q - turn_rate * time, k)) / turn_rate
    if_straight = time * (cos(q) + np.sqrt(k * k - sin(q) ** 2))
    return start.range - start.target_speed * np.where(turn_rate == 0, if_straight, if_circling)


@piecewise
def meeting_time(start: Start, turn_rate: Reals = 0.0, *, obtuse: bool = False) -> Reals:
    """Return the time of the meeting.

    Parameters
    ----------
    start
        The state at time 0.
    turn_rate
        Of the target, in rad/s.
    obtuse
        Take the obtuse lead, at which a slower pursuer meets a straight-flying target later.

    Returns
    -------
    float or numpy.ndarray
        The time, in s; infinite without a meeting, as when the rule fails before it.

    Examples
    --------
    >>> from math import pi
    >>> from phugoid.guidance.exact import Start
    >>> print(meeting_time(Start(3000.0, pi / 2, 125.0, 100.0)).round(6))
    40.0
    """
    q = start.aspect
    k = start.ratio
    # The pursuer's speed along the line of sight and the closing speed, over the target's speed.
    along = np.sqrt(k * k - sin(q) ** 2)
    closing = cos(q) - along if obtuse else cos(q) + along
    time = np.where(closing > ON_THE_LINE, start.range / (start.target_speed * closing), np.inf)
    if not np.any(turn_rate):
        return time
    return np.where(turn_rate == 0, time, _meeting_time_on_a_circle(start, turn_rate))


def _meeting_time_on_a_circle(start: Start, turn_rate: Reals) -> Reals:
    """Find the aspect at which `closing_integral` has fallen by what the range asks for."""
    q = start.aspect
    k = start.ratio
    fall = turn_rate * start.range / start.target_speed
    # A faster pursuer gains at least 2 radians of A in each circle; a slower one must stay ahead.
    bound_if_faster = q - np.sign(fall) * np.pi * (np.abs(fall) + 2)
    bound_if_slower = -np.sign(fall) * np.arcsin(k) * (1 - ON_THE_LINE)
    bound = np.where(k >= 1, bound_if_faster, bound_if_slower)

    def shortfall(aspect: Reals, ratio: Reals, goal: Reals) -> Reals:
        return closing_integral(aspect, ratio) - goal

    last_aspect = root(shortfall, q, bound, k, closing_integral(q, k) - fall)
    meets = np.isfinite(last_aspect) & ((k >= 1) | (cos(q) > 0))
    return np.where(meets, (q - last_aspect) / turn_rate, np.inf)


@piecewise
def load_factor(aspect: Reals, speed: Reals, target_speed: Reals, turn_rate: Reals) -> Reals:
    """Return the pursuer's load factor at an aspect, whatever the range.

    Parameters
    ----------
    aspect
        In rad.
    speed, target_speed
        Of the pursuer and of the target, in m/s.
    turn_rate
        Of the target, in rad/s.

    Returns
    -------
    float or numpy.ndarray
        The lateral acceleration over g; infinite where the rule fails.

    Examples
    --------
    Straight ahead of the target, it is the target's own.

    >>> print(load_factor(0.0, 150.0, 100.0, turn_rate=0.0980665).round(6))
    1.0
    """
    squared_lead_cosine = 1 - (sin(aspect) * target_speed / speed) ** 2
    target_load = target_speed * np.abs(turn_rate) / STANDARD_GRAVITY
    multiple = np.abs(cos(aspect)) / np.sqrt(squared_lead_cosine)
    multiple = np.where(squared_lead_cosine >= 0, multiple, np.inf)
    multiple = np.where(speed == target_speed, 1.0, multiple)
    load = np.where(target_load == 0, 0.0, target_load * multiple)
    return np.where(squared_lead_cosine < 0, np.inf, load)


@piecewise
def boundary_aspect(
    speed: Reals, target_speed: Reals, turn_rate: Reals, load_limit: Reals
) -> Reals:
    """Return the acute aspect at which the load is at the limit.

    A faster pursuer is within the limit at greater aspects, a slower one at smaller.

    Parameters
    ----------
    speed, target_speed
        Of the pursuer and of the target, in m/s.
    turn_rate
        Of the target, in rad/s.
    load_limit
        The load factor allowed.

    Returns
    -------
    float or numpy.ndarray
        The aspect, in rad; NaN if there is none.
    """
    k = speed / target_speed
    target_load_ratio = target_speed * turn_rate / (STANDARD_GRAVITY * load_limit)
    squared_sine = k * k * (1 - target_load_ratio**2) / (1 - (k * target_load_ratio) ** 2)
    return np.arcsin(np.sqrt(np.where(squared_sine <= k * k, squared_sine, np.nan)))
