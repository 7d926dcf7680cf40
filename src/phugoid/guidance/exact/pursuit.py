"""Pure pursuit (1.1 to 1.40): `lead` at a lead of zero, and what holds for that case alone."""

from typing import NamedTuple

import numpy as np
from numpy import cos, sin, tan

from phugoid.display import fields_repr
from phugoid.guidance.exact import lead
from phugoid.guidance.exact.common import ON_THE_LINE, Start, piecewise
from phugoid.math import Value
from phugoid.world.atmosphere import STANDARD_GRAVITY


@piecewise
def range_at(start: Start, aspect: Value) -> Value:
    """Return the range at an aspect, behind a straight-flying target."""
    halves = tan(start.aspect / 2) / tan(aspect / 2)
    return start.range * sin(start.aspect) / sin(aspect) * halves**start.ratio


@piecewise
def time_at(start: Start, aspect: Value) -> Value:
    """Return the time at which an aspect is reached."""
    first, now, k = tan(start.aspect / 2), tan(aspect / 2), start.ratio
    equal = (1 - cos(start.aspect)) * (np.log(now / first) + (first**-2 - now**-2) / 2) / 2
    gone = start.range * (k - cos(start.aspect)) - range_at(start, aspect) * (k - cos(aspect))
    return np.where(k == 1, start.range * equal, gone / (k * k - 1)) / start.target_speed


def meeting_time(start: Start) -> Value:
    """Return the time of the meeting."""
    return lead.meeting_time(start, 0.0)


@piecewise
def least_range(start: Start) -> Value:
    """Return the least range, or its limit: 0 where the points meet."""
    k, q = start.ratio, np.abs(start.aspect)
    slower = np.where(cos(q) > -k, range_at(start._replace(aspect=q), np.arccos(-k)), start.range)
    cases = [np.isfinite(meeting_time(start)), k == 1]
    return np.select(cases, [0.0, start.range * (1 - cos(q)) / 2], slower)


def terminal_sight_rate(start: Start) -> Value:
    """Return the last rate of the line of sight: 0 below a speed ratio of 2, infinite above."""
    return lead.terminal_sight_rate(start, 0.0)


def local_boundary(aspect: Value, speed: Value, target_speed: Value, load_limit: Value) -> Value:
    """Return the range within which the load at that point is above the limit (figure 1.4)."""
    return lead.local_boundary(aspect, speed, target_speed, load_limit, 0.0)


@piecewise
def peak_load(start: Start) -> Value:
    """Return the greatest load factor on the whole path."""
    k, q = start.ratio, np.abs(start.aspect)
    worst = np.maximum(q, np.arccos(-k / 2))
    rate = start.target_speed * sin(worst) / range_at(start._replace(aspect=q), worst)
    rate = np.where(k < 2, rate, np.abs(terminal_sight_rate(start)))
    return np.where(sin(q) < ON_THE_LINE, 0.0, start.speed * rate / STANDARD_GRAVITY)


def whole_path_boundary(
    aspect: Value, speed: Value, target_speed: Value, load_limit: Value
) -> Value:
    """Return the starting range within which the load passes the limit somewhere on the path."""
    return peak_load(Start(1.0, aspect, speed, target_speed)) / load_limit


def nearly_head_on(start: Start, time: Value) -> tuple[Value, Value]:
    """Return about the range and the aspect while the aspect is small (1.4, 1.5)."""
    distance = start.range - (start.speed + start.target_speed) * time
    return distance, start.aspect * (start.range / distance) ** (1 / (start.ratio + 1))


def nearly_abeam(start: Start, aspect: Value) -> tuple[Value, Value]:
    """Return about the range and the time near an aspect of 90 degrees (1.6, 1.7, corrected)."""
    from scipy.special import erfi

    first, now = (np.abs(q) - np.pi / 2 - start.ratio for q in (start.aspect, aspect))
    spread = np.sqrt(np.pi / 2) * (erfi(now / np.sqrt(2)) - erfi(first / np.sqrt(2)))
    distance = start.range * np.exp((now**2 - first**2) / 2)
    return distance, start.range / start.target_speed * np.exp(-(first**2) / 2) * spread


class Spiral(NamedTuple):
    """A state on the spiral. Points are x + iy from the pursuer's start, x along its heading."""

    range: Value
    heading: Value
    sight_rate: Value
    position: Value
    target_position: Value

    def __repr__(self) -> str:
        return fields_repr(self)


@piecewise
def spiral_meeting_time(start: Start) -> Value:
    """Return when the pursuer meets a target that turns with the line of sight (1.28 to 1.40)."""
    closing = start.speed + start.target_speed * cos(start.aspect)
    return np.where(closing > 0, start.range / closing, np.inf)


@piecewise
def spiral_at(start: Start, time: Value) -> Spiral:
    """Return the state at a time on that spiral. At the meeting both points are at its pole."""
    closing = start.speed + start.target_speed * cos(start.aspect)
    across, shrink = start.target_speed * sin(start.aspect), closing * time / start.range
    distance = start.range * np.maximum(1 - shrink, 0)
    heading = across * time / start.range * np.where(shrink == 0, 1, -np.log1p(-shrink) / shrink)
    line = np.where(distance > 0, distance * np.exp(1j * heading), 0)
    position = start.speed * (line - start.range) / (1j * across - closing)
    return Spiral(distance, heading, across / distance, position, position + line)
