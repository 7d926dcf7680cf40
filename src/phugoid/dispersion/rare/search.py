"""Finds the flights with the least margins: down by levels, and by a wide scatter.

The descent is subset simulation (Au and Beck, 2001). Its own estimate has no honest interval, since
its levels share ancestors, and it can lose whole regions. So it only guides.
"""

from dataclasses import dataclass

import numpy as np
import scipy  # its submodules load on first use

from phugoid.dispersion.rare.chains import Chains
from phugoid.dispersion.rare.space import Flown, PointSpace, Probe
from phugoid.dispersion.requirements import AreaRequirement
from phugoid.math import FloatArray

_CHAINS = 400
_MOVES = 4
# Levels whose margins tie hold more than their share, so their number needs its own bound.
_MOST_LEVELS = 24
# Once a level gains less than this fraction of the margin that is left, and of the greatest gain
# so far, the margin is closing in on a floor. In a normal tail the gains fall off far more slowly.
_STALLED = 0.02

_WIDE_FLIGHTS = 3000
_WIDENINGS = (2.0, 3.0)
_WIDE_CHAINS = 100
_WIDE_MOVES = 30
_WIDE_KEPT = 8
# A route is cut into so many stretches, since each corner may add to a risk. So many chains start
# in each.
_STRETCHES = 64
_OF_A_NICHE = 2
_OF_A_ZONE = 8

MOST_RECORDS_TRIED = 10_000
"""Of a choice without features. Among more, the one that matters may never be met."""

# Flights that come nearest to the limit are tried with their scores up to so many times as large.
_MOST_STRETCH = 5.0

# A flight owes its margin to its seed if other seeds stay so many standard deviations off,
_LUCKY_SCORE = 2.8
# as measured with so many seeds at so many flights.
_SEEDS_TRIED = 16
_SEEDED_FLIGHTS = 64


@dataclass(frozen=True)
class Rung:
    """The flights found whose margin is below a level, and roughly how likely such a one is."""

    level: float
    probability: float
    flown: Flown


def descend(
    probe: Probe, rng: np.random.Generator, *, goal: float, depth: float, may_stall: bool
) -> list[Rung]:
    """Lower the level until it is at ``goal`` or its probability at ``depth``, if it will go.

    With ``may_stall``, the descent also ends where the margin closes in on a floor above the goal.
    """
    chains = Chains(probe, rng)
    flown = probe.fly(probe.space.draw(_CHAINS * (_MOVES + 1), rng))
    rungs: list[Rung] = []
    probability = 1.0
    for _ in range(_MOST_LEVELS):
        level = max(_next_level(flown.margins), goal)
        below = flown.only(flown.margins < level)
        if not len(below.points):
            break
        probability *= len(below.points) / len(flown.points)
        rungs.append(Rung(level, probability, below))
        if level == goal or probability <= depth or (may_stall and _has_stalled(rungs, goal)):
            break
        start = below.only(np.resize(rng.permutation(len(below.points)), _CHAINS))
        flown = Flown.joined([start, *chains.walk(start, level, _MOVES)])
    return rungs


def _next_level(margins: FloatArray) -> float:
    """Return a level with a fifth of the margins below it; with fewer or more if they tie."""
    level = np.partition(margins, _CHAINS)[_CHAINS]
    if level == margins.min() < margins.max():
        level = margins[margins > level].min()
    return float(level)


def _has_stalled(rungs: list[Rung], goal: float) -> bool:
    gains = -np.diff([rung.level for rung in rungs])
    return bool(gains.size and gains[-1] < _STALLED * min(gains.max(), rungs[-1].level - goal))


