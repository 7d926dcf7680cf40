"""`Start`: where a flight starts, and how it moves then."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from phugoid.errors import InputError
from phugoid.schema import NonNegative, Section, Vector3

Latitude = Annotated[float, Field(ge=-90, le=90)]
Climb = Annotated[float, Field(ge=-90, le=90)]


class Start(Section):
    """Where a flight starts, and how it moves then. What is left out is zero.

    Parameters
    ----------
    latitude_deg, longitude_deg
        Geodetic. North and east count from here.
    altitude_m
        Above sea level.
    velocity_ned_m_s
        North, east and down, over the ground.
    airspeed_m_s, heading_deg, climb_deg
        In its place, the motion through the air. The nose then points that way unless
        ``attitude_deg`` is given.
    attitude_deg
        Yaw, pitch and roll.
    body_rates_deg_s
        Roll, pitch and yaw rates relative to inertial space, as gyros measure them.

    Examples
    --------
    >>> round(Start(altitude_m="400 ft", airspeed_m_s=20, heading_deg=90).altitude_m, 2)
    121.92
    """

    latitude_deg: Latitude = 0.0
    longitude_deg: float = 0.0
    altitude_m: float | None = None
    velocity_ned_m_s: Vector3 | None = None
    airspeed_m_s: NonNegative | None = None
    heading_deg: float | None = None
    climb_deg: Climb | None = None
    attitude_deg: Vector3 | None = None
    body_rates_deg_s: Vector3 | None = None

    @model_validator(mode="after")
    def _one_velocity(self) -> Self:
        if self.airspeed_m_s is not None and self.velocity_ned_m_s is not None:
            raise InputError("give velocity_ned_m_s or airspeed_m_s, not both.")
        has_direction = self.heading_deg is not None or self.climb_deg is not None
        if has_direction and self.airspeed_m_s is None:
            raise InputError("heading_deg and climb_deg go with airspeed_m_s. Add it.")
        return self


def with_zeros(start: Start) -> Start:
    """Return the same start, with zeros for what was left out of the form that it takes."""
    zeros: dict[str, float | list[float]] = {"altitude_m": 0.0, "body_rates_deg_s": [0.0] * 3}
    if start.airspeed_m_s is None:
        zeros |= {"velocity_ned_m_s": [0.0] * 3, "attitude_deg": [0.0] * 3}
    else:
        zeros |= {"heading_deg": 0.0, "climb_deg": 0.0}
    missing = {key: zero for key, zero in zeros.items() if getattr(start, key) is None}
    return start.model_copy(update=missing)
