"""The load to design for: the worse fill law times the overshoot factor, or the snatch if greater.

The laws agree while the vehicle hardly slows. Otherwise ``fill_time`` tends to give the higher
load and ``fill_distance`` the greater loss of height, and a design must bear both.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from phugoid.display import described
from phugoid.math import ByName, FloatArray, Numbers
from phugoid.paths import PathDict
from phugoid.recovery.canopy import Canopy, Law
from phugoid.recovery.flights import Flights
from phugoid.recovery.landings import Landing, Landings, one_sample
from phugoid.recovery.setup import DescentSetup

FILL_LAWS: tuple[Law, ...] = ("fill_distance", "fill_time")
# Times at which a filling is looked at, if the load is greatest at some later time.
_FILLING_POINTS = 200
_UNBREAKABLE = 1e29  # N
# Among the peaks of a canopy's stages. No stage has this name, which begins with a dot.
_SNATCH = ".snatch"


def _by_law(canopy: Canopy, law: Law) -> Canopy:
    if canopy.inflation.law == "instant" or not canopy.can_fill_by(law):
        return canopy
    # Unchecked, since the numbers of the other law stay, for samples to name.
    return canopy.model_copy(update={"inflation": canopy.inflation.model_copy(update={"law": law})})


def load_assumptions(canopy: Canopy) -> dict[str, Any]:
    """Return what a canopy's design load rests on, under the keys of a result."""
    laws = {_by_law(canopy, law).inflation.law for law in FILL_LAWS} | {canopy.inflation.law}
    return {
        "laws": sorted(laws),
        "overshoot_factor": canopy.overshoot,
        "overshoot_assumed": canopy.overshoot_factor is None,
    }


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
            borne = {law: self._peaks(law, x, canopy) for law, x in by_law.items()}
            for name in canopy.load_names():
                peaks = {f"{law}_N": np.where(failed, np.nan, x[name]) for law, x in borne.items()}
                force = canopy.overshoot * np.max(list(peaks.values()), axis=0)
                loads[name] = {"force_N": force, **peaks}
            if canopy.riser:  # it comes before the first stage, and has no overshoot
                snatch = np.max([each[_SNATCH] for each in borne.values()], axis=0)
                first = loads[canopy.load_names()[0]]
                first["snatch_N"] = np.where(failed, np.nan, snatch)
                first["force_N"] = np.maximum(first["force_N"], snatch)
        forces = [np.zeros(len(failed)), *(load["force_N"] for load in loads.values())]
        return {"design_load": loads, "design_load_N": np.max(forces, axis=0)}

    def _peaks(self, law: Law, landings: Landings, canopy: Canopy) -> dict[str, FloatArray]:
        """Return the peak of each stage of a canopy: where it tore, the one that it had to bear."""
        outputs = canopy._peak_outputs()
        if canopy.riser:
            outputs[_SNATCH] = f"{canopy.name}.snatch"
        peaks = {name: landings.runs.maximum(output).value for name, output in outputs.items()}
        if canopy.rated_load_N is None:
            return peaks
        torn = np.isfinite(landings["events"][f"{canopy.name}.torn"]["time_s"])
        if not torn.any():
            return peaks
        # The others keep their ratings, since this one may be the reserve that their tear opens.
        rating = {f"canopies.{canopy.name}.rated_load_N": np.full(len(torn), _UNBREAKABLE)}
        held = self.flights[law]({**landings._samples, **rating}).runs
        return {x: np.where(torn, held.maximum(outputs[x]).value, peaks[x]) for x in peaks}

    def __repr__(self) -> str:
        return described(self, laws=list(self.flights))


def design_load(descent: DescentSetup | Flights) -> dict[str, Any]:
    """Return the riser loads to design for in the nominal flight, with what was assumed.

    `Descent.assess` takes them over the scatter and every failure case, which can multiply them. A
    canopy that stays packed has none here.

    Parameters
    ----------
    descent
        A `Descent`, or its `Flights`.

    Returns
    -------
    dict
        ``design_load_N``, the greatest; and ``design_load`` with, for each canopy or stage that
        opened, ``force_N``, the peaks ``fill_distance_N`` and ``fill_time_N``, the ``laws`` that
        were flown, ``overshoot_factor`` and ``overshoot_assumed``. With a riser, the first stage
        also has ``snatch_N``, and its force is at least that. Without one, the snatch is left out.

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
        for name in canopy.load_names():
            if loads[name]["force_N"] == 0:
                del loads[name]
            else:
                loads[name] |= load_assumptions(canopy)
    return found


def opening_loads(landing: Landing) -> dict[str, dict[str, float]]:
    """Return each stage's greatest load while it fills, with its time. A later one may be more."""
    loads = {}
    run = landing.run
    events = landing["events"]
    for canopy in landing.descent.canopies:
        for name, (begin, end) in zip(canopy.load_names(), canopy.stage_events(), strict=True):
            peak = landing["peak_riser_load"][name]
            if not peak["force_N"] > 0:
                continue
            full = events.get(f"{canopy.name}.{end}", {"time_s": run.end_time})["time_s"]
            if peak["time_s"] <= full:
                loads[name] = dict(peak)
                continue
            times = np.linspace(events[f"{canopy.name}.{begin}"]["time_s"], full, _FILLING_POINTS)
            forces = run.at(times)[canopy._peak_outputs()[name]]
            loads[name] = {"force_N": float(forces.max()), "time_s": float(times[forces.argmax()])}
    return loads
