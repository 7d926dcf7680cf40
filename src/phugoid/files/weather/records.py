"""From a reader's many profiles to `WeatherRecords`: drops the faulty, and gives common heights."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from phugoid.errors import InputError
from phugoid.files.weather.cleaning import check_place
from phugoid.files.weather.column import LAPSE_RATE
from phugoid.files.weather.levels import check_range
from phugoid.files.weather.request import LatLon, SoundingRequest
from phugoid.math import FloatArray
from phugoid.world.atmosphere import GAS_CONSTANT, STANDARD_GRAVITY
from phugoid.world.wind import GUST_HEIGHT, WeatherRecords, WindKind
from phugoid.world.wind.laws import LEAST_HEIGHT

THICKEST_LAYER = 250.0
"""Between two common heights, in m."""

# Common heights start at 10 m, and each step is this share of the height.
_STEP_SHARE = 0.15
# In m. A temperature or a pressure from further above or below says too little of the ground's.
_FARTHEST_AIR = 1000.0
# The air matters far less than the wind, so no more than this share of records is dropped for it.
_MOST_WITHOUT_AIR = 0.1
# In m. A lowest level that is higher than this is pointed out.
_NEAR_THE_GROUND = 30.0


@dataclass
class RawRecords:
    """What a reader found. A row is a record, with its levels in any order and NaN for no value."""

    format: str  # its name, for people
    source: WindKind
    height: FloatArray  # above the site's ground, in m
    east: FloatArray  # in m/s
    north: FloatArray
    temperature: FloatArray  # at the ground, in K; one for each record, as are the next
    pressure: FloatArray  # at the ground, in Pa
    gust: FloatArray  # at 10 m, in m/s
    faults: dict[str, NDArray[np.bool_]]  # the records to drop, by what they lack
    times: NDArray[np.datetime64] | None
    members: NDArray[np.int64] | None
    ground: float | None  # in m above sea level
    place: LatLon | None
    station: str | None
    notes: list[str]


def air_at_the_ground(
    height: FloatArray, temperature: FloatArray, pressure: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Carry both to a height of zero from the nearest level that has each, along the last axis."""

    def nearest(values: FloatArray) -> tuple[FloatArray, FloatArray]:
        is_usable = ~np.isnan(values) & (abs(height) <= _FARTHEST_AIR)
        level = np.where(is_usable, abs(height), np.inf).argmin(axis=-1, keepdims=True)
        usable = np.where(is_usable, [height, values], np.nan)
        at, value = np.take_along_axis(usable, level[None], axis=-1)[..., 0]
        return at, value

    at, value = nearest(temperature)
    at_ground = value + LAPSE_RATE * at
    at, value = nearest(pressure)
    scale_height = GAS_CONSTANT * (at_ground - LAPSE_RATE * at / 2) / STANDARD_GRAVITY
    return at_ground, value * np.exp(at / scale_height)


def finished(raw: RawRecords, request: SoundingRequest, top: float) -> WeatherRecords:
    """Return the whole records in the order of time, on levels that reach ``top`` if they can."""
    file = request.file
    check_range("wind speed", np.hypot(raw.east, raw.north), file)
    check_range("gust", raw.gust, file)
    notes = [*raw.notes, *check_place(raw.place, raw.station, raw.source, request)]
    air, notes_on_air = _usable_air(raw)
    faults = raw.faults | {f"the {name}": np.isnan(values) for name, values in air.items()}
    kept, notes_on_faults = _whole_records(faults, file)
    kept = _in_order(raw, kept, file)
    height = np.where(np.isnan(raw.east + raw.north), np.nan, raw.height)[kept]
    levels = _common_heights(height, top)
    request.require_few(len(kept), len(levels))
    east, north = _interpolated(levels, height, raw.east[kept], raw.north[kept])
    try:
        records = WeatherRecords(
            height_m=levels,
            east_m_s=east,
            north_m_s=north,
            time_utc=None if raw.times is None else raw.times[kept],
            member=None if raw.members is None else raw.members[kept],
            temperature_K=air["temperature"][kept] if "temperature" in air else None,
            pressure_Pa=air["pressure"][kept] if "pressure" in air else None,
            ground_elevation_m=raw.ground,
            lat_lon_deg=list(raw.place) if raw.place else None,
            kind=raw.source,
            source=", ".join(filter(None, [Path(file).name, raw.format, raw.station])),
            notes=[*notes, *notes_on_faults, *notes_on_air, *_notes_on_ends(height, top)],
        )
    except InputError as error:
        raise InputError(f"{file}: {str(error).removeprefix('WeatherRecords.')}") from None
    return _with_gusts(records, raw.gust[kept])


def _usable_air(raw: RawRecords) -> tuple[dict[str, FloatArray], list[str]]:
    """Return the temperature and the pressure, if nearly all records have them."""
    air = {}
    notes = []
    for name, values in (("temperature", raw.temperature), ("pressure", raw.pressure)):
        share = np.isnan(values).mean()
        if share <= _MOST_WITHOUT_AIR:
            air[name] = values
        elif share < 1:
            notes.append(f"The {name} is not used: {100 * share:.0f} % of the records lack it.")
    return air, notes


