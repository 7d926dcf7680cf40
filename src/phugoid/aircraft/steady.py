"""Steady flight: level, climbing, gliding, turning or sideslipping."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Self

import casadi
import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from phugoid.aircraft.model import Aircraft, Climb, direction
from phugoid.errors import InputError
from phugoid.math import Expression, Value, array, as_expression, cos, cross, dot, radians, sin
from phugoid.model import Group
from phugoid.schema import Positive, Section
from phugoid.solve import Batched, Trimmer, Trims
from phugoid.world import rotations
from phugoid.world.atmosphere import STANDARD_GRAVITY

# In m/s² and rad/s². The Earth's rotation alone causes less than this in a symmetric vehicle.
_ASYMMETRY = 1e-7
# Nearer to a pole, flight on a constant heading is a tight circle.
_HIGHEST_LATITUDE_DEG = 89.9
_FIRST_ALPHA_DEG = 2.0
_STEEPEST_DEG = 89.9
_LIFT_CONTROLS = ("alpha", "lift_coefficient", "load_factor")


class Steady(Section):
    """A condition of steady flight. Speed, climb and turn are relative to the air.

    Attributes
    ----------
    airspeed_m_s, mach
        One of the two. The airspeed is the true one.
    altitude_m
        By default that of the model's start.
    heading_deg
        Where the nose points.
    climb_deg, throttle
        Give one, and the other is found: ``throttle=0`` is a glide. With neither, a vehicle with
        an engine flies level.
    turn_rate_deg_s, bank_deg
        Give one for a turn without sideslip, to the right if positive; give both for a sideslip.
    """

    airspeed_m_s: Positive | None = None
    mach: Positive | None = None
    altitude_m: float | None = None
    heading_deg: float = 0.0
    climb_deg: Climb | None = None
    throttle: Annotated[float, Field(ge=0, le=1)] | None = None
    turn_rate_deg_s: float | None = None
    bank_deg: Annotated[float, Field(gt=-90, lt=90)] | None = None
    flap_deg: float | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.airspeed_m_s is not None and self.mach is not None:
            raise InputError("give airspeed_m_s or mach, not both.")
        if self.climb_deg is not None and self.throttle is not None:
            raise InputError("give climb_deg or throttle, not both: the trim finds the other.")
        return self


def trim_flights(model: Aircraft, condition: Steady, samples: Mapping[str, Value]) -> Trims:
    """Trim at many conditions at once; see `trim_flight`. Read ``failed`` of the result.

    Parameters
    ----------
    samples
        Arrays with an entry for each condition, by a key of `Steady` (``"airspeed_m_s"``) or by
        the name of a parameter (``"vehicle.mass_kg"``). They replace what ``condition`` gives.
    """
    if not isinstance(model, Aircraft):
        raise InputError("Build the model with rigid_body or point_mass, or use solve.trim.")
    given = {key: value for key, value in condition if value is not None}
    given |= {name.removeprefix("trim."): array(value) for name, value in samples.items()}
    for rivals in (("airspeed_m_s", "mach"), ("climb_deg", "throttle")):
        if all(key in given for key in rivals):
            raise InputError(f"A trim takes {' or '.join(rivals)}, not both.")
    if "airspeed_m_s" not in given and "mach" not in given:
        raise InputError("trim.airspeed_m_s is needed, or trim.mach. Add one.")
    shapes = {name: np.shape(value) for name, value in samples.items()}
    counts = {shape[0] if shape else 0 for shape in shapes.values()} or {1}
    grid = any(
        len(shapes[key]) > 1 for key in shapes if key.removeprefix("trim.") in dict(condition)
    )
    if grid or len(counts) > 1 or 0 in counts:
        raise InputError(
            f"Give arrays of one length, with an entry for each condition; got shapes {shapes}. "
            "For a grid, flatten the arrays of numpy.meshgrid."
        )
    key = (model.equations(), "mach" in given)
    if key not in model.prepared:
        model.prepared[key] = _Problem(model, by_mach="mach" in given)
    problem: _Problem = model.prepared[key]
    return problem.solve(given, counts.pop())


def starting_steadily(model: Aircraft, *, by_mach: bool = False) -> Aircraft:
    """Return a copy that starts in the flight that its parameters ``trim.*`` describe."""
    model = model.copy()
    altitude, (speed, forward, attitude) = model.start.altitude_m, _motion(model, by_mach)
    velocity = speed * forward + model.wind_at(altitude)
    rates = model.site.spin + model.site.transport_rate(altitude, velocity) + _turning(model)
    to_ned = rotations.to_matrix(rotations.from_euler(attitude))
    states = model.states_at(altitude, velocity, attitude, rates @ to_ned)
    states |= {name: model[name.removesuffix("_setting")] for name in model.lagging}
    for name, value in states.items():
        model.start_at(name, value)
    return model


def _angle(model: Aircraft, name: str) -> Value:
    return radians(model[f"trim.{name}_deg"])


def _turning(model: Aircraft) -> Value:
    return array([0.0, 0.0, radians(model["trim.turn_rate_deg_s"])])


def _motion(model: Aircraft, by_mach: bool) -> tuple[Value, Value, Value]:
    """Return the airspeed, its direction, and yaw, pitch and roll. A point's pitch is its climb."""
    speed = model["trim.airspeed_m_s"]
    if by_mach:
        speed = model["trim.mach"] * model.air_at(model.start.altitude_m).speed_of_sound
    attitude = array([_angle(model, name) for name in ("heading", "pitch", "bank")])
    if model.form != "rigid_body":
        return speed, direction(attitude[0], attitude[1]), attitude
    alpha, beta = _angle(model, "alpha"), _angle(model, "beta")
    in_body = array([cos(alpha) * cos(beta), sin(beta), sin(alpha) * cos(beta)])
    return speed, rotations.rotate(rotations.from_euler(attitude), in_body), attitude


