import copy
import json
import pickle
import tracemalloc

import numpy as np
import pymap3d
import pytest
from numpy.testing import assert_allclose

from phugoid.errors import InputError
from phugoid.files.terrain import read_terrain
from phugoid.schema import validated
from phugoid.world.ground import Ground, Terrain

ESRI = """ncols 3
nrows 2
xllcorner -150
yllcorner -100
cellsize 100
NODATA_value -1
40 50 60
10 20 30.5
"""
POINTS = [
    (-100, -50, 10),
    (0, -50, 20),
    (100, -50, 30.5),
    (-100, 50, 40),
    (0, 50, 50),
    (100, 50, 60),
]
ROWS = "".join(f"{x},{y},{z}\n" for x, y, z in POINTS[::-1])


@pytest.fixture
def read(tmp_path):
    def from_text(text, **options):
        (tmp_path / "ground.txt").write_text(text)
        return read_terrain(tmp_path / "ground.txt", **options)

    return from_text


@pytest.mark.parametrize(
    "text",
    [
        ESRI,
        ESRI.upper().replace(".", ",").replace("60\n", "60 "),
        ESRI.replace("xllcorner -150", "xllcenter -100").replace("cellsize", "dx 100\ndy"),
        "x,y,z\n" + ROWS,
        "East (m),North (m),Elevation (m)\n" + ROWS,
        ROWS.replace(",", " "),
    ],
)
def test_every_form_gives_the_same_ground(read, text):
    terrain, notes = read(text)
    assert (terrain.east_m, terrain.north_m, notes) == ([-100, 0, 100], [-50, 50], [])
    assert terrain.elevation_m.tolist() == [[10, 20, 30.5], [40, 50, 60]]


@pytest.mark.parametrize("origin", [(47.2, 8.5), (-70.0, -179.99), (60.0, 180.0)])
@pytest.mark.parametrize("form", ["esri", "csv"])
def test_a_plane_in_degrees_is_a_plane_in_metres(read, origin, form):
    steps = 0.004 * np.arange(-20, 21)
    latitude, longitude = np.meshgrid(origin[0] + steps, origin[1] + steps, indexing="ij")
    east, north, _ = pymap3d.geodetic2enu(latitude, longitude, 2000, *origin, 2000)
    z = 2000 + 0.1 * east - 0.05 * north
    if form == "esri":
        text = f"ncols 41\nnrows 41\nxllcenter {longitude.min()}\nyllcenter {latitude.min()}\n"
        text += "cellsize 0.004\n" + "\n".join(" ".join(map(str, row)) for row in z[::-1])
    else:
        rows = zip(latitude.flat, ((longitude + 180) % 360 - 180).flat, z.flat, strict=True)
        text = "lat,lon,elevation_m\n" + "\n".join(f"{a:.6f},{b:.6f},{c}" for a, b, c in rows)
    terrain, _ = read(text, origin_lat_lon_deg=origin, radius_m=2500)
    plane = 2000 + 0.1 * np.array(terrain.east_m) - 0.05 * np.array(terrain.north_m)[:, None]
    assert_allclose(np.array(terrain.elevation_m)[1:-1, 1:-1], plane[1:-1, 1:-1], atol=0.02)
    assert 2500 <= terrain.east_m[-1] < 3000


def test_small_holes_are_filled_and_large_ones_need_a_value(read):
    terrain, notes = read(ESRI.replace("40 50 60\n10", "-1 50 60\n50"))
    assert terrain.elevation_m[1][0] == 50
    assert "1 terrain cells" in notes[0]
    coast = ESRI[: ESRI.index("40")].replace("ncols 3", "ncols 5") + "7 -1 -1 -1 -1\n" * 2
    with pytest.raises(InputError, match="8 cells without data"):
        read(coast)
    assert read(coast, no_data_elevation_m=0)[0].elevation_m[0].tolist() == [7, 0, 0, 0, 0]
    assert read(ESRI, elevation_unit="ft")[0].elevation_m[1][1] == pytest.approx(15.24)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ESRI[:-6], "5 values.*cut off"),
        (ESRI.replace("ncols 3", "ncols 900000000"), "6 values"),
        (ESRI.replace("20", "x"), "line 8.*not a number"),
        (ESRI.replace("20", "12000"), "feet"),
        (ESRI.replace("cellsize 100\n", ""), "no usable cellsize"),
        (ESRI.replace("-100", "5200000"), "UTM"),
        ("lon,lat,z\n8,47,1\n9,47,1\n8,48,1\n9,48,1\n", "origin_lat_lon_deg"),
        ("8,47,1\n9,47,1\n8,48,1\n9,48,1\n", "metres or in degrees"),
        ("x,y,z\n1,2,3\n4,5,6\n7,8,9\n", "do not form a grid"),
        ("x,y,z\n" + ROWS + "0,50,51\n", "line 3.*second elevation"),
    ],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


HILL = {"east_m": [0.0, 100.0], "north_m": [50.0, 0.0], "elevation_m": [[30.0, 40.0], [10.0, 20.0]]}


def test_an_array_and_nested_lists_give_the_same_terrain():
    given = np.array([[30, 40], [10, 20]])
    terrain = Terrain(**HILL | {"elevation_m": given})
    given[0, 0] = 0
    assert terrain == Terrain(**HILL) == Terrain(**HILL | {"elevation_m": [["30 m", 40], (10, 20)]})
    assert terrain != terrain.changed(elevation_m=given)
    assert Ground(terrain=terrain) == validated(Ground, {"terrain": HILL})
    assert terrain.model_dump(exclude_none=True) == HILL
    assert json.loads(terrain.model_dump_json(exclude_none=True)) == HILL
    with pytest.raises(ValueError, match="read-only"):
        terrain.elevation_m[0, 0] = 0


def test_a_terrain_that_was_used_can_be_pickled_and_copied():
    terrain = Terrain(**HILL)
    unused = pickle.dumps(terrain)
    assert terrain.table()(50.0, 0.0) == 15
    assert len(pickle.dumps(terrain)) == len(unused)
    for twin in (pickle.loads(pickle.dumps(terrain)), copy.deepcopy(terrain)):
        assert twin == terrain
        assert twin.table()(50.0, 50.0) == 35


@pytest.mark.parametrize(
    ("elevation", "message"),
    [
        (np.array([[1, 2], [3, 9001]]), r"elevation_m\[1\]\[1\]: must be .* 9000"),
        (np.array([[1, np.nan], [3, 4]]), r"elevation_m\[0\]\[1\]: must be a finite"),
        (np.ones((2, 2), bool), "not true or false"),
        (np.ones((3, 2)), "needs 2 rows"),
        (np.ones(4), "must be a list"),
        ([[1, 2], [3]], "differ in length"),
    ],
)
def test_faulty_elevations_are_named(elevation, message):
    with pytest.raises(InputError, match=message):
        validated(Terrain, HILL | {"elevation_m": elevation})


def test_a_grid_is_never_held_as_python_numbers(read):
    size = 500
    header = f"ncols {size}\nnrows {size}\nxllcorner -900\nyllcorner -900\ncellsize 10\n"
    text = header + ("1234.56 " * size + "\n") * size
    tracemalloc.start()
    try:
        read(text)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 32 * size**2  # a Python float in a list takes 32 bytes
