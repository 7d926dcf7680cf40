"""A starting formula that uses an earlier one means the same in every analysis."""

import numpy as np
from pytest import approx

from phugoid import Model, simulate, trim
from phugoid.optimal import Problem
from phugoid.solve import sensitivities
from phugoid.stability import linearize


def chained():
    """The mode starts at p², x at three times that, and y at twice x, through a table."""
    model = Model()
    p = model.parameter("p", 2.0, bounds=(1, 10))
    push = model.control("push", 0.0)
    x = model.state("x", 3 * model.mode("square", p * p))
    y = model.state("y", model.table("twice", [0, 100], [0, 200])(x))
    model.phase("only", rates={"x": push, "y": (y - 54) * x})
    return model


def test_a_run_and_its_derivatives():
    model = chained()
    assert simulate(model, until=0.0).final["y"] == approx(24)
    assert np.concatenate(model.equations().initial_values(np.array([2.0]))) == approx([12, 24, 4])
    found = sensitivities(model, ["p", "square", "x"], until=1e-12)
    assert found.final("y") == approx([24, 6, 2])
    given = sensitivities(model, ["p", "x"], until=1e-12, initial={"x": 5.0})
    assert given.final("y") == approx([0, 2])


def test_a_trim():
    assert trim(chained(), free=["p"], steady=["y"])["p"] == approx(3)


def test_a_linear_model():
    assert np.asarray(linearize(chained()).A) == approx(np.array([[0, 0], [-30, 12]]))


def test_an_optimal_control_problem():
    model = chained()
    problem = Problem(model, duration=0.01)
    problem.minimize(problem.integral(model["push"] ** 2))
    assert problem.solve().initial["y"] == approx(24)
