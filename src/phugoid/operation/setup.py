"""`FlightSetup`: all that describes a flight. `Flight` adds what can be done with one."""

from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from phugoid.aircraft import AircraftSetup, Controls
from phugoid.errors import InputError
from phugoid.recovery import RecoverySystem
from phugoid.schema import FaultyKeyError, NonNegative, Positive, Section
from phugoid.world.triggers import After, Never
from phugoid.world.wind import Gust, Turbulence, turbulence_in

LONGEST_FLIGHT = 1e6
"""In s."""
# The steps of a canopy that the aircraft's model takes. It cannot start a gust from them.
_BEFORE_THE_PULL = ("trigger", "release")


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
    contact, steering, time_limit_s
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

    @model_validator(mode="after")
    def _gusts_can_begin(self) -> Self:
        for number, gust in enumerate(self.gusts):
            if not isinstance(gust.trigger, After):
                continue
            key = f"gusts[{number}].trigger.event"
            event = gust.trigger.event
            if self.recovery is None:
                raise FaultyKeyError(
                    key,
                    f"{event!r:.60} would be an event of a canopy, and there is none. Add "
                    "[recovery], or use another trigger.",
                )
            self.recovery._check_event(key, event)
            canopy, _, step = event.partition(".")
            if step in _BEFORE_THE_PULL:
                raise FaultyKeyError(
                    key,
                    f"a flight's gust cannot follow {event!r}, which comes before the canopy "
                    f"pulls. Use '{canopy}.line_stretch' or a later event, or a time.",
                )
        return self

    def _flown_turbulence(self) -> Turbulence | bool | None:
        flown = turbulence_in(self.wind, self.turbulence)
        if flown is None or self.recovery is None:
            return self.turbulence
        # One pattern serves the descent too, which may need more waves.
        return flown.changed(modes=flown._modes_for(self.altitude - self.ground_elevation_m))

    def _flown_gusts(self) -> list[Gust]:
        """A gust that follows a canopy's event cannot begin while the aircraft flies."""
        return [
            gust.changed(trigger=Never()) if isinstance(gust.trigger, After) else gust
            for gust in self.gusts
        ]
