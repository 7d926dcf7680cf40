"""`Aircraft`: a `Model` of flight, and what its point-mass and rigid-body forms share."""

import copy
import dataclasses
import math
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Self

import casadi
import numpy as np
from pydantic import Field, model_validator

from phugoid.aircraft.terms import SURFACES
from phugoid.aircraft.vehicle import Surface, Vehicle
from phugoid.errors import InputError
from phugoid.math import (
    Expression,
    Value,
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
from phugoid.model import Model
from phugoid.schema import NonNegative, Section, Vector3
from phugoid.world.atmosphere import Atmosphere, StandardAtmosphere
from phugoid.world.earth import Earth, Place
from phugoid.world.wind import BaseWind

# The ground is met this far down, so that a launch from it does not end at once.
_GROUND_SLACK = 1e-7
_FLAP_LIMITS_DEG = [-60.0, 60.0]

TRIM_KEYS = (
    "airspeed_m_s", "mach", "heading_deg", "climb_deg", "turn_rate_deg_s",
    "alpha_deg", "beta_deg", "pitch_deg", "bank_deg",
)  # fmt: skip
"""The parameters ``trim.KEY`` hold what a trim is given and what it finds. No rate uses them."""

Latitude = Annotated[float, Field(ge=-90, le=90)]
Climb = Annotated[float, Field(ge=-90, le=90)]


class Start(Section):
    """Where a flight starts, and how it moves then. What is left out is zero.

    Attributes
    ----------
    velocity_ned_m_s
        Over the ground. Or give ``airspeed_m_s``, ``heading_deg`` and ``climb_deg``, through the
        air; the nose then points that way unless ``attitude_deg`` is given.
    attitude_deg
        Yaw, pitch and roll.
    body_rates_deg_s
        Roll, pitch and yaw rates relative to inertial space, as gyros measure them.
    """

    latitude_deg: Latitude = 0.0
    longitude_deg: float = 0.0
    altitude_m: float | None = None
    velocity_ned_m_s: Vector3 | None = None
    airspeed_m_s: NonNegative | None = None
    heading_deg: float | None = None
    climb_deg: Climb | None = None
    attitude_deg: Vector3 | None = None
    body_rates_deg_s: Vector3 | None = None

    @model_validator(mode="after")
    def _one_velocity(self) -> Self:
        if self.airspeed_m_s is not None and self.velocity_ned_m_s is not None:
            raise InputError("give velocity_ned_m_s or airspeed_m_s, not both.")
        if self.airspeed_m_s is None and (self.heading_deg, self.climb_deg) != (None, None):
            raise InputError("heading_deg and climb_deg go with airspeed_m_s. Add it.")
        return self

    def complete(self) -> Self:
        """Return the same start, with zeros for what was left out."""
        zeros: dict[str, Value] = {"altitude_m": 0.0, "body_rates_deg_s": [0.0] * 3}
        if self.airspeed_m_s is None:
            zeros |= {"velocity_ned_m_s": [0.0] * 3, "attitude_deg": [0.0] * 3}
        else:
            zeros |= {"heading_deg": 0.0, "climb_deg": 0.0}
        return self.model_copy(update={k: x for k, x in zeros.items() if getattr(self, k) is None})


class Aircraft(Model):
    """An ordinary `Model` that also knows how to be trimmed; see `rigid_body` and `point_mass`.

    Its parameters are named as in a scenario: ``vehicle.mass_kg``, ``start.altitude_m``.

    Attributes
    ----------
    form
        ``"rigid_body"``, or that of the point mass.
    vehicle, start
        As given, but with each number replaced by its parameter.
    ranges
        By the name of an output, the values between which the vehicle's data holds.
    limits
        By the name of an output, the most that the vehicle is allowed.
    states_at
        ``states_at(altitude, velocity_ned, attitude, body_rates)`` returns the states, by name, of
        a vehicle over the start. Attitude is yaw, pitch and roll; the rates are inertial. It takes
        expressions too.
    lagging
        The rates of the actuators' states, by name.
    acceleration_ned
        The rate of change of the north, east and down velocity, for a vehicle over the start.
    """

    states_at: Callable[[Value, Value, Value, Value], dict[str, Value]]
    acceleration_ned: Value

    def __init__(
        self,
        form: str,
        vehicle: Vehicle,
        start: Start | None,
        earth: Earth,
        atmosphere: Atmosphere | None,
        wind: BaseWind | None,
        ground_elevation_m: float,
    ) -> None:
        super().__init__(vehicle.name)
        self.form = form
        self.ranges: dict[str, tuple[float, float]] = {}
        placards = {
            "airspeed": vehicle.max_airspeed_m_s,
            "mach": vehicle.max_mach,
            "dynamic_pressure": vehicle.max_dynamic_pressure_Pa,
        }
        self.limits = {name: most for name, most in placards.items() if most is not None}
        self.lagging: dict[str, Value] = {}
        self.prepared: dict[Any, Any] = {}  # trim problems, which take a while to set up
        self.vehicle = vehicle.declared(
            self, "vehicle", vectors=("inertia_kg_m2", "centre_of_mass_m")
        )
        vectors = ("velocity_ned_m_s", "attitude_deg", "body_rates_deg_s")
        self.start = (start or Start()).complete().declared(self, "start", vectors=vectors)
        self.earth = earth.declared(self, "earth")
        self.site = self.earth.site(
            radians(self.start.latitude_deg),
            radians(self.start.longitude_deg),
            model=self if form in ("rigid_body", "cartesian") else None,
        )
        self.air_at = (atmosphere or StandardAtmosphere()).declare(self)
        self.ground_elevation = self.parameter("ground_elevation_m", ground_elevation_m, unit="m")
        self._wind = None if wind is None else wind.declare(self)
        for key in TRIM_KEYS:
            self.parameter(f"trim.{key}", 0.0)

    def copy(self, name: str | None = None) -> "Aircraft":
        """Return an aircraft with the same symbols, to extend without changing this one."""
        twin = copy.copy(self)
        vars(twin).update(vars(super().copy(name)), ranges=dict(self.ranges))
        for phase in twin.phases.values():
            phase.model = twin
        return twin

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"prepared": {}}

    def at_the_start(self, formula: Value) -> Expression:
        """Put each mode's starting value into a formula, so that it can start a state."""
        modes = [q for q in self.quantities.values() if q.kind == "mode"]
        values = [as_expression(q.value if q.formula is None else q.formula).sx for q in modes]
        given, symbols = as_expression(formula), [q.expression.sx for q in modes]
        return Expression(casadi.substitute([given.sx], symbols, values)[0], given.shape)

    def wind_at(self, altitude: Value) -> Value:
        """Return the velocity of the air: north, east and down."""
        if self._wind is None:
            return np.zeros(3)
        east, north = self._wind(altitude, self.ground_elevation)
        return array([north, east, 0.0])

    def starting_velocity(self) -> Value:
        """Return the velocity over the ground, north, east and down, that ``start`` gives."""
        start = self.start
        if start.airspeed_m_s is None:
            return start.velocity_ned_m_s
        along = direction(radians(start.heading_deg), radians(start.climb_deg))
        return start.airspeed_m_s * along + self.at_the_start(self.wind_at(start.altitude_m))

    def setting(self, name: str) -> Expression:
        """Return where a surface or the throttle stands. Its control is declared on first use."""
        actual = f"{name}_setting"
        if actual in self.quantities:
            return self[actual]
        lag: Value = None
        fastest: Value = None
        if name == "throttle":
            bounds, unit, engine = (0.0, 1.0), "", self.vehicle.engine
            if engine is not None and engine.lag_s is not None:
                lag = self["vehicle.engine.lag_s"]
        else:
            usual = Surface(limits_deg=_FLAP_LIMITS_DEG) if name == "flap" else Surface()
            surface = (getattr(self.vehicle, name) if name in SURFACES else None) or usual
            low, high = map(math.radians, surface.limits_deg)
            bounds, unit, surface = (low, high), "rad", surface.declared(self, f"vehicle.{name}")
            lag, fastest = surface.lag_s, surface.rate_deg_s
        rest = float(np.clip(0.0, *bounds))
        command = self.control(name, rest, unit=unit, bounds=bounds)
        least, most = self.parameter(f"travel.{name}", bounds, unit=unit)
        # Unlike with minimum and maximum, a control right at its stop keeps its whole derivative.
        wanted = where(command < least, least, where(command > most, most, command))
        if lag is None:
            return self.output(actual, wanted, unit=unit)
        state = self.state(actual, rest, unit=unit)
        rate = (wanted - state) / lag
        if fastest is not None:
            rate = clip(rate, -radians(fastest), radians(fastest))
        self.lagging[actual] = rate
        return state

    def valid_within(self, name: str, low: float, high: float) -> None:
        """Narrow the range of an output in which the vehicle's data holds."""
        known = self.ranges.get(name, (-math.inf, math.inf))
        self.ranges[name] = max(known[0], low), min(known[1], high)

    def start_at(self, name: str, formula: Value) -> None:
        """Let a state start at another formula of the parameters."""
        quantity = self.quantities[name]
        value = np.full(quantity.shape, np.nan)
        self.redeclare(
            dataclasses.replace(quantity, formula=self.at_the_start(formula), value=value)
        )

    def narrow(self, name: str, low: float, high: float) -> None:
        """Give bounds to a scalar that had to be declared before they were known."""
        quantity = self.quantities[name]
        value = np.asarray(np.clip(quantity.value, low, high))
        self.redeclare(
            dataclasses.replace(quantity, value=value, low=np.array(low), high=np.array(high))
        )

    def report(self, outputs: Mapping[str, tuple[Value, str]]) -> None:
        """Declare outputs, each a formula and its unit, unless they are states or controls."""
        for name, (formula, unit) in outputs.items():
            if name not in self.quantities:
                self.output(name, formula, unit=unit)

    def report_path(self, place: Place, velocity_ned: Value, air_velocity_ned: Value) -> None:
        """Declare the outputs that say where the vehicle is and where it is going."""
        latitude, longitude = place.latitude_longitude
        north, east, down = air_velocity_ned
        self.report(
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

    def end_at_the_ground(self) -> None:
        clearance = self["altitude"] - self.ground_elevation + _GROUND_SLACK
        self.event("ground", clearance, direction="falling", then="stop", at_start=True)


def direction(heading: Value, climb: Value) -> Value:
    """Return the unit vector, north, east and down, of a heading and a climb angle."""
    return array([cos(climb) * cos(heading), cos(climb) * sin(heading), -sin(climb)])
