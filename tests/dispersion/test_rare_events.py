"""Rare-event sampling against closed forms, and what it says where it cannot be trusted."""

import json
import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import shapely
from scipy import stats

import phugoid
from benchmarks import rare_problems
from benchmarks.rare_problems import (
    REFERENCE,
    STANDARD,
    TWO_ZONES,
    Problem,
    Q,
    of_scores,
    on_the_route,
)
from phugoid import InputError, NoAnswerError
from phugoid.dispersion import (
    Choice,
    Failure,
    Flyer,
    Input,
    Limit,
    Outcomes,
    Outside,
    Uniform,
    disperse,
)
from phugoid.dispersion.rare.weighted import WeightedFlights

pytestmark = pytest.mark.filterwarnings("ignore::phugoid.PhugoidWarning")

YEAR = rare_problems.made_up_year()
STORMS = np.vstack([np.random.default_rng(0).normal(0, 3, (8758, 2)), [1.6, 15], [-16.8, 2]])
OFFSETS = np.random.default_rng(0).normal(size=3000)
TAIL = of_scores(2, lambda u: 5.2 - u[0], Q(5.2))
SUM = Problem(lambda x: {"x": x["a"] + x["b"]}, {"a": STANDARD, "b": STANDARD}, None, math.nan)
PROBLEMS = {
    **REFERENCE,
    **rare_problems.HIDDEN,
    "corridor": replace(on_the_route(half_width=330), exact=3.8057245e-8),
    "zone": replace(on_the_route(zones=TWO_ZONES[:1]), exact=4.5154962e-8),
    "two zones, 17 inputs": on_the_route(zones=TWO_ZONES, layers=8),
    "a year": on_the_route(half_width=450, wind_sd=1.8, winds=YEAR),
    "a year, small error": on_the_route(zones=[(3000, 250, 3100, 300)], wind_sd=0.3, winds=YEAR),
    "two storms, one at the route's end": on_the_route(half_width=385, wind_sd=1.0, winds=STORMS),
    "records without features": Problem(
        lambda x: {"x": OFFSETS[x["record"].astype(int)] + 0.2 * x["u"]},
        {"record": Choice(np.ones(3000)), "u": STANDARD},
        Limit("x", OFFSETS.max() + 0.7),
        Q((OFFSETS.max() + 0.7 - OFFSETS) / 0.2).mean(),
    ),
    "a wind from around north": Problem(
        lambda x: {"x": x["speed"] * np.cos(np.radians(x["from_deg"]))},
        {"speed": stats.rayleigh(), "from_deg": Uniform(0, 360)},
        Limit("x", 5.2),
        Q(5.2),
    ),
    "the corner of a box": of_scores(3, lambda u: u.sum(axis=0) - 0.01, 1e-6 / 6, Uniform(0, 1)),
    "a weak seed": rare_problems.with_a_seed(0.02),
}


def holds(found, exact):
    return found.low <= exact <= found.high and found.doubt is None


@pytest.mark.parametrize("name", PROBLEMS)
def test_an_exact_probability_is_found_within_100_000_flights(name):
    problem = PROBLEMS[name]
    result = problem.run(confidence=0.999)
    found = result.limits["it"]
    assert holds(found, problem.exact)
    assert found.high < 2 * found.low
    assert result.samples + result.rare_flights <= 100_000


@pytest.mark.parametrize("problem", [(5, 6), (7, 10, YEAR)])
def test_small_buildings_beside_a_route_get_the_flights_that_they_need(problem):
    problem = rare_problems.buildings(*problem)
    found = problem.run(confidence=0.99).limits["it"]
    assert holds(found, problem.exact)
    assert found.high < 2.2 * found.low


