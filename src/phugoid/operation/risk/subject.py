"""`FailureSubject`: one sample is one failure, from its day and its place to the harm it does."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from phugoid.dispersion import (
    Flag,
    Input,
    Mask,
    Outcomes,
    Requirement,
    Samples,
    block_size,
    completing,
)
from phugoid.engine import Run
from phugoid.math import FloatArray
from phugoid.operation.risk.fly_on import FlyingOn, Terminated
from phugoid.operation.risk.limits import LANDING
from phugoid.operation.risk.scene import Scene
from phugoid.operation.risk.setup import AtTheFailure, GlidePath
from phugoid.operation.risk.starts import HEADING, Moments
from phugoid.operation.risk.timetable import LEAST_HEADWAY, headway_in, lap_factor
from phugoid.recovery import START_FORMS, Descent, DescentSubject, Flights
from phugoid.world.geodesy import bearing
from phugoid.world.population import M2_PER_KM2
from phugoid.world.wind import TableWind

PREFIX = "operation."
ERROR_SCORES = {
    "operation.across_score": "track_sd_m",
    "operation.along_score": "track_sd_m",
    "operation.height_score": "height_sd_m",
}
"""The errors of the vehicle's place, in standard deviations, each with the key that scales it."""
BEYOND = "operation.beyond_m"
TIME_FACTOR = "operation.time_factor"
"""The time that a sample's true wind makes the vehicle spend at its place, over that planned."""

_START_KEYS = tuple(key for vector, keys in START_FORMS.items() for key in (vector, *keys))
_DRAWABLE = ("speed_m_s", "track_sd_m", "height_sd_m", "fly_on_s", "turn_deg")
_TEMPERATURE = "atmosphere.temperature_offset_K"
_MET_THE_GROUND = Flag(
    "operation.ground", "the vehicle flew into the ground before its flight was terminated"
)


class KeysOfACase(AtTheFailure):
    flies_away: bool = False  # from a hover too, as in a case that sets a speed


class FailureCase(Descent):
    """A descent from the nominal failure, with the keys of its operation that a case may set."""

    operation: KeysOfACase
    roams: bool
    digest: str  # of the rest of the operation, for checkpoints

    @property
    def _roams(self) -> bool:
        return self.roams


