"""A design's answers in words."""

import math
from collections.abc import Mapping
from typing import Any

from phugoid.display import Headline, format_amount, format_lat_lon, format_number, format_offset
from phugoid.recovery import Design

# Reefing or a moved start changes the landing a little; more than this share must be said.
_NOTICEABLE = 0.01


def headlines(designs: Mapping[str, Design]) -> list[Headline]:
    found = []
    if size := designs.get("size"):
        note = f"drag area of {size['canopy']}"
        if "diameter_m" in size.values:
            coefficient = format_number(size["drag_coefficient"], 2)
            note += f"; {format_amount(size['diameter_m'], 'm')} across at a Cd of {coefficient}"
        found.append(Headline("Canopy size", format_amount(size["cds_m2"], "m²"), note))
    if reefing := designs.get("reefing"):
        value, note = "None needed", f"design load {format_amount(reefing['design_load_N'], 'N')}"
        if reefing["area_fraction"] is not None:
            share, delay = 100 * reefing["area_fraction"], reefing["cutter_delay_s"]
            value = f"{format_amount(share, '%')} for {format_amount(delay, 's')}"
            note += f", against {format_amount(reefing['unreefed_design_load_N'], 'N')} unreefed"
        found.append(Headline("Reefing", value, note))
    if trigger := designs.get("trigger"):
        note = (
            f"over the ground, for {trigger['event']}; now {trigger['present_height_agl_m']:.0f} m"
        )
        height = f"{math.ceil(trigger['height_agl_m'])} m"  # never rounded to the unsafe side
        found.append(
            Headline("Lowest trigger height", height, note, "fail" if _too_low(trigger) else "")
        )
    if release := designs.get("release"):
        note = (
            format_lat_lon(release.values) or f"to land at {format_offset(*release['target_en_m'])}"
        )
        found.append(
            Headline("Release point", format_offset(release["east_m"], release["north_m"]), note)
        )
    return found


def _too_low(trigger: Design) -> bool:
    return bool(trigger["present_height_agl_m"] < trigger["height_agl_m"])


def notes(designs: Mapping[str, Design], flown: Mapping[str, Any]) -> list[str]:
    """Say where the vehicle, as finally flown, falls short of an earlier answer."""
    found = []
    if "trigger" in designs and _too_low(designs["trigger"]):
        found.append("The scenario's trigger fires below the lowest safe height. Raise it.")
    if "size" in designs and flown["touchdown"]:
        sized, final = designs["size"]["energy_total_J"], flown["touchdown"]["energy_total_J"]
        if final > (1 + _NOTICEABLE) * sized:
            found.append(
                f"The canopy was sized for an impact of {format_amount(sized, 'J')}, but with the later "
                f"answers built in it is {format_amount(final, 'J')}. Size it again from designed.json."
            )
    return found
