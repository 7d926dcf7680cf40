"""Finds the steady descent in a log that also holds the climb, the opening and the ground."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from phugoid.math import FloatArray

LEAST_ROWS = 8
STRAIGHT = 0.03
"""Share of its drop by which a steady descent may stray from a straight line, as gusts make it."""

_POINTS = 300
_LEAST_SECONDS, _LEAST_SINK = 5.0, 0.5
# In standard deviations of the noise: what counts as a real difference, and as a real drop.
_REAL, _LEAST_DROP = 4.0, 15.0
# Sink rates that differ by more than this share belong to different parts of the flight.
_OTHER_RATE = 0.25
# Shares of a stretch: over which the rate is taken, where its ends are sought, and the margin left.
_RATE_SPAN, _END_ZONE, _MARGIN = 0.04, 0.25, 0.04
# Shares of the log's range of heights that count as its top and its bottom.
_EXTREME = 0.01
# In time constants of the sink rate: the wait for the opening to die away, and the shortest
# stretch that can show a rate to be steady.
_SETTLING, _SHORTEST = 3.0, 6.0
_SD_PER_MEDIAN = 1.4826


@dataclass(frozen=True)
class Stretch:
    start: float
    end: float
    sink: float

    def long_enough(self, gravity: float) -> bool:
        return self.end - self.start >= _SHORTEST * _time_constant(self.sink, gravity)


def spread(values: FloatArray) -> float:
    """Return a standard deviation that a few wild values do not disturb."""
    return _SD_PER_MEDIAN * float(np.median(np.abs(values - np.median(values))))


def running_median(values: FloatArray, count: int = 5) -> FloatArray:
    padded = np.pad(values, count // 2, mode="reflect")
    return np.asarray(np.median(np.lib.stride_tricks.sliding_window_view(padded, count), axis=1))


def thinned(times: FloatArray, heights: FloatArray, most: int) -> tuple[FloatArray, FloatArray]:
    """Return at most ``most`` medians of neighbouring rows."""
    size = -(-len(times) // most)
    whole = len(times) // size * size
    times, heights = (np.median(x[:whole].reshape(-1, size), axis=1) for x in (times, heights))
    return times, heights


def descent_rows(heights: FloatArray) -> slice:
    """Return the rows from the last time at the top to the first time at the bottom."""
    smooth = running_median(heights)
    top = int(np.argmax(smooth - np.minimum.accumulate(smooth[::-1])[::-1]))
    edge = _EXTREME * (smooth[top] - smooth[top:].min())
    last = top + int(np.argmax(smooth[top:] <= smooth[top:].min() + edge))
    return slice(int(np.flatnonzero(smooth[: last + 1] >= smooth[top] - edge)[-1]), last + 1)


def steady_stretches(times: FloatArray, heights: FloatArray, gravity: float) -> list[Stretch]:
    """Return, in order, the parts of the descent in which the height falls at a steady rate."""
    rows = descent_rows(heights)
    if rows.stop - rows.start < LEAST_ROWS:
        return []
    times, raw = thinned(times[rows], heights[rows], _POINTS)
    noise, heights = spread(np.diff(raw, 2)) / 6**0.5, running_median(raw, 3)
    straight, found = _straight_pairs(times, heights, noise), []
    while straight.any():
        first, last = np.unravel_index(
            np.argmax(straight * (times - times[:, None])), straight.shape
        )
        rows = slice(first, last + 1)
        found.append(_trimmed(times[rows], heights[rows], noise, gravity))
        straight[:last, first + 1 :] = False
    stages: list[Stretch] = []
    for stretch in found:  # the longest comes first, and stands for all of a like rate
        other = all(abs(np.log(stretch.sink / known.sink)) > _OTHER_RATE for known in stages)
        if other and stretch.long_enough(gravity):
            stages.append(stretch)
    return sorted(stages, key=lambda stretch: stretch.start)


def _straight_pairs(times: FloatArray, heights: FloatArray, noise: float) -> NDArray[np.bool_]:
    """Say for each pair of points whether the log falls from one to the other along their chord."""
    straight = np.zeros((len(times), len(times)), bool)
    for first in range(len(times) - LEAST_ROWS + 1):
        elapsed, drop = times[first:] - times[first], heights[first] - heights[first:]
        sink = drop / np.maximum(elapsed, _LEAST_SECONDS)
        stray = np.tril(np.abs(drop - np.outer(sink, elapsed))).max(axis=1)
        enough = (elapsed >= _LEAST_SECONDS) & (sink >= _LEAST_SINK) & (drop > _LEAST_DROP * noise)
        enough[: LEAST_ROWS - 1] = False
        straight[first, first:] = enough & (stray <= STRAIGHT * drop + _REAL * noise)
    return straight


def _trimmed(times: FloatArray, heights: FloatArray, noise: float, gravity: float) -> Stretch:
    """Cut off the ends, where some of the opening and of the ground still pass for straight."""
    count = len(times)
    span, zone = max(round(_RATE_SPAN * count), 1), int(_END_ZONE * count)
    elapsed = np.maximum(times[span:] - times[:-span], np.finfo(float).eps)
    rates = (heights[:-span] - heights[span:]) / elapsed
    sink = max(float(np.median(rates)), _LEAST_SINK)
    odd = np.abs(rates - sink) > _OTHER_RATE * sink + _REAL * noise / elapsed
    first, last = (
        max(np.flatnonzero(end[:zone]) + span, default=0) + round(_MARGIN * count)
        for end in (odd, odd[::-1])
    )
    start, end = float(times[first]), float(times[-1 - last])
    return Stretch(start + _SETTLING * _time_constant(sink, gravity), end, sink)


def _time_constant(sink: float, gravity: float) -> float:
    return sink / (2 * gravity)
