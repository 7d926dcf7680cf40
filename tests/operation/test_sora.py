"""The rules of thumb, against other calculators and figures worked by hand."""

import math
from dataclasses import asdict

import pytest

from phugoid import InputError
from phugoid.operation.sora import Sora

COPTER = Sora(kind="rotorcraft", top_speed_m_s=10)


def test_distances_of_the_reference(reference):
    for case in reference("ground-risk")["buffers"]["cases"]:
        given = case["inputs"]
        given["top_speed_m_s"] = given.pop("speed_m_s")
        given["pitch_deg" if given["kind"] == "rotorcraft" else "bank_deg"] = given.pop("angle_deg")
        vehicle = {key: given.pop(key) for key in ("size_m", "height_m")}
        found = asdict(Sora(**given).distances(**vehicle))
        del found["termination_m"]
        assert {k: x for k, x in found.items() if x} == pytest.approx(case["expected"], rel=1e-6)


def test_buffers_under_a_parachute():
    """The volume is 113 m high, so the descent takes 20 s."""
    sora = COPTER.changed(gravity_m_s2=10, wind_m_s=2, sink_rate_m_s=5.65, opening_s=2)
    found = sora.distances(size_m=1, height_m=100)
    assert found.parachute_m == pytest.approx(10 * 2 + 3 * 20)
    assert found.termination_m == pytest.approx(10 * (3 + 2) + 1.1 * 2 * 20)
    found = sora.changed(system_delay_s=0.5, opening_s=None).distances(size_m=1, height_m=100)
    assert found.parachute_m is None
    assert found.termination_m == pytest.approx(10 * 3.5 + 1.1 * 2 * 20)


def test_a_formula_without_its_figures_gives_none():
    found = COPTER.changed(top_speed_m_s=200, glide_ratio=0).distances(size_m=1, height_m=100)
    assert found.parachute_m is found.termination_m is found.glide_m is None
    assert found.contingency_with_parachute_m is None
    assert found.adjacent_m == 35_000


def test_classes_of_the_reference(reference):
    for case in reference("ground-risk")["igrc"]["cases"]:
        is_controlled = case["density_per_km2"] == "controlled"
        sora = COPTER.changed(top_speed_m_s=case["speed_m_s"], controlled_ground=is_controlled)
        density = None if is_controlled else case["density_per_km2"]
        found = sora.ground_class(
            size_m=case["size_m"], mass_kg=case["mass_kg"], density_per_km2=density
        )
        assert found == case["igrc"]


def test_an_unknown_density_has_no_class():
    assert COPTER.ground_class(size_m=1, mass_kg=2, density_per_km2=math.nan) is None
    assert math.isnan(COPTER.continuous_class(density_per_km2=math.nan, area_m2=5))


@pytest.mark.parametrize("size", [1, 3, 8, 20, 40])
def test_the_continuous_class_meets_the_table_at_the_top_of_each_row(size):
    area = COPTER.table_area(size_m=size)
    for density in (4.99, 49.9, 499, 4990, 49_900):
        stepped = COPTER.ground_class(size_m=size, mass_kg=5, density_per_km2=density)
        smooth = COPTER.continuous_class(density_per_km2=density, area_m2=area)
        assert smooth == pytest.approx(stepped, abs=0.02)
    assert COPTER.continuous_class(density_per_km2=0, area_m2=area) == 1


def test_the_column_holds_both_size_and_speed():
    assert COPTER.changed(top_speed_m_s=36).table_area(size_m=1) == 650
    assert COPTER.table_area(size_m=41) is None


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"top_speed_m_s": None}, "Add top_speed_m_s"),
        ({"bank_deg": 45}, "bank_deg: no formula uses it"),
        ({"kind": "Fixed wing", "pitch_deg": 20}, "pitch_deg: no formula uses it"),
        ({"adjacent_least_m": "40 km"}, "above adjacent_most_m"),
        ({"column_sizes_m": [1, 3]}, "differ in length"),
        ({"row_densities_per_km2": [5, 50]}, "one row more"),
        ({"column_sizes_m": [3, 1, 8, 20, 40]}, "must rise"),
    ],
)
def test_faults_are_named(changes, message):
    with pytest.raises(InputError, match=message):
        COPTER.changed(**changes).distances(size_m=1, height_m=100)
