"""The report of a guidance study."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from phugoid.display import Chapter, Chart, DataTable, Headline, Report, Text, format_number
from phugoid.guidance import Approach, Regions
from phugoid.guidance.figures import (
    draw_histories,
    draw_paths,
    draw_regions,
    panels_size,
    shown_times,
)
from phugoid.studies.dispersion import Replayed, Scattered
from phugoid.studies.guidance.running import peak_in_words

_HISTORY_ROWS = 500


def guidance_report(
    approaches: Mapping[str, Approach],
    maps: Mapping[str, Regions],
    limit: float | None,
    scattered: Scattered | Replayed | None,
) -> Report:
    paths = Chart(
        "paths",
        lambda figure: draw_paths(figure, approaches),
        "Thin lines are the line of sight at equal times; dots are the starts.",
        panels_size(len(approaches)),
    )
    histories = Chart(
        "histories",
        lambda figure: draw_histories(figure, approaches, limit),
        "The aspect is 0 when the target flies at the pursuer. The load factor is the lateral one; "
        "brief peaks may run off the scale.",
        (9.0, 5.6),
    )
    missed = [Text(f"{_name(x)}: {y.reason}") for x, y in approaches.items() if not y.meeting]
    sections = [
        Chapter("Paths", [_table(approaches), *missed, paths]),
        Chapter("Along the way", [histories]),
    ]
    data = {f"history-{method}": _history(approach) for method, approach in approaches.items()}
    if maps:
        run = next(iter(approaches.values())).run
        start = run["range"][0], run["aspect"][0]
        caption = "Starts around the target, which flies to the right. The ring is this scenario's."
        size = panels_size(len(maps))
        chart = Chart("regions", lambda figure: draw_regions(figure, maps, start), caption, size)
        sections.append(Chapter("From where it works", [chart]))
        data |= {f"regions-{method}": _starts(regions) for method, regions in maps.items()}
    headlines = [_headline(method, approach, limit) for method, approach in approaches.items()]
    if len(approaches) == 1 and (meeting := next(iter(approaches.values())).meeting):
        place = ", ".join(map(format_number, meeting.position))
        headlines.append(Headline("Meeting point", f"{place} m", "x, y"))
    if scattered is None:
        return Report(_lead(approaches), headlines, sections, data)
    headlines += scattered.headlines()
    sections += scattered.sections()
    return Report(_lead(approaches), headlines, sections, data, scattered.exports())


def _name(method: str) -> str:
    return method.replace("_", " ").capitalize()


def _lead(approaches: Mapping[str, Approach]) -> str:
    times = {method: x.meeting.time for method, x in approaches.items() if x.meeting}
    if len(approaches) == 1 or not times:
        return next(iter(approaches.values())).reason if times else ""
    soonest = min(times, key=times.__getitem__)
    gentlest = min(times, key=lambda method: approaches[method].peak_load.value)
    return f"Soonest to meet: {_name(soonest).lower()}. Least load: {_name(gentlest).lower()}."


def _headline(method: str, approach: Approach, limit: float | None) -> Headline:
    peak = approach.peak_load.value
    if not approach.meeting:
        words = "No meeting" if approach.outcome == "no_meeting" else "Cannot be followed"
        note = f"least range {format_number(approach.least_range.value)} m"
        return Headline(_name(method), words, note, "fail")
    time, note = f"{format_number(approach.meeting.time)} s", peak_in_words(approach)
    if limit is None:
        return Headline(_name(method), time, note)
    return Headline(
        _name(method), time, f"{note}; limit {limit:g}", "pass" if peak <= limit else "fail"
    )


def _table(approaches: Mapping[str, Approach]) -> DataTable:
    meetings = [approach.meeting for approach in approaches.values()]
    columns: dict[str, list[Any]] = {
        "Rule": list(map(_name, approaches)),
        "Time, s": [x and x.time for x in meetings],
        "x, m": [x and x.position[0] for x in meetings],
        "y, m": [x and x.position[1] for x in meetings],
        "Aspect, deg": [x and math.degrees(x.aspect) for x in meetings],
        "Closing, m/s": [x and x.closing_speed for x in meetings],
        "Last load": [x and x.load_factor for x in meetings],
        "Peak load": [approach.peak_load.value for approach in approaches.values()],
    }
    return DataTable(
        "meetings", columns, "Limits at zero range. ∞ is a load that grows without bound."
    )


def _history(approach: Approach) -> dict[str, Any]:
    history = approach.run.at(np.unique(np.linspace(0, shown_times(approach)[-1], _HISTORY_ROWS)))
    columns = {"time_s": history.time}
    for prefix in ("", "target_"):
        columns[f"{prefix}x_m"], columns[f"{prefix}y_m"] = history[f"{prefix}position"].T
    columns |= {f"{name}_deg": np.degrees(history[name]) for name in ("heading", "aspect", "lead")}
    return columns | {
        "range_m": history["range"],
        "sight_rate_deg_s": np.degrees(history["sight_rate"]),
        "curvature_per_m": history["curvature"],
        "load_factor": history["load_factor"],
    }


def _starts(regions: Regions) -> dict[str, Any]:
    ranges, aspects = np.meshgrid(regions.ranges, np.degrees(regions.aspects), indexing="ij")
    grids = {
        "range_m": ranges,
        "aspect_deg": aspects,
        "outcome": regions.outcome,
        "meeting_time_s": regions.meeting_time,
        "first_load_factor": regions.first_load,
        "peak_load_factor": regions.peak_load,
    }
    return {name: grid.ravel() for name, grid in grids.items()}
