import copy
import itertools
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import make_interp_spline
from scipy.spatial.transform import Rotation

from phugoid import InputError, PhugoidWarning
from phugoid.attitude import (
    AttitudeStream,
    SampleError,
    find_gaps,
    integrate_function,
    integrate_increments,
    integrate_rates,
    steps,
)
from phugoid.attitude.integration import FUNCTION_METHODS, INCREMENT_METHODS, RATE_METHODS
from phugoid.attitude.loops import GAUSS_NODES
from phugoid.world.rotations import error_angle

EVERY_METHOD = [
    *(("rates", name) for name in RATE_METHODS),
    *(("increments", name) for name in INCREMENT_METHODS),
    *(("function", name) for name in FUNCTION_METHODS),
]


def quaternions(rotation):
    return rotation.as_quat(scalar_first=True)


def errors(motion, times, kind, **options):
    integrate, given = {
        "rates": (integrate_rates, motion.rates(times)),
        "increments": (integrate_increments, motion.increments(times)),
    }[kind]
    found = integrate(times, given, initial=motion.attitude(times[0]), **options)
    return error_angle(quaternions(found), motion.attitude(times))


@pytest.mark.parametrize("count", [1, 2, 3, 4, 5, 6, 7, 11])
@pytest.mark.parametrize(("kind", "method"), EVERY_METHOD)
def test_a_steady_turn_from_a_rolled_start(kind, method, count):
    times, rate = np.linspace(0, 0.1 * (count - 1), count), np.array([0, 0, np.pi / 2])
    integrate, given = {
        "rates": (integrate_rates, np.tile(rate, (count, 1))),
        "increments": (integrate_increments, np.tile(0.1 * rate, (count - 1, 1))),
        "function": (integrate_function, lambda t: np.tile(rate, (len(t), 1))),
    }[kind]
    start = Rotation.from_euler("x", 90, degrees=True)
    found = integrate(times, given, initial=start, method=method)
    assert (
        found.inv() * start * Rotation.from_rotvec(np.outer(times, rate))
    ).magnitude().max() < 1e-14
    if count == 11:
        assert_allclose(quaternions(found)[-1], [0.5, 0.5, -0.5, 0.5])


def test_a_millisecond_at_rest():
    found = integrate_rates([0, 0.001], np.zeros((2, 3)), initial=[0.6, 0.8, 0, 0])
    assert_allclose(quaternions(found), [[0.6, 0.8, 0, 0]] * 2, rtol=1e-15)


@pytest.mark.parametrize("count", [6, 7, 40, 5000])
@pytest.mark.parametrize(("order", "slope"), [(4, False), (4, True), (6, False), (6, True)])
def test_splines_are_those_of_scipy(count, order, slope):
    rng = np.random.default_rng(count)
    times, values = np.cumsum(rng.uniform(0.25, 2.5, count)), rng.normal(0, 0.1, (count, 3))
    found = steps.splined(
        times, np.diff(values, axis=0) if slope else values, order, 1, increments=slope
    )
    places = times[:-1] + np.outer(GAUSS_NODES[order], np.diff(times))
    rates = make_interp_spline(times, values, order - 1)(places, slope)
    assert_allclose(found, steps.magnus(np.diff(times), rates), atol=1e-11)


def test_uneven_stamps(cases, motion_of):
    k = np.arange(1201)
    times, motion = 0.01 * (k + 0.3 * np.sin(1.7 * k)), motion_of("uneven_max_error")
    for kind, methods in cases["uneven_max_error"]["expected"].items():
        for method, expected in methods.items():
            found = errors(motion, times, kind, method=method).max()
            assert found == pytest.approx(expected, rel=0.01), method
    assert errors(motion, times, "increments", method="previous").max() < 1e-5
    with pytest.raises(SampleError, match="needs even steps"):
        errors(motion, times, "increments", method="miller3")


@pytest.mark.parametrize("kind", ["rates", "increments"])
def test_coning_by_default_has_no_seams_between_chunks(motion_of, kind):
    found = errors(motion_of("law_coning"), 0.01 * np.arange(40_001), kind)
    assert found[:6001].max() < 1e-8
    assert found.max() < 1e-8 * 400 / 60
    assert abs(np.diff(found[100:-100])).max() < 1e-10


def test_the_spline_breaks_at_a_nearly_repeated_stamp(motion_of):
    motion, times = motion_of("near_duplicate_stamp"), 0.01 * np.arange(1201)
    rates, times[601] = motion.rates(times), 6.00001
    found = integrate_rates(times, rates, initial=motion.attitude(0))
    assert error_angle(quaternions(found)[-1], motion.attitude(12)) == pytest.approx(
        4.6e-4, rel=0.02
    )


