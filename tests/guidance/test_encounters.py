"""Outcomes, limits, other targets and rules, maps of starts, and the study."""

import copy
import json
import math
import pickle

import numpy as np
import pytest
from pytest import approx
from scipy.integrate import solve_ivp

import phugoid
from phugoid import InputError, NoAnswerError, examples
from phugoid.guidance import (
    Encounter,
    Pursuer,
    Target,
    constant_lead,
    construction,
    direct,
    parallel,
    proportional,
    pure_pursuit,
    three_point,
)
from phugoid.guidance.exact import Start, pursuit
from phugoid.math import asin, cos, sin, where

G = 9.80665


def abeam(rule=pure_pursuit, speed=150.0, *, heading=None, time_limit=None, **target):
    points = Pursuer([0, 0], speed, heading), Target([0, 3000], 100.0, **target)
    return Encounter(rule, *points, time_limit=time_limit)


class TestOutcomes:
    def test_no_meeting_gives_the_least_range(self):
        found = abeam(speed=100.0).fly()
        assert (found.outcome, found.meeting) == ("no_meeting", None)
        assert "settles at its least, 1500 m" in found.reason
        assert "No meeting within 20 s" in abeam(time_limit=20.0).fly().reason

    def test_equal_speeds_on_a_circle_close_in_for_ever(self):
        assert "No meeting within" in abeam(speed=100.0, turn_rate=0.1).fly().reason

    def test_a_barely_faster_pursuer_is_waited_for(self):
        assert abeam(speed=100.001).fly().meeting.time == approx(30.0003 / 2.00001e-5, rel=1e-7)
        assert abeam(speed=100.01, turn_rate=1e-9).fly().meeting.time > 1e5

    def test_a_rule_that_cannot_be_satisfied(self):
        target = Target([3000, 0], 100.0, math.pi, turn_rate=0.1)
        found = Encounter(parallel, Pursuer([0, 0], 50.0), target).fly()
        assert (found.outcome, found.peak_load.value) == ("unsatisfiable", math.inf)
        assert found.run.end_time == approx(math.asin(0.5) / 0.1)
        assert "cannot be satisfied from 5.23599 s" in found.reason

    def test_last_load_behind_a_turning_target(self):
        """The line of sight ends at 1 / (2 - k) times the turn rate of the target."""
        speeds = np.array([120.0, 150.0, 200.0, 210.0])
        found = abeam(turn_rate=0.02).sweep({"pursuer.speed": speeds}).meeting
        assert found.load_factor == approx([120 * 0.025 / G, 150 * 0.04 / G, math.inf, math.inf])


def test_varying_speeds_against_cartesian_equations():
    def rates(t, y):
        gap, v = y[0] + 1j * y[1], np.interp(t, [0, 20], [200, 150])
        closing = np.interp(t, [5, 15], [100, 80]) * np.exp(1j * y[3]) - v * np.exp(1j * y[2])
        return [
            closing.real,
            closing.imag,
            3 * (closing / gap).imag,
            np.interp(t, [0, 9], [0, 0.05]),
        ]

    y = solve_ivp(rates, (0, 12), [0, 3000, 1, 0], "DOP853", rtol=1e-13, atol=1e-13).y[:, -1]
    target = Target([0, 3000], ([5, 15], [100, 80]), turn_rate=([0, 9], [0, 0.05]))
    now = (
        Encounter(proportional(3), Pursuer([0, 0], ([0, 20], [200, 150]), 1.0), target)
        .fly()
        .run.at(12)
    )
    assert now["target_position"] - now["position"] == approx(y[:2], rel=1e-8)
    assert now["lateral_load"] == approx(170 * rates(12, y)[2] / G, rel=1e-8)


def test_reference_meeting_of_proportional_navigation(reference):
    """It is at 32.60498 s. The 38.302 s that has been quoted for this case is wrong."""
    case = next(x for x in reference("guidance")["trajectories"] if x["id"] == "proportional")
    x = case["inputs"]

    def rates(t, y):
        closing = x["v_target"] * np.exp(1j * x["target_heading"]) - x["v"] * np.exp(1j * y[2])
        return [closing.real, closing.imag, x["p"] * (closing / complex(*y[:2])).imag]

    def nearest(t, y):  # the range itself never changes sign, so a step could pass over its zero
        return np.dot(y[:2], rates(t, y)[:2])

    nearest.terminal = True
    first = [*np.subtract(x["target_xz"], x["pursuer_xz"]), x["pursuer_heading"]]
    found = solve_ivp(rates, (0, 40), first, events=nearest, rtol=1e-10, atol=1e-10)
    assert math.hypot(*found.y[:2, -1]) < 1e-5
    assert [*found.t_events[0], case["expected"]["t_meet"]] == approx([32.60498] * 2, abs=1e-6)


