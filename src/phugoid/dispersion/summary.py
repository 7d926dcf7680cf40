"""`Summary`: all that is reported of a dispersion, under the keys of a result."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from phugoid.dispersion import wording
from phugoid.dispersion.described import DescribedPlan
from phugoid.dispersion.execution import Execution
from phugoid.dispersion.failures import NORMAL
from phugoid.dispersion.probability import AcceptedRisk, Probability, risk_of
from phugoid.dispersion.regions import Cloud, Radius, Region
from phugoid.dispersion.requirements import Limit
from phugoid.dispersion.result import Dispersion
from phugoid.dispersion.sampled_cloud import SampledCloud
from phugoid.dispersion.sobol_indices import SOBOL_SAMPLES, SobolDesign
from phugoid.dispersion.spread import worst_case_of
from phugoid.dispersion.wind_error import wind_error_headline
from phugoid.display import Headline, format_percent
from phugoid.engine import map_in_order, worker_count
from phugoid.errors import NoAnswerError
from phugoid.world.geodesy import bearing, to_lat_lon

if TYPE_CHECKING:
    from shapely import Geometry

USUAL_LEVEL = 0.95
"""Of each case's own radius, and of the ellipse on the map."""
# Whoever asks for a level above this one will look for it, and is told if it is not carried.
_HIGHEST_DEFAULT_LEVEL = 0.99
# A footprint reaches this far beyond its landings, in m, so that even a single point has an area.
_FOOTPRINT_MARGIN = 0.5


