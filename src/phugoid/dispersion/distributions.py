"""Distributions of uncertain inputs, the same in Python and in a scenario.

Any of SciPy's serves too; these import much faster.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np
import scipy  # its submodules load on first use
from pydantic import BeforeValidator, Field, model_validator

from phugoid.errors import InputError, unknown_name
from phugoid.math import FloatArray
from phugoid.schema import FaultyKeyError, NonNegative, Positive, Section
from phugoid.schema.units import read_quantity
from phugoid.schema.values import LARGEST

# Normal scores at which a slow inverse is tabulated: out to one in a thousand million.
_SCORES = np.linspace(-6, 6, 241)

Distribution: TypeAlias = Any
"""One of this module's, or an object with ``cdf`` and ``ppf`` or ``icdf``, as SciPy's have."""


def _read_sd(given: Any) -> Any:
    """Check text, and leave it as text only if it is a percentage."""
    if not isinstance(given, str):
        return given
    number = read_quantity(given, None)
    if not 0 <= number < LARGEST:
        raise InputError(f"must be 0 or more, and under {LARGEST:g}; not {given!r:.60}.")
    return given.strip() if given.strip().endswith("%") else number


_Sd: TypeAlias = Annotated[NonNegative | str, BeforeValidator(_read_sd)]


def _absolute(sd: float | str, mean: float) -> float:
    """Return a standard deviation in the input's unit."""
    return read_quantity(sd, None) * abs(mean) if isinstance(sd, str) else sd


def _sd_about(sd: float | str, mean: float) -> float:
    """Return the same, but refuse a percentage of nothing."""
    if isinstance(sd, str) and not mean:
        raise InputError(
            f"sd is {sd} of a mean or nominal value of 0. Give sd in the input's own unit."
        )
    return _absolute(sd, mean)


class Curve(NamedTuple):
    """A distribution function and its inverse.

    ``at_score`` gives the value at a standard normal score, for an upper tail without an end: there
    the probability that ``ppf`` takes would round to 1.
    """

    cdf: Callable[[float], float]
    ppf: Callable[[FloatArray], FloatArray]
    at_score: Callable[[FloatArray], FloatArray] | None = None


class BuiltInDistribution(Section):
    """``low`` and ``high`` cut the distribution off, as the input's valid range does."""

    low: float | None = None
    high: float | None = None

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low is not None and self.high is not None and self.low > self.high:
            raise FaultyKeyError("low", f"must not be above high, {self.high:g}. Swap them.")
        return self

    def _curve(self, nominal: float) -> Curve | float:
        """Return the curve before it is cut off, or the one value if there is no spread."""
        raise NotImplementedError

    def _scale(self, nominal: float) -> float:
        """Return the width that its own numbers state, if ``low`` and ``high`` do not."""
        return math.inf


class Normal(BuiltInDistribution):
    """A normal distribution, centred on the input's nominal value unless ``mean`` is given.

    Parameters
    ----------
    sd
        The standard deviation, in the input's unit; or a share of the mean, as ``"7 %"``.
    mean
        In the input's unit.
    low, high
        Nothing is drawn beyond these, in the input's unit.
    distribution
        ``"normal"``, which selects this distribution in a scenario.
    """

    distribution: Literal["normal"] = "normal"
    mean: float | None = None
    sd: _Sd

    def _curve(self, nominal: float) -> Curve | float:
        mean = _centre(self.mean, nominal)
        sd = _sd_about(self.sd, mean)
        if not sd:
            return mean
        return Curve(
            lambda value: scipy.special.ndtr((value - mean) / sd),
            lambda uniform: mean + sd * scipy.special.ndtri(uniform),
            lambda score: mean + sd * score,
        )

    def _scale(self, nominal: float) -> float:
        return _absolute(self.sd, nominal if self.mean is None else self.mean)


class LogNormal(BuiltInDistribution):
    """A positive quantity with this ``sd`` and ``mean``: its own, not those of its logarithm.

    Parameters
    ----------
    sd
        The standard deviation, in the input's unit; or a share of the mean, as ``"7 %"``.
    mean
        In the input's unit; by default its nominal value.
    low, high
        Nothing is drawn beyond these, in the input's unit.
    distribution
        ``"lognormal"``, which selects this distribution in a scenario.
    """

    distribution: Literal["lognormal"] = "lognormal"
    mean: float | None = None
    sd: _Sd

    def _curve(self, nominal: float) -> Curve | float:
        mean = _centre(self.mean, nominal)
        if mean <= 0:
            raise InputError(f"a lognormal distribution needs a mean above 0, not {mean:g}.")
        ratio = _absolute(self.sd, mean) / mean
        log_sd = math.sqrt(math.log1p(ratio * ratio))
        if not log_sd:
            return mean
        median = mean * math.exp(-log_sd * log_sd / 2)
        return Curve(
            lambda value: scipy.special.ndtr(np.log(np.maximum(value, 0) / median) / log_sd),
            lambda uniform: median * np.exp(log_sd * scipy.special.ndtri(uniform)),
            lambda score: median * np.exp(log_sd * score),
        )

    def _scale(self, nominal: float) -> float:
        return _absolute(self.sd, nominal if self.mean is None else self.mean)


