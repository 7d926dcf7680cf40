"""Population rasters, against projections and areas that are computed here, and real files."""

import pickle
import struct
import sys
import tracemalloc

import numpy as np
import pytest
import rasterio
import shapely
from files.maps import SITE, around, degrees, polar, utm, web_mercator, write
from numpy.testing import assert_allclose
from rasterio import CRS, Affine

from phugoid import InputError
from phugoid.files.population import read_population
from phugoid.world.geodesy import to_east_north, to_lat_lon

pytestmark = pytest.mark.filterwarnings("ignore:Use `@`")  # which older releases of affine lack

NUMBERED = np.arange(41.0 * 41).reshape(41, 41)
NEAR_SITE = around(8.5, 47.2, 0.001)
ASKED = {"unit": "per_km2", "origin_lat_lon_deg": SITE, "bounds_m": (-900, -900, 900, 900)}
ESRI = "ncols 2\nnrows 2\nxllcorner 8.48\nyllcorner 47.18\ncellsize 0.02\n1 2.5\n-9999 4\n"
QUADRANTS = ([-100, 100, -100, 100], [100, 100, -100, -100])
MAPS = [
    ("EPSG:32632", utm(32), (60.3, 11.9), 3000),
    ("EPSG:32660", utm(60), (52.0, -179.999), 3000),
    ("EPSG:3857", web_mercator, (-53.9, -70.7), 5000),
    ("EPSG:5041", polar, (86.0, 40.0), 4000),
    ("EPSG:4326", degrees, (-16.8, 179.99), 0.03),
    ("EPSG:4326", degrees, (69.7, 19.0), 0.06),
]


@pytest.fixture
def tif(tmp_path):
    def read(z=NUMBERED, transform=NEAR_SITE, asked=None, name="a.tif", **options):
        file = write(tmp_path / name, z, transform, **options)
        return read_population(file, **ASKED | (asked or {}))

    return read


@pytest.mark.parametrize(("crs", "project", "origin", "cell"), MAPS)
def test_a_point_takes_the_cell_that_holds_it(tif, crs, project, origin, cell):
    transform = around(*project(*origin), cell)
    asked = {"origin_lat_lon_deg": origin, "bounds_m": (-2e4, -4e4, 4e4, 3e4), "elevation_m": 2000}
    people, notes = tif(transform=transform, crs=crs, asked=asked)
    east, north = np.random.default_rng(0).uniform((-2e4, -4e4), (4e4, 3e4), (50_000, 2)).T
    columns, rows = ~transform * project(*to_lat_lon(east, north, origin, 2000))
    found = people.at(east, north).density * 1e6
    wrong = abs(found - NUMBERED[rows.astype(int), columns.astype(int)]) > 1e-6
    to_an_edge = np.minimum(abs(rows - rows.round()), abs(columns - columns.round()))
    assert (to_an_edge[wrong] * people.cell_m < 0.05).all()
    assert np.isfinite(found).all()
    assert notes == []


@pytest.mark.parametrize(("crs", "project", "origin", "cell"), MAPS)
def test_counts_are_divided_by_the_area_on_the_ground(tif, crs, project, origin, cell):
    """With one person in each cell, the density is the Jacobian of the way into the grid."""
    transform = around(*project(*origin), cell) * Affine.rotation(20, (20.5, 20.5))
    asked = {"unit": "per_cell", "origin_lat_lon_deg": origin, "bounds_m": (-9e3, -9e3, 9e3, 9e3)}
    people, _ = tif(np.ones((41, 41)), transform, asked, crs=crs)
    places = to_lat_lon(np.array([1, -1, 0, 0]), np.array([0, 0, 1, -1]), origin)
    cells = np.array(~transform * project(*places))
    cells_per_m2 = abs(np.linalg.det(cells[:, ::2] - cells[:, 1::2])) / 4
    assert people.at(0, 0).density == pytest.approx(cells_per_m2, rel=1e-4)
    assert people.cell_m == pytest.approx(cells_per_m2**-0.5, rel=1e-4)


def test_the_densest_cell_of_a_turned_grid(tif):
    rng = np.random.default_rng(1)
    transform = around(*utm(32)(*SITE), 100) * Affine.rotation(30, (20.5, 20.5))
    people, _ = tif(rng.exponential(100, (41, 41)), transform, crs="EPSG:32632")
    for ends in rng.uniform(-900, 900, (10, 2, 2)):
        along = people.at(*np.linspace(*ends, 20_000).T).density.max() * 1e6
        assert people.densest(shapely.LineString(ends)) == pytest.approx(along)
    assert np.isnan(people.densest(shapely.Point(0, 0).buffer(901)))
    assert np.isfinite(people.densest(shapely.box(*ASKED["bounds_m"]), over_m=200))


