"""`trim_flight`: one steady flight, or the reason why there is none."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from phugoid.aircraft.envelope import END_OF_SWEEP, find_spans
from phugoid.aircraft.limits import limit_name, why_untrimmed
from phugoid.aircraft.model import Aircraft
from phugoid.aircraft.steady import Steady, trim_flights
from phugoid.math import FloatArray, Value
from phugoid.solve import Trim, TrimError

# When a trim fails, one is sought at these multiples of its airspeed.
_OTHER_SPEEDS = 2 ** np.linspace(-3, 3, 49)


def trim_flight(
    model: Aircraft, condition: Steady, *, parameters: Mapping[str, Value] | None = None
) -> Trim:
    """Find the attitude and controls of steady flight over the model's start.

    A symmetric vehicle in straight flight keeps its wings level and its aileron and rudder at
    zero, so on a rotating Earth the Coriolis force is left to bend its path.

    Returns
    -------
    Trim
        ``point["alpha"]`` gives any quantity, and ``simulate(model, until=60, **point.options)``
        flies on from there. ``point.outside_tables`` names the tables whose range it has left.

    Raises
    ------
    TrimError
        If there is no trim. It names the limit in the way, and the nearest airspeed that has one.
    """
    parameters = parameters or {}
    point = trim_flights(model, condition, {x: [parameters[x]] for x in parameters}).point(0)
    if point.failed:
        error = TrimError(point)
        where = f"No trim at {point['airspeed']:.4g} m/s and {point['altitude']:.0f} m"
        error.args = (f"{where}: {_diagnosis(model, condition, parameters, point)}",)
        raise error
    return point


def _diagnosis(
    model: Aircraft, condition: Steady, parameters: Mapping[str, Value], point: Trim
) -> str:
    """Name the limit at the nearest edge; far beyond it, the best point sits on several."""
    speed, at_any_speed = point["airspeed"], condition.model_copy(update={"mach": None})

    def judge(points: FloatArray) -> NDArray[np.str_]:
        samples = {name: [value] * len(points) for name, value in parameters.items()}
        speeds = {"airspeed_m_s": points[:, 0]}
        return why_untrimmed(trim_flights(model, at_any_speed, samples | speeds))

    row = np.column_stack([speed * _OTHER_SPEEDS, np.zeros_like(_OTHER_SPEEDS)])
    spans = find_spans(judge, row[None], judge(row)[None])
    if edges := [edge for span in spans for edge in span if edge.limit != END_OF_SWEEP]:
        edge = min(edges, key=lambda each: abs(each.airspeed - speed))
        side = "slowest" if edge.airspeed > speed else "fastest"
        return f"the {side} such flight is at {edge.airspeed:.4g} m/s, limited by {edge.limit}."
    limits = [limit_name(label, side == "upper") for label, side in point.at_limit.items()]
    return (
        f"the search ends at {' and '.join(limits) or 'no balance of the forces'}, and no other "
        "airspeed helps. Try a lower altitude or a gentler climb or turn, and check the mass and "
        "the signs of the coefficients."
    )
