"""Volumes, and even points over their areas against Shapely's measures."""

import numpy as np
import pytest
import shapely
from scipy.stats import qmc

from phugoid.errors import InputError
from phugoid.operation import AreaSampler, Volume

TRIANGLE = [[0, 0], [300, 0], [300, 200]]


@pytest.mark.parametrize("seed", range(6))
def test_points_are_even_over_parts_and_holes(seed):
    rng = np.random.default_rng(seed)
    discs = shapely.buffer(shapely.points(rng.uniform(0, 100, (8, 2))), rng.uniform(5, 20, 8))
    shape = (shapely.union_all(discs) | shapely.box(150, 0, 170, 9)) - discs[0].buffer(-3)
    u, v = np.vstack([qmc.Sobol(2, rng=rng).random(2**13), [[0, 0], [0, 1], [1, 0], [1, 1]]]).T
    east, north = AreaSampler(shape).points(u, v)
    assert shapely.intersects_xy(shape.buffer(1e-8), east, north).all()
    for share, x in zip(u[:10], east, strict=False):
        assert (shape & shapely.box(-99, -99, x, 199)).area / shape.area == pytest.approx(share)
    window = shapely.Point(50, 50).buffer(35)
    inside = shapely.contains_xy(window, east, north).mean()
    assert inside == pytest.approx((shape & window).area / shape.area, abs=0.005)


def test_a_triangle_in_closed_form():
    u, v = np.random.default_rng(0).random((2, 3, 4))
    east, north = AreaSampler(shapely.Polygon(TRIANGLE)).points(u, v)
    assert east == pytest.approx(300 * np.sqrt(u))
    assert north == pytest.approx(200 * np.sqrt(u) * v)


def test_too_fine_an_outline_is_refused():
    angles = np.linspace(0, 2 * np.pi, 8000, endpoint=False) + 0.1
    star = np.resize([1, 100], 8000) * np.array([np.cos(angles), np.sin(angles)])
    with pytest.raises(InputError, match="Simplify"):
        AreaSampler(shapely.Polygon(star.T))


def test_the_origin_is_the_middle_also_across_the_date_line():
    polygons = [[[[179, 0], [179.5, 0], [179, 1]]], [[[-178, 2], [-179, 2], [-179, 3]]]]
    volume = Volume(polygons_lon_lat_deg=polygons, ceiling_agl_m=120)
    assert volume.origin_lat_lon_deg == [1.5, -179.5]
    assert Volume(east_north_m=TRIANGLE, ceiling_agl_m=120).origin_lat_lon_deg is None


def test_faulty_volumes():
    with pytest.raises(InputError, match="give one of"):
        Volume(ceiling_agl_m=120)
    with pytest.raises(InputError, match="floor_agl_m is above"):
        Volume(east_north_m=TRIANGLE, ceiling_agl_m=20, floor_agl_m=30)
