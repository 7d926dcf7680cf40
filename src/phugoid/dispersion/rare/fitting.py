"""Fits a `Proposal` to weighted points, by expectation-maximisation.

A proposal that is too narrow anywhere gives an estimate that is too low and looks precise. So every
fit is widened, and every component gets a wider twin.
"""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from phugoid.dispersion.rare.cells import RecordCells
from phugoid.dispersion.rare.proposal import Frame, Proposal, log_normal_densities
from phugoid.math import FloatArray

_ITERATIONS = 10
_MOST_POINTS = 2000
# Below a variance of a half, the weights in a normal tail would have no variance of their own.
_VARIANCES = (0.6, 3.0)
_MANY_SCORES = 12
# A place may be narrower: down to a few thousandths of the route.
_LEAST_PLACE_VARIANCE = 1e-4
# Places and features are widened by this factor of the variance, and by more if points are few.
_WIDENING = 1.3
# In choosing where components start, a place counts this much more than a score, and a feature so.
_PLACE_SCALE = 3.0
_FEATURE_SCALE = 10.0

# Points with less variance than this lie in a small zone, which a wide component would seldom hit.
_NARROW = 0.05
_ZONE_DIMENSIONS = 2
_NARROW_SHARE = 0.4
_NARROW_REACH = 3.0
_NARROWEST = 1e-4

_TWIN_SHARE = 0.3
# This share of all weight is spread evenly over the components, so that none dies out.
_EVEN_SHARE = 0.2

# A twin reaches further in its place and its records' features, by this factor of the variance.
_TWIN_REACH = 4.0
# A record that no search met may matter most: one as far out as a component's own, off to the side.
# Such records are drawn up to about this share of the features' range away,
_SIDEWAYS = 0.25
# and those further in less often, by this power of their distance from the mean.
_INWARD_POWER = 16
# Nearness falls off as Student's density with so many degrees of freedom, to reach lone outliers.
_DEGREES = 6


def fitted(
    frame: Frame,
    points: FloatArray,
    weights: FloatArray,
    components: int,
    rng: np.random.Generator,
    *,
    worth: float = 1.0,
) -> Proposal:
    """Return a mixture of up to so many components. A point is ``worth`` so many free ones."""
    chosen = rng.permutation(len(points))[:_MOST_POINTS]
    points = points[chosen]
    weights = weights[chosen] / weights[chosen].sum()
    choices = frame.space.choices
    own_cells = [cells.cells_of(points[:, column]) for column, cells in choices.items()]
    features = [x.features[own] for x, own in zip(choices.values(), own_cells, strict=True)]
    data = np.hstack([frame.coordinates(points), *features])
    fit = _Components(frame, data, weights, worth)
    fit.start(components, rng)
    for _ in range(_ITERATIONS if components > 1 else 0):
        fit.improve()

    shares = fit.parts.sum(axis=1)
    shares = (1 - _EVEN_SHARE) * shares / shares.sum() + _EVEN_SHARE / len(shares)
    ends = frame.size + np.cumsum([0, *(x.shape[1] for x in features)])
    means, *feature_means = np.hsplit(fit.means, ends[:-1])
    variances, *feature_variances = np.hsplit(fit.variances, ends[:-1])
    each_choice = zip(choices.values(), own_cells, feature_means, feature_variances, strict=True)
    pairs = [
        _chances(cells, centres, spreads, _seen(cells, own, fit.parts))
        for cells, own, centres, spreads in each_choice
    ]
    chances = [own for own, _ in pairs]
    twin_chances = [twins for _, twins in pairs]
    main = Proposal(frame, shares, means, variances, chances)
    twins = _widened(replace(main, chances=twin_chances))
    return _with_narrow_ones(main, fit).mixed(twins, _TWIN_SHARE)


def _with_narrow_ones(main: Proposal, fit: "_Components") -> Proposal:
    """Add a copy of each component whose points lie far closer together than it can."""
    means, variances = fit.unshrunk
    is_narrow = variances < _NARROW
    # Points that agree in more scores than a zone has sides are those of one slow chain.
    is_narrow[is_narrow.sum(axis=1) > _ZONE_DIMENSIONS] = False
    chosen = is_narrow.any(axis=1)
    if not chosen.any():
        return main
    narrow = np.nonzero(is_narrow)
    narrow_means = main.means.copy()
    narrow_means[narrow] = means[narrow]
    narrow_variances = main.variances.copy()
    narrow_variances[narrow] = _NARROW_REACH * variances[narrow] + _NARROWEST
    kept = main.shares * np.where(chosen, 1 - _NARROW_SHARE, 1.0)
    return Proposal(
        main.frame,
        shares=np.append(kept, _NARROW_SHARE * main.shares[chosen]),
        means=np.vstack([main.means, narrow_means[chosen]]),
        variances=np.vstack([main.variances, narrow_variances[chosen]]),
        chances=[np.vstack([table, table[chosen]]) for table in main.chances],
    )


def _widened(proposal: Proposal) -> Proposal:
    """Return twins with no score's variance below 1: near their own place, and anywhere."""
    is_place = np.arange(proposal.frame.size) >= proposal.frame.directions.shape[1]
    wide = proposal.variances.clip(1)
    if not is_place.any():
        return replace(proposal, variances=wide)
    around = np.minimum(_TWIN_REACH * proposal.variances, wide)
    nearby = replace(proposal, variances=np.where(is_place, around, wide))
    anywhere = replace(proposal, means=np.where(is_place, 0.0, proposal.means), variances=wide)
    return nearby.mixed(anywhere, 0.5)


