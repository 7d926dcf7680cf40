"""The three-point rule, for a straight-flying target (1.105 to 1.131).

The path's parameter is the ``crossing`` angle between the two headings, which falls from its first
value towards 0. ``fraction`` is the pursuer's distance from the centre over the target's.
"""

from typing import NamedTuple

import numpy as np
from numpy import cos, sin

from phugoid.display import fields_repr
from phugoid.guidance.exact.common import ON_THE_LINE, Reals, Start, integral, piecewise, root
from phugoid.world.atmosphere import STANDARD_GRAVITY

__all__ = [
    "ThreePointState",
    "first_crossing",
    "invariant",
    "least_crossing",
    "local_boundary",
    "meeting_crossing",
    "meeting_time",
    "root_sine_integral",
    "state_at",
    "with_growing_speed",
]

# Stands for a crossing angle of 0, at which the invariant is infinite.
_NEAR_ZERO = 1e-200


class ThreePointState(NamedTuple):
    """A point of the path.

    Attributes
    ----------
    time
        In s.
    range
        In m.
    aspect
        In rad. It is positive: a negative start gives the mirror image.
    fraction
        The pursuer's distance from the centre over the target's.
    load_factor
        The pursuer's lateral acceleration over g.
    """

    time: Reals
    range: Reals
    aspect: Reals
    fraction: Reals
    load_factor: Reals

    def __repr__(self) -> str:
        return fields_repr(self)


@piecewise
def root_sine_integral(crossing: Reals) -> Reals:
    """Return the integral of the root of the sine from 90 degrees, F of table 1.10.

    Parameters
    ----------
    crossing
        The upper limit, in rad, from 0 to pi.

    Returns
    -------
    float or numpy.ndarray
        The integral. It is negative below 90 degrees.

    Examples
    --------
    >>> print(root_sine_integral(0.0).round(4))
    -1.1981
    """
    from scipy.special import ellipeinc, ellipkinc

    # Written so that no digits are lost near 90 degrees, where the sine is close to 1.
    angle = np.arctan2(cos(crossing), np.sqrt(np.abs(sin(crossing)) * (1 + sin(crossing))))
    return np.asarray(np.sqrt(2) * (ellipkinc(angle, 0.5) - 2 * ellipeinc(angle, 0.5)))


@piecewise
def invariant(crossing: Reals, fraction: Reals, ratio: Reals) -> Reals:
    """Return what stays constant along a path.

    Parameters
    ----------
    crossing
        The angle between the two headings, in rad.
    fraction
        The pursuer's distance from the centre over the target's, at the same point.
    ratio
        The pursuer's speed over the target's.

    Returns
    -------
    float or numpy.ndarray
        The constant: S of table 1.10 at a fraction of 0, and S_k at a fraction of 1.

    Examples
    --------
    >>> from math import pi
    >>> print(invariant(pi / 2, fraction=1.0, ratio=2.0).round(6))
    -1.0
    """
    algebraic_part = 2 * (cos(crossing) - fraction / ratio) / np.sqrt(sin(crossing))
    return algebraic_part + root_sine_integral(crossing)


@piecewise
def first_crossing(start: Start, fraction: Reals = 0.0) -> Reals:
    """Return the crossing angle at the start.

    Parameters
    ----------
    start
        The state at time 0.
    fraction
        The pursuer's distance from the centre over the target's, at the start.

    Returns
    -------
    float or numpy.ndarray
        The angle between the two headings, in rad.

    Examples
    --------
    >>> from phugoid.guidance.exact import Start
    >>> print(first_crossing(Start(3000.0, 1.0, 150.0, 100.0)).round(4))
    2.1416
    """
    q = np.abs(start.aspect)
    return np.pi - q - np.arcsin(fraction * sin(q) / start.ratio)


@piecewise
def state_at(start: Start, crossing: Reals, fraction: Reals = 0.0) -> ThreePointState:
    """Return the state at a crossing angle.

    Parameters
    ----------
    start
        The state at time 0.
    crossing
        The angle between the two headings, in rad.
    fraction
        The pursuer's distance from the centre over the target's, at the start.

    Returns
    -------
    ThreePointState
        The time, the range, the aspect, the fraction and the load there.
    """
    k = start.ratio
    q = np.abs(start.aspect)
    track_offset = start.range / (1 - fraction) * sin(q)  # of the target's track from the centre
    constant = invariant(first_crossing(start, fraction), fraction, k)
    # How far the target is past the point nearest to the centre, in track offsets.
    along = (constant - root_sine_integral(crossing)) / (2 * np.sqrt(sin(crossing)))
    reached = k * (cos(crossing) - along * sin(crossing))
    turn_at_the_centre = 2 * start.target_speed / track_offset * sin(crossing) ** 2
    turn_rate = turn_at_the_centre / (1 - reached * cos(crossing) / k)
    return ThreePointState(
        time=track_offset * (along + 1 / np.tan(q)) / start.target_speed,
        range=(1 - reached) * track_offset * np.hypot(1, along),
        aspect=np.arctan2(1, -along),
        fraction=reached,
        load_factor=start.speed * np.abs(turn_rate) / STANDARD_GRAVITY,
    )


