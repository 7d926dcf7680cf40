"""A recovery scenario, which a design is too: its keys, and its findings."""

import functools
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from phugoid.dispersion import Replay
from phugoid.display import Report, summary_lines
from phugoid.recovery import (
    Assessment,
    Descent,
    DescentAlone,
    RecoverySystem,
    Start,
    assess_recovery,
    believing,
    check_limits_apply,
)
from phugoid.report.recovery import recovery_report
from phugoid.report.track import track_exports
from phugoid.schema import File, NamedFile, Positive, Section, validated
from phugoid.studies.common.dispersion import execution_of, exports_of
from phugoid.studies.common.landing import LandingQuestions
from phugoid.studies.common.track import TrackFile
from phugoid.studies.common.weather import Weather
from phugoid.studies.study import Context, Findings
from phugoid.world.ground import Terrain
from phugoid.world.wind import MOST_GUSTS, Gust, Turbulence, turbulence_in

# A larger grid stays in its file: written out, it would swamp the result.
_MOST_INLINED_POINTS = 40_000


class TerrainFile(Section):
    """A grid on disk. The other keys are the options of `read_terrain`."""

    file: File
    crs: str | None = None
    coordinates: Literal["metres", "degrees"] | None = None
    radius_m: Positive | None = None
    bounds_m: list[float] | None = Field(None, min_length=4, max_length=4)
    elevation_unit: str | None = None
    no_data_elevation_m: float | None = None

    def read(self, origin: list[float] | None) -> tuple[Terrain, list[str]]:
        """Return the grid around an origin in degrees, and notes on what was dropped."""
        assert isinstance(self.file, NamedFile)
        place = tuple(origin) if origin else None
        options = self.model_dump() | {"bounds_m": tuple(self.bounds_m or ()) or None}
        return _read_once(self.file.sha256, origin_lat_lon_deg=place, **options)


@functools.lru_cache(maxsize=1)
def _read_once(sha256: str | None, **options: Any) -> tuple[Terrain, list[str]]:
    """A large grid is needed twice: for the ground's elevation, and for the descent."""
    from phugoid.files.terrain import read_terrain

    return read_terrain(**options)


class RecoveryScenario(Weather, Start, RecoverySystem, LandingQuestions):
    """The keys of a `Descent`, with files, limits and a dispersion."""

    terrain: Terrain | TerrainFile | None = None  # type: ignore[assignment]
    track: TrackFile | None = None
    turbulence: Turbulence | bool | None = None
    gusts: list[Gust] = Field([], max_length=MOST_GUSTS)

    @model_validator(mode="after")
    def _limits_apply(self) -> Self:
        check_limits_apply(self.limits, self)
        return self

    def _as_document(self) -> dict[str, Any]:
        document = super()._as_document()
        if "glide_ratio" in self.model_fields_set:
            document.setdefault("glide_ratio", 0.0)  # which is kept as None
        return document

    def with_files_read(self) -> tuple[Self, list[str]]:
        """Return the scenario with the content of its files, and notes on what was dropped."""
        terrain, terrain_notes = self._terrain()
        surface = terrain.table() if terrain else None
        ground = None
        if surface:
            ground = float(surface(0.0, 0.0))
        elif "ground_elevation_m" in self.model_fields_set:
            ground = self.ground_elevation_m
        scenario, weather_notes = self.with_weather_read(ground, self.origin_lat_lon_deg, surface)
        if terrain and len(terrain.east_m) * len(terrain.north_m) <= _MOST_INLINED_POINTS:
            scenario = scenario.model_copy(update={"terrain": terrain})
        scenario = scenario.with_wind_error_stated(scenario.wind)
        scenario, boundary_notes = scenario.with_boundary_read()
        return scenario, terrain_notes + weather_notes + boundary_notes

    def _terrain(self) -> tuple[Terrain | None, list[str]]:
        if isinstance(self.terrain, TerrainFile):
            return self.terrain.read(self.origin_lat_lon_deg)
        return self.terrain, []

    def start_altitude(self, ground_elevation: float) -> float:
        if self.position_enu_m:
            return self.position_enu_m[2]
        return ground_elevation + (self.height_agl_m or 0.0)

    def descent(self) -> Descent:
        """Return what is to be flown, once files are read."""
        return validated(Descent, self._descent_keys())

    def _descent_keys(self) -> dict[str, Any]:
        # Only what was given, since the headlines name the defaults that flatter a landing.
        keys = self.model_fields_set & Descent.model_fields.keys()
        return {key: getattr(self, key) for key in keys} | {"terrain": self._terrain()[0]}


def recovery_findings(scenario: RecoveryScenario, context: Context) -> Findings:
    """Assess a scenario whose files are read."""
    track = scenario.track.read() if scenario.track else None
    with execution_of(scenario, scenario.dispersion, context) as execution:
        nominal = DescentAlone(scenario.descent())
        assessment = assess_recovery(
            nominal, scenario.limits, scenario.dispersion, execution, track
        )
    landing = assessment.landing
    values = dict(assessment.values)
    details = {"assessment": assessment, "descent": landing.descent, "landing": landing}
    details["run"] = landing.run
    if assessment.scatter:
        values["dispersion"] = assessment.scatter.values
        details |= assessment.scatter.details
    return Findings(
        values,
        report=functools.partial(_report, scenario, assessment),
        summary=summary_lines(assessment.headlines),
        warnings=assessment.warnings,
        no_answer=assessment.no_answer,
        scenario=scenario,
        details=details,
    )


def _as_a_sample_flies(scenario: RecoveryScenario, assessment: Assessment) -> RecoveryScenario:
    """For a replay, state the defaults that follow the nominal flight and not the sample."""
    if not isinstance(assessment.scatter, Replay):
        return scenario
    case = assessment.scatter.planned.variants[assessment.scatter.case]
    stated: dict[str, Any] = {}
    if turbulence := turbulence_in(case.wind, case.turbulence):
        stated["turbulence"] = turbulence.changed(modes=turbulence._modes_for(case.start_height))
    if case.steering:
        stated["steering"] = believing(case, assessment.landing.descent.wind).steering
    return scenario.model_copy(update=stated)


def _report(scenario: RecoveryScenario, assessment: Assessment) -> Report:
    exported = _as_a_sample_flies(scenario, assessment)
    exports = exports_of(exported, scenario.dispersion, assessment.scatter)
    if assessment.track:
        exports |= track_exports(assessment.landing, assessment.track, scenario.title)
    return recovery_report(assessment, exports)
