"""`Transition`: how small deviations travel along a motion."""

import numpy as np

from phugoid.engine import Options
from phugoid.math import FloatArray, Value
from phugoid.solve import Sensitivities, sensitivities
from phugoid.stability.linear.operating_point import Point

TOLERANCE = 1e-11
"""Of every integration behind a verdict: far below the margins by which verdicts are drawn."""

TIGHT = Options(rtol=TOLERANCE, atol=TOLERANCE)


class Transition:
    """A motion, with the matrix Φ that carries small deviations along it and across its events."""

    def __init__(self, point: Point, options: Options, duration: float) -> None:
        self._states, self.start = point.equations.states, options["start"]
        self._found: Sensitivities = sensitivities(
            point.model,
            list(self._states),
            of=list(self._states),
            until=self.start + duration,
            **(options | TIGHT),
        )
        self.run = self._found.flown

    def states(self, times: Value) -> FloatArray:
        values = self.run.at(times)
        return np.stack([values[label] for label in self._states.labels], axis=-1)

    def matrix(self, times: Value) -> FloatArray:
        return np.stack([self._found.at(times, label) for label in self._states.labels], axis=-2)
