"""Gives each sample's unstable canopy a direction of its own to glide or swing in.

In the model, the opening alone decides that direction, so all samples would glide the same way:
from a hover, into the wind, which shortens the drift and softens the landing. A real canopy takes
it from asymmetries that nobody knows. The equations have no preferred direction, so the whole
motion through the air can be turned about the vertical without changing it otherwise.
"""

from collections.abc import Collection

from phugoid.math import Array, Value, array, cos, sin
from phugoid.model import Model
from phugoid.recovery.air_motion import is_zero
from phugoid.recovery.sequence import Rig

# The throw of the start is spent once the canopy's drag is down to this many weights.
_SPENT = 1.5


def add_veer(model: Model, rig: Rig, rigs: Collection[Rig]) -> None:
    """Declare the event that turns all bodies, if this canopy has a trim angle."""
    swing = rig.canopy.swing
    if swing is None or is_zero(swing.trim_angle_deg):
        return
    assert rig.tether is not None
    motion = rig.motion
    angle = rig.tether.veer

    def turn(vector: Array) -> Array:
        east, north, up = vector
        return array(
            [cos(angle) * east - sin(angle) * north, sin(angle) * east + cos(angle) * north, up]
        )

    wind = model[f"{rig.canopy.name}.velocity"] - rig.tether.air_velocity
    resets: dict[str, Value] = {"velocity": wind + turn(motion.velocity - wind)}
    for each in rigs:
        if each.tether:
            resets |= each.tether.turned(turn, wind)
    drag = 0.5 * motion.density * rig.tether.airspeed**2 * rig.drag_area
    model.event(
        f"{rig.canopy.name}.veer",
        _SPENT * motion.mass * motion.gravity - drag,
        direction="rising",
        when=rig.is_flying,
        reset=resets,
        once=True,
        at_start=True,
    )
