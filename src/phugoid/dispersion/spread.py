"""`Spread`: one figure of a dispersion as a reader should act on it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from phugoid.dispersion import wording
from phugoid.dispersion.failures import NORMAL
from phugoid.dispersion.probability import ACCEPTED_RISK
from phugoid.dispersion.result import Dispersion
from phugoid.display import Headline, format_amount, format_percent

# Cases that differ only after the result has come about agree to about this ratio.
_SAME = 1e-4


def values_by_case(result: Dispersion, path: str, risk: float) -> dict[str, float]:
    """Return what a result stays below in each case on its own; nothing without failure cases.

    A rare case is not asked for more than 99 %, which its own samples can carry.
    """
    if len(result.case_counts) < 2:
        return {}
    within_a_case = max(risk, ACCEPTED_RISK)
    return {name: case.bound(path, within_a_case).value for name, case in result.cases.items()}


def worst_case_of(by_case: Mapping[str, float]) -> str | None:
    """Return the case with the greatest value; the normal one, if no other is really greater."""
    case = max(by_case, key=lambda name: by_case[name], default=None)
    if case and math.isclose(by_case[case], by_case.get(NORMAL, math.nan), rel_tol=_SAME):
        return NORMAL
    return case


@dataclass(frozen=True)
class Spread:
    """A result at the accepted risk over all cases, with its nominal value and its worst case.

    Attributes
    ----------
    value, risk, samples_needed
        As in a `Bound`.
    accepted_risk
        The one that was asked for.
    nominal
        The result without scatter or failure.
    worst_case, worst
        The case in which the result is greatest, and the value that it stays below there. None
        without failure cases.
    needs_a_limit
        Whether rare-event sampling was used, but not for this result, which has no limit.
    """

    value: float
    risk: float
    samples_needed: float | None
    accepted_risk: float
    nominal: float
    worst_case: str | None
    worst: float | None
    needs_a_limit: bool = False

    @classmethod
    def of(cls, result: Dispersion, path: str, risk: float, nominal: float) -> Self:
        """Work out the spread of the result at a path."""
        bound = result.bound(path, risk)
        by_case = values_by_case(result, path, risk)
        case = worst_case_of(by_case)
        worst = None if case is None else by_case[case]
        is_left_out = bool(result.rare_flights) and path not in result._findings.tails
        shown = bound.value, bound.risk, bound.samples_needed
        return cls(*shown, risk, nominal, case, worst, is_left_out)

    def figure(self, unit: str) -> str:
        """Write the value, and say so if the samples do not carry the accepted risk."""
        if math.isinf(self.value):
            return "No bound"
        amount = format_amount(self.value, unit)
        return f"{amount}, the worst seen" if self.samples_needed else amount

    @property
    def basis(self) -> str:
        """What the value rests on, in words."""
        accepted = format_percent(self.accepted_risk)
        if math.isinf(self.value):
            return f"more flights than the accepted {accepted} have no such result"
        if self.samples_needed:
            needed = wording.count(self.samples_needed)
            shown = wording.chance(self.risk)
            remedy = f"{accepted} takes {needed} samples"
            if self.needs_a_limit:
                remedy = f"give it a limit to reach {accepted}"
            return f"shown only to a risk of {shown}; {remedy}"
        return f"at a risk of {accepted}"

    def headline(self, label: str, unit: str, remark: str = "") -> Headline:
        """Return the headline. ``remark`` is about the nominal value."""
        nominal = f"nominal {format_amount(self.nominal, unit)}"
        notes = [self.basis, f"{nominal}: {remark}" if remark else nominal]
        if self.worst is not None and self.worst_case != NORMAL:
            worst = "has none" if math.isinf(self.worst) else format_amount(self.worst, unit)
            notes.append(f"worst case “{self.worst_case}” {worst}")
        return Headline(label, self.figure(unit), "; ".join(notes))
