"""`RecordCells`: the records of a `Choice`, grouped by their features."""

import numpy as np
from numpy.typing import NDArray

from phugoid.dispersion.choice import Choice
from phugoid.math import FloatArray

# The grid has about this many cells. For a year of wind, each is some 0.3 m/s wide.
_CELLS = 96**2
# The density of the records is taken over blocks of so many cells along each feature.
_CELLS_IN_A_BLOCK = 4
# A record counts as an outlier by this power of its distance from the mean.
_OUTLIER_POWER = 8
_SECTORS = 24
# A move to a neighbour stays within a block whose side is between these shares of the range.
_NEIGHBOURHOODS = (0.03, 0.5)


class RecordCells:
    """A search prefers some cells to others. Within a cell, records keep their own probabilities.

    Attributes
    ----------
    mass
        The probability of each cell.
    features
        A row for each cell, scaled so that the records span 0 to 1. There may be no columns.
    even
        Other probabilities of the cells, spread evenly over the features.
    outlying
        Others again, half of which go to the outliers, such as the one storm of a year.
    values
        Of all records that can be drawn.
    width
        Of a cell, in the scaled features.
    """

    def __init__(self, choice: Choice, first: int) -> None:
        possible = np.flatnonzero(choice.probabilities)
        chances = choice.probabilities[possible]
        if choice.features is None:
            scaled = np.empty((len(possible), 0))
            self.width = 1.0
            cells = np.arange(len(possible)) * min(len(possible), _CELLS) // len(possible)
        else:
            given = choice.features[possible]
            spans = np.ptp(given, axis=0)
            scaled = (given - given.min(axis=0)) / np.where(spans > 0, spans, 1.0)
            self.width = _CELLS ** (-1 / scaled.shape[1])
            cells = _boxes(scaled / self.width)
        self.mass = np.asarray(np.bincount(cells, chances), float)
        self.features = np.zeros((len(self.mass), scaled.shape[1]))
        np.add.at(self.features, cells, scaled * (chances / self.mass[cells])[:, None])
        blocks: NDArray[np.intp] = np.arange(len(self.mass))
        if scaled.size:
            blocks = _boxes(self.features / (_CELLS_IN_A_BLOCK * self.width))
        self.even: FloatArray = self.mass / np.bincount(blocks, self.mass)[blocks]
        self.even /= self.even.sum()
        self._mean = self.mass @ self.features
        self._sd = np.sqrt(self.mass @ np.square(self.features - self._mean)) + self.width
        outliers = self.even * self.radii(self.features) ** _OUTLIER_POWER
        self.outlying: FloatArray = (self.even + outliers / outliers.sum()) / 2

        self._first = first
        self.values: FloatArray = (first + possible).astype(float)
        self._records = _Groups(cells, chances)
        self._cell_of = np.zeros(len(choice.probabilities), np.intp)
        self._cell_of[possible] = cells

    def radii(self, features: FloatArray) -> FloatArray:
        """Return how many standard deviations from the mean each row lies; never quite 0."""
        return np.asarray(np.linalg.norm((features - self._mean) / self._sd, axis=1) + self.width)

    def sectors_of(self, values: FloatArray, rng: np.random.Generator) -> NDArray[np.intp]:
        """Sort records by the side of the mean on which their features lie."""
        sides = rng.standard_normal((_SECTORS, self.features.shape[1]))
        sides /= np.linalg.norm(sides, axis=1, keepdims=True)
        offsets = (self.features[self.cells_of(values)] - self._mean) / self._sd
        return np.asarray(np.argmax(offsets @ sides.T, axis=1))

    def cells_of(self, values: FloatArray) -> NDArray[np.intp]:
        """Return the cell of each record."""
        return self._cell_of[values.astype(np.intp) - self._first]

    def within(self, cells: NDArray[np.intp], rng: np.random.Generator) -> FloatArray:
        """Draw a record from each of these cells."""
        return self.values[self._records.draw(cells, rng)]

    def draw(self, chances: FloatArray, count: int, rng: np.random.Generator) -> FloatArray:
        """Draw records from cells with these probabilities."""
        return self.within(rng.choice(len(chances), count, p=chances), rng)

    def moved(self, values: FloatArray, rng: np.random.Generator) -> FloatArray:
        """Return other records, by a move that leaves their distribution as it is.

        Half jump anywhere, under Metropolis and Hastings's rule. The others, and those whose jump
        is refused, are drawn anew within their block of a randomly shifted grid.
        """
        cells = self.cells_of(values)
        side = np.exp(rng.uniform(*np.log(_NEIGHBOURHOODS)))
        blocks = _boxes(self.features / side + rng.random(self.features.shape[1]))
        near = _Groups(blocks, self.mass).draw(blocks[cells], rng)
        far = rng.choice(len(self.even), len(cells), p=self.outlying)
        odds = self.mass / self.outlying
        jumps = 2 * rng.random(len(cells)) < np.minimum(odds[far] / odds[cells], 1)
        return self.within(np.where(jumps, far, near), rng)


class _Groups:
    """Draws members of given groups, which count from 0 without a gap, by their weights."""

    def __init__(self, groups: NDArray[np.intp], weights: FloatArray) -> None:
        self._order = np.argsort(groups, kind="stable")
        shares = weights / np.bincount(groups, weights)[groups]
        self._edges = np.cumsum(shares[self._order])  # group k spans k to k + 1

    def draw(self, groups: NDArray[np.intp], rng: np.random.Generator) -> NDArray[np.intp]:
        return self._order[self._edges[:-1].searchsorted(groups + rng.random(len(groups)))]


def _boxes(coordinates: FloatArray) -> NDArray[np.intp]:
    """Number the boxes of side 1 that hold any point, and return that of each point."""
    keys = np.zeros(len(coordinates), np.int64)
    for steps in coordinates.T.astype(np.int64):
        keys = keys * (steps.max() + 1) + steps
    return np.unique(keys, return_inverse=True)[1]
