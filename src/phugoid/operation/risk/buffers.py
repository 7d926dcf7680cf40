"""The buffer that the landings need at each risk, and the areas that it gives on the map."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from phugoid.dispersion import Dispersion
from phugoid.operation.risk.rates import Rates
from phugoid.operation.risk.subject import BEYOND

if TYPE_CHECKING:
    from shapely import Geometry

# Round corners have so many edges in a quarter turn.
_QUARTER_EDGES = 16
# A line is simplified by this fraction of a distance before it is widened by that.
_SIMPLER = 1e-3


def buffer_risks(accepted: float) -> list[float]:
    """Return the risks per failure at which the buffer is given: each power of ten, and this."""
    powers = [float(f"1e-{power}") for power in range(1, math.ceil(-math.log10(accepted)))]
    return [*(x for x in powers if not math.isclose(x, accepted)), accepted]


def buffer_values(
    result: Dispersion, risks: Sequence[float], rates: Rates, contingency: float
) -> dict[str, Any]:
    """Return the keys of a result. The last risk is the accepted one."""
    bounds = {risk: result.bound(BEYOND, risk) for risk in risks}
    reaches = {
        risk: None if x.risk > risk or math.isinf(x.value) else x.value
        for risk, x in bounds.items()
    }
    widths = {risk: None if x is None else max(x - contingency, 0.0) for risk, x in reaches.items()}
    return {
        "operational_volume_m": contingency,
        "reach_m": reaches[risks[-1]],
        "buffer_m": {
            "at_accepted_risk": widths[risks[-1]],
            "samples_needed": bounds[risks[-1]].samples_needed,
            "accepted_per_failure": risks[-1],
            "accepted_per_h": rates.hourly(risks[-1]),
            "by_risk_per_failure": {f"{risk:g}": x for risk, x in widths.items()},
            "by_risk_per_h": {f"{rates.hourly(risk):g}": x for risk, x in widths.items()},
        },
    }


def widened(shape: Geometry, distance: float) -> Geometry:
    """Return an area that holds all within a distance of a shape, and a thousandth more."""
    if distance <= 0:
        return shape
    slack = _SIMPLER * distance
    # The edges of a round corner are chords, which cut inside the circle.
    radius = (distance + slack) / math.cos(math.pi / (4 * _QUARTER_EDGES))
    return shape.simplify(slack).buffer(radius, quad_segs=_QUARTER_EDGES)
