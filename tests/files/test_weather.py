import json
import pickle
from datetime import UTC, datetime

import numpy as np
import pytest
from numpy.testing import assert_allclose

import phugoid
from phugoid import InputError, examples
from phugoid.files.weather import read_sounding
from phugoid.files.weather.open_meteo import KEY, hourly_variables
from phugoid.schema import validated
from phugoid.studies.common.weather import Weather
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
        ("Unable to retrieve the data for ABC at 2020-06-02 01:00:00.\n", "no such sounding"),
        ("agl_m,temp_C,humidity\n10,20,0.5\n", "does not say what 'humidity' measures"),
        ("agl_m,temp_C,rh (%)\n10,20,500\n", "line 2: a relative humidity"),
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


def present_page(station, hour, latitude):
    table = ASCENT[ASCENT.index("<PRE>") : ASCENT.index("</PRE>") + 7]
    style = "<style>" + ".part { margin: 0; }\n" * 100 + "</style>"
    title = f"<H1>Observations for Station {station} at {hour} UTC 02 Jun 2020</H1>"
    return f"{title}\n{style}\n<I>Latitude: {latitude} Longitude: 14.0</I>\n{table}"


def test_each_of_the_present_pages_keeps_its_station_time_and_place(read):
    pages = present_page(10393, "00", 52.0) + present_page(10548, "12", 50.0)
    for station, hour, latitude in [("10393", 0, 52), ("10548", 12, 50)]:
        sounding = read(pages, station=station)
        assert (sounding.time.hour, sounding.latitude_deg) == (hour, latitude)
    with pytest.raises(InputError, match="has no data for"):
        read(pages, station="10393", time="2020-06-02 12:00")


@pytest.mark.parametrize(
    "text", [present_page(10393, "00", 52.0), "lat,lon,agl_m,u_m_s,v_m_s\n52,14,10,1,1\n"]
)
def test_a_sounding_serves_for_200_km_unless_more_is_allowed(read, text):
    assert "133 km from the site" in read(text, latitude_deg=53.2, longitude_deg=14).notes[-1]
    with pytest.raises(InputError, match="222 km from the site"):
        read(text, latitude_deg=54, longitude_deg=14)
    assert "222 km" in read(text, latitude_deg=54, longitude_deg=14, max_distance_m=3e5).notes[-1]


@pytest.mark.parametrize(
    ("heading", "value"),
    [
        ("Relative humidity (%)", 50),
        ("RH", 50),
        ("dew_point_C", 9.27),
        ("Dewpoint", 9.27),
        ("mixing ratio (g/kg)", 7.26),
        ("specific_humidity_kg_kg", 0.00721),
        ("specific humidity (kg/kg)", 0.00721),
    ],
)
def test_every_measure_of_humidity_gives_the_density_of_moist_air(read, heading, value):
    text = f"msl_m,temp_C,pressure_hPa,{heading}\n0,20,1013.25,{value}\n100,20,,\n"
    sounding = read(text)
    air = sounding.atmosphere().at(0.0)
    # CIPM-2007 gives 1.1993 kg/m³, of which 0.0005 is the real gas's. Dry air has 1.2041.
    assert (air.temperature, air.density) == pytest.approx((293.15, 1.1988), abs=1e-4)
    fall = np.log(sounding.pressure_Pa[0] / sounding.pressure_Pa[1])
    assert fall == pytest.approx(1.1988 * 9.80665 * 100 / 101325, rel=3e-4)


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


def test_a_bulletin_with_control_characters_and_its_periods_of_use(read):
    def period(line, wind):
        rows = BULLETIN.replace("0209", wind).replace("\nFT", f"\n{line}\nFT")
        return "\x01" + rows.replace("\n", "\r\r\n\x1e") + "\x03"

    text = period("VALID 311200Z   FOR USE 0900-1800Z.", "0209")
    text += period("VALID 010000Z   FOR USE 1800-0600Z.", "0230")
    for time, knots, day in [("2024-05-31 10:00", 9, 31), ("2024-05-31 22:00", 30, 1)]:
        sounding = read(text, station="BBB", time=time)
        assert (winds(sounding)[0][0] / KNOT, sounding.time.day) == pytest.approx((knots, day))
    for time, message in [(None, "Give a time"), ("2024-06-01 07:00", "has no data for")]:
        with pytest.raises(InputError, match=message):
            read(text, station="BBB", time=time)


