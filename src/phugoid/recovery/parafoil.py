"""A parafoil and its payload as one rigid body, for trim, modes and flight.

The model and the default figures are those of Slegers and Yakimenko for the Snowflake. Body axes
are forward, right and down from the centre of mass. Canopy axes are those pitched by the rigging.
"""

from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from phugoid.errors import InputError
from phugoid.math import (
    Array,
    Value,
    ValueLike,
    array,
    atan2,
    concatenate,
    cos,
    cross,
    norm,
    radians,
    sin,
    solve,
    sqrt,
)
from phugoid.model import Model
from phugoid.schema import Angle, Distance, NonNegative, Positive, Section, validated
from phugoid.world import rotations
from phugoid.world.atmosphere import STANDARD_GRAVITY, Atmosphere, ConstantAtmosphere
from phugoid.world.wind import CALM, BaseWind, Wind

# In kg/m³. Apparent mass is air, so it is given for this density and scales with the actual one.
_SEA_LEVEL_DENSITY = 1.225
_VECTORS = ("inertia_kg_m2", "canopy_at_m", "apparent_mass_kg", "apparent_inertia_kg_m2")

_Diagonal = Annotated[list[NonNegative], Field(min_length=3, max_length=3)]


class Parafoil(Section):
    """The data of a parafoil with its payload. The defaults are the Snowflake's.

    Coefficients are in canopy axes, and their moments are about the centre of mass. Angles in them
    are in radians, and rates are made dimensionless by b / 2V, or by c / 2V in pitch.

    Parameters
    ----------
    mass_kg
        Of canopy and payload together, without the air that they carry along.
    area_m2, span_m, chord_m
        Of the canopy; the coefficients refer to them.
    rigging_deg
        The canopy's pitch from the body's axes, positive nose up.
    inertia_kg_m2
        Ixx, Iyy, Izz and Ixz, about the centre of mass in body axes. As for an aircraft, Ixz is the
        integral of x z dm, so the tensor holds its negative.
    canopy_at_m
        Forward, right and down from the centre of mass. The airflow is taken there, and the
        apparent mass acts there.
    apparent_mass_kg, apparent_inertia_kg_m2
        Along and about the canopy's three axes, in air of 1.225 kg/m³. They scale with the density.
    CL_0, CL_alpha, CD_0, CD_alpha2, CY_beta
        Dimensionless: lift is CL_0 + CL_alpha α, drag CD_0 + CD_alpha2 α², side force CY_beta β.
    Cm_0, Cm_alpha, Cm_q
        Of the pitching moment, dimensionless. It glides at α = -Cm_0 / Cm_alpha.
    Cl_beta, Cl_p, Cl_r, Cl_brake
        Of the rolling moment, dimensionless. The last is for full differential brake.
    Cn_beta, Cn_p, Cn_r, Cn_brake
        Of the yawing moment, dimensionless, likewise.

    Examples
    --------
    >>> heavier = Parafoil(mass_kg="7 lb")
    >>> round(heavier.mass_kg, 2), heavier.span_m
    (3.18, 1.35)
    """

    mass_kg: Positive = 2.4
    area_m2: Positive = 1.0
    span_m: Positive = 1.35
    chord_m: Positive = 0.75
    rigging_deg: Annotated[float, Field(gt=-90, lt=90)] = -12.0
    inertia_kg_m2: list[float] = Field(
        default=[0.42, 0.4, 0.053, -0.03], min_length=4, max_length=4
    )
    canopy_at_m: list[Distance] = Field(default=[0.046, 0.0, -1.11], min_length=3, max_length=3)
    apparent_mass_kg: _Diagonal = Field(default=[0.012, 0.032, 0.423])
    apparent_inertia_kg_m2: _Diagonal = Field(default=[0.054, 0.014, 0.0024])
    CL_0: float = 0.091
    CL_alpha: float = 0.9
    CD_0: Positive = 0.25
    CD_alpha2: NonNegative = 0.12
    CY_beta: float = -0.23
    Cm_0: float = 0.35
    Cm_alpha: Annotated[float, Field(lt=0)] = -0.72
    Cm_q: float = -1.49
    Cl_beta: float = -0.036
    Cl_p: float = -0.84
    Cl_r: float = -0.082
    Cl_brake: float = -0.0035
    Cn_beta: float = -0.0015
    Cn_p: float = -0.082
    Cn_r: float = -0.27
    Cn_brake: float = 0.0115

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        xx, yy, zz, xz = self.inertia_kg_m2
        if min(xx, yy, zz) <= 0 or xz**2 >= xx * zz:
            raise InputError(
                "no body has that inertia_kg_m2. Give [Ixx, Iyy, Izz, Ixz], with the first three "
                "positive and Ixz² less than Ixx Izz."
            )
        alpha_deg = np.degrees(-self.Cm_0 / self.Cm_alpha)
        if abs(alpha_deg) >= 90:
            raise InputError(
                f"Cm_0 and Cm_alpha balance at an angle of attack of {alpha_deg:.0f}°. Check them, "
                "and give Cm_alpha per radian."
            )
        return self


