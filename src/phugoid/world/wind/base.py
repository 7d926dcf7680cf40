"""What every wind offers, and the sum of two winds."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, Self, TypeAlias

import numpy as np
from pydantic import SerializeAsAny

from phugoid.math import (
    Array,
    FloatArray,
    Numbers,
    Value,
    ValueLike,
    array,
    cos,
    radians,
    sin,
)
from phugoid.model import Model
from phugoid.schema import Section

_HEIGHTS_IN_A_MEAN = 200


@dataclass(frozen=True)
class WindPoint:
    """Where and when a wind is asked for. The fields are numbers, arrays or expressions."""

    east: Value  # of the origin, in m
    north: Value
    altitude: Value  # above mean sea level, in m
    time: Value  # since the start of the flight, in s
    ground_elevation: Value  # at the origin, in m
    height: Value  # above the ground right below, in m


Components: TypeAlias = tuple[Value, Value, Value]
"""East, north and up, in m/s."""

Side: TypeAlias = Literal["above", "below"]
"""Of the levels at which a wind is known."""

WindFormula: TypeAlias = Callable[[WindPoint], Components]


def wind_components(speed: Value, from_deg: Value) -> tuple[Value, Value]:
    """Return the east and north velocity of a wind.

    Parameters
    ----------
    speed
        In m/s.
    from_deg
        Where the wind comes from, in degrees clockwise from true north.

    Returns
    -------
    east, north
        The air's velocity, in m/s.

    Examples
    --------
    >>> east, north = wind_components(10.0, 210.0)
    >>> print(f"{east:.2f} {north:.2f}")
    5.00 8.66
    """
    return -speed * sin(radians(from_deg)), -speed * cos(radians(from_deg))


def speed_and_direction(east: Numbers, north: Numbers) -> tuple[FloatArray, FloatArray]:
    """Return a wind's speed, and the direction in degrees that it comes from.

    Parameters
    ----------
    east, north
        The air's velocity, in m/s: numbers or arrays.

    Returns
    -------
    speed, from_deg
        In m/s, and in degrees clockwise from true north, from 0 to 360.

    Examples
    --------
    >>> speed, from_deg = speed_and_direction(5.0, 0.0)
    >>> print(speed, from_deg)
    5.0 270.0
    """
    towards_deg = np.degrees(np.arctan2(array(east), array(north)))
    return np.hypot(array(east), array(north)), (towards_deg + 180.0) % 360.0


class WindField:
    """The wind in a model, as ``wind.declare(model)`` returns it.

    `velocity` gives all three components. Calling the field gives east and north over the origin,
    with the arguments of a wind's ``at``.

    Parameters
    ----------
    formula
        The components at a point, in terms of the model's parameters.
    """

    def __init__(self, formula: WindFormula) -> None:
        self._formula = formula

    def velocity(
        self,
        position: ValueLike,
        time: Value = 0.0,
        *,
        ground_elevation: Value = 0.0,
        height: Value | None = None,
    ) -> Array:
        """Return the air's velocity as a formula.

        Parameters
        ----------
        position
            East and north of the origin, and altitude above mean sea level, in m.
        time
            In s; usually ``model.time``.
        ground_elevation
            At the origin, in m.
        height
            Above the ground right below, in m, if that is not level.

        Returns
        -------
        Expression
            East, north and up, in m/s.
        """
        east, north, altitude = array(position)
        if height is None:
            height = altitude - ground_elevation
        point = WindPoint(east, north, altitude, time, ground_elevation, height)
        return array(list(self._formula(point)))

    def __call__(
        self, altitude: Value, ground_elevation: Value = 0.0, height: Value | None = None
    ) -> Array:
        position = [0.0, 0.0, altitude]
        return self.velocity(position, ground_elevation=ground_elevation, height=height)[:2]


class BaseWind(Section):
    """A wind. A subclass gives `_formula`, which serves numbers and models alike."""

    def _formula(self, model: Model | None) -> WindFormula:
        """Return the components at a point. With a model, the wind's numbers are its parameters."""
        raise NotImplementedError

    @property
    def has_boundary_layer(self) -> bool:
        """Whether the wind falls off ever more steeply towards the ground."""
        return False

    @property
    def _follows_terrain(self) -> bool:
        """Whether the levels rise and fall with the ground below."""
        return False

    def extent(self, ground_elevation: float = 0.0) -> tuple[float, float]:
        """Return the altitudes between which the wind is known, and not extended.

        Parameters
        ----------
        ground_elevation
            At the origin, in m.

        Returns
        -------
        lowest, highest
            Above mean sea level, in m. A law holds everywhere, so they are then infinite. Levels
            that follow the terrain are given as they lie over the origin.
        """
        return -np.inf, np.inf

    def without_error(self) -> "BaseWind":
        """Return the wind as it was given, before a dispersion added an error to it.

        Returns
        -------
        BaseWind
            Usually this same wind.
        """
        return self

    def _with_updraught(self) -> Self:
        """Return the wind with an ``up_m_s``, if only of zero, so that samples can set one."""
        return self

    def _mean_speed(self) -> float:
        """Return the mean speed over the heights of a finite `extent`, in m/s."""
        altitudes = np.linspace(*self.extent(), _HEIGHTS_IN_A_MEAN)
        return float(np.hypot(*self.at(altitudes).T).mean())

    def _extension(self, side: Side) -> str | None:
        """Return what the user has said of the wind beyond its `extent`, to complete "it ..."."""
        return None

    def velocity(
        self,
        position: Numbers,
        time: Numbers = 0.0,
        *,
        ground_elevation: float = 0.0,
        height: Numbers | None = None,
    ) -> FloatArray:
        """Return the air's velocity at a place and a time.

        Parameters
        ----------
        position
            East and north of the origin, and altitude above mean sea level, in m, along the last
            axis.
        time
            Since the start of the flight, in s.
        ground_elevation
            At the origin, in m. A table whose datum is ``"agl"`` counts from it.
        height
            Above the ground right below, in m, if that is not level. The boundary layer follows it,
            and so does a table whose datum is ``"terrain"``.

        Returns
        -------
        ndarray
            East, north and up along the last axis, in m/s.
        """
        east, north, altitude = np.moveaxis(array(position), -1, 0)
        above = altitude - ground_elevation if height is None else array(height)
        point = WindPoint(east, north, altitude, array(time), ground_elevation, above)
        components = map(np.asarray, self._formula(None)(point))
        return np.stack(np.broadcast_arrays(*components, altitude, array(time))[:3], axis=-1)

    def at(
        self, altitude: Numbers, ground_elevation: float = 0.0, height: Numbers | None = None
    ) -> FloatArray:
        """Return the horizontal wind over the origin at the start: its profile.

        Parameters
        ----------
        altitude
            Above mean sea level, in m: a number or an array.
        ground_elevation, height
            As for `velocity`, in m.

        Returns
        -------
        ndarray
            East and north along the last axis, in m/s.
        """
        position = np.stack(np.broadcast_arrays(0.0, 0.0, array(altitude)), axis=-1)
        return self.velocity(position, ground_elevation=ground_elevation, height=height)[..., :2]

    def declare(self, model: Model) -> WindField:
        """Put the wind into a model.

        Parameters
        ----------
        model
            It gains the wind's numbers as parameters named ``wind.KEY``.

        Returns
        -------
        WindField
            The wind as a formula of those parameters.
        """
        return WindField(self._formula(model))

    def level_inputs(self) -> dict[str, tuple[float, tuple[float, float]]]:
        """List the numbers of single levels, which samples may set although they are no parameters.

        Returns
        -------
        dict
            The value and the bounds of each, by a path such as ``wind.speed_m_s[1]``.
        """
        return {}

    def swept(self, samples: Mapping[str, Numbers]) -> dict[str, Numbers]:
        """Turn samples of single levels into what `sweep` takes.

        Parameters
        ----------
        samples
            Arrays by dotted path. Some may be among `level_inputs`.

        Returns
        -------
        dict
            The other samples, and in place of those a whole table of levels for each sample.
        """
        return dict(samples)


