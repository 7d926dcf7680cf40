"""Options and results of simulate and sweep, and the tables that they look up."""

import logging
import math

import numpy as np
import pytest
from pytest import approx
from scipy.interpolate import RegularGridInterpolator

from phugoid import InputError, Model, PhugoidWarning, SimulationError, simulate, sweep
from phugoid.math import jacobian, norm, sqrt, where


def cart():
    model = Model("cart")
    mass = model.parameter("mass", 2.0, unit="kg", bounds=(0.1, None))
    force = model.control("force", 4.0, bounds=(-10, 10))
    model.state("x", 0.0)
    v = model.state("v", 0.0)
    model.phase("roll", rates={"x": v, "v": force / mass})
    model.output("energy", mass * v * v / 2)
    return model


def drifting(levels=(0.0, 100.0, 300.0), winds=(1.0, 5.0, -2.0)):
    model = Model("drifting")
    position = model.state("position", [0.0, 300.0])
    wind = model.table("wind", levels, winds)
    velocity = model.state("velocity", [wind(model.parameter("top", 300.0)), 0.0])
    air = velocity - [wind(position[1]), 0]
    drag = model.parameter("drag", 0.4) * norm(air) * air
    fall = model.phase("fall", rates={"position": velocity, "velocity": [0, -10] - drag})
    fall.event("ground", position[1], direction="falling", then="stop")
    model.output("load", norm(drag))
    return model


@pytest.mark.parametrize(
    ("law", "speed"),
    [
        (lambda m: 6.0, 6.0),
        (lambda m: 2 * m.time, 2.0),
        (lambda m: 2 - 2 * m["v"], 1 - math.exp(-2)),
        (lambda m: where(m.time < 0.5, 8.0, 0.0), 2.0),
        (lambda m: ([0, 1, 2], [0, 4, 0]), 2.0),
        (lambda m: m.table("steps", [0, 1.5], [2, -2], interpolation="previous"), 1.0),
    ],
)
def test_controls(law, speed):
    model = cart()
    run = simulate(model, until=2.0, controls={"force": law(model)})
    assert run.final["v"] == approx(speed, abs=1e-7)
    assert run.final["energy"] == approx(speed**2, abs=1e-6)


def test_frame_and_dense_output():
    run = simulate(cart(), until=3.0, controls={"force": ([0, 3], [0, 6])})
    frame = run.to_frame([0.0, 1.0, 3.0])
    assert list(frame.columns) == ["time", "x", "v", "force", "energy", "phase"]
    assert frame["force"].tolist() == approx([0, 2, 6])
    assert frame["energy"].tolist() == approx([0, 0.25, 20.25])
    assert run.to_frame()["time"].iloc[[0, -1]].tolist() == [0, 3]
    with pytest.raises(InputError, match="covers t = 0 to 3"):
        run.at(3.1)


def test_run_of_no_length():
    run = simulate(cart(), until=0.0, initial={"v": 2.0})
    assert (run.final["energy"], run.at(0.0)["energy"], len(run.to_frame())) == (4, 4, 1)


def test_sweep_over_every_kind_of_input():
    rng = np.random.default_rng(0)
    mass, force, v, until = rng.uniform(1, 3, (4, 1000))
    runs = sweep(cart(), {"mass": mass, "force": force, "v": v, "until": until}, until=1.0)
    assert runs.final["x"] == approx(v * until + force / mass * until**2 / 2)
    assert runs.to_frame().shape == (1000, 6)


def test_results_do_not_depend_on_workers_or_neighbours():
    rng = np.random.default_rng(1)
    samples = {"drag": rng.uniform(0.01, 1, 700), "wind": rng.normal(0, 5, (700, 3))}
    model, options = drifting(), {"until": 500.0, "extremes": ["load"]}
    one, three = (sweep(model, samples, workers=workers, **options) for workers in (1, 3))
    backwards = sweep(model, {name: x[::-1] for name, x in samples.items()}, **options)
    assert one.to_frame().equals(three.to_frame())
    assert one.to_frame().equals(backwards.to_frame()[::-1].reset_index(drop=True))
    alone = simulate(model, until=500.0, parameters={name: x[123] for name, x in samples.items()})
    assert list(one.replay(123).final["position"]) == list(one.final["position"][123])
    for run in (alone, one.replay(123)):
        assert run.final["position"] == approx(one.final["position"][123], abs=1e-9)
        assert run.maximum("load").value == approx(one.maximum("load").value[123], rel=1e-7)
    assert alone["velocity"][0, 0] == samples["wind"][123, 2]


