"""From the airflow to the coefficients and the thrust of a vehicle."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from phugoid.aircraft.airflow import Airflow
from phugoid.aircraft.model import Aircraft
from phugoid.aircraft.terms import AXES, COEFFICIENTS, THRUST_COLUMNS, read_term
from phugoid.aircraft.vehicle import Engine, has_powers_of, nonzero_terms, required, table_grid
from phugoid.errors import InputError, ModelError, unknown_name
from phugoid.math import (
    Array,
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

USUAL_RANGE = math.radians(20.0)
"""Without a stated range or a table, derivatives are not believed beyond this alpha or beta."""

# Rates are scaled by 1 / V with V no less than this (0.5 ft/s), so that rest is a legal state.
_LEAST_AIRSPEED = 0.1524
_RETURNED_BY_A_FUNCTION = (*COEFFICIENTS, "thrust", "thrust_moment")
# The keys of an engine that also apply to the thrust that a function gives.
_WITH_ANY_THRUST = {"lag_s", "fuel_consumption_kg_N_s"}


class Thrust(NamedTuple):
    """What the engines do, in body axes."""

    force: Array
    moment: Array  # about the centre of mass
    size: Value  # of the force; negative if that points backwards


class VehicleLoads(NamedTuple):
    """The sum of a vehicle's derivatives, tables and function."""

    coefficients: dict[str, Value]  # those that it has, by name; CD is without induced drag
    induced_drag_factor: Value  # on the square of the lift coefficient
    thrust: Thrust | None  # while the engine runs
    has_side_force: bool  # whether any CY is given


def gather_loads(flow: Airflow) -> VehicleLoads:
    """Add up all the vehicle's sources of load, and declare their numbers in the model."""
    vehicle = flow.model.vehicle
    engine = None
    if vehicle.engine is not None:
        engine = vehicle.engine.declared(flow.model, "vehicle.engine", vectors=("position_m",))
    contributions = [*_from_derivatives(flow), *_from_tables(flow)]
    returned = _from_the_function(flow)
    totals: dict[str, Value] = {}
    for name, value in [*contributions, *returned.items()]:
        totals[name] = totals.get(name, 0.0) + value

    thrust = _total_thrust(flow, engine, totals)
    _note_stated_ranges(flow)
    side_terms = [term for term in nonzero_terms(vehicle) if term.coefficient == "CY"]
    return VehicleLoads(
        coefficients={name: total for name, total in totals.items() if name in COEFFICIENTS},
        induced_drag_factor=totals.get("induced", 0.0),
        thrust=thrust,
        has_side_force="CY" in returned or bool(side_terms),
    )


def delivered_thrust(model: Aircraft, loads: VehicleLoads, *, can_stop: bool = True) -> Thrust:
    """Return the thrust, or zeros. If it ``can_stop``, the mode ``engine_running`` is declared."""
    thrust = loads.thrust
    if thrust is None:
        return Thrust(np.zeros(3), np.zeros(3), 0.0)
    if not can_stop:
        return thrust
    running = model.mode("engine_running", 1.0)
    return Thrust(running * thrust.force, running * thrust.moment, running * thrust.size)


def _note_stated_ranges(flow: Airflow) -> None:
    model = flow.model
    vehicle = model.vehicle
    for angle, stated in (("alpha", vehicle.alpha_range_deg), ("beta", vehicle.beta_range_deg)):
        if stated:
            low, high = map(math.radians, stated)
            flow.valid_within(angle, low, high)
        elif angle not in model.ranges and has_powers_of(vehicle, angle):
            flow.valid_within(angle, -USUAL_RANGE, USUAL_RANGE)
    if vehicle.lift_coefficient_range is not None and model.form != "rigid_body":
        low, high = vehicle.lift_coefficient_range
        flow.valid_within("lift_coefficient", low, high)


def _from_derivatives(flow: Airflow) -> Iterator[tuple[str, Value]]:
    for key, number in flow.model.vehicle.coefficients.items():
        derivative = flow.model.parameter(f"vehicle.coefficients.{key}", number)
        yield _contribution(flow, key, derivative)


def _from_tables(flow: Airflow) -> Iterator[tuple[str, Value]]:
    for position, given in enumerate(flow.model.vehicle.tables):
        axes = {AXES[key].name: AXES[key].to_si * np.array(x) for key, x in given.axes.items()}
        table = flow.model.table(
            f"vehicle.tables[{position}]",
            list(axes.values()),
            table_grid(given),
            interpolation=given.interpolation,
        )
        for name, points in axes.items():
            flow.valid_within(name, points[0], points[-1])
        arguments = [flow.variable(name) for name in axes]
        for key, value in zip(given.values, array(table(*arguments)), strict=True):
            if key in THRUST_COLUMNS:
                yield key, value
            else:
                yield _contribution(flow, key, value)


