"""Terrain in a coordinate system, against projections and frames that are computed here."""

import gzip
import random
import sys
import tracemalloc
import zipfile

import numpy as np
import pymap3d
import pytest
import rasterio
import rasterio.shutil
from files.maps import SITE, A, around, degrees, polar, utm, web_mercator, write
from numpy.testing import assert_allclose
from rasterio import CRS, Affine
from scipy.interpolate import RegularGridInterpolator

from phugoid import InputError
from phugoid.files.terrain import read_terrain

pytestmark = pytest.mark.filterwarnings("ignore:Use `@`")  # which older releases of affine lack

SURVEY_FOOT = 1200 / 3937


def cells_under(terrain, origin, project, transform):
    """The columns and rows, counted from the first cell's centre, of the terrain's points."""
    east, north = np.meshgrid(terrain.east_m, terrain.north_m)
    height = float(terrain.table()(0.0, 0.0))
    latitude, longitude, _ = pymap3d.enu2geodetic(east, north, 0 * east, *origin, height)
    columns, rows = ~transform * project(latitude, longitude)
    return columns - 0.5, rows - 0.5


ROW, COLUMN = np.mgrid[:41, :41]
RAMP = 1000.0 + 7 * COLUMN - 3 * ROW
NEAR_SITE = around(8.5, 47.2, 0.001)


@pytest.fixture
def tif(tmp_path):
    def read(z=RAMP, transform=NEAR_SITE, asked=None, **options):
        file = write(tmp_path / "a?b#c!.tif", z, transform, **options)
        return read_terrain(file, **{"origin_lat_lon_deg": SITE} | (asked or {}))

    return read


@pytest.mark.parametrize(
    ("crs", "project", "origin", "cell"),
    [
        ("EPSG:32632", utm(32), (60.3, 11.9), 30),  # grid north is 2.5° from true north
        ("EPSG:32660", utm(60), (52.0, -179.999), 30),
        ("EPSG:3857", web_mercator, (-33.9, -70.7), 40),
        ("EPSG:5041", polar, (78.2, 140.0), 50),
        ("EPSG:4326", degrees, (-16.8, -179.999), 0.001),
    ],
)
def test_every_point_has_the_elevation_that_the_map_has_there(tif, crs, project, origin, cell):
    rng = random.Random(crs)
    for turn in (0, 0, rng.uniform(0, 360)):
        x, y = (value + cell * rng.uniform(-9, 9) for value in project(*origin))
        transform = Affine.rotation(turn, (x, y)) * around(x, y, cell)
        terrain, notes = tif(RAMP, transform, {"origin_lat_lon_deg": origin}, crs=crs)
        columns, rows = cells_under(terrain, origin, project, transform)
        assert max(abs(columns - 20).max(), abs(rows - 20).max()) <= 20.5  # all lie in the file
        expected = 1000 + 7 * columns.clip(0, 40) - 3 * rows.clip(0, 40)
        assert_allclose(terrain.elevation_m, expected, atol=0.02)
        assert terrain.covers(np.array([-2, 2]) * 30.0, np.array([2, -2]) * 30.0).all()
        assert terrain.elevation_m.size > (1300 if turn == 0 and project is not polar else 400)
        assert notes == []


@pytest.mark.parametrize(("west", "longitude"), [(-180, 179.9), (-180, -179.9), (0, -0.1)])
def test_a_map_of_the_world_has_no_edge(tif, west, longitude):
    centres = west + 0.25 + 0.5 * np.arange(720)
    z = np.tile(100 * ((centres - longitude + 180) % 360 - 180), (20, 1))
    asked = {"origin_lat_lon_deg": (0, longitude)}
    terrain, _ = tif(z, Affine(0.5, 0, west, 0, -0.5, 5), asked)
    east = np.array([-150e3, 0, 150e3])
    assert_allclose(terrain.table()(east, 0 * east), 100 * np.degrees(east / A), atol=0.1)


