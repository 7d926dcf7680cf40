import numpy as np
import pytest

from phugoid.solve.trust_region import Search, find_roots
from phugoid.solve.trust_region_step import least_squares_step


def test_a_search_without_restarts_stays_at_its_guess():
    def evaluate(x, _):
        return x**2 - 1, 2 * x[..., None]

    limits = -np.inf * np.ones(1), np.inf * np.ones(1), np.ones(1)
    assert np.allclose(find_roots(Search(evaluate, *limits), np.zeros((1, 1))).x ** 2, 1.0)
    assert find_roots(Search(evaluate, *limits, restarts=False), np.zeros((1, 1))).x.item() == 0


@pytest.mark.parametrize("shape", [(1, 1), (4, 4), (5, 3), (2, 4)])
def test_a_free_step_is_the_shortest_least_squares_one(shape):
    rng = np.random.default_rng(0)
    slope, miss = rng.normal(size=(20, *shape)), rng.normal(size=(20, shape[0]))
    slope /= np.linalg.norm(slope, axis=1, keepdims=True)
    slope[0, :, -1], slope[1, :, -1] = 0.0, slope[1, :, 0]
    with np.errstate(all="ignore"):
        step = least_squares_step(slope, miss, np.full(20, np.inf))
    expected = [np.linalg.lstsq(a, -b)[0] for a, b in zip(slope, miss, strict=True)]
    assert step == pytest.approx(np.array(expected), abs=1e-10)
