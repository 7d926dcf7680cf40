"""`run`: from a scenario to its result."""

from collections.abc import Callable, Mapping
from typing import Any

from phugoid.errors import NoAnswerError
from phugoid.files.text import FileName
from phugoid.studies.loading import load
from phugoid.studies.result import Result
from phugoid.studies.study import Context, find_study


def run(
    scenario: FileName | Mapping[str, Any],
    *,
    settings: Mapping[str, Any] | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> Result:
    """Run a scenario: a TOML or JSON file, a dictionary of the same shape, or an earlier result.

    Parameters
    ----------
    settings
        Values that replace the scenario's, by dotted path. None removes a key.
    workers, cluster, progress
        See `Context`.

    Raises
    ------
    InputError
        If the scenario, or a file that it names, is faulty.
    NoAnswerError
        If the question has no answer. Its ``result`` holds what was found, if anything.
    """
    checked = load(scenario, settings=settings)
    findings = find_study(checked.study).answer(checked, Context(workers, cluster, progress))
    result = Result(checked, findings)
    if findings.no_answer:
        raise NoAnswerError(findings.no_answer, best=result)
    return result
