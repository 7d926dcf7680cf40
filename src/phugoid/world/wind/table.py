"""`TableWind`: a wind given at levels, as by a sounding or a forecast."""

import math
import re
from collections.abc import Callable, Mapping
from typing import Annotated, Literal, Self, TypeAlias

import numpy as np
from pydantic import Field, model_validator

from phugoid.errors import InputError
from phugoid.math import (
    Array,
    FloatArray,
    Numbers,
    Value,
    array,
    cos,
    log,
    maximum,
    radians,
    sin,
    where,
)
from phugoid.model import Model
from phugoid.schema import Angle, Distance, Positive, Section, once
from phugoid.world.atmosphere import MOST_LEVELS, check_levels
from phugoid.world.wind.base import Components, Side, WindFormula, WindPoint, wind_components
from phugoid.world.wind.laws import (
    GRASSLAND,
    LEAST_HEIGHT,
    WindProfile,
    WindSpeed,
    held_logarithm,
    unit_step,
)

LEVELS_TABLE = "wind.levels"
MEMBER_INPUT = "wind.nth_member"
"""The input that picks one of a table's members, from 1. Its nominal 0 is the table's own wind."""
# The largest ensembles that weather services run have about a hundred members.
MOST_MEMBERS = 1000

WindKind: TypeAlias = Literal["reanalysis", "track", "sounding", "forecast", "unknown"]

_COLUMNS = ("speed_m_s", "from_deg", "east_m_s", "north_m_s")
_LEVEL_PATH = re.compile(rf"wind\.(?P<column>{'|'.join(_COLUMNS)})\[(?P<level>\d+)\]")

# A table that loses more than this fraction of its speed in the last metres is tracing a law down
# to the surface, and is held as a law is. One that loses less gives the wind near the ground.
_STEEP_LOSS = 0.2
# The logarithmic law holds up to about this height, in m.
_SURFACE_LAYER = 100.0

_Component = Annotated[float, Field(ge=-200, le=200)]
_Departure = Annotated[list[_Component], Field(min_length=2, max_length=2)]


class UpperWind(Section):
    """The wind at every height above the highest level of a `TableWind`.

    Parameters
    ----------
    speed_m_s
        Its speed.
    from_deg
        Where it comes from, clockwise from true north.
    """

    speed_m_s: WindSpeed
    from_deg: Angle


