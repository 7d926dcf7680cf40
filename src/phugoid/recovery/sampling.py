"""`DescentSubject`: a descent as the subject of a dispersion."""

from collections.abc import Mapping

import numpy as np

from phugoid import paths
from phugoid.dispersion import (
    DispersionSettings,
    Flag,
    Input,
    Mask,
    Outcomes,
    Requirement,
    Samples,
    inputs_of,
    widest_spread,
)
from phugoid.engine import Run
from phugoid.errors import NoAnswerError
from phugoid.math import Numbers
from phugoid.recovery.flights import LOOSE, TIGHT, Flights
from phugoid.recovery.landings import Landings
from phugoid.recovery.loads import BothLaws
from phugoid.world.wind import LEVELS_TABLE

# Inputs that spread by less than this fraction are flown tighter in proportion, so that the error
# of integration stays far below the scatter. Without any spread, each sample is the nominal flight.
_ORDINARY_SPREAD = 0.01
# These follow from other inputs.
_DERIVED = ("terrain.origin_elevation", "wind.lowest_level", "map_origin")
_ABOVE_THE_WIND = Flag("wind.above", "the flight began or rose above the wind's highest level")
_BELOW_THE_WIND = Flag("wind.below", "the flight ended below the wind's lowest level")


class FirstBlock:
    """Keeps a dispersion's first landings, since its design loads take the same samples again."""

    def __init__(self) -> None:
        self._landings: Landings | None = None

    def fly(self, flights: Flights, samples: Samples) -> Landings:
        """Return ``flights(samples)``. All calls must be for one descent and one tolerance."""
        kept = self._landings
        if kept is not None and _are_equal(kept._samples, samples):
            return kept
        landings = flights(samples)
        if kept is None and len(landings) > 1:  # a single one is the nominal flight
            self._landings = landings
        return landings

    def __reduce__(self) -> tuple[type["FirstBlock"], tuple[()]]:
        return FirstBlock, ()  # it is quicker to fly than to send


def _are_equal(first: Mapping[str, Numbers], second: Samples) -> bool:
    if first.keys() != second.keys():
        return False
    return all(np.array_equal(np.asarray(first[path]), second[path]) for path in first)


class DescentSubject:
    """Flies blocks of samples, whose inputs and results are named by their dotted paths.

    The other fill law doubles the work, so it is flown only for a limit on a design load, or if
    ``both_laws`` asks for it.
    """

    def __init__(
        self,
        flights: Flights,
        limits: Mapping[str, Requirement],
        *,
        both_laws: bool = False,
        first_block: FirstBlock | None = None,
    ) -> None:
        self.flights = flights
        self._first_block = first_block
        self.inputs = uncertain_inputs(flights)
        limited = [path for limit in limits.values() for path in limit.results]
        needs_both = any({"design_load", "design_load_N"} & set(x.split(".")) for x in limited)
        self._both = BothLaws(flights) if both_laws or needs_both else None

    def fly(self, samples: Samples) -> Outcomes:
        if self._first_block:
            landings = self._first_block.fly(self.flights, samples)
        else:
            landings = self.flights(samples)
        values = landings.values
        if self._both:
            values = values | self._both.design_loads(self._both(samples, landings))
        canopy_flags = landings._canopy_flags()
        outcomes = Outcomes(
            dict(paths.leaves(values)),
            failed=landings.failed,
            unfinished=~landings.landed & ~landings.failed,
            flags=canopy_flags | landings._surroundings_flags() | self._wind_flags(landings),
            explain=landings.explain,
            mishaps=canopy_flags.keys(),
        )
        if landings.lacks_wind.any():
            # These drift furthest, so to set them aside would shrink every region.
            reason = landings.explain(int(landings.lacks_wind.argmax()))
            message = f"Samples of the dispersion leave the wind's levels. {reason}"
            raise NoAnswerError(message, best=outcomes)
        return outcomes

    def replay(self, samples: Samples) -> Run:
        return self.flights(samples).runs.replay(0)

    def _wind_flags(self, landings: Landings) -> dict[Flag, Mask]:
        if LEVELS_TABLE not in self.flights.model.tables:
            return {}
        below, above = landings.runs.outside_table(LEVELS_TABLE).T & landings.landed
        flags = {_ABOVE_THE_WIND: above}
        ground = landings.descent.origin_elevation
        lowest, _ = landings.descent.wind.extent(ground)
        if lowest <= ground:  # otherwise every flight ends below them, as the nominal one says
            flags[_BELOW_THE_WIND] = below
        return flags


def uncertain_inputs(flights: Flights) -> dict[str, Input]:
    """Return every number that samples may set, by dotted path."""
    inputs = inputs_of(flights.model, "parameter")
    for path, (value, bounds) in flights.descent.wind.level_inputs().items():
        inputs[path] = Input(value, *bounds)
    return {path: each for path, each in inputs.items() if not path.startswith(_DERIVED)}


def sample_tolerance(settings: DispersionSettings, inputs: Mapping[str, Input]) -> float:
    """Return the tolerance at which to fly a dispersion's samples."""
    looseness = min(widest_spread(settings, inputs) / _ORDINARY_SPREAD, 1.0)
    return max(LOOSE * looseness, TIGHT)