def test_new_numbers_compile_nothing(caplog):
    simulate(drifting(), until=500.0, method="dopri5")
    with caplog.at_level(logging.INFO, "phugoid"):
        other = drifting(np.linspace(-1, 400, 50), np.full(50, 3.0))
        run = simulate(other, until=500.0, method="dopri5", parameters={"drag": 0.2})
    assert not caplog.records
    assert run.final["position"][0] == approx(3 * run.end_time)


def test_failed_samples_are_counted():
    model = Model("root")
    model.phase("only", rates={"x": sqrt(model.parameter("p", 1.0)) + 0 * model.state("x")})
    with pytest.warns(PhugoidWarning, match="2 of 3 samples failed.*Sample 0.*'x'"):
        runs = sweep(model, {"p": [-1.0, 4.0, -2.0]}, until=1.0)
    assert list(runs.status) == ["non_finite_rate", "completed", "non_finite_rate"]


@pytest.mark.parametrize("outside", ["hold", "extrapolate"])
@pytest.mark.parametrize(
    ("interpolation", "scipys"), [("linear", "linear"), ("smooth", "cubic_legacy")]
)
def test_tables_agree_with_scipy_in_all_three_forms(interpolation, scipys, outside):
    rng = np.random.default_rng(2)
    axes = [np.cumsum(rng.uniform(0.2, 1, count)) for count in (4, 6, 5)]
    values = rng.normal(size=(4, 6, 5, 2))
    model = Model("lookup")
    table = model.table("f", axes, values, interpolation=interpolation, outside=outside)
    point = model.state("point", np.zeros(3))
    formula = model.output("f value", table(*point))
    model.phase("only", rates={})
    points = rng.uniform(-0.5, 4.5, (200, 3))
    numeric = table(*points.T)
    clipped = np.clip(points, [axis[0] for axis in axes], [axis[-1] for axis in axes])
    compared = np.all(points == clipped, axis=1) | (outside == "hold")
    expected = RegularGridInterpolator(axes, values, method=scipys)(clipped[compared])
    assert numeric[compared] == approx(expected, abs=1e-10)
    assert sweep(model, {"point": points}, until=0.0).final["f value"] == approx(numeric, abs=1e-10)
    closed = model.equations().function(formula, jacobian(formula, point))
    for at in points[:20]:
        value, slopes = (x.full().ravel() for x in closed(0, at, [], [], []))
        differences = [(table(*(at + d)) - table(*(at - d))) / 2e-6 for d in 1e-6 * np.eye(3)]
        assert value == approx(table(*at), abs=1e-10)
        assert slopes == approx(np.transpose(differences).ravel(), abs=1e-5)


def test_smooth_table_continues_along_its_tangent():
    grid = np.arange(5.0)
    table = Model().table("f", grid, grid**2, interpolation="smooth", outside="extrapolate")
    assert table([-2.0, 1.5, 6.0]) == approx([0.0, 2.25, 32.0])


def test_table_of_a_table():
    model = Model("nested")
    model.state("x", 0.0)
    inner, outer = (
        model.table("inner", [0, 1, 2], [0, 2, 0]),
        model.table("outer", [0, 1, 2], [0, 1, 1]),
    )
    model.phase("only", rates={"x": outer(inner(model.time))})
    assert simulate(model, until=2.0).final["x"] == approx(1.5, abs=1e-12)


def test_leaving_a_table():
    assert simulate(drifting(levels=(10.0, 100.0, 300.0)), until=500.0).outside_tables == {
        "wind": {"below"}
    }
    assert simulate(drifting(), until=500.0).outside_tables == {}
    model = cart()
    strict = model.table("strict", [0, 4], [4, 4], outside="error")
    with pytest.raises(SimulationError, match=r"left table 'strict'.*covers 0 to 4") as caught:
        simulate(model, until=5.0, controls={"force": strict(model["x"])})
    assert caught.value.run.end_time == approx(2.0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"parameters": {"mas": 1}}, "Did you mean 'mass'"),
        ({"parameters": {"mass": -1}}, "'mass' is -1; it must be within its bounds"),
        ({"parameters": {"mass": math.nan}}, "must be a number"),
        ({"parameters": {"mass": "2 kg"}}, "must be a number"),
        ({"parameters": {"mass": [1, 2]}}, "needs a single number"),
        ({"parameters": {"v": 1}}, "Set it with initial="),
        ({"controls": {"force": 11}}, "bounds"),
        ({"method": "dop835"}, "Did you mean 'dop853'"),
        ({"rtol": 0}, "rtol must be"),
        ({"step": -1}, "step must be"),
        ({"until": math.inf}, "until must be a finite number"),
        ({"tolerance": 1}, "no option named 'tolerance'"),
        ({"extremes": ["enrgy"]}, "Did you mean 'energy'"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        simulate(cart(), **({"until": 1.0} | options))


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        ({"mass": [1, 2], "v": [1]}, "arrays of one length"),
        ({}, "arrays of one length"),
        ({"mass": 1.0}, r"needs an array of shape \(samples,\)"),
        ({"energy": [1.0]}, "no parameter, state"),
    ],
)
def test_bad_samples(samples, message):
    with pytest.raises(InputError, match=message):
        sweep(cart(), samples, until=1.0)


