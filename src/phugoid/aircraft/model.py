"""`Aircraft`: a `Model` of flight that knows its vehicle, its surroundings and its limits."""

import copy
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from phugoid.aircraft.start import Start, with_zeros
from phugoid.aircraft.vehicle import Vehicle
from phugoid.errors import InputError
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
from phugoid.model import LinearSource, Model, ReadOnly, Table
from phugoid.schema import Section
from phugoid.world import rotations
from phugoid.world.atmosphere import Air, Atmosphere, StandardAtmosphere
from phugoid.world.earth import Earth, SiteAxes
from phugoid.world.triggers import After
from phugoid.world.wind import CALM, BaseWind, Gust, Turbulence, resolving_span, turbulence_in

TRIM_KEYS = (
    "airspeed_m_s", "mach", "heading_deg", "climb_deg", "turn_rate_deg_s",
    "alpha_deg", "beta_deg", "pitch_deg", "bank_deg",
)  # fmt: skip
"""The parameters ``trim.KEY`` hold what a trim is given and what it finds. No rate uses them."""

GUST_INPUTS = {
    "gust_u": "m/s", "gust_v": "m/s", "gust_w": "m/s",
    "gust_p": "rad/s", "gust_q": "rad/s", "gust_r": "rad/s",
    "gust_u_rate": "m/s^2", "gust_w_rate": "m/s^2",
}  # fmt: skip
"""The parameters that give a linear model the air's motion in body axes, with their units."""
DISTURBED = "air.disturbed"
"""The mode that multiplies turbulence and gusts: one in a run, and zero in a trim."""
START_VELOCITY = "air.start_velocity"
"""The mode that holds the velocity at the start, less the turbulence and gusts there."""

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
        turbulence: Turbulence | bool | None,
        gusts: Sequence[Gust],
        ground_elevation_m: float,
    ) -> None:
        """Declare the parameters. The builder of the form adds the rest, and calls `_complete`."""
        super().__init__(vehicle.name)
        self._form = form
        # Builds the same model with `GUST_INPUTS`, for as long as nothing has been added to it.
        self._with_gust_inputs: Callable[[], Aircraft] | None = None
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
        height = ((start or Start()).altitude_m or 0.0) - ground_elevation_m
        span = vehicle.span_m if form == "rigid_body" else None
        self._turbulence = _flown_turbulence(wind, turbulence, span, height)
        self._gusts = _checked_gusts(gusts)
        self._air_memory: tuple[str, ...] = ()
        if wind is None and (self._turbulence or self._gusts):
            wind = CALM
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
    def turbulence(self) -> Turbulence | None:
        """The `Turbulence` that it flies in, if any, with the wavenumbers that suit its span."""
        return self._turbulence

    @property
    def gusts(self) -> tuple[Gust, ...]:
        """Each `Gust` that it meets, as given."""
        return self._gusts

    @property
    def air_memory(self) -> tuple[str, ...]:
        """The names of the states and modes that say how far it has come through the air."""
        return self._air_memory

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
        """Return the mean wind at a place and at the model's time, as a formula.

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

    def changed(self) -> None:
        """Forget what has been derived from the model. Every change to it does this."""
        super().changed()
        self._with_gust_inputs = None

    def for_linear_model(self, inputs: Iterable[str], *, same_symbols: bool) -> LinearSource:
        """Return the aircraft with its turbulence and gusts held still, and any gust inputs.

        Parameters
        ----------
        inputs, same_symbols
            As for `Model.for_linear_model`.

        Returns
        -------
        tuple
            The model, and the names of its gust inputs.

        Raises
        ------
        InputError
            If a gust input is asked for that this model cannot offer.
        """
        model = self
        lacking = [name for name in inputs if name in GUST_INPUTS and name not in self.quantities]
        if lacking and self._form != "rigid_body":
            raise InputError(f"{lacking[0]!r} is in body axes, so it needs a rigid_body.")
        if lacking:
            if same_symbols or self._with_gust_inputs is None:
                raise InputError(
                    f"Your own formulas would not see the input {lacking[0]!r}. Build the model "
                    "with rigid_body(..., gust_inputs=True), and write them for that one."
                )
            model = self.equations().cache.fetch("gust inputs", None, self._with_gust_inputs)
        if model._air_memory:
            held = model.equations().cache.fetch("air held still", None, model._in_still_pattern)
            return LinearSource(held, tuple(GUST_INPUTS))
        return LinearSource(model, tuple(GUST_INPUTS))

    def _in_mean_air(self) -> "Aircraft":
        """Return a copy that starts with its turbulence and gusts turned off."""
        model = self.copy()
        if DISTURBED in model.quantities:
            model.redeclare(replace(model.quantities[DISTURBED], formula=as_expression(0.0)))
        return model

    def _in_still_pattern(self) -> Model:
        """As `_in_mean_air`, with the air's states as modes: they are no part of the vehicle."""
        memory = self._air_memory
        declared = self._in_mean_air().quantities.values()
        quantities = [replace(x, kind="mode") if x.name in memory else x for x in declared]
        model = self.without_phases(self.name, quantities)
        for name, phase in self.phases.items():
            model.phase(name, {state: x for state, x in phase.rates.items() if state not in memory})
        model.coordinates = self.coordinates
        return model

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


def _flown_turbulence(
    wind: BaseWind | None, given: Turbulence | bool | None, span: float | None, height: float
) -> Turbulence | None:
    if not isinstance(given, Turbulence | bool | None):
        raise InputError(f"turbulence: give a Turbulence, True or False, not {given!r:.60}.")
    flown = turbulence_in(wind or CALM, given)
    if flown is None or span is None:
        return flown
    return resolving_span(flown, span=span, height=height)


def _checked_gusts(gusts: Sequence[Gust]) -> tuple[Gust, ...]:
    if not isinstance(gusts, Sequence) or not all(isinstance(gust, Gust) for gust in gusts):
        raise InputError(f"gusts: give a list of Gust, not {gusts!r:.60}.")
    for number, gust in enumerate(gusts):
        if isinstance(gust.trigger, After):
            raise InputError(
                f"gusts[{number}].trigger: {gust.trigger.event!r:.60} would be an event of a "
                "canopy, and there is none. Add a recovery to the flight, or use another trigger."
            )
    return tuple(gusts)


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
