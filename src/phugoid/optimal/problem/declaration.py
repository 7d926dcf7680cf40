"""`Problem`: what to make least or greatest, and under which conditions."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import casadi
import numpy as np
from casadi import SX

from phugoid.errors import InputError, ModelError, unknown_name
from phugoid.math import Comparison, Expression, FloatArray, Value, as_expression
from phugoid.model import STOP, Equations, Event, Group, Model, as_numbers
from phugoid.optimal.problem.formulas import branches, column, uses
from phugoid.optimal.problem.phases import Link, ProblemPhase, Span, read_span
from phugoid.optimal.problem.statement import Row

if TYPE_CHECKING:
    from phugoid.engine import Run
    from phugoid.optimal.results.solution import Solution
    from phugoid.optimal.solvers.dispatch import Solver

MAX_PHASES = 200
# A formula with more nodes than this is no easier to recognise when written out.
_LONGEST_LABEL = 12


class Names:
    """Short texts for formulas, so that conditions are labelled in the user's own words."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._known: dict[int, tuple[SX, str]] = {}

    def add(self, formula: SX, text: str) -> None:
        self._known[formula.element_hash()] = formula, text  # kept alive, so its hash stays its own

    def of(self, formula: SX) -> str:
        if formula.is_constant():
            return f"{float(formula):.10g}"
        if formula.element_hash() in self._known:
            return self._known[formula.element_hash()][1]
        for quantity in self._model.quantities.values():
            for label, entry in zip(
                quantity.labels, quantity.expression.sx.nonzeros(), strict=True
            ):
                if entry.element_hash() == formula.element_hash():
                    return label
        return str(formula) if casadi.n_nodes(formula) <= _LONGEST_LABEL else "formula"


class Integral(NamedTuple):
    """``phases`` is None if it runs over all."""

    symbol: SX
    integrand: SX
    phases: Sequence[ProblemPhase] | None


