"""Draws as functions of normal scores, choices among records, and the margins of limits."""

import pickle

import numpy as np
import pytest
import shapely
from scipy import stats

from phugoid import InputError
from phugoid.dispersion import (
    Choice,
    Input,
    Inside,
    Limit,
    LogNormal,
    Normal,
    Outside,
    Place,
    Profile,
    Scores,
    Triangular,
    Uniform,
)
from phugoid.dispersion.sampling import Draws, TableError
from phugoid.dispersion.subject import Seed

GIVEN = {
    "a": Normal(mean=1, sd=2),
    "b": LogNormal(mean=3, sd=1, high=5),
    "c": stats.gamma(2),
    "d": Triangular(0, 3, 1),
    "from_deg": Uniform(-180, 180),
    "member": stats.randint(1, 6),
    "place": Place(0, 1),
    "record": Choice([0, 1, 0, 3, 0]),
    "table": TableError(Profile(sd=2, length=50), np.array([0.0, 40.0]), np.zeros((2, 2))),
}


def scores_of(given, **options):
    draws = Draws(given, dict.fromkeys(given, Input(0.0)), samples=4096, **options)
    draws.add_seeds({"gust.seed": Seed(0.0)})
    return Scores(draws)


def test_scores_give_the_distributions_of_the_plain_draw():
    scores = scores_of(GIVEN, correlations={("a", "c"): 0.7})
    plain, _ = scores.draws.block(0)
    again = scores.at_points(scores.points_of(0, np.arange(4096)))
    fresh = scores.values(np.random.default_rng(1).standard_normal((4096, scores.size)))
    for name, values in plain.items():
        assert again[name] == pytest.approx(values, rel=1e-7)
        if name != "gust.seed":
            assert stats.ks_2samp(fresh[name].ravel(), values.ravel()).pvalue > 1e-3, name
    assert set(plain["record"]) == {1, 3}
    assert np.mean(plain["record"] == 3) == pytest.approx(0.75, abs=0.03)
    widths = {name: len(columns) for name, columns in scores.groups.items() if len(columns) > 1}
    assert widths == {"a and c": 2, "from_deg": 2, "table": 4}
    assert (scores.places, list(scores.choices)) == (["place"], ["member", "record"])


@pytest.mark.parametrize(
    ("given", "exact"),
    [
        (Normal(mean=1, sd=2), 21.0),
        (Normal(mean=0, sd=1, low=0), stats.norm.isf(stats.norm.sf(10) / 2)),
        (stats.expon(), -stats.norm.logsf(10)),
    ],
)
def test_an_upper_tail_goes_on_where_its_probability_rounds_to_one(given, exact):
    assert scores_of({"x": given}).values(np.full((1, 2), 10.0))["x"] == pytest.approx(exact)


@pytest.mark.parametrize(
    "arguments",
    [([],), ([0, 0],), ([1, -1],), ([np.nan],), ([1, 1], [[0.0]]), ([1], [[np.inf]])],
)
def test_a_choice_that_makes_no_sense_is_refused(arguments):
    with pytest.raises(InputError, match="Choice"):
        Choice(*arguments)


@pytest.mark.parametrize("clearance", [0.0, 1.5])
@pytest.mark.parametrize("kind", [Inside, Outside])
def test_the_margin_of_an_area_is_the_signed_distance(kind, clearance):
    shape = shapely.box(0, 0, 20, 10).difference(shapely.box(4, 4, 8, 6))
    limit = pickle.loads(pickle.dumps(kind(shape, "x", "y", clearance=clearance)))
    x, y = np.random.default_rng(0).uniform(-5, 25, (2, 500))
    x[:2], y[:2] = (0, np.nan), 5
    margin = limit.margin({"x": x, "y": y})
    side = np.where(shapely.contains_xy(shape, x, y) == (kind is Inside), 1, -1)[2:]
    distance = shapely.distance(shape.boundary, shapely.points(x[2:], y[2:]))
    assert margin[2:] == pytest.approx(side * distance - clearance, abs=0.02)
    assert margin[0] < 0
    assert np.isnan(margin[1])
    assert np.array_equal(limit.met({"x": x, "y": y}), margin >= 0)


def test_the_margin_of_a_limit_is_the_distance_to_its_nearer_end():
    margin = Limit("x", most=5, least=1).margin({"x": np.array([0, 1, 4, 7, np.nan])})
    assert np.array_equal(margin, [-1, 0, 1, -2, np.nan], equal_nan=True)
