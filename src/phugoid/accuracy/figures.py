"""The picture of a comparison of integration methods."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from phugoid.display import COLOURS, INK, MUTED, logarithmic, show_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from phugoid.accuracy import Comparison

SIZE = (9.0, 5.0)
_MARKERS = "osD^v"
# Errors farther than this factor from the tolerance would only squeeze the rest.
_SHOWN = 1e6


def draw_comparison(figure: Figure, comparison: Comparison) -> None:
    """Draw the error against the step, and against the cost."""
    by_step, by_cost = figure.subplots(1, 2, sharey=True)
    tolerance = comparison.tolerance
    for index, series in enumerate(comparison.series.values()):
        turn, place = divmod(index, len(COLOURS))
        style = {"color": COLOURS[place], "marker": _MARKERS[turn % len(_MARKERS)]}
        trials = [trial for trial in series.trials if 0 < trial.error < math.inf]
        errors = [trial.error for trial in trials]
        by_step.plot([x.step for x in trials], errors, markersize=3, label=series.name, **style)
        by_cost.plot([x.evaluations for x in trials], errors, markersize=3, **style)
        if best := series.best:
            for axes, x in ((by_step, best.step), (by_cost, best.evaluations)):
                axes.plot(x, best.error, markersize=8, markerfacecolor="none", **style)
    controlled = [(x.evaluations, x.error) for x in comparison.controlled if 0 < x.error < math.inf]
    if controlled:
        by_cost.plot(*zip(*controlled, strict=True), ":", color=INK, label="auto, error control")
    for axes in (by_step, by_cost):
        logarithmic(axes, "xy")
        axes.axhline(tolerance, color=MUTED, linestyle="--", linewidth=1)
    low, high = by_step.get_ylim()
    by_step.set_ylim(max(low, tolerance / _SHOWN), min(high, tolerance * _SHOWN))
    measure = "tolerances" if tolerance == 1 else "share of the range"
    by_step.set(title="Error against step", xlabel="step, s", ylabel=f"largest error, {measure}")
    by_cost.set(title="Error against cost", xlabel="evaluations of the rates")
    figure.legend(loc="outside lower center", ncols=6, frameon=False)


def plot_comparison(comparison: Comparison) -> Figure:

    return show_figure(lambda figure: draw_comparison(figure, comparison), SIZE)
