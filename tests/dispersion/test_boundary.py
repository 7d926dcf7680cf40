import json
import zipfile
from xml.etree import ElementTree

import numpy as np
import pymap3d
import pytest
import shapely

import phugoid
from phugoid import InputError
from phugoid.files.boundary import read_boundary
from phugoid.report.maps import Feature, in_degrees, write_geojson, write_kml
from phugoid.world.boundary import in_metres

OUTER = [[10.0, 50.0], [10.02, 50.0], [10.02, 50.01], [10.0, 50.01], [10.0, 50.0]]
HOLE = [[10.005, 50.002], [10.007, 50.002], [10.007, 50.004], [10.005, 50.002]]
POLYGON = {"type": "Polygon", "coordinates": [OUTER, HOLE]}
FEATURE = {"type": "Feature", "properties": None, "geometry": POLYGON}
PIN = {"type": "Feature", "geometry": {"type": "Point", "coordinates": [10, 50]}}


def ring(points, form="{},{},0"):
    text = "\n ".join(form.format(*point) for point in points)
    return f"<LinearRing><coordinates>{text}</coordinates></LinearRing>"


def kml(form="{},{},0"):
    return (
        '<?xml version="1.0"?><kml xmlns="http://www.opengis.net/kml/2.2"><Folder><Placemark>'
        f"<Polygon><outerBoundaryIs>{ring(OUTER, form)}</outerBoundaryIs>"
        f"<innerBoundaryIs>{ring(HOLE, form)}</innerBoundaryIs></Polygon>"
        "</Placemark></Folder></kml>"
    )


@pytest.fixture
def read(tmp_path):
    def from_content(content, encoding="utf-8"):
        text = content if isinstance(content, str) else json.dumps(content)
        (file := tmp_path / "field").write_text(text, encoding=encoding)
        return read_boundary(file)

    return from_content


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "content",
    [
        POLYGON,
        {"type": "FeatureCollection", "features": [PIN, FEATURE, {"geometry": None}]},
        {"type": "MultiPolygon", "coordinates": [[[[*x, 120] for x in OUTER], HOLE]]},
        {"type": "GeometryCollection", "geometries": [POLYGON]},
        kml(),
        kml("{}, {}"),
    ],
    ids=range(6),
)
def test_every_form_gives_the_same_polygon(read, content, encoding):
    assert read(content, encoding) == [[OUTER, HOLE]]


def test_kmz_and_closed_lines_are_read(read, tmp_path):
    with zipfile.ZipFile(file := tmp_path / "field.kmz", "w") as archive:
        archive.writestr("doc.kml", kml())
    assert read_boundary(file) == [[OUTER, HOLE]]
    assert read({"type": "LineString", "coordinates": OUTER}) == [[OUTER]]


def polygon(*rings):
    return {"type": "Polygon", "coordinates": list(rings)}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (PIN, "no polygon"),
        ("null", "no polygon"),
        ({"type": "LineString", "coordinates": OUTER[:-1]}, "no polygon"),
        (polygon([[0, 0], [1, 1], [1, 0], [0, 1]]), "Self-intersection"),
        (polygon([[0, 0], [1, 1], [0, 0]]), "three corners"),
        (polygon([[5e5, 6e6], [5.1e5, 6e6], [5e5, 6.1e6]]), "no longitude and latitude"),
        (polygon([[0, 80], [120, 80], [-120, 80]]), "round a pole"),
        (polygon([[0, None], [1, 1], [1, 0]]), "not a position"),
        (polygon(*OUTER), "not a position"),
        (polygon(), "a list is needed"),
        (POLYGON | {"crs": {"properties": {"name": "EPSG:3857"}}}, "not WGS84"),
        (json.dumps(POLYGON)[:50], "not valid JSON"),
        (kml()[:200], "not well-formed"),
        (kml("{},0,{},5"), "line 1.*not a position"),
        ('<!DOCTYPE kml [<!ENTITY a "10,50">]><kml>&a;</kml>', "not expanded"),
    ],
    ids=range(15),
)
def test_faulty_files_are_named(read, content, words):
    with pytest.raises(InputError, match=f"field.*{words}"):
        read(content)