class WindSum(BaseWind):
    """A wind with a disturbance, such as a forecast's error. The levels are those of ``base``.

    The parameters named ``wind.KEY`` are those of ``base``, so ``added`` must name its own apart.
    """

    type: Literal["sum"] = "sum"
    base: SerializeAsAny[BaseWind]
    added: SerializeAsAny[BaseWind]

    def _formula(self, model: Model | None) -> WindFormula:
        base = self.base._formula(model)
        added = self.added._formula(model)

        def formula(point: WindPoint) -> Components:
            east, north, up = (a + b for a, b in zip(base(point), added(point), strict=True))
            return east, north, up

        return formula

    @property
    def has_boundary_layer(self) -> bool:
        return self.base.has_boundary_layer or self.added.has_boundary_layer

    @property
    def _follows_terrain(self) -> bool:
        return self.base._follows_terrain

    def extent(self, ground_elevation: float = 0.0) -> tuple[float, float]:
        return self.base.extent(ground_elevation)

    def without_error(self) -> BaseWind:
        return self.base.without_error()

    def _with_updraught(self) -> Self:
        return self.model_copy(update={"base": self.base._with_updraught()})

    def _extension(self, side: Side) -> str | None:
        return self.base._extension(side)

    def level_inputs(self) -> dict[str, tuple[float, tuple[float, float]]]:
        return self.base.level_inputs()

    def swept(self, samples: Mapping[str, Numbers]) -> dict[str, Numbers]:
        return self.base.swept(samples)