class Summary:
    """A dispersion with its analyses done: regions, cases, rankings and verdicts.

    A limit passes if the whole interval of the probability of breaking it is within its
    ``accepted_risk``.

    Attributes
    ----------
    values
        What goes under ``dispersion`` in a result.
    regions
        By level, those that the samples suffice for.
    risks
        The accepted risk of each limit.
    levels, accepted_level
        The shares of the landings that are given radii and regions; and that among them which
        leaves out the accepted risk, or the highest if only rare-event sampling reaches that risk.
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
        execution: Execution,
    ) -> None:
        self.planned = planned
        self.settings = settings = planned.settings
        self.site = planned.site
        self.result = result
        self.risks = {name: risk_of(accepted_risk, name) for name in result.limits}
        self._to_decide = {x: result.samples_to_decide(x, risk) for x, risk in self.risks.items()}
        of_the_place = "boundary" if "boundary" in result.limits else "drift_m"
        self.accepted_level = float(_key_of(1 - risk_of(accepted_risk, of_the_place)))
        if result.rare_flights and not _carries(result, self.accepted_level):
            self.accepted_level = max(settings.levels)  # regions are of the plain samples alone
        self.levels = sorted({*settings.levels, self.accepted_level})
        self.regions: dict[float, Region] = {}
        analyses: list[Callable[[], dict[str, Any]]] = [
            # One after the other, since each takes much memory for the points of a long run.
            lambda: {"cases": self._cases(), "landing": self._landing()},
            lambda: {"ranking": self._rankings()},
            lambda: {"statistics": _statistics(result)},
        ]
        threads = min(worker_count(execution.workers), len(analyses))
        analysed = map_in_order(lambda analysis: analysis(), analyses, threads)
        self.values: dict[str, Any] = {
            **_counts(result),
            "extra_samples": result.extra_samples,
            "no_result_probability": result.no_result.estimate,
            "seed": settings.seed,
            "sampling": "rare" if result.rare_flights else result.plan.draws.sampling,
            "rare_flights": result.rare_flights,
            "confidence": settings.confidence,
            "wind_error": planned.wind_error,
            "limits": {name: self._judged(name) for name in result.limits},
            "cut_off": {name: x.cut_off for name, x in result.plan.draws.marginals.items()},
            **{key: value for part in analysed for key, value in part.items()},
        }
        self.warnings = [*result.warnings, *self._undecided(), *self._uncarried()]
        if settings.ranking == "sobol":
            self.values["sobol_indices"] = self._sobol_indices(execution)
        self.no_answer = None
        if result.no_result.estimate == 1:
            self.no_answer = f"No sample of the dispersion has a result. {result.warnings[0]}"

    def _judged(self, name: str) -> dict[str, Any]:
        broken = self.result.limits[name]
        verdict = broken.verdict(self.risks[name])
        judged = _probability(broken) | {
            "accepted_risk": self.risks[name],
            "verdict": verdict,
            "passed": verdict == "pass",
            "samples_needed": _finite(self._to_decide[name]),
        }
        if self.result.rare_flights or self.settings.sampling == "rare":
            found = self.result.likeliest(name)
            keys = ("case", "inputs", "results", "scores")
            judged["likeliest"] = found and {key: getattr(found, key) for key in keys}
        return judged

    def _landing(self) -> dict[str, Any] | None:
        if not _has_landings(self.result):
            return None
        cloud = self.result.cloud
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
        radii = zip(cloud._radii(self.levels), cloud._radii(self.levels, site.release), strict=True)
        found["levels"] = {
            _key_of(level): self._level(cloud, level, *pair)
            for level, pair in zip(self.levels, radii, strict=True)
        }
        return found

    def _level(
        self, cloud: Cloud, level: float, from_mean: Radius, from_start: Radius
    ) -> dict[str, Any]:
        for_region = cloud._samples_for_region(level)
        return {
            "probability": level,
            "radius_m": _carried(from_mean),
            "radius_from_start_m": _carried(from_start),
            "radius_at_least_m": from_mean.value if from_mean.samples_needed else None,
            "samples_needed": _finite(from_mean.samples_needed),
            "ellipse": _ellipse(cloud, level) if cloud._carries(level) else None,
            "region": None if for_region else self._region(cloud, level),
            "region_samples_needed": _finite(for_region),
        }

    def _region(self, cloud: Cloud, level: float) -> dict[str, Any]:
        region = self.regions[level] = cloud.region(level)
        return {
            "area_m2": region.area,
            "parts": len(region.shape.geoms),
            "coverage": region.coverage.estimate,
            "coverage_interval": [region.coverage.low, region.coverage.high],
            "fresh_samples": region.coverage.samples,
        }

    @property
    def _ranked(self) -> dict[str, tuple[str, ...]]:
        """The results of each ranking."""
        subjects: dict[str, tuple[str, ...]] = {}
        if self.site.landing:
            subjects["landing"] = self.site.landing
        return subjects | {x: (x,) for x in self.site.ranked if x in self.result.plan.rows}

    def _sobol_indices(self, execution: Execution) -> dict[str, Any]:
        """One set of flights serves all results."""
        results = [name for names in self._ranked.values() for name in names]
        threads = worker_count(execution.workers)
        found = {}
        with _noting_why_not(self.warnings):
            design = SobolDesign(
                self.result.plan, 0, results, SOBOL_SAMPLES, threads, execution.executor
            )
            for name, names in self._ranked.items():
                with _noting_why_not(self.warnings, f" for {name}"):
                    found[name] = vars(design.indices(names, self.settings.confidence))
        return found

    def _rankings(self) -> dict[str, Any]:
        rankings = {}
        for name, results in self._ranked.items():
            with contextlib.suppress(NoAnswerError):  # nothing varies, or samples are too few
                rankings[name] = vars(self.result.ranking(*results))
        return rankings

    def _cases(self) -> dict[str, Any]:
        if not self.settings.failures:
            return {}
        found = {}
        plan = self.result.plan
        for case, extra in zip(plan.cases, plan.draws.extra, strict=True):
            alone = self.result.cases[case.name]
            found[case.name] = {
                "probability": case.probability,
                "drawn": alone.samples - extra,
                "changes": self.planned.changes[case.name],
                **_counts(alone),
                "limits": {name: _probability(broken) for name, broken in alone.limits.items()},
                "landing": self._case_landing(alone),
                "statistics": _statistics(alone),
            }
        return found

    def _case_landing(self, alone: Dispersion) -> dict[str, Any] | None:
        if not _has_landings(alone):
            return None
        cloud = SampledCloud(alone._estimates)  # not `alone.cloud`, which would stay in memory
        east, north = cloud.mean.tolist()
        return {
            "east_m": east,
            "north_m": north,
            "radius_m": _carried(*cloud._radii([USUAL_LEVEL])),
            "farthest_m": cloud._farthest(),
            "reach_m": cloud._radii([_HIGHEST_DEFAULT_LEVEL], self.result.cloud.mean)[0].value,
        }

    @property
    def key_results(self) -> dict[str, str]:
        """Labels of the results that matter most, by path: the limited ones, then the site's."""
        plan = self.result.plan
        labels = {}
        for name, limit in plan.limits.items():
            if isinstance(limit, Limit):
                labels[limit.results[0]] = wording.limit_label(name)
        labels |= {**self.site.ranked, **self.site.worst}
        return {path: label.capitalize() for path, label in labels.items() if path in plan.rows}

    @cached_property
    def footprints(self) -> dict[str, Geometry]:
        """For each case that lands, the convex outline of its landings; none without failures."""
        import shapely

        found = {}
        for number, (name, case) in enumerate(self.values["cases"].items()):
            if case["landing"]:
                blocks = [x.T for x in self.result._estimates.cases[number].points if x.size]
                # As lines, since those make no object of each point.
                hulls = [shapely.linestrings(np.vstack([x, x[0]])).convex_hull for x in blocks]
                hull = shapely.GeometryCollection(hulls).convex_hull
                found[name] = hull.buffer(_FOOTPRINT_MARGIN, quad_segs=2)
        return found

    @property
    def _about_precision(self) -> str:
        """What follows the advice of more samples, which a precision would cut short."""
        return " Remove dispersion.precision for that." if self.settings.precision else ""

    def _undecided(self) -> list[str]:
        found = []
        for name, broken in self.result.limits.items():
            if needed := self._to_decide[name]:
                advice = f"At the rate seen so far, {wording.to_decide(needed)}."
                advice += self._about_precision
            elif broken.verdict(self.risks[name]) == "undecided" and not broken.doubt:
                advice = "A smaller dispersion.relative_precision, and more samples, may decide it."
            else:
                continue
            found.append(
                f"The {wording.limit_label(name)} limit is not shown to hold: it breaks with a "
                f"probability of {wording.interval(broken)}, and "
                f"{format_percent(self.risks[name])} is accepted. {advice}"
            )
        return found

    def _uncarried(self) -> list[str]:
        return [
            f"The radius that holds {format_percent(level['probability'])} of the landings "
            f"{wording.uncarried_radius(level)}.{self._about_precision}"
            for level in self._level_entries
            if level["radius_m"] is None and level["probability"] > _HIGHEST_DEFAULT_LEVEL
        ]

    @property
    def _level_entries(self) -> list[dict[str, Any]]:
        landing = self.values["landing"]
        return list(landing["levels"].values()) if landing else []

    @property
    def main_region(self) -> dict[str, Any] | None:
        """The radii, ellipse and region at the accepted risk, if the samples carry its radius."""
        for level in self._level_entries:
            if level["probability"] == self.accepted_level and level["radius_m"] is not None:
                return level
        return None

    def region_headlines(self) -> list[Headline]:
        """Return the landing region at the accepted risk, and at the highest level asked for."""
        all_landed = not self.result.no_result.estimate
        headlines = []
        for level in self._level_entries:
            if level["probability"] == self.accepted_level:
                notes = [*self._nearer_landings(), *self._farthest_case()]
                headlines.append(wording.region_headline(level, all_landed, notes))
            elif level["probability"] == self.levels[-1] > _HIGHEST_DEFAULT_LEVEL:
                headlines.append(wording.region_headline(level, all_landed))
        return headlines

    def _nearer_landings(self) -> list[str]:
        """Return the next radius below the accepted level that the samples carry, in words."""
        return [
            f"{format_percent(level['probability'])} within {wording.metres(level['radius_m'])}"
            for level in self._level_entries
            if level["probability"] < self.accepted_level and level["radius_m"] is not None
        ][-1:]

    def _farthest_case(self) -> list[str]:
        """Return the failure case that lands furthest from the rest, in words."""
        cases = self.values["cases"]
        reach = {name: x["landing"]["reach_m"] for name, x in cases.items() if x["landing"]}
        name = worst_case_of(reach)
        if name is None or name == NORMAL:
            return []
        return [f"worst case “{name}” {wording.metres(reach[name])}"]

    def sample_headlines(self) -> list[Headline]:
        """Return any wind error, the count of samples, and each limit's verdict."""
        result = self.result
        notes = []
        if result.failed:
            notes.append(f"{wording.count(result.failed)} without a result")
        if result.extra_samples:
            notes.append(
                f"{wording.count(result.extra_samples)} added for rare cases, and weighted"
            )
        elif self.settings.failures:
            notes.append("failure cases among them")
        notes = notes or ["none failed"]
        if result.rare_flights:
            notes.append(f"{wording.count(result.rare_flights)} more in rare-event sampling")
        note = "; ".join([*notes, f"seed {self.settings.seed}"])
        headlines = [Headline("Samples", wording.count(result.samples), note)]
        if self.values["wind_error"]:
            headlines.insert(0, wind_error_headline(self.values["wind_error"]))
        for name, broken in result.limits.items():
            limit = result.plan.limits[name]
            needed = self._to_decide[name]
            headlines.append(wording.limit_headline(name, limit, broken, self.risks[name], needed))
        return headlines

    def headlines(self) -> list[Headline]:
        """Return the landing region if there is one, the samples, and each limit's verdict."""
        return self.region_headlines() + self.sample_headlines()

    @property
    def details(self) -> dict[str, Any]:
        """The objects behind the values, by name."""
        return {"dispersion": self.result}


