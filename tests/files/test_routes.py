"""Route files: other people's against independent figures, and small ones written here."""

import json
import zipfile

import numpy as np
import pytest

from phugoid.errors import InputError
from phugoid.files.routes import read_route
from phugoid.world.ground import Ground

# A thousandth of a degree at the equator, in m.
EAST = 111.319491
NORTH = 110.574276


def laid_out(route, elevation=None, **keys):
    elevation = (route.home_msl_m or 0) if elevation is None else elevation
    ground = Ground(origin_lat_lon_deg=route.origin_lat_lon_deg, ground_elevation_m=elevation)
    return route.legs(ground, **keys)


@pytest.fixture
def read(tmp_path):
    def read(content, *, encoding="utf-8", **keys):
        file = tmp_path / "route"
        if isinstance(content, list):
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
                for name, text in content:
                    archive.writestr(name, text)
        else:
            text = content if isinstance(content, str) else json.dumps(content)
            file.write_bytes(text.encode(encoding))
        return read_route(file, **keys)

    return read


@pytest.mark.parametrize(
    ("name", "keys", "length", "duration", "highest"),
    [
        ("qgc_simple.plan", {}, 265.71282, 73.142565, 50),
        ("qgc_survey.plan", {}, 229.94819, 55.989638, 50),
        ("px4_fixed_wing.plan", {}, 784.12857, 57.38394, 50),
        ("px4_geofence.plan", {}, 1324.3652, 272.87304, 20),
        ("made_speed_jump.waypoints", {"speed_m_s": 5}, 7647.0014, 745.99345, 80),
        ("made_dji.kmz", {}, 1265.0925, 182.2009, 100),
        ("made_route.kml", {"speed_m_s": 1}, 21843.466, 21843.484, 120),
        ("route.gpx", {"speed_m_s": 1, "height_agl_m": 30}, 6690.9686, 6690.9686, 30),
    ],
)
def test_sample_files(outside_data, name, keys, length, duration, highest):
    route = read_route(outside_data / "operation" / name)
    legs = laid_out(route, **keys)
    assert (legs.length_m, legs.duration_s) == pytest.approx((length, duration), rel=1e-6)
    assert legs.end[:, 2].max() - (route.home_msl_m or 0) == pytest.approx(highest)


def test_sample_fence_and_refusals(outside_data):
    folder = outside_data / "operation"
    fenced = read_route(folder / "px4_geofence.plan")
    assert fenced.geofence.shape(fenced.origin_lat_lon_deg).area == pytest.approx(561228.12, 1e-4)
    with pytest.raises(InputError, match="a StructureScan, holds no path"):
        read_route(folder / "qgc_structure_scan.plan")
    buried = read_route(folder / "mission_planner.waypoints")
    with pytest.raises(InputError, match="484 m below the ground"):
        laid_out(buried, speed_m_s=5)
    assert laid_out(buried, 0, speed_m_s=5).length_m == pytest.approx(943.18964)


def item(command, *first, to=None, altitude=0, frame=3):
    """``to`` is east and north of home, in thousandths of a degree."""
    position = [0, 0] if to is None else [to[1] / 1000, 10 + to[0] / 1000]
    return [frame, command, *first, *[0] * (4 - len(first)), *position, altitude]


def mission(*items, home=True):
    rows = [item(16, to=(0, 0), altitude=100, frame=0), *items] if home else items
    lines = ["\t".join(map(str, [i, 0, *row, 1])) for i, row in enumerate(rows)]
    return "\n".join(["QGC WPL 110", *lines, ""])


def path(legs):
    """The legs' ends, in thousandths of a degree and in m above home."""
    return np.round(legs.end / [EAST, NORTH, 1] - [0, 0, 100], 2).tolist()


