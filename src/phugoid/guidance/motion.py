"""The one model of relative motion, which every rule steers.

Its states are the range and the direction of the line of sight, so a small range is never the
difference of two large positions. The rate of that line is the quotient of two things that both
vanish at the meeting. It is therefore integrated too, which keeps the load exact to the end.
"""

import math
from typing import Any

import casadi
import numpy as np

from phugoid.errors import InputError, ModelError
from phugoid.guidance import rules
from phugoid.guidance.points import Pursuer, Target, Varying, point
from phugoid.guidance.rules import Lead, LeadSine, Rule, SightRate, Steering, TurnRate, View
from phugoid.math import (
    Expression,
    Value,
    array,
    as_expression,
    atan2,
    cos,
    jacobian,
    maximum,
    norm,
    sin,
    sqrt,
    where,
)
from phugoid.model import Model, as_numbers
from phugoid.world.atmosphere import STANDARD_GRAVITY

MEETING_SHARE = 1e-9
"""The points have met once the range is this share of the first; the rest is extrapolated."""

# Rounding in a speed across the line of sight, as a share of the speeds. A start within it is taken
# as exactly straight, since a head-on approach would amplify the rounding into a turn.
_ROUNDING = 1e-12
# The sine of the lead may touch 1, as at equal speeds; the rule fails this far beyond.
_SINE_SLACK = 1e-9
_LEAST_SQUARED_COSINE = 1e-16
# The end may be extrapolated early if the line of sight is this still, in shares of the closing
# speed, and its exponent is this far from the two at which the outcome changes.
_STILL, _CLEAR_EXPONENT = 1e-2, 0.05
# The integrated rate of the line of sight is this far from the true one only after a jump.
_JUMP = 1e-4
# The time to the first check for progress, in first ranges over the pursuer's speed, plus a circle
# of the target. Steady straight motion is followed in ever longer steps, so it can wait far longer.
_WAIT, _STEADY_WAIT, _PROGRESS = 20.0, 1e6, 1e-7
# After this many such times a chase must also keep its pace: at equal speeds it may creep for ever.
_PATIENCE = 50.0


def relative_motion(rule: Rule, pursuer: Pursuer, target: Target, *, located: bool = True) -> Model:
    """Declare the model. Unless ``located``, it has positions only if the motion needs them."""
    return _Declaration(rule, pursuer, target, located).model


def wrapped(angle: Value) -> Value:
    return atan2(sin(angle), cos(angle))


