"""`Transition`: how small deviations travel along a motion."""

import numpy as np

from phugoid.engine import Options, Run
from phugoid.math import FloatArray
from phugoid.model import Group
from phugoid.solve import Sensitivities, sensitivities
from phugoid.stability.linear.operating_point import OperatingPoint

TOLERANCE = 1e-11
"""Of every integration behind a verdict: far below the margins by which verdicts are drawn."""

TIGHT = Options(rtol=TOLERANCE, atol=TOLERANCE)


class Transition:
    """A motion, with the matrix Φ that carries small deviations along it and across its events."""

    def __init__(self, point: OperatingPoint, options: Options, duration: float) -> None:
        self._states = point.equations.states
        self.start_time = options["start"]
        self._sensitivities: Sensitivities = sensitivities(
            point.model,
            list(self._states),
            of=list(self._states),
            until=self.start_time + duration,
            **(options | TIGHT),
        )
        self.run: Run = self._sensitivities.extended_run

    def states(self, times: float | FloatArray) -> FloatArray:
        """Return the states along the last axis."""
        return states_at(self.run, self._states, times)

    def matrix(self, times: float | FloatArray) -> FloatArray:
        """Return Φ, from the start to each time, along the last two axes."""
        rows = [self._sensitivities.at(times, label) for label in self._states.labels]
        return np.stack(rows, axis=-2)


def states_at(run: Run, states: Group, times: float | FloatArray) -> FloatArray:
    """Return the states of a run at one time or many, along the last axis."""
    values = run.at(times)
    return np.stack([values[label] for label in states.labels], axis=-1)
