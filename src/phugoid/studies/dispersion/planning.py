"""From a scenario's ``[dispersion]`` table to a `Plan`."""

import contextlib
import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from phugoid import dispersion as kinds
from phugoid.dispersion.distributions import Marginal
from phugoid.dispersion.plan import Case, Plan
from phugoid.dispersion.probability import Requirement
from phugoid.dispersion.sampling import Draws, TableError
from phugoid.errors import InputError, unknown_name
from phugoid.math import FloatArray
from phugoid.studies.dispersion import schema
from phugoid.studies.dispersion.failures import changed, changes_of
from phugoid.studies.dispersion.protocol import Prepare, Site
from phugoid.studies.dispersion.spelling import Spelling
from phugoid.world.wind import ERROR_TABLE

# With two levels to a correlation length, the spread of the drift is right to one per cent.
_LEVELS_PER_LENGTH, _MOST_LEVELS = 2, 401
_START_HEIGHTS = ("height_agl_m", "position_enu_m[2]", "trim.altitude_m", "start.altitude_m")
# A wind error reaches up to where this share of the samples starts.
_NEARLY_ALL = np.array([1 - 1e-4])
_IN_PLACE_OF = {
    "wind": "wind.speed_factor, wind.rotation_deg, a level's wind, or dispersion.wind_error",
    "atmosphere": "atmosphere.temperature_offset_K",
}


def plan_of(
    scenario: Any, prepare: Prepare, site: Site, limits: Mapping[str, Requirement]
) -> tuple[Plan, dict[str, dict[str, Any]]]:
    """Return the plan, and what each case changes in the scenario."""
    spelling = Spelling(scenario)
    inputs = {spelling(path): entry for path, entry in scenario.dispersion.inputs.items()}
    if len(inputs) < len(scenario.dispersion.inputs):
        raise InputError("dispersion.inputs: one input is named in two ways. Keep one.")
    section: schema.DispersionSection = scenario.dispersion.model_copy(update={"inputs": inputs})
    scenario = scenario.model_copy(update={"dispersion": section})
    changes, variants = {"normal": dict[str, Any]()}, []
    for number, failure in enumerate(section.failures):
        with _named(f"failures[{number}]"):
            settings = {spelling(k): x for k, x in changes_of(failure, scenario).items()}
            variants.append(changed(scenario, settings))
        changes[failure.label] = settings
    with _named("inputs"):
        distributions = {path: _distribution(path, x) for path, x in inputs.items()}
        rise = _rise(spelling.values, distributions, variants) if section.wind_error else 0.0
    error = _wind_error(section.wind_error, min(site.bottom, 0.0), site.top + rise)
    heights = error.points if error else None
    chances = [failure.probability for failure in section.failures]
    cases = [Case("normal", max(1 - math.fsum(chances), 0.0), prepare(scenario, heights))]
    with _named("inputs"):
        for path in inputs:
            if path not in cases[0].flyer.inputs and type(spelling.values.get(path)) is float:
                remedy = _IN_PLACE_OF.get(path.partition(".")[0], "another input")
                raise InputError(f"{path} is the same in every sample. Disperse {remedy} instead.")
        draws = Draws(
            distributions | ({ERROR_TABLE: error} if error else {}),
            cases[0].flyer.inputs,
            samples=section.samples,
            seed=section.seed,
            sampling=section.sampling,
            correlations=_correlations(section, spelling),
            failure_probabilities=chances,
        )
    for number, failure in enumerate(section.failures):
        with _named(f"failures[{number}]"):
            flyer = prepare(variants[number], heights)
        settings = changes[failure.label]
        held = {x for x in inputs for k in settings if x == k or x.startswith((f"{k}.", f"{k}["))}
        cases.append(Case(failure.label, failure.probability, flyer, held))
    return Plan(draws, cases, limits=limits, landing=site.landing), changes


@contextlib.contextmanager
def _named(key: str) -> Iterator[None]:
    try:
        yield
    except InputError as fault:
        raise InputError(f"dispersion.{key}: {fault}") from None


def _rise(values: Mapping[str, Any], distributions: Mapping[str, Any], cases: list[Any]) -> float:
    """Return how much higher above the ground a sample or a failure case may start."""

    def reach(path: str, sign: float) -> float:
        if (nominal := values.get(path)) is None:
            return 0.0
        found = [nominal, *(Spelling(case).values.get(path) for case in cases)]
        if path in distributions:
            marginal = Marginal(path, distributions[path], kinds.Input(nominal))
            found.append(marginal.values(_NEARLY_ALL if sign > 0 else 1 - _NEARLY_ALL)[0])
        return float(max(sign * (x - nominal) for x in found if x is not None))

    path = next((path for path in _START_HEIGHTS if values.get(path) is not None), "")
    return reach(path, 1) + (0.0 if path == "height_agl_m" else reach("ground_elevation_m", -1))


def _wind_error(given: schema.WindError | None, bottom: float, top: float) -> TableError | None:
    if given is None or not given.sd_m_s:
        return None
    span, length = max(top - bottom, 1.0), given.correlation_length_m
    if (levels := max(_LEVELS_PER_LENGTH * span / length, 2) + 1) > _MOST_LEVELS:
        least = math.ceil(_LEVELS_PER_LENGTH * span / (_MOST_LEVELS - 1))
        raise InputError(
            f"dispersion.wind_error.correlation_length_m: a fall of {span:.0f} m needs at least "
            f"{least} m. An error that changes faster over height averages out."
        )
    heights: FloatArray = np.linspace(bottom, bottom + span, math.ceil(levels))
    profile = kinds.Profile(sd=given.sd_m_s, length=length)
    return TableError(profile, heights, np.zeros((len(heights), 2)))


def _distribution(path: str, given: Any) -> kinds.Truncated:
    shape: Any
    if given.distribution == "uniform":
        shape = kinds.Uniform(given.low, given.high)
    elif given.distribution == "triangular":
        shape = kinds.Triangular(given.low, given.high, given.mode)
    elif given.distribution == "scipy":
        shape = _from_scipy(path, given)
    else:
        family = kinds.Normal if given.distribution == "normal" else kinds.LogNormal
        shape = family(sd=given.sd, mean=given.mean)
    return kinds.Truncated(shape, **given.model_dump(include={"low", "high"}, exclude_none=True))


def _from_scipy(path: str, given: schema.FromSciPy) -> Any:
    from scipy import stats

    families = {k: x for k, x in vars(stats).items() if isinstance(x, stats.rv_continuous)}
    if (family := families.get(given.name.strip().lower())) is None:
        raise unknown_name("continuous distribution in scipy.stats", given.name, families)
    if len(given.shape) != family.numargs:
        raise InputError(f"{path}: {family.name} takes shape = [{family.shapes or ''}]. Give that.")
    return family(*given.shape, loc=given.loc, scale=given.scale)


def _correlations(
    section: schema.DispersionSection, spelling: Spelling
) -> dict[tuple[str, str], float]:
    pairs: dict[tuple[str, str], float] = {}
    for entry in section.correlations:
        for pair in itertools.combinations(sorted(map(spelling, entry.inputs)), 2):
            if pairs.setdefault(pair, entry.coefficient) != entry.coefficient:
                raise InputError(f"{pair[0]} and {pair[1]} have two correlations. Keep one.")
    return pairs
