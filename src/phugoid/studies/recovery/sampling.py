"""Flies the samples of a recovery scenario's dispersion."""

import copy
import math
from collections.abc import Mapping
from typing import Any

from phugoid import paths
from phugoid.dispersion import Input, Outcomes, Samples
from phugoid.dispersion.outcomes import inputs_of
from phugoid.math import FloatArray
from phugoid.recovery import LOOSE, TIGHT, BothLaws, Flights, Landings
from phugoid.studies.dispersion import DispersionSection, Flyer
from phugoid.studies.recovery.schema import RecoveryScenario
from phugoid.world.wind import LEVELS_TABLE

# Inputs that spread by less than this share are flown tighter in proportion, so that the error of
# integration stays far below the scatter. Without any spread, each sample is the nominal flight.
_ORDINARY_SPREAD = 0.01
# These follow from other inputs.
_DERIVED = ("terrain.origin_elevation", "wind.lowest_level")


def prepare(
    scenario: RecoveryScenario, error_heights: FloatArray | None, *, nominal: Flights
) -> Flyer:
    """Make a scenario ready to fly many times, with the ``nominal`` model if that serves."""
    assert scenario.dispersion is not None
    descent, varied = scenario.descent(), scenario.dispersion.inputs
    flights, inputs = copy.copy(nominal), uncertain_inputs(nominal)
    if error_heights is not None or varied.keys() - inputs or descent != nominal.descent:
        flights = Flights(descent, varied=varied, error_heights=error_heights)
        inputs = uncertain_inputs(flights)
    flights.tolerance = tolerance(scenario.dispersion, inputs)
    # The other fill law doubles the work, so it is flown only for a limit that needs it.
    both = BothLaws(flights) if scenario.limits and scenario.limits.design_load_N else None

    def fly(samples: Samples) -> Outcomes:
        landings = flights(samples)
        return outcomes(landings, both.design_loads(both(samples, landings)) if both else {})

    return Flyer(inputs, fly, lambda samples: flights(samples).runs.replay(0))


def uncertain_inputs(flights: Flights) -> dict[str, Input]:
    """Return every number that samples may set, by dotted path."""
    inputs = inputs_of(flights.model, "parameter")
    levels = flights.descent.wind.level_inputs()
    inputs |= {path: Input(value, *bounds) for path, (value, bounds) in levels.items()}
    return {path: each for path, each in inputs.items() if path not in _DERIVED}


def outcomes(landings: Landings, further: Mapping[str, Any] | None = None) -> Outcomes:
    """Return the results of a block by dotted path, with ``further`` ones beside them."""
    flags = landings.flags() | _beyond_the_wind(landings)
    return Outcomes(
        dict(paths.leaves({**landings.values, **(further or {})})),
        failed=landings.failed,
        unfinished=~landings.landed & ~landings.failed,
        flags=flags,
        explain=landings.explain,
        mishaps=[text for text in flags if text.startswith("canopy")],
    )


def _beyond_the_wind(landings: Landings) -> dict[str, Any]:
    descent = landings.descent
    if descent.wind.type != "table":
        return {}
    below, above = landings.runs.outside_table(LEVELS_TABLE).T & landings.landed
    flags = {"the flight began or rose above the wind's highest level, which is held": above}
    # Otherwise every flight ends below the levels, as the nominal one says.
    if descent.wind.extent(descent.origin_elevation)[0] <= descent.origin_elevation:
        flags["the flight ended below the wind's lowest level"] = below
    return flags


def tolerance(dispersion: DispersionSection, inputs: Mapping[str, Input]) -> float:
    """Return the tolerance at which to fly a dispersion's samples."""
    spreads = [dispersion.wind_error.sd_m_s if dispersion.wind_error else 0.0]
    for path, distribution in dispersion.inputs.items():
        given = distribution.model_dump(exclude_none=True)
        between = given.get("high", math.inf) - given.get("low", -math.inf)
        width = min(given.get("sd", given.get("scale", math.inf)), between)
        spreads.append(width / max(abs(inputs.get(path, Input(0.0)).nominal), 1.0))
    return float(max(LOOSE * min(max(spreads) / _ORDINARY_SPREAD, 1.0), TIGHT))
