"""`integrate_log`, on a steady turn about y that a biased gyro has logged."""

import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import phugoid
from phugoid import InputError, examples
from phugoid.attitude import integrate_log
from phugoid.files.gyro import read_gyro_log

BIAS = np.array([0.01, -0.02, 0.03])


def log_of(kind="rates", *, rate=0.5, times=None, corrected=False):
    times = np.linspace(0, 1, 11) if times is None else np.array(times)
    values = np.tile(np.add(BIAS, [0, rate, 0]), (len(times), 1))
    if kind == "increments":
        values *= np.diff(times, prepend=-7.0)[:, None]  # the first row's step is not known
    return SimpleNamespace(file="log", times=times, values=values, kind=kind, corrected=corrected)


@pytest.mark.parametrize("kind", ["rates", "mean_rates", "increments"])
@pytest.mark.parametrize(("axes", "angles"), [("iso", [0.2, 0.5, 0]), ("gost", [0.7, 0, 0])])
def test_bias_start_and_axes(kind, axes, angles):
    track = integrate_log(log_of(kind), bias=BIAS, initial_angles=[0.2, 0, 0], axes=axes)
    assert_allclose(track.final_angles, angles, atol=1e-14)
    assert [track.net_turn, track.max_rate] == pytest.approx([0.5, 0.5])
    last = track.to_frame().iloc[-1]
    assert_allclose(last[["time", "yaw", "pitch", "roll", "rate_y"]], [1, *angles, 0.5], atol=1e-14)


@pytest.mark.parametrize("kind", ["rates", "increments"])
def test_a_still_interval_gives_the_bias(kind):
    track = integrate_log(log_of(kind, rate=0), still=(0, 0.5))
    assert_allclose(track.bias, BIAS)
    assert track.net_turn < 1e-15


def test_a_gap_is_listed_and_noted():
    track = integrate_log(log_of(times=[0, 0.1, 0.2, 0.3, 0.7, 0.8]))
    assert "has 1 gap. The longest lasts 0.4 s from t = 0.3 s" in track.notes[0]
    assert [gap.before for gap in track.gaps] == [3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "spline6"}, "already corrected"),
        ({"bias": BIAS, "still": (0, 1)}, "bias and still are both given"),
        ({"initial": [1, 0, 0, 0], "initial_angles": [0, 0, 0]}, "both given"),
        ({"bias": 0.1}, "bias must be 3 finite numbers"),
        ({"still": (5, 6)}, "fewer than two samples"),
        ({"initial": [1, 0, 0, 0], "axes": "ned"}, "no system of axes named 'ned'"),
    ],
)
def test_faulty_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        integrate_log(log_of("increments", corrected=True), **options)


def test_the_study_gives_the_same_and_both_can_be_pickled():
    scenario = examples.path("gyro-log")
    track = integrate_log(read_gyro_log(scenario.with_suffix(".csv")), still=(0, 2))
    track, result = pickle.loads(pickle.dumps((track, phugoid.run(scenario))))
    assert result["warnings"] == track.notes
    assert result["final_quaternion"] == track.quaternions[-1].tolist()
    assert pickle.loads(pickle.dumps(result.report)).headlines[0].label == "Net turn"
