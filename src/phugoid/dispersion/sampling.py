"""`Draws`: the inputs of every sample, as a function of the seed and the sample's index."""

import math
import numbers
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
import scipy  # its submodules load on first use
from numpy.typing import NDArray

from phugoid.dispersion.distributions import Distribution, Profile
from phugoid.dispersion.marginal import EDGE, Marginal
from phugoid.dispersion.strata import BLOCK, MAX_SAMPLES, Strata
from phugoid.dispersion.subject import Input, Seed
from phugoid.errors import InputError, unknown_name
from phugoid.math import FloatArray

Sampling: TypeAlias = Literal["auto", "random", "latin_hypercube", "sobol", "rare"]

USUAL_SAMPLES = 10_000
"""The default size of the plain draw, and its greatest size with ``sampling="rare"``."""

RELATIVE_PRECISION = 0.1
"""The default standard error of a rare event's probability, as a share of it."""

REPLICATES = 16
"""Sobol samples take turns among this many independent scramblings, which gives an interval."""

# Rare-event sampling may always fly so many for one limit in one case, the plain draw included.
_LEAST_ALLOWED = 100_000
_SOBOL_BITS = 30
# Eigenvalues this far below zero are rounding, as when a coefficient is exactly 1.
_ROUNDING = 1e-10
# Each use of random numbers has a stream of its own.
_UNIFORMS = 0
_PROFILES = 1
_SCRAMBLES = 2
_EXTRA_UNIFORMS = 3
_EXTRA_PROFILES = 4
_SEEDS = 5
_RARE = 6

FIRST_SEEDS = 2**48
"""The samples' seeds count up from a number below this, which leaves them exact as floats."""


@dataclass(frozen=True)
class TableError:
    """A `Profile` on a table with these points along its axis, and these nominal values."""

    profile: Profile
    points: FloatArray
    nominal: FloatArray

    def at_scores(self, scores: FloatArray) -> FloatArray:
        """Return a table for each row. Each level keeps a part of the error of the one before."""
        errors = np.moveaxis(scores.reshape(-1, *self.nominal.shape), 0, -1).copy()
        for level, gap in enumerate(np.diff(self.points), start=1):
            kept = math.exp(-gap / self.profile.length)
            errors[level] = kept * errors[level - 1] + math.sqrt(1 - kept * kept) * errors[level]
        return self.nominal + self.profile.sd * np.moveaxis(errors, -1, 0)


