"""Many days of weather, from each format."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from phugoid import InputError, examples
from phugoid.files.weather import read_records, read_sounding

KNOT = 1852 / 3600
SITE = {"latitude_deg": 52.25, "longitude_deg": 13.0}
MAST = """time_utc,speed_10m_m_s,from_10m_deg,speed_100m_m_s,from_100m_deg
2024-05-01T06:00,4,270,8,180
2024-05-01T07:00,5,90,10,0
"""


@pytest.fixture
def read(tmp_path):
    def from_text(text, **options):
        (tmp_path / "weather").write_text(text, encoding="utf-8")
        return read_records(tmp_path / "weather", **options)

    return from_text


def speeds(records, height):
    return np.hypot(*records.wind_at(height).T)


def assert_each_is_its_sounding(records, file, atol, **options):
    for index, time in enumerate(records.time_utc):
        member = None if records.member is None else int(records.member[index])
        sounding = read_sounding(file, time=f"{time}Z", member=member, **options)
        ground = sounding.ground_elevation_m or 0.0
        expected = sounding.wind().at(ground + records.height_m, ground)
        found = records.table_wind(index).at(records.height_m)
        assert_allclose(found, expected, atol=atol)
        if records.density is not None:
            air = sounding.atmosphere().at(ground)
            assert records.density[index] == pytest.approx(air.density, rel=0.01)


@pytest.mark.parametrize("name", ["era5_berlin_2017.nc", "openmeteo_minnesota_2023.csv"])
def test_a_real_year_gives_the_reference_drifts(outside_data, reference, name):
    case = reference("weather_records")["cases"][name]
    site = dict(zip(SITE, case.get("lat_lon_deg", ()), strict=False))
    file = outside_data / "operation" / name
    records = read_records(file, top_m=120, **site)
    assert (len(records), records.kind) == (case["records"], "reanalysis")
    assert "100 m above the ground. Above it the wind is held" in records.notes[0]
    assert speeds(records, 100).mean() == pytest.approx(case["mean_speed_100m_m_s"], abs=1e-4)
    assert speeds(records, 100).max() == pytest.approx(case["top_speed_100m_m_s"], abs=1e-4)
    flyable = speeds(records, 10) <= case["wind_limit_10m_m_s"]
    assert flyable.sum() == case["flyable"]
    # Held for 10 m, linear for 90 m and held for 20 m, at 5 m/s. A body lags the wind by its
    # sink rate over g, and so keeps the speed that it loses on the way for that much longer.
    # That is to first order: the lag adds drag, and so a little time.
    low, high = records.wind_at(10), records.wind_at(100)
    drift = (10 * low + 90 * (low + high) / 2 + 20 * high) / 5 + 5 / 9.80665 * (high - low)
    distance = np.hypot(*drift.T)
    sink = case["steady_sink"]
    assert_allclose(drift[flyable].mean(axis=0), sink["mean_drift_flyable_m"], atol=0.1)
    assert distance[flyable].max() == pytest.approx(sink["longest_drift_flyable_m"], abs=0.15)
    assert distance.max() == pytest.approx(sink["longest_drift_all_m"], rel=1e-3)
    beyond = (distance[flyable] > sink["radius_m"]).sum()
    assert beyond == pytest.approx(sink["flyable_beyond_radius"], abs=1)
    hour = read_sounding(file, time=f"{records.time_utc[5000]}Z", **site)
    assert_allclose(hour.east_m_s, records.east_m_s[5000])


def test_a_real_forecast_has_each_hour_as_it_is_read_alone(outside_data):
    file = outside_data / "wind" / "openmeteo_saltlake_2024-05-05.json"
    assert_each_is_its_sounding(read_records(file), file, 1e-9)


def write_netcdf(path, axes, fields):
    """Each field is its dimensions, its unit and its values."""
    netCDF4 = pytest.importorskip("netCDF4")
    with netCDF4.Dataset(path, "w") as dataset:
        for name, (_, values) in axes.items():
            dataset.createDimension(name, len(values))
        for name, (dimensions, unit, values) in (
            {k: (k, *x) for k, x in axes.items()} | fields
        ).items():
            dataset.createVariable(name, "f8", dimensions.split()).units = unit
            dataset[name][...] = np.ma.masked_invalid(values)
    return path


def test_pressure_levels_of_an_ensemble_are_as_each_is_read_alone(tmp_path):
    rng = np.random.default_rng(3)
    axes = {
        "number": ("1", [0, 4]),
        "time": ("hours since 2024-06-01", [6, 0, 3]),
        "level": ("hPa", [1000, 975, 950, 900, 800]),
        "latitude": ("degrees_north", [53, 52]),
    }
    every = "number time level latitude"
    heights = np.array([100, 320, 540, 1000, 2000])[:, None] + rng.uniform(-150, 150, (2, 3, 1, 1))
    fields = {
        "longitude": ("", "degrees_east", 13),
        "orog": ("latitude", "m", [200, 160]),
        "gh": (every, "gpm", heights + np.zeros(2)),
        "t": (every, "K", 288 - 0.0065 * heights + np.zeros(2)),
    }
    for name in ("u", "v"):
        fields[name] = (every, "m/s", rng.normal(0, 8, (2, 3, 5, 2)))
        fields[f"{name}100"] = ("time number latitude", "m/s", rng.normal(0, 8, (3, 2, 2)))
    file = write_netcdf(tmp_path / "levels", axes, fields)
    for ground in (None, 20, 400):
        records = read_records(file, ground_elevation_m=ground, top_m=1000, **SITE)
        assert records.height_m[-2] < 1000 <= records.height_m[-1]
        assert_each_is_its_sounding(records, file, 1e-6, ground_elevation_m=ground, **SITE)
    assert records.label(3) == "2024-06-01 03:00 UTC, member 4"


def single_levels(path, hours):
    """The last time is of the preliminary version. Gusts have times of their own."""
    east = np.full((len(hours), 2), np.nan)
    east[:-1, 0] = np.arange(1, len(hours))
    east[-1, 1] = len(hours)
    axes = {
        "time": ("hours since 2024-01-01", hours),
        "expver": ("1", [1, 5]),
        "time1": ("hours since 2024-01-01", hours[:0:-1]),
    }
    fields = {
        name: ("time expver", "m s**-1", factor * east)
        for name, factor in (("u10", 1), ("v10", 0), ("u100", 2), ("v100", 1))
    }
    fields["fg10"] = ("time1", "m s**-1", 10 + np.arange(len(hours) - 1))
    fields["t2m"] = ("time", "K", np.full(len(hours), 288.15))
    fields["sp"] = ("time", "Pa", np.full(len(hours), 101325))
    return write_netcdf(path, axes, fields)


def test_single_levels_with_two_versions_and_gusts(tmp_path):
    records = read_records(single_levels(tmp_path / "era5", [0, 1, 2]))
    assert_allclose(records.east_m_s, [[1, 2], [2, 4], [3, 6]])
    assert_allclose(records.gust_m_s, [1, 11, 10])
    assert_allclose(records.density, 1.225, atol=2e-4)
    assert records.kind == "reanalysis"
    assert records.notes[-1] == "1 of 3 records have no gust: their mean wind is taken."


@pytest.mark.parametrize(("hours", "kind"), [([0, 24, 48], "daily"), ([6, 750, 1446], "monthly")])
def test_means_are_refused(tmp_path, hours, kind):
    with pytest.raises(InputError, match=f"seems to hold {kind} values"):
        read_records(single_levels(tmp_path / "era5", hours))


def reply(count=4, members=("",), **series):
    """The speed at 10 m is the number of the hour, plus ten for each further member."""
    times = np.datetime64("2024-01-01T00:00") + np.arange(count) * np.timedelta64(1, "h")
    hourly = {}
    for number, member in enumerate(members):
        hourly[f"wind_speed_10m{member}"] = [10 * number + hour % 24 for hour in range(count)]
        hourly[f"wind_direction_10m{member}"] = [270] * count
    hourly |= series
    units = {key: {"s": "m/s", "d": "°", "r": "°C"}[key[5]] for key in hourly}
    place = {"latitude": 52.2, "longitude": 13.0, "elevation": 40, "utc_offset_seconds": 3600}
    hourly["time"] = times.astype(str).tolist()
    return json.dumps(place | {"hourly_units": units, "hourly": hourly})


def test_each_member_at_each_hour_is_a_record(read):
    records = read(reply(2, members=("", "_member01")), **SITE)
    assert_allclose(records.east_m_s[:, 0], [0, 10, 1, 11])
    assert records.label(1) == "2023-12-31 23:00 UTC, member 1"
    assert (records.kind, records.ground_elevation_m) == ("forecast", 40)
    assert read(reply(24 * 20)).kind == "reanalysis"
    with pytest.raises(InputError, match="km from the site"):
        read(reply(), latitude_deg=50, longitude_deg=13)


def test_only_a_gap_that_matters_drops_a_record(read):
    text = reply(wind_speed_80m=[9, None, 9, 9], wind_direction_80m=[0] * 4)
    records = read(text, top_m=50)
    assert_allclose(records.east_m_s[:, 0], [0, 2, 3])
    assert records.notes == ["1 of 4 records lack values, most often the wind at 80 m: dropped."]
    assert read(text, top_m=10).east_m_s.shape == (4, 1)
    with pytest.raises(InputError, match="3 of 4 records lack values, most often the wind at 80 m"):
        read(reply(wind_speed_80m=[9, None, None, None], wind_direction_80m=[0] * 4))
    with pytest.raises(InputError, match="4 of 4 records lack values, most often the wind at 80 m"):
        read(reply(wind_speed_80m=[9, 9, 9, 9]))
    cold = read(reply(temperature_2m=[1, None, 1, 1]))
    assert (len(cold), cold.density) == (4, None)
    assert "25 % of the records lack it" in cold.notes[0]


@pytest.mark.parametrize(
    "text",
    [
        '{"daily_units": {}, "daily": {"time": ["2024-01-01"], "wind_speed_10m_max": [9]}}',
        "latitude,longitude,elevation,utc_offset_seconds\n52,13,40,0\n\n"
        "time,wind_speed_10m_max (km/h)\n2024-01-01,9\n",
    ],
)
def test_daily_replies_are_refused(read, text):
    with pytest.raises(InputError, match="Open-Meteo's daily values"):
        read(text)


def ascent(day, levels):
    """Levels are a height and a speed from the west. The first is the station's, at 100 m."""
    header = (
        f"#GMM00010393 2020 06 {day:02} 12 1100 {len(levels):4} ncdc-gts          522167   141167\n"
    )
    rows = [
        f"{21 if height == 100 else 20} -9999 {100000 - 11 * height:6} {height:5}   150 -9999 "
        f"-9999   270 {-9999 if speed is None else 10 * speed:5}\n"
        for height, speed in levels
    ]
    return header + "".join(rows)


