"""A vehicle that holds its airspeed is longer on its way, and fails more, in a drawn head wind.

At 15 m/s into a wind w that is uniform up to 12 m/s, failures have the density 1 / (15 - w).
"""

import math

import numpy as np
import pytest
from operation.sinking import HEIGHT, SINKER, along

from phugoid.operation import SafetyCase

pytestmark = pytest.mark.usefixtures("quick_compiling")

DRAWN = {"wind.speed_m_s": {"distribution": "uniform", "low": 0, "high": 12}}
TOWN = {"east_m": [-500, 500], "north_m": [-500, -200, 500], "density_per_km2": [[1000], [0]]}


def above(wind):
    return math.log((15 - wind) / 3) / math.log(5)


def assessed(limits, samples=8000, sampling="auto", **keys):
    operation = along([[0, 0], [0, 0.1]], speed_m_s=15, speed_is="air", **keys)
    case = SafetyCase(**SINKER, wind={"speed_m_s": 6, "from_deg": 0}, operation=operation)
    return case.assess(
        limits=limits, dispersion={"samples": samples, "sampling": sampling, "inputs": DRAWN}
    )


@pytest.fixture(scope="module")
def upwind():
    return assessed({"drift_m": 10 * HEIGHT, "accepted_risk": 0.2}, size_m=0.1, population=TOWN)


def test_a_limit_breaks_as_often_as_the_time_says(upwind):
    judged = upwind["operation.limits.drift_m"]
    assert judged["per_failure"] == pytest.approx(above(10), abs=0.025)  # by flights it is 1/6
    assert judged["verdict"] == "fail"
    assert upwind.dispersion.breaking("drift_m").weights.sum() == pytest.approx(
        judged["per_failure"]
    )


def test_the_flight_lasts_its_mean_time(upwind):
    assert upwind["operation.duration_in_wind_s"] == pytest.approx(0.1 * math.log(5) / 12, rel=0.02)


def test_bounds_tables_and_harm_are_weighted_alike(upwind):
    bound = upwind.dispersion.bound("touchdown.drift_m", 0.1)
    assert above(bound.estimate / HEIGHT) == pytest.approx(0.1, abs=0.02)
    samples = upwind.dispersion.to_frame()
    time = 1 / (15 - samples["input.wind.speed_m_s"])
    assert samples["weight"].to_numpy() == pytest.approx(time / time.sum())
    hit = np.average(samples["operation.people_hit"], weights=time)
    assert upwind["operation.people_hit_per_failure"] == pytest.approx(hit)


def test_rare_flights_are_weighted_too():
    found = assessed({"drift_m": 239.98, "accepted_risk": 1e-4}, samples=2000, sampling="rare")
    judged = found.dispersion.limits["drift_m"]
    flights = found.dispersion.breaking("drift_m")
    assert judged.rare_flights
    assert judged.estimate == pytest.approx(above(flights.inputs["wind.speed_m_s"].min()), rel=0.15)


def test_samples_that_are_not_kept_take_the_weights_of_those_that_are():
    found = assessed({"drift_m": 10 * HEIGHT}, samples=130_000)
    assert found["operation.limits.drift_m.per_failure"] == pytest.approx(above(10), abs=0.007)
