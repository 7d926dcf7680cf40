import numpy as np
import pytest
from scipy import stats

from phugoid import NoAnswerError
from phugoid.dispersion import Limit, Normal, Uniform
from phugoid.dispersion.probability import binomial, sobol_worth
from phugoid.dispersion.sampling import BLOCK, REPLICATES
from phugoid.dispersion.statistics import QUANTILES

TWO = {"a": Normal(sd=1), "b": Uniform(0, 1)}


def awkward(a, b):
    return {
        "far": 1e9 + a,
        "skewed": np.exp(2 * a),
        "clusters": np.where(b < 0.015, 1000 + a / 100, a),
        "outlier": np.where(b > 1 - 2e-4, 1e12, a),
        "atom": np.maximum(a, 0),
        "gaps": np.where(b < 0.3, np.nan, a),
    }


@pytest.mark.parametrize("samples", [9, 10_000, 400_000])
def test_merged_statistics_are_those_of_all_the_samples(of_formulas, samples):
    result = of_formulas(awkward, TWO, samples=samples, seed=4)
    table = result.to_frame()
    for name, found in result.statistics.items():
        values = np.sort(table[name].dropna().to_numpy())
        assert (found.count, found.minimum, found.maximum) == (len(values), values[0], values[-1])
        assert found.mean == pytest.approx(values.mean(), rel=1e-12, abs=1e-12)
        assert found.sd == pytest.approx(values.std(ddof=1), rel=1e-9)
        for level, value in found.quantiles.items():
            if min(level, 1 - level) < stats.beta.ppf(0.975, 1, len(values)):
                assert np.isnan(value)  # so much may lie beyond all the samples
                continue
            # Exact while all are kept; later, within a third of the error of sampling.
            slack = np.sqrt(level * (1 - level) / len(values)) / 3 * (samples > 100_000) + 1e-13
            low, high = np.quantile(values, [level - slack, level + slack])
            assert low - 1e-6 <= value <= high + 1e-6, (name, level)


def test_a_result_too_rare_for_quantiles_gets_none_rather_than_wrong_ones(of_formulas):
    def rare(a, b):
        return {"x": np.where(b < 1e-4, np.exp(3 * a), np.nan)}

    result = of_formulas(rare, TWO, samples=1_000_000)
    values = result.to_frame()["x"].dropna()
    for level in QUANTILES:
        value = result.statistics["x"].quantiles[level]
        assert np.isnan(value) or abs((values < value).mean() - level) < 0.04


def test_angles_are_averaged_across_their_seam(of_formulas):
    def place(a, b):
        return {"longitude_deg": (179.9 + a + 180) % 360 - 180}

    result = of_formulas(place, TWO, samples=120_000, angles=["longitude_deg"])
    found = result.statistics["longitude_deg"]
    assert (found.mean, found.sd) == pytest.approx((179.9, 1), abs=0.01)
    assert found.quantiles[0.975] == pytest.approx(179.9 + 1.96, abs=0.03)
    assert result.to_frame()["longitude_deg"].max() < 180


@pytest.mark.parametrize(("count", "samples"), [(0, 30_000), (1, 10), (37, 1000), (5, 5)])
def test_the_binomial_interval_is_clopper_and_pearsons(count, samples):
    found = binomial(count, samples, 0.9)
    exact = stats.binomtest(count, samples).proportion_ci(0.9)
    assert (found.low, found.high) == pytest.approx(exact, rel=1e-7)


def test_no_miss_among_few_samples_does_not_pass():
    assert binomial(0, 100, 0.95).verdict(0.01) == "undecided"
    assert binomial(0, 400, 0.95).verdict(0.01) == "pass"
    assert binomial(9, 100, 0.95).verdict(0.01) == "fail"


