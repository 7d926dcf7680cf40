"""`Replay`: one sample of a dispersion, flown alone and with its history."""

from typing import Any

from phugoid.dispersion.described import DescribedPlan
from phugoid.dispersion.plan import DrawnSample
from phugoid.display import Headline


class Replay:
    """Stands in for a `Summary` when the settings ask for one sample.

    Attributes
    ----------
    index, title
        The sample's index, or the limit of which it is the likeliest break; and the same in words.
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

    def __init__(self, planned: DescribedPlan[Any], index: int | str, sample: DrawnSample) -> None:
        self.planned = planned
        self.index = index
        case, block, self.drawn = sample
        name = f"sample {index}" if isinstance(index, int) else f"the likeliest break of {index}"
        self.title = name[0].upper() + name[1:]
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
            self.no_answer = f"{self.title} has no result. {outcomes.explain(0)}"
        self.values: dict[str, Any] = {
            "replay": {
                "sample": index,
                "case": self.case,
                "inputs": self.drawn,
                "results": self.results,
                "breaks": self.breaks,
            }
        }
        if isinstance(index, int):
            only = f"Only {name} of the dispersion was flown; figures not marked with its number"
        else:
            only = f"Only {name} is shown; figures not marked so"
        self.warnings = [
            f"{only} are those of the nominal flight. Remove dispersion.replay to fly all."
        ]
        for flag, mask in outcomes.flags.items():
            if mask[0]:
                self.warnings.append(f"In {name} {flag}.")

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
        return [Headline(self.title, value, note)]
