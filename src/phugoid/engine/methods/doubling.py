"""Step doubling, which gives any explicit one-step method an error estimate."""

from dataclasses import dataclass, replace

from casadi import SX

from phugoid.engine.methods.base import StepResult, StepStart, Variant, largest
from phugoid.engine.methods.interpolants import KnownValue, coefficient_count, interpolated_step


@dataclass(frozen=True)
class Doubled(Variant):
    """Takes each step whole and in two halves, keeps the latter, and compares (Runge's rule)."""

    @property
    def error_power(self) -> int:
        return self.order + 1

    @property
    def _degree(self) -> int:
        # The middle is known, so one more degree is free; low orders must not swing.
        return self.order + 1 if self.order > 2 else self.order

    @property
    def dense_count(self) -> int:
        return coefficient_count(self._degree)

    @property
    def stability_limit(self) -> float:
        return 2 * self.method.stability_limit

    @property
    def evaluations(self) -> int:
        return 3 * self.method.evaluations - 1  # the rate at the whole step's end is not needed

    def step_mode(self, real: SX, imaginary: SX, state: SX, memory: SX) -> StepResult:
        first = self.method.step_mode(real / 2, imaginary / 2, state, memory)
        return self.method.step_mode(real / 2, imaginary / 2, first.end, memory)

    def step(self, start: StepStart) -> StepResult:
        half = replace(start, size=start.size / 2)
        whole = self.method.step(start)
        first = self.method.step(half)
        second = self.method.step(
            replace(half, time=start.time + half.size, state=first.end, rate=first.end_rate)
        )
        error = largest((second.end - whole.end) * start.weights(second.end)) / (2**self.order - 1)
        middle = [
            KnownValue(0.5, first.end, is_rate=False),
            KnownValue(0.5, first.end_rate, is_rate=True),
        ]
        return interpolated_step(start, second.end, second.end_rate, error, self._degree, middle)
