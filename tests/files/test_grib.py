import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

from phugoid import InputError
from phugoid.files.weather import grib, read_records, read_sounding
from phugoid.files.weather.grib_fields import read_columns

eccodes = pytest.importorskip("eccodes")

SITE = {"latitude_deg": 47.25, "longitude_deg": -0.5}
REGION = {
    "Ni": 4,
    "Nj": 3,
    "latitudeOfFirstGridPointInDegrees": 48,
    "latitudeOfLastGridPointInDegrees": 46,
    "longitudeOfFirstGridPointInDegrees": 358,
    "longitudeOfLastGridPointInDegrees": 1,
    "iDirectionIncrementInDegrees": 1,
    "jDirectionIncrementInDegrees": 1,
}
LAMBERT = {
    "gridType": "lambert",
    "shapeOfTheEarth": 6,
    "Nx": 30,
    "Ny": 30,
    "jScansPositively": 1,
    "latitudeOfFirstGridPointInDegrees": 40,
    "longitudeOfFirstGridPointInDegrees": 238,
    "LoVInDegrees": 262.5,
    "LaDInDegrees": 38.5,
    "Latin1InDegrees": 38.5,
    "Latin2InDegrees": 38.5,
    "DxInMetres": 12_000,
    "DyInMetres": 12_000,
    "numberOfDataPoints": 900,
}


@pytest.fixture
def in_this_process(monkeypatch):
    """Starting a process for each file would take most of the time."""
    monkeypatch.setattr(grib, "_read_in_another_process", read_columns)


def message(name, level, values, *, grid=REGION, edition=2, **keys):
    """``values`` is a number, or a function of latitude and of longitude from −180 to 180."""
    handle = eccodes.codes_grib_new_from_samples(f"regular_ll_pl_grib{edition}")
    kind = "isobaricInhPa" if level > 100 else "heightAboveGround" if level else "surface"
    keys = grid | {"dataDate": 20240601, "dataTime": 0, "bitsPerValue": 24} | keys
    if not name[0].isdigit():
        keys |= {"typeOfLevel": kind, "level": level}
    elif edition == 1:
        keys |= {"typeOfLevel": "surface"}
    for key, value in (keys | {"shortName": name}).items():
        eccodes.codes_set(handle, key, value)
    count = eccodes.codes_get(handle, "Ni") * eccodes.codes_get(handle, "Nj")
    eccodes.codes_set_values(handle, np.zeros(count) + (0 if callable(values) else values))
    if callable(values):
        latitudes = eccodes.codes_get_array(handle, "latitudes")
        longitudes = (eccodes.codes_get_array(handle, "longitudes") + 180) % 360 - 180
        eccodes.codes_set_values(handle, values(latitudes, longitudes))
    content = eccodes.codes_get_message(handle)
    eccodes.codes_release(handle)
    return content


def level(east, north=0.0, **keys):
    fields = [("gh", 1000), ("u", east), ("v", north)]
    return b"".join(message(name, 900, values, **keys) for name, values in fields)


@pytest.fixture
def read(tmp_path):
    def from_bytes(content, **options):
        (tmp_path / "forecast").write_bytes(content)
        return read_sounding(tmp_path / "forecast", **SITE | options)

    return from_bytes


