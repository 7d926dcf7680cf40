"""What users wrote and stored with a release still opens, and gives the same numbers."""

import inspect
import json
from importlib import import_module
from pathlib import Path

import pytest

import phugoid
from phugoid import paths
from phugoid.studies import load

STORED = Path(__file__).parent / "stored"
SCENARIOS = sorted(STORED.glob("*/*.toml"))
# Another processor rounds differently, and an error near round-off then has no digits to keep.
RELATIVE, ABSOLUTE = 1e-6, 1e-9


def label(scenario):
    return f"{scenario.parent.name}/{scenario.stem}"


def assert_holds_all_of(stored, result):
    """A later release may add keys, but loses and changes none."""
    found = dict(paths.leaves(json.loads(result.to_json())))
    for path, value in paths.leaves(stored):
        if path == "version":
            continue
        assert path in found
        if isinstance(value, float):
            assert found[path] == pytest.approx(value, rel=RELATIVE, abs=ABSOLUTE), path
        else:
            assert found[path] == value, path


@pytest.mark.parametrize("scenario", SCENARIOS, ids=label)
def test_stored_scenario_gives_the_stored_result(scenario):
    stored = json.loads(scenario.with_suffix(".result.json").read_text(encoding="utf-8"))
    assert_holds_all_of(stored, phugoid.run(scenario))


@pytest.mark.parametrize("scenario", SCENARIOS, ids=label)
def test_stored_result_opens_whole_and_runs_again(scenario):
    file = scenario.with_suffix(".result.json")
    stored = json.loads(file.read_text(encoding="utf-8"))
    opened = dict(paths.leaves(load(file).model_dump(mode="json", exclude_none=True)))
    assert dict(paths.leaves(stored["inputs"])).items() <= opened.items()
    # These tell of reading the scenario's files, whose content the result holds instead.
    for key in ("warnings", "format"):
        stored.pop(key, None)
    assert_holds_all_of(stored, phugoid.run(file))


@pytest.mark.parametrize("release", sorted(STORED.glob("*/names.json")), ids=label)
def test_released_names_still_take_their_arguments(release):
    for dotted, arguments in json.loads(release.read_text(encoding="utf-8")).items():
        module, _, name = dotted.rpartition(".")
        thing = getattr(import_module(module), name)
        if arguments:
            assert set(arguments) <= set(inspect.signature(thing).parameters), dotted