def test_cases_add_up_and_each_stands_alone():
    cases = [Failure("shifted", 1e-3, {"b": 3.0}), Failure("sure", 2e-8, {"b": 99.0})]
    result = SUM.run(limits={"x": Limit("x", 7.5)}, failures=cases, confidence=0.999)
    exact = {"normal": Q(7.5 / math.sqrt(2)), "shifted": Q(4.5), "sure": 1.0}
    shares = {"normal": 1 - 1e-3 - 2e-8, "shifted": 1e-3, "sure": 2e-8}
    found = result.limits["x"]
    assert holds(found, sum(shares[name] * exact[name] for name in exact))
    assert (found.verdict(1e-7), found.verdict(5e-8)) == ("pass", "fail")
    assert result.cases["sure"].limits["x"].rare_flights == 0
    broken = result.breaking("x")
    assert broken.weights.sum() == pytest.approx(found.estimate)
    assert broken.unseen == broken.weights.max()
    assert broken.values["x"].min() > 7.5
    for name, probability in exact.items():
        assert holds(result.cases[name].limits["x"], probability)
        own = broken.weights[broken.cases == name].sum()
        assert own == pytest.approx(shares[name] * probability, rel=0.1)
    assert np.array_equal(np.isnan(broken.inputs["b"]), broken.cases != "normal")
    # Weighted flights are in no statistic.
    assert result.statistics["x"].sd == pytest.approx(math.sqrt(2), rel=0.03)


@pytest.mark.parametrize(("most", "samples"), [(7.5, 10_000), (3.0, 10_000), (4.0, 150_000)])
def test_the_likeliest_flight_is_the_nearest_point_of_the_limit(most, samples):
    result = SUM.run(
        limits={"x": Limit("x", most)}, sampling="auto", accepted_risk=1e-7, samples=samples
    )
    assert bool(result.rare_flights) == (most == 7.5)
    assert result.breaking("x").weights.sum() == pytest.approx(result.limits["x"].estimate)
    flight = result.likeliest("x")
    assert flight.scores == pytest.approx({"a": most / 2, "b": most / 2}, abs=0.1)
    assert most < flight.results["x"] == flight.inputs["a"] + flight.inputs["b"] < most + 0.05


def test_the_default_draws_as_before_unless_a_risk_is_beyond_the_usual_samples():
    plain = TAIL.run(sampling="random", accepted_risk=1e-7)
    assert (plain.rare_flights, plain.limits["it"].verdict(2e-7)) == (0, "undecided")
    assert TAIL.run(sampling="auto", accepted_risk=1e-3).limits == plain.limits
    assert TAIL.run(sampling="auto", samples=50).rare_flights == 0
    added = TAIL.run(sampling="auto", accepted_risk={"it": 2e-7})
    assert added.statistics == plain.statistics
    assert added.limits["it"].verdict(2e-7) == "pass"


def test_one_seed_gives_one_result_however_the_work_is_done(tmp_path):
    limits = {"high": Limit("x", 7.0), "low": Limit("x", least=-7.5)}
    reports = []
    alone = SUM.run(limits=limits, progress=lambda *counts: reports.append(counts))
    assert reports[-1] == (alone.samples + alone.rare_flights,) * 2
    assert SUM.run(limits=limits, workers=3).limits == alone.limits
    with ThreadPoolExecutor(2) as pool:
        assert SUM.run(limits=limits, executor=pool).limits == alone.limits

    def interrupt(done, total):
        if done > alone.samples:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        SUM.run(limits=limits, progress=interrupt, checkpoint=tmp_path / "run")
    assert (tmp_path / "run").exists()
    assert SUM.run(limits=limits, checkpoint=tmp_path / "run").limits == alone.limits


def test_a_smaller_relative_precision_takes_more_flights_up_to_the_samples():
    finer = TAIL.run(relative_precision=0.01, samples=400_000).limits["it"]
    assert finer.high / finer.low < 1.05
    capped = TAIL.run(relative_precision=0.001, samples=120_000)
    assert capped.samples + capped.rare_flights == 120_000


@pytest.mark.parametrize("margin", [lambda u: 4 - u.sum(axis=0), lambda u: 1 + 0 * u[0]])
def test_a_limit_that_cannot_break_ends_cheaply_with_the_plain_bound(margin):
    result = of_scores(3, margin, 0.0, Uniform(0, 1)).run()
    found = result.limits["it"]
    assert (found.estimate, found.verdict(1e-7)) == (0, "undecided")
    assert found.high == pytest.approx(1 - 0.025**1e-4)
    assert "no flight that breaks the limit was found" in result.warnings[0]
    assert result.rare_flights < 25_000
    assert result.likeliest("it") is None
    assert result.breaking("it").unseen == 1e-4


