"""Rare cases, far tails and risks by limit in scenarios, and how they are reported."""

import copy
import csv
import json
import math

import numpy as np
import pytest
import shapely
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import phugoid
from phugoid import InputError
from phugoid.dispersion import DispersionSettings, Input, LogNormal, Normal, widest_spread
from phugoid.dispersion.marginal import Marginal
from phugoid.dispersion.wording import chance
from phugoid.display import format_percent
from phugoid.display.style import new_figure
from phugoid.recovery import Limits

# Released at rest in the air, so it drifts with the wind for a time that has a closed form.
GRAVITY = 9.80665
DROP = {
    "study": "recovery",
    "mass_kg": 20,
    "body_cds_m2": 1,
    "height_agl_m": 200,
    "airspeed_m_s": 0,
    "origin_lat_lon_deg": [47, 8],
    "atmosphere": {"type": "constant", "density_kg_m3": 1.2},
    "wind": {"type": "constant", "speed_m_s": 5, "from_deg": 270},
    "canopies": [
        {
            "name": "main",
            "cds_m2": 12,
            "trigger": {"type": "time", "time_s": 0},
            "inflation": {"law": "instant"},
        }
    ],
    "dispersion": {"inputs": {"canopies.main.cds_m2": {"distribution": "normal", "sd": "5 %"}}},
}


def fall(drag_area):
    """Return the drift and the sink rate at the ground."""
    sink = math.sqrt(2 * 20 * GRAVITY / (1.2 * drag_area))
    depth = GRAVITY * 200 / sink**2
    time = sink / GRAVITY * math.acosh(math.exp(depth))
    return 5 * time, sink * math.sqrt(1 - math.exp(-2 * depth))


def run(limits=None, **dispersion):
    scenario = copy.deepcopy(DROP) | ({"limits": limits} if limits else {})
    scenario["dispersion"] |= dispersion
    return phugoid.run(scenario)


@pytest.fixture(scope="module")
def rare():
    risks = {"default": 1e-4, "energy_J": 1e-6, "drift_m": "2 %"}
    return run(
        {"energy_J": 1000, "drift_m": 400, "sink_rate_m_s": 30, "accepted_risk": risks},
        failures=[{"kind": "no_deployment", "probability": 5e-5}],
        levels=[0.95, 0.99999],
        sampling="random",
    )


def test_a_rare_case_that_always_breaks_a_limit_fails_it(rare):
    limits = rare["dispersion.limits"]
    assert limits["energy_J"]["probability"] == pytest.approx(5e-5, rel=1e-12)
    assert {key: (x["accepted_risk"], x["verdict"]) for key, x in limits.items()} == {
        "energy_J": (1e-6, "fail"),
        "drift_m": (0.02, "pass"),
        "sink_rate_m_s": (1e-4, "undecided"),
    }
    assert "Fail: 5e-5 above (5e-5 to 4.2e-4 at 95 % confidence; 1e-6 accepted)" in repr(rare)


def test_undecided_says_how_many_samples_would_decide(rare):
    assert rare["dispersion.limits.sink_rate_m_s.samples_needed"] == 37_000
    assert rare["dispersion.limits.energy_J.samples_needed"] is None
    words = "about 37\u202f000 samples would decide"
    assert words in dict(rare.summary)["Limit: sink rate up to 30 m/s"]
    assert any(words in warning for warning in rare["warnings"])


def test_a_radius_is_not_given_short_of_a_rare_case(rare):
    level = rare["dispersion"]["landing"]["levels"]["0.99999"]
    assert level["radius_m"] is level["ellipse"] is level["region"] is None
    assert level["radius_at_least_m"] == pytest.approx(fall(13)[0] - fall(1)[0], rel=0.003)
    assert level["samples_needed"] == 370_000
    assert level["region_samples_needed"] == 1_300_000
    assert any("99.999 % of the landings is at least" in x for x in rare["warnings"])


def test_far_levels_are_null_and_keep_their_nines():
    result = run(samples=1000, levels=[0.9999999])
    level = result["dispersion"]["landing"]["levels"]["0.9999999"]
    assert (level["radius_m"], level["radius_from_start_m"]) == (None, None)
    assert (level["samples_needed"], level["region_samples_needed"]) == (37_000_000, None)
    assert dict(result.summary)["99.99999 % of landings"].startswith("too few samples")
    quantiles = result["dispersion"]["statistics"]["touchdown.east_m"]["quantiles"]
    assert quantiles["0.999"] is None
    assert quantiles["0.99"] > fall(13)[0]
    assert "100 %" not in result._repr_html_().replace("\N{NO-BREAK SPACE}", " ")


def test_an_extra_sample_replays_and_a_result_runs_again(rare):
    index = rare["dispersion.samples"] - 1
    replay = phugoid.run(dict(rare), settings={"dispersion.replay": index})["dispersion.replay"]
    assert replay["case"] == "no deployment"
    assert phugoid.run(json.loads(rare.to_json())) == rare
    with pytest.raises(InputError, match=f"from 0 to {index}"):
        phugoid.run(dict(rare), settings={"dispersion.replay": index + 1})


