"""Measures how far a run lies from a tight solution of the same flight."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from phugoid.engine import Run
from phugoid.errors import InputError, SimulationError, unknown_name
from phugoid.math import FloatArray

END_TIME = "end_time"

# The tightest of these at which the flight succeeds makes the reference.
_TOLERANCES = (1e-13, 1e-12, 1e-11, 1e-10)
# The reference's own error is taken from a run this much looser.
_LOOSER = 30.0
_EVEN_TIMES, _STEP_TIMES = 200, 400
# A quantity that hardly moves is measured against this share of its size, or of one unit.
_LEAST_RANGE = 1e-6


class Yardstick:
    """A reference run, and the scale against which each quantity's error is measured.

    Parameters
    ----------
    scales
        By name; by default each state's range over the run, and the duration for the end time.

    Attributes
    ----------
    uncertainty
        A bound on the reference's own error, on the same scales.
    """

    def __init__(self, run: Run, scales: Mapping[str, float] | None) -> None:
        for tolerance in _TOLERANCES:
            self.run = run.again(rtol=tolerance, atol=tolerance)
            if not self.run.failed:
                break
        else:
            raise SimulationError(f"There is no tight solution. {self.run.message}", best=self.run)
        start, end = self.run.start_time, self.run.end_time
        self.duration = abs(end - start)
        if not self.duration:
            raise InputError("The flight ends as it starts, so there is nothing to compare.")
        # The reference's own steps crowd where the motion is fast, and so do the errors.
        middles = (self.run.times[1:] + self.run.times[:-1]) / 2
        crowded = middles[:: 1 + len(middles) // _STEP_TIMES]
        self._times = np.concatenate([np.linspace(start, end, _EVEN_TIMES), crowded])
        self._values = self.run.at(self._times)
        for name in scales or ():
            if name != END_TIME and name not in self._values:
                raise unknown_name("quantity", name, [END_TIME, *self._values])
        ranges = {name: _range(self._values[name]) for name in self.run.states}
        self.scales = dict(scales or {END_TIME: self.duration} | ranges)
        looser = self.run.again(rtol=_LOOSER * tolerance, atol=_LOOSER * tolerance)
        self.uncertainty = max(self.errors(looser).values())

    def errors(self, run: Run) -> dict[str, float]:
        """Return each quantity's largest error along a run and at its end, over its scale."""
        first, last = sorted([run.start_time, run.end_time])
        shared = (first <= self._times) & (self._times <= last)
        # Between two runs' times for a reset they differ by its whole jump, however good they are.
        shared &= ~self._straddled(run)
        values, errors = run.at(self._times[shared]), {}
        for name, scale in self.scales.items():
            if name == END_TIME:
                gap = abs(run.end_time - self.run.end_time)
            else:
                along = np.abs(values[name] - self._values[name][shared]).max(initial=0)
                gap = np.maximum(along, np.abs(run.final[name] - self.run.final[name]).max())
            errors[name] = float(np.nan_to_num(gap, nan=np.inf, posinf=np.inf) / scale)
        return errors

    def _straddled(self, run: Run) -> NDArray[np.bool_]:
        """Mark the times at which an event has happened in only one of the two runs."""
        marked, waiting = np.zeros(len(self._times), bool), _firing_times(self.run)
        for name, times in _firing_times(run).items():
            for pair in zip(times, waiting.get(name, ()), strict=False):
                marked |= (min(pair) <= self._times) & (self._times <= max(pair))
        return marked


def _firing_times(run: Run) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {}
    for event in run.events:
        times.setdefault(event.name, []).append(event.time)
    return times


def _range(values: FloatArray) -> float:
    least = _LEAST_RANGE * max(np.abs(values).max(), 1.0)
    return float(max(np.ptp(values, axis=0).max(), least))
