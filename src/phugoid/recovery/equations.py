"""The descent as a `Model`: a point mass in a flat east-north-up frame.

With v the velocity over the ground, va that through the air, A the sum of the drag areas and M the
apparent mass:  (m + M) dv/dt = m g − (ρ |va| A / 2 + dM/dt) va.
"""

from collections.abc import Iterable

from phugoid.math import Array, Expression, Value, array, cos, dot, norm, radians, sin, where
from phugoid.model import Model
from phugoid.recovery.canopy import AtAltitude
from phugoid.recovery.parameters import with_parameters
from phugoid.recovery.sequence import AirMotion, Rig, is_zero
from phugoid.recovery.setup import DescentSetup
from phugoid.world.atmosphere import STANDARD_GRAVITY


def descent_model(descent: DescentSetup, varied: Iterable[str]) -> Model:
    """See `Descent.model`."""
    model = Model("descent")
    given = with_parameters(descent, model, varied)
    motion = _motion(model, given)
    rigs = {canopy.name: Rig(model, canopy, motion) for canopy in given.canopies}
    for rig in rigs.values():
        rig.add_events(rigs)
    model.event("touchdown", motion.height, direction="falling", then="stop")

    area = given.body_cds_m2 + sum(rig.area for rig in rigs.values())
    apparent_mass = sum(rig.apparent_mass for rig in rigs.values())
    mass_rate = sum(rig.mass_rate for rig in rigs.values())
    gravity = array([0.0, 0.0, -given.gravity_m_s2])
    if is_zero(apparent_mass):
        drag_per_speed = motion.density * motion.airspeed * area * (0.5 / given.mass_kg)
        acceleration = gravity - drag_per_speed * motion.air_velocity
        felt_acceleration = drag_per_speed * motion.airspeed
    else:
        resistance = 0.5 * motion.density * motion.airspeed * area + mass_rate
        force = given.mass_kg * gravity - resistance * motion.air_velocity
        acceleration = force * (1 / (given.mass_kg + apparent_mass))
        felt_acceleration = norm(acceleration - gravity)
    rates: dict[str, Value] = {"position": motion.velocity, "velocity": acceleration}
    if motion.path is not None:
        rates["path"] = motion.airspeed
    for rig in rigs.values():
        rates |= rig.rates
    model.phase("flight", rates)

    model.output("height", motion.height, unit="m")
    model.output("airspeed", motion.airspeed, unit="m/s")
    model.output("load_factor", felt_acceleration * (1 / STANDARD_GRAVITY))
    for rig in rigs.values():
        _add_loads(model, rig, acceleration)
    return model


def _motion(model: Model, given: DescentSetup) -> AirMotion:
    """Declare the states, at their starting values, and the air around the vehicle."""
    surface = given.surface(model)
    air_at = given.atmosphere.declare(model)
    wind_field = given.wind.declare(model)
    elevation: Value = given.ground_elevation_m
    if given.terrain:
        elevation = model.parameter("terrain.origin_elevation", given.origin_elevation)

    if given.position_enu_m is None:
        east, north, above = _in_place_of(given, "east_m", "north_m", "height_agl_m")
        position = model.state("position", [east, north, surface(east, north) + above], unit="m")
    else:
        position = model.state("position", given.position_enu_m, unit="m")
    # The starting values below share these look-ups with the flight, which then has fewer to keep.
    height = position[2] - surface(position[0], position[1])
    wind = wind_field.velocity(position, model.time, ground_elevation=elevation, height=height)
    start_velocity = _start_velocity(given, wind)
    start_height = height if given.height_agl_m is None else given.height_agl_m
    model.mode("start", [position[0], position[1], start_height], unit="m")
    velocity = model.state("velocity", start_velocity, unit="m/s")

    air_velocity = velocity - wind
    density = air_at(position[2]).density
    falling = _past_the_apogee(model, given, velocity)
    airspeed = norm(air_velocity)
    pressure = 0.5 * density * dot(air_velocity, air_velocity)
    laws = {part.law for x in given.canopies for part in (x.extraction, x.inflation)}
    path = model.state("path", unit="m") if laws & {"distance", "fill_distance"} else None
    return AirMotion(
        altitude=position[2],
        height=height,
        velocity=velocity,
        air_velocity=air_velocity,
        airspeed=airspeed,
        density=density,
        pressure=pressure,
        mass=given.mass_kg,
        path=path,
        falling=falling,
    )


def _in_place_of(given: DescentSetup, *keys: str) -> list[Value]:
    """Return the parameters that stand in for a vector of the start. None is missing."""
    return [getattr(given, key) for key in keys]


def _start_velocity(given: DescentSetup, wind: Array) -> Array:
    if given.velocity_enu_m_s is not None:
        return array(given.velocity_enu_m_s)
    airspeed, heading_deg, climb_deg = _in_place_of(
        given, "airspeed_m_s", "heading_deg", "climb_deg"
    )
    heading = radians(heading_deg)
    climb = radians(climb_deg)
    direction = array([cos(climb) * sin(heading), cos(climb) * cos(heading), sin(climb)])
    return array(airspeed * direction + wind)


def _past_the_apogee(model: Model, given: DescentSetup, velocity: Expression) -> Expression | None:
    """Declare the event that arms triggers by altitude, if there are any."""
    triggers = [each for canopy in given.canopies for each in (canopy.trigger, canopy.cut_away)]
    if not any(isinstance(trigger, AtAltitude) for trigger in triggers):
        return None
    falling = model.mode("falling")
    model.event(
        "apogee", velocity[2], direction="falling", reset={falling: 1.0}, once=True, at_start=True
    )
    return falling > 0


def _add_loads(model: Model, rig: Rig, acceleration: Value) -> None:
    canopy = rig.canopy
    motion = rig.motion
    load = motion.pressure * rig.area
    if not is_zero(rig.apparent_mass):
        resistance = 0.5 * motion.density * motion.airspeed * rig.area + rig.mass_rate
        load = norm(resistance * motion.air_velocity + rig.apparent_mass * acceleration)
    model.output(f"{canopy.name}.open_fraction", rig.area / canopy.cds_m2)
    model.output(f"{canopy.name}.load", load, unit="N")
    if rig.stage is not None:
        for number, name in enumerate(canopy.load_names(), start=1):
            model.output(f"{name}.load", where(rig.stage == number, load, 0.0), unit="N")