def test_the_files_show_each_case_and_hold_numbers(rare, tmp_path):
    folder = rare.save(tmp_path)
    tables = {}
    for name in (
        "landing-regions",
        "limits",
        "statistics",
        *(f"failure-{x}" for x in ("cases", "worst", "limits")),
    ):
        with (folder / f"{name}.csv").open(encoding="utf-8-sig", newline="") as lines:
            tables[name] = list(csv.DictReader(lines))
        for row in tables[name]:
            for heading in row.keys() - {"Case", "Limit", "Verdict", "Result"}:
                assert math.isfinite(float(row[heading] or 0))
    drift, sink = fall(1)
    assert float(tables["failure-cases"][1]["East, m"]) == pytest.approx(drift, rel=1e-3)
    assert float(tables["failure-worst"][1]["Sink rate, m/s"]) == pytest.approx(sink, rel=1e-3)
    assert float(tables["failure-worst"][0]["Sink rate, m/s"]) > fall(13 - 3 * 0.6)[1]

    features = json.loads((folder / "landing.geojson").read_text(encoding="utf-8"))["features"]
    by_name = {x["properties"]["name"]: x for x in features}
    for case in ("normal", "no deployment"):
        footprint, dots = (
            shapely.geometry.shape(by_name[f"{kind}: {case}"]["geometry"])
            for kind in ("footprint", "landings")
        )
        assert footprint.contains(dots)
        assert f"footprint: {case}" in (folder / "landing.kml").read_text(encoding="utf-8")
    assert by_name["footprint: no deployment"]["properties"]["probability"] == 5e-5


def test_a_legend_of_many_long_names_is_whole():
    failures = [
        {"name": f"{k} " + "WIDE WORDS " * 7, "probability": 0.05, "set": {"mass_kg": 21 + k}}
        for k in range(9)
    ]
    blocks = [x for y in run(samples=300, failures=failures).report.chapters for x in y.blocks]
    maps = [x for x in blocks if getattr(x, "name", "").endswith("-map")]
    assert len(maps) == 2
    for chart in maps:
        with new_figure(chart.size, Figure) as figure:
            chart.draw(figure)
            FigureCanvasAgg(figure).draw()
        legend = figure.legends[0].get_window_extent()
        labelled_map = figure.axes[0].get_tightbbox()
        assert not legend.overlaps(labelled_map)
        for corner in (legend.min, legend.max, labelled_map.min, labelled_map.max):
            assert figure.bbox.contains(*corner)


@pytest.mark.parametrize(
    ("risks", "words"),
    [
        ({"energy": 0.1}, "accepted_risk.energy: there is no such limit. Did you mean 'energy_J'"),
        ({"boundary": 0.1}, "accepted_risk.boundary: that limit is not set"),
        ({"energy_J": 1}, "accepted_risk.energy_J: must be less than 1"),
        ({"energy_J": "0.1 J"}, "accepted_risk.energy_J: .*plain number"),
    ],
)
def test_a_risk_without_its_limit_is_refused(risks, words):
    with pytest.raises(InputError, match=words):
        Limits(energy_J=80, accepted_risk=risks)


def test_a_limit_without_its_own_risk_has_the_default():
    limits = Limits(energy_J=80, accepted_risk={"energy_J": 1e-6})
    assert (limits.risk_of("energy_J"), limits.risk_of("load_N")) == (1e-6, 0.01)
    assert Limits(accepted_risk=0.2).risk_of("energy_J") == 0.2


@pytest.mark.parametrize("kind", [Normal, LogNormal])
def test_sd_in_per_cent_is_of_the_mean_or_else_of_the_nominal_value(kind):
    def values(distribution):
        return Marginal("x", distribution, Input(20.0)).values(np.array([0.1, 0.9]))

    assert values(kind(sd="7 %")) == pytest.approx(values(kind(sd=1.4)))
    assert values(kind(sd="7%", mean=100)) == pytest.approx(values(kind(sd=7, mean=100)))
    settings = DispersionSettings(inputs={"x": kind(sd="7 %")})
    assert widest_spread(settings, {"x": Input(20.0)}) == pytest.approx(0.07)


def test_sd_in_per_cent_in_a_scenario(rare):
    drawn = rare.details["dispersion"].to_frame(10_000)["input.canopies.main.cds_m2"]
    assert drawn.std() == pytest.approx(0.6, rel=0.03)


@pytest.mark.parametrize(
    ("path", "sd", "words"),
    [
        ("wind.rotation_deg", "7 %", "rotation_deg.*7 % of a mean or nominal value of 0. Give sd"),
        ("mass_kg", "-7 %", "mass_kg.sd: must be 0 or more"),
        ("mass_kg", "some %", "mass_kg.sd: .*not a number"),
        ("mass_kg", -1, "mass_kg.sd: must be"),
    ],
)
def test_a_faulty_sd_is_named(path, sd, words):
    with pytest.raises(InputError, match=words):
        run(inputs={path: {"distribution": "normal", "sd": sd}})


@pytest.mark.parametrize(
    ("probability", "chosen", "estimated"),
    [
        (0.0, "0 %", "0 %"),
        (1e-7, "1e-7", "1e-7"),
        (2.345e-5, "2.345e-5", "2.3e-5"),
        (1e-4, "0.01 %", "0.010 %"),
        (0.07, "7 %", "7.0 %"),
        (0.5, "50 %", "50.0 %"),
        (0.9999999, "99.99999 %", "99.999990 %"),
        (1.0, "100 %", "100 %"),
    ],
)
def test_probabilities_in_words(probability, chosen, estimated):
    assert (format_percent(probability), chance(probability)) == (chosen, estimated)
