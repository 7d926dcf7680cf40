"""What a newcomer types by mistake, and what the command does to folders."""

import json
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from phugoid import examples
from phugoid.cli import app
from phugoid.report import Report
from phugoid.report.folder import write_folder
from phugoid.report.thinning import thinned
from phugoid.studies import load


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples.write("gyro-log")


def phugoid(*arguments):
    return CliRunner().invoke(app, list(arguments), catch_exceptions=False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gyro-log"], "Did you mean gyro-log.toml"),
        (["demo.toml"], "phugoid new demo"),
        (["gyro-log.csv"], "is not a scenario"),
        (["gyro-log.toml", "--out", "gyro-log.csv/result"], "gyro-log.csv is a file"),
        (["gyro-log.toml", "--out", "."], "no part of a result"),
        (["gyro-log.toml", "--out", "a" * 300], "Error"),
        (["gyro-log.toml", "--set", "file=~$gyro-log.csv"], "Did you mean 'gyro-log.csv'"),
        (["gyro-log.toml", "--set", "titel=null"], "Did you mean 'title'"),
    ],
)
def test_mistakes_are_named_before_any_work(arguments, message):
    outcome = phugoid("run", *arguments)
    assert (outcome.exit_code, outcome.stdout) == (2, "")
    assert message in outcome.stderr


def test_a_result_runs_again_beside_the_first():
    assert phugoid("run", "gyro-log.toml", "--set", "title=2024", "--out", "a").exit_code == 0
    assert "Did you mean" in phugoid("run", "a").stderr
    assert phugoid("run", "a/result.json").exit_code == 0
    first, second = (json.loads(Path(x, "result.json").read_bytes()) for x in ("a", "a-again"))
    assert all(first[key] == second[key] for key in ("inputs", "samples", "final_quaternion"))
    assert first["inputs"]["title"] == "2024"


def test_a_key_is_removed_by_setting_it_to_nothing():
    changes = {"dispersion": None, "height_agl_m": None, "position_enu_m": [0, 0, 500]}
    scenario = load(examples.path("demo"), settings=changes)
    assert (scenario.dispersion, scenario.position_enu_m) == (None, [0, 0, 500])


def test_an_interrupted_or_killed_run_does_not_spoil_the_folder():
    def interrupt(path):
        raise KeyboardInterrupt

    folder = write_folder(Path("out"), Report(), "1")
    before = sorted(folder.iterdir())
    with pytest.raises(KeyboardInterrupt):
        write_folder(folder, Report(exports={"x.csv": interrupt}), "2")
    assert (sorted(folder.iterdir()), (folder / "result.json").read_text()) == (before, "1\n")
    (folder / f".phugoid-{'0' * 32}").mkdir()
    assert (write_folder(folder, Report(), "3") / "result.json").read_text() == "3\n"


def test_a_chart_keeps_a_spike_just_before_the_end():
    values = np.zeros(100_003)
    values[-2] = 1.0
    assert thinned(np.arange(100_003.0), values)[1].max() == 1.0
