"""The peak gust of a weather file reaches the wind. GRIB files are in test_grib.py."""

import json

import numpy as np
import pytest

from phugoid import InputError
from phugoid.files.weather import read_sounding
from phugoid.schema import validated
from phugoid.studies.common.weather import Weather

KNOT = 1852 / 3600
MPH = 0.44704
HOURS = ["2024-06-01T11:00", "2024-06-01T12:00", "2024-06-01T13:00"]
TABLE = "agl_m,speed_m_s,from_deg,temperature_C,gust_m_s\n10,5,270,15,8\n200,9,270,14,12\n"


@pytest.fixture
def write(tmp_path):
    def to_file(text):
        (tmp_path / "weather").write_text(text, encoding="utf-8")
        return str(tmp_path / "weather")

    return to_file


def series(gusts, key="wind_gusts_10m", unit="m/s", suffix=""):
    return {
        f"wind_speed_10m{suffix}": ("m/s", [5, 5, 5]),
        f"wind_direction_10m{suffix}": ("°", [270, 270, 270]),
        f"{key}{suffix}": (unit, gusts),
    }


def as_json(columns, daily=None):
    reply = {"latitude": 47, "longitude": 8, "elevation": 500, "utc_offset_seconds": 0}
    reply["hourly_units"] = {key: unit for key, (unit, _) in columns.items()}
    reply["hourly"] = {"time": HOURS} | {key: values for key, (_, values) in columns.items()}
    if daily:
        reply["daily"] = {"time": ["2024-06-01"], daily: [20]}
    return json.dumps(reply)


def as_csv(columns, daily=None):
    lines = ["latitude,longitude,elevation,utc_offset_seconds", "47,8,500,0", ""]
    lines.append(",".join(["time", *(f"{key} ({unit})" for key, (unit, _) in columns.items())]))
    for row in zip(HOURS, *(values for _, values in columns.values()), strict=True):
        lines.append(",".join(map(str, row)).replace("None", "NaN"))
    if daily:
        lines += ["", f"time,{daily} (m/s)", "2024-06-01,20"]
    return "\n".join(lines)


@pytest.mark.parametrize("form", [as_json, as_csv])
class TestOpenMeteo:
    @pytest.mark.parametrize(
        ("key", "unit", "factor"),
        [
            ("wind_gusts_10m", "m/s", 1),
            ("wind_gusts_10m", "km/h", 1 / 3.6),
            ("wind_gusts_10m", "mp/h", MPH),
            ("windgusts_10m", "kn", KNOT),
        ],
    )
    def test_a_gust_covers_the_hour_before_it(self, write, form, key, unit, factor):
        file = write(form(series([20, 30, 25], key, unit)))
        for time, gust in [("11:00", 20), ("11:01", 30), ("12:00", 30), ("12:30", 25)]:
            sounding = read_sounding(file, time=f"2024-06-01 {time}")
            assert sounding.wind().gust_m_s == pytest.approx(gust * factor)
            assert sounding.notes == ()

    def test_gusts_without_a_value(self, write, form):
        file = write(form(series([None, 9, None])))
        assert read_sounding(file, time="2024-06-01 11:30").gust_m_s == 9
        later = read_sounding(file, time="2024-06-01 12:30")
        assert later.wind().gust_m_s is None
        assert "no value at that time. Give gust_m_s" in later.notes[0]
        never = read_sounding(write(form(series([None] * 3))), time=HOURS[0])
        assert (never.gust_m_s, never.notes) == (None, ())

    def test_the_greatest_gust_of_a_day_is_not_taken(self, write, form):
        text = form(series([1, 1, 1], "rain", "mm"), daily="wind_gusts_10m_max")
        sounding = read_sounding(write(text), time=HOURS[0])
        assert sounding.gust_m_s is None
        assert "not among the hourly values" in sounding.notes[0]

    def test_an_ensemble_gives_the_mean_gust(self, write, form):
        columns = series([None, 9, 9]) | series([8] * 3, suffix="_member01")
        file = write(form(columns | series([12] * 3, suffix="_member02")))
        mean = read_sounding(file, time=HOURS[0])
        assert [x.gust_m_s for x in (mean.wind(), *mean.members)] == [10, None, 8, 12]
        assert mean.notes[1:] == (mean.gust_note,)
        assert "2 of 3 members. Theirs are 8.0 to 12.0 m/s" in mean.gust_note
        assert read_sounding(file, time=HOURS[0], member=2).gust_m_s == 12

    def test_an_impossible_gust_is_refused(self, write, form):
        with pytest.raises(InputError, match="a gust of -3 m/s is not possible"):
            read_sounding(write(form(series([-3] * 3))), time=HOURS[0])


@pytest.mark.parametrize(
    ("heading", "rows", "gust", "note"),
    [
        ("Gust (m/s)", {2: 6, 10: 8, 100: 12}, 8, None),
        ("wind_gust_kmh", {10: 36, 100: ""}, 10, None),
        ("Peak gust", {10: 20, 100: -999}, 20 * KNOT, None),
        ("wind_gusts_10m (m/s)", {50: 8, 100: 8}, 8, None),
        ("Gust (m/s)", {10: "", 20: 9, 100: 12}, 9, "at 20 m above the ground is taken"),
        ("Gust (m/s)", {0: 0, 100: 12}, None, "no value from 2 to 30 m"),
        ("Gust factor", {10: 1.5, 100: 1.2}, None, "'Gust factor' is not a heading"),
        ("Gust (kt),Max gust (kt)", {10: "8,9", 100: "8,9"}, None, "could both be"),
    ],
)
def test_a_table_gives_the_gust_nearest_to_10_m(write, heading, rows, gust, note):
    lines = [f"{height},5,270,{cell}\n" for height, cell in rows.items()]
    sounding = read_sounding(write(f"agl_m,speed_kt,from_deg,{heading}\n" + "".join(lines)))
    assert sounding.wind().gust_m_s == pytest.approx(gust)
    assert [note in x for x in sounding.notes] == ([True] if note else [])


