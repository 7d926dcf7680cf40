"""What happened to each canopy in a block of flights."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from phugoid.dispersion import Flag, Mask
from phugoid.engine import Runs
from phugoid.math import FloatArray
from phugoid.recovery.canopy import Canopy
from phugoid.recovery.sequence import EVENT_RECORD, NOT_YET

EventRecords: TypeAlias = dict[str, dict[str, FloatArray]]
"""By event, an array for each of `EVENT_RECORD`; NaN where it did not happen."""


def event_records(canopies: Sequence[Canopy], runs: Runs) -> EventRecords:
    events: EventRecords = {}
    for canopy in canopies:
        for name in canopy.events():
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
    for name in (canopy.name for canopy in canopies):
        fired = happened(f"{name}.trigger")
        finished = happened(f"{name}.full") | happened(f"{name}.cut_away")
        never_fired = Flag(f"{name}.never_fired", f"canopy {name!r} never fired")
        not_full = Flag(f"{name}.not_full", f"canopy {name!r} was not full at touchdown")
        flags[never_fired] = landed & ~fired
        flags[not_full] = landed & fired & ~finished
    return flags
