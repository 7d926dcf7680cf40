"""The few directions among many scores in which the margin changes.

A mixture that is fitted in all of a hundred dimensions fails without a sign of it, and too low.
"""

import numpy as np

from phugoid.dispersion.rare.search import some_of
from phugoid.dispersion.rare.space import Flown, Probe
from phugoid.math import FloatArray

# With so few scores, a fit in all of them does no harm.
_FEW = 8
_GRADIENTS_OF_A_SEARCH = 16
_CHECKED_OF_A_SEARCH = 300
# Wide enough that the error of integration does not show in the differences.
_STEP = 0.25
# The directions hold this share of the squared gradients.
_HELD = 0.997
# If more are needed, the margin has no such structure.
_MOST_DIRECTIONS = 12
# A flight is lost with the other scores if it gains this share of what is usual without any,
_LOST = 0.5
# and one of them is beyond this.
_FAR_OUT = 2.5
# What the gradients may cost, in flights.
_MOST_FLIGHTS = 20_000


def directions_of(probe: Probe, rng: np.random.Generator, searches: list[Flown]) -> FloatArray:
    """Return orthonormal columns, with a row for each of the smooth scores."""
    smooth = probe.space.smooth
    every = np.eye(len(smooth))
    if len(smooth) <= 2:
        return every
    count = min(_GRADIENTS_OF_A_SEARCH, _MOST_FLIGHTS // (3 * len(smooth)))
    gradients = _gradients(probe, Flown.joined([some_of(x, count, rng) for x in searches]))
    if len(gradients) <= count * len(searches) / 2:  # flights fail, or margins jump
        return every
    directions = _leading(gradients)
    if len(smooth) <= _FEW:  # all are kept, but turned so that a small zone lies along them
        return np.linalg.qr(directions, "complete")[0] if directions.shape[1] <= 2 else every
    if directions.shape[1] > _MOST_DIRECTIONS:
        return every

    # A small region may have had no gradient. Its flights are then safe without the other scores.
    found = Flown.joined([some_of(x, _CHECKED_OF_A_SEARCH, rng) for x in searches])
    least_explained = np.argsort(-_gain(probe, found, directions))[:count]
    directions = _leading(np.vstack([gradients, _gradients(probe, found.only(least_explained))]))

    # A jump has none either. What a flight still owes to the other scores is laid to the greatest.
    owed_to_all = _gain(probe, found, directions[:, :0])
    usual = np.median(np.abs(owed_to_all))
    is_lost = _gain(probe, found, directions) > _LOST * usual
    scores = found.points[is_lost][:, smooth]
    others = np.abs(scores - scores @ directions @ directions.T)
    axes = np.unique(others.argmax(axis=1)[others.max(axis=1) > _FAR_OUT])
    directions = np.linalg.qr(np.hstack([directions, every[:, axes]]))[0]
    return directions if directions.shape[1] <= _MOST_DIRECTIONS else every


def _gain(probe: Probe, found: Flown, directions: FloatArray) -> FloatArray:
    """Return how much safer flights are with only these directions of their scores."""
    smooth = probe.space.smooth
    projected = found.points.copy()
    projected[:, smooth] = projected[:, smooth] @ directions @ directions.T
    margins = probe.fly(projected).margins
    return np.subtract(margins, found.margins, out=np.zeros(len(margins)), where=margins > -np.inf)


def _gradients(probe: Probe, base: Flown) -> FloatArray:
    """Return a row of length 1 for each flight at which the margin has a slope."""
    smooth = probe.space.smooth
    base = base.only(np.isfinite(base.margins))
    steps = _STEP * np.eye(probe.space.scores.size)[smooth]
    stepped = probe.fly((base.points[:, None] + steps).reshape(-1, steps.shape[1]))
    gradients = stepped.margins.reshape(-1, len(smooth)) - base.margins[:, None]
    lengths = np.linalg.norm(gradients, axis=1)
    usable = np.isfinite(lengths) & (lengths > 0)
    return np.asarray(gradients[usable] / lengths[usable, None])


def _leading(gradients: FloatArray) -> FloatArray:
    _, values, vectors = np.linalg.svd(gradients, full_matrices=False)
    needed = 1 + int(np.cumsum(values**2).searchsorted(_HELD * np.sum(values**2)))
    return np.asarray(vectors[:needed].T)
