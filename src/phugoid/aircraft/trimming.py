"""`trim_flight`: one steady flight, or the reason why there is none."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from phugoid.aircraft.edges import END_OF_SWEEP, Edge, grid_of, spans_along_rows
from phugoid.aircraft.limits import limit_name, why_untrimmed
from phugoid.aircraft.model import Aircraft
from phugoid.aircraft.steady import Steady, trim_flights
from phugoid.math import ByName, FloatArray, Numbers, by_name
from phugoid.solve import RootStatus, Trim, TrimError

# When a trim fails, one is sought at these multiples of its airspeed.
_OTHER_SPEEDS = 2 ** np.linspace(-3, 3, 49)


def trim_flight(
    model: Aircraft, condition: Steady, *, parameters: ByName[Numbers] | None = None
) -> Trim:
    """Find the attitude and controls of steady flight over the model's start.

    A symmetric vehicle in straight flight keeps its wings level and its aileron and rudder at
    zero, so on a rotating Earth the Coriolis force is left to bend its path. The wind is taken to
    stay as it is at the start. Turbulence and gusts play no part: a run from the trim starts in it
    relative to the air that it meets.

    Parameters
    ----------
    model
        From `rigid_body` or `point_mass`.
    condition
        The speed, altitude, climb and turn.
    parameters
        Other values of the model's parameters, by name or symbol, as ``{"vehicle.mass_kg": 13}``.

    Returns
    -------
    Trim
        ``point["alpha"]`` gives any quantity, and ``simulate(model, until=60, **point.options)``
        flies on from there. ``point.outside_tables`` names the tables whose range it has left.

    Raises
    ------
    TrimError
        If there is no trim. It names the limit in the way, and the nearest airspeed that has one.
        Also if there is a whole family of trims; it then names the quantities that are left open.

    Examples
    --------
    In level flight the lift is the weight, so CL = 400 × 9.80665 / (½ × 1.225 × 20² × 16):

    >>> from phugoid.aircraft import Earth, Engine, Steady, Vehicle, point_mass
    >>> polar = {"CD_0": 0.02, "CD_CL2": 0.02}
    >>> engine = Engine(max_thrust_N=500)
    >>> plane = Vehicle(mass_kg=400, area_m2=16, coefficients=polar, engine=engine)
    >>> point = trim_flight(point_mass(plane, earth=Earth(shape="flat")), Steady(airspeed_m_s=20))
    >>> round(point["lift_coefficient"], 4), round(point["throttle"], 3)
    (1.0007, 0.314)
    """
    named = by_name(parameters)
    point = trim_flights(model, condition, {name: [x] for name, x in named.items()}).point(0)
    if point.status == RootStatus.NOT_UNIQUE:
        error = TrimError(point)
        family, _, _ = str(error).partition(". ")
        error.args = (f"{family}. Check that each control has an effect of its own.",)
        raise error
    if point.failed:
        error = TrimError(point)
        where = f"No trim at {point['airspeed']:.4g} m/s and {point['altitude']:.0f} m"
        error.args = (f"{where}: {_diagnosis(model, condition, named, point)}",)
        raise error
    return point


def _diagnosis(
    model: Aircraft, condition: Steady, parameters: Mapping[str, Numbers], point: Trim
) -> str:
    """Name the limit at the nearest edge; far beyond it, the best point sits on several."""
    speed = point["airspeed"]
    edges = _edges_in_airspeed(model, condition, parameters, speed * _OTHER_SPEEDS)
    if edges:
        edge = min(edges, key=lambda each: abs(each.airspeed - speed))
        side = "slowest" if edge.airspeed > speed else "fastest"
        return f"the {side} such flight is at {edge.airspeed:.4g} m/s, limited by {edge.limit}."
    limits = [limit_name(label, upper=side == "upper") for label, side in point.at_limit.items()]
    reached = " and ".join(limits) if limits else "no balance of the forces"
    return (
        f"the search ends at {reached}, and no other airspeed helps. Try a lower altitude or a "
        "gentler climb or turn, and check the mass and the signs of the coefficients."
    )


def _edges_in_airspeed(
    model: Aircraft, condition: Steady, parameters: Mapping[str, Numbers], airspeeds: FloatArray
) -> list[Edge]:
    """Return where, among some airspeeds, the condition begins and ceases to have a trim."""
    at_any_speed = condition.model_copy(update={"mach": None})

    def limits_at(points: FloatArray) -> NDArray[np.str_]:
        samples: dict[str, Numbers] = {name: [x] * len(points) for name, x in parameters.items()}
        samples["airspeed_m_s"] = points[:, 0]
        return why_untrimmed(trim_flights(model, at_any_speed, samples))

    grid = grid_of(airspeeds, [0.0])  # the altitude is the condition's, and is not read from here
    spans = spans_along_rows(limits_at, grid, limits_at(grid[0])[None])
    return [edge for span in spans for edge in span if edge.limit != END_OF_SWEEP]
