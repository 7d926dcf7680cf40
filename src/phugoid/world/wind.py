"""Horizontal wind as a function of height.

A direction is where the wind comes from, clockwise from true north. A velocity is (east, north).
"""

import re
from collections.abc import Callable, Mapping
from typing import Annotated, Literal, Protocol, Self, TypeAlias

import numpy as np
from pydantic import Field, model_validator

from phugoid.errors import InputError
from phugoid.math import FloatArray, Value, array, cos, exp, log, maximum, radians, sin, where
from phugoid.model import Model
from phugoid.schema import Angle, Distance, Positive, Section, once
from phugoid.world.atmosphere import MOST_LEVELS, check_levels

__all__ = [
    "ConstantWind",
    "LogWind",
    "PowerWind",
    "TableWind",
    "WindField",
    "speed_and_direction",
    "wind_components",
]

LEVELS_TABLE, ERROR_TABLE = "wind.levels", "wind.error"

# The power law's slope is infinite at the ground, so it is held in the last centimetre.
_LEAST_HEIGHT = 0.01
_LEVEL_PATH = re.compile(r"wind\.(speed_m_s|from_deg|east_m_s|north_m_s)\[(\d+)\]")

_Speed = Annotated[float, Field(ge=0, le=200)]
_Component = Annotated[float, Field(ge=-200, le=200)]
_Profile: TypeAlias = Callable[[Value, Value, Value], tuple[Value, Value]]


class WindField(Protocol):
    """The wind in a model; the arguments are those of `Wind.at`."""

    def __call__(
        self, altitude: Value, ground_elevation: Value = 0.0, height: Value = None
    ) -> Value: ...


def wind_components(speed: Value, from_deg: Value) -> tuple[Value, Value]:
    """Return the east and north velocity of a wind."""
    return -speed * sin(radians(from_deg)), -speed * cos(radians(from_deg))


def speed_and_direction(east: Value, north: Value) -> tuple[Value, Value]:
    """Return a wind's speed, and the direction in degrees that it comes from."""
    return np.hypot(east, north), (np.degrees(np.arctan2(east, north)) + 180.0) % 360.0


def _step(model: Model | None, name: str) -> Callable[[Value], Value]:
    """Return the function that steps from 0 to 1 at zero. The engine stops at a table's edge."""
    return (model or Model()).table(name, [-1, 0], [0, 1], interpolation="previous")


def _logarithm(model: Model | None) -> Callable[[Value], Value]:
    """Return the function ln(ratio), which is zero below 1.

    It steepens towards the ground and ends in a corner, and error estimates miss both. So the
    corner is a table's edge, and a step that reaches under the ground meets NaN and is shortened.
    """
    above = _step(model, "wind.above_roughness")
    return lambda ratio: log(where(above(ratio - 1), ratio, 1.0))


