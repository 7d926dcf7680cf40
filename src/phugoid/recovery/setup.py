"""`DescentSetup`: all that describes a descent. `Descent` adds what can be done with one."""

import math
from typing import Self

from pydantic import model_validator

from phugoid.model import Model
from phugoid.recovery.glide import SLOWEST_GLIDE
from phugoid.recovery.vehicle import RecoverySystem, Start
from phugoid.schema import FaultyKeyError
from phugoid.world.atmosphere import Atmosphere, StandardAtmosphere
from phugoid.world.wind import CALM, Wind, WindSum


class DescentSetup(Start, RecoverySystem):
    """A vehicle with its canopies, its start, the ground and the weather."""

    atmosphere: Atmosphere = StandardAtmosphere()
    wind: Wind | WindSum = CALM

    @model_validator(mode="after")
    def _can_glide(self) -> Self:
        if self.glide_ratio is None:
            return self
        east, north = (self.position_enu_m or [self.east_m or 0.0, self.north_m or 0.0])[:2]
        ground = float(self.surface()(east, north))
        altitude = ground + (self.height_agl_m or 0.0)
        if self.position_enu_m:
            altitude = self.position_enu_m[2]
        if self.velocity_enu_m_s:
            wind = self.wind.at(altitude, self.origin_elevation, altitude - ground)
            forward = math.dist(self.velocity_enu_m_s[:2], wind)
        else:
            forward = (self.airspeed_m_s or 0.0) * math.cos(math.radians(self.climb_deg or 0.0))
        if forward < SLOWEST_GLIDE:
            raise FaultyKeyError(
                "glide_ratio",
                f"a glide needs a horizontal airspeed of {SLOWEST_GLIDE:g} m/s or more at the "
                f"start, not {forward:.1f}. For a hover, a stall or a vertical dive, set it to 0.",
            )
        if not self.atmosphere.at(altitude).density:
            raise FaultyKeyError("glide_ratio", "nothing glides in a vacuum. Remove it.")
        return self

    def _extend(self, model: Model) -> None:
        """Add to the descent's model what a subclass needs."""

    @property
    def main_name(self) -> str:
        """The name of the main canopy; empty for a ballistic fall."""
        return self.canopy().name if self.canopies else ""
