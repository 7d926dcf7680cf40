"""The point mass: a vehicle that takes up at once the angle of attack and bank that it is given."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias, get_args

import casadi
import numpy as np

from phugoid.aircraft.loads import BREATH, Airflow, gather_loads, replaced
from phugoid.aircraft.model import Aircraft, Start, direction
from phugoid.aircraft.vehicle import Vehicle
from phugoid.errors import InputError, unknown_name
from phugoid.math import (
    Expression,
    Value,
    array,
    as_expression,
    atan2,
    cos,
    cross,
    jacobian,
    norm,
    radians,
    sin,
    tan,
    where,
)
from phugoid.world.atmosphere import STANDARD_GRAVITY, Atmosphere
from phugoid.world.earth import Earth
from phugoid.world.wind import BaseWind

Form: TypeAlias = Literal["cartesian", "flight_path", "vertical_plane"]
Steering: TypeAlias = Literal["alpha", "lift_coefficient", "load_factor"]

# Bank is counted from the vertical plane, so it means nothing within this angle of the vertical.
_NEAR_VERTICAL = 1e-3
# Newton's steps to the alpha of a load factor, where lift is straight in alpha and where it bends.
_STRAIGHT_STEPS, _BENT_STEPS = 3, 8
# A load factor that is then still missed by this much lies beyond the peak of the lift.
_LOAD_MISS = 1e-3
# The flight-path equations divide by the speed.
_LEAST_SPEED = 1e-3
# After a standstill they go on from this speed, which a fall reaches in no time.
_RESUMING_SPEED = 1e-9
_EAST = np.array([0.0, 1.0, 0.0])


class _Pull(NamedTuple):
    """Force over mass along the velocity and across it, and the rates of mass and actuators."""

    along: Value
    across: Value
    rates: dict[str, Value]


def point_mass(
    vehicle: Vehicle,
    *,
    form: Form = "cartesian",
    steering: Steering | None = None,
    small_angles: bool = False,
    events: bool = True,
    start: Start | None = None,
    earth: Earth | None = None,
    atmosphere: Atmosphere | None = None,
    wind: BaseWind | None = None,
    ground_elevation_m: float = 0.0,
) -> Aircraft:
    """Build the model of a point mass with lift, drag, thrust and fuel flow.

    Parameters
    ----------
    form
        ``"cartesian"`` has the states ``position`` and ``velocity``, and takes any Earth and wind.
        The other two suit optimal control, and take still air over a flat Earth (the default) or a
        sphere: ``"vertical_plane"`` has ``range``, ``altitude``, ``airspeed`` and ``gamma``, and
        ``"flight_path"`` has ``north`` and ``east`` (on a sphere ``latitude`` and ``longitude``)
        for the range, and ``course``. All have ``mass``.
    steering
        The control that sets the lift. By default ``"alpha"`` if the vehicle's data depends on it,
        else ``"lift_coefficient"`` if there is induced drag, else none. ``"load_factor"`` is the
        force across the path, thrust included, over the standard weight. The other controls are
        ``bank`` and ``throttle``.
    small_angles
        Take the sine of the angle between thrust and path as the angle, and its cosine as one.
    events
        Whether to stop at ``ground``, stop the engine at ``fuel_out``, turn a vertical climb over
        at ``standstill``, stop at ``vertical``, where a bank angle has no meaning, and stop at
        ``stall``, where no alpha gives the load factor. An optimal-control problem has bounds in
        their place.
    start, earth, atmosphere, wind, ground_elevation_m
        As for `rigid_body`, whose outputs this shares but for attitude, rates and moments.
    """
    for kind, choice, known in (("form", form, Form), ("steering", steering or "alpha", Steering)):
        if choice not in get_args(known):
            raise unknown_name(kind, choice, get_args(known))
    earth = earth or Earth(shape="wgs84" if form == "cartesian" else "flat")
    if form != "cartesian":
        _check_surroundings(form, earth, wind)
    surroundings = (earth, atmosphere, wind, ground_elevation_m)
    model = Aircraft(form, vehicle, start, *surroundings)
    body = _Body(model, steering, small_angles, events)
    (_cartesian if form == "cartesian" else _flight_path)(model, body)
    if events:
        _declare_events(model)
    return model


def _declare_events(model: Aircraft) -> None:
    model.end_at_the_ground()
    if "bank" in model.quantities:
        steepness = cos(model["gamma"]) - _NEAR_VERTICAL
        model.event("vertical", steepness, direction="falling", then="stop", at_start=True)
    elif model.form != "cartesian":  # at a negative airspeed, drag would push
        over = {"gamma": model["gamma"] - math.pi, "airspeed": _RESUMING_SPEED}
        model.event("standstill", model["airspeed"], direction="falling", reset=over)
    if model.vehicle.fuel_kg is not None and "engine_running" in model.quantities:
        left = model["mass"] - model.vehicle.mass_kg + model.vehicle.fuel_kg
        stop = {"engine_running": 0.0}
        model.event("fuel_out", left, direction="falling", reset=stop, once=True, at_start=True)


def _check_surroundings(form: Form, earth: Earth, wind: BaseWind | None) -> None:
    turns = earth.rotating and (form == "vertical_plane" or earth.shape == "flat")
    for wrong, what in (
        (wind is not None, "wind"),
        (earth.shape == "wgs84" or earth.gravity == "j2", "the ellipsoid or its gravitation"),
        (turns, "this Earth's rotation"),
    ):
        if wrong:
            raise InputError(
                f"The {form.replace('_', '-')} equations have no place for {what}. Fly the point "
                "mass in three dimensions, or in still air over a flat Earth or a sphere at rest."
            )


@dataclass(frozen=True)
class _Body:
    """The part of the model that is the same in every form."""

    model: Aircraft
    steering: Steering | None
    small_angles: bool
    events: bool

    def pull(self, altitude: Value, airspeed: Value) -> _Pull:
        """Declare the mass, the controls and the air data, and return what the forces do."""
        model, air = self.model, self.model.air_at(altitude)
        mass = model.state("mass", model.vehicle.mass_kg, unit="kg", bounds=(0.0, None))
        steering = self.steering or ("alpha" if self._has_alpha() else None)
        alpha: Value = 0.0
        if steering == "alpha":
            alpha = model.control("alpha", unit="rad")
        elif steering == "load_factor" and self._has_alpha():
            alpha = Expression(casadi.SX.sym("alpha"))
        mach = airspeed / air.speed_of_sound
        flow = Airflow(model, altitude, airspeed, mach, air.density, alpha)
        loads = gather_loads(flow)
        given, (thrust, _, size) = loads.coefficients, loads.delivered(model, can_stop=self.events)
        x, z = given.get("CX", 0.0), given.get("CZ", 0.0)
        lift = given.get("CL", 0.0) + x * sin(alpha) - z * cos(alpha)
        drag = given.get("CD", 0.0) - x * cos(alpha) - z * sin(alpha)
        sine, cosine = (alpha, 1.0) if self.small_angles else (sin(alpha), cos(alpha))
        forward = thrust[0] * cosine + thrust[2] * sine
        upward = thrust[0] * sine - thrust[2] * cosine
        area = model.vehicle.needs("area_m2", "for aerodynamic coefficients") if given else 0.0
        scale, weight = flow.dynamic_pressure * area, mass * STANDARD_GRAVITY
        if steering is None and isinstance(loads.induced, Expression) and "CL" not in given:
            steering = "lift_coefficient"
        if steering == "lift_coefficient":
            lift = self._lift_control()
        elif steering == "load_factor" and not self._has_alpha():
            lift = (model.control("load_factor", 1.0) * weight - upward) / scale
        drag = drag + loads.induced * lift**2
        values = [forward - scale * drag, upward + scale * lift, lift, drag, size]
        if steering == "load_factor" and self._has_alpha():
            *values, alpha = self._at_load_factor(values, alpha, weight)
        along, across, lift, drag, size = values
        if steering == "alpha":
            model.narrow("alpha", *model.ranges.get("alpha", (-math.pi / 2, math.pi / 2)))
        model.report({"alpha": (alpha, "rad"), "thrust": (size, "N")})
        model.report({"lift_coefficient": (lift, ""), "drag_coefficient": (drag, "")})
        model.report({"load_factor": (across / weight, "")})
        flow.report()
        rates = dict(model.lagging)
        if model.vehicle.engine is not None:
            rates["mass"] = -model["vehicle.engine.fuel_consumption_kg_N_s"] * size
        return _Pull(along / mass, across / mass, rates)

    def _has_alpha(self) -> bool:
        vehicle = self.model.vehicle
        tabulated = any("alpha_deg" in table.axes for table in vehicle.tables)
        return tabulated or vehicle.has_powers_of("alpha") or vehicle.loads is not None

    def _lift_control(self) -> Expression:
        if self._has_alpha():
            raise InputError(
                "This vehicle's data depends on the angle of attack, so steer it by alpha or by "
                "load_factor. For lift_coefficient, give only a polar: CD_0 and CD_CL2."
            )
        low, high = self.model.ranges.get("lift_coefficient", (-math.inf, math.inf))
        return self.model.control("lift_coefficient", np.clip(0.0, low, high), bounds=(low, high))

    def _at_load_factor(self, values: list[Value], alpha: Expression, weight: Value) -> Expression:
        """Return ``values`` and alpha where the second value, the force across, is as wanted."""
        arguments = [locator.argument for locator in self.model.lookups.locators]
        if any(casadi.depends_on(argument, alpha.sx) for argument in arguments):
            raise InputError("A vehicle with tables against alpha must be steered by alpha.")
        miss = as_expression(values[1] / weight - self.model.control("load_factor", 1.0))
        bends = casadi.depends_on(jacobian(values[2], alpha).sx, alpha.sx)
        better, found = alpha - miss / jacobian(miss, alpha), as_expression(0.0)
        for _ in range(_BENT_STEPS if bends else _STRAIGHT_STEPS):
            found = replaced(better, alpha, found)
        if self.events:
            missed = abs(replaced(miss, alpha, found)) - _LOAD_MISS
            self.model.event("stall", missed, direction="rising", then="stop", at_start=True)
        return replaced([*values, alpha], alpha, found)

    def bank(self, across: Value) -> Value:
        """Declare the bank angle, if there is a force across the path for it to turn."""
        if self.model.form == "vertical_plane" or as_expression(across).sx.is_zero():
            return 0.0
        return self.model.control("bank", unit="rad", bounds=(-math.pi, math.pi))


def _cartesian(model: Aircraft, body: _Body) -> None:
    model.states_at = lambda altitude, velocity_ned, attitude, body_rates: {
        "position": array([0.0, 0.0, -altitude]),
        "velocity": array(velocity_ned),
    }
    first = model.states_at(model.start.altitude_m, model.starting_velocity(), None, None)
    position = model.state("position", first["position"], unit="m")
    velocity = model.state("velocity", first["velocity"], unit="m/s")
    place = model.site.place(position)
    through_air = velocity - model.wind_at(place.altitude) @ place.ned_axes
    airspeed = norm(through_air)
    pull = body.pull(place.altitude, airspeed)
    forward = through_air / (airspeed + BREATH)
    right = cross(forward, place.up)
    right, bank = right / (norm(right) + BREATH), body.bank(pull.across)
    lifted = cos(bank) * cross(right, forward) + sin(bank) * right
    acceleration = pull.along * forward + pull.across * lifted + place.free_fall(velocity)
    model.phase("flight", {"position": velocity, "velocity": acceleration} | pull.rates)
    model.report_path(place, place.ned_axes @ velocity, place.ned_axes @ through_air)
    transport = model.site.transport_rate(place.altitude, velocity)
    model.acceleration_ned = acceleration - cross(transport, velocity)


def _flight_path(model: Aircraft, body: _Body) -> None:
    earth, plane = model.earth, model.form == "vertical_plane"

    def states_at(altitude: Value, velocity_ned: Value, *_: Value) -> dict[str, Value]:
        north, east, down = velocity_ned
        states = {"altitude": altitude, "airspeed": norm(velocity_ned)}
        states["gamma"] = atan2(-down, norm([north, east]))
        return states if plane else states | {"course": atan2(east, north)}

    first = states_at(model.start.altitude_m, velocity := model.starting_velocity())
    altitude = model.state("altitude", first["altitude"], unit="m")
    speed = model.state("airspeed", first["airspeed"], unit="m/s", bounds=(_LEAST_SPEED, None))
    gamma = model.state("gamma", first["gamma"], unit="rad")
    course = atan2(velocity[1], velocity[0])
    if model.start.heading_deg is not None:
        course = radians(model.start.heading_deg)
    trimmed = radians(model["trim.heading_deg"])
    if plane:  # the plane is no state, so a trim that turns it does so through its parameter
        course = where(trimmed != 0, trimmed, course)
    else:
        course = model.state("course", course, unit="rad")
    pull = body.pull(altitude, speed)
    bank, distance = body.bank(pull.across), earth.radius + altitude
    gravity = earth.attraction(distance)
    along = pull.along - gravity * sin(gamma)
    upward, rightward = pull.across * cos(bank) - gravity * cos(gamma), pull.across * sin(bank)
    if earth.shape == "sphere":
        upward += speed**2 / distance * cos(gamma)
    rates, position, velocity_ned = _track(model, altitude, speed, gamma, course)
    if earth.shape == "sphere" and not plane:
        rightward += (speed * cos(gamma)) ** 2 / distance * sin(course) * tan(model["latitude"])
        more = _of_rotation(earth.rotation_rate, distance, model["latitude"], speed, gamma, course)
        along, upward, rightward = array([along, upward, rightward]) + more
    rates |= {"altitude": speed * sin(gamma), "airspeed": along, "gamma": upward / speed}
    if not plane:
        rates["course"] = rightward / (speed * cos(gamma))
    model.phase("flight", rates | pull.rates)
    model.report_path(model.site.place(position), velocity_ned, velocity_ned)
    model.states_at = states_at
    heading = trimmed if plane else course
    path_axes = [(heading, gamma), (heading, gamma + math.pi / 2), (heading + math.pi / 2, 0.0)]
    model.acceleration_ned = array([along, upward, rightward]) @ array(
        [direction(*angles) for angles in path_axes]
    )


def _track(
    model: Aircraft, altitude: Value, speed: Value, gamma: Value, course: Value
) -> tuple[dict[str, Value], Value, Value]:
    """Declare the states of the track. Return their rates, the position and the velocity."""
    earth, velocity_ned = model.earth, speed * direction(course, gamma)
    distance, level = earth.radius + altitude, direction(course, 0.0)
    if model.form == "vertical_plane":
        covered = model.state("range", unit="m")
        if earth.shape == "flat":
            position = covered * level + array([0.0, 0.0, -altitude])
            return {"range": speed * cos(gamma)}, position, velocity_ned
        arc = covered / earth.radius
        position = distance * direction(course, math.pi / 2 - arc) - model.site.origin
        velocity_ned = model.site.place(position).ned_axes @ (
            speed * direction(course, gamma - arc)
        )
        return {"range": speed * cos(gamma) * earth.radius / distance}, position, velocity_ned
    if earth.shape == "flat":
        north, east = model.state("north", unit="m"), model.state("east", unit="m")
        rates = {"north": velocity_ned[0], "east": velocity_ned[1]}
        return rates, array([north, east, -altitude]), velocity_ned
    latitude = model.state("latitude", radians(model.start.latitude_deg), unit="rad")
    longitude = model.state("longitude", radians(model.start.longitude_deg), unit="rad")
    axis, turn = model.site.axis, longitude - model.site.longitude
    outward = cos(turn) * cross(_EAST, axis) + sin(turn) * _EAST
    position = distance * (cos(latitude) * outward + sin(latitude) * axis) - model.site.origin
    rates = {
        "latitude": velocity_ned[0] / distance,
        "longitude": velocity_ned[1] / (distance * cos(latitude)),
    }
    return rates, position, velocity_ned


def _of_rotation(
    rate: float, distance: Value, latitude: Value, speed: Value, gamma: Value, course: Value
) -> Value:
    """Return the Coriolis and centrifugal accelerations: along, above and right of the path."""
    (s_lat, s_up, s_course), (c_lat, c_up, c_course) = (
        function([latitude, gamma, course]) for function in (sin, cos)
    )
    coriolis = array([0.0, c_lat * s_course, s_lat * c_up - s_up * c_lat * c_course])
    centrifugal = array(
        [
            s_up * c_lat - c_up * s_lat * c_course,
            c_up * c_lat + s_up * s_lat * c_course,
            s_lat * s_course,
        ]
    )
    return 2 * rate * speed * coriolis + rate**2 * distance * c_lat * centrifugal
