"""`Tail`: the greatest values of a long run, which merge block by block."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from phugoid.math import FloatArray

# Of each block's 4096. Over a long run that leaves about the top thousandth complete.
_FROM_A_BLOCK = 16


@dataclass(frozen=True)
class Tail:
    """The upper end of several results, with a row for each.

    Attributes
    ----------
    values
        In no order, and filled up with minus infinity.
    floor
        Every value above this one is among them.
    count
        How many values there were in all.
    """

    values: FloatArray
    floor: FloatArray
    count: NDArray[np.int64]

    @staticmethod
    def empty(rows: int) -> "Tail":
        return Tail(np.empty((rows, 0)), np.full(rows, -np.inf), np.zeros(rows, np.int64))

    @staticmethod
    def of(ordered: FloatArray) -> "Tail":
        """Take the end of each row of a block that is sorted, with any NaN last."""
        count = np.array([row.searchsorted(np.inf) for row in ordered], np.int64)
        width = min(_FROM_A_BLOCK, ordered.shape[1])
        positions = count[:, None] - np.arange(1, width + 1)
        values = np.take_along_axis(ordered, positions.clip(0), axis=1)
        values[positions < 0] = -np.inf
        return Tail(values, np.where(count > width, values[:, -1], -np.inf), count)

    def joined(self, other: "Tail", length: int) -> "Tail":
        """Return the tail of both, which keeps at least ``length`` values in each row."""
        if not other.values.size:
            return self
        values = np.hstack([self.values, other.values])
        floor = np.maximum(self.floor, other.floor)
        if values.shape[1] > 2 * length:
            values = np.partition(values, -length, axis=1)[:, -length:]
            floor = np.maximum(floor, values[:, 0])
        return Tail(values, floor, self.count + other.count)

    def counts(self, row: int, early: FloatArray) -> tuple[FloatArray, NDArray[np.int64]]:
        """Count one result at each value from the floor up, together with earlier values.

        Returns the values, and for each the samples below it and those at or below it. Below the
        floor itself nothing is known, so there the first count repeats the second.
        """
        floor = self.floor[row]
        above = np.sort(np.concatenate([x[x > floor] for x in (early, self.values[row])]))
        others = len(early) + self.count[row] - len(above)
        values = np.append(floor, above) if others else above
        counts = [above.searchsorted(values), above.searchsorted(values, "right")]
        return values, others + np.column_stack(counts)
