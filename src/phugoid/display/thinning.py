"""Shortens a long series before it is drawn."""

import numpy as np

from phugoid.math import FloatArray

# Several to each pixel across a figure.
_POINTS_DRAWN = 6000


def thinned(times: FloatArray, values: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Keep the extremes of each stretch of a series, so that no spike is lost."""
    length = 2 * len(times) // _POINTS_DRAWN  # of a stretch, which gives two points
    if length < 3:
        return times, values
    padded = np.pad(values, (0, -len(values) % length), "edge")
    stretches = padded.reshape(-1, length)
    starts = length * np.arange(len(stretches))
    lowest = starts + stretches.argmin(axis=1)
    highest = starts + stretches.argmax(axis=1)
    ends = [0, len(times) - 1]
    kept = np.unique(np.concatenate([lowest, highest, ends]))
    return times[kept], values[kept]
