"""Methods that use earlier steps: Adams-Bashforth and the predictor-corrector pairs.

Their memory holds the earlier points, newest first. It is only good for equal steps of smooth
motion, so after an event or a table's edge the driver has a `Starter` refill it. When the step is
halved or doubled, `Respaced` makes the new points from the old.
"""

import functools
import itertools
import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace

import casadi
import numpy as np
from casadi import SX

from phugoid.engine.methods.base import Method, Step, StepStart, Variant, combine, largest
from phugoid.engine.methods.interpolants import bend_count, interpolated_step
from phugoid.engine.methods.runge_kutta import Tableau
from phugoid.errors import InputError

# Coefficients typed to 12 digits still count as exact.
_EXACT = 1e-10
_MOST_CORRECTIONS = 10
_TRIED_DECAYS = np.linspace(0, 4, 801)[1:]


@dataclass(frozen=True, kw_only=True)
class Formula:
    """``x[r+1] = sum(alpha[j] x[r-j]) + h (beta_new f[r+1] + sum(beta[j] f[r-j]))``."""

    alpha: Sequence[float] = (1.0,)
    beta: Sequence[float] = ()
    beta_new: float = 0.0

    def __post_init__(self) -> None:
        for name in ("alpha", "beta"):
            object.__setattr__(self, name, tuple(map(float, getattr(self, name))))

    def _miss(self, degree: int) -> float:
        """Return exact minus computed, for unit steps along ``t^degree / degree!``."""
        values = sum(w * (-j) ** degree for j, w in enumerate(self.alpha))
        rates = [(self.beta_new, 1), *((w, -j) for j, w in enumerate(self.beta))]
        slopes = degree * sum(w * t ** max(degree - 1, 0) for w, t in rates)
        return float(1 - values - slopes) / math.factorial(degree)

    @property
    def order(self) -> int:
        return next(k for k in itertools.count() if not abs(self._miss(k)) < _EXACT or k > 20) - 1

    @property
    def error_constant(self) -> float:
        """The local error, in units of ``h^(order+1)`` times that derivative of the state."""
        return self._miss(self.order + 1)

    def __call__(self, size: SX, states: Sequence[SX], rates: Sequence[SX], new_rate: SX) -> SX:
        weights = (self.beta_new, *self.beta)
        return combine(self.alpha, states) + size * combine(weights, [new_rate, *rates])


# Equation 4.21: the states half a step and three halves back, from the three newest points.
HALFWAY = {
    0.5: Formula(alpha=[45 / 128, 9 / 16, 11 / 128], beta=[-9 / 128, 9 / 32, 3 / 128]),
    1.5: Formula(alpha=[11 / 128, 9 / 16, 45 / 128], beta=[-3 / 128, -9 / 32, 9 / 128]),
}
_HALFWAY_POINTS, _HALFWAY_DEGREE = 3, 5


class Remembering(Method):
    """A method that needs earlier steps, which its ``starter`` takes."""

    starter: Tableau

    @abstractmethod
    def remember(self, start: StepStart) -> SX:
        """Return the memory after a step that another method took."""

    def respacing(self) -> "Remembering":
        """Return the method with the memory that `respaced` needs, if it has such steppers."""
        return self

    @property
    def bend_count(self) -> int:
        return bend_count(self.order)


@dataclass(frozen=True)
class Starter(Variant):
    """A one-step method that fills the memory of ``served``."""

    served: Remembering

    def memory_size(self, states: int) -> int:
        return self.served.memory_size(states)

    def step(self, start: StepStart) -> Step:
        return replace(self.method.step(start), memory=self.served.remember(start))