def test_scale_offset_and_no_data(tif):
    z = np.full((41, 41), 10, "uint16")
    z[20, 20] = 65535
    people, notes = tif(z, nodata=65535, scales=0.5, offsets=1)
    found = people.at([0, 200, 1000, np.nan], 0)
    assert_allclose(found.density, [0, 6e-6, np.nan, np.nan])
    assert found.no_data.tolist() == [True, False, False, False]
    assert people.densest(shapely.Point(0, 0)) == 0
    assert notes == []
    assert people != tif(z + 1)[0]


def test_a_doubtful_unit_is_noted_and_beyond_the_file_nothing_is_known(tif):
    people, notes = tif(name="che_ppp_2020.tif", asked={"bounds_m": (0, 0, 5000, 5000)})
    assert 'its name suggests "per_cell"' in notes[0]
    assert np.isnan(people.at(4000, 100).density)
    assert np.isnan(people.densest(shapely.box(0, 0, 4000, 100)))


def test_only_a_window_of_a_world_grid_is_read_also_at_the_date_line(tmp_path):
    size = {"width": 432_000, "height": 216_000, "count": 1, "dtype": "float32"}
    place = {"crs": "EPSG:4326", "transform": Affine(1 / 1200, 0, -180, 0, -1 / 1200, 90)}
    tiles = {"tiled": True, "blockxsize": 1024, "blockysize": 1024, "sparse_ok": True}
    file = tmp_path / "world.tif"
    with rasterio.open(file, "w", **size, **place, **tiles, compress="lzw") as raster:
        for value, column in ((7, 431_998), (9, 0)):
            window = ((107_999, 108_001), (column, column + 2))
            raster.write(np.full((2, 2), value, "float32"), 1, window=window)
    asked = ASKED | {"origin_lat_lon_deg": (0, 180)}
    tracemalloc.start()
    try:
        people, notes = read_population(file, **asked)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert_allclose(people.at([-300, -1, 1, 300], 0).density * 1e6, [0, 7, 9, 0])
    assert notes == []
    assert peak < 10e6
    with pytest.raises(InputError, match="the limit is 50000000"):
        read_population(file, **asked | {"bounds_m": (-4e5, -4e5, 4e5, 4e5)})


def test_a_grid_in_degrees_and_any_result_need_no_rasterio(tmp_path, tif, monkeypatch):
    projected, _ = tif(transform=around(*utm(32)(*SITE), 100), crs="EPSG:32632")
    stored = pickle.dumps(projected)
    prj = CRS.from_epsg(4326).to_wkt(version="WKT1_ESRI")
    monkeypatch.setitem(sys.modules, "rasterio", None)
    assert pickle.loads(stored) == projected
    assert pickle.loads(stored).at(0, 0).density == pytest.approx(NUMBERED[20, 20] / 1e6)

    (tmp_path / "a.asc").write_text(ESRI)
    stated, _ = read_population(tmp_path / "a.asc", **ASKED, crs="epsg:4326")
    assert_allclose(stated.at(*QUADRANTS).density * 1e6, [1, 2.5, 0, 4])
    with pytest.raises(InputError, match=r'Give crs.*"EPSG:4326" for degrees'):
        read_population(tmp_path / "a.asc", **ASKED)
    (tmp_path / "a.prj").write_text(prj)
    (tmp_path / "a.asc").write_text(ESRI.replace(".", ",").upper(), "utf-16", newline="\r\n")
    assert read_population(tmp_path / "a.asc", **ASKED)[0] == stated


def test_an_esri_grid_in_a_projection(tmp_path):
    x, y = utm(32)(*SITE)
    header = f"ncols 2\nnrows 2\nxllcorner {x - 1000}\nyllcorner {y - 1000}\ncellsize 1000\n"
    (tmp_path / "a.asc").write_text(header + "1 2\n3 -200\n")
    (tmp_path / "a.prj").write_text(CRS.from_epsg(32632).to_wkt(version="WKT1_ESRI"))
    people, _ = read_population(tmp_path / "a.asc", **ASKED | {"unit": "Per cell"})
    assert_allclose(people.at(*QUADRANTS).density * 1e6, np.array([1, 2, 3, 0]) * 0.9996**2, 1e-4)
    with pytest.raises(InputError, match="says that it is in"):
        read_population(tmp_path / "a.asc", **ASKED, crs="EPSG:4326")