class _Wind(Section):
    """What all winds share: a factor on the speed, and a clockwise turn of the direction."""

    type: str
    speed_factor: Annotated[float, Field(ge=0, le=100)] = 1.0
    rotation_deg: Angle = 0.0

    def _profile(self, model: Model | None) -> _Profile:
        raise NotImplementedError

    @property
    def has_boundary_layer(self) -> bool:
        """Whether the wind falls off ever more steeply towards the ground."""
        return self.type == "power" or getattr(self, "roughness_m", None) is not None

    def extent(self, ground_elevation: float = 0.0) -> tuple[float, float]:
        """Return the altitudes between which the wind is known, and not extended."""
        return -np.inf, np.inf

    def at(self, altitude: Value, ground_elevation: Value = 0.0, height: Value = None) -> Value:
        """Return the wind's velocity in m/s, with (east, north) along the last axis.

        Parameters
        ----------
        altitude
            Above mean sea level: a number or an array.
        ground_elevation
            At the origin. A table whose datum is ``"agl"`` counts from it.
        height
            Above the ground right below, if that is not level. The boundary layer follows it.
        """
        altitude = array(altitude)
        height = altitude - ground_elevation if height is None else array(height)
        east, north = self._profile(None)(altitude, ground_elevation, height)
        return np.stack(np.broadcast_arrays(east, north, altitude)[:2], axis=-1)

    def declare(self, model: Model, *, error_heights: Value = None) -> WindField:
        """Add the parameters ``wind.*`` to a model, and return its form of `at`.

        With ``error_heights``, counted from the origin's ground, the table ``wind.error`` is added
        to the wind. It is zero until a run gives it values, of shape (heights, 2).
        """
        profile, error = self.declared(model, "wind")._profile(model), None
        if error_heights is not None:
            error = model.table(ERROR_TABLE, error_heights, np.zeros((len(error_heights), 2)))

        def at(altitude: Value, ground_elevation: Value = 0.0, height: Value = None) -> Value:
            above_origin = altitude - ground_elevation
            local = above_origin if height is None else height
            velocity = array(list(profile(altitude, ground_elevation, local)))
            return velocity if error is None else velocity + error(above_origin)

        return at

    def level_inputs(self) -> dict[str, tuple[float, tuple[float, float]]]:
        """Return the value and bounds of each number that `swept` takes and is no parameter."""
        return {}

    def swept(self, samples: Mapping[str, Value]) -> dict[str, Value]:
        """Turn samples of single levels, as ``wind.speed_m_s[1]``, into what `sweep` takes."""
        return dict(samples)


class _OneDirection(_Wind):
    speed_m_s: _Speed
    from_deg: Angle

    def _reference(self, model: Model | None, scale: Value = 1.0) -> Value:
        speed = scale * self.speed_factor * self.speed_m_s
        velocity = wind_components(speed, self.from_deg + self.rotation_deg)
        return once(model, "wind.reference", array(list(velocity)))


class ConstantWind(_OneDirection):
    """The same wind at every height."""

    type: Literal["constant"] = "constant"

    def _profile(self, model: Model | None) -> _Profile:
        east, north = self._reference(model)
        return lambda altitude, ground_elevation, height: (east, north)


class LogWind(_OneDirection):
    """The logarithmic boundary layer. The default roughness is that of open grassland."""

    type: Literal["log"] = "log"
    reference_height_m: Positive = 10.0
    roughness_m: Positive = 0.03

    @model_validator(mode="after")
    def _measured_above_the_roughness(self) -> Self:
        if self.reference_height_m <= self.roughness_m:
            raise InputError("reference_height_m must be above roughness_m. Check both.")
        return self

    def _profile(self, model: Model | None) -> _Profile:
        east, north = self._reference(model, 1 / log(self.reference_height_m / self.roughness_m))
        logarithm = _logarithm(model)

        def profile(altitude: Value, ground_elevation: Value, height: Value) -> tuple[Value, Value]:
            share = logarithm(height * (1 / self.roughness_m))
            return share * east, share * north

        return profile


class PowerWind(_OneDirection):
    """A speed that grows as a power of the height."""

    type: Literal["power"] = "power"
    reference_height_m: Positive = 10.0
    exponent: Annotated[float, Field(ge=0, le=1)] = 1 / 7

    def _profile(self, model: Model | None) -> _Profile:
        lowest = exp(self.exponent * log(_LEAST_HEIGHT / self.reference_height_m))
        (east, north), logarithm = self._reference(model, lowest), _logarithm(model)

        def profile(altitude: Value, ground_elevation: Value, height: Value) -> tuple[Value, Value]:
            share = exp(self.exponent * logarithm(height * (1 / _LEAST_HEIGHT)))
            return share * east, share * north

        return profile