class _Release(Section):
    """Where the flight starts. The keys are arguments of `rigid_parafoil`."""

    height_agl_m: Annotated[float, Field(gt=0, le=1e5)]
    heading_deg: Angle
    ground_elevation_m: Distance


class _ParafoilStates(NamedTuple):
    """The states."""

    position: Array  # east, north and altitude
    velocity: Array  # over the ground, in body axes
    body_rates: Array
    angles: Array  # yaw, pitch and roll


class _CanopyFlow(NamedTuple):
    """How the canopy moves through the air, in its own axes."""

    velocity: Array
    rates: Array
    density: Value

    @property
    def alpha(self) -> Value:
        return atan2(self.velocity[2], self.velocity[0])

    @property
    def beta(self) -> Value:
        return atan2(self.velocity[1], norm(self.velocity[::2]))


def rigid_parafoil(
    parafoil: Parafoil | None = None,
    *,
    height_agl_m: float = 300.0,
    heading_deg: float = 0.0,
    ground_elevation_m: float = 0.0,
    atmosphere: Atmosphere | None = None,
    wind: Wind = CALM,
) -> Model:
    """Return the model of a rigid parafoil over flat ground, which starts in its straight glide.

    Parameters
    ----------
    parafoil
        By default the Snowflake. Its numbers become the parameters ``parafoil.KEY``.
    height_agl_m, heading_deg, ground_elevation_m
        The start above the origin, its heading clockwise from north, and the ground above sea
        level. They become parameters of these names.
    atmosphere
        By default 1.225 kg/m³ at all heights, which is the parameter ``atmosphere.density_kg_m3``.
    wind
        Any wind of `phugoid.world.wind`; by default none.

    Returns
    -------
    Model
        Its states are ``position`` (east, north, altitude), ``velocity`` (over the ground, in body
        axes), ``body_rates``, ``phi``, ``theta`` and ``psi``. The control ``differential_brake``
        runs from -1 to 1 and turns right if positive. The event ``touchdown`` stops it. The outputs
        are ``height``, ``airspeed``, ``forward_speed``, ``sink_rate``, ``turn_rate``, ``p``, ``q``,
        ``r``, and the canopy's ``alpha`` and ``beta``. All are in SI units and radians.

    Raises
    ------
    InputError
        If an argument is not valid, or the atmosphere is a vacuum.

    Examples
    --------
    >>> from phugoid import trim
    >>> motion = ["velocity", "body_rates", "phi", "theta"]
    >>> turn = trim(rigid_parafoil(), free=motion, steady=motion, hold={"differential_brake": 1})
    >>> print(f"{turn['sink_rate']:.1f} m/s, {turn['turn_rate']:.2f} rad/s")
    4.3 m/s, 0.52 rad/s
    """
    parafoil = Parafoil() if parafoil is None else parafoil
    atmosphere = ConstantAtmosphere() if atmosphere is None else atmosphere
    given = {
        "height_agl_m": height_agl_m,
        "heading_deg": heading_deg,
        "ground_elevation_m": ground_elevation_m,
    }
    release = validated(_Release, given)
    _check_arguments(parafoil, atmosphere, wind)
    model = Model("parafoil")
    parafoil = parafoil.declared(model, "parafoil", vectors=_VECTORS)
    release = release.declared(model, "")
    brake = model.control("differential_brake", 0.0, bounds=(-1.0, 1.0))
    air_at = atmosphere.declare(model)
    wind_field = wind.declare(model)
    ground = release.ground_elevation_m

    def wind_ned(position: Array, time: Value) -> Array:
        east, north, up = wind_field.velocity(position, time, ground_elevation=ground)
        return array([north, east, -up])

    start = array([0.0, 0.0, ground + release.height_agl_m])
    motion = _declare_states(
        model, parafoil, start, release.heading_deg, air_at(start[2]).density, wind_ned(start, 0.0)
    )
    density = air_at(motion.position[2]).density
    _declare_flight(model, parafoil, motion, brake, density, wind_ned(motion.position, model.time))
    height = model.output("height", motion.position[2] - ground, unit="m")
    model.event("touchdown", height, direction="falling", then="stop")
    model.coordinates = ("airspeed", "alpha", "q", "theta", "beta", "p", "r", "phi")
    model.held = (model["psi"], *motion.position)
    return model


