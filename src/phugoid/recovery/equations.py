"""The descent as a `Model`: a point mass in a flat east-north-up frame.

With v the velocity over the ground, va that through the air, A the sum of the drag areas and M the
apparent mass:  (m + M) dv/dt = m g − (ρ |va| A / 2 + dM/dt) va.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeVar

from phugoid.errors import InputError
from phugoid.math import Value, array, concatenate, cos, dot, is_symbolic, norm, radians, sin, where
from phugoid.model import Model
from phugoid.recovery.canopy import AtAltitude, Canopy, TimedExtraction
from phugoid.recovery.sequence import Motion, Rig, is_zero
from phugoid.recovery.vehicle import START_FORMS
from phugoid.schema import Section
from phugoid.world.atmosphere import STANDARD_GRAVITY

if TYPE_CHECKING:
    from phugoid.recovery.descent import Descent

_Described = TypeVar("_Described", bound=Section)

# At these values a number saves an event or a costly term, so it is built in unless it is varied.
_PLAIN = {
    "lag_s": 0.0,
    "exponent": 2.0,
    "apparent_mass_coefficient": 0.0,
    "ground_slope": [0.0, 0.0],
}
_VECTORS = ("position_enu_m", "velocity_enu_m_s", "ground_slope")
_NO_PARAMETERS = ("time_limit_s", "overshoot_factor")


class _Parameters:
    """Declares the numbers of descriptions as parameters, named by their paths in a scenario."""

    def __init__(self, model: Model, varied: Iterable[str]) -> None:
        self._model = model
        self._varied = {
            path.lower().rpartition("[")[0] if path.endswith("]") else path.lower()
            for path in varied
        }

    def of(self, described: _Described, path: str, *fixed: str) -> _Described:
        plain = _PLAIN | ({"time_s": 0.0} if isinstance(described, TimedExtraction) else {})
        built_in = [
            key
            for key, value in described
            if key in plain
            and value == plain[key]
            and f"{path}.{key}".lstrip(".").lower() not in self._varied
        ]
        return described.declared(
            self._model, path, vectors=_VECTORS, fixed=[*built_in, *fixed, *_NO_PARAMETERS]
        )

    def of_canopy(self, canopy: Canopy) -> Canopy:
        path = f"canopies.{canopy.name}"
        parts: dict[str, Any] = {
            key: self.of(part, f"{path}.{key}") for key, part in canopy if isinstance(part, Section)
        }
        parts["stages"] = [self.of(x, f"{path}.stages[{k}]") for k, x in enumerate(canopy.stages)]
        declared = self.of(canopy, path).model_copy(update=parts)
        if is_symbolic(declared.apparent_mass_coefficient) and canopy.inflation.law == "moiseev":
            raise InputError(f"{path}: the law moiseev takes no apparent mass. Use another law.")
        return declared

    def of_descent(self, descent: Descent) -> Descent:
        zeros = {
            key: getattr(descent, key) or 0.0
            for vector, keys in START_FORMS.items()
            for key in keys
            if getattr(descent, vector) is None
        }
        unused = ("ground_elevation_m", "ground_slope") if descent.terrain else ()
        declared = self.of(descent.model_copy(update=zeros), "", *unused)
        parts = {
            "canopies": [self.of_canopy(canopy) for canopy in descent.canopies],
            "contact": descent.contact and self.of(descent.contact, "contact"),
        }
        return declared.model_copy(update=parts)


def descent_model(descent: Descent, varied: Iterable[str], error_heights: Value) -> Model:
    """See `Descent.model`."""
    model = Model("descent")
    given = _Parameters(model, varied).of_descent(descent)
    motion = _motion(model, given, error_heights)
    rigs = {canopy.name: Rig(model, canopy, motion) for canopy in given.canopies}
    for rig in rigs.values():
        rig.add_events(rigs)
    model.event("touchdown", motion.height, direction="falling", then="stop")

    area = given.body_cds_m2 + sum(rig.area for rig in rigs.values())
    apparent_mass = sum(rig.apparent_mass for rig in rigs.values())
    mass_rate = sum(rig.mass_rate for rig in rigs.values())
    gravity = array([0.0, 0.0, -given.gravity_m_s2])
    if is_zero(apparent_mass):
        slowing = motion.density * motion.airspeed * area * (0.5 / given.mass_kg)
        acceleration, felt = gravity - slowing * motion.air_velocity, slowing * motion.airspeed
    else:
        resistance = 0.5 * motion.density * motion.airspeed * area + mass_rate
        force = given.mass_kg * gravity - resistance * motion.air_velocity
        acceleration = force * (1 / (given.mass_kg + apparent_mass))
        felt = norm(acceleration - gravity)
    rates = {"position": motion.velocity, "velocity": acceleration}
    if motion.path is not None:
        rates["path"] = motion.airspeed
    model.phase("flight", rates | {k: x for rig in rigs.values() for k, x in rig.rates.items()})

    model.output("height", motion.height, unit="m")
    model.output("airspeed", motion.airspeed, unit="m/s")
    model.output("load_factor", felt * (1 / STANDARD_GRAVITY))
    for rig in rigs.values():
        _add_loads(model, rig, acceleration)
    return model


def _motion(model: Model, given: Descent, error_heights: Value) -> Motion:
    """Declare the states, at their starting values, and the air around the vehicle."""
    surface, air = given.surface(model), given.atmosphere.declare(model)
    wind_at = given.wind.declare(model)
    elevation: Value = given.ground_elevation_m
    if given.terrain:
        elevation = model.parameter("terrain.origin_elevation", given.origin_elevation)

    start: Value = given.position_enu_m
    if start is None:
        altitude = surface(given.east_m, given.north_m) + given.height_agl_m
        start = array([given.east_m, given.north_m, altitude])
    position = model.state("position", start, unit="m")
    # The starting values below share these look-ups with the flight, which then has fewer to keep.
    height = position[2] - surface(position[0], position[1])
    wind = concatenate([wind_at(position[2], elevation, height), 0.0])
    start_velocity: Value = given.velocity_enu_m_s
    if start_velocity is None:
        heading, climb = radians(given.heading_deg), radians(given.climb_deg)
        direction = array([cos(climb) * sin(heading), cos(climb) * cos(heading), sin(climb)])
        start_velocity = given.airspeed_m_s * direction + wind
    start_height = height if given.height_agl_m is None else given.height_agl_m
    model.mode("start", [position[0], position[1], start_height], unit="m")
    velocity = model.state("velocity", start_velocity, unit="m/s")

    air_velocity, density = velocity - wind, air(position[2]).density
    laws = {part.law for x in given.canopies for part in (x.extraction, x.inflation)}
    falling = None
    if any(isinstance(x, AtAltitude) for c in given.canopies for x in (c.trigger, c.cut_away)):
        falling = model.mode("falling") > 0
        reset = {"falling": 1.0}
        model.event(
            "apogee", velocity[2], direction="falling", reset=reset, once=True, at_start=True
        )
    return Motion(
        altitude=position[2],
        height=height,
        velocity=velocity,
        air_velocity=air_velocity,
        airspeed=norm(air_velocity),
        density=density,
        pressure=0.5 * density * dot(air_velocity, air_velocity),
        mass=given.mass_kg,
        path=model.state("path", unit="m") if laws & {"distance", "fill_distance"} else None,
        falling=falling,
    )


def _add_loads(model: Model, rig: Rig, acceleration: Value) -> None:
    canopy, motion = rig.canopy, rig.motion
    load = motion.pressure * rig.area
    if not is_zero(rig.apparent_mass):
        resistance = 0.5 * motion.density * motion.airspeed * rig.area + rig.mass_rate
        load = norm(resistance * motion.air_velocity + rig.apparent_mass * acceleration)
    model.output(f"{canopy.name}.open_fraction", rig.area / canopy.cds_m2)
    model.output(f"{canopy.name}.load", load, unit="N")
    if rig.stage is not None:
        for number, name in enumerate(canopy.load_names(), start=1):
            model.output(f"{name}.load", where(rig.stage == number, load, 0.0), unit="N")