def scatter_widely(probe: Probe, rng: np.random.Generator, level: float, known: Flown) -> Flown:
    """Find flights below a level that the margin's slope leads away from.

    Those of the ``known`` flights that are below it start chains too.
    """
    space = probe.space
    known = known.only(known.margins < level)
    tried = []
    results = []
    for factor in _WIDENINGS:
        points = space.draw(_WIDE_FLIGHTS, rng)
        points[:, space.smooth] *= factor
        points[::2, space.places] *= factor  # which favours the ends of a route
        for column, cells in space.choices.items():
            points[:, column] = cells.draw(cells.outlying, _WIDE_FLIGHTS, rng)
        flown, values = probe.fly_for_results(points)
        tried.append(flown)
        results.append(values)
        scattered = Flown.joined(tried)
        found = scattered.only(scattered.margins < level)
        if len(found.points) >= _WIDE_CHAINS:
            break
    starts = [some_of(known, _WIDE_CHAINS // 2, rng), some_of(found, _WIDE_CHAINS, rng)]
    starts.append(_one_for_each_score(found, space))
    starts += _best_of_each_niche(scattered, space, rng)
    start = Flown.joined([*starts, _best_of_each_zone(scattered, np.hstack(results), probe)])
    if not len(start.points):
        return start
    start = start.only(np.arange(max(len(start.points), _WIDE_CHAINS)) % len(start.points))
    visited = Chains(probe, rng, apart=True).walk(start, level, _WIDE_MOVES)
    reached = Flown.joined(visited[-_WIDE_KEPT:])
    return reached.only(reached.margins < level)


def _one_for_each_score(found: Flown, space: PointSpace) -> Flown:
    """Return flights for each score that is the greatest in any, since each may be a cause."""
    scores = found.points[:, space.smooth]
    if not scores.size:
        return found.only(np.arange(0))
    _, firsts = np.unique(np.hstack([scores, -scores]).argmax(axis=1), return_index=True)
    return found.only(np.repeat(firsts, _OF_A_NICHE)[: 2 * _WIDE_CHAINS])


def _best_of_each_niche(flown: Flown, space: PointSpace, rng: np.random.Generator) -> list[Flown]:
    """Return the least margins on each stretch of a route, and in each kind of record.

    A region may need the one storm of a year at the very end of the route, and so be met by no
    scatter. Its near misses lead to it.
    """
    flown = flown.only(np.argsort(flown.margins))
    shares = scipy.special.ndtr(flown.points[:, space.places].T)
    sortings = list((shares * (_STRETCHES // max(len(shares), 1))).astype(np.intp))
    for column, cells in space.choices.items():
        if cells.features.size:
            sortings.append(cells.sectors_of(flown.points[:, column], rng))
    return [
        flown.only(np.flatnonzero(niches == niche)[:_OF_A_NICHE])
        for niches in sortings
        for niche in np.unique(niches)
    ]


def _best_of_each_zone(flown: Flown, results: FloatArray, probe: Probe) -> Flown:
    """Return the least margins near each part of an area. A large part would hide a small one."""
    area = probe.requirement
    if not isinstance(area, AreaRequirement):
        return flown.only(np.arange(0))
    rings = area._nearest_rings(dict(zip(probe.space.plan.rows, results, strict=True)))
    order = np.argsort(flown.margins)
    best = [order[rings[order] == ring][:_OF_A_ZONE] for ring in np.unique(rings)]
    return flown.only(np.concatenate(best))


def worst_records(probe: Probe, rng: np.random.Generator, near: FloatArray) -> Flown:
    """Try every record that has no features in flights ``near`` the limit; return the worst."""
    tried = [probe.fly(near[:0])]
    for column, cells in probe.space.choices.items():
        if not cells.features.size:
            points = near[rng.integers(len(near), size=min(len(cells.values), MOST_RECORDS_TRIED))]
            points[:, column] = cells.values[: len(points)]
            tried.append(probe.fly(points))
    flown = Flown.joined(tried)
    return flown.only(np.argsort(flown.margins)[: _WIDE_CHAINS // 4])


def some_of(flown: Flown, most: int, rng: np.random.Generator) -> Flown:
    return flown.only(rng.permutation(len(flown.points))[:most])


def stretch(probe: Probe, nearest: Flown) -> None:
    """Fly on outwards from the nearest misses, so that the probe sees if the limit can break."""
    points = nearest.points.copy()
    points[:, probe.space.smooth] *= np.geomspace(1, _MOST_STRETCH, len(points))[:, None]
    probe.fly(points)


def share_owed_to_seeds(probe: Probe, rng: np.random.Generator, rung: Rung) -> float:
    """Return the share of a rung's flights that hardly any other seed would bring below it."""
    space = probe.space
    if not space.seeds:
        return 0.0
    points = np.repeat(some_of(rung.flown, _SEEDED_FLIGHTS, rng).points, _SEEDS_TRIED, axis=0)
    points[:, space.seeds] = space.new_seeds(len(points), rng)
    margins = probe.fly(points).margins.reshape(-1, _SEEDS_TRIED)
    safe = margins[(margins >= rung.level).all(axis=1)]
    is_lucky = safe.mean(axis=1) - rung.level >= _LUCKY_SCORE * safe.std(axis=1, ddof=1)
    return np.count_nonzero(is_lucky) / len(margins)
