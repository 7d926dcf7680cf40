"""The ``[dispersion]`` table, which any study that flies may take."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from phugoid.dispersion.sampling import MAX_SAMPLES
from phugoid.errors import InputError
from phugoid.schema import FaultyKeyError, NonNegative, Positive, Section
from phugoid.schema.units import read_quantity, unit_of_key

MAX_INPUTS, MAX_CORRELATIONS, MAX_FAILURES = 500, 5000, 50

Probability = Annotated[float, Field(ge=0, le=1)]
_Name = Annotated[str, Field(min_length=1, max_length=80)]


class _Distribution(Section):
    """``low`` and ``high`` cut the distribution off, as the input's valid range does."""

    low: float | None = None
    high: float | None = None

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low is not None and self.high is not None and self.low > self.high:
            raise FaultyKeyError("low", f"must not be above high, {self.high:g}. Swap them.")
        return self


class Normal(_Distribution):
    """Given by its mean, by default the nominal value, and its standard deviation."""

    distribution: Literal["normal", "lognormal"]
    mean: float | None = None
    sd: NonNegative


class Uniform(_Distribution):
    distribution: Literal["uniform"]
    low: float
    high: float


class Triangular(_Distribution):
    """Most likely at ``mode``, by default the nominal value."""

    distribution: Literal["triangular"]
    low: float
    high: float
    mode: float | None = None


class FromSciPy(_Distribution):
    """The distribution ``scipy.stats.NAME``."""

    distribution: Literal["scipy"]
    name: str
    shape: list[float] = Field([], max_length=10)
    loc: float = 0.0
    scale: Positive = 1.0


Uncertain = Normal | Uniform | Triangular | FromSciPy


class Correlation(Section):
    inputs: list[str] = Field(min_length=2, max_length=50)
    coefficient: float = Field(ge=-1, le=1)


class WindError(Section):
    """An error in each horizontal component, correlated over height as exp(−distance / length)."""

    sd_m_s: float = Field(ge=0, le=100)
    correlation_length_m: Positive


class Failure(Section):
    """A change of the scenario that a share of the flights suffers. Cases exclude each other."""

    name: _Name | None = None
    probability: Probability
    kind: Literal["no_deployment", "streamer", "lost_canopy"] | None = None
    canopy: str | None = None
    area_fraction: float | None = Field(None, gt=0, le=1)
    delay_s: NonNegative | None = None
    set: dict[str, Any] = Field({})

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.kind is None and not (self.set and self.name):
            raise InputError("give a kind, or a name and the values to set.")
        for key, kind in (("area_fraction", "streamer"), ("delay_s", "lost_canopy")):
            if getattr(self, key) is not None and self.kind != kind:
                raise FaultyKeyError(key, f'belongs to kind = "{kind}" only. Remove it.')
        if self.canopy is not None and self.kind is None:
            raise FaultyKeyError("canopy", "needs a kind. Add one, or remove this key.")
        return self

    @property
    def label(self) -> str:
        kind = (self.kind or "").replace("_", " ")
        return self.name or (f"{kind} ({self.canopy})" if self.canopy else kind)


class DispersionSection(Section):
    """Which inputs are uncertain, and how many flights to draw."""

    samples: int = Field(10_000, ge=1, le=MAX_SAMPLES)
    seed: int = Field(0, ge=0, lt=2**63)
    sampling: Literal["random", "latin_hypercube", "sobol"] = "random"
    inputs: dict[str, Uncertain] = Field({}, max_length=MAX_INPUTS)
    correlations: list[Correlation] = Field([], max_length=MAX_CORRELATIONS)
    wind_error: WindError | None = None
    failures: list[Failure] = Field([], max_length=MAX_FAILURES)
    levels: list[Annotated[float, Field(gt=0, lt=1)]] = Field(
        [0.5, 0.9, 0.95, 0.99], min_length=1, max_length=8
    )
    precision: float | None = Field(None, gt=0, lt=1)
    confidence: float = Field(0.95, ge=0.5, lt=1)
    replay: int | None = Field(None, ge=0)
    export: list[Literal["csv", "parquet", "geojson", "kml"]] = Field(["csv", "geojson", "kml"])
    export_samples: int = Field(100_000, ge=0)

    @field_validator("inputs", mode="before")
    @classmethod
    def _by_path(cls, given: Any) -> Any:
        return dict(_distributions(given, "")) if isinstance(given, Mapping) else given

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (total := sum(case.probability for case in self.failures)) > 1 + 1e-12:
            raise FaultyKeyError(
                "failures", f"the probabilities add up to {total:g}. Keep their sum within 1."
            )
        labels = ["normal", *(case.label for case in self.failures)]
        if twice := [label for label in labels if labels.count(label) > 1]:
            raise FaultyKeyError("failures", f"the name {twice[0]!r} is taken. Give another.")
        if self.replay is not None and self.replay >= self.samples:
            raise FaultyKeyError("replay", f"samples count from 0 to {self.samples - 1}. Pick one.")
        return self


def _distributions(table: Mapping[str, Any], prefix: str) -> list[tuple[str, Any]]:
    """List distributions by path, whether or not the path was quoted, in the input's own unit."""
    found = []
    for key, entry in table.items():
        path = f"{prefix}{key}"
        if not isinstance(entry, Mapping):
            raise FaultyKeyError(path, 'must be a table, as {distribution = "normal", sd = 1.5}.')
        if entry and all(isinstance(inner, Mapping) for inner in entry.values()):
            found += _distributions(entry, f"{path}.")
        else:
            found.append((path, {name: _in_unit(path, str(name), x) for name, x in entry.items()}))
    return found


def _in_unit(path: str, key: str, value: Any) -> Any:
    numbers, widths = ("mean", "mode", "low", "high", "loc"), ("sd", "scale")
    if not isinstance(value, str) or key.lower() not in numbers + widths:
        return value
    name = path.rpartition(".")[2].partition("[")[0]
    if key.lower() == "sd" and value.strip().endswith("%"):
        raise FaultyKeyError(f"{path}.{key}", "give it in the input's own unit, not in per cent.")
    try:
        difference = key.lower() in widths or "offset" in name
        return read_quantity(value, unit_of_key(name), difference=difference)
    except InputError as error:
        raise FaultyKeyError(f"{path}.{key}", str(error)) from None
