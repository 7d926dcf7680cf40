"""A canopy: what sets it off, how it is drawn out, and how it fills.

Its life is ``trigger``, ``release``, ``line_stretch``, then for each reefed stage ``stage_1_full``
and ``disreef_1`` and so on, then ``full``. A ``cut_away`` may end it at any point.
"""

import itertools
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import Field, field_validator, model_validator

from phugoid.errors import InputError
from phugoid.schema import NonNegative, Positive, Section

MOST_STAGES = 8
FLAT_CIRCULAR_OVERSHOOT = 1.7
"""The usual opening-force coefficient of a flat circular canopy, which is on the high side."""


class AtTime(Section):
    """Fires when the clock, which starts with the flight, has reached a time."""

    type: Literal["time"] = "time"
    time_s: NonNegative


class AtAltitude(Section):
    """Fires at or below a height over the ground right below, or an altitude, unless climbing."""

    type: Literal["altitude"] = "altitude"
    height_agl_m: NonNegative | None = None
    altitude_msl_m: float | None = None

    @model_validator(mode="after")
    def _one_setting(self) -> Self:
        if (self.height_agl_m is None) == (self.altitude_msl_m is None):
            raise InputError("give either height_agl_m or altitude_msl_m.")
        return self


class AtApogee(Section):
    """Fires as soon as the vehicle is not climbing."""

    type: Literal["apogee"] = "apogee"


class After(Section):
    """Fires a while after an event of any canopy, such as ``"pilot.line_stretch"``."""

    type: Literal["after"] = "after"
    event: str
    delay_s: NonNegative = 0.0


class Never(Section):
    """Does not fire: the canopy stays packed."""

    type: Literal["never"] = "never"


Trigger: TypeAlias = AtTime | AtAltitude | AtApogee | After | Never


class TimedExtraction(Section):
    """The lines are stretched a fixed time after release. Best, if the time was measured."""

    law: Literal["time"] = "time"
    time_s: NonNegative


class DistanceExtraction(Section):
    """The lines are stretched when the vehicle has flown their length through the air."""

    law: Literal["distance"] = "distance"
    length_m: Positive


class MoiseevExtraction(Section):
    """The law of Moiseev's published case. It pays out faster than a real pack can."""

    law: Literal["moiseev"] = "moiseev"
    pilot: str
    length_m: Positive
    initial_length_m: Positive
    mass_per_length_kg_m: Positive


Extraction: TypeAlias = TimedExtraction | DistanceExtraction | MoiseevExtraction
Law: TypeAlias = Literal["fill_distance", "fill_time", "instant", "moiseev"]


class Inflation(Section):
    """The drag area grows as σ to the ``exponent``, while σ goes from 0 to 1.

    Attributes
    ----------
    law
        ``"fill_distance"``: σ is the path through the air over n D. ``"fill_time"``: σ is the time
        over ``fill_time_s``, by default n D over the airspeed at the start. ``"instant"``: σ is 1.
        ``"moiseev"``: σ is (t − ``clock_zero_s``) V / (n D), for the published case only.
    fill_constant
        n, which belongs to the type of canopy.
    """

    law: Law = "fill_distance"
    fill_constant: Positive | None = None
    exponent: Annotated[float, Field(gt=0, le=10)] = 2.0
    fill_time_s: Positive | None = None
    clock_zero_s: float | None = None


class Stage(Section):
    """A reefed stage, or the last.

    Attributes
    ----------
    area_fraction
        Of the full drag area, not of the diameter.
    cutter_delay_s
        When the stage begins, counted from line stretch. The first has none.
    fill_constant, fill_time_s
        In place of those of the `Inflation`.
    """

    area_fraction: Annotated[float, Field(gt=0, le=1)]
    cutter_delay_s: NonNegative | None = None
    fill_constant: Positive | None = None
    fill_time_s: Positive | None = None


