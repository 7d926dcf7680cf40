import json
import pickle
from datetime import UTC, datetime

import numpy as np
import pytest
from numpy.testing import assert_allclose

import phugoid
from phugoid import InputError, examples
from phugoid.files.weather import read_sounding
from phugoid.world.wind import speed_and_direction

KNOT = 1852 / 3600


def geometric(height):
    return 6356766 * np.array(height) / (6356766 - np.array(height))


def winds(sounding):
    return speed_and_direction(sounding.east_m_s, sounding.north_m_s)


@pytest.fixture
def read(tmp_path):
    def from_text(text, **options):
        (tmp_path / "weather").write_text(text, encoding="utf-8")
        return read_sounding(tmp_path / "weather", **options)

    return from_text


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("height_agl_m,speed_m_s,from_deg\n10,5,360\n200,7.5,90\n", {}),
        ("\ufeffHeight (m AGL);Wind speed (km/h);Wind from (°)\n200;27,0;90\n10;18;0\n", {}),
        ("Height (m AGL),Wind (m/s),Wind from (°)\n10,5,0°\n200,7.5,90°\n", {}),
        (
            "time,agl_m,speed_m_s,from_deg\n2024-05-01 12:00,10,1,0\n2024-05-01 12:00,200,1,0\n"
            "2024-05-01 12:05,10,5,0\n2024-05-01 12:05,200,7.5,90\n",
            {"time": "2024-05-01 12:05"},
        ),
        ("Alt (km),Spd (m/s),Dir (towards)\n0.01,5,180\n0.2,7.5,270\n", {"datum": "agl"}),
        (
            "z,u,v\n10,0,-5\n200,-7.5,0\n",
            {"datum": "agl", "units": {"height": "m", "speed": "m/s"}},
        ),
        ("agl_m,east_m_s,north_m_s\n-20,9,9\n10,1,-4\n10,-1,-6\n50,,\n90,-999,3\n200,-7.5,0\n", {}),
        (
            "time,height agl,speed,direction\n,m,m/s,deg\n2024-05-01 06:00,10,1,0\n"
            "2024-05-01 12:00,10,5,0\n2024-05-01 12:00,200,7.5,90\n",
            {"direction": "from", "time": "2024-05-01 12:00"},
        ),
    ],
)
def test_csv_profiles(read, text, options):
    sounding = read(text, **options)
    found = [sounding.wind_height_m, sounding.east_m_s, sounding.north_m_s]
    assert_allclose(found, [[10, 200], [0, -7.5], [-5, 0]], atol=1e-12)
    assert sounding.datum == "agl"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("height_m,speed_m_s,from_deg\n10,5,0\n", 'datum = "agl"'),
        ("agl_m,speed_m_s,direction_deg\n10,5,0\n", 'direction = "from"'),
        ("agl_m,speed,from_deg\n10,5,0\n", "'speed' has no unit"),
        ("agl_m,speed_m_s\n10,5\n", "needs the columns speed and direction"),
        ("agl_m,speed_m_s,dir (magnetic)\n10,5,0\n", "magnetic"),
        ("agl_m,speed_m_s,from_deg\n10,5,0\n20,-5,0\n", "line 3: a wind speed of -5"),
        ("agl_m,speed_m_s,from_deg\n10,5,999\n", "line 2: a wind direction"),
        ("agl_m,u_m_s,v_m_s,temp_K\n10,5,0,15\n", "line 2: a temperature of 15 K"),
        ("time,agl_m,u_m_s,v_m_s\n2024-05-01,10,1,1\n2024-05-02,10,2,2\n", "holds 2 times"),
        ("<HTML><BODY>Can't get 99999 Observations</BODY></HTML>", "It says \"Can't get"),
        ('{"error": true, "reason": "Latitude must be in range"}', "Latitude must"),
        ("GRIB....", "GRIB file"),
        ("\n", "is empty"),
    ],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_wind_between_350_and_10_degrees_passes_through_north(read):
    wind = read("agl_m,speed_m_s,from_deg\n0,5,350\n100,5,10\n").wind()
    assert_allclose(wind.at(50.0), [0, -5 * np.cos(np.radians(10))], atol=1e-12)


def test_missing_pressures_follow_from_the_weight_of_the_air(read):
    sounding = read("msl_m,temp_C,pressure_hPa\n0,15,1013.25\n500,11.75,\n1000,8.5,\n")
    assert_allclose(sounding.pressure_Pa, [101325, 95461, 89876], atol=1)  # the 1976 tables
    with pytest.raises(InputError, match="no level with a height and a wind"):
        sounding.wind()