def _check_arguments(parafoil: Parafoil, atmosphere: Atmosphere, wind: Wind) -> None:
    if not isinstance(parafoil, Parafoil):
        raise InputError(f"parafoil is {parafoil!r:.40}. Give one such as Parafoil(mass_kg=3).")
    if not isinstance(atmosphere, Atmosphere):
        raise InputError(
            f"atmosphere is {atmosphere!r:.40}. Give one of phugoid.world.atmosphere, such as "
            "ConstantAtmosphere(density_kg_m3=1.1)."
        )
    if isinstance(atmosphere, ConstantAtmosphere) and atmosphere.density_kg_m3 == 0:
        raise InputError("A parafoil has no glide in a vacuum. Give a positive density_kg_m3.")
    if not isinstance(wind, BaseWind):
        raise InputError(
            f"wind is {wind!r:.40}. Give one of phugoid.world.wind, such as "
            "ConstantWind(speed_m_s=3, from_deg=270)."
        )


def _declare_states(
    model: Model, parafoil: Parafoil, start: Array, heading_deg: Value, density: Value, wind: Array
) -> _ParafoilStates:
    """Start in the straight glide, as formulas: each sample of a sweep then starts in its own."""
    alpha = -parafoil.Cm_0 / parafoil.Cm_alpha
    lift, drag = _lift_and_drag(parafoil, alpha)
    weight = parafoil.mass_kg * STANDARD_GRAVITY
    airspeed = sqrt(2 * weight / (density * parafoil.area_m2 * norm([lift, drag])))
    body_alpha = alpha - radians(parafoil.rigging_deg)
    pitch = body_alpha - atan2(drag, lift)
    heading = radians(heading_deg)
    through_air = airspeed * array([cos(body_alpha), 0.0, sin(body_alpha)])
    over_ground = through_air + _rotation([heading, pitch, 0.0]).T @ wind

    position = model.state("position", start, unit="m")
    velocity = model.state("velocity", over_ground, unit="m/s")
    body_rates = model.state("body_rates", [0.0, 0.0, 0.0], unit="rad/s")
    phi = model.state("phi", 0.0, unit="rad")
    theta = model.state("theta", pitch, unit="rad")
    psi = model.state("psi", heading, unit="rad")
    return _ParafoilStates(position, velocity, body_rates, array([psi, theta, phi]))


def _declare_flight(
    model: Model,
    parafoil: Parafoil,
    motion: _ParafoilStates,
    brake: Value,
    density: Value,
    wind: Array,
) -> None:
    """Declare the rates and the outputs, in a wind given as north, east and down."""
    body_to_ned = _rotation(motion.angles)
    to_canopy = _rotation([0.0, radians(parafoil.rigging_deg), 0.0]).T
    rates = motion.body_rates
    wind_body = body_to_ned.T @ wind
    through_air = motion.velocity - wind_body
    at_canopy = through_air + cross(rates, parafoil.canopy_at_m)
    flow = _CanopyFlow(to_canopy @ at_canopy, to_canopy @ rates, density)

    # Newton's and Euler's equations, as a matrix of masses times the six accelerations.
    inertia = _inertia_tensor(parafoil)
    air_force, air_moment = _aerodynamic_loads(parafoil, flow, brake)
    gravity = STANDARD_GRAVITY * body_to_ned[2]
    force = to_canopy.T @ air_force + parafoil.mass_kg * (gravity - cross(rates, motion.velocity))
    moment = to_canopy.T @ air_moment - cross(rates, inertia @ rates)
    zeros = np.zeros((3, 3))
    masses = _blocks(parafoil.mass_kg * np.eye(3), zeros, zeros, inertia)
    air_masses, air_loads = _apparent_mass(parafoil, flow, to_canopy, cross(rates, wind_body))
    accelerations = solve(masses + air_masses, concatenate([force, moment]) + air_loads)

    velocity_ned = body_to_ned @ motion.velocity
    north, east, down = velocity_ned
    yaw_rate, pitch_rate, roll_rate = rotations.euler_rates(motion.angles, rates)
    model.phase(
        "glide",
        rates={
            "position": [east, north, -down],
            "velocity": accelerations[:3],
            "body_rates": accelerations[3:],
            "phi": roll_rate,
            "theta": pitch_rate,
            "psi": yaw_rate,
        },
    )
    model.output("airspeed", norm(through_air), unit="m/s")
    model.output("forward_speed", norm((velocity_ned - wind)[:2]), unit="m/s")
    model.output("sink_rate", down, unit="m/s")
    model.output("turn_rate", yaw_rate, unit="rad/s")
    model.output("alpha", flow.alpha, unit="rad")
    model.output("beta", flow.beta, unit="rad")
    for name, rate in zip("pqr", rates, strict=True):
        model.output(name, rate, unit="rad/s")


