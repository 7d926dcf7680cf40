"""A flight, or a landing field, over many records of weather."""

import numpy as np
import pytest
from operation.sinking import HEIGHT, SINKER, along, box, scatter
from scipy.stats import norm

from phugoid import InputError, NoAnswerError
from phugoid.operation import Route, SafetyCase
from phugoid.operation.risk.timetable import Timetable
from phugoid.world.atmosphere import StandardAtmosphere
from phugoid.world.ground import Ground
from phugoid.world.wind import WeatherRecords

pytestmark = pytest.mark.usefixtures("quick_compiling")

EAST = [[0, 0], [2000, 0]]


def records_of(east, north, **keys):
    """Winds that are the same at all heights."""
    columns = {"east_m_s": np.c_[east, east], "north_m_s": np.c_[north, north]}
    return WeatherRecords(height_m=[10, 100], **columns, **keys)


@pytest.fixture(scope="module")
def year():
    east, north = np.random.default_rng(4).normal([[2.0], [0.5]], 3, (2, 8760))
    return records_of(east, north, time_utc=np.arange("2023", "2024", dtype="datetime64[h]"))


def assessed(operation, limits=None, vehicle=(), **dispersion):
    case = SafetyCase(**SINKER | dict(vehicle), operation=operation)
    return case.assess(limits=limits, dispersion={"wind_error": False} | dispersion)


def test_a_small_risk_over_a_year_is_the_mean_of_its_hours(year):
    weather = {"records": year, "wind_limit_m_s": 8, "months": [4, 5, 6]}
    limits = {"boundary": box(-9000, 9000, -330, 330), "accepted_risk": 1e-6}
    found = assessed(along(EAST, weather=weather), limits, **scatter(40))
    east, north = year.wind_at(10)[np.isin(year.months, [4, 5, 6])].T
    is_flown = np.hypot(east, north) <= 8
    drift = HEIGHT * north[is_flown]
    exact = np.mean(norm.sf((330 - drift) / 40) + norm.sf((330 + drift) / 40))
    figures = found["operation.limits.boundary"]
    assert figures["per_failure"] == pytest.approx(exact, rel=0.1)
    assert found["operation.flyable_share"] == is_flown.mean()
    assert figures["by_month"].keys() == {"4", "5", "6"}
    assert all(abs(np.cos(np.radians(x["from_deg"]))) > 0.9 for x in figures["records"])


@pytest.mark.parametrize(("half_width", "risk"), [(150, 0.01), (230, 1e-5)])
def test_no_bin_gets_the_wrong_verdict(year, half_width, risk):
    """A planned descent onto a strip, whose chance of a miss is known for each hour."""
    limits = {"boundary": box(-9000, 9000, -half_width, half_width), "accepted_risk": risk}
    start = {"height_agl_m": HEIGHT, "airspeed_m_s": 0}
    weather = {"records": year, "wind_limit_m_s": 10}
    found = assessed({"weather": weather}, limits, start, **scatter(30))
    drift = HEIGHT * year.wind_at(10)[:, 1]
    exact = norm.sf((half_width - drift) / 30) + norm.sf((half_width + drift) / 30)
    chart = found.go_no_go
    is_flown = chart.by_record != "not flown"
    usable = 0
    for number in np.unique(chart.bins[is_flown]):
        within = is_flown & (chart.bins == number)
        assert chart.verdicts[number] != ("go" if exact[within].mean() > risk else "no-go")
        usable += within.mean() * (exact[within].mean() <= risk)
    assert usable - 0.1 < found["operation.weather.usable_share"] < usable + 1e-9
    assert found["operation.limits.boundary.per_h"] is None


def test_a_slow_day_has_more_failures_and_a_storm_has_none():
    days = records_of([0, -10, -19], [0, 0, 0])
    operation = along(EAST, speed_m_s=20, speed_is="air", weather={"records": days})
    found = assessed(operation, samples=4000)
    assert found["operation.flyable_share"] == pytest.approx(2 / 3)
    assert found["operation.duration_in_wind_s"] == pytest.approx((100 + 200) / 2)
    record = found.dispersion.kept("operation.record").astype(int)
    assert np.bincount(record, minlength=3) / 4000 == pytest.approx([1 / 3, 2 / 3, 0], abs=0.025)


def test_each_record_gives_the_density_of_its_air():
    days = records_of([1, 2], [0, 0], temperature_K=[250, 310], pressure_Pa=[103e3, 99e3])
    air = {"atmosphere": StandardAtmosphere(), "body_cds_m2": 100, "gravity_m_s2": 9.8}
    samples = assessed(along(EAST, weather={"records": days}), None, air, samples=20).dispersion
    density = days.density[samples.kept("operation.record").astype(int)]
    expected = np.sqrt(2 * 10 * 9.8 / (density * 100))
    assert samples.kept("touchdown.sink_rate_m_s") == pytest.approx(expected, rel=1e-3)


def test_a_year_without_a_wind_error_is_no_tail(year):
    limits = {"boundary": box(-9000, 9000, -900, 900), "accepted_risk": 1e-5}
    found = assessed(along(EAST, weather={"records": year}), limits, sampling="random")
    assert any("There is no wind error" in note for note in found.warnings)


def test_weather_that_is_never_flown_in_or_given_twice(year):
    with pytest.raises(NoAnswerError, match="the calmest has"):
        assessed(along(EAST, weather={"records": year, "wind_limit_m_s": 1e-3}))
    with pytest.raises(InputError, match="gives the wind too"):
        assessed(
            along(EAST, weather={"records": year}), None, {"wind": {"speed_m_s": 1, "from_deg": 0}}
        )


@pytest.mark.parametrize("count", [1, 2, 3, 4, 16, 50])
def test_the_timetable_is_that_of_all_legs_at_once(count):
    rng = np.random.default_rng(count)
    route = Route(east_north_m=rng.normal(0, 300, (count + 1, 2)).tolist())
    legs = route.legs(Ground(), speed_m_s=20, speed_is="air", height_agl_m=50)
    winds = rng.normal(0, 3, (5, 2))
    table = Timetable(legs, lambda record, leg: (winds[record, 0], winds[record, 1]), 5)
    along_it = winds @ legs.course.T
    across = winds @ (legs.course[:, ::-1] * [1, -1]).T
    times = legs.ground_length / (along_it + np.sqrt(20**2 - across**2))
    assert table.duration == pytest.approx(times.sum(axis=1))
    record = rng.integers(5, size=200)
    share = np.r_[0, 1, rng.random(198)]
    leg, fraction = table.place(record, share)
    reached = times.cumsum(axis=1)[record, leg] - (1 - fraction) * times[record, leg]
    assert reached == pytest.approx(share * table.duration[record], abs=1e-9)
