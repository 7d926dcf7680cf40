"""Pure pursuit (1.1 to 1.40): `lead` at a lead of zero, and what holds for that case alone.

The target flies straight, except on the spiral.
"""

from typing import NamedTuple

import numpy as np
from numpy import cos, sin, tan

from phugoid.display import fields_repr
from phugoid.guidance.exact import lead
from phugoid.guidance.exact.common import ON_THE_LINE, PlanePoints, Reals, Start, piecewise
from phugoid.world.atmosphere import STANDARD_GRAVITY

__all__ = [
    "SpiralState",
    "least_range",
    "local_boundary",
    "meeting_time",
    "nearly_abeam",
    "nearly_head_on",
    "peak_load",
    "range_at",
    "spiral_at",
    "spiral_meeting_time",
    "terminal_sight_rate",
    "time_at",
    "whole_path_boundary",
]


@piecewise
def range_at(start: Start, aspect: Reals) -> Reals:
    """Return the range at an aspect.

    Parameters
    ----------
    start
        The state at time 0.
    aspect
        In rad, counted on from the first without wrapping.

    Returns
    -------
    float or numpy.ndarray
        The range, in m.

    Examples
    --------
    >>> from math import pi
    >>> from phugoid.guidance.exact import Start
    >>> print(range_at(Start(3000.0, pi / 2, 100.0, 100.0), 2 * pi / 3).round(6))
    2000.0
    """
    tangent_ratio = tan(start.aspect / 2) / tan(aspect / 2)
    return start.range * sin(start.aspect) / sin(aspect) * tangent_ratio**start.ratio


@piecewise
def time_at(start: Start, aspect: Reals) -> Reals:
    """Return the time at which an aspect is reached.

    Parameters
    ----------
    start
        The state at time 0.
    aspect
        In rad, counted on from the first without wrapping.

    Returns
    -------
    float or numpy.ndarray
        The time, in s.
    """
    k = start.ratio
    first_tangent = tan(start.aspect / 2)
    tangent = tan(aspect / 2)
    # Both cases give the distance that the target has covered.
    change = np.log(tangent / first_tangent) + (first_tangent**-2 - tangent**-2) / 2
    at_equal_speeds = start.range * ((1 - cos(start.aspect)) * change / 2)
    at_the_start = start.range * (k - cos(start.aspect))
    at_the_aspect = range_at(start, aspect) * (k - cos(aspect))
    at_other_speeds = (at_the_start - at_the_aspect) / (k * k - 1)
    return np.where(k == 1, at_equal_speeds, at_other_speeds) / start.target_speed


def meeting_time(start: Start) -> Reals:
    """Return the time of the meeting.

    Parameters
    ----------
    start
        The state at time 0.

    Returns
    -------
    float or numpy.ndarray
        The time, in s; infinite without a meeting.

    Examples
    --------
    >>> from math import pi
    >>> from phugoid.guidance.exact import Start
    >>> print(meeting_time(Start(3000.0, pi / 2, 150.0, 100.0)).round(6))
    36.0
    """
    return lead.meeting_time(start, 0.0)


@piecewise
def least_range(start: Start) -> Reals:
    """Return the least range, or its limit.

    Parameters
    ----------
    start
        The state at time 0.

    Returns
    -------
    float or numpy.ndarray
        The range, in m: 0 where the points meet.

    Examples
    --------
    >>> from math import pi
    >>> from phugoid.guidance.exact import Start
    >>> print(least_range(Start(3000.0, pi / 2, 100.0, 100.0)).round(6))
    1500.0
    """
    k = start.ratio
    q = np.abs(start.aspect)
    # A slower pursuer closes in until the cosine of the aspect has fallen to -k.
    closest = range_at(start._replace(aspect=q), np.arccos(-k))
    return np.select(
        [np.isfinite(meeting_time(start)), k == 1],
        [0.0, start.range * (1 - cos(q)) / 2],
        default=np.where(cos(q) > -k, closest, start.range),
    )


def terminal_sight_rate(start: Start) -> Reals:
    """Return the limit of the rate of the line of sight at the meeting.

    Parameters
    ----------
    start
        The state at time 0.

    Returns
    -------
    float or numpy.ndarray
        The rate, in rad/s: 0 below a speed ratio of 2, infinite above. NaN without a meeting.

    Examples
    --------
    >>> from math import pi
    >>> from phugoid.guidance.exact import Start
    >>> print(terminal_sight_rate(Start(1000.0, pi / 2, 200.0, 100.0)).round(6))
    0.4
    """
    return lead.terminal_sight_rate(start, 0.0)


def local_boundary(aspect: Reals, speed: Reals, target_speed: Reals, load_limit: Reals) -> Reals:
    """Return the range within which the load at that point is above the limit (figure 1.4).

    Parameters
    ----------
    aspect
        In rad.
    speed, target_speed
        Of the pursuer and of the target, in m/s.
    load_limit
        The load factor allowed.

    Returns
    -------
    float or numpy.ndarray
        The range, in m.

    Examples
    --------
    >>> from math import pi
    >>> print(local_boundary(pi / 2, 150.0, 100.0, load_limit=1.0).round(1))
    1529.6
    """
    return lead.local_boundary(aspect, speed, target_speed, load_limit, 0.0)


