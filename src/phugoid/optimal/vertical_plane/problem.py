"""The optimal control problem of a climb or a glide, and what its answer depends on."""

import math
from typing import Literal, TypeAlias, TypeVar, get_args

import numpy as np

from phugoid.errors import InputError, unknown_name
from phugoid.math import ByName, Expression, by_name
from phugoid.model import Model
from phugoid.optimal.errors import InfeasibleError
from phugoid.optimal.interface import Problem
from phugoid.optimal.problem.phases import Span
from phugoid.optimal.results.solution import Solution
from phugoid.optimal.vertical_plane.guess import energy_guess, evaluate_near_start

Goal: TypeAlias = Literal["least_time", "least_fuel", "greatest_glide_range"]
_Ranges: TypeAlias = dict[str, tuple[float, float]]
_Amount = TypeVar("_Amount", float, Expression)

# The equations divide by the speed. No useful path comes near this fraction of the slower end's.
_LEAST_SPEED = 0.05
_STEEPEST = math.radians(85.0)
# The units of labels. Conditions are posed in them too, so that misses are told in them.
_UNITS = {
    "altitude": " m",
    "range": " m",
    "airspeed": " m/s",
    "dynamic_pressure": " Pa",
    "gamma": "°",
    "alpha": "°",
}
# A parameter whose 1 % changes the objective by less than this many per cent is left out.
_LEAST_INFLUENCE = 1e-4
_MOST_INFLUENCES = 10


def vertical_plane_problem(
    model: Model,
    goal: Goal,
    *,
    final_altitude: float,
    final_airspeed: float | None = None,
    final_mach: float | None = None,
    final_gamma: float = 0.0,
    final_range: float | None = None,
    limits: ByName[tuple[float, float]] | None = None,
    duration: Span = (0.0, None),
    throttle: float | None = None,
    ground_elevation: float = 0.0,
) -> Problem:
    """Pose an aircraft's quickest or thriftiest climb, or its longest glide, with a guess.

    The vehicle's own limits, its fuel and the ranges of its tables hold all along the path.

    Parameters
    ----------
    model
        From ``point_mass(vehicle, form="vertical_plane", events=False, start=...)``, with a start
        that gives ``airspeed_m_s``.
    goal
        ``"least_time"``, ``"least_fuel"`` or ``"greatest_glide_range"``.
    final_altitude
        In m.
    final_airspeed
        In m/s; by default that of the start.
    final_mach
        In place of the airspeed; dimensionless.
    final_gamma
        The climb angle at the end, in rad.
    final_range
        In m; by default it is free.
    limits
        The least and the greatest value of any of the model's quantities, in SI units and radians.
        Unless it is given, ``gamma`` keeps within 85° of level.
    duration
        A number, or ``(least, greatest)``, in s.
    throttle
        Holds it fixed, from 0 to 1. By default it is chosen too. In a glide it is closed.
    ground_elevation
        The least altitude, in m.

    Returns
    -------
    Problem
        Ready to solve, or to take further conditions.

    Raises
    ------
    InfeasibleError
        If the end lies outside a limit.

    Examples
    --------
    With a best ratio of lift to drag of 25, a glide from 90 m up covers 2250 m.

    >>> import math
    >>> from phugoid.aircraft import Start, Vehicle, point_mass
    >>> glider = Vehicle(mass_kg=400, area_m2=10, coefficients={"CD_0": 0.02, "CD_CL2": 0.02},
    ...                  lift_coefficient_range=[0, 1.5])
    >>> start = Start(altitude_m=100, airspeed_m_s=25.4, climb_deg=-2.29)
    >>> model = point_mass(glider, form="vertical_plane", events=False, start=start)
    >>> problem = vertical_plane_problem(model, "greatest_glide_range", final_altitude=10,
    ...                                  final_gamma=math.radians(-2.29))
    >>> round(problem.solve().objective, -1)
    2250.0
    """
    declared = _declared_values(model)
    _check_choices(model, goal, declared)
    if final_airspeed is not None and final_mach is not None:
        raise InputError("Give final_airspeed or final_mach, not both.")
    is_glide = goal == "greatest_glide_range"
    if is_glide:
        if throttle:
            raise InputError("The throttle is closed in a glide. Leave it out.")
        throttle = 0.0
    given = {}
    if throttle is not None and "throttle" in model.equations().controls:
        given["throttle"] = throttle
    problem = Problem(model, duration=duration, controls=given)

    first_speed = declared["start.airspeed_m_s"]
    last_speed = final_airspeed or first_speed
    end = {"altitude": final_altitude, "gamma": final_gamma}
    if final_range is not None:
        end["range"] = final_range
    end |= {"mach": final_mach} if final_mach else {"airspeed": last_speed}
    floors = {
        "altitude": (ground_elevation, math.inf),
        "airspeed": (_LEAST_SPEED * min(last_speed, first_speed), math.inf),
    }
    _require(problem, end, _tightest_limits(model, floors, by_name(limits)))
    _set_goal(problem, goal, declared.get("vehicle.fuel_kg"))

    if final_mach:
        at_unit_speed = {"altitude": final_altitude, "airspeed": 1.0}
        last_speed = final_mach / evaluate_near_start(model, model["mach"], at_unit_speed).item()
    guess = energy_guess(
        model,
        altitudes=(declared["start.altitude_m"], final_altitude),
        airspeeds=(first_speed, last_speed),
        distance=final_range,
        throttle=1.0 if throttle is None else throttle,
    )
    problem.guess(guess)
    return problem


