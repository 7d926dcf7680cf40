"""The keys of the ``attitude-drift`` study."""

from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from phugoid.attitude import MAX_STEPS, SAMPLED_METHODS, Coning, Harmonic, Motion
from phugoid.engine import METHODS
from phugoid.errors import InputError, unknown_name
from phugoid.schema import FaultyKeyError, Positive, Section
from phugoid.studies.study import Scenario

MAX_METHODS = 12
# Far beyond any vehicle, and small enough that nothing overflows.
_Number = Annotated[float, Field(ge=-1e6, le=1e6)]
_Triple = Annotated[list[_Number], Field(min_length=3, max_length=3)]


class HarmonicLaw(Section):
    """Each key is [yaw, pitch, roll]."""

    law: Literal["harmonic"] = "harmonic"
    offset_rad: _Triple = [0.0, 0.0, 0.0]
    rate_rad_s: _Triple = [0.0, 0.0, 0.0]
    amplitude_rad: _Triple = [0.0, 0.0, 0.0]
    frequency_rad_s: _Triple = [0.0, 0.0, 0.0]
    phase_rad: _Triple = [0.0, 0.0, 0.0]


class ConingLaw(Section):
    """Classical coning about x."""

    law: Literal["coning"] = "coning"
    half_angle_rad: _Number
    frequency_rad_s: _Number


class DriftScenario(Scenario):
    """A known motion, and the methods and the step to integrate it with."""

    axes: Literal["iso", "gost"] = "iso"
    form: Literal["quaternion", "poisson", "euler"] = "quaternion"
    duration_s: Annotated[float, Field(gt=0, le=1e9)]
    step_s: Positive
    methods: list[str] = Field(["midpoint", "heun3", "rk38"], min_length=1, max_length=MAX_METHODS)
    motion: HarmonicLaw | ConingLaw

    @field_validator("methods")
    @classmethod
    def _known(cls, typed: list[str]) -> list[str]:
        names = ["_".join(name.lower().replace("-", " ").split()) for name in typed]
        known = [*METHODS, "auto", *SAMPLED_METHODS]
        for name in names:
            if name not in known:
                raise unknown_name("method", name, known)
            if names.count(name) > 1:
                raise InputError(f"{name!r} is listed twice. Keep one.")
        return names

    @model_validator(mode="after")
    def _a_usable_step(self) -> Self:
        step_count = self.duration_s / max(self.step_s, 1e-100)  # which keeps it finite
        if not 1 <= round(step_count, 6) <= MAX_STEPS:
            raise FaultyKeyError("step_s", f"must divide duration_s into 1 to {MAX_STEPS} steps.")
        return self

    @property
    def law(self) -> Motion:
        """The motion that the keys describe."""
        given = self.motion
        if isinstance(given, ConingLaw):
            return Coning(
                axes=self.axes, half_angle=given.half_angle_rad, frequency=given.frequency_rad_s
            )
        return Harmonic(
            axes=self.axes,
            offset=given.offset_rad,
            rate=given.rate_rad_s,
            amplitude=given.amplitude_rad,
            frequency=given.frequency_rad_s,
            phase=given.phase_rad,
        )
