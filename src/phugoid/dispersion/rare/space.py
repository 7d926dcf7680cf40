"""`PointSpace`: the points that stand for flights, and `Probe`, which flies them in one case."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from phugoid.dispersion.plan import Plan
from phugoid.dispersion.rare.cells import RecordCells
from phugoid.dispersion.requirements import GradedRequirement, Requirement
from phugoid.dispersion.sampling import FIRST_SEEDS
from phugoid.dispersion.scores import Scores
from phugoid.dispersion.strata import BLOCK
from phugoid.dispersion.subject import Mask, Outcomes
from phugoid.errors import NoAnswerError
from phugoid.math import FloatArray


class PointSpace:
    """Sorts the columns of a point, as `Scores` has it, by how a search treats them.

    Attributes
    ----------
    smooth
        The columns of ordinary scores.
    places
        Those of a position, of which a short stretch may matter.
    choices
        By column, the records to choose from.
    seeds
        The columns of seeds. No result is smooth in one, so they are never drawn with a preference.
    """

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.scores = scores = Scores(plan.draws)
        self.places = scores.columns_of(scores.places)
        self.seeds = scores.columns_of(plan.draws.seeds)
        self.choices = {scores.columns[k][0]: RecordCells(*x) for k, x in scores.choices.items()}
        special = {*self.places, *self.seeds, *self.choices}
        self.smooth = [column for column in range(scores.size) if column not in special]

    def draw(self, count: int, rng: np.random.Generator) -> FloatArray:
        """Draw points as flights occur."""
        points = rng.standard_normal((count, self.scores.size))
        for column, cells in self.choices.items():
            points[:, column] = cells.draw(cells.mass, count, rng)
        points[:, self.seeds] = self.new_seeds(count, rng)
        return points

    def new_seeds(self, count: int, rng: np.random.Generator) -> FloatArray:
        """Return the columns of seeds. Those in a row are cheapest to turn into values."""
        firsts = rng.integers(FIRST_SEEDS, size=len(self.seeds))
        return np.arange(count, dtype=float)[:, None] + firsts


class Flown(NamedTuple):
    """Points, each with its margin. That is minus infinity for a flight without a result."""

    points: FloatArray
    margins: FloatArray

    def only(self, chosen: np.ndarray) -> "Flown":
        return Flown(self.points[chosen], self.margins[chosen])

    @staticmethod
    def joined(parts: list["Flown"]) -> "Flown":
        return Flown(np.vstack([x.points for x in parts]), np.hstack([x.margins for x in parts]))


class Probe:
    """Flies points in one case, and judges them by one requirement.

    Attributes
    ----------
    flights
        How many it has flown.
    least
        The point with the least margin so far.
    """

    def __init__(self, space: PointSpace, case: int, requirement: Requirement) -> None:
        self.space = space
        self._case = case
        self.requirement = requirement
        self.flights = 0
        self.least = Flown(np.zeros((1, space.scores.size)), np.full(1, np.inf))

    def fly(self, points: FloatArray) -> Flown:
        return self.fly_for_results(points)[0]

    def fly_for_results(self, points: FloatArray) -> tuple[Flown, FloatArray]:
        """Also return the results, with a row for each as in a block of plain samples."""
        plan = self.space.plan
        values = np.full((len(plan.rows), len(points)), np.nan)
        ended = np.zeros(len(points), bool)
        for first in range(0, len(points), BLOCK):
            part = slice(first, first + BLOCK)
            values[:, part], ended[part] = self._table(points[part])
        margins = margins_of(self.requirement, dict(zip(plan.rows, values, strict=True)))
        flown = Flown(points, np.where(ended, margins, -np.inf))
        self.flights += len(points)
        if len(points) and flown.margins.min() < self.least.margins[0]:
            self.least = flown.only(flown.margins.argmin(axis=0, keepdims=True))
        return flown, values

    def _table(self, points: FloatArray) -> tuple[FloatArray, Mask]:
        plan = self.space.plan
        try:
            return plan.fly(self._case, self.space.scores.at_points(points))
        except NoAnswerError as error:
            # A search goes far beyond where data end. Such a flight counts as breaking the limit.
            if isinstance(error.best, Outcomes):
                return plan.table_of(error.best)
            raise


def margins_of(requirement: Requirement, values: Mapping[str, FloatArray]) -> FloatArray:
    """Return margins without NaN. A requirement that has none of its own gives 1 or −1."""
    if not isinstance(requirement, GradedRequirement):
        return np.where(requirement.met(values), 1.0, -1.0)
    margins = requirement.margin(values)
    return np.where(np.isnan(margins), -np.inf, margins)
