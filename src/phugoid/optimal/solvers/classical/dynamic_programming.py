"""`DynamicProgramming`: a feedback law over a grid of states (the handbook, 3.5)."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phugoid.errors import InputError, unknown_name
from phugoid.math import ByName, FloatArray, Numbers, by_name
from phugoid.model import as_numbers
from phugoid.optimal.errors import OutOfReachError
from phugoid.optimal.problem.formulas import gradient, uses
from phugoid.optimal.problem.statement import Statement
from phugoid.optimal.solvers.answer import Answer, Iteration, PreparedProblem, check_number
from phugoid.optimal.solvers.classical.bellman import MOST_STEPS, BellmanGrid, combinations
from phugoid.optimal.trajectories.path import Path
from phugoid.optimal.trajectories.scales import guessed_scales

_NAME = "Dynamic programming"
# The grid grows as a power of this.
_MOST_STATES = 5


@dataclass(frozen=True, kw_only=True)
class DynamicProgramming:
    """Gives the cost-to-go and a feedback law over a whole grid of states.

    Pass it to `Problem.solve`; the solution's ``law`` is then a `GridLaw`. It takes one phase with
    a fixed start and up to 5 states, and its search is global. Errors go as the step, and as the
    square of a cell over the step, so refine the grid faster than the step. A final equality is
    met to within half a cell.

    Parameters
    ----------
    grid
        ``(least, greatest, points)`` for each state and control, by label or symbol. A control
        that the problem restricts to a few values needs none.
    step
        The time for which each control is held, in the model's unit of time.
    memory
        The most that the grid may take, in units of bytes. A larger one is refused;
        ``details["memory"]`` is the need.

    Examples
    --------
    The least cost is tanh(1).

    >>> from phugoid import Model
    >>> from phugoid.optimal import Problem
    >>> model = Model()
    >>> x, u = model.state("x", 1.0), model.control("u")
    >>> _ = model.phase("motion", {"x": u})
    >>> problem = Problem(model, duration=1.0)
    >>> problem.minimize(problem.integral(x**2 + u**2))
    >>> method = DynamicProgramming(grid={x: (0, 1, 101), u: (-1, 0, 41)}, step=0.1)
    >>> law = problem.solve(method).law
    >>> round(law.value([1.0]), 2)
    0.76
    """

    grid: ByName[tuple[float, float, int]]
    step: float
    memory: float = 2e9

    def __post_init__(self) -> None:
        check_number("step", self.step, 1e-300, 1e300)
        check_number("memory", self.memory, 1.0, 1e15)


class GridLaw:
    """The cost-to-go and the best controls. States are in the model's order, along the last axis.

    It is the ``law`` of a solution by `DynamicProgramming`.

    Attributes
    ----------
    axes, times
        The grid. With a free duration the law does not depend on time, and ``times`` has one entry.
    step
        The time for which each control is held.
    values
        The cost-to-go at each time and point of the grid; infinite where no path is feasible.
    """

    def __init__(self, grid: BellmanGrid) -> None:
        self._grid = grid
        self.axes = grid.axes
        self.times = grid.times
        self.step = grid.step
        self.values = grid.values

    def _checked(self, states: Numbers) -> FloatArray:
        given = np.atleast_1d(as_numbers("states", states))
        if given.shape[-1] != len(self.axes):
            raise InputError(f"Give one value for each of {self._grid.state_labels}.")
        return given

    def value(self, states: Numbers, time: float = 0.0) -> float | FloatArray:
        """Return the least J from here on, at the last step that starts no later than ``time``.

        Parameters
        ----------
        states
            In the model's units, of shape ``(..., states)``.
        time
            In the model's unit of time.

        Returns
        -------
        float or ndarray
            J, of shape ``(...)``; infinite off the grid, or where no path is feasible.
        """
        given = self._checked(states)
        values = self._grid.value(given.reshape(-1, len(self.axes)), time)
        return values.reshape(given.shape[:-1]) if given.ndim > 1 else float(values[0])

    def controls(self, states: Numbers, time: float = 0.0) -> FloatArray:
        """Return the best controls, found afresh at these very states.

        Parameters
        ----------
        states
            In the model's units, of shape ``(..., states)``.
        time
            In the model's unit of time.

        Returns
        -------
        ndarray
            The controls that the solver chooses, of shape ``(..., controls)``; NaN if none is
            feasible.
        """
        given = self._checked(states)
        controls = self._grid.controls(given.reshape(-1, len(self.axes)), time)
        return controls.reshape(*given.shape[:-1], -1)

    def __repr__(self) -> str:
        pairs = zip(self.axes, self._grid.state_labels, strict=True)
        axes = ", ".join(f"{len(axis)} values of {label}" for axis, label in pairs)
        return f"<GridLaw on {axes}, in steps of {self.step:g}>"


def solve_on_grid(problem: PreparedProblem, options: DynamicProgramming) -> Answer:
    problem.require_one_plain_phase(_NAME)
    statement = problem.statement
    at = statement.places[0]
    low, high = statement.end_box
    shortest = low[at.duration]
    longest = high[at.duration]
    if statement.symbols.states.numel() > _MOST_STATES or statement.stages[0].rows.equality.any():
        raise OutOfReachError(_NAME, f"it has more than {_MOST_STATES} states, or a path equality")
    if shortest == longest and math.isfinite(longest):
        steps = max(round(longest / options.step), 1)
        step = longest / steps
    else:
        _require_steady(statement)
        steps = None
        step = options.step
    axes, choices, need = _checked_grid(statement, options, steps)
    grid = BellmanGrid(statement, axes, choices, low[at.start], step, steps)
    first = low[at.first]
    path = Path(statement, [grid.closed_loop(first)])
    if steps is None and not shortest - step <= path.duration <= longest + step:
        raise OutOfReachError(
            _NAME, f"the best flight takes {path.duration:g}, beyond the bounds of the duration"
        )
    value = float(grid.value(first[None], low[at.start])[0])
    error = abs(value - path.cost) / guessed_scales(path).cost
    return Answer(
        "dynamic programming",
        path,
        [Iteration(statement.sense * path.cost, error)],
        status="approximate",
        law=GridLaw(grid),
        feedback=grid,
        details={"memory": need, "value": value},
    )


def _require_steady(statement: Statement) -> None:
    at = statement.places[0]
    boundary = statement.boundary
    cost_of_time = gradient(statement.end_cost, statement.ends[at.duration])
    has_deadline = boundary.usage[boundary.variable < 0, at.duration].any()
    if has_deadline or not statement.stages[0].autonomous or uses(cost_of_time, statement.ends):
        raise OutOfReachError(_NAME, "with a free duration, nothing may depend on the time")
    if not boundary.usage[:, at.last].any():
        raise OutOfReachError(_NAME, "with a free duration, a final condition must end the flight")


class _EvenAxis(NamedTuple):
    least: float
    greatest: float
    points: int


def _even_axis(label: str, given: object) -> _EvenAxis:
    numbers = as_numbers(label, given)
    if numbers.shape == (3,) and np.isfinite(numbers).all():
        least, greatest, points = numbers.tolist()
        if least < greatest and points >= 2:
            return _EvenAxis(least, greatest, int(points))
    raise InputError(f"grid needs (least, greatest, points) for {label!r}, as in (-2.0, 2.0, 41).")


def _checked_grid(
    statement: Statement, options: DynamicProgramming, steps: int | None
) -> tuple[list[FloatArray], FloatArray, float]:
    """Return the axes of the states, every choice of the controls, and the bytes that they need."""
    stage = statement.stages[0]
    state_labels = statement.symbols.state_labels
    labels = state_labels + stage.control_labels
    given = by_name(options.grid)
    for name in given:
        if name not in labels:
            raise unknown_name("state or control", name, labels)
    axes = {stage.control_labels[k]: values for k, values in stage.choices.items()}
    even = {label: _even_axis(label, given.get(label, ())) for label in labels if label not in axes}

    # Counted before any axis is made, as one alone may be too large.
    counts = {label: len(values) for label, values in axes.items()}
    counts |= {label: axis.points for label, axis in even.items()}
    points = math.prod(counts[label] for label in state_labels)
    choices = math.prod(counts[label] for label in stage.control_labels)
    for_moves = choices * (len(state_labels) + 5)
    for_law = (steps or 1) * (2 + len(stage.control_labels))
    need = 8.0 * points * (for_moves + for_law)
    steps = steps or MOST_STEPS
    if need > options.memory or steps > MOST_STEPS:
        raise InputError(
            f"This grid needs {need / 1e9:.3g} GB and {steps} steps; the limits are "
            f"{options.memory / 1e9:.3g} GB and {MOST_STEPS}. Use fewer points or a longer step, "
            "or raise memory=."
        )
    axes |= {label: np.linspace(*axis) for label, axis in even.items()}
    controls = combinations([axes[label] for label in stage.control_labels])
    return [axes[label] for label in state_labels], controls, need
