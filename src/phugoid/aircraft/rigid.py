"""The rigid body: six degrees of freedom, with a quaternion for attitude."""

import casadi
import numpy as np

from phugoid.aircraft.loads import BREATH, Airflow, Loads, gather_loads, replaced
from phugoid.aircraft.model import Aircraft, Start
from phugoid.aircraft.vehicle import Vehicle, inertia_tensor
from phugoid.errors import ModelError
from phugoid.math import (
    Expression,
    Value,
    array,
    as_expression,
    atan2,
    concatenate,
    cross,
    dot,
    jacobian,
    norm,
    radians,
    sqrt,
)
from phugoid.schema import once
from phugoid.world import rotations
from phugoid.world.atmosphere import STANDARD_GRAVITY, Atmosphere
from phugoid.world.earth import Earth
from phugoid.world.wind import BaseWind

# The quaternion's length is drawn back to one at this share of the rate at which it turns.
_RESTORING_GAIN = 0.25


def rigid_body(
    vehicle: Vehicle,
    *,
    start: Start | None = None,
    earth: Earth | None = None,
    atmosphere: Atmosphere | None = None,
    wind: BaseWind | None = None,
    ground_elevation_m: float = 0.0,
) -> Aircraft:
    """Build the model of a rigid vehicle of constant mass. It stops at the event ``ground``.

    By default the Earth is the rotating WGS-84 ellipsoid, and the air is standard and still.

    Returns
    -------
    Aircraft
        States: ``position``, ``velocity`` and ``quaternion``, in the north, east and down axes of
        the point at sea level below the start; ``body_rates``, relative to inertial space.
        Controls: those of ``elevator``, ``aileron``, ``rudder``, ``flap`` and ``throttle`` that
        the vehicle uses, each with its actual position, as ``elevator_setting``. Outputs, in SI
        units and radians: ``airspeed``, ``alpha``, ``beta``, ``mach``, ``dynamic_pressure``,
        ``density``; ``psi``, ``theta``, ``phi``; ``p``, ``q``, ``r``, relative to the Earth;
        ``altitude``, ``latitude``, ``longitude``, ``north``, ``east``, ``velocity_ned``,
        ``course``; ``gamma``, through the air; ``load_factor``, along body -z in standard g;
        ``thrust``, ``aero_force`` and ``aero_moment``. A reset of the mode ``engine_running`` to
        zero stops the engine.
    """
    surroundings = (earth or Earth(), atmosphere, wind, ground_elevation_m)
    model = Aircraft("rigid_body", vehicle, start, *surroundings)
    inertia = inertia_tensor(model.vehicle.needs("inertia_kg_m2", "for a rigid body"))
    inverse = once(model, "vehicle.inverse_inertia", _inverse(inertia))
    position, velocity, quaternion, body_rates = _declare_states(model)

    place, to_site = model.site.place(position), rotations.to_matrix(quaternion)
    wind_velocity = model.wind_at(place.altitude) @ place.ned_axes
    air_velocity = (velocity - wind_velocity) @ to_site + np.array([BREATH, 0.0, 0.0])
    turning = body_rates - model.site.spin @ to_site
    flow = _airflow(model, place.altitude, air_velocity, turning)
    loads = gather_loads(flow)
    force, moment = _aerodynamics(flow, loads, air_velocity)
    thrust, engine_moment, thrust_size = loads.delivered(model)

    free_fall, mass = place.free_fall(velocity), model.vehicle.mass_kg
    if casadi.depends_on(as_expression([force, moment]).sx, flow.alpha_rate.sx):
        wind_rate = jacobian(wind_velocity, position) @ velocity
        others = (free_fall - wind_rate) @ to_site - cross(turning, air_velocity) + thrust / mass
        force, moment = _with_alpha_rate(flow, loads, air_velocity, others, force, moment)
    felt = (force + thrust) / mass
    acceleration = to_site @ felt + free_fall
    restoring = _RESTORING_GAIN * norm(turning) * (1 - dot(quaternion, quaternion))
    gyroscopic = cross(body_rates, inertia @ body_rates)
    rates = {
        "position": velocity,
        "velocity": acceleration,
        "quaternion": rotations.quaternion_rate(quaternion, turning) + restoring * quaternion,
        "body_rates": inverse @ (moment + engine_moment - gyroscopic),
    }
    model.phase("flight", rates | model.lagging)

    flow.report()
    to_ned = place.ned_axes
    model.report_path(place, to_ned @ velocity, to_ned @ (velocity - wind_velocity))
    level = model.earth.shape == "flat"
    angles = rotations.to_euler(quaternion if level else rotations.from_matrix(to_ned @ to_site))
    model.report(
        {name: (angle, "rad") for name, angle in zip(("psi", "theta", "phi"), angles, strict=True)}
        | {name: (rate, "rad/s") for name, rate in zip("pqr", turning, strict=True)}
        | {"load_factor": (-felt[2] / STANDARD_GRAVITY, ""), "thrust": (thrust_size, "N")}
        | {"aero_force": (force, "N"), "aero_moment": (moment, "N m")}
    )
    model.end_at_the_ground()
    model.coordinates = ("airspeed", "alpha", "q", "theta", "beta", "p", "r", "phi", "altitude")
    model.held = (model["psi"], model["north"], model["east"], dot(quaternion, quaternion))
    model.states_at = _states_at
    transport = model.site.transport_rate(place.altitude, velocity)
    model.acceleration_ned = acceleration - cross(transport, velocity)
    return model


