"""Every sample of a dispersion is as accurate as stated. bench_accuracy.py tries many more."""

import numpy as np
import pytest

from benchmarks.bench_accuracy import against_scipy, against_tight, descent_of, random_vehicles
from phugoid.recovery import LOOSE, Flights

BY_TIME = ("fill_time", False, True, "timer")


@pytest.mark.parametrize("kind", [BY_TIME, ("fill_distance", True, False, "altitude")])
def test_random_vehicles(kind):
    miss, load, energy = np.max(against_tight(kind, 1000, np.random.default_rng(3)), axis=1)
    assert miss < 0.1
    assert max(load, energy) < 5e-3


def test_openings_at_the_apogee_agree_with_scipy():
    miss, load = against_scipy(BY_TIME, 2, np.random.default_rng(3))
    assert miss < 0.1
    assert load < 5e-3


def test_a_canopy_does_not_fill_in_one_long_step():
    """Around this dive, two of the step's three error estimates vanish together."""
    descent = descent_of(*BY_TIME)
    generator = np.random.default_rng(3)
    dive = {
        "mass_kg": 10.8,
        "body_cds_m2": 0.0265,
        "height_agl_m": 242.0,
        "airspeed_m_s": 0.0203,
        "canopies.main.cds_m2": 2.84,
        "canopies.main.diameter_m": 2.11,
        "canopies.main.extraction.length_m": 1.91,
        "canopies.main.inflation.fill_constant": 7.89,
        "canopies.main.apparent_mass_coefficient": 0.266,
        "canopies.main.trigger.time_s": 4.85,
    }
    samples = {path: x * generator.normal(1, 0.03, 4000) for path, x in dive.items()}
    loose, tight = (descent.sweep(samples, tolerance=x)["peak_load_N"] for x in (LOOSE, 1e-8))
    assert abs(loose / tight - 1).max() < 1e-3


def test_a_sample_flown_again_is_the_same_alone_and_in_its_replay():
    descent = descent_of(*BY_TIME)
    samples = random_vehicles(descent, 40, np.random.default_rng(3))
    flights = Flights(descent, varied=samples, tolerance=LOOSE)
    together = flights(samples)
    for index in range(len(together)):
        alone = flights.one({path: x[index] for path, x in samples.items()})
        assert alone["peak_load_N"] == together["peak_load_N"][index]
        assert alone["touchdown.east_m"] == together["touchdown.east_m"][index]
        assert alone["touchdown.east_m"] == together.one(index).run.final["position[0]"]
