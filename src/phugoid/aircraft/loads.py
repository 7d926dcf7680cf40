"""From the airflow to the forces and moments on a vehicle."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import casadi
import numpy as np

from phugoid.aircraft.model import Aircraft
from phugoid.aircraft.terms import AXES, COEFFICIENTS, SURFACES, THRUST_COLUMNS, read_term
from phugoid.aircraft.vehicle import Engine
from phugoid.display import described
from phugoid.errors import InputError, ModelError, unknown_name
from phugoid.math import (
    Expression,
    Value,
    array,
    as_expression,
    cos,
    cross,
    maximum,
    norm,
    power,
    radians,
    sin,
)

BREATH = 1e-30
"""A vehicle at rest meets this much air, so that its angles and their derivatives are finite."""

# Rates are scaled by 1 / V with V no less than this (0.5 ft/s), so that rest is a legal state.
_LEAST_AIRSPEED = 0.1524
# Without a stated range or a table, derivatives are not believed beyond this alpha or beta.
USUAL_RANGE = math.radians(20.0)
_CONTROLS = (*SURFACES, "throttle")
_OF_A_RIGID_BODY = ("elevator", "aileron", "rudder", "p", "q", "r")
_RETURNED = (*COEFFICIENTS, "thrust", "thrust_moment")
_OF_THRUST = ("thrust", "thrust_moment", *THRUST_COLUMNS)
_WITH_ANY_THRUST = {"lag_s", "fuel_consumption_kg_N_s"}


@dataclass(frozen=True)
class Airflow:
    """What the loads may depend on: expressions, in SI units and radians.

    Attributes
    ----------
    model
        For ``model.time``, and to declare parameters and tables.
    p, q, r
        Body rates relative to the Earth. With ``beta`` and ``alpha_rate``, zero for a point mass.
    alpha_rate
        Forces may depend on it in a straight line, and moments in any way.
    """

    model: Aircraft
    altitude: Value
    airspeed: Value
    mach: Value
    density: Value
    alpha: Value
    beta: Value = 0.0
    p: Value = 0.0
    q: Value = 0.0
    r: Value = 0.0
    alpha_rate: Value = 0.0

    @property
    def dynamic_pressure(self) -> Value:
        return 0.5 * self.density * self.airspeed**2

    def control(self, name: str) -> Value:
        """Return the setting of ``"throttle"``, ``"elevator"`` or any other surface.

        On a point mass, the surfaces that would turn the body stay at zero.
        """
        return 0.0 if self._lacks(name) else self.model.setting(name)

    def _lacks(self, name: str) -> bool:
        return name in _OF_A_RIGID_BODY and self.model.form != "rigid_body"

    def variable(self, name: str) -> Value:
        """Return an attribute or the setting of a control, by name."""
        return self.control(name) if name in _CONTROLS else getattr(self, name)

    def valid_within(self, name: str, low: float, high: float) -> None:
        """Note the range of a variable that a table covers, so that leaving it is reported."""
        if not self._lacks(name):
            self.model.valid_within(f"{name}_setting" if name in _CONTROLS else name, low, high)

    def report(self) -> None:
        """Declare the air data as outputs."""
        self.model.report(
            {
                "airspeed": (self.airspeed, "m/s"),
                "alpha": (self.alpha, "rad"),
                "beta": (self.beta, "rad"),
                "mach": (self.mach, ""),
                "density": (self.density, "kg/m^3"),
                "dynamic_pressure": (self.dynamic_pressure, "Pa"),
            }
        )

    def __repr__(self) -> str:
        return described(self, vehicle=self.model.name, variables=list(vars(self))[1:])


class Thrust(NamedTuple):
    """Force, moment about the centre of mass, and the force's size, negative if it is backwards."""

    force: Value
    moment: Value
    size: Value


class Loads(NamedTuple):
    """Coefficients by name, without induced drag; its factor; and any thrust."""

    coefficients: dict[str, Value]
    induced: Value
    thrust: Thrust | None
    has_side_force: bool

    def delivered(self, model: Aircraft, *, can_stop: bool = True) -> Thrust:
        """Return the thrust. If it ``can_stop``, the mode ``engine_running`` is declared."""
        if self.thrust is None:
            return Thrust(np.zeros(3), np.zeros(3), 0.0)
        running = model.mode("engine_running", 1.0) if can_stop else 1.0
        return Thrust(*(running * part for part in self.thrust))


def gather_loads(flow: Airflow) -> Loads:
    """Add up all the vehicle's sources of load, and declare their numbers in the model."""
    model, vehicle = flow.model, flow.model.vehicle
    engine = vehicle.engine and vehicle.engine.declared(
        model, "vehicle.engine", vectors=("position_m",)
    )
    totals: dict[str, Value] = {}
    tabulated, returned = list(_from_the_data(flow)), _from_the_function(flow)
    for name, value in (*tabulated, *returned.items()):
        totals[name] = totals.get(name, 0.0) + value
    thrust = _thrust(flow, engine, *(totals.pop(key, None) for key in _OF_THRUST))
    for angle in ("alpha", "beta"):
        if stated := getattr(vehicle, f"{angle}_range_deg"):
            model.valid_within(angle, *map(math.radians, stated))
        elif angle not in model.ranges and vehicle.has_powers_of(angle):
            model.valid_within(angle, -USUAL_RANGE, USUAL_RANGE)
    if vehicle.lift_coefficient_range is not None and model.form != "rigid_body":
        model.valid_within("lift_coefficient", *vehicle.lift_coefficient_range)
    induced = totals.pop("induced", 0.0)
    has_side_force = "CY" in returned or any(x.coefficient == "CY" for x in vehicle.terms())
    return Loads(totals, induced, thrust, has_side_force)


