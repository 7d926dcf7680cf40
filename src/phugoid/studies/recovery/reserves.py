"""Design loads of canopies that stay packed in the nominal flight."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from phugoid.recovery import design_load
from phugoid.studies.dispersion.failures import changed
from phugoid.studies.recovery.schema import RecoveryScenario


def reserve_loads(
    scenario: RecoveryScenario, values: Mapping[str, Any]
) -> tuple[dict[str, Any], list[str]]:
    """Return each stage's design load in its worst failure case, and notes on canopies with none.

    A reserve's load depends on the failure that it answers, so only the scenario can tell it.
    """
    packed = [
        x for x in scenario.canopies if values["design_load"].keys().isdisjoint(x.load_names())
    ]
    found: dict[str, list[Any]] = {name: [] for canopy in packed for name in canopy.load_names()}
    for case, flown in values.get("dispersion", {}).get("cases", {}).items():
        peaks = (flown["statistics"].get(f"peak_riser_load.{name}.force_N") for name in found)
        if any(peak and peak["maximum"] > 0 for peak in peaks):
            loads = design_load(changed(scenario, flown["changes"]).descent())["design_load"]
            for name in found.keys() & loads:
                found[name].append(loads[name] | {"case": case})
    worst = {k: x[np.argmax([load["force_N"] for load in x])] for k, x in found.items() if x}
    return worst, [
        f"Canopy {canopy.name!r} does not open, so it has no design load. If it is a reserve, add "
        "a case that opens it to dispersion.failures."
        for canopy in packed
        if worst.keys().isdisjoint(canopy.load_names())
    ]
