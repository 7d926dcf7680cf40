"""What a study is, and the one table that lists them."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from pydantic import Field

from phugoid.display import Report
from phugoid.errors import unknown_name
from phugoid.schema import DIGESTS_KEY, Section, files_in

FORMAT_VERSION = 2
"""Of scenario files and results."""

# Each is a sub-package of that name that defines STUDY, and is imported only when it is run.
STUDIES = (
    "recovery",
    "recovery-design",
    "drop-test",
    "flight",
    "envelope",
    "stability",
    "optimal-flight",
    "attitude-drift",
    "gyro",
    "guidance",
    "method-comparison",
)


_TELLING_DEFAULTS = ("wind", "ground_elevation_m")


class Scenario(Section):
    """The keys that every study takes."""

    study: str
    title: str = Field("", max_length=200)

    def _as_document(self) -> dict[str, Any]:
        """Return what a file would hold, with the defaults and its files' digests filled in."""
        document = self.model_dump(mode="json", exclude_none=True)
        if digests := {str(file): file.sha256 for file in files_in(self)}:
            document[DIGESTS_KEY] = digests
        return document

    def _assumed(self) -> list[str]:
        """Return the keys that were left at a default of which the headlines tell."""
        missing = type(self).model_fields.keys() - self.model_fields_set
        return [key for key in _TELLING_DEFAULTS if key in missing]


@dataclass(frozen=True)
class Context:
    """How to run. Nothing here changes a result.

    Attributes
    ----------
    workers
        Threads; None means one for each processor.
    cluster
        The address of a Dask scheduler.
    progress
        Called with the work done and the work in all.
    """

    workers: int | None = None
    cluster: str | None = None
    progress: Callable[[int, int], object] = lambda done, total: None


@dataclass(frozen=True)
class Findings:
    """What a study found.

    Attributes
    ----------
    values
        The content of ``result.json``. Arrays are allowed; NaN and infinity become null.
    report
        Makes the report. It is called only if one is wanted, so it does all the drawing. It is no
        closure, since results are pickled.
    summary
        The answer in a few lines, each a label and a value with its unit.
    warnings
        Sentences that a reader of the answer must see.
    no_answer
        If the question has no answer, the reason and the remedy.
    scenario
        The scenario with the content of its files in place of their names, if it had any.
    details
        Python objects behind the values, such as the run, by name.
    """

    values: dict[str, Any]
    report: Callable[[], Report]
    summary: Sequence[tuple[str, str]] = ()
    warnings: Sequence[str] = ()
    no_answer: str | None = None
    scenario: Scenario | None = None
    details: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Study:
    """A kind of scenario: its schema, and the function that answers it."""

    schema: type[Scenario]
    answer: Callable[[Any, Context], Findings]


def find_study(name: str, keys: Container[str] = ()) -> Study:
    """Import a study by the name that scenarios give it, and by the keys that they have."""
    if name not in STUDIES:
        raise unknown_name("study", name, STUDIES)
    if name == "recovery" and "operation" in keys:  # a single descent does not wait for its imports
        name = "operation"
    study: Study = import_module(f"phugoid.studies.{name.replace('-', '_')}").STUDY
    return study