@pytest.mark.parametrize("sampling", ["random", "latin_hypercube", "sobol"])
def test_intervals_cover_the_truth(of_formulas, sampling):
    def shapes(a, b, c):
        return {"edge": a, "slope": a + b + c, "disc": a * a + b * b, "saddle": a * b}

    limits, truths = {}, {}
    for p in (0.0003, 0.003, 0.0164, 0.2):
        bounds = {
            "edge": stats.norm.isf(p),
            "slope": np.sqrt(3) * stats.norm.isf(p),
            "disc": stats.chi2.isf(p, 2),
        }
        limits |= {(name, p): Limit(name, most) for name, most in bounds.items()}
    limits["saddle", 0.5] = Limit("saddle", 0.0)
    truths, given = np.array([p for _, p in limits]), dict.fromkeys("abc", Normal(sd=1))
    ends = np.array(
        [
            [(x.low, x.high) for x in result.limits.values()]
            for seed in range(200)
            for result in [
                of_formulas(
                    shapes, given, limits=limits, samples=1024, seed=seed, sampling=sampling
                )
            ]
        ]
    )
    covered = (ends[..., 0] <= truths) & (truths <= ends[..., 1])
    assert covered.mean(axis=0).min() >= 0.91  # 95 % less the noise of 200 trials
    assert covered.mean() >= 0.95
    assert (ends[..., 1] < truths).mean() <= 0.025


@pytest.mark.parametrize("extra", [0.02, 0.1, 0.22, 0.5])
def test_replicates_that_agree_by_chance_still_give_an_honest_interval(extra):
    """Along one input, each Sobol replicate counts 5 or 6; often all count 5."""
    more = np.arange(REPLICATES + 1)
    sizes = np.full(REPLICATES, 256)
    counts = [5 + (more[1:] <= k) for k in more]
    found = [binomial(x.sum(), sizes.sum(), 0.95, sobol_worth(x, sizes, 0.95)) for x in counts]
    covered = [x.low <= (5 + extra) / 256 <= x.high for x in found]
    assert stats.binom.pmf(more, REPLICATES, extra) @ covered >= 0.95


def test_sobol_sampling_earns_a_narrower_interval(of_formulas):
    plain, sobol = (
        of_formulas(awkward, TWO, limits={"x": Limit("atom", 1)}, samples=20_000, sampling=x)
        for x in ("random", "sobol")
    )
    assert sobol.limits["x"].precision < plain.limits["x"].precision / 5


@pytest.mark.parametrize(("truth", "precision"), [(5e-4, 6e-4), (0.02, 0.0025)])
def test_stopping_at_a_precision_keeps_the_coverage(of_formulas, truth, precision):
    limits, given = {"x": Limit("a", least=truth)}, {"a": Uniform(0, 1)}
    found = [
        of_formulas(dict, given, limits=limits, precision=precision, samples=10**8, seed=seed)
        for seed in range(200)
    ]
    assert all(x.limits["x"].precision <= precision and x.samples <= 6 * BLOCK for x in found)
    assert np.mean([x.limits["x"].low <= truth <= x.limits["x"].high for x in found]) >= 0.92


def test_a_precision_that_is_not_reached_is_said(of_formulas):
    result = of_formulas(dict, TWO, limits={"x": Limit("a", 0)}, precision=1e-3, samples=1000)
    assert "not the 0.001 asked for" in result.warnings[0]


def test_ranking_gives_the_first_order_indices_of_the_ishigami_function(of_formulas):
    def ishigami(a, b, c):
        return {"y": np.sin(a) + 7 * np.sin(b) ** 2 + 0.1 * c**4 * np.sin(a), "one": 0 * a + 0.1}

    result = of_formulas(ishigami, dict.fromkeys("abc", Uniform(-np.pi, np.pi)), samples=20_000)
    ranking = result.ranking("y")
    assert ranking.shares == pytest.approx({"b": 0.4424, "a": 0.3139, "c": 0}, abs=0.02)
    assert list(ranking.shares) == ["b", "a", "c"]
    assert ranking.unexplained == pytest.approx(0.2437, abs=0.02)
    with pytest.raises(NoAnswerError, match="same in every sample"):
        result.ranking("one")


def test_correlated_inputs_split_what_they_share(of_formulas):
    given, pair = dict.fromkeys("ab", Normal(sd=1)), {("a", "b"): 0.5}
    result = of_formulas(lambda a, b: {"y": 2 * a + b}, given, samples=20_000, correlations=pair)
    assert result.ranking("y").shares == pytest.approx({"a": 5 / 7, "b": 2 / 7}, abs=0.01)