def test_what_a_file_says_of_its_numbers_is_applied(tif):
    plain = tif()[0].elevation_m
    assert plain[20, 20] == RAMP[20, 20]
    packed = ((RAMP - 500) * 4).astype("uint16")
    for z, options in [
        (packed, {"scales": 0.25, "offsets": 500}),
        (RAMP / 0.3048, {"units": "ft"}),
        (RAMP / 0.3048, {"tags": {"UNITS": "Feet"}}),
        (RAMP / 0.3048, {"asked": {"elevation_unit": "ft"}}),
        (RAMP / SURVEY_FOOT, {"crs": "EPSG:4326+6360", "asked": {"crs": "epsg:4326"}}),
        (RAMP, {"crs": "EPSG:4326+5773", "units": "meters", "asked": {"elevation_unit": "m"}}),
        (RAMP, {"tags": {"AREA_OR_POINT": "Point"}}),
        (RAMP, {"crs": None}),
        (RAMP[::-1], {"transform": NEAR_SITE * Affine(1, 0, 0, 0, -1, 41)}),
        (np.stack([RAMP, 0 * RAMP + 65535]).astype("uint16"), {"alpha": "yes"}),
    ]:
        assert_allclose(tif(z, **options)[0].elevation_m, plain, atol=1e-3)


def test_a_map_in_feet_must_say_what_its_elevations_are_in(tif):
    # The projection's false origin, in US survey feet.
    colorado = {"transform": around(3e6, 1e6, 100), "crs": "EPSG:2232"}
    asked = {"origin_lat_lon_deg": (37 + 5 / 6, -105.5)}
    with pytest.raises(InputError, match='Give elevation_unit = "ft" or "m"'):
        tif(**colorado, asked=asked)
    terrain, _ = tif(**colorado, asked=asked | {"elevation_unit": "ft"})
    assert float(terrain.table()(304.8, 0.0)) == pytest.approx(0.3048 * RAMP[20, 30], abs=0.1)


@pytest.mark.parametrize(("mark", "declared"), [(65535, 65535), (np.nan, None), (-32768, None)])
def test_only_holes_within_reach_count(tif, mark, declared):
    z = np.where(COLUMN > 30, mark, 50.0)
    z[20, 21] = mark
    with pytest.raises(InputError, match="411 cells without data"):
        tif(z, nodata=declared)
    terrain, notes = tif(z, nodata=declared, asked={"radius_m": 500})
    assert (terrain.elevation_m == 50).all()
    assert notes == ["1 terrain cells without data take the nearest elevation."]
    terrain, _ = tif(z, nodata=declared, asked={"no_data_elevation_m": 0})
    assert (terrain.elevation_m[:, -1] == 0).all()


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"asked": {"origin_lat_lon_deg": (8.5, 47.2)}}, "lies around 47.2000, 8.5000"),
        ({"asked": {"origin_lat_lon_deg": None}}, "Give origin_lat_lon_deg"),
        ({"crs": "EPSG:32601", "asked": {"origin_lat_lon_deg": (0, -87)}}, "does not cover"),
        ({"z": np.zeros((3, 41, 41), "uint8")}, "picture in colours"),
        ({"z": np.zeros((41, 41), "uint8")}, "such as a hillshade"),
        ({"z": np.zeros((2, 41, 41))}, "several values"),
        (
            {"z": RAMP[:1], "transform": Affine(0.001, 0, 8.48, 0, -0.001, 47.2005)},
            "fewer than 2 by 2",
        ),
        ({"z": RAMP * 10}, "If it is in feet"),
        ({"units": "K"}, "no known unit of length"),
        ({"units": "m", "asked": {"elevation_unit": "ft"}}, "1 m, and also of 0.3048 m"),
        ({"crs": "EPSG:4979"}, "above the ellipsoid"),
        ({"crs": None, "transform": None}, "does not say where"),
        ({"crs": None, "transform": around(5e5, 5e6, 30)}, "Give crs"),
        ({"asked": {"crs": "EPSG:32632"}}, "in 'WGS 84', not 'WGS 84 / UTM zone 32N'"),
        ({"asked": {"crs": "EPSG:5773"}}, "no known map projection"),
        ({"asked": {"crs": "EPSG:99999"}}, "no known map projection"),
        ({"asked": {"crs": "other.prj"}}, "Give its EPSG code"),
        ({"asked": {"coordinates": "metres"}}, "Leave out coordinates"),
        ({"tags": {"ns": "OVERVIEWS", "OVERVIEW_FILE": "other.tif"}}, "names another file"),
    ],
)
def test_faults_are_named(tif, capfd, options, message):
    with pytest.raises(InputError, match=message):
        tif(**options)
    assert capfd.readouterr().err == ""