ARCHIVE = """\
#XXM00012345 2020 06 02 00 2315    4 ncdc-gts           523000   -41000
21     0 100000B-8888     0B  500 -9999   270    50
20   100  95000 -9999     0B-9999    90 -9999 -9999
10   200  90000   942B    0B-9999 -9999   180   105
30   300  -9999  1500 -9999 -9999 -9999    90   200
"""


def test_igra_places_levels_that_have_only_a_pressure(read):
    later = ARCHIVE.replace("02 00 2315", "02 99 1130").replace("270    50", "270    70")
    sounding = read(ARCHIVE + later, time="2020-06-02 01:00", station="12345")
    heights = 942 - 287.053 * 273.15 / 9.80665 * np.log([100 / 90, 95 / 90, 1])
    assert_allclose(sounding.air_height_m, geometric(heights), atol=0.01)
    assert_allclose(winds(sounding), [[5, 10.5, 20], [270, 180, 90]])
    # Saturated air holds 611 Pa of vapour at 0 °C, and 310 Pa at −9 °C.
    assert_allclose(sounding.specific_humidity[:2], [0.622 * 305.5 / 1e5, 0.622 * 310 / 95e3], 5e-3)
    assert (sounding.ground_elevation_m, sounding.longitude_deg) == (100, -4.1)
    assert read(ARCHIVE + later, time="2020-06-02 12:00").east_m_s[0] == pytest.approx(7)
    for cut in range(2, 150, 3):
        with pytest.raises(InputError, match="ownload"):
            read(ARCHIVE[:-cut])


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


FAR = {"latitude_deg": 48, "longitude_deg": 8, "max_distance_m": 120e3}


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
    elsewhere = read(text, time="2024-06-01 13:00", **FAR)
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
        (both, {"time": "2024-06-01 12:00", **FAR, "max_distance_m": None}, "111 km from the site"),
        (text, {"time": "2024-06-01 12:00", "member": 1}, "not an ensemble"),
        (text.replace("[18, 36]", "[18]"), {"time": "2024-06-01 12:00"}, "should list 2"),
    ]:
        with pytest.raises(InputError, match=message):
            read(faulty, **options)


def as_csv(*locations):
    """As the service writes it: only several locations are numbered."""
    details = ["latitude", "longitude", "elevation", "utc_offset_seconds"]
    units = locations[0]["hourly_units"]
    first = 0 if len(locations) > 1 else 1
    rows = [["location_id", *details]]
    rows += [[i, *(x[key] for key in details)] for i, x in enumerate(locations)]
    rows += [[], ["location_id", "time", "wind_speed_10m (km/h)"], [0, "2024-06-01T12:15", 99]]
    rows += [[], ["location_id", "time", *(f"{key} ({unit})" for key, unit in units.items())]]
    for i, location in enumerate(locations):
        rows += [[i, *row] for row in zip(*location["hourly"].values(), strict=True)]
    rows += [[], ["location_id", "time", "wind_speed_10m_max (km/h)"], [0, "2024-06-01", 99]]
    return "".join(",".join(map(str, row[first:])).replace("None", "NaN") + "\n" for row in rows)


def test_open_meteo_csv_is_its_json(read):
    options = {"time": "2024-06-01 12:20", "latitude_deg": 47, "longitude_deg": 8}
    expected = read(json.dumps(forecast()), **options).to_frame()
    text = as_csv(forecast())
    several = as_csv(forecast(latitude=50.0, elevation=0), forecast())
    for same in (text, several, text.replace(",", ";").replace(".", ",")):
        assert_allclose(read(same, **options).to_frame(), expected)
    with pytest.raises(InputError, match="first two lines"):
        read(text.partition("\n\n")[2], **options)
    with pytest.raises(InputError, match=r"line 9: .* cut off"):
        read(text[: text.index("13:00") + 12], **options)


def hourly_winds(start, count, **details):
    """The speed is the number of the hour."""
    times = np.datetime64(start) + np.arange(count) * np.timedelta64(1, "h")
    hourly = {"wind_speed_10m": list(range(count)), "wind_direction_10m": [270] * count}
    units = {"wind_speed_10m": "m/s", "wind_direction_10m": "°"}
    hourly = {"time": times.astype(str).tolist(), **hourly}
    return forecast(hourly=hourly, hourly_units=units, **details)


