"""`FlightSetup`: all that describes a flight. `Flight` adds what can be done with one."""

from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from phugoid.aircraft import AircraftSetup, Controls
from phugoid.errors import InputError
from phugoid.recovery import RecoverySystem
from phugoid.schema import FaultyKeyError, NonNegative, Positive, Section

LONGEST_FLIGHT = 1e6
"""In s."""


class EngineFailure(Section):
    """The thrust stops.

    Parameters
    ----------
    time_s
        When it does.
    glide_s
        With it, the flight ends this much later, or hands over to any recovery.
    """

    time_s: NonNegative
    glide_s: NonNegative | None = None


class Recovery(RecoverySystem):
    """An aircraft's parachutes. Their clock starts at zero at the hand-over.

    The aircraft flies on until the first line stretch. If there is none, its impact is the landing.

    Parameters
    ----------
    canopies
        A list of `Canopy`; empty to fly on to the ground.
    mass_kg
        What descends from the first line stretch on; by default the whole aircraft.
    body_cds_m2, body_drag_factor, gravity_m_s2
        As for `Descent`, from then on.
    contact, time_limit_s
        As for `Descent`.
    glide_ratio
        Is refused: the aircraft's own data says how it glides.
    """

    mass_kg: Positive | None = None  # type: ignore[assignment]

    @field_validator("glide_ratio", mode="before")
    @classmethod
    def _zero_is_no_glide(cls, ratio: object) -> None:
        """Take the place of the descent's own rule: here, not even zero has a meaning."""
        if ratio is not None:
            raise InputError(
                "an aircraft glides as the data of its [vehicle] says, until a canopy pulls. "
                "Remove this key."
            )


class FlightSetup(AircraftSetup):
    """An aircraft with its controls over time, and what happens to it."""

    duration_s: float = Field(gt=0, le=LONGEST_FLIGHT)
    controls: Controls | None = None
    engine_failure: EngineFailure | None = None
    recovery: Recovery | None = None
    method: Literal["auto", "dop853", "dopri5", "rosenbrock"] = "auto"
    tolerance: float = Field(1e-9, ge=1e-13, le=1e-2)

    @model_validator(mode="after")
    def _can_start(self) -> Self:
        if self.start.altitude_m is None and getattr(self.trim, "altitude_m", None) is None:
            raise FaultyKeyError("start.altitude_m", "this key is needed. Add it.")
        if self.altitude < self.ground_elevation_m:
            raise FaultyKeyError(
                "start.altitude_m",
                f"the start is under the ground, which is at {self.ground_elevation_m:g} m above "
                "sea level. Raise it, or lower ground_elevation_m.",
            )
        moving = self.trim or self.start.airspeed_m_s or any(self.start.velocity_ned_m_s or [])
        if self.motion == "vertical_plane" and not moving:
            raise FaultyKeyError("start", "a vertical plane needs a speed. Add airspeed_m_s.")
        for key in ("attitude_deg", "body_rates_deg_s"):
            if self.motion != "rigid_body" and getattr(self.start, key) is not None:
                raise FaultyKeyError(f"start.{key}", "a point mass has none. Remove it.")
        return self
