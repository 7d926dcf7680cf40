"""`Aircraft`: a `Model` of flight that knows its vehicle, its surroundings and its limits."""

import copy
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from phugoid.aircraft.start import Start, with_zeros
from phugoid.aircraft.vehicle import Vehicle
from phugoid.math import (
    Array,
    Expression,
    Value,
    ValueLike,
    array,
    as_expression,
    atan2,
    norm,
    radians,
)
from phugoid.model import Model, ReadOnly, Table
from phugoid.schema import Section
from phugoid.world import rotations
from phugoid.world.atmosphere import Air, Atmosphere, StandardAtmosphere
from phugoid.world.earth import Earth, SiteAxes
from phugoid.world.wind import BaseWind

TRIM_KEYS = (
    "airspeed_m_s", "mach", "heading_deg", "climb_deg", "turn_rate_deg_s",
    "alpha_deg", "beta_deg", "pitch_deg", "bank_deg",
)  # fmt: skip
"""The parameters ``trim.KEY`` hold what a trim is given and what it finds. No rate uses them."""

_REBUILD = "Build the model again from vehicle.changed(...)."


class Aircraft(Model):
    """An ordinary `Model` that also knows how to be trimmed; see `rigid_body` and `point_mass`.

    Those two functions make it. Its parameters are named as in a scenario: ``vehicle.mass_kg``,
    ``start.altitude_m``. All that it adds to a `Model` is read-only: to change a number, give a run
    or a trim ``parameters=``.

    Attributes
    ----------
    form
        ``"rigid_body"``, or that of the point mass.
    vehicle, start, earth
        As given, but with numbers replaced by their parameters.
    ranges
        By the name of an output, the values between which the vehicle's data holds.
    limits
        By the name of an output, the most that the vehicle is allowed.

    Examples
    --------
    >>> from phugoid.aircraft import rigid_body, small_uav
    >>> model = rigid_body(small_uav())
    >>> model.form, model.limits
    ('rigid_body', {'airspeed': 36.0})
    """

    def __init__(
        self,
        form: str,
        vehicle: Vehicle,
        *,
        start: Start | None,
        earth: Earth,
        atmosphere: Atmosphere | None,
        wind: BaseWind | None,
        ground_elevation_m: float,
    ) -> None:
        """Declare the parameters. The builder of the form adds the rest, and calls `_complete`."""
        super().__init__(vehicle.name)
        self._form = form
        self._ranges: dict[str, tuple[float, float]] = {}
        self._lagging: dict[str, Value] = {}
        self._acceleration_ned = as_expression(np.zeros(3))
        stated = {
            "airspeed": vehicle.max_airspeed_m_s,
            "mach": vehicle.max_mach,
            "dynamic_pressure": vehicle.max_dynamic_pressure_Pa,
        }
        self._limits = {name: most for name, most in stated.items() if most is not None}

        self._vehicle = vehicle.declared(
            self, "vehicle", vectors=("inertia_kg_m2", "centre_of_mass_m")
        )
        self._start = with_zeros(start or Start()).declared(
            self, "start", vectors=("velocity_ned_m_s", "attitude_deg", "body_rates_deg_s")
        )
        self._earth = earth.declared(self, "earth")
        self._site = self._earth.site(
            radians(self._start.latitude_deg),
            radians(self._start.longitude_deg),
            model=self if self._is_cartesian else None,
        )
        self._air = (atmosphere or StandardAtmosphere()).declare(self)
        self.parameter("ground_elevation_m", ground_elevation_m, unit="m")
        self._wind = wind
        self._wind_field = None if wind is None else wind.declare(self)
        for key in TRIM_KEYS:
            self.parameter(f"trim.{key}", 0.0)

    @property
    def form(self) -> str:
        """``"rigid_body"``, ``"cartesian"``, ``"flight_path"`` or ``"vertical_plane"``."""
        return self._form

    @property
    def vehicle(self) -> Vehicle:
        """The `Vehicle`, with its mass, sizes and inertia replaced by their parameters."""
        return self._vehicle

    @property
    def start(self) -> Start:
        """The `Start`, with each number replaced by its parameter."""
        return self._start

    @property
    def earth(self) -> Earth:
        """The `Earth`, with each number replaced by its parameter."""
        return self._earth

    @property
    def site(self) -> SiteAxes:
        """The axes of the position: north, east and down at sea level below the start."""
        return self._site

    @property
    def ground_elevation(self) -> Expression:
        """The parameter ``ground_elevation_m``."""
        return self["ground_elevation_m"]

    @property
    def ranges(self) -> Mapping[str, tuple[float, float]]:
        """By output, the values in SI units and radians between which the vehicle's data holds."""
        return ReadOnly(self._ranges, _REBUILD)

    @property
    def limits(self) -> Mapping[str, float]:
        """By output, the most that the vehicle is allowed, in SI units."""
        return ReadOnly(self._limits, _REBUILD)

    @property
    def lagging(self) -> Mapping[str, Value]:
        """The rates of the actuators' states, by name."""
        return ReadOnly(self._lagging, _REBUILD)

    @property
    def acceleration_ned(self) -> Expression:
        """The rate of the north, east and down velocity, in m/s², for a vehicle over the start."""
        return self._acceleration_ned

    @property
    def _is_cartesian(self) -> bool:
        return self._form in ("rigid_body", "cartesian")

    def air_at(self, altitude: Value) -> Air:
        """Return the air at an altitude, as a formula.

        Parameters
        ----------
        altitude
            Above sea level, in m.

        Returns
        -------
        Air
            In terms of the parameters ``atmosphere.*``.
        """
        return self._air(altitude)

    def wind_at(self, altitude: Value, *, east: Value = 0.0, north: Value = 0.0) -> Array:
        """Return the velocity of the air at a place and at the model's time, as a formula.

        Parameters
        ----------
        altitude
            Above sea level, in m.
        east, north
            From the start, in m.

        Returns
        -------
        Expression or ndarray
            North, east and down, in m/s; zeros if the model has no wind.
        """
        if self._wind is None:
            return np.zeros(3)
        if self._wind_field is None:  # a pickle or a deep copy has left it out
            self._wind_field = self._wind.declare(_AlreadyDeclared(self))
        eastward, northward, upward = self._wind_field.velocity(
            [east, north, altitude], self.time, ground_elevation=self.ground_elevation
        )
        return array([northward, eastward, -upward])

    def states_at(
        self, altitude: Value, velocity_ned: ValueLike, attitude: ValueLike, body_rates: ValueLike
    ) -> dict[str, Value]:
        """Return the states of a vehicle over the start. It takes numbers or expressions.

        Parameters
        ----------
        altitude
            Above sea level, in m.
        velocity_ned
            North, east and down over the ground, in m/s.
        attitude
            Yaw, pitch and roll, in rad. A point mass has no use for it.
        body_rates
            Relative to inertial space, in rad/s. A point mass has no use for them.

        Returns
        -------
        dict
            The states that these set, by name, as ``initial=`` takes them.
        """
        states: dict[str, Value] = {}
        if self._is_cartesian:
            states["position"] = array([0.0, 0.0, -altitude])
            states["velocity"] = array(velocity_ned)
        else:
            north, east, down = array(velocity_ned)
            states["altitude"] = altitude
            states["airspeed"] = norm(velocity_ned)
            states["gamma"] = atan2(-down, norm([north, east]))
            if self._form == "flight_path":
                states["course"] = atan2(east, north)
        if self._form == "rigid_body":
            states["quaternion"] = rotations.from_euler(array(attitude))
            states["body_rates"] = array(body_rates)
        return states

    def report(self, outputs: Mapping[str, tuple[Value, str]]) -> None:
        """Declare outputs, and pass over those whose names are already states or controls.

        Parameters
        ----------
        outputs
            The formula and the unit of each, by name.
        """
        for name, (formula, unit) in outputs.items():
            if name not in self.quantities:
                self.output(name, formula, unit=unit)

    def copy(self, name: str | None = None) -> "Aircraft":
        """Return an aircraft with the same symbols, to extend without changing this one.

        Parameters
        ----------
        name
            Of the copy; by default the same.

        Returns
        -------
        Aircraft
            It can be trimmed as this one can.
        """
        twin = copy.copy(self)
        twin._name = name or self.name
        twin._wind_field = self._wind_field
        return twin

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_wind_field": None}  # a wind's formula is a closure

    # The three methods below serve the builders in this package.

    def _narrow_range(self, name: str, low: float, high: float) -> None:
        """Narrow the range of an output in which the vehicle's data holds."""
        known_low, known_high = self._ranges.get(name, (-math.inf, math.inf))
        self._ranges[name] = (max(known_low, low), min(known_high, high))

    def _add_actuator(self, state: str, rate: Value) -> None:
        self._lagging[state] = rate

    def _complete(self, acceleration_ned: Array) -> None:
        self._acceleration_ned = as_expression(acceleration_ned)
        self._vehicle = _read_only(self._vehicle)


class _AlreadyDeclared(Model):
    """Stands in for a model while a wind declares itself again, and hands out what that has."""

    def __init__(self, model: Model) -> None:
        super().__init__(model.name)
        self._original = model

    def parameter(self, name: str, *ignored: object, **also_ignored: object) -> Expression:
        return self._original[name]

    mode = parameter

    def table(self, name: str, *ignored: object, **also_ignored: object) -> Table:
        return self._original.tables[name]


def _read_only(value: Any) -> Any:
    """Return a copy of a description in which no list or table can be changed."""
    if isinstance(value, Section):
        parts = {key: _read_only(x) for key, x in value if isinstance(x, Section | dict | list)}
        frozen = value.model_copy()
        vars(frozen).update(parts)  # update= would count them as given, and show them in the repr
        return frozen
    if isinstance(value, dict):
        return ReadOnly({key: _read_only(entry) for key, entry in value.items()}, _REBUILD)
    if isinstance(value, list):
        is_numbers = bool(value) and isinstance(value[0], float)  # there may be a million
        return tuple(value if is_numbers else map(_read_only, value))
    return value
