"""What happens at the edges of a table's cells, for many paces of the motion at once."""

import numpy as np
import pytest
from pytest import approx

from phugoid import Model, simulate, sweep
from phugoid.math import atan2, cos, jacobian, maximum, sign, sin, where

COUNT = 200
PACES = np.geomspace(0.3, 30, COUNT)
DIRECTIONS = ("falling", "rising", "either")


@pytest.fixture(
    params=[{}, {"rtol": 1e-4}, {"method": "rk4", "step": 0.01}], ids=["tight", "loose", "fixed"]
)
def paced(request):
    """Sweep from one angle, pace times time, to another."""

    def sweep_paces(model, first, last, samples=(), **options):
        times = {"pace": PACES, "start": first / PACES, "until": last / PACES}
        runs = sweep(model, times | dict(samples), until=1.0, **request.param, **options)
        assert not runs.failed.any()
        return runs

    return sweep_paces


def turning():
    model = Model()
    return model, model.parameter("pace", 1.0) * model.time


@pytest.mark.parametrize("ends", [(-1, 3), (3, -1)])
def test_a_curve_that_starts_and_ends_at_zero_rises_once_and_falls_once(paced, ends):
    model, angle = turning()
    thrust = model.table("thrust", [0, 0.7, 2], [0, 1e4, 0])(angle)
    model.state("impulse", 0.0)
    model.phase("burn", rates={"impulse": thrust})
    for direction in DIRECTIONS:
        model.event(direction, thrust, direction=direction)
    runs = paced(model, *ends)
    first, last = (0, 2) if ends[0] < ends[1] else (2, 0)
    for direction, expected in zip(DIRECTIONS, [last, first, last], strict=True):
        assert set(runs.event_count(direction)) == {1}
        assert runs.event_time(direction) * PACES == approx(expected, abs=1e-12)


def test_going_to_and_fro_over_flat_stretches_at_zero_makes_no_false_events(paced):
    model, angle = turning()
    heights = np.random.default_rng(0).choice([0.0, 1.0, 300.0], (COUNT, 7))
    heights[:, 3] = 1
    ground = model.table("ground", np.arange(-3, 4), heights[0])(2.5 * sin(angle))
    model.state("x", 0.0)
    model.phase("go", rates={})
    for direction in DIRECTIONS:
        model.event(direction, ground, direction=direction)
    # Zero at a single point is a touch, which may or may not count, so each zero gets a neighbour.
    heights[:, 1] = heights[:, 2]
    heights[:, 5] = heights[:, 4]
    heights[:, [0, 6]] = 7.0
    runs = paced(model, 0, 2 * np.pi, {"ground": heights})
    stretches = 2 * (heights[:, [2, 4]] == 0).sum(axis=1)
    for direction in DIRECTIONS:
        np.testing.assert_array_equal(runs.event_count(direction), stretches)


@pytest.mark.parametrize("sense", [1, -1])
def test_a_schedule_that_rests_on_a_threshold_is_not_past_it(paced, sense):
    model, angle = turning()
    level = model.table("level", [0, 1, 2, 3, 4], [0, 0.8, 0.8, 0, 0])(angle)
    fading = model.table("fading", [0, 1], [1, 0.3])(angle)
    gear = model.table("gear", [0, 0.3], [0, 1], interpolation="previous")
    cases = {
        "above": (where(level > 0.8, 1, 0), 0),
        "reached": (where(level >= 0.8, 1, 0), 1),
        "sign": (sign(level), 3),
        "geared": (gear(fading), 5),
        "clipped": (where(maximum(1 - angle, 0) >= 0, 1, 0), 5),
    }
    for name in cases:
        model.state(name, 0.0)
    model.phase("go", rates={name: rate for name, (rate, _) in cases.items()})
    runs = paced(model, *[0, 5][::sense])
    for name, (_, length) in cases.items():
        assert sense * runs.final[name] * PACES == approx(length, abs=1e-9), name


@pytest.mark.parametrize("sense", [1, -1])
def test_an_angle_that_wraps_sets_off_no_event_and_no_record(paced, sense):
    model, angle = turning()
    points = np.linspace(-np.pi, np.pi, 13)
    side = model.table("side", points, np.sin(points), outside="error")
    force = model.output("force", side(atan2(sin(angle), cos(angle))))
    model.state("x", 0.0)
    model.phase("go", rates={})
    model.event("never", force * force - 1.5)
    model.event("often", force - 0.7)
    runs = paced(model, 0, sense * 6 * np.pi, extremes=["force"])
    assert (set(runs.event_count("never")), set(runs.event_count("often"))) == ({0}, {6})
    assert runs.maximum("force").value == approx(1)
    assert runs.minimum("force").value == approx(-1)


def test_a_force_that_is_a_tables_slope_conserves_energy(paced):
    model = Model()
    x, v, pace = model.state("x", 0.0), model.state("v", 3.0), model.parameter("pace", 1.0)
    potential = model.table("potential", np.arange(-1, 7), [0, 0, 1, -1, 2, 0, 1, 0])(x)
    model.phase("go", rates={"x": pace * v, "v": -pace * jacobian(potential, x)})
    model.output("energy", v * v / 2 + potential)
    assert paced(model, 0, 3).final["energy"] == approx(4.5, abs=1e-9)


def test_random_terrain_is_crossed_and_summed_exactly(paced):
    model, angle = turning()
    heights = np.random.default_rng(1).uniform(-1, 1, (COUNT, 11))
    ground = model.output("height", model.table("ground", np.arange(11), heights[0])(angle))
    model.state("area", 0.0)
    model.phase("go", rates={"area": ground})
    model.event("shore", ground)
    runs = paced(model, 0, 10, {"ground": heights}, extremes=["height"])
    shores = np.count_nonzero(np.diff(np.sign(heights)), axis=1)
    np.testing.assert_array_equal(runs.event_count("shore"), shores)
    assert runs.final["area"] * PACES == approx(np.trapezoid(heights), abs=1e-9)
    assert runs.maximum("height").value == approx(heights.max(axis=1))


class TestStartsAndResets:
    @pytest.fixture
    def model(self):
        model = Model()
        table = model.table("curve", [0, 1, 2, 4], [0, 1, 5, 6], outside="error")
        x = model.state("x", 3 * model.parameter("p", 0.4))
        model.mode("second", table(model.mode("first", table(x))))
        model.phase("go", rates={"x": 1.0})
        model.event("far", x - 5, reset={"first": table(x)})
        return model

    def test_a_start_looks_up_earlier_starts(self, model):
        final = simulate(model, until=1.0).final
        assert [final["first"], final["second"]] == approx([1.8, 4.2])

    def test_they_may_not_leave_a_table_that_forbids_it(self, model):
        runs = sweep(model, {"p": [0.4, -1, 0.4], "until": [1, 1, 9]}, until=1.0, warn=False)
        assert list(runs.status) == ["completed", "outside_table", "outside_table"]
        assert runs.end_time == approx([1, 0, 3.8])
        assert "left table 'curve'" in runs.message(2)

    def test_a_start_that_is_given_needs_no_table(self, model):
        run = simulate(model, until=1.0, parameters={"p": -1}, initial={"first": 2.0})
        assert run.final["second"] == approx(5.0)
