"""The optimal control problem of a scenario, with a guess from the aircraft's energy."""

import math

import numpy as np

from phugoid.aircraft import Aircraft, point_mass
from phugoid.errors import InputError
from phugoid.math import FloatArray, Value
from phugoid.optimal import InfeasibleError, Problem
from phugoid.optimal.problem.formulas import evaluate
from phugoid.studies.optimal_flight.schema import OptimalFlightScenario
from phugoid.world.atmosphere import STANDARD_GRAVITY
from phugoid.world.wind import CALM

# The equations divide by the speed. No useful path comes near this share of the slower end's.
_LEAST_SPEED = 0.05
_STATIONS, _SETTINGS = 12, 81
# Where the straight path would gain energy more slowly than this share of its best, as through the
# transonic drag rise, the optimum goes round; the guess assumes this rate.
_LEAST_GAIN = 0.3
_UNITS = {
    "altitude": " m", "range": " m", "airspeed": " m/s", "dynamic_pressure": " Pa", "gamma": "°",
    "alpha": "°",
}  # fmt: skip


def aircraft_of(scenario: OptimalFlightScenario) -> Aircraft:
    atmosphere, wind = scenario.weather
    if wind.model_dump() != CALM.model_dump():
        raise InputError("wind: this study is for still air. Remove the wind.")
    return point_mass(
        scenario.vehicle.built(),
        form="vertical_plane",
        steering=scenario.steering,
        small_angles=bool(scenario.small_angles),
        events=False,
        start=scenario.start,
        earth=scenario.earth,
        atmosphere=atmosphere,
        ground_elevation_m=scenario.ground_elevation_m,
    )


def problem_of(scenario: OptimalFlightScenario, model: Aircraft) -> Problem:
    goal, end, controls = scenario.goal, scenario.end, model.equations().controls
    steering = next((name for name in controls if name != "throttle"), None)
    if steering is None:
        raise InputError("vehicle: it has no lift to steer by. Give CL_alpha, or CD_0 and CD_CL2.")
    if goal == "least_fuel" and not getattr(scenario.vehicle.engine, "fuel_consumption_kg_N_s", 0):
        raise InputError("vehicle.engine.fuel_consumption_kg_N_s is needed for least fuel. Add it.")
    throttle = 0.0 if goal == "greatest_glide_range" else scenario.throttle
    given = {"throttle": throttle} if throttle is not None and "throttle" in controls else {}
    least, most = scenario.limits.duration_s or (0.0, None)
    problem = Problem(model, duration=(least, most), controls=given)
    speed = scenario.end.airspeed_m_s or scenario.start.airspeed_m_s or 0.0
    wanted = {
        "altitude": end.altitude_m,
        "gamma": math.radians(end.climb_deg),
        "range": end.range_m,
    }
    wanted |= {"mach": end.mach} if end.mach else {"airspeed": speed}
    corridor = _corridor(scenario, model, min(speed, scenario.start.airspeed_m_s or speed))
    _require(problem, {name: x for name, x in wanted.items() if x is not None}, corridor)
    burnt = model.vehicle.mass_kg - problem.final(model["mass"])
    if scenario.vehicle.fuel_kg is not None and goal != "greatest_glide_range":
        problem.require(
            burnt <= model.vehicle.fuel_kg, name=f"fuel ≤ {scenario.vehicle.fuel_kg:g} kg"
        )
    if goal == "greatest_glide_range":
        problem.maximize(problem.final(model["range"]))
    else:
        problem.minimize(burnt if goal == "least_fuel" else problem.duration)
    if end.mach:
        speed = (
            end.mach / _along(model, "mach", {"altitude": end.altitude_m, "airspeed": 1.0}).item()
        )
    _guess(problem, model, scenario, steering, speed, 1.0 if throttle is None else throttle)
    return problem


def _require(
    problem: Problem, wanted: dict[str, float], corridor: dict[str, tuple[float, float]]
) -> None:
    """Demand the end and the limits, in the units of their labels, which misses then have too."""
    model = problem.model
    for name, value in wanted.items():
        label, (low, high) = f"final {_text(name, '=', value)}", corridor.get(name, (value, value))
        if not low <= value <= high:
            limit = _text(name, "≥", low) if value < low else _text(name, "≤", high)
            raise InfeasibleError(f"No path exists: {label} contradicts {limit}.", [label, limit])
        problem.require(_shown(name, problem.final(model[name])) == _shown(name, value), name=label)
    for name, (low, high) in corridor.items():
        if math.isfinite(low):
            problem.require(
                _shown(name, model[name]) >= _shown(name, low), name=_text(name, "≥", low)
            )
        if math.isfinite(high):
            problem.require(
                _shown(name, model[name]) <= _shown(name, high), name=_text(name, "≤", high)
            )


