"""Failure cases, as changes of a scenario."""

from collections.abc import Iterator, Mapping
from typing import Any

from phugoid import paths
from phugoid.errors import InputError, unknown_name
from phugoid.schema import validated
from phugoid.studies.dispersion.schema import Failure

STREAMER_FRACTION = 0.05
"""The share of its drag area that a streaming canopy keeps, unless the case says otherwise."""


def changes_of(failure: Failure, scenario: Any) -> dict[str, Any]:
    """Return the values that a case sets, by dotted path."""
    settings = dict(_flattened(failure.set, ""))
    for path, _ in paths.leaves(settings):
        if {"dispersion", "limits", "file", "origin_lat_lon_deg"} & set(path.lower().split(".")):
            raise InputError(f"a failure case cannot set {path}. Change the flight itself.")
    return (_of_kind(failure, scenario) if failure.kind else {}) | settings


def _flattened(table: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    """Join the parts of paths that were not quoted. A table with a type or law is one value."""
    for key, value in table.items():
        if isinstance(value, Mapping) and value and not {"type", "law"} & value.keys():
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _of_kind(failure: Failure, scenario: Any) -> dict[str, Any]:
    nested = getattr(scenario, "recovery", None)
    system, prefix = nested or scenario, "recovery.canopies" if nested else "canopies"
    canopies = {canopy.name: canopy for canopy in getattr(system, "canopies", ())}
    if not canopies:
        raise InputError(f"{failure.kind} needs a canopy, and the scenario has none.")
    if failure.canopy is not None and failure.canopy not in canopies:
        raise unknown_name("canopy", failure.canopy, canopies)
    if failure.kind == "no_deployment":
        names = [failure.canopy] if failure.canopy else canopies
        return {f"{prefix}.{name}.trigger": {"type": "never"} for name in names}
    canopy = canopies[failure.canopy] if failure.canopy else system.canopy()
    if failure.kind == "lost_canopy":
        torn = {"type": "after", "event": f"{canopy.name}.full", "delay_s": failure.delay_s or 0.0}
        return {f"{prefix}.{canopy.name}.cut_away": torn}
    most, path = failure.area_fraction or STREAMER_FRACTION, f"{prefix}.{canopy.name}.stages"
    if not canopy.stages:
        return {path: [{"area_fraction": most}]}
    return {
        f"{path}[{k}].area_fraction": most
        for k, stage in enumerate(canopy.stages)
        if stage.area_fraction > most
    }


def document_of(scenario: Any, changes: Mapping[str, Any]) -> dict[str, Any]:
    """Return a scenario as plain data, with values changed by path."""
    document: dict[str, Any] = scenario.model_dump(mode="json", exclude_none=True)
    for path, value in changes.items():
        paths.put(document, path, value)
    return document


def changed(scenario: Any, changes: Mapping[str, Any]) -> Any:
    return validated(type(scenario), document_of(scenario, changes))
