"""Checks the control laws of a run, and finds the model's `System` under them."""

from collections.abc import Hashable, Mapping
from typing import Any, TypeAlias

import numpy as np

from phugoid.engine.codegen.machine import COMPILER_LOCK
from phugoid.engine.system import System
from phugoid.errors import InputError
from phugoid.math import Expression, ValueLike, is_symbolic
from phugoid.model import Lookups, Model, Table, as_numbers

ControlSetting: TypeAlias = ValueLike | Table
"""A constant, or a law: a formula, a table of time, or ``(times, values)``."""


def system_for(model: Model, controls: Mapping[str, ControlSetting]) -> System:
    """Return the system with the laws among ``controls`` put in. It is kept with the model."""
    laws = {name: setting for name, setting in controls.items() if is_law(setting)}
    key = tuple((name, _identity(law)) for name, law in laws.items())

    def build() -> tuple[System, object]:
        checked = {name: _checked_law(model, name, law) for name, law in laws.items()}
        # The key holds the ids of laws. Keeping the laws stops others from getting those ids.
        return System(model.equations(), checked), laws

    with COMPILER_LOCK:
        system, _ = model.equations().cache.fetch("system", key, build)
    return system


def is_law(setting: ControlSetting) -> bool:
    """Say whether a control is given as anything but a constant."""
    return isinstance(setting, Table) or is_symbolic(setting) or _is_schedule(setting)


def _is_schedule(setting: object) -> bool:
    """Say whether a control is given as ``(times, values)``."""
    return isinstance(setting, tuple) and len(setting) == 2 and np.ndim(setting[0]) == 1


def _identity(law: Any) -> Hashable:
    """Return what tells a law from others: formulas and tables by id, numbers by value."""
    if isinstance(law, Table | Expression):
        return id(law)
    if is_symbolic(law):
        return tuple(map(_identity, law))
    parts = law if _is_schedule(law) else [law]
    return tuple(as_numbers("controls", part).tobytes() for part in parts)


def _checked_law(model: Model, name: str, law: Any) -> Expression | Table:
    shape = model.equations().controls[name].shape
    if is_symbolic(law):
        return model.checked(law, f"The formula for control {name!r}", shape)
    if isinstance(law, Table):
        table = law
    else:
        times, values = law
        table = Table(name, times, values, "linear", "hold", Lookups())
    if len(table.axes) != 1 or table.shape != shape:
        raise InputError(
            f"A table for control {name!r} must have time as its one axis, and values of shape "
            f"{shape} at each time."
        )
    return table
