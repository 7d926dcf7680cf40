"""Every Python example in the docs runs. The blocks of one page share their variables."""

import re
import runpy
import tomllib
from pathlib import Path

import pytest

from phugoid import examples
from phugoid.studies import load

pytestmark = pytest.mark.usefixtures("quick_compiling")

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


@pytest.mark.parametrize("page", [x for x in PAGES if blocks(x, "python")], ids=lambda x: x.name)
def test_python_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    variables = {}
    for block in blocks(page, "python"):
        exec(compile(block, str(page), "exec"), variables)


@pytest.mark.parametrize("page", PAGES, ids=lambda x: x.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target


def test_generated_pages_are_current():
    """If this fails, run docs/generate.py."""
    api = runpy.run_path(str(ROOT / "docs" / "generate.py"))["api"]()
    assert api == (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    gallery = (ROOT / "docs" / "gallery.md").read_text(encoding="utf-8")
    assert all(f"`{name}`\n\n{text}" in gallery for name, text in examples.descriptions().items())


@pytest.mark.parametrize("page", PAGES, ids=lambda x: x.name)
def test_whole_scenarios_are_valid(page):
    for scenario in map(tomllib.loads, blocks(page, "toml")):
        if "study" in scenario:
            assert load(scenario).study == scenario["study"]
