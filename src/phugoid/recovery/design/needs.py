"""`Needs`: a subject whose one result is how much of a design's variable each sample needs.

Every value is tried on the same draws, so the design at a risk is a quantile of that result.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from phugoid.dispersion import (
    DispersionSettings,
    Mask,
    Outcomes,
    Requirement,
    Samples,
    Site,
    Subject,
    block_size,
)
from phugoid.engine import Run
from phugoid.math import FloatArray
from phugoid.recovery.descent import Descent
from phugoid.recovery.design.centring import scales
from phugoid.recovery.design.search import Goal, Variable
from phugoid.recovery.flights import Flights
from phugoid.recovery.recoverable import DescentAlone, believing
from phugoid.recovery.sampling import sample_tolerance, uncertain_inputs
from phugoid.recovery.setup import DescentSetup

NEEDED = "needed"
"""The name of the result. It is NaN for a sample that no value saves."""

# The first step up is this fraction of the least value, and the steps then double.
_FIRST_STEP = 0.125
# Halvings of a step. The first step is then resolved to 0.1 % of the least value.
_HALVINGS = 7
# This many more samples of a block are resolved than its share asks for, to allow for chance.
_SPARE_SAMPLES = 10
# A gap among the safe values is looked for in this ratio. Scatter may move it this much higher.
_GAP_RATIO = 1.1
_GAP_REACH = 1.5


@dataclass(frozen=True)
class SearchRange:
    """The range in which a variable is raised until a goal is met.

    Attributes
    ----------
    least, most
        The ends of the range. The least is the answer for the nominal flight.
    present
        The value in the scenario, if all values from the answer up to that must meet the goal too.
    """

    goal: Goal
    variable: Variable
    least: float
    most: float
    present: float = 0.0

    @cached_property
    def centre(self) -> float:
        """The value around which samples are drawn: far from any end that would cut them off."""
        return max(self.least, self.present)

    @cached_property
    def steps(self) -> FloatArray:
        """The values that are tried first, in rising order."""
        first = _FIRST_STEP * max(self.least, 1.0)
        count = math.ceil(math.log2(1 + (self.most - self.least) / first)) + 1
        values = [self.least, *(self.least + first * 2.0 ** np.arange(count)), self.centre]
        return np.unique(np.minimum(values, self.most))


class Needs:
    """Flies each sample of one case at rising values of a variable, until it meets the goal.

    Attributes
    ----------
    share
        The part of a block, counted from the neediest sample, that may decide the answer. The need
        of the others is rounded up to a step.
    """

    def __init__(self, flights: Flights, search: SearchRange, settings: DispersionSettings) -> None:
        self.inputs = uncertain_inputs(flights)
        self.share = 1.0
        self._flights = flights
        self._search = search
        self._judge = search.goal.judge(flights)
        self._scaled = {path for path, x in settings.inputs.items() if scales(path, x)}
        # What a failure case has set, or taken away, stays as the case has it.
        centred = search.variable.inputs(np.array([search.centre]))
        self._varied = [
            path
            for path, value in centred.items()
            if path in self.inputs and math.isclose(self.inputs[path].nominal, value[0])
        ]
        self._steps_for_all = self._around_gaps()
        self._steps = np.union1d(search.steps, self._steps_for_all)

    def _around_gaps(self) -> FloatArray:
        """Return the values to try on every sample, even if a lower one has met the goal.

        A vehicle that loses its canopy may be safe from low down and from high up, but not between.
        """
        search = self._search
        highest = min(search.present, search.most)
        if highest <= search.least:
            return np.empty(0)
        count = math.ceil(math.log(highest / search.least, _GAP_RATIO)) + 1
        values = np.geomspace(search.least, highest, count)
        nominal = {"mass_kg": np.full(count, self._flights.descent.mass_kg)}
        met = self._meets(nominal, np.arange(count), values)
        if not np.any(met[:-1] & ~met[1:]):
            return np.empty(0)
        return values[values <= _GAP_REACH * values[~met][-1]] if met[-1] else values[-1:]

    def _meets(self, samples: Samples, chosen: NDArray[np.intp], values: FloatArray) -> Mask:
        """Fly some samples, each with its own value of the variable and its scatter around that."""
        block = {path: drawn[chosen] for path, drawn in samples.items()}
        wanted = self._search.variable.inputs(values)
        for path in self._varied:
            nominal, low, high = self.inputs[path]
            drawn = block.get(path, nominal)
            if path in self._scaled:
                moved = wanted[path] * (drawn / nominal)
            else:
                moved = wanted[path] + (drawn - nominal)
            block[path] = np.clip(moved, low, high)
        return self._judge(block)

    def _first_safe_step(self, samples: Samples) -> NDArray[np.intp]:
        """Return, for each sample, the position of the step after the last one that fails."""
        position = np.zeros(block_size(samples), np.intp)
        for number, step in enumerate(self._steps):
            chosen = np.flatnonzero((position == number) | (step in self._steps_for_all))
            if chosen.size:
                met = self._meets(samples, chosen, np.full(chosen.size, step))
                position[chosen[~met]] = number + 1
        return position

    def fly(self, samples: Samples) -> Outcomes:
        steps = self._steps
        position = self._first_safe_step(samples)
        enough = np.append(steps, np.inf)[position]
        too_little = np.insert(steps, 0, steps[0])[position]
        rank = min(math.ceil(self.share * len(enough)) + _SPARE_SAMPLES, len(enough))
        for _ in range(_HALVINGS):
            threshold = np.partition(too_little, -rank)[-rank]
            chosen = np.flatnonzero(np.isfinite(enough) & (enough > threshold))
            if chosen.size:
                middle = (too_little[chosen] + enough[chosen]) / 2
                met = self._meets(samples, chosen, middle)
                enough[chosen[met]] = middle[met]
                too_little[chosen[~met]] = middle[~met]
        needed = np.where(np.isfinite(enough), enough, np.nan)
        return Outcomes({NEEDED: needed}, failed=np.zeros(len(needed), bool))

    def replay(self, samples: Samples) -> Run:
        return self._flights(samples).runs.replay(0)


class SearchedDescent(DescentAlone):
    """A descent, each of whose cases is flown as `Needs`."""

    def __init__(self, descent: Descent, search: SearchRange) -> None:
        super().__init__(descent)
        self._search = search

    @cached_property
    def site(self) -> Site:
        return replace(super().site, landing=None)

    def subject(
        self, variant: DescentSetup, settings: DispersionSettings, limits: Mapping[str, Requirement]
    ) -> Subject:
        flights = Flights(believing(variant, self.description.wind), varied=settings.inputs)
        flights.tolerance = sample_tolerance(settings, uncertain_inputs(flights))
        return Needs(flights, self._search, settings)
