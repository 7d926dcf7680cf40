"""`Verdict`: a conclusion, and how firmly it is established."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from phugoid.errors import InputError
from phugoid.paths import PathAccess

Basis: TypeAlias = Literal["proof", "numerical", "sampled"]

INCONCLUSIVE = "inconclusive"
_FIRMEST_FIRST: tuple[Basis, ...] = ("proof", "numerical", "sampled")


@dataclass(frozen=True, repr=False)
class Verdict(PathAccess):
    """A conclusion with its evidence.

    It has no truth value: test ``verdict.conclusion``.

    Attributes
    ----------
    conclusion
        Such as ``"stable"``. ``"inconclusive"`` is a result too.
    basis
        ``"proof"``: exact arithmetic, or a theorem whose hypotheses were established.
        ``"numerical"``: right up to the rounding or integration tolerance named in ``reason``.
        ``"sampled"``: no counterexample among the points tried, which proves nothing.
    reason
        The evidence, in a sentence or two.

    Examples
    --------
    >>> from phugoid.stability import hurwitz
    >>> verdict = hurwitz([1, 3, 2])
    >>> verdict.conclusion, verdict.basis
    ('stable', 'proof')
    """

    conclusion: str
    basis: Basis
    reason: str

    def __repr__(self) -> str:
        return f"{self.conclusion} ({self.basis}): {self.reason}"

    def __bool__(self) -> bool:
        raise InputError('A verdict is not true or false. Test `verdict.conclusion == "stable"`.')


def weakest(*bases: Basis) -> Basis:
    """Return the basis of a conclusion that rests on all of these."""
    return max(bases, key=_FIRMEST_FIRST.index)
