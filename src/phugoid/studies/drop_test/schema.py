"""The keys of a drop-test scenario."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from phugoid.errors import InputError
from phugoid.schema import FaultyKeyError, File, NonNegative, Positive, Section, Vector2
from phugoid.studies.common.weather import Weather
from phugoid.studies.study import Scenario
from phugoid.world.atmosphere import STANDARD_GRAVITY

MOST_ROWS = 20_000
"""A longer log is cut to the descent and thinned, which costs a fit next to nothing."""

LOWEST, HIGHEST = -1000.0, 60_000.0
FILE_KEYS = ("file", "time_column", "height_column", "time_unit", "height_unit")


class Allowances(Section):
    """Errors that last the whole descent, so that no log can show them. Each is plus or minus."""

    mass_fraction: Annotated[float, Field(ge=0, le=0.5)] = 0.01
    temperature_offset_K: Annotated[float, Field(ge=0, le=50)] = 5.0
    pressure_fraction: Annotated[float, Field(ge=0, le=0.5)] = 0.01
    vertical_wind_m_s: Annotated[float, Field(ge=0, le=20)] = 0.2


class DropTest(Weather, Scenario):
    mass_kg: Annotated[float, Field(ge=1e-4, le=1e6)]
    ground_elevation_m: Annotated[float, Field(ge=-500, le=9000)]
    file: File | None = None
    time_column: str | None = None
    height_column: str | None = None
    time_unit: str | None = None
    height_unit: str | None = None
    time_s: list[float] | None = Field(None, max_length=MOST_ROWS)
    height_m: list[float] | None = Field(None, max_length=MOST_ROWS)
    height_datum: Literal["agl", "msl"] | None = None
    height_source: Literal["barometric", "geometric"] | None = None
    window_s: Vector2 | None = None
    body_cds_m2: NonNegative = 0.0
    diameter_m: Positive | None = None
    gravity_m_s2: Annotated[float, Field(ge=0.1, le=100)] = STANDARD_GRAVITY
    confidence: Annotated[float, Field(ge=0.5, le=0.999)] = 0.95
    allowances: Allowances = Allowances()

    @model_validator(mode="after")
    def _one_log(self) -> Self:
        if (self.file is None) == (self.time_s is None and self.height_m is None):
            raise InputError("give the log either as file, or as the lists time_s and height_m.")
        for key in FILE_KEYS if self.file is None else ():
            if getattr(self, key) is not None:
                raise FaultyKeyError(key, "belongs to a file. Remove it.")
        if len(self.time_s or ()) != len(self.height_m or ()):
            raise FaultyKeyError("height_m", "needs one entry for each of time_s.")
        if (np.diff(self.time_s or []) < 0).any():
            raise FaultyKeyError("time_s", "must rise. Sort the log.")
        if self.window_s and self.window_s[0] >= self.window_s[1]:
            raise FaultyKeyError("window_s", "must be [start, end], with the start first.")
        return self
