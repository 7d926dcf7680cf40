"""`Regions`: from which starts around a target a rule brings the pursuer to it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from phugoid.math import FloatArray

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Regions:
    """The result of `Encounter.regions`. Arrays have a row for each range, a column each aspect.

    Attributes
    ----------
    first_load, peak_load
        The load factor at the start, and the greatest on the path, its limit at the end included.
    """

    ranges: FloatArray
    aspects: FloatArray
    load_limit: float
    outcome: NDArray[np.str_]
    meeting_time: FloatArray
    first_load: FloatArray
    peak_load: FloatArray

    @property
    def by_speed(self) -> NDArray[np.bool_]:
        """Where the points meet, at any load."""
        return np.isfinite(self.meeting_time)

    @property
    def local(self) -> NDArray[np.bool_]:
        """Where the rule can be obeyed at the start within the limit, whatever follows."""
        return np.isfinite(self.first_load) & (self.first_load <= self.load_limit)

    @property
    def whole_path(self) -> NDArray[np.bool_]:
        """Where the points meet with the load within the limit all the way."""
        return self.by_speed & (self.peak_load <= self.load_limit)

    def plot(self) -> Figure:
        """Draw the regions around the target."""
        from phugoid.guidance.figures import plot_regions

        return plot_regions(self)

    def __repr__(self) -> str:
        return (
            f"<Regions of {self.peak_load.size} starts: {self.by_speed.sum()} meet, "
            f"{self.whole_path.sum()} of them within a load factor of {self.load_limit:g}>"
        )
