"""Failure cases as strata: every figure is of the weighted mixture, and only if it is carried."""

import math
import re
import warnings

import numpy as np
import pytest
import shapely
from scipy import stats

from phugoid import InputError, NoAnswerError, PhugoidWarning
from phugoid.dispersion import (
    Cloud,
    Failure,
    Flyer,
    Input,
    Limit,
    Normal,
    Outcomes,
    disperse,
    execution,
    plan,
    sampled_cloud,
    tally,
)
from phugoid.dispersion.probability import Count, mixed
from phugoid.dispersion.strata import BLOCK

SAMPLINGS = ["random", "latin_hypercube", "sobol"]
SHIFTS = {"normal": 0.0, "common": 2.0, "rare": 30.0}
CHANCES = {"normal": 0.89995, "common": 0.1, "rare": 5e-5}
FAILURES = [Failure(name, CHANCES[name], {"shift": SHIFTS[name]}) for name in ("common", "rare")]


def fly(samples):
    """Land at a standard normal point, moved east by the case's shift."""
    a, b, shift = np.broadcast_arrays(*(samples.get(x, np.zeros(1)) for x in ("a", "b", "shift")))
    values = {
        "east": a + shift,
        "north": b,
        "atom": np.maximum(a + shift, 1.0),
        "gaps": np.where(b > 2.5, np.nan, a + shift),
        "bearing": (a + 90 * shift) % 360,
    }
    return Outcomes(values, failed=shift < 0, flags={"it is far": a + shift > 20})


def run(failures=FAILURES, **options):
    subject = Flyer(dict.fromkeys(("a", "b", "shift"), Input(0.0)), fly, lambda samples: samples)
    options = {"workers": 1, "landing": ("east", "north"), "angles": ["bearing"]} | options
    with warnings.catch_warnings(action="ignore", category=PhugoidWarning):
        return disperse(subject, dict.fromkeys("ab", Normal(sd=1)), failures=failures, **options)


def exceedance(value):
    return sum(CHANCES[name] * stats.norm.sf(value - shift) for name, shift in SHIFTS.items())


@pytest.mark.parametrize("samples", [10_000, 250_000])
def test_every_statistic_is_that_of_the_weighted_table(samples):
    result = run(samples=samples, limits={"far": Limit("east", 3.0)})
    table = result.to_frame()
    assert len(table) == result.samples == samples + result.extra_samples
    assert table.index.is_unique
    assert dict(table.groupby("case")["weight"].sum()) == pytest.approx(CHANCES, rel=1e-9)
    assert result.limits["far"].estimate == pytest.approx(table["breaks.far"] @ table["weight"])
    for name in ("east", "atom", "gaps"):
        found = result.statistics[name]
        values, weights = table[[name, "weight"]].dropna().to_numpy().T
        assert (found.minimum, found.maximum) == (values.min(), values.max())
        assert found.mean == pytest.approx(np.average(values, weights=weights), rel=1e-10)
        assert found.sd**2 == pytest.approx(np.cov(values, aweights=weights), rel=1e-9)
        for level, value in found.quantiles.items():
            # Exact while all are kept; later, within a third of the error of sampling.
            slack = np.sqrt(level * (1 - level) / samples) / 3 * (samples > 100_000) + 1e-12
            ends = [level - slack, level + slack]
            low, high = np.quantile(values, ends, weights=weights, method="inverted_cdf")
            assert low <= value <= high, (name, level)
    points = table[["east", "north"]].to_numpy().T
    cloud = result.cloud
    assert cloud.mean == pytest.approx(points @ table["weight"])
    assert cloud.mean == pytest.approx(cloud.points @ cloud.weights)
    assert cloud.covariance == pytest.approx(np.cov(points, aweights=table["weight"]))
    distances = np.hypot(*(points.T - cloud.mean).T)
    exact = np.quantile(distances, 0.99, weights=table["weight"], method="inverted_cdf")
    assert cloud.radius(0.99) == pytest.approx(exact)
    inside = shapely.contains_xy(shapely.Polygon(cloud.ellipse(0.9).outline()), *points)
    assert cloud.ellipse(0.9).coverage == pytest.approx(inside @ table["weight"], abs=3e-4)


def test_the_plain_draw_comes_first_and_needs_no_weights():
    result = run(samples=5000)
    plain = result.to_frame(5000)
    assert not plain["extra"].any()
    assert plain["weight"].sum() == pytest.approx(1)
    assert plain["north"].equals(run([], samples=5000).to_frame()["north"])
    assert np.array_equal(result.kept("east"), plain["east"])
    short = [block["weight"] for block in result.blocks(100, every_case=True)]
    assert list(map(len, short)) == [100, 100, 100]
    assert short[-1].sum() == pytest.approx(5e-5)


