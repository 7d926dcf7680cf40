"""The optimal-flight study."""

import pickle

import pytest

import phugoid
from phugoid import examples

GLIDER = {
    "study": "optimal-flight",
    "goal": "greatest_glide_range",
    "atmosphere": {"density_kg_m3": 1.2},
    "vehicle": {
        "mass_kg": 400, "area_m2": 10, "coefficients": {"CD_0": 0.02, "CD_CL2": 0.02},
        "lift_coefficient_range": [0, 1.5],
    },
    # The speed of least drag, at a lift coefficient of one, and its glide angle.
    "start": {"altitude_m": 100, "airspeed_m_s": 25.5589, "climb_deg": -2.29061},
    "end": {"altitude_m": 10, "climb_deg": -2.29061},
}  # fmt: skip


def test_a_glide_covers_height_times_the_best_lift_to_drag():
    result = phugoid.run(GLIDER)
    assert result["range_m"] == pytest.approx(90 * 25, rel=1e-5)
    assert result["influences"]["vehicle.coefficients.CD_0"] == pytest.approx(-0.5, abs=0.01)
    assert result["optimality.passed"]


def test_a_pickled_result_still_writes_its_report(tmp_path):
    result = pickle.loads(pickle.dumps(phugoid.run(GLIDER)))
    assert result.details["solution"].at(0.0)["altitude"] == pytest.approx(100)
    result.save(tmp_path / "glide")
    assert "Is it optimal?" in (tmp_path / "glide" / "report.html").read_text(encoding="utf-8")


def test_the_fuel_on_board_limits_a_climb():
    with pytest.raises(phugoid.NoAnswerError, match="fuel ≤ 500 kg"):
        phugoid.run(examples.path("fastest-climb"), settings={"vehicle.fuel_kg": 500})


def test_the_shipped_climb_matches_the_published_aeroplane():
    result = phugoid.run(examples.path("fastest-climb"))
    assert result["duration_s"] == pytest.approx(323.917, rel=2e-4)  # with this kind of spline
    assert result["optimality.passed"]
    thrifty = phugoid.run(examples.path("fastest-climb"), settings={"goal": "least_fuel"})
    assert thrifty["fuel_kg"] < 0.9 * result["fuel_kg"]
    assert thrifty["duration_s"] > result["duration_s"]


def test_a_node_caught_on_the_tropopause_is_moved_off_it():
    def climb(factor):
        settings = {"vehicle.area_m2": 49.2386 * factor}
        return phugoid.run(examples.path("fastest-climb"), settings=settings)

    result, larger = climb(1.0), climb(1.01)  # its first mesh has such a node
    gain = 100 * (larger["duration_s"] / result["duration_s"] - 1)
    assert gain == pytest.approx(result["influences"]["vehicle.area_m2"], rel=0.03)


def test_a_mach_limit_is_followed_through_the_tropopause():
    result = phugoid.run(examples.path("fastest-climb"), settings={"limits.mach": [0.1, 1.6]})
    assert max(result["path.mach"]) == pytest.approx(1.6, abs=1e-4)
    assert result["optimality.passed"]
    solution = result.details["solution"]
    (corner,) = (arc.end for arc in solution.arcs if arc.touches)
    assert solution.at(corner)["altitude"] == pytest.approx(11_019, abs=20)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"vehicle.mass_kg": 3}, "misses final altitude = 20000 m by"),
        ({"end.mach": 5}, "final mach = 5 contradicts mach ≤ 1.8.$"),
        ({"start.airspeed_m_s": 3000}, "miss mach ≤ 1.8 at the start"),
    ],
)
def test_an_absurd_climb_names_what_is_out_of_reach(settings, message):
    with pytest.raises(phugoid.NoAnswerError, match=message):
        phugoid.run(examples.path("fastest-climb"), settings=settings)


def test_a_glider_cannot_climb():
    with pytest.raises(phugoid.NoAnswerError, match="in conflict") as caught:
        phugoid.run(GLIDER, settings={"end.altitude_m": 120})
    assert "final altitude = 120 m" in caught.value.result["conflicts"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"goal": "least_fuel"}, "fuel_consumption"),
        ({"end.range_m": 5}, "is what the study finds"),
        ({"limits.mach": [1, 0]}, "limits.mach: must be the least"),
        ({"wind": {"speed_m_s": 5, "from_deg": 0}}, "still air"),
    ],
)
def test_faulty_scenarios(settings, message):
    with pytest.raises(phugoid.InputError, match=message):
        phugoid.run(GLIDER, settings=settings)
