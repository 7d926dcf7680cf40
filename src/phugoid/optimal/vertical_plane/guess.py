"""A guess of a climb or a glide, from the rate at which the aircraft's energy can change."""

from collections.abc import Mapping

import numpy as np

from phugoid.math import Expression, FloatArray, Numbers
from phugoid.model import Model
from phugoid.optimal.problem.formulas import evaluate

# The aircraft is trimmed at this many stations on the way, by trying that many steering settings.
_STATIONS = 12
_SETTINGS = 81
# An angle of attack, a lift coefficient and a load factor all trim well within this of zero.
_WIDEST_SETTING = 3.0
# Where the straight path would gain energy more slowly than this fraction of its best, as through
# the transonic drag rise, the optimum goes round; the guess assumes this rate.
_LEAST_GAIN = 0.3
# The control, and the state that follows it in an engine with a lag.
_THROTTLES = ("throttle", "throttle_setting")


def evaluate_near_start(
    model: Model, formula: Expression, changes: Mapping[str, float | FloatArray]
) -> FloatArray:
    """Evaluate a formula at the model's start, with some values changed. These broadcast."""
    equations = model.equations()
    inputs = equations.inputs
    values = inputs.declared.copy()
    start = equations.initial_values(equations.parameters.declared)
    values[equations.variable_positions] = np.concatenate(start)
    shape = np.broadcast_shapes(*(np.shape(value) for value in changes.values()))
    cases = np.tile(values, (*shape, 1))
    for name, value in changes.items():
        cases[..., inputs[name].start] = value
    return evaluate([inputs.sx], equations.closed(formula.sx), [cases])[..., 0]


def energy_guess(
    model: Model,
    *,
    altitudes: tuple[float, float],
    airspeeds: tuple[float, float],
    distance: float | None,
    throttle: float,
) -> dict[str, Numbers]:
    """Go straight from the start to the end in level-flight trim, as fast as the energy changes.

    Altitudes and airspeeds are those at the start and at the end. Return guesses by name.
    """
    # Here, as the world's schemas would slow the start of every problem that has no aircraft.
    from phugoid.world.atmosphere import STANDARD_GRAVITY

    equations = model.equations()
    states = equations.states
    steering = next(name for name in equations.controls if name != "throttle")
    throttles = {name: throttle for name in _THROTTLES if name in equations.inputs}
    heights = np.linspace(*altitudes, _STATIONS)
    speeds = np.linspace(*airspeeds, _STATIONS)
    settings, rates = _level_trims(model, steering, heights, speeds, throttles)

    # Energy is counted as height.
    climb = heights[-1] - heights[0]
    gain = climb + (speeds[-1] ** 2 - speeds[0] ** 2) / (2 * STANDARD_GRAVITY)
    powers = np.sign(gain) * speeds * states.pick("airspeed", rates) / STANDARD_GRAVITY
    least_power = _LEAST_GAIN * np.abs(powers).max() or 1.0
    duration = abs(gain) * np.mean(1 / np.maximum(powers, least_power))
    # It takes long enough to cover the distance, to climb at under 30°, and to turn the path.
    speed = speeds.mean()
    shortest = max(distance or 0.0, 2 * np.ptp(heights)) / speed
    duration = max(duration, shortest, speed / STANDARD_GRAVITY)

    first, _ = equations.initial_values(equations.parameters.declared)
    mass = states.pick("mass", first)
    return {
        "duration": duration,
        "altitude": heights,
        "airspeed": speeds,
        "gamma": np.arcsin(climb / duration / speed),
        "range": (0.0, distance or duration * speed),
        "mass": (mass, max(mass + duration * states.pick("mass", rates).mean(), mass / 2)),
        steering: settings,
        **throttles,
    }


def _level_trims(
    model: Model,
    steering: str,
    heights: FloatArray,
    speeds: FloatArray,
    throttles: Mapping[str, float],
) -> tuple[FloatArray, FloatArray]:
    """Return, for each station, the setting that best holds the path level, and the rates then."""
    equations = model.equations()
    controls = equations.controls
    at = controls[steering].start
    low = max(controls.low[at], -_WIDEST_SETTING)
    high = min(controls.high[at], _WIDEST_SETTING)
    settings = np.linspace(low, high, _SETTINGS)
    changes: dict[str, float | FloatArray] = {
        "altitude": heights[:, None],
        "airspeed": speeds[:, None],
        "gamma": 0.0,
        steering: settings,
        **throttles,
    }
    rates = evaluate_near_start(model, equations.phase_rates(), changes)
    best = np.abs(equations.states.pick("gamma", rates)).argmin(axis=1)
    return settings[best], rates[np.arange(len(heights)), best]