def test_a_path_as_an_expression_or_a_table():
    def circle(t):
        return [5000 * sin(0.02 * t), 8000 - 5000 * cos(0.02 * t)]

    expected, times = abeam(turn_rate=0.02).fly(), np.linspace(0, 90, 181)
    for path, closeness in ((circle, 1e-8), ((times, np.transpose(circle(times))), 1e-4)):
        found = Encounter(pure_pursuit, Pursuer([0, 0], 150.0), Target(path=path)).fly()
        assert found.meeting.position == approx(expected.meeting.position, rel=closeness)
        assert found.meeting.load_factor == approx(expected.meeting.load_factor, rel=closeness)


class TestOwnRules:
    def test_parallel_approach_written_as_a_lead(self):
        own = abeam(lambda view: asin(view.target_across / view.speed))
        found = own.sweep({"pursuer.speed": [150.0, 80.0], "target.heading": [0.0, 0.1]})
        assert list(found.outcome) == ["meeting", "unsatisfiable"]
        assert (found.meeting.time[0], found.peak_load.value[0]) == approx((3000 / 12500**0.5, 0))

    def test_a_lead_that_jumps_takes_an_unbounded_load(self):
        found = abeam(lambda view: where(view.time < 10, -0.5, 0.0)).fly()
        then = found.run.at(10.0)
        rest = pursuit.meeting_time(Start(then["range"], then["aspect"], 150.0, 100.0))
        assert (found.meeting.time, found.peak_load.value) == approx(
            (10 + rest, math.inf), rel=1e-7
        )


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: abeam(lambda view: view.sight_rate), "Return a TurnRate"),
        (lambda: abeam(speed=lambda view: view.speed), "no 'speed' here"),
        (lambda: abeam(heading=math.inf, rule=proportional(3)).fly(), "not finite"),
        (lambda: abeam(speed=0.0), "above zero"),
        (lambda: abeam(turn_rate=[1, 2, 3]), "must be a number"),
        (lambda: abeam(three_point([100, -100])), "nearest point is"),
        (lambda: abeam(three_point([0, 100])), "between the centre and the target"),
        (lambda: Encounter(parallel, Pursuer([1, 1], 1.0), Target([1, 1], 1.0)), "starts at the"),
        (lambda: Target([0, 0]), "or else a path"),
        (lambda: abeam().regions([-1.0], [0.0]), "positive"),
    ],
)
def test_faults_are_named(make, words):
    with pytest.raises(InputError, match=words):
        make()


@pytest.mark.parametrize("speed", [90.0, 150.0, 200.0, 250.0])
def test_regions_of_pure_pursuit(speed):
    ranges, aspects = np.linspace(50, 9000, 25), np.linspace(-math.pi, math.pi, 41)
    found = abeam(speed=speed).regions(ranges, aspects, load_limit=2.0)
    start = Start(ranges[:, None], aspects, speed, 100.0)
    assert found.meeting_time == approx(
        np.where(found.by_speed, pursuit.meeting_time(start), np.nan), rel=1e-4, nan_ok=True
    )
    assert (found.by_speed == np.isfinite(pursuit.meeting_time(start))).all()
    assert found.peak_load == approx(pursuit.peak_load(start), rel=1e-3)
    assert (found.local == (start.range >= pursuit.local_boundary(aspects, speed, 100, 2))).all()
    beyond = start.range >= pursuit.whole_path_boundary(aspects, speed, 100, 2)
    assert (found.whole_path == (beyond & found.by_speed)).all()


@pytest.mark.parametrize("rule", [pure_pursuit, three_point(), proportional(3)])
def test_the_construction_tends_to_the_path(rule):
    encounter, gaps = abeam(rule, heading=1.0), []
    for step in (0.5, 0.25):
        corners, _ = construction(encounter, step)
        gaps.append(np.hypot(*(corners[round(15 / step)] - encounter.fly().run.at(15)["position"])))
    assert 1.8 < gaps[0] / gaps[1] < 4.5


