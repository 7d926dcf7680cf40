"""How often each limit of an operation is broken, and by which cases, legs and days."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phugoid.dispersion import Summary
from phugoid.math import FloatArray
from phugoid.operation.risk.rates import Rates
from phugoid.operation.risk.scene import RECORD, Scene
from phugoid.operation.risk.weather import Days

WAYPOINT = "operation.waypoint"
_NAMED_RECORDS = 5


def limit_values(summary: Summary, name: str, scene: Scene, rates: Rates) -> dict[str, Any]:
    """Return what a result says of one limit."""
    broken = summary.result.limits[name]
    judged = summary.values["limits"][name]
    flights = summary.result.breaking(name)
    found = rates.of_a_chance(broken.estimate, broken.low, broken.high) | {
        "accepted_per_failure": summary.risks[name],
        "accepted_per_h": rates.hourly(summary.risks[name]),
        "verdict": judged["verdict"],
        "passed": judged["passed"],
        "by_case": _shares(np.asarray(flights.cases), flights.weights),
        "likeliest": judged.get("likeliest"),
    }
    return found | by_leg_and_day(flights.values, flights.weights, scene)


def by_leg_and_day(
    values: Mapping[str, FloatArray], weights: FloatArray, scene: Scene
) -> dict[str, Any]:
    """Return shares of a risk. A flight without a result has no leg and no day, and is in none."""
    found: dict[str, Any] = {}
    if scene.setup.operation.route:
        found["by_leg"] = _shares(values[WAYPOINT], weights)
    if scene.days:
        found |= _by_day(scene.days, values[RECORD], weights)
    return found


def _shares(groups: NDArray[Any], weights: FloatArray) -> dict[str, float]:
    """Return each group's share of the weight, the greatest first. NaN is no group."""
    names, group = np.unique(groups, return_inverse=True)
    shares = np.bincount(group, weights, len(names)) / (weights.sum() or 1.0)
    found = {}
    for position in np.argsort(-shares, kind="stable"):
        name = names[position]
        if isinstance(name, str) or np.isfinite(name):
            found[str(name if isinstance(name, str) else int(name))] = float(shares[position])
    return found


def _by_day(days: Days, records: FloatArray, weights: FloatArray) -> dict[str, Any]:
    found: dict[str, Any] = {}
    if (months := days.records.months) is not None:
        month = np.where(np.isnan(records), np.nan, months[np.nan_to_num(records).astype(int)])
        found["by_month"] = _shares(month, weights)
    by_record = _shares(records, weights)
    found["records"] = [
        {
            "record": days.records.label(int(record)),
            "wind_m_s": days.speed[int(record)],
            "from_deg": days.from_deg[int(record)],
            "share": share,
        }
        for record, share in list(by_record.items())[:_NAMED_RECORDS]
    ]
    return found


def any_of(summary: Summary, names: Collection[str], rates: Rates) -> dict[str, Any]:
    """Return how often at least one of some limits is broken. Each flight counts only once."""
    result = summary.result
    estimate = 0.0
    earlier: list[str] = []
    for name in names:
        flights = result.breaking(name)
        is_first = np.ones(len(flights.weights), bool)
        for other in earlier:
            is_first &= result.plan.limits[other].met(flights.values)
        estimate += float(flights.weights[is_first].sum())
        earlier.append(name)
    low = max(result.limits[name].low for name in names)
    high = min(sum(result.limits[name].high for name in names), 1.0)
    return rates.of_a_chance(max(estimate, low), low, high)