def test_a_case_alone_has_its_own_samples_under_their_indices():
    result = run(samples=5000)
    rare = result.cases["rare"]
    table = rare.to_frame()
    assert len(table) == rare.samples >= 2048
    assert rare.statistics["east"].mean == pytest.approx(table["east"].mean())
    assert rare.statistics["east"].mean == pytest.approx(30, abs=0.1)
    assert rare.ranking("east").shares["a"] == pytest.approx(1)
    index = table["east"].idxmax()
    assert result.sample(index) == rare.sample(index)
    assert result.replay(index)["a"] + 30 == table["east"].max()
    with pytest.raises(InputError, match="is of the case 'normal'"):
        rare.replay(result.cases["normal"].to_frame(1).index[0])
    # This case's bearing is opposite to the normal one, and must not be torn in two.
    bearing = result.cases["common"].statistics["bearing"]
    assert (bearing.mean, bearing.sd) == pytest.approx((180, 1), abs=0.1)


def test_flags_and_failures_are_weighted():
    failures = [*FAILURES, Failure("broken", 1e-7, {"shift": -1})]
    result = run(failures, samples=4000, limits={"any": Limit("east", 1e9)})
    assert result.no_result.estimate == result.limits["any"].estimate == pytest.approx(1e-7)
    assert "samples failed. By weight that is 1e-7 of the flights." in result.warnings[0]
    assert "it is far. By weight that is 5e-5 of the flights." in result.warnings[1]


def test_a_case_that_never_occurs_is_flown_and_changes_no_figure():
    result = run([Failure("never", 0.0, {"shift": 30})], samples=3000)
    assert result.cases["never"].statistics["east"].minimum > 20
    assert result.statistics["east"].maximum == run([], samples=3000).statistics["east"].maximum
    assert result.cloud.radius(0.99) == run([], samples=3000).cloud.radius(0.99)


def test_regions_hold_their_share_of_fresh_flights():
    failures = [Failure("some", 0.03, {"shift": 12}), Failure("rare", 1e-6, {"shift": 500})]
    cloud = run(failures, samples=12_000).cloud
    generator = np.random.default_rng(1)
    east, north = generator.normal(size=(2, 100_000))
    east += 12 * (generator.random(100_000) < 0.03)
    for level in (0.5, 0.95, 0.99):
        region = cloud.region(level)
        true = shapely.contains_xy(region.shape, east, north).mean()
        error = np.sqrt(level * (1 - level) * 4 / 12_000)
        assert true == pytest.approx(level, abs=3.5 * error)
        assert region.coverage.estimate == pytest.approx(true, abs=3.5 * error)
        assert region.shape.bounds[2] < 20
    assert cloud.region(0.5).area == pytest.approx(-2 * np.pi * np.log(1 - 0.5 / 0.97), rel=0.1)


@pytest.mark.parametrize("sampling", SAMPLINGS)
def test_intervals_of_a_mixture_cover_the_truth(sampling):
    limits = {str(value): Limit("east", value) for value in (0.5, 2, 3.5, 4.5, 5.5, 8, 30, 33)}
    truths = exceedance(np.array([limit.most for limit in limits.values()]))
    found = [run(limits=limits, samples=1024, seed=x, sampling=sampling) for x in range(150)]
    ends = np.array([[(x.low, x.high) for x in result.limits.values()] for result in found])
    covered = (ends[..., 0] <= truths) & (truths <= ends[..., 1])
    assert covered.mean(axis=0).min() >= 0.91  # 95 % less the noise of the trials
    assert covered.mean() >= 0.95
    assert (ends[..., 1] < truths).mean() <= 0.025


def test_neither_end_of_an_interval_is_often_wrong_in_random_mixtures():
    generator = np.random.default_rng(2)
    trials = 300
    for _ in range(30):
        chances = 10 ** generator.uniform(-6, -0.8, generator.integers(1, 6))
        chances = np.append(1 - chances.sum(), chances)
        sizes = np.maximum(10_000 * chances, 2048).astype(int)
        rates = 10 ** generator.uniform(-5, 0.5, len(chances)).clip(max=0)
        truth = chances @ rates
        wrong = np.zeros(2)
        for counts in generator.binomial(sizes, rates, (trials, len(sizes))):
            found = mixed(list(map(Count, range(len(sizes)), chances, counts, sizes)), 0.95)
            wrong += found.low > truth, found.high < truth
        assert wrong.max() <= stats.binom.ppf(0.999, trials, 0.025)


def verdict_at(result, name, value, risk, **options):
    samples = result.samples - result.extra_samples
    return (
        run(samples=samples, limits={"x": Limit(name, value)}, **options).limits["x"].verdict(risk)
    )


@pytest.mark.parametrize("sampling", SAMPLINGS)
@pytest.mark.parametrize(("name", "risk"), [("east", 0.3), ("east", 1e-3), ("gaps", 0.01)])
def test_a_bound_is_the_least_value_that_passes(sampling, name, risk):
    result = run(sampling=sampling)
    bound = result.bound(name, risk)
    assert (bound.risk, bound.samples_needed) == (risk, None)
    assert verdict_at(result, name, bound.value, risk, sampling=sampling) == "pass"
    just_below = np.nextafter(bound.value, -np.inf)
    assert verdict_at(result, name, just_below, risk, sampling=sampling) != "pass"


