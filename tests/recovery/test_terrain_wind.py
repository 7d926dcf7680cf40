"""Descents in a table of winds whose heights count from the ground right below."""

import pytest

from phugoid.errors import NoAnswerError
from phugoid.recovery import Descent
from phugoid.world.atmosphere import ConstantAtmosphere
from phugoid.world.wind import TableWind

pytestmark = pytest.mark.usefixtures("quick_compiling")

SHEAR = TableWind(datum="terrain", height_m=[10, 100], east_m_s=[4, 8], north_m_s=[0, 0])


def steady_sink(wind, north_m, height=90.0):
    """Sink at 5 m/s along a contour of a slope, which lies half of ``north_m`` above the origin."""
    return Descent(
        mass_kg=10,
        canopies=[],
        body_cds_m2=2 * 10 * 9.80665 / (1.225 * 5**2),
        atmosphere=ConstantAtmosphere(density_kg_m3=1.225),
        airspeed_m_s=5,
        climb_deg=-90,
        height_agl_m=height,
        north_m=north_m,
        ground_elevation_m=600,
        ground_slope=[0, 0.5],
        wind=wind,
    )


@pytest.mark.parametrize("north_m", [-1000, 1000])
def test_a_descent_on_a_hill_or_in_a_valley_is_that_at_the_origin(north_m):
    level = steady_sink(SHEAR.changed(datum="agl"), 0).fly()
    landing = steady_sink(SHEAR, north_m).fly()
    assert landing["touchdown.east_m"] == pytest.approx(level["touchdown.east_m"], abs=1e-4)
    assert landing.warnings == level.warnings


def test_the_drift_beyond_the_levels_is_measured_over_the_ground_below():
    with pytest.raises(NoAnswerError) as level:
        steady_sink(SHEAR.changed(datum="agl"), 0, height=200).fly()
    with pytest.raises(NoAnswerError) as valley:
        steady_sink(SHEAR, -1000, height=200).fly()
    assert "only up to 100 m above the ground" in str(valley.value)
    assert str(valley.value) == str(level.value).replace("the origin's ground", "the ground")