UP = item(22, altitude=30)
A = item(16, to=(1, 0), altitude=30)
B = item(16, to=(1, 1), altitude=40)


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        ([A], [[0, 0, 30], [1, 0, 30]]),
        ([item(22, to=(0, 1), altitude=20), A], [[0, 0, 20], [0, 1, 20], [1, 0, 30]]),
        ([B, item(20), A], [[0, 0, 40], [1, 1, 40], [0, 0, 40], [0, 0, 0]]),
        ([UP, item(21, to=(2, 0), altitude=5), B], [[0, 0, 30], [2, 0, 30], [2, 0, 0]]),
        ([A, item(85), item(84, altitude=9)], [[0, 0, 30], [1, 0, 30], [1, 0, 0], [1, 0, 9]]),
        ([UP, item(16, to=(1, 0)), item(16, altitude=50)], [[0, 0, 30], [1, 0, 30], [1, 0, 50]]),
        ([UP, item(16, to=(1, 0), altitude=150, frame=0)], [[0, 0, 30], [1, 0, 50]]),
        ([UP, item(201, to=(9, 9)), item(94, to=(1, 0), altitude=8)], [[0, 0, 30], [1, 0, 8]]),
        ([UP, A, B, item(177, 2, 2)], [[0, 0, 30], *[[1, 0, 30], [1, 1, 40]] * 3]),
        ([UP, item(600, 7), A, B, item(601, 7, 1)], [[0, 0, 30], *[[1, 0, 30], [1, 1, 40]] * 2]),
        ([UP, item(177, 4, -1), A, B], [[0, 0, 30], [1, 1, 40]]),
    ],
)
def test_commands_shape_the_path(read, items, expected):
    assert path(laid_out(read(mission(*items)), speed_m_s=5)) == expected


def test_speeds_and_stays(read):
    loiter = item(19, 12, 0, -60, to=(1, 1), altitude=30)
    changes = [item(178, 0, 20), A, item(178, 1, -1), item(178, 2, 1), loiter, item(178, 1, 8), A]
    route = read(mission(item(93, 99), UP, *changes, item(93, 4), item(178, 1, -2), item(21)))
    legs = laid_out(route, speed_m_s=5)
    assert legs.speed.tolist() == [5, 20, 20, 0, 8, 0, 5]
    assert legs.is_airspeed.nonzero()[0].tolist() == [1, 2]
    assert legs.duration == pytest.approx([6, EAST / 20, NORTH / 20, 12, NORTH / 8, 4, 6])
    assert legs.loiter_radius.tolist() == [0, 0, 0, 60, 0, 0, 0]
    assert "Left out, as command 93 has no effect on the route: item 1." in legs.notes


def test_an_endless_jump_is_a_long_one_cut_short(read):
    lap = [UP, A, item(178, 1, 9), B, item(19, 3)]
    endless = read(mission(*lap, item(177, 2, -1), item(20)))
    legs = laid_out(endless, speed_m_s=5, duration_s=300)
    long = laid_out(read(mission(*lap, item(177, 2, 50))), speed_m_s=5)
    assert legs.duration[:-1] == pytest.approx(long.duration[: len(legs.duration) - 1])
    assert legs.duration_s == pytest.approx(300)
    assert "Left out, as the flight never gets there: item 7." in legs.notes
    for end in (item(17), item(177, 2, -1)):
        legs = laid_out(read(mission(A, end, B)), speed_m_s=5, duration_s=300)
        assert (legs.duration_s, path(legs)[-1]) == (pytest.approx(300), [1, 0, 30])


def test_a_mission_without_home_starts_under_its_first_position(read):
    route = read(mission(UP, A, B, home=False))
    assert (route.origin_lat_lon_deg, route.home_msl_m) == ([0, 10.001], None)
    assert laid_out(route, speed_m_s=5).length_m == pytest.approx(NORTH)


@pytest.mark.parametrize(
    "respell",
    [
        lambda text: text.replace("\t", "  ").replace("\n", "\r\n\r\n"),
        lambda text: text.replace("\t", ","),
        lambda text: text.replace("\t", ", "),
        lambda text: text.replace(".", ","),
        lambda text: text.replace(".", ",").replace("\t", ";"),
        lambda text: "Survey\n" + text.lower().replace("\n", " # checked\n"),
    ],
)
def test_spellings_of_a_waypoint_list(read, respell):
    text = mission(UP, A, B)
    assert read(respell(text), encoding="utf-16") == read(text)


def plan(*items, vehicle=13, **more):
    entries = [
        {"frame": x[0], "command": x[1], "params": [y or None for y in x[2:]], "doJumpId": 10 * i}
        if isinstance(x, list)
        else x
        for i, x in enumerate(items, start=1)
    ]
    keys = {"hoverSpeed": 4, "cruiseSpeed": 17, "vehicleType": vehicle}
    return {"mission": {"items": entries, "plannedHomePosition": [0, 10, 100], **keys}, **more}


