"""`run`: from a scenario to its result."""

import copy
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from phugoid.errors import InputError, NoAnswerError
from phugoid.files.documents import read_document
from phugoid.files.text import FileName
from phugoid.schema import validated
from phugoid.schema.values import plain
from phugoid.studies import paths
from phugoid.studies.result import FORMAT_VERSION, Result
from phugoid.studies.study import STUDIES, Context, Scenario, find_study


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
        error = NoAnswerError(findings.no_answer)
        error.result = result
        raise error
    return result


def load(
    scenario: FileName | Mapping[str, Any],
    *,
    settings: Mapping[str, Any] | None = None,
    folder: Path = Path(),
) -> Scenario:
    """Read and check a scenario without running it. A dictionary's files are in ``folder``."""
    if isinstance(scenario, Mapping):
        return _checked(copy.deepcopy(dict(scenario)), settings or {}, folder)
    document = read_document(scenario)
    try:
        return _checked(document, settings or {}, Path(scenario).parent)
    except InputError as error:
        raise InputError(f"{scenario}: {error}") from None


def _checked(document: Any, settings: Mapping[str, Any], folder: Path) -> Scenario:
    if isinstance(document, dict) and {"format_version", "inputs"} <= document.keys():
        if document["format_version"] != FORMAT_VERSION:
            raise InputError("this result was written by a later phugoid. Upgrade to run it.")
        document = document["inputs"]
    if not isinstance(document, dict):
        raise InputError("a scenario must be a table of keys and values. See `phugoid new`.")
    for path, value in settings.items():
        if value is None:
            holder, last = paths.locate(document, path)
            del holder[last]
        else:
            paths.put(document, path, value)
    key = next((key for key in document if str(key).lower() == "study"), None)
    if key is None:
        raise InputError(
            f'the key study is needed, as in study = "{STUDIES[0]}". See `phugoid new`.'
        )
    name = plain(str(document.pop(key))).replace("_", "-")
    return validated(find_study(name).schema, document | {"study": name}, folder=folder)
