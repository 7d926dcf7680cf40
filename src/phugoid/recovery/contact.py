"""How hard the ground is met: a vertical calculation from touchdown, with canopy drag off."""

import functools
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np
from pydantic import Field

from phugoid.engine import sweep
from phugoid.math import FloatArray, maximum
from phugoid.model import Model
from phugoid.schema import NonNegative, Positive, Section
from phugoid.world.atmosphere import STANDARD_GRAVITY

# A vehicle that has not left the ground after this many of the spring's time scales never will.
_SETTLING = 12.0


class SpringContact(Section):
    """A spring and damper. With ``clamp`` the ground only pushes; without, the damper may pull."""

    type: Literal["spring"] = "spring"
    stiffness_N_m: Positive
    damping_N_s_m: NonNegative = 0.0
    clamp: bool = True

    def response(
        self, mass: FloatArray, gravity: FloatArray, sink_rate: FloatArray, tolerance: float
    ) -> dict[str, Any]:
        """Return the first contact's results for arrays of samples, by the keys of a result."""
        stiffness, damping = self.stiffness_N_m / mass, self.damping_N_s_m / mass
        samples = {"stiffness": stiffness, "damping": damping, "gravity": gravity}
        runs = sweep(
            _spring(self.clamp),
            samples
            | {"speed": sink_rate, "until": _SETTLING * (stiffness**-0.5 + damping / stiffness)},
            until=1.0,
            workers=1,
            rtol=tolerance,
            atol=tolerance / 100,  # the travel is centimetres
            extremes=["depth", "push"],
        )
        rebound = np.where(runs.stopped, -runs.final["speed"], 0.0)
        return {
            "peak_force_N": mass * runs.maximum("push").value,
            "least_force_N": mass * runs.minimum("push").value,
            "load_factor_g0": runs.maximum("push").value / STANDARD_GRAVITY,
            "penetration_m": runs.maximum("depth").value,
            "duration_s": np.where(runs.stopped, runs.end_time, np.nan),
            "rebound_speed_m_s": rebound,
            "rebound_height_m": rebound**2 / (2 * np.where(gravity > 0, gravity, np.nan)),
        }


class CrushContact(Section):
    """An airbag or crush pad. Its ``efficiency`` is the mean force over the peak force."""

    type: Literal["crush"] = "crush"
    stroke_m: Positive
    efficiency: Annotated[float, Field(gt=0, le=1)]

    def response(
        self, mass: FloatArray, gravity: FloatArray, sink_rate: FloatArray, tolerance: float
    ) -> dict[str, Any]:
        """See `SpringContact.response`."""
        push = gravity + sink_rate**2 / (2 * self.efficiency * self.stroke_m)
        return {"peak_force_N": mass * push, "load_factor_g0": push / STANDARD_GRAVITY}


Contact: TypeAlias = SpringContact | CrushContact


@functools.cache
def _spring(clamp: bool) -> Model:
    """Return the contact of a unit mass."""
    model = Model("ground contact")
    stiffness, damping, gravity = (
        model.parameter(x, 1.0) for x in ("stiffness", "damping", "gravity")
    )
    depth, speed = model.state("depth", unit="m"), model.state("speed", unit="m/s")
    push = stiffness * depth + damping * speed
    push = model.output("push", maximum(push, 0.0) if clamp else push, unit="m/s²")
    model.phase("contact", {"depth": speed, "speed": gravity - push})
    model.event("rebound", depth, direction="falling", then="stop")
    return model
