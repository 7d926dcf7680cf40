"""Checks of a gyro's samples and their stamps."""

import warnings
from typing import NamedTuple

import numpy as np

from phugoid.display import fields_repr
from phugoid.errors import InputError, PhugoidWarning
from phugoid.math import FloatArray, Value

MAX_GAP = 1.0
"""Seconds. Across a longer gap the attitude is anyone's guess."""

# In median steps: one dropped sample makes 2, and jitter stays well below.
_GAP = 1.5
# 2000 deg/s is the range of common gyros, and no step of a usable log turns this far.
_LARGEST_RATE, _LARGEST_TURN = 35.0, 0.5
# Keeps the products of the algorithms finite.
_LARGEST_NUMBER, _LEAST_STEP = 1e30, 1e-30


class SampleError(InputError):
    """One sample is at fault: the one at ``index``, for the reason ``problem``."""

    def __init__(self, index: int, problem: str) -> None:
        super().__init__(f"Sample {index} (counted from 0): {problem}")
        self.index, self.problem = index, problem


class Gap(NamedTuple):
    """A long step: the index and time of the stamp before it, and its length in seconds."""

    before: int
    time: float
    length: float

    def __repr__(self) -> str:
        return fields_repr(self)


def find_gaps(times: Value) -> list[Gap]:
    """Return the steps that are longer than 1.5 median steps."""
    times = as_times(times)
    steps = np.diff(times)
    found = np.flatnonzero(steps > _GAP * median_step(times))
    return list(map(Gap, found.tolist(), times[found].tolist(), steps[found].tolist()))


def median_step(times: FloatArray) -> float:
    return float(np.median(np.diff(times), overwrite_input=True)) if len(times) > 1 else np.inf


def _numbers(values: Value, name: str) -> FloatArray:
    try:
        if np.asarray(values).dtype.kind in "mMc":
            raise TypeError
        return np.asarray(np.ma.filled(np.ma.asarray(values, float), np.nan))
    except (TypeError, ValueError):
        raise InputError(
            f"{name} must be an array of real numbers, in seconds and radians."
        ) from None


def _require_finite(values: FloatArray, name: str) -> None:
    if not max(values.max(initial=0), -values.min(initial=0)) < _LARGEST_NUMBER:
        index = int(np.argwhere(~(abs(values) < _LARGEST_NUMBER))[0, 0])
        raise SampleError(index, f"{name} holds {values[index]}. Remove the sample.")


def as_times(times: Value) -> FloatArray:
    """Refuse stamps that do not rise."""
    times = _numbers(times, "times")
    if times.ndim != 1 or not times.size:
        raise InputError(f"times must be a list of one or more stamps, not of shape {times.shape}.")
    _require_finite(times, "the time")
    if (stalled := np.diff(times) < _LEAST_STEP).any():
        index = int(stalled.argmax()) + 1
        back = times[index - 1] - times[index]
        fault = f"goes back by {back:.6g} s" if back > 0 else "repeats the one before"
        raise SampleError(
            index,
            f"the stamp {fault}. Remove the sample; if the logger stamps in bursts, use its "
            "fixed rate in place of the stamps.",
        )
    return np.asarray(times)


def as_vectors(values: Value, name: str, *counts: int) -> FloatArray:
    vectors = _numbers(values, name)
    vectors = vectors if vectors.size else vectors.reshape(0, 3)
    if vectors.shape not in [(count, 3) for count in counts]:
        shapes = " or ".join(f"({count}, 3)" for count in counts)
        raise InputError(f"{name} must have the shape {shapes}, not {vectors.shape}.")
    _require_finite(vectors, name)
    return vectors


def refuse_jumps(times: FloatArray, usual_step: float, max_gap: float) -> None:
    if not max_gap > 0:
        raise InputError(f"max_gap must be a positive number of seconds, not {max_gap}.")
    if (jumps := np.diff(times) > max(_GAP * usual_step, max_gap)).any():
        index = int(jumps.argmax()) + 1
        raise SampleError(
            index,
            f"the clock jumps by {times[index] - times[index - 1]:.6g} s, and the turn in that "
            f"time is unknown. Split the log there, or raise the largest gap from {max_gap:g} s.",
        )


def warn_of_units(rate: float, turn: float) -> None:
    """Warn if the largest rate, or the largest turn in a step, is beyond belief."""
    if rate > _LARGEST_RATE or turn > _LARGEST_TURN:
        warnings.warn(
            f"Rates reach {rate:.3g} rad/s, and one step turns by {turn:.3g} rad. The units are "
            "probably wrong: check for degrees in place of radians, and the unit of time.",
            PhugoidWarning,
            stacklevel=4,
        )
