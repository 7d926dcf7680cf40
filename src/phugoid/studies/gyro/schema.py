"""The keys of the ``gyro`` study."""

from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from phugoid.attitude import MAX_GAP
from phugoid.errors import InputError
from phugoid.schema import File, Positive, Section, Vector2, Vector3
from phugoid.studies.study import Scenario

FILE_KEYS = ("file", "columns", "unit", "time_column", "time_unit", "rate_Hz", "tick_s")
"""The keys that say how to read a file."""

_EXCLUSIVE_KEYS = (
    *(("samples", key) for key in FILE_KEYS),
    ("rate_Hz", "tick_s"),
    ("initial_quaternion", "initial_attitude_deg"),
    ("bias_rad_s", "still_s"),
)


class SamplesSection(Section):
    """A log inside the scenario. ``values`` are in rad/s or, for increments, in radians."""

    time_s: list[float] = Field(min_length=2)
    values: list[Vector3]
    source: str = "the scenario"


class GyroScenario(Scenario):
    """A log, how to read it, and the arguments of `integrate_log`."""

    model_config = ConfigDict(coerce_numbers_to_str=True)  # columns may be given by their places

    file: File | None = None
    samples: SamplesSection | None = None
    columns: Annotated[list[str], Field(min_length=3, max_length=3)] | None = None
    unit: str | None = None
    time_column: str | None = None
    time_unit: str | None = None
    rate_Hz: Positive | None = None
    tick_s: Positive | None = None
    kind: Literal["rates", "mean_rates", "increments"] | None = None
    corrected: bool | None = None
    method: str | None = None
    max_gap_s: Positive = MAX_GAP
    axes: Literal["iso", "gost"] = "iso"
    initial_quaternion: Annotated[list[float], Field(min_length=4, max_length=4)] | None = None
    initial_attitude_deg: Vector3 | None = None
    bias_rad_s: Vector3 | None = None
    still_s: Vector2 | None = None

    @model_validator(mode="after")
    def _one_of_each(self) -> Self:
        if self.file is None and self.samples is None:
            raise InputError('the key file is needed, as in file = "log.csv".')
        for first, second in _EXCLUSIVE_KEYS:
            if getattr(self, first) is not None and getattr(self, second) is not None:
                raise InputError(f"{first} and {second} are both given. Keep one.")
        return self
