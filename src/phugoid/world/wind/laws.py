"""Horizontal winds of one direction, whose speed follows a law of the height."""

from collections.abc import Callable
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from phugoid.errors import InputError
from phugoid.math import Array, Value, array, exp, log, maximum, where
from phugoid.model import Model, Table
from phugoid.schema import Angle, Positive, once
from phugoid.world.wind.base import BaseWind, Components, WindFormula, WindPoint, wind_components

LEAST_HEIGHT = 2.0
"""A law of the height is held below this, in m. It falls to nothing in the last centimetres, which
no canopy or wing meets; a point mass that did would be braked there, and land too softly."""

GRASSLAND = 0.03
"""The roughness length of open grassland, in m."""

WindSpeed = Annotated[float, Field(ge=0, le=200)]


def unit_step(model: Model | None, name: str) -> Table:
    """Return the function that steps from 0 to 1 at zero. The engine stops at a table's edge."""
    return (model or Model()).table(name, [-1, 0], [0, 1], interpolation="previous")


def held_logarithm(model: Model | None, roughness: Value = 1.0) -> Callable[[Value], Value]:
    """Return the function ln(height / roughness), held below `LEAST_HEIGHT` and never negative.

    It steepens towards the ground and ends in a corner, and error estimates miss both. So the
    corner is a table's edge, and a step that reaches under the ground meets NaN and is shortened.
    """
    above = unit_step(model, "wind.above_least_height")
    least = maximum(roughness, LEAST_HEIGHT)
    return lambda height: log(where(above(height - least), height, least) * (1 / roughness))


class WindProfile(BaseWind):
    """A mean wind that changes with height alone, scaled and turned clockwise."""

    type: str
    speed_factor: Annotated[float, Field(ge=0, le=100)] = 1.0
    rotation_deg: Angle = 0.0
    up_m_s: Annotated[float, Field(ge=-50, le=50)] | None = None
    gust_m_s: WindSpeed | None = None

    def _formula(self, model: Model | None) -> WindFormula:
        # The gust speed is no part of the mean wind: it sets a vehicle's turbulence.
        numbers = self if model is None else self.declared(model, "wind", fixed=["gust_m_s"])
        profile = numbers._profile(model)
        rising = numbers.up_m_s
        if rising is None:
            return profile
        return lambda point: (*profile(point)[:2], rising)

    def _with_updraught(self) -> Self:
        return self.model_copy(update={"up_m_s": self.up_m_s or 0.0})

    def _profile(self, model: Model | None) -> WindFormula:
        """As `_formula`, once the fields hold the model's parameters."""
        raise NotImplementedError


class _OneDirection(WindProfile):
    speed_m_s: WindSpeed
    from_deg: Angle

    def _reference(self, model: Model | None, scale: Value = 1.0) -> Array:
        """Return east and north of the wind that the law multiplies."""
        speed = scale * self.speed_factor * self.speed_m_s
        velocity = wind_components(speed, self.from_deg + self.rotation_deg)
        return array(once(model, "wind.reference", array(list(velocity))))


class ConstantWind(_OneDirection):
    """The same wind at every height.

    Parameters
    ----------
    speed_m_s
        The wind's speed.
    from_deg
        Where it comes from, clockwise from true north.
    speed_factor, rotation_deg
        A factor on the speed, and a clockwise turn of the direction.
    up_m_s
        The air's upward speed, the same everywhere. ``speed_factor`` does not scale it.
    gust_m_s
        The peak gust at 10 m, as forecasts and weather reports give it. It sets the default
        `Turbulence` of a descent or a flight.
    type
        ``"constant"``, which selects this wind in a scenario.

    Examples
    --------
    >>> wind = ConstantWind(speed_m_s="10 kt", from_deg=225)
    >>> wind.velocity([0.0, 0.0, 100.0]).round(2)
    array([3.64, 3.64, 0.  ])
    """

    type: Literal["constant"] = "constant"

    def _profile(self, model: Model | None) -> WindFormula:
        east, north = self._reference(model)
        return lambda point: (east, north, 0.0)


class LogWind(_OneDirection):
    """The logarithmic boundary layer: the speed grows as ln(height / roughness).

    Below 2 m it is held, since no canopy or wing comes nearer to the ground.

    Parameters
    ----------
    speed_m_s
        The speed at the reference height.
    from_deg
        Where the wind comes from, clockwise from true north.
    reference_height_m
        Where the speed was measured, above the ground.
    roughness_m
        The height at which the law would give zero. The default is that of open grassland.
    speed_factor, rotation_deg
        A factor on the speed, and a clockwise turn of the direction.
    up_m_s
        The air's upward speed, the same everywhere. ``speed_factor`` does not scale it.
    gust_m_s
        The peak gust at 10 m, as forecasts and weather reports give it. It sets the default
        `Turbulence` of a descent or a flight.
    type
        ``"log"``, which selects this wind in a scenario.

    Examples
    --------
    >>> wind = LogWind(speed_m_s=6, from_deg=270, roughness_m=0.1)
    >>> wind.at([0.0, 2.0, 10.0, 100.0])[:, 0].round(1)
    array([3.9, 3.9, 6. , 9. ])
    """

    type: Literal["log"] = "log"
    reference_height_m: Positive = 10.0
    roughness_m: Positive = GRASSLAND

    @model_validator(mode="after")
    def _measured_above_the_roughness(self) -> Self:
        if self.reference_height_m <= self.roughness_m:
            raise InputError("reference_height_m must be above roughness_m. Check both.")
        return self

    @property
    def has_boundary_layer(self) -> bool:
        """Whether the wind falls off ever more steeply towards the ground, as this one does."""
        return True

    def _profile(self, model: Model | None) -> WindFormula:
        east, north = self._reference(model, 1 / log(self.reference_height_m / self.roughness_m))
        logarithm = held_logarithm(model, self.roughness_m)

        def formula(point: WindPoint) -> Components:
            factor = logarithm(point.height)
            return factor * east, factor * north, 0.0

        return formula


class PowerWind(_OneDirection):
    """A speed that grows as a power of the height. Below 2 m it is held.

    Parameters
    ----------
    speed_m_s
        The speed at the reference height.
    from_deg
        Where the wind comes from, clockwise from true north.
    reference_height_m
        Where the speed was measured, above the ground.
    exponent
        Of the height, from 0 to 1. The default, 1/7, suits open country.
    speed_factor, rotation_deg
        A factor on the speed, and a clockwise turn of the direction.
    up_m_s
        The air's upward speed, the same everywhere. ``speed_factor`` does not scale it.
    gust_m_s
        The peak gust at 10 m, as forecasts and weather reports give it. It sets the default
        `Turbulence` of a descent or a flight.
    type
        ``"power"``, which selects this wind in a scenario.
    """

    type: Literal["power"] = "power"
    reference_height_m: Positive = 10.0
    exponent: Annotated[float, Field(ge=0, le=1)] = 1 / 7

    @property
    def has_boundary_layer(self) -> bool:
        """Whether the wind falls off ever more steeply towards the ground, as this one does."""
        return True

    def _profile(self, model: Model | None) -> WindFormula:
        at_one_metre = exp(-self.exponent * log(self.reference_height_m))
        east, north = self._reference(model, at_one_metre)
        logarithm = held_logarithm(model)

        def formula(point: WindPoint) -> Components:
            factor = exp(self.exponent * logarithm(point.height))
            return factor * east, factor * north, 0.0

        return formula
