"""A weather model's values over one place, at heights above the ground and at pressure levels.

Open-Meteo, NetCDF and GRIB all deliver these, and differ only in how they store them.
"""

import math
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from phugoid.errors import InputError
from phugoid.files.weather.gusts import FileGust, unused_gust
from phugoid.files.weather.levels import RawLevels, check_range, geometric_height
from phugoid.files.weather.request import ForecastTime, LatLon, SoundingRequest
from phugoid.math import FloatArray
from phugoid.world.humidity import HUMIDITY_MEASURES, HumidityMeasure
from phugoid.world.wind import WindKind

ModelQuantity: TypeAlias = (
    Literal["east", "north", "temperature", "height", "pressure", "gust", "greatest_gust"]
    | HumidityMeasure
)
"""In SI units. The height is geopotential, above sea level."""

GUSTS: tuple[ModelQuantity, ...] = ("greatest_gust", "gust")
"""At 10 m, in order of preference: the maximum over a period, and the gust at an instant."""

LAPSE_RATE = 6.5e-3
"""In K/m. It carries the temperatures near the model's ground to the site's."""

# A model's ground that differs from the site's by more than this, in m, is pointed out.
_SAME_GROUND = 100.0
# Many files hold the greatest gust of one hour, however far apart their times are.
_GUST_PERIOD = timedelta(hours=1)


class ModelLevel(NamedTuple):
    """A height above the ground, or a pressure."""

    number: float
    unit: Literal["m", "hPa"]

    def __str__(self) -> str:
        return f"{self.number:g} {self.unit}"


SURFACE = ModelLevel(0.0, "m")
"""Where a column has the model's ground as its height, the pressure there, and its gusts."""


@dataclass
class ModelColumn:
    """One member's values at the site and the time. NaN stands for one that is missing there."""

    format: str
    source: WindKind
    values: dict[tuple[ModelQuantity, ModelLevel], float]
    place: LatLon | None
    time: ForecastTime | None
    member: int | None = None
    ground: float | None = None  # in m above sea level, if stated apart from the values
    notes: list[str] = field(default_factory=list)
    gust_fault: str | None = None  # why a gust that the file has is not among the values

    @property
    def names(self) -> list[ModelLevel]:
        """The levels that have any quantity."""
        return sorted({level for _, level in self.values} - {SURFACE})

    def grounds(self, request: SoundingRequest) -> tuple[float | None, float | None]:
        """Return the model's ground and the site's. Refuse levels that cannot be placed over it."""
        self._require_heights(self.names, request.file)
        model_ground = self._model_ground(request.file)
        ground = model_ground if request.ground is None else request.ground
        if ground is None and any(level.unit == "hPa" for level in self.names):
            raise InputError(
                f"{request.file} does not know where the ground is, and has made-up levels under "
                "it. Give ground_elevation_m, above sea level."
            )
        return model_ground, ground

    def levels(self, request: SoundingRequest) -> RawLevels:
        """Stand the levels above ground on the site, and put the pressure levels above them."""
        names = self.names
        at_pressure = np.array([level.unit == "hPa" for level in names], bool)
        numbers = np.array([level.number for level in names])
        model_ground, ground = self.grounds(request)
        base = ground or 0.0
        model_base = base if model_ground is None else model_ground
        aloft = geometric_height(self._along("height", names), request.file)
        cooling = np.where(at_pressure, 0.0, LAPSE_RATE * (base - model_base))
        levels = RawLevels(
            self.format,
            height=np.where(at_pressure, aloft, base + numbers),
            east=self._along("east", names),
            north=self._along("north", names),
            temperature=self._along("temperature", names) - cooling,
            pressure=np.where(at_pressure, 100 * numbers, np.nan),
            humidity={measure: self._along(measure, names) for measure in HUMIDITY_MEASURES},
            gust=self._gust(request.file),
            source=self.source,
            datum="agl" if ground is None else "msl",
            ground=ground,
            place=self.place,
            time=self.time.time if self.time else None,
            member=self.member,
            notes=[*self.notes, *(self.time.notes if self.time else ()), *self._notes_on_gaps()],
        )
        _drop_overlap(levels, base)
        if model_ground is not None:
            _drop_wind_under(model_ground, levels, base)
        # Where the model's ground is unknown, pressure levels are the better guide.
        pressure = self.values.get(("pressure", SURFACE), math.nan)
        if not math.isnan(pressure) and (model_ground is not None or not at_pressure.any()):
            _add_pressure(levels, model_base, pressure)
            if model_ground is None and ground is not None:
                levels.notes.append(
                    "The file has no orography, so its surface pressure is taken as the site's."
                )
        return levels

    def _along(self, quantity: ModelQuantity, names: list[ModelLevel]) -> FloatArray:
        return np.array([self.values.get((quantity, level), np.nan) for level in names])

    def _gust(self, file: str) -> FileGust:
        listed = {x: self.values[x, SURFACE] for x in GUSTS if (x, SURFACE) in self.values}
        check_range("gust", np.array(list(listed.values())), file)
        # A forecast's first maximum is over no time at all, and may be written as zero.
        if listed.get("greatest_gust", math.nan) > 0:
            note = None
            if self.time and self.time.to_next > _GUST_PERIOD:
                note = (
                    "The gust is the maximum over a period that ends "
                    f"{self.time.to_next / timedelta(hours=1):.1f} hours later, and may not reach "
                    "back to the time asked for."
                )
            return FileGust(listed["greatest_gust"], note)
        if not math.isnan(listed.get("gust", math.nan)):
            return FileGust(listed["gust"])
        if self.gust_fault:
            return unused_gust(self.gust_fault)
        return unused_gust("it has no value at that time") if listed else FileGust()

    def _model_ground(self, file: str) -> float | None:
        geopotential = self.values.get(("height", SURFACE), math.nan)
        if math.isnan(geopotential):
            return self.ground
        return round(float(geometric_height(np.array(geopotential), file)), 1)

    def _require_heights(self, names: list[ModelLevel], file: str) -> None:
        if not names:
            raise InputError(
                f"{file} has no wind or temperature on pressure levels or at heights above the "
                "ground. Download the wind on several pressure levels, with their geopotential."
            )
        aloft = [level for level in names if level.unit == "hPa"]
        only_aloft = len(aloft) == len(names)
        if only_aloft and not any(("height", level) in self.values for level in aloft):
            raise InputError(
                f"{file} has no height on pressure levels. Download geopotential, or its height, "
                "on the same levels."
            )

    def _notes_on_gaps(self) -> list[str]:
        winds = sorted({level for quantity, level in self.values if quantity in ("east", "north")})
        unknown = np.isnan(self._along("east", winds) + self._along("north", winds))
        if not unknown.any():
            return []
        listed = ", ".join(str(winds[index]) for index in np.flatnonzero(unknown))
        return [f"The wind at {listed} has no value at that time."]


