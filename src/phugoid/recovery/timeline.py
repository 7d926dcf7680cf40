"""What happened to each canopy in flight."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from phugoid.dispersion import Flag, Mask
from phugoid.engine import Run, Runs
from phugoid.math import FloatArray
from phugoid.recovery.canopy import Canopy
from phugoid.recovery.sequence import EVENT_RECORD
from phugoid.recovery.vehicle import RecoverySystem
from phugoid.world.triggers import NOT_YET

# Drag coefficients of bluff bodies start to rise at about this Mach number.
_INCOMPRESSIBLE = 0.6

EventRecords: TypeAlias = dict[str, dict[str, FloatArray]]
"""By event, an array for each of `EVENT_RECORD`; NaN where it did not happen."""


def event_records(canopies: Sequence[Canopy], runs: Runs) -> EventRecords:
    events: EventRecords = {}
    for canopy in canopies:
        tear = [f"{canopy.name}.torn"] if canopy.rated_load_N else []
        for name in [*canopy.events(), *tear]:
            if name in runs.final:
                record = runs.final[name].T
                happened = record[0] < NOT_YET
                columns = np.where(happened, record, np.nan)
                events[name] = dict(zip(EVENT_RECORD, columns, strict=True))
            elif not name.endswith(".cut_away"):  # no time can pass since the one before
                events[name] = next(reversed(events.values()))
    return events


def canopy_flags(
    canopies: Sequence[Canopy], events: EventRecords, landed: Mask
) -> dict[Flag, Mask]:
    """Find the landed flights in which a canopy did not do its work."""

    def happened(event: str) -> Mask:
        if event not in events:
            return np.zeros_like(landed)
        return np.asarray(np.isfinite(events[event]["time_s"]))

    flags = {}
    for canopy in canopies:
        name = canopy.name
        fired = happened(f"{name}.trigger")
        finished = happened(f"{name}.full") | happened(f"{name}.cut_away")
        never_fired = Flag(f"{name}.never_fired", f"canopy {name!r} never fired")
        not_full = Flag(f"{name}.not_full", f"canopy {name!r} was not full at touchdown")
        flags[never_fired] = landed & ~fired
        flags[not_full] = landed & fired & ~finished
        if canopy.riser:
            text = (
                f"the riser of canopy {name!r} never came taut: it needs more height, more "
                "ejection speed or a pack_cds_m2"
            )
            is_slack = happened(f"{name}.release") & ~happened(f"{name}.line_stretch") & ~finished
            flags[Flag(f"{name}.slack", text)] = landed & is_slack
        if f"{name}.torn" in events:
            torn = Flag(f"{name}.torn", f"canopy {name!r} tore off: its rated load was exceeded")
            flags[torn] = landed & happened(f"{name}.torn")
    return flags


def mach_warnings(system: RecoverySystem, run: Run, mach: FloatArray) -> list[str]:
    """Name each drag area that acts at a Mach number beyond what is known of it."""
    parts = [("the body", "body_drag_factor", system.body_drag_factor, system.body_cds_m2 > 0)]
    for canopy in system.canopies:
        is_open = run[f"{canopy.name}.open_fraction"] > 0
        parts.append((f"canopy {canopy.name!r}", "drag_factor", canopy.drag_factor, is_open))
    notes = []
    for part, key, table, acts in parts:
        known = table.mach[-1] if table and table.mach else 0.0
        reached = np.max(mach, where=acts, initial=0.0)
        if reached > max(known, _INCOMPRESSIBLE):
            notes.append(
                f"The drag area of {part} acts at Mach {reached:.2f}, and is not known to hold "
                f"there. Give a {key} by mach that reaches that far."
            )
    return notes
