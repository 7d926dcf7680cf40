"""`load`: from a file or a dictionary to a checked scenario. `read_result`: a stored answer."""

import copy
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from phugoid import paths
from phugoid.errors import InputError, PhugoidWarning
from phugoid.files.documents import check_depth, read_document
from phugoid.files.text import FileName
from phugoid.schema import attach_digests, files_in, plain, validated
from phugoid.studies.migrations import is_result, migrate
from phugoid.studies.study import STUDIES, Scenario, find_study


def load(
    scenario: FileName | Mapping[str, Any],
    *,
    settings: Mapping[str, Any] | None = None,
    folder: Path = Path(),
) -> Scenario:
    """Read and check a scenario without running it.

    Parameters
    ----------
    scenario
        A TOML or JSON file, a dictionary of the same shape, or an earlier result.
    settings
        Values that replace the scenario's, by dotted path. None removes a key.
    folder
        Where the files that a dictionary names are. Those of a file are beside it.

    Returns
    -------
    Scenario
        With an attribute for each key, and all defaults filled in. That of a recovery gives its
        `Descent` by ``descent()``.

    Examples
    --------
    >>> from phugoid import examples
    >>> load(examples.path("demo"), settings={"mass_kg": "55 lb"}).descent().mass_kg
    24.9475...
    """
    if isinstance(scenario, Mapping):
        check_depth(dict(scenario), "The scenario")
        return _checked(copy.deepcopy(dict(scenario)), settings or {}, folder)
    document = read_document(scenario)
    try:
        return _checked(document, settings or {}, Path(scenario).parent)
    except InputError as error:
        raise InputError(f"{scenario}: {error}") from None


def read_result(file: FileName) -> paths.PathDict:
    """Open a stored ``result.json`` of any release, without running it again.

    Parameters
    ----------
    file
        The ``result.json``.

    Returns
    -------
    dict
        Its values in today's format; ``[]``, ``get`` and ``in`` follow dotted paths. A value whose
        key has since changed its meaning stands under the key that now has the old meaning.

    Examples
    --------
    >>> from phugoid import examples, run
    >>> folder = run(examples.path("published-descent")).save("published")
    >>> round(read_result(folder / "result.json")["touchdown.time_s"], 2)
    182.31
    """
    document = read_document(file)
    try:
        if not is_result(document):
            raise InputError("this is no result. Give the result.json that a run wrote.")
        migrate(document)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    return paths.PathDict(document)


def _checked(document: Any, settings: Mapping[str, Any], folder: Path) -> Scenario:
    assumed = None
    # Later formats have a digest of each file that they name.
    lacks_digests = is_result(document) and document["format_version"] == 1
    if is_result(document):
        migrate(document)
        assumed = document.get("assumed_inputs")
        document = document["inputs"]
    if not isinstance(document, dict):
        raise InputError("a scenario must be a table of keys and values. See `phugoid new`.")
    attach_digests(document)
    for path, value in settings.items():
        if value is None:
            paths.remove(document, path)
        else:
            paths.put(document, path, value)
    key = next((key for key in document if str(key).lower() == "study"), None)
    if key is None:
        raise InputError(
            f'the key study is needed, as in study = "{STUDIES[0]}". See `phugoid new`.'
        )
    name = plain(str(document.pop(key))).replace("_", "-")
    study = find_study(name, [str(key).lower() for key in document])
    scenario = validated(study.schema, document | {"study": name}, folder=folder)
    if lacks_digests:
        _warn_of_unchecked_files(scenario)
    # What an earlier run filled in is still assumed, unless it has been changed since.
    for key, field in type(scenario).model_fields.items():
        if isinstance(assumed, list) and key in assumed and getattr(scenario, key) == field.default:
            scenario.model_fields_set.discard(key)
    return scenario


def _warn_of_unchecked_files(scenario: Scenario) -> None:
    for file in files_in(scenario):
        warnings.warn(
            f"The stored result has no digest of {file}, so this run may be of other data than "
            "that one was. Compare their numbers.",
            PhugoidWarning,
            stacklevel=4,
        )
