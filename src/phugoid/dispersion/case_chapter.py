"""The chapter on failure cases: where each lands, its worst values, and the limits it breaks."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from phugoid import paths
from phugoid.dispersion import charts, wording
from phugoid.dispersion.landing_map import MAP_SIZE
from phugoid.dispersion.summary import USUAL_LEVEL, Summary
from phugoid.dispersion.wording import WordedNumber, table_of
from phugoid.display import Chart, DataTable, Text, format_percent


def case_blocks(summary: Summary) -> list[Text | DataTable | Chart]:
    """Return the chapter's blocks; none without failure cases."""
    cases = summary.values["cases"]
    if not cases:
        return []
    notes = [
        "Here each case stands alone. Everywhere else, its samples weigh as much together as its "
        "probability says."
    ]
    for name, case in cases.items():
        if changes := ", ".join(f"{path} = {x}" for path, x in paths.leaves(case["changes"])):
            notes.append(f"“{name}” sets {changes}.")
    blocks: list[Text | DataTable | Chart] = [Text(" ".join(notes))]
    caption = ""
    if summary.site.landing:
        caption = (
            "As many dots for a rare case as for a common one. An outline holds all its landings."
        )
        blocks.append(Chart("failure-map", partial(charts.draw_cases, summary), caption, MAP_SIZE))
        caption = "East and north are those of the mean landing, and the radius is around it."
    rows = [_case_row(summary, name, case) for name, case in cases.items()]
    blocks.append(table_of("failure-cases", rows, caption))
    labels = summary.key_results
    if labels:
        rows = [_worst_row(name, case, labels) for name, case in cases.items()]
        caption = "The worst value among each case's samples."
        blocks.append(table_of("failure-worst", rows, caption))
    if summary.result.limits:
        rows = [_limits_row(summary, name) for name in cases]
        caption = "The probability of breaking each limit, once the case has occurred."
        blocks.append(table_of("failure-limits", rows, caption))
    return blocks


def _case_row(summary: Summary, name: str, case: Mapping[str, Any]) -> dict[str, Any]:
    row = {
        "Case": name,
        "Probability": WordedNumber(case["probability"], format_percent(case["probability"])),
        "Samples": wording.count_cell(case["samples"]),
        "No result": wording.count_cell(case["failed"]),
    }
    if summary.site.landing:
        headings = {
            "east_m": "East, m",
            "north_m": "North, m",
            "radius_m": f"{format_percent(USUAL_LEVEL)} radius, m",
            "farthest_m": "Farthest from the start, m",
        }
        landing = case["landing"] or {}
        row |= {heading: wording.length_cell(landing.get(key)) for key, heading in headings.items()}
    return row


def _worst_row(name: str, case: Mapping[str, Any], labels: Mapping[str, str]) -> dict[str, Any]:
    row: dict[str, Any] = {"Case": name}
    for path, label in labels.items():
        heading = f"{label}, {wording.unit_of(path)}".rstrip(", ")
        row[heading] = wording.rounded_cell(case["statistics"][path]["maximum"])
    return row


def _limits_row(summary: Summary, name: str) -> dict[str, Any]:
    row: dict[str, Any] = {"Case": name}
    for key, broken in summary.result.cases[name].limits.items():
        row[f"Breaks {wording.limit_label(key)}"] = WordedNumber(
            broken.estimate, wording.estimate(broken)
        )
    return row
