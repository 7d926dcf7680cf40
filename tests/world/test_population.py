"""People in cells, against Shapely's own answer for each cell."""

import pickle

import numpy as np
import pytest
import shapely
from numpy.testing import assert_allclose

from phugoid import InputError
from phugoid.world.population import Population

TOWN = Population(east_m=[0, 100, 300], north_m=[0, 50, 100], density_per_km2=[[1, 2], [3, 4]])


def random_grid(rng):
    east, north = np.cumsum(rng.uniform(20, 100, (2, 13)), axis=1)
    density = rng.exponential(100, (12, 12))
    boxes = shapely.box(east[:-1], north[:-1, None], east[1:], north[1:, None])
    return Population(east_m=east, north_m=north, density_per_km2=density), density, boxes


@pytest.mark.filterwarnings("error")
def test_a_point_takes_its_cell_and_is_unknown_outside():
    found = TOWN.at([0, 99, 101, 300, 301, np.nan, np.inf], [0, 51, 49, 100, 50, 50, 50])
    assert_allclose(found.density * 1e6, [1, 3, 2, 4, np.nan, np.nan, np.nan])
    assert not found.no_data.any()
    assert_allclose(TOWN.picture((0, 0, 400, 100), (2, 2))[:, 0], [2, 4])
    assert TOWN.cell_m == pytest.approx(np.sqrt(100 * 50))
    assert np.isnan(TOWN.densest(shapely.box(10, 10, 301, 20)))
    assert pickle.loads(pickle.dumps(TOWN)) == TOWN == Population(**TOWN.model_dump())


def test_an_even_population():
    even = Population(density_per_km2=50)
    assert_allclose(even.at([1e5, np.nan], 0).density, [50e-6, np.nan])
    assert even.densest(shapely.box(0, 0, 1e5, 1e5), over_m=200) == 50
    assert even.cell_m is None
    assert_allclose(even.picture((0, 0, 1, 1), 3), np.full((3, 3), 50))


@pytest.mark.parametrize("seed", range(10))
def test_the_densest_cell_is_one_that_the_shape_touches(seed):
    rng = np.random.default_rng(seed)
    people, density, boxes = random_grid(rng)
    corners = rng.uniform(130, 500, (4, 2))
    line = shapely.LineString(corners)
    ring = shapely.Point(320, 320).buffer(200).exterior.buffer(1)
    for shape in (line, line.buffer(15), ring, shapely.MultiPoint(corners)):
        assert people.densest(shape) == density[shapely.intersects(shape, boxes)].max()


@pytest.mark.parametrize("seed", range(5))
def test_no_square_has_a_greater_mean(seed):
    people, density, boxes = random_grid(np.random.default_rng(seed))
    x, y = np.meshgrid(np.linspace(100, 200, 21), np.linspace(300, 400, 21))
    west, south, east, north = shapely.bounds(boxes.ravel()).T[:, :, None]
    width = (x.ravel() + 100).clip(west, east) - (x.ravel() - 100).clip(west, east)
    height = (y.ravel() + 100).clip(south, north) - (y.ravel() - 100).clip(south, north)
    sampled = (density.ravel() @ (width * height) / (width * height).sum(axis=0)).max()
    found = people.densest(shapely.box(100, 300, 200, 400), over_m=200)
    assert sampled * (1 - 1e-12) <= found <= sampled * 1.02


def test_a_mean_finds_a_village_wherever_it_lies_among_the_cells():
    density = np.zeros((6, 6))
    density[2:4, 2:4] = 1000
    edges = 100 * np.arange(7)
    people = Population(east_m=edges, north_m=edges, density_per_km2=density)
    area = shapely.box(10, 10, 590, 590)
    means = [people.densest(area, over_m=side) for side in (50, 200, 400)]
    assert means == pytest.approx([1000, 1000, 250])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "give density_per_km2"),
        ({"density_per_km2": -1}, "greater than or equal to 0"),
        ({"density_per_km2": [[1]]}, "east_m: a grid needs the edges"),
        ({"density_per_km2": 1, "east_m": [0, 1]}, "east_m: is for rows"),
        ({"density_per_km2": [[1]], "east_m": [0, 1], "north_m": [1, 0]}, "north_m: must rise"),
        ({"density_per_km2": [[1, 2]] * 2, "east_m": [0, 1], "north_m": [0, 1]}, "1 rows of 1"),
    ],
)
def test_faults_are_named(given, message):
    with pytest.raises(InputError, match=message):
        Population(**given)
