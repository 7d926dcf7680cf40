"""The questions of a ``[design]`` table, and their answers in turn."""

from typing import Self, TypeVar

from pydantic import Field, model_validator

from phugoid.dispersion import LOCATION_KEYS, DispersionSettings, Spelling
from phugoid.errors import InputError
from phugoid.recovery.descent import Descent
from phugoid.recovery.design.canopy_size import size_canopy
from phugoid.recovery.design.reefing import reef_canopy
from phugoid.recovery.design.release import release_point
from phugoid.recovery.design.search import Design
from phugoid.recovery.design.trigger_height import lowest_trigger_height
from phugoid.schema import Positive, Section
from phugoid.world.geodesy import to_east_north

_Settings = TypeVar("_Settings", bound=DispersionSettings)


class SizeQuestion(Section):
    """The options of `size_canopy`."""

    sink_rate_m_s: Positive | None = None
    energy_J: Positive | None = None
    drag_coefficient: Positive | None = None

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if self.sink_rate_m_s is None and self.energy_J is None:
            raise InputError("give sink_rate_m_s or energy_J, or both.")
        return self


class ReefingQuestion(Section):
    """The options of `reef_canopy`."""

    load_N: Positive


class TriggerQuestion(Section):
    """The options of `lowest_trigger_height`."""

    margin: float = Field(0.1, ge=0.001, le=10)


class ReleaseQuestion(Section):
    """The spot to land on: from the origin, or in degrees."""

    east_m: float | None = None
    north_m: float | None = None
    latitude_deg: float | None = Field(None, ge=-90, le=90)
    longitude_deg: float | None = Field(None, ge=-360, le=360)

    @model_validator(mode="after")
    def _one_spot(self) -> Self:
        degrees = self.model_dump(exclude_none=True).keys() - {"east_m", "north_m"}
        if degrees and (len(degrees) < 2 or (self.east_m, self.north_m) != (None, None)):
            raise InputError("give east_m and north_m, or latitude_deg and longitude_deg.")
        return self


class DesignQuestions(Section):
    """They are answered in this order, each for the vehicle that the ones before gave."""

    canopy: str | None = None
    size: SizeQuestion | None = None
    reefing: ReefingQuestion | None = None
    trigger: TriggerQuestion | None = None
    release: ReleaseQuestion | None = None

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if not (self.size or self.reefing or self.trigger or self.release):
            raise InputError("nothing is asked. Add size, reefing, trigger or release.")
        return self


def answer_in_turn(descent: Descent, asked: DesignQuestions) -> tuple[dict[str, Design], Descent]:
    """Return the answers, and the descent with them built in. The trigger stays as it is."""
    designs: dict[str, Design] = {}
    if asked.size:
        designs["size"] = size_canopy(descent, canopy=asked.canopy, **dict(asked.size))
        descent = designs["size"].descent
    if asked.reefing:
        designs["reefing"] = reef_canopy(descent, canopy=asked.canopy, load_N=asked.reefing.load_N)
        descent = designs["reefing"].descent
    if asked.trigger:
        margin = asked.trigger.margin
        designs["trigger"] = lowest_trigger_height(descent, canopy=asked.canopy, margin=margin)
    if asked.release:
        east, north = _spot(descent, asked.release)
        designs["release"] = release_point(descent, east_m=east, north_m=north)
        descent = designs["release"].descent
    return designs, descent


def _spot(descent: Descent, spot: ReleaseQuestion) -> tuple[float, float]:
    origin = descent.origin_lat_lon_deg
    if spot.latitude_deg is None or spot.longitude_deg is None or origin is None:
        return spot.east_m or 0.0, spot.north_m or 0.0
    east, north = to_east_north(
        spot.latitude_deg, spot.longitude_deg, origin, descent.origin_elevation
    )
    return float(east), float(north)


def centred_on_the_design(settings: _Settings, guess: Descent, built: Descent) -> _Settings:
    """Move each distribution as far as the design has moved its input, to stay around it."""
    spelling = Spelling(guess)
    built_values = Spelling(built).values
    inputs = dict(settings.inputs)
    for path, distribution in settings.inputs.items():
        new = built_values.get(spelling(path))
        if isinstance(new, float):
            shift = new - (spelling.values.get(spelling(path)) or 0.0)
            numbers = distribution.model_dump(include=set(LOCATION_KEYS), exclude_none=True)
            moved = {key: value + shift for key, value in numbers.items()}
            inputs[path] = distribution.model_copy(update=moved)
    return settings.model_copy(update={"inputs": inputs})
