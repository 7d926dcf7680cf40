"""Methods that use earlier steps: Adams-Bashforth and the predictor-corrector pairs.

Their memory holds the earlier points, newest first. It is only good for equal steps of smooth
motion, so after an event or a table's edge the driver has a `Starter` refill it. When the step is
halved or doubled, `Respaced` makes the new points from the old.

Numbered equations are those of the handbook that `phugoid.engine.methods.classical` names.
"""

import functools
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import NamedTuple

import casadi
import numpy as np
from casadi import SX

from phugoid.engine.methods.base import Method, StepResult, StepStart, Variant, largest
from phugoid.engine.methods.formulas import EXACT, Formula
from phugoid.engine.methods.interpolants import coefficient_count, interpolated_step
from phugoid.engine.methods.runge_kutta import Tableau
from phugoid.errors import InputError

# Each is compiled into straight-line code.
_MOST_CORRECTIONS = 10
# Steps times decay rates, among which the limit of stability is sought.
_TRIED_DECAYS = np.linspace(0, 4, 801)[1:]

# Equation 4.21: the states half a step and three halves back...
HALFWAY = {
    0.5: Formula(alpha=[45 / 128, 9 / 16, 11 / 128], beta=[-9 / 128, 9 / 32, 3 / 128]),
    1.5: Formula(alpha=[11 / 128, 9 / 16, 45 / 128], beta=[-3 / 128, -9 / 32, 9 / 128]),
}
# ...from this many of the newest points...
_HALFWAY_POINTS = 3
# ...and exact up to this degree.
_HALFWAY_DEGREE = 5


class MethodWithMemory(Method):
    """A method that needs earlier steps, which its ``starter`` takes."""

    starter: Tableau

    @abstractmethod
    def _memory_after(self, start: StepStart) -> SX:
        """Return the memory after a step from ``start``, whichever method took it."""

    def with_long_memory(self) -> "MethodWithMemory":
        """Keep enough points to halve and double the step, as error control needs.

        Returns
        -------
        Method
            One that has `respaced` steppers, if this method can have them.
        """
        return self

    @property
    def dense_count(self) -> int:
        return coefficient_count(self.order)


@dataclass(frozen=True)
class Starter(Variant):
    """A one-step method that fills the memory of ``served``."""

    served: MethodWithMemory

    def memory_size(self, states: int) -> int:
        return self.served.memory_size(states)

    def step(self, start: StepStart) -> StepResult:
        return replace(self.method.step(start), memory=self.served._memory_after(start))


class _KeptPoints(NamedTuple):
    """The start of a step, followed by what a `Multistep` has in its memory."""

    states: list[SX]  # newest first
    rates: list[SX]  # likewise
    difference: SX | None  # the last corrected less predicted value, if there is a modifier


