"""The report of a design: a chapter for each question, before the report of the recovery."""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from phugoid.display import Chapter, Chart, Report, Text, format_amount, format_offset
from phugoid.recovery import (
    Design,
    DesignQuestions,
    SizeQuestion,
    design_headlines,
    draw_reefing,
    draw_size,
    draw_trigger,
)
from phugoid.studies.common.recovery import RecoveryScenario

_SIZE = (9.0, 3.6)


def design_report(
    designs: Mapping[str, Design],
    asked: DesignQuestions,
    designed: RecoveryScenario,
    make_recovery_report: Callable[[], Report],
) -> Report:
    chapters = []
    if asked.size:
        chapters.append(_size(designs["size"], asked.size))
    if asked.reefing and designs["reefing"].trials:
        chapters.append(_reefing(designs["reefing"], asked.reefing.load_N))
    if asked.trigger:
        chapters.append(_trigger(designs["trigger"]))
    if asked.release:
        chapters.append(_release(designs["release"]))
    recovery = make_recovery_report()
    text = json.dumps(designed.model_dump(mode="json", exclude_none=True), indent=1) + "\n"
    return replace(
        recovery,
        lead=f"Built and released as below: {recovery.lead[0].lower()}{recovery.lead[1:]}",
        headlines=[*design_headlines(designs), *recovery.headlines],
        chapters=[*chapters, *recovery.chapters],
        exports={**recovery.exports, "designed.json": lambda path: path.write_text(text, "utf-8")},
    )


def _size(design: Design, asked: SizeQuestion) -> Chapter:
    air = format_amount(design["density_kg_m3"], "kg/m³")
    wind = format_amount(design["wind_m_s"], "m/s")
    steady = format_amount(design["steady_cds_m2"], "m²")
    chosen = format_amount(design["cds_m2"], "m²")
    sink_rate = format_amount(design["sink_rate_m_s"], "m/s")
    energy = format_amount(design["energy_total_J"], "J")
    text = (
        f"In steady descent through the landing site's air, {air} with {wind} of wind at head "
        f"height, the limit asks for {steady}. Flown with {chosen}, the vehicle sinks at "
        f"{sink_rate} and lands with {energy}. This leaves no margin for scatter."
    )
    chart = Chart("size", partial(draw_size, design, asked), "Flown at each size.", _SIZE)
    return Chapter("Canopy size", [Text(text), chart])


def _reefing(design: Design, limit: float) -> Chapter:
    lost = format_amount(design["height_lost_m"], "m")
    text = (
        f"Of the reefings that keep the design load within {format_amount(limit, 'N')}, this one "
        f"loses the least height: {lost} under the worse fill law. The fraction is of the drag "
        "area, not of the diameter. For a margin, move into the blue."
    )
    caption = "Blank where a stage would not be full before the cutter fires, or before landing."
    chart = Chart("reefing", partial(draw_reefing, design, limit), caption)
    return Chapter("Reefing", [Text(text), chart])


def _trigger(design: Design) -> Chapter:
    text = (
        "From the lowest height, under both fill laws, the canopy is full before touchdown and "
        f"the vehicle sinks within {100 * design['margin']:g} % of its steady rate. It holds for "
        "this speed and angle of climb, and has no margin for scatter. A dive needs more height."
    )
    chart = Chart("trigger", partial(draw_trigger, design), size=_SIZE)
    return Chapter("Lowest trigger height", [Text(text), chart])


def _release(design: Design) -> Chapter:
    target = format_offset(*design["target_en_m"])
    start = format_offset(design["east_m"], design["north_m"])
    text = (
        f"To land at {target}, start at {start}, {design['height_agl_m']:.0f} m over the ground, "
        "with the scenario's speed and heading. The rest of this report is that flight; "
        "designed.json holds its scenario."
    )
    return Chapter("Release point", [Text(text)])
