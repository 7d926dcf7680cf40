"""`Replay`: one sample of a dispersion, flown alone and with its history."""

from typing import Any

from phugoid.dispersion.described import DescribedPlan
from phugoid.display import Headline


class Replay:
    """Stands in for a `Summary` when the settings ask for one sample. No other is flown.

    Attributes
    ----------
    case, drawn
        The sample's case, and what was drawn for it.
    runs
        Its history: one run, or several that follow each other.
    results
        Its scalar results by path; none if it did not end properly.
    breaks
        The limits that it breaks.
    values, warnings, no_answer, details
        As in a `Summary`.
    """

    def __init__(self, planned: DescribedPlan[Any], index: int) -> None:
        self.planned = planned
        self.index = index
        case, block, self.drawn = planned.plan.sample(index)
        self.case = case.name
        outcomes = case.subject.fly(block)
        history = case.subject.replay(block)
        self.runs = history if isinstance(history, tuple) else (history,)
        self.details = {"replay": history}

        self.results: dict[str, float] = {}
        self.breaks = list(planned.plan.limits)
        self.no_answer = None
        if outcomes.ended[0]:
            self.results = {path: float(column[0]) for path, column in outcomes.values.items()}
            limits = planned.plan.limits.items()
            self.breaks = [name for name, limit in limits if not limit.met(outcomes.values)[0]]
        else:
            self.no_answer = f"Sample {index} has no result. {outcomes.explain(0)}"
        self.values: dict[str, Any] = {
            "replay": {
                "sample": index,
                "case": self.case,
                "inputs": self.drawn,
                "results": self.results,
                "breaks": self.breaks,
            }
        }
        self.warnings = [
            f"Only sample {index} of the dispersion was flown; figures not marked with its number "
            "are those of the nominal flight. Remove dispersion.replay to fly all."
        ]
        for flag, mask in outcomes.flags.items():
            if mask[0]:
                self.warnings.append(f"In sample {index} {flag}.")

    def headlines(self) -> list[Headline]:
        """Return the one line on the sample."""
        if self.no_answer:
            value = "no result"
        elif landing := self.planned.plan.landing:
            east, north = (self.results[path] for path in landing)
            value = f"lands {east:.1f} m east, {north:.1f} m north"
        else:
            value = "flown"
        note = f"case: {self.case}"
        if self.breaks:
            note += f"; breaks {', '.join(self.breaks)}"
        return [Headline(f"Sample {self.index}", value, note)]
