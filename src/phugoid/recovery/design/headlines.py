"""A design's answers in words."""

import math
from collections.abc import Mapping

from phugoid.display import Headline, format_amount, format_lat_lon, format_number, format_offset
from phugoid.recovery.design.search import Design
from phugoid.recovery.landings import Landing

# Reefing or a moved start changes the landing a little; more than this fraction must be said.
_NOTICEABLE = 0.01


def design_headlines(designs: Mapping[str, Design]) -> list[Headline]:
    """Return one headline for each answer."""
    writers = {"size": _size, "reefing": _reefing, "trigger": _trigger, "release": _release}
    return [writers[question](design) for question, design in designs.items()]


def _size(size: Design) -> Headline:
    note = f"drag area of {size['canopy']}"
    if "diameter_m" in size:
        coefficient = format_number(size["drag_coefficient"], 2)
        note += f"; {format_amount(size['diameter_m'], 'm')} across at a Cd of {coefficient}"
    return Headline("Canopy size", format_amount(size["cds_m2"], "m²"), note)


def _reefing(reefing: Design) -> Headline:
    note = f"design load {format_amount(reefing['design_load_N'], 'N')}"
    if reefing["area_fraction"] is None:
        return Headline("Reefing", "None needed", note)
    area = format_amount(100 * reefing["area_fraction"], "%")
    delay = format_amount(reefing["cutter_delay_s"], "s")
    note += f", against {format_amount(reefing['unreefed_design_load_N'], 'N')} unreefed"
    return Headline("Reefing", f"{area} for {delay}", note)


def _trigger(trigger: Design) -> Headline:
    note = f"over the ground, for {trigger['event']}; now {trigger['present_height_agl_m']:.0f} m"
    height = f"{math.ceil(trigger['height_agl_m'])} m"  # never rounded to the unsafe side
    return Headline("Lowest trigger height", height, note, "fail" if _too_low(trigger) else "")


def _release(release: Design) -> Headline:
    note = format_lat_lon(release.values) or f"to land at {format_offset(*release['target_en_m'])}"
    return Headline("Release point", format_offset(release["east_m"], release["north_m"]), note)


def _too_low(trigger: Design) -> bool:
    return bool(trigger["present_height_agl_m"] < trigger["height_agl_m"])


def design_notes(designs: Mapping[str, Design], landing: Landing) -> list[str]:
    """Say where the vehicle, as finally flown, falls short of an earlier answer."""
    found = []
    if "trigger" in designs and _too_low(designs["trigger"]):
        found.append("The scenario's trigger fires below the lowest safe height. Raise it.")
    if "size" in designs and not landing.no_answer:
        sized = designs["size"]["energy_total_J"]
        final = landing["touchdown"]["energy_total_J"]
        if final > (1 + _NOTICEABLE) * sized:
            found.append(
                f"The canopy was sized for an impact of {format_amount(sized, 'J')}, but with the "
                f"later answers built in it is {format_amount(final, 'J')}. Size it again from "
                "designed.json."
            )
    return found
