"""What a method is: a recipe that turns symbols for a start into symbols for one step."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import casadi
from casadi import SX

from phugoid.engine.methods.linear import Exchange
from phugoid.math import Value

# Irrational shares of a step, so that no periodic guard looks the same at all of them.
_WAYPOINTS = (0.1459, 0.3820, 0.6572, 0.8708)


class Rates(NamedTuple):
    """The rates as formulas of symbols for the time and the state, for methods that study them."""

    time: SX
    state: SX
    rates: SX


@dataclass(frozen=True)
class StepStart:
    """The start of a step, as symbols.

    Attributes
    ----------
    size
        The step, negative when time runs backwards.
    rate
        ``rates(time, state)``, kept from the step before.
    weights
        Given the end state, the factors that put errors in units of the tolerance.
    velocities
        For each state whose rate is simply another state, the position of that one.
    linearised
        Returns the Jacobian of the rates by the state and by time, at the start.
    memory
        What the step before left in `Step.memory`; zeros at the start of a run.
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
    formulas: Rates
    memory: SX
    rtol: Value = 0.0


@dataclass(frozen=True)
class Step:
    """One step, as expressions.

    Attributes
    ----------
    error
        In units of the tolerance: the step passes up to 1.
    bends
        The interpolant's departure from the chord; see `interpolate`. Only steps that are near an
        event, or are kept, evaluate them.
    waypoints
        Rough states at shares of the step, enough to show the shape of the motion.
    stray
        For each state, about how far it strays from the chord.
    stiffness
        An estimate of the step times the fastest rate of change of a disturbance.
    """

    end: SX
    end_rate: SX
    error: SX
    bends: Sequence[SX]
    waypoints: Sequence[tuple[float, SX]]
    stray: SX
    stiffness: SX
    memory: SX = field(default_factory=lambda: SX(0, 1))


class Method(ABC):
    """An integration method. Its ``repr`` must show all its coefficients: it keys compiled code."""

    name: str
    order: int

    @property
    @abstractmethod
    def error_power(self) -> int:
        """The power of the step to which the error estimate is proportional; 0 if it has none."""

    @property
    @abstractmethod
    def bend_count(self) -> int:
        """The degree of the interpolant, less one."""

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
        """Estimate the operations in a step, from those in the rates and the number of states."""
        return self.evaluations * (rates + states)

    def memory_size(self, states: int) -> int:
        """Return the length of `Start.memory`."""
        return 0

    def bare(self) -> "Method":
        """Return the method without the stages that only its error estimate needs."""
        return self

    def respaced(self) -> tuple["Method", ...]:
        """Return the steppers for just after a halving and a doubling, if they spare a restart."""
        return ()

    @abstractmethod
    def step(self, start: StepStart) -> Step:
        """Take one step."""

    def step_mode(self, real: SX, imaginary: SX, state: SX, memory: SX) -> Step:
        """Take a unit step of ``y' = (real + i imaginary) y``, with ``y`` as a pair of states."""
        matrix = casadi.blockcat([[real, -imaginary], [imaginary, real]])
        time, mode = SX.sym("time"), SX.sym("mode", 2)
        start = StepStart(
            SX(0),
            state,
            matrix @ state,
            SX(1),
            lambda _, point: matrix @ point,
            lambda _: SX.ones(2),
            {},
            lambda: (matrix, SX.zeros(2)),
            Exchange(0),
            Rates(time, mode, matrix @ mode),
            memory,
        )
        return self.step(start)


@dataclass(frozen=True)
class Variant(Method):
    """A method built on another, and like it in all that it does not override."""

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
    def bend_count(self) -> int:
        return self.method.bend_count

    @property
    def stability_limit(self) -> float:
        return self.method.stability_limit

    @property
    def evaluations(self) -> int:
        return self.method.evaluations

    @property
    def earlier_steps(self) -> int:
        return self.method.earlier_steps


def interpolate(start: Value, end: Value, bends: Sequence[Value], share: Value) -> Value:
    """Evaluate the chord plus ``share (1 - share)`` times the polynomial with terms ``bends``."""
    bend = 0.0
    for term in reversed(bends):
        bend = bend * share + term
    return start + share * (end - start + (1 - share) * bend)


def waypoints_on(start: SX, end: SX, bends: Sequence[SX]) -> list[tuple[float, SX]]:
    """Return waypoints taken from an interpolant, for methods with too few stages to serve."""
    return [(share, interpolate(start, end, bends, share)) for share in _WAYPOINTS]


def stray_from_chord(start: SX, end: SX, waypoints: Sequence[tuple[float, SX]]) -> SX:
    """Return, for each entry, the farthest that a waypoint lies from the chord."""
    gaps = [casadi.fabs(point - start - share * (end - start)) for share, point in waypoints]
    return functools.reduce(casadi.fmax, gaps)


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
    while (count := values.numel()) > 1:
        half = count // 2
        paired = casadi.fmax(values[:half], values[half : 2 * half])
        values = casadi.vertcat(paired, values[count - 1]) if count % 2 else paired
    return values
