"""The risk along a route: what each stretch adds to that of a flight."""

import numpy as np

from phugoid.dispersion import Dispersion
from phugoid.math import FloatArray
from phugoid.operation.risk.exposure import HARMS, kept_samples
from phugoid.operation.risk.rates import Rates
from phugoid.operation.risk.scene import Scene
from phugoid.operation.risk.starts import OnARoute

STRETCHES = 100
_TIME = "operation.calm_time_s"


def along_the_route(result: Dispersion, scene: Scene, rates: Rates) -> dict[str, FloatArray]:
    """Return columns with a row for each stretch. All take the same time in calm air."""
    route = scene.starts
    assert isinstance(route, OnARoute)
    assert rates.per_flight
    edges = np.linspace(0.0, route.legs.duration_s, STRETCHES + 1)
    middles = (edges[:-1] + edges[1:]) / 2
    east, north, altitude = route.in_calm(middles).T
    covered = np.append(0.0, route.legs.ground_length.cumsum())
    columns = {
        "from_s": edges[:-1],
        "to_s": edges[1:],
        "distance_m": np.interp(middles, np.append(0.0, route.calm_ends), covered),
        "waypoint": route.legs.waypoint[route.calm_ends.searchsorted(middles)],
        "east_m": east,
        "north_m": north,
        **scene.setup.place(east, north),
        "height_m": altitude - np.asarray(scene.setup.surface()(east, north)),
    }

    def per_flight(times: FloatArray, weights: FloatArray) -> FloatArray:
        known = ~np.isnan(times + weights)
        sums, _ = np.histogram(times[known].clip(0, edges[-1]), edges, weights=weights[known])
        return np.asarray(rates.per_flight * sums)

    for name in result.limits:
        flights = result.breaking(name)
        columns[f"{name}.per_flight"] = per_flight(flights.values[_TIME], flights.weights)
    for harm in HARMS if scene.population else ():
        weights, (times, done) = kept_samples(result, _TIME, f"operation.{harm}")
        columns[f"{harm}_per_flight"] = per_flight(times, weights * done)
    return columns
