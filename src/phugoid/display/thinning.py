"""Shortens a long series before it is drawn."""

import numpy as np

from phugoid.math import FloatArray

# Several to each pixel across a figure.
_POINTS_DRAWN = 6000


def thinned(times: FloatArray, values: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Keep the extremes of each stretch of a series, so that no spike is lost."""
    size = 2 * len(times) // _POINTS_DRAWN
    if size < 3:
        return times, values
    stretches = np.pad(values, (0, -len(values) % size), "edge").reshape(-1, size)
    starts = size * np.arange(len(stretches))
    ends = [0, len(times) - 1]
    kept = np.unique([*(starts + stretches.argmin(1)), *(starts + stretches.argmax(1)), *ends])
    return times[kept], values[kept]
