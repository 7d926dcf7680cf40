"""From a reader's levels to a `Sounding`: checks, sorts and merges them, and drops the unusable."""

import math
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, timedelta

import numpy as np

from phugoid.errors import InputError
from phugoid.files.times import with_zone
from phugoid.files.weather.gusts import over_surface_wind
from phugoid.files.weather.levels import RawLevels, check_range, wind_velocity
from phugoid.files.weather.request import NEARBY, LatLon, SoundingRequest, SurfaceWind
from phugoid.files.weather.sounding import Sounding
from phugoid.math import FloatArray
from phugoid.world.atmosphere import MOST_LEVELS, StandardAtmosphere, log_pressure
from phugoid.world.humidity import (
    HUMIDITY_MEASURES,
    MOST_VAPOUR,
    humidity_at,
    specific_humidity_of,
    virtual_temperature,
)
from phugoid.world.wind import WindKind

SURFACE_WIND_HEIGHT = 10.0
# Stations round their elevation, so a level this little below the ground is on it.
_GROUND_TOLERANCE = 1.0
# In m. A forecast can be had for the site itself, but balloons go up only every 300 km or so.
_FARTHEST_SOUNDING = 200e3
# A balloon is launched about an hour before its nominal time; a larger difference is pointed out.
_SAME_ASCENT = timedelta(minutes=90)


def clean(levels: RawLevels, request: SoundingRequest) -> Sounding:
    """Return the sounding over the site, with notes on what was dropped or merged."""
    file = request.file
    check_values(levels, file)
    place_notes = check_place(levels.place, levels.station, levels.source, request)
    ground = levels.ground if request.ground is None else request.ground
    floor = ground_in_datum(levels, ground)
    if not (levels.height >= floor - _GROUND_TOLERANCE).any():
        raise InputError(
            f"{file} has no level with a height above the ground. Check its heights, their datum "
            "and the ground's elevation."
        )
    wind = merged(levels, [levels.east, levels.north], floor)
    air = merged(levels, [levels.temperature], floor)
    if not (wind.size or air.size):
        raise InputError(f"{file} has no level with a wind or a temperature. Check its columns.")
    notes = (
        *levels.notes,
        *_notes_on_levels(levels, floor, wind_heights=wind[0]),
        *place_notes,
        *_notes_on_time(levels, request),
    )
    gust = levels.gust
    if surface := request.surface_wind:
        gust = over_surface_wind(gust, wind[0] - floor, np.hypot(*wind[1:]), surface.speed_m_s)
        wind = _with_surface_wind(wind, surface, floor, file)
    wind_height, east, north = wind
    air_height, temperature = air
    humidity = _humidities(levels, air_height, temperature, ground)
    virtual = temperature if humidity is None else virtual_temperature(temperature, humidity)
    return Sounding(
        file=file,
        format=levels.format,
        datum=levels.datum,
        wind_height_m=wind_height,
        east_m_s=east,
        north_m_s=north,
        air_height_m=air_height,
        temperature_K=temperature,
        pressure_Pa=_pressures(levels, air_height, virtual),
        specific_humidity=humidity,
        ground_elevation_m=ground,
        latitude_deg=levels.place.latitude if levels.place else None,
        longitude_deg=levels.place.longitude if levels.place else None,
        time=with_zone(levels.time).astimezone(UTC) if levels.time else None,
        station=levels.station,
        lacks_low_levels=levels.lacks_low_levels and not request.surface_wind,
        notes=(*notes, gust.note) if gust.note else notes,
        kind=request.kind or levels.source,
        member=levels.member,
        gust_m_s=gust.speed,
        gust_note=gust.note,
    )


def with_note_on_distance(sounding: Sounding, origin: Sequence[float]) -> Sounding:
    """Point out weather that was asked for at a place far from a flight's origin."""
    if sounding.latitude_deg is None or sounding.longitude_deg is None:
        return sounding
    distance = LatLon(sounding.latitude_deg, sounding.longitude_deg).distance_to(LatLon(*origin))
    if distance <= NEARBY:
        return sounding
    note = f"The data are for a place {distance / 1e3:.0f} km from origin_lat_lon_deg."
    return replace(sounding, notes=(*sounding.notes, note))


def check_values(levels: RawLevels, file: str) -> None:
    """Refuse too many levels, and values that no weather has."""
    if len(levels.height) > MOST_LEVELS:
        raise InputError(f"{file} has more than {MOST_LEVELS} levels. Keep one profile.")
    check_range("height", levels.height, file, levels.lines)
    check_range("wind speed", np.hypot(levels.east, levels.north), file, levels.lines)
    check_range("temperature", levels.temperature, file, levels.lines)
    check_range("pressure", levels.pressure, file, levels.lines)
    for measure, values in levels.humidity.items():
        check_range(measure.removesuffix("_K").replace("_", " "), values, file, levels.lines)


def ground_in_datum(levels: RawLevels, ground: float | None) -> float:
    """Return the ground's height as the levels count it; minus infinity if it is unknown."""
    if levels.datum == "agl":
        return 0.0
    return -math.inf if ground is None else ground


