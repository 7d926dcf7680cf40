"""The report of a recovery: the answers, then the map, the profile, the loads and the timeline."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from phugoid.dispersion import Summary, further_chapters, landing_chapter
from phugoid.display import Chapter, Chart, DataTable, Report, Text, format_percent
from phugoid.recovery import (
    Assessment,
    Landing,
    assumptions,
    draw_bounces,
    draw_loads,
    draw_profile,
    draw_timeline,
    draw_track,
)
from phugoid.report.rigging import model_in_words, rigging_chapters
from phugoid.report.track import track_chapter

_MOST_CONTACTS = 12
_CONTACT = {
    "time_s": "From touchdown, s",
    "impact_speed_m_s": "Impact speed, m/s",
    "peak_force_N": "Peak force, N",
    "load_factor_g0": "Load factor, g",
    "penetration_m": "Travel, m",
    "duration_s": "Duration, s",
    "rebound_speed_m_s": "Rebound speed, m/s",
    "rebound_height_m": "Rebound height, m",
}


def recovery_report(
    assessment: Assessment, exports: Mapping[str, Callable[[Path], object]]
) -> Report:
    """Return the report of a descent from its own start."""
    landing = assessment.landing
    scatter = assessment.scatter
    lead = assessment.lead
    if isinstance(scatter, Summary) and (level := scatter.main_region):
        lead += (
            f" With the inputs' scatter, {format_percent(level['probability'])} of the landings "
            f"lie within {level['radius_m']:.0f} m of their mean."
        )
    maps = []
    measured = assessment.track.on_the_map if assessment.track else None
    if landings := landing_chapter(scatter, measured):
        maps.append(landings)
    # The map of all landings shows the track too, but no terrain.
    if not landings or landing.descent.terrain:
        draw = partial(draw_track, landing, assessment.boundary, measured)
        track = Chart("ground-track", draw, "The nominal flight from above.", (9.0, 4.8))
        maps.append(Chapter("Ground track", [track]))
    if assessment.track:
        maps.append(track_chapter(landing, assessment.track))
    data = {"trajectory": landing.trajectory()}
    if "bounces" in assessment.values:
        data["bounce-history"] = landing.bounces.history
    return Report(
        lead=lead,
        headlines=assessment.headlines,
        chapters=[
            *maps,
            *descent_chapters(assessment),
            *further_chapters(scatter),
            model_chapter(landing),
        ],
        data=data,
        exports=exports,
    )


def descent_chapters(assessment: Assessment, *, history: bool = True) -> list[Chapter]:
    """Return the chapters on the descent: without its map, and perhaps without its history."""
    landing = assessment.landing
    values = assessment.values
    chapters = [_descent(landing, values)] if history else []
    if values["peak_load_N"] > 0 or values.get("reserve_design_load"):
        chapters.append(_opening(landing, values))
    chapters += rigging_chapters(assessment)
    if history:
        chapters.append(_timeline(landing))
    if values.get("contact"):
        chapters.append(_ground_contact(landing, values))
    return chapters


def _ground_contact(landing: Landing, values: Mapping[str, Any]) -> Chapter:
    caption = "With the canopies slack, at the sink rate or the speed into a slope."
    blocks: list[Chart | DataTable] = [_contact_table("contact", [values["contact"]], caption)]
    if bounces := values.get("bounces"):
        draw = partial(draw_bounces, landing.bounces)
        blocks.append(Chart("bounces", draw, bounces["ending"], (9.0, 4.6)))
        contacts = bounces["contacts"]
        caption = "Each contact in turn."
        if len(contacts) > _MOST_CONTACTS:
            caption = f"The first {_MOST_CONTACTS} of {len(contacts)} contacts in result.json."
        if len(contacts) > 1:
            blocks.append(_contact_table("bounces", contacts[:_MOST_CONTACTS], caption))
    return Chapter("Ground contact", blocks)


def _contact_table(name: str, rows: Sequence[Mapping[str, float]], caption: str) -> DataTable:
    columns = {label: [x[key] for x in rows] for key, label in _CONTACT.items() if key in rows[0]}
    return DataTable(name, columns, caption)


def model_chapter(landing: Landing) -> Chapter:
    """Return the chapter on the limits of the descent's model."""
    return Chapter("What the model leaves out", [Text(model_in_words(landing.descent))])


