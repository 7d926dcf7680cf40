"""The rigid body: six degrees of freedom, with a quaternion for attitude."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import casadi
import numpy as np

from phugoid.aircraft.airflow import RESTING_AIRSPEED, Airflow, add_air_data_outputs
from phugoid.aircraft.declarations import (
    add_ground_event,
    add_path_outputs,
    starting_velocity,
    substituted,
)
from phugoid.aircraft.loads import VehicleLoads, delivered_thrust, gather_loads
from phugoid.aircraft.local_air import LocalAir
from phugoid.aircraft.model import GUST_INPUTS, Aircraft
from phugoid.aircraft.start import Start
from phugoid.aircraft.vehicle import Vehicle, inertia_tensor, required
from phugoid.errors import ModelError
from phugoid.math import (
    Array,
    Expression,
    Value,
    array,
    as_expression,
    atan2,
    concatenate,
    cross,
    dot,
    jacobian,
    radians,
    sqrt,
)
from phugoid.schema import once
from phugoid.world import rotations
from phugoid.world.atmosphere import STANDARD_GRAVITY, Atmosphere
from phugoid.world.earth import Earth, EarthPlace
from phugoid.world.wind import BaseWind, Gust, Turbulence

# The quaternion's length is drawn back to one at this fraction of the rate at which it turns.
_RESTORING_GAIN = 0.25
# In rad/s. It rounds off that rate's corner at zero, so that straight flight is no singular point.
_LEAST_TURN_RATE = 1e-11


class _GustInputs(NamedTuple):
    """The air's motion in body axes that a linear model takes as inputs; otherwise zeros."""

    velocity: Array
    turning: Array
    acceleration: Array  # the rate of `velocity`


class _BodyMotion(NamedTuple):
    """The states of a rigid body, and what follows from them alone."""

    position: Expression  # in site axes
    velocity: Expression  # over the ground, in site axes
    quaternion: Expression  # from body axes to site axes
    body_rates: Expression  # relative to inertial space
    place: EarthPlace
    body_to_site: Array  # the matrix of the quaternion
    air: LocalAir
    gust: _GustInputs
    air_velocity: Array  # of the body through the air, in body axes
    turning: Array  # the body rates relative to the Earth
    air_turning: Array  # the same relative to the air


class _AeroLoad(NamedTuple):
    """What the air does to the body, in body axes."""

    force: Array
    moment: Array  # about the centre of mass


def rigid_body(
    vehicle: Vehicle,
    *,
    start: Start | None = None,
    earth: Earth | None = None,
    atmosphere: Atmosphere | None = None,
    wind: BaseWind | None = None,
    turbulence: Turbulence | bool | None = None,
    gusts: Sequence[Gust] = (),
    ground_elevation_m: float = 0.0,
    gust_inputs: bool = False,
) -> Aircraft:
    """Build the model of a rigid vehicle of constant mass. It stops at the event ``ground``.

    Parameters
    ----------
    vehicle
        It needs ``inertia_kg_m2``.
    start
        By default at rest at sea level, at latitude and longitude 0. A trim finds the motion, and
        takes only the place from here.
    earth
        By default the rotating WGS-84 ellipsoid.
    atmosphere
        By default the standard one.
    wind
        One of `phugoid.world.wind`; by default none. It is taken at the centre of mass.
    turbulence
        A `Turbulence`, or True for the usual one. By default there is some if the wind has a
        ``gust_m_s``; False gives none. A run meets it only with a ``turbulence.seed``. It also
        rolls, pitches and yaws a vehicle that has a ``span_m``.
    gusts
        Any number of `Gust`.
    ground_elevation_m
        Of the level ground, above sea level.
    gust_inputs
        Declare the parameters ``gust_u`` and so on; see `phugoid.stability.linearize`. That offers
        them anyway, unless the model is extended or it is given formulas, such as a feedback.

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
        zero stops the engine. Turbulence or gusts add the outputs ``gust_enu`` and ``gust_rates``.

    Raises
    ------
    InputError
        If the vehicle lacks its inertia, or a size that one of its terms needs.

    Examples
    --------
    A body without aerodynamics falls 80 m in √(2 × 80 / 10) = 4 s:

    >>> from phugoid import simulate
    >>> from phugoid.aircraft import Earth, Start, Vehicle
    >>> brick = Vehicle(mass_kg=2, inertia_kg_m2=[0.003, 0.008, 0.01])
    >>> earth = Earth(shape="flat", gravity_m_s2=10)
    >>> model = rigid_body(brick, start=Start(altitude_m=80), earth=earth)
    >>> round(simulate(model, until=10, method="dopri5").end_time, 6)
    4.0
    """
    blank = partial(
        Aircraft,
        "rigid_body",
        vehicle,
        start=start,
        earth=earth or Earth(),
        atmosphere=atmosphere,
        wind=wind,
        turbulence=turbulence,
        gusts=gusts,
        ground_elevation_m=ground_elevation_m,
    )
    return _declared(blank, gust_inputs=gust_inputs)