def test_a_pressure_known_under_the_site_still_counts(read):
    text = "msl_m,temp_C,pressure_hPa\n0,,980\n100,0,\n"
    expected = 98000 * np.exp(-9.80665 * 100 / (287.053 * 273.15))
    assert read(text, ground_elevation_m=90).pressure_Pa == pytest.approx([expected], abs=0.1)


def test_a_time_that_cannot_be_checked_is_pointed_out(read):
    assert "No date" in read("agl_m,u_m_s,v_m_s\n10,5,0\n", time="2024-05-01").notes[0]


ASCENT = """<H2>12345 ABC Somewhere Observations at 00Z 02 Jun 2020</H2>
<PRE>
-----------------------------------------------------------------------------
   PRES   HGHT   TEMP   DWPT   RELH   MIXR   DRCT   SKNT   THTA   THTE   THTV
    hPa     m      C      C      %    g/kg    deg   knot     K      K      K
-----------------------------------------------------------------------------
 1000.0    100
  980.0    300   15.0   10.0     72   7.90    270     10  289.8  312.0  291.2
  900.0   1000   10.0                         270     30  291.8         291.8
  800.0   2000    3.0                                     294.3
</PRE><PRE>
                           Station latitude: -12.50
                          Station longitude: 130.00
                          Station elevation: 300.0
</PRE>
"""


def test_a_wyoming_page_is_cut_by_position(read):
    sounding = read(ASCENT)
    assert_allclose(sounding.wind_height_m, geometric([300, 1000]))
    assert_allclose(sounding.east_m_s, [10 * KNOT, 30 * KNOT])
    assert_allclose(sounding.temperature_K, [288.15, 283.15, 276.15])
    assert_allclose(sounding.pressure_Pa, [98000, 90000, 80000])
    assert (sounding.ground_elevation_m, sounding.latitude_deg) == (300, -12.5)
    assert sounding.notes == ("1 level below the ground: dropped.", "1 level without wind.")
    assert_allclose(read(ASCENT.replace("SKNT", "SPED").replace("knot", " m/s")).east_m_s, [10, 30])


def test_a_site_above_the_station_keeps_the_wind_near_its_ground(read):
    sounding = read(ASCENT, ground_elevation_m=335)
    assert sounding.wind_height_m[0] == 335
    assert sounding.east_m_s[0] == pytest.approx(11 * KNOT, abs=1e-3)


def test_a_page_with_several_ascents_or_damage(read):
    page = ASCENT + ASCENT.replace("00Z", "12Z").replace("270     10", "270     20")
    assert read(page, time="2020-06-02 11:00").east_m_s[0] == pytest.approx(20 * KNOT)
    for text, options, message in [
        (page, {}, "holds 2 times"),
        (page, {"time": "2020-06-03"}, "has no data for"),
        (ASCENT + ASCENT.replace("12345", "54321"), {}, "stations 12345 ABC, 54321 ABC"),
        (ASCENT[: ASCENT.index("  800.0")], {}, "cut off"),
        (ASCENT.replace("  ", " "), {}, "line 7.*do not line up"),
    ]:
        with pytest.raises(InputError, match=message):
            read(text, **options)


BULLETIN = """DATA BASED ON 020000Z
FT  3000    6000    9000   12000   18000   24000  30000  34000  39000
AAA      1505+18 1508+11 1406+05 9900-06 9900-16 262233 262543 274853
BBB 0209 0414+02 0112-01 3211-04 2836-17 2760-27 760339 761548 269653
"""


def test_winds_aloft(read):
    high, low = read(BULLETIN, station="aaa"), read(BULLETIN, station="KBBB")
    assert (high.wind_height_m[0], winds(high)[0][3]) == (pytest.approx(1828.8), 0)
    assert_allclose(winds(low)[0] / KNOT, [9, 14, 12, 11, 36, 60, 103, 115, 96])
    assert_allclose(winds(low)[1], [20, 40, 10, 320, 280, 270, 260, 260, 260])
    assert_allclose(low.temperature_K - 273.15, [2, -1, -4, -17, -27, -39, -48, -53])
    squeezed = "\n".join(" ".join(line.split()) for line in BULLETIN.splitlines())
    assert_allclose(read(squeezed, station="AAA").wind_height_m, high.wind_height_m)
    with pytest.raises(InputError, match="holds 2 stations"):
        read(BULLETIN)
    for text in (BULLETIN, squeezed):
        for cut in range(2, 55):
            with pytest.raises(InputError):
                read(text.rstrip()[: 1 - cut], station="BBB")


