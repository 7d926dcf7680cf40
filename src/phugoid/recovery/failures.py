"""The ways in which canopies fail, as changes of a descent."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field, SerializeAsAny, field_validator, model_validator

from phugoid.dispersion import MAX_FAILURES, CaseName, DispersionSettings, Failure, changes_by_path
from phugoid.errors import InputError, unknown_name
from phugoid.recovery.canopy import Canopy
from phugoid.recovery.quoted_size import SIZE_KEYS
from phugoid.recovery.vehicle import RecoverySystem
from phugoid.schema import FaultyKeyError, NonNegative

STREAMER_FRACTION = 0.05
"""The fraction of its drag area that a streaming canopy keeps, unless the case says otherwise."""


class CanopyFailure(Failure):
    """A failure case of a recovery: one of the usual kinds, some values to set, or both.

    Parameters
    ----------
    kind
        ``"no_deployment"``: the trigger never fires. ``"streamer"``: the canopy opens to a part of
        its drag area. ``"lost_canopy"``: it is torn off once full.
    probability
        That a flight suffers it, from 0 to 1.
    canopy
        The one that fails. By default the main one; for ``"no_deployment"``, all.
    area_fraction
        The fraction of its drag area that a streamer keeps; by default 0.05.
    delay_s
        How long a lost canopy holds once it is full; by default not at all.
    set
        Further values to change, by dotted path.
    name
        What results call the case; by default its kind.

    Examples
    --------
    >>> CanopyFailure(kind="streamer", canopy="main", probability=0.002).label
    'streamer (main)'
    """

    name: CaseName | None = None  # type: ignore[assignment]
    kind: Literal["no_deployment", "streamer", "lost_canopy"] | None = None
    canopy: str | None = None
    area_fraction: float | None = Field(None, gt=0, le=1)
    delay_s: NonNegative | None = None

    @model_validator(mode="after")
    def _keys_suit_the_kind(self) -> Self:
        if self.kind is None and not (self.set and self.name):
            raise InputError("give a kind, or a name and the values to set.")
        for key, kind in (("area_fraction", "streamer"), ("delay_s", "lost_canopy")):
            if getattr(self, key) is not None and self.kind != kind:
                raise FaultyKeyError(key, f'belongs to kind = "{kind}" only. Remove it.')
        if self.canopy is not None and self.kind is None:
            raise FaultyKeyError("canopy", "needs a kind. Add one, or remove this key.")
        return self

    @property
    def label(self) -> str:
        """What results call the case."""
        if self.name:
            return self.name
        kind = str(self.kind).replace("_", " ")
        return f"{kind} ({self.canopy})" if self.canopy else kind

    def _check_complete(self) -> None:
        """It was checked when it was made."""

    def _check_general(self) -> None:
        if self.kind is not None:
            raise InputError(f"{self.kind} needs a canopy, and there is none.")


class RecoveryDispersion(DispersionSettings):
    """Settings in which a failure case that is given as a table may have a kind."""

    failures: list[SerializeAsAny[CanopyFailure]] = Field([], max_length=MAX_FAILURES)  # type: ignore[assignment]

    @field_validator("failures", mode="before")
    @classmethod
    def _plain_ones_too(cls, given: Any) -> Any:
        if not isinstance(given, list):
            return given
        return [_without_a_kind(x) if type(x) is Failure else x for x in given]


def _without_a_kind(failure: Failure) -> dict[str, Any]:
    return dict(failure) | {"set": changes_by_path(failure)}


def canopy_changes(failure: Failure, system: RecoverySystem, prefix: str) -> dict[str, Any]:
    """Return what a case sets by dotted path, where the paths of ``system`` have this prefix."""
    changes = changes_by_path(failure)
    for canopy in system.canopies:
        changes = changes | _whole_size(canopy, changes, f"{prefix}canopies.{canopy.name}.")
    if not isinstance(failure, CanopyFailure) or failure.kind is None:
        return changes
    own = _changes_of_kind(failure, system)
    return {f"{prefix}canopies.{path}": value for path, value in own.items()} | changes


def _whole_size(canopy: Canopy, changes: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    """Return all that changes in a maker's figures and the size that follows from them."""
    values = {key: changes[prefix + key] for key in SIZE_KEYS if prefix + key in changes}
    if not values or canopy.drag_coefficient is None:
        return {}
    resized = canopy.changed(**values)
    return {
        prefix + key: getattr(resized, key)
        for key in SIZE_KEYS
        if getattr(resized, key) != getattr(canopy, key)
    }


def _changes_of_kind(failure: CanopyFailure, system: RecoverySystem) -> dict[str, Any]:
    names = [canopy.name for canopy in system.canopies]
    if not names:
        failure._check_general()
    if failure.canopy is not None and failure.canopy not in names:
        raise unknown_name("canopy", failure.canopy, names)
    if failure.kind == "no_deployment":
        packed = [failure.canopy] if failure.canopy else names
        return {f"{name}.trigger": {"type": "never"} for name in packed}
    canopy = system.canopy(failure.canopy)
    if failure.kind == "lost_canopy":
        torn = {"type": "after", "event": f"{canopy.name}.full", "delay_s": failure.delay_s or 0.0}
        return {f"{canopy.name}.cut_away": torn}
    most = failure.area_fraction or STREAMER_FRACTION
    if not canopy.stages:
        return {f"{canopy.name}.stages": [{"area_fraction": most}]}
    return {
        f"{canopy.name}.stages[{number}].area_fraction": most
        for number, stage in enumerate(canopy.stages)
        if stage.area_fraction > most
    }
