"""A recovery scenario with a ``[design]`` table of questions."""

from typing import Self

from pydantic import Field, model_validator

from phugoid.errors import InputError
from phugoid.schema import FaultyKeyError, Positive, Section
from phugoid.studies.recovery.schema import RecoveryScenario


class Size(Section):
    """The options of `size_canopy`."""

    sink_rate_m_s: Positive | None = None
    energy_J: Positive | None = None
    drag_coefficient: Positive | None = None

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if self.sink_rate_m_s is None and self.energy_J is None:
            raise InputError("give sink_rate_m_s or energy_J, or both.")
        return self


class Reefing(Section):
    """The options of `reef_canopy`."""

    load_N: Positive


class Trigger(Section):
    """The options of `lowest_trigger_height`."""

    margin: float = Field(0.1, ge=0.001, le=10)


class Release(Section):
    """The spot to land on: from the origin, or in degrees."""

    east_m: float | None = None
    north_m: float | None = None
    latitude_deg: float | None = Field(None, ge=-90, le=90)
    longitude_deg: float | None = Field(None, ge=-360, le=360)

    @model_validator(mode="after")
    def _one_spot(self) -> Self:
        degrees = self.model_dump(exclude_none=True).keys() - {"east_m", "north_m"}
        if degrees and (len(degrees) < 2 or (self.east_m, self.north_m) != (None, None)):
            raise InputError("give east_m and north_m, or latitude_deg and longitude_deg.")
        return self


class Questions(Section):
    """They are answered in this order, each for the vehicle that the ones before gave."""

    canopy: str | None = None
    size: Size | None = None
    reefing: Reefing | None = None
    trigger: Trigger | None = None
    release: Release | None = None

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if not (self.size or self.reefing or self.trigger or self.release):
            raise InputError("nothing is asked. Add size, reefing, trigger or release.")
        return self


class DesignScenario(RecoveryScenario):
    design: Questions

    @model_validator(mode="after")
    def _can_be_asked(self) -> Self:
        asked = self.design
        if asked.canopy or asked.size or asked.reefing or asked.trigger:
            try:
                self.canopy(asked.canopy)
            except InputError as error:
                raise FaultyKeyError("design.canopy", str(error)) from None
        if asked.release and asked.release.latitude_deg is not None and not self.origin_lat_lon_deg:
            raise FaultyKeyError("design.release", "a spot in degrees needs origin_lat_lon_deg.")
        return self