def test_swapped_coordinates_are_noticed():
    with pytest.raises(InputError, match="longitude first"):
        in_metres([[OUTER]], (10.0, 50.0), 0)


def test_edges_follow_parallels_and_a_huge_boundary_does_not_fold():
    area = in_metres([[[[-180, -90], [180, -90], [180, 50], [-180, 50]]]], (49.99, 10.0), 0)
    for longitude in (10.0, 10.9):
        for latitude, inside in ((49.999995, True), (50.000005, False)):
            east, north, _ = pymap3d.geodetic2enu(latitude, longitude, 0, 49.99, 10.0, 0)
            assert shapely.contains_xy(area, east * 1.00005, north) == inside


def test_a_boundary_across_the_date_line_may_be_cut_there_or_not():
    west, east = (
        shapely.box(a, -17.01, b, -17).exterior.coords[:]
        for a, b in ((179.99, 180), (-180, -179.99))
    )
    uncut = [[179.99, -17.01], [-179.99, -17.01], [-179.99, -17], [179.99, -17]]
    areas = [in_metres(x, (-17.005, -179.999), 0) for x in ([[west], [east]], [[uncut]])]
    assert areas[0].symmetric_difference(areas[1]).area < 50
    assert areas[0].area == pytest.approx(2129.7 * 1106.7, rel=1e-3)
    assert areas[0].geom_type == "Polygon"


@pytest.mark.parametrize("write", [write_geojson, write_kml])
@pytest.mark.parametrize(
    "origin",
    [(48.1, 11.5), (40.7, -74), (-33.9, 151.2), (-34.6, -58.4), (-17, 179.999), (65, -180)],
)
def test_exported_areas_come_back_to_the_centimetre(tmp_path, origin, write):
    shape = shapely.box(-900, -449, 400, 700).difference(shapely.Point(0, 100).buffer(200))
    placed = in_degrees(shape, origin, 300)
    write(file := tmp_path / "map", [Feature("area", placed, "#0072b2")], {"seed": 1})
    polygons = read_boundary(file)
    assert in_metres(polygons, origin, 300).hausdorff_distance(shape) < 0.03
    points = np.vstack([ring for rings in polygons for ring in rings])
    assert np.array_equal(points, points.round(7))
    assert abs(points[:, 0]).max() <= 180
    assert all(np.ptp(rings[0], axis=0).max() < 0.1 for rings in polygons)
    assert all(shapely.LinearRing(rings[0]).is_ccw for rings in polygons)
    point = in_degrees(shapely.Point(-201, -449), origin, 300)
    latitude, longitude, _ = pymap3d.enu2geodetic(-201, -449, 0, *origin, 300)
    assert (point.x, point.y) == pytest.approx((longitude, latitude), abs=6e-8)


def test_a_users_text_stays_text_in_kml(tmp_path):
    name, about = "<b>A & B\x01", {"inputs": {"title": "<i>"}}
    write_kml(file := tmp_path / "map.kml", [Feature(name, shapely.Point(1, 2), "#000000")], about)
    root = ElementTree.parse(file).getroot()
    assert root.findtext(".//{*}Placemark/{*}name") == "‹b›A & B?"
    assert json.loads(root.findtext(".//{*}value")) == {"title": "<i>"}


def square(half, east=0.0):
    return [list(x) for x in shapely.box(east - half, -half, east + half, half).exterior.coords]


def areas_file(folder, form, areas):
    """Write pairs of a name and rings."""
    features = []
    placemarks = ""
    for name, (outline, *holes) in areas:
        geometry = polygon(outline, *holes)
        features.append({"type": "Feature", "properties": {"Name": name}, "geometry": geometry})
        inner = "".join(f"<innerBoundaryIs>{ring(x)}</innerBoundaryIs>" for x in holes)
        placemarks += (
            f"<Placemark><name>{name}</name><Polygon><outerBoundaryIs>{ring(outline)}"
            f"</outerBoundaryIs>{inner}</Polygon></Placemark>"
        )
    file = folder / f"areas.{form}"
    text = f"<kml><Document><name>Site</name>{placemarks}</Document></kml>"
    if form == "kmz":
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("doc.kml", text)
    else:
        collection = {"type": "FeatureCollection", "name": "Site", "features": features}
        file.write_text(text if form == "kml" else json.dumps(collection), encoding="utf-8")
    return file


