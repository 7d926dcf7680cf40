"""The figures of one descent."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import shapely
from matplotlib.figure import Figure

from phugoid.dispersion import Inside
from phugoid.display import (
    AMBER,
    BLUE,
    COLOURS,
    GREEN,
    GREY,
    INK,
    MUTED,
    RED,
    format_amount,
    in_legend,
)
from phugoid.engine import curve_times
from phugoid.math import FloatArray
from phugoid.recovery import Landing
from phugoid.world.wind import speed_and_direction

_EARTH = "#cbb994"
_MAP_POINTS = 200
# A peak below this share of the highest lies among other curves, and is left to the table.
_LABELLED = 0.2


def draw_track(figure: Figure, landing: Landing, area: Inside | None) -> None:
    """Draw the flight from above, over the terrain if there is one."""
    axes, run = figure.add_subplot(), landing.run
    east, north, _ = run.at(curve_times(run))["position"].T
    axes.plot(east, north, color=BLUE, label="ground track")
    axes.plot(east[0], north[0], "^", color=INK, markersize=8, label="start")
    opened = [x["time_s"] for name, x in landing["events"].items() if name.endswith(".full")]
    if opened:
        place = run.at(opened[-1])["position"]
        axes.plot(*place[:2], "o", color=GREEN, markersize=6, label="canopy full")
    end = "end of the run" if landing.no_answer else "landing point"
    axes.plot(east[-1], north[-1], "X", color=RED, markersize=10, label=end)
    if area:
        for k, ring in enumerate(shapely.get_rings(shapely.get_parts(area.shape))):
            axes.plot(*ring.xy, "--", color=INK, linewidth=1.1, label="_" * bool(k) + "boundary")
    half = 0.6 * max(np.ptp(north), np.ptp(east) / 1.8, 10.0)
    middle = (east.max() + east.min()) / 2, (north.max() + north.min()) / 2
    across, up = (
        np.linspace(-1, 1, _MAP_POINTS) * k * half + x
        for k, x in zip((1.8, 1), middle, strict=True)
    )
    if terrain := landing.descent.terrain:
        grid = np.meshgrid(across, up)
        ground = np.ma.masked_where(~terrain.covers(*grid), terrain.table()(*grid))
        if ground.count() and np.ptp(ground.compressed()) > 0:
            shading = axes.contourf(across, up, ground, levels=12, cmap="YlOrBr", alpha=0.45)
            figure.colorbar(shading, label="ground elevation, m", shrink=0.8)
    axes.set(
        xlim=across[[0, -1]], ylim=up[[0, -1]], aspect="equal", xlabel="east, m", ylabel="north, m"
    )
    axes.legend()


def draw_profile(figure: Figure, landing: Landing) -> None:
    """Draw the flight from the side, with its speeds and the wind that it met."""
    descent, at = landing.descent, landing.run.at(curve_times(landing.run))
    east, north, altitude = at["position"].T
    wind = descent.wind.at(altitude, descent.origin_elevation, at["height"])
    widths = [2.6, 1.5, 1, 1] if wind.any() else [2.6, 1.5]
    side, speeds, *panels = figure.subplots(1, len(widths), sharey=True, width_ratios=widths)
    along = np.concatenate([[0.0], np.cumsum(np.hypot(np.diff(east), np.diff(north)))])
    # Over level ground, heights mean more to a reader than altitudes.
    level = descent.terrain is None and not any(descent.ground_slope)
    datum = descent.ground_elevation_m if level else 0.0
    height, ground = altitude - datum, altitude - at["height"] - datum
    floor = ground.min() - 0.03 * max(height.max() - ground.min(), 1.0)
    side.fill_between(along, floor, ground, color=_EARTH, linewidth=0)
    side.plot(along, height, color=BLUE)
    for k, canopy in enumerate(descent.canopies, start=1):
        steps = [(f"{canopy.name}.{x}", mark) for x, mark in (("trigger", "v"), ("full", "o"))]
        for name, mark in steps[: 1 if canopy.inflation.law == "instant" else 2]:
            if event := landing["events"].get(name):
                place = np.interp(event["time_s"], at.time, along), event["altitude_msl_m"] - datum
                side.plot(*place, mark, color=COLOURS[k % len(COLOURS)], label=_spoken(name))
    side.set(title="Path", xlabel="distance over the ground, m", ylim=(floor, None))
    side.set_ylabel("height above the ground, m" if level else "altitude above sea level, m")
    if along[-1] < 1:
        side.set_xlim(-5, 5)
    if 0 < len(side.lines) - 1 <= 8:
        side.legend(loc="best")
    speeds.plot(at["airspeed"], height, color=BLUE, label="airspeed")
    speeds.plot(-at["velocity[2]"], height, color=RED, linestyle="--", label="sink rate")
    speeds.set(title="Speed", xlabel="m/s")
    speeds.legend(loc="lower right")
    if panels:
        _draw_wind(panels, wind, height)


def _draw_wind(panels: list[Any], wind: FloatArray, height: FloatArray) -> None:
    (winds, turns), (speed, direction) = panels, speed_and_direction(*wind.T)
    winds.plot(speed, height, color=GREEN)
    winds.set(title="Wind", xlabel="m/s", xlim=(0, 1.15 * max(speed.max(), 1.0)))
    blowing = speed > 0
    turned = np.unwrap(direction[blowing], period=360)
    turns.plot(turned, height[blowing], color=GREEN)
    turns.set_xlim(turned.min() - 10, turned.max() + 10)
    turns.xaxis.set_major_formatter(lambda value, _: f"{value % 360:03.0f}")
    turns.locator_params(axis="x", nbins=3)
    turns.set(title="Wind from", xlabel="degrees")


def _spoken(event: str) -> str:
    name, _, step = event.partition(".")
    return f"{in_legend(name)} {step.replace('_', ' ')}"


def _opening_times(landing: Landing) -> FloatArray:
    """Return times from just before the first event until the last has died down."""
    run, times = landing.run, [event["time_s"] for event in landing["events"].values()]
    span = max(times[-1] - times[0], 1.0)
    first, last = max(times[0] - 0.05 * span, 0.0), min(times[-1] + 0.3 * span, run.end_time)
    curve = curve_times(run)
    return np.union1d(curve[(curve >= first) & (curve <= last)], np.linspace(first, last, 400))


def draw_loads(figure: Figure, landing: Landing, values: Mapping[str, Any]) -> None:
    """Draw the opening: loads, drag areas and airspeed, with the events marked."""
    loads, areas, speeds = figure.subplots(3, sharex=True, height_ratios=[2.2, 1, 1])
    at, canopies = landing.run.at(_opening_times(landing)), landing.descent.canopies
    for k, canopy in enumerate(canopies, start=1):
        colour = COLOURS[k % len(COLOURS)]
        loads.plot(at.time, at[f"{canopy.name}.load"], color=colour)
        areas.plot(at.time, 100 * at[f"{canopy.name}.open_fraction"], color=colour)
        for peak in map(values["peak_riser_load"].get, canopy.load_names()):
            if peak["force_N"] > _LABELLED * values["peak_load_N"] and len(canopies) <= 4:
                place = peak["time_s"], peak["force_N"]
                loads.annotate(
                    format_amount(place[1], "N"),
                    place,
                    (6, 4),
                    textcoords="offset points",
                    color=colour,
                )
    names = [canopy.name for canopy in canopies]
    weight = landing.descent.mass_kg * landing.descent.gravity_m_s2
    loads.axhline(weight, color=GREY, linewidth=0.8, linestyle="--")
    loads.legend(loads.lines, [*map(in_legend, names), "weight"], loc="upper right")
    loads.set(ylabel="riser load, N", ylim=(0, 1.12 * max(values["peak_load_N"], weight, 1.0)))
    areas.set(ylabel="drag area, %", ylim=(0, 108))
    speeds.plot(at.time, at["airspeed"], color=BLUE)
    speeds.set(ylabel="airspeed, m/s", xlabel="time, s", ylim=(0, None))
    figure.align_ylabels()
    for event in landing["events"].values():
        for axes in (loads, areas, speeds):
            axes.axvline(event["time_s"], color=MUTED, linewidth=0.6, linestyle=":")


def draw_timeline(figure: Figure, landing: Landing) -> None:
    """Draw a bar for each canopy, from its trigger on, coloured by what it is doing."""
    axes, events, times = figure.add_subplot(), landing["events"], _opening_times(landing)
    doings = {"lag": GREY, "extraction": AMBER, "filling": RED, "reefed": COLOURS[5], "full": GREEN}
    begins = {"trigger": "lag", "release": "extraction", "full": "full"}
    shown: dict[str, Any] = {}
    for row, canopy in enumerate(landing.descent.canopies):
        own = [
            (name.partition(".")[2], x["time_s"])
            for name, x in events.items()
            if name in canopy.events()
        ]
        ends = [*(time for _, time in own[1:]), times[-1]]
        for (step, time), end in zip(own, ends, strict=False):
            doing = begins.get(step, "reefed" if step.endswith("_full") else "filling")
            if end > time and step != "cut_away":
                shown[doing] = axes.barh(row, end - time, 0.55, time, color=doings[doing])
    names = [canopy.name for canopy in landing.descent.canopies]
    axes.set_yticks(range(len(names)), names)
    axes.set(
        xlabel="time, s",
        xlim=(times[0], max(times[-1], times[0] + 1e-3)),
        ylim=(len(names) - 0.4, -0.6),
    )
    axes.grid(axis="y", visible=False)
    order = [doing for doing in doings if doing in shown]
    figure.legend(
        [shown[x] for x in order], order, loc="outside upper right", ncols=5, frameon=False
    )
