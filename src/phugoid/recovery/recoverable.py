"""`Recoverable`: whatever ends in a descent. The assessment needs no more than this of it."""

import copy
from collections.abc import Mapping
from functools import cached_property
from typing import Any, TypeVar, cast

from phugoid.dispersion import Dispersible, DispersionSettings, Failure, Requirement, Site, Subject
from phugoid.engine import curve_times
from phugoid.recovery.failures import canopy_changes
from phugoid.recovery.flights import Flights
from phugoid.recovery.landings import Landing
from phugoid.recovery.sampling import DescentSubject, FirstBlock, sample_tolerance, uncertain_inputs
from phugoid.recovery.setup import DescentSetup
from phugoid.recovery.vehicle import RecoverySystem
from phugoid.schema import Section
from phugoid.world.wind import BaseWind

_Description = TypeVar("_Description", bound=Section)
_System = TypeVar("_System", bound=RecoverySystem)


class Recoverable(Dispersible[_Description]):
    """A descent on its own, or a flight that hands over to one. Making it flies the nominal case.

    Attributes
    ----------
    flights, landing
        The nominal descent, and how it ends.
    prefix
        What stands before the descent's inputs and results in a dispersion's paths.
    """

    prefix = ""

    def __init__(self, description: _Description, flights: Flights) -> None:
        self.description = description
        self.flights = flights
        self.landing: Landing = flights.one()
        self.landing.check_filling()

    def system_in(self, variant: _Description) -> RecoverySystem:
        """Return the part of a failure case's description that holds the canopies."""
        system = getattr(variant, self.prefix.rstrip(".")) if self.prefix else variant
        return cast(RecoverySystem, system)

    @property
    def earlier_altitudes(self) -> list[float]:
        """The least and greatest altitude of whatever came before the descent, in m."""
        return []

    def changes(self, failure: Failure) -> dict[str, Any]:
        return canopy_changes(failure, self.flights.descent, self.prefix)

    @property
    def landing_paths(self) -> tuple[str, str]:
        """Those of the landing point's east and north."""
        return f"{self.prefix}touchdown.east_m", f"{self.prefix}touchdown.north_m"

    @property
    def worst(self) -> dict[str, str]:
        """The labels of further results whose worst value in each case is shown, by path."""
        return {
            f"{self.prefix}design_load_N": "design load",
            f"{self.prefix}touchdown.ground_speed_3d_m_s": "impact speed",
        }

    @property
    def ranked(self) -> dict[str, str]:
        """The labels of the results for which inputs are ranked, by path."""
        return {
            f"{self.prefix}peak_load_N": "peak load",
            f"{self.prefix}touchdown.energy_total_J": "impact energy",
        }


def believing(case: _System, wind: BaseWind) -> _System:
    """Return a case whose steering believes the nominal wind, whatever the case makes of that."""
    steering = case.steering
    if steering is None or steering.wind or steering.wind_en_m_s:
        return case
    return case.model_copy(update={"steering": steering.model_copy(update={"wind": wind})})


class DescentAlone(Recoverable[DescentSetup]):
    """A descent from its own start."""

    def __init__(self, descent: DescentSetup) -> None:
        super().__init__(descent, Flights(descent))
        self._first_block = FirstBlock()

    @cached_property
    def site(self) -> Site:
        descent = self.description
        run = self.landing.run
        path = run.at(curve_times(run))["position"]
        heights = path[:, 2] - descent.origin_elevation
        raised_by = {"height_agl_m": 1.0}
        if descent.height_agl_m is None:
            raised_by = {"position_enu_m[2]": 1.0, "ground_elevation_m": -1.0}
        origin = descent.origin_lat_lon_deg
        return Site(
            top=heights.max(),
            bottom=round(heights.min(), 3),
            raised_by=raised_by,
            landing=self.landing_paths,
            ranked=self.ranked,
            worst=self.worst,
            release=(path[0, 0], path[0, 1]),
            origin_lat_lon=(origin[0], origin[1]) if origin else None,
            elevation=descent.origin_elevation,
            track=path[:, :2],
        )

    def subject(
        self, variant: DescentSetup, settings: DispersionSettings, limits: Mapping[str, Requirement]
    ) -> Subject:
        has_all_inputs = settings.inputs.keys() <= uncertain_inputs(self.flights).keys()
        first_block = None
        if variant is self.description and has_all_inputs:
            flights = copy.copy(self.flights)
            first_block = self._first_block
        else:
            flights = Flights(believing(variant, self.description.wind), varied=settings.inputs)
        flights.tolerance = sample_tolerance(settings, uncertain_inputs(flights))
        return DescentSubject(flights, limits, first_block=first_block)
