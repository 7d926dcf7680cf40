"""The keys of a recovery scenario: those of a `Descent`, with files, limits and a dispersion."""

import functools
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import model_validator

from phugoid.recovery import Descent, RecoverySystem, Start
from phugoid.schema import FaultyKeyError, File, Positive, Section, validated
from phugoid.studies.common.weather import Weather
from phugoid.studies.dispersion import DispersionSection
from phugoid.studies.recovery.limits import Limits
from phugoid.studies.study import Scenario
from phugoid.world.ground import Terrain

# A larger grid stays in its file: written out, it would swamp the result.
_MOST_INLINED_POINTS = 40_000


class TerrainFile(Section):
    """A grid on disk. The other keys are the options of `read_terrain`."""

    file: File
    coordinates: Literal["metres", "degrees"] | None = None
    radius_m: Positive | None = None
    elevation_unit: str | None = None
    no_data_elevation_m: float | None = None

    def read(self, origin: list[float] | None) -> tuple[Terrain, list[str]]:
        file = Path(self.file)
        version = file.stat().st_mtime_ns if file.exists() else 0
        return _read(
            version, origin_lat_lon_deg=tuple(origin) if origin else None, **self.model_dump()
        )


@functools.lru_cache(maxsize=1)
def _read(version: int, **options: Any) -> tuple[Terrain, list[str]]:
    from phugoid.files.terrain import read_terrain

    return read_terrain(**options)


class _Questions(Scenario):
    limits: Limits | None = None
    dispersion: DispersionSection | None = None


class RecoveryScenario(Weather, Start, RecoverySystem, _Questions):
    """One descent, and what is asked of it."""

    terrain: Terrain | TerrainFile | None = None  # type: ignore[assignment]

    @model_validator(mode="after")
    def _limits_have_subjects(self) -> Self:
        for key, needed in (("contact_load_factor", "contact"), ("height_lost_m", "canopies")):
            if getattr(self.limits, key, None) and not getattr(self, needed):
                raise FaultyKeyError(f"limits.{key}", f"needs {needed}. Add it, or drop the limit.")
        return self

    def with_files_read(self) -> tuple[Self, list[str]]:
        """Return the scenario with the content of its files, and notes on what was dropped."""
        terrain, notes = self._terrain()
        ground = self.ground_elevation_m if "ground_elevation_m" in self.model_fields_set else None
        if terrain:
            ground = float(terrain.table()(0.0, 0.0))
        scenario, more = self.with_weather_read(ground, self.origin_lat_lon_deg)
        if terrain and len(terrain.east_m) * len(terrain.north_m) <= _MOST_INLINED_POINTS:
            inlined = scenario.model_dump(exclude_none=True) | {"terrain": terrain.model_dump()}
            scenario = validated(type(self), inlined)
        if scenario.limits and scenario.limits.boundary:
            boundary = {"boundary": scenario.limits.boundary.inlined()}
            scenario = scenario.model_copy(
                update={"limits": scenario.limits.model_copy(update=boundary)}
            )
        return scenario, notes + more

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
        keys = Descent.model_fields.keys() - {"terrain"}
        given = self.model_dump(include=keys, exclude_none=True)
        return Descent(**given, terrain=self._terrain()[0])