def test_no_file_beside_a_geotiff_is_read_and_no_other_driver_is_used(tmp_path):
    file = write(tmp_path / "a.tif", RAMP, NEAR_SITE)
    plain = read_terrain(file, origin_lat_lon_deg=SITE)
    scale = '<PAMDataset><PAMRasterBand band="1"><Scale>2</Scale></PAMRasterBand></PAMDataset>'
    (tmp_path / "a.tif.aux.xml").write_text(scale)
    assert read_terrain(file, origin_lat_lon_deg=SITE) == plain
    for name in ("b.tif", "N47E008.hgt"):
        rasterio.shutil.copy(file, tmp_path / name, driver="VRT")
        with pytest.raises(InputError):
            read_terrain(tmp_path / name, origin_lat_lon_deg=SITE)


def test_only_a_window_of_a_huge_file_is_read(tmp_path):
    size = {"width": 100_001, "height": 100_001, "count": 1, "dtype": "int16"}
    place = {"crs": "EPSG:32632", "transform": around(*utm(32)(*SITE), 2, 100_001)}
    tiles = {"tiled": True, "blockxsize": 512, "blockysize": 512, "sparse_ok": True}
    with rasterio.open(tmp_path / "a.tif", "w", **size, **place, **tiles) as raster:
        raster.write(RAMP.astype("int16"), 1, window=((49_980, 50_021), (49_980, 50_021)))
    with pytest.raises(InputError, match="Give radius_m = 1900 or less"):
        read_terrain(tmp_path / "a.tif", origin_lat_lon_deg=SITE)
    with pytest.raises(InputError, match="the limit is 16000000"):
        read_terrain(tmp_path / "a.tif", origin_lat_lon_deg=SITE, bounds_m=(0, 0, 9000, 9000))
    tracemalloc.start()
    try:
        terrain, _ = read_terrain(tmp_path / "a.tif", origin_lat_lon_deg=SITE, radius_m=30)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert float(terrain.table()(0.0, 0.0)) == pytest.approx(RAMP[20, 20], abs=0.05)
    assert peak < 10e6


def test_bounds_keep_an_area_and_the_origin(tif):
    whole, _ = tif()
    for bounds, kept in [
        ((-300, -100, 1200, 700), (-300, -100, 1200, 700)),
        ((500, -900, 1200, -400), (0, -900, 1200, 0)),
    ]:
        part, notes = tif(asked={"bounds_m": bounds})
        ends = [part.east_m[0], part.north_m[0], part.east_m[-1], part.north_m[-1]]
        assert_allclose(ends, kept, atol=112)  # a cell
        assert notes == []
        places = np.meshgrid(part.east_m, part.north_m)
        assert_allclose(part.elevation_m, whole.table()(*places))
    assert not tif(asked={"bounds_m": (0, 0, 3000, 100)})[0].covers(3000.0, 100.0)
    with pytest.raises(InputError, match="Give one of them"):
        tif(asked={"bounds_m": (0, 0, 100, 100), "radius_m": 100})


