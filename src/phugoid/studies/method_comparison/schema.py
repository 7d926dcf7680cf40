"""The keys of a method comparison."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, SerializeAsAny, ValidationInfo, field_validator, model_validator

from phugoid.accuracy.comparison import DEFAULT_METHODS
from phugoid.engine import find_method
from phugoid.errors import InputError
from phugoid.files.documents import read_document
from phugoid.schema import Positive
from phugoid.studies.loading import load
from phugoid.studies.study import Scenario

MOST_METHODS = 64
FLYING = ("recovery", "flight", "guidance")


class ComparisonScenario(Scenario):
    """``scenario`` is the flight: the name of its file, or its keys as a table."""

    scenario: SerializeAsAny[Scenario]
    methods: Annotated[list[str], Field(min_length=1, max_length=MOST_METHODS)] = list(
        DEFAULT_METHODS
    )
    tolerance: Annotated[float, Field(gt=0, lt=1)] | None = None
    tolerances: Annotated[dict[str, Positive], Field(min_length=1)] | None = None

    @field_validator("scenario", mode="before")
    @classmethod
    def _loaded(cls, given: Any, info: ValidationInfo) -> Scenario:
        folder = (info.context or {}).get("folder", Path())
        if isinstance(given, str):
            file = folder / Path(given.replace("\\", "/")).expanduser()
            given, folder = read_document(file), file.parent
        if not isinstance(given, Mapping):
            raise InputError("must be the name of a scenario file, or a table of its keys.")
        keys = {str(key).lower(): value for key, value in given.items()}
        if str(keys.get("study")).strip().lower() not in FLYING:
            raise InputError(f"must be one that flies: its study is one of {', '.join(FLYING)}.")
        flight = load(given, folder=folder)
        return flight.model_copy(update={"dispersion": None})  # only the nominal flight is compared

    @field_validator("methods")
    @classmethod
    def _known(cls, names: list[str]) -> list[str]:
        return list(dict.fromkeys(find_method(name.strip().lower()).name for name in names))

    @model_validator(mode="after")
    def _one_tolerance(self) -> "ComparisonScenario":
        if self.tolerance and self.tolerances:
            raise InputError("give either tolerance or [tolerances], not both.")
        return self
