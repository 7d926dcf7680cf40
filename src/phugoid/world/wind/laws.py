"""Horizontal winds of one direction, whose speed follows a law of the height."""

from collections.abc import Callable
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from phugoid.errors import InputError
from phugoid.math import Array, Value, array, exp, log, where
from phugoid.model import Model, Table
from phugoid.schema import Angle, Positive, once
from phugoid.world.wind.base import BaseWind, Components, WindFormula, WindPoint, wind_components

# The power law's slope is infinite at the ground, so it is held in the last centimetre.
_LEAST_HEIGHT = 0.01

WindSpeed = Annotated[float, Field(ge=0, le=200)]


def unit_step(model: Model | None, name: str) -> Table:
    """Return the function that steps from 0 to 1 at zero. The engine stops at a table's edge."""
    return (model or Model()).table(name, [-1, 0], [0, 1], interpolation="previous")


def clipped_logarithm(model: Model | None) -> Callable[[Value], Value]:
    """Return the function ln(ratio), which is zero below 1.

    It steepens towards the ground and ends in a corner, and error estimates miss both. So the
    corner is a table's edge, and a step that reaches under the ground meets NaN and is shortened.
    """
    above = unit_step(model, "wind.above_roughness")
    return lambda ratio: log(where(above(ratio - 1), ratio, 1.0))


class WindProfile(BaseWind):
    """A horizontal wind that changes with height alone, scaled and turned clockwise."""

    type: str
    speed_factor: Annotated[float, Field(ge=0, le=100)] = 1.0
    rotation_deg: Angle = 0.0

    def _formula(self, model: Model | None) -> WindFormula:
        numbers = self if model is None else self.declared(model, "wind")
        return numbers._profile(model)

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

    Parameters
    ----------
    speed_m_s
        The speed at the reference height.
    from_deg
        Where the wind comes from, clockwise from true north.
    reference_height_m
        Where the speed was measured, above the ground.
    roughness_m
        The height at which the speed falls to zero. The default is that of open grassland.
    speed_factor, rotation_deg
        A factor on the speed, and a clockwise turn of the direction.
    type
        ``"log"``, which selects this wind in a scenario.

    Examples
    --------
    >>> wind = LogWind(speed_m_s=6, from_deg=270, roughness_m=0.1)
    >>> wind.at([1.0, 10.0, 100.0])[:, 0].round(6)
    array([3., 6., 9.])
    """

    type: Literal["log"] = "log"
    reference_height_m: Positive = 10.0
    roughness_m: Positive = 0.03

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
        logarithm = clipped_logarithm(model)

        def formula(point: WindPoint) -> Components:
            factor = logarithm(point.height * (1 / self.roughness_m))
            return factor * east, factor * north, 0.0

        return formula


class PowerWind(_OneDirection):
    """A speed that grows as a power of the height.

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
        at_least_height = exp(self.exponent * log(_LEAST_HEIGHT / self.reference_height_m))
        east, north = self._reference(model, at_least_height)
        logarithm = clipped_logarithm(model)

        def formula(point: WindPoint) -> Components:
            factor = exp(self.exponent * logarithm(point.height * (1 / _LEAST_HEIGHT)))
            return factor * east, factor * north, 0.0

        return formula
