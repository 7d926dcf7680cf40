"""Answers a method comparison."""

import math
from typing import Any

from phugoid.accuracy import Comparison, Series, compare_methods
from phugoid.accuracy.comparison import DEFAULT_TOLERANCE, MOST_STEPS
from phugoid.display import Chapter, Chart, DataTable, Headline, Report, Text, format_number
from phugoid.errors import InputError, NoAnswerError, UnknownNameError
from phugoid.studies.method_comparison.schema import ComparisonScenario
from phugoid.studies.study import Context, Findings, find_study


def answer(scenario: ComparisonScenario, context: Context) -> Findings:
    flown = find_study(scenario.scenario.study).answer(scenario.scenario, Context(context.workers))
    if (run := flown.details.get("run")) is None:
        raise NoAnswerError(flown.no_answer or "The scenario has no flight to compare methods on.")
    if shortened := flown.details.get("fixed_step_flight"):
        run = shortened()
    tolerance = scenario.tolerances or scenario.tolerance or DEFAULT_TOLERANCE
    try:
        found = compare_methods(
            run, scenario.methods, tolerance=tolerance, progress=context.progress
        )
    except UnknownNameError as error:
        raise InputError(f"tolerances: {error}") from None
    ranking = found.ranking
    values = {
        "cheapest": ranking[0].name if ranking[0].best else None,
        "methods": {name: _values(series) for name, series in found.series.items()},
        "error_control": [trial._asdict() for trial in found.controlled],
        "scales": found.scales,
        "duration_s": abs(found.reference.end_time - found.reference.start_time),
        "reference_uncertainty": found.uncertainty,
    }
    missed = (
        f"No method meets the tolerance within {MOST_STEPS} steps. Loosen it, or add a method of "
        "higher order."
    )
    return Findings(
        values,
        lambda: _report(found),
        summary=[(series.name, _verdict(series)) for series in ranking],
        warnings=[f"The flight itself: {flown.no_answer}"] if flown.no_answer else [],
        no_answer=None if ranking[0].best else missed,
        scenario=scenario.model_copy(update={"scenario": flown.scenario or scenario.scenario}),
        details={"comparison": found},
    )


def _values(series: Series) -> dict[str, Any]:
    best = series.best
    return {
        "order": series.order,
        "measured_order": series.measured_order,
        "largest_step_s": best.step if best else None,
        "evaluations": best.evaluations if best else None,
        "limited_by": best.worst if best else None,
        "trials": [trial._asdict() for trial in series.trials],
    }


def _verdict(series: Series) -> str:
    order = f"; measured order {series.measured_order:.1f}" * math.isfinite(series.measured_order)
    if series.best is None:
        return f"misses the tolerance at a step of {series.trials[-1].step:g} s{order}"
    return f"step up to {series.best.step:g} s, {series.best.evaluations} evaluations{order}"


def _report(found: Comparison) -> Report:
    from phugoid.accuracy.figures import SIZE, draw_comparison

    ranking, units = found.ranking, found.reference.units | {"end_time": "s"}
    bests = [series.best for series in ranking]
    unstable = [
        min((x.step for x in series.trials if x.status == "unstable_step"), default=None)
        for series in ranking
    ]
    table: dict[str, list[Any]] = {
        "Method": [series.name for series in ranking],
        "Order": [series.order for series in ranking],
        "Measured order": [series.measured_order for series in ranking],
        "Largest step, s": [best and best.step for best in bests],
        "Evaluations": [best and best.evaluations for best in bests],
        "Largest error in": [best and best.worst for best in bests],
        "Blew up at, s": unstable,
    }
    allowed: dict[str, list[Any]] = {
        "Quantity": list(found.scales),
        "Error allowed": [scale * found.tolerance for scale in found.scales.values()],
        "Unit": [units.get(name, units.get(f"{name}[0]", "")) for name in found.scales],
    }
    trials = [(series.name, *trial) for series in ranking for trial in series.trials]
    columns = ("method", "step_s", "error", "evaluations", "worst", "status")
    caption = (
        "The dashed line is the tolerance; rings mark the largest steps. Failed runs are left out."
    )
    chart = Chart("errors", lambda figure: draw_comparison(figure, found), caption, SIZE)
    basis = (
        "Each error is the largest along the flight and at its end, against a tight solution that "
        f"is itself good to {found.uncertainty / found.tolerance:.1g} of the tolerance. Steps are "
        "split at events and at the edges of tables; a program that steps across them does worse."
    )
    lead, headlines = "", []
    if best := bests[0]:
        lead = f"{ranking[0].name} meets the tolerance with the fewest evaluations of the rates."
        headlines = [
            Headline("Cheapest method", ranking[0].name, f"order {ranking[0].order}"),
            Headline("Largest step", f"{best.step:g} s", f"{format_number(1 / best.step, 3)} Hz"),
            Headline("Evaluations", str(best.evaluations), "for the whole flight"),
        ]
    blown = (
        "The last column is the shortest step tried whose run was stopped as unstable. It is not "
        "the limit of stability, which may lie well below."
    )
    sections = [
        Chapter("Methods", [DataTable("methods", table, blown), chart]),
        Chapter("What was measured", [Text(basis), DataTable("tolerances", allowed)]),
    ]
    data = {"trials": dict(zip(columns, zip(*trials, strict=True), strict=True))}
    return Report(lead, headlines, sections, data)