def test_ascents_go_onto_common_heights_and_the_broken_are_dropped(read, tmp_path):
    text = (
        ascent(1, [(100, 2), (600, 7), (3100, 32)])
        + ascent(2, [(100, 4), (300, 8), (1500, 32), (2000, 40)])
        + ascent(3, [(100, 4), (300, 8)])
        + ascent(4, [(100, None), (900, 8), (3000, 9)])
        + ascent(5, [(100, 1), (2100, 1)])
    )
    records = read(text, top_m=1000)
    assert_allclose(records.wind_at(777)[:, 0], [9.77, 19.54, 1], atol=0.01)
    assert (records.kind, records.ground_elevation_m) == ("sounding", 100)
    assert records.notes[0].startswith("2 of 5 records lack values")
    assert_each_is_its_sounding(records, tmp_path / "weather", 1e-6)
    hill = read(text, top_m=1000, ground_elevation_m=200)
    assert_each_is_its_sounding(hill, tmp_path / "weather", 1e-6, ground_elevation_m=200)


def test_a_bulletin_needs_the_ground(read):
    bulletin = "DATA BASED ON 020000Z\nFT  3000    6000\nBBB 2710 2720+02\n"
    with pytest.raises(InputError, match="Give ground_elevation_m"):
        read(bulletin)
    records = read(bulletin, ground_elevation_m=14.4)
    assert_allclose([records.height_m, records.east_m_s[0] / KNOT], [[900, 1814.4], [10, 20]])
    assert "Below it the wind is held" in records.notes[-1]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (MAST, {}),
        (
            "Mast 2\nDate;Time (UTC);Wind speed at 10 m (km/h);Wind from 10 m;Speed 100m (km/h);"
            "Wind from 100m\n1.5.2024;7:00;18;90;36;0\n1.5.2024;6:00;14,4;270;28,8;180\n",
            {},
        ),
        (
            "Timestamp,U 10 m,V 10 m,U 100 m,V 100 m\n,m/s,m/s,m/s,m/s\n"
            "2024-05-01T08:00+02:00,4,0,0,8\n2024-05-01T09:00+02:00,-5,0,0,-10\n",
            {},
        ),
        (
            "time,wind_speed_10m (m/s),wind_direction_10m (°),wind_speed_100m (m/s),"
            "wind_direction_100m (°)\n" + MAST.partition("\n")[2],
            {"direction": "from"},
        ),
        (
            "valid_time,u100,v100,u10,v10,t2m,sp,latitude,longitude\n"
            "2024-05-01 06:00:00,0,8,4,0,288,101000,52.25,13\n"
            "2024-05-01 07:00:00,0,-10,-5,0,288,101000,52.25,13\n",
            SITE,
        ),
        (
            "time,height_agl_m,speed_m_s,from_deg\n2024-05-01 06:00,10,4,270\n"
            "2024-05-01 06:00,100,8,180\n2024-05-01 07:00,10,5,90\n2024-05-01 07:00,100,10,0\n",
            {},
        ),
    ],
)
def test_tables_as_people_write_them(read, text, options):
    records = read(text, **options)
    assert records.height_m.tolist() == [10, 100]
    assert_allclose(records.east_m_s, [[4, 0], [-5, 0]], atol=1e-9)
    assert_allclose(records.north_m_s, [[0, 8], [0, -10]], atol=1e-9)
    assert records.label(1) == "2024-05-01 07:00 UTC"