class _Problem:
    """The equations of steady flight, and a solver for each choice of unknowns so far."""

    def __init__(self, model: Aircraft, *, by_mach: bool) -> None:
        self.model = model = starting_steadily(model, by_mach=by_mach)
        self.rigid, self._trimmers = model.form == "rigid_body", dict[object, Trimmer]()
        speed, forward, (heading, _, _) = _motion(model, by_mach)
        left = model.acceleration_ned - cross(_turning(model), speed * forward)
        ahead, climb = dot(left, direction(heading, 0.0)), _angle(model, "climb")
        self.equations = {
            "acceleration ahead": ahead,
            "acceleration down": left[2],
            "acceleration sideways": dot(left, direction(heading + math.pi / 2, 0.0)),
            "miss of the climb": -forward[2] - sin(climb),
            "miss of level flight": forward[2],
            "spare force": ahead - STANDARD_GRAVITY * sin(climb),
        }

    def solve(self, given: dict[str, Value], count: int) -> Trims:
        model, controls = self.model, self.model.equations().controls
        latitude = given.get("start.latitude_deg", model.quantities["start.latitude_deg"].value)
        if model.earth.shape != "flat" and np.max(np.abs(latitude)) > _HIGHEST_LATITUDE_DEG:
            raise InputError("A heading means nothing at a pole. Start 0.1° or more from it.")
        if "throttle" not in controls:
            if "climb_deg" in given or np.any(given.pop("throttle", 0.0)):
                raise InputError(
                    "The vehicle has no engine, so its climb angle is found and not chosen. Remove "
                    "climb_deg and throttle, or add [vehicle.engine]."
                )
        elif "throttle" not in given:
            given.setdefault("climb_deg", 0.0)
        # Each condition gets the kind of trim that it would get alone.
        turning = (given.get("turn_rate_deg_s", 0.0) != 0) | (given.get("bank_deg", 0.0) != 0)
        lateral = np.full(count, turning)
        if lateral.all():
            return self._lateral(given, lateral)
        straight, (free, steady, needed) = ~lateral, self._lengthwise(given)
        wings_level = self._swept(free, steady, needed, self._values(given, free, straight))
        if self.rigid:
            lateral[straight] = self._has_side_loads(wings_level)
        if not lateral.any():
            return wings_level
        return self._lateral(given, lateral).filled_in(lateral, wings_level, straight)

    def _values(
        self, given: Mapping[str, Value], free: list[str], chosen: NDArray[np.bool_]
    ) -> dict[str, Value]:
        """Return what is held, and the guesses, for the chosen conditions."""
        values = dict(self._held(key, value) for key, value in given.items())
        values |= {name: self._guess(name, given) for name in free}
        return {k: x[chosen] if np.ndim(x) else np.full(chosen.sum(), x) for k, x in values.items()}

    def _lateral(self, given: Mapping[str, Value], chosen: NDArray[np.bool_]) -> Trims:
        free, steady, needed = self._lengthwise(given)
        free += self._sideways(given)
        steady += ["body_rates[0]", "body_rates[2]"] * self.rigid
        needed.append("acceleration sideways")
        many = self._values(given, free, chosen)
        if "climb_deg" not in given:
            # From a poor guess, a turn at a set throttle may end in a steep spiral or in nothing.
            # So it is first held level, and its spare force then tells the climb.
            first = ["miss of level flight", "spare force", *needed[1:]]
            level = self._swept([*free, "trim.climb_deg"], steady, first, many)
            many |= {name: level[name] for name in free}
            many["trim.pitch_deg"] = many["trim.pitch_deg"] + level["trim.climb_deg"]
        return self._swept(free, steady, needed, many)

    def _swept(
        self, free: list[str], steady: list[str], needed: list[str], values: Mapping[str, Value]
    ) -> Trims:
        if (key := (*free, *steady, *needed)) not in self._trimmers:
            self._trimmers[key] = Trimmer(
                self.model,
                free={name: self._bounds(name) for name in free},
                steady=steady,
                require={name: self.equations[name] for name in needed},
            )
        return self._trimmers[key].sweep(values, warn=False)

    def _held(self, key: str, value: Value) -> tuple[str, Value]:
        """Return the model's name and value for a key of `Steady`, or for a parameter."""
        if key == "flap_deg" or (key == "bank_deg" and "bank" in self.model.quantities):
            if key.removesuffix("_deg") not in self.model.quantities:
                raise InputError("The vehicle has no flap. Remove flap_deg, or add CL_df.")
            return key.removesuffix("_deg"), np.radians(value)
        if key == "altitude_m":
            return "start.altitude_m", value
        return f"trim.{key}" if f"trim.{key}" in self.model.quantities else key, value

    def _lengthwise(self, given: Mapping[str, Value]) -> tuple[list[str], list[str], list[str]]:
        """Return the unknowns, the steady states and the equations in the plane of symmetry."""
        controls = self.model.equations().controls
        lifting = [x for x in (["elevator"] if self.rigid else _LIFT_CONTROLS) if x in controls]
        if not lifting:
            term = "Cm_de, for an elevator" if self.rigid else "CL_alpha or CD_CL2"
            raise InputError(f"The vehicle has no control of its lift to trim with. Add {term}.")
        free = ["trim.pitch_deg", *lifting] + ["trim.alpha_deg"] * self.rigid
        needed = ["acceleration ahead", "acceleration down"]
        if "climb_deg" in given:
            free.append("throttle")
            needed.append("miss of the climb")
        return free, ["body_rates[1]"] * self.rigid, needed

    def _sideways(self, given: Mapping[str, Value]) -> list[str]:
        controls = self.model.equations().controls
        surfaces = [name for name in ("aileron", "rudder") if name in controls]
        if not (surfaces if self.rigid else "bank" in controls):
            raise InputError(
                "A turn, or a vehicle that is not symmetric, needs an aileron or a rudder (Cl_da, "
                "Cn_dr), or a point mass in three dimensions."
            )
        slipping = "bank_deg" in given and "turn_rate_deg_s" in given
        if slipping and len(surfaces) < 2:
            raise InputError("Without both aileron and rudder, give bank_deg or turn_rate_deg_s.")
        if slipping:
            return [*surfaces, "trim.beta_deg"]
        bank = "trim.bank_deg" if self.rigid else "bank"
        free = [*surfaces, "trim.turn_rate_deg_s" if "bank_deg" in given else bank]
        return free + ["trim.beta_deg"] * (len(surfaces) == 1)

    def _bounds(self, name: str) -> tuple[float, float] | None:
        ranges = self.model.ranges
        if name.startswith("trim.") and name.endswith("_deg"):
            low, high = np.degrees(ranges.get(name[5:-4], (-math.inf, math.inf)))
            return max(low, -_STEEPEST_DEG), min(high, _STEEPEST_DEG)
        return ranges.get(f"{name}_setting")

    def _guess(self, name: str, given: Mapping[str, Value]) -> Value:
        speed = given.get("airspeed_m_s", 320.0 * given.get("mach", 0.0))
        slope = np.radians(given.get("turn_rate_deg_s", 0.0)) * speed / STANDARD_GRAVITY
        turn = STANDARD_GRAVITY * np.tan(np.radians(given.get("bank_deg", 0.0))) / speed
        guesses = {
            "trim.alpha_deg": _FIRST_ALPHA_DEG,
            "trim.pitch_deg": given.get("climb_deg", 0.0) + _FIRST_ALPHA_DEG * self.rigid,
            "trim.bank_deg": np.degrees(np.arctan(slope)),
            "trim.turn_rate_deg_s": np.degrees(turn),
            "bank": np.arctan(slope),
            "throttle": 0.3,
        }
        return guesses.get(name, self.model.quantities[name].value)

    @cached_property
    def _side_loads(self) -> tuple[Group, Batched]:
        """The side force over the mass and the roll and yaw accelerations, and their inputs."""
        model, equations = self.model, self.model.equations()
        rolling, _, yawing = equations.phase_rates()[equations.states["body_rates"].span]
        side = [model["aero_force"][1] / model.vehicle.mass_kg, rolling, yawing]
        starts = [q.value if q.formula is None else q.formula for q in equations.states.quantities]
        first = casadi.vertcat(*(as_expression(value).sx for value in starts))
        loads = casadi.substitute(
            equations.closed(as_expression(side).sx),
            casadi.vertcat(equations.states.sx, equations.time),
            casadi.vertcat(equations.closed(first), 0),
        )
        inputs = Group("parameter", equations.controls.quantities + equations.parameters.quantities)
        formulas = model.at_the_start(Expression(loads, (3,))).sx
        return inputs, Batched(inputs.sx, formulas, recurring=True)

    def _has_side_loads(self, trims: Trims) -> NDArray[np.bool_]:
        """Look for side loads on a heading of north in still air, where the Earth causes none."""
        inputs, side_loads = self._side_loads
        rows = np.hstack(trims.arguments[2:4])
        for name in {"trim.heading_deg", "wind.speed_factor"} & set(inputs):
            rows[:, inputs[name].span] = 0.0
        return np.asarray((np.abs(side_loads(rows)[0]) > _ASYMMETRY).any(axis=(1, 2)))
