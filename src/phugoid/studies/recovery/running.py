"""Answers a recovery scenario: the nominal flight, the load to design for, and the dispersion."""

import functools
import math
from typing import Any

import numpy as np

from phugoid.display import Headline, Report, summary_lines
from phugoid.engine import curve_times
from phugoid.recovery import Flights, Landing, design_load, steady_sink_rate
from phugoid.studies.dispersion import Limit, Replayed, Scattered, Site, scatter
from phugoid.studies.recovery import words
from phugoid.studies.recovery.limits import Limits
from phugoid.studies.recovery.reserves import reserve_loads
from phugoid.studies.recovery.sampling import prepare
from phugoid.studies.recovery.schema import RecoveryScenario
from phugoid.studies.study import Context, Findings


def answer(given: RecoveryScenario, context: Context) -> Findings:
    scenario, notes = given.with_files_read()
    flights = Flights(scenario.descent())
    landing, values = nominal(flights)
    site, limits = _site(landing), scenario.limits or Limits()
    area = limits.boundary.area(site) if limits.boundary else None
    warnings = [*notes, *landing.warnings]
    details = {"descent": landing.descent, "landing": landing, "run": landing.run}
    scattered = None
    if scenario.limits and not landing.no_answer:
        values["limits"] = limits.verdicts(values, words.main_name(landing), area)
        warnings += words.limit_notes(values)
    if scenario.dispersion and not landing.no_answer:
        bounds = limits.ceilings(words.main_name(landing))
        scattered = scatter(
            scenario,
            functools.partial(prepare, nominal=flights),
            context,
            site=site,
            limits={key: Limit(path, most=most) for key, (path, most) in bounds.items()},
            boundary=limits.boundary,
            accepted_risk=limits.accepted_risk,
        )
        values |= {"dispersion": scattered.values}
        warnings, details = warnings + scattered.warnings, details | scattered.details
    if not landing.no_answer:
        loads, unknown = reserve_loads(scenario, values)
        values["reserve_design_load"], warnings = loads, warnings + unknown
    headlines = _headlines(landing, values, scattered)

    def report() -> Report:
        from phugoid.studies.recovery.report import recovery_report

        return recovery_report(landing, values, headlines, scattered, area)

    no_answer = scattered.no_answer if scattered else landing.no_answer
    return Findings(
        values, report, summary_lines(headlines), warnings, no_answer, scenario, details
    )


def _headlines(
    landing: Landing, values: dict[str, Any], scattered: Scattered | Replayed | None
) -> list[Headline]:
    own = words.headlines(landing, values)
    if not isinstance(scattered, Scattered):
        return own + words.limit_headlines(values) + (scattered.headlines() if scattered else [])
    # The region follows the landing point. Verdicts are those with probabilities: a nominal pass
    # beside them would mislead.
    theirs = scattered.headlines()
    regions = 1 if scattered.values["landing"] else 0
    return [own[0], *theirs[:regions], *own[1:], *theirs[regions:]]


def _site(landing: Landing) -> Site:
    descent, run = landing.descent, landing.run
    path = run.at(curve_times(run))["position"]
    origin = descent.origin_lat_lon_deg
    return Site(
        top=path[:, 2].max() - descent.origin_elevation,
        bottom=round(path[:, 2].min() - descent.origin_elevation, 3),
        landing=("touchdown.east_m", "touchdown.north_m"),
        ranked={"peak_load_N": "peak load", "touchdown.energy_total_J": "impact energy"},
        release=(path[0, 0], path[0, 1]),
        origin_lat_lon=(origin[0], origin[1]) if origin else None,
        elevation=descent.origin_elevation,
        track=path[:, :2],
    )


def nominal(flights: Flights) -> tuple[Landing, dict[str, Any]]:
    """Fly the nominal case. Return it, and the values of its result."""
    landing = flights.one()
    landing.check_filling()
    further = {} if landing.no_answer else design_load(flights) | _rule_of_thumb(landing)
    return landing, landing | further


def _rule_of_thumb(landing: Landing) -> dict[str, Any]:
    """Return the drift by the usual sum: speed × time to open + wind × height / sink rate."""
    descent, touchdown, run = landing.descent, landing["touchdown"], landing.run
    gradual = {f"{x.name}.full" for x in descent.canopies if x.inflation.law != "instant"}
    gradual.add(f"{words.main_name(landing)}.full")
    opened = next((event for name, event in landing["events"].items() if name in gradual), None)
    density = descent.atmosphere.at(touchdown["altitude_msl_m"]).density
    area = descent.body_cds_m2 + sum(
        canopy.cds_m2 * touchdown["open_area_fraction"][canopy.name] for canopy in descent.canopies
    )
    if not (opened and area and density and descent.gravity_m_s2):
        return {}
    sink = steady_sink_rate(descent.mass_kg, area, density=density, gravity=descent.gravity_m_s2)
    heights = run["height"]
    winds = descent.wind.at(run["position[2]"], descent.origin_elevation, heights)
    throw = math.hypot(*run["velocity"][0, :2]) * opened["time_s"]
    return {"rule_of_thumb_drift_m": throw + np.hypot(*winds.T).max() * heights[0] / sink}
