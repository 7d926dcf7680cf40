"""The load to design for: the worse of the two fill laws, times the overshoot factor.

The laws agree while the vehicle hardly slows. Otherwise ``fill_time`` tends to give the higher
load and ``fill_distance`` the greater loss of height, and a design must bear both.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from phugoid.display import described
from phugoid.math import Value
from phugoid.recovery.canopy import FLAT_CIRCULAR_OVERSHOOT, Canopy, Law
from phugoid.recovery.descent import Descent
from phugoid.recovery.flights import Flights, Landings, pick

FILL_LAWS: tuple[Law, ...] = ("fill_distance", "fill_time")


def _by_law(canopy: Canopy, law: Law) -> Canopy:
    if canopy.inflation.law == "instant" or not canopy.can_fill_by(law):
        return canopy
    # Unchecked, since the numbers of the other law stay, for samples to name.
    return canopy.model_copy(update={"inflation": canopy.inflation.changed(law=law)})


class BothLaws:
    """The same flights under each fill law. A canopy that lacks a law's numbers keeps its own."""

    def __init__(self, flights: Flights) -> None:
        self.descent = descent = flights.descent
        self.flights: dict[Law, Flights] = {}
        if any(canopy.inflation.law == "moiseev" for canopy in descent.canopies):
            self.flights["moiseev"] = flights  # so that no design load is below the simulated one
        for law in FILL_LAWS:
            canopies = [_by_law(canopy, law) for canopy in descent.canopies]
            variant = descent.model_copy(update={"canopies": canopies})
            self.flights[law] = flights if canopies == descent.canopies else flights.like(variant)

    def __call__(
        self, samples: Mapping[str, Value], flown: Landings | None = None
    ) -> dict[Law, Landings]:
        """Fly samples. ``flown`` is what the descent's own laws gave, if that is known."""
        return {
            law: flown if flown and flights.descent is self.descent else flights(samples)
            for law, flights in self.flights.items()
        }

    def design_loads(self, flown: Mapping[Law, Landings]) -> dict[str, Any]:
        """Return ``design_load`` by canopy and stage, and the greatest as ``design_load_N``."""
        loads = {}
        failed = np.any([landings.runs.failed for landings in flown.values()], axis=0)
        for canopy in self.descent.canopies:
            factor = canopy.overshoot_factor or FLAT_CIRCULAR_OVERSHOOT
            for name in canopy.load_names():
                peaks = {
                    f"{law}_N": np.where(failed, np.nan, x.runs.maximum(f"{name}.load").value)
                    for law, x in flown.items()
                }
                loads[name] = {"force_N": factor * np.max(list(peaks.values()), axis=0), **peaks}
        forces = [np.zeros(len(failed)), *(load["force_N"] for load in loads.values())]
        return {"design_load": loads, "design_load_N": np.max(forces, axis=0)}

    def __repr__(self) -> str:
        return described(self, laws=list(self.flights))


def design_load(descent: Descent | Flights) -> dict[str, Any]:
    """Return the riser loads to design for, with what was assumed.

    Returns
    -------
    dict
        ``design_load_N``, the greatest; and ``design_load`` with, for each canopy or stage that
        opened, ``force_N``, the peaks ``fill_distance_N`` and ``fill_time_N``, the ``laws`` that
        were flown, ``overshoot_factor`` and ``overshoot_assumed``. Snatch load is not included.
    """
    both = BothLaws(descent if isinstance(descent, Flights) else Flights(descent))
    found: dict[str, Any] = pick(both.design_loads(both({"mass_kg": [both.descent.mass_kg]})), 0)
    for canopy in both.descent.canopies:
        for name in canopy.load_names():
            found["design_load"][name] |= {
                "laws": sorted(
                    {x.descent.canopy(canopy.name).inflation.law for x in both.flights.values()}
                ),
                "overshoot_factor": canopy.overshoot_factor or FLAT_CIRCULAR_OVERSHOOT,
                "overshoot_assumed": canopy.overshoot_factor is None,
            }
            if found["design_load"][name]["force_N"] == 0:
                del found["design_load"][name]
    return found
