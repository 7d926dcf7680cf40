"""Many profiles that each have levels of their own, as balloons give them, made into records."""

from collections.abc import Sequence

import numpy as np

from phugoid.errors import InputError
from phugoid.files.weather.cleaning import check_values, ground_in_datum, merged
from phugoid.files.weather.levels import RawLevels
from phugoid.files.weather.records import THICKEST_LAYER, RawRecords, air_at_the_ground
from phugoid.files.weather.request import SoundingRequest
from phugoid.files.weather.series import in_utc, no_wind
from phugoid.math import FloatArray

# An ascent whose wind ends below this share of the usual top has been cut short,
_LEAST_REACH = 0.5
# and one whose wind starts this many metres above the usual start has lost its lowest levels.
_LATEST_START = 100.0


def ascent_records(
    ascents: Sequence[RawLevels], request: SoundingRequest, top: float
) -> RawRecords:
    """Clean each profile as that of a `Sounding` is, up to a little above ``top``."""
    last = ascents[-1]  # a station may have moved
    ground = _ground(ascents, request)
    winds = []
    air = []
    for levels in ascents:
        check_values(levels, request.file)
        own_ground = (
            ground if levels.ground is None or request.ground is not None else levels.ground
        )
        floor = ground_in_datum(levels, own_ground)
        wind = merged(levels, [levels.east, levels.north], floor)
        wind[0] -= floor
        winds.append(wind[:, : np.searchsorted(wind[0], top + THICKEST_LAYER) + 1])
        air.append(air_at_the_ground(levels.height - floor, levels.temperature, levels.pressure))
    height, east, north = _side_by_side(winds, request)
    lowest = height[:, 0]
    highest = np.fmax.reduce(height, axis=1)
    reach = min(top, _LEAST_REACH * float(np.nanmedian(highest)))
    faults = {
        "the wind near the ground": ~(lowest <= np.nanmedian(lowest) + _LATEST_START),
        f"the wind up to {reach:.0f} m": highest < reach,
    }
    times = [levels.time for levels in ascents if levels.time]
    gusts = np.array([levels.gust.speed for levels in ascents], float)
    temperature, pressure = np.transpose(air)
    return RawRecords(
        last.format,
        last.source,
        height,
        east,
        north,
        temperature,
        pressure,
        gust=gusts,
        faults=faults,
        times=in_utc(times) if len(times) == len(ascents) else None,
        members=None,
        ground=ground,
        place=next((levels.place for levels in reversed(ascents) if levels.place), None),
        station=last.station,
        notes=_shared_notes(ascents),
    )


def _ground(ascents: Sequence[RawLevels], request: SoundingRequest) -> float | None:
    """Return the site's ground: as given, or else the one that the ascents usually state."""
    if request.ground is not None:
        return request.ground
    if stated := [levels.ground for levels in ascents if levels.ground is not None]:
        return float(np.median(stated))
    if ascents[0].datum == "msl":
        raise InputError(
            f"{request.file} has heights above sea level, and does not say where the ground is. "
            "Give ground_elevation_m."
        )
    return None


def _side_by_side(winds: Sequence[FloatArray], request: SoundingRequest) -> FloatArray:
    """Return height, east and north, each with a row for each ascent that NaN fills up."""
    most = max(wind.shape[1] for wind in winds)
    if not most:
        raise no_wind(request.file)
    request.require_few(len(winds), most)
    table = np.full((3, len(winds), most), np.nan)
    for row, wind in enumerate(winds):
        table[:, row, : wind.shape[1]] = wind
    return table


def _shared_notes(ascents: Sequence[RawLevels]) -> list[str]:
    """Return the notes that are about the file, and not about one of its ascents."""
    each = [[*levels.notes, levels.gust.note] for levels in ascents]
    return [note for note in each[0] if note and all(note in notes for notes in each)]
