"""`Scores`: every draw of a dispersion as a function of independent standard normal scores.

A direction needs no distribution of its own. A `Uniform` that spans 360 on an input whose name ends
in ``_deg`` is drawn as the bearing of a pair of scores, so that north is no wall for a search.
"""

import numpy as np
import scipy  # its submodules load on first use
from numpy.typing import NDArray

from phugoid.dispersion.choice import MAX_RECORDS, Choice
from phugoid.dispersion.distributions import Place, Uniform
from phugoid.dispersion.marginal import Marginal
from phugoid.dispersion.sampling import FIRST_SEEDS, Draws
from phugoid.math import FloatArray

# Where no input is a `Place`, up to so many uniform ones are taken for one: an area needs two.
_MOST_UNMARKED_PLACES = 2


class Scores:
    """Turns rows of scores into the inputs of samples.

    A *point* is a row of scores, except that it holds the value itself of a choice or a seed. The
    order of a choice's records means nothing, so a search moves among them in a way of its own.

    Attributes
    ----------
    size
        The number of scores of one sample.
    columns
        By input, those of its scores.
    groups
        The same, but with inputs that are correlated joined under one name, as ``"a and b"``.
        Different groups are independent of each other.
    angles, places
        The inputs that are drawn from a pair of scores; and those that are a `Place`.
    choices
        By input, its `Choice` and the value of its first record. An ensemble's member is one.
    """

    def __init__(self, draws: Draws) -> None:
        self.draws = draws
        names = list(draws.marginals)
        self._linked = [names[position] for position in draws.linked]
        alone = {name: x for name, x in draws.marginals.items() if name not in self._linked}
        self.angles = [name for name, marginal in alone.items() if _is_a_direction(marginal)]
        self.choices = {name: found for name, x in alone.items() if (found := _as_choice(x))}
        uniform = [k for k, x in alone.items() if isinstance(x.distribution, Uniform)]
        uniform = [name for name in uniform if name not in self.angles]
        self.places = [name for name in uniform if isinstance(alone[name].distribution, Place)]
        if not self.places and len(uniform) <= _MOST_UNMARKED_PLACES:
            self.places = uniform

        widths = {name: 2 if name in self.angles else 1 for name in names}
        widths |= {name: table.nominal.size for name, table in draws.tables.items()}
        widths |= dict.fromkeys(draws.seeds, 1)
        self.size = 0
        self.columns: dict[str, list[int]] = {}
        for name, width in widths.items():
            self.columns[name] = list(range(self.size, self.size + width))
            self.size += width
        self.groups = {k: x for k, x in self.columns.items() if k not in self._linked}
        for group in self._correlated_groups():
            self.groups[" and ".join(group)] = self.columns_of(group)

    def _correlated_groups(self) -> list[list[str]]:
        if not self._linked:
            return []
        is_mixed = np.abs(self.draws.mixing) > np.sqrt(np.finfo(float).eps)
        count, labels = scipy.sparse.csgraph.connected_components(is_mixed)
        return [np.compress(labels == label, self._linked).tolist() for label in range(count)]

    def columns_of(self, names: list[str]) -> list[int]:
        """Return the columns of several inputs."""
        return [column for name in names for column in self.columns[name]]

    def values(self, scores: FloatArray) -> dict[str, FloatArray]:
        """Return the inputs by name, for a row of independent standard normal scores per sample."""
        points = scores.copy()
        for name in self.choices:
            (column,) = self.columns[name]
            points[:, column] = self.draws.marginals[name].at_scores(scores[:, column])
        seeds = self.columns_of(self.draws.seeds)
        points[:, seeds] = np.floor(FIRST_SEEDS * scipy.special.ndtr(scores[:, seeds]))
        return self.at_points(points)

    def at_points(self, points: FloatArray) -> dict[str, FloatArray]:
        """Return the inputs by name, for a point per sample."""
        own = self.own_scores(points)
        drawn = {}
        for name, columns in self.columns.items():
            if name in self.draws.tables:
                drawn[name] = self.draws.tables[name].at_scores(points[:, columns])
            elif name in self.angles:
                turns = np.arctan2(*points[:, columns].T) / (2 * np.pi) % 1
                drawn[name] = self.draws.marginals[name].values(turns)
            elif name in own:
                drawn[name] = self.draws.marginals[name].at_scores(own[name])
            else:
                drawn[name] = points[:, columns[0]].copy()
        return drawn

    def own_scores(self, points: FloatArray) -> dict[str, FloatArray]:
        """Return how many standard deviations out each input lies, of those that have one score."""
        names = [x for x in self.draws.marginals if x not in self.angles and x not in self.choices]
        own = {name: points[:, self.columns[name][0]] for name in names}
        mixed = self.draws.mixing @ points[:, self.columns_of(self._linked)].T
        return own | dict(zip(self._linked, mixed, strict=True))

    def points_of(self, block: int, chosen: NDArray[np.intp]) -> FloatArray:
        """Return the points of some samples in a block of the plain draw or of extra samples."""
        uniforms, _ = self.draws.uniforms(block)
        drawn, _ = self.draws.block(block)
        points = np.empty((len(chosen), self.size))
        for name, row in zip(self.draws.marginals, uniforms[:, chosen], strict=True):
            if name in self.angles:
                pair = [np.sin(2 * np.pi * row), np.cos(2 * np.pi * row)]
                points[:, self.columns[name]] = np.transpose(pair)
            else:
                points[:, self.columns[name][0]] = scipy.special.ndtri(row)
        for name, scores in self.draws.table_scores(block).items():
            points[:, self.columns[name]] = scores[chosen]
        for name in (*self.choices, *self.draws.seeds):
            points[:, self.columns[name][0]] = drawn[name][chosen]
        return points


def _is_a_direction(marginal: Marginal) -> bool:
    given = marginal.distribution
    is_a_turn = isinstance(given, Uniform) and given.high - given.low == 360
    return is_a_turn and marginal.name.endswith("_deg") and not marginal.cut_off


def _as_choice(marginal: Marginal) -> tuple[Choice, int] | None:
    """Return a distribution over records with the value of its first, if the marginal is one."""
    given = marginal.distribution
    first = 0
    if getattr(getattr(given, "dist", None), "name", None) == "randint":
        first, last = map(int, given.support())
        if last - first < MAX_RECORDS:
            given = Choice(np.ones(last - first + 1))
    if not isinstance(given, Choice):
        return None
    values = first + np.arange(len(given.probabilities))
    is_valid = (marginal.valid.low <= values) & (values <= marginal.valid.high)
    return Choice(given.probabilities * is_valid, given.features), first
