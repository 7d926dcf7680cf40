"""The one model of relative motion, which every rule steers.

Its states are the range and the direction of the line of sight, so a small range is never the
difference of two large positions. The rate of that line is the quotient of two things that both
vanish at the meeting. It is therefore integrated too, which keeps the load exact to the end.
"""

import math
from typing import NamedTuple

import casadi
import numpy as np

from phugoid.errors import InputError, ModelError
from phugoid.guidance.placeholders import Placeholders, depends_on
from phugoid.guidance.points import Pursuer, Target, Varying, as_point
from phugoid.guidance.progress import declare_progress_checks
from phugoid.guidance.rules import (
    Lead,
    LeadSine,
    Rule,
    SightRate,
    Steering,
    TurnRate,
    View,
    is_built_in,
)
from phugoid.math import (
    Expression,
    FloatArray,
    Value,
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

MEETING_FRACTION = 1e-9
"""The points have met once the range is this fraction of the first; the rest is extrapolated."""

# Round-off in a speed across the line of sight, as a fraction of the speeds. A start within it is
# taken as exactly straight, since a head-on approach would amplify the round-off into a turn.
_ROUND_OFF = 1e-12
# The sine of the lead may touch 1, as at equal speeds; the rule fails this far beyond.
_SINE_SLACK = 1e-9
# Keeps the cosine of the lead real, and quotients by it finite, within that slack.
_LEAST_SQUARED_COSINE = 1e-16
# The end may be extrapolated early if the speed across the line of sight is below this fraction of
# the closing speed,
_SETTLED_CROSS_SPEED = 1e-2
# and if the exponent is this far from 0 and -1, at which the outcome changes.
_EXPONENT_MARGIN = 0.05
# The integrated rate of the line of sight is this far from the true one only after a jump. It is
# measured as a speed across that line, over the pursuer's speed.
_JUMP = 1e-4


def relative_motion(
    rule: Rule, pursuer: Pursuer, target: Target, *, with_positions: bool = True
) -> Model:
    """Declare the model. Without ``with_positions``, it has them only if the motion needs them."""
    return _RelativeMotionBuilder(pursuer, target, with_positions).build(rule)


def wrapped(angle: Value) -> Value:
    """Return the same direction within [-pi, pi]."""
    return atan2(sin(angle), cos(angle))


class _LeadFormulas(NamedTuple):
    """The lead. Its sine and cosine are kept apart, as a rule may give them more exactly."""

    angle: Expression
    sine: Expression
    cosine: Expression


class _Turning(NamedTuple):
    """What follows from the pursuer's lead."""

    cross_speed: Expression  # of the target across the line of sight, less the pursuer's, in m/s
    turn_rate: Expression  # of the pursuer, in rad/s
    lateral_load: Expression  # its lateral acceleration over g, with the sign of the turn


class _RelativeMotionBuilder:
    """Builds the model in stages, and fills the rule's `View` on the way.

    Which quantities are states depends on what the rule returns. So those that it may use start as
    placeholders, to be defined later as a state or a formula.
    """

    def __init__(self, pursuer: Pursuer, target: Target, with_positions: bool) -> None:
        self.pursuer = pursuer
        self.target = target
        self.with_positions = with_positions
        self.model = Model("guidance")
        self.view = View()
        self.placeholders = Placeholders()
        self.rates: dict[str, Expression] = {}  # of the states declared so far

    def build(self, rule: Rule) -> Model:
        self._declare_line_of_sight()
        self._declare_velocities()
        steering = self._ask(rule)
        if self.target.path is None:
            self._declare_target_motion(steering)
        lead = self._declare_lead(steering)
        turning = self._declare_turning(steering, lead)
        self._declare_outputs(turning)
        self._declare_meeting(exponent=self._declare_terminal_behaviour(turning))
        if isinstance(steering, LeadSine | SightRate):
            beyond = self.placeholders.resolve(lead.sine**2 - 1 - _SINE_SLACK)
            self.model.event(
                "unsatisfiable", beyond, direction="rising", then="stop", at_start=True
            )
        declare_progress_checks(self.model)
        inputs = (self.pursuer.speed, self.target.speed, self.target.path)
        if any(map(callable, inputs)) or not is_built_in(rule):
            self._allow_jumps(steering, turning)
        rates = {name: self.placeholders.resolve(rate) for name, rate in self.rates.items()}
        self.model.phase("approach", rates)
        return self.model

    def _declare_line_of_sight(self) -> None:
        model = self.model
        view = self.view
        start = as_point("pursuer's position", self.pursuer.position)
        if (start == self.target.start).all():
            raise InputError("The pursuer starts at the target. Move one of them.")
        target_start = model.parameter("target.position", self.target.start, unit="m")
        gap = target_start - model.parameter("pursuer.position", start, unit="m")
        model.mode("first_range", norm(gap), unit="m")
        view.model = model
        view.time = model.time
        view.range = model.state("range", norm(gap), unit="m")
        view.sight = model.state("sight", atan2(gap[1], gap[0]), unit="rad")
        view.target_position = self.placeholders.new("target_position", (2,))
        view.position = view.target_position - view.range * _unit_vector(view.sight)

    def _declare_velocities(self) -> None:
        view = self.view
        if self.target.path is None:
            self._declare_target_by_speed()
        else:
            self._declare_target_by_path()
        view.aspect = math.pi + view.sight - view.target_heading
        view.speed = self._declare_speed("pursuer.speed", self.pursuer.speed, may_be_zero=False)

    def _declare_target_by_speed(self) -> None:
        view = self.view
        assert self.target.speed is not None
        heading = self.model.parameter("target.heading", self.target.heading, unit="rad")
        view.target_heading = self.model.state("target_heading", heading, unit="rad")
        view.target_speed = self._declare_speed("target.speed", self.target.speed, may_be_zero=True)
        off_sight = view.target_heading - view.sight
        view.target_along = view.target_speed * cos(off_sight)
        view.target_across = view.target_speed * sin(off_sight)

    def _declare_target_by_path(self) -> None:
        model = self.model
        view = self.view
        path = self.target.path
        assert path is not None
        if callable(path):
            on_path = as_expression(path(model.time))
        else:
            times, positions = path
            spline = model.table(
                "target.path", times, positions, interpolation="smooth", outside="extrapolate"
            )
            on_path = spline(model.time)
        # The parameter moves the whole path.
        position = on_path + (model["target.position"] - self.target.start)
        output = model.output("target_position", position, unit="m")
        self.placeholders.define(view.target_position, output)
        vx, vy = jacobian(position, model.time)
        cos_sight, sin_sight = _unit_vector(view.sight)
        view.target_heading = model.output("target_heading", atan2(vy, vx), unit="rad")
        view.target_speed = norm(as_expression([vx, vy]))
        view.target_along = vx * cos_sight + vy * sin_sight
        view.target_across = vy * cos_sight - vx * sin_sight

    def _ask(self, rule: Rule) -> Steering:
        """Complete the view, and return what the rule makes of it."""
        self.view.lead = self.placeholders.new("lead")
        self.view.sight_rate = self.placeholders.new("sight_rate")
        self.view.range_rate = self.placeholders.new("range_rate")
        answer = rule(self.view)
        return answer if isinstance(answer, Steering) else Lead(answer)

    def _declare_target_motion(self, steering: Steering) -> None:
        """Declare the rates of a target that has no path: its turn and, if needed, its position."""
        view = self.view
        given = self.target.turn_rate
        if isinstance(given, str) and given == "spiral":
            turn_rate = view.sight_rate
        else:
            turn_rate = self._declare_varying("target.turn_rate", given, "rad/s")
        self.rates["target_heading"] = turn_rate
        formulas = [steering.value, view.speed, view.target_speed, turn_rate]
        if self.with_positions or depends_on(formulas, view.target_position):
            state = self.model.state("target_position", self.model["target.position"], unit="m")
            self.placeholders.define(view.target_position, state)
            self.rates["target_position"] = view.target_speed * _unit_vector(view.target_heading)

    def _declare_speed(self, name: str, given: Varying, *, may_be_zero: bool) -> Expression:
        if not callable(given):
            lowest = _checked_values(name, given).min()
            if lowest < 0 or (lowest == 0 and not may_be_zero):
                raise InputError(f"{name} must be above zero, not {lowest:g}.")
        return self._declare_varying(name, given, "m/s", least=0.0)

    def _declare_varying(
        self, name: str, given: Varying | str, unit: str, least: float | None = None
    ) -> Expression:
        """Return a function's formula, or declare a table of time or a parameter."""
        if callable(given):
            return as_expression(given(self.view))
        values = _checked_values(name, given)
        if isinstance(given, tuple | list):
            return self.model.table(name, given[0], values)(self.model.time)
        return self.model.parameter(name, float(values), unit=unit, bounds=(least, None))

    def _declare_lead(self, steering: Steering) -> _LeadFormulas:
        """Work out the lead from what the rule returned."""
        view = self.view
        value = as_expression(steering.value)
        if isinstance(steering, TurnRate):
            first: Value = 0.0
            if self.pursuer.heading is not None:
                heading = self.model.parameter("pursuer.heading", self.pursuer.heading, unit="rad")
                first = heading - view.sight
            lead = self.model.state("lead", first, unit="rad")
            self.rates["lead"] = value - view.sight_rate
            return _LeadFormulas(lead, sin(lead), cos(lead))
        if depends_on(value, [view.lead, view.sight_rate, view.range_rate]):
            raise ModelError(
                "The lead, sight_rate and range_rate follow from the heading, so a rule that sets "
                "the heading cannot use them. Return a TurnRate."
            )
        if isinstance(steering, Lead):
            return _LeadFormulas(value, sin(value), cos(value))
        if isinstance(steering, LeadSine):
            return _acute_lead(sine=value, squared_cosine=1 - value**2)
        return _lead_for_sight_rate(view, value)

    def _declare_turning(self, steering: Steering, lead: _LeadFormulas) -> _Turning:
        """Declare the rates of the line of sight, and work out the pursuer's turn."""
        view = self.view
        placeholders = self.placeholders
        placeholders.define(view.lead, lead.angle)
        placeholders.define(view.range_rate, view.target_along - view.speed * lead.cosine)
        self.rates["range"] = view.range_rate
        self.rates["sight"] = view.sight_rate
        cross_speed = placeholders.resolve(view.target_across - view.speed * lead.sine)
        if isinstance(steering, SightRate):
            placeholders.define(view.sight_rate, steering.value)
        else:
            self._declare_sight_rate_state(cross_speed)
        if isinstance(steering, LeadSine | SightRate):
            lead_rate = self._rate_of(lead.sine) / lead.cosine
        else:
            lead_rate = self._rate_of(lead.angle)
        turn_rate = view.sight_rate + lead_rate
        lateral_load = placeholders.resolve(view.speed * turn_rate / STANDARD_GRAVITY)
        return _Turning(cross_speed, turn_rate, lateral_load)

    def _declare_sight_rate_state(self, cross_speed: Expression) -> None:
        """Integrate the rate of the line of sight, by the derivative of ``cross_speed / range``."""
        view = self.view
        is_straight = abs(cross_speed) < _ROUND_OFF * (view.speed + view.target_speed)
        first = self.placeholders.resolve(where(is_straight, 0.0, cross_speed / view.range))
        sight_rate = self.model.state("sight_rate", first, unit="rad/s")
        self.placeholders.define(view.sight_rate, sight_rate)
        cross_acceleration = self._rate_of(cross_speed)
        self.rates["sight_rate"] = (cross_acceleration - view.range_rate * sight_rate) / view.range

    def _declare_outputs(self, turning: _Turning) -> None:
        view = self.view
        if self.with_positions:
            self._declare_output("position", view.position, "m")
        self._declare_output("heading", wrapped(view.sight + view.lead), "rad")
        self._declare_output("lead", view.lead, "rad")
        self._declare_output("aspect", wrapped(view.aspect), "rad")
        self._declare_output("speed", view.speed, "m/s")
        self._declare_output("target_speed", view.target_speed, "m/s")
        self._declare_output("range_rate", view.range_rate, "m/s")
        self._declare_output("sight_rate", view.sight_rate, "rad/s")
        self._declare_output("curvature", turning.turn_rate / view.speed, "1/m")
        self._declare_output("lateral_load", turning.lateral_load, "")
        self._declare_output("load_factor", abs(turning.lateral_load), "")
        self.model.mode("first_load", abs(turning.lateral_load))

    def _declare_output(self, name: str, formula: Value, unit: str) -> None:
        """Declare an output, unless the rule has made that quantity a state."""
        if name not in self.model.quantities:
            self.model.output(name, self.placeholders.resolve(formula), unit=unit)

    def _declare_terminal_behaviour(self, turning: _Turning) -> Expression:
        """Declare the outputs that the limits at the meeting follow from, and return the exponent.

        Close to the meeting, ``range * d(sight_rate)/dt = range_rate * exponent * sight_rate +
        forcing``. So the rate tends to a limit, or grows, as the range to that exponent. The load
        changes by ``load_gain`` for each rad/s of that rate.
        """
        model = self.model
        closing_speed = -model["range_rate"]
        sight_rate = model["sight_rate"]
        if "sight_rate" in self.rates:
            cross_acceleration = self.placeholders.resolve(self._rate_of(turning.cross_speed))
            feedback = jacobian(cross_acceleration, sight_rate)
            exponent = -feedback / closing_speed - 1
            forcing = cross_acceleration - feedback * sight_rate
            forcing = where(abs(forcing) < _ROUND_OFF * abs(cross_acceleration), 0.0, forcing)
            load_gain = jacobian(turning.lateral_load, sight_rate)
        else:  # the rule sets the rate, and these values make it its own limit
            exponent = as_expression(1.0)
            forcing = closing_speed * sight_rate
            load_gain = as_expression(0.0)
        model.output("terminal.exponent", exponent)
        model.output("terminal.forcing", forcing, unit="m/s^2")
        model.output("terminal.load_gain", load_gain, unit="s/rad")
        return exponent

    def _declare_meeting(self, exponent: Expression) -> None:
        """Stop at the range that counts as a meeting, or sooner if the rest can be extrapolated."""
        model = self.model
        distance = self.view.range
        closing_speed = -model["range_rate"]
        is_clear = (abs(exponent) > _EXPONENT_MARGIN) & (exponent > _EXPONENT_MARGIN - 1)
        is_settled = abs(distance * model["sight_rate"]) < _SETTLED_CROSS_SPEED * closing_speed
        near_fraction = model.parameter("near_fraction", MEETING_FRACTION, bounds=(0, 1))
        to_near = distance - near_fraction * model["first_range"]
        to_meeting = distance - MEETING_FRACTION * model["first_range"]
        model.event("near", to_near, direction="falling", then="stop", when=is_settled & is_clear)
        model.event("met", to_meeting, direction="falling", then="stop")

    def _allow_jumps(self, steering: Steering, turning: _Turning) -> None:
        """Let a user's formulas jump. A heading that does so parts from its rate's integral."""
        model = self.model
        view = self.view
        if not isinstance(steering, TurnRate):
            heading = self.placeholders.resolve(view.sight + view.lead)
            model.state("smooth_heading", heading, unit="rad")
            self.rates["smooth_heading"] = turning.turn_rate
        if "sight_rate" in self.rates:
            mismatch = (view.range * model["sight_rate"] - turning.cross_speed) / view.speed
            guard = self.placeholders.resolve(mismatch**2 - _JUMP**2)
            reset = {"sight_rate": turning.cross_speed / view.range}
            model.event("jump", guard, direction="rising", reset=reset)

    def _rate_of(self, formula: Expression) -> Expression:
        """Return the rate of change of a formula along the motion."""
        resolve = self.placeholders.resolve
        variables = casadi.vertcat(self.model.time.sx, *(self.model[x].sx for x in self.rates))
        rates = casadi.vertcat(1, *(resolve(rate).sx for rate in self.rates.values()))
        return Expression(casadi.densify(casadi.jtimes(resolve(formula).sx, variables, rates)))


def _checked_values(name: str, given: object) -> FloatArray:
    """Return a single number, or the values of ``(times, values)``."""
    if isinstance(given, tuple | list) and len(given) == 2:
        values = as_numbers(name, given[1])
        has_right_shape = values.ndim == 1
    else:
        values = as_numbers(name, given)
        has_right_shape = values.ndim == 0
    if not (has_right_shape and np.isfinite(values).all()):
        raise InputError(f"{name} must be a number, (times, values) or a function of the view.")
    return values


def _acute_lead(sine: Expression, squared_cosine: Expression) -> _LeadFormulas:
    cosine = sqrt(maximum(squared_cosine, _LEAST_SQUARED_COSINE))
    return _LeadFormulas(atan2(sine, cosine), sine, cosine)


def _lead_for_sight_rate(view: View, sight_rate: Expression) -> _LeadFormulas:
    """Return the acute lead at which the line of sight turns at a given rate."""
    cross_speed = view.range * sight_rate
    sine = (view.target_across - cross_speed) / view.speed
    # 1 - sine^2, in a form that loses no digits when the speeds are equal.
    excess = (view.speed - view.target_speed) * (view.speed + view.target_speed)
    from_turning = cross_speed * (2 * view.target_across - cross_speed)
    squared_cosine = (excess + view.target_along**2 + from_turning) / view.speed**2
    return _acute_lead(sine, squared_cosine)


def _unit_vector(angle: Expression) -> Expression:
    return as_expression([cos(angle), sin(angle)])
