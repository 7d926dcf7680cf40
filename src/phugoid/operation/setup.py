"""`FlightSetup`: all that describes a flight. `Flight` adds what can be done with one."""

from typing import Literal, Self

from pydantic import Field, model_validator

from phugoid.aircraft import AircraftSetup, Controls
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
        With it, the flight ends this much later, and any recovery takes over.
    """

    time_s: NonNegative
    glide_s: NonNegative | None = None


class Recovery(RecoverySystem):
    """The parachutes that take over where the flight ends. Their clock starts at zero then.

    Parameters
    ----------
    canopies
        A list of `Canopy`; empty for a ballistic fall.
    mass_kg
        By default the aircraft's, at the hand-over.
    body_cds_m2, contact, gravity_m_s2, time_limit_s
        As for `Descent`.
    """

    mass_kg: Positive | None = None  # type: ignore[assignment]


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
