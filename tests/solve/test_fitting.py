import copy
import pickle

import numpy as np
import pytest
from matplotlib import pyplot
from scipy.optimize import curve_fit
from scipy.signal import lfilter

from phugoid import InputError, Model, NoAnswerError
from phugoid.solve import fit
from phugoid.solve.intervals import error_bounds

TIMES = np.linspace(0, 6, 240)


@pytest.fixture(scope="module")
def fall():
    model = Model("fall")
    drag, mass = model.parameter("drag", 0.3, bounds=(0, None)), model.parameter("mass", 2.0)
    h, v = model.state("h", 120.0, unit="m"), model.state("v", 0.0, unit="m/s")
    model.parameter("colour", 1.0)
    model.phase("fall", {"h": v, "v": drag / mass * v * v - 9.81})
    model.event("ground", h, direction="falling", then="stop")
    return model


def exact(times, drag, top):
    rate = np.sqrt(9.81 * drag / 2)
    return top - 2 / drag * np.log(np.cosh(rate * times)), -9.81 / rate * np.tanh(rate * times)


def test_agrees_with_a_fit_of_the_closed_form(fall):
    heights = exact(TIMES, 0.08, 100)[0] + np.random.default_rng(1).normal(0, 0.5, len(TIMES))
    found = fit(fall, TIMES, {"h": heights}, free=["drag", "h"])
    best, covariance = curve_fit(lambda *x: exact(*x)[0], TIMES, heights, [0.1, 100], xtol=1e-13)
    assert list(found.free.values()) == pytest.approx(best, rel=1e-7)
    usual = 2 * 1.97 * covariance[0, 0] ** 0.5
    assert 0.85 * usual < np.ptp(found.intervals["drag"]) < 2 * usual
    assert found.rms["h"] == pytest.approx(0.5, rel=0.15)
    assert found.plot() is pyplot.gcf()
    assert len(pyplot.gcf().axes) == 2
    pyplot.close()
    assert "95 % intervals" in repr(found)


def test_data_past_a_stop_with_gaps_and_out_of_order(fall):
    times = np.random.default_rng(2).permutation(TIMES)
    heights = np.maximum(exact(times, 0.08, 50)[0], 0)
    heights[::7] = np.nan
    found = fit(fall, times, {"h": heights}, free=["drag", "h"])
    assert found.free == pytest.approx({"drag": 0.08, "h": 50}, rel=1e-7)


def test_series_are_weighed_by_their_own_noise(fall):
    rng, (h, v) = np.random.default_rng(3), exact(TIMES, 0.08, 100)
    observed = {"h": h + rng.normal(0, 5, len(h)), "v": v + rng.normal(0, 0.01, len(v))}
    found = fit(fall, TIMES, observed, free=["drag", "h"])
    told = fit(fall, TIMES, observed, free=["drag", "h"], noise={"h": 5, "v": 0.01})
    assert found["drag"] == pytest.approx(told["drag"], rel=1e-6)
    assert found.intervals["drag"][0] < 0.08 < found.intervals["drag"][1] < 0.0801


def test_a_bound_holds_and_is_named(fall):
    heights = exact(TIMES, 0.08, 100)[0]
    found = fit(fall, TIMES, {"h": heights}, free={"drag": (0.09, 1), "h": None})
    assert (found["drag"], found.at_limit) == (0.09, {"drag": "lower"})


def test_what_the_data_cannot_fix_is_refused(fall):
    observed = {"h": exact(TIMES, 0.08, 120)[0]}
    with pytest.raises(NoAnswerError, match="cannot tell 'drag' and 'mass' apart"):
        fit(fall, TIMES, observed, free=["drag", "mass"])
    with pytest.raises(NoAnswerError, match="do not depend on 'colour'"):
        fit(fall, TIMES, observed, free=["drag", "colour"])
    with pytest.raises(InputError, match="a number for each time"):
        fit(fall, TIMES[1:], observed, free="drag")
    with pytest.raises(InputError, match="none before the start"):
        fit(fall, TIMES - 1, observed, free="drag")


def remembering(rng, memory):
    keep = np.exp(-1 / memory)
    return lfilter([np.sqrt(1 - keep**2)], [1, -keep], rng.normal(size=5000))[-600:]


NOISES = {
    "white": lambda rng: rng.normal(size=600),
    "short memory": lambda rng: remembering(rng, 5),
    "long memory": lambda rng: remembering(rng, 100) + 0.3 * rng.normal(size=600),
    "random walk": lambda rng: 0.1 * rng.normal(size=600).cumsum() + rng.normal(size=600),
    "gusts": lambda rng: 0.03 * remembering(rng, 40).cumsum() + 0.4 * rng.normal(size=600),
}


@pytest.mark.parametrize("noise", NOISES)
def test_intervals_cover_the_truth(noise):
    """The usual formula covers under 50 % in all but the white case."""
    rng, times = np.random.default_rng(4), np.linspace(0, 60, 600)
    jacobian = np.column_stack([np.ones(600), times])
    influence, errors, halves = np.linalg.pinv(jacobian).T, [], []
    for _ in range(60):
        data = NOISES[noise](rng)
        errors.append(data @ influence)
        halves.append(
            error_bounds(times, data - jacobian @ errors[-1], jacobian, influence, 0.95)[0]
        )
    errors, halves = np.abs(errors)[:, 1], np.array(halves)[:, 1]
    assert np.mean(errors <= halves) >= 0.865  # three standard errors below 0.95
    assert np.median(halves) < 2.5 * 1.96 * np.sqrt(np.mean(errors**2))


def test_symbols_stand_for_names_and_the_estimates_make_a_table(fall):
    drag = fall["drag"]
    h = fall["h"]
    observed = {h: exact(TIMES, 0.08, 100)[0]}
    free = {drag: (0.09, 1), h: None}
    found = fit(fall, TIMES, observed, free=free, guess={h: 90}, noise={h: 0.5}, initial={h: 80})
    assert found[drag] == found.get("drag") == 0.09
    assert h in found
    assert "mass" not in found
    table = found.to_frame().set_index("quantity")
    assert table.loc["h"].tolist() == [found[h], *found.intervals["h"], ""]
    assert table.loc["drag", "at_limit"] == "lower"


def test_the_result_can_be_pickled_and_copied(fall):
    found = fit(fall, TIMES, {"h": exact(TIMES, 0.08, 100)[0]}, free=["drag", "h"])
    for twin in (pickle.loads(pickle.dumps(found)), copy.deepcopy(found)):
        assert twin["drag"] == pytest.approx(0.08)
        assert twin.run.at(3.0)["h"] == pytest.approx(exact(3.0, 0.08, 100)[0])