def _declared(blank: Callable[[], Aircraft], *, gust_inputs: bool) -> Aircraft:
    """Make an `Aircraft` that has only its parameters, and declare all the rest."""
    model = blank()
    if gust_inputs:
        for name, unit in GUST_INPUTS.items():
            model.parameter(name, 0.0, unit=unit)
    _declare_equations(model)
    add_ground_event(model)
    quaternion = model["quaternion"]
    model.coordinates = ("airspeed", "alpha", "q", "theta", "beta", "p", "r", "phi", "altitude")
    model.held = (model["psi"], model["north"], model["east"], quaternion @ quaternion)
    model._with_gust_inputs = partial(_declared, blank, gust_inputs=True)
    return model


def _declare_equations(model: Aircraft) -> None:
    inertia = inertia_tensor(required(model.vehicle, "inertia_kg_m2", "for a rigid body"))
    inverse_inertia = array(once(model, "vehicle.inverse_inertia", _inverse(inertia)))
    motion = _declare_motion(model)
    flow = _airflow(model, motion)
    loads = gather_loads(flow)
    aero = _aerodynamics(flow, loads, motion.air_velocity)
    thrust = delivered_thrust(model, loads)
    free_fall = motion.place.free_fall(motion.velocity)
    mass = model["vehicle.mass_kg"]
    if casadi.depends_on(as_expression(list(aero)).sx, as_expression(flow.alpha_rate).sx):
        other_rate = _air_velocity_rate(motion, free_fall) + thrust.force / mass
        aero = _with_alpha_rate(flow, loads, aero, motion.air_velocity, other_rate)

    specific_force = (aero.force + thrust.force) / mass
    acceleration = motion.body_to_site @ specific_force + free_fall
    quaternion = motion.quaternion
    turn_rate = sqrt(dot(motion.turning, motion.turning) + _LEAST_TURN_RATE**2)
    restoring = _RESTORING_GAIN * turn_rate * (1 - dot(quaternion, quaternion))
    gyroscopic = cross(motion.body_rates, inertia @ motion.body_rates)
    rates = {
        "position": motion.velocity,
        "velocity": acceleration,
        "quaternion": rotations.quaternion_rate(quaternion, motion.turning)
        + restoring * quaternion,
        "body_rates": inverse_inertia @ (aero.moment + thrust.moment - gyroscopic),
    }
    model.phase("flight", {**rates, **model.lagging, **motion.air.rates})

    add_air_data_outputs(flow)
    _add_motion_outputs(model, motion)
    model.report(
        {
            "load_factor": (-specific_force[2] / STANDARD_GRAVITY, ""),
            "thrust": (thrust.size, "N"),
            "aero_force": (aero.force, "N"),
            "aero_moment": (aero.moment, "N m"),
        }
    )
    transport = model.site.transport_rate(motion.place.altitude, motion.velocity)
    model._complete(acceleration - cross(transport, motion.velocity))


def _declare_motion(model: Aircraft) -> _BodyMotion:
    if model.start.attitude_deg is None:  # the nose points along the path
        attitude_deg = array([model["start.heading_deg"], model["start.climb_deg"], 0.0])
    else:
        attitude_deg = model["start.attitude_deg"]
    first = model.states_at(
        model["start.altitude_m"],
        starting_velocity(model),
        radians(attitude_deg),
        radians(model["start.body_rates_deg_s"]),
    )
    position = model.state("position", first["position"], unit="m")
    place = model.site.place(position)
    air = LocalAir(model, place, first["velocity"])
    quaternion = model.state("quaternion", first["quaternion"])
    body_rates = model.state("body_rates", first["body_rates"], unit="rad/s")

    body_to_site = array(rotations.to_matrix(quaternion))
    gust = _gust_inputs(model)
    air_velocity = (air.velocity - air.wind) @ body_to_site - gust.velocity
    turning = body_rates - model.site.spin @ body_to_site
    return _BodyMotion(
        position=position,
        velocity=air.velocity,
        quaternion=quaternion,
        body_rates=body_rates,
        place=place,
        body_to_site=body_to_site,
        air=air,
        gust=gust,
        air_velocity=air_velocity + np.array([RESTING_AIRSPEED, 0.0, 0.0]),
        turning=turning,
        air_turning=turning - air.declare_turning(body_to_site) - gust.turning,
    )


def _gust_inputs(model: Aircraft) -> _GustInputs:
    u, v, w, p, q, r, u_rate, w_rate = (
        model[name] if name in model.quantities else 0.0 for name in GUST_INPUTS
    )
    return _GustInputs(array([u, v, w]), array([p, q, r]), array([u_rate, 0.0, w_rate]))