@dataclass(frozen=True, kw_only=True)
class Multistep(MethodWithMemory):
    """A predictor and a corrector of the same order, whose difference estimates the error.

    Give it to a run as ``method=``. It starts again after each event and table edge.

    Parameters
    ----------
    name
        What results and messages call it.
    predictor
        An explicit `Formula`.
    corrector
        Another `Formula` of the same order, with another error constant.
    starter
        The `Tableau` that takes the first steps. Its order, plus one, caps that of a run.
    corrections
        How often the corrector is applied, up to 10. With 0 it serves the estimate only.
    modifier
        Whether the estimate is added to the prediction and the result, which gains an order.
    iterated
        Whether the handbook's rule 4.23 controls the step, and corrects again where that is needed.
    long_memory
        Whether enough points are kept to halve and double the step. The engine sets it.
    order
        Worked out from the formulas and ``modifier``, whatever is given.

    Raises
    ------
    InputError
        If the formulas or the options do not go together.

    Examples
    --------
    Adams-Bashforth of order 2, corrected by the trapezoidal rule:

    >>> from phugoid.engine import METHODS, Formula
    >>> pair = Multistep(
    ...     name="pair",
    ...     predictor=Formula(beta=[3 / 2, -1 / 2]),
    ...     corrector=Formula(beta_new=1 / 2, beta=[1 / 2]),
    ...     starter=METHODS["heun2"],
    ... )
    >>> pair.order, pair.evaluations, round(1 / pair.error_factor)
    (2, 2, 6)
    """

    name: str
    predictor: Formula
    corrector: Formula
    starter: Tableau
    corrections: int = 1
    modifier: bool = False
    iterated: bool = False
    long_memory: bool = False
    order: int = 0

    def __post_init__(self) -> None:
        order = self.predictor.order
        alike = abs(self.predictor.error_constant - self.corrector.error_constant) < EXACT
        if self.predictor.beta_new or order < 1 or self.corrector.order != order or alike:
            raise InputError(
                f"Method {self.name!r} needs an explicit predictor and another formula of the same "
                f"order as its corrector. Their orders are {order} and {self.corrector.order}."
            )
        fewest = 1 if self.modifier else 0
        if self.corrections not in range(fewest, _MOST_CORRECTIONS + 1):
            raise InputError(
                f"Method {self.name!r} needs {fewest} to {_MOST_CORRECTIONS} corrections."
            )
        if self.iterated and (self.modifier or self.corrections != 1 or not self.earlier_steps):
            raise InputError(
                f"Method {self.name!r} needs a multistep pair with one correction and no modifier, "
                "such as 'abm4'."
            )
        object.__setattr__(self, "order", order + 1 if self.modifier else order)

    @property
    def error_factor(self) -> float:
        """The corrector's error is minus this times the corrected less the predicted value."""
        constant = self.corrector.error_constant
        return constant / (constant - self.predictor.error_constant)

    @property
    def error_power(self) -> int:
        return self.predictor.order + 1

    @property
    def evaluations(self) -> int:
        corrections = 2 if self.iterated else self.corrections
        return 1 + corrections

    @property
    def earlier_steps(self) -> int:
        return max(self._used_depths())

    def _used_depths(self) -> tuple[int, int]:
        """Return how many earlier states, and how many earlier rates, the formulas use."""
        states = max(len(self.predictor.alpha), len(self.corrector.alpha)) - 1
        rates = max(len(self.predictor.beta), len(self.corrector.beta)) - 1
        return states, rates

    def _kept_depths(self) -> tuple[int, int]:
        """Return how many earlier states, and how many earlier rates, the memory holds."""
        if not self.long_memory:
            return self._used_depths()
        # After a rejected step, the newest point kept is the present one.
        depth = max(2 * self.earlier_steps, _HALFWAY_POINTS)
        return depth, depth

    def memory_size(self, states: int) -> int:
        vectors = sum(self._kept_depths())
        if self.modifier:
            vectors += 1
        return states * vectors

    def bare(self) -> "Multistep":
        return replace(self, iterated=False, long_memory=False)

    def with_long_memory(self) -> "Multistep":
        can_halve = 0 < self.earlier_steps <= 2 * len(HALFWAY) and self.order <= _HALFWAY_DEGREE
        return replace(self, long_memory=can_halve)

    def respaced(self) -> tuple[Method, ...]:
        if not self.long_memory:
            return ()
        return Respaced(self, halved=True), Respaced(self, halved=False)

    @functools.cached_property
    def stability_limit(self) -> float:
        """The largest step times decay rate at which a decaying motion does not grow."""
        if self != self.bare():
            return self.bare().stability_limit
        # A step of y' = -decay y multiplies the state and the memory by a matrix.
        decay = SX.sym("decay")
        state = SX.sym("state", 2)
        memory = SX.sym("memory", self.memory_size(2))
        step = self.step_mode(-decay, SX(0), state, memory)
        old = casadi.vertcat(state, memory)[::2]  # the real parts
        new = casadi.vertcat(step.end, step.memory)[::2]
        matrix = casadi.Function("matrix", [decay], [casadi.jacobian(new, old)])
        matrices = np.stack(np.hsplit(matrix(_TRIED_DECAYS[None]).full(), len(_TRIED_DECAYS)))
        grows = np.abs(np.linalg.eigvals(matrices)).max(axis=1) > 1 + EXACT
        return float(_TRIED_DECAYS[np.argmax(grows)] - _TRIED_DECAYS[0])

    def _points(self, start: StepStart) -> _KeptPoints:
        """Unpack the memory: the states, then the rates, then with a modifier the difference."""
        count = start.state.numel()
        states, rates = self._kept_depths()
        kept = [start.memory[k * count : (k + 1) * count, 0] for k in range(self.memory_size(1))]
        return _KeptPoints(
            states=[start.state, *kept[:states]],
            rates=[start.rate, *kept[states : states + rates]],
            difference=kept[-1] if self.modifier else None,
        )

    def _packed(self, states: list[SX], rates: list[SX], difference: SX) -> SX:
        """Return a memory that `_points` unpacks."""
        memory = casadi.vertcat(SX(0, 1), *states, *rates)
        return casadi.vertcat(memory, difference) if self.modifier else memory

    def _memory_after(self, start: StepStart, difference: SX | None = None) -> SX:
        if difference is None:  # the starter has predicted nothing
            difference = SX.zeros(start.state.shape)
        points = self._points(start)
        return self._packed(points.states[:-1], points.rates[:-1], difference)

    def step(self, start: StepStart) -> StepResult:
        points = self._points(start)
        end_time = start.time + start.size
        factor = self.error_factor

        def correct(state: SX) -> SX:
            rate = start.rates(end_time, state)
            return self.corrector(start.size, points.states, points.rates, rate)

        predicted = self.predictor(start.size, points.states, points.rates, start.rate)
        if points.difference is not None:  # the modifier
            corrected = correct(predicted + (1 - factor) * points.difference)
        else:
            corrected = correct(predicted)
        for _ in range(1, self.corrections):
            corrected = correct(corrected)
        difference = corrected - predicted

        if self.corrections:
            end = corrected
            errors = -factor * difference
        else:
            end = predicted
            errors = (1 - factor) * difference
        if self.modifier:
            end = end + errors
        weights = start.weights(end)
        if self.iterated:
            end, error = self._corrected_again(end, correct(end), difference, weights)
        else:
            error = largest(errors * weights)
        step = interpolated_step(start, end, start.rates(end_time, end), error, self.order)
        return replace(step, memory=self._memory_after(start, difference))

    def _corrected_again(self, once: SX, twice: SX, difference: SX, weights: SX) -> tuple[SX, SX]:
        """Apply rule 4.23, and return the end state and the error.

        The error is the difference itself, in units of the tolerance: the controller halves above 1
        and doubles below 2^-(order+1), which is kappa2. From 1 to kappa1 the second correction is
        taken, and passes if it moves the state by less than the tolerance.
        """
        gap = largest(difference * weights)
        moved = largest((twice - once) * weights)
        kappa1 = 1 / abs(self.error_factor)
        repeats = casadi.logic_and(gap > 1, gap <= kappa1)
        end = casadi.if_else(repeats, twice, once)
        error = casadi.if_else(repeats, casadi.fmax(moved, 1), gap)
        return end, error


