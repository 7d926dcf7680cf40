"""`DispersionSettings`: the ``[dispersion]`` table of a scenario, or the same keys in Python."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

from pydantic import Field, SerializeAsAny, field_validator, model_validator

from phugoid.dispersion.distributions import (
    Distribution,
    FromSciPy,
    LogNormal,
    Normal,
    Triangular,
    Uniform,
    is_distribution,
    width_of,
)
from phugoid.dispersion.failures import NORMAL, Failure
from phugoid.dispersion.sampling import RELATIVE_PRECISION, USUAL_SAMPLES, Sampling
from phugoid.dispersion.spelling import flattened
from phugoid.dispersion.strata import MAX_SAMPLES, Strata
from phugoid.dispersion.subject import Input, Seed
from phugoid.dispersion.wind_error import WindError, default_error, kind_of
from phugoid.errors import InputError, suggestion
from phugoid.math import by_name, names_of
from phugoid.schema import FaultyKeyError, Section, plain
from phugoid.schema.units import read_quantity, unit_of_key
from phugoid.world.wind import WindKind

MAX_INPUTS = 500
MAX_CORRELATIONS = 5000
MAX_FAILURES = 50

_DISTRIBUTION_NAMES = ("normal", "lognormal", "uniform", "triangular", "scipy")
# Keys of a distribution whose numbers are in the input's unit.
LOCATION_KEYS = ("mean", "mode", "low", "high", "loc")
_WIDTH_KEYS = ("sd", "scale")


class Correlation(Section):
    """One coefficient for each pair of some inputs."""

    inputs: list[str] = Field(min_length=2, max_length=50)
    coefficient: float = Field(ge=-1, le=1)


class DispersionSettings(Section):
    """Which inputs are uncertain, and how many flights to draw: a ``[dispersion]`` table.

    Parameters
    ----------
    samples
        Flights to draw; with ``precision``, the most. Rare failure cases get extra ones. With
        ``"rare"``, the most for one limit in one case, though 100 000 or more are allowed.
    seed
        One seed gives the same numbers with any number of workers.
    sampling
        ``"random"``, ``"latin_hypercube"``, ``"sobol"``, or ``"rare"`` for rare-event sampling.
        ``"auto"`` draws at random, and adds that if a risk is too small for the samples to show.
    inputs
        A distribution for each uncertain number, by its dotted path: an object such as `Normal` or
        one of `scipy.stats`, or the table that a scenario would hold.
    correlations
        Tables of ``inputs``, a list of paths, and the ``coefficient`` for each pair of those.
        Or, as `disperse` takes them, a coefficient by each pair of paths.
    wind_error
        A `WindError`, added to the wind. By default a wind table has that of its ``kind``, and
        any other wind none. The name of a kind, such as ``"forecast"``, gives that one's error,
        and False gives none.
    failures
        The failure cases.
    levels
        The fractions of the landings that radii, ellipses and regions hold.
    precision
        Stop once no limit's interval of probability reaches further than this from its estimate.
    relative_precision
        The standard error at which rare-event sampling stops, as a share of the probability.
    confidence
        Of every interval, as a probability.
    ranking
        ``"fit"`` ranks the inputs from the samples. ``"sobol"`` also gives Sobol indices, which
        see inputs that act together, and takes 8192 more flights for each input.
    replay
        Fly only the sample with this index, and keep its history. The name of a limit gives
        the likeliest flight that breaks it.
    """

    samples: int = Field(USUAL_SAMPLES, ge=1, le=MAX_SAMPLES)
    seed: int = Field(0, ge=0, lt=2**63)
    sampling: Sampling = "auto"
    inputs: dict[str, Normal | LogNormal | Uniform | Triangular | FromSciPy | Distribution] = Field(
        {}, max_length=MAX_INPUTS
    )
    correlations: list[Correlation] = Field([], max_length=MAX_CORRELATIONS)
    wind_error: WindError | Literal[False] | None = None
    failures: list[SerializeAsAny[Failure]] = Field([], max_length=MAX_FAILURES)
    levels: list[Annotated[float, Field(gt=0, lt=1)]] = Field(
        [0.5, 0.9, 0.95, 0.99], min_length=1, max_length=8
    )
    precision: float | None = Field(None, gt=0, lt=1)
    relative_precision: float = Field(RELATIVE_PRECISION, gt=0, lt=1)
    confidence: float = Field(0.95, ge=0.5, lt=1)
    ranking: Literal["fit", "sobol"] = "fit"
    replay: Annotated[int, Field(ge=0)] | str | None = None

    @field_validator("inputs", mode="before")
    @classmethod
    def _by_path(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        entries = flattened(by_name(given), _is_a_distribution)
        return {path: _in_the_inputs_unit(path, entry) for path, entry in entries.items()}

    @field_validator("correlations", mode="before")
    @classmethod
    def _by_pair(cls, given: Any) -> Any:
        if not (isinstance(given, Mapping) and all(isinstance(pair, tuple) for pair in given)):
            return given
        return [{"inputs": names_of(pair), "coefficient": x} for pair, x in given.items()]

    @field_validator("wind_error", mode="before")
    @classmethod
    def _by_kind(cls, given: Any) -> Any:
        if given is None or given is False or isinstance(given, Mapping | WindError):
            return given
        if error := default_error(plain(str(given))):
            return error
        kinds = ", ".join(f'"{kind}"' for kind in get_args(WindKind))
        raise InputError(
            f"cannot be {given!r:.60}. Give {{ sd_m_s = ..., correlation_length_m = ... }}, false "
            f"for none, or one of {kinds}."
        )

    @field_validator("replay", mode="before")
    @classmethod
    def _an_index_in_quotes(cls, given: Any) -> Any:
        is_index = isinstance(given, str) and re.fullmatch(r"\s*[0-9]{1,18}\s*", given)
        return int(given) if is_index else given

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for number, failure in enumerate(self.failures):
            try:
                failure._check_complete()
            except InputError as error:
                raise FaultyKeyError(f"failures[{number}]", str(error)) from None
        total = sum(failure.probability for failure in self.failures)
        if total > 1 + 1e-12:
            raise FaultyKeyError(
                "failures", f"the probabilities add up to {total:g}. Keep their sum within 1."
            )
        labels = [NORMAL, *(failure.label for failure in self.failures)]
        for label in labels:
            if labels.count(label) > 1:
                raise FaultyKeyError("failures", f"the name {label!r} is taken. Give another.")
        strata = Strata.of([failure.probability for failure in self.failures])
        extra = strata.extra_samples(self.samples, may_stop_early=self.precision is not None)
        last = self.samples + sum(extra) - 1
        if isinstance(self.replay, int) and self.replay > last:
            raise FaultyKeyError("replay", f"samples count from 0 to {last}. Pick one.")
        return self


_Settings = TypeVar("_Settings", bound=DispersionSettings)


def with_default_wind_error(settings: _Settings, wind: object) -> _Settings:
    """Return the settings with the error of the wind's kind, unless they choose another."""
    if settings.wind_error is not None:
        return settings
    return settings.model_copy(update={"wind_error": default_error(kind_of(wind))})


