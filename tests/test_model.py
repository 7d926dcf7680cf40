"""Expressions behave like arrays, and misuse gets a message that shows the right form."""

import math

import numpy as np
import pytest
from pytest import approx

from phugoid import InputError, Model, ModelError, simulate
from phugoid import math as pm

VECTOR, MATRIX = np.array([0.3, -1.2, 2.0]), np.array([[2.0, 1, 0], [-1, 3, 0.5], [0, 4, -2]])
FORMULAS = [
    lambda v, m: m @ v - v @ m,
    lambda v, m: (m[:2] @ m.T)[:, ::-1] * v,
    lambda v, m: v @ v + np.dot(v, m[0]) + m.sum(axis=0) + m.sum(axis=1),
    lambda v, m: np.cross(v, m[1]) / np.linalg.norm(v),
    lambda v, m: np.linalg.solve(m, v) + np.linalg.inv(m)[0],
    lambda v, m: np.array([[v[0], 1], [2, v[1]]]) @ v[1:],
    lambda v, m: np.sin(np.array([v[0], v[2]])) + np.ones(2) * v[1],
    lambda v, m: np.concatenate([v, m[0]]) + np.hstack([1.0, v, [2.0, 3.0]]),
    lambda v, m: np.where((v > 0) & ~(v > 1) | (v < -5), v**2, abs(v) % 0.7),
    lambda v, m: np.clip(np.outer(v, v), -1, 1) + np.max(m) + np.polyval([1, 2, 3], v),
    lambda v, m: pm.array([pm.atan2(*v[:2]), pm.norm(v), pm.power(v[2], v[0]), 2 ** v[1]]),
    lambda v, m: sum(x * y for x, y in zip(v, m[2], strict=True)),
]


@pytest.mark.parametrize("formula", FORMULAS)
def test_expressions_agree_with_numpy(formula):
    model = Model()
    model.output("y", formula(model.state("v", VECTOR), model.parameter("m", MATRIX)))
    model.phase("only", rates={})
    assert simulate(model, until=0.0).final["y"] == approx(formula(VECTOR, MATRIX), abs=1e-14)


def test_derivatives_are_finite_at_rest():
    model = Model()
    v, k = model.state("v", [0.0, 0.0]), model.state("k", 1.6)
    model.phase("only", rates={})
    drag = pm.jacobian(pm.norm(v) * v, v)
    fill = pm.jacobian(pm.power(v[0], k), pm.concatenate([v, k]))
    results = model.equations().function(drag, pm.jacobian(drag, v), fill)(
        0, [0, 0, 1.6], [], [], []
    )
    assert all(np.all(result.full() == 0) for result in results)


def test_comparison_keeps_its_sides():
    x = Model().state("x")
    comparison = 2.0 >= x  # noqa: SIM300
    assert comparison.left is x
    assert comparison.relation == "<="
    assert float(comparison.right.sx) == 2


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda m, x: math.sin(x), "from phugoid.math import sin"),
        (lambda m, x: 1 if x > 0 else 2, r"where\(x > 0, a, b\)"),
        (lambda m, x: max(x, 0), "minimum and"),
        (lambda m, x: np.interp(x, [0, 1], [0, 1]), "model.table"),
        (lambda m, x: m.phase("p", rates={"xx": 1}), "not a state. Did you mean 'x'"),
        (lambda m, x: m.phase("p", rates={2 * x: 1}), "not a declared quantity"),
        (lambda m, x: m.phase("p", rates={"x": [x, x]}), "a scalar is needed"),
        (lambda m, x: m.phase("p", rates={"x": "x + 1"}), "Expected a number or a formula"),
        (lambda m, x: m.phase("p", rates={"x": Model().state("y")}), "'y' of another model"),
        (lambda m, x: m.event("e", x < 1), "never crosses zero"),
        (lambda m, x: m.state("x"), "is taken"),
        (lambda m, x: m.state("v", [1, 2]) + m.state("w", [1, 2, 3]), "do not match"),
        (lambda m, x: m.table("t", [0, 2, 1], [0, 0, 0]), "must rise, but 1 follows 2"),
        (lambda m, x: m.table("t", [0, 1], [0, 0, 0]), "one value for each point"),
        (lambda m, x: simulate(m, until=1.0), "has no phase"),
    ],
)
def test_misuse(misuse, message):
    model = Model()
    with pytest.raises(ModelError, match=message):
        misuse(model, model.state("x"))


def test_misspelt_phase_and_direction():
    model = Model()
    x = model.state("x")
    flight = model.phase("flight", rates={})
    with pytest.raises(InputError, match="Did you mean 'falling'"):
        flight.event("e", x, direction="fall")
    flight.event("e", x, then="fligth")
    with pytest.raises(ModelError, match="Did you mean 'flight'"):
        simulate(model, until=1.0)


def test_model_can_grow_after_a_run_and_be_copied():
    model = Model()
    model.phase("only", rates={"x": 1.0 + 0 * model.state("x")})
    assert simulate(model, until=2.0).final["x"] == approx(2)
    twin = model.copy()
    twin.event("half", twin["x"] - 1, then="stop")
    model.event("most", model["x"] - 1.5, then="stop")
    assert [simulate(m, until=2.0).end_time for m in (twin, model)] == approx([1.0, 1.5])
