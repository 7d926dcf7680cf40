"""The arguments ``free=``, ``guess=`` and ``require=`` of trimming, shooting and fitting."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias

import casadi
import numpy as np

from phugoid.engine import Options, make_task
from phugoid.errors import InputError, ModelError, unknown_name
from phugoid.math import (
    ByName,
    Comparison,
    Expression,
    FloatArray,
    Name,
    Numbers,
    by_name,
    names_of,
)
from phugoid.model import Bounds, Group, Model, as_numbers
from phugoid.paths import QuantityPaths

Names: TypeAlias = Name | Iterable[Name]
"""One quantity or several. A single entry of a vector, as ``"v[2]"``, counts as a quantity."""

Free: TypeAlias = Names | ByName[Bounds | None]
"""The quantities to find; as a mapping, each with its bounds."""

Requirements: TypeAlias = Expression | Sequence[Expression] | Mapping[str, Expression]
"""Equalities, or formulas that must vanish; as a mapping, each with a name for messages."""

_OPTION_OF_KIND: dict[str, Literal["initial", "controls", "parameters"]] = {
    "state": "initial",
    "mode": "initial",
    "control": "controls",
    "parameter": "parameters",
}


def with_values(options: Options, inputs: Group, values: Mapping[str, Numbers]) -> Options:
    """Return the options of a run with some entries of `Equations.inputs` replaced."""
    changed = options.copy()
    for label, value in values.items():
        option = _OPTION_OF_KIND[inputs[label].quantity.kind]
        given: dict[str, Any] = by_name(changed.get(option))
        # Set last, so that an entry wins over a value for its whole vector.
        given.pop(label, None)
        given[label] = value
        changed[option] = given
    return changed


def first_values(model: Model, options: Options, guess: Mapping[str, Numbers]) -> FloatArray:
    """Return all of `Equations.inputs` at the start of a run. A guess wins over the options."""
    guessed = with_values(options, model.equations().inputs, guess)
    task = make_task(model, 0.0, True, guessed)
    return task.starting_inputs(options.get("start", 0.0))


def positions(group: Group, names: Names, role: str) -> list[int]:
    """Return where the named entries lie in a group. ``role`` names the argument in errors."""
    found: list[int] = []
    for name in names_of(names):
        entries = range(group.size)[group[name].span]
        if not set(found).isdisjoint(entries):
            raise InputError(f"{role} names {name!r} twice. Keep one.")
        found += entries
    return found


def free_by_name(free: Free) -> list[str] | dict[str, Bounds | None]:
    """Return ``free=`` with names in place of its symbols."""
    return by_name(free) if isinstance(free, Mapping) else names_of(free)


class Unknowns:
    """Entries of a group that are to be found, within their declared and their given bounds.

    Attributes
    ----------
    positions, labels
        Where each lies in the group, and its name.
    low, high
        Its bounds.
    """

    def __init__(self, group: Group, free: Free) -> None:
        named = free_by_name(free)
        self._group = group
        self.positions = positions(group, named, "free=")
        if not self.positions:
            raise InputError("free= is empty. Name the quantities that are to be found.")
        self.labels = [group.labels[position] for position in self.positions]
        low = group.low.copy()
        high = group.high.copy()
        if isinstance(named, dict):
            for name, bounds in named.items():
                if bounds is not None:
                    span = group[name].span
                    low[span], high[span] = _tightened(name, bounds, low[span], high[span])
        self.low = low[self.positions]
        self.high = high[self.positions]

    def check_guess(self, guess: Iterable[str], remedy: str) -> None:
        """Refuse a guess for something that is not free."""
        for name in guess:
            if set(self.positions).isdisjoint(positions(self._group, name, "guess=")):
                raise InputError(f"{name!r} has a guess but is not free. {remedy}")

    def on_limits(self, x: FloatArray) -> dict[str, str]:
        """Return ``"lower"`` or ``"upper"`` for each unknown that sits on a bound."""
        sides = {}
        for label, value, low, high in zip(self.labels, x, self.low, self.high, strict=True):
            if value <= low:
                sides[label] = "lower"
            elif value >= high:
                sides[label] = "upper"
        return sides

    def describe_limits(self, x: FloatArray) -> str:
        """Return a clause that names the unknowns on a bound; empty if there are none."""
        values = dict(zip(self.labels, x, strict=True))
        return " and ".join(
            f"{label} is at its {side} limit of {values[label]:g}"
            for label, side in self.on_limits(x).items()
        )


def _tightened(
    name: str, bounds: Bounds, low: FloatArray, high: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the range that lies within both the given bounds and the declared ones."""
    if not isinstance(bounds, tuple | list) or len(bounds) != 2:
        raise InputError(
            f"free= needs (low, high) or None for {name!r}, not {bounds!r:.40}. "
            "A first value goes in guess=."
        )
    given_low, given_high = bounds
    if given_low is not None:
        low = np.fmax(low, as_numbers(name, given_low).ravel())
    if given_high is not None:
        high = np.fmin(high, as_numbers(name, given_high).ravel())
    if (low > high).any():
        raise InputError(f"The bounds of {name!r} leave no room. Give (low, high).")
    return low, high


class FreeValueAccess(QuantityPaths):
    """Gives ``[]``, ``get`` and ``in`` to a result that keeps what it found entry by entry."""

    free: dict[str, float]

    def _entry_names(self) -> Collection[str]:
        return self.free

    def _entry(self, name: str) -> Any:
        if name in self.free:
            return self.free[name]
        entries = [value for label, value in self.free.items() if label.startswith(name + "[")]
        if not entries:
            raise unknown_name("free quantity", name, self.free)
        return np.array(entries)


def named_requirements(require: Requirements) -> dict[str, Expression]:
    """Return requirements by name. Those without one are numbered."""
    if isinstance(require, Mapping):
        return dict(require)
    listed = [require] if isinstance(require, Expression) else require
    return {f"requirement {number}": each for number, each in enumerate(listed, start=1)}


def residuals_of(required: Mapping[str, Expression]) -> tuple[list[str], casadi.SX]:
    """Turn equalities, and formulas that must vanish, into labels and a column of residuals."""
    labels = []
    residuals = [casadi.SX(0, 1)]
    for name, given in required.items():
        if not isinstance(given, Expression):
            raise ModelError(
                f"{name} must be a formula, as in model['h'] == 100, not {given!r:.40}."
            )
        if not isinstance(given, Comparison):
            residuals.append(given.sx)
        elif given.relation == "==":
            residuals.append((given.left - given.right).sx)
        else:
            raise ModelError(f"{name} is an inequality. Use ==, or put bounds in free=.")
        if given.shape:
            labels += [f"{name}[{k}]" for k in range(given.size)]
        else:
            labels.append(name)
    return labels, casadi.vertcat(*residuals)
