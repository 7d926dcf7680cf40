"""The figures of a drop test."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from phugoid.display import BLUE, INK, MUTED, RED
from phugoid.recovery.drop_test.heights import CorrectedLog

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from phugoid.solve import Fit

_TIME = "time from the first row, s"


def draw_drop_log(
    axes: Axes, log: CorrectedLog, window: Sequence[float] | None, fit: Fit | None = None
) -> None:
    """Draw the heights, and as far as there are any, the window and the fitted descent."""
    axes.plot(log.times, log.heights, ".", color=MUTED, markersize=3, label="log")
    if window is not None:
        axes.axvspan(window[0], window[1], color=BLUE, alpha=0.08, linewidth=0, label="window")
    if fit is not None:
        fitted = fit.run.at(fit.times)["altitude"] - log.ground_elevation
        axes.plot(fit.times, fitted, color=RED, label="fitted descent")
    axes.set(xlabel=_TIME, ylabel="height above the ground, m")
    axes.legend(loc="upper right", markerscale=2)


def draw_drop_residuals(axes: Axes, fit: Fit) -> None:
    """Draw the heights in the window, less the fitted ones."""
    axes.plot(fit.times, fit.residuals["altitude"], ".", color=BLUE, markersize=3)
    axes.axhline(0, color=INK, linewidth=0.8)
    axes.set(xlabel=_TIME, ylabel="log less fit, m")
