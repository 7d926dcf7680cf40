"""How far to shift a cloud of landings so that the most of it lies in an area."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phugoid.dispersion import Inside
from phugoid.math import FloatArray

# A cloud and the area are compared on a raster of this many cells a side.
_CELLS = 256
# A grid of shifts has this many on each side of its middle. The next grid spans four of its steps.
_SHIFTS_A_SIDE = 64
_STEPS_KEPT = 4
_GRIDS = 3


class CaseCloud(NamedTuple):
    """The landings of one case."""

    points: FloatArray  # a row of east and north for each, in m
    weight: float  # the probability that each stands for


def chance_inside(area: Inside, clouds: Sequence[CaseCloud], shift: FloatArray) -> float:
    """Return the probability of landing inside the area, with every landing shifted."""
    return sum(x.weight * int(area.contains(*(x.points + shift).T).sum()) for x in clouds)


def best_shift(
    area: Inside, clouds: Sequence[CaseCloud], preferred: FloatArray, negligible: float
) -> FloatArray:
    """Return the shift with the greatest chance inside; of those as good, the nearest preferred.

    Two chances are as good if they differ by a ``negligible`` probability, or by less than half
    the standard error of sampling.
    """
    count = sum(len(cloud.points) for cloud in clouds)

    def tolerance(chance: float) -> float:
        return max(negligible, math.sqrt(max(chance * (1 - chance), 0.0) / count) / 2)

    def zoomed(middle: FloatArray, reach: FloatArray) -> FloatArray:
        for _ in range(_GRIDS):
            east, north = np.linspace(middle - reach, middle + reach, 2 * _SHIFTS_A_SIDE + 1).T
            chances = np.sum([_chance_map(area, cloud, east, north) for cloud in clouds], axis=0)
            is_good = chances >= chances.max() - tolerance(chances.max())
            distances = np.hypot(east[:, None] - preferred[0], north - preferred[1])
            i, j = np.unravel_index(np.where(is_good, distances, np.inf).argmin(), is_good.shape)
            middle = np.array([east[i], north[j]])
            reach = reach * _STEPS_KEPT / _SHIFTS_A_SIDE
        return middle

    # A raster that spans a wide area is coarse, so the preferred place gets a finer look too.
    likeliest = max(clouds, key=lambda cloud: cloud.weight * len(cloud.points)).points
    low = likeliest.min(axis=0)
    high = likeliest.max(axis=0)
    least, most = np.reshape(area.shape.bounds, (2, 2))
    anywhere = zoomed((least + most - low - high) / 2, (most - least + high - low) / 2)
    nearby = zoomed(preferred, np.maximum(high - low, 1.0) / 2)
    shifts = preferred, nearby, anywhere
    chances = [chance_inside(area, clouds, shift) for shift in shifts]
    good_enough = max(chances) - tolerance(max(chances))
    return next(x for x, chance in zip(shifts, chances, strict=True) if chance >= good_enough)


def _chance_map(area: Inside, cloud: CaseCloud, east: FloatArray, north: FloatArray) -> FloatArray:
    """Return a cloud's chance inside for a grid of shifts, as a correlation of two rasters."""
    corner = cloud.points.min(axis=0)
    span = np.ptp(cloud.points, axis=0) + np.ptp([east, north], axis=1)
    cell = span / (_CELLS - 2)  # with room for rounding, so that the correlation does not wrap
    counts = np.zeros((_CELLS, _CELLS))
    np.add.at(counts, tuple(np.rint((cloud.points - corner) / cell).astype(int).T), cloud.weight)
    nodes = corner + [east[0], north[0]] + cell * np.arange(_CELLS)[:, None]
    inside = area.contains(nodes[:, 0, None], nodes[:, 1])
    chances = np.fft.irfft2(np.fft.rfft2(inside) * np.fft.rfft2(counts).conj())
    rows = np.rint((east - east[0]) / cell[0]).astype(int)
    columns = np.rint((north - north[0]) / cell[1]).astype(int)
    return np.asarray(chances[np.ix_(rows, columns)])