@contextlib.contextmanager
def _noting_why_not(warnings: list[str], which: str = "") -> Iterator[None]:
    try:
        yield
    except NoAnswerError as error:
        warnings.append(f"There are no Sobol indices{which}. {error}")


def _has_landings(result: Dispersion) -> bool:
    return bool(result._estimates.landed())


def _carries(result: Dispersion, level: float) -> bool:
    return _has_landings(result) and result.cloud._carries(level)


def _key_of(level: float) -> str:
    return f"{level:.15g}"


def _carried(radius: Radius) -> float | None:
    return None if radius.samples_needed else radius.value


def _finite(samples: float | None) -> float | None:
    return samples if samples and math.isfinite(samples) else None


def _ellipse(cloud: Cloud, level: float) -> dict[str, float]:
    ellipse = cloud.ellipse(level)
    return {
        "semi_major_m": ellipse.semi_major,
        "semi_minor_m": ellipse.semi_minor,
        "bearing_deg": ellipse.bearing_deg,
        "area_m2": ellipse.area,
        "coverage": ellipse.coverage,
    }


def _counts(result: Dispersion) -> dict[str, int]:
    return {"samples": result.samples, "failed": result.failed, "unfinished": result.unfinished}


def _probability(broken: Probability) -> dict[str, Any]:
    interval = [broken.low, broken.high]
    found: dict[str, Any] = {
        "broken": broken.count,
        "probability": broken.estimate,
        "interval": interval,
    }
    if broken.rare_flights:
        found |= {"rare_flights": broken.rare_flights, "doubt": broken.doubt}
    return found


def _statistics(result: Dispersion) -> dict[str, Any]:
    return {name: vars(statistics) for name, statistics in result.statistics.items()}