def test_local_times_across_a_change_of_summer_time(read):
    # Asked for in summer, every time is listed at UTC+2. The clocks go back at 01:00 UTC.
    text = json.dumps(hourly_winds("2024-10-27T00:00", 13, timezone="Europe/Zurich"))
    for time, hour in [("01:00", 1), ("02:30+01:00", 3.5), ("10:00", 11), ("09:00Z", 11)]:
        sounding = read(text, time=f"2024-10-27T{time}")
        assert sounding.east_m_s == pytest.approx([hour])
        assert bool(sounding.notes) == (hour > 3)
    with pytest.raises(InputError, match="clocks change"):
        read(text, time="2024-10-27 02:30")
    with pytest.raises(InputError, match="not known"):
        read(text.replace("Zurich", "Atlantis"), time="2024-10-27 10:00")


def test_open_meteo_lists_whole_hours_utc_in_a_zone_with_odd_minutes(read):
    india = hourly_winds("2024-06-01T00:00", 13, timezone="Asia/Kolkata", utc_offset_seconds=19800)
    assert read(json.dumps(india), time="2024-06-01T07:00Z").east_m_s == pytest.approx([12])


def test_no_interpolation_across_a_gap_in_time(read):
    reply = hourly_winds("2024-06-01T00:00", 3)
    reply["hourly"]["time"][2] = "2024-06-01T08:00"
    assert read(json.dumps(reply), time="2024-06-01 08:00").east_m_s == pytest.approx([2])
    with pytest.raises(InputError, match="gap of 7 hours"):
        read(json.dumps(reply), time="2024-06-01 02:00")


@pytest.mark.parametrize("write", [json.dumps, as_csv])
def test_an_ensemble_is_its_mean_and_says_what_that_hides(read, write):
    reply = hourly_winds("2024-06-01T00:00", 7)
    for member, speed, direction in [(1, 9, 90), (2, 6, 270), (3, None, None)]:
        for key, value in [("wind_speed_10m", speed), ("wind_direction_10m", direction)]:
            reply["hourly"][f"{key}_member{member:02}"] = [value] * 7
            reply["hourly_units"][f"{key}_member{member:02}"] = reply["hourly_units"][key]
    mean = read(write(reply), time="2024-06-01 06:00")
    assert [x.member for x in mean.members] == [0, 1, 2]
    assert (mean.east_m_s[0], mean.wind().kind) == (pytest.approx(1), "forecast")
    assert_allclose(mean.wind().members, [[[5, 0]], [[-10, 0]], [[5, 0]]])
    assert "it is 1.0 m/s, and theirs are 6.0 to 9.0 m/s" in mean.notes[0]
    assert "7.1 m/s (rms)" in mean.notes[0]
    chosen = read(write(reply), time="2024-06-01 06:00", member=1)
    assert (chosen.east_m_s[0], chosen.wind().members) == (pytest.approx(-9), None)
    with pytest.raises(InputError, match="no member 7"):
        read(write(reply), time="2024-06-01 06:00", member=7)


def test_the_variables_to_ask_for_are_those_that_are_read():
    for service in ("forecast", "ensemble", "archive"):
        unread = [key for key in hourly_variables(service) if not KEY.fullmatch(key)]
        assert unread == []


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
    assert sounding.kind == ("reanalysis" if "ERA5" in name else "forecast")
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


@pytest.mark.parametrize(
    ("longitudes", "site", "index"),
    [
        ((359, 0, 1), -0.25, 0.75),
        ((-1, 0, 1), 359.75, 0.75),
        ((179, -180, -179), 179.5, 0.5),
        ((179, 180, 181), -179.5, 1.5),
        ((0, 1, 359), -0.5, 1),
        ((8, 9, 20), 8.5, 0.5),
        ((8, 9, 20), 12, None),
        ((0, 1, 359), 100, None),
        ((179, -180, -179), 0.5, None),
    ],
)
def test_longitudes_wrap_but_have_no_gaps(tmp_path, longitudes, site, index):
    file = write_grid(tmp_path / "grid", "new ERA5", longitudes)
    options = SITE | {"longitude_deg": site, "time": "2024-06-01"}
    if index is None:
        with pytest.raises(InputError, match="no cell around"):
            read_sounding(file, **options)
    else:
        assert_allclose(read_sounding(file, **options).north_m_s, index)


