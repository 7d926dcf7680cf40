"""Rosenbrock methods: linearly implicit, for stiff motion such as descent under a canopy."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import casadi
from casadi import SX

from phugoid.engine.methods.base import (
    Method,
    RoughState,
    StepResult,
    StepStart,
    combine,
    interpolate,
    largest,
)
from phugoid.engine.methods.linear import factor


@dataclass(frozen=True, kw_only=True)
class Rosenbrock(Method):
    """A stiffly accurate Rosenbrock method (Hairer and Wanner, Solving ODEs II, IV.7.25).

    With the step ``h`` and the Jacobian ``J``, stage ``i`` solves for its increment ``u[i]``::

        (1 / (gamma h) - J) u[i]
            = f(t + fractions[i] h, x + a[i] . u) + c[i] . u / h + time_weights[i] h df/dt

    The last increment completes the step and is its error estimate.

    Attributes
    ----------
    gamma, fractions, time_weights, a, c
        As in that equation.
    dense
        For each dense coefficient, the weights of the increments.
    """

    name: str
    order: int
    gamma: float
    fractions: Sequence[float]
    time_weights: Sequence[float]
    a: Sequence[Sequence[float]]
    c: Sequence[Sequence[float]]
    dense: Sequence[Sequence[float]]

    @property
    def error_power(self) -> int:
        return self.order

    @property
    def dense_count(self) -> int:
        return len(self.dense)

    @property
    def stability_limit(self) -> float:
        return math.inf

    @property
    def evaluations(self) -> int:
        return len(self.a) + 1  # one more for the defect

    def cost(self, rates: int, states: int) -> float:
        stages = len(self.a)
        coupled = min(states, 2 + states / 3)  # a guess at how many states each rate depends on
        algebra = (stages + 1 + coupled / 3) * states * coupled + stages * (stages + 3) * states
        return (stages + 1 + coupled) * rates + algebra

    def step(self, start: StepStart) -> StepResult:
        size = start.size
        inverse_size = 1 / size
        jacobian, by_time = map(_finite_part, start.linearised())
        diagonal = SX.eye(start.state.numel()) * (inverse_size / self.gamma)
        solve = factor(diagonal - jacobian, start.exchange)
        time_term = size * casadi.densify(by_time)

        increments = [solve(start.rate + self.time_weights[0] * time_term)]
        waypoints = []
        for stage in range(1, len(self.a)):
            fraction = self.fractions[stage]
            point = start.state + combine(self.a[stage], increments)
            rate = start.rates(start.time + fraction * size, point)
            earlier = inverse_size * combine(self.c[stage], increments)
            increments.append(solve(rate + earlier + self.time_weights[stage] * time_term))
            if fraction < 1:
                waypoints.append(RoughState(fraction, point))
        end = point + increments[-1]
        dense = [combine(row, increments) for row in self.dense]

        # A stiff state can end a long step exactly right and be far off in between, so the defect
        # of the interpolant at mid-step counts as error too.
        middle = interpolate(start.state, end, dense, 0.5)
        waypoints.append(RoughState(0.5, middle))
        slope_beyond_chord = combine([k * 0.5 ** (k + 1) for k in range(len(dense))], dense)
        slope = (end - start.state + slope_beyond_chord) * inverse_size
        defect = solve(start.rates(start.time + 0.5 * size, middle) - slope)
        errors = casadi.fmax(casadi.fabs(increments[-1]), casadi.fabs(defect))
        error = largest(errors * start.weights(end))

        # The trace of J squared is the sum of the squared roots, whatever the states' units.
        trace = casadi.densify(casadi.sum1(casadi.vec(casadi.fabs(jacobian * jacobian.T))))
        stiffness = casadi.fabs(size) * casadi.sqrt(trace)
        deviation = 0.25 * sum(map(casadi.fabs, dense))  # s (1 - s) is at most a quarter
        end_rate = start.rates(start.time + size, end)
        return StepResult(end, end_rate, error, dense, waypoints, deviation, stiffness)


def _finite_part(derivative: SX) -> SX:
    """Zero the derivatives that do not exist, as of ``sqrt(x)`` at 0. The error test remains."""
    entries = [
        entry if entry.is_constant() else casadi.if_else(casadi.fabs(entry) < math.inf, entry, 0)
        for entry in derivative.nonzeros()
    ]
    return SX(derivative.sparsity(), casadi.vertcat(SX(0, 1), *entries))
