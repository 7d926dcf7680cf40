"""Expressions behave like arrays; models refuse misuse, cannot be spoilt, and can be copied."""

import copy
import doctest
import inspect
import math
import operator
import pickle
import pickletools
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from phugoid import InputError, Model, ModelError, linearize, simulate
from phugoid import math as pm
from phugoid.errors import printable
from phugoid.math import names
from phugoid.model import declarations
from phugoid.model import model as model_module

VECTOR = np.array([0.3, -1.2, 2.0])
MATRIX = np.array([[2.0, 1, 0], [-1, 3, 0.5], [0, 4, -2]])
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


OF_ONE = "sin cos tan asin acos atan sinh cosh tanh exp log log10 sqrt floor ceil radians degrees"
ELEMENTWISE = [
    *((name, getattr(math, name), [0.3]) for name in OF_ONE.split()),
    ("absolute", abs, [-0.3]),
    ("sign", lambda x: x / abs(x), [-0.3]),
    ("atan2", math.atan2, [0.3, -2.0]),
    ("hypot", math.hypot, [0.3, -2.0]),
    ("minimum", min, [0.3, -2.0]),
    ("maximum", max, [0.3, -2.0]),
]


@pytest.mark.parametrize(("name", "plain", "arguments"), ELEMENTWISE)
def test_elementwise_functions_take_numbers_lists_and_expressions(name, plain, arguments):
    function = getattr(pm, name)
    expected = approx(plain(*arguments), rel=1e-14)
    assert function(*arguments) == expected
    assert list(function(*([x, x] for x in arguments))) == [expected] * 2
    assert float(function(*map(pm.as_expression, arguments)).sx) == expected
    assert function.__name__ == name
    assert len(inspect.signature(function).parameters) == len(arguments)
    assert pickle.loads(pickle.dumps(function)) is function


@pytest.mark.parametrize("module", [names, declarations, model_module])
def test_examples_that_the_reference_inherits_or_leaves_out(module):
    results = doctest.testmod(module)
    assert results.attempted > 0
    assert results.failed == 0


def test_control_characters_are_not_printed():
    assert printable("a\x00\t\r\x1b[2J\x7f\x9f\n\xa0°") == "a????[2J??\n\xa0°"


def test_derivatives_are_finite_at_rest():
    model = Model()
    v = model.state("v", [0.0, 0.0])
    k = model.state("k", 1.6)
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
        (lambda m, x: m.phase("p", rates={"x": 1, x: 2}), "given twice"),
        (lambda m, x: setattr(m, "coordinates", [2 * x]), "not a declared quantity"),
        (lambda m, x: setattr(m, "held", [Model().state("y")]), "'y' of another model"),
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


def parachute():
    """A model with every kind of declaration."""
    model = Model("parachute")
    mass = model.parameter("mass", 20.0, bounds=(1, 100))
    h = model.state("h", 10 * mass)
    v = model.state("v", [15.0, 0.0])
    brake = model.control("brake", 0.1, bounds=(0, 1))
    opened = model.mode("opened")
    wind = model.table("wind", [0, 50, 120, 200], [2.0, 6.0, 5.0, 9.0], interpolation="smooth")
    area = model.table("area", [[0, 1], [0, 1, 3]], [[0.1, 4, 9], [0.2, 5, 12]])
    air = v - [wind(h), 0]
    drag = 0.6 * area(brake, model.time - opened) * pm.norm(air) * air
    model.output("load", pm.norm(drag) / mass)
    fall = model.phase("fall", rates={h: v[1], v: [0, -9.81]})
    fall.event("open", h - 150, reset={opened: model.time}, then="descent")
    model.phase("descent", rates={h: v[1], v: [0, -9.81] - drag / mass})
    model.event("ground", h, direction="falling", then="stop")
    model.coordinates = [h, v[1]]
    model.held = [v[0]]
    return model


def pickled(thing):
    return pickle.loads(pickle.dumps(thing))


def pickled_by_newest_protocol(thing):
    return pickle.loads(pickle.dumps(thing, pickle.HIGHEST_PROTOCOL))


