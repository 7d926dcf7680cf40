"""Dotted paths and the names of symbols, on documents and quantities drawn from fixed seeds."""

import copy
import math
import pickle
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pytest

from phugoid import InputError, Model, ModelError, paths, simulate
from phugoid.errors import UnknownNameError
from phugoid.math import by_name, name_of, names_of
from phugoid.paths import PathAccess, PathDict
from phugoid.solve import fit, trim
from phugoid.world.wind import TableWind

# Some begin as others do, and some look like positions. No two can be read as the same path.
KEYS = ["a", "ab", "a_m", "b.c", "b.d", "b.c2", "0", "12", "two words", "Δv", "x-y", "v[2]"]

each_seed = pytest.mark.parametrize("seed", range(25))


def draw_table(rng, depth):
    keys = rng.choice(KEYS, rng.integers(1, 5), replace=False).tolist()
    return {key: draw_value(rng, depth - 1) for key in keys}


def draw_value(rng, depth):
    """Return a number that occurs nowhere else, a table, a list, or a list of named tables."""
    kind = rng.choice(["number", "table", "list", "named"]) if depth else "number"
    if kind == "number":
        return rng.random()
    if kind == "table":
        return draw_table(rng, depth)
    if kind == "list":
        return [draw_value(rng, depth - 1) for _ in range(rng.integers(1, 4))]
    names = rng.choice(KEYS, rng.integers(1, 4)).tolist()  # a name may come twice
    return [{"name": name} | draw_table(rng, depth) for name in names]


def draw_document(seed):
    return draw_table(np.random.default_rng(seed), depth=4)


def routes(node, route=()):
    """Yield the keys and positions that lead to each number, and the number."""
    if isinstance(node, dict | list):
        for key, child in node.items() if isinstance(node, dict) else enumerate(node):
            yield from routes(child, (*route, key))
    elif isinstance(node, float):
        yield route, node


def path_of(route):
    return paths.join(*(key if isinstance(key, str) else f"[{key}]" for key in route))


@each_seed
def test_leaves_lists_each_value_once_under_a_path_that_finds_it(seed):
    document = draw_document(seed)
    leaves = list(paths.leaves(document))
    assert len(dict(leaves)) == len(leaves)
    assert [x for _, x in leaves if isinstance(x, float)] == [x for _, x in routes(document)]
    for path, value in leaves:
        assert paths.get(document, path) == value


@each_seed
def test_joined_keys_and_positions_find_each_value(seed):
    document = draw_document(seed)
    for route, value in routes(document):
        assert paths.get(document, path_of(route)) == value


@each_seed
def test_put_changes_one_value_and_remove_deletes_one(seed):
    document = draw_document(seed)
    numbers = dict(routes(document))
    for route, value in numbers.items():
        changed = copy.deepcopy(document)
        paths.put(changed, path_of(route), -1.0)
        assert dict(routes(changed)) == numbers | {route: -1.0}
        paths.remove(changed, path_of(route))
        assert [x for _, x in routes(changed)] == [x for x in numbers.values() if x != value]


@each_seed
def test_brackets_get_and_in_agree(seed):
    original = PathDict(draw_document(seed))
    for result in (original, pickle.loads(pickle.dumps(original)), copy.deepcopy(original)):
        for path, value in paths.leaves(original):
            assert path in result
            assert result[path] == result.get(path) == value
            for missing in (f"{path}.none", f"{path}[0]", f"none.{path}"):
                assert missing not in result
                assert result.get(missing, "default") == "default"
                with pytest.raises(UnknownNameError):
                    result[missing]
    assert original == draw_document(seed)


@each_seed
def test_any_text_is_found_or_refused_by_name(seed):
    rng = np.random.default_rng(seed)
    document = draw_document(seed)
    result = PathDict(document)
    pieces = [*KEYS, ".", ".", ".", "[", "]", "[0]", "[-1]", '"', "9" * 30]
    for _ in range(100):
        path = "".join(rng.choice(pieces, rng.integers(0, 5)))
        try:
            value = paths.get(document, path)
        except UnknownNameError:
            assert path not in result
        else:
            assert result[path] is value


def test_put_makes_missing_tables_but_no_list_entries():
    document = {"parts": [1.0]}
    paths.put(document, "wind.error.sd", 2.0)
    paths.put(document, 'scatter."wind.speed".sd', 3.0)
    assert document["wind"] == {"error": {"sd": 2.0}}
    assert document["scatter"] == {"wind.speed": {"sd": 3.0}}
    for path in ("parts[1]", "others[0]", "wind.error.sd.more", ""):
        with pytest.raises(InputError):
            paths.put(document, path, 0.0)


class Peak(NamedTuple):
    name: str
    value: float


@dataclass(frozen=True)
class Landing(PathAccess):
    velocity: list
    peaks: tuple[Peak, ...]
    details: PathDict
    _hidden: float = 0.0

    @property
    def sink_rate(self):
        return -self.velocity[2]

    @cached_property
    def speed(self):
        return np.linalg.norm(self.velocity)


