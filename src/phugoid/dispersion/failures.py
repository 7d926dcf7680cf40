"""`Failure`: a case that some of the flights suffer, the same in Python and in a scenario."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field, PrivateAttr

from phugoid import paths
from phugoid.dispersion.spelling import flattened
from phugoid.dispersion.subject import Subject
from phugoid.errors import InputError
from phugoid.math import ByName, by_name
from phugoid.model import Model
from phugoid.schema import Section

NORMAL = "normal"
"""The name of the case without any failure."""

CaseName = Annotated[str, Field(min_length=1, max_length=80)]

# What is asked of the flight, and where on Earth it is, are the same in every case.
_SAME_IN_EVERY_CASE = {"dispersion", "limits", "file", "origin_lat_lon_deg"}


class Failure(Section):
    """A case that this share of the flights suffers. Cases exclude each other.

    Parameters
    ----------
    name
        What results call the case. ``"normal"`` is taken.
    probability
        That a flight suffers it, from 0 to 1.
    values, set
        What the case changes; a scenario calls it ``set``. Of a model: parameters, starting values,
        controls or tables, by name or symbol. Of a descent or a flight: any field, by dotted path.
        What a case sets is not drawn in that case.
    model
        Another model, or another `Subject`, to fly. It takes the uncertain inputs that it has at
        the same nominal value.

    Examples
    --------
    >>> Failure("late", 0.01, {"canopies.main.lag_s": 3.0}).values
    {'canopies.main.lag_s': 3.0}
    """

    name: CaseName
    probability: float = Field(ge=0, le=1)
    set: dict[str, Any] = Field({})
    _model: Model | Subject | None = PrivateAttr(None)

    def __init__(
        self,
        name: str | None = None,
        probability: float | None = None,
        values: ByName[Any] | None = None,
        model: Model | Subject | None = None,
        **keys: Any,
    ) -> None:
        if values is not None and "set" in keys:
            raise InputError("Failure: values and set are the same thing. Give one.")
        given = {"name": name, "probability": probability} | keys
        if values is not None:
            given["set"] = values
        if isinstance(changes := given.get("set"), Mapping):
            given["set"] = by_name(changes)
        super().__init__(**{key: value for key, value in given.items() if value is not None})
        self._model = model

    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]

    @property
    def values(self) -> dict[str, Any]:
        """What the case changes."""
        return self.set

    @property
    def model(self) -> Model | Subject | None:
        """What is flown in place of the normal model, if anything."""
        return self._model

    @property
    def label(self) -> str:
        """What results call the case."""
        return self.name

    def _check_complete(self) -> None:
        """Refuse a case that would change nothing in a scenario."""
        if not self.set:
            raise InputError("give a name and the values to set.")

    def _check_general(self) -> None:
        """Refuse a kind of case that only some vehicles can suffer."""


def changes_by_path(failure: Failure) -> dict[str, Any]:
    """Return what a case sets in a scenario, by dotted path, whether or not a path was quoted."""
    if failure.model is not None:
        raise InputError("this case is a change of the fields, so it takes no model. Remove it.")
    changes = flattened(failure.set, _is_one_value)
    for path, _ in paths.leaves(changes):
        if not _SAME_IN_EVERY_CASE.isdisjoint(path.lower().split(".")):
            raise InputError(f"a failure case cannot set {path}. Change the flight itself.")
    return changes


def _is_one_value(table: Mapping[str, Any]) -> bool:
    """A table with a type or a law replaces the one before as a whole."""
    return "type" in table or "law" in table
