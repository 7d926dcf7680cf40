"""What the builders of the rigid body and of the point mass both declare in an `Aircraft`."""

import dataclasses
import math
from typing import NamedTuple

import casadi
import numpy as np

from phugoid.aircraft.model import Aircraft
from phugoid.aircraft.terms import SURFACES
from phugoid.aircraft.vehicle import Surface
from phugoid.math import (
    Array,
    Expression,
    Value,
    ValueLike,
    array,
    as_expression,
    atan2,
    clip,
    cos,
    norm,
    radians,
    sin,
    where,
)
from phugoid.world.earth import EarthPlace

# The ground is met this far down, so that a launch from it does not end at once.
_GROUND_SLACK = 1e-7
_FLAP_LIMITS_DEG = [-60.0, 60.0]


def direction(heading: Value, climb: Value) -> Array:
    """Return the unit vector, north, east and down, of a heading and a climb angle."""
    return array([cos(climb) * cos(heading), cos(climb) * sin(heading), -sin(climb)])


def substituted(formula: ValueLike, symbol: Expression, value: ValueLike) -> Expression:
    """Put a value in place of an unknown that has been solved for."""
    given = as_expression(formula)
    return Expression(casadi.substitute(given.sx, symbol.sx, as_expression(value).sx), given.shape)


def wind_in_site_axes(model: Aircraft, place: EarthPlace) -> Array:
    """Return the velocity of the air where the vehicle is."""
    wind_ned = model.wind_at(place.altitude, east=place.position[1], north=place.position[0])
    return wind_ned @ place.ned_axes


def starting_velocity(model: Aircraft) -> Array:
    """Return the velocity over the ground, north, east and down, that the start gives."""
    if model.start.airspeed_m_s is None:
        return model["start.velocity_ned_m_s"]
    along = direction(radians(model["start.heading_deg"]), radians(model["start.climb_deg"]))
    return model["start.airspeed_m_s"] * along + model.wind_at(model["start.altitude_m"])


def start_state_at(model: Aircraft, name: str, formula: Value) -> None:
    """Let a state start at another formula of the parameters."""
    quantity = model.quantities[name]
    unknown = np.full(quantity.shape, np.nan)
    model.redeclare(dataclasses.replace(quantity, formula=as_expression(formula), value=unknown))


def set_bounds(model: Aircraft, name: str, low: float, high: float) -> None:
    """Give bounds to a scalar that had to be declared before they were known."""
    quantity = model.quantities[name]
    value = np.asarray(np.clip(quantity.value, low, high))
    model.redeclare(
        dataclasses.replace(quantity, value=value, low=np.array(low), high=np.array(high))
    )


class _Actuator(NamedTuple):
    """What moves a surface or the throttle."""

    travel: tuple[float, float]  # between its stops
    unit: str
    lag: Value | None  # in s; None if it follows at once
    top_rate_deg_s: Value | None


def _throttle_actuator(model: Aircraft) -> _Actuator:
    engine = model.vehicle.engine
    lag = None
    if engine is not None and engine.lag_s is not None:
        lag = model["vehicle.engine.lag_s"]
    return _Actuator((0.0, 1.0), "", lag, None)


def _surface_actuator(model: Aircraft, name: str) -> _Actuator:
    """Declare a surface's numbers. A function of the loads may name surfaces of its own."""
    surface: Surface | None = getattr(model.vehicle, name) if name in SURFACES else None
    if surface is None:
        surface = Surface(limits_deg=_FLAP_LIMITS_DEG) if name == "flap" else Surface()
    low, high = map(math.radians, surface.limits_deg)
    declared = surface.declared(model, f"vehicle.{name}")
    return _Actuator((low, high), "rad", declared.lag_s, declared.rate_deg_s)


def control_setting(model: Aircraft, name: str) -> Expression:
    """Return where a surface or the throttle stands. Its control is declared on first use."""
    setting_name = f"{name}_setting"
    if setting_name in model.quantities:
        return model[setting_name]
    actuator = _throttle_actuator(model) if name == "throttle" else _surface_actuator(model, name)
    low, high = actuator.travel
    rest = float(np.clip(0.0, low, high))
    command = model.control(name, rest, unit=actuator.unit, bounds=actuator.travel)
    least, most = model.parameter(f"travel.{name}", actuator.travel, unit=actuator.unit)
    # Unlike with minimum and maximum, a control right at its stop keeps its whole derivative.
    wanted = where(command < least, least, where(command > most, most, command))
    if actuator.lag is None:
        return model.output(setting_name, wanted, unit=actuator.unit)

    setting = model.state(setting_name, rest, unit=actuator.unit)
    rate: Value = (wanted - setting) / actuator.lag
    if actuator.top_rate_deg_s is not None:
        rate = clip(rate, -radians(actuator.top_rate_deg_s), radians(actuator.top_rate_deg_s))
    model._add_actuator(setting_name, rate)
    return setting


def add_path_outputs(
    model: Aircraft, place: EarthPlace, velocity_ned: Array, air_velocity_ned: Array
) -> None:
    """Declare the outputs that say where the vehicle is and where it is going."""
    latitude, longitude = place.latitude_longitude
    north, east, down = air_velocity_ned
    model.report(
        {
            "altitude": (place.altitude, "m"),
            "north": (place.position[0], "m"),
            "east": (place.position[1], "m"),
            "latitude": (latitude, "rad"),
            "longitude": (longitude, "rad"),
            "velocity_ned": (velocity_ned, "m/s"),
            "gamma": (atan2(-down, norm([north, east])), "rad"),
            "course": (atan2(velocity_ned[1], velocity_ned[0]), "rad"),
        }
    )


def add_ground_event(model: Aircraft) -> None:
    """Let a run stop at the event ``ground``."""
    clearance = model["altitude"] - model.ground_elevation + _GROUND_SLACK
    model.event("ground", clearance, direction="falling", then="stop", at_start=True)
