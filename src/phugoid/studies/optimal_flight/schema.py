"""The keys of an optimal-flight scenario."""

from typing import Literal, Self

from pydantic import Field, model_validator

from phugoid.errors import InputError
from phugoid.schema import FaultyKeyError, Positive, Section, Vector2
from phugoid.studies.common.aircraft import AircraftSections
from phugoid.studies.study import Scenario


class PathEnd(Section):
    """Where the flight must end. By default it ends level, at the airspeed at which it began."""

    altitude_m: float
    airspeed_m_s: Positive | None = None
    mach: Positive | None = None
    climb_deg: float = Field(0.0, ge=-90, le=90)
    range_m: Positive | None = None

    @model_validator(mode="after")
    def _one_speed(self) -> Self:
        if self.airspeed_m_s is not None and self.mach is not None:
            raise InputError("give airspeed_m_s or mach, not both.")
        return self


class PathLimits(Section):
    """The least and the greatest values all along the path, beside the vehicle's own limits."""

    altitude_m: Vector2 | None = None
    airspeed_m_s: Vector2 | None = None
    mach: Vector2 | None = None
    climb_deg: Vector2 = Field(default_factory=lambda: [-85.0, 85.0])
    load_factor: Vector2 | None = None
    duration_s: Vector2 | None = None

    @model_validator(mode="after")
    def _rising(self) -> Self:
        for key, ends in self:
            if ends is not None and not ends[0] < ends[1]:
                raise FaultyKeyError(key, "must be the least value, then the greatest.")
        if self.duration_s and self.duration_s[0] < 0:
            raise FaultyKeyError("duration_s", "cannot be below zero.")
        return self


class OptimalFlightScenario(AircraftSections, Scenario):
    """``throttle`` holds the throttle fixed; by default it is chosen too, and closed in a glide."""

    motion: Literal["vertical_plane"] = "vertical_plane"
    goal: Literal["least_time", "least_fuel", "greatest_glide_range"]
    throttle: float | None = Field(None, ge=0, le=1)
    end: PathEnd
    limits: PathLimits = Field(default_factory=PathLimits)
    tolerance: float = Field(1e-5, ge=1e-9, le=1e-2)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.trim is not None:
            raise FaultyKeyError("trim", "has no place here. Give the motion in [start].")
        if not self.start.airspeed_m_s:
            raise FaultyKeyError("start.airspeed_m_s", "this key is needed, above zero. Add it.")
        if self.goal == "greatest_glide_range" and self.end.range_m is not None:
            raise FaultyKeyError("end.range_m", "is what the study finds. Remove it.")
        if self.goal == "greatest_glide_range" and self.throttle:
            raise FaultyKeyError("throttle", "is closed in a glide. Remove it.")
        return self
