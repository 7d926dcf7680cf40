"""Sums of weighted samples, with intervals that allow for what has gone unseen."""

from typing import NamedTuple

import numpy as np
import scipy  # its submodules load on first use

from phugoid.math import FloatArray


class GammaSum(NamedTuple):
    """Numbers, or arrays of one shape."""

    estimate: FloatArray
    low: FloatArray
    high: FloatArray


def weighted_sum(
    total: FloatArray | float, squares: FloatArray | float, unseen: float, confidence: float
) -> GammaSum:
    """Return Fay and Feuer's gamma interval, from the sum of the weights and of their squares.

    ``unseen`` is the greatest weight that a sample could have had. The upper end counts one more
    of those, so a few samples, or none, give a wide interval and not a narrow one.
    """
    tail = (1 - confidence) / 2

    def quantile(mean: FloatArray, variance: FloatArray, level: float) -> FloatArray:
        scale = np.divide(variance, mean, out=np.zeros_like(mean), where=mean > 0)
        shape = np.divide(mean, scale, out=np.ones_like(mean), where=scale > 0)
        return np.asarray(scale * scipy.special.gammaincinv(shape, level))

    total = np.asarray(total, float)
    squares = np.asarray(squares, float)
    high = quantile(np.asarray(total + unseen), np.asarray(squares + unseen**2), 1 - tail)
    return GammaSum(total, quantile(total, squares, tail), high)
