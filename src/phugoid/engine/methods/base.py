"""What a method is: a recipe that turns symbols for a start into symbols for one step.

A *fraction* is a place within a step, from 0 at its start to 1 at its end. The *chord* is the
straight line between the states at those two.
"""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import casadi
from casadi import SX

from phugoid.engine.methods.linear import Exchange

# Irrational, so that no periodic guard looks the same at all of them.
_WAYPOINT_FRACTIONS = (0.1459, 0.3820, 0.6572, 0.8708)

TINY = 1e-150
"""Added to a norm that may vanish, to keep a quotient by it finite."""


class RateFormulas(NamedTuple):
    """The rates as formulas of symbols for the time and the state, for methods that study them."""

    time: SX  # a symbol
    state: SX  # a column of symbols
    rates: SX  # a formula for each of those


class RoughState(NamedTuple):
    """A rough state within a step."""

    fraction: float
    state: SX


@dataclass(frozen=True)
class StepStart:
    """The start of a step, as symbols.

    Attributes
    ----------
    time, state
        Where the step starts.
    rate
        ``rates(time, state)``, kept from the step before.
    size
        The step, negative when time runs backwards.
    rates
        Evaluates the rates at any time and state.
    weights
        Given the end state, the factors that put errors in units of the tolerance.
    velocities
        For each state whose rate is simply another state, the position of that one.
    linearised
        Returns the Jacobian of the rates by the state and by time, at the start.
    exchange
        Room for linear systems that are too large to solve symbolically.
    formulas
        The rates themselves, to differentiate at other places than the start.
    memory
        What the step before left in `StepResult.memory`; zeros at the start of a run.
    rtol
        The relative tolerance.
    """

    time: SX
    state: SX
    rate: SX
    size: SX
    rates: Callable[[SX, SX], SX]
    weights: Callable[[SX], SX]
    velocities: Mapping[int, int]
    linearised: Callable[[], tuple[SX, SX]]
    exchange: Exchange
    formulas: RateFormulas
    memory: SX
    rtol: SX | float = 0.0


@dataclass(frozen=True)
class StepResult:
    """One step, as expressions.

    Attributes
    ----------
    end, end_rate
        The state at its end, and the rates there.
    error
        In units of the tolerance: the step passes up to 1.
    dense
        The dense coefficients, which give the states within the step; see `interpolate`. Only steps
        that are near an event, or are kept, evaluate them.
    waypoints
        Enough of them to show the shape of the motion.
    deviation
        For each state, about its largest deviation from the chord.
    stiffness
        An estimate of the step times the fastest rate of change of a disturbance, or else 0.
    memory
        What the next step finds in `StepStart.memory`.
    """

    end: SX
    end_rate: SX
    error: SX
    dense: Sequence[SX]
    waypoints: Sequence[RoughState]
    deviation: SX
    stiffness: SX
    memory: SX = field(default_factory=lambda: SX(0, 1))


