"""Statistics that merge block by block. Arrays have a row for each result; NaN is left out."""

import sys
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from phugoid.math import FloatArray
from phugoid.paths import PathAccess

QUANTILES = (0.001, 0.01, 0.025, 0.05, 0.25, 0.5, 0.75, 0.95, 0.975, 0.99, 0.999)

WIDEST_GAP = 0.02
"""A quantile is not given if more than this fraction of the samples lies between its thresholds."""

# Where a long run counts its samples: at these standard errors from each early quantile.
_STANDARD_ERRORS = np.concatenate([[-8, -6], np.linspace(-4.5, 4.5, 19), [6, 8]])
# It also counts them at these odds, out to the last kept sample. Bounds and mixtures need that.
_LADDER = 1 / (1 + np.exp(-np.arange(-11.55, 11.6, 0.07)))
# Alone, a case needs only those above the median, and no more than every second of them.
_UPPER_LADDER = _LADDER[len(_LADDER) // 2 :: 2]
# Cells enough that those which hold a quantile have few samples between them.
_CELLS = 4096


@dataclass(frozen=True)
class Statistics(PathAccess):
    """One result, over the ``count`` samples that ended properly and have it, by their weights.

    Attributes
    ----------
    count
        The samples that have the result.
    mean, sd, minimum, maximum
        In the result's unit. ``sd`` is the standard deviation.
    quantiles
        By probability, from 0.001 to 0.999, the value that is not exceeded with it. NaN if the
        samples are too few: at 95 % confidence, 0.999 takes 3700 and 0.99 takes 370.
    """

    count: int
    mean: float
    sd: float
    minimum: float
    maximum: float
    quantiles: dict[float, float]

    def __repr__(self) -> str:
        quantiles = ", ".join(f"{level:g}: {x:.6g}" for level, x in self.quantiles.items())
        return (
            f"Statistics(count={self.count}, mean={self.mean:.6g}, sd={self.sd:.4g}, "
            f"minimum={self.minimum:.6g}, maximum={self.maximum:.6g}, quantiles={{{quantiles}}})"
        )


def moments_of(deviations: FloatArray) -> FloatArray:
    """Return three rows: the count, the mean, and the sum of squares about the mean.

    The argument is overwritten.
    """
    rows, width = deviations.shape
    missing = np.flatnonzero(np.isnan(deviations))
    count = width - np.bincount(missing // width, minlength=rows)
    deviations.put(missing, 0.0)
    mean = deviations.sum(axis=1) / np.maximum(count, 1)
    deviations -= mean[:, None]
    deviations.put(missing, 0.0)
    return np.array([count, mean, np.square(deviations, out=deviations).sum(axis=1)])


def merged_moments(first: FloatArray, second: FloatArray) -> FloatArray:
    """Join the moments of two sets of samples (Chan, Golub and LeVeque)."""
    first_count, first_mean, first_squares = first
    second_count, second_mean, second_squares = second
    count = first_count + second_count
    step = second_mean - first_mean
    weight = second_count / np.maximum(count, 1)
    squares = first_squares + second_squares + step * step * first_count * weight
    return np.array([count, first_mean + step * weight, squares])


def bessel_factor(squared_weights: float) -> float:
    """Return n / (n − 1), for weights that add up to 1 and whose squares add up to this."""
    return 1 / (1 - squared_weights) if squared_weights < 1 else 1.0


def exact_quantiles(values: FloatArray, least: float, greatest: float) -> FloatArray:
    """Return what `numpy.quantile` does, in a fraction of its time. No value may be NaN.

    The values are counted in equal cells, and only the cells that hold a quantile are sorted.
    """
    positions = np.multiply(QUANTILES, len(values) - 1)
    ranks = np.array([np.floor(positions), np.ceil(positions)], np.intp)
    scaled = values - least
    scaled /= max((greatest - least) / _CELLS, sys.float_info.min)
    cells = scaled.astype(np.intp)
    counts = np.bincount(cells)
    holding = counts.cumsum().searchsorted(ranks, "right")
    wanted = np.zeros(len(counts), bool)
    wanted[holding] = True
    left_out = (counts * ~wanted).cumsum()[holding]
    below, above = np.sort(values[wanted.take(cells)])[ranks - left_out]
    return np.asarray(below + positions % 1 * (above - below))


def thresholds_of(ordered: FloatArray) -> FloatArray:
    """Return values that lie closely around where each quantile of a longer run will be."""
    levels = np.array(QUANTILES)[:, None]
    count = len(ordered)
    ranks = levels * count + _STANDARD_ERRORS * np.sqrt(count * levels * (1 - levels))
    return _at_ranks(ordered, np.sort(ranks, axis=None))


def ladder_of(ordered: FloatArray, *, both_sides: bool) -> FloatArray:
    """Return values between which the odds of being exceeded change in small, even steps."""
    return _at_ranks(ordered, (_LADDER if both_sides else _UPPER_LADDER) * len(ordered))


def _at_ranks(ordered: FloatArray, ranks: FloatArray) -> FloatArray:
    if not len(ordered):
        return np.zeros(len(ranks))
    return np.asarray(ordered[ranks.clip(0, len(ordered) - 1).astype(int)])


def counts_at(ordered: FloatArray, thresholds: FloatArray) -> NDArray[np.int64]:
    """Count the values below each threshold, and those at or below it."""
    return np.column_stack(
        [ordered.searchsorted(thresholds), ordered.searchsorted(thresholds, "right")]
    )


def counted_quantiles(
    thresholds: FloatArray, counts: NDArray[np.int64], total: float, least: float, greatest: float
) -> FloatArray:
    """Interpolate the quantiles between thresholds at which all samples were counted."""
    values = np.concatenate([[least], np.repeat(thresholds, 2), [greatest]]).clip(least, greatest)
    ranks = np.concatenate([[0], counts.ravel(), [total]])
    wanted = np.multiply(QUANTILES, total)
    after = np.searchsorted(ranks, wanted).clip(1, len(ranks) - 1)
    is_narrow = ranks[after] - ranks[after - 1] <= WIDEST_GAP * total + 1
    is_one_value = values[after] == values[after - 1]
    return np.where(is_narrow | is_one_value, np.interp(wanted, ranks, values), np.nan)