class Canopy(Section):
    """One parachute.

    Attributes
    ----------
    cds_m2, diameter_m
        The drag coefficient times the area, and the nominal diameter, both when fully open.
    lag_s
        From trigger to release.
    stages
        For reefing, with rising area fractions.
    apparent_mass_coefficient
        The air that moves with the canopy is this times density times drag area to the 1.5.
    overshoot_factor
        Scales the design load, never the flight. By default that of a flat circular canopy.
    """

    name: str
    cds_m2: Positive
    diameter_m: Positive | None = None
    trigger: Trigger
    lag_s: NonNegative = 0.0
    extraction: Extraction = TimedExtraction(time_s=0.0)
    inflation: Inflation = Inflation()
    stages: list[Stage] = Field([], max_length=MOST_STAGES)
    apparent_mass_coefficient: Annotated[float, Field(ge=0, le=10)] = 0.0
    overshoot_factor: Annotated[float, Field(ge=1, le=10)] | None = None
    cut_away: Trigger | None = None

    @field_validator("name")
    @classmethod
    def _fits_in_a_path(cls, name: str) -> str:
        if not 0 < len(name) <= 40 or set(name) & set(".[]") or not name.isprintable():
            raise InputError("must be 1 to 40 characters, without dots or square brackets.")
        return name

    @model_validator(mode="after")
    def _stages_in_order(self) -> Self:
        if self.stages and self.stages[0].cutter_delay_s is not None:
            raise InputError("the first stage begins at line stretch. Remove its cutter_delay_s.")
        for number, (before, stage) in enumerate(itertools.pairwise(self.stages), start=1):
            if stage.cutter_delay_s is None:
                raise InputError(f"stages[{number}] needs cutter_delay_s, from line stretch.")
            if stage.area_fraction < before.area_fraction:
                raise InputError("the stages' area_fraction must rise. Put the smallest first.")
            if stage.cutter_delay_s < (before.cutter_delay_s or 0):
                raise InputError("each cutter_delay_s counts from line stretch, so they must rise.")
        return self

    @model_validator(mode="after")
    def _can_fill(self) -> Self:
        law = self.inflation.law
        if not self.can_fill_by(law):
            other = ", or inflation.fill_time_s" if law == "fill_time" else ""
            raise InputError(
                f"the law {law} needs diameter_m and inflation.fill_constant (about 8 for a flat "
                f'circular canopy){other}. For a pilot chute, set inflation.law = "instant".'
            )
        timed = any(stage.fill_time_s for stage in self.all_stages())
        if timed and law != "fill_time":
            raise InputError('fill_time_s belongs to inflation.law = "fill_time". Set that law.')
        if self.inflation.clock_zero_s is not None and law != "moiseev":
            raise InputError("inflation.clock_zero_s belongs to the law moiseev. Remove it.")
        if self.apparent_mass_coefficient and (law == "moiseev" or self.inflation.exponent < 1):
            raise InputError(
                "apparent mass needs an inflation exponent of at least 1, and a law other than "
                "moiseev. Change the inflation, or remove apparent_mass_coefficient."
            )
        return self

    def can_fill_by(self, law: Law) -> bool:
        """Say whether the numbers that a law needs are given."""
        return law == "instant" or all(
            (stage.fill_constant and self.diameter_m) or (stage.fill_time_s and law == "fill_time")
            for stage in self.all_stages()
        )

    def all_stages(self) -> list[Stage]:
        """Return the stages with the inflation's values filled in; without reefing, one."""
        shared = {key: getattr(self.inflation, key) for key in ("fill_constant", "fill_time_s")}
        return [
            stage.model_copy(update={k: x for k, x in shared.items() if getattr(stage, k) is None})
            for stage in self.stages or [Stage(area_fraction=1.0)]
        ]

    def stage_events(self) -> list[tuple[str, str]]:
        """Return the events at which each stage begins, and at which it is full."""
        reefed = range(1, max(len(self.stages), 1))
        begins = ["line_stretch", *(f"disreef_{number}" for number in reefed)]
        ends = [*(f"stage_{number}_full" for number in reefed), "full"]
        return list(zip(begins, ends, strict=True))

    def events(self) -> list[str]:
        """Return the full names of the canopy's events, in the order of its life."""
        steps = ["trigger", "release", *itertools.chain(*self.stage_events()), "cut_away"]
        return [f"{self.name}.{step}" for step in steps]

    def load_names(self) -> list[str]:
        """Return the name under which the load of each stage is reported."""
        count = len(self.stages)
        return [f"{self.name}.stage_{k + 1}" for k in range(count)] if count > 1 else [self.name]
