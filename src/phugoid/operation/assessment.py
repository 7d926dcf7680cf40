"""The assessment of a flight: the nominal flight, its recovery, and the dispersion."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from phugoid.aircraft import Aircraft, vehicle_notes
from phugoid.dispersion import Dispersion, DispersionSettings, Execution, Scatter, Summary, scatter
from phugoid.display import Headline, summary_lines, summary_text
from phugoid.engine import Run
from phugoid.operation import headlines
from phugoid.operation.flying_on import PREFIX
from phugoid.operation.nominal import HandedOver, NominalFlight
from phugoid.operation.setup import FlightSetup
from phugoid.operation.spreads import flight_spreads
from phugoid.paths import PathAccess
from phugoid.recovery import (
    Assessment,
    Landing,
    Limits,
    assess_recovery,
    check_limits_apply,
    what_fails,
)
from phugoid.schema import FaultyKeyError
from phugoid.world.extent import beyond_the_data
from phugoid.world.wind import GUSTS_MET, turbulence_values


@dataclass(frozen=True, eq=False)
class FlightAssessment(PathAccess):
    """All that a ``flight`` scenario answers, under the keys of its result.

    ``assessment["recovery.touchdown.east_m"]`` follows a dotted path. Printing it shows the
    headlines and the warnings.

    Attributes
    ----------
    values
        The content of the result: ``final``, ``events``, ``maximum``, ``minimum``, ``ended_by``,
        and any ``trim``, ``turbulence``, ``recovery``, ``dispersion`` and ``at_risk``.
    model, run
        The aircraft with its control laws, and its nominal flight until any canopy pulls.
    warnings
        Sentences that a reader must see.
    no_answer
        If the flight cannot be followed, or its recovery has no landing point, the reason.
    recovery
        The `Assessment` of what follows the hand-over, if anything does.
    scatter
        The analysed dispersion, or the one sample replayed, if one was asked for.
    """

    values: dict[str, Any]
    model: Aircraft
    run: Run
    warnings: list[str]
    no_answer: str | None
    recovery: Assessment | None = None
    scatter: Scatter | None = None

    _entry_kind = "result"

    def _entry_names(self) -> Collection[str]:
        return self.values

    def _entry(self, name: str) -> Any:
        return self.values[name]

    @property
    def landing(self) -> Landing | None:
        """The nominal descent, if there is a recovery. Its ``run`` starts where `run` ends."""
        return self.recovery.landing if self.recovery else None

    @property
    def dispersion(self) -> Dispersion | None:
        """The samples, if a dispersion was flown: for `Dispersion.to_frame`, ``plot`` and so on."""
        return self.scatter.result if isinstance(self.scatter, Summary) else None

    @property
    def lead(self) -> str:
        """What fails, if anything does, and the nominal answer in a sentence or two."""
        return what_fails(self.headlines) + headlines.lead(self.values, self.landing)

    @property
    def headlines(self) -> list[Headline]:
        """The answers that a report puts first, each with its ``label``, ``value`` and ``note``."""
        return self._answers() + headlines.turbulence_headlines(self.values)

    def _answers(self) -> list[Headline]:
        if self.recovery:
            return [*self.recovery.headlines, headlines.handover_headline(self.values)]
        if isinstance(self.scatter, Summary) and "at_risk" in self.values:
            found = headlines.spread_headlines(self.values, self.scatter.region_headlines())
            return found + self.scatter.sample_headlines()
        scattered = self.scatter.headlines() if self.scatter else []
        return headlines.flight_headlines(self.values) + scattered

    def __repr__(self) -> str:
        title = self.no_answer or self.lead
        return summary_text(title, summary_lines(self.headlines), self.warnings)


def check_flight_limits(flight: FlightSetup, limits: Limits | None) -> None:
    """Refuse limits that have nothing to bound."""
    if flight.recovery is not None:
        check_limits_apply(limits, flight.recovery, PREFIX)
    elif limits is not None and limits.model_dump(exclude_none=True).keys() != {"accepted_risk"}:
        raise FaultyKeyError("limits", "they bound a landing under parachute. Add [recovery].")


def assess_flight(
    flight: FlightSetup,
    limits: Limits | None,
    settings: DispersionSettings | None,
    execution: Execution,
) -> FlightAssessment:
    """Assess a flight. If it has no answer, the assessment says why and goes as far as it can."""
    aloft = NominalFlight(flight, settings.inputs if settings else ())
    model = aloft.ends.model
    values = dict(aloft.values)
    warnings = vehicle_notes(model) + headlines.flight_notes(aloft.ends, aloft.run)
    if model.gusts and aloft.description.recovery is None:  # else the descent may yet meet them
        for number in np.flatnonzero(aloft.run.final[GUSTS_MET] == 0):
            warnings.append(f"The flight never met gusts[{number}]: check its start.")
    if model.turbulence is not None:
        scales = aloft.run["turbulence.scales"][0]
        modes = len(aloft.run.parameters["turbulence.values"])
        values["turbulence"] = turbulence_values(model.turbulence, scales, modes)
        warnings += headlines.rough_air_notes(model, values, is_dispersed=settings is not None)
    no_answer = aloft.no_answer
    recovery = None
    scattered = None
    if flight.recovery is not None and not no_answer:
        recovery = assess_recovery(HandedOver(aloft), limits, settings, execution)
        values["recovery"] = recovery.values
        warnings += headlines.handover_notes(flight, values) + recovery.warnings
        no_answer = recovery.no_answer
        scattered = recovery.scatter
    else:
        lowest, highest = aloft.altitudes
        ground = flight.ground_elevation_m
        warnings += beyond_the_data(flight.atmosphere, flight.wind, lowest, highest, ground)
        if settings is not None and not no_answer:
            scattered = scatter(aloft, settings, execution, limits={})
            warnings += scattered.warnings
            no_answer = scattered.no_answer
        if isinstance(scattered, Summary) and not no_answer:
            risk = (limits or Limits()).risk_of("default")
            spreads = flight_spreads(scattered.result, aloft.values, risk)
            values["at_risk"] = {path: vars(spread) for path, spread in spreads.items()}
    if scattered is not None:
        values["dispersion"] = scattered.values
    return FlightAssessment(values, model, aloft.run, warnings, no_answer, recovery, scattered)
