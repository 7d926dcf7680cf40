"""Rosenbrock methods: linearly implicit, for stiff motion such as descent under a canopy."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import casadi
from casadi import SX

from phugoid.engine.methods.base import Method, Step, StepStart, combine, interpolate, largest
from phugoid.engine.methods.linear import factor


@dataclass(frozen=True, kw_only=True)
class Rosenbrock(Method):
    """A stiffly accurate Rosenbrock method (Hairer and Wanner, Solving ODEs II, IV.7.25).

    Stage ``i`` solves ``(1 / (gamma h) - J) u = f(t + shares[i] h, x + a[i] . u) + c[i] . u / h +
    drift[i] h df/dt``. The last ``u`` completes the step and is its error estimate.
    """

    name: str
    order: int
    gamma: float
    shares: Sequence[float]
    drift: Sequence[float]
    a: Sequence[Sequence[float]]
    c: Sequence[Sequence[float]]
    dense: Sequence[Sequence[float]]

    @property
    def error_power(self) -> int:
        return self.order

    @property
    def bend_count(self) -> int:
        return len(self.dense)

    @property
    def stability_limit(self) -> float:
        return math.inf

    @property
    def evaluations(self) -> int:
        return len(self.a) + 1

    def cost(self, rates: int, states: int) -> float:
        stages, coupled = len(self.a), min(states, 2 + states / 3)
        algebra = (stages + 1 + coupled / 3) * states * coupled + stages * (stages + 3) * states
        return (stages + 1 + coupled) * rates + algebra

    def step(self, start: StepStart) -> Step:
        size, inverse_size = start.size, 1 / start.size
        jacobian, time_rate = map(_finite_part, start.linearised())
        diagonal = SX.eye(start.state.numel()) * (inverse_size / self.gamma)
        solve = factor(diagonal - jacobian, start.exchange)
        drift = size * casadi.densify(time_rate)
        stages = [solve(start.rate + self.drift[0] * drift)]
        waypoints = []
        for share, a, c, d in list(zip(self.shares, self.a, self.c, self.drift, strict=True))[1:]:
            point = start.state + combine(a, stages)
            rate = start.rates(start.time + share * size, point)
            stages.append(solve(rate + inverse_size * combine(c, stages) + d * drift))
            if share < 1:
                waypoints.append((share, point))
        end = point + stages[-1]
        bends = [combine(row, stages) for row in self.dense]

        # A stiff state can end a long step exactly right and be far off in between, so the defect
        # of the interpolant at mid-step counts as error too.
        middle = interpolate(start.state, end, bends, 0.5)
        turning = combine([k * 0.5 ** (k + 1) for k in range(len(bends))], bends)
        slope = (end - start.state + turning) * inverse_size
        defect = solve(start.rates(start.time + 0.5 * size, middle) - slope)
        error = largest(
            casadi.fmax(casadi.fabs(stages[-1]), casadi.fabs(defect)) * start.weights(end)
        )

        # The trace of J squared is the sum of the squared roots, whatever the states' units.
        products = casadi.fabs(jacobian * jacobian.T)
        stiffness = casadi.fabs(size) * casadi.sqrt(
            casadi.densify(casadi.sum1(casadi.vec(products)))
        )
        stray = 0.25 * sum(map(casadi.fabs, bends))
        end_rate = start.rates(start.time + size, end)
        return Step(end, end_rate, error, bends, [*waypoints, (0.5, middle)], stray, stiffness)


def _finite_part(derivative: SX) -> SX:
    """Zero the derivatives that do not exist, as of ``sqrt(x)`` at 0. The error test remains."""
    entries = [
        entry if entry.is_constant() else casadi.if_else(casadi.fabs(entry) < math.inf, entry, 0)
        for entry in derivative.nonzeros()
    ]
    return SX(derivative.sparsity(), casadi.vertcat(SX(0, 1), *entries))
