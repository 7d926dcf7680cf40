import numpy as np
import pytest
import scipy.stats

from phugoid import NoAnswerError
from phugoid.dispersion import Flyer, Input, Normal, Outcomes, Uniform, disperse


def dispersion(results, inputs, **options):
    def fly(samples):
        values = results(*(samples.get(name, np.zeros(1)) for name in inputs))
        return Outcomes(values, failed=np.zeros(max(map(len, samples.values())), bool))

    subject = Flyer(dict.fromkeys(inputs, Input(0.0)), fly)
    return disperse(subject, inputs, samples=10, **options)


def ishigami(x, y, z):
    return np.sin(x) + 7 * np.sin(y) ** 2 + 0.1 * z**4 * np.sin(x)


def of_ishigami(seed, **options):
    inputs = dict.fromkeys("xyz", Uniform(-np.pi, np.pi))
    return dispersion(lambda *x: {"f": ishigami(*x)}, inputs, seed=seed, **options)


FIRST = {"x": 0.31390519, "y": 0.44241114, "z": 0.0}
TOTAL = {"x": 0.55758886, "y": 0.44241114, "z": 0.24368366}


def test_ishigamis_function_as_exact_and_as_scipy_has_it():
    found = of_ishigami(0).sobol_indices("f")
    assert found.first == pytest.approx(FIRST, abs=0.015)
    assert found.total == pytest.approx(TOTAL, abs=0.015)
    assert found.flights == 8192 * 5
    uniform = [scipy.stats.uniform(-np.pi, 2 * np.pi)] * 3
    peer = scipy.stats.sobol_indices(func=lambda x: ishigami(*x), n=8192, dists=uniform, rng=0)
    assert [found.total[name] for name in "xyz"] == pytest.approx(peer.total_order, abs=0.015)
    assert found == of_ishigami(0, workers=1).sobol_indices("f")


def test_the_intervals_hold():
    held = []
    for seed in range(25):
        found = of_ishigami(seed).sobol_indices("f", samples=1024)
        for ends, exact in [(found.first_interval, FIRST), (found.total_interval, TOTAL)]:
            held += [ends[name][0] <= value <= ends[name][1] for name, value in exact.items()]
    assert np.mean(held) >= 0.9


def test_sobols_g_function():
    a = np.array([0, 1, 4.5, 9, 99, 99, 99, 99])[:, None]

    def g(*x):
        return {
            "g": np.prod((abs(4 * np.array(np.broadcast_arrays(*x)) - 2) + a) / (1 + a), axis=0)
        }

    found = dispersion(g, dict.fromkeys("abcdefgh", Uniform(0, 1))).sobol_indices("g")
    assert list(found.total)[:4] == list("abcd")
    assert [found.first[x] for x in "abc"] == pytest.approx([0.7162, 0.1790, 0.0237], abs=0.01)
    assert [found.total[x] for x in "abc"] == pytest.approx([0.7871, 0.2422, 0.0343], abs=0.01)


def test_correlated_inputs_are_one_and_a_point_adds_its_variances():
    found = dispersion(
        lambda a, b, c: {"east": a + b, "north": c},
        dict.fromkeys("abc", Normal(sd=1)),
        correlations={("a", "b"): 0.5},
        landing=("east", "north"),
    ).sobol_indices()
    assert found.total == pytest.approx({"a and b": 0.75, "c": 0.25}, abs=0.005)


def test_results_without_indices():
    found = dispersion(
        lambda x: {"same": 0 * x, "some": np.where(x < 3, x, np.nan)}, {"x": Normal(sd=1)}
    )
    with pytest.raises(NoAnswerError, match="same in every sample"):
        found.sobol_indices("same")
    with pytest.raises(NoAnswerError, match="flights have no some"):
        found.sobol_indices("some")
