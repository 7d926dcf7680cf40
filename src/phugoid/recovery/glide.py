"""The airframe's glide, from the start until the first canopy pulls.

The airframe keeps its angle of attack and its heading, with its wings level. It is trimmed so that
a steady glide in the air of the start has the airspeed of the start, V0. With E the glide ratio,

    drag area = 2 m g / (ρ0 V0² √(1 + E²))        lift area = E × drag area

The lift is across the span and the airflow, so it has no singularity in a vertical climb or dive.
"""

from collections.abc import Iterable
from typing import NamedTuple

from phugoid.math import Value, array, norm, sqrt, where
from phugoid.model import Model
from phugoid.recovery.air_motion import AirMotion
from phugoid.recovery.sequence import Rig
from phugoid.recovery.vehicle import RecoverySystem

SLOWEST_GLIDE = 5.0
"""The least horizontal airspeed of a glide, in m/s. Hardly any wing carries its weight below it."""


class AirframeAreas(NamedTuple):
    """The airframe's present areas, in m²."""

    drag: Value
    lift: Value  # a vector towards the right wing tip: east, north and up


def declare_glide(
    model: Model, given: RecoverySystem, motion: AirMotion, rigs: Iterable[Rig], body_area: Value
) -> AirframeAreas:
    """Declare the areas of the glide, which follow from the start. A sample too slow just falls."""
    ratio = given.glide_ratio
    assert ratio is not None
    eastward, northward, _ = motion.air_velocity
    forward = norm([eastward, northward])
    drag = given.mass_kg * given.gravity_m_s2 / (motion.pressure * sqrt(1 + ratio**2))
    lift_per_speed = ratio * drag / forward
    trimmed = array([drag, lift_per_speed * northward, -lift_per_speed * eastward])
    can_glide = (forward >= SLOWEST_GLIDE) & (motion.density > 0)
    gliding = model.mode("glide_areas", where(can_glide, trimmed, 0.0), unit="m²")
    is_gliding = gliding[0] > 0
    for rig in rigs:
        is_gliding = is_gliding & ~rig.has_pulled
    areas = where(is_gliding, gliding, array([body_area, 0.0, 0.0]))
    return AirframeAreas(areas[0], array([areas[1], areas[2], 0.0]))