WORLD = Affine(36.1e6 / 41, 0, -18.05e6, 0, -18e6 / 41, 9e6)
UNKNOWN_UNITS = 'LOCAL_CS["site",UNIT["unknown",1]]'


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"asked": {"unit": None}}, 'Give unit = "per_cell"'),
        ({"asked": {"unit": "per_hectare"}}, "per_km2"),
        ({"asked": {"origin_lat_lon_deg": None}}, "Give origin_lat_lon_deg"),
        ({"asked": {"origin_lat_lon_deg": (8.5, 47.2)}}, "no part.*lies around 47.2000, 8.5000"),
        ({"asked": {"origin_lat_lon_deg": (108.5, 47.2)}}, "latitude first"),
        ({"asked": {"bounds_m": (0, 0, -5, 5)}}, "west, south, east and north"),
        ({"asked": {"bounds_m": 500}}, "west, south, east and north"),
        ({"asked": {"crs": "EPSG:32632"}}, "says that it is in 'WGS 84'"),
        ({"crs": None}, "which coordinate system"),
        ({"crs": UNKNOWN_UNITS}, "which coordinate system"),
        ({"transform": around(5e5, 5e6, 30)}, "nowhere on the Earth"),
        ({"z": NUMBERED - 1000}, "cell of -.* people"),
        ({"z": NUMBERED + np.inf}, "no crowd"),
        ({"z": NUMBERED * 1000, "asked": {"unit": "per_cell"}}, "no crowd reaches. Check unit"),
        (
            {"crs": "ESRI:54009", "transform": WORLD, "asked": {"origin_lat_lon_deg": (-17, 180)}},
            "At the date line use a file in degrees",
        ),
    ],
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_faults_are_named(tif, capfd, options, message):
    with pytest.raises(InputError, match=message):
        tif(**options)
    assert capfd.readouterr().err == ""


def test_a_projection_of_unknown_units_needs_crs(tmp_path):
    zone = "+proj=tmerc +lon_0=9 +k=0.9996 +x_0=500001 +datum=WGS84 +units=m"
    file = write(tmp_path / "a.tif", NUMBERED, around(*utm(32)(*SITE), 100), zone)
    metres, user_defined = (struct.pack("<4H", 3076, 0, 1, code) for code in (9001, 32767))
    file.write_bytes(file.read_bytes().replace(metres, user_defined))
    with pytest.raises(InputError, match="what unit its coordinates are in"):
        read_population(file, **ASKED)
    people, _ = read_population(file, **ASKED, crs="EPSG:32632")
    assert people.cell_m == pytest.approx(100, abs=0.1)


def test_other_files_are_refused(tmp_path):
    (tmp_path / "a.csv").write_text("lon,lat,people\n8.5,47.2,3\n")
    (tmp_path / "N47E008.hgt").write_bytes(bytes(2 * 1201**2))
    for name, message in (("a.csv", "is no GeoTIFF"), ("N47E008.hgt", "holds elevations")):
        with pytest.raises(InputError, match=message):
            read_population(tmp_path / name, **ASKED)


def test_cells_of_real_files(outside_data, reference):
    for name, case in reference("ground-risk")["population"]["cases"].items():
        origin = case["points"][0]["lat_lon_deg"]
        asked = {"unit": "per_cell", "origin_lat_lon_deg": origin}
        file = outside_data / "operation" / name
        people, _ = read_population(file, **asked, bounds_m=(-6e4, -6e4, 6e4, 6e4))
        found = [people.at(*to_east_north(*x["lat_lon_deg"], origin)) for x in case["points"]]
        expected = [x["density_per_km2"] / 1e6 for x in case["points"]]
        true_area = case.get("true_area_of_first_cell_m2")
        assert_allclose([x.density for x in found], expected, 0.007 if true_area else 1e-6)
        if true_area:
            assert found[0].density * true_area == pytest.approx(case["points"][0]["people"], 1e-5)
        assert np.isnan(people.cells.values).mean() == pytest.approx(case["no_data_share"])
        on_the_map = np.nansum(people.picture((-6e4, -6e4, 6e4, 6e4), 1200)) * 0.1**2
        assert on_the_map == pytest.approx(case["total_people"], rel=0.01)


def test_mean_density_under_scattered_landings(outside_data, reference):
    rng = np.random.default_rng(2)
    for case in reference("ground-risk")["exposure"]["cases"]:
        people, _ = read_population(
            outside_data / "operation" / case["file"],
            unit="per_cell",
            origin_lat_lon_deg=case["origin_lat_lon_deg"],
            bounds_m=(-5000, -2000, 5000, 2000),
        )
        east, north = rng.normal(case["mean_drift_m"], case["drift_sd_m"], (1_000_000, 2)).T
        east += np.linspace(*case["route_east_m"], len(east))
        mean = people.at(east, north).density.mean() * 1e6
        assert mean == pytest.approx(case["mean_density_at_landing_per_km2"], rel=0.01)
