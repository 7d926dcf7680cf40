"""`Wing`: the lift, the turn and the brakes of a gliding canopy.

With A its present drag area, E its glide ratio, δ the brake, ψ the heading and r its rate, and
b = (cos ψ, −sin ψ, 0) along the span:

    F = (ρ |va| A / 2) (−(1 + kD δ) va + E (1 + kL δ) (cos φ b × va + sin φ |va| b))
    tan φ = |va| r / g

The turn rate and the brake follow their commands with a lag. This form has no singularity in a
vertical fall.
"""

from phugoid.math import Array, Expression, Value, array, cos, cross, radians, sin, sqrt, where
from phugoid.model import Model
from phugoid.recovery.air_motion import AirMotion
from phugoid.recovery.rigging import Glide

# Keeps the bank finite without gravity, in m/s².
_LEAST_GRAVITY = 1e-9


class Wing:
    """Declares the states of a gliding canopy, whose numbers are already parameters.

    Attributes
    ----------
    heading
        Clockwise from north, in rad. It is not wrapped.
    """

    def __init__(self, model: Model, name: str, glide: Glide, motion: AirMotion) -> None:
        self.glide = glide
        self._model = model
        self._name = name
        self._motion = motion
        self._turn_rate: Value = 0.0
        self._brake: Value = 0.0
        if glide.turn_rate_deg_s is None:
            self.heading = model.mode(f"{name}.heading", motion.start_heading, unit="rad")
        else:
            self.heading = model.state(f"{name}.heading", motion.start_heading, unit="rad")
            self._turn_rate = model.state(f"{name}.turn_rate", unit="rad/s")
        if glide.flare_height_m is not None:
            self._brake = model.state(f"{name}.brake")

    def _with_brake(self, gain: Value | None) -> Value:
        return 1.0 if gain is None else 1 + gain * self._brake

    def _bank(self) -> tuple[Value, Value]:
        """Return its cosine and its sine."""
        if self.glide.turn_rate_deg_s is None:
            return 1.0, 0.0
        gravity = self._motion.gravity + _LEAST_GRAVITY
        inward = self._motion.airspeed * self._turn_rate
        inverse = 1 / sqrt(gravity**2 + inward**2)
        return gravity * inverse, inward * inverse

    def areas(self, drag_area: Value) -> tuple[Value, Value]:
        """Return the drag area with the brakes, and the part of the lift area that is upright."""
        lift_area = (
            drag_area * self.glide.glide_ratio * self._with_brake(self.glide.brake_lift_gain)
        )
        return drag_area * self._with_brake(self.glide.brake_drag_gain), lift_area * self._bank()[0]

    def added_force(self, drag_area: Value) -> Array:
        """Return what lift and brakes add to the drag of this area, in N."""
        motion = self._motion
        glide = self.glide
        span = array([cos(self.heading), -sin(self.heading), 0.0])
        upright, inward = self._bank()
        lift = upright * cross(span, motion.air_velocity) + inward * motion.airspeed * span
        added = glide.glide_ratio * self._with_brake(glide.brake_lift_gain) * lift
        if glide.brake_drag_gain is not None:
            added = added - glide.brake_drag_gain * self._brake * motion.air_velocity
        return array(0.5 * motion.density * motion.airspeed * drag_area * added)

    def rates(self, is_flying: Expression, turn: Value) -> dict[str, Value]:
        """Declare the flare, and return the states' rates for a command of turn from −1 to 1."""
        glide = self.glide
        name = self._name
        rates: dict[str, Value] = {}
        if glide.turn_rate_deg_s is not None:
            wanted = where(is_flying, radians(glide.turn_rate_deg_s) * turn, 0.0)
            rates[f"{name}.heading"] = self._turn_rate
            rates[f"{name}.turn_rate"] = (wanted - self._turn_rate) * (1 / glide.turn_lag_s)
        if glide.flare_height_m is not None:
            assert glide.brake_lag_s is not None
            is_flaring = self._model.mode(f"{name}.flaring")
            self._model.event(
                f"{name}.flare",
                glide.flare_height_m - self._motion.height,
                direction="rising",
                when=is_flying,
                reset={is_flaring: 1.0},
                once=True,
                at_start=True,
            )
            rates[f"{name}.brake"] = (is_flaring - self._brake) * (1 / glide.brake_lag_s)
        return rates
