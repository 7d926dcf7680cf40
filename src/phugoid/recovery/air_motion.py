"""`AirMotion`: what canopies need to know of the vehicle that carries them."""

from collections.abc import Callable
from dataclasses import dataclass

from phugoid.math import Array, Expression, Value, is_symbolic
from phugoid.world.atmosphere import STANDARD_GRAVITY


@dataclass(frozen=True)
class AirMotion:
    """A vehicle's motion through the air. Vectors are east, north and up."""

    altitude: Value  # above sea level
    height: Value  # over the ground right below
    velocity: Expression  # over the ground
    air_velocity: Expression  # of the vehicle through the air
    airspeed: Value
    density: Value
    pressure: Value  # the dynamic pressure
    mass: Value  # of the vehicle with all its canopies, without the apparent mass
    path: Value | None  # the distance covered through the air, if any law needs it
    # Whether the first apogee is past, if any trigger needs it.
    falling: Expression | None
    mach: Value | None = None
    gravity: Value = STANDARD_GRAVITY
    # The air's velocity at an offset from the vehicle; by default that at the vehicle.
    wind_near: Callable[[Array], Array] | None = None
    # Whether `velocity` is the state of that name, which an ejection can then reset.
    can_recoil: bool = False
    # For a gliding canopy: its first heading in rad, and the ground's elevation by east and north.
    start_heading: Value = 0.0
    surface: Callable[[Value, Value], Value] = lambda east, north: 0.0


def is_zero(value: Value) -> bool:
    """Say whether a number is built into the model as zero."""
    return not is_symbolic(value) and bool(value == 0)
