"""Finds the flights for which a loose tolerance or a flat Earth is not good enough.

The tests read only what a run leaves anyway, since one more guard would cost every flight 2 %.
"""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from phugoid.dispersion import Mask
from phugoid.engine import Runs
from phugoid.math import FloatArray
from phugoid.recovery.motion import round_earth_origin
from phugoid.recovery.setup import DescentSetup
from phugoid.recovery.timeline import canopy_flags, event_records
from phugoid.world.curvature import remoteness

# A climb above this slope and rate (m/s) may all but stop at its apogee. The airspeed has a corner
# there, which error estimates miss; and a fill time n D / V magnifies what they miss.
_STEEP_SLOPE = np.tan(np.radians(30))
_LEAST_CLIMB_RATE = 1.0
# The tolerance is relative, so errors grow with the height and with the fall in a step. This bound
# on their product, in m², is reached from about 2 km; from higher if wind levels cut steps short.
_MOST_HEIGHT_TIMES_FALL = 1.25e5
_MOST_DRIFT = 20e3
# Little drag damps a glide, so its errors add up if it lasts longer than this, in s.
_LONG_GLIDE = 10.0
# The same for a gliding canopy, which may circle all that time.
_LONG_CANOPY_GLIDE = 120.0
# A riser with less damping rings on through the opening, and the errors of its phase add up.
_LITTLE_DAMPING = 0.05
# A vehicle that meets the ground at a higher load factor is still braking from an opening.
_STEADY_LOAD_FACTOR = 1.2
# Where two tolerances differ by more than this, in m and as a ratio, the tighter may be off too.
_MOST_MISS = 1.0
_MOST_LOAD_CHANGE = 0.01
# A flight may go out and come back at this speed, in m/s. Twice as much would still do no harm.
_WANDERING_SPEED = 15.0
# By that measure a usual descent reaches this many times its height. A wrong guess costs only time.
_USUAL_REACH = 2.5


def is_delicate(descent: DescentSetup, runs: Runs) -> Mask:
    """Say which flights may miss the stated accuracy at a loose tolerance."""
    final = runs.final
    eastward, northward, upward = final["start_air_velocity"].T
    if descent.glide_ratio is not None:  # a dive turns into a climb
        upward = abs(upward)
    is_steep = upward > np.maximum(_STEEP_SLOPE * _length(eastward, northward), _LEAST_CLIMB_RATE)
    is_high = final["start[2]"] ** 2 > _MOST_HEIGHT_TIMES_FALL * runs.steps
    is_far = _length(final["position[0]"], final["position[1]"]) > _MOST_DRIFT
    events = event_records(descent.canopies, runs)
    found = is_steep | is_high | is_far | _ends_while_opening(descent, runs, events)
    found |= any(x.riser and x.riser.damping_ratio < _LITTLE_DAMPING for x in descent.canopies)
    if descent.gliding_canopy:
        found |= runs.end_time > _LONG_CANOPY_GLIDE
    if descent.glide_ratio is not None:
        pulls = [events[f"{canopy.name}.line_stretch"]["time_s"] for canopy in descent.canopies]
        found |= np.fmin.reduce([runs.end_time, *pulls]) > _LONG_GLIDE
    return np.asarray(found)


def _ends_while_opening(descent: DescentSetup, runs: Runs, events: dict[str, Any]) -> Mask:
    """The loads and the speed are then changing fast, so a small error in the time shows."""
    flags = canopy_flags(descent.canopies, events, runs.stopped)
    masks = [mask for flag, mask in flags.items() if flag.code.endswith(".not_full")]
    if not any(canopy.swing or canopy.glide for canopy in descent.canopies):  # nor is that steady
        masks.append(runs.final["load_factor"] > _STEADY_LOAD_FACTOR)
    return np.asarray(np.any(masks, axis=0))


def is_unsettled(before: Runs, after: Runs, loads: Iterable[str]) -> Mask:
    """Say which flights a tighter tolerance has changed by much."""
    east, north, _ = (after.final["position"] - before.final["position"]).T
    changed = _length(east, north) > _MOST_MISS
    for name in loads:
        peak = after.maximum(name).value
        changed |= abs(peak - before.maximum(name).value) > _MOST_LOAD_CHANGE * peak
    return changed


def stays_on_flat_earth(descent: DescentSetup) -> bool:
    """Say whether a descent over the round Earth is likely to stay where that counts as flat."""
    origin = round_earth_origin(descent)
    if origin is None or descent._roams:
        return False
    east = descent.east_m or 0.0
    north = descent.north_m or 0.0
    height = descent.height_agl_m or 0.0
    if descent.position_enu_m:
        east, north, altitude = descent.position_enu_m
        height = altitude - descent.origin_elevation
    farthest = math.hypot(east, north) + _USUAL_REACH * height
    return bool(remoteness(origin, farthest**2, height) < 1)


def may_be_remote(descent: DescentSetup, runs: Runs) -> Mask:
    """Say which flights may have been where the Earth no longer counts as flat."""
    origin = round_earth_origin(descent)
    assert origin is not None
    east, north, height = runs.final["start"].T
    start = _length(east, north)
    end = _length(runs.final["position[0]"], runs.final["position[1]"])
    out_and_back = (start + end + _WANDERING_SPEED * runs.end_time) / 2
    farthest = np.max([start, end, out_and_back], axis=0)  # a glide is faster than that
    return np.asarray(remoteness(origin, farthest**2, height) > 1)


def _length(east: FloatArray, north: FloatArray) -> FloatArray:
    return np.asarray(np.sqrt(east * east + north * north))  # several times faster than hypot