def test_a_table_above_sea_level_needs_the_ground(write):
    file = write(TABLE.replace("agl", "msl"))
    assert read_sounding(file, ground_elevation_m=190).gust_m_s == 12
    assert "without ground_elevation_m" in read_sounding(file).gust_note


def test_the_gust_is_that_of_the_chosen_profile(write):
    rows = [f"{HOURS[k]},{height},5,0,{8 + k}\n" for k in range(3) for height in (10, 50)]
    file = write("time,agl_m,speed_m_s,from_deg,gust_m_s\n" + "".join(rows))
    assert read_sounding(file, time=HOURS[1]).gust_m_s == 9


def test_a_faulty_gust_in_a_table_is_refused_with_its_line(write):
    with pytest.raises(InputError, match="line 2: a gust of 800 m/s"):
        read_sounding(write(TABLE.replace(",8\n", ",800\n")))


@pytest.mark.parametrize(("measured", "gust"), [(7, 10), (0, 3)])
def test_a_surface_wind_keeps_the_excess_of_the_gust(write, measured, gust):
    sounding = read_sounding(write(TABLE), surface_speed_m_s=measured, surface_from_deg=90)
    assert sounding.gust_m_s == pytest.approx(gust)
    assert "plus the 3.0 m/s" in sounding.notes[0]


def grid(file, name, attributes, hours=(0, 1), gust_hours=None):
    """Write a gust of 8 and then 12 at 47° N, which grows by 2 for each degree north."""
    library = pytest.importorskip("netCDF4")
    axes = {"time": hours, "time1": gust_hours or hours, "latitude": [47, 48], "longitude": [8, 9]}
    with library.Dataset(file, "w") as dataset:
        for axis, values in axes.items():
            dataset.createDimension(axis, 2)
            dataset.createVariable(axis, "f8", (axis,))[:] = values
        for axis in ("time", "time1"):
            dataset[axis].units = "hours since 2024-06-01"
        for wind in ("u10", "v10"):
            dataset.createVariable(wind, "f4", ("time", "latitude", "longitude"))[:] = 3
            dataset[wind].units = "m s**-1"
        clock = "time1" if gust_hours else "time"
        gust = dataset.createVariable(name, "f4", (clock, "latitude", "longitude"))
        gust[:] = np.add.outer([8, 12], [[0, 0], [2, 2]])
        gust.setncatts({"units": "m s**-1"} | attributes)
    return read_sounding(file, time="2024-06-01 00:15", latitude_deg=47.5, longitude_deg=8.5)


@pytest.mark.parametrize(
    ("name", "attributes", "gust"),
    [
        ("i10fg", {}, 10),
        ("fg10", {}, 13),
        ("gust", {}, 10),
        ("gustsfc", {"units": "knots"}, 10 * KNOT),
        ("Wind_speed_gust_surface", {}, 10),
        ("wind_speed_of_gust", {}, 10),
        ("wsgsmax", {"standard_name": "wind_speed_of_gust", "cell_methods": "time: maximum"}, 13),
    ],
)
def test_netcdf(tmp_path, name, attributes, gust):
    sounding = grid(tmp_path / "grid.nc", name, attributes)
    assert sounding.wind().gust_m_s == pytest.approx(gust)
    assert (len(sounding.wind_height_m), sounding.notes) == (1, ())


def test_netcdf_gusts_at_other_times(tmp_path):
    coarse = grid(tmp_path / "coarse.nc", "fg10", {}, hours=(0, 3))
    assert coarse.gust_m_s == 13
    assert "ends 2.8 hours later" in coarse.notes[0]
    later = grid(tmp_path / "later.nc", "gust", {}, gust_hours=(5, 6))
    assert later.wind().gust_m_s is None
    assert "'gust' cannot be read (it has no data for" in later.notes[0]


def test_a_scenario_keeps_the_gust_or_replaces_it(write):
    file = write(TABLE.replace("\n10,", "\n20,"))

    def read(**keys):
        given = {"wind": {"file": file, **keys}, "atmosphere": {"file": file}}
        scenario, notes = validated(Weather, given).with_weather_read()
        stored = validated(Weather, json.loads(scenario.model_dump_json()))
        return stored.wind.gust_m_s, stored.wind.up_m_s, len(notes)

    assert read() == (8, None, 1)
    assert read(gust_m_s="36 km/h", up_m_s=-0.5) == (pytest.approx(10), -0.5, 0)
    assert read(gust_m_s=0) == (0, None, 0)
    assert read(gust_m_s=11, surface_speed_m_s=7, surface_from_deg=0) == (11, None, 0)
    with pytest.raises(InputError, match=r"wind\.up_m_s"):
        read(up_m_s=500)


def test_a_wind_from_a_track_takes_a_gust(write):
    rows = [f"{t},{47 + t * 4e-5:.6f},8,{600 - 6 * t}\n" for t in range(101)]
    track = write("time_s,latitude_deg,longitude_deg,height_agl_m\n" + "".join(rows))
    given = {"wind": {"track": track, "gust_m_s": 9, "up_m_s": 0.5}}
    scenario, _ = validated(Weather, given).with_weather_read()
    assert (scenario.wind.gust_m_s, scenario.wind.up_m_s) == (9, 0.5)


def test_a_real_forecast(outside_data):
    file = outside_data / "wind/openmeteo_saltlake_2024-05-05.json"
    assert read_sounding(file, time="2024-05-05T11:30").wind().gust_m_s == pytest.approx(24.2 * MPH)