def test_a_plan_with_a_corridor_and_a_jump(read):
    transects = {"Items": plan(A, B)["mission"]["items"]}
    corridor = {"complexItemType": "CorridorScan", "TransectStyleComplexItem": transects}
    legs = laid_out(read(plan(corridor, item(177, 10, 1, frame=2), item(530, frame=2))))
    assert path(legs) == [[0, 0, 30], *[[1, 0, 30], [1, 1, 40]] * 2]
    assert set(legs.speed) == {4}
    assert not legs.is_airspeed.any()


@pytest.mark.parametrize(
    "approach",
    [
        {"landingApproachCoordinate": [0, 10.002, 20], "altitudesAreRelative": True},
        {"loiterCoordinate": [0, 10.002, 120], "altitudesAreRelative": False},
    ],
)
def test_a_landing_pattern(read, approach):
    pattern = {"complexItemType": "fwLandingPattern", "landCoordinate": [0, 10.001, 0]}
    pattern |= {"loiterRadius": 75, "useDoChangeSpeed": True, "finalApproachSpeed": 9}
    legs = laid_out(read(plan(UP, pattern | approach, vehicle=1)))
    assert path(legs) == [[0, 0, 30], [2, 0, 20], [1, 0, 20], [1, 0, 0]]
    assert legs.speed.tolist() == [17, 9, 9, 9]
    assert legs.is_airspeed.all()
    assert legs.loiter_radius.max() == 75


def test_a_geofence_is_its_inclusions_less_its_exclusions(read):
    square = {"polygon": [[0, 10], [0, 10.01], [0.01, 10.01], [0.01, 10]], "inclusion": True}
    circle = {"circle": {"center": [0.005, 10.005], "radius": 100}, "inclusion": False}
    fenced = read(plan(A, geoFence={"polygons": [square], "circles": [circle]}))
    area = 100 * EAST * NORTH - np.pi * 100**2
    assert fenced.geofence.shape([0, 10]).area == pytest.approx(area, rel=1e-5)
    assert fenced.exclusions is None
    open_air = read(plan(A, geoFence={"circles": [circle]}))
    assert open_air.exclusions.shape([0, 10]).area == pytest.approx(np.pi * 100**2, rel=1e-4)
    assert open_air.geofence is None


def kml(*lines, mode="absolute"):
    marks = [
        f"<Placemark><name>{name}</name><LineString><altitudeMode>{mode}</altitudeMode>"
        f"<coordinates>{points}</coordinates></LineString></Placemark>"
        for name, points in lines
    ]
    return f"<kml><Document>{''.join(marks)}</Document></kml>"


OUT = ("Out", "10,0,150 10.001,0,160")
BACK = ("Back", "10.001,0,0 10,0,0")


@pytest.mark.parametrize(
    ("mode", "datum"),
    [("absolute", "msl"), ("relativeToGround", "terrain"), ("clampToGround", None)],
)
def test_kml_altitude_modes(read, mode, datum):
    archive = [("doc.kml", kml(OUT, BACK, mode=mode))]
    last = read(archive, name="out").waypoints[-1]
    assert (last.lat_lon_deg, last.datum, last.altitude_m) == ([0, 10.001], datum, datum and 160)
    assert read(archive, name="Back").waypoints[0].altitude_m is None  # all zeros are none


GPX = """<gpx><wpt lat="5" lon="5"/><trk><trkseg><trkpt lat="0" lon="10"><ele>150</ele></trkpt>
</trkseg><trkseg><trkpt lat="0" lon="10.001"><ele>160</ele></trkpt></trkseg></trk></gpx>"""


def test_gpx_elevations_count_only_when_asked_for(read):
    assert [x.altitude_m for x in read(GPX).waypoints] == [None, None]
    assert "ele_is_altitude" in read(GPX).notes[-1]
    assert path(laid_out(read(GPX, ele_is_altitude=True), 100, speed_m_s=1)) == [[1, 0, 60]]


def test_a_geojson_line(read):
    route = read({"type": "MultiLineString", "coordinates": [[[10, 0, 3], [10, 0.001, 3]]]})
    assert laid_out(route, speed_m_s=1, height_agl_m=9).duration_s == pytest.approx(NORTH)


