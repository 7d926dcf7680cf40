"""Many days of weather, and the tables that follow the terrain in which they are flown."""

import pickle
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest

from phugoid.dispersion.checkpoint import _content
from phugoid.errors import InputError
from phugoid.world.wind import TableWind, WeatherRecords

HOURS = np.arange("2017-01-01", "2018-01-01", dtype="datetime64[h]")
TWO = {"height_m": [10, 100], "east_m_s": [[2, 5], [4, 10]], "north_m_s": [[0, 0], [1, 1]]}


@pytest.fixture(scope="module")
def year():
    east, north = np.random.default_rng(1).normal(0, 5, (2, len(HOURS), 3))
    return WeatherRecords(
        height_m=[2, 80, 120], east_m_s=east, north_m_s=north, time_utc=HOURS, kind="reanalysis"
    )


def test_a_records_table_blows_as_the_record_does_over_any_ground(year):
    rng = np.random.default_rng(2)
    heights = rng.uniform(0, 150, len(year))
    each = year.wind_at(heights)
    for index in rng.integers(len(year), size=30):
        height = heights[index]
        expected = [
            np.interp(height, year.height_m, x[index]) for x in (year.east_m_s, year.north_m_s)
        ]
        assert each[index] == pytest.approx(expected)
        assert year.wind_at(height)[index] == pytest.approx(expected)
        assert year.table_wind(index).at(900.0, 300.0, height) == pytest.approx(expected)
    table = year.table_wind(5)
    assert (table.above, table.below, table.kind) == ("hold", "hold", "reanalysis")


@pytest.mark.parametrize(
    ("months", "hours", "count"),
    [
        ([4, 5, 6], [6, 18], 91 * 13),
        ([2], None, 28 * 24),
        (None, [22, 4], 365 * 7),
        (None, [18, 24], 365 * 7),
        (None, [0, 24], 8760),
        (None, [12, 12], 365),
        (None, [6.5, 8], 365 * 2),
    ],
)
def test_selection_by_month_and_hour(year, months, hours, count):
    chosen = year.selected(months, hours)
    assert len(chosen) == count
    assert np.array_equal(chosen.east_m_s, year.east_m_s[np.isin(HOURS, chosen.time_utc)])
    assert set(chosen.months) == set(months or range(1, 13))


@pytest.mark.parametrize(
    ("choice", "words"),
    [
        ({"months": [0]}, "from 1 to 12"),
        ({"months": []}, "no record in those months"),
        ({"hours_utc": [6]}, "the first and the last hour"),
        ({"hours_utc": [6.2, 6.8]}, "2017-01-01 00:00 UTC to 2017-12-31 23:00 UTC"),
    ],
)
def test_a_selection_that_cannot_be_made_is_refused(year, choice, words):
    with pytest.raises(InputError, match=words):
        year.selected(**choice)


def test_records_without_times():
    records = WeatherRecords(**TWO)
    assert (records.months, records.density, records.label(1)) == (None, None, "record 1")
    with pytest.raises(InputError, match="no times"):
        records.selected(months=[1])


def test_times_become_utc():
    local = datetime(2017, 10, 29, 7, tzinfo=timezone(timedelta(hours=2)))
    records = WeatherRecords(**TWO, time_utc=[local, "1969-12-31T23:30-01:00"], member=[3, 4])
    assert records.label(0) == "2017-10-29 05:00 UTC, member 3"
    assert records.months.tolist() == [10, 1]
    assert WeatherRecords(**records.model_dump(mode="json")) == records


def test_density_is_that_of_the_standard_atmosphere_on_a_standard_day():
    high = WeatherRecords(**TWO, temperature_K=[281.65, 281.65], ground_elevation_m=1000)
    assert high.density == pytest.approx(1.1117, abs=1e-4)
    low = high.changed(temperature_K=[288.15, 288.15], pressure_Pa=[101325, 101325])
    assert low.density == pytest.approx(1.225, abs=1e-4)


def test_records_are_locked_and_known_by_their_content(year):
    assert pickle.loads(pickle.dumps(year)) == year
    later = year.changed(time_utc=HOURS + 1)
    assert later != year
    assert b"".join(_content(later)) != b"".join(_content(year))
    assert not any(x.flags.writeable for x in (year.height_m, year.east_m_s, year.time_utc))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"height_m": [100, 10]}, "each above the last"),
        ({"height_m": [10]}, "1 entries in a row"),
        ({"east_m_s": [[1, np.nan], [1, 1]]}, "east_m_s"),
        ({"gust_m_s": [5]}, "gust_m_s has 1"),
        ({"pressure_Pa": [1013, 1013]}, "pressure_Pa"),
        ({"time_utc": ["noon", "dusk"]}, "'noon' is not a time"),
        ({"time_utc": np.arange(2)}, "is not a time"),
        ({"member": [0.5, 1]}, "whole number"),
    ],
)
def test_faulty_records_are_refused(change, words):
    with pytest.raises(InputError, match=words):
        WeatherRecords(**TWO | change)


def test_a_roughness_tapers_a_table_that_follows_the_terrain():
    wind = TableWind(datum="terrain", height_m=[50], east_m_s=[8], north_m_s=[0], roughness_m=0.1)
    assert wind.at(900.0, 300.0, 10.0)[0] == pytest.approx(8 * np.log(100) / np.log(500))
