"""The point mass: a vehicle that takes up at once the angle of attack and bank that it is given."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal, TypeAlias, get_args

import numpy as np

from phugoid.aircraft.airflow import RESTING_AIRSPEED
from phugoid.aircraft.declarations import add_ground_event, add_path_outputs, starting_velocity
from phugoid.aircraft.flight_path import declare_flight_path
from phugoid.aircraft.local_air import LocalAir
from phugoid.aircraft.model import Aircraft
from phugoid.aircraft.point_forces import PointOptions, Steering, declare_bank, declare_forces
from phugoid.aircraft.start import Start
from phugoid.aircraft.vehicle import Vehicle
from phugoid.errors import InputError, unknown_name
from phugoid.math import cos, cross, norm, sin
from phugoid.world.atmosphere import Atmosphere
from phugoid.world.earth import Earth
from phugoid.world.wind import BaseWind, Gust, Turbulence

Form: TypeAlias = Literal["cartesian", "flight_path", "vertical_plane"]

# Bank is counted from the vertical plane, so it means nothing within this angle of the vertical.
_NEAR_VERTICAL = 1e-3
# After a standstill the flight-path equations go on from this speed, which a fall reaches at once.
_RESUMING_SPEED = 1e-9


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
    turbulence: Turbulence | bool | None = None,
    gusts: Sequence[Gust] = (),
    ground_elevation_m: float = 0.0,
) -> Aircraft:
    """Build the model of a point mass with lift, drag, thrust and fuel flow.

    Parameters
    ----------
    vehicle
        Its moments, and its terms in rates, elevator, aileron and rudder, are left out.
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
        As for `rigid_body`.
    turbulence, gusts
        Likewise, for the form ``"cartesian"``. A point mass keeps its angle of attack to the local
        air, so a vertical gust moves it but hardly loads it. For gust loads, use `rigid_body`.

    Returns
    -------
    Aircraft
        It has the outputs of `rigid_body` but for attitude, rates, ``aero_force`` and
        ``aero_moment``, and adds ``lift_coefficient`` and ``drag_coefficient``.

    Raises
    ------
    InputError
        If the form has no place for the wind or the Earth, or the steering does not suit the
        vehicle's data.

    Examples
    --------
    A shot at 50 m/s and 45° in a vacuum carries 50² / 10 = 250 m:

    >>> from phugoid import simulate
    >>> from phugoid.aircraft import Earth, Start, Vehicle
    >>> model = point_mass(
    ...     Vehicle(mass_kg=1),
    ...     start=Start(airspeed_m_s=50, climb_deg=45),
    ...     earth=Earth(shape="flat", gravity_m_s2=10),
    ... )
    >>> print(f"{simulate(model, until=60, method='dopri5').final['north']:.3f}")
    250.000
    """
    if form not in get_args(Form):
        raise unknown_name("form", form, get_args(Form))
    if steering and steering not in get_args(Steering):
        raise unknown_name("steering", steering, get_args(Steering))
    if earth is None:
        earth = Earth(shape="wgs84" if form == "cartesian" else "flat")
    if form != "cartesian":
        _check_surroundings(form, earth, {"turbulence": turbulence, "gusts": gusts, "wind": wind})
    model = Aircraft(
        form,
        vehicle,
        start=start,
        earth=earth,
        atmosphere=atmosphere,
        wind=wind,
        turbulence=turbulence,
        gusts=gusts,
        ground_elevation_m=ground_elevation_m,
    )
    options = PointOptions(steering or None, small_angles, events)
    if form == "cartesian":
        _declare_cartesian(model, options)
    else:
        declare_flight_path(model, options)
    if events:
        _declare_events(model)
    return model


def _check_surroundings(form: Form, earth: Earth, air: Mapping[str, object]) -> None:
    """Refuse what the equations in path axes cannot hold."""
    if moving := [key for key, given in air.items() if given]:
        obstacle = " or ".join(moving)
    elif earth.shape == "wgs84" or earth.gravity == "j2":
        obstacle = "the ellipsoid or its gravitation"
    elif earth.rotating and (form == "vertical_plane" or earth.shape == "flat"):
        obstacle = "this Earth's rotation"
    else:
        return
    raise InputError(
        f"The {form.replace('_', '-')} equations have no place for {obstacle}. Fly the point "
        "mass in three dimensions, or in still air over a flat Earth or a sphere at rest."
    )


def _declare_cartesian(model: Aircraft, options: PointOptions) -> None:
    altitude = model["start.altitude_m"]
    first = model.states_at(altitude, starting_velocity(model), np.zeros(3), np.zeros(3))
    position = model.state("position", first["position"], unit="m")
    place = model.site.place(position)
    air = LocalAir(model, place, first["velocity"])
    velocity = air.velocity
    air_velocity = velocity - air.wind
    airspeed = norm(air_velocity)
    from_forces = declare_forces(model, options, place.altitude, airspeed)
    bank = declare_bank(model, from_forces)

    forward = air_velocity / (airspeed + RESTING_AIRSPEED)
    right = cross(forward, place.up)
    right = right / (norm(right) + RESTING_AIRSPEED)
    lift_direction = cos(bank) * cross(right, forward) + sin(bank) * right
    specific_force = from_forces.along * forward + from_forces.across * lift_direction
    acceleration = specific_force + place.free_fall(velocity)
    rates = {"position": velocity, "velocity": acceleration}
    model.phase("flight", {**rates, **from_forces.other_rates, **air.rates})
    add_path_outputs(model, place, place.ned_axes @ velocity, place.ned_axes @ air_velocity)
    transport = model.site.transport_rate(place.altitude, velocity)
    model._complete(acceleration - cross(transport, velocity))


def _declare_events(model: Aircraft) -> None:
    add_ground_event(model)
    if "bank" in model.quantities:
        from_vertical = cos(model["gamma"]) - _NEAR_VERTICAL
        model.event("vertical", from_vertical, direction="falling", then="stop", at_start=True)
    elif model.form != "cartesian":  # at a negative airspeed, drag would push
        model.event(
            "standstill",
            model["airspeed"],
            direction="falling",
            reset={"gamma": model["gamma"] - math.pi, "airspeed": _RESUMING_SPEED},
        )
    if model.vehicle.fuel_kg is not None and "engine_running" in model.quantities:
        fuel_left = model["mass"] - model.vehicle.mass_kg + model.vehicle.fuel_kg
        model.event(
            "fuel_out",
            fuel_left,
            direction="falling",
            reset={"engine_running": 0.0},
            once=True,
            at_start=True,
        )