@pytest.mark.parametrize("form", ["kml", "kmz", "geojson"])
@pytest.mark.parametrize(
    "outer",
    [[square(0.1)], [square(0.1), square(0.001)], [square(0.001, east=0.001)]],
    ids=["nested", "ring", "partly"],
)
def test_named_areas_that_overlap_are_not_merged(tmp_path, form, outer):
    file = areas_file(tmp_path, form, [("Buffer", [square(0.001)]), ("Adjacent area", outer)])
    with pytest.raises(InputError, match=r"limits\.boundary\.name.*'Buffer' and 'Adjacent area'"):
        read_boundary(file)
    assert read_boundary(file, name="buffer") == [[square(0.001)]]
    assert read_boundary(file, name=["Buffer", "Adjacent area"]) == [[square(0.001)], outer]
    with pytest.raises(InputError, match=r"no area named 'Site'\. It has 'Buffer' and"):
        read_boundary(file, name="Site")


def test_areas_are_joined_if_they_only_touch_or_are_parts_of_one(tmp_path):
    for names, east in (("AB", 0.2), ("AB", 1.0), ("AA", 0.1), (["", ""], 0.1)):
        areas = zip(names, ([square(0.1)], [square(0.1, east)]), strict=True)
        assert len(read_boundary(areas_file(tmp_path, "kml", areas))) == 2
    for name in ("Untitled Polygon", ""):
        areas = [(name, [square(0.1)]), (name, [square(0.01)])]
        with pytest.raises(InputError, match="one area lies inside another"):
            read_boundary(areas_file(tmp_path, "kml", areas))


def test_a_result_says_which_named_areas_it_joined(tmp_path):
    file = areas_file(tmp_path, "kml", [("Field", [square(0.1)]), ("School", [square(0.1, 1.0)])])
    scenario = {"study": "recovery", "mass_kg": 1, "canopies": [], "origin_lat_lon_deg": [0, 0]}
    scenario |= {"height_agl_m": 100, "airspeed_m_s": 0}
    (note,) = phugoid.run(scenario | {"limits": {"boundary": {"file": str(file)}}})["warnings"]
    assert "any of 'Field' and 'School' counts as inside" in note
    chosen = {"file": str(file), "name": "Field"}
    assert not phugoid.run(scenario | {"limits": {"boundary": chosen}})["warnings"]


def test_an_overlap_is_seen_across_the_date_line(tmp_path):
    areas = [("A", [square(0.1, 180)]), ("B", [square(0.01, -179.95)])]
    with pytest.raises(InputError, match="overlap"):
        read_boundary(areas_file(tmp_path, "geojson", areas))


def test_a_scenario_names_its_area(tmp_path):
    file = areas_file(tmp_path, "kml", [("Buffer", [square(0.001)]), ("Adjacent", [square(0.1)])])
    scenario = {"study": "recovery", "mass_kg": 1, "canopies": [], "origin_lat_lon_deg": [0, 0]}
    scenario |= {"height_agl_m": 100, "airspeed_m_s": 40}  # thrown 181 m; the buffer ends at 111 m

    def passed(**boundary):
        return phugoid.run(scenario | {"limits": {"boundary": boundary}})["limits.boundary.passed"]

    assert passed(file=str(file), name="Adjacent")
    assert not passed(file=str(file), name="Buffer")
    with pytest.raises(InputError, match="overlap"):
        passed(file=str(file))
    with pytest.raises(InputError, match=r"limits\.boundary\.name: chooses an area in a file"):
        passed(east_north_m=[[0, 0], [1, 0], [0, 1]], name="Buffer")
