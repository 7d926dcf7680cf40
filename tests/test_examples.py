"""Every shipped example runs from the command line as a newcomer would run it."""

import json

import pytest
from typer.testing import CliRunner

from phugoid import examples
from phugoid.cli import app
from phugoid.engine.codegen import machine
from phugoid.studies import load

# These take longer to optimise than to fly; see the fixture `quick_compiling`.
SLOW_TO_OPTIMISE = (
    "gusty-landing",
    "riser-snatch",
    "steered-parafoil",
    "survey",
    "swinging-canopy",
    "uav-turbulence",
)


@pytest.mark.parametrize("name", examples.descriptions())
def test_example(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if name in SLOW_TO_OPTIMISE:
        monkeypatch.setattr(machine, "_OPTIMISED_LINES", 0)
    for arguments in (["new", name], ["run", f"{name}.toml"]):
        outcome = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert outcome.exit_code == 0, outcome.output
    folder = tmp_path / f"{name}-result"
    assert "<img" in (folder / "report.html").read_text(encoding="utf-8")
    stored = json.loads((folder / "result.json").read_text(encoding="utf-8"))
    assert load(folder / "result.json")._as_document() == stored["inputs"]
