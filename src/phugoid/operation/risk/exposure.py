"""`Exposure`: the people that failures hit, from the plain samples of every case."""

import math
from typing import Any, NamedTuple

import numpy as np

from phugoid.dispersion import Dispersion, Statistics, verdict_of
from phugoid.display import format_percent
from phugoid.math import FloatArray
from phugoid.operation.risk.breaches import WAYPOINT, by_leg_and_day
from phugoid.operation.risk.limits import LANDING, OperationLimits
from phugoid.operation.risk.rates import Rates, is_weighted
from phugoid.operation.risk.scene import RECORD, Scene
from phugoid.operation.risk.subject import TIME_FACTOR
from phugoid.operation.risk.sums import GammaSum, weighted_sum
from phugoid.world.population import M2_PER_KM2

HARMS = {"people_hit": "operation.critical_area_m2", "deaths": "operation.lethal_area_m2"}
"""Each kind of harm, with the result that is the area in which it is done."""

# Below this share, landings in cells without data change nothing that a reader would act on.
_NOTABLE_SHARE = 1e-3


class WeightedSamples(NamedTuple):
    """Some results of the samples that are kept, over all cases."""

    weights: FloatArray
    values: list[FloatArray]


def kept_samples(result: Dispersion, *paths: str) -> WeightedSamples:
    """Return results of the kept samples, with weights that add up to 1."""
    columns = [[alone.kept(path) for alone in result.cases.values()] for path in paths]
    weights = []
    for case, column in zip(result.plan.cases, columns[0], strict=True):
        own = np.ones(len(column))
        if is_weighted(result):
            own = np.nan_to_num(result.cases[case.name].kept(TIME_FACTOR), nan=1.0)
        weights.append(case.probability * own / own.sum())
    return WeightedSamples(np.concatenate(weights), [np.concatenate(x) for x in columns])


def mean_over_failures(result: Dispersion, path: str) -> float:
    """Return the mean of a result, with any weights by time."""
    if not is_weighted(result):
        return result.statistics[path].mean
    weights, (values,) = kept_samples(result, path)
    known = ~np.isnan(values)
    return float(np.average(values[known], weights=weights[known])) if known.any() else math.nan


def _by_time(alone: Dispersion, harm: str) -> tuple[Statistics, float]:
    """Return the statistics of one case's weighted harm, and what scales its weights to 1."""
    if not is_weighted(alone):
        return alone.statistics[f"operation.{harm}"], 1.0
    scale = np.nan_to_num(1 / alone.statistics[TIME_FACTOR].mean, nan=1.0)
    return alone.statistics[f"operation.{harm}_by_time"], scale


def _heaviest(alone: Dispersion) -> float:
    if not is_weighted(alone):
        return 1.0
    factor = alone.statistics[TIME_FACTOR]
    return float(np.nan_to_num(factor.maximum / factor.mean, nan=1.0))