@piecewise
def peak_load(start: Start) -> Reals:
    """Return the greatest load factor on the whole path.

    Parameters
    ----------
    start
        The state at time 0.

    Returns
    -------
    float or numpy.ndarray
        The lateral acceleration over g; infinite on a curved path above a speed ratio of 2.

    Examples
    --------
    >>> from math import pi
    >>> from phugoid.guidance.exact import Start
    >>> print(peak_load(Start(3000.0, pi / 2, 100.0, 100.0)).round(3))
    0.442
    """
    k = start.ratio
    q = np.abs(start.aspect)
    peak_aspect = np.maximum(q, np.arccos(-k / 2))
    peak_range = range_at(start._replace(aspect=q), peak_aspect)
    on_the_way = start.target_speed * sin(peak_aspect) / peak_range
    turn_rate = np.where(k < 2, on_the_way, np.abs(terminal_sight_rate(start)))
    return np.where(sin(q) < ON_THE_LINE, 0.0, start.speed * turn_rate / STANDARD_GRAVITY)


def whole_path_boundary(
    aspect: Reals, speed: Reals, target_speed: Reals, load_limit: Reals
) -> Reals:
    """Return the starting range within which the load passes the limit somewhere on the path.

    Parameters
    ----------
    aspect
        At the start, in rad.
    speed, target_speed
        Of the pursuer and of the target, in m/s.
    load_limit
        The load factor allowed.

    Returns
    -------
    float or numpy.ndarray
        The range, in m.
    """
    return peak_load(Start(1.0, aspect, speed, target_speed)) / load_limit


def nearly_head_on(start: Start, time: Reals) -> tuple[Reals, Reals]:
    """Return about the range and the aspect while the aspect is small (1.4, 1.5).

    Parameters
    ----------
    start
        The state at time 0.
    time
        In s.

    Returns
    -------
    range, aspect : float or numpy.ndarray
        In m and in rad.
    """
    distance = start.range - (start.speed + start.target_speed) * time
    aspect = start.aspect * (start.range / distance) ** (1 / (start.ratio + 1))
    return distance, aspect


def nearly_abeam(start: Start, aspect: Reals) -> tuple[Reals, Reals]:
    """Return about the range and the time near an aspect of 90 degrees (1.6, 1.7, corrected).

    Parameters
    ----------
    start
        The state at time 0.
    aspect
        In rad.

    Returns
    -------
    range, time : float or numpy.ndarray
        In m and in s.
    """
    from scipy.special import erfi

    first_shift = np.abs(start.aspect) - np.pi / 2 - start.ratio
    shift = np.abs(aspect) - np.pi / 2 - start.ratio
    distance = start.range * np.exp((shift**2 - first_shift**2) / 2)
    area = np.sqrt(np.pi / 2) * (erfi(shift / np.sqrt(2)) - erfi(first_shift / np.sqrt(2)))
    time = start.range / start.target_speed * np.exp(-(first_shift**2) / 2) * area
    return distance, time


class SpiralState(NamedTuple):
    """A state on the spiral, with the pursuer's start as origin and x along its first heading.

    Attributes
    ----------
    range
        In m.
    heading
        Of the pursuer, in rad. Not wrapped.
    sight_rate
        Of the line of sight, in rad/s.
    position, target_position
        Each as x + iy, in m.
    """

    range: Reals
    heading: Reals
    sight_rate: Reals
    position: PlanePoints
    target_position: PlanePoints

    def __repr__(self) -> str:
        return fields_repr(self)


@piecewise
def spiral_meeting_time(start: Start) -> Reals:
    """Return when the pursuer meets a target that turns with the line of sight (1.28 to 1.40).

    Parameters
    ----------
    start
        The state at time 0.

    Returns
    -------
    float or numpy.ndarray
        The time, in s; infinite without a meeting.

    Examples
    --------
    >>> from math import pi
    >>> from phugoid.guidance.exact import Start
    >>> print(spiral_meeting_time(Start(3000.0, pi / 2, 150.0, 100.0)).round(6))
    20.0
    """
    closing_speed = start.speed + start.target_speed * cos(start.aspect)
    return np.where(closing_speed > 0, start.range / closing_speed, np.inf)


@piecewise
def spiral_at(start: Start, time: Reals) -> SpiralState:
    """Return the state at a time on that spiral. At the meeting both points are at its pole.

    Parameters
    ----------
    start
        The state at time 0.
    time
        In s.

    Returns
    -------
    SpiralState
        The range, the heading, the rate of the line of sight and both positions.
    """
    closing_speed = start.speed + start.target_speed * cos(start.aspect)
    cross_speed = start.target_speed * sin(start.aspect)
    closed = closing_speed * time / start.range  # the fraction of the first range
    distance = start.range * np.maximum(1 - closed, 0)
    speeding_up = np.where(closed == 0, 1, -np.log1p(-closed) / closed)
    heading = cross_speed * time / start.range * speeding_up
    to_target = np.where(distance > 0, distance * np.exp(1j * heading), 0)
    travelled = start.speed * (to_target - start.range) / (1j * cross_speed - closing_speed)
    position = np.asarray(travelled, complex)[()]
    return SpiralState(
        range=distance,
        heading=heading,
        sight_rate=cross_speed / distance,
        position=position,
        target_position=position + to_target,
    )
