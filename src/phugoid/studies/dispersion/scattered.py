"""`Scattered`: the findings of a scenario's dispersion, for its study to fit into its own."""

import contextlib
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from phugoid.dispersion import Cloud, Dispersion, Probability, Region
from phugoid.display import Chapter, Headline, format_percent
from phugoid.engine import map_in_order, worker_count
from phugoid.errors import NoAnswerError
from phugoid.studies.dispersion import words
from phugoid.studies.dispersion.protocol import Site
from phugoid.world.geodesy import bearing, to_lat_lon

_MAIN_LEVEL = 0.95


class Scattered:
    """A dispersion with its analyses done.

    Attributes
    ----------
    values
        What goes under ``dispersion`` in the result.
    summary, warnings, no_answer, details
        As in `Findings`.
    """

    def __init__(
        self,
        scenario: Any,
        site: Site,
        result: Dispersion,
        changes: Mapping[str, Any],
        accepted_risk: float,
        workers: int | None,
    ) -> None:
        self.scenario, self.site, self.result = scenario, site, result
        self.accepted_risk, section = accepted_risk, scenario.dispersion
        self.levels: list[float] = sorted(set(section.levels))
        self.main_level = _MAIN_LEVEL if _MAIN_LEVEL in self.levels else self.levels[-1]
        self.regions: dict[float, Region] = {}
        analyses: dict[str, Callable[[], Any]] = {
            "landing": self._landing,
            "cases": lambda: self._cases(changes),
            "ranking": self._rankings,
            "statistics": lambda: _statistics(result),
        }
        threads = min(worker_count(workers), len(analyses))
        done = map_in_order(lambda analysis: analysis(), analyses.values(), threads)
        self.values: dict[str, Any] = {
            **_counts(result),
            "seed": section.seed,
            "sampling": section.sampling,
            "confidence": section.confidence,
            "limits": {
                name: _probability(x)
                | {"accepted_risk": accepted_risk, "verdict": x.verdict(accepted_risk)}
                | {"passed": x.verdict(accepted_risk) == "pass"}
                for name, x in result.limits.items()
            },
            "cut_off": {k: x.cut_off for k, x in result.plan.draws.marginals.items()},
            **dict(zip(analyses, done, strict=True)),
        }
        self.warnings = [*result.warnings, *self._undecided()]
        self.details = {"dispersion": result}
        self.no_answer = None
        if result.failed == result.samples:
            self.no_answer = f"No sample of the dispersion has a result. {result.warnings[0]}"

    def _landing(self) -> dict[str, Any] | None:
        if not (cloud := _cloud(self.result)):
            return None
        site, (east, north) = self.site, cloud.mean.tolist()
        found: dict[str, Any] = {"samples": len(cloud), "east_m": east, "north_m": north}
        if site.origin_lat_lon:
            place = np.round(to_lat_lon(east, north, site.origin_lat_lon, site.elevation), 7)
            found |= {"latitude_deg": place[0], "longitude_deg": place[1]}
        drift = east - site.release[0], north - site.release[1]
        found |= {"drift_m": math.hypot(*drift), "drift_bearing_deg": bearing(*drift)}
        found |= {"covariance_m2": cloud.covariance, "levels": {}}
        radii = cloud.radius(self.levels), cloud.radius(self.levels, site.release)
        for level, radius, reach in zip(self.levels, *radii, strict=True):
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
        subjects: dict[str, Any] = {"landing": self.site.landing} if self.site.landing else {}
        subjects |= {x: [x] for x in self.site.ranked or () if x in self.result.plan.rows}
        rankings = {}
        for name, results in subjects.items():
            with contextlib.suppress(NoAnswerError):  # nothing varies, or samples are too few
                rankings[name] = vars(self.result.ranking(*results))
        return rankings

    def _cases(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        if len(changes) == 1:
            return {}
        found = {}
        for case, alone in zip(self.result.plan.cases, self.result.cases.values(), strict=True):
            landing = None
            if cloud := _cloud(alone):
                landing = dict(zip(("east_m", "north_m"), cloud.mean.tolist(), strict=True))
                landing["radius_m"] = float(cloud.radius(self.main_level))
            found[case.name] = {
                "probability": case.probability,
                "drawn": self.result.case_counts[case.name],
                "changes": changes[case.name],
                **_counts(alone),
                "limits": {name: _probability(x) for name, x in alone.limits.items()},
                "landing": landing,
                "statistics": _statistics(alone),
            }
        return found

    def _undecided(self) -> list[str]:
        return [
            f"The {words.limit_label(name)} limit is not shown to hold: it breaks with a "
            f"probability of {words.interval(x)}, and {format_percent(self.accepted_risk)} is "
            "accepted. More samples would decide."
            for name, x in self.result.limits.items()
            if x.verdict(self.accepted_risk) == "undecided"
        ]

    def headlines(self) -> list[Headline]:
        """Return the landing region if there is one, the samples, and each limit's verdict."""
        result, found = self.result, []
        if landing := self.values["landing"]:
            main = landing["levels"][f"{self.main_level:.12g}"]
            found.append(words.region_headline(main, not result.failed))
        notes = [
            f"{words.whole(result.failed)} without a result" if result.failed else "none failed"
        ]
        if self.values["cases"]:
            cases = words.whole(result.samples - result.case_counts["normal"])
            notes = [*notes[: result.failed], f"{cases} in a failure case"]
        notes.append(f"seed {self.values['seed']}")
        found.append(Headline("Samples", words.whole(result.samples), "; ".join(notes)))
        return found + [
            words.limit_headline(name, result.plan.limits[name], x, self.accepted_risk)
            for name, x in result.limits.items()
        ]

    @property
    def summary(self) -> list[tuple[str, str]]:
        return [(x.label, f"{x.value} ({x.note})") for x in self.headlines()]

    def sections(self) -> list[Chapter]:
        """Return the report's sections, the landing map first."""
        from phugoid.studies.dispersion.report import sections

        return sections(self)

    def exports(self) -> dict[str, Callable[[Path], object]]:
        from phugoid.studies.dispersion.exports import exports

        return exports(self)


def _cloud(result: Dispersion) -> Cloud | None:
    with contextlib.suppress(NoAnswerError):
        return result.cloud if result.plan.landing else None
    return None


def _counts(result: Dispersion) -> dict[str, int]:
    return {"samples": result.samples, "failed": result.failed, "unfinished": result.unfinished}


def _probability(broken: Probability) -> dict[str, Any]:
    interval = [broken.low, broken.high]
    return {"broken": broken.count, "probability": broken.estimate, "interval": interval}


def _statistics(result: Dispersion) -> dict[str, Any]:
    return {name: vars(x) for name, x in result.statistics.items()}
