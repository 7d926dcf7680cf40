"""The ``atmosphere`` and ``wind`` sections, which every study that flies through air shares."""

from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from phugoid.schema import File, NonNegative, Positive, Section, validated
from phugoid.studies.common.track import TrackWind
from phugoid.world.atmosphere import Atmosphere, StandardAtmosphere
from phugoid.world.extent import beyond_the_data
from phugoid.world.wind import CALM, UpperWind, Wind
from phugoid.world.wind.table import WindKind

if TYPE_CHECKING:
    from phugoid.files.weather import Sounding

# These keys beside a file's name act on what was read.
_APPLIED = {"temperature_offset_K", "roughness_m", "above", "below", "speed_factor", "rotation_deg"}
# These replace what was read, if they are given.
_REPLACING = {"gust_m_s", "up_m_s"}


class WeatherFile(Section):
    """A sounding or forecast on disk. The other keys are the options of `read_sounding`."""

    type: Literal["file"] = "file"
    file: File
    time: str | datetime | None = None
    station: str | None = None
    latitude_deg: float | None = None
    longitude_deg: float | None = None
    max_distance_m: Positive | None = None
    member: int | None = None
    datum: Literal["agl", "msl"] | None = None
    direction: Literal["from", "towards"] | None = None
    units: dict[str, str] | None = None

    def read(self, ground: float | None, origin: Sequence[float] | None) -> "Sounding":
        """Read the file, by default at the latitude and longitude of ``origin``."""
        # These are slow to import, and seldom needed.
        from phugoid.files.weather import read_sounding, with_note_on_distance

        options = self.model_dump(exclude={"type", *_APPLIED, *_REPLACING}, exclude_none=True)
        if origin and self.latitude_deg is None and self.longitude_deg is None:
            options["latitude_deg"], options["longitude_deg"] = origin
            return read_sounding(ground_elevation_m=ground, **options)
        sounding = read_sounding(ground_elevation_m=ground, **options)
        return with_note_on_distance(sounding, origin) if origin else sounding

    def notes_on(self, sounding: "Sounding") -> list[str]:
        """Return the notes on what was read, less that on a gust which this section leaves out."""
        if isinstance(self, WindFile) and self.gust_m_s is None:
            return list(sounding.notes)
        return [note for note in sounding.notes if note != sounding.gust_note]


class AtmosphereFile(WeatherFile):
    """The ``[atmosphere]`` of a weather file."""

    temperature_offset_K: float = 0.0


class WindFile(WeatherFile):
    """The ``[wind]`` of a weather file."""

    kind: WindKind | None = None
    surface_speed_m_s: NonNegative | None = None
    surface_from_deg: float | None = None
    roughness_m: Positive | None = None
    above: Literal["hold"] | UpperWind | None = None
    below: Literal["hold"] | None = None
    speed_factor: NonNegative = 1.0
    rotation_deg: float = 0.0
    up_m_s: float | None = None
    gust_m_s: NonNegative | None = None


def _note_on_ground(elevation: float, source: str) -> str:
    return (
        f"The ground is taken to be {elevation:.0f} m above sea level, as in the {source}. If the "
        "site differs, give ground_elevation_m."
    )


class Weather(Section):
    """Inherit from this beside `Scenario`, and call `with_weather_read` before flying."""

    atmosphere: Atmosphere | AtmosphereFile = StandardAtmosphere()
    wind: Wind | WindFile | TrackWind = CALM

    def with_weather_read(
        self,
        ground_elevation: float | None = 0.0,
        origin_lat_lon: Sequence[float] | None = None,
        surface: Callable[[float, float], Any] | None = None,
    ) -> tuple[Self, list[str]]:
        """Return the scenario with tables in place of files, and notes on what was dropped.

        If ``ground_elevation`` is None, the one that a file states becomes ``ground_elevation_m``.
        ``surface`` is the elevation of uneven ground, by east and north.
        """
        changes: dict[str, Any] = {}
        notes: list[str] = []
        track = self.wind.read(origin_lat_lon) if isinstance(self.wind, TrackWind) else None
        if track and ground_elevation is None and (shown := track.ground_elevation_m) is not None:
            changes["ground_elevation_m"] = ground_elevation = shown
            notes.append(_note_on_ground(shown, "wind's track"))
        for key, given in (("wind", self.wind), ("atmosphere", self.atmosphere)):
            if not isinstance(given, WeatherFile):
                continue
            sounding = given.read(ground_elevation, origin_lat_lon)
            named = [f"{Path(given.file).name}: {note}" for note in given.notes_on(sounding)]
            notes += [note for note in named if note not in notes]  # one file may serve both
            if ground_elevation is None and sounding.ground_elevation_m is not None:
                ground_elevation = sounding.ground_elevation_m
                changes["ground_elevation_m"] = ground_elevation
                notes.append(_note_on_ground(ground_elevation, f"{key} file"))
            start = self.start_altitude(ground_elevation or 0.0)
            if key == "wind":
                levels = sounding.wind(start_altitude_m=start).model_dump()
            else:
                levels = sounding.atmosphere().model_dump()
            levels |= given.model_dump(include=_REPLACING, exclude_none=True)
            changes[key] = levels | given.model_dump(include=_APPLIED)
        if track and isinstance(self.wind, TrackWind):
            air = validated(Weather, {"atmosphere": changes.get("atmosphere", self.atmosphere)})
            track = track._corrected(ground_elevation or 0.0, origin_lat_lon, surface)
            changes["wind"] = self.wind.wind_of(track, ground_elevation or 0.0, air.weather[0])
            notes += [f"{track.name}: {note}" for note in track.notes]
        if not changes:
            return self, notes
        # Defaults stay defaults, so that a result can say what it assumed.
        return validated(type(self), self._given() | changes), notes

    def start_altitude(self, ground_elevation: float) -> float | None:
        """Return the top of a flight that only descends, to check that a forecast reaches it."""
        return None

    @property
    def weather(self) -> tuple[Atmosphere, Wind]:
        """The atmosphere and the wind, once files are read."""
        assert not isinstance(self.atmosphere, WeatherFile)
        assert not isinstance(self.wind, WeatherFile | TrackWind)
        return self.atmosphere, self.wind

    def beyond_the_data(
        self, lowest: float, highest: float, ground_elevation: float = 0.0
    ) -> list[str]:
        """Say where a flight between two altitudes left the weather's data."""
        atmosphere, wind = self.weather
        return beyond_the_data(atmosphere, wind, lowest, highest, ground_elevation)