def test_winds_aloft_without_a_temperature_near_a_high_station(read):
    sounding = read(BULLETIN.replace("1505+18", "1505   "), station="AAA")
    assert (sounding.wind_height_m[0], sounding.air_height_m[0]) == pytest.approx((1828.8, 2743.2))


def test_a_descent_below_the_winds_aloft_needs_a_surface_wind(read):
    with pytest.raises(InputError, match="surface_speed_m_s"):
        read(BULLETIN, station="BBB").wind(start_altitude_m=300)
    surface = {"ground_elevation_m": 50, "surface_speed_m_s": 3, "surface_from_deg": 270}
    wind = read(BULLETIN, station="BBB", **surface).wind(start_altitude_m=300)
    assert (wind.height_m[0], wind.east_m_s[0]) == (60, 3)


def forecast(**changes):
    series = {
        "wind_speed_10m": ("km/h", [18, 36]),
        "wind_direction_10m": ("°", [350, 10]),
        "windspeed_120m": ("kn", [20, None]),
        "winddirection_120m": ("°", [270, None]),
        "wind_gusts_10m": ("km/h", [90, 90]),
        "temperature_2m": ("°F", [59, 59]),
        "surface_pressure": ("hPa", [955, 955]),
    }
    for level, height in ((1000, 100), (950, 560), (900, 1000)):
        series[f"wind_speed_{level}hPa"] = ("m/s", [12, 12])
        series[f"wind_direction_{level}hPa"] = ("°", [180, 180])
        series[f"geopotential_height_{level}hPa"] = ("m", [height, height + 10])
    hourly = {key: values for key, (_, values) in series.items()}
    return {
        "latitude": 47.0,
        "longitude": 8.0,
        "elevation": 500,
        "utc_offset_seconds": 7200,
        "hourly_units": {key: unit for key, (unit, _) in series.items()},
        "hourly": {"time": ["2024-06-01T12:00", "2024-06-01T13:00"], **hourly},
    } | changes


def test_open_meteo(read):
    text = json.dumps(forecast())
    noon = read(text, time="2024-06-01 12:00")
    assert noon.time == datetime(2024, 6, 1, 10, tzinfo=UTC)
    assert_allclose(noon.wind_height_m, [510, 620, geometric(1000)])
    assert_allclose(winds(noon), [[5, 20 * KNOT, 12], [350, 270, 180]])
    assert_allclose([noon.temperature_K[0], noon.pressure_Pa[0]], [288.15, 95480], rtol=1e-4)
    later = read(text, time="2024-06-01T10:30Z")
    assert_allclose(later.wind_height_m, [510, *geometric([565, 1005])])
    assert later.north_m_s[0] == pytest.approx(-7.5 * np.cos(np.radians(10)))
    elsewhere = read(text, time="2024-06-01 13:00", latitude_deg=48, longitude_deg=8)
    assert elsewhere.notes[0] == "The wind at 120 m has no value at that time."
    assert "111 km from the site" in elsewhere.notes[-1]
    both = json.dumps([forecast(), forecast(latitude=50.0, elevation=0)])
    assert (
        read(both, time="2024-06-01 12:00", latitude_deg=50.1, longitude_deg=8).wind_height_m[0]
        == 10
    )
    for faulty, options, message in [
        (text, {}, "holds 2 times"),
        (text, {"time": "2024-06-01 14:00"}, "has no data for"),
        (both, {}, "2 locations"),
        (text.replace("[18, 36]", "[18]"), {"time": "2024-06-01 12:00"}, "should list 2"),
    ]:
        with pytest.raises(InputError, match=message):
            read(faulty, **options)


GRIDS = {
    "old ERA5": ("NETCDF3_64BIT_OFFSET", "time level latitude longitude", "z u v t"),
    "new ERA5": ("NETCDF4", "valid_time pressure_level latitude longitude", "z u v t"),
    "NOMADS": ("NETCDF3_CLASSIC", "time lev lat lon", "hgtprs ugrdprs vgrdprs tmpprs"),
    "THREDDS": (
        "NETCDF4",
        "time1 isobaric lat lon",
        "Geopotential_height_isobaric u-component_of_wind_isobaric "
        "v-component_of_wind_isobaric Temperature_isobaric",
    ),
}
SITE = {"latitude_deg": 47.25, "longitude_deg": -30, "ground_elevation_m": 400}