def test_a_mast_with_one_vane_gusts_and_air(read):
    records = read(
        "time,Speed 33 ft (kt),Speed 200 ft (kt),Wind from 200 ft,Gust,Temp (C),QFE (hPa)\n"
        "2024-05-01 06:00,10,20,270,18,15,1013.25\n2024-05-01 07:00,8,9,270,,15,1013.25\n"
    )
    assert_allclose(records.height_m, [10.0584, 60.96])
    assert_allclose(records.east_m_s / KNOT, [[10, 20], [8, 9]])
    assert_allclose(records.gust_m_s / KNOT, [18, 8])
    assert_allclose(records.density, 1.225, atol=1e-4)
    assert "taken to be in UTC" in records.notes[0]
    assert "takes its direction from 'Wind from 200 ft'" in records.notes[1]


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        (MAST.replace("T07", "T06"), {}, "2024-05-01 06:00 UTC more than once"),
        (MAST.replace("time_utc", "Time (CET)"), {}, "may not be in UTC"),
        (MAST.replace("time_utc", "when"), {}, "no column named 'time'"),
        (MAST.replace("2024-05-01T07", "01/05/2024 07"), {}, "line 3: .* day or the month first"),
        (MAST.replace("from_", "direction_"), {}, "does not say whether"),
        (MAST.replace(",10,0", ",999,0"), {}, "line 3: a wind speed of 999"),
        ("time,speed_kt,from_deg\n2024-05-01 06:00,4,270\n", {}, "height above the ground in the"),
        (MAST, {"datum": "msl"}, "has agl heights"),
        (MAST, {"top_m": -1}, "top_m is -1"),
    ],
)
def test_a_faulty_table_is_refused(read, text, options, words):
    with pytest.raises(InputError, match=words):
        read(text, **options)


def test_the_example_year_is_a_plausible_climate():
    records = read_records(Path(examples.__file__).with_name("survey.csv"))
    speed = speeds(records, 10)
    assert (len(records), records.kind) == (8760, "unknown")
    assert speed.mean() == pytest.approx(3.8, abs=0.1)
    assert np.corrcoef(speed[1:], speed[:-1])[0, 1] == pytest.approx(0.95, abs=0.01)
    assert (records.wind_at(10).mean(axis=0) > 0.5).all()  # from the south-west
    assert speeds(records.selected([12, 1, 2]), 10).mean() > speed.mean()
    assert speeds(records.selected(hours_utc=[12, 16]), 10).mean() > speed.mean()
