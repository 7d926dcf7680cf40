"""The ``[controls]`` table: constants, steps, doublets and tables of time."""

import math
from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, ValidationInfo, field_validator, model_validator

from phugoid.aircraft.model import Aircraft
from phugoid.aircraft.signals import doublet, step
from phugoid.errors import InputError
from phugoid.math import Value, clip
from phugoid.schema import NonNegative, Positive, Section
from phugoid.schema.units import read_quantity, unit_of_key

MOST_POINTS = 1_000_000

_IN_THE_CONTROLS_UNIT = ("base", "change", "to", "amplitude", "values")


class Step(Section):
    """A jump by ``change``, or ``to`` a value, from ``base`` or else from the trim or zero."""

    type: Literal["step"]
    time_s: NonNegative
    change: float | None = None
    to: float | None = None
    base: float | None = None

    @model_validator(mode="after")
    def _one_size(self) -> Self:
        if (self.change is None) == (self.to is None):
            raise InputError("a step needs either change or to.")
        return self


class Doublet(Section):
    """``amplitude`` for ``width_s``, then its opposite for as long, around the same base."""

    type: Literal["doublet"]
    time_s: NonNegative
    width_s: Positive
    amplitude: float
    base: float | None = None


class Schedule(Section):
    """Values at times; if ``relative``, added to the trim. The end values hold."""

    type: Literal["table"] = "table"
    time_s: list[float] = Field(min_length=2, max_length=MOST_POINTS)
    values: list[float]
    relative: bool = False
    interpolation: Literal["linear", "smooth", "previous"] = "linear"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(self.time_s) != len(self.values):
            raise InputError("give one of values for each of time_s.")
        if np.diff(self.time_s).min() <= 0:
            raise InputError('time_s must rise. For jumps, add interpolation = "previous".')
        return self


_Signal = Step | Doublet | Schedule


class Controls(Section):
    """What is left out stays at its trim, or at zero. The last four steer a point mass."""

    elevator_deg: _Signal | float | None = None
    aileron_deg: _Signal | float | None = None
    rudder_deg: _Signal | float | None = None
    flap_deg: _Signal | float | None = None
    throttle: _Signal | float | None = None
    alpha_deg: _Signal | float | None = None
    lift_coefficient: _Signal | float | None = None
    load_factor: _Signal | float | None = None
    bank_deg: _Signal | float | None = None

    @field_validator("*", mode="before")
    @classmethod
    def _in_its_unit(cls, given: Any, info: ValidationInfo) -> Any:
        def read(value: Any) -> Any:
            if isinstance(value, str):
                return read_quantity(value, unit_of_key(info.field_name or ""))
            return list(map(read, value)) if isinstance(value, list) else value

        if not isinstance(given, Mapping):
            return given
        return {
            k: read(x) if str(k).lower() in _IN_THE_CONTROLS_UNIT else x for k, x in given.items()
        }


def control_key(name: str) -> tuple[str, float]:
    """Return a control's key in scenarios and results, and the factor from there to the model."""
    return (name, 1.0) if name in Controls.model_fields else (f"{name}_deg", math.pi / 180)


def declare_laws(model: Aircraft, controls: Controls | None, *, trimmed: bool) -> dict[str, Value]:
    """Return a law for each control, whose numbers are parameters. ``held.NAME`` is its trim."""
    quantities = model.equations().controls.quantities
    offered = [control_key(each.name)[0] for each in quantities]
    for key in (key for key, given in controls or () if given is not None and key not in offered):
        raise InputError(
            f"controls.{key}: this vehicle has no such control. It has "
            f"{', '.join(offered) or 'none'}; a surface needs terms such as Cm_de, and a throttle "
            "needs [vehicle.engine]."
        )
    laws = {}
    for control in quantities:
        name, (key, factor) = control.name, control_key(control.name)
        held = model.parameter(f"held.{name}", control.value)
        law, before = _law(model, f"controls.{key}", getattr(controls, key, None), held / factor)
        laws[name] = factor * law
        if f"{name}_setting" in model.lagging:
            first = held if trimmed else clip(factor * before, *model[f"travel.{name}"])
            model.start_at(f"{name}_setting", first)
    return laws


def _law(model: Aircraft, path: str, given: Any, held: Value) -> tuple[Value, Value]:
    """Return a control as a formula of time, and its value before the flight."""
    if given is None or isinstance(given, float):
        constant = held if given is None else model.parameter(path, given)
        return constant, constant
    if isinstance(given, Schedule):
        table = model.table(path, given.time_s, given.values, interpolation=given.interpolation)
        base = held if given.relative else 0.0
        return base + table(model.time), base + model.parameter(f"first.{path}", table(0.0))
    numbers = {
        key: model.parameter(f"{path}.{key}", x, bounds=(0.0, None) if key[-2:] == "_s" else None)
        for key, x in given
        if isinstance(x, float)
    }
    base, start = numbers.get("base", held), numbers["time_s"]
    if isinstance(given, Doublet):
        width, amplitude = numbers["width_s"], numbers["amplitude"]
        return base + doublet(model.time, start=start, width=width, amplitude=amplitude), base
    change = numbers["to"] - base if "to" in numbers else numbers["change"]
    return base + step(model.time, start=start, change=change), base
