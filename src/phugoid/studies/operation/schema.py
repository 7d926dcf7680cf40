"""The keys of a recovery scenario with an ``[operation]``, whose parts may be in files."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from phugoid.operation import (
    MOST_ZONES,
    FlyingHours,
    FlyingWeather,
    Operation,
    OperationLimits,
    Route,
    StartOfAnOperation,
    Volume,
)
from phugoid.schema import FaultyKeyError, File, Positive, Section, Vector2, validated
from phugoid.studies.common.landing import BoundaryTable, LandingDispersionTable
from phugoid.studies.common.recovery import RecoveryScenario
from phugoid.world.population import Population
from phugoid.world.wind import WindKind


class RouteFile(Section):
    """A plan or a drawn line on disk. The other keys are the options of `read_route`."""

    file: File
    name: str | None = None
    ele_is_altitude: bool = False
    home_lat_lon_deg: Vector2 | None = None  # for a file that has no take-off point


class VolumeFile(Section):
    """An area in a GeoJSON or KML file, with ``name`` in that, and the heights of a `Volume`."""

    file: File
    name: str | Annotated[list[str], Field(min_length=1)] | None = None
    ceiling_agl_m: float
    floor_agl_m: float | None = None


class PopulationFile(Section):
    """A raster on disk, of which ``reach_m`` around the flight is read; see `read_population`."""

    file: File
    unit: Literal["per_cell", "per_km2"] | None = None  # the reader says why it is needed
    crs: str | None = None
    reach_m: Positive | None = None


class RecordsFile(FlyingHours):
    """Many days of weather on disk. The other keys are the options of `read_records`."""

    file: File
    kind: WindKind | None = None
    latitude_deg: float | None = None
    longitude_deg: float | None = None
    max_distance_m: Positive | None = None
    station: str | None = None
    datum: Literal["agl", "msl"] | None = None
    direction: Literal["from", "towards"] | None = None
    units: dict[str, str] | None = None


class OperationTable(Operation):
    """An operation whose route, volume, population and weather may be in files."""

    route: Route | RouteFile | None = None  # type: ignore[assignment]
    volume: Volume | VolumeFile | None = None  # type: ignore[assignment]
    population: Population | PopulationFile | None = None  # type: ignore[assignment]
    weather: RecordsFile | FlyingWeather | None = None  # type: ignore[assignment]

    @model_validator(mode="before")
    @classmethod
    def _names_alone(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        in_files = ("route", "volume", "population", "weather")
        return {
            key: {"file": x} if isinstance(x, str) and str(key).lower() in in_files else x
            for key, x in given.items()
        }


class OperationLimitsTable(OperationLimits):
    """Limits whose areas may be in files."""

    boundary: Literal["geofence"] | BoundaryTable | None = Field(None, union_mode="left_to_right")
    keep_out: list[BoundaryTable] | None = Field(None, min_length=1, max_length=MOST_ZONES)  # type: ignore[assignment]


class OperationScenario(RecoveryScenario, StartOfAnOperation):
    """The keys of a `SafetyCase`, with files, limits and a dispersion."""

    operation: OperationTable
    limits: OperationLimitsTable | None = None  # type: ignore[assignment]
    dispersion: LandingDispersionTable = validated(LandingDispersionTable, {})

    @model_validator(mode="after")
    def _has_no_track(self) -> Self:
        if self.track:
            raise FaultyKeyError("track", "is one descent, and an operation has many. Keep one.")
        return self

    def start_altitude(self, ground_elevation: float) -> float | None:  # type: ignore[override]
        return None if self._roams else super().start_altitude(ground_elevation)