def test_the_corners_of_a_long_route_over_a_text_grid_in_degrees(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "rasterio", None)
    (tmp_path / "a.asc").write_text(esri(8.5, 47.2, 0.04))
    asked = {"origin_lat_lon_deg": SITE, "bounds_m": (-35e3, -35e3, 35e3, 35e3)}
    terrain, _ = read_terrain(tmp_path / "a.asc", **asked)
    columns, rows = cells_under(terrain, SITE, degrees, around(8.5, 47.2, 0.04))
    assert_allclose(terrain.elevation_m, 1000 + 7 * columns - 3 * rows, atol=0.02)


def test_srtm_and_dted_tiles_have_their_edges_on_whole_degrees(tmp_path):
    row, column = np.mgrid[:1201, :1201]
    tile = (1500 + 2 * column - row).astype(">i2").tobytes()
    (tmp_path / "s34w071 (1).hgt").write_bytes(tile)
    (tmp_path / "S34W071.hgt.gz").write_bytes(gzip.compress(tile, 1))
    with zipfile.ZipFile(tmp_path / "download.zip", "w") as archive:
        for name in ("a/S34W071.SRTMGL3.hgt", "a/S34W071.num", "__MACOSX/._S34W071.hgt"):
            archive.writestr(name, tile)
    coarse = (1500 + 20 * column - 10 * row)[:121, :121].astype("int16")
    write(tmp_path / "a.tif", coarse, around(-70.5, -33.5, 1 / 120, 121))
    rasterio.shutil.copy(tmp_path / "a.tif", tmp_path / "a.dt0", driver="DTED")
    for name in ("s34w071 (1).hgt", "S34W071.hgt.gz", "download.zip", "a.dt0"):
        terrain, _ = read_terrain(tmp_path / name, origin_lat_lon_deg=(-33.9, -70.7), radius_m=200)
        assert float(terrain.table()(0.0, 0.0)) == pytest.approx(1500 + 2 * 360 - 1080, abs=1e-3)

    for name, content, message in [
        ("ground.hgt", tile, "only its name says where"),
        ("S34W071.hgt", tile[:-2], "cut off"),
        ("S34W071.hgt.gz", gzip.compress(tile[:9999])[:-20], "cut off"),
    ]:
        (tmp_path / name).write_bytes(content)
        with pytest.raises(InputError, match=message):
            read_terrain(tmp_path / name, origin_lat_lon_deg=(-33.9, -70.7))


def test_a_damaged_geotiff_gives_an_input_error_and_a_cut_one_no_other_ground(tmp_path, capfd):
    options = {"crs": "EPSG:32632", "scales": 0.5, "compress": "deflate"}
    file = write(tmp_path / "a.tif", RAMP.astype("int16"), around(*utm(32)(*SITE), 30), **options)
    whole = file.read_bytes()
    plain = read_terrain(file, origin_lat_lon_deg=SITE)
    rng = random.Random(0)
    for is_cut in (True, False) * 40:
        at = rng.randrange(len(whole))
        file.write_bytes(whole[:at] + (b"" if is_cut else rng.randbytes(1) + whole[at + 1 :]))
        try:
            found = read_terrain(file, origin_lat_lon_deg=SITE)
        except InputError:
            continue
        assert found == plain or not is_cut
    assert capfd.readouterr().err == ""


def esri(x, y, cell, z=RAMP):
    header = f"ncols 41\nnrows 41\nxllcenter {x - 20 * cell}\nyllcenter {y - 20 * cell}\n"
    return f"{header}cellsize {cell}\n" + "\n".join(" ".join(map(str, row)) for row in z)