class Method(ABC):
    """An integration method: the base of `Tableau`, `Multistep` and all in `METHODS`.

    A method computes nothing itself. It writes one step as formulas, which the engine compiles. Its
    ``repr`` must show all its coefficients, since that is the key of the compiled code.

    Attributes
    ----------
    name
        What results and messages call it.
    order
        The power of the step to which the error of a whole run is proportional.

    Examples
    --------
    >>> from phugoid.engine import METHODS
    >>> rk4 = METHODS["rk4"]
    >>> rk4.order, rk4.evaluations, round(rk4.stability_limit, 2)
    (4, 4, 2.79)
    """

    name: str
    order: int

    @property
    @abstractmethod
    def error_power(self) -> int:
        """The power of the step to which the error estimate is proportional; 0 if it has none."""

    @property
    @abstractmethod
    def dense_count(self) -> int:
        """The number of dense coefficients for each state: the interpolant's degree, less one."""

    @property
    @abstractmethod
    def stability_limit(self) -> float:
        """The largest step times decay rate at which a decaying motion does not grow."""

    @property
    @abstractmethod
    def evaluations(self) -> int:
        """How often a step evaluates the rates, not counting its interpolant."""

    @property
    def earlier_steps(self) -> int:
        """How many equal steps must come before one of its own."""
        return 0

    def cost(self, rates: int, states: int) -> float:
        """Estimate the work of a step, by which ``auto`` chooses between two methods.

        Parameters
        ----------
        rates
            The number of operations in one evaluation of the rates.
        states
            The number of states.

        Returns
        -------
        float
            The number of operations in a step.
        """
        return self.evaluations * (rates + states)

    def memory_size(self, states: int) -> int:
        """Say how much the method carries from one step to the next.

        Parameters
        ----------
        states
            The number of states.

        Returns
        -------
        int
            The length of `StepStart.memory` and of `StepResult.memory`.
        """
        return 0

    def bare(self) -> "Method":
        """Leave out the work that only error control needs, as for a fixed step.

        Returns
        -------
        Method
            One that takes the same steps; this one, if there is nothing to leave out.
        """
        return self

    def respaced(self) -> tuple["Method", ...]:
        """Give the steppers that spare a multistep method a new start when its step changes.

        Returns
        -------
        tuple of Method
            Those for just after a halving and just after a doubling; empty if it has none.
        """
        return ()

    @abstractmethod
    def step(self, start: StepStart) -> StepResult:
        """Write one step as formulas.

        Parameters
        ----------
        start
            CasADi symbols for the time, the state and the step, and a function for the rates.

        Returns
        -------
        StepResult
            Formulas for the end state, the error estimate and the interpolant.
        """

    def step_mode(self, real: SX, imaginary: SX, state: SX, memory: SX) -> StepResult:
        """Take a unit step of ``y' = (real + i imaginary) y``, which shows if it is stable there.

        Parameters
        ----------
        real, imaginary
            The parts of a root of the motion, times the step.
        state
            The real and imaginary parts of ``y``, as a pair of states.
        memory
            The method's memory for those two.

        Returns
        -------
        StepResult
            As from `step`.
        """
        matrix = casadi.blockcat([[real, -imaginary], [imaginary, real]])
        mode = SX.sym("mode", 2)
        start = StepStart(
            time=SX(0),
            state=state,
            rate=matrix @ state,
            size=SX(1),
            rates=lambda _, point: matrix @ point,
            weights=lambda _: SX.ones(2),
            velocities={},
            linearised=lambda: (matrix, SX.zeros(2)),
            exchange=Exchange(0),
            formulas=RateFormulas(SX.sym("time"), mode, matrix @ mode),
            memory=memory,
        )
        return self.step(start)


@dataclass(frozen=True)
class Variant(Method):
    """A method built on another ``method``, and like it in all that it does not override."""

    method: Method
    name: str = field(default="", kw_only=True)
    order: int = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", self.name or self.method.name)
        object.__setattr__(self, "order", self.method.order)

    @property
    def error_power(self) -> int:
        return self.method.error_power

    @property
    def dense_count(self) -> int:
        return self.method.dense_count

    @property
    def stability_limit(self) -> float:
        return self.method.stability_limit

    @property
    def evaluations(self) -> int:
        return self.method.evaluations

    @property
    def earlier_steps(self) -> int:
        return self.method.earlier_steps


def interpolate(start: Any, end: Any, dense: Sequence[Any], fraction: Any) -> Any:
    """Return the state at a fraction ``s`` of a step, from arrays or CasADi columns alike.

    It is the chord plus ``s (1 - s) (dense[0] + dense[1] s + dense[2] s² + ...)``.
    """
    polynomial = 0.0
    for coefficient in reversed(dense):
        polynomial = polynomial * fraction + coefficient
    return start + fraction * (end - start + (1 - fraction) * polynomial)


def waypoints_on(start: SX, end: SX, dense: Sequence[SX]) -> list[RoughState]:
    """Return waypoints taken from an interpolant, for methods with too few stages to serve."""
    return [
        RoughState(fraction, interpolate(start, end, dense, fraction))
        for fraction in _WAYPOINT_FRACTIONS
    ]


def deviation_from_chord(start: SX, end: SX, waypoints: Sequence[tuple[float, SX]]) -> SX:
    """Return, for each entry, the largest deviation of a waypoint from the chord."""
    deviations = [
        casadi.fabs(point - start - fraction * (end - start)) for fraction, point in waypoints
    ]
    return functools.reduce(casadi.fmax, deviations)


def combine(weights: Sequence[float], vectors: Sequence[SX]) -> SX:
    """Return the weighted sum of the first ``len(weights)`` vectors."""
    total = SX.zeros(vectors[0].shape)
    for weight, vector in zip(weights, vectors, strict=False):
        if weight:
            total = total + weight * vector
    return total


def largest(vector: SX) -> SX:
    """Return the largest magnitude, by pairs, so that the comparisons can overlap in time."""
    values = casadi.fabs(vector) if vector.numel() else SX(0)
    while values.numel() > 1:
        half, left_over = divmod(values.numel(), 2)
        paired = casadi.fmax(values[:half], values[half : 2 * half])
        values = casadi.vertcat(paired, values[-1]) if left_over else paired
    return values
