"""The picture of a comparison of integration methods."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from phugoid.accuracy.series import Series, Trial
from phugoid.display import COLOURS, INK, MUTED, logarithmic

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COMPARISON_SIZE = (9.0, 5.0)
"""In inches."""

# The next marker is taken when the colours run out.
_MARKERS = "osD^v"
# Errors farther than this factor from the tolerance would only squeeze the rest.
_SHOWN = 1e6


def draw_comparison(
    figure: Figure, all_series: Sequence[Series], controlled: Sequence[Trial], tolerance: float
) -> None:
    """Draw the error against the step, and against the cost. See `Comparison` for the arguments."""
    by_step, by_cost = figure.subplots(1, 2, sharey=True)
    for index, series in enumerate(all_series):
        turn, colour = divmod(index, len(COLOURS))
        style = {"color": COLOURS[colour], "marker": _MARKERS[turn % len(_MARKERS)]}
        trials = _drawable(series.trials)
        errors = [trial.error for trial in trials]
        by_step.plot([x.step for x in trials], errors, markersize=3, label=series.name, **style)
        by_cost.plot([x.evaluations for x in trials], errors, markersize=3, **style)
        if series.best:
            ring = {"markersize": 8, "markerfacecolor": "none", **style}
            by_step.plot(series.best.step, series.best.error, **ring)
            by_cost.plot(series.best.evaluations, series.best.error, **ring)
    trials = _drawable(controlled)
    if trials:
        costs = [trial.evaluations for trial in trials]
        errors = [trial.error for trial in trials]
        by_cost.plot(costs, errors, ":", color=INK, label="auto, error control")
    for axes in (by_step, by_cost):
        logarithmic(axes, "xy")
        axes.axhline(tolerance, color=MUTED, linestyle="--", linewidth=1)
    low, high = by_step.get_ylim()
    by_step.set_ylim(max(low, tolerance / _SHOWN), min(high, tolerance * _SHOWN))
    measure = "tolerances" if tolerance == 1 else "share of the range"
    by_step.set(title="Error against step", xlabel="step, s", ylabel=f"largest error, {measure}")
    by_cost.set(title="Error against cost", xlabel="evaluations of the rates")
    figure.legend(loc="outside lower center", ncols=6, frameon=False)


def _drawable(trials: Sequence[Trial]) -> list[Trial]:
    """Return the trials whose errors have a place on a logarithmic axis."""
    return [trial for trial in trials if 0 < trial.error < math.inf]