class Problem:
    """An optimal control problem on a model.

    The solver chooses every control, within its declared bounds. States start at the model's
    values and parameters keep theirs, unless freed. Declared bounds of states hold throughout.

    Parameters
    ----------
    duration
        Of the first phase. A number fixes it; ``(least, greatest)`` leaves it to the solver.
    start
        The time at the start, in the same forms.
    phase
        The model's phase to fly; by default its first.
    controls
        Numbers or formulas for controls that the solver is not to choose.
    parameters, initial
        Values that replace the model's, as in `simulate`.

    Attributes
    ----------
    phases
        Each a `ProblemPhase`, in order.
    """

    def __init__(
        self,
        model: Model,
        *,
        duration: Span,
        start: Span = 0.0,
        phase: str | None = None,
        controls: Mapping[str, Value] | None = None,
        parameters: Mapping[str, Value] | None = None,
        initial: Mapping[str, Value] | None = None,
    ) -> None:
        if not isinstance(model, Model):
            raise InputError(f"The first argument must be a Model, not {type(model).__name__}.")
        self.model, self.names = model, Names(model)
        self._declared = equations = model.equations()
        self.start_span = read_span("start", start)
        self.parameter_values, self.initial_values = dict(parameters or {}), dict(initial or {})
        equations.parameters.pack(self.parameter_values)
        self.freed: set[str] = set()
        self.choices: dict[str, FloatArray] = {}
        self.integrals: list[Integral] = []
        self.conditions: list[tuple[Row, Sequence[ProblemPhase] | None]] = []
        self.objective: tuple[float, SX] | None = None
        self.guesses: dict[str, Value] = {}
        self.example: Run | Solution | None = None
        self._controls = dict(controls or {})
        name = list(equations.rates)[equations.phase_index(phase)]
        modes = self.starting_values()[equations.states.size :, 0]
        self.phases = [ProblemPhase(self, name, duration, self._controls, Link({}), modes)]

    def add_phase(
        self,
        phase: str | None = None,
        *,
        duration: Span,
        jump: Mapping[str, Value] | None = None,
        event: str | None = None,
        controls: Mapping[str, Value] | None = None,
    ) -> ProblemPhase:
        """Add a phase after the last. Time and states carry over.

        Parameters
        ----------
        phase
            The model's phase to fly; by default the same as before, or the one ``event`` leads to.
        jump
            New values of states and modes, as formulas of the values just before, and of
            ``initial``, ``final`` and ``duration`` of the phases so far.
        event
            An event of the model: the phase before ends where its guard is zero, and its reset is
            the jump.
        controls
            Given controls in this phase; by default those given to the problem.
        """
        if len(self.phases) == MAX_PHASES:
            raise InputError(f"A problem may have at most {MAX_PHASES} phases.")
        if self.objective or self.conditions or self.guesses:
            raise InputError(
                "Add all phases before any condition, objective or guess, because the end and the "
                "duration of the problem move with each phase."
            )
        equations, before = self.equations(), self.phases[-1]
        cause = None if event is None else self._event(event, before.name)
        if phase is None:
            phase = cause.then if cause and cause.then not in (None, STOP) else before.name
        equations.phase_index(phase)
        changes = dict(cause.reset if cause else {})
        modes, variables = SX(before.modes), self._declared.variables
        for name, value in (jump or {}).items():
            changes[name] = as_expression(value)
            if changes[name].shape != variables[name].shape:
                raise ModelError(f"The jump of {name!r} needs shape {variables[name].shape}.")
        for name in (name for name in changes if name in equations.modes):
            modes[equations.modes[name].span] = before.final(changes[name]).sx
        given = self._controls if controls is None else controls
        added = ProblemPhase(self, str(phase), duration, given, Link(changes, cause), modes)
        self.phases.append(added)
        return added

    @property
    def duration(self) -> Expression:
        """The duration of all phases together."""
        total = Expression(casadi.sum1(column(phase.duration.sx for phase in self.phases)))
        self.names.add(total.sx, "duration")
        return total

    def initial(self, formula: Value) -> Expression:
        """Return the value of a formula at the start."""
        return self.phases[0].initial(formula)

    def final(self, formula: Value) -> Expression:
        """Return the value of a formula at the end."""
        return self.phases[-1].final(formula)

    def integral(self, formula: Value) -> Expression:
        """Return the integral of a formula over time, for an objective or a condition."""
        return self.integral_over(None, formula)

    def free(self, *quantities: str | Expression) -> None:
        """Let the solver choose parameters, or where states start, within their declared bounds."""
        equations = self.equations()
        both = Group(
            "state or parameter", equations.states.quantities + equations.parameters.quantities
        )
        for quantity in quantities:
            if isinstance(quantity, str):
                self.freed.update(both.labels[both[quantity].span])
            else:
                self.free(*map(self.names.of, as_expression(quantity).sx.nonzeros()))

    def restrict(self, control: str | Expression, values: Sequence[float]) -> None:
        """Let a control take only the given values. Shooting and dynamic programming can do so."""
        name = control if isinstance(control, str) else self.names.of(as_expression(control).sx[0])
        controls, numbers = self.equations().controls, np.unique(as_numbers(name, values))
        if controls[name].shape or len(numbers) < 2 or not np.isfinite(numbers).all():
            raise InputError("restrict takes one scalar control, and two or more numbers.")
        self.choices[name] = controls.checked(name, numbers, many=True)

    def periodic(self, *states: str | Expression) -> None:
        """Let states start anywhere, provided that they end at the same values."""
        self.free(*states)
        for state in states:
            symbol = self.model[state] if isinstance(state, str) else state
            self.require(self.final(symbol) == self.initial(symbol))

    def require(self, *conditions: Value, name: str | None = None) -> None:
        """Demand comparisons (``==``, ``<=``, ``>=``).

        One of ``initial``, ``final``, ``integral``, ``duration`` and parameters holds once. One of
        time, states or controls holds along the whole path. ``name`` labels it in reports.
        """
        self.require_in(None, conditions, name)

    def minimize(self, objective: Value) -> None:
        """Make least a formula of `initial`, `final`, `integral`, `duration` and parameters."""
        self._aim(1.0, objective)

    def maximize(self, objective: Value) -> None:
        """Make a formula greatest; see `minimize`."""
        self._aim(-1.0, objective)

    def guess(self, example: Run | Solution | None = None, /, **values: Value) -> None:
        """Say roughly what the answer looks like.

        Parameters
        ----------
        example
            A simulation or an earlier solution to start from.
        values
            ``duration``, free parameters, states and controls by name. A sequence holds values at
            even steps of time, such as ``(first, last)``. By default a state runs straight from its
            start to its required end, and a control keeps its declared value.
        """
        if example is not None:
            if not (hasattr(example, "at") and hasattr(example, "end_time")):
                raise InputError("guess takes a Run, a Solution, or values by name: guess(x=1.0).")
            self.example = example
        self.guesses |= self.checked_guesses(values)

    def solve(self, method: str | Solver = "collocation") -> Solution:
        """Find the optimal path.

        Parameters
        ----------
        method
            ``"collocation"``, ``"shooting"``, ``"gradient"``, ``"newton-kantorovich"``,
            ``"linear-quadratic"``, or a solver with options, such as ``Collocation(degree=5)``.

        Raises
        ------
        InfeasibleError, NotConvergedError
            If there is no answer, or none was found.
        OutOfReachError
            If the method cannot take this kind of problem.
        """
        from phugoid.optimal.solvers.dispatch import solve

        return solve(self, method)

    def assess(self, run: Run) -> Solution:
        """Treat a simulation as a candidate, so that its ``report()`` says if it is optimal."""
        from phugoid.optimal.solvers.dispatch import assess

        return assess(self, run)

    def snapshot(self) -> Problem:
        """Return a copy that later changes to the problem or its model leave alone."""
        twin = copy.copy(self)
        twin.model, twin.phases = self.model.copy(), list(self.phases)
        twin.guesses, twin.parameter_values = dict(self.guesses), dict(self.parameter_values)
        return twin

    def equations(self) -> Equations:
        """Return the model's equations, which must still have the states that it had."""
        now, then = self.model.equations(), self._declared
        if (now.states.labels, now.modes.labels) != (then.states.labels, then.modes.labels):
            raise ModelError(
                "The model has gained states since the problem was made. Make it anew."
            )
        return now

    def starting_values(self) -> SX:
        """Return the states and modes at the start, as numbers or formulas of parameters."""
        numbers = self._declared.variables.pack(self.initial_values)
        return self.equations().closed_starts(SX(casadi.DM(numbers)))

    def integral_over(self, phases: Sequence[ProblemPhase] | None, formula: Value) -> Expression:
        integrand = self.model.checked(formula, "The integrand")
        symbols = []
        for entry in integrand.sx.nonzeros():
            symbols.append(SX.sym(f"integral({self.names.of(entry)})"))
            self.integrals.append(Integral(symbols[-1], entry, phases))
        return Expression(column(symbols), integrand.shape)

    def require_in(
        self, phases: Sequence[ProblemPhase] | None, conditions: Sequence[Value], name: str | None
    ) -> None:
        for condition in conditions:
            if not isinstance(condition, Comparison) or condition.relation == "!=":
                raise ModelError(
                    "require takes comparisons of model quantities with ==, <= or >=. Give a range "
                    "as two: problem.require(x >= 0, x <= 10)."
                )
            zeros, relation = np.zeros(condition.shape), condition.relation[0] + "="
            sides = (
                (x if x.shape == zeros.shape else x + zeros).sx.nonzeros()
                for x in (condition.left, condition.right)
            )
            for left, right in zip(*sides, strict=True):
                label = name or f"{self.names.of(left)} {relation} {self.names.of(right)}"
                formula = right - left if relation == ">=" else left - right
                if any(x.is_constant() and not x.is_regular() for x in (left, right)):
                    raise InputError(f"The condition {label} needs a finite number.")
                # IPOPT cannot settle in the corner of a maximum, but can between two conditions.
                for part in [formula] if relation == "==" else branches(formula):
                    self.conditions.append((Row(label, part, relation == "=="), phases))

    def checked_guesses(self, values: Mapping[str, Value]) -> dict[str, Any]:
        """Give every guess a first axis that runs over time."""
        equations, checked = self.equations(), {}
        groups = (equations.states, equations.controls, equations.parameters)
        known = Group("state, control or parameter", (q for x in groups for q in x.quantities))
        for name, value in values.items():
            shape = () if name == "duration" else known[name].shape
            numbers = as_numbers(name, value)
            constant = name == "duration" or name in equations.parameters
            if numbers.shape in ((), shape):
                numbers = np.broadcast_to(numbers, (1, *shape))
            elif constant or numbers.shape[1:] != shape or not numbers.size:
                raise InputError(f"The guess of {name!r} has the wrong shape, {numbers.shape}.")
            if not np.isfinite(numbers).all() or (name == "duration" and numbers[0] <= 0):
                raise InputError(f"The guess of {name!r} cannot be {value!r:.60}.")
            checked[name] = numbers.reshape(len(numbers), -1)
        return checked

    def _aim(self, sense: float, objective: Value) -> None:
        formula, equations = as_expression(objective), self.equations()
        if formula.shape:
            raise ModelError("The objective must be a scalar. Sum its entries, or pick one.")
        closed = equations.closed(formula.sx)
        groups = (equations.states, equations.controls, equations.modes)
        if uses(closed, column([equations.time, *(group.sx for group in groups)])):
            raise ModelError(
                "The objective changes along the path. Say when it counts: problem.final(x), "
                "problem.integral(x) or problem.duration."
            )
        self.objective = sense, closed

    def _event(self, name: str, phase: str) -> Event:
        events = {x.name: x for x in self.model.events if x.phase in (None, phase)}
        if name not in events:
            raise unknown_name(f"event in phase {phase!r}", name, events)
        return events[name]

    def __repr__(self) -> str:
        return f"<Problem on {self.model.name!r}: {self.phases}, {len(self.conditions)} conditions>"
