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
from phugoid.display import Report, failing_first, notebook_html, summary_text
from phugoid.files.text import FileName
from phugoid.report.folder import write_folder
from phugoid.studies.study import FORMAT_VERSION, Findings, Scenario
from phugoid.version import VERSION

_INPUTS_LISTED = 12


class Result(paths.PathDict):
    """The content of ``result.json``. ``result["touchdown.east_m"]`` follows a dotted path.

    So do ``get`` and ``in``. Printing it shows the answers, and a notebook shows the whole report.

    Attributes
    ----------
    title, summary
        What the command line prints: a heading, and a label and a value for each answer.
    details
        Python objects behind the numbers, by name: such as ``run``, ``dispersion``, and for a
        recovery or a flight its ``assessment``.
    """

    def __init__(self, scenario: Scenario, findings: Findings) -> None:
        flown = findings.scenario or scenario
        super().__init__(
            study=scenario.study,
            version=VERSION,
            format_version=FORMAT_VERSION,
            no_answer=findings.no_answer,
            warnings=list(findings.warnings),
            **_for_json(findings.values),
            assumed_inputs=flown._assumed(),
            inputs=flown._as_document(),
        )
        self.title = scenario.title or f"{scenario.study.replace('-', ' ').capitalize()} study"
        self.summary = list(findings.summary)
        self.details = findings.details
        self._make_report = findings.report

    def to_json(self) -> str:
        """Write the result as ``result.json`` holds it.

        Returns
        -------
        str
            JSON, which `run` takes as a scenario too.
        """
        return json.dumps(self, indent=1, allow_nan=False)

    @cached_property
    def report(self) -> Report:
        """The study's report, with the warnings on top and the inputs at the end."""
        report = self._make_report()
        alerts = list(self["warnings"])
        if self["no_answer"]:
            alerts.insert(0, self["no_answer"])
        inputs = [(path, str(value)) for path, value in paths.leaves(_abridged(self["inputs"]))]
        headlines = failing_first(report.headlines)
        return replace(report, title=self.title, headlines=headlines, alerts=alerts, inputs=inputs)

    def save(self, folder: FileName) -> Path:
        """Write ``report.html``, ``result.json``, tables and figures into a folder.

        Parameters
        ----------
        folder
            It is made if need be. One that holds anything but an earlier result is refused.

        Returns
        -------
        pathlib.Path
            The folder.
        """
        return write_folder(Path(folder), self.report, self.to_json())

    def __getstate__(self) -> dict[str, Any]:
        # A report holds functions that draw, and is made again when it is wanted.
        return {name: value for name, value in vars(self).items() if name != "report"}

    def __repr__(self) -> str:
        return summary_text(self.title, self.summary, self["warnings"])

    def _repr_html_(self) -> str:

        return notebook_html(self.report)


def _for_json(value: Any) -> Any:
    """Turn NumPy values into what JSON can hold."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _for_json(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_for_json(entry) for entry in value]
    if isinstance(value, complex):
        return _for_json([value.real, value.imag])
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