def test_a_limit_far_beyond_the_search_is_bounded_by_the_near_misses():
    found = of_scores(3, lambda u: 15 - u[0], Q(15)).run().limits["it"]
    assert holds(found, Q(15))
    assert found.high < 1e-12


def test_a_case_that_cannot_reach_a_limit_does_not_hide_what_another_shows():
    inputs = {"a": Uniform(0, 1), "b": Uniform(0, 1)}
    problem = replace(SUM, inputs=inputs, limit=Limit("x", 3.0))
    found = problem.run(failures=[Failure("sure", 1e-8, {"b": 9.0})]).limits["it"]
    assert found.estimate == pytest.approx(1e-8)
    assert found.verdict(2e-8) == "pass"


def test_flights_that_fail_far_out_break_the_limit():
    def fly(samples):
        return Outcomes({"x": samples["a"]}, failed=samples["a"] < -4.8)

    subject = Flyer({"a": Input(0.0)}, fly)
    result = disperse(subject, {"a": STANDARD}, limits={"x": Limit("x", 5.2)}, sampling="rare")
    assert result.limits["x"].estimate == pytest.approx(Q(4.8) + Q(5.2), rel=0.1)
    assert "rare flights without a result" in result.warnings[0]


def test_a_limit_that_a_seed_decides_is_undecided():
    found = rare_problems.with_a_seed(0.6).run().limits["it"]
    assert found.verdict(1e-5) == "undecided"
    assert "gust.seed" in found.doubt


def test_too_many_records_without_features_give_no_pass():
    problem = replace(TAIL, inputs=TAIL.inputs | {"z": Choice(np.ones(20_000))})
    assert "needs features" in problem.run().limits["it"].doubt


@pytest.mark.parametrize(
    ("weights", "words"),
    [([1.0] * 9, "relative error"), ([1.0] * 300 + [80.0], "one flight could hold")],
)
def test_few_or_uneven_weights_are_in_doubt(weights, words):
    flights = WeightedFlights(10_000, 0.0, -np.ones(len(weights)), 1e-9 * np.array(weights))
    assert words in flights.below(0.0).doubt


def test_a_region_that_only_the_search_met_is_allowed_for():
    searched = -np.ones(8), np.full(8, 5e-7)
    found = WeightedFlights(10_000, 0.0, -np.ones(1000), np.full(1000, 1e-9), searched).below(0.0)
    assert "one flight could hold 50 %" in found.doubt


def test_a_rating_is_not_passed_on_the_worst_load_seen():
    canopy = {"name": "main", "cds_m2": 3, "trigger": {"type": "time", "time_s": 0.5}}
    canopy |= {"inflation": {"law": "fill_time", "fill_time_s": 0.6}}
    scenario = {"study": "recovery", "mass_kg": 4, "height_agl_m": 60, "airspeed_m_s": 18}
    scenario |= {"body_cds_m2": 0.05, "canopies": [canopy]}
    canopy["rated_load_N"] = phugoid.run(scenario | {"airspeed_m_s": 26})["design_load_N"]
    inputs = {"airspeed_m_s": {"distribution": "normal", "sd": 2}}  # so it is exceeded at 3e-5
    scenario["dispersion"] = {"inputs": inputs, "samples": 500}

    def verdict(**limits):
        result = phugoid.run(scenario | {"limits": limits})
        headlines = result.details["assessment"].headlines
        return next(x.verdict for x in headlines if "rated load" in x.label)

    assert verdict(accepted_risk=0.05) == "pass"
    assert verdict(accepted_risk=1e-7) == "undecided"
    assert verdict(accepted_risk=1e-7, design_load_N=1e4) == "fail"


def test_bounds_hold_at_every_risk_over_all_cases():
    risks = [1e-2, 1e-4, 1e-7]
    cases = [Failure("shifted", 1e-2, {"b": 3.0})]
    result = SUM.run(
        limits={}, sampling="auto", failures=cases, bounds={"x": risks}, confidence=0.99
    )

    def exceeded(value):
        return 0.99 * Q(value / math.sqrt(2)) + 0.01 * Q(value - 3)

    for risk in risks:
        bound = result.bound("x", risk)
        assert (bound.risk, bound.samples_needed) == (risk, None)
        assert 0.6 * risk < exceeded(bound.value) <= risk
        assert exceeded(bound.estimate) == pytest.approx(risk, rel=0.2)
    assert result.bound("x", 1e-30).samples_needed


