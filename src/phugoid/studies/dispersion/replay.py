"""One sample of a dispersion, flown alone and with its history."""

import functools
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from phugoid.dispersion.plan import Plan
from phugoid.display import Chapter, Chart, DataTable, Headline
from phugoid.report.spreadsheet import write_csv
from phugoid.studies.dispersion.failures import document_of

_MOST_PANELS = 8


class Replayed:
    """Stands in for `Scattered` when the scenario asks for one sample. No other is flown."""

    def __init__(self, scenario: Any, plan: Plan, changes: Mapping[str, Any]) -> None:
        self._scenario, self._plan, index = scenario, plan, scenario.dispersion.replay
        case, block, self._drawn = plan.sample(index)
        self._changes, outcomes = changes[case.name], case.flyer.fly(block)
        runs = case.flyer.replay(block)
        self._runs = runs if isinstance(runs, tuple) else (runs,)
        ended = bool(outcomes.ended[0])
        self._sample: dict[str, Any] = {
            "sample": index,
            "case": case.name,
            "inputs": self._drawn,
            "results": {k: float(x[0]) for k, x in outcomes.values.items() if ended},
            "breaks": [
                k for k, x in plan.limits.items() if not (ended and x.met(outcomes.values)[0])
            ],
        }
        self.values, self.details = {"replay": self._sample}, {"replay": runs}
        self.no_answer = None if ended else f"Sample {index} has no result. {outcomes.explain(0)}"
        self.warnings = [
            f"Only sample {index} of the dispersion was flown; figures not marked with its number "
            "are those of the nominal flight. Remove dispersion.replay to fly all."
        ]
        self.warnings += [f"In sample {index} {k}." for k, x in outcomes.flags.items() if x[0]]

    def headlines(self) -> list[Headline]:
        sample, value = self._sample, "no result" if self.no_answer else "flown"
        if self._plan.landing and not self.no_answer:
            east, north = (sample["results"][name] for name in self._plan.landing)
            value = f"lands {east:.1f} m east, {north:.1f} m north"
        breaks = f"; breaks {', '.join(sample['breaks'])}" * bool(sample["breaks"])
        return [Headline(f"Sample {sample['sample']}", value, f"case: {sample['case']}{breaks}")]

    @property
    def summary(self) -> list[tuple[str, str]]:
        return [(x.label, f"{x.value} ({x.note})") for x in self.headlines()]

    def sections(self) -> list[Chapter]:
        from phugoid.engine import changing, draw_run

        plan, results = self._plan, self._sample["results"]
        nominal = {k: x.valid.nominal for k, x in plan.draws.marginals.items()} | plan.nominal
        shown = {k: x for k, x in self._drawn.items() if isinstance(x, float)} | results
        columns = {
            "Input or result": list(shown),
            "This sample": list(shown.values()),
            "Nominal": [nominal.get(name) for name in shown],
        }
        blocks: list[Any] = []
        for number, run in enumerate(self._runs, start=1):
            draw = functools.partial(draw_run, run=run, names=changing(run, _MOST_PANELS))
            blocks.append(Chart(f"replay-{number}", draw, "Dotted lines are events.", (9.0, 7.0)))
        return [
            Chapter(f"Sample {self._sample['sample']}", [*blocks, DataTable("replay", columns)])
        ]

    def exports(self) -> dict[str, Callable[[Path], object]]:
        """Return the history, and the sample as a scenario unless it has a wind error."""
        files: dict[str, Callable[[Path], object]] = {
            f"replay-history-{k}.csv": functools.partial(_write_history, run)
            for k, run in enumerate(self._runs, start=1)
        }
        if not self._plan.draws.tables:
            document = document_of(self._scenario, self._changes | self._drawn)
            del document["dispersion"]
            text = json.dumps(document, indent=1)
            files["replay-scenario.json"] = lambda path: path.write_text(text, encoding="utf-8")
        return files


def _write_history(run: Any, path: Path) -> None:
    write_csv(path, [{"time_s": run.times} | {label: run[label] for label in run.units}])
