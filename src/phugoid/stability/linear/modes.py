"""The modes of a linear system, named where its states are an aircraft's."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, get_args

import numpy as np

from phugoid.errors import InputError, UnknownNameError, unknown_name
from phugoid.math import FloatArray
from phugoid.stability.linear.blocks import ComplexArray, eigensystem
from phugoid.stability.linear.matrices import as_matrices
from phugoid.stability.linear.polynomials import NEGLIGIBLE
from phugoid.stability.linear.roots import root_verdict

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Motion: TypeAlias = Literal["longitudinal", "lateral"]

LONGITUDINAL = ("airspeed", "alpha", "q", "theta")
LATERAL = ("beta", "p", "r", "phi")
MODE_NAMES = ("short_period", "phugoid", "height", "dutch_roll", "roll", "spiral")
# The states whose participation is summed to recognise a mode.
_GROUPS = {
    "longitudinal": (*LONGITUDINAL, "altitude"),
    "lateral": LATERAL,
    "short_period": ("alpha", "q"),
    "phugoid": ("airspeed", "theta", "altitude"),
    "dutch_roll": ("beta",),
    "roll": ("p",),
}
# A fast and a slow mode whose roots differ in size by less than this are not told apart.
_SEPARATION = 1.5

_Mask: TypeAlias = Any  # for each condition, a row of truth values


@dataclass(frozen=True, repr=False)
class Mode:
    """One real root, a complex pair, or two real roots that are an overdamped pair.

    Times are in seconds and frequencies in rad/s. A figure that does not apply is None.

    Attributes
    ----------
    name
        Empty if the mode was not recognised.
    roots
        The least stable first, and of a complex pair the upper one.
    """

    name: str
    roots: tuple[complex, ...]
    _states: Sequence[str]
    _shares: FloatArray
    _vector: ComplexArray

    @property
    def root(self) -> complex:
        return self.roots[0]

    @property
    def natural_frequency(self) -> float | None:
        square = (self.roots[0] * self.roots[-1]).real
        return math.sqrt(square) if len(self.roots) == 2 and square > 0 else None

    @property
    def damping(self) -> float | None:
        """The damping ratio: above 1 for two real roots."""
        frequency = self.natural_frequency
        return None if frequency is None else -sum(self.roots).real / (2 * frequency)

    @property
    def period(self) -> float | None:
        return 2 * math.pi / self.root.imag if self.root.imag else None

    @property
    def time_constant(self) -> float | None:
        return -1 / self.root.real if self.root.real < 0 and not self.root.imag else None

    @property
    def time_to_half(self) -> float | None:
        return -math.log(2) / self.root.real if self.root.real < 0 else None

    @property
    def time_to_double(self) -> float | None:
        return math.log(2) / self.root.real if self.root.real > 0 else None

    @property
    def participation(self) -> dict[str, float]:
        """Each state's share in the mode. The shares sum to one and do not depend on units."""
        return dict(zip(self._states, self._shares.mean(axis=1).tolist(), strict=True))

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
        if time := self.time_to_half or self.time_to_double:
            return f"{text}, {'halves' if self.time_to_half else 'doubles'} in {time:.4g} s"
        return f"{text}, neutral"


class Modes(Mapping[str, Mode]):
    """The named modes, by name.

    Attributes
    ----------
    unnamed, all
        The modes that were not recognised, and every mode.
    """

    def __init__(self, spectra: _Spectra, index: int = 0) -> None:
        self._spectra, self._index = spectra, index

    @cached_property
    def all(self) -> list[Mode]:
        return self._spectra.modes(self._index)

    @property
    def unnamed(self) -> list[Mode]:
        return [mode for mode in self.all if not mode.name]

    @cached_property
    def _named(self) -> dict[str, Mode]:
        return {mode.name: mode for mode in self.all if mode.name}

    def __getitem__(self, name: str) -> Mode:
        if name in self._named:
            return self._named[name]
        if name in MODE_NAMES:
            raise UnknownNameError(f"No root is clearly the {name} mode here. See `.unnamed`.")
        raise unknown_name("mode", name, self._named)

    def __iter__(self) -> Iterator[str]:
        return iter(self._named)

    def __len__(self) -> int:
        return len(self._named)

    def __repr__(self) -> str:
        return "\n".join(f"{mode.name or 'unnamed':<13} {mode}" for mode in self.all)

    def plot(self) -> Figure:
        """Draw the roots in the complex plane."""
        from phugoid.stability.linear.figures import draw_poles, plot

        return plot(draw_poles, self)


