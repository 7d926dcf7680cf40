"""The figures of a design's trials."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from phugoid.display import BLUE, GREEN, GREY, INK, RED, logarithmic
from phugoid.recovery.design.questions import SizeQuestion
from phugoid.recovery.design.search import Design

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def _mark_chosen(axes: Axes, x: float, y: float, label: str = "chosen") -> None:
    axes.plot(x, y, "o", color=RED, markeredgecolor="white", markersize=9, label=label, zorder=5)


def _mark_nominal(axes: Axes, x: float, y: float) -> None:
    label = "for the nominal flight"
    axes.plot(x, y, "o", color="white", markeredgecolor=INK, markersize=7, label=label, zorder=4)


def draw_size(design: Design, asked: SizeQuestion, figure: Figure) -> None:
    """Draw the sink rate and the impact energy against the canopy's drag area."""
    panels = (
        ("sink_rate_m_s", "sink rate, m/s", asked.sink_rate_m_s),
        ("energy_total_J", "impact energy, J", asked.energy_J),
    )
    for axes, (key, label, limit) in zip(figure.subplots(1, 2), panels, strict=True):
        axes.plot(design.trials["cds_m2"], design.trials[key], color=BLUE)
        if limit:
            axes.axhline(limit, color=GREY, linestyle="--", linewidth=1, label="limit")
        _mark_chosen(axes, design["cds_m2"], design[key])
        if "nominal" in design:
            _mark_nominal(axes, design["nominal"]["cds_m2"], design["nominal"][key])
        axes.set(xlabel="drag area of the canopy, m²", ylabel=label, ylim=(0, None))
        axes.legend()


def draw_reefing(design: Design, limit: float, figure: Figure) -> None:
    """Draw the design load over the reefed area and the cutter's delay."""
    axes = figure.add_subplot()
    per_cent = 100 * design.trials["area_fraction"]
    delay = design.trials["cutter_delay_s"]
    load = design.trials["design_load_N"]
    shading = axes.contourf(
        per_cent,
        delay,
        load,
        levels=np.linspace(0.6, 1.6, 11) * limit,
        cmap="RdBu_r",
        extend="both",
        alpha=0.75,
        vmin=0.4 * limit,
        vmax=1.6 * limit,
    )
    axes.contour(per_cent, delay, load, levels=[limit], colors=INK, linewidths=1.4)
    axes.plot([], [], color=INK, linewidth=1.4, label="limit")
    figure.colorbar(shading, label="design load, N")
    _mark_chosen(axes, 100 * design["area_fraction"], design["cutter_delay_s"])
    if (nominal := design.values.get("nominal")) and nominal["area_fraction"]:
        _mark_nominal(axes, 100 * nominal["area_fraction"], nominal["cutter_delay_s"])
    logarithmic(axes, "xy")
    shortest = delay[np.isfinite(load)].min()
    axes.set(xlabel="reefed drag area, %", ylabel="cutter delay, s", ylim=(0.7 * shortest, None))
    axes.legend(loc="lower right")


def draw_trigger(design: Design, figure: Figure) -> None:
    """Draw the sink rate at touchdown against the height that was lowered, under each fill law."""
    axes = figure.add_subplot()
    heights = design.trials["setting_m"]
    for law, colour, style in (("fill_distance", BLUE, "-"), ("fill_time", GREEN, "--")):
        axes.plot(heights, design.trials[law], style, color=colour, label=law.replace("_", " "))
    axes.axvspan(
        heights[0], design["setting_m"], color=RED, alpha=0.08, linewidth=0, label="too low"
    )
    axes.axvline(design["setting_m"], color=RED, linewidth=1.2)
    what = "height of the start" if design["setting"] == "height_agl_m" else "trigger setting"
    axes.set(xlabel=f"{what}, m", ylabel="sink rate at touchdown, m/s")
    axes.set(xlim=(heights[0], heights[-1]), ylim=(0, None))
    axes.legend()


def draw_heights_by_speed(design: Design, figure: Figure) -> None:
    """Draw the lowest safe height against the speed at which the vehicle fails."""
    axes = figure.add_subplot()
    table = {key: np.array(column, float) for key, column in design["by_speed"].items()}
    speeds = table["speed_m_s"]
    heights = table["start_height_agl_m"]
    label = "lowest safe height"
    if "nominal_start_height_agl_m" in table:
        label = "at the accepted risk"
        nominal = table["nominal_start_height_agl_m"]
        axes.plot(speeds, nominal, "--", color=GREY, label="for the nominal flight")
    axes.plot(speeds, heights, "o-", color=BLUE, markersize=4, label=label)
    axes.fill_between(speeds, heights, color=RED, alpha=0.08, linewidth=0, label="too low")
    at_speed = design["speed_m_s"], design["start_height_agl_m"]
    _mark_chosen(axes, *at_speed, label="at the scenario's speed")
    axes.set(xlabel="speed when the vehicle fails, m/s", ylabel="height over the ground, m")
    axes.set(ylim=(0, 1.15 * np.nanmax(heights)))
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