class FailureStarts:
    """Turns what is drawn for an operation into the samples of one case's descent.

    Attributes
    ----------
    inputs
        The operation's own numbers that samples may set.
    descent
        What the case flies, from where its nominal flight is terminated.
    """

    def __init__(self, scene: Scene, case: FailureCase, nominal_wind: object) -> None:
        self._scene = scene
        self._keys = keys = case.operation
        self.inputs = dict(scene.inputs)
        self.descent = case
        # A case that sets a wind of its own flies in that.
        wind = case.wind.without_error()
        levels = [getattr(each, "east_m_s", None) for each in (wind, nominal_wind)]
        self._recorded = wind if isinstance(wind, TableWind) and levels[0] == levels[1] else None
        self._offset = getattr(case.atmosphere, "temperature_offset_K", None)
        if scene.starts is None:
            return
        self.inputs |= dict.fromkeys(ERROR_SCORES, Input(0.0))
        for key in _DRAWABLE:
            if (value := getattr(keys, key)) is not None:
                self.inputs[PREFIX + key] = Input(value, *keys.bounds(key))
        for key, value in keys.glide or ():
            self.inputs[f"{PREFIX}glide.{key}"] = Input(value, *GlidePath.bounds(key))
        self._flying_on = FlyingOn(case)
        start = self._start({}, {}, self._completed({}, 1))[0]
        numbers = dict.fromkeys(_START_KEYS) | {key: x[0].tolist() for key, x in start.items()}
        self.descent = case.model_copy(update=numbers)

    def is_set_here(self, path: str) -> bool:
        """Say whether an input of the descent follows from the operation."""
        if self._scene.days and self._recorded and path in self._recorded.level_inputs():
            return True
        key = path.partition("[")[0]
        is_start = key in _START_KEYS or (key == "glide_ratio" and bool(self._keys.glide))
        return is_start and self._scene.starts is not None

    def _completed(self, samples: Samples, count: int) -> dict[str, FloatArray]:
        nominal = {path: np.full(count, each.nominal) for path, each in self.inputs.items()}
        return {path: samples.get(path, values) for path, values in nominal.items()}

    def __call__(self, samples: Samples) -> tuple[Samples, dict[str, FloatArray], Mask]:
        """Return the descent's samples, results on each failure, and which met the ground."""
        count = block_size(samples)
        drawn = self._completed(samples, count)
        flown = {path: x for path, x in samples.items() if not path.startswith(PREFIX)}
        facts: dict[str, FloatArray] = {}
        days = self._scene.days
        if days:
            record = self._scene.records_of(drawn, count)
            facts["record"] = record.astype(float)
            if self._recorded:
                flown |= days.samples(record, self._recorded)
            if days.temperature_offset is not None and self._offset is not None:
                given = flown.get(_TEMPERATURE, self._offset)
                flown[_TEMPERATURE] = given + days.temperature_offset[record]
        if self._scene.starts is None:
            return flown, facts, np.zeros(count, bool)
        start, met_the_ground = self._start(flown, facts, drawn)
        return flown | start, facts, met_the_ground

    def _start(
        self, flown: Samples, facts: dict[str, FloatArray], drawn: Samples
    ) -> tuple[dict[str, FloatArray], Mask]:
        starts = self._scene.starts
        assert starts
        planned = starts.at(drawn, self._scene.records_of(drawn, block_size(drawn)))
        moments = _astray(planned, drawn)
        moments = _at_its_own_speed(moments, drawn, self._scene.setup.operation.speed_m_s)
        if self._keys.flies_away:
            moments = _out_of_the_hover(moments, drawn)
        place = {"east_m": moments.east, "north_m": moments.north, "height_m": moments.height}
        facts |= planned.facts | place
        end = self._flying_on(moments, drawn["operation.fly_on_s"], flown)
        facts["speed_at_failure_m_s"] = moments.speed
        facts["wind_m_s"] = np.hypot(*end.wind.T[:2])
        if starts.time_feels_wind:
            facts["time_factor"] = _time_factor(planned, end.wind)
        start = {"east_m": end.east, "north_m": end.north, "height_agl_m": end.height}
        # A search for rare flights goes further out than a descent may start.
        start = {key: x.clip(*Descent.bounds(key)) for key, x in start.items()}
        motion = _gliding(end, moments, drawn) if self._keys.glide else {}
        return start | (motion or {"velocity_enu_m_s": end.velocity}), end.met_the_ground


def _time_factor(planned: Moments, wind: FloatArray) -> FloatArray:
    true = headway_in(list(wind.T[:2]), planned.direction, planned.speed)
    true = np.maximum(true, LEAST_HEADWAY * planned.speed)
    factor = np.divide(planned.headway, true, out=np.ones(len(true)), where=planned.headway > 0)
    timed = planned.is_timed & (planned.headway > 0)
    factor[timed] /= lap_factor(np.hypot(*wind[timed, :2].T) / planned.speed[timed])
    return factor


def _at_its_own_speed(moments: Moments, drawn: Samples, planned: float | None) -> Moments:
    own = drawn.get("operation.speed_m_s")
    if own is None:
        return moments
    return moments._replace(speed=moments.speed * (own / planned) if planned else own)


def _out_of_the_hover(moments: Moments, drawn: Samples) -> Moments:
    """Send a vehicle that hovers off at the case's speed, on the heading drawn."""
    hovers = np.linalg.norm(moments.direction, axis=1) == 0
    heading = np.radians(drawn[HEADING])
    away = np.column_stack([np.sin(heading), np.cos(heading), 0 * heading])
    return moments._replace(
        direction=np.where(hovers[:, None], away, moments.direction),
        speed=np.where(hovers, drawn["operation.speed_m_s"], moments.speed),
    )


