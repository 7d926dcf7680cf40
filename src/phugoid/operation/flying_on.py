"""What an aircraft's model gains for a recovery: the hand-over, and canopies that are packed.

The hand-over only starts the recovery's clock. The aircraft flies on, with its controls and engine
as they are, until a canopy pulls or it meets the ground.
"""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np

from phugoid.aircraft import Aircraft, state_values
from phugoid.math import Expression, Value, array, maximum, norm, where
from phugoid.operation.setup import LONGEST_FLIGHT, Recovery
from phugoid.recovery import DRIFT_ABOVE_BEFORE, NOT_YET, AirMotion, declare_packed
from phugoid.world.wind import BaseWind

PREFIX = "recovery."
"""Before the descent's own inputs and results, in the paths of a flight."""
HAND_OVER = "hand_over."
"""Before the keys of ``final``, in the names of the modes that record them at the hand-over."""
LATER_LOAD_FACTOR = "load_factor_after_hand_over"
"""The output that is the load factor from the hand-over on, and zero before."""


def declare_flying_on(
    model: Aircraft, recovery: Recovery, duration: float, glide_is_over: Expression | None
) -> None:
    """Hand over at ``duration``, or when the guard ``glide_is_over`` rises through zero before."""
    began = model.mode(f"{HAND_OVER}time_s", NOT_YET, unit="s")
    record: dict[str, Value] = {f"{HAND_OVER}time_s": model.time}
    symbols: Mapping[str, Any] = {name: model[name] for name in model.quantities}
    for key, value in state_values(symbols).items():
        formula = array(value)
        model.mode(HAND_OVER + key, np.zeros(formula.shape))
        record[HAND_OVER + key] = formula

    guards = {} if glide_is_over is None else {"end_of_glide": glide_is_over}
    latest = model.parameter("duration_s", duration, bounds=(0, LONGEST_FLIGHT))
    guards["end_of_duration"] = model.time - latest
    for name, guard in guards.items():
        model.event(
            name, guard, direction="rising", when=began >= NOT_YET, reset=record, at_start=True
        )

    has_begun = began < NOT_YET
    declare_packed(model, recovery.canopies, _air_motion(model), began, PREFIX)
    overdue = model.time - (began + model.parameter(f"{PREFIX}time_limit_s", recovery.time_limit_s))
    model.event("time_limit", overdue, direction="rising", when=has_begun, then="stop")
    model.output(LATER_LOAD_FACTOR, where(has_begun, model["load_factor"], 0.0))


def declare_drift_above(model: Aircraft, wind: BaseWind) -> None:
    """Add up how far the wind carries the aircraft above its levels, from the hand-over on."""
    if not np.isfinite(wind.extent()).all():
        return
    _, highest = wind.extent(cast(float, model.ground_elevation))  # it is only added to the heights
    altitude = model["altitude"]
    counts = (model[f"{HAND_OVER}time_s"] < NOT_YET) & (altitude > highest)
    drift = model.state(DRIFT_ABOVE_BEFORE, unit="m")
    mean_speed = model.mode("mean_wind_speed", wind._mean_speed(), unit="m/s")
    speed = maximum(norm(model.wind_at(altitude)), mean_speed)  # as for the descent
    model.phases["flight"].set_rates({drift: where(counts, speed, 0.0)})


def _air_motion(model: Aircraft) -> AirMotion:
    altitude = model["altitude"]
    velocity_ned = model["velocity_ned"]
    wind_ned = model.wind_at(altitude, east=model["east"], north=model["north"])

    def east_north_up(ned: Expression) -> Any:
        return array([ned[1], ned[0], -ned[2]])

    air_velocity = east_north_up(velocity_ned - wind_ned)
    if "gust_enu" in model.quantities:
        air_velocity = air_velocity - model["gust_enu"]
    return AirMotion(
        altitude=altitude,
        height=altitude - model.ground_elevation,
        velocity=east_north_up(velocity_ned),
        air_velocity=air_velocity,
        airspeed=model["airspeed"],
        density=model["density"],
        pressure=model["dynamic_pressure"],
        mass=model["mass"],
        path=None,
        falling=None,
    )
