"""`FieldSteering`: the field that a gliding canopy makes for, and how. ``homing`` holds the law."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from phugoid.errors import InputError
from phugoid.schema import Angle, Distance, FaultyKeyError, NonNegative, Positive, Section, Vector2
from phugoid.world.wind import Wind


class FieldSteering(Section):
    """Steers a gliding canopy to a field: it homes, circles down, and lands into the wind.

    Parameters
    ----------
    field_en_m
        The point to land on, east and north of the origin.
    field_lat_lon_deg
        In its place: its latitude and longitude. That needs the origin's too.
    circle_radius_m
        Of the circle in which height is lost. It should be no tighter than the fastest turn.
    final_height_m
        Above the field, where the canopy leaves the circle to land.
    gain_1_s
        The turn rate that is asked for, over the error of the heading.
    wind_en_m_s
        The air's velocity that the steering believes, east and north. By default it is the mean
        below the vehicle of the nominal wind: no sample knows its own wind's error.
    wind
        In its place: a whole wind to believe, such as an older forecast.
    calm_heading_deg
        On which to land if the steering believes in no wind.

    Examples
    --------
    >>> FieldSteering(field_en_m=[250, 100], circle_radius_m=15, final_height_m=45).gain_1_s
    0.6
    """

    field_en_m: Annotated[list[Distance], Field(min_length=2, max_length=2)] | None = None
    field_lat_lon_deg: Vector2 | None = None
    circle_radius_m: Positive
    final_height_m: NonNegative
    gain_1_s: Annotated[float, Field(gt=0, le=100)] = 0.6
    wind_en_m_s: Vector2 | None = None
    wind: Wind | None = None
    calm_heading_deg: Angle = 0.0

    @model_validator(mode="after")
    def _one_of_each(self) -> Self:
        if (self.field_en_m is None) == (self.field_lat_lon_deg is None):
            raise InputError("give either field_en_m or field_lat_lon_deg.")
        if self.wind_en_m_s and self.wind:
            raise InputError("wind_en_m_s and wind both say what the steering believes. Keep one.")
        latitude, longitude = self.field_lat_lon_deg or (0, 0)
        if abs(latitude) > 90 or abs(longitude) > 360:
            raise FaultyKeyError(
                "field_lat_lon_deg", "give the latitude first, within ±90, and then the longitude."
            )
        return self
