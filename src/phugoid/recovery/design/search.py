"""`Design`, and what the questions of a design share."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from phugoid.dispersion import Mask
from phugoid.display import fields_repr
from phugoid.math import FloatArray
from phugoid.paths import PathAccess
from phugoid.recovery.canopy import Canopy
from phugoid.recovery.descent import Descent
from phugoid.recovery.setup import DescentSetup

if TYPE_CHECKING:
    import pandas

# A search flies a grid and zooms in, so it copes with jumps and always ends on a case that passed.
POINTS = 33
ZOOMS = 5


@dataclass(frozen=True)
class Design(PathAccess):
    """The answer to one question. ``design["cds_m2"]`` reads its values.

    Attributes
    ----------
    values
        The answer, by the keys of a result.
    descent
        The descent with the answer built in.
    trials
        Arrays of the cases that were flown around the answer, to draw.
    """

    values: dict[str, Any]
    descent: Descent = field(repr=False)
    trials: dict[str, FloatArray] = field(repr=False, default_factory=dict)

    def _entry_names(self) -> Collection[str]:
        return self.values

    def _entry(self, name: str) -> Any:
        return self.values[name]

    def to_frame(self) -> pandas.DataFrame:
        """Return the trials as a table.

        Returns
        -------
        pandas.DataFrame
            A row for each case that was flown around the answer; empty if none was.
        """
        import pandas

        return pandas.DataFrame({key: values.ravel() for key, values in self.trials.items()})

    __repr__ = fields_repr


def with_canopy(descent: Descent, canopy: Canopy) -> Descent:
    """Return the descent with a canopy in place of the one of the same name."""
    return descent.changed(
        canopies=[canopy if old.name == canopy.name else old for old in descent.canopies]
    )


def lowest_passing(passes: Callable[[FloatArray], Mask], grid: FloatArray) -> float | None:
    """Return the lowest value of the highest unbroken range that passes; None if none does."""
    for _ in range(ZOOMS):
        passed = passes(grid)
        if not passed.any():
            return None
        highest = np.flatnonzero(passed)[-1]
        failed = np.flatnonzero(~passed[:highest])
        if not failed.size:
            return float(grid[0])
        grid = np.linspace(grid[failed[-1]], grid[failed[-1] + 1], POINTS)
    return float(grid[-1])


def other_drag_area(descent: DescentSetup, touchdown: Mapping[str, Any], canopy: Canopy) -> Any:
    """Return the drag area at touchdown of the body and the other canopies: one, or an array."""
    others = (other for other in descent.canopies if other.name != canopy.name)
    return descent.body_cds_m2 + sum(
        other.cds_m2 * touchdown["open_area_fraction"][other.name] for other in others
    )
