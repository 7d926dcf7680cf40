"""Whatever a user calls things, the names stay text in every file and at the terminal."""

import csv
import json
from html import escape
from xml.etree import ElementTree

import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from typer.testing import CliRunner

import phugoid
from phugoid.cli import app
from phugoid.display import Chart, Report, html_page
from phugoid.display.style import new_figure

NAMES = ["<script>alert(1)</script>", "=1+1", "$x^$", "_under", "Купол {0} %s", "a/../b"]
TITLE = " ".join(NAMES) + " \x1b[31m[bold]"
CUBIC = {"coefficients": [1, 2, 2, 1]}


def landing():
    """A canopy and a failure case for each name. A canopy's name has no dots."""
    canopy = {"cds_m2": 4, "trigger": {"type": "time", "time_s": 0.5}}
    canopy["inflation"] = {"law": "fill_time", "fill_time_s": 1}
    cases = [{"name": name, "kind": "no_deployment", "probability": 0.08} for name in NAMES]
    return {
        "study": "recovery",
        "title": TITLE,
        "mass_kg": 25,
        "body_cds_m2": 0.2,
        "height_agl_m": 100,
        "airspeed_m_s": 20,
        "origin_lat_lon_deg": [52, 5],
        "canopies": [canopy | {"name": name} for name in NAMES[1:4]]
        + [canopy | {"name": NAMES[0], "cds_m2": 8}],
        "limits": {"height_lost_m": 50},
        "dispersion": {
            "samples": 200,
            "inputs": {
                f"canopies.{name}.cds_m2": {"distribution": "normal", "sd": 0.3}
                for name in NAMES[:4]
            }
            | {"heading_deg": {"distribution": "normal", "sd": 10}},
            "failures": cases,
        },
    }


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """The result's folder, and what the terminal showed."""
    home = tmp_path_factory.mktemp("names")
    (home / "s.json").write_text(json.dumps(landing()), encoding="utf-8")
    arguments = ["run", str(home / "s.json"), "--out", str(home / "out")]
    outcome = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.output
    assert sorted(x.name for x in home.iterdir()) == ["out", "s.json"]
    return home / "out", outcome.output


def test_terminal_and_file_names(written):
    folder, shown = written
    assert TITLE.replace("\x1b", "?") in shown
    assert all(x.is_file() and x.name.isascii() and "=" not in x.name for x in folder.iterdir())


def test_page(written):
    page = (written[0] / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert all(f"<td>{escape(name)}</td>" in page for name in NAMES)


def test_spreadsheets(written):
    cells = set()
    for file in written[0].glob("*.csv"):
        with file.open(encoding="utf-8-sig", newline="") as lines:
            cells.update(cell for row in csv.reader(lines) for cell in row)
    assert not [cell for cell in cells if cell.startswith("=")]
    assert {"'=1+1", *NAMES} - cells == {"=1+1"}


def test_maps(written):
    (kml,), (geojson,) = written[0].glob("*.kml"), written[0].glob("*.geojson")
    text = "".join(ElementTree.parse(kml).getroot().itertext())
    assert "<" not in text  # map viewers take text for HTML
    assert all(name in text for name in NAMES[1:])
    assert json.loads(geojson.read_text(encoding="utf-8"))["phugoid"]["title"] == TITLE


def test_figures():
    drawn = {}
    for section in phugoid.run(landing()).report.chapters:
        for chart in (block for block in section.blocks if isinstance(block, Chart)):
            with new_figure(chart.size, Figure) as figure:
                chart.draw(figure)
                drawn[chart.name] = [x.get_text().lstrip("\u200b") for x in figure.findobj(Text)]
    assert any(set(NAMES) <= set(texts) for texts in drawn.values())
    for name, texts in drawn.items():  # Matplotlib leaves out labels that start with _
        counts = {sum(canopy in text for text in texts) for canopy in NAMES[1:4]}
        assert len(counts) == 1, name


def test_a_notebook_shows_a_title_as_text():
    result = phugoid.run({"study": "stability", "title": TITLE, "polynomial": CUBIC})
    assert escape(escape(NAMES[0])) in result._repr_html_()
    assert escape(NAMES[0]) not in result._repr_html_()
    assert "\x1b" not in repr(result)


def test_lines_break_within_paths_and_not_before_units():
    shown = html_page(Report("<i>main.lag_s</i> is 2 s in 95 % of 12 samples, 1 at 3 m/s"))
    expected = "&lt;i&gt;main.<wbr>lag_s&lt;/i&gt; is 2~s in 95~% of 12 samples, 1 at 3~m/s"
    assert expected.replace("~", "\N{NO-BREAK SPACE}") in shown