class TableWind(WindProfile):
    """Levels of speed and direction, or of components, interpolated by components.

    The end values hold beyond the levels. But a descent that makes over a tenth of its drift there
    has no landing point, until ``above`` or ``below`` says what blows. Like a law of the height, a
    table that loses over a fifth of its speed in the last 2 m is held there.

    Parameters
    ----------
    datum
        Whether the heights count from the ground at the origin, ``"agl"``, from mean sea level,
        ``"msl"``, or from the ground right below the vehicle, ``"terrain"``.
    height_m
        The levels, in any order.
    speed_m_s, from_deg
        At each level, the speed and where the wind comes from, clockwise from true north.
    east_m_s, north_m_s
        In their place, the air's velocity at each level.
    roughness_m
        With it, the wind falls off logarithmically from the lowest level down to 2 m.
    above
        ``"hold"`` for the wind of the highest level, or an `UpperWind`.
    below
        ``"hold"`` for the wind of the lowest level, in place of ``roughness_m``.
    speed_factor, rotation_deg
        A factor on all speeds, and a clockwise turn of all directions.
    source
        Where the levels came from. It is only kept with the result.
    kind
        What sort of data they are: ``"forecast"``, ``"reanalysis"``, ``"sounding"``, ``"track"``
        or ``"unknown"``. It gives a dispersion its default wind error.
    members
        Of an ensemble: for each member, its east and north departure from the table's wind at
        each level, in m/s. Each sample of a dispersion flies in one member.
    up_m_s
        The air's upward speed, the same everywhere. ``speed_factor`` does not scale it.
    gust_m_s
        The peak gust at 10 m, as forecasts and weather reports give it. It sets the default
        `Turbulence` of a descent or a flight.
    type
        ``"table"``, which selects this wind in a scenario.

    Examples
    --------
    >>> wind = TableWind(datum="agl", height_m=[0, 100], east_m_s=[2, 6], north_m_s=[1, 1])
    >>> wind.at(50.0)
    array([4., 1.])
    """

    type: Literal["table"] = "table"
    datum: Literal["agl", "msl", "terrain"]
    height_m: list[Distance] = Field(min_length=1, max_length=MOST_LEVELS)
    speed_m_s: list[WindSpeed] | None = None
    from_deg: list[Annotated[float, Field(ge=-360, le=720)]] | None = None
    east_m_s: list[_Component] | None = None
    north_m_s: list[_Component] | None = None
    roughness_m: Positive | None = None
    above: Literal["hold"] | UpperWind | None = None
    below: Literal["hold"] | None = None
    source: str | None = None
    kind: WindKind | None = None
    members: list[list[_Departure]] | None = Field(
        default=None, min_length=1, max_length=MOST_MEMBERS
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if list(self._columns()) not in (["speed_m_s", "from_deg"], ["east_m_s", "north_m_s"]):
            raise InputError("give either speed_m_s and from_deg, or east_m_s and north_m_s.")
        if self.below and self.roughness_m is not None:
            raise InputError("below and roughness_m both give the wind near the ground. Keep one.")
        check_levels(self, "height_m", *self._columns())
        for number, member in enumerate(self.members or []):
            if len(member) != len(self.height_m):
                raise InputError(
                    f"height_m has {len(self.height_m)} entries but members[{number}] has "
                    f"{len(member)}. Give one pair of east and north for each level."
                )
        return self

    def _columns(self) -> dict[str, list[float]]:
        return {key: getattr(self, key) for key in _COLUMNS if getattr(self, key) is not None}

    def _levels(self, columns: Mapping[str, Numbers]) -> tuple[FloatArray, FloatArray]:
        """Return the levels as they are flown: as `_sorted_levels`, but held near the ground."""
        heights, velocities = self._sorted_levels(columns)
        held_layer = self._held_layer()
        if held_layer is None:
            return heights, velocities
        floor, weights = held_layer
        held = (weights @ velocities)[..., None, :]
        higher = heights > floor
        return (
            np.array([heights[0], floor, *heights[higher]]),
            np.concatenate([held, held, velocities[..., higher, :]], axis=-2),
        )

    def _held_layer(self) -> tuple[float, FloatArray] | None:
        """Return the level of `LEAST_HEIGHT`, and the weight of each level in the wind there.

        Return None unless the wind falls off steeply from there down.
        """
        heights, velocities = self._sorted_levels(self._columns())
        # A table above sea level does not say where the ground is, but is so steep only there.
        ground = heights[0] if self.datum == "msl" else 0.0
        floor = ground + LEAST_HEIGHT
        if not ground <= heights[0] < floor:
            return None
        weights = np.zeros(len(heights))
        first = heights[1] - ground
        if not velocities[0].any() and LEAST_HEIGHT < first <= _SURFACE_LAYER:
            # Air is always calm at the very ground, and a straight line up from there is too slow.
            weights[1] = math.log(LEAST_HEIGHT / GRASSLAND) / math.log(first / GRASSLAND)
        else:
            position = float(np.interp(floor, heights, np.arange(len(heights))))
            weights[math.floor(position)] = 1 - position % 1
            weights[math.ceil(position)] += position % 1
        is_steep = np.hypot(*velocities[0]) < (1 - _STEEP_LOSS) * np.hypot(*weights @ velocities)
        return (floor, weights) if is_steep else None

    def _sorted_levels(self, columns: Mapping[str, Numbers]) -> tuple[FloatArray, FloatArray]:
        """Return rising heights, and the velocities there: one set, or one for each sample."""
        order = np.argsort(self.height_m)
        heights = np.take(self.height_m, order)
        if len(order) == 1:  # a table needs two points
            heights = heights + np.array([0.0, 1.0])
            order = np.repeat(order, 2)
        return heights, _velocities(columns)[..., order, :]

    @property
    def has_boundary_layer(self) -> bool:
        """Whether the wind falls off ever more steeply towards the ground: with a roughness."""
        return self.roughness_m is not None

    @property
    def _follows_terrain(self) -> bool:
        return self.datum == "terrain"

    def extent(self, ground_elevation: float = 0.0) -> tuple[float, float]:
        datum = 0.0 if self.datum == "msl" else ground_elevation
        return datum + min(self.height_m), datum + max(self.height_m)

    def _extension(self, side: Side) -> str | None:
        given = self.above if side == "above" else self.below
        if isinstance(given, UpperWind):
            return f"blows at {given.speed_m_s:g} m/s from {given.from_deg:g}°"
        if side == "below" and self.roughness_m is not None:
            return "falls off logarithmically"
        return "is held" if given else None

    def _profile(self, model: Model | None) -> WindFormula:
        heights, velocities = self._levels(self._columns())
        table: Callable[[Value], Array]
        table = (model or Model()).table(LEVELS_TABLE, heights, velocities)
        if isinstance(self.above, UpperWind):
            table = _with_upper_wind(model, table, max(self.height_m), self.above)
        turn = radians(self.rotation_deg)
        scaled_turn = self.speed_factor * array([cos(turn), sin(turn)])
        along, across = array(once(model, "wind.turn", scaled_turn))
        taper = None
        if self.roughness_m is not None:
            taper = self._taper(model, heights[0], array(self.roughness_m))

        def formula(point: WindPoint) -> Components:
            if self.datum == "terrain":
                velocity = table(point.height)
            elif self.datum == "agl":
                velocity = table(point.altitude - point.ground_elevation)
            else:
                velocity = table(point.altitude)
            east = velocity[..., 0]
            north = velocity[..., 1]
            if taper:
                fraction = taper(point)
                east = fraction * east
                north = fraction * north
            return along * east + across * north, along * north - across * east, 0.0

        return formula

    def _taper(
        self, model: Model | None, lowest: Value, roughness: Value
    ) -> Callable[[WindPoint], Value]:
        """Return the fraction of the lowest level's wind that blows at a point."""
        logarithm = held_logarithm(model, roughness)
        above = unit_step(model, "wind.above_taper")
        if model:
            lowest = model.parameter("wind.lowest_level", lowest)

        def fraction(point: WindPoint) -> Value:
            ground = point.ground_elevation if self.datum == "msl" else 0.0
            # A level near the ground is kept.
            level = maximum(lowest - ground, maximum(2 * roughness, LEAST_HEIGHT))
            tapered = logarithm(point.height) * (1 / log(level / roughness))
            return where(above(point.height - level), 1.0, tapered)

        return fraction

    def level_inputs(self) -> dict[str, tuple[float, tuple[float, float]]]:
        inputs = {}
        for key, values in self._columns().items():
            bounds = self.bounds(key)
            for level, value in enumerate(values):
                inputs[f"wind.{key}[{level}]"] = value, bounds
        if self.members:
            inputs[MEMBER_INPUT] = 0.0, (0.0, len(self.members))
        return inputs

    def swept(self, samples: Mapping[str, Numbers]) -> dict[str, Numbers]:
        levels = {path: match for path in samples if (match := _LEVEL_PATH.fullmatch(path))}
        own = [*levels]
        if self.members and MEMBER_INPUT in samples:
            own.append(MEMBER_INPUT)
        if not own:
            return dict(samples)
        count = np.size(array(samples[own[0]]))
        columns = {key: np.tile(values, (count, 1)) for key, values in self._columns().items()}
        for path, match in levels.items():
            columns[match["column"]][:, int(match["level"])] = array(samples[path])
        if MEMBER_INPUT in own:
            velocities = _velocities(columns) + self._departures(samples[MEMBER_INPUT])
            columns = {"east_m_s": velocities[..., 0], "north_m_s": velocities[..., 1]}
        others = {path: values for path, values in samples.items() if path not in own}
        _, velocities = self._levels(columns)
        return others | {LEVELS_TABLE: velocities}

    def _each_member(self) -> list[Self]:
        """Return the wind of each member of an ensemble; without any, this one."""
        if not self.members:
            return [self]
        own = _velocities(self._columns())
        alone = {"speed_m_s": None, "from_deg": None, "members": None}
        return [
            self.model_copy(update=alone | {"east_m_s": east, "north_m_s": north})
            for east, north in np.swapaxes(own + np.array(self.members), 1, 2).tolist()
        ]

    def _departures(self, numbers: Numbers) -> FloatArray:
        """Return those of some members, by sample, level and component."""
        departures = np.array([np.zeros((len(self.height_m), 2)), *(self.members or [])])
        numbers = np.asarray(numbers, float)
        if not np.isin(numbers, np.arange(len(departures))).all():
            raise InputError(
                f"{MEMBER_INPUT} must be a whole number from 1 to {len(departures) - 1}, or 0 for "
                "the table's own wind."
            )
        return np.asarray(departures[numbers.astype(int)])


def _velocities(columns: Mapping[str, Numbers]) -> FloatArray:
    """Return east and north along a new last axis, from either pair of columns."""
    first, second = np.broadcast_arrays(*(array(column) for column in columns.values()))
    if "from_deg" in columns:
        first, second = map(np.asarray, wind_components(first, second))
    return np.stack([first, second], axis=-1)


def _with_upper_wind(
    model: Model | None, table: Callable[[Value], Array], top: Value, aloft: UpperWind
) -> Callable[[Value], Array]:
    """Return east and north as a function of the height, with another wind above ``top``."""
    is_within = unit_step(model, "wind.within_levels")
    if model:
        aloft = aloft.declared(model, "wind.above")
    velocity = array(list(wind_components(aloft.speed_m_s, aloft.from_deg)))
    velocity = array(once(model, "wind.aloft", velocity))
    return lambda height: array(where(is_within(top - height)[..., None], table(height), velocity))
