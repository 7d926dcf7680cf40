"""`GoNoGo`: in which winds every limit holds, and what share of the records that leaves.

The samples of the whole year say little of a rare wind, and a wind that breaks a limit often hides
those that break it seldom. So the bins that stay open are flown again, each as often as the next.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from phugoid.dispersion import Dispersion, DispersionSettings, Execution, Summary, plan_dispersion
from phugoid.math import FloatArray
from phugoid.operation.risk.exposure import HARMS, Exposure, kept_samples
from phugoid.operation.risk.nominal import Failures
from phugoid.operation.risk.rates import is_weighted
from phugoid.operation.risk.scene import RECORD
from phugoid.operation.risk.subject import TIME_FACTOR
from phugoid.operation.risk.sums import weighted_sum

SECTORS = 8
VERDICTS = ("go", "undecided", "no-go", "not flown")
GO, UNDECIDED, NO_GO, NOT_FLOWN = VERDICTS

_BAND_WIDTHS = (1.0, 2.0, 5.0, 10.0, 50.0)  # in m/s
_MOST_BANDS = 6
_MOST_ROUNDS = 4
# No more is flown for bins that hold less than this share of the records together.
_NEGLIGIBLE_SHARE = 0.02
# A bin gets enough samples for so many to break a limit at its accepted risk, if these suffice.
_BREAKS_IN_A_BIN = 30
_MOST_SAMPLES = 100_000
# Where it would take more than this, too few would break it even to show a bin without any.
_RARE_ABOVE = 400_000


class _AddingFlights(NamedTuple):
    """The flights that add to a risk."""

    records: FloatArray  # NaN if it is not known
    weights: FloatArray
    unseen: float  # the weight of one more
    most: float  # that they can add up to, over all bins


def _effort(
    settings: DispersionSettings, risks: Mapping[str, float], *, has_harm: bool
) -> dict[str, Any]:
    """Return the settings of a round that is to show these risks."""
    wanted = [_BREAKS_IN_A_BIN / risk for risk in risks.values()]
    if settings.sampling in ("auto", "rare") and max(wanted, default=0) > _RARE_ABOVE:
        return {"sampling": "rare", "samples": _MOST_SAMPLES, "precision": None}
    samples = _MOST_SAMPLES if has_harm else min(max(wanted), _MOST_SAMPLES)
    sampling = "auto" if settings.sampling == "rare" else settings.sampling
    return {"sampling": sampling, "samples": math.ceil(samples), "precision": None}


class GoNoGo:
    """Sorts the records into bins of wind speed and direction, and judges each bin as a whole.

    Attributes
    ----------
    edges
        Of the bands of speed, in m/s, at the height of the wind limit.
    bins
        That of each record: its band times `SECTORS`, plus its sector from north.
    verdicts
        Of each bin: one of `VERDICTS`.
    """

    def __init__(
        self, nominal: Failures, summary: Summary, harms: Mapping[str, float], execution: Execution
    ) -> None:
        """``harms`` holds the most that is accepted per failure, by the keys of `HARMS`."""
        self._scene = scene = nominal.scene
        assert scene.days
        self._days = days = scene.days
        self._is_flown = scene.chances > 0
        strongest = days.speed[self._is_flown].max()
        width = next(x for x in _BAND_WIDTHS if strongest <= x * _MOST_BANDS)
        bands = max(math.ceil(strongest / width), 1)
        self.edges = width * np.arange(bands + 1.0)
        band = self.edges[1:-1].searchsorted(days.speed)
        sector = np.rint(days.from_deg * SECTORS / 360).astype(int) % SECTORS
        self.bins = band * SECTORS + sector
        self._count = bands * SECTORS
        self._records = np.bincount(self.bins[self._is_flown], minlength=self._count)

        self._accepted = {**summary.risks, **harms}
        self._holds = {name: np.zeros(self._count, bool) for name in self._accepted}
        self._breaks = {name: np.zeros(self._count, bool) for name in self._accepted}
        self._judge(summary.result, scene.chances)
        for round_number in range(1, 1 + _MOST_ROUNDS):
            before = self._settled
            if self._records[self._open].sum() <= _NEGLIGIBLE_SHARE * len(days):
                break
            self._fly_again(nominal, summary, round_number, execution)
            if self._settled == before and round_number > 1:
                break

    @property
    def _settled(self) -> int:
        return int(np.sum([*self._holds.values(), *self._breaks.values()]))

    @property
    def verdicts(self) -> np.ndarray:
        breaks = np.any(list(self._breaks.values()), axis=0)
        holds = np.all(list(self._holds.values()), axis=0)
        return np.select([self._records == 0, breaks, holds], [NOT_FLOWN, NO_GO, GO], UNDECIDED)

    @property
    def _open(self) -> np.ndarray:
        return np.asarray(self.verdicts == UNDECIDED)

    def _fly_again(
        self, nominal: Failures, summary: Summary, round_number: int, execution: Execution
    ) -> None:
        is_open = self._open
        in_bin = np.bincount(self.bins, self._scene.chances, self._count)
        share = np.divide(1 / is_open.sum(), in_bin, out=np.zeros(self._count), where=is_open)
        chances = self._scene.chances * share[self.bins]
        asked = [name for name, holds in self._holds.items() if (is_open & ~holds).any()]
        limits = {name: x for name, x in summary.result.plan.limits.items() if name in asked}
        has_harm = len(limits) < len(asked)
        if has_harm and round_number == 1:  # that is quick, and leaves fewer bins to search in
            limits = {}
        # If all bins together keep to this, then each does to its own.
        risks = {name: self._accepted[name] / is_open.sum() for name in limits}
        changes = _effort(summary.settings, risks, has_harm=has_harm)
        changes["seed"] = (summary.settings.seed + round_number) % 2**63
        settings = summary.settings.model_copy(update=changes)
        planned = plan_dispersion(nominal.on_other_days(chances), settings, limits)
        result = planned.run(Execution(execution.workers, execution.executor), accepted_risk=risks)
        self._judge(result, chances)

    def _judge(self, result: Dispersion, chances: FloatArray) -> None:
        """Take in what a dispersion shows, whose records were drawn by these chances."""
        in_bin = np.bincount(self.bins, chances, self._count).astype(float)
        is_new = self._open & (in_bin > 0)
        if is_weighted(result):
            in_bin = in_bin * self._time_factors(result)
        # A bin may be looked at in every round, and each look is another chance to err.
        confidence = 1 - (1 - result.confidence) / (1 + _MOST_ROUNDS)
        for name, evidence in self._evidence(result).items():
            is_known = ~np.isnan(evidence.records)
            bins = self.bins[evidence.records[is_known].astype(int)]
            weights = evidence.weights[is_known]
            total = np.bincount(bins, weights, self._count).astype(float)
            squares = np.bincount(bins, weights**2, self._count).astype(float)
            _, low, high = weighted_sum(total, squares, evidence.unseen, confidence)
            # A flight without a result may be of any bin.
            high = np.minimum(high + evidence.weights[~is_known].sum(), evidence.most)
            accepted = self._accepted[name] * in_bin
            is_open = is_new & ~self._holds[name]
            self._holds[name] |= is_open & (high <= accepted)
            self._breaks[name] |= is_open & (low > accepted)

    def _time_factors(self, result: Dispersion) -> FloatArray:
        """Return how many times its chance each bin holds of the failures."""
        weights, (records, factors) = kept_samples(result, RECORD, TIME_FACTOR)
        known = ~np.isnan(records + factors)
        bins = self.bins[records[known].astype(int)]
        by_time = weights[known] / weights[known].sum()
        as_drawn = by_time / factors[known]
        drawn = np.bincount(bins, as_drawn / as_drawn.sum(), self._count)
        held = np.bincount(bins, by_time, self._count)
        return np.asarray(np.divide(held, drawn, out=np.ones(self._count), where=drawn > 0))

    def _evidence(self, result: Dispersion) -> dict[str, _AddingFlights]:
        found = {}
        for name, broken in result.limits.items():
            flights = result.breaking(name)
            found[name] = _AddingFlights(
                flights.values[RECORD], flights.weights, flights.unseen, broken.high
            )
        if harms := [name for name in self._accepted if name in HARMS]:
            exposure = Exposure(result, self._scene)
            for harm in harms:
                weights, (records, done) = kept_samples(result, RECORD, f"operation.{harm}")
                is_unknown = np.isnan(done)  # and so it may be any amount
                found[harm] = _AddingFlights(
                    records=np.where(is_unknown, np.nan, records),
                    weights=np.where(is_unknown, math.inf, weights * done),
                    unseen=exposure.unseen(harm),
                    most=float(exposure.sums[harm].high),
                )
        return found

    @property
    def by_record(self) -> np.ndarray:
        """The verdict on each record."""
        return np.where(self._is_flown, self.verdicts[self.bins], NOT_FLOWN)

    @property
    def values(self) -> dict[str, Any]:
        """The keys of a result."""
        verdicts = self.by_record
        found: dict[str, Any] = {
            "usable_share": np.mean(verdicts == GO),
            "undecided_share": np.mean(verdicts == UNDECIDED),
            "go_no_go": list(map(self._bin_values, np.flatnonzero(self._records).tolist())),
        }
        if (months := self._days.records.months) is not None:
            found["usable_share_by_month"] = {
                str(month): np.mean(verdicts[months == month] == GO) for month in np.unique(months)
            }
        return found

    def _bin_values(self, number: int) -> dict[str, Any]:
        band, sector = divmod(number, SECTORS)
        return {
            "speed_m_s": self.edges[band : band + 2],
            "from_deg": 360 * sector / SECTORS,
            "records": self._records[number],
            "verdict": str(self.verdicts[number]),
            "breaks": [name for name, breaks in self._breaks.items() if breaks[number]],
        }
