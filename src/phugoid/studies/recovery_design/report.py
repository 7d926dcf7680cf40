"""A section with a figure for each question of a design."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from phugoid.display import (
    BLUE,
    GREEN,
    GREY,
    INK,
    RED,
    Chapter,
    Chart,
    Text,
    format_amount,
    format_offset,
    logarithmic,
)
from phugoid.recovery import Design
from phugoid.studies.recovery_design.schema import Questions, Size

_SIZE = (9.0, 3.6)


def design_sections(designs: Mapping[str, Design], asked: Questions) -> list[Chapter]:
    sections = []
    if asked.size:
        sections.append(_size(designs["size"], asked.size))
    if asked.reefing and designs["reefing"].trials:
        sections.append(_reefing(designs["reefing"], asked.reefing.load_N))
    if asked.trigger:
        sections.append(_trigger(designs["trigger"]))
    if asked.release:
        sections.append(_release(designs["release"]))
    return sections


def _size(design: Design, asked: Size) -> Chapter:
    air, wind = (
        format_amount(design["density_kg_m3"], "kg/m³"),
        format_amount(design["wind_m_s"], "m/s"),
    )
    steady, chosen = (
        format_amount(design["steady_cds_m2"], "m²"),
        format_amount(design["cds_m2"], "m²"),
    )
    sink, energy = (
        format_amount(design["sink_rate_m_s"], "m/s"),
        format_amount(design["energy_total_J"], "J"),
    )
    text = (
        f"In steady descent through the landing site's air, {air} with {wind} of wind at head "
        f"height, the limit asks for {steady}. Flown with {chosen}, the vehicle sinks at {sink} "
        f"and lands with {energy}. This leaves no margin for scatter."
    )
    chart = Chart("size", partial(_draw_size, design, asked), "Flown at each size.", _SIZE)
    return Chapter("Canopy size", [Text(text), chart])


def _reefing(design: Design, limit: float) -> Chapter:
    text = (
        f"Of the reefings that keep the design load within {format_amount(limit, 'N')}, this one loses "
        f"the least height: {format_amount(design['height_lost_m'], 'm')} under the worse fill law. The "
        "fraction is of the drag area, not of the diameter. For a margin, move into the blue."
    )
    caption = "Blank where a stage would not be full before the cutter fires, or before landing."
    chart = Chart("reefing", partial(_draw_reefing, design, limit), caption)
    return Chapter("Reefing", [Text(text), chart])


def _trigger(design: Design) -> Chapter:
    text = (
        "From the lowest height, under both fill laws, the canopy is full before touchdown and "
        f"the vehicle sinks within {100 * design['margin']:g} % of its steady rate. It holds for "
        "this speed and angle of climb, and has no margin for scatter. A dive needs more height."
    )
    chart = Chart("trigger", partial(_draw_trigger, design), size=_SIZE)
    return Chapter("Lowest trigger height", [Text(text), chart])


def _release(design: Design) -> Chapter:
    text = (
        f"To land at {format_offset(*design['target_en_m'])}, start at "
        f"{format_offset(design['east_m'], design['north_m'])}, {design['height_agl_m']:.0f} m over the "
        "ground, with the scenario's speed and heading. The rest of this report is that flight; "
        "designed.json holds its scenario."
    )
    return Chapter("Release point", [Text(text)])


def _mark(axes: Any, x: float, y: float, label: str) -> None:
    axes.plot(x, y, "o", color=RED, markeredgecolor="white", markersize=9, label=label, zorder=5)


def _draw_size(design: Design, asked: Size, figure: Figure) -> None:
    panels = (
        ("sink_rate_m_s", "sink rate, m/s", asked.sink_rate_m_s),
        ("energy_total_J", "impact energy, J", asked.energy_J),
    )
    for axes, (key, label, limit) in zip(figure.subplots(1, 2), panels, strict=True):
        axes.plot(design.trials["cds_m2"], design.trials[key], color=BLUE)
        if limit:
            axes.axhline(limit, color=GREY, linestyle="--", linewidth=1, label="limit")
        _mark(axes, design["cds_m2"], design[key], "chosen")
        axes.set(xlabel="drag area of the canopy, m²", ylabel=label, ylim=(0, None))
        axes.legend()


def _draw_reefing(design: Design, limit: float, figure: Figure) -> None:
    axes, trials = figure.add_subplot(), design.trials
    grid = 100 * trials["area_fraction"], trials["cutter_delay_s"], trials["design_load_N"]
    levels = np.linspace(0.6, 1.6, 11) * limit
    shading = axes.contourf(
        *grid,
        levels=levels,
        cmap="RdBu_r",
        extend="both",
        alpha=0.75,
        vmin=0.4 * limit,
        vmax=1.6 * limit,
    )
    axes.contour(*grid, levels=[limit], colors=INK, linewidths=1.4)
    axes.plot([], [], color=INK, linewidth=1.4, label="limit")
    figure.colorbar(shading, label="design load, N")
    _mark(axes, 100 * design["area_fraction"], design["cutter_delay_s"], "chosen")
    logarithmic(axes, "xy")
    possible = grid[1][np.isfinite(grid[2])]
    axes.set(
        xlabel="reefed drag area, %", ylabel="cutter delay, s", ylim=(0.7 * possible.min(), None)
    )
    axes.legend(loc="lower right")


def _draw_trigger(design: Design, figure: Figure) -> None:
    axes, trials = figure.add_subplot(), design.trials
    for law, colour, style in (("fill_distance", BLUE, "-"), ("fill_time", GREEN, "--")):
        axes.plot(
            trials["setting_m"], trials[law], style, color=colour, label=law.replace("_", " ")
        )
    axes.axvspan(0, design["setting_m"], color=RED, alpha=0.08, linewidth=0, label="too low")
    axes.axvline(design["setting_m"], color=RED, linewidth=1.2)
    what = "start" if design["setting"] == "height_agl_m" else "trigger"
    axes.set(xlabel=f"height of the {what}, m", ylabel="sink rate at touchdown, m/s")
    axes.set(xlim=(0, trials["setting_m"][-1]), ylim=(0, None))
    axes.legend()
