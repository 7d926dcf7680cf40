"""`Rates`: what is per failure, as it is per flight hour and per flight."""

import math
from dataclasses import dataclass
from typing import Any, Self

from phugoid.dispersion import Dispersion
from phugoid.operation.risk.scene import Scene
from phugoid.operation.risk.subject import TIME_FACTOR

HOUR = 3600.0


def is_weighted(result: Dispersion) -> bool:
    """Say whether the samples are weighted by their `TIME_FACTOR`."""
    return result.plan.weight_row is not None


@dataclass(frozen=True)
class Rates:
    """How often an operation fails. A figure is None where it has no meaning, or is not known."""

    per_hour: float | None
    duration: float | None  # the mean over the days on which it flies, in s

    @classmethod
    def of(cls, scene: Scene, result: Dispersion | None) -> Self:
        operation = scene.setup.operation
        duration = None
        if operation.route or operation.duration_s:
            duration = float(scene.durations[scene.durations > 0].mean())
            if result and is_weighted(result):
                factor = result.statistics[TIME_FACTOR].mean
                duration *= factor if math.isfinite(factor) else 1.0
        return cls(operation.failure_rate_per_h, duration)

    @property
    def per_flight(self) -> float | None:
        """The failures to expect in one flight."""
        return self.per_hour * self.duration / HOUR if self.per_hour and self.duration else None

    def hourly(self, per_failure: float) -> float | None:
        return None if self.per_hour is None else float(f"{self.per_hour * per_failure:.12g}")

    def of_a_mean(self, estimate: float, low: float, high: float) -> dict[str, Any]:
        """Return a mean per failure with its interval, and the same per hour and per flight."""
        found: dict[str, Any] = {}
        factors = {"per_failure": 1.0, "per_h": self.per_hour, "per_flight": self.per_flight}
        for key, factor in factors.items():
            found[key] = None if factor is None else factor * estimate
            found[f"{key}_interval"] = None if factor is None else [factor * low, factor * high]
        return found

    def of_a_chance(self, estimate: float, low: float, high: float) -> dict[str, Any]:
        """As `of_a_mean`; but per flight, it is the chance of at least one such failure."""
        found = self.of_a_mean(estimate, low, high)
        if self.per_flight is not None:
            found["per_flight"] = -math.expm1(-found["per_flight"])
            found["per_flight_interval"] = [-math.expm1(-x) for x in found["per_flight_interval"]]
        return found