class Draws:
    """Draws blocks of samples.

    The blocks of the plain draw count from 0. Block −1 − k holds the extra samples of case k, which
    are drawn at random; their indices follow those of the plain draw, case after case.

    Parameters
    ----------
    distributions
        By input name; a `TableError` for a table.
    correlations
        For pairs of inputs, the correlation of their normal scores (a Gaussian copula).
    failure_probabilities
        Of cases 1, 2 and so on. What is left belongs to case 0.
    may_stop_early
        Whether the plain draw may end after its first block.

    Attributes
    ----------
    asked, sampling
        The sampling that was asked for, and that of the plain draw.
    most_rare_flights
        What rare-event sampling may fly for one limit in one case.
    extra
        The number of extra samples of each case.
    seeds
        The inputs that are seeds; see `add_seeds`.
    linked, mixing
        The positions of the correlated marginals, and the matrix that mixes their scores.
    """

    def __init__(
        self,
        distributions: Mapping[str, Distribution | TableError],
        inputs: Mapping[str, Input],
        *,
        samples: int,
        seed: int = 0,
        sampling: Sampling = "random",
        correlations: Mapping[tuple[str, str], float] | None = None,
        failure_probabilities: Sequence[float] = (),
        may_stop_early: bool = False,
    ) -> None:
        if sampling not in get_args(Sampling):
            raise unknown_name("sampling", sampling, get_args(Sampling))
        self.samples = whole_number("samples", samples, 1, MAX_SAMPLES)
        self.seed = whole_number("seed", seed, 0, 2**63 - 1)
        self.asked = sampling
        self.sampling = "random" if sampling in ("auto", "rare") else sampling
        self.most_rare_flights = max(self.samples, _LEAST_ALLOWED) - USUAL_SAMPLES
        if sampling == "rare":
            self.samples = min(self.samples, USUAL_SAMPLES)
        self.tables = {k: x for k, x in sorted(distributions.items()) if isinstance(x, TableError)}
        names = sorted(distributions.keys() - self.tables.keys())
        for name in names:
            if name not in inputs:
                raise unknown_name("numeric input", name, inputs)
        self.marginals = {x: Marginal(x, distributions[x], inputs[x]) for x in names}
        self.linked, self.mixing = _copula(names, correlations or {})
        self._case_edges = np.cumsum([0.0, *failure_probabilities])
        if not (np.diff(self._case_edges) >= 0).all() or self._case_edges[-1] > 1 + _ROUNDING:
            raise InputError("Failure probabilities must be 0 or more, and add up to at most 1.")
        self.strata = Strata.of(failure_probabilities)
        self.extra = self.strata.extra_samples(self.samples, may_stop_early=may_stop_early)
        self._sobol = _Sobol(1 + len(names), self.seed) if sampling == "sobol" else None
        self.seeds: list[str] = []

    def add_seeds(self, inputs: Mapping[str, Input]) -> None:
        """Give each sample its own value of every `Seed`. No other draw changes."""
        seeds = {name for name, each in inputs.items() if isinstance(each, Seed)}
        self.seeds = sorted({*self.seeds, *seeds} - self.marginals.keys())

    @property
    def block_count(self) -> int:
        return math.ceil(self.samples / BLOCK)

    @property
    def extra_blocks(self) -> list[int]:
        return [-1 - case for case, count in enumerate(self.extra) if count]

    @property
    def total(self) -> int:
        """The number of samples, with the extra ones."""
        return self.samples + sum(self.extra)

    def indices(self, block: int) -> range:
        """Return the indices of a block's samples."""
        if block >= 0:
            return range(block * BLOCK, min((block + 1) * BLOCK, self.samples))
        case = -1 - block
        first = self.samples + sum(self.extra[:case])
        return range(first, first + self.extra[case])

    def block_of(self, index: int) -> int:
        """Return the block that holds a sample."""
        if index < self.samples:
            return index // BLOCK
        return next(block for block in self.extra_blocks if index in self.indices(block))

    def block(self, block: int) -> tuple[dict[str, FloatArray], NDArray[np.intp]]:
        """Return a block's inputs by name, and the case of each sample."""
        rows, cases = self.uniforms(block)
        if self.linked.size:
            independent = scipy.special.ndtri(rows[self.linked])
            correlated = np.einsum("ij,jn->in", self.mixing, independent)
            rows[self.linked] = scipy.special.ndtr(correlated)
        drawn = {}
        for (name, marginal), row in zip(self.marginals.items(), rows, strict=True):
            drawn[name] = marginal.values(row[: len(cases)])
        for name, scores in self.table_scores(block).items():
            drawn[name] = self.tables[name].at_scores(scores)
        for name in self.seeds:
            first = _generator(self.seed, _SEEDS).integers(FIRST_SEEDS)
            drawn[name] = first + self.indices(block).start + np.arange(len(cases), dtype=float)
        return drawn, cases

    def uniforms(self, block: int) -> tuple[FloatArray, NDArray[np.intp]]:
        """Return an independent row for each marginal, and the cases, which may be fewer."""
        count = len(self.indices(block))
        if block >= 0:
            uniforms = self._uniforms(block, count).clip(EDGE, 1 - EDGE)
            return uniforms[1:], self._cases_for(uniforms[0, :count])
        case = -1 - block
        generator = _generator(self.seed, _EXTRA_UNIFORMS, case)
        uniforms = generator.random((1 + len(self.marginals), BLOCK)).clip(EDGE, 1 - EDGE)
        return uniforms[1:], np.full(count, case, np.intp)

    def table_scores(self, block: int) -> dict[str, FloatArray]:
        """Return the standard normal scores of each table, with a row for each sample."""
        count = len(self.indices(block))
        stream = (_PROFILES, block) if block >= 0 else (_EXTRA_PROFILES, -1 - block)
        return {
            name: _generator(self.seed, *stream, number).standard_normal((count, x.nominal.size))
            for number, (name, x) in enumerate(self.tables.items())
        }

    def rare_generator(self, case: int, purpose: str) -> np.random.Generator:
        """Return the random numbers of one rare-event search, which no other search changes."""
        return _generator(self.seed, _RARE, case, zlib.crc32(purpose.encode()))

    def cases(self, block: int) -> NDArray[np.intp]:
        """Return the case of each sample in a block of the plain draw, and spare the inputs."""
        count = len(self.indices(block))
        if len(self.extra) == 1:
            return np.zeros(count, np.intp)
        return self._cases_for(self._uniforms(block, count)[0, :count].clip(EDGE, 1 - EDGE))

    def _cases_for(self, chance: FloatArray) -> NDArray[np.intp]:
        cases = self._case_edges.searchsorted(chance, "right")
        cases[cases == len(self._case_edges)] = 0  # what the failures leave is the normal case
        return cases

    def _uniforms(self, block: int, count: int) -> FloatArray:
        """Return a row that picks the case, then one for each input."""
        if self._sobol:
            return self._sobol.block(block)
        generator = _generator(self.seed, _UNIFORMS, block)
        uniforms = generator.random((1 + len(self.marginals), BLOCK))
        if self.sampling == "random":
            return uniforms
        strata = generator.permuted(np.tile(np.arange(count), (len(uniforms), 1)), axis=1)
        return np.asarray((strata + uniforms[:, :count]) / count)


