"""The keys of a flight scenario."""

from typing import Literal, Self

from pydantic import Field, model_validator

from phugoid.aircraft import Controls
from phugoid.recovery import RecoverySystem
from phugoid.schema import FaultyKeyError, NonNegative, Positive, Section
from phugoid.studies.common.aircraft import AircraftSections
from phugoid.studies.dispersion import DispersionSection
from phugoid.studies.recovery.limits import Limits
from phugoid.studies.study import Scenario

MOST_ROWS = 1_000_000


class EngineFailure(Section):
    """Thrust stops at ``time_s``. With ``glide_s``, the flight ends that much later."""

    time_s: NonNegative
    glide_s: NonNegative | None = None


class Recovery(RecoverySystem):
    """The parachutes that take over where the flight ends. Their clock starts at zero then."""

    mass_kg: Positive | None = None  # type: ignore[assignment]


class FlightScenario(AircraftSections, Scenario):
    """One flight, and what is asked of it."""

    duration_s: float = Field(gt=0, le=1e6)
    controls: Controls | None = None
    engine_failure: EngineFailure | None = None
    recovery: Recovery | None = None
    limits: Limits | None = None
    dispersion: DispersionSection | None = None
    method: Literal["auto", "dop853", "dopri5", "rosenbrock"] = "auto"
    tolerance: float = Field(1e-9, ge=1e-13, le=1e-2)
    output_step_s: Positive | None = None

    def with_files_read(self) -> tuple[Self, list[str]]:
        scenario, notes = super().with_files_read()
        if self.limits and self.limits.boundary:
            limits = self.limits.model_copy(update={"boundary": self.limits.boundary.inlined()})
            scenario = scenario.model_copy(update={"limits": limits})
        return scenario, notes

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.limits is not None and self.recovery is None:
            raise FaultyKeyError("limits", "they bound a landing under parachute. Add [recovery].")
        for key, part in (("contact_load_factor", "contact"), ("height_lost_m", "canopies")):
            if getattr(self.limits, key, None) and not getattr(self.recovery, part):
                raise FaultyKeyError(f"limits.{key}", f"needs recovery.{part}. Add it.")
        if self.output_step_s and self.duration_s / self.output_step_s > MOST_ROWS:
            raise FaultyKeyError("output_step_s", f"gives over {MOST_ROWS} rows. Make it longer.")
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
