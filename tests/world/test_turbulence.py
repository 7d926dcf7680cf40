"""The scales and the pattern of turbulence, against MIL-F-8785C and another program."""

import numpy as np
import pytest

from phugoid import Model
from phugoid.errors import InputError, ModelError
from phugoid.world.wind import Gust, MovingAir, TableWind, Turbulence, mean_under_gust
from phugoid.world.wind.waves import unit_field

KNOT = 1852 / 3600


@pytest.fixture(scope="module")
def cases(reference):
    return reference("canopy-dynamics")["cases"]


def test_scales_follow_the_standard(cases):
    given = dict(cases["turbulence_scales"]["inputs"])
    heights = given.pop("height_agl_m")
    scales = Turbulence(**given).scales(heights)._asdict()
    for key, expected in cases["turbulence_scales"]["expected"].items():
        assert scales[key] == pytest.approx(expected)


def test_the_strength_aloft_goes_with_the_wind_below_and_with_the_altitude():
    def sd(wind, altitude=7500, **keys):
        turbulence = Turbulence(wind_20ft_m_s=wind * KNOT, **keys)
        return turbulence.scales(700.0, altitude=altitude * 0.3048).sd_vertical_m_s / 0.3048

    found = [sd(wind) for wind in (0, 7.5, 15, 30, 37.5, 45, 60)]
    assert found == pytest.approx([0, 3.35, 6.7, 10.1, 16.85, 23.6, 23.6])
    assert sd(0, 15_000, aloft="moderate") == pytest.approx(8.0)


def test_waves_match_another_program(cases):
    case = cases["turbulence_modes"]
    waves = Turbulence().waves(np.array(case["inputs"]["uniforms"]))
    expected = case["expected"]
    columns = np.column_stack([expected[key] for key in ("wave_vectors", "amplitudes", "phases")])
    assert waves == pytest.approx(columns, abs=1e-8)
    assert unit_field(waves, np.array(case["inputs"]["at"])) == pytest.approx(expected["field"])


@pytest.mark.parametrize("spectrum", ["dryden", "von_karman"])
def test_the_pattern_has_the_spectrums_correlation(cases, spectrum):
    case = cases[f"correlation_{spectrum}"]
    maker = Turbulence(spectrum=spectrum).waves
    waves = maker(np.random.default_rng(1).random((20_000, 32, 5)))

    def field(east):
        return np.einsum(
            "sn,snc->sc", np.cos(east * waves[..., 0] + waves[..., 6]), waves[..., 3:6]
        )

    products = np.array([(field(0) * field(x)).mean(axis=0) for x in case["inputs"]["separations"]])
    assert products[:, 0] == pytest.approx(case["expected"]["along"], abs=0.035)
    assert products[:, 2] == pytest.approx(case["expected"]["across"], abs=0.035)
    assert maker.variance == pytest.approx(case["expected"]["along"][0])


@pytest.mark.parametrize(("fall", "modes"), [(150, 32), (3000, 32), (4000, 64), (20_000, 128)])
def test_a_long_fall_gets_more_waves(fall, modes):
    assert len(MovingAir(Model(), [0, 0, fall], turbulence=True, fall=fall).waves) == modes


def test_an_ensembles_gust_counts_from_its_members_speeds():
    opposite = [[[4, 0], [4, 0]], [[-4, 0], [-4, 0]]]
    calm = {"east_m_s": [0, 0], "north_m_s": [3, 3]}
    wind = TableWind(datum="agl", height_m=[0, 100], **calm, members=opposite, gust_m_s=9)
    assert mean_under_gust(wind, 0.0) == pytest.approx(5)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Turbulence(sd_m_s=1), "sd_m_s: needs length_m"),
        (lambda: Turbulence(sd_m_s=1, length_m=100, aloft="light"), "aloft: does not go with"),
        (lambda: Turbulence(modes=1000), "modes"),
        (lambda: Turbulence().scales(10.0), "Give wind_20ft_m_s"),
        (lambda: Gust(velocity_enu_m_s=[1, 0, 0], length_m=5), "either start_m"),
    ],
)
def test_bad_input_is_named(make, words):
    with pytest.raises(InputError, match=words):
        make()


def test_a_gust_that_waits_for_an_unknown_event_is_refused():
    gust = Gust(velocity_enu_m_s=[1, 0, 0], length_m=5, trigger={"event": "x"})
    with pytest.raises(ModelError, match="event_times"):
        MovingAir(Model(), [0, 0, 50], gusts=[gust]).rates([0, 0, -5])
