"""The nominal flight, as what a dispersion or the assessment of a recovery starts from."""

import copy
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from phugoid.aircraft import trim_flight
from phugoid.dispersion import Dispersible, DispersionSettings, Requirement, Site, Subject
from phugoid.errors import NoAnswerError
from phugoid.operation.flying_on import PREFIX
from phugoid.operation.handover import descent_from_the_hand_over, flights_after, legs
from phugoid.operation.sampling import FlightSubject, HandoverSubject
from phugoid.operation.setup import FlightSetup
from phugoid.operation.simulation import FlightSimulation
from phugoid.recovery import Descent, Landing, Recoverable, believing

_RANKED_ALOFT = {"final.altitude_m": "final altitude", "maximum.load_factor": "peak load factor"}


class NominalFlight(Dispersible[FlightSetup]):
    """The aircraft's part of a flight, flown without scatter. ``varied`` is as for the simulation.

    Attributes
    ----------
    ends, run, values
        How it ended, its history, and the figures of its result.
    no_answer
        If it could not be followed to its end, the reason.
    """

    def __init__(self, flight: FlightSetup, varied: Iterable[str] = ()) -> None:
        self.description = flight
        self._simulation = FlightSimulation(flight, varied)
        if flight.trim is not None:
            trim_flight(self._simulation.aircraft, flight.trim)  # if there is none, this says why
        self.ends = self._simulation.nominal()
        self.run = self.ends.runs.replay(0)
        self.values = self.ends.first_values()
        has_no_end = self.ends.failed[0] or self.ends.still_flying[0]
        self.no_answer = self.ends.explain(0) if has_no_end else None

    def hand_over(self) -> Descent:
        """See `Flight.hand_over`."""
        if self.values["ended_by"] == "failure":
            raise NoAnswerError(self.ends.explain(0), best=self.run)
        aircraft = self._simulation.aircraft
        return descent_from_the_hand_over(self.description, aircraft, self.ends, self.run)

    @property
    def altitudes(self) -> list[float]:
        """The least and the greatest, in m."""
        return [self.values["minimum"]["altitude_m"], self.values["maximum"]["altitude_m"]]

    def site_with(self, landing: Landing | None) -> Site:
        """Return where the flight and any descent take place, without their results' paths."""
        flight = self.description
        path = np.vstack(legs(self.run, landing))
        start = "trim.altitude_m" if flight.start.altitude_m is None else "start.altitude_m"
        return Site(
            top=path[:, 2].max() - flight.ground_elevation_m,
            raised_by={start: 1.0, "ground_elevation_m": -1.0},
            origin_lat_lon=(flight.start.latitude_deg, flight.start.longitude_deg),
            elevation=flight.ground_elevation_m,
            track=path[:, :2],
        )

    @cached_property
    def site(self) -> Site:
        if self.ends.on_the_ground[0]:
            return replace(self.site_with(None), landing=("final.east_m", "final.north_m"))
        return replace(self.site_with(None), ranked=_RANKED_ALOFT)

    def simulation_of(self, variant: FlightSetup, settings: DispersionSettings) -> FlightSimulation:
        """Return a simulation whose tolerance may be changed: the same model, if that serves."""
        if variant is self.description:
            return copy.copy(self._simulation)
        return FlightSimulation(variant, settings.inputs)

    def subject(
        self, variant: FlightSetup, settings: DispersionSettings, limits: Mapping[str, Requirement]
    ) -> Subject:
        return FlightSubject(self.simulation_of(variant, settings), settings, self.values)


class HandedOver(Recoverable[FlightSetup]):
    """A flight with the descent that follows once a canopy pulls."""

    prefix = PREFIX

    def __init__(self, aloft: NominalFlight) -> None:
        self._aloft = aloft
        flight = aloft.description
        super().__init__(flight, flights_after(flight, aloft.ends))

    @property
    def earlier_altitudes(self) -> list[float]:
        return self._aloft.altitudes

    @cached_property
    def site(self) -> Site:
        site = self._aloft.site_with(self.landing)
        return replace(site, landing=self.landing_paths, ranked=self.ranked, worst=self.worst)

    def subject(
        self, variant: FlightSetup, settings: DispersionSettings, limits: Mapping[str, Requirement]
    ) -> Subject:
        if variant is not self.description and variant.recovery:
            recovery = believing(variant.recovery, self.description.wind)
            variant = variant.model_copy(update={"recovery": recovery})
        return HandoverSubject(self._aloft.simulation_of(variant, settings), settings, limits)
