"""The extremes of a flight without a recovery, at the accepted risk over a dispersion."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from phugoid import paths
from phugoid.dispersion import Dispersion, Spread
from phugoid.math import FloatArray
from phugoid.operation.ends import EXTREMES

IMPACT_SPEED = "final.ground_speed_3d_m_s"


def shortfalls(values: Mapping[str, Any], nominal: Mapping[str, Any]) -> dict[str, FloatArray]:
    """Return how far each sample's least values lie below the nominal flight's, by path.

    A dispersion bounds a result from above, so these stand in for the least values.
    """
    return {f"shortfall.{x}": nominal["minimum"][x] - values["minimum"][x] for x in EXTREMES}


def flight_spreads(
    result: Dispersion, nominal: Mapping[str, Any], risk: float
) -> dict[str, Spread]:
    """Return the least and greatest values, and the speed of any impact, by their paths."""

    def highest(path: str) -> Spread:
        return Spread.of(result, path, risk, paths.get(nominal, path))

    def lowest(key: str) -> Spread:
        least = nominal["minimum"][key]
        below = Spread.of(result, f"shortfall.{key}", risk, 0.0)
        worst = None if below.worst is None else least - below.worst
        return replace(below, value=least - below.value, nominal=least, worst=worst)

    spreads = {}
    for key in EXTREMES:
        spreads[f"minimum.{key}"] = lowest(key)
        spreads[f"maximum.{key}"] = highest(f"maximum.{key}")
    if nominal["ended_by"] == "ground":
        del spreads["minimum.altitude_m"]
        return {IMPACT_SPEED: highest(IMPACT_SPEED)} | spreads
    return spreads
