"""The loads to design for, over the scatter and every declared case.

Hardware must bear each failure that its owner declares, however rare. So a load is the greater of
that at the accepted risk over all flights, and that which each case on its own stays below.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from phugoid.dispersion import (
    NORMAL,
    RELATIVE_PRECISION,
    Dispersion,
    Execution,
    Limit,
    Spread,
    Summary,
    plan_dispersion,
    values_by_case,
    worst_case_of,
)
from phugoid.recovery.loads import FILL_LAWS, load_assumptions
from phugoid.recovery.recoverable import Recoverable
from phugoid.recovery.vehicle import RecoverySystem

# Flying every sample under the other fill law would double a dispersion's time. The loads take
# only the first samples: at least so many,
_LEAST_SAMPLES = 4096
# and enough for so many to lie beyond the accepted risk.
_SAMPLES_BEYOND = 20


def scattered_design_loads(
    nominal: Recoverable[Any],
    nominal_loads: dict[str, Any],
    summary: Summary,
    risk: float,
    execution: Execution,
) -> tuple[Spread, dict[str, Any]]:
    """Return the greatest load to design for, and the keys of a result that tell of all loads.

    ``nominal_loads`` is what `design_load` gives for the nominal flight.
    """
    path = f"{nominal.prefix}design_load_N"
    result = summary.result
    if path not in result.plan.rows:
        result = _under_both_laws(nominal, summary, path, risk, execution)

    greatest = _over_every_case(result, path, risk, nominal_loads["design_load_N"])
    if result is not summary.result:
        greatest = replace(greatest, needs_a_limit=bool(summary.result.rare_flights))
    systems = {name: nominal.system_in(x) for name, x in summary.planned.variants.items()}
    names = [
        name for x in systems.values() for canopy in x.canopies for name in canopy.load_names()
    ]
    planned: dict[str, Any] = {}
    reserves: dict[str, Any] = {}
    for name in dict.fromkeys(names):
        load = _of_one_stage(result, f"{nominal.prefix}design_load.{name}", risk)
        if len(set(names)) == 1 and not greatest.samples_needed and load.pop("is_worst_seen", None):
            load["force_N"] = greatest.value  # which rare-event sampling has shown
        if load["force_N"] > 0:
            load |= load_assumptions(systems[load["case"]].canopy(name.partition(".")[0]))
            (planned if name in nominal_loads["design_load"] else reserves)[name] = load
    weakest = _least_ratings(nominal.prefix, systems, summary, risk)
    return greatest, ({"least_rating_N": weakest} if weakest else {}) | {
        "design_load": planned,
        "reserve_design_load": reserves,
        "design_load_N": greatest.value,
        "design_load_case": greatest.worst_case or NORMAL,
        "design_load_without_failures_N": _in_case(result, NORMAL).bound(path, risk).value,
    }


def _least_ratings(
    prefix: str, systems: Mapping[str, RecoverySystem], summary: Summary, risk: float
) -> dict[str, float]:
    """Return, by path, each rating that scatter or a case puts below its nominal value.

    A case with a lower rated load does not count: that is how a tear is declared, and it is flown.
    """
    marginals = summary.result.plan.draws.marginals
    least = {}
    for canopy in systems[NORMAL].canopies:
        cases = [x for each in systems.values() for x in each.canopies if x.name == canopy.name]
        for key, nominal in canopy._ratings().items():
            path = f"canopies.{canopy.name}.{key}"
            ratings = [nominal]
            if key != "rated_load_N":
                ratings += [case._ratings().get(key, nominal) for case in cases]
            if prefix + path in marginals:
                ratings.append(float(marginals[prefix + path].values(np.array([risk]))[0]))
            if min(ratings) < nominal:
                least[path] = min(ratings)
    return least


def _under_both_laws(
    nominal: Recoverable[Any], summary: Summary, path: str, risk: float, execution: Execution
) -> Dispersion:
    enough = max(_LEAST_SAMPLES, math.ceil(_SAMPLES_BEYOND / risk))
    draws = summary.result.plan.draws
    plain = {
        "samples": min(enough, draws.samples),
        "sampling": draws.sampling,
        "precision": None,
        "relative_precision": RELATIVE_PRECISION,
    }
    settings = summary.settings.model_copy(update=plain)
    planned = plan_dispersion(nominal, settings, {"design_load_N": Limit(path)})
    return planned.run(Execution(execution.workers, execution.executor))


def _in_case(result: Dispersion, case: str) -> Dispersion:
    return result.cases[case] if len(result.case_counts) > 1 else result


def _over_every_case(result: Dispersion, path: str, risk: float, nominal: float) -> Spread:
    spread = Spread.of(result, path, risk, nominal)
    return replace(spread, value=max(spread.value, spread.worst or 0.0))


def _of_one_stage(result: Dispersion, path: str, risk: float) -> dict[str, Any]:
    force = f"{path}.force_N"
    # A case may have other canopies than the rest, which then lack this load.
    cases = result.plan.cases
    having = [x.name for x, own in zip(cases, result.plan.nominals, strict=True) if force in own]
    by_case = {k: x for k, x in values_by_case(result, force, risk).items() if k in having}
    case = worst_case_of(by_case) or NORMAL
    forces = list(by_case.values())
    overall = result.bound(force, risk) if len(having) == len(cases) else None
    forces += [overall.value] if overall else []
    load: dict[str, Any] = {"force_N": max(forces), "case": case}
    if overall and overall.samples_needed:
        load["is_worst_seen"] = True
    for key in (*(f"{law}_N" for law in FILL_LAWS), "snatch_N"):
        if f"{path}.{key}" in result.plan.nominals[[x.name for x in cases].index(case)]:
            load[key] = _in_case(result, case).bound(f"{path}.{key}", risk).value
    return load