def is_overlap(
    height: FloatArray, values: FloatArray, at_pressure: NDArray[np.bool_], ground: float
) -> NDArray[np.bool_]:
    """Mark, along the last axis, the pressure levels that lie among the levels above ground.

    The two families can disagree where they overlap, and those above ground are finer.
    """
    known = ~np.isnan(values)
    top = np.where(known & ~at_pressure, height, -np.inf).max(axis=-1, keepdims=True)
    return np.asarray(known & at_pressure & (height >= ground) & (height <= top))


def _drop_overlap(levels: RawLevels, ground: float) -> None:
    at_pressure = ~np.isnan(levels.pressure)
    for name, values in (("wind", levels.east), ("temperature", levels.temperature)):
        overlap = is_overlap(levels.height, values, at_pressure, ground)
        values[overlap] = np.nan
        for pressure in levels.pressure[overlap]:
            levels.notes.append(
                f"The {name} at {pressure / 100:g} hPa is not used: it lies among the levels "
                "above ground."
            )


def _drop_wind_under(model_ground: float, levels: RawLevels, ground: float) -> None:
    """In a valley, some pressure levels lie under the model's ground. Their winds are made up."""
    buried = ~np.isnan(levels.pressure) & (levels.height < model_ground)
    levels.east[buried] = np.nan
    levels.notes += notes_on_ground(model_ground, ground)


def notes_on_ground(model_ground: float, ground: float) -> list[str]:
    """Point out a model's ground that is far above or below the site's."""
    if abs(model_ground - ground) <= _SAME_GROUND:
        return []
    side = "above" if model_ground > ground else "below"
    return [
        f"The file's ground is {abs(model_ground - ground):.0f} m {side} the site, so its wind "
        "near the ground may not be the site's."
    ]


def _add_pressure(levels: RawLevels, height: float, pressure: float) -> None:
    levels.height = np.append(levels.height, height)
    levels.pressure = np.append(levels.pressure, pressure)
    levels.east = np.append(levels.east, np.nan)
    levels.north = np.append(levels.north, np.nan)
    levels.temperature = np.append(levels.temperature, np.nan)
    levels.humidity = {key: np.append(values, np.nan) for key, values in levels.humidity.items()}
