"""What a small risk rests on, where that could change the decision."""

from collections.abc import Mapping
from typing import Any

from phugoid.dispersion import Summary
from phugoid.display import format_percent
from phugoid.operation.risk.scene import Scene

# A year has 8760 hours, and neighbours are alike. Below this risk per failure, it is no tail.
_THINNEST_TAIL = 1e-4
# The records that are named carry a limit's risk if they hold this share of it.
_MOST_OF_IT = 0.5


def tail_notes(values: Mapping[str, Any], summary: Summary, scene: Scene) -> list[str]:
    """Return sentences on risks that are beyond what the weather records can show."""
    if not scene.days:
        return []
    notes = []
    accepted = [*summary.risks.values(), values.get("buffer_m", {}).get("accepted_per_failure", 1)]
    error = summary.settings.wind_error
    if min(accepted) <= _THINNEST_TAIL and not (error and error.sd_m_s):
        notes.append(
            f"There is no wind error, so no wind is worse than the worst of {len(scene.days)} "
            f"records. They cannot show a risk of {format_percent(min(accepted))} per failure: "
            "real ones will be far higher. Give dispersion.wind_error."
        )
    for name, judged in values["limits"].items():
        records = judged.get("records", [])
        share = sum(each["share"] for each in records)
        if share >= _MOST_OF_IT and len(records) < values["weather"]["flyable"]:
            named = "; ".join(each["record"] for each in records)
            notes.append(
                f"{100 * share:.0f} % of the risk of the limit {name} comes from the records of "
                f"{named}. Other records may differ much: give more of them, or a lower wind limit."
            )
    return notes