def write_variables(path, sizes, variables):
    netCDF4 = pytest.importorskip("netCDF4")
    with netCDF4.Dataset(path, "w") as dataset:
        for name, size in sizes.items():
            dataset.createDimension(name, size)
        for name, dimensions, unit, values in variables:
            dataset.createVariable(name, "f8", dimensions.split()).units = unit
            dataset[name][...] = values
    return path


def test_a_netcdf_ensemble_at_stations_with_its_ground_and_humidity(tmp_path):
    file = write_variables(
        tmp_path / "points",
        {"station": 2, "level": 2, "number": 3},
        [
            ("latitude", "station", "degrees_north", [40, 47]),
            ("longitude", "station", "degrees_east", [255, 8]),
            ("level", "level", "hPa", [900, 800]),
            ("number", "number", "1", [1, 2, 5]),
            ("orog", "station", "m", [1600, 400]),
            ("gh", "station level", "gpm", [1000, 2000]),
            ("u", "station level number", "m/s", [[[0, 0, 0]], [[1, 2, 6]]]),
            ("v", "station level number", "m/s", 0),
            ("u10", "number station", "m/s", [[0, 1], [0, 1], [0, 4]]),
            ("v10", "number station", "m/s", 0),
            ("t", "station level", "K", 280),
            ("q", "station level", "kg kg**-1", [0.005, 0.003]),
        ],
    )
    mean = read_sounding(file, latitude_deg=47.1, longitude_deg=8)
    assert_allclose(mean.wind_height_m, [410, *geometric([1000, 2000])], atol=0.1)
    assert_allclose(mean.east_m_s, [2, 3, 3])
    assert_allclose(mean.specific_humidity, [0.005, 0.003])
    last = read_sounding(file, latitude_deg=47.1, longitude_deg=8, member=5)
    assert_allclose([last.east_m_s, mean.members[2].east_m_s], [[4, 6, 6]] * 2)
    with pytest.raises(InputError, match="km from the site"):
        read_sounding(file, latitude_deg=52, longitude_deg=-1)
    with pytest.importorskip("netCDF4").Dataset(file, "a") as dataset:
        dataset["u"].setncatts({"GRIB_gridType": "lambert", "GRIB_uvRelativeToGrid": 1})
    with pytest.raises(InputError, match="along a map projection"):
        read_sounding(file, latitude_deg=47.1, longitude_deg=8)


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
    sounding = read_sounding(file, time="2024-06-01 06:00", max_distance_m=120e3, **SITE)
    assert_allclose(sounding.east_m_s, 6)
    assert sounding.notes[-1] == "The data are for a place 111 km from the site."
    assert ("across 6 hours" in sounding.notes[0]) == bool(along)
    with pytest.raises(InputError, match="max_distance_m = 112000"):
        read_sounding(file, time="2024-06-01 06:00", **SITE)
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


def test_real_archives_and_bulletins(outside_data):
    ascent = read_sounding(outside_data / "formats/OAX_25030812.txt")
    assert ascent.ground_elevation_m == pytest.approx(350, abs=2)  # Omaha's, which the file lacks
    assert_allclose(np.transpose(winds(ascent))[1], [4.7, 277])
    bulletin = read_sounding(outside_data / "formats/FD1US1_controlchar.txt", station="ABR")
    assert_allclose(np.transpose(winds(bulletin))[0], [14 * KNOT, 80])
    year = outside_data / "operation/openmeteo_minnesota_2023.csv"
    assert_allclose(
        winds(read_sounding(year, time="2022-12-31 01:00")), [[5.83, 11.02], [149, 156]]
    )
    summer = read_sounding(outside_data / "formats/om_dst.json", time="2026-07-15 15:00")
    assert summer.time == datetime(2026, 7, 15, 21, tzinfo=UTC)


@pytest.mark.parametrize(
    ("name", "time", "message"),
    [
        ("era5_days_12_and_15.nc", "2023-10-14 12:00", "gap of 62 hours"),
        ("ncss_point_completed.nc", None, "latitude 40, longitude -105"),
    ],
)
def test_real_files_for_another_time_or_place(outside_data, name, time, message):
    pytest.importorskip("netCDF4")
    site = {"latitude_deg": 39.4, "longitude_deg": -8.3, "ground_elevation_m": 160}
    with pytest.raises(InputError, match=message):
        read_sounding(outside_data / "formats" / name, time=time, **site)