def test_a_starting_formula_may_use_an_earlier_one():
    model = Model()
    doubled = model.mode("doubled", 2 * model.parameter("p", 1.0))
    model.state("x", doubled + 1)
    model.phase("rest", {})
    assert simulate(model, until=1.0).final["x"] == 3
    assert simulate(model, until=1.0, initial={"doubled": 7}).final["x"] == 8


def test_rounding_noise_in_a_tracked_value_is_not_resolved_without_end():
    model = Model()
    far = model.state("far", 1e3)
    model.output("root", 1e4 * sqrt(abs(far - 1e3)))  # magnifies each last place of the state
    model.phase("leaving", {"far": 1.0})
    run = simulate(model, start=100.0, until=101.0, rtol=1e-10, atol=1e-10, extremes=["root"])
    assert run.maximum("root").value == approx(1e4)


def test_height_as_distance_less_radius_is_not_resolved_below_its_rounding():
    model, radius = Model(), 6378137.0
    place = model.state("place", [0.0, 0.0])
    height = model.output("height", norm(place + np.array([0.0, radius])) - radius)
    model.phase("level", {"place": [1.0, 0.0]}).event("risen", height - 1e-4, then="stop")
    run = simulate(model, until=100.0, rtol=1e-12, atol=1e-12, extremes=["height"])
    assert run.end_time == approx(math.sqrt(2e-4 * radius), rel=1e-3)
    assert run.maximum("height").value == approx(1e-4, rel=1e-3)


@pytest.mark.parametrize("start", [0.5, 1.5])
def test_a_table_follows_a_curved_argument_from_outside_or_inside(start):
    model = Model()
    x, _ = model.state("x", start), model.state("area")
    peak = model.table("peak", [1, 4, 9], [0, 15, 0])
    model.phase("rising", {"x": 1.0, "area": 2 * x * peak(x * x)})
    run = simulate(model, until=4.0)
    assert run.final["area"] == pytest.approx(60 - 2.5 * max(start**2 - 1, 0) ** 2)


def test_output_that_is_noisy_throughout_still_has_a_peak():
    model = Model()
    x = model.state("x", 0.0)
    model.output("noisy", 2 * ((1e7 + np.sin(x)) - 1e7))  # good to nine places
    model.phase("only", {"x": 1.0})
    peak = simulate(model, until=3.0, rtol=1e-13, atol=1e-13).maximum("noisy")
    assert peak == (approx(2.0, abs=1e-6), approx(math.pi / 2, abs=1e-3))


def test_models_that_differ_only_in_an_events_phase_share_no_code():
    def stop_time(owner):
        model = Model()
        x = model.state("x", 0.0)
        phases = {name: model.phase(name, rates={"x": 1 + x}) for name in ("first", "second")}
        phases[owner].event("far", x - 1, then="stop")
        return simulate(model, until=3.0).end_time

    assert [stop_time("second"), stop_time("first")] == approx([3.0, math.log(2)])


def test_the_first_step_follows_the_motions_own_time_scale():
    model = Model()
    x, v, pace = model.state("x", 1.0), model.state("v", 0.5), model.parameter("pace", 1.0)
    model.phase("swing", rates={"x": pace * v, "v": -pace * x})
    for pace in (1e-6, 1.0, 1e6):
        run = simulate(model, until=40 / pace, parameters={"pace": pace})
        steps = np.diff(run.times)
        assert 0.05 < steps[0] / np.median(steps) < 1.5
        assert run.rejected_steps == 0


def test_rates_jump_at_a_tables_step_and_at_a_reset_into_another_cell():
    model = Model()
    x = model.state("x", 0.5)
    model.state("stepped", 0.0), model.state("sloped", 0.0)
    steps = model.table("steps", [0, 1, 2, 3], [1, 5, 2, 7], interpolation="previous")
    slopes = model.table("slopes", [0, 1, 2, 3, 4], [0, 4, 0, 8, 0])
    model.phase("go", rates={"x": 1.0, "stepped": steps(x), "sloped": slopes(x)})
    model.event("leap", x - 1.5, direction="rising", reset={"x": 3.5}, once=True)
    final = simulate(model, until=1.5).final
    assert [final["stepped"], final["sloped"]] == approx([0.5 + 2.5 + 3.5, 1.5 + 1.5 + 1.0])
