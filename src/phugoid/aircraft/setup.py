"""`AircraftSetup`: a vehicle with its equations of motion, its Earth, its start and its weather."""

from typing import Literal, Self

from pydantic import model_validator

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
from phugoid.world.wind import CALM, Wind, WindSum

_MOTION_KEYS = ("velocity_ned_m_s", "airspeed_m_s", "attitude_deg", "body_rates_deg_s")


class AircraftSetup(Section):
    """All that the model of an aircraft is built from, under the keys of a scenario."""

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

    def aircraft(self, *, windy: bool = False) -> Aircraft:
        """Build the model.

        Parameters
        ----------
        windy
            Give calm air its parameters too, so that runs can set a wind.

        Returns
        -------
        Aircraft
            Before any trim, control law or failure.
        """
        is_still = self.wind.model_dump() == CALM.model_dump() and not windy
        wind = None if is_still else self.wind
        start = self.start.model_copy(update={"altitude_m": self.altitude})
        if self.motion == "rigid_body":
            return rigid_body(
                self._built_vehicle(),
                start=start,
                earth=self.earth,
                atmosphere=self.atmosphere,
                wind=wind,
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
            ground_elevation_m=self.ground_elevation_m,
        )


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
