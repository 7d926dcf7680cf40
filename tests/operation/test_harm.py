"""The critical area and the chance of death."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from phugoid import InputError
from phugoid.operation.harm import Harm, critical_area, lethality


def test_critical_areas_of_the_reference(reference):
    for case in reference("ground-risk")["critical_area"]["cases"]:
        harm = Harm(**{key: case[key] for key in ("size_m", "restitution", "friction")})
        area = harm.area(case["mass_kg"], case["speed_m_s"], case["angle_deg"])
        assert area == pytest.approx(case["area_m2"], rel=1e-7)


def test_every_constant_is_an_input():
    """The slide starts at 10 m/s, is lethal down to 6 m/s, and slows by 4 m/s²: that is 8 m."""
    harm = Harm(
        size_m=0.8,
        small_size_m=0.5,
        person_height_m=2,
        person_radius_m=0.6,
        least_angle_deg=45,
        restitution=0.5,
        friction=0.4,
        slide_gravity_m_s2=10,
        lethal_slide_energy_J=180,
        obstacle_factor=0.6,
    )
    assert harm.area(10, 20 * np.sqrt(2), 10) == pytest.approx(0.6 * (2 * (2 + 8) + np.pi))
    curve = Harm(shelter=0.5, half_lethal_energy_J=900, threshold_energy_J=100)
    assert curve.chance_of_death(900) == pytest.approx(0.5)
    assert curve.chance_of_death(100) == pytest.approx(0.25)


def test_arrays_with_level_rising_vertical_and_failed_impacts():
    level, rising, flat, vertical, failed = critical_area(3, 20, 30, [0, -5, 1, 90, np.nan])
    assert level == rising == flat
    assert vertical == pytest.approx(np.pi * 1.8**2)
    assert np.isnan(failed)
    assert_allclose(critical_area([1, 1.4], 20, 30, 90), [np.pi * 0.8**2 / 2, np.pi])


@pytest.mark.filterwarnings("error")
def test_lethality_rises_with_energy_and_falls_with_shelter():
    energy = np.geomspace(35, 1e9, 50)
    chances = np.array([lethality(energy, shelter) for shelter in (0.3, 0.6, 1)])
    assert (np.diff(chances, axis=1) > 0).all()
    assert (np.diff(chances, axis=0) < 0).all()
    assert_allclose(lethality([0, 30, 40], 1e-4), [0, 0, 1], atol=1e-12)
    assert Harm().chance_of_death(np.array([1.0, 1e5])).tolist() == [1, 1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Harm().area(1, 1, 45), "Add size_m"),
        (lambda: Harm(shelter=0), "shelter"),
        (lambda: Harm(threshold_energy_J=100), "Add shelter"),
        (lambda: critical_area(1, [1, 0], 1, 45), "positive size, mass"),
        (lambda: lethality(100, 2), "at most 1"),
    ],
)
def test_faults_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
