"""The equations of steady flight, and the choice of unknowns for each kind of it.

A trim solves for the parameters ``trim.*`` and the controls of a copy of the model whose states
start at formulas of those parameters.
"""

import math
from functools import cached_property
from typing import NamedTuple, TypeAlias

import casadi
import numpy as np
from numpy.typing import NDArray

from phugoid.aircraft.declarations import direction, start_state_at
from phugoid.aircraft.model import START_VELOCITY, Aircraft
from phugoid.errors import InputError
from phugoid.math import (
    Array,
    Expression,
    FloatArray,
    Value,
    array,
    as_expression,
    cos,
    cross,
    dot,
    radians,
    sin,
)
from phugoid.model import Group
from phugoid.solve import Batched, Trimmer, Trims
from phugoid.world import rotations
from phugoid.world.atmosphere import STANDARD_GRAVITY

Conditions: TypeAlias = dict[str, float | FloatArray]
"""By a key of `Steady` or a parameter's name: one number for all conditions, or one for each."""

_Mask: TypeAlias = NDArray[np.bool_]

# In m/s² and rad/s². The Earth's rotation alone causes less than this in a symmetric vehicle.
_ASYMMETRY = 1e-7
# Nearer to a pole, flight on a constant heading is a tight circle.
_HIGHEST_LATITUDE_DEG = 89.9
# The angles that a trim finds stay off the vertical, where Euler angles are singular.
_STEEPEST_DEG = 89.9
# The first guess is a usual cruise.
_FIRST_ALPHA_DEG = 2.0
_FIRST_THROTTLE = 0.3
_ROUGH_SPEED_OF_SOUND = 320.0
_LIFT_CONTROLS = ("alpha", "lift_coefficient", "load_factor")


class _SteadyMotion(NamedTuple):
    """The motion that the parameters ``trim.*`` describe."""

    airspeed: Value
    forward: Array  # the direction of the motion through the air: north, east and down
    attitude: Array  # yaw, pitch and roll; the pitch of a point mass is its climb angle
    turning: Array  # the angular velocity of the turn: north, east and down


class _TrimChoice(NamedTuple):
    """The unknowns and the equations of one kind of trim."""

    free: tuple[str, ...]  # parameters and controls
    steady: tuple[str, ...]  # states whose rates must be zero
    required: tuple[str, ...]  # keys of `_steady_equations`


def starting_steadily(model: Aircraft, *, by_mach: bool = False) -> Aircraft:
    """Return a copy that starts in the flight that its parameters ``trim.*`` describe."""
    model = model.copy()
    for name, formula in _steady_states(model, by_mach).items():
        start_state_at(model, name, formula)
    return model


def _steady_states(model: Aircraft, by_mach: bool) -> dict[str, Value]:
    """Return the states that a trim sets, as formulas of the parameters and the controls."""
    altitude = model["start.altitude_m"]
    motion = _steady_motion(model, by_mach)
    velocity = motion.airspeed * motion.forward + model.wind_at(altitude)
    rates_ned = model.site.spin + model.site.transport_rate(altitude, velocity) + motion.turning
    body_to_ned = array(rotations.to_matrix(rotations.from_euler(motion.attitude)))
    states = model.states_at(altitude, velocity, motion.attitude, rates_ned @ body_to_ned)
    if START_VELOCITY in model.quantities:  # a run adds the gust that it meets there
        states[START_VELOCITY] = states.pop("velocity")
    for setting in model.lagging:
        states[setting] = model[setting.removesuffix("_setting")]
    return states


def _angle(model: Aircraft, name: str) -> Expression:
    return radians(model[f"trim.{name}_deg"])


