"""`ProblemPhase`: one stretch of a problem, and the words that a problem shares with it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

import casadi
import numpy as np
from casadi import SX

from phugoid.errors import InputError, ModelError
from phugoid.math import Expression, Value, as_expression
from phugoid.model import Event, as_numbers
from phugoid.optimal.problem.formulas import column, uses

if TYPE_CHECKING:
    from phugoid.optimal.problem.declaration import Problem

Span: TypeAlias = float | tuple[float | None, float | None]
"""A number, which fixes a value, or the least and greatest value, either of which may be None."""


def read_span(name: str, span: Span, least: float = -math.inf) -> tuple[float, float]:
    given = span if isinstance(span, tuple | list) else (span, span)
    if len(given) == 2 and span is not None:
        pair = zip(given, (least, math.inf), strict=True)
        low, high = (as_numbers(name, default if x is None else x) for x, default in pair)
        if not (low.ndim or high.ndim) and least <= low <= high:
            return float(low), float(high)
    floor = f", not below {least:g}" * math.isfinite(least)
    raise InputError(f"{name} must be a number or (least, greatest){floor}; got {span!r:.60}.")


@dataclass(frozen=True)
class Link:
    """How a phase follows the one before: by new values, and perhaps at an event."""

    jump: Mapping[str, Expression]
    event: Event | None = None


class ProblemPhase:
    """A stretch of a problem that is flown in one phase of the model; see `Problem.add_phase`.

    Its methods are those of `Problem`, but speak of this stretch alone.

    Attributes
    ----------
    duration
        The symbol of its duration.
    """

    def __init__(
        self,
        problem: Problem,
        name: str,
        duration: Span,
        controls: Mapping[str, Value],
        link: Link,
        modes: SX,
    ) -> None:
        self._problem, self.name, self.link, self.modes = problem, name, link, modes
        self.span = read_span("duration", duration, 0.0)
        if not self.span[1]:
            raise InputError("duration must be above zero.")
        equations, model = problem.model.equations(), problem.model
        self.laws = {
            key: model.checked(
                law, f"The formula for control {key!r}", equations.controls[key].shape
            )
            for key, law in controls.items()
        }
        self.start, self.duration = SX.sym("start"), Expression(SX.sym("duration"))
        self.first = column(SX.sym(f"initial({x})") for x in equations.states.labels)
        self.last = column(SX.sym(f"final({x})") for x in equations.states.labels)
        self.guesses: dict[str, Value] = {}

    def initial(self, formula: Value) -> Expression:
        """Return the value of a formula at the start."""
        return self._at(formula, "initial", self.start, self.first)

    def final(self, formula: Value) -> Expression:
        """Return the value of a formula at the end."""
        return self._at(formula, "final", self.start + self.duration.sx, self.last)

    def integral(self, formula: Value) -> Expression:
        """Return the integral of a formula over time."""
        return self._problem.integral_over([self], formula)

    def require(self, *conditions: Value, name: str | None = None) -> None:
        """Demand conditions all through this phase."""
        self._problem.require_in([self], conditions, name)

    def guess(self, **values: Value) -> None:
        """Guess the ``duration`` of this phase, and states and controls during it."""
        self.guesses |= self._problem.checked_guesses(values)

    def resolved(self, formulas: SX) -> SX:
        """Put in this phase's modes and given controls, and search the tables."""
        equations = self._problem.model.equations()
        given = column(equations.controls.sx[equations.controls[key].span] for key in self.laws)
        laws = equations.closed(column(law.sx for law in self.laws.values()))
        if uses(laws, given):
            raise ModelError("A formula in controls= uses a control that controls= also sets.")
        steered = casadi.substitute(equations.closed(formulas), given, laws)
        return casadi.substitute(steered, equations.modes.sx, self.modes)

    def _at(self, formula: Value, end: str, time: SX, states: SX) -> Expression:
        problem, given = self._problem, as_expression(formula)
        equations, resolved = problem.equations(), self.resolved(given.sx)
        if uses(resolved, equations.controls.sx):
            raise ModelError(
                f"{end}(...) holds a control, which may take any value at one instant at no cost. "
                "Make it a state, with its rate as the control."
            )
        moving = column([equations.time, equations.states.sx])
        values = casadi.substitute(resolved, moving, column([time, states]))
        place = f" of phase {problem.phases.index(self) + 1}"
        outermost = problem.phases[0 if end == "initial" else -1] is self
        for old, new in zip(given.sx.nonzeros(), values.nonzeros(), strict=True):
            if not new.is_constant() and uses(new, column([self.start, self.duration.sx, states])):
                problem.names.add(new, f"{end}({problem.names.of(old)}){place * (not outermost)}")
        return Expression(values, given.shape)

    def __repr__(self) -> str:
        return f"ProblemPhase({self.name!r}, duration={np.unique(self.span).tolist()})"
