"""`Solution`: an optimal path with its costates and multipliers, whichever solver found it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from phugoid.display import fields_repr
from phugoid.engine import Named
from phugoid.errors import InputError, unknown_name
from phugoid.math import FloatArray, Value
from phugoid.model import Group, as_numbers
from phugoid.optimal.checks.evidence import Evidence
from phugoid.optimal.extremals.arcs import stretches_of
from phugoid.optimal.extremals.canonical import pull_of
from phugoid.optimal.problem.declaration import Problem
from phugoid.optimal.problem.formulas import gradient
from phugoid.optimal.problem.statement import Points
from phugoid.optimal.results.report import OptimalityReport, examine
from phugoid.optimal.results.simulation import flight
from phugoid.optimal.solvers.answer import Answer
from phugoid.optimal.solvers.collocation.solver import with_fitted_costates
from phugoid.optimal.trajectories.path import Path, within
from phugoid.optimal.trajectories.scales import Scales, guessed_scales, settled_scales

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure

    from phugoid.engine import Run

# A time this close to the ends, as a share of the duration, is rounding and not beyond them.
_END_SLACK = 1e-7
# Straight lines between this many samples follow a programme to about a millionth of its size.
_PROGRAMME_SAMPLES = 2000


@dataclass(frozen=True)
class Arc:
    """A stretch of time on which the same conditions are active.

    Attributes
    ----------
    active, singular
        Labels of the active path conditions, and of the controls that are singular.
    touches
        Labels of the state constraints that the path touches at the arc's end.
    """

    start: float
    end: float
    phase: int
    active: tuple[str, ...]
    singular: tuple[str, ...]
    touches: tuple[str, ...]

    @property
    def description(self) -> str:
        return "; ".join([*self.active, *(f"{x} singular" for x in self.singular)]) or "free"

    __repr__ = fields_repr


class Values(Named):
    """States, modes, controls and outputs by name, at one time or at an array of times.

    Costates and multipliers are those of the least J, which is minus a maximised objective.
    """

    def __init__(
        self, solution: Solution, time: Value, parts: Sequence[tuple[Value, int, Any]]
    ) -> None:
        """Each part holds a mask of the times, a phase, and a function from its piece to points."""
        self.time, self._solution, self._parts = time, solution, parts
        self._names = solution.quantities

    def _points(self, path: Path) -> Iterator[tuple[Value, Points]]:
        return ((mask, take(path.pieces[index])) for mask, index, take in self._parts)

    def _by_label(self, labelled: Any, fill: float) -> dict[str, Any]:
        found: dict[str, FloatArray] = {}
        for stage in self._solution.path.statement.stages:
            found |= {label: np.full(np.shape(self.time), fill) for label in labelled(stage)[0]}
        for mask, points in self._points(self._solution.path):
            labels, formulas = labelled(points.stage)
            for label, values in zip(
                labels, np.moveaxis(points.vector(formulas), -1, 0), strict=True
            ):
                found[label][mask] = values
        return {label: values[()] for label, values in found.items()}

    @cached_property
    def _visible(self) -> FloatArray:
        values = np.empty((*np.shape(self.time), self._names.size))
        for mask, points in self._points(self._solution.answer.path):
            values[mask] = points.vector(points.stage.visible)
        return values

    @cached_property
    def costates(self) -> dict[str, Any]:
        """By the label of each state, such as ``"h"`` or ``"v[2]"``."""
        return self._by_label(lambda x: (x.symbols.state_labels, x.symbols.costates), 0.0)

    @cached_property
    def hamiltonian(self) -> Any:
        return self._by_label(lambda stage: (["H"], stage.hamiltonian), 0.0)["H"]

    @cached_property
    def switching(self) -> dict[str, Any]:
        """The derivative of H by each control; NaN in a phase where the control is given."""
        return self._by_label(lambda stage: (stage.control_labels, stage.switching), np.nan)

    @cached_property
    def multipliers(self) -> dict[str, Any]:
        """Those of the path conditions, by label, per unit of time."""
        return self._by_label(lambda stage: (stage.path.labels, stage.multipliers), 0.0)

    def _entry(self, name: str) -> Any:
        return self._names.pick(name, self._visible)


class Solution:
    """The result of `Problem.solve`. ``solution["h"]`` gives a quantity at each of ``times``.

    Attributes
    ----------
    status
        ``"solved"``; or, where the solver was told to stop short, ``"unrefined"`` (too few
        intervals or points), ``"penalised"``, ``"approximate"`` (a grid) or ``"candidate"``.
    objective
        In the sense in which it was posed.
    error, iterations
        The solver's own last measure of its error, and each of its steps.
    phase_times
        The start of each phase, then the end.
    law
        The feedback law, from the solvers that give one; else None.
    details
        Further findings that only this solver has.
    """

    def __init__(self, problem: Problem, answer: Answer) -> None:
        self.problem, self.answer, path = problem, answer, answer.path
        self.method, self.status, self.law = answer.method, answer.status, answer.law
        self.iterations, self.details = list(answer.iterations), dict(answer.details)
        self.error = self.iterations[-1].error if self.iterations else np.nan
        self.objective = path.statement.sense * (path.cost if answer.cost is None else answer.cost)
        self.phase_times = np.array([piece.start for piece in path.pieces] + [path.pieces[-1].end])
        self.start_time, self.end_time = self.phase_times[[0, -1]].tolist()
        self.duration = path.duration
        equations = problem.equations()
        groups = (equations.states, equations.modes, equations.controls, equations.outputs)
        self.quantities = Group("quantity", (q for group in groups for q in group.quantities))

    @cached_property
    def path(self) -> Path:
        """The piecewise polynomials. Costates that the solver did not give are fitted."""
        path = self.answer.path
        return with_fitted_costates(path) if path.end_multipliers is None else path

    @cached_property
    def scales(self) -> Scales:
        return settled_scales(self.path, self.answer.scales or guessed_scales(self.path))

    @cached_property
    def parameters(self) -> dict[str, Any]:
        """All of the model's parameters, the free ones at their optimal values."""
        path, group = self.answer.path, self.problem.equations().parameters
        values = group.pack(self.problem.parameter_values)
        values[[group[x].start for x in path.statement.symbols.design_labels]] = path.design
        return group.unpack(values)

    @cached_property
    def multipliers(self) -> dict[str, float]:
        """Those of the end conditions, by label: easing one by d lowers J by d times it."""
        labels = self.path.statement.boundary.labels
        return dict(zip(labels, np.asarray(self.path.end_multipliers).tolist(), strict=True))

    def at(self, time: Value, *, phase: int | None = None) -> Values:
        """Return the values at a time or an array of times; at a jump, those before it.

        ``phase``, counted from 0, picks the side of a boundary between phases.
        """
        times, slack = as_numbers("time", time), _END_SLACK * self.duration
        if phase is not None and phase not in range(count := len(self.phase_times) - 1):
            raise InputError(f"phase must be from 0 to {count - 1}, not {phase!r:.60}.")
        first, last = self.phase_times[[0, -1] if phase is None else [phase, phase + 1]]
        if not (inside := (times >= first - slack) & (times <= last + slack)).all():
            raise InputError(
                f"The path covers t = {first:.12g} to {last:.12g}, not {times[~inside][0]:.12g}."
            )
        phases = (
            np.searchsorted(self.phase_times[1:-1], times)
            if phase is None
            else np.full(times.shape, phase)
        )

        def part(index: int) -> tuple[Value, int, Any]:
            mask = phases == index
            return mask, index, lambda x: x.at((times[mask] - x.start) / (x.duration or 1.0))

        return Values(self, times[()], [part(index) for index in np.unique(phases)])

    @cached_property
    def initial(self) -> Values:
        return Values(self, self.start_time, [((), 0, lambda piece: piece.first)])

    @cached_property
    def final(self) -> Values:
        return Values(self, self.end_time, [((), -1, lambda piece: piece.last)])

    @cached_property
    def history(self) -> Values:
        """The values at the start of each phase and at every node."""
        parts: list[tuple[Value, int, Any]] = []
        times: list[float] = []
        for index, piece in enumerate(self.answer.path.pieces):
            nodes = len(times) + 1 + np.arange(piece.shares.size).reshape(piece.shares.shape)
            parts += [(len(times), index, lambda x: x.first), (nodes, index, lambda x: x.nodes)]
            times += [piece.start, *piece.nodes.time.flat]
        return Values(self, np.array(times), parts)

    @property
    def times(self) -> FloatArray:
        return np.asarray(self.history.time)

    def __getitem__(self, name: str) -> Any:
        return self.history[name]

    @cached_property
    def arcs(self) -> list[Arc]:
        """The stretches of the path in order, each with the conditions that are active on it."""
        arcs = []
        for index, piece in enumerate(self.path.pieces):
            labels, controls = piece.stage.path.labels, piece.stage.control_labels
            for stretch in stretches_of(piece, self.scales, index):
                regime = stretch.regime
                held = [f"{controls[k]} == {value:g}" for k, value in regime.held]
                arcs.append(
                    Arc(
                        piece.start + piece.duration * stretch.first,
                        piece.start + piece.duration * stretch.last,
                        index,
                        (*(labels[row] for row in regime.rows), *held),
                        tuple(controls[k] for k in regime.singular),
                        tuple(labels[row] for row in stretch.touches),
                    )
                )
        return arcs

    def sensitivity(self, name: str) -> float:
        """Return the derivative of the optimal objective by a parameter or a starting state.

        A state that starts on one of its limits has no two-sided derivative.
        """
        statement = self.path.statement
        symbols = statement.symbols
        starts = {
            label: row.label
            for label in symbols.state_labels
            for row in statement.conditions
            if row.given and row.label.startswith(f"initial({label}) == ")
        }
        if name in starts:  # not its costate, which leaves out any use of initial(...)
            return -statement.sense * self.multipliers[starts[name]]
        if name not in symbols.constant_labels:
            known = [*symbols.constant_labels, *starts]
            raise unknown_name("fixed parameter or starting state", name, known)
        return statement.sense * float(self._slopes[symbols.constant_labels.index(name)])

    @cached_property
    def _slopes(self) -> FloatArray:
        """The derivatives of J by all fixed parameters, which cost no more than one does."""
        path, constants = self.path, self.path.statement.symbols.constants
        at_ends = path.at_ends(gradient(path.statement.end_lagrangian, constants))[:, 0]
        return at_ends + sum(pull_of(piece, constants) for piece in path.pieces)

    def report(self, *, limit: float | None = None, value: Value = None) -> OptimalityReport:
        """Test the solution against the necessary conditions of optimality.

        Parameters
        ----------
        limit
            The greatest scaled residual that passes: by default 1e-6 for the solvers that integrate
            the costate equations to convergence, and 1e-3 for the others.
        value
            The least cost-to-go as a formula of time and states, if known, to test costates by.
        """
        model, known = self.problem.model, None
        if value is not None:
            known = self.problem.equations().closed(model.checked(value, "value", ()).sx)
        answer = replace(self.answer, path=self.path, limit=limit or self.answer.limit)
        return examine(Evidence(answer, self.scales, known), self)

    @cached_property
    def controls(self) -> dict[str, tuple[FloatArray, FloatArray]]:
        """The programme as close samples, for ``simulate(model, controls=solution.controls)``."""
        pieces, equations = self.answer.path.pieces, self.problem.equations()
        count = max(_PROGRAMME_SAMPLES // sum(len(piece.states) for piece in pieces), 8)
        local = np.linspace(1e-6, 1.0, count)  # a control may jump at the start of an interval
        times = np.unique(np.concatenate([within(x.edge_times, local).ravel() for x in pieces]))
        values = self.at(times)
        return {name: (times, values[name]) for name in equations.controls}

    def flight(self, *, feedback: bool = False) -> dict[str, Any]:
        """Return the arguments that fly the solution, with its phases, jumps and free values.

        They suit `simulate` and `sweep` alike: ``sweep(samples=..., **solution.flight())``.
        With ``feedback`` the controls follow the law, and not the programme.
        """
        path = self.answer.path
        chosen = dict(zip(path.statement.symbols.design_labels, path.design.tolist(), strict=True))
        return flight(self.problem, self.answer, self.problem.parameter_values | chosen, feedback)

    def simulate(self, *, feedback: bool = False) -> Run:
        """Fly the solution with the engine; see `flight`."""
        from phugoid.engine import simulate

        return simulate(**self.flight(feedback=feedback))

    def to_frame(self, times: Value = None) -> pandas.DataFrame:
        """Return a table with a row for each of ``times``, by default those of `history`."""
        import pandas

        return pandas.DataFrame(self.columns(times))

    def columns(self, times: Value = None) -> dict[str, FloatArray]:
        """Return the columns of `to_frame`."""
        values = self.history if times is None else self.at(np.atleast_1d(times))
        columns = {"time": values.time} | {label: values[label] for label in self.quantities.labels}
        columns |= {f"costate of {label}": x for label, x in values.costates.items()}
        return columns | {"hamiltonian": values.hamiltonian}

    def plot(self, names: Sequence[str] | str | None = None) -> Figure:
        """Draw quantities against time, by default states and controls, with the arcs shaded."""
        from phugoid.optimal.results.figures import plot_solution

        return plot_solution(self, names)

    def _repr_html_(self) -> str:
        from phugoid.optimal.results.figures import solution_html

        return solution_html(self)

    def __repr__(self) -> str:
        return (
            f"<Solution by {self.method}, {self.status}: objective {self.objective:.9g}, "
            f"duration {self.duration:.7g}, error {self.error:.1e}>"
        )