COPIERS = [pickled, pickled_by_newest_protocol, copy.copy, copy.deepcopy]
each_copier = pytest.mark.parametrize("copier", COPIERS)
itself_and_each_copy = pytest.mark.parametrize("copier", [lambda x: x, *COPIERS])


def history(model, **options):
    run = simulate(model, until=100.0, method="dopri5", **options)
    assert [event.name for event in run.events] == ["open", "ground"]
    return np.column_stack([run.times, run["h"], run["v"], run["load"], run["brake"]])


class TestReadOnly:
    @itself_and_each_copy
    def test_arrays(self, copier):
        model = copier(parachute())
        equations = copier(model.equations())
        quantities = [copier(quantity) for quantity in model.quantities.values()]
        groups = [copier(equations.inputs), equations.states, equations.outputs]
        table = copier(model.tables["area"])
        arrays = [table.values, table.data, table.window, table.axes[0].points, table.axes[1].cells]
        arrays += [array for x in quantities for array in (x.value, x.low, x.high)]
        arrays += [array for x in groups for array in (x.declared, x.low, x.high)]
        for array in arrays:
            with pytest.raises(ValueError, match="read-only"):
                array[...] = 0

    @itself_and_each_copy
    def test_mappings(self, copier):
        model = copier(parachute())
        equations = copier(model.equations())
        mappings = [model.quantities, model.phases, model.tables, model.phases["fall"].rates]
        mappings += [model.events[0].reset, equations.rates, equations.tables]
        for mapping in mappings:
            key = next(iter(mapping))
            with pytest.raises(ModelError, match="read-only"):
                mapping[key] = 0
            with pytest.raises(ModelError, match="read-only"):
                del mapping[key]

    @itself_and_each_copy
    def test_lists(self, copier):
        equations = parachute().equations()
        labels = copier(equations.states.labels)
        for change in (labels.sort, labels.pop, lambda: operator.iadd(labels, ["x"])):
            with pytest.raises(ModelError, match="read-only"):
                change()
        assert labels + ["x"] == ["h", "v[0]", "v[1]", "x"]  # noqa: RUF005
        positions = copier(equations.variable_positions)
        with pytest.raises(ModelError, match="read-only"):
            positions[0] = 1
        assert list(np.array(equations.inputs.labels)[positions]) == equations.variables.labels
        assert str(equations.inputs.sx[positions]) == str(equations.variables.sx)

    @itself_and_each_copy
    def test_attributes(self, copier):
        model = copier(parachute())
        attributes = [
            (model, "time"),
            (model, "events"),
            (model.phases["fall"], "name"),
            (model.phases["fall"], "rates"),
            (model.quantities["mass"], "value"),
            (model.events[0], "then"),
            (model.tables["wind"], "values"),
            (model.tables["wind"].axes[0], "outside"),
            (model.equations(), "rates"),
            (model.equations(), "inputs"),
            (model.equations().states, "declared"),
        ]
        for owner, name in attributes:
            with pytest.raises(AttributeError):
                setattr(owner, name, None)
            with pytest.raises(AttributeError):
                delattr(owner, name)
        with pytest.raises(AttributeError, match=r"parameters=\{name: values\}"):
            model.tables["wind"].values = [1, 2, 3, 4]

    def test_what_the_user_gave_stays_the_users(self):
        model = Model()
        given = np.array([1.0, 2.0])
        reset = {model.state("x", given, bounds=(given, given)): [0, 0]}
        model.event("e", model.time - 1, reset=reset)
        table = model.table("t", given, given)
        model.redeclare(replace(model.quantities["x"], value=given))
        given[:] = 5
        reset.clear()
        x = model.quantities["x"]
        for kept in (x.value, x.low, x.high, table.values, table.axes[0].points):
            assert list(kept) == [1, 2]
        assert list(model.events[0].reset) == ["x"]

    def test_a_new_name_takes_effect(self):
        model = parachute()
        assert model.equations().name == "parachute"
        model.name = "canopy"
        assert model.equations().name == "canopy"

    def test_coordinates_and_held_take_effect(self):
        model = Model()
        x = model.state("x", 1.0)
        y = model.state("y", 1.0)
        model.phase("only", rates={x: -x + 2 * y, y: -5 * y + model.control("u")})
        assert linearize(model).state_labels == ["x", "y"]
        model.coordinates = x
        model.held = "y"
        assert model.coordinates == ("x",)
        assert linearize(model).A.item() == approx(-1)
        model.held = [x - y]
        assert linearize(model).A.item() == approx(1)


