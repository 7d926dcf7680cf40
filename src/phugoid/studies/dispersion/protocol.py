"""What a flying study supplies so that its scenario can take a ``[dispersion]`` table."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from phugoid.dispersion import Flyer
from phugoid.math import FloatArray

Prepare: TypeAlias = Callable[[Any, FloatArray | None], Flyer]
"""Takes a scenario, nominal or changed by a failure case, and the ``error_heights`` of its wind.

Inputs and results are named by their dotted paths. With ``error_heights``, blocks of samples also
hold values of the table ``wind.error``.
"""


@dataclass(frozen=True)
class Site:
    """Where the flight takes place.

    Attributes
    ----------
    top, bottom
        The nominal flight's greatest and least height above the origin's ground, for a wind error.
    landing
        The paths of the results that hold the landing point's east and north, if it lands.
    ranked
        Further results for which the inputs are ranked: a label for each path.
    release
        East and north of the start, for the map.
    track
        East and north along the nominal flight, a row for each point, for the map.
    """

    top: float
    bottom: float = 0.0
    landing: tuple[str, str] | None = None
    ranked: Mapping[str, str] | None = None
    release: tuple[float, float] = (0.0, 0.0)
    origin_lat_lon: tuple[float, float] | None = None
    elevation: float = 0.0
    track: FloatArray | None = None
