"""`DescentSetup`: all that describes a descent. `Descent` adds what can be done with one."""

import math
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from phugoid.errors import InputError
from phugoid.model import Model
from phugoid.recovery.glide import SLOWEST_GLIDE
from phugoid.recovery.vehicle import RecoverySystem, Start
from phugoid.schema import FaultyKeyError
from phugoid.world.atmosphere import Atmosphere, StandardAtmosphere
from phugoid.world.geodesy import to_east_north, wrap_longitude
from phugoid.world.triggers import After
from phugoid.world.wind import CALM, MOST_GUSTS, Gust, Turbulence, Wind, WindSum

# No canopy glides this far, in degrees of latitude or longitude.
_FARTHEST_FIELD_DEG = 5.0


class DescentSetup(Start, RecoverySystem):
    """A vehicle with its canopies, its start, the ground and the weather."""

    atmosphere: Atmosphere = StandardAtmosphere()
    wind: Wind | WindSum = CALM
    turbulence: Turbulence | bool | None = None
    gusts: list[Gust] = Field([], max_length=MOST_GUSTS)

    @model_validator(mode="after")
    def _gusts_can_begin(self) -> Self:
        for number, gust in enumerate(self.gusts):
            if isinstance(gust.trigger, After):
                self._check_event(f"gusts[{number}].trigger.event", gust.trigger.event)
        return self

    @model_validator(mode="after")
    def _field_is_on_the_map(self) -> Self:
        if self.steering is None or self.steering.field_lat_lon_deg is None:
            return self
        key = "steering.field_lat_lon_deg"
        if self.origin_lat_lon_deg is None:
            raise FaultyKeyError(key, "needs origin_lat_lon_deg. Add that, or give field_en_m.")
        offset = np.subtract(self.steering.field_lat_lon_deg, self.origin_lat_lon_deg)
        if max(abs(offset[0]), abs(wrap_longitude(offset[1]))) > _FARTHEST_FIELD_DEG:
            raise FaultyKeyError(key, "is far from the origin. Check the order and the signs.")
        return self

    @model_validator(mode="after")
    def _can_glide(self) -> Self:
        if self.glide_ratio is None or self._roams:  # there, what is too slow to glide falls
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
        return (self.glide_ratio is not None and not opens) or self.gliding_canopy is not None

    @property
    def field_place(self) -> tuple[float, float]:
        """East and north of the origin, in m, of the field that the ``steering`` makes for."""
        if self.steering is None:
            raise InputError("There is no field. Give the descent a steering.")
        if self.steering.field_en_m:
            east, north = self.steering.field_en_m
            return east, north
        assert self.steering.field_lat_lon_deg
        assert self.origin_lat_lon_deg
        latitude, longitude = self.steering.field_lat_lon_deg
        place = to_east_north(latitude, longitude, self.origin_lat_lon_deg, self.origin_elevation)
        return float(place[0]), float(place[1])

    def _extend(self, model: Model) -> None:
        """Add to the descent's model what a subclass needs."""

    @property
    def main_name(self) -> str:
        """The name of the main canopy; empty for a ballistic fall."""
        return self.canopy().name if self.canopies else ""
