"""Checks of a gyro's samples and their stamps."""

import warnings
from typing import NamedTuple

import numpy as np

from phugoid.display import fields_repr
from phugoid.errors import InputError, PhugoidWarning
from phugoid.math import FloatArray, Numbers

MAX_GAP = 1.0
"""Seconds. Across a longer gap the attitude is anyone's guess."""

GAP_IN_STEPS = 1.5
"""A longer step, in median steps, is a gap: a dropped sample makes 2, and jitter far less."""

# In rad/s: 2000 deg/s is the range of common gyros.
_LARGEST_RATE = 35.0
# In radians: no step of a usable log turns this far.
_LARGEST_TURN = 0.5
# These two keep the products and quotients of the algorithms finite.
_LARGEST_NUMBER = 1e30
_LEAST_STEP = 1e-30


class SampleError(InputError):
    """One sample is at fault: the one at ``index``, for the reason ``problem``.

    Parameters
    ----------
    index
        The position of the sample, counted from 0.
    problem
        What is wrong with it, and what to do.
    """

    def __init__(self, index: int, problem: str) -> None:
        super().__init__(f"Sample {index} (counted from 0): {problem}")
        self.index = index
        self.problem = problem


class Gap(NamedTuple):
    """A long step between two stamps.

    Attributes
    ----------
    before
        The index of the stamp before it.
    time
        That stamp, in s.
    length
        How long the step lasts, in s.
    """

    before: int
    time: float
    length: float

    def __repr__(self) -> str:
        return fields_repr(self)


def find_gaps(times: Numbers) -> list[Gap]:
    """Return the steps that are longer than 1.5 median steps.

    Parameters
    ----------
    times
        Rising stamps, in s. Shape (N,).

    Returns
    -------
    list of Gap
        In the order of time.

    Raises
    ------
    SampleError
        For a stamp that repeats, goes back or is not finite.

    Examples
    --------
    >>> find_gaps([0, 1, 2, 5, 6])
    [Gap(before=2, time=2, length=3)]
    """
    times = as_times(times)
    lengths = np.diff(times)
    before = np.flatnonzero(lengths > GAP_IN_STEPS * median_step(times))
    return list(map(Gap, before.tolist(), times[before].tolist(), lengths[before].tolist()))


def median_step(times: FloatArray) -> float:
    """Return the usual time between stamps; infinite for a single stamp."""
    if len(times) < 2:
        return np.inf
    return float(np.median(np.diff(times), overwrite_input=True))


def as_times(times: Numbers) -> FloatArray:
    """Convert stamps to an array, and refuse those that do not rise."""
    stamps = _as_real_numbers(times, "times")
    if stamps.ndim != 1 or not stamps.size:
        raise InputError(
            f"times must be a list of one or more stamps, not of shape {stamps.shape}."
        )
    _require_finite(stamps, "the time")
    stalled = np.diff(stamps) < _LEAST_STEP
    if stalled.any():
        index = int(stalled.argmax()) + 1
        back = stamps[index - 1] - stamps[index]
        fault = f"goes back by {back:.6g} s" if back > 0 else "repeats the one before"
        raise SampleError(
            index,
            f"the stamp {fault}. Remove the sample; if the logger stamps in bursts, use its "
            "fixed rate in place of the stamps.",
        )
    return stamps


def as_vectors(values: object, name: str, *counts: int) -> FloatArray:
    """Convert rows of three finite numbers to an array, which must have one of ``counts`` rows."""
    vectors = _as_real_numbers(values, name)
    if not vectors.size:
        vectors = vectors.reshape(0, 3)
    if vectors.shape not in [(count, 3) for count in counts]:
        shapes = " or ".join(f"({count}, 3)" for count in counts)
        raise InputError(f"{name} must have the shape {shapes}, not {vectors.shape}.")
    _require_finite(vectors, name)
    return vectors


def refuse_jumps(times: FloatArray, usual_step: float, max_gap: float) -> None:
    """Refuse a step that is a gap among steps of ``usual_step``, and longer than ``max_gap``."""
    if not max_gap > 0:
        raise InputError(f"max_gap must be a positive number of seconds, not {max_gap}.")
    jumps = np.diff(times) > max(GAP_IN_STEPS * usual_step, max_gap)
    if jumps.any():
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


def _as_real_numbers(values: object, name: str) -> FloatArray:
    """Convert to floats, with NaN for masked entries."""
    try:
        # Durations, dates and complex numbers would convert in silence, and wrongly.
        if np.asarray(values).dtype.kind not in "mMc":
            return np.asarray(np.ma.filled(np.ma.asarray(values, float), np.nan))
    except (TypeError, ValueError):
        pass
    raise InputError(f"{name} must be an array of real numbers, in seconds and radians.")


def _require_finite(values: FloatArray, name: str) -> None:
    largest = max(values.max(initial=0), -values.min(initial=0))  # copies nothing, unlike abs
    if not largest < _LARGEST_NUMBER:
        index = int(np.argwhere(~(abs(values) < _LARGEST_NUMBER))[0, 0])
        raise SampleError(index, f"{name} holds {values[index]}. Remove the sample.")