def replaced(formula: Value, symbol: Expression, value: Value) -> Expression:
    """Put a value in place of an unknown that has been solved for."""
    given = as_expression(formula)
    return Expression(casadi.substitute(given.sx, symbol.sx, as_expression(value).sx), given.shape)


def _from_the_data(flow: Airflow) -> Iterator[tuple[str, Value]]:
    model, vehicle = flow.model, flow.model.vehicle
    for key, number in vehicle.coefficients.items():
        yield _contribution(flow, key, model.parameter(f"vehicle.coefficients.{key}", number))
    for position, given in enumerate(vehicle.tables):
        axes = {AXES[key][0]: AXES[key][1] * np.array(x) for key, x in given.axes.items()}
        table = model.table(
            f"vehicle.tables[{position}]",
            list(axes.values()),
            given.grid(),
            interpolation=given.interpolation,
        )
        for name, points in axes.items():
            flow.valid_within(name, points[0], points[-1])
        for key, value in zip(given.values, table(*map(flow.variable, axes)), strict=True):
            yield (key, value) if key in THRUST_COLUMNS else _contribution(flow, key, value)


def _from_the_function(flow: Airflow) -> dict[str, Value]:
    function, loads = flow.model.vehicle.loads, {}
    returned = {} if function is None else function(flow)
    if not isinstance(returned, Mapping):
        raise ModelError("The function in loads= must return a dictionary, as {'CL': 0.4}.")
    for name, value in returned.items():
        if name not in _RETURNED:
            raise unknown_name("load", name, _RETURNED)
        along_x = name == "thrust" and not np.ndim(array(value))
        loads[name] = array([value, 0.0, 0.0] if along_x else value)
    return loads


def _contribution(flow: Airflow, key: str, derivative: Value) -> tuple[str, Value]:
    coefficient, variable = read_term(key)
    vehicle = flow.model.vehicle
    match variable:
        case "CL2":
            return "induced", derivative
        case "0":
            factor = 1.0
        case "alpha2" | "alpha3" | "beta2":
            factor = flow.variable(variable[:-1]) ** int(variable[-1])
        case "u":
            factor = flow.airspeed / vehicle.needs("reference_airspeed_m_s", f"for {key}") - 1
        case "p" | "q" | "r" | "alphadot" if flow.model.form == "rigid_body":
            length = vehicle.needs("span_m" if variable in ("p", "r") else "chord_m", f"for {key}")
            rate = flow.alpha_rate if variable == "alphadot" else flow.variable(variable)
            factor = rate * (length * (0.5 / maximum(flow.airspeed, _LEAST_AIRSPEED)))
        case "alphadot":
            factor = 0.0
        case _:
            factor = flow.variable(variable)
    return coefficient, derivative * factor


def _thrust(
    flow: Airflow, engine: Engine | None, force: Value, moment: Value, most: Value, idle: Value
) -> Thrust | None:
    """Join what a function gives, ``force`` and ``moment``, to the engine and its table."""
    if all(part is None for part in (engine, force, moment, most, idle)):
        return None
    only_a_function = (force is not None or moment is not None) and most is None and idle is None
    force, moment = (np.zeros(3) if part is None else part for part in (force, moment))
    axial = as_expression(force[1:]).sx.is_zero()
    size = force[0] if axial else (1 - 2 * (force[0] < 0)) * norm(force)
    given = flow.model.vehicle.engine or Engine()
    if only_a_function and given.model_dump(exclude_defaults=True).keys() <= _WITH_ANY_THRUST:
        return Thrust(force, moment, size)
    engine = engine or Engine()
    if (most is None) == (engine.max_thrust_N is None):
        raise InputError(
            "Give the engine's thrust in one place: as vehicle.engine.max_thrust_N, or as the "
            "values max_thrust_N of a table. A function's or DAVE-ML file's thrust takes only "
            "lag_s and fuel_consumption_kg_N_s from vehicle.engine."
        )
    most, idle = engine.max_thrust_N if most is None else most, 0.0 if idle is None else idle
    push = idle + flow.control("throttle") * (most - idle)
    if engine.density_exponent is not None:
        push *= power(flow.density / engine.reference_density_kg_m3, engine.density_exponent)
    if engine.zero_thrust_speed_m_s is not None:
        push *= maximum(1 - flow.airspeed / engine.zero_thrust_speed_m_s, 0.0)
    angle = radians(engine.angle_deg)
    own = push * array([cos(angle), 0.0, -sin(angle)])
    lever = np.zeros(3) if engine.position_m is None else engine.position_m
    return Thrust(force + own, moment + cross(lever, own), size + push)