def test_paths_go_through_records_lists_and_other_results():
    landing = Landing([3.0, 0, -4], (Peak("main", 9.0),), PathDict(a={"b": [1, 2]}))
    expected = {
        "velocity[2]": -4,
        "peaks.main.value": 9,
        "peaks[0].name": "main",
        "details.a.b[1]": 2,
        "sink_rate": 4,
        "speed": 5,
    }
    assert {path: landing.get(path) for path in expected} == expected
    assert not any(key in landing for key in ("_hidden", "velocity[3]", "peaks.reserve", 3, None))
    with pytest.raises(UnknownNameError, match="Did you mean 'sink_rate'"):
        landing["sinkrate"]
    with pytest.raises(UnknownNameError, match=r"In 'peaks\.mian'.* Did you mean 'main'"):
        landing["peaks.mian"]
    velocity = Model().state("velocity", [0.0] * 3)
    assert velocity in landing
    assert landing[velocity[-1]] == -4


@each_seed
def test_the_name_of_an_entry_finds_the_value_that_numpy_picks(seed):
    rng = np.random.default_rng(seed)
    values = rng.random(rng.integers(1, 4, size=rng.integers(0, 4)))
    model = Model()
    model.state("before", [0.0, 0.0])
    symbol = model.state("x", values)
    model.phase("only", rates={})
    states = model.equations().states
    for _ in range(10):
        index = tuple(rng.integers(-length, length) for length in values.shape)
        for key in (index, tuple(map(int, index))):
            name = name_of(symbol[key])
            assert name in model.quantities[symbol].labels
            assert states.pick(name, states.declared) == values[key]
            assert str(states.sx[states[name].start]) == str(symbol[key].sx)
    for twin in (pickle.loads(pickle.dumps(symbol)), copy.deepcopy(symbol)):
        assert name_of(twin[index]) == name


@each_seed
def test_names_and_symbols_mix_freely(seed):
    rng = np.random.default_rng(seed)
    model = Model()
    symbols = {f"p{k}": model.parameter(f"p{k}", 0.0) for k in range(3)}
    symbols |= {f"v[{k}]": entry for k, entry in enumerate(model.state("v", [0.0] * 3))}
    symbols["sum"] = model.output("sum", model["v"].sum())
    symbols["time"] = model.time
    names = rng.permutation(list(symbols)).tolist()
    mixed = [symbols[name] if rng.random() < 0.5 else name for name in names]
    assert names_of(mixed) == names_of(iter(mixed)) == names
    assert names_of(mixed[0]) == names[:1]
    named = by_name(dict(zip(mixed, range(len(mixed)), strict=True)))
    assert list(named.items()) == [(name, k) for k, name in enumerate(names)]
    with pytest.raises(ModelError, match="given twice"):
        by_name({names[0]: 1, symbols[names[0]]: 2})


def test_only_a_quantity_or_one_entry_has_a_name():
    velocity = Model().state("v", [0.0] * 3)
    assert names_of(velocity) == ["v"]
    assert by_name(None) == {}
    for nameless in (velocity[:2], velocity[[0]], 2 * velocity, velocity[0] + 1, 3, None):
        with pytest.raises(ModelError, match="not a declared quantity"):
            names_of(nameless)


def test_a_position_does_not_pick_a_sample_from_an_array():
    by_sample = PathDict(v=np.zeros((3, 2)))
    assert "v[2]" not in by_sample
    assert "v[0]" not in by_sample


class TestResults:
    @pytest.fixture
    def decay(self):
        model = Model("decay")
        rate = model.parameter("rate", 1.0)
        inflow = model.control("inflow", 0.0)
        x = model.state("x", 2.0)
        leak = model.table("leak", [0, 10], [0, 0])
        model.phase("only", {x: inflow - rate * x - leak(model.time)})
        return model

    def test_a_path_may_start_with_an_attribute(self, decay):
        run = simulate(decay, until=1.0)
        assert run["final.x"] == pytest.approx(2 / math.e)
        found = trim(decay, free=["inflow"], steady=["x"])
        assert found["free.inflow"] == found.free[decay["inflow"]] == pytest.approx(2)
        assert "free" not in found  # a mapping's keys are its quantities

    def test_what_a_fit_found_goes_by_symbol(self, decay):
        times = np.linspace(0, 2, 9)
        found = fit(decay, times, {"x": 2 * np.exp(-1.5 * times)}, free=["rate"])
        assert found["intervals.rate"] == found.intervals[decay["rate"]]
        assert found["intervals.rate[0]"] == pytest.approx(1.5, abs=1e-4)
        assert found.rms[decay["x"]] < 1e-6

    def test_a_table_stands_for_its_name(self, decay):
        leak = decay.tables["leak"]
        run = simulate(decay, until=1.0, parameters={leak: [1, 1], "rate": 0.0})
        assert run.final["x"] == pytest.approx(1)
        with pytest.raises(AttributeError, match="read-only"):
            leak.outside = "extrapolate"


def test_the_lists_of_a_description_are_read_only():
    wind = TableWind(height_m=[0, 100], speed_m_s=[2, 4], from_deg=[0, 0], datum="agl")
    for each in (wind, copy.deepcopy(wind), pickle.loads(pickle.dumps(wind))):
        with pytest.raises(InputError, match="read-only"):
            each.speed_m_s[0] = -50
    assert wind.changed(speed_m_s=[3, 4]).speed_m_s == [3, 4]
