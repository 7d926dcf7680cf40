"""``[vehicle]``, ``[earth]``, ``[start]`` and ``[trim]``, for every study of an aircraft."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from phugoid.aircraft import (
    VEHICLES,
    CoefficientTable,
    MeanAirSetup,
    Vehicle,
    read_term,
)
from phugoid.errors import InputError, unknown_name
from phugoid.schema import FaultyKeyError, File, Positive, Section, plain, validated
from phugoid.studies.common.track import TrackWind
from phugoid.studies.common.weather import AtmosphereFile, Weather, WindFile
from phugoid.world.atmosphere import Atmosphere, StandardAtmosphere
from phugoid.world.wind import CALM, Wind, gusty_part


class _TableFile(Section):
    file: File
    interpolation: Literal["linear", "smooth"] = "linear"


class TableSection(CoefficientTable):
    """A table typed in, or ``{file = "..."}``, which is read at once."""

    @model_validator(mode="before")
    @classmethod
    def _from_its_file(cls, given: Any, info: ValidationInfo) -> Any:
        if isinstance(given, str):
            given = {"file": given}
        if not isinstance(given, Mapping) or "file" not in map(str.lower, given):
            return given
        from phugoid.files.coefficients import read_coefficients  # slow, and seldom needed

        source = validated(_TableFile, given, **(info.context or {}))
        return read_coefficients(source.file, interpolation=source.interpolation).model_dump()


class VehicleSection(Vehicle):
    """A `Vehicle`. It may start ``like`` one that ships, or come from ``daveml`` files."""

    like: str | None = None
    mass_kg: Positive | None = None  # type: ignore[assignment]
    tables: list[TableSection] = Field(default_factory=list, max_length=100)  # type: ignore[assignment]
    daveml: list[File] | None = Field(None, min_length=1, max_length=20)
    daveml_inputs: dict[str, float] | None = None

    @model_validator(mode="before")
    @classmethod
    def _filled_in(cls, given: Any) -> Any:
        if isinstance(given, Vehicle):
            return given.model_dump(exclude_none=True) | {"loads": given.loads}
        if not isinstance(given, Mapping):
            return given
        by_lower_case = {str(key).lower(): value for key, value in given.items()}
        if "like" not in by_lower_case:
            return given
        name = plain(str(by_lower_case["like"]))
        if name not in VEHICLES:
            raise FaultyKeyError("like", str(unknown_name("vehicle", name, VEHICLES)))
        shipped = VEHICLES[name]()
        return _merged(shipped.model_dump(exclude_none=True), given, str.lower)

    @field_validator("daveml", mode="before")
    @classmethod
    def _listed(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.loads is not None:
            raise FaultyKeyError("loads", "a scenario is data. Fly a function with rigid_body.")
        if self.mass_kg is None and self.daveml is None:
            raise FaultyKeyError("mass_kg", "this key is needed. Add it.")
        if self.daveml_inputs and self.daveml is None:
            raise FaultyKeyError("daveml_inputs", "goes with daveml files. Add those.")
        return self

    def built(self) -> Vehicle:
        """Return the vehicle. What is typed replaces what its DAVE-ML files say."""
        given = {k: x for k, x in self if k in Vehicle.model_fields and x is not None}
        if self.daveml is None:
            return Vehicle.model_construct(**given)
        from phugoid.files.daveml import daveml_vehicle  # slow, and seldom needed

        return daveml_vehicle(self.daveml, inputs=self.daveml_inputs, changes=given)


def _merged(
    base: Mapping[str, Any], given: Mapping[str, Any], meaning: Callable[[str], Hashable]
) -> dict[str, Any]:
    """Lay one table over another. Keys with the same ``meaning`` are one key."""
    merged = dict(base)
    base_keys = {meaning(key): key for key in base}
    for key, value in given.items():
        base_key = base_keys.pop(meaning(str(key)), None)
        replaced = None if base_key is None else merged.pop(base_key)
        if isinstance(replaced, Mapping) and isinstance(value, Mapping):
            inner_meaning = read_term if key.lower() == "coefficients" else str.lower
            value = _merged(replaced, value, inner_meaning)
        merged[key] = value
    return merged


class AircraftSections(Weather, MeanAirSetup):
    """Inherit from this beside `Scenario`. Call `with_files_read` before `aircraft`."""

    atmosphere: Atmosphere | AtmosphereFile = StandardAtmosphere()  # type: ignore[assignment]
    wind: Wind | WindFile | TrackWind = CALM  # type: ignore[assignment]
    vehicle: VehicleSection

    def _built_vehicle(self) -> Vehicle:
        return self.vehicle.built()

    def start_altitude(self, ground_elevation: float) -> float:
        return self.altitude

    def with_files_read(self) -> tuple[Self, list[str]]:
        """Return the scenario with its weather in place of files, and notes on what was dropped."""
        origin = None
        if self.start.model_fields_set & {"latitude_deg", "longitude_deg"}:
            origin = [self.start.latitude_deg, self.start.longitude_deg]
        ground_elevation = None
        if "ground_elevation_m" in self.model_fields_set:
            ground_elevation = self.ground_elevation_m
        return self.with_weather_read(ground_elevation, origin)


class SteadyAirSections(AircraftSections):
    """For a study that has no use for a gust speed: one that is typed is refused."""

    def with_weather_read(
        self,
        ground_elevation: float | None = 0.0,
        origin_lat_lon: Sequence[float] | None = None,
        surface: Callable[[float, float], Any] | None = None,
    ) -> tuple[Self, list[str]]:
        """As for `Weather`, but take only the mean wind from a file."""
        if getattr(self.wind, "gust_m_s", None) is not None:
            raise InputError(
                "wind.gust_m_s: this study is for steady air. Remove it, or fly the turbulence "
                'with study = "flight".'
            )
        scenario, notes = super().with_weather_read(ground_elevation, origin_lat_lon, surface)
        if gusty := gusty_part(scenario.weather[1]):
            mean = gusty.model_copy(update={"gust_m_s": None})
            scenario = scenario.model_copy(update={"wind": mean})
        return scenario, notes
