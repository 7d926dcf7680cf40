"""The peak gust at 10 m: which of a file's values it is, and what the user is told about it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phugoid.math import FloatArray
from phugoid.world.wind import GUST_HEIGHT

# In m above the ground. Over grass, the wind at these heights is within about a quarter of that at
# 10 m, and a gust changes less with height than the mean does.
_LOWEST = 2.0
HIGHEST_GUST = 30.0
# In m. Elevations are rounded, so a level this near to 10 m is at it.
_SAME_HEIGHT = 1.0


class FileGust(NamedTuple):
    """What a file gives for the peak gust."""

    speed: float | None = None  # in m/s
    note: str | None = None  # how it was found, or why it was not


def unused_gust(reason: str) -> FileGust:
    """Return no gust, with a note on why the file's is of no use."""
    return FileGust(None, f"The file's gust is not used: {reason}. Give gust_m_s for the wind.")


def nearest_gust(heights_agl: FloatArray, speeds: FloatArray) -> FileGust:
    """Return the gust of the level nearest to 10 m; the greatest, if several are as near."""
    is_near = (heights_agl >= _LOWEST) & (heights_agl <= HIGHEST_GUST) & ~np.isnan(speeds)
    if not is_near.any():
        return unused_gust(
            f"it has no value from {_LOWEST:g} to {HIGHEST_GUST:g} m above the ground"
        )
    heights = heights_agl[is_near]
    speeds = speeds[is_near]
    nearest = np.lexsort((-speeds, abs(heights - GUST_HEIGHT)))[0]
    speed = float(speeds[nearest])
    if abs(heights[nearest] - GUST_HEIGHT) <= _SAME_HEIGHT:
        return FileGust(speed)
    note = f"The gust at {heights[nearest]:.0f} m above the ground is taken for that at 10 m."
    return FileGust(speed, note)


def over_surface_wind(
    gust: FileGust, heights_agl: FloatArray, speeds: FloatArray, measured: float
) -> FileGust:
    """Move a gust from the file's mean wind, given at rising heights, onto a measured one.

    Its excess over the mean is kept. Their ratio would grow without bound as the file's wind drops.
    """
    if gust.speed is None:
        return gust
    if not (heights_agl <= HIGHEST_GUST).any():
        return FileGust(max(gust.speed, measured), gust.note)
    excess = max(gust.speed - float(np.interp(GUST_HEIGHT, heights_agl, speeds)), 0.0)
    note = (
        f"The gust is taken as {measured + excess:.1f} m/s: the surface wind, plus the "
        f"{excess:.1f} m/s by which the file's gust exceeds its own wind. Give gust_m_s if it was "
        "measured too."
    )
    return FileGust(measured + excess, note)


def mean_gust(members: Sequence[FileGust]) -> FileGust:
    """Return the mean over those members of an ensemble that have a gust."""
    speeds = [member.speed for member in members if member.speed is not None]
    if not speeds:
        return members[0]
    mean = float(np.mean(speeds))
    note = (
        f"The gust is {mean:.1f} m/s, the mean over {len(speeds)} of {len(members)} members. "
        f"Theirs are {min(speeds):.1f} to {max(speeds):.1f} m/s."
    )
    return FileGust(mean, note)
