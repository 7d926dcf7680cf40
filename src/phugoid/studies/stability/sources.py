"""From a scenario to its linear model, at one condition and along a sweep."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from phugoid import paths
from phugoid.aircraft import Aircraft, Earth, Steady, trim_flight, trim_flights, why_untrimmed
from phugoid.errors import InputError, suggestion
from phugoid.math import FloatArray
from phugoid.schema import validated
from phugoid.solve import Trim
from phugoid.stability import (
    Matrices,
    Modes,
    jacobians,
    lateral_matrices,
    longitudinal_matrices,
    modes,
    modes_of_polynomial,
)
from phugoid.stability.linear.modes import LATERAL, LONGITUDINAL
from phugoid.studies.stability.schema import StabilityScenario
from phugoid.world.atmosphere import STANDARD_GRAVITY

_OUTPUTS = (*LONGITUDINAL, "gamma", "load_factor", *LATERAL)


@dataclass(frozen=True)
class Source:
    """What is analysed. ``plant`` is without the scenario's feedback, and None for a polynomial."""

    scenario: StabilityScenario
    plant: Matrices | None = None
    airspeed: float | None = None
    gravity: float = STANDARD_GRAVITY
    model: Aircraft | None = None
    trim: Trim | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def matrices(self) -> Matrices | None:
        try:
            return self.plant and self.plant.with_feedback(self.scenario.feedback or {})
        except InputError as error:
            raise InputError(f"feedback: {error}") from None

    def modes(self) -> Any:
        if given := self.scenario.polynomial:
            return modes_of_polynomial(given.coefficients, given.motion)
        return modes(self.matrices)


def source_of(scenario: StabilityScenario) -> Source:
    if scenario.vehicle is not None:
        return _trimmed(scenario)
    parts: list[Matrices] = []
    along, across = scenario.longitudinal, scenario.lateral
    airspeed = along.airspeed_m_s if along else None
    gravity = (along.gravity_m_s2 if along else None) or STANDARD_GRAVITY
    if along:
        parts.append(
            longitudinal_matrices(along.coefficients(), airspeed=airspeed, gravity=gravity)
        )
    if across:
        alpha, path = math.radians(across.alpha0_deg), math.radians(across.path0_deg)
        parts.append(lateral_matrices(across.coefficients(), alpha=alpha, path_angle=path))
    if not parts:
        return Source(scenario)
    blocks = (block_diag(*(getattr(part, name) for part in parts)) for name in "ABCD")
    kinds = ("state_labels", "input_labels", "output_labels")
    labels = ([name for part in parts for name in getattr(part, kind)] for kind in kinds)
    return Source(scenario, Matrices(*blocks, *labels), airspeed, gravity)


def _trimmed(scenario: StabilityScenario) -> Source:
    if scenario.earth is None:
        scenario = scenario.model_copy(update={"earth": Earth(shape="flat")})
    scenario, notes = scenario.with_weather_read(scenario.ground_elevation_m)
    model, notes = scenario.aircraft(), list(notes)
    trim = trim_flight(model, scenario.trim or Steady())
    if trim.outside_tables:
        notes.append(
            f"The trim lies beyond the range of table {', '.join(trim.outside_tables)}, so the "
            "derivatives taken from it are not to be trusted."
        )
    for name, most in model.limits.items():
        if trim[name] > most:
            notes.append(
                f"The trim's {name.replace('_', ' ')} is above the vehicle's limit, {most:g}."
            )
    plant = jacobians(model, trim, outputs=_OUTPUTS)
    return Source(scenario, plant, trim["airspeed"], STANDARD_GRAVITY, model, trim, notes)


def swept(source: Source, key: str, values: FloatArray) -> list[Modes | str]:
    """Return the modes at each value of a key, or the reason why there are none."""
    if source.model is not None and not key.startswith("feedback."):
        return _swept_trim(source, source.model, key, values)
    tables = {"longitudinal", "lateral", "polynomial", "feedback"}
    document = source.scenario.model_dump(include=tables)
    known = [path for path, x in paths.leaves(document) if x is None or isinstance(x, float)]
    if key not in known or key in tables or key == "polynomial.motion":
        raise InputError(f"sweep.key: {key!r:.60} is no number here. {suggestion(key, known)}")
    found, table = [], key.partition(".")[0]
    for value in values.tolist():
        paths.put(document, key, value)
        section = getattr(source.scenario, table)
        given = document[table]
        changed = given if table == "feedback" else validated(type(section), given)
        scenario = source.scenario.model_copy(update={table: changed})
        each = replace(source, scenario=scenario) if table == "feedback" else source_of(scenario)
        found.append(each.modes())
    return found


def _swept_trim(source: Source, model: Aircraft, key: str, values: FloatArray) -> list[Modes | str]:
    condition = source.scenario.trim or Steady()
    known = [f"trim.{name}" for name in Steady.model_fields]
    known += [
        x for x in model.equations().parameters.labels if not x.startswith(("trim.", "travel."))
    ]
    if key not in known:
        raise InputError(f"sweep.key: {key!r:.60} is no number here. {suggestion(key, known)}")
    if key.startswith("trim."):
        for value in values[[0, -1]].tolist():  # the ends are checked as a typed value would be
            Steady(**(dict(condition) | {key.removeprefix("trim."): value}))
    trims = trim_flights(model, condition, {key: values})
    found: list[Modes | str] = [f"no trim, limited by {x}" for x in why_untrimmed(trims)]
    good = np.flatnonzero(~trims.failed)
    if good.size:
        trims = (
            trims
            if good.size == len(values)
            else trim_flights(model, condition, {key: values[good]})
        )
        each = replace(source, plant=jacobians(model, trims, outputs=_OUTPUTS)).modes()
        for k, at_one in zip(good, each, strict=True):
            found[k] = at_one
    return found