def merged(levels: RawLevels, quantities: list[FloatArray], floor: float) -> FloatArray:
    """Return a row of rising heights from the floor up, and a row of means for each quantity."""
    known = ~np.isnan([levels.height, *quantities]).any(axis=0)
    heights, group = np.unique(levels.height[known], return_inverse=True)
    means = [np.bincount(group, values[known]) / np.bincount(group) for values in quantities]
    rows = np.array([heights, *means])
    kept = rows[:, heights >= floor - _GROUND_TOLERANCE]
    straddles_the_floor = 0 < kept.size < rows.size and kept[0, 0] > floor
    if levels.measured and straddles_the_floor:
        at_floor = [np.interp(floor, heights, mean) for mean in means]
        return np.column_stack([[floor, *at_floor], kept])
    return kept


def _notes_on_levels(levels: RawLevels, floor: float, wind_heights: FloatArray) -> list[str]:
    usable = levels.height >= floor - _GROUND_TOLERANCE
    counts = {
        "without a height: dropped": np.isnan(levels.height).sum(),
        "below the ground: dropped": (levels.height < floor - _GROUND_TOLERANCE).sum(),
        "repeating a height: merged": usable.sum() - len(np.unique(levels.height[usable])),
    }
    if len(wind_heights) and len(levels.lines):  # rows of a file, which should each have had one
        windless = usable & np.isnan(levels.east + levels.north)
        counts["without wind"] = len(np.setdiff1d(levels.height[windless], wind_heights))
    return [
        f"{count} {'level' if count == 1 else 'levels'} {fate}."
        for fate, count in counts.items()
        if count
    ]


def check_place(
    place: LatLon | None, station: str | None, source: WindKind, request: SoundingRequest
) -> list[str]:
    """Refuse data for a far place. Return notes on one that is not near, or is not known."""
    notes = []
    if request.station and not station:
        notes.append(f"No station was read from the file. Check that it is {request.station}.")
    if request.place is None:
        if request.max_distance is not None:
            raise InputError("max_distance_m needs the site's latitude_deg and longitude_deg.")
        return notes
    if place is None:
        # A plain table is the user's own, and is taken to be for the site.
        if source != "unknown" or request.max_distance is not None:
            notes.append("No position was read from the file. Check that it is for the site.")
        return notes
    kind = request.kind or source
    return notes + check_distance(request.file, place, request.place, kind, request.max_distance)


def check_distance(
    file: str, place: LatLon, site: LatLon, kind: WindKind, limit: float | None
) -> list[str]:
    """Refuse data from beyond a limit, by default that of their kind. Note those from afar."""
    distance = place.distance_to(site)
    if limit is None:
        limit = NEARBY if kind in ("forecast", "reanalysis") else _FARTHEST_SOUNDING
    if distance > limit:
        raise InputError(
            f"{file} is for {place}, which is {distance / 1e3:.0f} km from the site "
            f"at {site}; the limit is {limit / 1e3:g} km. Check the site and its signs, "
            "or get a file for it. To use this one on purpose, give "
            f"max_distance_m = {1000 * math.ceil(distance / 1e3)}."
        )
    if distance > NEARBY:
        return [f"The data are for a place {distance / 1e3:.0f} km from the site."]
    return []


def _notes_on_time(levels: RawLevels, request: SoundingRequest) -> list[str]:
    if request.time is None:
        return []
    if levels.time is None:
        return [f"No date was read from the file. Check that it is for {request.time}."]
    apart = abs(with_zone(levels.time) - with_zone(request.time))
    # A forecast is for the very time, on whichever clock its format takes that to be.
    if apart > _SAME_ASCENT and levels.source in ("sounding", "unknown"):
        return [f"The data are {apart / timedelta(hours=1):.1f} hours from the time asked for."]
    return []


def _with_surface_wind(
    wind: FloatArray, surface: SurfaceWind, floor: float, file: str
) -> FloatArray:
    """Put the surface wind in place of the levels up to its height."""
    if math.isinf(floor):
        raise InputError(f"{file} has no ground level. Give ground_elevation_m too.")
    speed = np.array(surface.speed_m_s, float)
    east, north = wind_velocity(speed, np.array(surface.from_deg, float), "The surface wind")
    height = floor + SURFACE_WIND_HEIGHT
    return np.column_stack([np.array([height, east, north]), wind[:, wind[0] > height]])


def _humidities(
    levels: RawLevels, height: FloatArray, temperature: FloatArray, ground: float | None
) -> FloatArray | None:
    """Return the specific humidity at each height, from the best measure that each level has."""
    if not (levels.humidity and len(height)):
        return None
    pressure = _pressures(levels, height, temperature)  # of dry air, which is near enough here
    if pressure is None:
        base = (ground or 0.0) if levels.datum == "agl" else 0.0
        pressure = np.asarray(StandardAtmosphere().at(height + base).pressure)
    temperatures = np.interp(levels.height, height, temperature)
    pressures = np.interp(levels.height, height, pressure)
    specific = np.full(len(levels.height), np.nan)
    for measure in HUMIDITY_MEASURES:
        if measure in levels.humidity:
            found = specific_humidity_of(measure, levels.humidity[measure], temperatures, pressures)
            specific = np.where(np.isnan(specific), found, specific)
    known_at, known = merged(levels, [specific], ground_in_datum(levels, ground))
    if not len(known_at):
        return None
    return humidity_at(height, known_at, np.clip(known, 0.0, MOST_VAPOUR))


def _pressures(levels: RawLevels, height: FloatArray, temperature: FloatArray) -> FloatArray | None:
    """Return the pressure at each height. One that is known under the site's ground counts."""
    known_at, logarithms = merged(levels, [np.log(levels.pressure)], -math.inf)
    if not (len(known_at) and len(height)):
        return None
    return np.exp(log_pressure(height, temperature, known_at, logarithms))