def _shown(name: str, value: Value) -> Value:
    return value * math.degrees(1.0) if _UNITS.get(name) == "°" else value


def _text(name: str, relation: str, value: float) -> str:
    words = "climb angle" if name == "gamma" else name.replace("_", " ")
    return f"{words} {relation} {_shown(name, value):g}{_UNITS.get(name, '')}"


def _corridor(
    scenario: OptimalFlightScenario, model: Aircraft, speed: float
) -> dict[str, tuple[float, float]]:
    """Return the tightest limits of each quantity: the scenario's, the vehicle's and its data's."""
    limits, controls = scenario.limits, model.equations().controls
    spans: list[tuple[str, Value]] = [
        ("altitude", (scenario.ground_elevation_m, math.inf)),
        ("airspeed", (_LEAST_SPEED * speed, math.inf)),
        ("gamma", np.radians(limits.climb_deg)),
        ("altitude", limits.altitude_m),
        ("airspeed", limits.airspeed_m_s),
        ("mach", limits.mach),
        ("load_factor", limits.load_factor),
        *((name, (-math.inf, most)) for name, most in model.limits.items()),
        *(
            (name, span)
            for name, span in model.ranges.items()
            if name in model.quantities and name not in controls
        ),
    ]
    corridor: dict[str, tuple[float, float]] = {}
    for name, span in spans:
        if span is not None:
            low, high = corridor.get(name, (-math.inf, math.inf))
            corridor[name] = max(low, float(span[0])), min(high, float(span[1]))
    return corridor


def _along(model: Aircraft, name: str | None, values: dict[str, Value]) -> FloatArray:
    """Evaluate an output, or else the rates, with some starting values changed."""
    equations = model.equations()
    parameters = equations.parameters.declared
    states, modes = equations.initial_values(parameters)
    formula = equations.closed((equations.phase_rates() if name is None else model[name]).sx)
    groups = (equations.states, equations.controls, equations.parameters, equations.modes)
    shape = np.broadcast_shapes(*map(np.shape, values.values()))
    numbers = [
        np.tile(x, (*shape, 1)) for x in (states, equations.controls.declared, parameters, modes)
    ]
    for key, value in values.items():
        for group, array in zip(groups, numbers, strict=True):
            if key in group:
                array[..., group[key].start] = value
    return evaluate([group.sx for group in groups], formula, numbers)[..., 0]


def _guess(
    problem: Problem,
    model: Aircraft,
    scenario: OptimalFlightScenario,
    steering: str,
    speed: float,
    throttle: float,
) -> None:
    """Go straight from the start to the end in level-flight trim, as fast as the energy changes."""
    states, controls = model.equations().states, model.equations().controls
    altitudes = np.linspace(scenario.altitude, scenario.end.altitude_m, _STATIONS)
    speeds = np.linspace(scenario.start.airspeed_m_s or speed, speed, _STATIONS)
    at = controls[steering].start
    settings = np.linspace(max(controls.low[at], -3.0), min(controls.high[at], 3.0), _SETTINGS)
    flight = {"altitude": altitudes[:, None], "airspeed": speeds[:, None], "gamma": 0.0}
    flight[steering] = settings
    rates = _along(model, None, flight | {"throttle": throttle, "throttle_setting": throttle})
    level = np.abs(states.pick("gamma", rates)).argmin(axis=1)
    rates = rates[np.arange(_STATIONS), level]
    gain = (
        altitudes[-1] - altitudes[0] + (speeds[-1] ** 2 - speeds[0] ** 2) / (2 * STANDARD_GRAVITY)
    )
    powers = np.sign(gain) * speeds * states.pick("airspeed", rates) / STANDARD_GRAVITY
    duration = abs(gain) * np.mean(
        1 / np.maximum(powers, _LEAST_GAIN * np.abs(powers).max() or 1.0)
    )
    shortest = max(scenario.end.range_m or 0.0, 2 * np.ptp(altitudes)) / speeds.mean()
    duration = max(duration, shortest, speeds.mean() / STANDARD_GRAVITY)
    first = model.equations().initial_values(model.equations().parameters.declared)[0]
    mass = states.pick("mass", first)
    guesses = {
        "altitude": altitudes,
        "airspeed": speeds,
        "gamma": np.arcsin((altitudes[-1] - altitudes[0]) / duration / speeds.mean()),
        "range": (0.0, scenario.end.range_m or duration * speeds.mean()),
        "mass": (mass, max(mass + duration * states.pick("mass", rates).mean(), mass / 2)),
        steering: settings[level],
    }
    guesses |= {
        name: throttle
        for name in ("throttle", "throttle_setting")
        if name in controls or name in states
    }
    problem.guess(duration=duration, **guesses)