def widest_spread(settings: DispersionSettings, inputs: Mapping[str, Input]) -> float:
    """Return the greatest width of a distribution, over its nominal value if that is above 1."""
    spreads = [settings.wind_error.sd_m_s if settings.wind_error else 0.0]
    spreads += [1.0 for each in inputs.values() if isinstance(each, Seed)]
    for path, distribution in settings.inputs.items():
        nominal = inputs[path].nominal if path in inputs else 0.0
        spreads.append(width_of(distribution, nominal) / max(abs(nominal), 1.0))
    return max(spreads)


def _is_a_distribution(table: Mapping[str, Any]) -> bool:
    """Otherwise it is a step of a path, and holds only further tables."""
    return not all(isinstance(entry, Mapping) for entry in table.values())


def _in_the_inputs_unit(path: str, entry: Any) -> Any:
    if is_distribution(entry):
        return entry
    if not isinstance(entry, Mapping):
        raise FaultyKeyError(path, 'must be a table, as {distribution = "normal", sd = 1.5}.')
    if "distribution" not in (str(key).lower() for key in entry):
        choices = suggestion("", _DISTRIBUTION_NAMES)
        raise FaultyKeyError(path, f"the key 'distribution' is needed. {choices}")
    return {key: _read_number(path, str(key), value) for key, value in entry.items()}


def _read_number(path: str, key: str, value: Any) -> Any:
    if not isinstance(value, str) or key.lower() not in LOCATION_KEYS + _WIDTH_KEYS:
        return value
    if key.lower() == "sd" and value.strip().endswith("%"):
        return value
    input_key = path.rpartition(".")[2].partition("[")[0]
    is_difference = key.lower() in _WIDTH_KEYS or "offset" in input_key
    try:
        return read_quantity(value, unit_of_key(input_key), difference=is_difference)
    except InputError as error:
        raise FaultyKeyError(f"{path}.{key}", str(error)) from None
