"""The report of a drop test."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from phugoid.display import (
    BLUE,
    INK,
    MUTED,
    RED,
    Chapter,
    Chart,
    DataTable,
    Headline,
    Report,
    Text,
    format_number,
)
from phugoid.solve import Fit
from phugoid.studies.drop_test.log import Log
from phugoid.studies.drop_test.schema import DropTest

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TIME = "time from the first row, s"


def _between(interval: Sequence[float]) -> str:
    return f"{format_number(interval[0], 3)} to {format_number(interval[1], 3)} m²"


def _interval(values: dict[str, Any]) -> str:
    return f"{100 * values['confidence']:g} % interval"


def summary(values: dict[str, Any]) -> list[tuple[str, str]]:
    window, canopy = values["window"], values["canopy"]
    (start, end), (top, bottom) = window["time_s"], window["height_agl_m"]
    lines = [
        ("Drag area, body and canopy", f"{format_number(values['cds_m2'])} m²"),
        (_interval(values), _between(values["interval_m2"])),
        ("  from the log's scatter alone", _between(values["log_interval_m2"])),
    ]
    if canopy["cds_m2"] != values["cds_m2"]:
        lines.append(("Drag area, canopy", f"{format_number(canopy['cds_m2'])} m²"))
    if canopy["drag_coefficient"]:
        lines.append(("Drag coefficient", format_number(canopy["drag_coefficient"], 3)))
    return [
        *lines,
        ("Sink rate at the ground", f"{format_number(values['sink_rate']['ground_m_s'], 3)} m/s"),
        ("Window", f"{start:.1f} to {end:.1f} s, from {top:.0f} m down to {bottom:.0f} m"),
        ("Residuals", f"{format_number(values['residuals']['rms_m'], 2)} m rms"),
    ]


def _log_chart(
    scenario: DropTest, log: Log, window: Sequence[float] | None, found: Fit | None = None
) -> Chart:
    def draw(figure: Figure) -> None:

        axes, ground = figure.subplots(), scenario.ground_elevation_m
        axes.plot(log.times, log.altitudes - ground, ".", color=MUTED, markersize=3, label="log")
        if window is not None:
            axes.axvspan(window[0], window[1], color=BLUE, alpha=0.08, linewidth=0, label="window")
        if found is not None:
            fitted = found.run.at(found.times)["altitude"]
            axes.plot(found.times, fitted - ground, color=RED, label="fitted descent")
        axes.set(xlabel=_TIME, ylabel="height above the ground, m")
        axes.legend(loc="upper right", markerscale=2)

    corrected = " Barometric heights are corrected for the air's temperature."
    return Chart("log", draw, "The log." + corrected * (scenario.height_source == "barometric"))


def log_only(scenario: DropTest, log: Log, window: Sequence[float] | None) -> Report:
    return Report(chapters=[Chapter("The log", [_log_chart(scenario, log, window)])])


def _residual_chart(found: Fit) -> Chart:
    def draw(figure: Figure) -> None:

        axes = figure.subplots()
        axes.plot(found.times, found.residuals["altitude"], ".", color=BLUE, markersize=3)
        axes.axhline(0, color=INK, linewidth=0.8)
        axes.set(xlabel=_TIME, ylabel="log less fit, m")

    caption = (
        "Residuals. Slow wandering comes from gusts and sensor drift, and widens the interval. "
        "A sharp bend at either end means that the window is too wide."
    )
    return Chart("residuals", draw, caption, (9.0, 2.8))


def _errors(scenario: DropTest, values: dict[str, Any]) -> DataTable:
    allowed = scenario.allowances
    rows = {
        "log": ("Noise, drift and gusts in the log", "from the residuals"),
        "vertical_wind": ("Steady rising or sinking air", f"± {allowed.vertical_wind_m_s:g} m/s"),
        "temperature": ("Air temperature", f"± {allowed.temperature_offset_K:g} K"),
        "pressure": ("Air pressure", f"± {100 * allowed.pressure_fraction:g} %"),
        "mass": ("Mass", f"± {100 * allowed.mass_fraction:g} %"),
        "total": ("Together", "root sum of squares"),
    }
    columns: dict[str, Sequence[Any]] = {
        "Source": [source for source, _ in rows.values()],
        "Size": [size for _, size in rows.values()],
        "Effect on the drag area": [f"± {100 * values['error_fractions'][x]:.1f} %" for x in rows],
    }
    return DataTable("errors", columns)


def make_report(scenario: DropTest, log: Log, found: Fit, values: dict[str, Any]) -> Report:
    window, canopy, sink = values["window"], values["canopy"], values["sink_rate"]
    (start, end), (top, bottom) = window["time_s"], window["height_agl_m"]
    area, between = f"{format_number(values['cds_m2'], 3)} m²", _between(values["interval_m2"])
    headlines = [Headline("Drag area, body and canopy", area, f"{_interval(values)}: {between}")]
    if scenario.body_cds_m2:
        alone = f"{format_number(canopy['cds_m2'], 3)} m²"
        headlines.append(Headline("Canopy alone", alone, _between(canopy["interval_m2"])))
    if scenario.diameter_m:
        note = f"on a nominal diameter of {scenario.diameter_m:.3g} m"
        headlines.append(
            Headline("Drag coefficient", format_number(canopy["drag_coefficient"], 3), note)
        )
    note = f"{format_number(sink['sea_level_m_s'], 3)} m/s in standard air at sea level"
    headlines.append(
        Headline("Sink rate at the ground", f"{format_number(sink['ground_m_s'], 3)} m/s", note)
    )
    how = Text(
        f"A simulated descent was fitted to {window['samples']} heights between {start:.1f} s and "
        f"{end:.1f} s, from {top:.0f} m down to {bottom:.0f} m. "
        f"{'This window was found automatically. ' * window['automatic']}The air's density rises "
        f"from {window['density_kg_m3'][0]:.4f} to {window['density_kg_m3'][1]:.4f} kg/m³ on the "
        f"way. The residuals are {format_number(values['residuals']['rms_m'], 2)} m rms."
    )
    honest = Text(
        f"The log's own scatter gives {_between(values['log_interval_m2'])}, with correlated "
        "residuals allowed for. Errors that last the whole descent leave no trace in the "
        "residuals, so their sizes are assumed; change them under [allowances]. Repeated drops on "
        "different days are the way to measure them."
    )
    ground, fitted = scenario.ground_elevation_m, found.run.at(found.times)["altitude"]
    table = {
        "time_s": found.times,
        "height_agl_m": found.observed["altitude"] - ground,
        "fitted_height_agl_m": np.subtract(fitted, ground),
        "residual_m": found.residuals["altitude"],
    }
    return Report(
        lead=f"Body and canopy together have a drag area (CdS) of {area}, with a "
        f"{_interval(values)} of {between}. For a safe sink rate, design with the lower end.",
        headlines=headlines,
        chapters=[
            Chapter(
                "The fit",
                [how, _log_chart(scenario, log, [start, end], found), _residual_chart(found)],
            ),
            Chapter("How well it is known", [honest, _errors(scenario, values)]),
        ],
        data={"fit": table},
    )