def write_grid(path, name, longitudes=(0, 120, 240)):
    """East wind is hour + latitude - 47; north wind is the index of the longitude."""
    netCDF4 = pytest.importorskip("netCDF4")
    form, dimensions, names = GRIDS[name]
    hours, levels, latitudes = np.array([0, 6, 7]), np.array([1000, 900, 800]), np.array([48, 47])
    hour, level, latitude, place = np.meshgrid(hours, levels, latitudes, range(3), indexing="ij")
    scale, unit = (9.80665, "m**2 s**-2") if "ERA5" in name else (1, "gpm")
    axes = [
        (hours, "hours since 2024-06-01"),
        (levels * 100, "Pa") if name == "THREDDS" else (levels, "millibars"),
        (latitudes, "degrees_north"),
        (longitudes, "degrees_east"),
    ]
    fields = [
        (scale * (100 + 9 * (1000 - level)), unit),
        (hour + latitude - 47, "m s**-1"),
        (place, "m/s"),
        (190 + level / 10, "K"),
    ]
    with netCDF4.Dataset(path, "w", format=form) as dataset:
        for key, (values, unit) in zip(dimensions.split(), axes, strict=True):
            dataset.createDimension(key, len(values))
            dataset.createVariable(key, "f8", key).units = unit
            dataset[key][:] = values
        for key, (values, unit) in zip(names.split(), fields, strict=True):
            variable = dataset.createVariable(
                key, "i2" if "old" in name else "f4", dimensions.split()
            )
            variable.setncatts(
                {"long_name": f"x [{unit}]"} if name == "NOMADS" else {"units": unit}
            )
            if "old" in name:
                variable.setncatts(
                    {"scale_factor": np.ptp(values) / 3e4, "add_offset": values.mean()}
                )
            variable[:] = values
    return path


@pytest.mark.parametrize("name", GRIDS)
def test_netcdf_grids(tmp_path, name):
    file = write_grid(tmp_path / "grid", name)
    sounding = read_sounding(file, time="2024-06-01 03:00", **SITE)
    assert_allclose(sounding.wind_height_m, geometric([1000, 1900]), atol=0.05)
    assert_allclose([sounding.east_m_s, sounding.north_m_s], [[3.25] * 2, [0.5] * 2], atol=1e-3)
    assert_allclose(sounding.temperature_K, [280, 270], atol=1e-3)
    assert_allclose(sounding.pressure_Pa, [90000, 80000])
    file.write_bytes(file.read_bytes()[:-40])
    with pytest.raises(InputError, match="cut off"):
        read_sounding(file, time="2024-06-01 03:00", **SITE)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"longitude_deg": 11}, "covers longitudes 8 to 10"),
        ({"longitude_deg": -170.5}, "covers longitudes 8 to 10"),
        ({"latitude_deg": 46.9}, "covers latitudes 47 to 48"),
        ({"time": "2024-06-01 07:01"}, "has no data for"),
        ({"ground_elevation_m": None}, "ground_elevation_m"),
    ],
)
def test_outside_a_grid(tmp_path, changes, message):
    file = write_grid(tmp_path / "grid", "new ERA5", (8, 9, 10))
    with pytest.raises(InputError, match=message):
        read_sounding(file, **SITE | {"longitude_deg": 9, "time": "2024-06-01"} | changes)


def write_converted_grib(path, along, hours):
    """As cfgrib lays it out: the run's `time`, and a `valid_time`. East wind is the valid hour."""
    netCDF4 = pytest.importorskip("netCDF4")
    with netCDF4.Dataset(path, "w") as dataset:
        dataset.createDimension("isobaricInhPa", 2)
        for name in along:
            dataset.createDimension(name, np.size(hours))
        column, clock = (*along, "isobaricInhPa"), "hours since 2024-06-01"
        for name, dimensions, unit, values in [
            ("isobaricInhPa", column[-1:], "hPa", [900, 800]),
            ("time", along * (along == ("time",)), clock, [0, 6] if along == ("time",) else 0),
            ("valid_time", along, clock, hours),
            ("latitude", (), "degrees_north", 48.25),
            ("longitude", (), "degrees_east", 330),
            ("gh", column, "gpm", [1000, 2000]),
            ("u", column, "m s**-1", np.array(hours)[..., None] * [1, 1]),
            ("v", column, "m s**-1", 0),
        ]:
            dataset.createVariable(name, "f8", dimensions).units = unit
            dataset[name][...] = values
    return path


