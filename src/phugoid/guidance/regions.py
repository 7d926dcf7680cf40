"""`Regions`: from which starts around a target a rule brings the pursuer to it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from phugoid.display import show_figure
from phugoid.guidance.figures import draw_regions, panels_size
from phugoid.math import FloatArray
from phugoid.paths import PathAccess

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Regions(PathAccess):
    """The result of `Encounter.regions`. Arrays have a row for each range, a column each aspect.

    Attributes
    ----------
    ranges
        The distances of the starts from the target, in m.
    aspects
        Their directions from the target's heading, in rad: 0 is straight ahead of it.
    load_limit
        The load factor allowed.
    outcome
        Values of `Outcome`.
    meeting_time
        In s; NaN where the points do not meet.
    first_load
        The load factor at the start; infinite if the rule cannot be satisfied there.
    peak_load
        The greatest load factor on the path, its limit at the meeting included.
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

    def area_fraction(self, region: NDArray[np.bool_]) -> float:
        """Return how much of the map a region covers, if ranges and aspects are evenly spaced.

        Parameters
        ----------
        region
            Which starts belong to it, such as `whole_path`.

        Returns
        -------
        float
            The fraction of the area, 0 to 1. Each start counts in proportion to its range.
        """
        return float(np.average(region.mean(axis=1), weights=self.ranges))

    def to_frame(self) -> pandas.DataFrame:
        """Return a table with a row for each start.

        Returns
        -------
        pandas.DataFrame
            The columns ``range``, ``aspect``, ``outcome``, ``meeting_time``, ``first_load`` and
            ``peak_load``, in the units of the attributes.
        """
        import pandas

        ranges, aspects = np.meshgrid(self.ranges, self.aspects, indexing="ij")
        columns = {
            "range": ranges.ravel(),
            "aspect": aspects.ravel(),
            "outcome": self.outcome.ravel(),
            "meeting_time": self.meeting_time.ravel(),
            "first_load": self.first_load.ravel(),
            "peak_load": self.peak_load.ravel(),
        }
        return pandas.DataFrame(columns)

    def plot(self) -> Figure:
        """Draw the regions around the target.

        Returns
        -------
        matplotlib.figure.Figure
            A polar map, in which the target moves to the right.
        """
        return show_figure(partial(draw_regions, maps={"": self}), panels_size(1))

    def __repr__(self) -> str:
        return (
            f"<Regions of {self.peak_load.size} starts: {self.by_speed.sum()} meet, "
            f"{self.whole_path.sum()} of them within a load factor of {self.load_limit:g}>"
        )
