"""`Chains`: random walks among the flights whose margin is below a level."""

import math

import numpy as np

from phugoid.dispersion.rare.space import Flown, Probe
from phugoid.dispersion.subject import Mask
from phugoid.math import FloatArray

_FIRST_STEP = 0.6
_LEAST_STEP = 1e-4
# With steps no longer than this, a chain keeps to its own stretch of a route.
_LOCAL_STEP = 0.04
# Steps are tuned so that this share of the moves is accepted.
_ACCEPTED = 0.4
# This share of the moves of a place goes anywhere, so that a chain can change zones.
_LEAPS = 0.2
# Among more scores than this, a move may draw this share of them afresh.
_AFRESH_ABOVE = 8
_AFRESH_SHARE = 0.3


class Chains:
    """Moves points so that they stay distributed as the flights below the level are.

    A move changes one kind of column, and each kind has its own step. With one step for all, a
    small zone would shrink it until nothing else moved.

    Chains that walk ``apart`` start far out, in regions of very unlike sizes. Each tunes its own
    steps and keeps near its place. Some of its moves draw a few scores afresh, which sheds those
    that do not matter.
    """

    def __init__(self, probe: Probe, rng: np.random.Generator, *, apart: bool = False) -> None:
        self._apart = apart
        self._probe = probe
        self._rng = rng
        space = probe.space
        kinds = [space.smooth, space.places, *([x] for x in space.choices), space.seeds]
        self._kinds = [columns for columns in kinds if columns]
        # The ordinary scores are many, and get as many moves as all the other kinds together.
        others = max(len(self._kinds) - 1, 1)
        shares = np.array([others if x is space.smooth else 1 for x in self._kinds])
        self._afresh = None
        if apart and len(space.smooth) > _AFRESH_ABOVE:
            self._afresh = len(self._kinds)
            self._kinds.append(space.smooth)
            shares = np.append(shares, others)
        self._shares = shares / shares.sum()
        stays = [apart and columns is space.places for columns in self._kinds]
        self._steps = np.where(stays, _LOCAL_STEP, _FIRST_STEP)
        self._longest = np.where(stays, _LOCAL_STEP, 1.0)

    def walk(self, start: Flown, level: float, moves: int) -> list[Flown]:
        """Return where the chains are after each move. One above the level only goes down."""
        visited = [start]
        steps = np.tile(self._steps, (len(start.points), 1))
        for _ in range(moves):
            moved, kinds, accepted = self._move(visited[-1], level, steps)
            visited.append(moved)
            for kind in np.unique(kinds):
                own = kinds == kind
                if self._apart:
                    steps[own, kind] *= np.exp(accepted[own] - _ACCEPTED)
                else:
                    steps[:, kind] *= math.exp(accepted[own].mean() - _ACCEPTED)
            steps.clip(_LEAST_STEP, self._longest, out=steps)
        self._steps = steps[0]
        return visited[1:]

    def _move(self, now: Flown, level: float, steps: FloatArray) -> tuple[Flown, np.ndarray, Mask]:
        """Return the chains after a move, the kind that each tried, and which were accepted."""
        kinds = self._rng.choice(len(self._kinds), len(now.points), p=self._shares)
        points = now.points.copy()
        for kind, columns in enumerate(self._kinds):
            part = np.ix_(kinds == kind, columns)
            points[part] = self._changed(kind, points[part], steps[kinds == kind, kind, None])
        tried = self._probe.fly(points)
        accepted = tried.margins < np.maximum(level, now.margins)
        moved = Flown(
            np.where(accepted[:, None], points, now.points),
            np.where(accepted, tried.margins, now.margins),
        )
        return moved, kinds, accepted

    def _changed(self, kind: int, old: FloatArray, steps: FloatArray) -> FloatArray:
        space = self._probe.space
        columns = self._kinds[kind]
        if columns == space.seeds:
            return space.new_seeds(len(old), self._rng)
        if columns[0] in space.choices:
            return space.choices[columns[0]].moved(old[:, 0], self._rng)[:, None]
        if kind == self._afresh:
            steps = (self._rng.random(old.shape) < _AFRESH_SHARE).astype(float)
        if columns == space.places and not self._apart:
            steps[self._rng.random(len(old)) < _LEAPS] = 1.0
        return np.asarray(np.sqrt(1 - steps**2) * old + steps * self._rng.normal(size=old.shape))
