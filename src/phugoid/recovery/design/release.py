"""`release_point`: where to start so as to land on a spot."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from phugoid.errors import NoAnswerError
from phugoid.math import FloatArray
from phugoid.recovery.descent import Descent
from phugoid.recovery.design.search import Design
from phugoid.recovery.flights import Flights
from phugoid.recovery.landings import Landings

_MOST_TRIES = 40
# A landing this near the spot is on it, in m.
_MISS = 1e-3


def release_point(descent: Descent, *, east_m: float = 0.0, north_m: float = 0.0) -> Design:
    """Find where to start so as to land on a spot. Height, speed and heading stay as given.

    Parameters
    ----------
    descent
        Its start is the first guess.
    east_m, north_m
        The spot, from the origin.

    Returns
    -------
    Design
        The start's ``east_m``, ``north_m``, ``altitude_msl_m`` and ``height_agl_m``; and its
        latitude and longitude, if the origin's are known.

    Examples
    --------
    >>> from phugoid.recovery import AtTime, Canopy, Descent, Inflation
    >>> main = Canopy(name="main", cds_m2=19, diameter_m=5.6, trigger=AtTime(time_s=0.5),
    ...               inflation=Inflation(fill_constant=8))
    >>> descent = Descent(mass_kg=25, height_agl_m=150, airspeed_m_s=24, canopies=[main])
    >>> aimed = release_point(descent, east_m=30, north_m=100).descent
    >>> round(aimed.fly()["touchdown.north_m"], 2)
    100.0
    """
    if descent.position_enu_m is None:
        paths = ["east_m", "north_m"]
        guess = [descent.east_m or 0.0, descent.north_m or 0.0]
    else:
        paths = ["position_enu_m[0]", "position_enu_m[1]"]
        guess = descent.position_enu_m[:2]
    start, landings = _aim(Flights(descent), paths, np.array(guess), np.array([east_m, north_m]))
    if not landings.landed[0]:
        raise NoAnswerError(landings.explain(0))
    east, north = start.tolist()
    altitude = float(landings.one(0).run.at(0.0)["position"][2])
    values: dict[str, Any] = {
        "east_m": east,
        "north_m": north,
        "altitude_msl_m": altitude,
        "height_agl_m": float(landings.runs.final["start"][0, 2]),
        "target_en_m": [east_m, north_m],
        **descent.place(east, north),
    }
    if descent.position_enu_m is None:
        return Design(values, descent.changed(east_m=east, north_m=north))
    return Design(values, descent.changed(position_enu_m=[east, north, altitude]))


def _aim(
    flights: Flights, paths: Sequence[str], start: FloatArray, target: FloatArray
) -> tuple[FloatArray, Landings]:
    """Use Broyden's method. Over level ground its first step, against the drift, is exact."""

    def miss_from(point: FloatArray) -> tuple[FloatArray, Landings]:
        landings = flights(dict(zip(paths, point[:, None], strict=True)))
        if not landings.runs.stopped[0]:
            raise NoAnswerError(
                f"From {point[0]:.0f} m east, {point[1]:.0f} m north: {landings.explain(0)}"
            )
        return landings.runs.final["position"][0, :2] - target, landings

    slope = np.eye(2)
    miss, landings = miss_from(start)
    for _ in range(_MOST_TRIES):
        if np.hypot(*miss) < _MISS:
            return start, landings
        step = -np.linalg.lstsq(slope, miss)[0]
        start = start + step
        miss_before = miss
        miss, landings = miss_from(start)
        slope += np.outer(miss - miss_before - slope @ step, step) / max(step @ step, _MISS**4)
    raise NoAnswerError(
        f"No release point was found: the last try missed by {np.hypot(*miss):.0f} m. Higher "
        "ground may shield the spot in this wind. Choose another spot, or another heading."
    )