def test_a_scenario_checks_the_place_and_takes_the_humidity(tmp_path):
    file = tmp_path / "page.html"
    file.write_text(present_page(10393, "00", 52.0), encoding="utf-8")
    section = {"file": str(file)}
    with pytest.raises(InputError, match="max_distance_m"):
        validated(Weather, {"atmosphere": section}).with_weather_read(0.0, (55, 14))
    for choice in ({"max_distance_m": "400 km"}, {"latitude_deg": 52, "longitude_deg": 14}):
        given = validated(Weather, {"atmosphere": section | choice})
        weather, notes = given.with_weather_read(300.0, (55, 14))
        assert "334 km from" in notes[-1]
        assert weather.atmosphere.specific_humidity[0] == pytest.approx(7.9 / 1007.9)


def warm_levels(heading, lower, upper):
    return f"msl_m,east_m_s,north_m_s,temp_C,{heading}\n100,1,0,30,{lower}\n300,1,0,30,{upper}\n"


@pytest.mark.parametrize(
    "heading",
    [
        *("Station pressure (hPa)", "Barometric pressure (hPa)", "Press (hPa)", "P (mb)"),
        *("Baro (hPa)", "QFE (hPa)", "p_hPa"),
    ],
)
def test_a_pressure_by_its_other_names(read, heading):
    sounding = read(warm_levels(heading, 960, 938.6))
    assert_allclose(sounding.pressure_Pa, [96_000, 93_860])
    assert not sounding.notes


@pytest.mark.parametrize(
    ("heading", "value"),
    [
        *((heading, 26.17) for heading in ("Dewpt (C)", "Dew pt (C)")),
        *((heading, 80) for heading in ("Hum (%)", "rel_hum_pct", "Humidity (%RH)", "RH (pct)")),
    ],
)
def test_a_humidity_by_its_other_names(read, heading, value):
    sounding = read(warm_levels(f"pressure_hPa,{heading}", f"1000,{value}", f"978,{value}"))
    vapour = 0.8 * 42.47  # in hPa, from the steam tables at 30 °C
    expected = 0.622 * vapour / (1000 - 0.378 * vapour)
    assert sounding.specific_humidity[0] == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(
    ("heading", "upper"),
    [
        *((name, 1012) for name in ("QNH (hPa)", "MSLP (mb)", "Pressure MSL (hPa)", "PX (mmHg)")),
        *((name, 1012) for name in ("Pressure (sea level) (hPa)", "Baro (hPa QNH)", "Press")),
        ("QFE (hPa)", 1013),
    ],
)
def test_a_pressure_that_is_not_the_levels_is_named_and_not_read(read, heading, upper):
    sounding = read(warm_levels(heading, 1013, upper))
    assert sounding.pressure_Pa is None
    assert f"{heading!r} is not read" in sounding.notes[0]


def test_the_levels_pressure_is_found_among_others(read):
    headings = "Pressure MSL (hPa),Baro (hPa),Station pressure (hPa),P (mm)"
    sounding = read(warm_levels(headings, "1013,1013,960,0", "1013,1012,938.6,1"))
    assert_allclose(sounding.pressure_Pa, [96_000, 93_860])
    assert len(sounding.notes) == 2


def test_a_wind_file_takes_a_kind(tmp_path):
    (file := tmp_path / "w.csv").write_text("agl_m,east_m_s,north_m_s,lat,lon\n9,5,1,47,8\n")
    given = validated(Weather, {"wind": {"file": str(file), "kind": "reanalysis"}})
    assert given.with_weather_read()[0].wind.kind == "reanalysis"
    with pytest.raises(InputError, match="the limit is 50 km"):
        given.with_weather_read(0.0, (48, 8))
    with pytest.raises(InputError, match="reanalysis"):
        read_sounding(file, kind="reanalyses")
    with pytest.raises(InputError, match="unknown key 'source'"):
        validated(Weather, {"wind": {"file": str(file), "source": "mast"}})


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
    with pytest.raises(InputError, match="not an Open-Meteo forecast"):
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