class Exposure:
    """The mean of density times area over the landings: never the product of their means.

    Attributes
    ----------
    sums
        For each of `HARMS`, per failure. The upper end is infinite if some harm is not known.
    worst
        For each, the most that one failure of each case could do.
    unknown_share
        Of the failures that land outside the population's grid, or have no result.
    """

    def __init__(self, result: Dispersion, scene: Scene) -> None:
        assert scene.population
        self._result = result
        self._scene = scene
        self._cases = [
            (case.probability, result.cases[case.name])
            for case in result.plan.cases
            if case.probability
        ]
        self.unknown_share = sum(
            chance * (1 - alone.statistics["operation.people_hit"].count / alone.samples)
            for chance, alone in self._cases
        )
        # The samples say nothing of where a landing that none of them met would lie.
        exposed = scene.population.densest() / M2_PER_KM2 * scene.setup.operation.exposed_share
        self.worst = {
            harm: [
                np.nan_to_num(exposed * alone.statistics[area].maximum) * _heaviest(alone)
                for _, alone in self._cases
            ]
            for harm, area in HARMS.items()
        }
        self.sums = {harm: self._sum(harm) for harm in HARMS}

    def _sum(self, harm: str) -> GammaSum:
        total = squares = 0.0
        for chance, alone in self._cases:
            each, scale = _by_time(alone, harm)
            if each.count:
                weight = scale * chance / alone.samples
                total += weight * each.count * each.mean
                squares += weight**2 * each.count * (each.mean**2 + np.nan_to_num(each.sd) ** 2)
        sizes = [alone.samples for _, alone in self._cases]
        found = weighted_sum(total, squares, self.unseen(harm, sizes), self._result.confidence)
        return found._replace(high=np.asarray(math.inf)) if self.unknown_share else found

    def unseen(self, harm: str, sizes: list[int] | None = None) -> float:
        """Return the most that one more sample could add; by default one more of those kept."""
        sizes = sizes or [len(alone.kept(LANDING[0])) for _, alone in self._cases]
        cases = zip(self._cases, self.worst[harm], sizes, strict=True)
        return float(max(chance * worst / size for (chance, _), worst, size in cases))

    def values(self, rates: Rates, limits: OperationLimits) -> dict[str, Any]:
        """Return the keys of a result."""
        assert self._scene.population
        found: dict[str, Any] = {
            "critical_area_m2": mean_over_failures(self._result, "operation.critical_area_m2"),
            "population": {
                "cell_m": self._scene.population.cell_m,
                "mean_density_per_km2": mean_over_failures(
                    self._result, "operation.density_per_km2"
                ),
                "no_data_share": mean_over_failures(self._result, "operation.no_data"),
                "unknown_share": self.unknown_share,
            },
            "limits": {},
        }
        for harm, per_failure in self.sums.items():
            figures = rates.of_a_mean(*map(float, per_failure))
            found |= {f"{harm}_{key}": x for key, x in figures.items()}
            if (most := getattr(limits, f"{harm}_per_h")) is not None:
                low, high = figures["per_h_interval"]
                verdict = verdict_of(low, high, most)
                judged = {"accepted_per_h": most, "verdict": verdict, "passed": verdict == "pass"}
                found["limits"][f"{harm}_per_h"] = figures | judged | self._shares(harm)
        return found

    def _shares(self, harm: str) -> dict[str, Any]:
        paths = [x for x in (WAYPOINT, RECORD) if x in self._result.plan.rows]
        weights, (done, *columns) = kept_samples(self._result, f"operation.{harm}", *paths)
        hurts = done > 0
        values = {path: column[hurts] for path, column in zip(paths, columns, strict=True)}
        where = by_leg_and_day(values, (weights * done)[hurts], self._scene)
        return {"by_case": self._by_case(harm), **where}

    def _by_case(self, harm: str) -> dict[str, float]:
        parts = {}
        for chance, alone in self._cases:
            (name,) = alone.case_counts
            each, scale = _by_time(alone, harm)
            parts[name] = chance * scale * float(np.nan_to_num(each.mean))
        total = sum(parts.values())
        greatest_first = sorted(parts.items(), key=lambda item: -item[1])
        return {name: part / total for name, part in greatest_first if part}

    @property
    def warnings(self) -> list[str]:
        """Sentences that a reader must see."""
        notes = []
        outside = self.unknown_share - self._result.no_result.estimate
        if outside > 0 and not math.isclose(self.unknown_share, self._result.no_result.estimate):
            notes.append(
                f"{format_percent(outside, 2)} of the failures land outside the population's grid, "
                "where nobody knows who is hit. The harm is at least as given, and no limit on it "
                "can pass. Give a grid that covers the landings."
            )
        elif self.unknown_share:
            notes.append("Some failures have no landing, so no limit on the harm can pass.")
        if (no_data := self._result.statistics["operation.no_data"].mean) >= _NOTABLE_SHARE:
            notes.append(
                f"{format_percent(no_data, 2)} of the landings are in cells without data, which "
                "count as empty. That is right for the sea and for land without buildings, but not "
                "beyond the border of a country's file."
            )
        return notes
