"""How an approach can end, and the limits at zero range when it ends in a meeting.

The equations are singular at zero range, so runs stop just short of it. The rest is extrapolated
from the model's ``terminal`` outputs: the rate of the line of sight follows a power of the range.
"""

import math
from dataclasses import dataclass
from enum import StrEnum
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from phugoid.display import fields_repr
from phugoid.engine import Snapshot
from phugoid.guidance.relative_motion import wrapped
from phugoid.math import FloatArray
from phugoid.paths import PathAccess
from phugoid.world.atmosphere import STANDARD_GRAVITY

_OneOrMany = TypeVar("_OneOrMany", float, FloatArray)

# A load below this fraction of the terms that it is the difference of is zero.
_ROUND_OFF = 1e-12
# An exponent this close to zero is zero, as for pure pursuit at twice the target's speed.
_ZERO_EXPONENT = 1e-7
# A pursuer that ends with this fraction of its speed across the line of sight is winding round the
# target, not settling.
_WINDING = 0.05
# A path is straight if its curvature times the first range stays below this,
_STRAIGHT_LOAD = 1e-7
# or if even an unstable line of sight is crossed at less than this fraction of the speed.
_STRAIGHT_CROSS_SPEED = 1e-9
# The last turn of the line of sight is extrapolated only if it is smaller than this, in radians.
_LARGEST_LAST_TURN = 0.01


class Outcome(StrEnum):
    """How an approach ended. Each member equals its name in lower case, such as ``"meeting"``.

    Attributes
    ----------
    MEETING
        The range fell to zero.
    NO_MEETING
        The range stopped falling, or the time limit came first.
    UNSATISFIABLE
        At some time, no heading obeyed the rule.
    FAILED
        The integration ran out of steps.
    """

    MEETING = "meeting"
    NO_MEETING = "no_meeting"
    UNSATISFIABLE = "unsatisfiable"
    FAILED = "failed"


@dataclass(frozen=True)
class Meeting(PathAccess, Generic[_OneOrMany]):
    """The limits at zero range. Arrays for a sweep, with NaN where the points do not meet.

    Attributes
    ----------
    time
        Since the start, in s.
    position
        ``[x, y]``, in m. Shape (2,), or (samples, 2).
    aspect
        In rad: 0 when the target moves straight at the pursuer. NaN if the pursuer is still turning
        hard, as when it winds round the target.
    heading
        Of the pursuer, in rad. NaN where the aspect is.
    closing_speed
        The rate at which the range falls, in m/s. NaN where the aspect is.
    sight_rate
        Of the line of sight, in rad/s. Infinite if it grows without bound, as are the next two.
    load_factor
        The pursuer's lateral acceleration over g.
    curvature
        Of the pursuer's path, in 1/m.
    """

    time: _OneOrMany
    position: FloatArray
    aspect: _OneOrMany
    heading: _OneOrMany
    closing_speed: _OneOrMany
    sight_rate: _OneOrMany
    load_factor: _OneOrMany
    curvature: _OneOrMany

    __repr__ = fields_repr


def one_meeting(meetings: Meeting[FloatArray], sample: int) -> Meeting[float]:
    """Return the meeting of one sample of a sweep."""
    return Meeting(
        time=float(meetings.time[sample]),
        position=meetings.position[sample],
        aspect=float(meetings.aspect[sample]),
        heading=float(meetings.heading[sample]),
        closing_speed=float(meetings.closing_speed[sample]),
        sight_rate=float(meetings.sight_rate[sample]),
        load_factor=float(meetings.load_factor[sample]),
        curvature=float(meetings.curvature[sample]),
    )


def is_straight(final: Snapshot, peak_load: FloatArray) -> NDArray[np.bool_]:
    """Say which paths turn by no more than round-off, from the ends of their runs."""
    natural_load = final["speed"] ** 2 / (STANDARD_GRAVITY * final["first_range"])
    cross_speed = abs(final["range"] * final["sight_rate"]) / final["speed"]
    is_unstable = final["terminal.exponent"] < -1 - _ZERO_EXPONENT
    never_grew = is_unstable & (cross_speed < _STRAIGHT_CROSS_SPEED)
    return np.asarray((peak_load < _STRAIGHT_LOAD * natural_load) | never_grew)


