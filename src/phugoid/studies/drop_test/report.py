"""The report of a drop test."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from phugoid.display import Chapter, Chart, DataTable, Headline, Report, Text, format_number
from phugoid.recovery import (
    Allowances,
    CorrectedLog,
    DropTest,
    draw_drop_log,
    draw_drop_residuals,
)
from phugoid.studies.drop_test.schema import DropTestScenario

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from phugoid.solve import Fit


def summary(test: DropTest) -> list[tuple[str, str]]:
    lines = [
        ("Drag area, body and canopy", f"{format_number(test.cds_m2)} m²"),
        (_interval_name(test), _between(test.interval_m2)),
        ("  from the log's scatter alone", _between(test.log_interval_m2)),
    ]
    if test.canopy.cds_m2 != test.cds_m2:
        lines.append(("Drag area, canopy", f"{format_number(test.canopy.cds_m2)} m²"))
    if test.canopy.drag_coefficient is not None:
        lines.append(("Drag coefficient", format_number(test.canopy.drag_coefficient, 3)))
    start, end = test.window.time_s
    top, bottom = test.window.height_agl_m
    return [
        *lines,
        ("Sink rate at the ground", f"{format_number(test.sink_rate.ground_m_s, 3)} m/s"),
        ("Window", f"{start:.1f} to {end:.1f} s, from {top:.0f} m down to {bottom:.0f} m"),
        ("Residuals", f"{format_number(test.residuals.rms_m, 2)} m rms"),
    ]


def drop_test_report(scenario: DropTestScenario, test: DropTest) -> Report:
    log_chart = _log_chart(scenario, test.log, test.window.time_s, test.fit)
    how_well = Text(
        f"The log's own scatter gives {_between(test.log_interval_m2)}, with correlated "
        "residuals allowed for. Errors that last the whole descent leave no trace in the "
        "residuals, so their sizes are assumed; change them under [allowances]. Repeated drops on "
        "different days are the way to measure them."
    )
    return Report(
        lead=f"Body and canopy together have a drag area (CdS) of {_area(test.cds_m2)}, with a "
        f"{_interval_name(test)} of {_between(test.interval_m2)}. For a safe sink rate, design "
        "with the lower end.",
        headlines=_headlines(scenario, test),
        chapters=[
            Chapter("The fit", [_how_fitted(test), log_chart, _residual_chart(test.fit)]),
            Chapter("How well it is known", [how_well, _errors_table(scenario.allowances, test)]),
        ],
        data={"fit": test.columns()},
    )


def unsteady_report(
    scenario: DropTestScenario, log: CorrectedLog, window: Sequence[float] | None
) -> Report:
    """Show the log alone, so that its reader can choose a window."""
    return Report(chapters=[Chapter("The log", [_log_chart(scenario, log, window, None)])])


def _area(area: float) -> str:
    return f"{format_number(area, 3)} m²"


def _between(interval: tuple[float, float]) -> str:
    low, high = interval
    return f"{format_number(low, 3)} to {_area(high)}"


def _interval_name(test: DropTest) -> str:
    return f"{100 * test.confidence:g} % interval"


def _headlines(scenario: DropTestScenario, test: DropTest) -> list[Headline]:
    canopy = test.canopy
    note = f"{_interval_name(test)}: {_between(test.interval_m2)}"
    headlines = [Headline("Drag area, body and canopy", _area(test.cds_m2), note)]
    if scenario.body_cds_m2:
        note = _between(canopy.interval_m2)
        headlines.append(Headline("Canopy alone", _area(canopy.cds_m2), note))
    if canopy.drag_coefficient is not None:
        coefficient = format_number(canopy.drag_coefficient, 3)
        note = f"on a nominal diameter of {scenario.diameter_m:.3g} m"
        headlines.append(Headline("Drag coefficient", coefficient, note))
    at_the_ground = f"{format_number(test.sink_rate.ground_m_s, 3)} m/s"
    note = f"{format_number(test.sink_rate.sea_level_m_s, 3)} m/s in standard air at sea level"
    return [*headlines, Headline("Sink rate at the ground", at_the_ground, note)]


def _how_fitted(test: DropTest) -> Text:
    start, end = test.window.time_s
    top, bottom = test.window.height_agl_m
    density_at_top, density_at_bottom = test.window.density_kg_m3
    sentences = [
        f"A simulated descent was fitted to {test.window.samples} heights between {start:.1f} s "
        f"and {end:.1f} s, from {top:.0f} m down to {bottom:.0f} m."
    ]
    if test.window.automatic:
        sentences.append("This window was found automatically.")
    sentences.append(
        f"The air's density rises from {density_at_top:.4f} to {density_at_bottom:.4f} kg/m³ on "
        f"the way. The residuals are {format_number(test.residuals.rms_m, 2)} m rms."
    )
    return Text(" ".join(sentences))


def _on_one_axes(draw: Callable[[Axes], None], figure: Figure) -> None:
    draw(figure.add_subplot())


def _log_chart(
    scenario: DropTestScenario, log: CorrectedLog, window: Sequence[float] | None, fit: Fit | None
) -> Chart:
    caption = "The log."
    if scenario.height_source == "barometric":
        caption += " Barometric heights are corrected for the air's temperature."
    draw = functools.partial(draw_drop_log, log=log, window=window, fit=fit)
    return Chart("log", functools.partial(_on_one_axes, draw), caption)


def _residual_chart(fit: Fit) -> Chart:
    caption = (
        "Residuals. Slow wandering comes from gusts and sensor drift, and widens the interval. "
        "A sharp bend at either end means that the window is too wide."
    )
    draw = functools.partial(draw_drop_residuals, fit=fit)
    return Chart("residuals", functools.partial(_on_one_axes, draw), caption, (9.0, 2.8))


def _errors_table(allowed: Allowances, test: DropTest) -> DataTable:
    error = test.error_fractions
    rows = [
        ("Noise, drift and gusts in the log", "from the residuals", error.log),
        (
            "Steady rising or sinking air",
            f"± {allowed.vertical_wind_m_s:g} m/s",
            error.vertical_wind,
        ),
        ("Air temperature", f"± {allowed.temperature_offset_K:g} K", error.temperature),
        ("Air pressure", f"± {100 * allowed.pressure_fraction:g} %", error.pressure),
        ("Mass", f"± {100 * allowed.mass_fraction:g} %", error.mass),
        ("Together", "root sum of squares", error.total),
    ]
    sources, sizes, fractions = zip(*rows, strict=True)
    effects = [f"± {100 * fraction:.1f} %" for fraction in fractions]
    columns = {"Source": list(sources), "Size": list(sizes), "Effect on the drag area": effects}
    return DataTable("errors", columns)
