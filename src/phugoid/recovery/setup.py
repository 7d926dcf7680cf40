"""`DescentSetup`: all that describes a descent. `Descent` adds what can be done with one."""

import math
from typing import Self

from pydantic import Field, model_validator

from phugoid.errors import suggestion
from phugoid.model import Model
from phugoid.recovery.glide import SLOWEST_GLIDE
from phugoid.recovery.vehicle import RecoverySystem, Start
from phugoid.schema import FaultyKeyError
from phugoid.world.atmosphere import Atmosphere, StandardAtmosphere
from phugoid.world.triggers import After
from phugoid.world.wind import CALM, MOST_GUSTS, Gust, Turbulence, Wind, WindSum


class DescentSetup(Start, RecoverySystem):
    """A vehicle with its canopies, its start, the ground and the weather."""

    atmosphere: Atmosphere = StandardAtmosphere()
    wind: Wind | WindSum = CALM
    turbulence: Turbulence | bool | None = None
    gusts: list[Gust] = Field([], max_length=MOST_GUSTS)

    @model_validator(mode="after")
    def _gusts_can_begin(self) -> Self:
        events = [event for canopy in self.canopies for event in canopy.events()]
        for number, gust in enumerate(self.gusts):
            if isinstance(gust.trigger, After) and gust.trigger.event not in events:
                event = gust.trigger.event
                raise FaultyKeyError(
                    f"gusts[{number}].trigger.event",
                    f"there is no event named {event!r:.60}. {suggestion(event, events)}",
                )
        return self

    @model_validator(mode="after")
    def _can_glide(self) -> Self:
        if self.glide_ratio is None:
            return self
        ground = self._ground_at_start()
        altitude = ground + self.start_height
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

    def _ground_at_start(self) -> float:
        east, north = (self.position_enu_m or [self.east_m or 0.0, self.north_m or 0.0])[:2]
        return float(self.surface()(east, north))

    @property
    def start_height(self) -> float:
        """The height of the start over the ground right below, in m."""
        if self.position_enu_m:
            return self.position_enu_m[2] - self._ground_at_start()
        return self.height_agl_m or 0.0

    @property
    def _flies_level(self) -> bool:
        """Whether wings carry the vehicle to the ground; see `MovingAir`."""
        opens = any(self._is_planned_to_open(canopy) for canopy in self.canopies)
        return self.glide_ratio is not None and not opens

    def _extend(self, model: Model) -> None:
        """Add to the descent's model what a subclass needs."""

    @property
    def main_name(self) -> str:
        """The name of the main canopy; empty for a ballistic fall."""
        return self.canopy().name if self.canopies else ""