@piecewise
def meeting_crossing(first: Reals, fraction: Reals, ratio: Reals) -> Reals:
    """Return the crossing angle at the meeting.

    Parameters
    ----------
    first
        The crossing angle at the start, in rad.
    fraction
        The pursuer's distance from the centre over the target's, at the start.
    ratio
        The pursuer's speed over the target's.

    Returns
    -------
    float or numpy.ndarray
        The angle, in rad; NaN without a meeting.
    """

    def mismatch(crossing: Reals, ratio: Reals, constant: Reals) -> Reals:
        return invariant(crossing, 1.0, ratio) - constant

    least = np.where(ratio > 1, _NEAR_ZERO, np.maximum(np.arccos(ratio), ON_THE_LINE))
    found = root(mismatch, least, first, ratio, invariant(first, fraction, ratio))
    return np.where(first > least, found, np.nan)


@piecewise
def meeting_time(start: Start, fraction: Reals = 0.0) -> Reals:
    """Return the time of the meeting.

    Parameters
    ----------
    start
        The state at time 0.
    fraction
        The pursuer's distance from the centre over the target's, at the start.

    Returns
    -------
    float or numpy.ndarray
        The time, in s; infinite without a meeting, as when the rule fails before it.

    Examples
    --------
    >>> from phugoid.guidance.exact import Start
    >>> print(meeting_time(Start(3000.0, 0.0, 150.0, 100.0)))
    12.0
    """
    crossing = meeting_crossing(first_crossing(start, fraction), fraction, start.ratio)
    closing_speed = start.speed + start.target_speed * cos(start.aspect)
    if_straight = np.where(closing_speed > 0, start.range / closing_speed, np.inf)
    if_curved = np.where(np.isnan(crossing), np.inf, state_at(start, crossing, fraction).time)
    return np.where(np.abs(sin(start.aspect)) < ON_THE_LINE, if_straight, if_curved)


@piecewise
def least_crossing(ratio: Reals) -> Reals:
    """Return the least first crossing angle that meets from the centre (table 1.11).

    Parameters
    ----------
    ratio
        The pursuer's speed over the target's.

    Returns
    -------
    float or numpy.ndarray
        The angle, in rad: 0 for a faster pursuer, which always meets.

    Examples
    --------
    >>> print(least_crossing(1.5))
    0.0
    """

    def mismatch(crossing: Reals, constant: Reals) -> Reals:
        return invariant(crossing, 0.0, 1.0) - constant

    k = np.minimum(ratio, 1)
    greatest_constant = root_sine_integral(np.arccos(k)) - 2 * (1 - k * k) ** 0.75 / k
    found = root(mismatch, np.pi / 2, np.pi, greatest_constant)
    return np.where(np.greater(ratio, 1), 0.0, found)


@piecewise
def local_boundary(
    aspect: Reals, target_distance: Reals, speed: Reals, target_speed: Reals, load_limit: Reals
) -> Reals:
    """Return where on the line from the centre to the target the load is at the limit (1.130).

    Parameters
    ----------
    aspect
        In rad.
    target_distance
        From the centre, in m.
    speed, target_speed
        Of the pursuer and of the target, in m/s.
    load_limit
        The load factor allowed.

    Returns
    -------
    float or numpy.ndarray
        The distance from the centre over the target's. Only 0 to 1 lies between the two.
    """
    acceleration_at_centre = 2 * speed * target_speed * np.abs(sin(aspect)) / target_distance
    margin = STANDARD_GRAVITY * load_limit / acceleration_at_centre - 1
    divisor = np.hypot(cos(aspect), margin * sin(aspect))
    return speed / target_speed * margin * np.sign(cos(aspect)) / divisor


@piecewise
def with_growing_speed(
    heading: Reals, first_heading: Reals, first_slowness: Reals, exponent: Reals
) -> tuple[Reals, Reals]:
    """Follow a pursuer whose speed is a power of y, as the target flies along x (1.131).

    The centre is at the origin.

    Parameters
    ----------
    heading, first_heading
        Of the pursuer, at the point wanted and at the start, in rad.
    first_slowness
        At the start: y times the target's speed, over the target's y times the pursuer's speed.
    exponent
        The power of y. An exponent of 2 keeps the first heading, so it has no such form.

    Returns
    -------
    growth, slope : float or numpy.ndarray
        y as a multiple of the first; and x / y, which is the same for the target.
    """

    def integrand(angle: Reals, power: Reals) -> Reals:
        return sin(angle) ** (-power - 1)

    power = (exponent - 1) / (np.asarray(exponent, float) - 2)
    area = integral(integrand, first_heading, heading, power)
    constant = first_slowness / sin(first_heading) ** power
    slowness = sin(heading) ** power * (constant - power * area)
    growth_if_linear = sin(heading) / sin(first_heading) * np.exp(-area / first_slowness)
    growth = (slowness / first_slowness) ** np.divide(1, 1.0 - exponent)
    slope = (cos(heading) - slowness) / sin(heading)
    return np.where(power == 0, growth_if_linear, growth), slope