def _descent(landing: Landing, values: Mapping[str, Any]) -> Chapter:
    blocks: list[Chart | Text] = [
        Chart(
            "descent",
            partial(draw_profile, landing),
            "The nominal flight from the side, and any wind on its way down.",
            (9.0, 4.0),
        )
    ]
    if rough := values.get("rule_of_thumb_drift_m"):
        text = (
            "For comparison, the rule of thumb for a buffer (starting speed × time to open + "
            f"strongest wind × height / sink rate) gives {rough:.0f}\u00a0m in any direction. The "
            f"flight drifts {values['touchdown']['drift_m']:.0f}\u00a0m."
        )
        blocks.append(Text(text))
    return Chapter("Descent", blocks)


def _opening(landing: Landing, values: Mapping[str, Any]) -> Chapter:
    blocks: list[Chart | DataTable] = []
    if values["peak_load_N"] > 0:
        caption = "Each opening in the nominal flight. Dotted lines are the events of the timeline."
        blocks.append(Chart("loads", partial(draw_loads, landing), caption, (9.0, 5.4)))
    if values.get("nominal_design_load"):
        blocks.append(_nominal_loads(values))
    if "design_load_case" in values:
        blocks.insert(0, _design_loads(values))
    return Chapter("Opening loads", blocks)


def _design_loads(values: Mapping[str, Any]) -> DataTable:
    loads = values["design_load"] | values["reserve_design_load"]
    columns = {"Canopy": list(loads), "Case": [load["case"] for load in loads.values()]}
    caption = (
        "The loads to design for, over the scatter and every declared case, however rare. Each is "
        "that of its worst case."
    )
    return DataTable("design-loads", columns | _load_columns(loads), caption)


def _nominal_loads(values: Mapping[str, Any]) -> DataTable:
    loads = values["nominal_design_load"]
    peaks = [values["peak_riser_load"][name] for name in loads]
    columns = {
        "Canopy": list(loads),
        "Simulated peak, N": [peak["force_N"] for peak in peaks],
        "At, s": [peak["time_s"] for peak in peaks],
    }
    caption = (
        "The nominal flight is repeated under each law of filling; the design load is the higher "
        "peak times the overshoot factor, or a riser's snatch if that is more. It has no safety "
        "factor."
    )
    return DataTable("loads", columns | _load_columns(loads), caption)


def _load_columns(loads: Mapping[str, Any]) -> dict[str, list[Any]]:
    columns = {
        "By fill distance, N": [load["fill_distance_N"] for load in loads.values()],
        "By fill time, N": [load["fill_time_N"] for load in loads.values()],
    }
    if any("snatch_N" in load for load in loads.values()):
        columns["Snatch, N"] = [load.get("snatch_N") for load in loads.values()]
    return columns | {
        "Design load, N": [load["force_N"] for load in loads.values()],
        "From": [assumptions(load) for load in loads.values()],
    }


def _timeline(landing: Landing) -> Chapter:
    start = landing.run.start_time
    moments: dict[float, list[str]] = {start: ["start"]}
    for name, event in landing["events"].items():
        if event["time_s"] >= start:  # earlier ones belong to an aircraft's flight
            moments.setdefault(event["time_s"], []).append(name)
    end = "end of the run" if landing.no_answer else "touchdown"
    moments.setdefault(landing.run.end_time, []).append(end)
    at = landing.run.at(list(moments))
    columns = {
        "Event": [", ".join(names) for names in moments.values()],
        "Time, s": list(moments),
        "Height, m": at["height"].round(6).tolist(),
        "Altitude, m": at["position[2]"].round(6).tolist(),
        "Airspeed, m/s": at["airspeed"].tolist(),
        "Sink rate, m/s": (-at["velocity[2]"]).round(6).tolist(),
    }
    caption = "Height is over the ground right below, and altitude above mean sea level."
    blocks: list[Chart | DataTable] = [DataTable("timeline", columns, caption)]
    if landing["events"]:
        size = 9.0, 1.1 + 0.4 * len(landing.descent.canopies)
        blocks.insert(0, Chart("timeline", partial(draw_timeline, landing), size=size))
    return Chapter("Timeline", blocks)
