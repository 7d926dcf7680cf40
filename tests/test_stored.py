"""What users wrote and stored with a release still opens, and gives the same numbers."""

import copy
import inspect
import json
import pickle
import re
from importlib import import_module
from pathlib import Path

import pytest

import phugoid
from phugoid import paths
from phugoid.studies import load, read_result

STORED = Path(__file__).parent / "stored"
SCENARIOS = sorted(STORED.glob("*/*.toml"))
# Another processor rounds differently, and an error near round-off then has no digits to keep.
RELATIVE = 1e-6
ABSOLUTE = 1e-9
# The results that the changelog lists under "Answers that change". Other tests hold their values.
CHANGED = {
    # Stricter error control, and null quantiles where samples are too few.
    "0.1.0/demo": ("dispersion.landing", "dispersion.ranking", "dispersion.statistics"),
    "0.1.0/method-comparison": ("error_control",),
    # The steady window is found anew, which moves the drag area by a thousandth.
    "0.1.0/drop-test": (
        *("cds_m2", "interval_m2", "log_interval_m2", "error_fractions", "canopy"),
        *("sink_rate", "window", "residuals"),
    ),
    # The aircraft flies on until its canopy pulls.
    "0.1.0/engine-failure": ("minimum.altitude_m", "recovery", "dispersion"),
    # The wind is held below 2 m.
    "0.1.0/hillside": ("touchdown", "contact"),
    "0.1.0/wind-file": ("touchdown",),
    # The same boundaries are drawn through other points.
    "0.1.0/stability-polynomial": ("gain_map.cells[0].outline", "gain_map.cells[1].outline"),
    # The place of the worst residual, which is round-off everywhere.
    "0.1.0/longest-glide": ("optimality.checks.3.time",),
    # Rare cases get extra samples.
    "0.1.0/safety-case": ("dispersion", "warnings"),
}


def label(scenario):
    return f"{scenario.parent.name}/{scenario.stem}"


def assert_holds_all_of(stored, result, scenario):
    """A later release may add keys. It loses none, and changes only those that are listed."""
    found = dict(paths.leaves(json.loads(result.to_json())))
    changed = CHANGED.get(label(scenario), ())
    for path, value in paths.leaves(dict(stored)):
        assert path in found
        if path == "version" or path.startswith(changed):
            continue
        if path == "inputs.dispersion.sampling" and found[path] == "auto":
            continue  # the default since, which draws the same samples
        if isinstance(value, float):
            assert found[path] == pytest.approx(value, rel=RELATIVE, abs=ABSOLUTE), path
        else:
            assert found[path] == value, path


@pytest.fixture(scope="module", params=SCENARIOS, ids=label)
def scenario(request):
    return request.param


@pytest.fixture(scope="module")
def result(scenario):
    return phugoid.run(scenario)


def test_stored_scenario_and_result_open_whole_and_give_the_stored_numbers(scenario, result):
    file = scenario.with_suffix(".result.json")
    stored = read_result(file)
    assert_holds_all_of(stored, result, scenario)

    opened = dict(paths.leaves(load(file).model_dump(mode="json", exclude_none=True)))
    assert dict(paths.leaves(stored["inputs"])).items() <= opened.items()
    # These tell of reading the scenario's files, whose content the result holds instead.
    for key in ("warnings", "format"):
        stored.pop(key, None)
    if load(file) != load(scenario):  # or else this would be the run above again
        assert_holds_all_of(stored, phugoid.run(file), scenario)


def test_a_copy_has_the_same_values_and_report(result):
    for twin in (pickle.loads(pickle.dumps(result)), copy.deepcopy(result)):
        assert twin.to_json() == result.to_json()
        assert twin.report.headlines == result.report.headlines


def test_a_migration_keeps_every_value(scenario):
    file = scenario.with_suffix(".result.json")
    migrated = dict(paths.leaves(dict(read_result(file))))
    for path, value in paths.leaves(json.loads(file.read_text(encoding="utf-8"))):
        if path not in migrated:
            path = re.sub(r"(reserve_)?design_load", "nominal_design_load", path, count=1)
        assert path == "format_version" or migrated[path] == value, path


def test_a_nominal_load_of_version_1_does_not_pass_for_one_over_the_scatter():
    dispersed = read_result(STORED / "0.1.0" / "demo.result.json")
    assert "design_load_N" not in dispersed
    assert dispersed["nominal_design_load_N"] > dispersed["peak_load_N"]
    alone = read_result(STORED / "0.1.0" / "reefed-descent.result.json")
    assert alone["design_load_N"] == alone["nominal_design_load_N"]


@pytest.mark.parametrize("opens", [read_result, phugoid.run])
def test_a_result_of_a_later_release_is_refused(tmp_path, opens):
    stored = json.loads((STORED / "0.1.0" / "demo.result.json").read_text(encoding="utf-8"))
    file = tmp_path / "result.json"
    file.write_text(json.dumps(stored | {"format_version": 99}))
    with pytest.raises(phugoid.InputError, match="later phugoid"):
        opens(file)


@pytest.mark.parametrize("release", sorted(STORED.glob("*/names.json")), ids=label)
def test_released_names_still_take_their_arguments(release):
    for dotted, arguments in json.loads(release.read_text(encoding="utf-8")).items():
        module, _, name = dotted.rpartition(".")
        thing = getattr(import_module(module), name)
        if arguments:
            assert set(arguments) <= set(inspect.signature(thing).parameters), dotted
