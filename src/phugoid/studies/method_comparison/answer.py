"""Answers a method comparison."""

import functools
from typing import Any

from phugoid.accuracy import DEFAULT_TOLERANCE, MOST_STEPS, Comparison, Series, compare_methods
from phugoid.engine import Run
from phugoid.errors import InputError, NoAnswerError, UnknownNameError
from phugoid.studies.method_comparison.report import make_report, summary
from phugoid.studies.method_comparison.schema import ComparisonScenario
from phugoid.studies.study import Context, Findings, find_study


def answer(scenario: ComparisonScenario, context: Context) -> Findings:
    """Run the inner scenario, and compare the methods on its nominal run."""
    inner = find_study(scenario.scenario.study).answer(scenario.scenario, Context(context.workers))
    run = _run_to_compare(inner)
    tolerance = scenario.tolerances or scenario.tolerance or DEFAULT_TOLERANCE
    try:
        comparison = compare_methods(
            run, scenario.methods, tolerance=tolerance, progress=context.progress
        )
    except UnknownNameError as error:
        raise InputError(f"tolerances: {error}") from None
    no_answer = None
    if comparison.ranking[0].best is None:
        no_answer = (
            f"No method meets the tolerance within {MOST_STEPS} steps. Loosen it, or add a method "
            "of higher order."
        )
    return Findings(
        _values(comparison),
        functools.partial(make_report, comparison),
        summary=summary(comparison),
        warnings=[f"The flight itself: {inner.no_answer}"] if inner.no_answer else [],
        no_answer=no_answer,
        scenario=scenario.model_copy(update={"scenario": inner.scenario or scenario.scenario}),
        details={"comparison": comparison},
    )


def _run_to_compare(inner: Findings) -> Run:
    run: Run | None = inner.details.get("run")
    if run is None:
        raise NoAnswerError(inner.no_answer or "The scenario has no flight to compare methods on.")
    # A study whose run ends where no fixed step can follow it offers a shorter one.
    simulate_shorter = inner.details.get("fixed_step_run")
    return simulate_shorter() if simulate_shorter else run


def _values(comparison: Comparison) -> dict[str, Any]:
    cheapest = comparison.ranking[0]
    return {
        "cheapest": cheapest.name if cheapest.best else None,
        "methods": {name: _method_values(series) for name, series in comparison.series.items()},
        "error_control": [trial._asdict() for trial in comparison.controlled],
        "scales": comparison.scales,
        "duration_s": abs(comparison.reference.end_time - comparison.reference.start_time),
        "reference_uncertainty": comparison.uncertainty,
    }


def _method_values(series: Series) -> dict[str, Any]:
    best = series.best
    return {
        "order": series.order,
        "measured_order": series.measured_order,
        "largest_step_s": best.step if best else None,
        "evaluations": best.evaluations if best else None,
        "limited_by": best.worst if best else None,
        "trials": [trial._asdict() for trial in series.trials],
    }
