"""`Mode`: one natural motion of a linear system, and the names that an aircraft's modes have."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from phugoid.math import FloatArray
from phugoid.paths import PathAccess
from phugoid.stability.linear.blocks import ComplexArray

MotionKind: TypeAlias = Literal["longitudinal", "lateral"]

LONGITUDINAL = ("airspeed", "alpha", "q", "theta")
LATERAL = ("beta", "p", "r", "phi")
MODE_NAMES = ("short_period", "phugoid", "height", "dutch_roll", "roll", "spiral")


@dataclass(frozen=True, repr=False)
class Mode(PathAccess):
    """One real root, a complex pair, or two real roots that are an overdamped pair.

    A figure that does not apply to the mode is None.

    Attributes
    ----------
    name
        ``"short_period"``, ``"phugoid"``, ``"height"``, ``"dutch_roll"``, ``"roll"`` or
        ``"spiral"``. Empty if the mode was not recognised.
    roots
        In 1/s: the least stable first, and of a complex pair the upper one.

    Examples
    --------
    >>> from phugoid.stability import modes_of_polynomial
    >>> mode = modes_of_polynomial([1, 6, 25]).all[0]
    >>> round(mode.natural_frequency, 6), round(mode.damping, 6)
    (5.0, 0.6)
    """

    name: str
    roots: tuple[complex, ...]
    _states: Sequence[str]
    _participation: FloatArray  # a row for each state, a column for each root
    _vector: ComplexArray  # of the first root

    @property
    def root(self) -> complex:
        """The first of ``roots``, in 1/s."""
        return self.roots[0]

    @property
    def natural_frequency(self) -> float | None:
        """The square root of the product of a pair of roots, in rad/s."""
        square = (self.roots[0] * self.roots[-1]).real
        return math.sqrt(square) if len(self.roots) == 2 and square > 0 else None

    @property
    def damping(self) -> float | None:
        """The damping ratio of a pair of roots: above 1 for two real ones."""
        frequency = self.natural_frequency
        return None if frequency is None else -sum(self.roots).real / (2 * frequency)

    @property
    def period(self) -> float | None:
        """The period of an oscillation, with its damping, in s."""
        return 2 * math.pi / self.root.imag if self.root.imag else None

    @property
    def time_constant(self) -> float | None:
        """The time in which a real, stable root decays by the factor e, in s."""
        return -1 / self.root.real if self.root.real < 0 and not self.root.imag else None

    @property
    def time_to_half(self) -> float | None:
        """The time in which a stable mode halves, in s."""
        return -math.log(2) / self.root.real if self.root.real < 0 else None

    @property
    def time_to_double(self) -> float | None:
        """The time in which an unstable mode doubles, in s."""
        return math.log(2) / self.root.real if self.root.real > 0 else None

    @property
    def participation(self) -> dict[str, float]:
        """Each state's fraction of the mode. They sum to one and do not depend on units."""
        return dict(zip(self._states, self._participation.mean(axis=1).tolist(), strict=True))

    @property
    def shape(self) -> dict[str, complex]:
        """The eigenvector of `root`, by state."""
        return dict(zip(self._states, self._vector.tolist(), strict=True))

    def __repr__(self) -> str:
        if self.root.imag:
            text = f"{self.root.real:.4g} ± {self.root.imag:.4g}j, period {self.period:.4g} s"
        else:
            text = " and ".join(f"{root.real:.4g}" for root in self.roots)
        if self.damping is not None:
            text += f", damping {self.damping:.3g}"
        if self.time_to_half:
            return f"{text}, halves in {self.time_to_half:.4g} s"
        if self.time_to_double:
            return f"{text}, doubles in {self.time_to_double:.4g} s"
        return f"{text}, neutral"


def mode_title(name: str) -> str:
    """Write a mode's name as a heading or a label."""
    return name.replace("_", " ").capitalize() or "Unnamed"
