import copy
import json
import math
import pickle

import numpy as np
import pytest
from pytest import approx

import phugoid
from phugoid import InputError, Model, NoAnswerError, examples, simulate, sweep
from phugoid.accuracy import compare_methods, runge_error
from phugoid.studies import load


def decay():
    """x = exp(-rate t), halved at t = 1, until it falls to 0.1."""
    model = Model("decay")
    x = model.state("x", 1.0)
    phase = model.phase("only", rates={"x": -model.parameter("rate", 1.0) * x})
    phase.event("halve", x - math.exp(-1), direction="falling", reset={"x": x / 2})
    phase.event("low", x - 0.1, direction="falling", then="stop")
    return model


DECAY = decay()


def test_a_run_is_repeated_with_its_own_inputs():
    run = sweep(DECAY, {"rate": [1.0, 0.5], "start": [0, 3]}, until=4.0).replay(1)
    again = run.again(method="euler", step=0.125)
    assert again.final["x"] == approx((1 - 0.5 / 8) ** 8, rel=1e-14)
    assert again.again(rtol=1e-12, atol=1e-12).final["x"] == approx(math.exp(-0.5), rel=1e-11)
    with pytest.raises(InputError, match="no option of integration named 'initial'"):
        run.again(initial={"x": 2.0})


@pytest.mark.parametrize("method", ["euler", "rk4"])
def test_runges_rule_gives_the_error(method):
    times, options = np.array([0.3, 0.9]), {"until": 9.0, "method": method, "step": 0.02}
    run = simulate(DECAY, **options)
    along = runge_error(DECAY, times=times, **options)
    assert along["x"] == approx(np.exp(-times) - run.at(times)["x"], rel=0.02)
    if method == "euler":
        assert runge_error(DECAY, **options)["time"] == approx(math.log(5) - run.end_time, rel=0.05)


def test_orders_and_largest_steps_across_a_reset():
    found = compare_methods(DECAY, ["euler", "rk4"], until=9.0, tolerance={"x": 1e-3})
    assert [found[name].measured_order for name in ("euler", "rk4")] == approx([1, 4], abs=0.3)
    # Euler's error is h t exp(-t) / 2, which peaks at t = 1.
    assert found["euler"].best.step == approx(2e-3 * math.e, rel=0.04)
    assert found.ranking[0].name == "rk4"
    assert "euler" in repr(found)
    assert len(found.plot().axes) == 2


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"tolerance": {"y": 1.0}}, "no quantity named 'y'"),
        ({"tolerance": -1.0}, "positive number"),
        ({"tolerance": 1e-17}, "too tight"),
        ({"methods": ["rk4", "rk4"]}, "name of its own"),
        ({"until": None}, "until="),
    ],
)
def test_faults_are_named(options, words):
    with pytest.raises(InputError, match=words):
        compare_methods(DECAY, **{"until": 9.0} | options)


def test_study_of_a_scenario_file(tmp_path):
    flight = load(examples.path("method-comparison")).scenario
    (tmp_path / "flight.json").write_text(flight.model_dump_json(exclude_none=True))
    study = {"study": "method-comparison", "scenario": "flight.json", "methods": ["Euler"]}
    (file := tmp_path / "study.json").write_text(json.dumps(study | {"tolerance": 0.01}))
    result = phugoid.run(file)
    assert result["methods.euler.measured_order"] == approx(1, abs=0.1)
    assert result["methods.euler.trials"][0]["status"] == "unstable_step"
    (tmp_path / "flight.json").unlink()
    with pytest.raises(NoAnswerError, match="No method meets"):
        phugoid.run(json.loads(result.to_json()), settings={"tolerance": 1e-7})
    with pytest.raises(InputError, match="scenario: must be one that flies"):
        phugoid.run(study | {"scenario": str(file)})


def test_symbols_paths_and_tables():
    x = DECAY["x"]
    found = compare_methods(DECAY, ["euler", "rk4"], until=9.0, tolerance={x: 1e-3})
    assert found.scales == {"x": 1e-3}
    assert found["rk4.best.step"] == found.get("rk4").best.step
    assert "euler.trials[0].error" in found
    assert "ab4" not in found
    table = found.to_frame()
    assert table[table.method == "rk4"].step.tolist() == [each.step for each in found["rk4"].trials]
    assert found["euler"].to_frame().error.tolist() == [x.error for x in found["euler"].trials]
    errors = runge_error(DECAY, until=0.5, method="euler", step=0.02)
    assert errors[x] == errors["x"] == approx(math.exp(-0.5) - 0.98**25, rel=0.02)


def test_the_result_of_the_study_can_be_pickled_and_copied():
    settings = {"methods": ["rk4"], "tolerance": 0.01, "tolerances": None}
    result = phugoid.run(examples.path("method-comparison"), settings=settings)
    for twin in (pickle.loads(pickle.dumps(result)), copy.deepcopy(result)):
        assert twin.details["comparison"]["rk4.best.step"] == result["methods.rk4.largest_step_s"]
        assert twin.report.lead.startswith("rk4 meets the tolerance")