class TestStudy:
    SCENARIO = {
        "study": "guidance",
        "method": "pure_pursuit",
        "pursuer": {"position_m": [0, 0], "speed_m_s": 150},
        "target": {"position_m": [0, 3000], "speed_m_s": "360 km/h", "heading_deg": 0},
    }

    def test_meeting(self):
        result = phugoid.run(self.SCENARIO)
        assert [result["meeting.time_s"], *result["meeting.position_m"]] == approx([36, 3600, 3000])
        fast = json.loads(phugoid.run(self.SCENARIO, settings={"pursuer.speed_m_s": 300}).to_json())
        assert (fast["meeting"]["load_factor"], fast["meeting"]["load_unbounded"]) == (None, True)

    def test_no_meeting_is_no_answer_with_a_report(self, tmp_path):
        settings = {"pursuer.speed_m_s": 90, "method": ["pure_pursuit", "parallel"]}
        with pytest.raises(NoAnswerError, match="No meeting") as caught:
            phugoid.run(self.SCENARIO | {"regions": {"points": 8}}, settings=settings)
        result = caught.value.result
        assert result["methods.parallel.outcome"] == "unsatisfiable"
        assert result["least_range_m"] == approx(
            pursuit.least_range(Start(3000, math.pi / 2, 90, 100))
        )
        assert (result.save(tmp_path / "out") / "regions.png").exists()

    def test_dispersion(self):
        inputs = {"target.position_m[1]": {"distribution": "normal", "sd": 100}}
        result = phugoid.run(self.SCENARIO | {"dispersion": {"samples": 2000, "inputs": inputs}})
        time = result["dispersion"]["statistics"]["meeting.time_s"]
        assert (time["mean"], time["sd"]) == approx((36, 1.2), rel=0.05)

    @pytest.mark.parametrize(
        ("settings", "words"),
        [
            ({"method": "proportional"}, "gain: the method proportional needs"),
            ({"method": "pursuit"}, "pure_pursuit"),
            ({"pursuer.speed_m_s": [1, 2]}, "pursuer.speed_m_s: as a list it needs time_s"),
            ({"target.path_m": [[0, 0], [1, 1]], "target.time_s": [0, 1]}, "takes no position"),
        ],
    )
    def test_faults(self, settings, words):
        with pytest.raises(InputError, match=words):
            phugoid.run(self.SCENARIO, settings=settings)

    def test_methods_can_be_compared_on_it(self):
        study = {"study": "method-comparison", "scenario": str(examples.path("rendezvous"))}
        result = phugoid.run(study | {"methods": ["midpoint"], "tolerances": {"position": 1.0}})
        assert result["methods.midpoint.measured_order"] == approx(2, abs=0.3)


def test_a_map_in_blocks_knows_where_the_rule_fails_at_once(monkeypatch):
    monkeypatch.setattr("phugoid.guidance.encounter._STARTS_AT_ONCE", 4)
    ranges, aspects = np.array([1000, 2000, 3000]), np.radians([0, 20, 90])
    found = Encounter(parallel, Pursuer([0, 3000], 50), Target([0, 0], 100)).regions(
        ranges, aspects
    )
    assert found.local.tolist() == [[True, True, False]] * 3
    assert found.meeting_time[:, 0] == pytest.approx(ranges / 150)


class TestResults:
    def test_a_sweep_takes_symbols_and_gives_paths_samples_and_a_table(self):
        encounter = abeam()
        found = encounter.sweep({encounter.model["pursuer.speed"]: [90.0, 150.0]})
        assert found["meeting.time"][1] == approx(36)
        assert "peak_load.value" in found
        assert "meeting.tme" not in found
        assert found.get("meeting.tme", "none") == "none"
        assert found[np.int64(1)].meeting.time == approx(36)
        assert [approach.outcome for approach in found] == ["no_meeting", "meeting"]
        row = found.to_frame().iloc[1]
        assert [row.meeting_time, row.meeting_x, row.meeting_y] == approx([36, 3600, 3000])

    def test_a_map_gives_a_table_and_areas(self):
        """Rings of equal width at 1 and 3 km have a quarter and three quarters of the area."""
        found = abeam().regions([1000, 3000], [0.0, math.pi / 2], load_limit=1.0)
        assert found.local.tolist() == [[True, False], [True, True]]
        assert found.area_fraction(found.local) == approx(7 / 8)
        row = found.to_frame().iloc[3]
        assert [row["range"], row.aspect, row.meeting_time] == approx([3000, math.pi / 2, 36], 1e-4)
        assert pickle.loads(pickle.dumps(found)).local.tolist() == found.local.tolist()

    @pytest.mark.parametrize(
        "rule", [constant_lead(-0.2), proportional(3), direct(50), three_point([0, -100])]
    )
    def test_an_encounter_can_be_pickled_with_any_built_in_rule(self, rule):
        encounter = abeam(rule)
        twin = pickle.loads(pickle.dumps(encounter))
        assert repr(twin) == repr(encounter)
        assert twin.fly().meeting.time == encounter.fly().meeting.time

    @pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
    def test_results_work_after_copying(self, duplicate):
        encounter = abeam()
        approach, approaches = encounter.fly(), encounter.sweep({"pursuer.speed": [200.0]})
        assert duplicate(approach).run.at(10.0)["range"] == approach.run.at(10.0)["range"]
        assert duplicate(approaches)[0].meeting.time == approx(20)
        assert duplicate(encounter).fly().meeting.time == approx(36)
        result = phugoid.run(TestStudy.SCENARIO | {"regions": {"points": 2}})
        assert duplicate(result).report.lead == "The points meet after 36 s."
