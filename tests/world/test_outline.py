import numpy as np
import pytest
import shapely

from phugoid.world.outline import Outline

SHAPES = {
    "point": shapely.Point(3, 4),
    "line": shapely.LineString([(0, 0), (500, 0), (500, 0), (500, 30), (0, 30)]),
    "area with a hole": shapely.box(0, 0, 400, 300) - shapely.Point(200, 150).buffer(40),
    "winding line": shapely.LineString(np.random.default_rng(0).normal(0, 30, (300, 2)).cumsum(0)),
    "two areas": shapely.box(0, 0, 1, 1) | shapely.box(300, 200, 900, 210),
}


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_distances_are_those_of_geos(shape):
    east, north = np.random.default_rng(1).normal(200, 300, (2, 2000))
    edges = shape.boundary if shape.area else shape
    expected = shapely.distance(edges, shapely.points(east, north))
    assert Outline(shape).distance(east, north) == pytest.approx(expected, rel=1e-3)


def test_a_missing_point_has_no_distance():
    found = Outline(SHAPES["point"]).distance(np.array([np.nan, 0.0]), np.array([1.0, 0.0]))
    assert found == pytest.approx([np.nan, 5.0], nan_ok=True)