class Uniform(BuiltInDistribution):
    """Equally likely anywhere from ``low`` to ``high``.

    Parameters
    ----------
    low, high
        The ends, in the input's unit.
    distribution
        ``"uniform"``, which selects this distribution in a scenario.
    """

    distribution: Literal["uniform"] = "uniform"
    low: float
    high: float

    def __init__(self, low: float, high: float, distribution: str = "uniform") -> None:
        keys: dict[str, Any] = {"low": low, "high": high, "distribution": distribution}
        super().__init__(**keys)

    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]

    def _curve(self, nominal: float) -> Curve | float:
        low = self.low
        span = self.high - low
        if not span:
            return low
        return Curve(
            lambda value: np.clip((value - low) / span, 0, 1),
            lambda uniform: low + span * uniform,
        )


class Place(Uniform):
    """A `Uniform` that is a position along a route, or one coordinate of a position in an area.

    A limit may break along a short stretch alone, so rare-event sampling searches it on its own.

    Parameters
    ----------
    low, high
        The ends, in the input's unit.
    distribution
        ``"uniform"``.
    """


class Triangular(BuiltInDistribution):
    """From ``low`` to ``high``, and most likely at ``mode``: by default the nominal value.

    Parameters
    ----------
    low, high, mode
        The ends and the peak, in the input's unit.
    distribution
        ``"triangular"``, which selects this distribution in a scenario.
    """

    distribution: Literal["triangular"] = "triangular"
    low: float
    high: float
    mode: float | None = None

    def __init__(
        self, low: float, high: float, mode: float | None = None, distribution: str = "triangular"
    ) -> None:
        keys: dict[str, Any] = {
            "low": low,
            "high": high,
            "mode": mode,
            "distribution": distribution,
        }
        super().__init__(**keys)

    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]

    def _curve(self, nominal: float) -> Curve | float:
        low = self.low
        high = self.high
        mode = _centre(self.mode, nominal)
        if not low <= mode <= high:
            raise InputError(f"the mode, {mode:g}, must lie from low to high. Give one that does.")
        span = high - low
        if not span:
            return low
        left = span * (mode - low)
        right = span * (high - mode)

        def cdf(value: float) -> float:
            if not low < value < high:
                return float(value >= high)
            if value < mode:
                return (value - low) ** 2 / left
            return 1 - (high - value) ** 2 / right

        def ppf(uniform: FloatArray) -> FloatArray:
            rising = low + np.sqrt(uniform * left)
            falling = high - np.sqrt((1 - uniform) * right)
            return np.where(uniform * span < mode - low, rising, falling)

        return Curve(cdf, ppf)


class FromSciPy(BuiltInDistribution):
    """The distribution ``scipy.stats.NAME``, as a scenario names it."""

    distribution: Literal["scipy"] = "scipy"
    name: str
    shape: list[float] = Field([], max_length=10)
    loc: float = 0.0
    scale: Positive = 1.0

    def _curve(self, nominal: float) -> Curve | float:
        from scipy import stats

        families = {k: x for k, x in vars(stats).items() if isinstance(x, stats.rv_continuous)}
        family = families.get(self.name.strip().lower())
        if family is None:
            raise unknown_name("continuous distribution in scipy.stats", self.name, families)
        if len(self.shape) != family.numargs:
            raise InputError(f"{family.name} takes shape = [{family.shapes or ''}]. Give that.")
        return _foreign_curve(family(*self.shape, loc=self.loc, scale=self.scale))

    def _scale(self, nominal: float) -> float:
        return self.scale


@dataclass(frozen=True)
class Truncated:
    """A distribution with all that lies below ``low`` or above ``high`` left out.

    Parameters
    ----------
    distribution
        Any, such as one of `scipy.stats`.
    low, high
        In the input's unit.
    """

    distribution: Distribution
    low: float = -math.inf
    high: float = math.inf


