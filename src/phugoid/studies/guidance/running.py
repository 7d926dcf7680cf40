"""Answers a guidance scenario."""

import math
from typing import Any

import numpy as np

from phugoid.display import Report, format_number
from phugoid.engine import simulate
from phugoid.guidance import Approach, Encounter, Regions
from phugoid.studies.dispersion import Limit, Site, scatter
from phugoid.studies.guidance.sampling import prepare, results
from phugoid.studies.guidance.schema import GuidanceScenario
from phugoid.studies.study import Context, Findings

# A map reaches this far beyond the scenario's own start, unless told otherwise.
_MAP_REACH = 1.25
_BEFORE_THE_END = 0.99


def answer(scenario: GuidanceScenario, context: Context) -> Findings:
    encounters = {method: scenario.encounter(method) for method in scenario.methods}
    approaches = {method: encounter.fly() for method, encounter in encounters.items()}
    maps: dict[str, Regions] = {}
    for method, encounter in encounters.items() if scenario.regions else ():
        maps[method] = _regions(scenario, encounter, context)
        context.progress(len(maps), len(encounters))
    each = {x: _values(approaches[x], maps.get(x), scenario.load_limit) for x in approaches}
    first = approaches[scenario.methods[0]]
    values = each[scenario.methods[0]] | {"methods": each}
    summary = [(method, verdict(approach)) for method, approach in approaches.items()]
    details: dict[str, Any] = {"run": first.run, "approaches": approaches, "regions": maps}
    # The equations are singular at zero range, where any fixed step is unstable.
    model, closest = encounters[scenario.methods[0]].model, first.least_range.time
    details["fixed_step_flight"] = lambda: simulate(model, until=_BEFORE_THE_END * closest)
    warnings, scattered, no_answer = [], None, None
    if not any(approach.meeting for approach in approaches.values()):
        no_answer = f"{first.reason} Try a faster pursuer, another start or another rule."
    elif scenario.dispersion:
        most = scenario.load_limit
        limits = {"load_factor": Limit("peak_load_factor", most=most)} if most else None
        site = Site(top=0.0, ranked={"meeting.time_s": "time to meet"})
        scattered = scatter(scenario, prepare, context, site=site, limits=limits)
        values["dispersion"], no_answer = scattered.values, scattered.no_answer
        summary += scattered.summary
        warnings, details = scattered.warnings, details | scattered.details

    def report() -> Report:
        from phugoid.studies.guidance.report import guidance_report

        return guidance_report(approaches, maps, scenario.load_limit, scattered)

    return Findings(values, report, summary, warnings, no_answer, details=details)


def verdict(approach: Approach) -> str:
    """Say in a line how an approach ends."""
    if not (meeting := approach.meeting):
        return approach.reason
    x, y = map(format_number, meeting.position)
    return (
        f"meeting after {format_number(meeting.time)} s at ({x}, {y}) m; {peak_in_words(approach)}"
    )


def peak_in_words(approach: Approach) -> str:
    peak = approach.peak_load.value
    return (
        "unbounded load factor"
        if math.isinf(peak)
        else f"peak load factor {format_number(peak, 3)}"
    )


def _regions(scenario: GuidanceScenario, encounter: Encounter, context: Context) -> Regions:
    assert scenario.regions is not None
    count, reach = scenario.regions.points, scenario.regions.range_m
    middles = (np.arange(count) + 0.5) / count
    return encounter.regions(
        middles * (reach or _MAP_REACH * encounter.first["range"]),
        (2 * middles - 1) * math.pi,
        load_limit=scenario.load_limit or math.inf,
        workers=context.workers,
    )


def _values(approach: Approach, regions: Regions | None, limit: float | None) -> dict[str, Any]:
    values = {"outcome": str(approach.outcome), "reason": approach.reason, **results(approach)}
    # JSON has no infinity, so an unbounded load is null beside these.
    values["peak_load_unbounded"] = math.isinf(approach.peak_load.value)
    if approach.meeting:
        values["meeting"]["load_unbounded"] = math.isinf(approach.meeting.load_factor)
    if limit:
        values["within_load_limit"] = bool(approach.meeting) and approach.peak_load.value <= limit
    if regions:
        values["regions"] = {"range_m": regions.ranges[-1] + regions.ranges[0]} | {
            f"{name}_share": np.average(getattr(regions, name).mean(axis=1), weights=regions.ranges)
            for name in ("by_speed", "local", "whole_path")
        }
    return values
