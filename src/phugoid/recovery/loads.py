"""The load to design for: the worse of the two fill laws, times the overshoot factor.

The laws agree while the vehicle hardly slows. Otherwise ``fill_time`` tends to give the higher
load and ``fill_distance`` the greater loss of height, and a design must bear both.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from phugoid.display import described
from phugoid.math import ByName, Numbers
from phugoid.paths import PathDict
from phugoid.recovery.canopy import FLAT_CIRCULAR_OVERSHOOT, Canopy, Law
from phugoid.recovery.flights import Flights
from phugoid.recovery.landings import Landings, one_sample
from phugoid.recovery.setup import DescentSetup

FILL_LAWS: tuple[Law, ...] = ("fill_distance", "fill_time")


def _by_law(canopy: Canopy, law: Law) -> Canopy:
    if canopy.inflation.law == "instant" or not canopy.can_fill_by(law):
        return canopy
    # Unchecked, since the numbers of the other law stay, for samples to name.
    return canopy.model_copy(update={"inflation": canopy.inflation.changed(law=law)})


def _overshoot(canopy: Canopy) -> float:
    return canopy.overshoot_factor or FLAT_CIRCULAR_OVERSHOOT


class BothLaws:
    """The same flights under each fill law. A canopy that lacks a law's numbers keeps its own.

    Calling it with samples returns their `Landings` by law. A second argument, the landings under
    the descent's own laws, spares flying those again.

    Parameters
    ----------
    flights
        Of the descent as it is described.
    """

    def __init__(self, flights: Flights) -> None:
        self.descent = descent = flights.descent
        self.flights: dict[Law, Flights] = {}
        if any(canopy.inflation.law == "moiseev" for canopy in descent.canopies):
            self.flights["moiseev"] = flights  # so that no design load is below the simulated one
        for law in FILL_LAWS:
            canopies = [_by_law(canopy, law) for canopy in descent.canopies]
            if canopies == descent.canopies:
                self.flights[law] = flights
            else:
                self.flights[law] = flights.like(descent.model_copy(update={"canopies": canopies}))

    def __call__(
        self, samples: ByName[Numbers], nominal: Landings | None = None
    ) -> dict[Law, Landings]:
        by_law = {}
        for law, flights in self.flights.items():
            if nominal is not None and flights.descent is self.descent:
                by_law[law] = nominal
            else:
                by_law[law] = flights(samples)
        return by_law

    def design_loads(self, by_law: Mapping[Law, Landings]) -> dict[str, Any]:
        """Work out each sample's loads to design for.

        Parameters
        ----------
        by_law
            What calling this object returned.

        Returns
        -------
        dict
            Arrays in N: ``design_load`` by canopy and stage, and the greatest as ``design_load_N``.
        """
        loads = {}
        failed = np.any([landings.runs.failed for landings in by_law.values()], axis=0)
        for canopy in self.descent.canopies:
            for name in canopy.load_names():
                peaks = {}
                for law, landings in by_law.items():
                    peak = landings.runs.maximum(f"{name}.load").value
                    peaks[f"{law}_N"] = np.where(failed, np.nan, peak)
                force = _overshoot(canopy) * np.max(list(peaks.values()), axis=0)
                loads[name] = {"force_N": force, **peaks}
        forces = [np.zeros(len(failed)), *(load["force_N"] for load in loads.values())]
        return {"design_load": loads, "design_load_N": np.max(forces, axis=0)}

    def __repr__(self) -> str:
        return described(self, laws=list(self.flights))


def design_load(descent: DescentSetup | Flights) -> dict[str, Any]:
    """Return the riser loads to design for, with what was assumed.

    A canopy that stays packed has none here. `Descent.assess` finds a reserve's load from the
    failure cases that open it.

    Parameters
    ----------
    descent
        A `Descent`, or its `Flights`.

    Returns
    -------
    dict
        ``design_load_N``, the greatest; and ``design_load`` with, for each canopy or stage that
        opened, ``force_N``, the peaks ``fill_distance_N`` and ``fill_time_N``, the ``laws`` that
        were flown, ``overshoot_factor`` and ``overshoot_assumed``. Snatch load is not included.

    Examples
    --------
    A canopy that opens at once pulls ρ V² A / 2, which is 2450 N here:

    >>> from phugoid.recovery import AtTime, Canopy, Descent, Inflation
    >>> main = Canopy(name="main", cds_m2=10, trigger=AtTime(time_s=0),
    ...               inflation=Inflation(law="instant"), overshoot_factor=1.5)
    >>> descent = Descent(mass_kg=20, height_agl_m=1, airspeed_m_s=20, canopies=[main])
    >>> round(design_load(descent)["design_load.main.force_N"] / 1.5)
    2450
    """
    both = BothLaws(descent if isinstance(descent, Flights) else Flights(descent))
    landings = both({"mass_kg": [both.descent.mass_kg]})
    found = PathDict(one_sample(both.design_loads(landings), 0))
    loads = found["design_load"]
    for canopy in both.descent.canopies:
        laws = {x.descent.canopy(canopy.name).inflation.law for x in both.flights.values()}
        for name in canopy.load_names():
            if loads[name]["force_N"] == 0:
                del loads[name]
                continue
            loads[name]["laws"] = sorted(laws)
            loads[name]["overshoot_factor"] = _overshoot(canopy)
            loads[name]["overshoot_assumed"] = canopy.overshoot_factor is None
    return found