def waylines(mode="relativeToStartPoint", finish="noAction"):
    hover = """<w:actionGroup><w:actionGroupStartIndex>1</w:actionGroupStartIndex>
        <w:actionGroupEndIndex>2</w:actionGroupEndIndex><w:action><w:actionActuatorFuncParam>
        <w:hoverTime>3</w:hoverTime></w:actionActuatorFuncParam></w:action></w:actionGroup>"""
    marks = [
        f"<Placemark><Point><coordinates>\n10.00{index},0\n</coordinates></Point>{more}"
        f"<w:index>{index}</w:index><w:executeHeight>40</w:executeHeight></Placemark>"
        for index, more in [(1, hover), (0, "<w:waypointSpeed>2</w:waypointSpeed>"), (2, "")]
    ]
    return f"""<kml><Document><w:missionConfig><w:finishAction>{finish}</w:finishAction>
        </w:missionConfig><Folder><w:executeHeightMode>{mode}</w:executeHeightMode>
        <w:autoFlightSpeed>8</w:autoFlightSpeed>{"".join(marks)}</Folder></Document></kml>"""


TEMPLATE = ("wpmz/template.kml", "<kml><Document><w:missionConfig/></Document></kml>")


@pytest.mark.parametrize(
    ("finish", "more"), [("goHome", []), ("autoLand", [5]), ("gotoFirstWaypoint", [EAST / 4])]
)
def test_dji_speeds_are_of_the_leg_that_starts_there(read, finish, more):
    legs = laid_out(read([TEMPLATE, ("wpmz/waylines.wpml", waylines(finish=finish))]))
    assert legs.duration == pytest.approx([EAST / 2, 3, EAST / 8, 3, *more])


def test_dji_heights_above_the_ellipsoid(read):
    assert laid_out(read(waylines("WGS84")), geoid_height_m=-30).end[0, 2] == 70


@pytest.mark.parametrize(
    ("content", "keys", "message"),
    [
        ("lat,lon\n1,2", {}, "this is no route"),
        (mission(A)[:-9], {}, "line 3: .* is not a row of 12 numbers"),
        (mission(UP), {}, "no waypoint with a position"),
        (mission(A), {"name": "x"}, "Remove name"),
        (mission(A), {"ele_is_altitude": True}, "is for GPX"),
        (mission(A, item(177, 9, 1)), {}, "item 2: it jumps to 9, but no items"),
        (mission(A, B, item(177, 1, 1e9)), {}, "more than 100000 legs"),
        (mission(A, item(34, to=(1, 1))), {}, "item 2: command 34 flies an orbit"),
        (mission(item(16, to=(1, 1), altitude=5, frame=1)), {}, "item 1: frame 1"),
        (mission(item(16, to=(1, 1e5), altitude=5)), {}, "waypoint 1: .*are no place"),
        (mission(item(16, "inf", to=(1, 1))), {}, "seven finite parameters"),
        (plan({"complexItemType": "survey"}), {}, "a survey, holds no path"),
        (plan({"complexItemType": "fwLandingPattern"}), {}, "needs landingApproachCoordinate"),
        (plan({"command": 16, "frame": 3, "params": "x"}), {}, r"mission.items\[0\].params"),
        (plan(A, geoFence={"polygon": [[0, 1], [1, 1]]}), {}, "geoFence: .*three corners"),
        (kml(OUT, BACK), {}, "2 lines: 'Out' and 'Back'. Choose"),
        (kml(OUT, OUT), {"name": "Out"}, "It has 'Out 1' and 'Out 2'"),
        (kml(OUT, mode="sky"), {}, "altitudeMode 'sky'"),
        (kml(("", "10,0,5 11,0")), {}, "point 2 has no altitude"),
        (kml(), {}, "no line in it"),
        (GPX.replace('lat="0"', ""), {}, "line 1: <trkpt> needs the attributes"),
        (waylines("EGM"), {}, "executeHeightMode 'EGM'"),
        ([TEMPLATE], {}, "template but no waylines"),
        ([("doc.kml", " " * 2**25 + "<kml/>")], {}, "at most 32 MB"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_refusals(read, content, keys, message):
    with pytest.raises(InputError, match=message):
        read(content, **keys)
