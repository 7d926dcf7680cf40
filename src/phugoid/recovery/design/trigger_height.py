"""`lowest_trigger_height`: how low a recovery can be set off."""

from typing import Any

import numpy as np

from phugoid.dispersion import Mask
from phugoid.errors import NoAnswerError
from phugoid.math import FloatArray
from phugoid.recovery.canopy import After, AtAltitude, Canopy
from phugoid.recovery.descent import Descent
from phugoid.recovery.design.search import (
    POINTS,
    Design,
    lowest_passing,
    other_drag_area,
    with_canopy,
)
from phugoid.recovery.flights import Flights
from phugoid.recovery.landings import Landing, Landings
from phugoid.recovery.loads import BothLaws

# The heights that are searched, in m.
_LOWEST = 0.01
_HIGHEST_START = 5000.0


def lowest_trigger_height(
    descent: Descent, *, margin: float = 0.1, canopy: str | None = None
) -> Design:
    """Find the lowest height over the ground at which the recovery can be set off.

    From there, under both fill laws, the canopy is full before touchdown and the vehicle has all
    but settled. The trigger meant is the first of the chain that leads to the canopy. If it is an
    altitude, its setting is lowered; otherwise the start is.

    Parameters
    ----------
    descent
        The answer holds for its speed and angle of climb.
    margin
        The fraction by which the vehicle may sink faster than in steady descent.
    canopy
        Its name; by default the main one.

    Returns
    -------
    Design
        ``height_agl_m`` at which that ``event`` fires, beside ``present_height_agl_m``; the path of
        the ``setting`` that was lowered, to ``setting_m``; and the ``sink_rate_m_s`` from there.

    Examples
    --------
    >>> from phugoid.recovery import AtTime, Canopy, Descent, Inflation
    >>> main = Canopy(name="main", cds_m2=19, diameter_m=5.6, trigger=AtTime(time_s=0.5),
    ...               inflation=Inflation(fill_constant=8))
    >>> descent = Descent(mass_kg=25, height_agl_m=150, airspeed_m_s=24, canopies=[main])
    >>> lowest = lowest_trigger_height(descent)
    >>> lowest["event"], lowest["height_agl_m"] < lowest["present_height_agl_m"]
    ('main.trigger', True)
    """
    chosen = descent.canopy(canopy)
    first, step = _first_of_the_chain(descent, chosen)
    event = f"{first.name}.{step}"
    nominal = descent.fly()
    if event not in nominal["events"]:
        raise NoAnswerError(f"{event} never fires, so it has no lowest height. Check it.")
    east, north, start = nominal.run.final["start"].tolist()
    by_altitude = isinstance(getattr(first, step), AtAltitude)
    if by_altitude:
        path = f"canopies.{event}.height_agl_m"
        top = max(nominal.run["height"].max(), 1.0)
    else:
        path = "height_agl_m"
        top = max(start, _HIGHEST_START)

    def lowered(height: float) -> Descent:
        if by_altitude:
            return with_canopy(descent, first.changed(**{step: AtAltitude(height_agl_m=height)}))
        return descent.changed(position_enu_m=None, east_m=east, north_m=north, height_agl_m=height)

    both = BothLaws(Flights(lowered(start)))

    def passes(heights: FloatArray) -> Mask:
        by_law = both({path: heights}).values()
        return np.asarray(np.all([_settled(each, chosen, margin) for each in by_law], axis=0))

    lowest = lowest_passing(passes, np.geomspace(_LOWEST, top, 4 * POINTS))
    if lowest is None:
        raise NoAnswerError(
            f"Even from {top:.0f} m, canopy {chosen.name!r} is not full and settled at touchdown. "
            "Start higher, shorten the delays, or widen the margin."
        )
    built = lowered(lowest)
    from_lowest = built.fly()
    values: dict[str, Any] = {
        "canopy": chosen.name,
        "event": event,
        "margin": margin,
        "setting": path,
        "setting_m": lowest,
        "sink_rate_m_s": from_lowest["touchdown"]["sink_rate_m_s"],
        "height_agl_m": _height_at(from_lowest, event),
        "present_height_agl_m": _height_at(nominal, event),
    }
    heights = np.linspace(_LOWEST, min(2 * lowest + 1, top), 4 * POINTS)
    trials = {"setting_m": heights}
    for law, landings in both({path: heights}).items():
        trials[law] = landings["touchdown"]["sink_rate_m_s"]
    return Design(values, built, trials)


def _first_of_the_chain(descent: Descent, canopy: Canopy) -> tuple[Canopy, str]:
    """Follow triggers that wait for others. Return the last one's canopy, and its key there."""
    key = "trigger"
    while isinstance(trigger := getattr(canopy, key), After):
        name, _, step = trigger.event.partition(".")
        canopy = descent.canopy(name)
        key = "cut_away" if step == "cut_away" else "trigger"
    return canopy, key


def _height_at(landing: Landing, event: str) -> float:
    return float(landing.run.at(landing["events"][event]["time_s"])["height"])


def _settled(landings: Landings, canopy: Canopy, margin: float) -> Mask:
    """Say whether the canopy is full, and the sink rate within the margin of the steady one."""
    descent = landings.descent
    touchdown = landings["touchdown"]
    own_area = canopy.cds_m2 * touchdown["open_area_fraction"][canopy.name]
    area = own_area + other_drag_area(descent, touchdown, canopy)
    density = descent.atmosphere.at(touchdown["altitude_msl_m"]).density
    drag = density * area * (touchdown["sink_rate_m_s"] / (1 + margin)) ** 2 / 2
    full = np.isfinite(landings["events"][f"{canopy.name}.full"]["time_s"])
    return np.asarray(full & (drag <= descent.mass_kg * descent.gravity_m_s2))