@pytest.mark.parametrize("failures", [[], FAILURES], ids=["alone", "mixed"])
def test_a_bound_in_a_long_run_passes_and_gives_little_away(failures, monkeypatch):
    monkeypatch.setattr(tally, "_TAIL_LENGTH", 128)  # so that this run is long enough to trim it
    result = run(failures, samples=400_000)
    table = result.to_frame()
    for risk in (0.2, 0.007, 3e-4, 1e-4):
        value = result.bound("east", risk).value
        assert verdict_at(result, "east", value, risk, failures=failures) == "pass"
        if risk < 5e-4:
            assert verdict_at(result, "east", value - 1e-12, risk, failures=failures) != "pass"
        else:
            assert (table["east"] > value) @ table["weight"] > 0.8 * risk
    normal = np.sort(table["east"][table["case"] == "normal"])
    allowed = stats.binom.ppf(0.025, len(normal), 1e-4) - 1
    assert result.cases["normal"].bound("east", 1e-4).value == normal[-int(allowed) - 1]


def test_a_bound_says_what_the_samples_cannot_carry():
    result = run(samples=3000)
    bound = result.bound("east", 1e-4)
    assert bound.value == result.statistics["east"].maximum
    assert bound.risk == pytest.approx(3.69 / 3000, rel=0.03)
    assert run(samples=bound.samples_needed).bound("east", 1e-4).samples_needed is None
    assert run(samples=bound.samples_needed * 0.9).bound("east", 1e-4).samples_needed
    assert result.bound("gaps", 1e-3).value == math.inf
    assert result.cases["rare"].bound("east", 1e-7).samples_needed == math.inf
    with pytest.raises(InputError, match="between 0 and 1"):
        result.bound("east", 5)


@pytest.mark.parametrize("seed", range(3))
def test_the_samples_said_to_decide_do(seed):
    limits = {"x": Limit("east", 10.0)}
    needed = run(limits=limits, seed=seed).samples_to_decide("x", 1e-4)
    assert needed == pytest.approx(3.69 / (1e-4 - 5e-5), rel=0.06)
    longer = run(limits=limits, seed=seed, samples=needed)
    assert longer.limits["x"].verdict(1e-4) == "pass"
    assert longer.samples_to_decide("x", 1e-4) is None


def test_stopping_at_a_precision_still_flies_every_case():
    result = run(limits={"x": Limit("east", 10.0)}, precision=1e-3, samples=10**9)
    assert result.samples - result.extra_samples == BLOCK
    assert min(result.case_counts.values()) > 1950
    assert result.limits["x"].estimate == pytest.approx(5e-5)
    assert result.sample(result.to_frame().index[-1])[0] == "rare"


def samples_asked_for(call):
    with pytest.raises(NoAnswerError) as refusal:
        call()
    return int(re.search(r"(\d+) (samples|landings), not", str(refusal.value))[1])


def test_a_radius_or_a_region_takes_the_samples_that_it_asks_for():
    cloud = run().cloud
    needed = samples_asked_for(lambda: cloud.radius(0.99999))
    # A fifth of the rare case lies further out.
    assert run(samples=needed).cloud.radius(0.99999) == pytest.approx(30.64, abs=0.1)
    needed = samples_asked_for(lambda: cloud.region(0.9995))
    assert run(samples=needed).cloud.region(0.9995).coverage.estimate > 0.998
    with pytest.raises(NoAnswerError, match="more landings than can be kept"):
        cloud.region(0.999999)
    points = np.random.default_rng(0).normal(size=(2, 300))
    assert samples_asked_for(lambda: Cloud(*points).radius(0.99)) == 370


@pytest.mark.parametrize("failures", [[], FAILURES[:1]], ids=["alone", "mixed"])
def test_a_radius_reaches_beyond_the_points_that_are_kept(failures, monkeypatch, tmp_path):
    for module in (plan, execution, sampled_cloud):
        monkeypatch.setattr(module, "POINT_BLOCKS", 30)
    needed = samples_asked_for(lambda: run(failures).cloud.radius(0.99999))

    def interrupt(done, total):
        if done > 50 * BLOCK:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(failures, samples=needed, checkpoint=tmp_path / "run.npz", progress=interrupt)
    result = run(failures, samples=needed, checkpoint=tmp_path / "run.npz")
    cloud = result.cloud
    assert len(cloud) == 30 * BLOCK < needed
    table = result.to_frame()
    for centre in (None, (0, 0)):
        east, north = cloud.mean if centre is None else centre
        distances = np.hypot(table["east"] - east, table["north"] - north)
        exact = np.quantile(distances, 0.99999, weights=table["weight"], method="inverted_cdf")
        assert cloud.radius(0.99999, centre) == pytest.approx(exact, rel=1e-9)
    with pytest.raises(NoAnswerError, match="more landings than can be kept"):
        cloud.radius(0.99999, (5, 5))
