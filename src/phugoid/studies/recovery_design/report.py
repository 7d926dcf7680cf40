"""The report of a design: a chapter for each question, before the report of the recovery."""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from phugoid.display import (
    Chapter,
    Chart,
    DataTable,
    Report,
    Text,
    failing_first,
    format_amount,
    format_offset,
    format_percent,
)
from phugoid.recovery import (
    Design,
    DesignQuestions,
    SizeQuestion,
    design_headlines,
    draw_heights_by_speed,
    draw_reefing,
    draw_size,
    draw_trigger,
    what_fails,
)
from phugoid.studies.common.recovery import RecoveryScenario

_SIZE = (9.0, 3.6)
# By the keys of an answer's ``at_risk``: how its goal is missed, and what a failure case needs.
_GOALS = {
    "sink_rate_m_s": "The sink rate is too high",
    "energy_J": "The energy is too high",
    "design_load_N": "The load is too high",
    "start_height_agl_m": "That height is too low",
    "setting_m": "The lowest trigger setting is too low",
}
_NEEDS = {
    "sink_rate_m_s": "Size for the sink rate",
    "energy_J": "Size for the energy",
    "design_load_N": "Cutter delay",
    "start_height_agl_m": "Height",
    "setting_m": "Trigger setting",
}
_BY_SPEED = {
    "speed_m_s": "Speed, m/s",
    "start_height_agl_m": "Lowest safe height, m",
    "nominal_start_height_agl_m": "For the nominal flight, m",
}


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
    headlines = failing_first([*design_headlines(designs), *recovery.headlines])
    flight = recovery.lead.removeprefix(what_fails(recovery.headlines))
    assumed = designed._assumed()  # left out, so that a run of the file still tells of them
    document = {key: x for key, x in designed._as_document().items() if key not in assumed}
    text = json.dumps(document, indent=1) + "\n"
    return replace(
        recovery,
        lead=f"{what_fails(headlines)}The vehicle is built and released as below. {flight}",
        headlines=headlines,
        chapters=[*chapters, *recovery.chapters],
        exports={**recovery.exports, "designed.json": lambda path: path.write_text(text, "utf-8")},
    )


def _allowance(design: Design) -> str:
    """Say what an answer allows for."""
    if "at_risk" not in design:
        return "This has no margin for scatter. For one, add a [dispersion]."
    sentences = []
    for key, judged in design["at_risk"].items():
        most = format_percent(judged["interval"][1], 2)
        accepted = format_percent(judged["accepted_risk"])
        sentences.append(f"{_GOALS[key]} in at most {most} of all flights; {accepted} is accepted.")
    return " ".join(sentences)


def _case_table(name: str, design: Design, unit: str) -> list[DataTable]:
    """Return what each failure case needs on its own, if there are any."""
    columns: dict[str, list[Any]] = {}
    for key, judged in design.values.get("at_risk", {}).items():
        if cases := judged.get("cases"):
            columns["Failure case"] = list(cases)
            columns["Probability"] = [case["probability"] for case in cases.values()]
            columns[f"{_NEEDS[key]}, {unit}"] = [case["needs"] for case in cases.values()]
    caption = (
        "What 99 % of each case's flights need, if more than the nominal flight does; blank where "
        "nothing saves them. A case that needs more than the answer takes up part of the risk."
    )
    return [DataTable(f"{name}-cases", columns, caption)] if columns else []


def _size(design: Design, asked: SizeQuestion) -> Chapter:
    air = format_amount(design["density_kg_m3"], "kg/m³")
    wind = format_amount(design["wind_m_s"], "m/s")
    steady = format_amount(design["steady_cds_m2"], "m²")
    chosen = format_amount(design["cds_m2"], "m²")
    sink_rate = format_amount(design["sink_rate_m_s"], "m/s")
    energy = format_amount(design["energy_total_J"], "J")
    text = (
        f"In steady descent through the landing site's air, {air} with {wind} of wind at head "
        f"height, the limit asks for {steady}. With {chosen}, the nominal flight sinks at "
        f"{sink_rate} and lands with {energy}. {_allowance(design)}"
    )
    caption = "The nominal flight at each size."
    chart = Chart("size", partial(draw_size, design, asked), caption, _SIZE)
    return Chapter("Canopy size", [Text(text), chart, *_case_table("size", design, "m²")])


def _reefing(design: Design, limit: float) -> Chapter:
    lost = format_amount(design["height_lost_m"], "m")
    text = (
        f"Of the reefings that keep the design load within {format_amount(limit, 'N')}, this one "
        f"loses the least height: {lost} under the worse fill law. The fraction is of the drag "
        f"area, not of the diameter. {_allowance(design)}"
    )
    caption = (
        "The nominal flight. Blank where a stage would not be full before the cutter fires, or "
        "before landing."
    )
    chart = Chart("reefing", partial(draw_reefing, design, limit), caption)
    return Chapter("Reefing", [Text(text), chart, *_case_table("reefing", design, "s")])


def _trigger(design: Design) -> Chapter:
    text = (
        "The lowest safe height is that at which the vehicle fails, before any timer or lag. From "
        "there, under both fill laws, the canopy is full before touchdown and the vehicle has "
        f"settled to within {format_percent(design['margin'])} of its steady sink rate. "
    )
    if design["decided_by"]:
        text += f"It takes more than that to meet limits.{design['decided_by']}. "
    text += _allowance(design)
    caption = "At the scenario's angle of climb. A dive needs more height."
    if "at_risk" in design:
        caption += " The other speeds may be from fewer samples, which makes them more cautious."
    by_speed = Chart("height-by-speed", partial(draw_heights_by_speed, design), caption, _SIZE)
    columns = {_BY_SPEED[key]: column for key, column in design["by_speed"].items()}
    table = DataTable("height-by-speed", columns, "Blank where no height was found to be safe.")
    caption = "The nominal flight from each height."
    sink_rates = Chart("trigger", partial(draw_trigger, design), caption, _SIZE)
    cases = _case_table("height", design, "m")
    return Chapter("Lowest safe height", [Text(text), by_speed, table, sink_rates, *cases])


def _release(design: Design) -> Chapter:
    spot = format_offset(*design["target_en_m"])
    aim = f"To land at {spot}"
    comparison = ""
    if "chance_inside" in design:
        aim = "For the best chance of landing inside the boundary"
        outside, otherwise = (
            format_percent(max(1 - x["chance_inside"], 0), 2) for x in (design, design["nominal"])
        )
        comparison = (
            f" Of the samples that were aimed, {outside} then land outside, against "
            f"{otherwise} with the nominal flight aimed at {spot}. The verdict is from other "
            "samples."
        )
    elif "nominal" in design:
        aim = f"For the mean of the landings without a failure to lie at {spot}"
    start = format_offset(design["east_m"], design["north_m"])
    text = (
        f"{aim}, start at {start}, {design['height_agl_m']:.0f} m over the ground, with the "
        f"scenario's speed and heading.{comparison} The rest of this report is that flight; "
        "designed.json holds its scenario."
    )
    return Chapter("Release point", [Text(text)])