@dataclass(frozen=True)
class Respaced(Variant):
    """The first step after a rejected one was ``halved``, or else an accepted one doubled."""

    method: Multistep
    halved: bool

    def step(self, start: StepStart) -> StepResult:
        points = self.method._points(start)
        old_states = points.states[1:]
        old_rates = points.rates[1:]
        if self.halved:
            states, rates = self._with_halfway_points(start, old_states, old_rates)
        else:
            states = old_states[1::2]
            rates = old_rates[1::2]
        zero = SX.zeros(start.state.shape)
        unknown = [zero] * (len(old_states) - len(states))
        memory = self.method._packed(states + unknown, rates + unknown, zero)
        return self.method.step(replace(start, memory=memory))

    def _with_halfway_points(
        self, start: StepStart, old_states: list[SX], old_rates: list[SX]
    ) -> tuple[list[SX], list[SX]]:
        """Return the earlier states and rates at half the spacing.

        The rejected step has put the present point first among the old ones.
        """
        old_size = 2 * start.size
        states: list[SX] = []
        rates: list[SX] = []
        for k, (steps_back, formula) in enumerate(HALFWAY.items()):
            if len(states) < self.earlier_steps:
                state = formula(old_size, old_states, old_rates, start.rate)
                states += [state, old_states[k + 1]]
                rates += [start.rates(start.time - steps_back * old_size, state), old_rates[k + 1]]
        return states, rates


@dataclass(frozen=True, kw_only=True)
class MidpointWithHistory(MethodWithMemory):
    """The midpoint method, with an error estimate that uses the rate of the step before."""

    name: str
    starter: Tableau
    order: int = 2

    @property
    def error_power(self) -> int:
        return 3

    @property
    def evaluations(self) -> int:
        return 2

    @property
    def stability_limit(self) -> float:
        return 2.0

    @property
    def earlier_steps(self) -> int:
        return 1

    def memory_size(self, states: int) -> int:
        return states

    def _memory_after(self, start: StepStart) -> SX:
        return start.rate

    def step(self, start: StepStart) -> StepResult:
        size = start.size
        middle_rate = start.rates(start.time + size / 2, start.state + size / 2 * start.rate)
        end = start.state + size * middle_rate
        end_rate = start.rates(start.time + size, end)
        errors = size * (5 * end_rate - 12 * middle_rate + 8 * start.rate - start.memory) / 12
        error = largest(errors * start.weights(end))
        step = interpolated_step(start, end, end_rate, error, degree=2)
        return replace(step, memory=self._memory_after(start))
