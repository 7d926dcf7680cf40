import copy
import pickle

import casadi
import numpy as np
import pytest

from phugoid.solve import Batched, batched

X = casadi.SX.sym("x", 3)
ROWS = np.random.default_rng(0).uniform(0.5, 2.0, (601, 3))


@pytest.mark.parametrize("factor", [2.0, 2.0 + 1e-12])
def test_many_rows_give_the_closed_form(factor):
    formula = casadi.vertcat(factor * X[0] * casadi.sin(X[1]), X[2])
    values, slopes = Batched(X, formula, casadi.jacobian(formula, X), recurring=True)(ROWS)
    a, b, c = ROWS.T
    expected = [[factor * np.sin(b), factor * a * np.cos(b), 0 * c], [0 * c, 0 * c, 1 + 0 * c]]
    np.testing.assert_allclose(values[:, :, 0].T, [factor * a * np.sin(b), c], rtol=1e-14)
    np.testing.assert_allclose(slopes.transpose(1, 2, 0), expected, rtol=1e-14)


def test_formulas_that_are_zero_or_empty():
    zero, empty = Batched(X, casadi.SX(2, 2), casadi.SX(0, 1), recurring=True)(ROWS)
    assert zero.shape == (601, 2, 2)
    assert not zero.any()
    assert empty.shape == (601, 0, 1)


def test_few_rows_and_passing_formulas_compile_nothing(monkeypatch):
    monkeypatch.delattr(batched, "Compiled")
    assert Batched(X, 3 * X, recurring=True)(ROWS[:9])[0][:, :, 0] == pytest.approx(3 * ROWS[:9])
    assert Batched(X, 3 * X)(ROWS)[0][:, :, 0] == pytest.approx(3 * ROWS)


def test_a_copy_compiles_for_itself():
    original = Batched(X, 3 * X, recurring=True)
    original(ROWS)
    for twin in (pickle.loads(pickle.dumps(original)), copy.deepcopy(original)):
        assert twin(ROWS)[0][:, :, 0] == pytest.approx(3 * ROWS)
        assert twin(ROWS[:9])[0][:, :, 0] == pytest.approx(3 * ROWS[:9])
