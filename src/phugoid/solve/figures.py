"""Draws a fit: each series with the model, and its residuals."""

import numpy as np
from matplotlib.figure import Figure

from phugoid.display import BLUE, INK, MUTED, show_figure
from phugoid.solve import Fit


def plot_fit(fit: Fit) -> Figure:
    return show_figure(lambda figure: _draw(figure, fit), (9.0, 0.6 + 2.6 * len(fit.observed)))


def _draw(figure: Figure, fit: Fit) -> None:
    order = np.argsort(fit.times)
    rows = figure.subplots(len(fit.observed), 2, sharex=True, squeeze=False)
    for (left, right), (name, data) in zip(rows, fit.observed.items(), strict=True):
        residuals, unit = fit.residuals[name], fit.run.units[name]
        label = f"{name}, {unit}" if unit else name
        left.plot(fit.times, data, ".", color=MUTED, markersize=3, label="data")
        left.plot(fit.times[order], (data - residuals)[order], color=BLUE, label="model")
        left.set(ylabel=label)
        right.plot(fit.times, residuals, ".", color=MUTED, markersize=3)
        right.axhline(0, color=INK, linewidth=0.8)
        right.set(ylabel=label.replace(name, "data less model", 1))
    rows[0, 0].legend()
    for axes in rows[-1]:
        axes.set_xlabel("time, s")