@pytest.mark.parametrize("edition", [1, 2])
def test_levels_stand_on_the_orography(read, in_this_process, edition):
    fields = [("z", 0, 400 * 9.80665), ("sp", 0, 96_000), ("2t", 2, 293.15), ("2d", 2, 282.42)]
    fields += [("10u", 10, 3), ("10v", 10, 1), ("100u", 100, 5), ("100v", 100, 2)]
    fields += [("z", 1000, 50 * 9.80665), ("u", 1000, 30), ("v", 1000, 30), ("d", 900, 1e-5)]
    fields += [("z", 900, 950 * 9.80665), ("t", 900, 288), ("q", 900, 0.004)]
    fields += [("u", 900, lambda lat, lon: lat - 40), ("v", 900, lambda lat, lon: lon)]
    content = b"".join(message(*field, edition=edition) for field in fields)
    sounding = read(content)
    assert (sounding.ground_elevation_m, sounding.kind) == (400, "forecast")
    assert_allclose(sounding.wind_height_m, [410, 500, 950.14], atol=0.01)
    assert_allclose([sounding.east_m_s, sounding.north_m_s], [[3, 5, 7.25], [1, 2, -0.5]], 1e-5)
    assert_allclose(sounding.specific_humidity, [0.00761, 0.004], atol=2e-5)
    assert sounding.atmosphere().at(400.0).pressure == pytest.approx(96_000, abs=1)
    valley = read(content, ground_elevation_m=0)
    assert_allclose(valley.east_m_s, [3, 5, 7.25], 1e-5)
    assert valley.temperature_K[0] == pytest.approx(293.15 + 2.6, abs=1e-3)
    assert any("400 m above the site" in note for note in valley.notes)


def test_times_members_and_runs(read, in_this_process):
    def member(number, step):
        keys = {"productDefinitionTemplateNumber": 1, "number": number, "step": step}
        return level(step + 10 * number, **keys)

    content = b"".join(member(number, step) for step in (0, 3, 24) for number in (0, 1))
    content += level(99, productDefinitionTemplateNumber=2, derivedForecast=4)  # their spread
    options = {"ground_elevation_m": 0, "time": "2024-06-01 01:00"}
    mean = read(content, **options)
    assert_allclose([x.east_m_s[0] for x in (mean, *mean.members)], [6, 1, 11])
    assert_allclose(read(content, member=1, **options).east_m_s, 11)
    for faulty, changes, problem in [
        (content, {"time": "2024-06-01 12:00"}, "gap of 21 hours"),
        (content, {"longitude_deg": 2}, "no cell around 2"),
        (content, {"ground_elevation_m": None}, "ground_elevation_m"),
        (content + level(5, dataTime=300), {}, "several runs"),
        (content[:-9], {}, "cut off"),
    ]:
        with pytest.raises(InputError, match=problem):
            read(faulty, **options | changes)


def test_a_point_without_a_value_gives_no_wind(read, in_this_process):
    holed = level(lambda lat, lon: np.where(lon == 0, 9999.0, 5.0), bitmapPresent=1)
    assert_allclose(read(holed, ground_elevation_m=0, longitude_deg=-1.5).east_m_s, 5)
    with pytest.raises(InputError, match="no level with a wind"):
        read(holed, ground_elevation_m=0)


@pytest.mark.parametrize("along_grid", [True, False])
def test_winds_along_a_projected_grid_are_turned(read, in_this_process, along_grid):
    flags = 8 * along_grid
    content = level(
        lambda lat, lon: lat + lon + 90, grid=LAMBERT, resolutionAndComponentFlags=flags
    )
    for latitude, longitude in np.random.default_rng(1).uniform([41, -121], [43, -119.5], (4, 2)):
        site = {"latitude_deg": latitude, "longitude_deg": longitude, "ground_elevation_m": 0}
        sounding = read(content, **site)
        # The meridians of a tangent cone converge by the sine of its parallel.
        turn = along_grid * np.sin(np.radians(38.5)) * np.radians(-97.5 - longitude)
        expected = (latitude + longitude + 90) * np.array([np.cos(turn), np.sin(turn)])
        assert_allclose([sounding.east_m_s[0], sounding.north_m_s[0]], expected, atol=2e-3)
    for latitude, longitude in [(39.5, -121), (-42, 60)]:
        with pytest.raises(InputError, match="does not cover"):
            read(content, latitude_deg=latitude, longitude_deg=longitude, ground_elevation_m=0)


def test_the_other_process_returns_levels_and_errors_without_a_word(read, capfd):
    content = level(5)
    assert_allclose(read(content, ground_elevation_m=0).east_m_s, 5)
    with pytest.raises(InputError, match="damaged or cut off"):
        read(content[:-20], ground_elevation_m=0)
    assert capfd.readouterr() == ("", "")