def _states_at(
    altitude: Value, velocity_ned: Value, attitude: Value, body_rates: Value
) -> dict[str, Value]:
    return {
        "position": array([0.0, 0.0, -altitude]),
        "velocity": array(velocity_ned),
        "quaternion": rotations.from_euler(attitude),
        "body_rates": array(body_rates),
    }


def _declare_states(model: Aircraft) -> list[Expression]:
    start = model.start
    along_the_path = [start.heading_deg, start.climb_deg, 0.0]
    attitude = radians(along_the_path if start.attitude_deg is None else start.attitude_deg)
    values = _states_at(
        start.altitude_m, model.starting_velocity(), attitude, radians(start.body_rates_deg_s)
    )
    units = ("m", "m/s", "", "rad/s")
    return [model.state(x, values[x], unit=unit) for x, unit in zip(values, units, strict=True)]


def _airflow(model: Aircraft, altitude: Value, air_velocity: Value, turning: Value) -> Airflow:
    air, (u, v, w), (p, q, r) = model.air_at(altitude), air_velocity, turning
    airspeed = sqrt(u * u + w * w + v * v)
    alpha, beta = atan2(w, u), atan2(v, sqrt(u * u + w * w))
    unknown = Expression(casadi.SX.sym("alpha_rate"))
    mach = airspeed / air.speed_of_sound
    return Airflow(model, altitude, airspeed, mach, air.density, alpha, beta, p, q, r, unknown)


def _aerodynamics(flow: Airflow, loads: Loads, air_velocity: Value) -> tuple[Value, Value]:
    """Return the force, and the moment about the centre of mass, in body axes."""
    vehicle, given = flow.model.vehicle, loads.coefficients
    if not given:
        return np.zeros(3), np.zeros(3)
    lift, drag, x, y, z = (given.get(name, 0.0) for name in ("CL", "CD", "CX", "CY", "CZ"))
    u, v, w = air_velocity
    in_plane = sqrt(u * u + w * w)
    steady_lift = replaced(lift + (x * w - z * u) / in_plane, flow.alpha_rate, 0.0)
    drag = drag + loads.induced * steady_lift**2
    # Published side-force derivatives are the whole force along y, with the share of drag in it.
    against = array([u, 0.0 if loads.has_side_force else v, w]) * (drag / flow.airspeed)
    scale = flow.dynamic_pressure * vehicle.needs("area_m2", "for aerodynamic coefficients")
    force = scale * (array([x, y, z]) + array([w, 0.0, -u]) * (lift / in_plane) - against)
    moment = scale * array(
        [
            given[name] * vehicle.needs(length, f"for {name}") if name in given else 0.0
            for name, length in (("Cl", "span_m"), ("Cm", "chord_m"), ("Cn", "span_m"))
        ]
    )
    if vehicle.centre_of_mass_m is not None:
        moment = moment - cross(vehicle.centre_of_mass_m, force)
    return force, moment


def _with_alpha_rate(
    flow: Airflow, loads: Loads, air_velocity: Value, others: Value, force: Value, moment: Value
) -> tuple[Value, Value]:
    """Solve for the rate of alpha, on which the force that causes it depends.

    ``others`` is the rest of the rate of change of ``air_velocity``.
    """
    unknown, (u, _, w) = flow.alpha_rate, air_velocity
    across = [loads.coefficients.get(name, 0.0) for name in ("CL", "CX", "CZ")]
    if casadi.depends_on(jacobian(across, unknown).sx, unknown.sx):
        raise ModelError("CL, CX and CZ must be straight-line functions of alpha_rate.")
    change = others + force / flow.model.vehicle.mass_kg
    implied = (u * change[2] - w * change[0]) / (u * u + w * w)
    at_zero, slope = replaced([implied, jacobian(implied, unknown)], unknown, 0.0)
    both = replaced(concatenate([force, moment]), unknown, at_zero / (1 - slope))
    return both[:3], both[3:]


def _inverse(matrix: Value) -> Value:
    """Invert a symmetric 3 by 3 matrix by its cofactors."""
    first, second, third = matrix
    cofactors = array([cross(second, third), cross(third, first), cross(first, second)])
    return cofactors / dot(first, cofactors[0])
