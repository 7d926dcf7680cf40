"""The ``free=`` argument that trimming, shooting and fitting share."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, cast

import casadi
import numpy as np

from phugoid.engine import Options, make_task
from phugoid.errors import InputError, ModelError, unknown_name
from phugoid.math import Comparison, Expression, FloatArray, Value
from phugoid.model import Bounds, Group, Model, as_numbers

Names: TypeAlias = str | Sequence[str]
Free: TypeAlias = Names | Mapping[str, Bounds | None]
"""Names of quantities or of single entries, as ``"v[2]"``; as a mapping, each with its bounds."""

Requirements: TypeAlias = Expression | Sequence[Expression] | Mapping[str, Expression]

_OPTION_OF = {
    "state": "initial",
    "mode": "initial",
    "control": "controls",
    "parameter": "parameters",
}


def with_values(options: Options, inputs: Group, values: Mapping[str, Value]) -> Options:
    """Return the options of a run with some `settable` entries replaced."""
    changed: Any = options.copy()
    for label, value in values.items():
        key = _OPTION_OF[inputs[label].quantity.kind]
        others = {name: x for name, x in (changed.get(key) or {}).items() if name != label}
        changed[key] = others | {label: value}
    return cast(Options, changed)


def first_values(model: Model, options: Options, guess: Mapping[str, Value]) -> FloatArray:
    """Return all `settable` values at the start of a run, with ``guess`` before the options'."""
    equations = model.equations()
    inputs = equations.inputs
    task = make_task(model, 0.0, True, with_values(options, inputs, guess))
    return task.starting_inputs(options.get("start", 0.0))


def positions(group: Group, names: Names | Mapping[str, Value], role: str) -> list[int]:
    """Return where the named entries lie in a group."""
    found: list[int] = []
    for name in [names] if isinstance(names, str | Expression) else names:
        if not isinstance(name, str):
            raise ModelError(f"{role} takes names, as in {role}['h'], not {name!r:.40}.")
        places = range(group.size)[group[name].span]
        if not set(found).isdisjoint(places):
            raise InputError(f"{role} names {name!r} twice. Keep one.")
        found += places
    return found


class Unknowns:
    """Entries of a group that are to be found, within their declared and their given bounds."""

    def __init__(self, group: Group, free: Free) -> None:
        self._group, self.places = group, positions(group, free, "free=")
        if not self.places:
            raise InputError("free= is empty. Name the quantities that are to be found.")
        self.labels = [group.labels[place] for place in self.places]
        low, high = group.low.copy(), group.high.copy()
        for name, bounds in free.items() if isinstance(free, Mapping) else ():
            if bounds is None:
                continue
            if not isinstance(bounds, tuple | list) or len(bounds) != 2:
                raise InputError(
                    f"free= needs (low, high) or None for {name!r}, not {bounds!r:.40}. "
                    "A first value goes in guess=."
                )
            span = group[name].span
            for limits, given, tighter in zip((low, high), bounds, (np.fmax, np.fmin), strict=True):
                if given is not None:
                    limits[span] = tighter(limits[span], as_numbers(name, given).ravel())
            if (low[span] > high[span]).any():
                raise InputError(f"The bounds of {name!r} leave no room. Give (low, high).")
        self.low, self.high = low[self.places], high[self.places]

    def check_guess(self, guess: Mapping[str, Value], remedy: str) -> None:
        for name in guess:
            if set(self.places).isdisjoint(positions(self._group, name, "guess=")):
                raise InputError(f"{name!r} has a guess but is not free. {remedy}")

    def on_limits(self, x: Value) -> dict[str, str]:
        """Return ``"lower"`` or ``"upper"`` for each unknown that sits on a bound."""
        return {
            label: "lower" if value <= low else "upper"
            for label, value, low, high in zip(self.labels, x, self.low, self.high, strict=True)
            if value <= low or value >= high
        }

    def describe_limits(self, x: Value) -> str:
        values = dict(zip(self.labels, x, strict=True))
        return " and ".join(
            f"{label} is at its {side} limit of {values[label]:g}"
            for label, side in self.on_limits(x).items()
        )


def found_value(found: Mapping[str, float], name: str) -> Value:
    """Pick one entry, or all those of a vector, from values that are kept entry by entry."""
    if name in found:
        return found[name]
    if entries := [value for label, value in found.items() if label.startswith(name + "[")]:
        return np.array(entries)
    raise unknown_name("free quantity", name, found)


def named_requirements(require: Requirements, role: str) -> dict[str, Value]:
    if isinstance(require, Mapping):
        return dict(require)
    listed = [require] if isinstance(require, Expression) else require
    return {f"{role} {number}": each for number, each in enumerate(listed, start=1)}


def residuals_of(required: Mapping[str, Value]) -> tuple[list[str], casadi.SX]:
    """Turn equalities, and formulas that must vanish, into labelled residuals."""
    labels, parts = [], [casadi.SX(0, 1)]
    for name, given in required.items():
        if isinstance(given, Comparison) and given.relation != "==":
            raise ModelError(f"{name} is an inequality. Use ==, or put bounds in free=.")
        if not isinstance(given, Expression):
            raise ModelError(
                f"{name} must be a formula, as in model['h'] == 100, not {given!r:.40}."
            )
        difference = given.left - given.right if isinstance(given, Comparison) else given
        parts.append(difference.sx)
        labels += [f"{name}[{k}]" for k in range(given.size)] if given.shape else [name]
    return labels, casadi.vertcat(*parts)
