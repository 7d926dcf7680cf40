"""The keys of a method comparison."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, SerializeAsAny, ValidationInfo, field_validator, model_validator

from phugoid.accuracy import DEFAULT_METHODS
from phugoid.engine import find_method
from phugoid.errors import InputError
from phugoid.files.documents import read_document
from phugoid.schema import Positive
from phugoid.studies.loading import load
from phugoid.studies.study import Scenario

_MOST_METHODS = 64
_STUDIES_WITH_A_RUN = ("recovery", "flight", "guidance")


class ComparisonScenario(Scenario):
    """Which fixed-step method integrates another scenario at the least cost.

    Attributes
    ----------
    scenario
        The flight: the name of its file, or its keys as a table.
    methods
        Names of integration methods.
    tolerance
        The error allowed, as a fraction of each state's range and of the duration.
    tolerances
        Or amounts in SI units, by the name of a state, an output or ``end_time``.
    """

    scenario: SerializeAsAny[Scenario]
    methods: Annotated[list[str], Field(min_length=1, max_length=_MOST_METHODS)] = list(
        DEFAULT_METHODS
    )
    tolerance: Annotated[float, Field(gt=0, lt=1)] | None = None
    tolerances: Annotated[dict[str, Positive], Field(min_length=1)] | None = None

    @field_validator("scenario", mode="before")
    @classmethod
    def _load_inner(cls, given: Any, info: ValidationInfo) -> Scenario:
        folder = (info.context or {}).get("folder", Path())
        if isinstance(given, str):
            file = folder / Path(given.replace("\\", "/")).expanduser()
            given = read_document(file)
            folder = file.parent
        if not isinstance(given, Mapping):
            raise InputError("must be the name of a scenario file, or a table of its keys.")
        keys = {str(key).lower(): value for key, value in given.items()}
        if str(keys.get("study")).strip().lower() not in _STUDIES_WITH_A_RUN:
            studies = ", ".join(_STUDIES_WITH_A_RUN)
            raise InputError(f"must be one that flies: its study is one of {studies}.")
        if "operation" in keys:
            raise InputError("must be one flight, and an [operation] has many. Give it a start.")
        inner = load(given, folder=folder)
        return inner.model_copy(update={"dispersion": None})  # only the nominal flight is compared

    @field_validator("methods")
    @classmethod
    def _known_methods(cls, names: list[str]) -> list[str]:
        return list(dict.fromkeys(find_method(name.strip().lower()).name for name in names))

    @model_validator(mode="after")
    def _one_tolerance(self) -> "ComparisonScenario":
        if self.tolerance and self.tolerances:
            raise InputError("give either tolerance or [tolerances], not both.")
        return self
