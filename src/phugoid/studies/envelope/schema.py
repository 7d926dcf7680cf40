"""The keys of an envelope scenario."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from phugoid.math import FloatArray
from phugoid.schema import FaultyKeyError, Positive, Section, Vector2
from phugoid.studies.common.aircraft import SteadyAirSections
from phugoid.studies.study import Scenario

MOST_STEPS = 300


class EnvelopeGrid(Section):
    """The least and the greatest true airspeed and altitude, and the number of each to trim at."""

    airspeed_m_s: list[Positive] = Field(min_length=2, max_length=2)
    altitude_m: Vector2
    airspeeds: int = Field(41, ge=2, le=MOST_STEPS)
    altitudes: int = Field(21, ge=2, le=MOST_STEPS)

    @model_validator(mode="after")
    def _rising(self) -> Self:
        for key in ("airspeed_m_s", "altitude_m"):
            least, greatest = getattr(self, key)
            if not least < greatest:
                raise FaultyKeyError(key, "must be the least value, then the greatest.")
        return self

    def axes(self) -> tuple[FloatArray, FloatArray]:
        """Return the airspeeds and the altitudes."""
        slowest, fastest = self.airspeed_m_s
        lowest, highest = self.altitude_m
        return (
            np.linspace(slowest, fastest, self.airspeeds),
            np.linspace(lowest, highest, self.altitudes),
        )


class EnvelopeScenario(SteadyAirSections, Scenario):
    """``[trim]`` may give a climb, a turn or a flap; by default flight is straight and level."""

    sweep: EnvelopeGrid

    @model_validator(mode="after")
    def _swept_are_free(self) -> Self:
        for name, section in (("trim", self.trim), ("start", self.start)):
            for key in ("airspeed_m_s", "mach", "altitude_m", "velocity_ned_m_s"):
                if getattr(section, key, None) is not None:
                    raise FaultyKeyError(f"{name}.{key}", "is set by [sweep]. Remove it.")
        return self
