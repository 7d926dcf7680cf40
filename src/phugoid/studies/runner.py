"""`run`: from a scenario to its result."""

from collections.abc import Callable, Mapping
from typing import Any

from phugoid.errors import NoAnswerError, PhugoidError
from phugoid.files.text import FileName
from phugoid.schema import files_in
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
    scenario
        Its key ``study`` says which kind of question it asks; `phugoid new` lists examples.
    settings
        Values that replace the scenario's, by dotted path. None removes a key.
    workers
        Threads; by default one for each processor. They change no result.
    cluster
        The address of a Dask scheduler, on which to fly a dispersion.
    progress
        Called with the work done and the work in all.

    Returns
    -------
    Result
        The content of ``result.json``, which can also save its report.

    Raises
    ------
    InputError
        If the scenario, or a file that it names, is faulty.
    NoAnswerError
        If the question has no answer. Its ``best`` holds the `Result` so far, if there is one,
        or else any attempt that failed, such as a trim.

    Examples
    --------
    >>> from phugoid import examples
    >>> result = run(examples.path("published-descent"))
    >>> round(result["touchdown.time_s"], 2)
    182.31
    """
    checked = load(scenario, settings=settings)
    study = find_study(checked.study, checked.model_fields_set)
    try:
        findings = study.answer(checked, Context(workers, cluster, progress))
    except PhugoidError as error:
        error.args = (error.reason,)  # a scenario has no keys for Python's arguments
        raise
    result = Result(checked, findings)
    for file in files_in(findings.scenario or checked):
        file.check_unchanged()
    if findings.no_answer:
        raise NoAnswerError(findings.no_answer, best=result)
    return result
