"""The few directions among many scores in which the margin changes.

A mixture that is fitted in all of a hundred dimensions fails without a sign of it, and too low.
"""

import numpy as np

from phugoid.dispersion.rare.search import some_of
from phugoid.dispersion.rare.space import Flown, Probe
from phugoid.math import FloatArray

# With so few scores, a fit in all of them does no harm.
_FEW = 8
_GRADIENTS_OF_A_SEARCH = 24
# Wide enough that the error of integration does not show in the differences.
_STEP = 0.25
# The directions hold this share of the squared gradients.
_HELD = 0.997
# If more are needed, the margin has no such structure.
_MOST_DIRECTIONS = 12
# What the gradients may cost, in flights.
_MOST_FLIGHTS = 24_000


def directions_of(probe: Probe, rng: np.random.Generator, searches: list[Flown]) -> FloatArray:
    """Return orthonormal columns, with a row for each of the smooth scores."""
    smooth = probe.space.smooth
    every = np.eye(len(smooth))
    if len(smooth) <= _FEW:
        return every
    count = min(_GRADIENTS_OF_A_SEARCH, _MOST_FLIGHTS // (len(searches) * len(smooth)))
    base = Flown.joined([some_of(found, count, rng) for found in searches])
    base = base.only(np.isfinite(base.margins))
    steps = np.zeros((len(smooth), probe.space.scores.size))
    steps[:, smooth] = _STEP * every
    stepped = probe.fly((base.points[:, None] + steps).reshape(-1, steps.shape[1]))
    gradients = stepped.margins.reshape(-1, len(smooth)) - base.margins[:, None]
    lengths = np.linalg.norm(gradients, axis=1)
    usable = np.isfinite(lengths) & (lengths > 0)
    if np.count_nonzero(usable) <= count * len(searches) / 2:  # flights fail, or margins jump
        return every
    _, values, vectors = np.linalg.svd(gradients[usable] / lengths[usable, None], False)
    needed = 1 + int(np.cumsum(values**2).searchsorted(_HELD * np.sum(values**2)))
    if needed <= _MOST_DIRECTIONS:
        return np.asarray(vectors[:needed].T)
    return every[:, gradients[usable].any(axis=0)]