def _steady_motion(model: Aircraft, by_mach: bool) -> _SteadyMotion:
    airspeed = model["trim.airspeed_m_s"]
    if by_mach:
        airspeed = model["trim.mach"] * model.air_at(model["start.altitude_m"]).speed_of_sound
    attitude = array([_angle(model, name) for name in ("heading", "pitch", "bank")])
    if model.form == "rigid_body":
        alpha = _angle(model, "alpha")
        beta = _angle(model, "beta")
        in_body_axes = array([cos(alpha) * cos(beta), sin(beta), sin(alpha) * cos(beta)])
        forward = array(rotations.rotate(rotations.from_euler(attitude), in_body_axes))
    else:
        forward = direction(attitude[0], attitude[1])
    turning = array([0.0, 0.0, radians(model["trim.turn_rate_deg_s"])])
    return _SteadyMotion(airspeed, forward, attitude, turning)


def _steady_equations(model: Aircraft, by_mach: bool) -> dict[str, Expression]:
    """Return all that some kind of trim makes zero, by the names that its residuals have."""
    motion = _steady_motion(model, by_mach)
    heading = motion.attitude[0]
    climb = _angle(model, "climb")
    unsteady = model.acceleration_ned - cross(motion.turning, motion.airspeed * motion.forward)
    ahead = dot(unsteady, direction(heading, 0.0))
    equations = {
        "acceleration ahead": ahead,
        "acceleration down": unsteady[2],
        "acceleration sideways": dot(unsteady, direction(heading + math.pi / 2, 0.0)),
        "miss of the climb": -motion.forward[2] - sin(climb),
        "miss of level flight": motion.forward[2],
        "spare force": ahead - STANDARD_GRAVITY * sin(climb),
    }
    return {name: as_expression(formula) for name, formula in equations.items()}


