"""Design loads of canopies that stay packed in the nominal flight.

A reserve's load depends on the failure that it answers, so only the failure cases can tell it.
"""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from phugoid.dispersion import Dispersion, Summary
from phugoid.recovery.canopy import Canopy
from phugoid.recovery.loads import design_load
from phugoid.recovery.recoverable import Recoverable


def packed_canopies(canopies: Collection[Canopy], loads: Mapping[str, Any]) -> list[Canopy]:
    """Return the canopies of which no stage is among the loads."""
    return [canopy for canopy in canopies if loads.keys().isdisjoint(canopy.load_names())]


def reserve_loads(
    nominal: Recoverable[Any], packed: Collection[Canopy], summary: Summary
) -> dict[str, dict[str, Any]]:
    """Return the design load of each stage of the packed canopies, in its worst failure case."""
    by_stage: dict[str, list[dict[str, Any]]] = {
        name: [] for canopy in packed for name in canopy.load_names()
    }
    for case in summary.values["cases"]:
        alone = summary.result.cases[case]
        if any(_ever_pulls(alone, f"{nominal.prefix}peak_riser_load.{x}") for x in by_stage):
            descent = nominal.descent_in(summary.planned.variants[case])
            for name, load in design_load(descent)["design_load"].items():
                if name in by_stage:
                    by_stage[name].append(load | {"case": case})
    return {
        name: loads[np.argmax([load["force_N"] for load in loads])]
        for name, loads in by_stage.items()
        if loads
    }


def _ever_pulls(case: Dispersion, load_path: str) -> bool:
    statistics = case.statistics.get(f"{load_path}.force_N")
    return statistics is not None and statistics.maximum > 0
