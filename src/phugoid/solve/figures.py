"""The picture of a fit."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from phugoid.display import BLUE, INK, MUTED, show_figure
from phugoid.math import FloatArray

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_fit(
    times: FloatArray,
    observed: Mapping[str, FloatArray],
    residuals: Mapping[str, FloatArray],
    units: Mapping[str, str],
) -> Figure:
    """Draw a row for each series: the data with the model, and the residuals."""
    in_order = np.argsort(times)

    def draw(figure: Figure) -> None:
        rows = figure.subplots(len(observed), 2, sharex=True, squeeze=False)
        for (left, right), (name, data) in zip(rows, observed.items(), strict=True):
            unit = f", {units[name]}" if units[name] else ""
            fitted = data - residuals[name]
            left.plot(times, data, ".", color=MUTED, markersize=3, label="data")
            left.plot(times[in_order], fitted[in_order], color=BLUE, label="model")
            left.set(ylabel=name + unit)
            right.plot(times, residuals[name], ".", color=MUTED, markersize=3)
            right.axhline(0, color=INK, linewidth=0.8)
            right.set(ylabel="data less model" + unit)
        rows[0, 0].legend()
        for axes in rows[-1]:
            axes.set_xlabel("time, s")

    return show_figure(draw, (9.0, 0.6 + 2.6 * len(observed)))