def modes(system: Any, *, states: Sequence[str] | None = None) -> Any:
    """Find the modes of a linear system or matrix, and name those of an aircraft.

    Participation factors assign each root to the longitudinal states (airspeed, alpha, q, theta,
    altitude), the lateral ones (beta, p, r, phi) or neither. Within each motion the classical
    pattern of roots gives the name, if participation bears it out. Other roots stay unnamed.

    Parameters
    ----------
    states
        Names for the states, where the system has lost them, as after `control.feedback`.

    Returns
    -------
    Modes
        Or a list of them, for `Matrices` of many conditions.
    """
    matrices = as_matrices(system)
    labels = list(matrices.state_labels if states is None else states)
    A = matrices.A if matrices.A.ndim == 3 else matrices.A[None]
    if len(labels) != A.shape[-1] or not labels:
        raise InputError(f"The system has {A.shape[-1]} states, and {len(labels)} are named.")
    roots, vectors, shares = eigensystem(A)
    # control.interconnect puts the name of the subsystem before that of each state.
    prefixed = set(labels).isdisjoint(LONGITUDINAL + LATERAL)
    plain = [label.rpartition("_")[2] if prefixed else label for label in labels]
    members = np.array([[label in group for label in plain] for group in _GROUPS.values()], float)
    sums = dict(zip(_GROUPS, (members @ shares).swapaxes(0, 1), strict=True))
    spectra = _Spectra(roots, sums, labels, shares, vectors)
    return [Modes(spectra, k) for k in range(len(A))] if matrices.A.ndim == 3 else Modes(spectra)


def modes_of_polynomial(polynomial: Any, motion: Motion | None = None) -> Modes:
    """Find the modes of a characteristic polynomial. Given its ``motion``, name them by pattern."""
    if motion not in (None, *get_args(Motion)):
        raise unknown_name("motion", str(motion), get_args(Motion))
    roots = root_verdict(polynomial).roots[None]
    sums = {name: np.full(roots.shape, float(name == motion)) for name in get_args(Motion)}
    return Modes(_Spectra(roots, sums, [], *np.zeros((2, 1, 0, roots.size))))


class _Spectra:
    """Names the roots of many conditions at once: a row for each.

    ``sums`` holds each root's share in the `_GROUPS`. A test whose group is missing is passed.
    """

    def __init__(
        self,
        roots: Any,
        sums: Mapping[str, FloatArray],
        states: Sequence[str],
        shares: FloatArray,
        vectors: Any,
    ) -> None:
        self._order = np.lexsort((-roots.imag, roots.real, -np.abs(roots)))
        # Stored column by column, since NumPy is slow to sum along short rows.
        by_falling_size = np.arange(len(roots)), self._order.T.copy()
        roots = roots[by_falling_size].T
        self._sums = {name: each[by_falling_size].T for name, each in sums.items()}
        self._roots, self._sizes = roots, np.abs(roots)
        self._states, self._shares, self._vectors = states, shares, vectors
        self._named = self._longitudinal() | self._lateral()

    def modes(self, index: int) -> list[Mode]:
        roots = self._roots[index].tolist()
        groups = [(name, np.flatnonzero(at[index]).tolist()) for name, at in self._named.items()]
        left = [k for k in range(len(roots)) if not any(k in at for _, at in groups)]
        for k in (k for k in left if roots[k].imag >= 0):
            twins = [j for j in left if roots[k].imag and roots[j] == roots[k].conjugate()]
            groups.append(("", [k, *twins[:1]]))
        shares, vectors = (x[index][:, self._order[index]] for x in (self._shares, self._vectors))
        found = []
        for name, at in (group for group in groups if group[1]):
            at.sort(key=lambda k: -roots[k].real)
            own = tuple(roots[k] for k in at)
            found.append(Mode(name, own, self._states, shares[:, at], vectors[:, at[0]]))
        return found

    def _longitudinal(self) -> dict[str, _Mask]:
        members = self._sums["longitudinal"] > 0.5
        fast = members & (members.cumsum(axis=1) <= 2)
        slow = members & ~fast
        clear = self._is_pair("short_period", fast) & self._apart(fast, slow) & (_count(slow) <= 3)
        swing = slow & ((_count(slow) == 2) | (self._roots.imag != 0))
        swings = clear & self._is_pair("phugoid", swing)
        height = slow & ~swing & ("phugoid" in self._sums)
        return {"short_period": fast & clear, "phugoid": swing & swings, "height": height & swings}

    def _lateral(self) -> dict[str, _Mask]:
        members = self._sums["lateral"] > 0.5
        pair = members & (self._roots.imag != 0)
        real = members & ~pair
        roll = real & (real.cumsum(axis=1) == 1)
        spiral = real & ~roll
        clear = (_count(pair) == 2) & (_count(real) <= 2) & self._leads("dutch_roll", pair, real)
        both = clear & (_count(real) == 2) & self._apart(roll, spiral)
        both &= self._leads("roll", roll, spiral)
        return {"dutch_roll": pair & clear, "roll": roll & both, "spiral": spiral & both}

    def _is_pair(self, group: str, at: _Mask) -> _Mask:
        whole = (_count(at) == 2) & (_count(self._roots.imag * at) == 0)
        return whole & (group not in self._sums or _count(self._sums[group] * at) > 1)

    def _apart(self, fast: _Mask, slow: _Mask) -> _Mask:
        least = self._sizes.min(axis=1, keepdims=True, where=fast, initial=np.inf)
        return least >= _SEPARATION * _most(self._sizes * slow)

    def _leads(self, group: str, first: _Mask, others: _Mask) -> _Mask:
        shares = self._sums.get(group, 1.0 * first)
        return _most(shares * first) > _most(shares * others) + NEGLIGIBLE


def _count(values: Any) -> Any:
    return values.sum(axis=1, keepdims=True)


def _most(values: Any) -> Any:
    return values.max(axis=1, keepdims=True)