@dataclass(frozen=True, kw_only=True)
class Multistep(Remembering):
    """A predictor and a corrector of the same order, whose difference estimates the error.

    Attributes
    ----------
    corrections
        How often the corrector is applied. With 0 it serves the estimate only.
    modifier
        Whether the estimate is added to the prediction and the result, which gains an order.
    iterated
        Whether rule 4.23 controls the step, and adds a second correction where it is needed.
    long_memory
        Whether enough points are kept to halve and double the step. The engine sets it.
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
        first, second = self.predictor, self.corrector
        alike = abs(first.error_constant - second.error_constant) < _EXACT
        if first.beta_new or not 0 < first.order == second.order or alike:
            raise InputError(
                f"Method {self.name!r} needs an explicit predictor and another formula of the same "
                f"order as its corrector. Their orders are {first.order} and {second.order}."
            )
        if self.corrections not in range(self.modifier, _MOST_CORRECTIONS + 1):
            raise InputError(
                f"Method {self.name!r} needs {self.modifier:d} to {_MOST_CORRECTIONS} corrections."
            )
        if self.iterated and (self.modifier or self.corrections != 1 or not self.earlier_steps):
            raise InputError(
                f"Method {self.name!r} needs a multistep pair with one correction and no modifier, "
                "such as 'abm4'."
            )
        object.__setattr__(self, "order", first.order + self.modifier)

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
        return 1 + self.corrections + self.iterated

    @property
    def _depths(self) -> tuple[int, int]:
        """How many earlier states and earlier rates are kept."""
        if self.long_memory:  # after a rejected step, the newest point kept is the present one
            return (max(2 * self.earlier_steps, _HALFWAY_POINTS),) * 2
        both = (self.predictor, self.corrector)
        return max(len(x.alpha) for x in both) - 1, max(len(x.beta) for x in both) - 1

    @property
    def earlier_steps(self) -> int:
        return max(max(len(x.alpha), len(x.beta)) for x in (self.predictor, self.corrector)) - 1

    def bare(self) -> "Multistep":
        return replace(self, iterated=False, long_memory=False)

    def respacing(self) -> "Multistep":
        reaches = 0 < self.earlier_steps <= 2 * len(HALFWAY) and self.order <= _HALFWAY_DEGREE
        return replace(self, long_memory=reaches)

    def respaced(self) -> tuple[Method, ...]:
        return (Respaced(self, halved=True), Respaced(self, halved=False)) * self.long_memory

    def memory_size(self, states: int) -> int:
        return states * (sum(self._depths) + self.modifier)

    @functools.cached_property
    def stability_limit(self) -> float:
        if self != self.bare():
            return self.bare().stability_limit
        decay, state = SX.sym("decay"), SX.sym("state", 2)
        memory = SX.sym("memory", self.memory_size(2))
        step = self.step_mode(-decay, SX(0), state, memory)
        old, new = casadi.vertcat(state, memory), casadi.vertcat(step.end, step.memory)
        matrix = casadi.Function("matrix", [decay], [casadi.jacobian(new[::2], old[::2])])
        matrices = np.stack(np.hsplit(matrix(_TRIED_DECAYS[None]).full(), len(_TRIED_DECAYS)))
        grows = np.abs(np.linalg.eigvals(matrices)).max(axis=1) > 1 + _EXACT
        return float(_TRIED_DECAYS[np.argmax(grows)] - _TRIED_DECAYS[0])

    def _points(self, start: StepStart) -> tuple[list[SX], list[SX], list[SX]]:
        """Return the states and the rates, newest first, and the last difference if it is kept."""
        count, (states, rates) = start.state.numel(), self._depths
        kept = [start.memory[k * count : (k + 1) * count, 0] for k in range(self.memory_size(1))]
        return (
            [start.state, *kept[:states]],
            [start.rate, *kept[states : states + rates]],
            kept[states + rates :],
        )

    def remember(self, start: StepStart, difference: SX | float = 0.0) -> SX:
        states, rates, last = self._points(start)
        kept = [SX.zeros(each.shape) + difference for each in last]
        return casadi.vertcat(SX(0, 1), *states[:-1], *rates[:-1], *kept)

    def step(self, start: StepStart) -> Step:
        states, rates, last = self._points(start)
        time, size, factor = start.time + start.size, start.size, self.error_factor
        end = predicted = self.predictor(size, states, rates, start.rate)
        if self.modifier:
            end = predicted + (1 - factor) * last[0]
        for _ in range(max(self.corrections, 1)):
            corrected = self.corrector(size, states, rates, start.rates(time, end))
            end = corrected if self.corrections else predicted
        difference = corrected - predicted
        error = (-factor if self.corrections else 1 - factor) * difference
        if self.modifier:
            end = end + error
        weights = start.weights(end)
        scaled = largest(error * weights)
        if self.iterated:
            # The controller halves above 1 and doubles below 2^-(order+1), which is kappa2.
            again = self.corrector(size, states, rates, start.rates(time, end))
            gap, moved = largest(difference * weights), largest((again - end) * weights)
            repeats = casadi.logic_and(gap > 1, gap <= 1 / abs(factor))  # kappa1
            end = casadi.if_else(repeats, again, end)
            scaled = casadi.if_else(repeats, casadi.fmax(moved, 1), gap)
        step = interpolated_step(start, end, start.rates(time, end), scaled, self.order)
        return replace(step, memory=self.remember(start, difference))


@dataclass(frozen=True)
class Respaced(Variant):
    """The first step after a rejected one was halved, or an accepted one doubled."""

    method: Multistep
    halved: bool

    def step(self, start: StepStart) -> Step:
        states, rates, last = self.method._points(start)
        states, rates = states[1:], rates[1:]
        if self.halved:  # the rejected step has put the present point first
            old, points = 2 * start.size, []
            for k, (back, formula) in enumerate(HALFWAY.items()):
                if 2 * k < self.earlier_steps:
                    state = formula(old, states, rates, start.rate)
                    points.append((state, start.rates(start.time - back * old, state)))
                    points.append((states[k + 1], rates[k + 1]))
        else:
            points = list(zip(states[1::2], rates[1::2], strict=True))
        zero = SX.zeros(start.state.shape)
        new_states, new_rates = zip(
            *points, *[(zero, zero)] * (len(states) - len(points)), strict=True
        )
        memory = casadi.vertcat(*new_states, *new_rates, *[zero] * len(last))
        return self.method.step(replace(start, memory=memory))


@dataclass(frozen=True, kw_only=True)
class MidpointWithHistory(Remembering):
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

    def remember(self, start: StepStart) -> SX:
        return start.rate

    def step(self, start: StepStart) -> Step:
        size = start.size
        middle = start.rates(start.time + size / 2, start.state + size / 2 * start.rate)
        end = start.state + size * middle
        end_rate = start.rates(start.time + size, end)
        error = size * (5 * end_rate - 12 * middle + 8 * start.rate - start.memory) / 12
        step = interpolated_step(start, end, end_rate, largest(error * start.weights(end)), 2)
        return replace(step, memory=self.remember(start))
