"""The report of a guidance study, and its lines at the terminal."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from phugoid.dispersion import Scatter, further_chapters
from phugoid.display import Chapter, Chart, DataTable, Headline, Report, Text, format_number
from phugoid.guidance import (
    Approach,
    Meeting,
    Outcome,
    Regions,
    draw_histories,
    draw_paths,
    draw_regions,
    panels_size,
    shown_times,
)
from phugoid.math import FloatArray
from phugoid.studies.common.dispersion import exports_of
from phugoid.studies.guidance.schema import GuidanceScenario

_HISTORY_ROWS = 500
_MEETING_HEADINGS = ("Time, s", "x, m", "y, m", "Aspect, deg", "Closing, m/s", "Last load")


def make_report(
    scenario: GuidanceScenario,
    approaches: Mapping[str, Approach],
    maps: Mapping[str, Regions],
    scattered: Scatter | None,
) -> Report:
    load_limit = scenario.load_limit
    first = next(iter(approaches.values()))
    headlines = [_headline(method, approach, load_limit) for method, approach in approaches.items()]
    if len(approaches) == 1 and first.meeting:
        place = ", ".join(map(format_number, first.meeting.position))
        headlines.append(Headline("Meeting point", f"{place} m", "x, y"))

    chapters = [_paths_chapter(approaches), _histories_chapter(approaches, load_limit)]
    if maps:
        chapters.append(_regions_chapter(maps, first))

    data = {f"history-{method}": _history(approach) for method, approach in approaches.items()}
    data |= {f"regions-{method}": _starts(regions) for method, regions in maps.items()}
    if scattered:
        headlines += scattered.headlines()
    chapters += further_chapters(scattered)
    exports = exports_of(scenario, scenario.dispersion, scattered)
    return Report(_lead(approaches), headlines, chapters, data, exports)


def summary_line(approach: Approach) -> str:
    """Say in a line how an approach ends."""
    if approach.meeting is None:
        return approach.reason
    time = format_number(approach.meeting.time)
    x, y = map(format_number, approach.meeting.position)
    return f"meeting after {time} s at ({x}, {y}) m; {_peak_load_text(approach)}"


def _peak_load_text(approach: Approach) -> str:
    if math.isinf(approach.peak_load.value):
        return "unbounded load factor"
    return f"peak load factor {format_number(approach.peak_load.value, 3)}"


def _label(method: str) -> str:
    return method.replace("_", " ").capitalize()


def _lead(approaches: Mapping[str, Approach]) -> str:
    times = {method: x.meeting.time for method, x in approaches.items() if x.meeting}
    if not times:
        return ""
    if len(approaches) == 1:
        return next(iter(approaches.values())).reason
    soonest = min(times, key=lambda method: times[method])
    gentlest = min(times, key=lambda method: approaches[method].peak_load.value)
    return f"Soonest to meet: {_label(soonest).lower()}. Least load: {_label(gentlest).lower()}."


def _headline(method: str, approach: Approach, load_limit: float | None) -> Headline:
    label = _label(method)
    if approach.meeting is None:
        text = "No meeting" if approach.outcome == Outcome.NO_MEETING else "Cannot be followed"
        note = f"least range {format_number(approach.least_range.value)} m"
        return Headline(label, text, note, "fail")
    time = f"{format_number(approach.meeting.time)} s"
    note = _peak_load_text(approach)
    if load_limit is None:
        return Headline(label, time, note)
    is_within = approach.peak_load.value <= load_limit
    return Headline(label, time, f"{note}; limit {load_limit:g}", "pass" if is_within else "fail")


def _paths_chapter(approaches: Mapping[str, Approach]) -> Chapter:
    reasons = [
        Text(f"{_label(method)}: {approach.reason}")
        for method, approach in approaches.items()
        if approach.meeting is None
    ]
    chart = Chart(
        "paths",
        partial(draw_paths, approaches=approaches),
        "Thin lines are the line of sight at equal times; dots are the starts.",
        panels_size(len(approaches)),
    )
    return Chapter("Paths", [_meetings_table(approaches), *reasons, chart])


def _histories_chapter(approaches: Mapping[str, Approach], load_limit: float | None) -> Chapter:
    chart = Chart(
        "histories",
        partial(draw_histories, approaches=approaches, load_limit=load_limit),
        "The aspect is 0 when the target flies at the pursuer. The load factor is the lateral one; "
        "brief peaks may run off the scale.",
        (9.0, 5.6),
    )
    return Chapter("Along the way", [chart])


def _regions_chapter(maps: Mapping[str, Regions], approach: Approach) -> Chapter:
    start = (approach.run["range"][0], approach.run["aspect"][0])
    chart = Chart(
        "regions",
        partial(draw_regions, maps=maps, start=start),
        "Starts around the target, which flies to the right. The ring is this scenario's.",
        panels_size(len(maps)),
    )
    return Chapter("From where it works", [chart])


def _meetings_table(approaches: Mapping[str, Approach]) -> DataTable:
    rows = [_meeting_cells(approach.meeting) for approach in approaches.values()]
    columns: dict[str, list[Any]] = {"Rule": [_label(method) for method in approaches]}
    for index, heading in enumerate(_MEETING_HEADINGS):
        columns[heading] = [row[index] for row in rows]
    columns["Peak load"] = [approach.peak_load.value for approach in approaches.values()]
    caption = "Limits at zero range. ∞ is a load that grows without bound."
    return DataTable("meetings", columns, caption)


def _meeting_cells(meeting: Meeting[float] | None) -> list[float | None]:
    """Return what goes under each of `_MEETING_HEADINGS`."""
    if meeting is None:
        return [None] * len(_MEETING_HEADINGS)
    x, y = meeting.position
    aspect_deg = math.degrees(meeting.aspect)
    return [meeting.time, x, y, aspect_deg, meeting.closing_speed, meeting.load_factor]


def _history(approach: Approach) -> dict[str, FloatArray]:
    times = np.unique(np.linspace(0, shown_times(approach)[-1], _HISTORY_ROWS))
    history = approach.run.at(times)
    return {
        "time_s": times,
        "x_m": history["position"][:, 0],
        "y_m": history["position"][:, 1],
        "target_x_m": history["target_position"][:, 0],
        "target_y_m": history["target_position"][:, 1],
        "heading_deg": np.degrees(history["heading"]),
        "aspect_deg": np.degrees(history["aspect"]),
        "lead_deg": np.degrees(history["lead"]),
        "range_m": history["range"],
        "sight_rate_deg_s": np.degrees(history["sight_rate"]),
        "curvature_per_m": history["curvature"],
        "load_factor": history["load_factor"],
    }


def _starts(regions: Regions) -> dict[str, Any]:
    ranges, aspects_deg = np.meshgrid(regions.ranges, np.degrees(regions.aspects), indexing="ij")
    return {
        "range_m": ranges.ravel(),
        "aspect_deg": aspects_deg.ravel(),
        "outcome": regions.outcome.ravel(),
        "meeting_time_s": regions.meeting_time.ravel(),
        "first_load_factor": regions.first_load.ravel(),
        "peak_load_factor": regions.peak_load.ravel(),
    }