def test_gaps_are_crossed_linearly_and_short_pieces_take_a_lower_order():
    rng = np.random.default_rng(2)
    edges = np.cumsum([0, 30, 5, 1, 3, 4, 6])
    times = 0.01 * (np.arange(49) + 20 * np.searchsorted(edges, np.arange(49), "right"))
    rates = rng.normal(0, 0.3, (49, 3))
    attitude = Rotation.identity()
    for first, end in itertools.pairwise(edges):
        method = "spline6" if end - first > 5 else "spline4" if end - first > 3 else "linear"
        for part, how in ((slice(first, end), method), (slice(end - 1, end + 1), "linear")):
            attitude = integrate_rates(times[part], rates[part], initial=attitude, method=how)[-1]
    assert (integrate_rates(times, rates)[-1].inv() * attitude).magnitude() < 1e-14
    assert [(gap.before, round(gap.length, 9)) for gap in find_gaps(times)] == [
        (edge - 1, 0.21) for edge in edges[1:-1]
    ]


@pytest.mark.parametrize("method", sorted(set(INCREMENT_METHODS) - {"plain"}))
def test_no_coning_correction_is_zero(motion_of, method):
    cone, times = motion_of("law_coning"), 0.01 * np.arange(602)
    plain = errors(cone, times, "increments", method="plain")[-1]
    assert errors(cone, times, "increments", method=method)[-1] < plain / 100


@pytest.mark.parametrize(
    ("kind", "method"), [("rates", "linear"), ("increments", "previous"), ("increments", "plain")]
)
def test_a_stream_gives_the_result_of_the_whole(kind, method):
    rng = np.random.default_rng(3)
    times, values = np.cumsum(rng.uniform(0.01, 0.02, 900)), rng.normal(0, 0.03, (900, 3))
    start = Rotation.from_rotvec([1, 2, 0.5])
    integrate = integrate_rates if kind == "rates" else integrate_increments
    whole = integrate(times, values, initial=start, method=method)
    stream = AttitudeStream(kind, initial=start, corrected=method == "plain")
    cuts = itertools.pairwise([0, 1, 2, 2, 3, 50, 51, 900])
    parts = [quaternions(stream.add(times[a:b], values[a:b])) for a, b in cuts]
    assert np.array_equal(np.vstack(parts), quaternions(whole))
    with pytest.raises(SampleError, match=r"Sample 0 .*repeats"):
        stream.add(times[-1:], values[-1:])


def test_signs_do_not_flip_over_many_turns_and_inputs_are_left_alone():
    times, increments = 0.01 * np.arange(2000), np.tile([0.05, 0.02, 0.0], (2000, 1))
    times.flags.writeable = increments.flags.writeable = False
    for method in INCREMENT_METHODS:
        q = quaternions(integrate_increments(times, increments, method=method))
        assert (q[1:] * q[:-1]).sum(axis=1).min() > 0.99


@pytest.mark.parametrize(
    ("times", "rate", "options", "message"),
    [
        ([0, 0.1, 0.1, 0.2], 0, {}, "Sample 2 .*repeats"),
        ([0, 0.1, 0.05, 0.2], 0, {}, "Sample 2 .*goes back by 0.05 s"),
        ([0, 0.1, 0.2, 9.2], 0, {}, "Sample 3 .*jumps by 9 s"),
        ([0, 0.1, np.nan, 0.3], 0, {}, "Sample 2 .*nan"),
        ([0, 0.1, 0.2, 0.3], np.inf, {}, "Sample 0 .*inf"),
        ([0, 0.1, 0.2], 0, {}, r"shape \(3, 3\), not \(4, 3\)"),
        (np.arange(4).astype("m8[ms]"), 0, {}, "in seconds"),
        ([0, 0.1, 0.2, 0.3], 0, {"method": "previous"}, "no method for this kind"),
        ([0, 0.1, 0.2, 0.3], 0, {"initial": [0, 0, 0, 0]}, "quaternion of length 1"),
    ],
)
def test_bad_samples_are_named(times, rate, options, message):
    with pytest.raises(InputError, match=message):
        integrate_rates(times, np.full((4, 3), rate), **options)


@pytest.mark.parametrize(("step", "rates"), [(0.001, [0, 0, 90]), (10, [0.1, 0.1, 0])])
def test_unlikely_units_are_flagged(step, rates):
    with pytest.warns(PhugoidWarning, match="units are probably wrong"):
        integrate_rates(step * np.arange(3), np.outer(rates, [1, 0, 0]))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copied_stream_goes_on_and_a_copied_error_keeps_its_sample(duplicate):
    stream = AttitudeStream()
    stream.add([0, 0.5], [[0, 0, 0.2]] * 2)
    assert duplicate(stream).add([1.0], [[0, 0, 0.2]]).magnitude() == pytest.approx([0.2])
    with pytest.raises(SampleError) as caught:
        stream.add([0.6, 0.6], np.zeros((2, 3)))
    assert (duplicate(caught.value).index, str(duplicate(caught.value))) == (1, str(caught.value))