def extrapolate_meetings(
    final: Snapshot, met: NDArray[np.bool_], straight: NDArray[np.bool_]
) -> Meeting[FloatArray]:
    """Extrapolate from the ends of the runs to zero range. Cases not chosen may divide by zero."""
    speed = final["speed"]
    exponent = final["terminal.exponent"]
    closing_speed = -final["range_rate"]
    time_left = final["range"] / closing_speed
    winds = abs(final["range"] * final["sight_rate"]) > _WINDING * speed

    sight_rate = _last_sight_rate(final, straight, winds)
    load_factor = _last_load_factor(final, straight, sight_rate)
    position = _last_position(final, time_left, winds)

    sight_turn = np.where(straight, 0.0, time_left * final["sight_rate"] / (exponent + 1))
    heading_turn = sight_turn * final["terminal.load_gain"] * STANDARD_GRAVITY / speed
    direction_settles = straight | ((exponent > -1) & (abs(sight_turn) < _LARGEST_LAST_TURN))
    has_direction = met & direction_settles
    aspect = np.asarray(wrapped(final["aspect"] + sight_turn))
    heading = np.asarray(wrapped(final["heading"] + heading_turn))
    return Meeting(
        time=np.where(met, final.time + time_left, math.nan),
        position=np.where(met, position.T, math.nan).T,
        aspect=np.where(has_direction, aspect, math.nan),
        heading=np.where(has_direction, heading, math.nan),
        closing_speed=np.where(has_direction, closing_speed, math.nan),
        sight_rate=np.where(met, sight_rate, math.nan),
        load_factor=np.where(met, load_factor, math.nan),
        curvature=np.where(met, load_factor * STANDARD_GRAVITY / speed**2, math.nan),
    )


def _last_sight_rate(
    final: Snapshot, straight: NDArray[np.bool_], winds: NDArray[np.bool_]
) -> FloatArray:
    rate = final["sight_rate"]
    exponent = final["terminal.exponent"]
    forcing = final["terminal.forcing"]
    closing_speed = -final["range_rate"]
    # At an exponent of zero the rate stays as it is, unless a forcing adds a logarithm.
    is_unforced = abs(forcing) <= _ZERO_EXPONENT * abs(closing_speed * rate)
    stays = (abs(exponent) < _ZERO_EXPONENT) & is_unforced
    settles = (exponent >= _ZERO_EXPONENT) & ~winds
    return np.select(
        [straight & ~settles, stays, settles],
        [0, rate, forcing / (exponent * closing_speed)],
        default=np.copysign(math.inf, rate),
    )


def _last_load_factor(
    final: Snapshot, straight: NDArray[np.bool_], last_sight_rate: FloatArray
) -> FloatArray:
    """Replace the part of the load that is due to the rate of the line of sight by its limit."""
    gain = final["terminal.load_gain"]
    part_at_the_end = gain * final["sight_rate"]
    part_in_the_limit = np.where(gain == 0, 0.0, gain * last_sight_rate)
    load = np.where(straight, 0.0, abs(final["lateral_load"] - part_at_the_end + part_in_the_limit))
    load[load < _ROUND_OFF * abs(part_at_the_end)] = 0.0
    return load


def _last_position(final: Snapshot, time_left: FloatArray, winds: NDArray[np.bool_]) -> FloatArray:
    """Move the target on for the time that is left. The model of a map has no positions."""
    if "position" not in final:
        return np.full((len(time_left), 2), math.nan)
    heading = final["target_heading"]
    direction = np.column_stack([np.cos(heading), np.sin(heading)])
    distance = np.where(winds, 0.0, time_left * final["target_speed"])
    return np.asarray(final["target_position"] + distance[:, None] * direction)
