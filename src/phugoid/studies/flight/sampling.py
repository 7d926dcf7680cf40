"""Flies the samples of a flight scenario's dispersion."""

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from phugoid import paths
from phugoid.dispersion import Outcomes, Samples
from phugoid.math import FloatArray
from phugoid.recovery import BothLaws
from phugoid.studies.dispersion import Flyer
from phugoid.studies.flight.flying import Flights, Flown
from phugoid.studies.flight.handover import PREFIX, Handover
from phugoid.studies.flight.schema import FlightScenario
from phugoid.studies.recovery import sampling as descents

# An aircraft's small angles and rates need a tolerance this much tighter than a descent's.
_TIGHTER = 1e-2


def prepare(
    scenario: FlightScenario, error_heights: FloatArray | None, *, nominal: Flights, lands: bool
) -> Flyer:
    """Make a scenario ready to fly many times. If it ``lands``, the ground is waited for."""
    assert scenario.dispersion is not None
    same = all(x is getattr(nominal.scenario, key) for key, x in scenario if key != "dispersion")
    flights = copy(nominal) if same and error_heights is None else Flights(scenario, error_heights)
    inputs, handover, both = dict(flights.inputs), None, None
    centre = flights({})  # which also settles the method, at the scenario's own tolerance
    if scenario.recovery is not None:
        varied = scenario.dispersion.inputs
        handover = Handover(scenario, centre, varied=varied, error_heights=error_heights)
        inputs |= handover.inputs
        handover.flights.tolerance = descents.tolerance(scenario.dispersion, inputs)
        if scenario.limits and scenario.limits.design_load_N:
            both = BothLaws(handover.flights)
    loose = _TIGHTER * descents.tolerance(scenario.dispersion, inputs)
    flights.tolerance = max(loose, scenario.tolerance)

    def aloft(samples: Samples) -> Flown:
        count = max(map(len, samples.values()))
        own = {path: values for path, values in samples.items() if not path.startswith(PREFIX)}
        return flights({"duration_s": np.full(count, scenario.duration_s)} | own)

    def fly(samples: Samples) -> Outcomes:
        flown = aloft(samples)
        values, flags = dict(paths.leaves(flown.values)), flown.flags()
        if handover is None:
            aloft_still = ~(flown.on_the_ground | flown.failed) & lands
            flags["the aircraft hit the ground"] = flown.on_the_ground & (not lands)
            return Outcomes(values, flown.failed, aloft_still, flags, flown.explain)
        landings = handover.flights(passed := handover.samples(flown, samples))
        loads = both.design_loads(both(passed, landings)) if both else {}
        landed = descents.outcomes(landings, loads)
        flags["the aircraft hit the ground before the hand-over"] = flown.on_the_ground
        return replace(
            landed,
            values=values | {PREFIX + path: x for path, x in landed.values.items()},
            failed=flown.failed | landed.failed,
            flags=flags | dict(landed.flags),
            explain=lambda k: flown.explain(k) if flown.failed[k] else landed.explain(k),
        )

    def replay(samples: Samples) -> Any:
        flown = aloft(samples)
        run = flown.runs.replay(0)
        if handover is None:
            return run
        return run, handover.flights(handover.samples(flown, samples)).runs.replay(0)

    return Flyer(inputs, fly, replay)
