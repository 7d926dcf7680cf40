"""`Proposal`: a density of points that can be drawn from, and compared with the true one."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from phugoid.dispersion.rare.space import PointSpace
from phugoid.math import FloatArray


@dataclass(frozen=True)
class Frame:
    """The coordinates that a proposal changes: the directions that matter, then the places."""

    space: PointSpace
    directions: FloatArray

    @property
    def size(self) -> int:
        return len(self.directions.T) + len(self.space.places)

    def coordinates(self, points: FloatArray) -> FloatArray:
        along = points[:, self.space.smooth] @ self.directions
        return np.hstack([along, points[:, self.space.places]])

    def put(self, points: FloatArray, coordinates: FloatArray) -> None:
        """Give points these coordinates. All other directions stay as they are."""
        along, places = np.hsplit(coordinates, [self.directions.shape[1]])
        smooth = points[:, self.space.smooth]
        smooth += (along - smooth @ self.directions) @ self.directions.T
        points[:, self.space.smooth] = smooth
        points[:, self.space.places] = places


@dataclass(frozen=True)
class Proposal:
    """A mixture. In each component, the coordinates are normal and independent.

    Attributes
    ----------
    shares
        Of the components.
    means, variances
        By component and coordinate.
    chances
        For each choice, the probabilities by component and cell.
    """

    frame: Frame
    shares: FloatArray
    means: FloatArray
    variances: FloatArray
    chances: list[FloatArray]

    @staticmethod
    def natural(frame: Frame) -> "Proposal":
        """Return the distribution with which flights occur."""
        chances = [cells.mass[None] for cells in frame.space.choices.values()]
        shape = 1, frame.size
        return Proposal(frame, np.ones(1), np.zeros(shape), np.ones(shape), chances)

    def mixed(self, other: "Proposal", share: float) -> "Proposal":
        """Return the mixture in which another proposal has this share."""
        return replace(
            self,
            shares=np.append((1 - share) * self.shares, share * other.shares),
            means=np.vstack([self.means, other.means]),
            variances=np.vstack([self.variances, other.variances]),
            chances=[np.vstack(pair) for pair in zip(self.chances, other.chances, strict=True)],
        )

    @cached_property
    def _edges(self) -> list[FloatArray]:
        """For each choice, the summed probabilities, in which component k spans k to k + 1."""
        return [np.cumsum(table)[:-1] for table in self.chances]

    def draw(self, count: int, rng: np.random.Generator) -> FloatArray:
        """Draw independent points."""
        space = self.frame.space
        points = space.draw(count, rng)
        chosen = rng.choice(len(self.shares), count, p=self.shares)
        noise = rng.standard_normal((count, self.frame.size))
        self.frame.put(points, self.means[chosen] + np.sqrt(self.variances[chosen]) * noise)
        for (column, cells), edges in zip(space.choices.items(), self._edges, strict=True):
            drawn = edges.searchsorted(chosen + rng.random(count)) % len(cells.mass)
            points[:, column] = cells.within(drawn, rng)
        return points

    def weights(self, points: FloatArray) -> FloatArray:
        """Return the true density of each point over this one."""
        coordinates = self.frame.coordinates(points)
        logs = log_normal_densities(coordinates, self.means, self.variances)
        greatest = logs.max(axis=0)
        logs -= greatest
        terms = np.exp(logs, out=logs)
        true = np.exp(-0.5 * np.square(coordinates).sum(axis=1) - greatest)
        choices = self.frame.space.choices.items()
        for (column, cells), table in zip(choices, self.chances, strict=True):
            own = cells.cells_of(points[:, column])
            terms *= table.take(own, axis=1)
            true *= cells.mass[own]
        return np.asarray(true / (self.shares @ terms))


def log_normal_densities(
    points: FloatArray, means: FloatArray, variances: FloatArray
) -> FloatArray:
    """Return them by component and point, without the constant that all share."""
    constants = -0.5 * (np.square(means) / variances + np.log(variances)).sum(axis=1)
    factors = np.hstack([means / variances, -0.5 / variances, constants[:, None]])
    return np.asarray(factors @ np.vstack([points.T, np.square(points.T), np.ones(len(points))]))
