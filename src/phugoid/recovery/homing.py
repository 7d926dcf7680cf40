"""The law by which a gliding canopy steers to its field, in the plane.

Vh and w are its speeds in a straight glide, W is the wind that it believes, û the unit vector into
that wind, h its height above the field, and R the circle's radius. What is left to fly through the
air is q = field − position − W h / w, and the heading that it wants is

    above the final height hf    bearing(q') − 2 atan(R / |q'|),   q' = q − û (Vh hf / w − R)
    below it                     bearing(q + û (2 R − min(0, q·û)))

It turns in proportion to the error of its heading, up to its fastest rate.
"""

import math
from typing import NamedTuple

import numpy as np

from phugoid.math import (
    Array,
    FloatArray,
    Value,
    array,
    atan2,
    cos,
    dot,
    minimum,
    norm,
    radians,
    sign,
    sin,
    sqrt,
    where,
)
from phugoid.model import Model
from phugoid.recovery.sequence import Rig
from phugoid.recovery.setup import DescentSetup
from phugoid.recovery.steering import FieldSteering
from phugoid.schema import once
from phugoid.world.wind import BaseWind, ConstantWind

OUT_OF_REACH = "steering.out_of_reach"
"""The mode that says whether the field was beyond the glide when the canopy was full."""

# A wind below this, in m/s, gives no direction to land in.
_CALM = 0.1
# The believed wind is tabled at heights from this one, in m, that rise in this ratio. Each ends a
# step, and the feedback corrects what lies between.
_LOWEST_LEVEL = 20.0
_LEVEL_RATIO = 2.0
_POINTS_IN_A_MEAN = 100
# At a low gain, the command stops growing at this error of the heading, in rad.
_NEARLY_BEHIND = 0.99 * math.pi


class StraightGlide(NamedTuple):
    """The steady speeds through the air, in m/s."""

    forward: Value
    sink: Value


def straight_glide(
    weight: Value, density: Value, drag_area: Value, lift_area: Value
) -> StraightGlide:
    """Return the speeds at which lift and drag carry a weight, all in SI units."""
    area = sqrt(drag_area**2 + lift_area**2)
    airspeed = sqrt(2 * weight / (density * area))
    return StraightGlide(airspeed * lift_area / area, airspeed * drag_area / area)


def declare_homing(model: Model, descent: DescentSetup, given: DescentSetup, rig: Rig) -> Value:
    """Return the command of turn, from −1 to 1. ``given`` holds the descent's parameters."""
    steering = given.steering
    assert steering is not None
    assert rig.wing is not None
    motion = rig.motion
    glide = rig.wing.glide
    full_area = rig.canopy.all_stages()[-1].area_fraction * rig.canopy.cds_m2
    weight = given.mass_kg * given.gravity_m_s2
    speeds = straight_glide(
        weight, 1.0, full_area + given.body_cds_m2, full_area * glide.glide_ratio
    )
    slope, unit_sink = array(
        once(model, "steering.glide", array([speeds.forward / speeds.sink, speeds.sink]))
    )
    model.output("steering.forward_speed", slope * unit_sink / sqrt(motion.density), unit="m/s")

    assert steering.field_en_m is not None
    field = array(steering.field_en_m)
    elevation = once(model, "steering.field_elevation", motion.surface(field[0], field[1]))
    height = motion.altitude - elevation
    wind, landing_wind = _declare_belief(model, descent, steering, height)
    upwind = array(once(model, "steering.upwind", _into(landing_wind, steering.calm_heading_deg)))
    to_fly = (
        field - model["position"][:2] - wind * (height * sqrt(motion.density) * (1 / unit_sink))
    )
    model.output("steering.miss", norm(field - model["position"][:2]), unit="m")
    rig.at_full[OUT_OF_REACH] = where(norm(to_fly) > slope * height, 1.0, 0.0)
    model.mode(OUT_OF_REACH)

    radius = steering.circle_radius_m
    to_centre = to_fly - upwind * (slope * steering.final_height_m - radius)
    is_final = height < steering.final_height_m
    behind = minimum(where(is_final, dot(to_fly, upwind), 1.0), 0.0)
    wanted = where(is_final, to_fly + upwind * (2 * radius - behind), _circling(to_centre, radius))
    assert glide.turn_rate_deg_s is not None
    return _turn(
        array(wanted), rig.wing.heading, radians(glide.turn_rate_deg_s) / steering.gain_1_s
    )


def _circling(to_centre: Array, radius: Value) -> Array:
    """Turn a vector to the left by 2 atan(radius / its length), and scale it."""
    east, north = to_centre
    along = dot(to_centre, to_centre) - radius**2
    left = 2 * radius * norm(to_centre)
    return array([along * east - left * north, along * north + left * east])


def _turn(wanted: Array, heading: Value, full_error: Value) -> Value:
    """Return the command to turn towards a vector. It is whole from ``full_error`` on, in rad."""
    ahead = wanted[0] * sin(heading) + wanted[1] * cos(heading)
    right = wanted[0] * cos(heading) - wanted[1] * sin(heading)
    error = atan2(right, ahead)
    # So written, the jump of the error from π to −π is a switch, which the engine locates.
    is_whole = error**2 > minimum(full_error, _NEARLY_BEHIND) ** 2
    held = minimum(_NEARLY_BEHIND / full_error, 1.0)
    return where(is_whole, held * sign(where(is_whole, right, 1.0)), error * (1 / full_error))


def _into(wind: Array, calm_heading_deg: Value) -> Array:
    """Return the unit vector into a wind."""
    heading = radians(calm_heading_deg)
    speed = norm(wind)
    is_calm = speed < _CALM
    into = -wind / where(is_calm, 1.0, speed)
    return array(where(is_calm, array([sin(heading), cos(heading)]), into))


def _declare_belief(
    model: Model, descent: DescentSetup, steering: FieldSteering, height: Value
) -> tuple[Array, Array]:
    """Return the believed mean wind below the vehicle, and that below the final height."""
    if steering.wind_en_m_s is not None:
        return array(steering.wind_en_m_s), array(steering.wind_en_m_s)
    assert descent.steering is not None
    wind = (descent.steering.wind or descent.wind).without_error()
    final_height = descent.steering.final_height_m
    landing_wind = model.mode("steering.final_wind", _mean_below(descent, wind, final_height))
    if isinstance(wind, ConstantWind):
        return landing_wind, landing_wind
    # The levels do not depend on the start, so that a sweep or a design may raise that.
    heights = _LOWEST_LEVEL * _LEVEL_RATIO ** np.arange(12)
    means = [_mean_below(descent, wind, top) for top in heights]
    return model.table("steering.mean_wind", heights, means)(height), landing_wind


def _mean_below(descent: DescentSetup, wind: BaseWind, top: float) -> FloatArray:
    """Return east and north of a wind, averaged from the field's ground up to a height."""
    ground = float(descent.surface()(*descent.field_place))
    heights = top * (np.arange(_POINTS_IN_A_MEAN) + 0.5) / _POINTS_IN_A_MEAN
    return np.asarray(wind.at(ground + heights, descent.origin_elevation, heights).mean(axis=0))
