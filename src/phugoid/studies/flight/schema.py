"""The keys of a flight scenario: those of a `Flight`, with files, limits and a dispersion."""

from typing import Self

from pydantic import model_validator

from phugoid.errors import InputError
from phugoid.operation import FlightSetup, check_flight_limits
from phugoid.schema import Positive
from phugoid.studies.common.aircraft import AircraftSections
from phugoid.studies.common.landing import LandingQuestions

MOST_ROWS = 1_000_000


class FlightScenario(AircraftSections, FlightSetup, LandingQuestions):
    """One flight, and what is asked of it."""

    output_step_s: Positive | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        check_flight_limits(self, self.limits)
        self.check_rows(self.duration_s)
        return self

    def check_rows(self, flight_time: float) -> None:
        """Refuse an output step that is too short for a flight of this many seconds."""
        if self.output_step_s and flight_time / self.output_step_s > MOST_ROWS:
            raise InputError(f"output_step_s: gives over {MOST_ROWS} rows. Make it longer.")
