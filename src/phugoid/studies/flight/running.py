"""Answers a flight scenario: the nominal flight, its recovery, and the dispersion."""

import functools
import math
from typing import Any

import numpy as np

from phugoid.aircraft import trim_flight
from phugoid.display import Headline, Report, summary_lines
from phugoid.engine import Run
from phugoid.recovery import Landing
from phugoid.recovery.flights import pick
from phugoid.studies.common.aircraft import vehicle_notes
from phugoid.studies.dispersion import Limit, Replayed, Scattered, Site, scatter
from phugoid.studies.flight import words
from phugoid.studies.flight.flying import Flights, Flown
from phugoid.studies.flight.handover import PREFIX, Handover, legs
from phugoid.studies.flight.sampling import prepare
from phugoid.studies.flight.schema import FlightScenario
from phugoid.studies.recovery import words as landing_words
from phugoid.studies.recovery.limits import Limits
from phugoid.studies.recovery.running import nominal as nominal_descent
from phugoid.studies.study import Context, Findings

_RANKED_ALOFT = {"final.altitude_m": "final altitude", "maximum.load_factor": "peak load factor"}
_RANKED_DOWN = {
    f"{PREFIX}peak_load_N": "peak load",
    f"{PREFIX}touchdown.energy_total_J": "impact energy",
}


def answer(given: FlightScenario, context: Context) -> Findings:
    scenario, warnings = given.with_files_read()
    flights = Flights(scenario)
    flown, run, values = _nominal(flights)
    no_answer = flown.explain(0) if flown.failed[0] else None
    warnings += vehicle_notes(flown.model) + words.flight_notes(flown, run)
    landing, scattered, limits = None, None, scenario.limits or Limits()
    if scenario.recovery is not None and not no_answer:
        landing, values["recovery"] = nominal_descent(Handover(scenario, flown).flights)
        no_answer = landing.no_answer
        warnings += words.handover_notes(scenario, values) + landing.warnings
    warnings = _with_weather_notes(warnings, scenario, values, landing)
    path = np.vstack(legs(run, landing))
    site = _site(scenario, path, landing is not None, bool(flown.on_the_ground[0]))
    main = landing_words.main_name(landing) if landing else ""
    details: dict[str, Any] = {"model": flown.model, "run": run, "landing": landing}
    if scenario.limits and not no_answer:
        area = limits.boundary.area(site) if limits.boundary else None
        values["recovery"]["limits"] = limits.verdicts(values["recovery"], main, area)
        warnings += landing_words.limit_notes(values["recovery"])
    if scenario.dispersion and not no_answer:
        scattered = scatter(
            scenario,
            functools.partial(prepare, nominal=flights, lands=site.landing is not None),
            context,
            site=site,
            limits={
                k: Limit(PREFIX + x, most=most) for k, (x, most) in limits.ceilings(main).items()
            },
            boundary=limits.boundary,
            accepted_risk=limits.accepted_risk,
        )
        values["dispersion"], no_answer = scattered.values, scattered.no_answer
        warnings, details = warnings + scattered.warnings, details | scattered.details
    headlines = _headlines(values, landing, scattered)

    def report() -> Report:
        from phugoid.studies.flight.report import flight_report

        return flight_report(scenario, flown.model, run, values, landing, headlines, scattered)

    summary = summary_lines(headlines)
    return Findings(values, report, summary, warnings, no_answer, scenario, details)


def _nominal(flights: Flights) -> tuple[Flown, Run, dict[str, Any]]:
    if flights.scenario.trim is not None:
        trim_flight(flights.aircraft, flights.scenario.trim)  # if there is none, this says why
    flown = flights({})
    run, values = flown.runs.replay(0), pick(flown.values, 0)
    values["events"] = {k: x for k, x in values["events"].items() if math.isfinite(x["time_s"])}
    stops = [name for name in ("ground", "end_of_glide") if name in values["events"]]
    values["ended_by"] = "failure" if flown.failed[0] else stops[0] if stops else "duration"
    return flown, run, values


def _with_weather_notes(
    warnings: list[str], scenario: FlightScenario, values: dict[str, Any], landing: Landing | None
) -> list[str]:
    """Say once where the weather's data were left, for the flight and its descent together."""
    ground = scenario.ground_elevation_m
    reached = [values["minimum"]["altitude_m"], values["maximum"]["altitude_m"]]
    if landing is not None:
        altitude = landing.run["position[2]"]
        reached += [altitude.min(), altitude.max()]
        descent_alone = scenario.beyond_the_data(altitude.min(), altitude.max(), ground)
        warnings = [note for note in warnings if note not in descent_alone]
    return warnings + scenario.beyond_the_data(min(reached), max(reached), ground)


def _site(scenario: FlightScenario, path: np.ndarray, recovered: bool, grounded: bool) -> Site:
    end = f"{PREFIX}touchdown" if recovered else "final"
    return Site(
        top=path[:, 2].max() - scenario.ground_elevation_m,
        landing=(f"{end}.east_m", f"{end}.north_m") if recovered or grounded else None,
        ranked=_RANKED_DOWN if recovered else {} if grounded else _RANKED_ALOFT,
        origin_lat_lon=(scenario.start.latitude_deg, scenario.start.longitude_deg),
        elevation=scenario.ground_elevation_m,
        track=path[:, :2],
    )


def _headlines(
    values: dict[str, Any], landing: Landing | None, scattered: Scattered | Replayed | None
) -> list[Headline]:
    found = words.headlines(values, landing)
    if not isinstance(scattered, Scattered):  # beside a probability, a nominal pass would mislead
        found += landing_words.limit_headlines(values.get("recovery", {}))
    return found + (scattered.headlines() if scattered else [])
