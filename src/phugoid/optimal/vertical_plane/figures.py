"""The picture of a climb or a glide: from the side, and as height against speed."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

import numpy as np

from phugoid.display import BLUE, INK, MUTED, Chart
from phugoid.math import FloatArray
from phugoid.optimal.results.figures import drawing_times
from phugoid.optimal.results.solution import Solution

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def vertical_plane_chart(solution: Solution) -> Chart:
    caption = (
        "Along each grey line the energy is constant: height can be traded for speed at no cost."
    )
    return Chart("path", functools.partial(_draw, solution), caption, (9.0, 3.9))


def _draw(solution: Solution, figure: Figure) -> None:
    # Here, as the world's schemas would slow the start of every problem that has no aircraft.
    from phugoid.world.atmosphere import STANDARD_GRAVITY

    path = solution.at(drawing_times(solution))
    side, energy = figure.subplots(1, 2, sharey=True)
    _draw_path(side, path["range"] / 1000, path["altitude"])
    side.set(title="From the side", xlabel="range, km", ylabel="altitude, m")
    side.legend()
    _draw_path(energy, path["airspeed"], path["altitude"])
    energy.set(title="Height against speed", xlabel="airspeed, m/s")
    speeds, heights = np.meshgrid(np.linspace(*energy.get_xlim()), np.linspace(*energy.get_ylim()))
    levels = heights + speeds**2 / (2 * STANDARD_GRAVITY)
    energy.contour(speeds, heights, levels, 12, colors=MUTED, linewidths=0.4, zorder=1)
    energy.grid(False)


def _draw_path(axes: Axes, across: FloatArray, altitudes: FloatArray) -> None:
    axes.plot(across, altitudes, color=BLUE)
    axes.plot(across[0], altitudes[0], "o", color=INK, label="start")
    axes.plot(across[-1], altitudes[-1], "s", color=INK, markerfacecolor="white", label="end")
