"""How an algorithm's drift falls with its step, and the order that this shows."""

from __future__ import annotations

import contextlib
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from phugoid.attitude.drift import MAX_STEPS, Drift, measure_drift
from phugoid.attitude.kinematics import Form
from phugoid.attitude.motion import Motion
from phugoid.errors import InputError, NoAnswerError
from phugoid.math import FloatArray
from phugoid.paths import PathAccess

if TYPE_CHECKING:
    import pandas

# The other steps to try, as multiples of the one asked for.
_STEP_FACTORS = (0.5, 2, 4, 8)
# Round-off adds up to about this much in each step, in radians; an error no larger shows no order.
_ROUND_OFF = 1e-16
# The round-off of the start and of the comparison counts as this many steps more.
_STEPS_OF_FIXED_ROUND_OFF = 100


@dataclass(frozen=True, repr=False, eq=False)
class DriftByStep(PathAccess):
    """The result of `measure_order`.

    Attributes
    ----------
    drift
        The `Drift` at the step asked for.
    steps
        That step and the others that could be run, in s, rising.
    max_errors
        The largest error at each of them, in rad.
    order
        The power of the step that the error follows (dimensionless), between the two shortest steps
        whose errors stand above round-off. None if there are not two.
    """

    drift: Drift
    steps: FloatArray
    max_errors: FloatArray
    order: float | None

    def to_frame(self) -> pandas.DataFrame:
        """Return a table with a row for each step.

        Returns
        -------
        pandas.DataFrame
            ``step`` in s, and ``max_error`` in rad.
        """
        import pandas

        return pandas.DataFrame({"step": self.steps, "max_error": self.max_errors})

    def __repr__(self) -> str:
        order = "no order shows" if self.order is None else f"order {self.order:.2f}"
        return f"<DriftByStep of {self.drift.method} at {len(self.steps)} steps: {order}>"


def measure_order(
    motion: Motion, method: str, *, duration: float, step: float, form: Form = "quaternion"
) -> DriftByStep:
    """Measure the drift at a step and at ½ to 8 times it, and the order of the method from that.

    Parameters
    ----------
    motion, method, form
        As for `measure_drift`.
    duration
        In s.
    step
        In s. Of the other steps, those are left out at which the method fails, or which make fewer
        than two steps or more than half a million.

    Returns
    -------
    DriftByStep
        The drift at ``step``, the largest error at each step, and the order.

    Raises
    ------
    NoAnswerError
        If, at ``step`` itself, the Euler form meets a pole or the method diverges.

    Examples
    --------
    >>> from phugoid.attitude import Coning
    >>> cone = Coning(half_angle=0.1, frequency=6.0)
    >>> round(measure_order(cone, "magnus4", duration=1.0, step=0.02).order, 1)
    4.0
    """
    drift = measure_drift(motion, method, duration=duration, step=step, form=form)
    step_count = len(drift.times) - 1
    errors = {step: drift.max_error}
    for factor in _STEP_FACTORS:
        if 2 <= step_count / factor <= MAX_STEPS / 2:
            other = factor * step
            # A longer step may diverge, or not suit the method; the curve then lacks that point.
            with contextlib.suppress(NoAnswerError, InputError):
                errors[other] = measure_drift(
                    motion, method, duration=duration, step=other, form=form
                ).max_error
    steps = sorted(errors)
    max_errors = [errors[each] for each in steps]
    return DriftByStep(drift, np.array(steps), np.array(max_errors), _order(errors, duration))


def _order(errors_by_step: dict[float, float], duration: float) -> float | None:
    telling = [
        step
        for step, error in sorted(errors_by_step.items())
        if error > _ROUND_OFF * (duration / step + _STEPS_OF_FIXED_ROUND_OFF)
    ]
    if len(telling) < 2:
        return None
    shortest, second = telling[:2]
    return math.log(errors_by_step[second] / errors_by_step[shortest], second / shortest)