def test_a_text_grid_in_a_projection_is_the_same_ground_as_its_geotiff(tif, tmp_path):
    x, y = utm(32)(*SITE)
    expected = tif(RAMP, around(x, y, 30), crs="EPSG:32632")[0].elevation_m
    points = zip((x + 30 * (COLUMN - 20)).flat, (y - 30 * (ROW - 20)).flat, RAMP.flat, strict=True)
    table = "easting,northing,z\n" + "".join(f"{a},{b},{c}\n" for a, b, c in points)
    wkt = CRS.from_epsg(32632).to_wkt(version="WKT1_ESRI")
    arcinfo = "Projection UTM\nZone 32\nDatum WGS84\nUnits METERS\nZunits FEET\nParameters\n"

    def read(text, prj, crs=None):
        (tmp_path / "a.asc").write_text(text)
        (tmp_path / "a.prj").write_text(prj)
        return read_terrain(tmp_path / "a.asc", origin_lat_lon_deg=SITE, crs=crs)[0].elevation_m

    for case in [
        (esri(x, y, 30), "", "EPSG:32632"),
        (table, "", "32632"),
        (esri(x, y, 30), wkt),
        (esri(x, y, 30), wkt, "EPSG:32632"),
        (esri(x, y, 30, RAMP / 0.3048), arcinfo),
    ]:
        assert_allclose(read(*case), expected, atol=2e-3)
    shifted = wkt[:-1] + ',EXTENSION["PROJ4","+proj=utm +zone=32 +nadgrids=other.gsb"]]'
    for prj, crs, message in [
        ("", None, "Give crs"),
        ("nonsense", None, "Give crs"),
        ("", "EPSG:32633", "does not cover"),
        (wkt, "EPSG:32633", "says that it is in"),
        (shifted, None, "names another file"),
    ]:
        with pytest.raises(InputError, match=message):
            read(esri(x, y, 30), prj, crs)


def test_without_the_extra_degrees_are_read_and_a_geotiff_says_what_to_install(
    tmp_path, monkeypatch
):
    write(tmp_path / "a.tif", RAMP, NEAR_SITE)
    (tmp_path / "a.asc").write_text(esri(8.5, 47.2, 0.001))
    (tmp_path / "a.prj").write_text(CRS.from_epsg(4269).to_wkt(version="WKT1_ESRI"))
    monkeypatch.setitem(sys.modules, "rasterio", None)
    terrain, _ = read_terrain(tmp_path / "a.asc", origin_lat_lon_deg=SITE)
    assert float(terrain.table()(0.0, 0.0)) == pytest.approx(RAMP[20, 20])
    with pytest.raises(InputError, match=r"is a TIFF or GeoTIFF file.*pip install rasterio"):
        read_terrain(tmp_path / "a.tif", origin_lat_lon_deg=SITE)


def test_real_files(outside_data):
    neiba = outside_data / "operation" / "nasadem_neiba.tif"
    for origin, elevation in [
        ((18.64319444, -71.58652778), 1164),
        ((18.62097222, -71.69763889), 1288),
    ]:
        for kept in ({"radius_m": 1000}, {"bounds_m": (-900, -200, 300, 800)}):
            terrain, _ = read_terrain(neiba, origin_lat_lon_deg=origin, **kept)
            assert float(terrain.table()(0.0, 0.0)) == pytest.approx(elevation, abs=0.01)
    rockies = outside_data / "formats" / "srtmgl3_gdal.tif"
    assert read_terrain(rockies, origin_lat_lon_deg=(40.15, -105.5))[0].elevation_m.min() > 2000

    gully = outside_data / "formats" / "west_bijou_gully.asc"
    origin = (39.5707, -104.3042)
    options = {"crs": "EPSG:32613", "no_data_elevation_m": 1700}
    terrain, _ = read_terrain(gully, origin_lat_lon_deg=origin, **options)
    z = np.loadtxt(gully, skiprows=6)
    corner = Affine(3, 0, 559705, 0, -3, 4380220 + 3 * 89)
    columns, rows = cells_under(terrain, origin, utm(13), corner)
    bilinear = RegularGridInterpolator((range(89), range(43)), np.where(z == 0, 1700, z))
    assert_allclose(
        terrain.elevation_m, bilinear((rows.clip(0, 88), columns.clip(0, 42))), atol=0.1
    )
