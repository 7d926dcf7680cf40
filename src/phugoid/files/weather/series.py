"""`ModelSeries`: values over one place at many times, on levels that are the same at all."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from phugoid.errors import InputError
from phugoid.files.times import with_zone
from phugoid.files.weather.column import (
    SURFACE,
    ModelColumn,
    ModelLevel,
    ModelQuantity,
    is_overlap,
    notes_on_ground,
)
from phugoid.files.weather.levels import check_range, geometric_height
from phugoid.files.weather.records import RawRecords, air_at_the_ground
from phugoid.files.weather.request import LatLon, SoundingRequest
from phugoid.math import FloatArray
from phugoid.world.wind import WindKind

ByLevel: TypeAlias = dict[tuple[ModelQuantity, ModelLevel], FloatArray]
"""As the values of a `ModelColumn`, but with a row for each time and a column for each member."""

# In m. A pressure level that is usually lower sinks under the ground in a deep low, and some files
# then leave it blank.
_MAY_BE_BURIED = 400.0
# With fewer days or months than this, times that all start one may do so by chance.
_FEWEST_MEANS = 3


def in_utc(times: Sequence[datetime]) -> NDArray[np.datetime64]:
    """Return times to the second. One without a zone is in UTC."""
    return np.array([round(with_zone(time).timestamp()) for time in times], "datetime64[s]")


def no_wind(file: str) -> InputError:
    """Return the error for a file without any level of wind."""
    return InputError(
        f"{file} has no wind with a height. It needs speed and direction, or both components, as "
        "ERA5's u10, v10, u100 and v100 are, or on pressure levels with their geopotential."
    )


@dataclass
class ModelSeries:
    """A weather model's values at the site, or those of a mast. NaN stands for a missing one."""

    format: str
    source: WindKind
    values: ByLevel
    place: LatLon | None
    times: NDArray[np.datetime64] | None  # None if the file's one time is not known
    members: Sequence[int] = (0,)
    ground: float | None = None  # in m above sea level, if stated apart from the values
    notes: list[str] = field(default_factory=list)
    gust_fault: str | None = None  # why a gust that the file has is not among the values

    @classmethod
    def of_columns(cls, columns: Sequence[ModelColumn]) -> Self:
        """Join columns that come by time, and within each time by member."""
        members = list(dict.fromkeys(column.member or 0 for column in columns))
        values = {
            key: np.reshape([x.values.get(key, math.nan) for x in columns], (-1, len(members)))
            for key in {key for column in columns for key in column.values}
        }
        times = in_utc([column.time.time for column in columns[:: len(members)] if column.time])
        first = columns[0]
        return cls(first.format, first.source, values, first.place, times, members)

    @property
    def _time_count(self) -> int:
        return 1 if self.times is None else len(self.times)

    def records(self, request: SoundingRequest, top: float) -> RawRecords:
        """Place the levels as `ModelColumn.levels` does. Values above ``top`` may be missing."""
        file = request.file
        self._refuse_means(file)
        if not any(quantity == "east" for quantity, _ in self.values):
            raise no_wind(file)
        outline = self._outline()
        model_ground, ground = outline.grounds(request)
        names = [SURFACE, *outline.names]
        request.require_few(self._time_count * len(self.members), len(names))
        base = ground or 0.0
        model_rise = 0.0 if model_ground is None else model_ground - base
        at_pressure = np.array([level.unit == "hPa" for level in names])
        numbers = np.array([level.number for level in names])
        aloft = geometric_height(self._along("height", names), file) - base
        height = np.where(at_pressure, aloft, numbers)
        east = self._along("east", names)
        north = self._along("north", names)
        faults = _gaps(names, height, east + north, top, self.values)
        is_buried = at_pressure & ~(height >= max(model_rise, 0.0))
        east[is_buried | is_overlap(height, east + north, at_pressure, 0.0)] = np.nan
        if np.isnan(east + north).all():
            raise no_wind(file)
        faults["any wind above the ground"] = np.asarray(np.isnan(east + north).all(axis=1))
        # The air near the ground is that over the model's own.
        air_height = np.where(at_pressure, height, height + model_rise)
        temperature, pressure = self._air(names, air_height, model_ground is not None, file)
        notes = [*self.notes, *notes_on_ground(base + model_rise, base), *self._unused(names)]
        return RawRecords(
            self.format,
            self.source,
            height,
            east,
            north,
            temperature,
            pressure,
            gust=self._gust(),
            faults=faults,
            times=None if self.times is None else self.times.repeat(len(self.members)),
            members=np.tile(self.members, self._time_count) if self.members[1:] else None,
            ground=ground,
            place=self.place,
            station=None,
            notes=notes,
        )

    def _outline(self) -> ModelColumn:
        """Return a column with the same levels and the same ground, but no weather."""
        values = dict.fromkeys(self.values, math.nan)
        values["height", SURFACE] = float(np.fmax.reduce(self._along("height", [SURFACE]), None))
        return ModelColumn(self.format, self.source, values, self.place, None, ground=self.ground)

    def _along(self, quantity: ModelQuantity, names: list[ModelLevel]) -> FloatArray:
        """Return a row for each record, and a column for each level."""
        missing = np.full(self._time_count * len(self.members), np.nan)
        return np.column_stack([self.values.get((quantity, x), missing).ravel() for x in names])

    def _air(
        self, names: list[ModelLevel], height: FloatArray, knows_its_ground: bool, file: str
    ) -> tuple[FloatArray, FloatArray]:
        """Return the temperature and the pressure at the site's ground."""
        temperature = self._along("temperature", names)
        pressure = self._along("pressure", names)
        check_range("temperature", temperature, file)
        check_range("pressure", pressure, file)
        of_levels = np.array([100 * x.number if x.unit == "hPa" else np.nan for x in names])
        # Where the model's ground is unknown, pressure levels are the better guide.
        if not knows_its_ground and not np.isnan(of_levels).all():
            pressure[:] = np.nan
        return air_at_the_ground(height, temperature, np.fmax(pressure, of_levels))

    def _gust(self) -> FloatArray:
        greatest = self._along("greatest_gust", [SURFACE])[:, 0]
        # A forecast's first maximum is over no time at all, and may be written as zero.
        return np.where(greatest > 0, greatest, self._along("gust", [SURFACE])[:, 0])

    def _unused(self, names: list[ModelLevel]) -> list[str]:
        """Return notes on the winds and gusts that the file has, but that serve no record."""
        notes = []
        for level in names:
            if ("east", level) not in self.values:
                continue
            wind = self._along("east", [level]) + self._along("north", [level])
            if np.isnan(wind).all():
                notes.append(
                    f"The wind at {level} is not used: it lacks a component or a direction."
                )
            elif level.unit == "hPa" and np.isnan(self._along("height", [level])).all():
                notes.append(f"The wind at {level} is not used: it has no geopotential height.")
        if self.gust_fault and np.isnan(self._gust()).all():
            notes.append(f"The file's gust is not used: {self.gust_fault}.")
        return notes

    def _refuse_means(self, file: str) -> None:
        """Few files say that they hold means, but these are listed at the start of their period."""
        if self.times is None:
            return
        days = self.times.astype("datetime64[D]")
        if len(np.unique(days)) < _FEWEST_MEANS:
            return
        is_monthly = (days == days.astype("datetime64[M]")).all()
        if is_monthly or (self.times == days).all():
            kind, start = ("monthly", "a month's first day") if is_monthly else ("daily", "00:00")
            raise InputError(
                f"{file} seems to hold {kind} values: all its times are at {start}. A mean hides "
                "the strong winds. Use hourly values, at other times too."
            )


def _gaps(
    names: list[ModelLevel], height: FloatArray, wind: FloatArray, top: float, values: ByLevel
) -> dict[str, NDArray[np.bool_]]:
    """Mark the records without a value, for each level of wind up to the first above ``top``."""
    is_missing = np.isnan(height + wind)
    # To pass over a height that lacks its direction would leave only the weaker wind below.
    is_listed = np.array([level.unit == "m" and ("east", level) in values for level in names])
    used = np.flatnonzero(~is_missing.all(axis=0) | is_listed)
    usual = np.nanmedian(height[:, used], axis=0)
    reach = usual[usual >= top].min(initial=np.inf)
    has_wind_aloft = (~is_missing[:, [level.unit == "hPa" for level in names]]).any(axis=1)
    gaps = {}
    for index, at in zip(used[usual <= reach], usual[usual <= reach], strict=True):
        may_be_buried = names[index].unit == "hPa" and at < _MAY_BE_BURIED
        is_buried = may_be_buried & has_wind_aloft & ~(height[:, index] > 0)
        gaps[f"the wind at {names[index]}"] = is_missing[:, index] & ~is_buried
    return gaps
