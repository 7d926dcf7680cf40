"""How the distributions of a dispersion follow the inputs that a design changes."""

from dataclasses import dataclass, replace
from typing import Any, TypeVar

from phugoid.dispersion import (
    LOCATION_KEYS,
    DispersionSettings,
    Distribution,
    Spelling,
    Truncated,
    changes_by_path,
)
from phugoid.errors import InputError
from phugoid.recovery.descent import Descent
from phugoid.schema import Section

_Settings = TypeVar("_Settings", bound=DispersionSettings)

# What is unknown of a canopy is its drag coefficient and its cut, so its errors grow with its size.
_SIZES = ("cds_m2", "diameter_m", "area_fraction")
_WIDTH_KEYS = ("sd", "scale")


def scales(path: str, distribution: Distribution) -> bool:
    """Say whether an input's scatter stays in proportion to it, and not at its width."""
    if isinstance(distribution, Truncated):
        return scales(path, distribution.distribution)
    is_in_per_cent = isinstance(getattr(distribution, "sd", None), str)
    return is_in_per_cent or path.endswith(_SIZES)


def centred_on_the_design(settings: _Settings, guess: Descent, built: Descent) -> _Settings:
    """Move each distribution with its input, from the first guess to what is built."""
    before = Spelling(guess).values
    spelling = Spelling(built)
    inputs = dict(settings.inputs)
    for path, distribution in settings.inputs.items():
        new = spelling.values.get(spelling(path))
        old = before.get(spelling(path))
        if not isinstance(new, float) or new == old:
            continue
        if old and new / old > 0 and scales(spelling(path), distribution):
            inputs[path] = _moved(distribution, factor=new / old, shift=0.0)
            continue
        inputs[path] = _moved(distribution, factor=1.0, shift=new - (old or 0.0))
        if old is None and ".stages[" in spelling(path) and inputs[path] != distribution:
            raise InputError(
                f"dispersion.inputs: the first guess has no {path} for its distribution to lie "
                "around. Give the canopy two stages, or give the distribution by its sd alone."
            )
    return settings.model_copy(update={"inputs": inputs})


def _moved(distribution: Distribution, factor: float, shift: float) -> Distribution:
    """Return the distribution of factor × value + shift."""
    if isinstance(distribution, Truncated):
        return replace(
            distribution,
            distribution=_moved(distribution.distribution, factor, shift),
            low=factor * distribution.low + shift,
            high=factor * distribution.high + shift,
        )
    if not isinstance(distribution, Section):
        return _MovedDistribution(distribution, factor, shift)
    numbers = {key: value for key, value in distribution if isinstance(value, float)}
    moved = {key: factor * x + shift for key, x in numbers.items() if key in LOCATION_KEYS}
    moved |= {key: factor * x for key, x in numbers.items() if key in _WIDTH_KEYS}
    return distribution.model_copy(update=moved)


@dataclass(frozen=True)
class _MovedDistribution:
    """One of SciPy's, or the like, for factor × value + shift."""

    original: Distribution
    factor: float
    shift: float

    def cdf(self, value: Any) -> Any:
        return self.original.cdf((value - self.shift) / self.factor)

    def ppf(self, probability: Any) -> Any:
        inverse = getattr(self.original, "ppf", None) or self.original.icdf
        return self.factor * inverse(probability) + self.shift


def without_missing_stages(settings: _Settings, descent: Descent) -> _Settings:
    """Leave out the inputs and failure cases that concern the reefing of an unreefed canopy."""
    spelling = Spelling(descent)
    unreefed = [canopy for canopy in descent.canopies if len(canopy.stages) < 2]
    missing = tuple(
        f"canopies.{canopy.name}.stages[{number}]"
        for canopy in unreefed
        for number in range(len(canopy.stages), 2)
    )

    def exists(path: str) -> bool:
        return not spelling(path).startswith(missing)

    inputs = {path: x for path, x in settings.inputs.items() if exists(path)}
    correlations = [
        entry.model_copy(update={"inputs": kept})
        for entry in settings.correlations
        if len(kept := list(filter(exists, entry.inputs))) > 1
    ]
    failures = [x for x in settings.failures if all(map(exists, changes_by_path(x)))]
    return settings.model_copy(
        update={"inputs": inputs, "correlations": correlations, "failures": failures}
    )