def _from_the_function(flow: Airflow) -> dict[str, Value]:
    function = flow.model.vehicle.loads
    if function is None:
        return {}
    returned = function(flow)
    if not isinstance(returned, Mapping):
        raise ModelError("The function in loads= must return a dictionary, as {'CL': 0.4}.")
    loads: dict[str, Value] = {}
    for name, value in returned.items():
        if name not in _RETURNED_BY_A_FUNCTION:
            raise unknown_name("load", name, _RETURNED_BY_A_FUNCTION)
        if name == "thrust" and array(value).ndim == 0:
            value = [value, 0.0, 0.0]
        loads[name] = array(value)
    return loads


def _contribution(flow: Airflow, key: str, derivative: Value) -> tuple[str, Value]:
    """Return the coefficient that a term adds to, or ``"induced"``, and what it adds."""
    coefficient, variable = read_term(key)
    vehicle = flow.model.vehicle
    factor: Value
    match variable:
        case "CL2":
            return "induced", derivative
        case "0":
            factor = 1.0
        case "alpha2" | "alpha3" | "beta2":
            factor = flow.variable(variable[:-1]) ** int(variable[-1])
        case "u":
            factor = flow.airspeed / required(vehicle, "reference_airspeed_m_s", f"for {key}") - 1
        case "p" | "q" | "r" | "alphadot" if flow.model.form == "rigid_body":
            length_key = "span_m" if variable in ("p", "r") else "chord_m"
            length = required(vehicle, length_key, f"for {key}")
            rate = flow.alpha_rate if variable == "alphadot" else flow.variable(variable)
            factor = rate * (length * (0.5 / maximum(flow.airspeed, _LEAST_AIRSPEED)))
        case "p" | "q" | "r" | "alphadot":
            factor = 0.0
        case _:
            factor = flow.variable(variable)
    return coefficient, derivative * factor


def _total_thrust(
    flow: Airflow, engine: Engine | None, totals: Mapping[str, Value]
) -> Thrust | None:
    """Join the thrust that a function gives to that of the engine and its table."""
    from_function = "thrust" in totals or "thrust_moment" in totals
    from_table = any(key in totals for key in THRUST_COLUMNS)
    if engine is None and not from_function and not from_table:
        return None

    force = array(totals.get("thrust", np.zeros(3)))
    moment = array(totals.get("thrust_moment", np.zeros(3)))
    size = _signed_size(force)
    if from_function and not from_table and not _describes_thrust(flow.model.vehicle.engine):
        return Thrust(force, moment, size)
    own = _engine_thrust(flow, engine or Engine(), totals)
    return Thrust(force + own.force, moment + own.moment, size + own.size)


def _signed_size(force: Array) -> Value:
    forward: Value = force[0]
    if as_expression(force[1:]).sx.is_zero():
        return forward
    sign = 1 - 2 * (forward < 0)
    return sign * norm(force)


def _describes_thrust(engine: Engine | None) -> bool:
    if engine is None:
        return False
    return not set(engine.model_dump(exclude_defaults=True)) <= _WITH_ANY_THRUST


def _engine_thrust(flow: Airflow, engine: Engine, totals: Mapping[str, Value]) -> Thrust:
    if "max_thrust_N" in totals and engine.max_thrust_N is None:
        most = totals["max_thrust_N"]
    elif "max_thrust_N" not in totals and engine.max_thrust_N is not None:
        most = engine.max_thrust_N
    else:
        raise InputError(
            "Give the engine's thrust in one place: as vehicle.engine.max_thrust_N, or as the "
            "values max_thrust_N of a table. A function's or DAVE-ML file's thrust takes only "
            "lag_s and fuel_consumption_kg_N_s from vehicle.engine."
        )
    idle = totals.get("idle_thrust_N", 0.0)
    size = idle + flow.control("throttle") * (most - idle)
    if engine.density_exponent is not None:
        size = size * power(flow.density / engine.reference_density_kg_m3, engine.density_exponent)
    if engine.zero_thrust_speed_m_s is not None:
        size = size * maximum(1 - flow.airspeed / engine.zero_thrust_speed_m_s, 0.0)
    angle = radians(engine.angle_deg)
    force = size * array([cos(angle), 0.0, -sin(angle)])
    lever = np.zeros(3) if engine.position_m is None else engine.position_m
    return Thrust(force, cross(lever, force), size)
