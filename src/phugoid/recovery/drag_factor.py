"""`DragFactor`: a drag area that varies with the Mach number or the altitude."""

import itertools
from typing import Annotated, Self

from pydantic import Field, model_validator

from phugoid.errors import InputError
from phugoid.math import Value
from phugoid.model import Model
from phugoid.schema import Distance, FaultyKeyError, NonNegative, Section

MOST_FACTORS = 200


class DragFactor(Section):
    """A table of factors on a drag area: linear between its points, and held beyond its ends.

    Parameters
    ----------
    mach
        Rising Mach numbers of the airspeed.
    altitude_msl_m
        In their place: rising altitudes above mean sea level.
    factor
        Dimensionless, one for each point.

    Examples
    --------
    >>> DragFactor(mach=[0.6, 1.0, 1.4], factor=[1.0, 1.8, 1.6]).mach[-1]
    1.4
    """

    mach: list[NonNegative] | None = None
    altitude_msl_m: list[Distance] | None = None
    factor: list[Annotated[float, Field(gt=0, le=100)]] = Field(
        min_length=2, max_length=MOST_FACTORS
    )

    @model_validator(mode="after")
    def _is_a_table(self) -> Self:
        if (self.mach is None) == (self.altitude_msl_m is None):
            raise InputError("give either mach or altitude_msl_m.")
        key = "altitude_msl_m" if self.mach is None else "mach"
        points = getattr(self, key)
        if len(points) != len(self.factor):
            counts = f"has {len(points)} entries but factor has {len(self.factor)}"
            raise FaultyKeyError(key, f"{counts}. Give one for each.")
        if any(later <= earlier for earlier, later in itertools.pairwise(points)):
            raise FaultyKeyError(key, "must rise from each entry to the next. Sort the table.")
        return self


def declare_factor(
    model: Model, name: str, table: DragFactor | None, *, altitude: Value, mach: Value | None
) -> Value:
    """Declare a table under a name, and return its present factor; without a table, 1."""
    if table is None:
        return 1.0
    if table.altitude_msl_m is not None:
        return model.table(name, table.altitude_msl_m, table.factor)(altitude)
    assert table.mach is not None
    assert mach is not None
    return model.table(name, table.mach, table.factor)(mach)