class _Sobol:
    """SciPy's scrambled sequences, with any block within reach at once.

    The digits of point ``a + b`` are those of points ``a``, ``b`` and 0 joined by exclusive or, if
    ``a`` and ``b`` share no bit. So the first block and the points at powers of two give all.
    """

    def __init__(self, dimensions: int, seed: int) -> None:
        self._dimensions = dimensions
        self._seed = seed
        self._steps: dict[int, NDArray[np.int64]] = {}  # what each bit of a block's number changes
        self._first = self._digits(0, BLOCK // REPLICATES)

    def _digits(self, first: int, count: int) -> NDArray[np.int64]:
        """Return points as whole numbers, by dimension, position and replicate."""
        from scipy.stats import qmc

        points = []
        for replicate in range(REPLICATES):
            generator = _generator(self._seed, _SCRAMBLES, replicate)
            engine = qmc.Sobol(self._dimensions, bits=_SOBOL_BITS, rng=generator)
            if first:
                engine.fast_forward(first)
            points.append(engine.random(count))
        return np.asarray(np.transpose(points) * 2**_SOBOL_BITS, np.int64, order="C")

    def block(self, block: int) -> FloatArray:
        digits = self._first
        for bit in range(block.bit_length()):
            if not block >> bit & 1:
                continue
            if bit not in self._steps:
                self._steps[bit] = self._digits(BLOCK // REPLICATES << bit, 1) ^ self._first[:, :1]
            digits = digits ^ self._steps[bit]
        return np.asarray((digits.reshape(-1, BLOCK) + 0.5) / 2**_SOBOL_BITS)


def _generator(seed: int, *key: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def whole_number(name: str, value: Any, least: int, most: int) -> int:
    """Return any kind of number that is whole, such as 1e5, as an integer."""
    if not (isinstance(value, numbers.Real) and least <= float(value) <= most and value % 1 == 0):
        raise InputError(f"{name} must be a whole number from {least} to {most}, not {value!r}.")
    return int(value)  # type: ignore[call-overload, no-any-return]


def _copula(
    names: Sequence[str], correlations: Mapping[tuple[str, str], float]
) -> tuple[NDArray[np.intp], FloatArray]:
    """Return the positions of the correlated inputs, and the matrix that mixes their scores."""
    linked = sorted({name for pair in correlations for name in pair})
    for name in linked:
        if name not in names:
            raise unknown_name("uncertain input to correlate", name, names)
    matrix = np.eye(len(linked))
    for (first, second), coefficient in correlations.items():
        i = linked.index(first)
        j = linked.index(second)
        if i == j or not abs(coefficient) <= 1 or matrix[i, j] not in (0, coefficient):
            raise InputError(
                f"The correlation of {first!r} and {second!r} must join two different inputs, lie "
                "from -1 to 1, and be given once."
            )
        matrix[i, j] = matrix[j, i] = coefficient
    eigenvalues, vectors = np.linalg.eigh(matrix)
    if (eigenvalues < -_ROUNDING).any():
        raise InputError(
            f"The correlations among {', '.join(linked):.300} contradict each other; a pair left "
            "out counts as 0. Weaken them, or add the missing pairs."
        )
    # The symmetric root is unique, so it does not depend on the signs that LAPACK picks.
    root = (vectors * np.sqrt(np.where(eigenvalues > _ROUNDING, eigenvalues, 0))) @ vectors.T
    return np.array([names.index(name) for name in linked], np.intp), root
