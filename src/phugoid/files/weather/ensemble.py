"""The mean of an ensemble's members, and how far they spread about it."""

from dataclasses import replace

import numpy as np

from phugoid.files.weather.cleaning import clean
from phugoid.files.weather.gusts import FileGust, mean_gust
from phugoid.files.weather.levels import RawLevels
from phugoid.files.weather.request import SoundingRequest
from phugoid.files.weather.sounding import Sounding
from phugoid.math import FloatArray


def ensemble_mean(found: list[RawLevels], request: SoundingRequest) -> Sounding:
    """Return the mean of the members, which it holds. Those without a wind are left out."""
    has_wind = [levels for levels in found if not np.isnan(levels.east + levels.north).all()]
    members = [clean(levels, request) for levels in has_wind or found]
    notes = list(members[0].notes)
    if len(members) < len(found):
        notes.append(f"{len(found) - len(members)} of {len(found)} members have no wind: dropped.")
    if len(members) == 1:
        return replace(members[0], notes=tuple(notes))

    wind_height = _mean_heights([member.wind_height_m for member in members])
    air_height = _mean_heights([member.air_height_m for member in members])
    east = _at(wind_height, [(x.wind_height_m, x.east_m_s) for x in members])
    north = _at(wind_height, [(x.wind_height_m, x.north_m_s) for x in members])
    temperature = _at(air_height, [(x.air_height_m, x.temperature_K) for x in members])
    humidity = _at(air_height, [(x.air_height_m, x.specific_humidity) for x in members])
    if len(wind_height):
        notes.insert(0, _note_on_spread(wind_height, east, north, members[0].datum))
    gust = mean_gust([FileGust(member.gust_m_s, member.gust_note) for member in members])
    notes = [note for note in notes if note != members[0].gust_note]
    if gust.note:
        notes.append(gust.note)
    return replace(
        members[0],
        wind_height_m=wind_height,
        east_m_s=east.mean(axis=0) if east.size else wind_height,
        north_m_s=north.mean(axis=0) if north.size else wind_height,
        air_height_m=air_height,
        temperature_K=temperature.mean(axis=0) if temperature.size else air_height,
        pressure_Pa=_mean_pressure(members, len(air_height)),
        specific_humidity=humidity.mean(axis=0) if humidity.size else None,
        notes=tuple(notes),
        members=tuple(members),
        member=None,
        gust_m_s=gust.speed,
        gust_note=gust.note,
    )


def _mean_heights(heights: list[FloatArray]) -> FloatArray:
    """Average the heights of the members with most levels: each has its own for a pressure."""
    most = max(map(len, heights))
    return np.asarray(np.mean([levels for levels in heights if len(levels) == most], axis=0))


def _at(heights: FloatArray, profiles: list[tuple[FloatArray, FloatArray | None]]) -> FloatArray:
    """Return a row of values at the heights for each profile that has any."""
    return np.array(
        [
            np.interp(heights, own, values)
            for own, values in profiles
            if values is not None and len(own)
        ]
    )


def _mean_pressure(members: list[Sounding], levels: int) -> FloatArray | None:
    """Average level by level, as the heights are: held beyond its levels, a pressure is wrong."""
    known = [x.pressure_Pa for x in members if x.pressure_Pa is not None]
    whole = [pressure for pressure in known if len(pressure) == levels]
    return np.mean(whole, axis=0) if whole else None


def _note_on_spread(heights: FloatArray, east: FloatArray, north: FloatArray, datum: str) -> str:
    """Winds from different sides cancel in the mean, so it may be calmer than any member."""
    spread = np.sqrt(east.var(axis=0) + north.var(axis=0))
    speeds = np.hypot(east[:, 0], north[:, 0])
    mean_speed = np.hypot(east[:, 0].mean(), north[:, 0].mean())
    widest = spread.argmax()
    return (
        f"The wind is the mean of {len(east)} members. At the lowest level it is {mean_speed:.1f} "
        f"m/s, and theirs are {speeds.min():.1f} to {speeds.max():.1f} m/s. They depart from it by "
        f"{spread[0]:.1f} m/s (rms) there, and by at most {spread[widest]:.1f} m/s, at "
        f"{heights[widest]:.0f} m {datum}. Only a dispersion flies them all; member chooses one."
    )