def _add_motion_outputs(model: Aircraft, motion: _BodyMotion) -> None:
    site_to_ned = motion.place.ned_axes
    velocity_ned = site_to_ned @ motion.velocity
    wind = motion.air.wind + motion.body_to_site @ motion.gust.velocity
    air_velocity_ned = site_to_ned @ (motion.velocity - wind)
    add_path_outputs(model, motion.place, velocity_ned, air_velocity_ned)

    q_body_to_ned: Value = motion.quaternion
    if model.earth.shape != "flat":
        q_body_to_ned = rotations.from_matrix(site_to_ned @ motion.body_to_site)
    psi, theta, phi = array(rotations.to_euler(q_body_to_ned))
    p, q, r = motion.turning
    model.report({"psi": (psi, "rad"), "theta": (theta, "rad"), "phi": (phi, "rad")})
    model.report({"p": (p, "rad/s"), "q": (q, "rad/s"), "r": (r, "rad/s")})


def _airflow(model: Aircraft, motion: _BodyMotion) -> Airflow:
    """Return the airflow, with the rate of alpha as an unknown that `_with_alpha_rate` finds."""
    air = model.air_at(motion.place.altitude)
    u, v, w = motion.air_velocity
    p, q, r = motion.air_turning
    airspeed = sqrt(u * u + w * w + v * v)
    return Airflow(
        model,
        altitude=motion.place.altitude,
        airspeed=airspeed,
        mach=airspeed / air.speed_of_sound,
        density=air.density,
        alpha=atan2(w, u),
        beta=atan2(v, sqrt(u * u + w * w)),
        p=p,
        q=q,
        r=r,
        alpha_rate=Expression(casadi.SX.sym("alpha_rate")),
    )


def _aerodynamics(flow: Airflow, loads: VehicleLoads, air_velocity: Array) -> _AeroLoad:
    vehicle = flow.model.vehicle
    given = loads.coefficients
    if not given:
        return _AeroLoad(np.zeros(3), np.zeros(3))
    lift = given.get("CL", 0.0)
    cx, cy, cz = (given.get(name, 0.0) for name in ("CX", "CY", "CZ"))
    u, v, w = air_velocity
    in_plane = sqrt(u * u + w * w)  # the airspeed in the plane of symmetry

    whole_lift = lift + (cx * w - cz * u) / in_plane
    steady_lift = substituted(whole_lift, as_expression(flow.alpha_rate), 0.0)
    drag = given.get("CD", 0.0) + loads.induced_drag_factor * steady_lift**2
    # Published side-force derivatives are the whole force along y, with drag's part in it.
    sideways = 0.0 if loads.has_side_force else v
    drag_vector = array([u, sideways, w]) * (drag / flow.airspeed)
    lift_vector = array([w, 0.0, -u]) * (lift / in_plane)
    scale = flow.dynamic_pressure * required(vehicle, "area_m2", "for aerodynamic coefficients")
    force = scale * (array([cx, cy, cz]) + lift_vector - drag_vector)

    def times_length(name: str, length_key: str) -> Value:
        if name not in given:
            return 0.0
        return given[name] * required(vehicle, length_key, f"for {name}")

    moment = scale * array(
        [times_length("Cl", "span_m"), times_length("Cm", "chord_m"), times_length("Cn", "span_m")]
    )
    if vehicle.centre_of_mass_m is not None:
        moment = moment - cross(vehicle.centre_of_mass_m, force)
    return _AeroLoad(force, moment)


def _air_velocity_rate(motion: _BodyMotion, free_fall: Array) -> Array:
    """Return the rate of the air velocity in body axes, if neither air nor engine pushed."""
    in_body_axes = (free_fall - motion.air.wind_rate()) @ motion.body_to_site
    # A gust input turns with the body, so the body's turning does not change that part.
    turned = cross(motion.turning, motion.air_velocity + motion.gust.velocity)
    return in_body_axes - turned - motion.gust.acceleration


def _with_alpha_rate(
    flow: Airflow, loads: VehicleLoads, aero: _AeroLoad, air_velocity: Array, other_rate: Array
) -> _AeroLoad:
    """Solve for the rate of alpha, on which the force that causes it depends.

    ``other_rate`` is the part of the rate of ``air_velocity`` that is not due to ``aero``.
    """
    unknown = as_expression(flow.alpha_rate)
    across = [loads.coefficients.get(name, 0.0) for name in ("CL", "CX", "CZ")]
    if casadi.depends_on(jacobian(across, unknown).sx, unknown.sx):
        raise ModelError("CL, CX and CZ must be straight-line functions of alpha_rate.")
    u, _, w = air_velocity
    rate = other_rate + aero.force / flow.model.vehicle.mass_kg
    implied = (u * rate[2] - w * rate[0]) / (u * u + w * w)
    # The implied rate is at_zero + slope × unknown, and must equal the unknown.
    at_zero, slope = substituted([implied, jacobian(implied, unknown)], unknown, 0.0)
    both = substituted(concatenate([aero.force, aero.moment]), unknown, at_zero / (1 - slope))
    return _AeroLoad(both[:3], both[3:])


def _inverse(matrix: Array) -> Array:
    """Invert a symmetric 3 by 3 matrix by its cofactors."""
    first, second, third = matrix
    cofactors = array([cross(second, third), cross(third, first), cross(first, second)])
    return cofactors / dot(first, cofactors[0])