class TableWind(_Wind):
    """Levels of speed and direction, or of components, interpolated by components.

    The end values hold beyond the levels. With ``roughness_m``, the wind instead falls off
    logarithmically below the lowest one.
    """

    type: Literal["table"] = "table"
    datum: Literal["agl", "msl"]
    height_m: list[Distance] = Field(min_length=1, max_length=MOST_LEVELS)
    speed_m_s: list[_Speed] | None = None
    from_deg: list[Annotated[float, Field(ge=-360, le=720)]] | None = None
    east_m_s: list[_Component] | None = None
    north_m_s: list[_Component] | None = None
    roughness_m: Positive | None = None
    source: str | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if list(self._columns()) not in (["speed_m_s", "from_deg"], ["east_m_s", "north_m_s"]):
            raise InputError("give either speed_m_s and from_deg, or east_m_s and north_m_s.")
        check_levels(self, "height_m", *self._columns())
        return self

    def _columns(self) -> dict[str, list[float]]:
        keys = ("speed_m_s", "from_deg", "east_m_s", "north_m_s")
        return {key: getattr(self, key) for key in keys if getattr(self, key) is not None}

    def _levels(self, columns: Mapping[str, Value]) -> tuple[FloatArray, FloatArray]:
        """Return rising heights, and the velocities there: one set, or one for each sample."""
        first, second = np.broadcast_arrays(*map(array, columns.values()))
        pair = wind_components(first, second) if "from_deg" in columns else (first, second)
        order = np.argsort(self.height_m)
        heights = np.take(self.height_m, order)
        if len(order) == 1:  # a table needs two points
            heights, order = heights + np.array([0.0, 1.0]), np.repeat(order, 2)
        return heights, np.stack(pair, axis=-1)[..., order, :]

    def extent(self, ground_elevation: float = 0.0) -> tuple[float, float]:
        datum = ground_elevation if self.datum == "agl" else 0.0
        return datum + min(self.height_m), datum + max(self.height_m)

    def _profile(self, model: Model | None) -> _Profile:
        owner = model or Model()
        heights, velocities = self._levels(self._columns())
        table = owner.table(LEVELS_TABLE, heights, velocities)
        turn = radians(self.rotation_deg)
        along, across = once(model, "wind.turn", self.speed_factor * array([cos(turn), sin(turn)]))
        taper = None if self.roughness_m is None else self._taper(model, heights[0])

        def profile(altitude: Value, ground_elevation: Value, height: Value) -> tuple[Value, Value]:
            above_ground = self.datum == "agl"
            velocity = table(altitude - ground_elevation if above_ground else altitude)
            east, north = velocity[..., 0], velocity[..., 1]
            if taper:
                share = taper(height, 0.0 if above_ground else ground_elevation)
                east, north = share * east, share * north
            return along * east + across * north, along * north - across * east

        return profile

    def _taper(self, model: Model | None, lowest: Value) -> Callable[[Value, Value], Value]:
        """Return the share of the lowest level's wind, given the height and the datum's depth."""
        logarithm, roughness = _logarithm(model), array(self.roughness_m)
        above = _step(model, "wind.above_taper")
        if model:
            lowest = model.parameter("wind.lowest_level", lowest)

        def share(height: Value, ground: Value) -> Value:
            level = maximum(lowest - ground, 2 * roughness)  # a level at the ground is kept
            tapered = logarithm(height * (1 / roughness)) * (1 / log(level / roughness))
            return where(above(height - level), 1.0, tapered)

        return share

    def level_inputs(self) -> dict[str, tuple[float, tuple[float, float]]]:
        return {
            f"wind.{key}[{level}]": (value, bounds)
            for key, values in self._columns().items()
            for bounds in [self.bounds(key)]
            for level, value in enumerate(values)
        }

    def swept(self, samples: Mapping[str, Value]) -> dict[str, Value]:
        levels = {path: match for path in samples if (match := _LEVEL_PATH.fullmatch(path))}
        if not levels:
            return dict(samples)
        count = len(samples[next(iter(levels))])
        columns = {key: np.tile(values, (count, 1)) for key, values in self._columns().items()}
        for path, match in levels.items():
            columns[match[1]][:, int(match[2])] = samples[path]
        others = {path: values for path, values in samples.items() if path not in levels}
        return others | {LEVELS_TABLE: self._levels(columns)[1]}


Wind: TypeAlias = ConstantWind | TableWind | LogWind | PowerWind

CALM = ConstantWind(speed_m_s=0.0, from_deg=0.0)
