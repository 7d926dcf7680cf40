"""`AircraftSetup`: a vehicle with its equations of motion, its Earth, its start and its weather."""

from collections.abc import Iterable
from typing import Literal, Self

from pydantic import Field, model_validator

from phugoid.aircraft.model import Aircraft
from phugoid.aircraft.point import point_mass
from phugoid.aircraft.point_forces import Steering
from phugoid.aircraft.rigid import rigid_body
from phugoid.aircraft.start import Start
from phugoid.aircraft.steady import Steady
from phugoid.aircraft.vehicle import Vehicle
from phugoid.errors import InputError
from phugoid.schema import FaultyKeyError, Section
from phugoid.world.atmosphere import Atmosphere, StandardAtmosphere
from phugoid.world.earth import Earth
from phugoid.world.wind import CALM, MOST_GUSTS, BaseWind, Gust, Turbulence, Wind, WindSum

_MOTION_KEYS = ("velocity_ned_m_s", "airspeed_m_s", "attitude_deg", "body_rates_deg_s")


class MeanAirSetup(Section):
    """An aircraft in the mean wind, under the keys of a scenario: for studies of steady air."""

    atmosphere: Atmosphere = StandardAtmosphere()
    wind: Wind | WindSum = CALM
    motion: Literal["rigid_body", "point_mass", "vertical_plane"] = "rigid_body"
    steering: Steering | None = None
    small_angles: bool | None = None
    vehicle: Vehicle
    earth: Earth | None = None
    ground_elevation_m: float = 0.0
    start: Start = Start()
    trim: Steady | None = None

    @model_validator(mode="after")
    def _one_start(self) -> Self:
        for key in ("steering", "small_angles"):
            if self.motion == "rigid_body" and getattr(self, key) is not None:
                raise FaultyKeyError(key, 'is for a point mass. Add motion = "point_mass".')
        if self.trim is not None:
            for key in _MOTION_KEYS:
                if getattr(self.start, key) is not None:
                    raise InputError(f"start.{key} is found by [trim]. Remove one of the two.")
            if self.trim.altitude_m is not None and self.start.altitude_m is not None:
                raise InputError("altitude_m is in both [start] and [trim]. Keep one.")
        return self

    @property
    def altitude(self) -> float:
        """Where the aircraft starts, in m, whichever of ``start`` and ``trim`` says so."""
        of_the_trim = None if self.trim is None else self.trim.altitude_m
        return self.start.altitude_m or of_the_trim or 0.0

    def _built_vehicle(self) -> Vehicle:
        return self.vehicle

    def _flown_turbulence(self) -> Turbulence | bool | None:
        return False

    def _flown_gusts(self) -> list[Gust]:
        return []

    def _flown_wind(self, varied: Iterable[str]) -> BaseWind | None:
        paths = [path.lower() for path in varied]
        if "wind.up_m_s" in paths:
            return self.wind._with_updraught()
        is_varied = any(path.startswith("wind.") for path in paths)
        is_still = self.wind.model_dump() == CALM.model_dump() and not is_varied
        return None if is_still else self.wind

    def aircraft(self, *, varied: Iterable[str] = ()) -> Aircraft:
        """Build the model.

        Parameters
        ----------
        varied
            The paths that runs will set. Calm or level air has no parameters unless they are here.

        Returns
        -------
        Aircraft
            Before any trim, control law or failure.
        """
        wind = self._flown_wind(varied)
        start = self.start.model_copy(update={"altitude_m": self.altitude})
        if self.motion == "rigid_body":
            return rigid_body(
                self._built_vehicle(),
                start=start,
                earth=self.earth,
                atmosphere=self.atmosphere,
                wind=wind,
                turbulence=self._flown_turbulence(),
                gusts=self._flown_gusts(),
                ground_elevation_m=self.ground_elevation_m,
            )
        return point_mass(
            self._built_vehicle(),
            form="cartesian" if self.motion == "point_mass" else "vertical_plane",
            steering=self.steering,
            small_angles=bool(self.small_angles),
            start=start,
            earth=self.earth,
            atmosphere=self.atmosphere,
            wind=wind,
            turbulence=self._flown_turbulence(),
            gusts=self._flown_gusts(),
            ground_elevation_m=self.ground_elevation_m,
        )


class AircraftSetup(MeanAirSetup):
    """All that the model of an aircraft is built from, under the keys of a scenario."""

    turbulence: Turbulence | bool | None = None
    gusts: list[Gust] = Field([], max_length=MOST_GUSTS)

    def _flown_turbulence(self) -> Turbulence | bool | None:
        return self.turbulence

    def _flown_gusts(self) -> list[Gust]:
        return self.gusts


def vehicle_notes(model: Aircraft) -> list[str]:
    """Name fuel that is not burnt, and what of DAVE-ML files is not chosen or not read."""
    notes = []
    engine = model.vehicle.engine
    if model.form == "rigid_body" and engine is not None and engine.fuel_consumption_kg_N_s:
        notes.append('A rigid body keeps its mass. To burn fuel, use motion = "point_mass".')
    loads = model.vehicle.loads  # in a scenario, either None or those of DAVE-ML files
    for name, variable in getattr(loads, "defaults", {}).items():
        notes.append(
            f"The DAVE-ML input {name!r} keeps its default, {variable.default:g} {variable.unit}. "
            "Set it in vehicle.daveml_inputs."
        )
    unused = getattr(loads, "unused", [])
    if unused:
        notes.append(f"These DAVE-ML outputs are not read: {', '.join(unused):.300}.")
    return notes
