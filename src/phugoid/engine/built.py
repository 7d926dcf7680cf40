"""Keeps the systems and programs built for each model, so that a repeated run starts at once."""

import weakref
from collections.abc import Mapping
from typing import Any

import numpy as np

from phugoid.engine.codegen.machine import COMPILER_LOCK
from phugoid.engine.methods import Method
from phugoid.engine.program import Program
from phugoid.engine.system import System
from phugoid.errors import InputError
from phugoid.math import Expression, Value, is_symbolic
from phugoid.model import Equations, Lookups, Model, Table, as_numbers

# Systems for one model, and programs for one system. Machine code outlives both.
_MOST_KEPT = 16

_built: "weakref.WeakKeyDictionary[Model, tuple[Equations, dict[Any, Built]]]" = (
    weakref.WeakKeyDictionary()
)


class Built:
    """A model's system under some control laws, and its programs."""

    def __init__(self, model: Model, laws: Mapping[str, Any]) -> None:
        self._laws = laws  # kept, so that their identities are not given to other objects
        checked = {name: _checked_law(model, name, law) for name, law in laws.items()}
        self.system = System(model.equations(), checked)
        self._programs: dict[Any, Program] = {}

    def program(
        self, methods: tuple[Method, ...], tracked: tuple[str, ...], *, screened: bool
    ) -> Program:
        key = (tuple(map(id, methods)), tracked, screened and bool(tracked))
        with COMPILER_LOCK:
            if key not in self._programs:
                _keep(self._programs, key, Program(self.system, methods, tracked, screened))
            return self._programs[key]


def built_for(model: Model, controls: Mapping[str, Value]) -> Built:
    laws = {name: law for name, law in controls.items() if is_law(law)}
    key = tuple((name, _identity(law)) for name, law in laws.items())
    with COMPILER_LOCK:
        if model not in _built or _built[model][0] is not model.equations():
            _built[model] = (model.equations(), {})
        kept = _built[model][1]
        if key not in kept:
            _keep(kept, key, Built(model, laws))
        return kept[key]


def _keep(kept: dict[Any, Any], key: Any, value: Any) -> None:
    if len(kept) == _MOST_KEPT:
        del kept[next(iter(kept))]
    kept[key] = value


def is_law(control: Value) -> bool:
    return isinstance(control, Table) or is_symbolic(control) or _is_schedule(control)


def _is_schedule(control: Value) -> bool:
    """Say whether a control is given as ``(times, values)``."""
    return isinstance(control, tuple) and len(control) == 2 and np.ndim(control[0]) == 1


def _identity(law: Any) -> Any:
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
    table = (
        law if isinstance(law, Table) else Table(name, law[0], law[1], "linear", "hold", Lookups())
    )
    if len(table.axes) != 1 or table.shape != shape:
        raise InputError(
            f"A table for control {name!r} must have time as its one axis, and values of shape "
            f"{shape} at each time."
        )
    return table
