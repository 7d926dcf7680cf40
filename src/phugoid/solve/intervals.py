"""How far a least-squares estimate may be off when its residuals are correlated in time.

Residuals of logs are rarely independent, and a fit absorbs much of their slow part, so the usual
formula can be ten times too narrow. Here the noise is white plus something slow, of unknown size
and correlation time. Each candidate is weighed by its restricted likelihood (Patterson and
Thompson, 1971), which allows for what the fit has absorbed, and the interval covers their mixture.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from phugoid.math import FloatArray

# Residuals are averaged in this many blocks, so the work does not grow with the log.
_BLOCKS = 64
_CORRELATION_TIMES = 7
# Sizes of the slow noise's strongest visible pattern, as variances over that of the white noise.
_STRENGTHS = np.logspace(0, 9, 28)
# The probability, before the data are seen, that there is no slow noise.
_WHITE_PRIOR = 0.3
# A memory this many times the log's length makes a random walk.
_RANDOM_WALK = 10.0
# Drift that is steadier than this fraction of the log cannot be told from the signal.
_LONGEST_DRIFT = 0.25
_RANK_TOLERANCE = 1e-10


class ErrorBounds(NamedTuple):
    """How far the noise of one series may move the estimates."""

    half_widths: FloatArray  # of each estimate's interval
    covariance: FloatArray


def error_bounds(
    times: FloatArray,
    residuals: FloatArray,
    jacobian: FloatArray,
    influence: FloatArray,
    confidence: float,
) -> ErrorBounds:
    """Return the intervals and the covariance that are due to the noise of one series.

    Parameters
    ----------
    times
        Rising.
    jacobian, influence
        A row for each time: how the residual depends on the estimates, and they on the datum.
    """
    blocks = _TimeBlocks(len(times))
    lengths = np.linalg.norm(jacobian, axis=0)
    basis, singular, _ = np.linalg.svd(blocks.sums(jacobian) / np.where(lengths > 0, lengths, 1))
    # Only patterns of residuals that no choice of the estimates can absorb tell of the noise.
    unfitted = basis[:, np.count_nonzero(singular > _RANK_TOLERANCE) :]
    freedom = unfitted.shape[1]
    remaining = unfitted.T @ blocks.sums(residuals)
    white = influence.T @ influence  # the covariance under white noise of unit variance
    if not freedom:
        return ErrorBounds(np.where(np.diag(white) > 0, np.inf, 0.0), white)
    if not remaining.any():
        return ErrorBounds(np.zeros(len(white)), 0 * white)

    # The first candidate is white noise alone. Then each kind of slow noise has each strength.
    log_weights = [np.array([-freedom / 2 * np.log(remaining @ remaining)])]
    covariances = [(remaining @ remaining / freedom * white)[None]]
    kernels = list(_slow_noises(blocks.sums(times - times[0]) / blocks.root_sizes))
    log_prior = np.log((1 / _WHITE_PRIOR - 1) / (max(len(kernels), 1) * len(_STRENGTHS)))
    block_influence = blocks.sums(influence)
    for kernel_of_means in kernels:
        kernel = kernel_of_means * np.outer(blocks.root_sizes, blocks.root_sizes)
        powers, patterns = np.linalg.eigh(unfitted.T @ kernel @ unfitted)
        strengths = _STRENGTHS / max(powers[-1], _RANK_TOLERANCE)
        variances = 1 + np.outer(strengths, np.maximum(powers, 0))
        squares = (np.square(remaining @ patterns) / variances).sum(axis=1)
        log_determinants = np.log(variances).sum(axis=1)
        log_weights.append(log_prior - log_determinants / 2 - freedom / 2 * np.log(squares))
        slow = block_influence.T @ kernel @ block_influence
        white_variances = (squares / freedom)[:, None, None]
        covariances.append(white_variances * (white + strengths[:, None, None] * slow))
    return _mixture(np.concatenate(log_weights), np.concatenate(covariances), freedom, confidence)


class _TimeBlocks:
    """Splits a series into at most `_BLOCKS` stretches of nearly equal size."""

    def __init__(self, length: int) -> None:
        self._starts = np.linspace(0, length, min(length, _BLOCKS), endpoint=False).astype(int)
        self.root_sizes = np.sqrt(np.diff(self._starts, append=length))

    def sums(self, values: FloatArray) -> FloatArray:
        """Sum each block, over the root of its size, so that white noise keeps its variance."""
        return np.asarray((np.add.reduceat(values, self._starts).T / self.root_sizes).T)


def _slow_noises(times: FloatArray) -> Iterator[FloatArray]:
    """Yield covariances of noise that forgets exponentially, and of the integral of such noise.

    The first is a drifting sensor, in the limit a random walk. The second is a disturbed rate, as
    when gusts move a height.
    """
    if times[-1] <= times[0]:
        return
    times = (times - times[0]) / (times[-1] - times[0])
    apart = np.abs(times[:, None] - times)
    for memory in np.geomspace(1 / len(times), _RANDOM_WALK, _CORRELATION_TIMES):
        yield np.exp(-apart / memory)
    for memory in np.geomspace(1 / len(times), _LONGEST_DRIFT, _CORRELATION_TIMES):
        since_start = _integral_variance(times / memory)
        yield since_start[:, None] + since_start - _integral_variance(apart / memory)


def _integral_variance(durations: FloatArray) -> FloatArray:
    """Return, but for a factor, that of forgetful noise over durations in units of its memory."""
    return durations + np.expm1(-durations)


def _mixture(
    log_weights: FloatArray, covariances: FloatArray, freedom: int, confidence: float
) -> ErrorBounds:
    """Return the bounds under all candidates for the noise together."""
    weights = np.exp(log_weights - log_weights.max())
    weights /= weights.sum()
    deviations = np.sqrt(np.abs(np.diagonal(covariances, axis1=1, axis2=2)))
    half_widths = [_half_width(weights, each, freedom, confidence) for each in deviations.T]
    return ErrorBounds(np.array(half_widths), np.tensordot(weights, covariances, 1))


def _half_width(
    weights: FloatArray, deviations: FloatArray, freedom: int, confidence: float
) -> float:
    """Return the half-width that holds ``confidence`` of a mixture of Student's distributions."""
    from scipy.optimize import brentq
    from scipy.special import stdtr, stdtrit

    if not deviations.all():
        return 0.0
    quantile = stdtrit(freedom, (1 + confidence) / 2)
    low, high = np.log(quantile * np.array([deviations.min() / 2, deviations.max() * 2]))

    def excess_outside(log_width: float) -> float:
        outside = 2 * weights @ stdtr(freedom, -np.exp(log_width) / deviations)
        return float(outside - (1 - confidence))

    return float(np.exp(brentq(excess_outside, low, high, xtol=1e-6)))