class WithoutMargin:
    results = ("g",)

    def met(self, values):
        return values["g"] > 0


def test_a_requirement_without_a_margin_keeps_to_plain_samples():
    assert not TAIL.run(
        limits={"own": WithoutMargin()}, sampling="auto", accepted_risk=1e-7
    ).rare_flights


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"limits": {"own": WithoutMargin()}}, "needs a margin"),
        ({"limits": {}}, "Give a limit"),
        ({"sampling": "sobol", "relative_precision": 0.05}, "relative_precision is for"),
        ({"relative_precision": 5}, "between 0 and 1"),
        ({"accepted_risk": {"ti": 1e-7}}, "accepted_risk"),
        ({"accepted_risk": 0}, "A risk is a probability"),
        ({"bounds": {"h": [1e-7]}}, "scalar result"),
    ],
)
def test_what_would_go_unused_is_refused(options, words):
    with pytest.raises(InputError, match=words):
        TAIL.run(**options)


def test_a_clearance_moves_the_edge_of_a_zone():
    limit = Outside(shapely.box(9, -99, 99, 99), "a", "b", clearance=4.0)
    found = replace(SUM, results=dict, limit=limit).run(confidence=0.999).limits["it"]
    assert holds(found, Q(5.0))


# A steady sink of 5 m/s from 100 m, in a wind error of 3 m/s that is the same at every height.
SINKING = {
    "study": "recovery",
    "mass_kg": 10,
    "canopies": [],
    "wind": {"type": "constant", "speed_m_s": 0, "from_deg": 0},
    "body_cds_m2": 2 * 10 * 9.80665 / (1.225 * 25),
    "height_agl_m": 100,
    "airspeed_m_s": 5,
    "climb_deg": -90,
    "origin_lat_lon_deg": [47, 8],
    "atmosphere": {"type": "constant", "density_kg_m3": 1.225},
    "limits": {
        "drift_m": 345,
        "boundary": {"east_north_m": [[-900, -330], [900, -330], [900, 330], [-900, 330]]},
        "accepted_risk": 1e-7,
    },
    "dispersion": {"wind_error": {"sd_m_s": 3, "correlation_length_m": 1e9}, "confidence": 0.999},
}


def test_a_scenario_shows_a_risk_of_one_in_ten_million(tmp_path):
    result = phugoid.run(SINKING)
    limits = result["dispersion.limits"]
    for name, exact in {"boundary": 2 * Q(5.5), "drift_m": math.exp(-(5.75**2) / 2)}.items():
        low, high = limits[name]["interval"]
        assert low < exact < high
        assert limits[name]["verdict"] == "pass"
    assert result["dispersion.sampling"] == "rare"
    assert limits["boundary"]["likeliest"]["scores"]["wind.error"] == pytest.approx(5.5, abs=0.1)
    exact_drift = 60 * math.sqrt(-2 * math.log(1e-7))
    assert exact_drift < result["at_risk.drift_m.value"] < exact_drift + 5
    assert "000 samples" not in json.dumps([result.summary, result["warnings"]], ensure_ascii=False)
    result.save(tmp_path / "out")
    assert "The likeliest flight" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_a_scenario_replays_the_likeliest_flight_of_a_limit():
    settings = {"dispersion.replay": "drift_m", "limits.drift_m": 150, "limits.accepted_risk": 0.01}
    replay = phugoid.run(SINKING, settings=settings)["dispersion.replay"]
    assert replay["breaks"] == ["drift_m"]
    assert replay["results"]["touchdown.drift_m"] == pytest.approx(150, abs=2)
    with pytest.raises(NoAnswerError, match="none to replay"):
        phugoid.run(SINKING, settings=settings | {"dispersion.replay": "boundary"})
    with pytest.raises(InputError, match="drift_m"):
        phugoid.run(SINKING, settings={"dispersion.replay": "drift"})
