"""The ``[controls]`` table: constants, steps, doublets and tables of time."""

import math
from collections.abc import Mapping
from typing import Literal, NamedTuple, Self, TypeAlias

import numpy as np
from pydantic import Field, ValidationInfo, field_validator, model_validator

from phugoid.aircraft.declarations import start_state_at
from phugoid.aircraft.model import Aircraft
from phugoid.aircraft.signals import doublet, step
from phugoid.errors import InputError
from phugoid.math import Expression, Value, clip
from phugoid.schema import NonNegative, Positive, Section
from phugoid.schema.units import read_quantity, unit_of_key

MOST_POINTS = 1_000_000

_IN_THE_CONTROLS_UNIT = ("base", "change", "to", "amplitude", "values")


class ControlStep(Section):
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


class ControlDoublet(Section):
    """``amplitude`` for ``width_s``, then its opposite for as long, around the same base."""

    type: Literal["doublet"]
    time_s: NonNegative
    width_s: Positive
    amplitude: float
    base: float | None = None


class ControlSchedule(Section):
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


_Signal: TypeAlias = ControlStep | ControlDoublet | ControlSchedule | float | None


class Controls(Section):
    """What is left out stays at its trim, or at zero. The last four steer a point mass."""

    elevator_deg: _Signal = None
    aileron_deg: _Signal = None
    rudder_deg: _Signal = None
    flap_deg: _Signal = None
    throttle: _Signal = None
    alpha_deg: _Signal = None
    lift_coefficient: _Signal = None
    load_factor: _Signal = None
    bank_deg: _Signal = None

    @field_validator("*", mode="before")
    @classmethod
    def _in_its_unit(cls, given: object, info: ValidationInfo) -> object:
        """Convert the keys of a signal that have no unit of their own to that of its control."""
        if not isinstance(given, Mapping):
            return given
        converted = dict(given)
        for key, value in given.items():
            if str(key).lower() in _IN_THE_CONTROLS_UNIT:
                converted[key] = _in_unit_of(info.field_name or "", value)
        return converted


def _in_unit_of(key: str, value: object) -> object:
    if isinstance(value, str):
        return read_quantity(value, unit_of_key(key))
    if isinstance(value, list):
        return [_in_unit_of(key, entry) for entry in value]
    return value


class _ControlLaw(NamedTuple):
    """A control in the unit of its key."""

    of_time: Value
    before: Value  # where it stood before the flight began


def control_key(name: str) -> tuple[str, float]:
    """Return a control's key in scenarios and results, and the factor from there to the model."""
    if name in Controls.model_fields:
        return name, 1.0
    return f"{name}_deg", math.pi / 180


def declare_laws(model: Aircraft, controls: Controls | None, *, trimmed: bool) -> dict[str, Value]:
    """Return a law for each control, whose numbers are parameters. ``held.NAME`` is its trim.

    An actuator starts at that trim if the flight is ``trimmed``, and else where its law has it.
    """
    signals = {key: signal for key, signal in controls or () if signal is not None}
    quantities = model.equations().controls.quantities
    offered = [control_key(control.name)[0] for control in quantities]
    for key in signals:
        if key not in offered:
            raise InputError(
                f"controls.{key}: this vehicle has no such control. It has "
                f"{', '.join(offered) or 'none'}; a surface needs terms such as Cm_de, and a "
                "throttle needs [vehicle.engine]."
            )
    laws = {}
    for control in quantities:
        name = control.name
        key, to_model = control_key(name)
        held = model.parameter(f"held.{name}", control.value)
        law = _declare_law(model, f"controls.{key}", signals.get(key), held / to_model)
        laws[name] = to_model * law.of_time
        if f"{name}_setting" in model.lagging:
            least, most = model[f"travel.{name}"]
            first = held if trimmed else clip(to_model * law.before, least, most)
            start_state_at(model, f"{name}_setting", first)
    return laws


def _declare_law(model: Aircraft, path: str, signal: _Signal, held: Value) -> _ControlLaw:
    if signal is None:
        return _ControlLaw(held, held)
    if isinstance(signal, ControlSchedule):
        table = model.table(path, signal.time_s, signal.values, interpolation=signal.interpolation)
        base = held if signal.relative else 0.0
        of_time = base + table(model.time)
        return _ControlLaw(of_time, base + model.parameter(f"first.{path}", table(0.0)))
    if not isinstance(signal, ControlStep | ControlDoublet):
        constant = model.parameter(path, signal)
        return _ControlLaw(constant, constant)

    numbers = _declare_numbers(model, path, signal)
    base = numbers.get("base", held)
    start = numbers["time_s"]
    if isinstance(signal, ControlDoublet):
        width = numbers["width_s"]
        offset = doublet(model.time, start=start, width=width, amplitude=numbers["amplitude"])
    else:
        change = numbers["to"] - base if "to" in numbers else numbers["change"]
        offset = step(model.time, start=start, change=change)
    return _ControlLaw(base + offset, base)


def _declare_numbers(model: Aircraft, path: str, signal: Section) -> dict[str, Expression]:
    numbers = {}
    for key, value in signal:
        if isinstance(value, float):
            bounds = (0.0, None) if key.endswith("_s") else None
            numbers[key] = model.parameter(f"{path}.{key}", value, bounds=bounds)
    return numbers