@dataclass(frozen=True, kw_only=True)
class Profile:
    """A normal error in the values of a table of one axis, independent in each component.

    At two points of the axis, the errors have the correlation exp(−distance / ``length``).

    Parameters
    ----------
    sd
        The standard deviation, in the unit of the table's values.
    length
        The correlation length, in the unit of its axis.
    """

    sd: float
    length: float


def is_distribution(given: object) -> bool:
    """Say whether an object is meant as the distribution of one number."""
    return isinstance(given, BuiltInDistribution | Truncated) or hasattr(given, "cdf")


def ends_of(distribution: Distribution) -> tuple[float, float]:
    """Return where a distribution is cut off."""
    if isinstance(distribution, Truncated):
        low, high = ends_of(distribution.distribution)
        return max(low, distribution.low), min(high, distribution.high)
    if isinstance(distribution, BuiltInDistribution):
        low = -math.inf if distribution.low is None else distribution.low
        high = math.inf if distribution.high is None else distribution.high
        return low, high
    return -math.inf, math.inf


def curve_of(distribution: Distribution, nominal: float) -> Curve | float:
    """Return the curve before it is cut off, or the one value if there is no spread."""
    if isinstance(distribution, Truncated):
        return curve_of(distribution.distribution, nominal)
    if isinstance(distribution, BuiltInDistribution):
        return distribution._curve(nominal)
    return _foreign_curve(distribution)


def width_of(distribution: Distribution, nominal: float) -> float:
    """Return roughly how widely a distribution spreads, in its input's unit."""
    low, high = ends_of(distribution)
    if isinstance(distribution, Truncated):
        scale = width_of(distribution.distribution, nominal)
    elif isinstance(distribution, BuiltInDistribution):
        scale = distribution._scale(nominal)
    else:
        one_sigma = scipy.special.ndtr(np.array([-1.0, 1.0]))
        scale = float(np.ptp(_inverse_of(distribution)(one_sigma))) / 2
    return min(scale, high - low)


def _centre(given: float | None, nominal: float) -> float:
    centre = nominal if given is None else given
    if not math.isfinite(centre):
        raise InputError("there is no finite nominal value to centre on. Give a mean or a mode.")
    return centre


def _inverse_of(distribution: Distribution) -> Callable[[FloatArray], FloatArray]:
    inverse: Any = getattr(distribution, "ppf", None) or getattr(distribution, "icdf", None)
    if inverse is None or np.ndim(inverse(0.5)):
        raise InputError(
            f"{distribution!r:.60} is not a distribution of one number. Use Normal(sd=...), "
            "Uniform(low, high), or one of scipy.stats."
        )
    return lambda uniform: np.asarray(inverse(uniform), float)


def _foreign_curve(distribution: Distribution) -> Curve:
    inverse = _inverse_of(distribution)
    # For a few families, von Mises among them, SciPy searches for each value in milliseconds.
    family: Any = type(getattr(distribution, "dist", None))
    if hasattr(family, "_ppf") and family._ppf is scipy.stats.rv_continuous._ppf:
        return _tabulated(distribution.cdf, inverse)
    return Curve(distribution.cdf, inverse, _from_both_tails(distribution, inverse))


def _from_both_tails(
    distribution: Distribution, inverse: Callable[[FloatArray], FloatArray]
) -> Callable[[FloatArray], FloatArray] | None:
    from_above = getattr(distribution, "isf", None) or getattr(distribution, "iccdf", None)
    if from_above is None:
        return None

    def at_score(score: FloatArray) -> FloatArray:
        tail = scipy.special.ndtr(-np.abs(score))
        values = np.empty(len(score))
        values[score <= 0] = inverse(tail[score <= 0])
        values[score > 0] = from_above(tail[score > 0])
        return values

    return at_score


def _tabulated(cdf: Callable[[float], float], inverse: Callable[[FloatArray], FloatArray]) -> Curve:
    values = inverse(scipy.special.ndtr(_SCORES))
    if not np.isfinite(values).all():
        return Curve(cdf, inverse)
    curve = scipy.interpolate.PchipInterpolator(_SCORES, values)
    slopes = np.gradient(values, _SCORES)

    def at_score(score: FloatArray) -> FloatArray:
        """Go on straight beyond the table, so that the tails are not cut off."""
        within = score.clip(_SCORES[0], _SCORES[-1])
        return np.asarray(curve(within) + (score - within) * np.interp(within, _SCORES, slopes))

    return Curve(cdf, lambda uniform: at_score(scipy.special.ndtri(uniform)), at_score)
