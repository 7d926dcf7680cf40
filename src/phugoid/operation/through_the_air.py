"""A flight's way through turbulence and gusts: for a descent to go on from."""

from collections.abc import Sequence

import numpy as np

from phugoid.dispersion import Samples
from phugoid.engine import Run
from phugoid.math import FloatArray
from phugoid.operation.ends import FlightEnds
from phugoid.world.triggers import AtTime
from phugoid.world.wind import AIR_PATH, SETTING_WIND, Gust


def air_resumption(ends: FlightEnds, drawn: Samples) -> dict[str, FloatArray]:
    """Return the samples with which descents meet the same air as the flights did at their ends.

    ``drawn`` holds the inputs of those flights.
    """
    model = ends.model
    kept = [name for name in (*model.air_memory, SETTING_WIND) if name in model.quantities]
    samples = {name: ends.runs.final[name].copy() for name in kept}
    hand_over = ends.values["final"]["time_s"]
    for number, gust in enumerate(model.gusts):
        if isinstance(gust.trigger, AtTime):
            # A gust whose time has passed has begun, and its mode says so.
            path = f"gusts[{number}].trigger.time_s"
            samples[path] = np.maximum(drawn.get(path, gust.trigger.time_s) - hand_over, 0.0)
    return samples


def gusts_from(gusts: Sequence[Gust], run: Run, time: float) -> list[Gust]:
    """Return a flight's gusts for a descent whose clock and path start at a time of its run."""
    at = run.at(time)
    path = float(at[AIR_PATH])
    later = []
    for number, gust in enumerate(gusts):
        if gust.start_m is not None:
            later.append(gust.changed(start_m=gust.start_m - path))
        elif (began := float(at[f"gusts[{number}].began"])) <= path:
            later.append(gust.changed(start_m=began - path, trigger=None))
        elif isinstance(gust.trigger, AtTime):
            remaining = max(gust.trigger.time_s - time, 0.0)
            later.append(gust.changed(trigger=AtTime(time_s=remaining)))
        else:
            later.append(gust)
    return later
