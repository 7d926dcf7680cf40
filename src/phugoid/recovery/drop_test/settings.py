"""What must be known of a drop test beside its log."""

from typing import Annotated, Literal, Self, TypeAlias

from pydantic import Field, model_validator

from phugoid.schema import FaultyKeyError, NonNegative, Positive, Section, Vector2
from phugoid.world.atmosphere import STANDARD_GRAVITY

HeightDatum: TypeAlias = Literal["agl", "msl"]
HeightSource: TypeAlias = Literal["barometric", "geometric"]


class Allowances(Section):
    """Errors that last the whole descent of a drop test, so that no log can show them.

    Each is an assumption: plus or minus, at the confidence of the result.

    Parameters
    ----------
    mass_fraction
        The error of the mass, as a fraction of it.
    temperature_offset_K
        The error of the air's temperature.
    pressure_fraction
        The error of the air's pressure, as a fraction of it.
    vertical_wind_m_s
        Steady rising or sinking air. Thermals are many times the default.
    """

    mass_fraction: Annotated[float, Field(ge=0, le=0.5)] = 0.01
    temperature_offset_K: Annotated[float, Field(ge=0, le=50)] = 5.0
    pressure_fraction: Annotated[float, Field(ge=0, le=0.5)] = 0.01
    vertical_wind_m_s: Annotated[float, Field(ge=0, le=20)] = 0.2


class DropSettings(Section):
    """The keywords of `analyse_drop` but the atmosphere, checked. They are a scenario's too."""

    mass_kg: Annotated[float, Field(ge=1e-4, le=1e6)]
    ground_elevation_m: Annotated[float, Field(ge=-500, le=9000)]
    height_datum: HeightDatum | None = None
    height_source: HeightSource | None = None
    window_s: Vector2 | None = None
    body_cds_m2: NonNegative = 0.0
    diameter_m: Positive | None = None
    gravity_m_s2: Annotated[float, Field(ge=0.1, le=100)] = STANDARD_GRAVITY
    confidence: Annotated[float, Field(ge=0.5, le=0.999)] = 0.95
    allowances: Allowances = Allowances()

    @model_validator(mode="after")
    def _window_in_order(self) -> Self:
        if self.window_s and self.window_s[0] >= self.window_s[1]:
            raise FaultyKeyError("window_s", "must be [start, end], with the start first.")
        return self
