"""The three-point rule, for a straight-flying target (1.105 to 1.131).

The path's parameter is the ``crossing`` angle between the two headings, which falls from its first
value towards 0. ``share`` is the pursuer's distance from the centre over the target's.
"""

from typing import NamedTuple

import numpy as np
from numpy import cos, sin

from phugoid.display import fields_repr
from phugoid.guidance.exact.common import ON_THE_LINE, Start, integral, piecewise, root
from phugoid.math import Value
from phugoid.world.atmosphere import STANDARD_GRAVITY

_NEAR_ZERO = 1e-200


class State(NamedTuple):
    """A point of the path. The aspect is positive; a negative start gives the mirror image."""

    time: Value
    range: Value
    aspect: Value
    share: Value
    load_factor: Value

    def __repr__(self) -> str:
        return fields_repr(self)


@piecewise
def root_sine_integral(crossing: Value) -> Value:
    """Return the integral of the root of the sine from 90 degrees, F of table 1.10."""
    from scipy.special import ellipeinc, ellipkinc

    # Written so that no digits are lost near 90 degrees, where the sine is close to 1.
    angle = np.arctan2(cos(crossing), np.sqrt(np.abs(sin(crossing)) * (1 + sin(crossing))))
    return np.sqrt(2) * (ellipkinc(angle, 0.5) - 2 * ellipeinc(angle, 0.5))


@piecewise
def invariant(crossing: Value, share: Value, ratio: Value) -> Value:
    """Return what stays constant along a path: S of table 1.10 at share 0, and S_k at share 1."""
    return 2 * (cos(crossing) - share / ratio) / np.sqrt(sin(crossing)) + root_sine_integral(
        crossing
    )


@piecewise
def first_crossing(start: Start, share: Value = 0.0) -> Value:
    """Return the crossing angle at the start."""
    q = np.abs(start.aspect)
    return np.pi - q - np.arcsin(share * sin(q) / start.ratio)


@piecewise
def state_at(start: Start, crossing: Value, share: Value = 0.0) -> State:
    """Return the state at a crossing angle, given the first ``share``."""
    k, q = start.ratio, np.abs(start.aspect)
    miss = start.range / (1 - share) * sin(q)  # of the target's track from the centre
    constant = invariant(first_crossing(start, share), share, k)
    along = (constant - root_sine_integral(crossing)) / (2 * np.sqrt(sin(crossing)))
    now = k * (cos(crossing) - along * sin(crossing))
    turn = 2 * start.target_speed / miss * sin(crossing) ** 2 / (1 - now * cos(crossing) / k)
    return State(
        miss * (along + 1 / np.tan(q)) / start.target_speed,
        (1 - now) * miss * np.hypot(1, along),
        np.arctan2(1, -along),
        now,
        start.speed * np.abs(turn) / STANDARD_GRAVITY,
    )


@piecewise
def meeting_crossing(first: Value, share: Value, ratio: Value) -> Value:
    """Return the crossing angle at the meeting, from the first; NaN if there is no meeting."""
    low = np.where(ratio > 1, _NEAR_ZERO, np.maximum(np.arccos(ratio), ON_THE_LINE))
    constant = invariant(first, share, ratio)
    found = root(lambda x, k, goal: invariant(x, 1.0, k) - goal, low, first, ratio, constant)
    return np.where(first > low, found, np.nan)


@piecewise
def meeting_time(start: Start, share: Value = 0.0) -> Value:
    """Return the time of the meeting; infinite too if the rule fails before it."""
    crossing = meeting_crossing(first_crossing(start, share), share, start.ratio)
    closing = start.speed + start.target_speed * cos(start.aspect)
    straight = np.where(closing > 0, start.range / closing, np.inf)
    curved = np.where(np.isnan(crossing), np.inf, state_at(start, crossing, share).time)
    return np.where(np.abs(sin(start.aspect)) < ON_THE_LINE, straight, curved)


@piecewise
def least_crossing(ratio: Value) -> Value:
    """Return the least first crossing angle that meets from the centre (table 1.11)."""
    k = np.minimum(ratio, 1)
    most = root_sine_integral(np.arccos(k)) - 2 * (1 - k * k) ** 0.75 / k
    found = root(lambda x, goal: invariant(x, 0.0, 1.0) - goal, np.pi / 2, np.pi, most)
    return np.where(np.greater(ratio, 1), 0.0, found)


@piecewise
def local_boundary(
    aspect: Value, target_distance: Value, speed: Value, target_speed: Value, load_limit: Value
) -> Value:
    """Return the share at which the load is at the limit (1.130). Only 0 to 1 lies on the line."""
    from_centre = 2 * speed * target_speed * np.abs(sin(aspect)) / target_distance
    room = STANDARD_GRAVITY * load_limit / from_centre - 1
    spread = np.hypot(cos(aspect), room * sin(aspect))
    return speed / target_speed * room * np.sign(cos(aspect)) / spread


@piecewise
def with_growing_speed(
    heading: Value, first_heading: Value, first_slowness: Value, exponent: Value
) -> tuple[Value, Value]:
    """Follow a pursuer whose speed is a power of y, as the target flies along x (1.131).

    ``first_slowness`` is y times the target's speed, over the target's y times the pursuer's speed.
    An exponent of 2 keeps the first heading, so it has no such form.

    Returns
    -------
    tuple
        At a heading: y as a multiple of the first, and x / y, which the target shares.
    """
    power = (exponent - 1) / (np.asarray(exponent, float) - 2)
    summed = integral(lambda x, p: sin(x) ** (-p - 1), first_heading, heading, power)
    slowness = sin(heading) ** power * (
        first_slowness / sin(first_heading) ** power - power * summed
    )
    linear = sin(heading) / sin(first_heading) * np.exp(-summed / first_slowness)
    growth = (slowness / first_slowness) ** np.divide(1, 1.0 - exponent)
    return np.where(power == 0, linear, growth), (cos(heading) - slowness) / sin(heading)
