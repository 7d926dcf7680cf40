"""`Chains`: random walks among the flights whose margin is below a level."""

import math

import numpy as np

from phugoid.dispersion.rare.space import Flown, Probe
from phugoid.math import FloatArray

_FIRST_STEP = 0.6
_LEAST_STEP = 1e-4
# Steps are tuned so that this share of the moves is accepted.
_ACCEPTED = 0.4
# This share of the moves of a place goes anywhere, so that a chain can change zones.
_LEAPS = 0.2


class Chains:
    """Moves points so that they stay distributed as the flights below the level are.

    A move changes one kind of column, and each kind has its own step. With one step for all, a
    small zone would shrink it until nothing else moved.
    """

    def __init__(self, probe: Probe, rng: np.random.Generator) -> None:
        self._probe = probe
        self._rng = rng
        space = probe.space
        kinds = [space.smooth, space.places, *([x] for x in space.choices), space.seeds]
        self._kinds = [columns for columns in kinds if columns]
        # The ordinary scores are many, and get as many moves as all the other kinds together.
        others = max(len(self._kinds) - 1, 1)
        shares = np.array([others if x is space.smooth else 1 for x in self._kinds])
        self._shares = shares / shares.sum()
        self._steps = [_FIRST_STEP] * len(self._kinds)

    def walk(self, start: Flown, level: float, moves: int) -> list[Flown]:
        """Return where the chains are after each move. One above the level only goes down."""
        visited = [start]
        for _ in range(moves):
            visited.append(self._move(visited[-1], level))
        return visited[1:]

    def _move(self, now: Flown, level: float) -> Flown:
        kinds = self._rng.choice(len(self._kinds), len(now.points), p=self._shares)
        points = now.points.copy()
        for kind, columns in enumerate(self._kinds):
            part = np.ix_(kinds == kind, columns)
            points[part] = self._changed(kind, points[part])
        tried = self._probe.fly(points)
        accepted = tried.margins < np.maximum(level, now.margins)
        for kind in np.unique(kinds):
            step = self._steps[kind] * math.exp(accepted[kinds == kind].mean() - _ACCEPTED)
            self._steps[kind] = min(max(step, _LEAST_STEP), 1.0)
        return Flown(
            np.where(accepted[:, None], points, now.points),
            np.where(accepted, tried.margins, now.margins),
        )

    def _changed(self, kind: int, old: FloatArray) -> FloatArray:
        space = self._probe.space
        columns = self._kinds[kind]
        if columns == space.seeds:
            return space.new_seeds(len(old), self._rng)
        if columns[0] in space.choices:
            return space.choices[columns[0]].moved(old[:, 0], self._rng)[:, None]
        steps = np.full((len(old), 1), self._steps[kind])
        if columns == space.places:
            steps[self._rng.random(len(old)) < _LEAPS] = 1.0
        return np.asarray(np.sqrt(1 - steps**2) * old + steps * self._rng.normal(size=old.shape))