def _declared_values(model: Model) -> dict[str, float]:
    parameters = model.equations().parameters
    return dict(zip(parameters.labels, parameters.declared.tolist(), strict=True))


def _check_choices(model: Model, goal: Goal, declared: dict[str, float]) -> None:
    equations = model.equations()
    if goal not in get_args(Goal):
        raise unknown_name("goal", goal, get_args(Goal))
    if "range" not in equations.states or not declared.get("start.airspeed_m_s"):
        raise InputError(
            "The model must come from point_mass(vehicle, form='vertical_plane'), with a start "
            "whose airspeed_m_s is above zero."
        )
    if all(name == "throttle" for name in equations.controls):
        raise InputError("vehicle: it has no lift to steer by. Give CL_alpha, or CD_0 and CD_CL2.")
    if goal == "least_fuel" and not declared.get("vehicle.engine.fuel_consumption_kg_N_s"):
        raise InputError("vehicle.engine.fuel_consumption_kg_N_s is needed for least fuel. Add it.")


def _tightest_limits(model: Model, floors: _Ranges, given: _Ranges) -> _Ranges:
    """Return the tightest limits of each quantity: the user's, the vehicle's and its data's."""
    controls = model.equations().controls
    of_user = {"gamma": (-_STEEPEST, _STEEPEST)} | given
    of_vehicle = {name: (-math.inf, most) for name, most in getattr(model, "limits", {}).items()}
    of_data = {
        name: span
        for name, span in getattr(model, "ranges", {}).items()
        if name in model.quantities and name not in controls
    }
    tightest: _Ranges = {}
    for limits in (floors, of_user, of_vehicle, of_data):
        for name, (least, most) in limits.items():
            low, high = tightest.get(name, (-math.inf, math.inf))
            tightest[name] = max(low, float(least)), min(high, float(most))
    return tightest


def _require(problem: Problem, end: dict[str, float], limits: _Ranges) -> None:
    model = problem.model
    for name, value in end.items():
        label = f"final {_label(name, '=', value)}"
        low, high = limits.get(name, (value, value))
        if not low <= value <= high:
            limit = _label(name, "≥", low) if value < low else _label(name, "≤", high)
            raise InfeasibleError(f"No path exists: {label} contradicts {limit}.", [label, limit])
        final = _in_label_unit(name, problem.final(name))
        problem.require(final == _in_label_unit(name, value), name=label)
    for name, (low, high) in limits.items():
        quantity = _in_label_unit(name, model[name])
        if math.isfinite(low):
            problem.require(quantity >= _in_label_unit(name, low), name=_label(name, "≥", low))
        if math.isfinite(high):
            problem.require(quantity <= _in_label_unit(name, high), name=_label(name, "≤", high))


def _in_label_unit(name: str, value: _Amount) -> _Amount:
    return value * math.degrees(1.0) if _UNITS.get(name) == "°" else value


def _label(name: str, relation: str, value: float) -> str:
    words = "climb angle" if name == "gamma" else name.replace("_", " ")
    return f"{words} {relation} {_in_label_unit(name, value):g}{_UNITS.get(name, '')}"


def _set_goal(problem: Problem, goal: Goal, fuel: float | None) -> None:
    model = problem.model
    if goal == "greatest_glide_range":
        problem.maximize(problem.final("range"))
        return
    burnt = model["vehicle.mass_kg"] - problem.final("mass")
    if fuel is not None:
        problem.require(burnt <= model["vehicle.fuel_kg"], name=f"fuel ≤ {fuel:g} kg")
    problem.minimize(burnt if goal == "least_fuel" else problem.duration)


def influences(solution: Solution) -> dict[str, float]:
    """Return by how many per cent the objective changes with 1 % more of each parameter.

    Only the vehicle's and the start's count, and of those the weightiest, in order.
    """
    changes = {
        name: solution.sensitivity(name) * value / (solution.objective or 1.0)
        for name, value in solution.parameters.items()
        if name.startswith(("vehicle.", "start.")) and np.ndim(value) == 0 and value
    }
    if any(label.startswith("altitude") for label in solution.arcs[0].active):
        changes.pop("start.altitude_m", None)  # on a limit it can change in one direction only
    ranked = sorted(changes, key=lambda name: -abs(changes[name]))[:_MOST_INFLUENCES]
    return {name: changes[name] for name in ranked if abs(changes[name]) > _LEAST_INFLUENCE}
