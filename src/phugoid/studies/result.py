"""`Result`: a study's answer, as plain data that can also show and save itself."""

import json
import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from phugoid import paths
from phugoid.display import Report, notebook_html
from phugoid.errors import printable
from phugoid.files.text import FileName
from phugoid.studies.study import FORMAT_VERSION, Findings, Scenario
from phugoid.version import VERSION

_INPUTS_LISTED = 12


class Result(paths.PathDict):
    """The content of ``result.json``. ``result["touchdown.east_m"]`` follows a dotted path.

    Attributes
    ----------
    title, summary
        What the command line prints.
    details
        Python objects behind the numbers, such as the run, by name.
    """

    def __init__(self, scenario: Scenario, findings: Findings) -> None:
        inputs = (findings.scenario or scenario).model_dump(mode="json", exclude_none=True)
        super().__init__(
            study=scenario.study,
            version=VERSION,
            format_version=FORMAT_VERSION,
            no_answer=findings.no_answer,
            warnings=list(findings.warnings),
            **plain(findings.values),
            inputs=inputs,
        )
        self.title = scenario.title or f"{scenario.study.replace('-', ' ').capitalize()} study"
        self.summary, self.details = list(findings.summary), findings.details
        self._make_report = findings.report

    def to_json(self) -> str:
        return json.dumps(self, indent=1, allow_nan=False)

    @cached_property
    def report(self) -> Report:
        """The study's report, with the warnings on top and the inputs at the end."""
        report = self._make_report()
        alerts = [self["no_answer"]] * bool(self["no_answer"]) + self["warnings"]
        inputs = [(path, str(value)) for path, value in paths.leaves(_abridged(self["inputs"]))]
        return replace(report, title=self.title, alerts=alerts, inputs=inputs)

    def save(self, folder: FileName) -> Path:
        """Write ``report.html``, ``result.json``, tables and figures into a folder.

        A folder that holds anything but an earlier result is refused.
        """
        from phugoid.report.folder import write_folder

        return write_folder(Path(folder), self.report, self.to_json())

    def __repr__(self) -> str:
        width = max((len(label) for label, _ in self.summary), default=0)
        lines = [f"  {label:<{width}}  {value}" for label, value in self.summary]
        notes = (f"Note: {text}" for text in self["warnings"])
        return printable("\n".join([self.title, *lines, *notes]))

    def _repr_html_(self) -> str:

        return notebook_html(self.report)


def plain(value: Any) -> Any:
    """Turn NumPy values into what JSON can hold."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [plain(entry) for entry in value]
    if isinstance(value, complex):
        return plain([value.real, value.imag])
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _abridged(value: Any) -> Any:
    """Put lists of numbers on one line, and only count the long ones."""
    if isinstance(value, dict):
        return {key: _abridged(entry) for key, entry in value.items()}
    if isinstance(value, list) and any(isinstance(entry, dict) for entry in value):
        return [_abridged(entry) for entry in value]
    if isinstance(value, list):
        if sum(1 for _ in paths.leaves(value)) > _INPUTS_LISTED:
            return f"{len(value)} entries; see result.json"
        return f"[{', '.join(str(_abridged(entry)) for entry in value)}]"
    return f"{value:.10g}" if isinstance(value, float) else value