class _Components:
    """Normal components for rows of data: directions, then places, then features.

    Attributes
    ----------
    parts
        By component and point, the part of the point's weight that the component takes.
    unshrunk
        The means and variances of the scores, as the points have them.
    """

    def __init__(self, frame: Frame, data: FloatArray, weights: FloatArray, worth: float) -> None:
        self._data = data
        self._weights = weights
        self._worth = worth
        self._scores = frame.directions.shape[1]
        least = [_LEAST_PLACE_VARIANCE] * len(frame.space.places)
        scales = [1.0] * self._scores + [_PLACE_SCALE] * len(least)
        for cells in frame.space.choices.values():
            least += [cells.width**2] * cells.features.shape[1]
            scales += [_FEATURE_SCALE] * cells.features.shape[1]
        self._least = np.array(least)
        self._scales = np.array(scales)

    def start(self, components: int, rng: np.random.Generator) -> None:
        """Give each point to the nearest of some that lie far apart, as k-means++ does."""
        scaled = self._data * self._scales
        distances = []
        odds = self._weights
        for _ in range(components):
            edges = np.cumsum(odds)
            centre = scaled[edges[:-1].searchsorted(rng.random() * edges[-1])]
            distances.append(np.einsum("ij,ij->i", scaled - centre, scaled - centre))
            reach = self._weights * distances[-1]
            odds = np.minimum(odds, reach) if len(distances) > 1 else reach
        is_nearest = np.argmin(distances, axis=0) == np.arange(components)[:, None]
        self._maximise(is_nearest * self._weights)

    def improve(self) -> None:
        logs = log_normal_densities(self._data, self.means, self.variances)
        logs += np.log(self.parts.sum(axis=1, keepdims=True))
        logs -= logs.max(axis=0)
        odds = np.exp(logs, out=logs)
        self._maximise(odds * (self._weights / odds.sum(axis=0)))

    def _maximise(self, parts: FloatArray) -> None:
        self.parts = parts = parts[parts.sum(axis=1) > np.finfo(float).eps]
        sums = parts.sum(axis=1, keepdims=True)
        counts = (self._worth * sums**2 / (parts @ self._weights)[:, None]).clip(1)
        self.means: FloatArray = parts @ self._data / sums
        self.variances: FloatArray = (parts @ np.square(self._data) / sums - self.means**2).clip(0)

        # Among so many scores, noise alone gives a squared deviation of about this many variances.
        noise = 2 * math.log(2 + self._scores)
        means = self.means[:, : self._scores]
        variances = self.variances[:, : self._scores]
        self.unshrunk = means.copy(), variances.copy()
        kept = _beyond_noise(means, noise / counts)
        variances += np.square(means - kept)
        means[:] = kept
        common = np.ones_like(counts)
        if self._scores > _MANY_SCORES:  # together they show what each alone is too noisy for
            excess = variances.mean(axis=1, keepdims=True) - 1
            common += _beyond_noise(excess, 2 * noise / (counts * self._scores))
        variances[:] = common + _beyond_noise(variances - common, 2 * noise / counts)
        variances.clip(*_VARIANCES, out=variances)

        others = self.variances[:, self._scores :]
        others *= _WIDENING
        others += self._least + 1 / np.square(counts * self._scales[self._scores :])


def _beyond_noise(deviations: FloatArray, noise: FloatArray) -> FloatArray:
    """Shrink deviations: to nothing if their square is within the noise, and large ones hardly."""
    return np.asarray(deviations * (1 - noise / np.maximum(np.square(deviations), noise)))


def _seen(cells: RecordCells, own: NDArray[np.intp], parts: FloatArray) -> FloatArray:
    """Return each component's share of its points by cell."""
    return np.array([np.bincount(own, part / part.sum(), len(cells.mass)) for part in parts])


def _chances(
    cells: RecordCells, centres: FloatArray, variances: FloatArray, seen: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the probabilities of the cells in each component, and in its twin."""
    anywhere = (cells.outlying + cells.mass) / 2
    near = wide = beyond = seen  # without features, nothing is near but the records themselves
    if centres.size:
        near = _around(cells, centres, variances)
        wide = _around(cells, centres, _TWIN_REACH * variances)
        inwards = (cells.radii(cells.features) / cells.radii(centres)[:, None]).clip(0, 1)
        beyond = _around(cells, centres, variances + _SIDEWAYS**2) * inwards**_INWARD_POWER
        beyond /= beyond.sum(axis=1, keepdims=True)
    main = 0.55 * near + 0.15 * seen + 0.25 * beyond + 0.05 * anywhere
    twin = 0.35 * wide + 0.35 * beyond + 0.3 * anywhere
    return main, twin


def _around(cells: RecordCells, centres: FloatArray, variances: FloatArray) -> FloatArray:
    """Return probabilities that fall off with the distance from each centre."""
    squares = np.zeros((len(centres), len(cells.mass)))
    for feature, centre, variance in zip(cells.features.T, centres.T, variances.T, strict=True):
        squares += np.square(feature - centre[:, None]) / variance[:, None]
    near = cells.even * (1 + squares / _DEGREES) ** (-(_DEGREES + centres.shape[1]) / 2)
    return np.asarray(near / near.sum(axis=1, keepdims=True))