def _astray(planned: Moments, drawn: Samples) -> Moments:
    """Add the errors of the place, and the turn."""
    east, north, up = planned.direction.T
    level = np.hypot(east, north)
    has_track = level > 0
    forward_east = np.divide(east, level, out=np.zeros_like(east), where=has_track)
    forward_north = np.divide(north, level, out=np.ones_like(east), where=has_track)
    sd = drawn["operation.track_sd_m"]
    across = sd * drawn["operation.across_score"]
    # Without a track, the place is as uncertain one way as the other.
    along = sd * drawn["operation.along_score"] * ~(has_track & (planned.speed > 0))
    height = planned.height + drawn["operation.height_sd_m"] * drawn["operation.height_score"]
    turn = np.radians(drawn["operation.turn_deg"])
    cosine = np.cos(turn)
    sine = np.sin(turn)
    return planned._replace(
        east=planned.east + along * forward_east + across * forward_north,
        north=planned.north + along * forward_north - across * forward_east,
        height=np.maximum(height, 0.0),
        direction=np.column_stack([cosine * east + sine * north, cosine * north - sine * east, up]),
    )


def _gliding(end: Terminated, moments: Moments, drawn: Samples) -> dict[str, FloatArray]:
    """Return the start of a steady glide on the vehicle's heading through the air."""
    heading = bearing(*(end.velocity - end.wind)[:, :2].T)
    # A hover has no heading of its own. Downwind it glides furthest.
    is_hovering = ~moments.direction[:, :2].any(axis=1) | (moments.speed == 0)
    downwind = bearing(*end.wind[:, :2].T) + drawn["operation.turn_deg"]
    ratio = drawn["operation.glide.glide_ratio"]
    return {
        "glide_ratio": ratio,
        "airspeed_m_s": drawn["operation.glide.airspeed_m_s"],
        "heading_deg": np.where(is_hovering, downwind % 360, heading),
        "climb_deg": -np.degrees(np.arctan2(1.0, ratio)),
    }


class FailureSubject:
    """Flies blocks of failures. Its results are a descent's, and some under ``operation``."""

    def __init__(
        self,
        scene: Scene,
        starts: FailureStarts,
        flights: Flights,
        limits: Mapping[str, Requirement],
    ) -> None:
        self._scene = scene
        self._starts = starts
        self._harm = starts.descent.operation
        self._descent = DescentSubject(flights, limits)
        free = {k: x for k, x in self._descent.inputs.items() if not starts.is_set_here(k)}
        self.inputs = free | starts.inputs

    def fly(self, samples: Samples) -> Outcomes:
        flown, facts, met_the_ground = self._starts(samples)
        complete = partial(self._completed, facts, met_the_ground)
        return completing(partial(self._descent.fly, flown), complete)

    def _completed(
        self, facts: dict[str, FloatArray], met_the_ground: Mask, landed: Outcomes
    ) -> Outcomes:
        values = dict(landed.values)
        east, north = (values[path] for path in LANDING)
        if self._scene.starts:
            values["touchdown.drift_m"] = np.hypot(east - facts["east_m"], north - facts["north_m"])
            values[BEYOND] = self._scene.beyond(east, north) + (self._harm.size_m or 0.0) / 2
        if self._scene.population:
            facts |= self._harm_done(values)
            if "time_factor" in facts:
                for harm in ("people_hit", "deaths"):
                    facts[f"{harm}_by_time"] = facts[harm] * facts["time_factor"]
        values |= {PREFIX + key: column for key, column in facts.items()}
        return replace(
            landed, values=values, flags={**landed.flags, _MET_THE_GROUND: met_the_ground}
        )

    def _harm_done(self, values: Mapping[str, FloatArray]) -> dict[str, FloatArray]:
        assert self._scene.population
        residents = self._scene.population.at(*(values[path] for path in LANDING))
        speed = values["touchdown.ground_speed_3d_m_s"]
        energy = values["touchdown.energy_total_J"]
        # What meets the ground may be less than what set out.
        mass = np.divide(2 * energy, speed**2, out=np.full(len(speed), math.nan), where=speed > 0)
        area = self._harm.area(mass, speed, values["touchdown.impact_angle_deg"])
        lethality = self._harm.chance_of_death(energy)
        hit = residents.density * area * self._harm.exposed_share
        return {
            "density_per_km2": residents.density * M2_PER_KM2,
            "no_data": residents.no_data.astype(float),
            "critical_area_m2": area,
            "lethal_area_m2": area * lethality,
            "people_hit": hit,
            "deaths": hit * lethality,
        }

    def replay(self, samples: Samples) -> Run:
        return self._descent.replay(self._starts(samples)[0])
