"""The summary and the report of a method comparison."""

import functools
import math
from collections.abc import Sequence

from phugoid.accuracy import COMPARISON_SIZE, Comparison, Series, draw_comparison
from phugoid.display import Chapter, Chart, DataTable, Headline, Report, Text, format_number


def summary(comparison: Comparison) -> list[tuple[str, str]]:
    """Return a line for each method, from the cheapest on."""
    return [(series.name, _verdict(series)) for series in comparison.ranking]


def _verdict(series: Series) -> str:
    if series.best is None:
        verdict = f"misses the tolerance at a step of {series.trials[-1].step:g} s"
    else:
        verdict = f"step up to {series.best.step:g} s, {series.best.evaluations} evaluations"
    if math.isfinite(series.measured_order):
        verdict += f"; measured order {series.measured_order:.1f}"
    return verdict


def make_report(comparison: Comparison) -> Report:
    """Lay out the cheapest method, then all methods, then how the errors were measured."""
    ranking = comparison.ranking
    cheapest = ranking[0]
    lead = ""
    headlines = []
    if cheapest.best:
        step = cheapest.best.step
        lead = f"{cheapest.name} meets the tolerance with the fewest evaluations of the rates."
        headlines = [
            Headline("Cheapest method", cheapest.name, f"order {cheapest.order}"),
            Headline("Largest step", f"{step:g} s", f"{format_number(1 / step, 3)} Hz"),
            Headline("Evaluations", str(cheapest.best.evaluations), "for the whole flight"),
        ]
    basis = Text(
        "Each error is the largest along the flight and at its end, against a tight solution that "
        f"is itself good to {comparison.uncertainty / comparison.tolerance:.1g} of the tolerance. "
        "Steps are split at events and at the edges of tables; a program that steps across them "
        "does worse."
    )
    chapters = [
        Chapter("Methods", [_methods_table(ranking), _errors_chart(comparison)]),
        Chapter("What was measured", [basis, _tolerances_table(comparison)]),
    ]
    return Report(lead, headlines, chapters, {"trials": _trial_columns(ranking)})


def _methods_table(ranking: Sequence[Series]) -> DataTable:
    bests = [series.best for series in ranking]
    return DataTable(
        "methods",
        {
            "Method": [series.name for series in ranking],
            "Order": [series.order for series in ranking],
            "Measured order": [series.measured_order for series in ranking],
            "Largest step, s": [best.step if best else None for best in bests],
            "Evaluations": [best.evaluations if best else None for best in bests],
            "Largest error in": [best.worst if best else None for best in bests],
            "Blew up at, s": [_shortest_unstable_step(series) for series in ranking],
        },
        "The last column is the shortest step tried whose run was stopped as unstable. It is not "
        "the limit of stability, which may lie well below.",
    )


def _shortest_unstable_step(series: Series) -> float | None:
    steps = [trial.step for trial in series.trials if trial.status == "unstable_step"]
    return min(steps, default=None)


def _errors_chart(comparison: Comparison) -> Chart:
    draw = functools.partial(
        draw_comparison,
        all_series=list(comparison.series.values()),
        controlled=comparison.controlled,
        tolerance=comparison.tolerance,
    )
    caption = (
        "The dashed line is the tolerance; rings mark the largest steps. Failed runs are left out."
    )
    return Chart("errors", draw, caption, COMPARISON_SIZE)


def _tolerances_table(comparison: Comparison) -> DataTable:
    scales = comparison.scales
    units = comparison.reference.units | {"end_time": "s"}  # a vector's is listed by entry
    return DataTable(
        "tolerances",
        {
            "Quantity": list(scales),
            "Error allowed": [scale * comparison.tolerance for scale in scales.values()],
            "Unit": [units.get(name, units.get(f"{name}[0]", "")) for name in scales],
        },
    )


def _trial_columns(ranking: Sequence[Series]) -> dict[str, Sequence[object]]:
    trials = [trial for series in ranking for trial in series.trials]
    return {
        "method": [series.name for series in ranking for _ in series.trials],
        "step_s": [trial.step for trial in trials],
        "error": [trial.error for trial in trials],
        "evaluations": [trial.evaluations for trial in trials],
        "worst": [trial.worst for trial in trials],
        "status": [trial.status for trial in trials],
    }
