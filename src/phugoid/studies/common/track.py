"""The sections that name a measured flight: ``[track]``, and a ``[wind]`` taken from one."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

from phugoid.schema import Distance, File, NonNegative, Positive, Section
from phugoid.world.atmosphere import Atmosphere
from phugoid.world.wind import TableWind, UpperWind

if TYPE_CHECKING:
    from phugoid.recovery import Track


class TrackOptions(Section):
    """The options of `read_track`."""

    height_file: File | None = None
    columns: dict[str, str] | None = None
    units: dict[str, str] | None = None
    datum: Literal["agl", "msl"] | None = None
    pad_elevation_m: Distance | None = None
    start_s: float | None = None
    end_s: float | None = None

    def _read(self, file: str, **site: Any) -> "Track":
        from phugoid.files.track import read_track  # slow, and seldom needed

        return read_track(file, **self.model_dump(include=set(TrackOptions.model_fields)), **site)


class TrackFile(TrackOptions):
    """The ``[track]`` to lay over a prediction."""

    file: File

    def read(self) -> "Track":
        return self._read(self.file)


class TrackWind(TrackOptions):
    """The ``[wind]`` that a track drifted in. The last keys are those of a `TableWind`."""

    type: Literal["track"] = "track"
    track: File
    part: Literal["descent", "ascent"] = "descent"
    max_distance_m: Positive | None = None
    roughness_m: Positive | None = None
    above: Literal["hold"] | UpperWind | None = None
    below: Literal["hold"] | None = None
    speed_factor: NonNegative = 1.0
    rotation_deg: float = 0.0
    up_m_s: float | None = None
    gust_m_s: NonNegative | None = None

    def read(self, origin: Sequence[float] | None) -> "Track":
        """Read the track, and refuse one that is far from ``origin``."""
        return self._read(self.track, origin_lat_lon_deg=origin, max_distance_m=self.max_distance_m)

    def wind_of(self, track: "Track", ground_elevation: float, atmosphere: Atmosphere) -> TableWind:
        """Return the wind of the track that was read."""
        wind = track.wind(
            part=self.part, ground_elevation_m=ground_elevation, atmosphere=atmosphere
        )
        applied = {"roughness_m", "above", "below", "speed_factor", "rotation_deg"}
        applied |= {"up_m_s", "gust_m_s"}
        return wind.changed(**self.model_dump(include=applied))