class _Declaration:
    """Builds the model in stages.

    Which quantities are states depends on what the rule returns, so those that it may use start as
    stand-ins, to be replaced by a state or a formula.
    """

    def __init__(self, rule: Rule, pursuer: Pursuer, target: Target, located: bool) -> None:
        self.model, self.view = Model("guidance"), View()
        self.rates: dict[str, Value] = {}
        self._replaced: list[tuple[casadi.SX, casadi.SX]] = []
        self._declare_geometry(pursuer, target)
        self._declare_target(target)
        view = self.view
        view.speed = self._varying("pursuer.speed", pursuer.speed, "m/s", 0.0)
        view.lead, view.sight_rate, view.range_rate = map(_stand_in, ("lead", "sight", "range"))
        answer = rule(view)
        steering = answer if isinstance(answer, Steering) else Lead(answer)
        if target.path is None:
            spirals = isinstance(target.turn_rate, str) and target.turn_rate == "spiral"
            turn = view.sight_rate if spirals else self._turn(target.turn_rate)
            self.rates["target_heading"] = turn
            used = array([steering.value, view.speed, view.target_speed, turn])
            if located or _uses(used, view.target_position):
                self._declare_target_position()
        self._steer(steering, pursuer)
        self._declare_outputs(located)
        self._declare_ends(steering)
        self._declare_patience()
        own = (pursuer.speed, target.speed, target.path)
        if any(map(callable, own)) or getattr(rule, "__module__", "") != rules.__name__:
            self._allow_jumps(steering)
        self.model.phase("approach", {name: self._final(x) for name, x in self.rates.items()})

    def _declare_geometry(self, pursuer: Pursuer, target: Target) -> None:
        model, view = self.model, self.view
        start = point("pursuer's position", pursuer.position)
        if (start == target.start).all():
            raise InputError("The pursuer starts at the target. Move one of them.")
        gap = model.parameter("target.position", target.start, unit="m") - model.parameter(
            "pursuer.position", start, unit="m"
        )
        self.first_range = model.mode("first_range", norm(gap), unit="m")
        view.model, view.time = model, model.time
        view.range = model.state("range", norm(gap), unit="m")
        view.sight = model.state("sight", atan2(gap[1], gap[0]), unit="rad")
        view.target_position = _stand_in("target_position", (2,))
        view.position = view.target_position - view.range * _unit(view.sight)

    def _declare_target(self, target: Target) -> None:
        model, view = self.model, self.view
        if target.path is None:
            assert target.speed is not None
            heading = model.parameter("target.heading", target.heading, unit="rad")
            view.target_heading = model.state("target_heading", heading, unit="rad")
            view.target_speed = self._varying("target.speed", target.speed, "m/s", 0.0)
            along, across = view.target_speed * _unit(view.target_heading - view.sight)
        else:
            path = target.path
            if not callable(path):
                path = model.table(
                    "target.path", *path, interpolation="smooth", outside="extrapolate"
                )
            place = path(model.time) + (model["target.position"] - target.start)
            self._replace(view.target_position, model.output("target_position", place, unit="m"))
            (x, y), (c, s) = jacobian(place, model.time), _unit(view.sight)
            view.target_heading = model.output("target_heading", atan2(y, x), unit="rad")
            view.target_speed, along, across = norm([x, y]), x * c + y * s, y * c - x * s
        view.target_along, view.target_across = along, across
        view.aspect = math.pi + view.sight - view.target_heading

    def _declare_target_position(self) -> None:
        model, view = self.model, self.view
        state = model.state("target_position", model["target.position"], unit="m")
        self._replace(view.target_position, state)
        self.rates["target_position"] = view.target_speed * _unit(view.target_heading)

    def _turn(self, given: Any) -> Any:
        return self._varying("target.turn_rate", given, "rad/s", None)

    def _varying(self, name: str, given: Varying, unit: str, least: float | None) -> Expression:
        if callable(given):
            return as_expression(given(self.view))
        tabled = isinstance(given, tuple | list) and len(given) == 2
        values = as_numbers(name, given[1] if tabled else given)  # type: ignore[index]
        if values.ndim != tabled or not np.isfinite(values).all():
            raise InputError(f"{name} must be a number, (times, values) or a function of the view.")
        if least is not None and (
            values.min() < least or (name == "pursuer.speed" and not values.all())
        ):
            raise InputError(f"{name} must be above zero, not {values.min():g}.")
        if tabled:
            return as_expression(self.model.table(name, *given)(self.model.time))  # type: ignore[misc]
        return self.model.parameter(name, given, unit=unit, bounds=(least, None))

    def _steer(self, steering: Steering, pursuer: Pursuer) -> None:
        """Work out the lead, the rates of the line of sight, and the pursuer's turn."""
        model, view, law = self.model, self.view, as_expression(steering.value)
        if not isinstance(steering, TurnRate) and _uses(
            law, array([view.lead, view.sight_rate, view.range_rate])
        ):
            raise ModelError(
                "The lead, sight_rate and range_rate follow from the heading, so a rule that sets "
                "the heading cannot use them. Return a TurnRate."
            )
        if isinstance(steering, TurnRate):
            first: Value = 0.0
            if pursuer.heading is not None:
                first = model.parameter("pursuer.heading", pursuer.heading, unit="rad") - view.sight
            lead = model.state("lead", first, unit="rad")
            self.rates["lead"] = law - view.sight_rate
            cosine, self.sine = _unit(lead)
        elif isinstance(steering, Lead):
            lead, (cosine, self.sine) = law, _unit(law)
        else:
            self.sine, square = law, 1 - law**2
            if isinstance(steering, SightRate):
                swept, across, speed = view.range * law, view.target_across, view.speed
                self.sine = (across - swept) / speed
                # 1 - sine^2, in a form that loses no digits when the speeds are equal.
                excess = (speed - view.target_speed) * (speed + view.target_speed)
                square = (excess + view.target_along**2 + swept * (2 * across - swept)) / speed**2
            cosine = sqrt(maximum(square, _LEAST_SQUARED_COSINE))
            lead = atan2(self.sine, cosine)
        self._replace(view.lead, lead)
        self._replace(view.range_rate, view.target_along - view.speed * cosine)
        self.rates |= {"range": view.range_rate, "sight": view.sight_rate}
        self.drift = self._final(view.target_across - view.speed * self.sine)
        if isinstance(steering, SightRate):
            self._replace(view.sight_rate, law)
        else:
            straight = abs(self.drift) < _ROUNDING * (view.speed + view.target_speed)
            first = self._final(where(straight, 0.0, self.drift / view.range))
            state = model.state("sight_rate", first, unit="rad/s")
            self._replace(view.sight_rate, state)
            self.rates["sight_rate"] = (
                self._rate(self.drift) - view.range_rate * state
            ) / view.range
        by_sine = isinstance(steering, LeadSine | SightRate)
        self.turn = view.sight_rate + (
            self._rate(self.sine) / cosine if by_sine else self._rate(lead)
        )
        self.load = self._final(view.speed * self.turn / STANDARD_GRAVITY)

    def _declare_outputs(self, located: bool) -> None:
        view = self.view
        outputs = {
            "position": (view.position, "m"),
            "heading": (wrapped(view.sight + view.lead), "rad"),
            "lead": (view.lead, "rad"),
            "aspect": (wrapped(view.aspect), "rad"),
            "speed": (view.speed, "m/s"),
            "target_speed": (view.target_speed, "m/s"),
            "range_rate": (view.range_rate, "m/s"),
            "sight_rate": (view.sight_rate, "rad/s"),
            "curvature": (self.turn / view.speed, "1/m"),
            "lateral_load": (self.load, ""),
            "load_factor": (abs(self.load), ""),
        }
        for name, (formula, unit) in outputs.items():
            if name not in self.model.quantities and (located or name != "position"):
                self.model.output(name, self._final(formula), unit=unit)
        self.model.mode("first_load", abs(self.load))

    def _declare_ends(self, steering: Steering) -> None:
        """Declare the events that end a run, and what the limits at the meeting follow from.

        Close to the meeting, ``range * d(sight_rate)/dt = range_rate * exponent * sight_rate +
        forcing``. So the rate tends to a limit, or grows, as the range to that exponent.
        """
        model, view = self.model, self.view
        closing, rate = -model["range_rate"], model["sight_rate"]
        exponent: Value = 1.0
        forcing, load_gain = closing * rate, as_expression(0.0)
        if "sight_rate" in self.rates:
            change = self._final(self._rate(self.drift))
            feedback, load_gain = jacobian(change, rate), jacobian(self.load, rate)
            exponent, forcing = -feedback / closing - 1, change - feedback * rate
            forcing = where(abs(forcing) < _ROUNDING * abs(change), 0.0, forcing)
        model.output("terminal.exponent", exponent)
        model.output("terminal.forcing", forcing, unit="m/s^2")
        model.output("terminal.load_gain", load_gain, unit="s/rad")
        clear = (abs(exponent) > _CLEAR_EXPONENT) & (exponent > _CLEAR_EXPONENT - 1)
        settled = (abs(view.range * rate) < _STILL * closing) & clear
        near = model.parameter("near_share", MEETING_SHARE, bounds=(0, 1)) * self.first_range
        model.event("near", view.range - near, direction="falling", then="stop", when=settled)
        model.event(
            "met", view.range - MEETING_SHARE * self.first_range, direction="falling", then="stop"
        )
        if isinstance(steering, LeadSine | SightRate):
            beyond = self._final(self.sine**2 - 1 - _SINE_SLACK)
            model.event("unsatisfiable", beyond, direction="rising", then="stop", at_start=True)

    def _declare_patience(self) -> None:
        """Give up once the range has not fallen between two checks, each twice as late."""
        model, given = self.model, self.model.quantities
        wait: Value = _WAIT * self.first_range / model["speed"]
        if "target.turn_rate" in given:
            turn = abs(model["target.turn_rate"])
            if "pursuer.speed" in given and "target.speed" in given:
                wait = where(turn == 0, _STEADY_WAIT / _WAIT * wait, wait)
            wait = wait + where(turn == 0, 0.0, 2 * math.pi / turn)
        tabled = max((table.axes[0].points[-1] for table in model.tables.values()), default=0.0)
        wait = wait + model.parameter("least_wait", max(tabled, 0.0), unit="s", bounds=(0, None))
        due, before = (
            model.mode("next_check", wait, unit="s"),
            model.mode("checked_range", math.inf),
        )
        gain, last_gain = before - self.view.range, model.mode("checked_gain", math.inf)
        patient = model.time < model.mode("patience", _PATIENCE * wait, unit="s")
        closes = (gain > _PROGRESS * self.view.range) & (patient | (gain > last_gain))
        reset = {"next_check": 2 * due, "checked_range": self.view.range, "checked_gain": gain}
        model.event("given_up", model.time - due, direction="rising", then="stop", when=~closes)
        model.event("check", model.time - due, direction="rising", reset=reset, when=closes)

    def _allow_jumps(self, steering: Steering) -> None:
        """Let a user's formulas jump. A heading that does so parts from its rate's integral."""
        model, view = self.model, self.view
        if not isinstance(steering, TurnRate):
            model.state("smooth_heading", self._final(view.sight + view.lead), unit="rad")
            self.rates["smooth_heading"] = self.turn
        if "sight_rate" in self.rates:
            gap = (view.range * model["sight_rate"] - self.drift) / view.speed
            reset = {"sight_rate": self.drift / view.range}
            model.event("jump", self._final(gap**2 - _JUMP**2), direction="rising", reset=reset)

    def _replace(self, stand_in: Expression, formula: Value) -> None:
        self._replaced.append((stand_in.sx, self._final(formula).sx))

    def _final(self, formula: Value) -> Expression:
        """Return a formula without the stand-ins that are known so far."""
        formula = as_expression(formula)
        sx = formula.sx
        for stand_in, replacement in self._replaced:
            sx = casadi.substitute(sx, stand_in, replacement)
        return Expression(sx, formula.shape)

    def _rate(self, formula: Value) -> Expression:
        """Return the rate of change of a formula along the motion."""
        moving = casadi.vertcat(self.model.time.sx, *(self.model[name].sx for name in self.rates))
        rates = casadi.vertcat(1, *(self._final(rate).sx for rate in self.rates.values()))
        return Expression(casadi.densify(casadi.jtimes(self._final(formula).sx, moving, rates)))


def _unit(angle: Value) -> Expression:
    return as_expression([cos(angle), sin(angle)])


def _stand_in(name: str, shape: tuple[int, ...] = ()) -> Expression:
    return Expression(casadi.SX.sym(name, math.prod(shape)), shape)


def _uses(formula: Value, symbols: Expression) -> bool:
    return bool(casadi.depends_on(as_expression(formula).sx, symbols.sx))
