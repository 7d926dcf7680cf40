"""Finds the steady descent in a log that also holds the climb, the opening and the ground."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phugoid.math import FloatArray

LEAST_ROWS = 8
MOST_LOG_ROWS = 20_000
"""A longer log is cut to the descent and thinned, which costs a fit next to nothing."""
STRAIGHTNESS = 0.03
"""The fraction of its drop by which gusts may take a steady descent off a straight line."""

# The search compares every pair of points, so the descent is first thinned to this many.
_SEARCH_POINTS = 300
# Anything shorter, in s, or slower, in m/s, is no descent under a parachute.
_LEAST_SECONDS = 5.0
_LEAST_SINK = 0.5
# In standard deviations of the noise: what counts as a real difference, and as a real drop.
_REAL_DIFFERENCE = 4.0
_REAL_DROP = 15.0
# Sink rates that differ by more than this fraction belong to different parts of the flight.
_OTHER_RATE = 0.25
# Fractions of a stretch: over which a rate is taken, where its ends are sought, and the margin.
_RATE_SPAN = 0.04
_END_ZONE = 0.25
_MARGIN = 0.04
# The fraction of the log's range of heights that counts as its top, and as its bottom.
_EXTREME = 0.01
# In time constants of the sink rate: the wait for the opening to die away, and the shortest
# stretch that can show a rate to be steady.
_SETTLING = 3.0
_SHORTEST = 6.0
# Of a normal distribution: the standard deviation over the median absolute deviation.
_SD_PER_MEDIAN = 1.4826


class SteadyStretch(NamedTuple):
    """A part of a log in which the height falls at one rate."""

    start: float  # in s
    end: float  # in s
    sink_rate: float  # in m/s

    def is_long_enough(self, gravity: float) -> bool:
        """Say whether a sink rate that had not settled would show in it."""
        return self.end - self.start >= _SHORTEST * _time_constant(self.sink_rate, gravity)


def _time_constant(sink_rate: float, gravity: float) -> float:
    """Return the time in which a small departure from the steady sink rate falls to 1/e."""
    return sink_rate / (2 * gravity)


def robust_sd(values: FloatArray) -> float:
    """Return a standard deviation that a few outliers do not disturb."""
    return _SD_PER_MEDIAN * float(np.median(np.abs(values - np.median(values))))


def running_median(values: FloatArray, count: int = 5) -> FloatArray:
    """Return the median of an odd ``count`` of values around each."""
    padded = np.pad(values, count // 2, mode="reflect")
    return np.asarray(np.median(np.lib.stride_tricks.sliding_window_view(padded, count), axis=1))


def _thinned(values: FloatArray, most: int) -> FloatArray:
    """Return at most ``most`` medians of neighbouring values."""
    group = math.ceil(len(values) / most)
    whole = len(values) // group * group
    return np.asarray(np.median(values[:whole].reshape(-1, group), axis=1))


def _descent_rows(heights: FloatArray) -> slice:
    """Return the rows from the last time at the top to the first time at the bottom."""
    smooth = running_median(heights)
    lowest_later = np.minimum.accumulate(smooth[::-1])[::-1]
    top = int(np.argmax(smooth - lowest_later))
    band = _EXTREME * (smooth[top] - lowest_later[top])
    last = top + int(np.argmax(smooth[top:] <= lowest_later[top] + band))
    first = int(np.flatnonzero(smooth[: last + 1] >= smooth[top] - band)[-1])
    return slice(first, last + 1)


def shortened_log(
    times: FloatArray, heights: FloatArray, window: Sequence[float] | None
) -> tuple[FloatArray, FloatArray]:
    """Return at most `MOST_LOG_ROWS` times and heights, around the window or else the descent."""
    if len(times) <= MOST_LOG_ROWS:
        return times, heights
    if window is None:
        descent = times[_descent_rows(heights)]
        window = (descent[0], descent[-1])
    start, end = window
    near = np.abs(times - (start + end) / 2) <= end - start
    if near.sum() >= LEAST_ROWS:
        times = times[near]
        heights = heights[near]
    return _thinned(times, MOST_LOG_ROWS), _thinned(heights, MOST_LOG_ROWS)


def steady_stretches(times: FloatArray, heights: FloatArray, gravity: float) -> list[SteadyStretch]:
    """Return, in order, the parts of the descent in which the height falls at a steady rate."""
    descent = _descent_rows(heights)
    if descent.stop - descent.start < LEAST_ROWS:
        return []
    times = _thinned(times[descent], _SEARCH_POINTS)
    raw = _thinned(heights[descent], _SEARCH_POINTS)
    noise = robust_sd(np.diff(raw, 2)) / 6**0.5  # a second difference has six times the variance
    heights = running_median(raw, 3)

    straight = _straight_pairs(times, heights, noise)
    durations = times - times[:, None]
    stretches: list[SteadyStretch] = []
    while straight.any():
        # The longest comes first, and stands for all of a like rate.
        first, last = np.unravel_index(np.argmax(straight * durations), straight.shape)
        rows = slice(first, last + 1)
        found = _without_its_ends(times[rows], heights[rows], noise, gravity)
        ratios = [found.sink_rate / known.sink_rate for known in stretches]
        if all(abs(np.log(x)) > _OTHER_RATE for x in ratios) and found.is_long_enough(gravity):
            stretches.append(found)
        straight[:last, first + 1 :] = False  # all pairs that overlap this one
    return sorted(stretches, key=lambda stretch: stretch.start)


def _straight_pairs(times: FloatArray, heights: FloatArray, noise: float) -> NDArray[np.bool_]:
    """Say for each pair of points whether the log falls from one to the other along their chord."""
    straight = np.zeros((len(times), len(times)), bool)
    for first in range(len(times) - LEAST_ROWS + 1):
        elapsed = times[first:] - times[first]
        drop = heights[first] - heights[first:]
        sink = drop / np.maximum(elapsed, _LEAST_SECONDS)
        # A row for each chord, and in it a column for each point up to that chord's end.
        deviation = np.tril(np.abs(drop - np.outer(sink, elapsed))).max(axis=1)
        falls = (elapsed >= _LEAST_SECONDS) & (sink >= _LEAST_SINK) & (drop > _REAL_DROP * noise)
        falls[: LEAST_ROWS - 1] = False
        allowed = STRAIGHTNESS * drop + _REAL_DIFFERENCE * noise
        straight[first, first:] = falls & (deviation <= allowed)
    return straight


def _without_its_ends(
    times: FloatArray, heights: FloatArray, noise: float, gravity: float
) -> SteadyStretch:
    """Cut off the ends, where some of the opening and of the ground still pass for straight."""
    count = len(times)
    span = max(round(_RATE_SPAN * count), 1)
    elapsed = np.maximum(times[span:] - times[:-span], np.finfo(float).eps)
    rates = (heights[:-span] - heights[span:]) / elapsed
    sink = max(float(np.median(rates)), _LEAST_SINK)
    is_odd = np.abs(rates - sink) > _OTHER_RATE * sink + _REAL_DIFFERENCE * noise / elapsed

    def rows_to_cut(from_that_end: NDArray[np.bool_]) -> int:
        odd_rows = np.flatnonzero(from_that_end[: int(_END_ZONE * count)])
        past_the_odd = int(odd_rows[-1]) + span if odd_rows.size else 0
        return past_the_odd + round(_MARGIN * count)

    start = float(times[rows_to_cut(is_odd)])
    end = float(times[-1 - rows_to_cut(is_odd[::-1])])
    return SteadyStretch(start + _SETTLING * _time_constant(sink, gravity), end, sink)
