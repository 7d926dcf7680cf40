"""Says where a flight left the weather's data."""

from phugoid.world.atmosphere import Atmosphere
from phugoid.world.wind import BaseWind

# Less than this many metres beyond the data changes nothing that a result shows.
_WORTH_SAYING = 1.0

_Span = tuple[float, float]


def beyond_the_data(
    atmosphere: Atmosphere,
    wind: BaseWind,
    lowest: float,
    highest: float,
    ground_elevation: float,
    heights: tuple[float, float] | None = None,
) -> list[str]:
    """Return a sentence for each extension that a flight between two altitudes passed through.

    ``heights`` are its least and greatest above the ground right below, if that is not level.
    """

    def notes(subject: str, extent: _Span, flown: _Span, *, below: str, above: str) -> list[str]:
        low, high = extent
        lowest, highest = flown
        found = []
        if low - lowest >= _WORTH_SAYING:
            found.append(
                f"The {subject} is known only down to {low - ground_elevation:.0f} m above the "
                f"ground; for the {low - lowest:.0f} m below that, it {below}."
            )
        if highest - high >= _WORTH_SAYING:
            found.append(
                f"The {subject} is known only up to {high - ground_elevation:.0f} m above the "
                f"ground; for the {highest - high:.0f} m above that, it {above}."
            )
        return found

    below = wind._extension("below") or "is held"
    above = wind._extension("above") or "is held"
    in_air = (lowest, highest)
    in_wind = in_air
    if heights and wind._follows_terrain:
        in_wind = (ground_elevation + heights[0], ground_elevation + heights[1])
    of_wind = notes("wind", wind.extent(ground_elevation), in_wind, below=below, above=above)
    of_air = notes("air", atmosphere.extent, in_air, below="is estimated", above="is estimated")
    return of_wind + of_air
