"""`Summary`: all that is reported of a dispersion, under the keys of a result."""

import contextlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from phugoid.dispersion import wording
from phugoid.dispersion.described import DescribedPlan
from phugoid.dispersion.failures import NORMAL
from phugoid.dispersion.probability import AcceptedRisk, Probability, risk_of
from phugoid.dispersion.regions import Cloud, Region
from phugoid.dispersion.result import Dispersion
from phugoid.display import Headline, format_percent
from phugoid.engine import map_in_order, worker_count
from phugoid.errors import NoAnswerError
from phugoid.world.geodesy import bearing, to_lat_lon

_MAIN_LEVEL = 0.95


class Summary:
    """A dispersion with its analyses done: regions, cases, rankings and verdicts.

    A limit passes if the whole interval of the probability of breaking it is within
    ``accepted_risk``.

    Attributes
    ----------
    values
        What goes under ``dispersion`` in a result.
    regions
        By level, those that the samples suffice for.
    main_level
        The level of the headline.
    warnings
        Sentences that a reader must see.
    no_answer
        If no sample has a result, the reason.
    """

    def __init__(
        self,
        planned: DescribedPlan[Any],
        result: Dispersion,
        accepted_risk: AcceptedRisk,
        workers: int | None,
    ) -> None:
        self.planned = planned
        self.settings = settings = planned.settings
        self.site = planned.site
        self.result = result
        self.risks = {name: risk_of(accepted_risk, name) for name in result.limits}
        self.levels = sorted(set(settings.levels))
        self.main_level = _MAIN_LEVEL if _MAIN_LEVEL in self.levels else self.levels[-1]
        self.regions: dict[float, Region] = {}
        analyses: dict[str, Callable[[], Any]] = {
            "landing": self._landing,
            "cases": self._cases,
            "ranking": self._rankings,
            "statistics": lambda: _statistics(result),
        }
        threads = min(worker_count(workers), len(analyses))
        analysed = map_in_order(lambda analysis: analysis(), analyses.values(), threads)
        self.values: dict[str, Any] = {
            **_counts(result),
            "seed": settings.seed,
            "sampling": settings.sampling,
            "confidence": settings.confidence,
            "limits": {name: self._judged(name) for name in result.limits},
            "cut_off": {name: x.cut_off for name, x in result.plan.draws.marginals.items()},
            **dict(zip(analyses, analysed, strict=True)),
        }
        self.warnings = [*result.warnings, *self._undecided()]
        self.no_answer = None
        if result.failed == result.samples:
            self.no_answer = f"No sample of the dispersion has a result. {result.warnings[0]}"

    def _judged(self, name: str) -> dict[str, Any]:
        broken = self.result.limits[name]
        verdict = broken.verdict(self.risks[name])
        return _probability(broken) | {
            "accepted_risk": self.risks[name],
            "verdict": verdict,
            "passed": verdict == "pass",
        }

    def _landing(self) -> dict[str, Any] | None:
        cloud = _cloud(self.result)
        if cloud is None:
            return None
        site = self.site
        east, north = cloud.mean.tolist()
        found: dict[str, Any] = {"samples": len(cloud), "east_m": east, "north_m": north}
        if site.origin_lat_lon:
            place = to_lat_lon(east, north, site.origin_lat_lon, site.elevation)
            found["latitude_deg"], found["longitude_deg"] = np.round(place, 7)
        drift = east - site.release[0], north - site.release[1]
        found["drift_m"] = math.hypot(*drift)
        found["drift_bearing_deg"] = bearing(*drift)
        found["covariance_m2"] = cloud.covariance.tolist()
        found["levels"] = {}
        from_mean = cloud.radius(self.levels)
        from_start = cloud.radius(self.levels, site.release)
        for level, radius, reach in zip(self.levels, from_mean, from_start, strict=True):
            ellipse = cloud.ellipse(level)
            found["levels"][f"{level:.12g}"] = {
                "probability": level,
                "radius_m": float(radius),
                "radius_from_start_m": float(reach),
                "ellipse": {
                    "semi_major_m": ellipse.semi_major,
                    "semi_minor_m": ellipse.semi_minor,
                    "bearing_deg": ellipse.bearing_deg,
                    "area_m2": ellipse.area,
                    "coverage": ellipse.coverage,
                },
                "region": self._region(cloud, level),
            }
        return found

    def _region(self, cloud: Cloud, level: float) -> dict[str, Any] | None:
        if len(cloud) < cloud.samples_needed(level):
            return None
        region = self.regions[level] = cloud.region(level)
        return {
            "area_m2": region.area,
            "parts": len(region.shape.geoms),
            "coverage": region.coverage.estimate,
            "coverage_interval": [region.coverage.low, region.coverage.high],
            "fresh_samples": region.coverage.samples,
        }

    def _rankings(self) -> dict[str, Any]:
        subjects: dict[str, tuple[str, ...]] = {}
        if self.site.landing:
            subjects["landing"] = self.site.landing
        subjects |= {path: (path,) for path in self.site.ranked if path in self.result.plan.rows}
        rankings = {}
        for name, results in subjects.items():
            with contextlib.suppress(NoAnswerError):  # nothing varies, or samples are too few
                rankings[name] = vars(self.result.ranking(*results))
        return rankings

    def _cases(self) -> dict[str, Any]:
        if not self.settings.failures:
            return {}
        found = {}
        for case in self.result.plan.cases:
            alone = self.result.cases[case.name]
            landing = None
            if cloud := _cloud(alone):
                east, north = cloud.mean.tolist()
                radius = float(cloud.radius(self.main_level))
                landing = {"east_m": east, "north_m": north, "radius_m": radius}
            found[case.name] = {
                "probability": case.probability,
                "drawn": self.result.case_counts[case.name],
                "changes": self.planned.changes[case.name],
                **_counts(alone),
                "limits": {name: _probability(broken) for name, broken in alone.limits.items()},
                "landing": landing,
                "statistics": _statistics(alone),
            }
        return found

    def _undecided(self) -> list[str]:
        return [
            f"The {wording.limit_label(name)} limit is not shown to hold: it breaks with a "
            f"probability of {wording.interval(broken)}, and {format_percent(self.risks[name])} "
            "is accepted. More samples would decide."
            for name, broken in self.result.limits.items()
            if broken.verdict(self.risks[name]) == "undecided"
        ]

    @property
    def main_region(self) -> dict[str, Any] | None:
        """The radii, ellipse and region of the main level, if any sample landed."""
        landing = self.values["landing"]
        return dict(landing["levels"][f"{self.main_level:.12g}"]) if landing else None

    def region_headlines(self) -> list[Headline]:
        """Return the headline of the landing region, if there is one."""
        main = self.main_region
        return [wording.region_headline(main, not self.result.failed)] if main else []

    def sample_headlines(self) -> list[Headline]:
        """Return the count of samples, and each limit's verdict."""
        result = self.result
        notes = []
        if result.failed:
            notes.append(f"{wording.count(result.failed)} without a result")
        if self.settings.failures:
            in_failure = result.samples - result.case_counts[NORMAL]
            notes.append(f"{wording.count(in_failure)} in a failure case")
        note = "; ".join([*(notes or ["none failed"]), f"seed {self.settings.seed}"])
        headlines = [Headline("Samples", wording.count(result.samples), note)]
        for name, broken in result.limits.items():
            limit = result.plan.limits[name]
            headlines.append(wording.limit_headline(name, limit, broken, self.risks[name]))
        return headlines

    def headlines(self) -> list[Headline]:
        """Return the landing region if there is one, the samples, and each limit's verdict."""
        return self.region_headlines() + self.sample_headlines()

    @property
    def details(self) -> dict[str, Any]:
        """The objects behind the values, by name."""
        return {"dispersion": self.result}


def _cloud(result: Dispersion) -> Cloud | None:
    if not result.plan.landing:
        return None
    try:
        return result.cloud
    except NoAnswerError:  # no sample landed
        return None


def _counts(result: Dispersion) -> dict[str, int]:
    return {"samples": result.samples, "failed": result.failed, "unfinished": result.unfinished}


def _probability(broken: Probability) -> dict[str, Any]:
    interval = [broken.low, broken.high]
    return {"broken": broken.count, "probability": broken.estimate, "interval": interval}


def _statistics(result: Dispersion) -> dict[str, Any]:
    return {name: vars(statistics) for name, statistics in result.statistics.items()}
