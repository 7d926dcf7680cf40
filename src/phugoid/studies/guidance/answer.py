"""Answers a guidance scenario."""

import math
from functools import partial
from typing import Any

import numpy as np

from phugoid.dispersion import Limit, Scatter, scatter
from phugoid.display import summary_lines
from phugoid.engine import simulate
from phugoid.guidance import Approach, Encounter, Regions
from phugoid.studies.common.dispersion import DispersionTable, execution_of
from phugoid.studies.guidance.report import make_report, summary_line
from phugoid.studies.guidance.sampling import NominalEncounter, results
from phugoid.studies.guidance.schema import GuidanceScenario
from phugoid.studies.study import Context, Findings

# A map reaches this far beyond the scenario's own start, unless told otherwise.
_MAP_REACH = 1.25
# The equations are singular at zero range, where any fixed step is unstable. So methods are
# compared up to this fraction of the time of the least range.
_BEFORE_THE_END = 0.99


def answer(scenario: GuidanceScenario, context: Context) -> Findings:
    encounters = {method: scenario.encounter(method) for method in scenario.methods}
    approaches = {method: encounter.fly() for method, encounter in encounters.items()}
    maps = _maps(scenario, encounters, context)

    by_method = {
        method: _values(approach, maps.get(method), scenario.load_limit)
        for method, approach in approaches.items()
    }
    first_method = scenario.methods[0]
    first = approaches[first_method]
    values = by_method[first_method] | {"methods": by_method}
    summary = [(method, summary_line(approach)) for method, approach in approaches.items()]
    short_of_the_end = _BEFORE_THE_END * first.least_range.time
    first_model = encounters[first_method].model
    details: dict[str, Any] = {
        "run": first.run,
        "approaches": approaches,
        "regions": maps,
        "fixed_step_run": partial(simulate, first_model, until=short_of_the_end),
    }

    warnings: list[str] = []
    scattered = None
    no_answer = None
    if not any(approach.meeting for approach in approaches.values()):
        no_answer = f"{first.reason} Try a faster pursuer, another start or another rule."
    elif scenario.dispersion:
        scattered = _scatter(scenario, scenario.dispersion, context)
        values["dispersion"] = scattered.values
        no_answer = scattered.no_answer
        summary += summary_lines(scattered.headlines())
        warnings += scattered.warnings
        if scenario.dispersion.wind_error:
            warnings.append("An encounter has no wind, so dispersion.wind_error changes nothing.")
        details |= scattered.details

    report = partial(make_report, scenario, approaches, maps, scattered)
    return Findings(values, report, summary, warnings, no_answer, details=details)


def _scatter(scenario: GuidanceScenario, table: DispersionTable, context: Context) -> Scatter:
    limits = {}
    if scenario.load_limit:
        limits["load_factor"] = Limit("peak_load_factor", most=scenario.load_limit)
    with execution_of(scenario, table, context) as execution:
        return scatter(NominalEncounter(scenario), table, execution, limits=limits)


def _maps(
    scenario: GuidanceScenario, encounters: dict[str, Encounter], context: Context
) -> dict[str, Regions]:
    """Map the starts for each rule, if asked: one in the middle of each cell of a polar grid."""
    if scenario.regions is None:
        return {}
    middles = (np.arange(scenario.regions.points) + 0.5) / scenario.regions.points
    maps = {}
    for method, encounter in encounters.items():
        reach = scenario.regions.range_m or _MAP_REACH * encounter.first["range"]
        maps[method] = encounter.regions(
            ranges=middles * reach,
            aspects=(2 * middles - 1) * math.pi,
            load_limit=scenario.load_limit or math.inf,
            workers=context.workers,
        )
        context.progress(len(maps), len(encounters))
    return maps


def _values(
    approach: Approach, regions: Regions | None, load_limit: float | None
) -> dict[str, Any]:
    peak_load = approach.peak_load.value
    values = {"outcome": str(approach.outcome), "reason": approach.reason, **results(approach)}
    # JSON has no infinity, so an unbounded load is null beside these.
    values["peak_load_unbounded"] = math.isinf(peak_load)
    if approach.meeting:
        values["meeting"]["load_unbounded"] = math.isinf(approach.meeting.load_factor)
    if load_limit:
        values["within_load_limit"] = approach.meeting is not None and peak_load <= load_limit
    if regions:
        values["regions"] = {
            "range_m": regions.ranges[-1] + regions.ranges[0],  # the outer edge of the last cell
            "by_speed_share": regions.area_fraction(regions.by_speed),
            "local_share": regions.area_fraction(regions.local),
            "whole_path_share": regions.area_fraction(regions.whole_path),
        }
    return values