@pytest.mark.parametrize(("along", "hours"), [((), 6), (("step",), [3, 9]), (("time",), [3, 9])])
def test_a_converted_grib_file_counts_by_its_valid_time(tmp_path, along, hours):
    file = write_converted_grib(tmp_path / "grid", along, hours)
    sounding = read_sounding(file, time="2024-06-01 06:00", **SITE)
    assert_allclose(sounding.east_m_s, 6)
    assert sounding.notes == ("The data are for a place 111 km from the site.",)
    with pytest.raises(InputError, match="has no data for"):
        read_sounding(file, time="2024-06-01 00:00", **SITE)


def test_both_real_forms_of_one_ascent_agree(outside_data):
    page, table = (
        read_sounding(outside_data / f"wind/wyoming_OUN_1999-05-04_00Z.{x}")
        for x in ("html", "csv")
    )
    assert (len(page.wind_height_m), page.ground_elevation_m, table.ground_elevation_m) == (
        30,
        345,
        345,
    )
    assert_allclose(page.wind_height_m, table.wind_height_m)
    assert_allclose(winds(page), winds(table), atol=KNOT / 2 + 0.05)
    assert_allclose(np.transpose(winds(page))[1], [40 * KNOT, 165])
    assert_allclose(page.pressure_Pa, table.pressure_Pa, atol=11)


def test_real_forecasts(outside_data):
    file = outside_data / "wind/openmeteo_saltlake_2024-05-05.json"
    sounding = read_sounding(file, time="2024-05-05T15:00Z")
    assert_allclose(sounding.wind_height_m[:3], [1298, 1368, geometric(1853)])
    assert_allclose(np.transpose(winds(sounding))[1], [23 * 0.44704, 283])
    pytest.importorskip("netCDF4")
    file = outside_data / "wind/era5_switzerland_2020-02-22.nc"
    sounding = read_sounding(file, time="2020-02-22 12:00", **SITE | {"longitude_deg": 9})
    level = abs(sounding.pressure_Pa - 85000).argmin()
    found = [x[level] for x in (sounding.east_m_s, sounding.north_m_s, sounding.temperature_K)]
    assert_allclose(found, [7.350, 1.378, 278.72], atol=5e-3)
    assert sounding.wind_height_m[level] == pytest.approx(geometric(15642.2 / 9.80665), abs=0.01)


def test_the_example_lands_where_the_same_table_typed_in_does():
    from_file = phugoid.run(examples.path("wind-file"))
    typed = {
        "datum": "agl",
        "height_m": [10, 50, 100, 200, 400, 600],
        "speed_m_s": ["7 kt", "10 kt", "12 kt", "14 kt", "17 kt", "18 kt"],
        "from_deg": [335, 340, 350, 0, 15, 25],
        "roughness_m": 0.03,
    }
    same = phugoid.run(examples.path("wind-file"), settings={"wind": typed})
    for key in ("touchdown.east_m", "touchdown.north_m"):
        assert from_file[key] == pytest.approx(same[key], abs=1e-4)


def test_a_sounding_as_a_frame_also_after_pickling(read):
    sounding = read("agl_m,u_m_s,v_m_s,temp_K\n200,3,4,\n10,1,2,288\n50,,,287\n")
    frame = pickle.loads(pickle.dumps(sounding)).to_frame()
    assert (frame.index.name, frame.index.tolist()) == ("height_agl_m", [10, 50, 200])
    assert list(frame.columns) == ["east_m_s", "north_m_s", "temperature_K", "pressure_Pa"]
    nan = np.nan
    assert_allclose(frame, [[1, 2, 288, nan], [nan, nan, 287, nan], [3, 4, nan, nan]])


def test_locations_that_are_no_forecasts_are_refused(read):
    with pytest.raises(InputError, match="no location near"):
        read('["hourly_units"]', latitude_deg=47, longitude_deg=8)


def test_unwritten_and_invalid_values_of_a_grid_are_no_winds(tmp_path):
    file = write_grid(tmp_path / "grid", "old ERA5")
    netCDF4 = pytest.importorskip("netCDF4")
    with netCDF4.Dataset(file, "a") as dataset:
        dataset.set_auto_maskandscale(False)
        dataset["u"][:, 0] = netCDF4.default_fillvals["i2"]
        dataset["v"].valid_range = np.int16([-20_000, 20_000])
        dataset["v"][:, 1] = 30_000
    sounding = read_sounding(file, time="2024-06-01", **SITE | {"ground_elevation_m": 0})
    assert_allclose(sounding.wind_height_m, geometric([1900]), atol=0.05)
