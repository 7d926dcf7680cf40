"""`Model.random`: values that follow from a seed, in runs, sweeps and dispersions."""

import pickle
import tracemalloc

import numpy as np
import pytest
from scipy.special import ndtri

from phugoid import InputError, Model, simulate, sweep
from phugoid.dispersion import Uniform, disperse
from phugoid.math import cos

pytestmark = pytest.mark.usefixtures("quick_compiling")


@pytest.fixture(scope="module")
def model():
    model = Model()
    push = model.random("push", (400,), ndtri)
    model.phase("drift", {model.state("x"): model.parameter("gain", 1.0) * push[0]})
    return model


def test_a_seed_gives_the_same_values_wherever_it_stands(model):
    seeds = [70, 3, 2**52, 3, -1]
    runs = sweep(pickle.loads(pickle.dumps(model)), {"push.seed": seeds}, until=1)
    alone = [simulate(model, until=1, parameters={"push.seed": x}).final["x"] for x in seeds]
    assert runs.final["x"].tolist() == alone
    assert runs.replay(2).final["x"] == alone[2]
    assert len(set(alone)) == 4
    assert alone[-1] == simulate(model, until=1).final["x"] == 0


def test_a_dispersion_draws_the_seed_unasked(model):
    result = disperse(model, {"gain": Uniform(0.99, 1.01)}, until=1, samples=9000)
    table = result.to_frame()
    assert table["input.push.seed"].is_unique
    assert result.statistics["x"].sd == pytest.approx(1, abs=0.03)
    assert abs(table["x"].autocorr()) < 0.04
    assert list(result.ranking("x").shares) == ["gain"]
    other = disperse(model, {}, until=1, samples=10, seed=1).to_frame()
    assert set(other["input.push.seed"]).isdisjoint(table["input.push.seed"])


def test_a_sweep_holds_the_values_of_only_one_block(model):
    tracemalloc.start()
    sweep(model, {"push.seed": np.arange(100_000)}, until=1, workers=1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 100_000 * 400 * 8 / 2


def test_a_seed_is_a_whole_number(model):
    with pytest.raises(InputError, match="must be a whole number"):
        sweep(model, {"push.seed": [0.5]}, until=1)


def test_a_sum_of_many_cosines_is_right_to_round_off():
    model = Model()
    angles = model.parameter("angles", np.zeros(16))
    model.phase("still", {model.state("x"): 0.0})
    model.output("cosines", cos(angles))
    drawn = np.random.default_rng(1).normal(size=(500, 16)) * np.geomspace(1e-3, 1e6, 16)
    found = sweep(model, {angles: drawn}, until=1).final["cosines"]
    assert abs(found - np.cos(drawn)).max() < 5e-16
