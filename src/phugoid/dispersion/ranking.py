"""Which inputs matter: each one's share of a result's variance."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from phugoid.errors import NoAnswerError
from phugoid.math import FloatArray
from phugoid.paths import PathAccess, PathDict
from phugoid.world.wind import MEMBER_INPUT

if TYPE_CHECKING:
    import pandas

# A polynomial of this degree follows two periods of a sine. A table gets as many modes.
_DEGREE = 8
# With fewer samples for each term, a fit explains noise.
_SAMPLES_PER_TERM = 20


@dataclass(frozen=True)
class Ranking(PathAccess):
    """Shares of the variance by input, largest first, and what no single input explains.

    They add up to one. Correlated inputs split what they explain together, and one that works
    against the other may get a negative share.

    Attributes
    ----------
    shares
        By an input's name or symbol, the fraction of the variance that it explains.
    unexplained
        The fraction that comes from inputs that act together, or abruptly.
    """

    shares: dict[str, float]
    unexplained: float

    def to_frame(self) -> "pandas.DataFrame":
        """Return the shares as a table.

        Returns
        -------
        pandas.DataFrame
            The column ``share``, with a row for each input and a last one, ``unexplained``.
        """
        import pandas

        return pandas.DataFrame({"share": self.shares | {"unexplained": self.unexplained}})

    def __repr__(self) -> str:
        rows = [*self.shares.items(), ("unexplained", self.unexplained)]
        return "\n".join(f"{100 * share:5.1f} %  {name}" for name, share in rows)


class AdditiveFit:
    """Fits results by a sum of one smooth function for each input, at the drawn samples."""

    def __init__(self, drawn: Mapping[str, FloatArray], features: Mapping[str, FloatArray]) -> None:
        """``features`` holds those of each input that is a `Choice`, with a row for each record."""
        varying = {name: x for name, x in drawn.items() if len(x) and (x != x[0]).any()}
        self.count = len(next(iter(varying.values()), ()))
        degree = min(self.count // (_SAMPLES_PER_TERM * max(len(varying), 1)), _DEGREE)
        if not degree:
            raise NoAnswerError(
                f"A ranking needs inputs that vary, and {_SAMPLES_PER_TERM} samples for each."
            )
        most_terms = self.count // (_SAMPLES_PER_TERM * len(varying))
        groups = [
            _of_features(features[name][x.astype(int)], degree)
            if name in features
            else _terms_of(name, x, degree, most_terms)
            for name, x in varying.items()
        ]
        self._names = list(varying)
        self._starts = np.cumsum([0, *map(len, groups[:-1])])  # the first term of each input
        self._terms = np.concatenate(groups)
        self._terms -= self._terms.mean(axis=1, keepdims=True)
        lengths = np.sqrt(np.einsum("kn,kn->k", self._terms, self._terms))
        self._terms /= np.where(lengths > 0, lengths, 1.0)[:, None]
        self._gram = self._terms @ self._terms.T

    def ranking(self, results: FloatArray) -> Ranking:
        """Rank by the covariance of each input's function with the results, a row each."""
        offsets = results - results[:, :1]
        offsets -= offsets.mean(axis=1, keepdims=True)
        total = float(np.square(offsets).sum())
        if not total:
            raise NoAnswerError("This result is the same in every sample, so nothing moves it.")
        moments = self._terms @ offsets.T
        weights = np.linalg.lstsq(self._gram, moments, rcond=1e-10)[0]
        shares = np.add.reduceat((weights * moments).sum(axis=1), self._starts) / total
        # Each term explains a little by chance; as for an adjusted R², that is taken back.
        sizes = np.diff([*self._starts, len(self._gram)])
        shares -= sizes * max(1 - shares.sum(), 0) / max(self.count - 1 - sizes.sum(), 1)
        ranked = sorted(zip(self._names, shares.tolist(), strict=True), key=lambda x: -x[1])
        return Ranking(PathDict(ranked), max(1 - float(shares.sum()), 0.0))


def _terms_of(name: str, values: FloatArray, degree: int, most_terms: int) -> FloatArray:
    if values.ndim > 1:
        return _modes(values, degree)
    if name == MEMBER_INPUT and len(members := np.unique(values)) <= most_terms:
        # Members come in no order, so no smooth function follows them. Each gets its own term.
        return np.asarray(values == members[1:, None], float)
    return _powers(values, degree)


def _of_features(features: FloatArray, degree: int) -> FloatArray:
    """Records come in no order. Their features do, and so does the length of those: a speed."""
    columns = [*features.T, np.linalg.norm(features, axis=1)]
    terms = [_powers(x, max(degree // len(columns), 1)) for x in columns if np.ptp(x)]
    return np.vstack(terms or [np.zeros(len(features))])


def _powers(values: FloatArray, degree: int) -> FloatArray:
    scores = (values - values.mean()) / values.std()
    return np.asarray(np.polynomial.hermite_e.hermevander(scores, degree).T[1:])


def _modes(tables: FloatArray, degree: int) -> FloatArray:
    """Return the first cosine modes along a table's axis, and its two ends, by component."""
    levels = tables.shape[1]
    cosines = np.cos(np.outer(np.arange(degree), np.linspace(0, np.pi, levels)))
    weights = np.vstack([cosines, np.eye(levels)[[0, -1]]])
    by_level = tables.reshape(len(tables), levels, -1).transpose(1, 2, 0).reshape(levels, -1)
    return np.asarray((weights @ by_level).reshape(-1, len(tables)))