def _whole_records(
    faults: dict[str, NDArray[np.bool_]], file: str
) -> tuple[NDArray[np.intp], list[str]]:
    """Return the indices of the records that lack nothing, and a note on the others."""
    is_faulty = np.any(list(faults.values()), axis=0)
    kept = np.flatnonzero(~is_faulty)
    if not is_faulty.any():
        return kept, []
    commonest = max(faults, key=lambda lack: faults[lack].sum())
    count = f"{is_faulty.sum()} of {len(is_faulty)} records lack values, most often {commonest}"
    if is_faulty.mean() > 0.5:
        raise InputError(
            f"{file}: {count}. Keep only the times and the levels that have both speed and "
            "direction, or both components."
        )
    return kept, [f"{count}: dropped."]


def _in_order(raw: RawRecords, kept: NDArray[np.intp], file: str) -> NDArray[np.intp]:
    """Sort some records by time and member. Refuse one that would count twice."""
    if raw.times is None:
        return kept
    members = np.zeros(len(raw.times), int) if raw.members is None else raw.members
    kept = kept[np.lexsort((members[kept], raw.times[kept]))]
    times = raw.times[kept]
    is_repeated = (times[1:] == times[:-1]) & (np.diff(members[kept]) == 0)
    if is_repeated.any():
        raise InputError(
            f"{file} has {times[is_repeated.argmax()].item():%Y-%m-%d %H:%M} UTC more than once. "
            "Keep one place and one record for each time. If summer time ends then, give the "
            "times in UTC or with their offset."
        )
    return kept


def _common_heights(height: FloatArray, top: float) -> FloatArray:
    """Return the heights that all records share, and above them steps that span the others."""
    lowest = max(float(np.nanmin(height)), LEAST_HEIGHT)
    highest = max(float(np.nanmax(height)), LEAST_HEIGHT)
    is_shared = np.ptp(height, axis=0) == 0
    levels = np.unique(height[0, is_shared].clip(min=LEAST_HEIGHT)).tolist()
    others = height[:, ~is_shared]
    others = others[~np.isnan(others)]
    if others.size:
        start = max(level for level in [0.0, *levels] if level <= max(others.min(), 0.0))
        step = GUST_HEIGHT
        while step < highest:
            if step > max(start, lowest):
                levels.append(step)
            step += round(min(_STEP_SHARE * step, THICKEST_LAYER))
        levels += [lowest, highest]
    rising = np.unique(levels)
    return rising[: np.searchsorted(rising, top) + 1]


def _interpolated(
    levels: FloatArray, height: FloatArray, east: FloatArray, north: FloatArray
) -> list[FloatArray]:
    """Return both components at some heights. Each record is held beyond its own."""
    order = np.argsort(height, axis=1)  # NaN comes last
    height = np.take_along_axis(height, order, axis=1)
    known = ~np.isnan(height)
    wanted = levels.clip(height[:, :1], np.nanmax(height, axis=1, keepdims=True))
    # With the records laid end to end, one call serves them all.
    shift = (np.nanmax(height) - np.nanmin(height) + 1) * np.arange(len(height))[:, None]
    return [
        np.interp(wanted + shift, (height + shift)[known], np.take_along_axis(x, order, 1)[known])
        for x in (east, north)
    ]


def _notes_on_ends(height: FloatArray, top: float) -> list[str]:
    """Say where the wind is held."""

    def span(heights: FloatArray) -> str:
        low, high = (f"{end:.0f}" for end in (heights.min(), heights.max()))
        return f"{low} m" if low == high else f"{low} to {high} m"

    notes = []
    highest = np.nanmax(height, axis=1)
    if highest.min() < top:
        reach = f", up to the {top:.0f} m that are needed" if math.isfinite(top) else ""
        notes.append(
            f"The highest level of wind is {span(highest)} above the ground. Above it the wind is "
            f"held{reach}, though it usually grows with height."
        )
    lowest = np.nanmin(height, axis=1)
    if lowest.max() > _NEAR_THE_GROUND:
        notes.append(
            f"The lowest level of wind is {span(lowest)} above the ground. Below it the wind is "
            "held."
        )
    return notes


def _with_gusts(records: WeatherRecords, gust: FloatArray) -> WeatherRecords:
    """Add the gusts. Reports list one only when it is strong, so a record without one is kept."""
    is_missing = np.isnan(gust)
    if is_missing.all():
        return records
    notes = list(records.notes)
    if is_missing.any():
        notes.append(
            f"{is_missing.sum()} of {len(gust)} records have no gust: their mean wind is taken."
        )
    mean = np.hypot(*records.wind_at(GUST_HEIGHT).T)
    return records.changed(gust_m_s=np.where(is_missing, mean, gust), notes=notes)
