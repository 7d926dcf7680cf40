"""The states of a descent at its start, and the air around the vehicle."""

from phugoid.math import (
    Array,
    Expression,
    Value,
    array,
    atan2,
    cos,
    dot,
    is_symbolic,
    norm,
    radians,
    sin,
)
from phugoid.model import Model
from phugoid.recovery.air_motion import AirMotion
from phugoid.recovery.canopy import Canopy
from phugoid.recovery.setup import DescentSetup
from phugoid.world.curvature import MapOrigin, map_origin, map_velocity
from phugoid.world.triggers import declare_falling
from phugoid.world.wind import MovingAir


def declare_motion(
    model: Model, descent: DescentSetup, given: DescentSetup
) -> tuple[AirMotion, MovingAir]:
    """Declare the states, at their starting values, and the air around the vehicle.

    ``given`` is the descent with the model's parameters in place of its numbers.
    """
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
    is_level = not (given.terrain or is_symbolic(given.ground_slope))
    moving_air = MovingAir(
        model,
        position,
        wind=given.wind,
        turbulence=given.turbulence,
        gusts=given.gusts,
        ground_elevation=elevation,
        height=None if is_level else height,
        flies_level=descent._flies_level,
        fall=descent.start_height,
        field=wind_field,
    )
    wind = moving_air.velocity
    start_velocity = _start_velocity(given, wind)
    start_height = height if given.height_agl_m is None else given.height_agl_m
    model.mode("start", [position[0], position[1], start_height], unit="m")
    if given.contact and not given.terrain:
        model.mode("slope", given.ground_slope)
    velocity = model.state("velocity", start_velocity, unit="m/s")

    air_velocity = velocity - wind
    model.output("wind_speed", norm(moving_air.mean), unit="m/s")
    model.mode("start_air_velocity", air_velocity, unit="m/s")
    air = air_at(position[2])
    density = air.density
    falling = past_the_apogee(model, given.canopies, velocity)
    airspeed = norm(air_velocity)
    pressure = 0.5 * density * dot(air_velocity, air_velocity)
    fixed = [canopy for canopy in given.canopies if canopy.riser is None]
    laws = {part.law for x in fixed for part in (x.extraction, x.inflation)}
    path = model.state("path", unit="m") if laws & {"distance", "fill_distance"} else None
    start_heading: Value = atan2(air_velocity[0], air_velocity[1])
    if given.heading_deg is not None:  # it holds in a vertical fall too
        start_heading = radians(given.heading_deg)

    def wind_near(offset: Array) -> Array:
        """In a boundary layer, a canopy meets a stronger wind than the vehicle below it."""
        mean = wind_field.velocity(
            position + offset, model.time, ground_elevation=elevation, height=height + offset[2]
        )
        return array(mean + moving_air.disturbance)

    motion = AirMotion(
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
        mach=airspeed / air.speed_of_sound,
        gravity=given.gravity_m_s2,
        wind_near=wind_near,
        can_recoil=True,
        start_heading=start_heading,
        surface=surface,
    )
    return motion, moving_air


def round_earth_origin(descent: DescentSetup) -> MapOrigin | None:
    """Return None if the Earth is flat: without an origin, or at a pole, which has no north."""
    origin = descent.origin_lat_lon_deg
    return map_origin(origin[0]) if origin and abs(origin[0]) < 90 else None


def origin_elevation(model: Model, descent: DescentSetup) -> Value:
    """Return the parameter that holds the ground's elevation at the origin."""
    return model["terrain.origin_elevation" if descent.terrain else "ground_elevation_m"]


def position_rate(model: Model, given: DescentSetup) -> Value:
    """Return the rate of ``position``, whose east and north are those of the origin's map."""
    origin = round_earth_origin(given)
    if origin is None:
        return model["velocity"]
    # As parameters, so that one compiled model serves every site.
    origin = MapOrigin(*model.parameter("map_origin", array(list(origin))))
    east, north, altitude = model["position"]
    height = altitude - origin_elevation(model, given)
    return map_velocity(origin, east, north, height, model["velocity"])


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


def past_the_apogee(
    model: Model, canopies: list[Canopy], velocity: Expression
) -> Expression | None:
    """Declare the event that arms triggers by altitude, if there are any."""
    triggers = [each for canopy in canopies for each in (canopy.trigger, canopy.cut_away)]
    return declare_falling(model, triggers, velocity[2])
