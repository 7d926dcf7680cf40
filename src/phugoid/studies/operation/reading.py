"""Reads the files of an operation, each once those before it have said which part is needed."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from phugoid.errors import InputError
from phugoid.files.boundary import read_areas
from phugoid.files.population import read_population
from phugoid.files.routes import read_route
from phugoid.files.weather import read_records
from phugoid.operation import (
    FlyingHours,
    Operation,
    Route,
    SafetyCase,
    Scene,
    Volume,
    bounds_of,
    placed,
)
from phugoid.schema import validated
from phugoid.studies.common.recovery import TerrainFile
from phugoid.studies.operation.schema import (
    OperationScenario,
    PopulationFile,
    RecordsFile,
    RouteFile,
    VolumeFile,
)
from phugoid.world.population import Population

# Rasters are read this far around the flight, in m, or so many times its height if that is more.
_REACH = 10e3
_REACH_IN_HEIGHTS = 50.0
# The wind is read up to so many times the flight's height, for the errors of that.
_HEADROOM = 1.1


@dataclass(frozen=True)
class ReadOperation:
    """A scenario as its result stores it, what it flies, and notes on its files."""

    scenario: OperationScenario
    case: SafetyCase
    notes: list[str]


def read_operation(given: OperationScenario) -> ReadOperation:
    """Read every file. Routes, rasters and records stay in theirs, and are stored by digest."""
    table = given.operation
    parts: dict[str, Any] = {}
    if isinstance(table.route, RouteFile):
        parts["route"] = _route(table.route)
    if isinstance(table.volume, VolumeFile):
        parts["volume"] = _volume(table.volume)
    flight = table.model_copy(update=parts | {"weather": None, "population": None})
    scenario, notes = _with_ground_read(given, flight)

    keys = scenario._descent_keys()
    laid_out = SafetyCase.model_construct(**keys, operation=flight)
    top = Scene(laid_out).top_height
    if isinstance(table.weather, RecordsFile):
        parts["weather"], of_weather = _weather(table.weather, laid_out, top)
        notes += of_weather
    if isinstance(table.population, PopulationFile):
        parts["population"], of_people = _population(table.population, laid_out, top)
        notes += of_people
    case = validated(SafetyCase, keys | {"operation": table._given() | parts})
    return ReadOperation(_as_stored(scenario, case), case, notes)


def _with_ground_read(
    given: OperationScenario, flight: Operation
) -> tuple[OperationScenario, list[str]]:
    """Read the files that any recovery has, around the flight."""
    sited, notes = placed(given.model_copy(update={"operation": flight}))
    terrain = sited.terrain
    if isinstance(terrain, TerrainFile) and sited._roams and not terrain.radius_m:
        bounds = terrain.bounds_m or bounds_of(sited, _REACH)
        terrain = terrain.changed(bounds_m=bounds)
        sited = sited.model_copy(update={"terrain": terrain})
    scenario, of_files = sited.model_copy(update={"operation": given.operation}).with_files_read()
    return scenario, notes + of_files


def _volume(given: VolumeFile) -> Volume:
    polygons, _ = read_areas(given.file, given.name)
    try:
        return Volume(polygons_lon_lat_deg=polygons, **given.model_dump(exclude={"file", "name"}))
    except InputError as error:
        raise InputError(f"operation.volume{str(error).removeprefix('Volume')}") from None


def _population(
    given: PopulationFile, case: SafetyCase, top: float
) -> tuple[Population, list[str]]:
    return read_population(
        **given.model_dump(exclude={"reach_m"}),
        origin_lat_lon_deg=case.origin_lat_lon_deg,
        bounds_m=bounds_of(case, given.reach_m or max(_REACH, _REACH_IN_HEIGHTS * top)),
        elevation_m=case.origin_elevation,
    )


def _route(given: RouteFile) -> Route:
    route = read_route(**given.model_dump(exclude={"home_lat_lon_deg"}))
    if given.home_lat_lon_deg is None:
        return route
    if route.home_lat_lon_deg:
        raise InputError("operation.route.home_lat_lon_deg: the file has its own home. Remove it.")
    return route.changed(home_lat_lon_deg=given.home_lat_lon_deg)


def _weather(given: RecordsFile, case: SafetyCase, top: float) -> tuple[dict[str, Any], list[str]]:
    hours = given.model_dump(include=set(FlyingHours.model_fields))
    options = given.model_dump(exclude={*hours, "kind"}, exclude_none=True)
    if case.origin_lat_lon_deg and given.latitude_deg is None and given.longitude_deg is None:
        options["latitude_deg"], options["longitude_deg"] = case.origin_lat_lon_deg
    if case.terrain or "ground_elevation_m" in case.model_fields_set:
        options["ground_elevation_m"] = case.origin_elevation
    records = read_records(**options, top_m=_HEADROOM * top)
    if given.kind:
        records = records.changed(kind=given.kind)
    return hours | {"records": records}, [f"{Path(given.file).name}: {x}" for x in records.notes]


def _as_stored(scenario: OperationScenario, case: SafetyCase) -> OperationScenario:
    """Write out the zones, and the wind error that the records bring."""
    if weather := case.operation.weather:
        scenario = scenario.with_wind_error_stated(weather.records.table_wind(0))
    limits = scenario.limits
    if limits is None or limits.keep_out is None:
        return scenario
    zones = [zone.read()[0] for zone in limits.keep_out]  # all areas of a file are kept out of
    return scenario.model_copy(update={"limits": limits.model_copy(update={"keep_out": zones})})