def _lift_and_drag(parafoil: Parafoil, alpha: Value) -> tuple[Value, Value]:
    """Return their coefficients."""
    lift = parafoil.CL_0 + parafoil.CL_alpha * alpha
    drag = parafoil.CD_0 + parafoil.CD_alpha2 * alpha**2
    return lift, drag


def _aerodynamic_loads(parafoil: Parafoil, flow: _CanopyFlow, brake: Value) -> tuple[Array, Array]:
    """Return the force, and the moment about the centre of mass, in canopy axes.

    The coefficients of the moment already hold the lever of the force.
    """
    alpha = flow.alpha
    beta = flow.beta
    speed = norm(flow.velocity)
    lift, drag = _lift_and_drag(parafoil, alpha)
    forward = lift * sin(alpha) - drag * cos(alpha)
    down = -lift * cos(alpha) - drag * sin(alpha)
    lengths = array([parafoil.span_m, parafoil.chord_m, parafoil.span_m])
    static = [
        parafoil.Cl_beta * beta + parafoil.Cl_brake * brake,
        parafoil.Cm_0 + parafoil.Cm_alpha * alpha,
        parafoil.Cn_beta * beta + parafoil.Cn_brake * brake,
    ]
    # These are times the speed, so that nothing is divided by it.
    p, q, r = 0.5 * lengths * flow.rates
    damping = [
        parafoil.Cl_p * p + parafoil.Cl_r * r,
        parafoil.Cm_q * q,
        parafoil.Cn_p * p + parafoil.Cn_r * r,
    ]
    half_mass_flow = 0.5 * flow.density * parafoil.area_m2 * speed
    force = half_mass_flow * speed * array([forward, parafoil.CY_beta * beta, down])
    moment = half_mass_flow * lengths * (speed * array(static) + array(damping))
    return force, moment


def _apparent_mass(
    parafoil: Parafoil, flow: _CanopyFlow, to_canopy: Array, turning_wind: Array
) -> tuple[Array, Array]:
    """Return what the air adds to the matrix of masses and to the loads, in body axes.

    ``turning_wind`` is how fast the velocity through the air changes in body axes merely because
    they turn in the wind. The wind's own acceleration is left out.
    """
    at_sea_level = array([*parafoil.apparent_mass_kg, *parafoil.apparent_inertia_kg_m2])
    diagonal = at_sea_level * (flow.density / _SEA_LEVEL_DENSITY)
    mass = diagonal[:3]
    inertia = diagonal[3:]
    force = -mass * (to_canopy @ turning_wind) - cross(flow.rates, mass * flow.velocity)
    moment = -cross(flow.rates, inertia * flow.rates)
    # This turns the body's accelerations into the canopy's. Its transpose carries loads back.
    lever = -to_canopy @ rotations.cross_matrix(parafoil.canopy_at_m)
    transfer = _blocks(to_canopy, lever, np.zeros((3, 3)), to_canopy)
    return (transfer.T * diagonal) @ transfer, transfer.T @ concatenate([force, moment])


def _inertia_tensor(parafoil: Parafoil) -> Array:
    xx, yy, zz, xz = parafoil.inertia_kg_m2
    return array([[xx, 0.0, -xz], [0.0, yy, 0.0], [-xz, 0.0, zz]])


def _rotation(angles: ValueLike) -> Array:
    """Return the matrix whose columns are axes turned by yaw, pitch and roll."""
    return rotations.to_matrix(rotations.from_euler(angles))


def _blocks(top_left: Array, top_right: Array, bottom_left: Array, bottom_right: Array) -> Array:
    """Join four matrices into one."""
    top = [concatenate(rows) for rows in zip(top_left, top_right, strict=True)]
    bottom = [concatenate(rows) for rows in zip(bottom_left, bottom_right, strict=True)]
    return array([*top, *bottom])
