"""`reef_canopy`: the reefed stage that keeps the opening load within a limit."""

import numpy as np

from phugoid.errors import NoAnswerError
from phugoid.math import FloatArray
from phugoid.recovery.canopy import Stage
from phugoid.recovery.descent import Descent
from phugoid.recovery.design.search import POINTS, ZOOMS, Design, with_canopy
from phugoid.recovery.flights import Flights
from phugoid.recovery.loads import BothLaws, design_load

# The first grid: this many fractions of the last stage's area, by as many cutter delays in s.
_FIRST_POINTS = 48
_LEAST_FRACTION = 0.005
_MOST_FRACTION = 0.95
_DELAYS = (0.02, 60.0)


def reef_canopy(descent: Descent, *, load_N: float, canopy: str | None = None) -> Design:
    """Find the one reefed stage that keeps a canopy's design load within a limit.

    Of the area fractions and cutter delays that do so, and that let the reefed stage fill before
    the cutter fires, the one that loses least height is chosen.

    Parameters
    ----------
    descent
        Any reefing that the canopy has is replaced.
    load_N
        The most that `design_load` may give for this canopy.
    canopy
        Its name; by default the main one.

    Returns
    -------
    Design
        ``area_fraction`` and ``cutter_delay_s``, both None if no reefing is needed;
        ``design_load_N`` and ``height_lost_m`` with them; and ``unreefed_design_load_N``.

    Examples
    --------
    >>> from phugoid.recovery import AtTime, Canopy, Descent, Inflation
    >>> main = Canopy(name="main", cds_m2=19, diameter_m=5.6, trigger=AtTime(time_s=0.5),
    ...               inflation=Inflation(fill_constant=8))
    >>> descent = Descent(mass_kg=25, height_agl_m=300, airspeed_m_s=40, canopies=[main])
    >>> reefing = reef_canopy(descent, load_N=1500)
    >>> reefing["design_load_N"] <= 1500 < reefing["unreefed_design_load_N"]
    True
    """
    chosen = descent.canopy(canopy)
    stages = chosen.stages or [Stage(area_fraction=1.0)]
    last_alone = [stages[-1].changed(cutter_delay_s=None)] if chosen.stages else []
    unreefed = with_canopy(descent, chosen.changed(stages=last_alone))
    unreefed_load = design_load(unreefed)["design_load"].get(chosen.name, {}).get("force_N")
    if unreefed_load is None:
        raise NoAnswerError(f"Canopy {chosen.name!r} never opens. Check its trigger.")
    values = {"canopy": chosen.name, "unreefed_design_load_N": unreefed_load}
    if unreefed_load <= load_N:
        nothing = {"area_fraction": None, "cutter_delay_s": None, "design_load_N": unreefed_load}
        return Design(values | nothing, unreefed)

    def reefed(area_fraction: float, cutter_delay_s: float) -> Descent:
        first = stages[0].changed(area_fraction=area_fraction)
        last = stages[-1].changed(cutter_delay_s=cutter_delay_s)
        return with_canopy(descent, chosen.changed(stages=[first, last]))

    both = BothLaws(Flights(reefed(_LEAST_FRACTION, _DELAYS[1])))
    fraction_range = _LEAST_FRACTION, _MOST_FRACTION * stages[-1].area_fraction
    fractions = np.geomspace(*fraction_range, _FIRST_POINTS)
    delays = np.geomspace(*_DELAYS, _FIRST_POINTS)
    trials = _trials(both, chosen.name, fractions, delays)
    if not np.any(trials["design_load_N"] <= load_N):
        raise _no_reefing(chosen.name, load_N, trials["design_load_N"])
    best = _least_height_lost(trials, load_N)
    for zoom in range(1, ZOOMS):  # each grid has the best so far at its middle
        spread = np.exp(np.linspace(-1, 1, POINTS // 2 + 1) / 3**zoom)
        fractions = np.clip(best["area_fraction"] * spread, *fraction_range)
        delays = np.clip(best["cutter_delay_s"] * spread, *_DELAYS)
        best = _least_height_lost(_trials(both, chosen.name, fractions, delays), load_N)
    return Design(values | best, reefed(best["area_fraction"], best["cutter_delay_s"]), trials)


def _trials(
    both: BothLaws, name: str, fractions: FloatArray, delays: FloatArray
) -> dict[str, FloatArray]:
    """Fly a grid of fractions and delays. Where a stage does not fill in time, the load is NaN."""
    fraction, delay = np.meshgrid(_as_printed(fractions), _as_printed(delays))
    by_law = both(
        {
            f"canopies.{name}.stages[0].area_fraction": fraction.ravel(),
            f"canopies.{name}.stages[1].cutter_delay_s": delay.ravel(),
        }
    )
    loads = both.design_loads(by_law)["design_load"]
    load = np.max([loads[f"{name}.stage_{number}"]["force_N"] for number in (1, 2)], axis=0)
    lost = np.max([x["height_lost_m"][name] for x in by_law.values()], axis=0)
    filled = np.max(
        [x["events"][f"{name}.stage_1_full"]["time_s"] for x in by_law.values()], axis=0
    )
    load = np.where(np.isfinite(lost + filled), load, np.nan)
    return {
        "area_fraction": fraction,
        "cutter_delay_s": delay,
        "design_load_N": load.reshape(delay.shape),
        "height_lost_m": lost.reshape(delay.shape),
    }


def _as_printed(values: FloatArray) -> FloatArray:
    """Round to three digits, so that the answer holds as it is printed."""
    return np.unique([float(f"{value:.3g}") for value in values])


def _least_height_lost(trials: dict[str, FloatArray], limit: float) -> dict[str, float]:
    best = np.argmin(np.where(trials["design_load_N"] <= limit, trials["height_lost_m"], np.inf))
    return {key: float(values.flat[best]) for key, values in trials.items()}


def _no_reefing(name: str, limit: float, loads: FloatArray) -> NoAnswerError:
    least = np.fmin.reduce(loads, axis=None)
    why = f": the least is about {least:.0f} N" if least > 0 else " and opens above the ground"
    return NoAnswerError(
        f"No single reefed stage keeps the design load of {name!r} within {limit:g} N{why}. Slow "
        "the vehicle with a drogue, open higher, or add a further stage."
    )
