"""Runge-Kutta-Nyström methods, for equations of second order."""

from dataclasses import dataclass

from casadi import SX

from phugoid.engine.methods.base import Method, StepResult, StepStart, combine
from phugoid.engine.methods.interpolants import coefficient_count, interpolated_step
from phugoid.engine.methods.runge_kutta import Row, Tableau


@dataclass(frozen=True, kw_only=True)
class Nystrom(Method):
    """A method that advances positions straight from accelerations.

    A position is a state whose rate is another state, as in ``{"x": v, "v": ...}``.

    Attributes
    ----------
    velocities
        The tableau for all states but the positions.
    a, b
        Weights of the accelerations, times the step squared, in the stages and in the result.
    oscillation_fraction
        The fastest oscillation that is stable, as a fraction of that of ``velocities``.
    """

    name: str
    order: int
    velocities: Tableau
    a: tuple[Row, ...]
    b: Row
    oscillation_fraction: float = 1.0

    @property
    def error_power(self) -> int:
        return 0

    @property
    def dense_count(self) -> int:
        return coefficient_count(self.order)

    @property
    def stability_limit(self) -> float:
        return self.velocities.stability_limit

    @property
    def evaluations(self) -> int:
        return len(self.b)

    def step(self, start: StepStart) -> StepResult:
        size = start.size
        # In a chain of three or more states, only the last two are position and velocity.
        pairs = [(x, v) for x, v in start.velocities.items() if v not in start.velocities]
        # The result counts as a last stage, which gives the rate at the end.
        velocity_rows = [*self.velocities.a[1:], self.velocities.b]
        position_rows = [*self.a[1:], self.b]
        slopes = [start.rate]
        for velocity_row, position_row in zip(velocity_rows, position_rows, strict=True):
            fraction = round(sum(velocity_row), 14)
            point = start.state + size * combine(velocity_row, slopes)
            gained = size * combine(position_row, slopes)
            for x, v in pairs:
                point[x] = start.state[x] + size * (fraction * start.state[v] + gained[v])
            slopes.append(start.rates(start.time + fraction * size, point))
        return interpolated_step(start, point, slopes[-1], SX(0), self.order)

    def step_mode(self, real: SX, imaginary: SX, state: SX, memory: SX) -> StepResult:
        faster = imaginary / self.oscillation_fraction
        return self.velocities.step_mode(real, faster, state, memory)