class SteadySolver:
    """Trims one aircraft. It keeps a `Trimmer` for each choice of unknowns so far."""

    def __init__(self, model: Aircraft, *, by_mach: bool) -> None:
        self._model = starting_steadily(model._in_mean_air(), by_mach=by_mach)
        self._trimmed_states = list(_steady_states(model, by_mach))
        self._is_rigid = model.form == "rigid_body"
        self._equations = _steady_equations(self._model, by_mach)
        self._quantities = dict(self._model.quantities)
        self._controls = set(self._model.equations().controls)
        self._trimmers: dict[_TrimChoice, Trimmer] = {}

    def solve(self, given: Conditions, count: int) -> Trims:
        """Give each of ``count`` conditions the kind of trim that it would get alone."""
        self._check_latitude(given)
        given = self._with_climb_or_throttle(given)
        is_turning = (given.get("turn_rate_deg_s", 0.0) != 0) | (given.get("bank_deg", 0.0) != 0)
        lateral = np.full(count, is_turning)
        if lateral.all():
            return self._solve_lateral(given, lateral)

        straight = ~lateral
        choice = self._longitudinal_choice(given)
        wings_level = self._sweep(choice, self._samples(given, choice, straight))
        if self._is_rigid:
            lateral[straight] = self._has_side_loads(wings_level)
        if not lateral.any():
            return wings_level
        return self._solve_lateral(given, lateral).filled_in(lateral, wings_level, straight)

    def _check_latitude(self, given: Conditions) -> None:
        if self._model.earth.shape == "flat":
            return
        latitude = given.get("start.latitude_deg", self._quantities["start.latitude_deg"].value)
        if np.max(np.abs(latitude)) > _HIGHEST_LATITUDE_DEG:
            raise InputError("A heading means nothing at a pole. Start 0.1° or more from it.")

    def _with_climb_or_throttle(self, given: Conditions) -> Conditions:
        """Let a vehicle with an engine fly level by default, and one without it glide."""
        if "throttle" in self._controls:
            if "throttle" in given or "climb_deg" in given:
                return given
            return given | {"climb_deg": 0.0}
        if "climb_deg" in given or np.any(given.get("throttle", 0.0)):
            raise InputError(
                "The vehicle has no engine, so its climb angle is found and not chosen. Remove "
                "climb_deg and throttle, or add [vehicle.engine]."
            )
        return {key: value for key, value in given.items() if key != "throttle"}

    def _solve_lateral(self, given: Conditions, chosen: _Mask) -> Trims:
        choice = self._lateral_choice(given)
        samples = self._samples(given, choice, chosen)
        if "climb_deg" not in given:
            # From a poor guess, a turn at a set throttle may end in a steep spiral or in nothing.
            # So it is first held level, and its spare force then tells the climb.
            others = [name for name in choice.required if name != "acceleration ahead"]
            held_level = _TrimChoice(
                free=(*choice.free, "trim.climb_deg"),
                steady=choice.steady,
                required=("miss of level flight", "spare force", *others),
            )
            level = self._sweep(held_level, samples)
            samples |= {name: level[name] for name in choice.free}
            samples["trim.pitch_deg"] = samples["trim.pitch_deg"] + level["trim.climb_deg"]
        return self._sweep(choice, samples)

    def _sweep(self, choice: _TrimChoice, samples: dict[str, FloatArray]) -> Trims:
        if choice not in self._trimmers:
            self._trimmers[choice] = Trimmer(
                self._model,
                free={name: self._bounds(name) for name in choice.free},
                steady=choice.steady,
                require={name: self._equations[name] for name in choice.required},
            )
        trims = self._trimmers[choice].sweep(samples, warn=False)
        # Runs fly the user's model, in which these states start at other formulas.
        return trims.with_fixed_starts(self._trimmed_states)

    def _longitudinal_choice(self, given: Conditions) -> _TrimChoice:
        """Return the unknowns and the equations in the plane of symmetry."""
        candidates = ("elevator",) if self._is_rigid else _LIFT_CONTROLS
        lifting = [name for name in candidates if name in self._controls]
        if not lifting:
            term = "Cm_de, for an elevator" if self._is_rigid else "CL_alpha or CD_CL2"
            raise InputError(f"The vehicle has no control of its lift to trim with. Add {term}.")
        free = ["trim.pitch_deg", *lifting]
        steady = []
        required = ["acceleration ahead", "acceleration down"]
        if self._is_rigid:
            free.append("trim.alpha_deg")
            steady.append("body_rates[1]")
        if "climb_deg" in given:
            free.append("throttle")
            required.append("miss of the climb")
        return _TrimChoice(tuple(free), tuple(steady), tuple(required))

    def _lateral_choice(self, given: Conditions) -> _TrimChoice:
        """Return the unknowns and the equations of a turn, a sideslip or an asymmetric vehicle."""
        free, steady, required = self._longitudinal_choice(given)
        if self._is_rigid:
            steady = (*steady, "body_rates[0]", "body_rates[2]")
        free = (*free, *self._lateral_unknowns(given))
        return _TrimChoice(free, steady, (*required, "acceleration sideways"))

    def _lateral_unknowns(self, given: Conditions) -> list[str]:
        surfaces: list[str] = [name for name in ("aileron", "rudder") if name in self._controls]
        can_turn = bool(surfaces) if self._is_rigid else "bank" in self._controls
        if not can_turn:
            raise InputError(
                "A turn, or a vehicle that is not symmetric, needs an aileron or a rudder (Cl_da, "
                "Cn_dr), or a point mass in three dimensions."
            )
        if "bank_deg" in given and "turn_rate_deg_s" in given:
            if len(surfaces) < 2:
                raise InputError(
                    "Without both aileron and rudder, give bank_deg or turn_rate_deg_s."
                )
            return [*surfaces, "trim.beta_deg"]

        free = list(surfaces)
        if "bank_deg" in given:
            free.append("trim.turn_rate_deg_s")
        else:
            free.append("trim.bank_deg" if self._is_rigid else "bank")
        if len(surfaces) == 1:  # the sideslip stands in for the missing surface
            free.append("trim.beta_deg")
        return free

    def _bounds(self, name: str) -> tuple[float, float] | None:
        """Return the range of an unknown in which the vehicle's data holds."""
        ranges = self._model.ranges
        if name.startswith("trim.") and name.endswith("_deg"):
            angle = name.removeprefix("trim.").removesuffix("_deg")
            low, high = np.degrees(ranges.get(angle, (-math.inf, math.inf)))
            return max(low, -_STEEPEST_DEG), min(high, _STEEPEST_DEG)
        return ranges.get(f"{name}_setting")

    def _samples(
        self, given: Conditions, choice: _TrimChoice, chosen: _Mask
    ) -> dict[str, FloatArray]:
        """Return what is held, and the guesses, for the chosen conditions."""
        values = dict(self._held(key, value) for key, value in given.items())
        values |= {name: self._guess(name, given) for name in choice.free}
        count = np.count_nonzero(chosen)
        samples = {}
        for name, value in values.items():
            numbers = np.asarray(value)
            samples[name] = numbers[chosen] if numbers.ndim else np.full(count, numbers)
        return samples

    def _held(self, key: str, value: float | FloatArray) -> tuple[str, float | FloatArray]:
        """Return the model's name and value for a key of `Steady`, or for a parameter."""
        if key == "flap_deg":
            if "flap" not in self._quantities:
                raise InputError("The vehicle has no flap. Remove flap_deg, or add CL_df.")
            return "flap", np.radians(value)
        if key == "bank_deg" and "bank" in self._quantities:
            return "bank", np.radians(value)
        if key == "altitude_m":
            return "start.altitude_m", value
        if f"trim.{key}" in self._quantities:
            return f"trim.{key}", value
        return key, value

    def _guess(self, name: str, given: Conditions) -> float | FloatArray:
        """Return where the search for an unknown starts. A turn is taken as level and balanced."""
        speed = given.get("airspeed_m_s", _ROUGH_SPEED_OF_SOUND * given.get("mach", 0.0))
        guess: float | FloatArray
        match name:
            case "trim.alpha_deg":
                guess = _FIRST_ALPHA_DEG
            case "trim.pitch_deg":
                guess = given.get("climb_deg", 0.0) + (_FIRST_ALPHA_DEG if self._is_rigid else 0.0)
            case "throttle":
                guess = _FIRST_THROTTLE
            case "bank" | "trim.bank_deg":
                turn_rate = np.radians(given.get("turn_rate_deg_s", 0.0))
                bank = np.arctan(turn_rate * speed / STANDARD_GRAVITY)
                guess = bank if name == "bank" else np.degrees(bank)
            case "trim.turn_rate_deg_s":
                bank = np.radians(given.get("bank_deg", 0.0))
                guess = np.degrees(STANDARD_GRAVITY * np.tan(bank) / speed)
            case _:
                guess = self._quantities[name].value
        return guess

    @cached_property
    def _side_loads(self) -> tuple[Group, Batched]:
        """The inputs, and of them the side force over the mass and the roll and yaw accelerations.

        The inputs are the controls and the parameters: all else is as it starts, at time zero.
        """
        model = self._model
        equations = model.equations()
        rolling, _, yawing = equations.phase_rates()[equations.states["body_rates"].span]
        side_force = model["aero_force"][1] / model.vehicle.mass_kg
        loads = equations.closed(as_expression([side_force, rolling, yawing]).sx)
        starts = equations.closed_starts(as_expression(equations.variables.declared).sx)
        loads = casadi.substitute(loads, equations.variables.sx, starts)
        loads = casadi.substitute(loads, equations.time, casadi.SX(0))
        inputs = Group("parameter", equations.controls.quantities + equations.parameters.quantities)
        return inputs, Batched(inputs.sx, loads, recurring=True)

    def _has_side_loads(self, trims: Trims) -> _Mask:
        """Look for side loads on a heading of north in still air, where the Earth causes none."""
        inputs, side_loads = self._side_loads
        _, _, controls, parameters, _ = trims.arguments
        rows = np.hstack([controls, parameters])
        for name in ("trim.heading_deg", "wind.speed_factor"):
            if name in inputs:
                rows[:, inputs[name].span] = 0.0
        (loads,) = side_loads(rows)
        return np.asarray((np.abs(loads) > _ASYMMETRY).any(axis=(1, 2)))