def test_a_library_that_ends_its_process_gives_an_error(read, tmp_path, monkeypatch):
    (tmp_path / "eccodes.py").write_text("import os\nos._exit(3)\n", encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError, match="is damaged: ecCodes stopped"):
        read(level(5))


def test_the_missing_extra_is_named(read, monkeypatch):
    content = level(5)
    monkeypatch.setitem(sys.modules, "eccodes", None)
    with pytest.raises(InputError, match="pip install eccodes"):
        read(content)


def test_a_real_forecast_with_both_components_in_one_message(outside_data, in_this_process):
    file = outside_data / "formats/gfs.t12z.pgrbf120.2p5deg.grib2"
    frame = read_sounding(file, latitude_deg=52.5, longitude_deg=-2.5).to_frame()
    found = frame[np.isclose(frame.pressure_Pa, 85_000)].iloc[0]
    expected = [33.57, 17.54, 277.6]  # by ecCodes' own search for the nearest point
    assert_allclose([found.east_m_s, found.north_m_s, found.temperature_K], expected, atol=1e-3)


@pytest.mark.parametrize(
    ("names", "edition", "expected"),
    [
        (["gust"], 2, 9),
        (["i10fg"], 1, 9),
        (["i10fg"], 2, 9),
        (["10fg"], 1, 22),
        (["i10fg", "10fg"], 2, 22),
    ],
)
def test_a_gust_is_interpolated_unless_it_is_a_maximum(
    read, in_this_process, names, edition, expected
):
    content = b""
    for hour, speed in [(0, 8), (100, 12)]:
        keys = {"edition": edition, "dataTime": hour}
        content += message("10u", 10, 3, **keys) + message("10v", 10, 0, **keys)
        for name in names:
            content += message(name, 0, speed + 10 * (name == "10fg"), **keys)
    sounding = read(content, time="2024-06-01 00:15")
    assert sounding.wind().gust_m_s == pytest.approx(expected)
    assert (len(sounding.wind_height_m), sounding.notes) == (1, ())


def test_a_maximum_gust_belongs_to_the_end_of_its_period(read, in_this_process):
    content = b"".join(level(5, step=step) for step in (0, 3, 6))
    content += message("10fg", 10, 0)
    content += message("10fg", 10, 14, productDefinitionTemplateNumber=8, stepRange="0-3")
    options = {"ground_elevation_m": 0}
    assert read(content, time="2024-06-01 02:30", **options).gust_m_s == 14
    for time in ("00:00", "06:00"):
        sounding = read(content, time=f"2024-06-01 {time}", **options)
        assert sounding.gust_m_s is None
        assert "no value at that time" in sounding.gust_note


def test_the_gust_of_a_real_forecast(outside_data, in_this_process):
    file = outside_data / "formats/gfs.t12z.pgrbf120.2p5deg.grib2"
    wind = read_sounding(file, latitude_deg=52.5, longitude_deg=-2.5).wind()
    assert wind.gust_m_s == pytest.approx(25.0)  # by ecCodes' own search for the nearest point


def test_records_of_single_levels_at_each_time_and_member(tmp_path, in_this_process):
    ensemble = {"productDefinitionTemplateNumber": 1}
    messages = [
        message(name, 0, factor * (hour + number), **ensemble, number=number, dataTime=100 * hour)
        for hour in (7, 6)
        for number in (0, 3)
        for name, factor in (("10u", 1), ("10v", 0), ("100u", 2), ("100v", -1))
    ]
    (tmp_path / "era5").write_bytes(b"".join(messages))
    records = read_records(tmp_path / "era5", **SITE)
    assert_allclose(records.east_m_s, np.outer([6, 9, 7, 10], [1, 2]))
    assert records.label(1) == "2024-06-01 06:00 UTC, member 3"