def test_symbols_stand_for_names():
    model = parachute()
    v = model["v"]
    states = model.equations().states
    assert model.coordinates == ("h", "v[1]")
    assert model[v] is v
    assert model.quantities[v] is model.quantities.get(v) is states[v].quantity
    assert v in model.phases["fall"].rates
    assert model["mass"] not in states
    assert model["opened"] in model.events[0].reset
    assert states.pick(v[np.int64(1)], states.pack({v[-1]: 7.0})) == 7
    with pytest.raises(InputError, match=r"'v' needs an array of shape \(samples, 2\)"):
        states.checked(v, [1, 2], many=True)


class TestCopies:
    @each_copier
    def test_a_copy_runs_the_same_to_the_bit(self, copier):
        model = parachute()
        expected = history(model)
        twin = copier(model)
        np.testing.assert_array_equal(history(twin), expected)
        assert (twin.name, twin.coordinates, len(twin.held)) == ("parachute", ("h", "v[1]"), 1)

    @pytest.mark.parametrize("copier", [pickled, copy.deepcopy])
    def test_a_control_law_travels_with_its_model(self, copier):
        model = parachute()
        law = pm.clip(0.1 * model.tables["wind"](model["h"] + 10) - 0.01 * model["v"][0], 0, 1)
        expected = history(model, controls={"brake": law})
        assert np.ptp(expected[:, -1]) > 0.1
        twin, its_law = copier((model, law))
        np.testing.assert_array_equal(history(twin, controls={"brake": its_law}), expected)

    def test_a_loaded_model_refuses_the_symbols_of_the_original(self):
        model = parachute()
        with pytest.raises(ModelError, match="'h' of another model"):
            pickled(model).output("twice", 2 * model["h"])

    @pytest.mark.parametrize("copier", [*COPIERS, Model.copy])
    @pytest.mark.parametrize("change_the_copy", [True, False])
    def test_a_copy_is_independent(self, copier, change_the_copy):
        model = parachute()
        model.equations()
        changed = copier(model)
        kept = model
        if not change_the_copy:
            changed, kept = kept, changed
        before = kept.equations()
        changed.phases["fall"].set_rates({changed.state("s"): changed.tables["wind"](changed["s"])})
        changed.phases["fall"].event("far", changed["s"] - 1)
        changed.phase("rest", rates={})
        changed.table("other", [0, 1], [0, 1])
        changed.redeclare(replace(changed.quantities["mass"], value=30.0))
        changed.coordinates = ()
        assert changed.equations().states.labels == ["h", "v[0]", "v[1]", "s"]
        assert [event.name for event in changed.equations().events] == ["open", "ground", "far"]
        assert kept.equations() is before
        assert repr(kept) == repr(parachute())
        assert list(kept.phases["fall"].rates) == ["h", "v"]
        assert (len(kept.events), len(kept.tables), len(kept.coordinates)) == (2, 2, 2)
        assert kept.quantities["mass"].value == 20

    def test_a_shallow_copy_keeps_a_subclass_apart_too(self):
        class Limited(Model):
            def __init__(self):
                super().__init__("limited")
                self.limits = {"speed": 30.0}

        model = Limited()
        twin = copy.copy(model)
        twin.limits["speed"] = 40.0
        assert type(twin) is Limited
        assert model.limits == {"speed": 30.0}

    def test_what_is_derived_is_not_pickled(self):
        model = parachute()
        history(model)
        model.equations().cache.fetch("test", 0, lambda: lambda: "cannot be pickled")
        words = {argument for _, argument, _ in pickletools.genops(pickle.dumps(model))}
        assert "Quantity" in words
        assert words.isdisjoint({"Equations", "Group"})
        assert pickled(model.equations()).cache.fetch("test", 0, lambda: "new") == "new"
