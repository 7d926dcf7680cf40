import numpy as np
import pytest
from scipy import stats

from phugoid import InputError
from phugoid.dispersion import Input, LogNormal, Normal, Profile, Triangular, Truncated, Uniform
from phugoid.dispersion.marginal import Marginal
from phugoid.dispersion.sampling import BLOCK, REPLICATES, Draws, TableError

SHARES = np.linspace(0.001, 0.999, 41)
UNIT = {name: Uniform(0, 1) for name in "abc"}


def drawn(distributions, **options):
    draws = Draws(distributions, dict.fromkeys(distributions, Input(0.0)), **options)
    blocks, cases = zip(*map(draws.block, range(draws.block_count)), strict=True)
    columns = {name: np.concatenate([block[name] for block in blocks]) for name in distributions}
    return columns | {"case": np.concatenate(cases)}


@pytest.mark.parametrize(
    ("ours", "valid", "theirs"),
    [
        (Normal(sd=2), Input(3), stats.norm(3, 2)),
        (Normal(sd=2, mean=1), Input(3, 0, 4), stats.truncnorm(-0.5, 1.5, 1, 2)),
        (Truncated(Normal(sd=1), high=1), Input(0, -2), stats.truncnorm(-2, 1)),
        (Uniform(-1, 5), Input(3, 0), stats.uniform(0, 5)),
        (Triangular(1, 5), Input(2), stats.triang(0.25, 1, 4)),
        (Triangular(0, 4, 0), Input(2, 1), stats.triang(0, 1, 3)),
        (LogNormal(sd=3), Input(4), stats.lognorm(np.log(25 / 16) ** 0.5, scale=16 / 5)),
        (stats.expon(), Input(0, 2), stats.expon(2)),
        (stats.Normal(mu=1, sigma=2), Input(0), stats.norm(1, 2)),
        (stats.randint(0, 5), Input(0, 2), stats.randint(2, 5)),
    ],
)
def test_distributions_match_scipy_within_the_valid_range(ours, valid, theirs):
    assert Marginal("x", ours, valid).values(SHARES) == pytest.approx(theirs.ppf(SHARES), abs=1e-10)


def test_an_inverse_that_scipy_must_search_for_is_tabulated():
    values = Marginal("x", stats.vonmises(2), Input(0)).values(SHARES)
    assert stats.vonmises(2).cdf(values) == pytest.approx(SHARES, abs=1e-6)


def test_only_what_the_valid_range_removes_counts_as_cut_off():
    assert Marginal("x", Normal(sd=1), Input(1, 0)).cut_off == pytest.approx(stats.norm.cdf(-1))
    assert Marginal("x", Truncated(Normal(sd=1), low=0.5), Input(1, 0)).cut_off == 0


@pytest.mark.parametrize(
    ("distribution", "words"),
    [
        (Normal(sd=1, mean=-9), "valid range"),
        (Normal(sd=0, mean=-1), "valid range"),
        (Triangular(2, 3), "mode"),
        (LogNormal(sd=1, mean=0), "above 0"),
        (stats.norm(0, -1), "not valid"),
        (stats.norm([0, 1]), "one number"),
        (1.5, "not a distribution"),
    ],
)
def test_faulty_distributions_are_named(distribution, words):
    with pytest.raises(InputError, match=f"'x'.*{words}"):
        Marginal("x", distribution, Input(1, 0))


def test_impossible_numbers_are_refused_at_once():
    with pytest.raises(InputError, match=r"Normal\.sd: must be greater than or equal to 0"):
        Normal(sd=-1)
    with pytest.raises(InputError, match=r"Uniform\.low: must not be above high"):
        Uniform(2, 1)


@pytest.mark.parametrize("sampling", ["random", "sobol"])
def test_a_draw_depends_on_the_seed_and_its_index_alone(sampling):
    error = {"t": TableError(Profile(sd=1, length=1), np.arange(3.0), np.zeros(3))}
    short = drawn(UNIT | error, samples=BLOCK + 7, seed=3, sampling=sampling)
    long = drawn(error | dict(reversed(UNIT.items())), samples=3 * BLOCK, seed=3, sampling=sampling)
    assert all(np.array_equal(short[x], long[x][: BLOCK + 7]) for x in short)
    assert not np.isin(short["a"], drawn(UNIT, samples=50, seed=4, sampling=sampling)["a"]).any()


def test_a_latin_hypercube_has_one_sample_in_each_stratum():
    columns = drawn(UNIT, samples=500, sampling="latin_hypercube", failure_probabilities=[0.1])
    for name in UNIT:
        assert sorted((500 * columns[name]).astype(int)) == list(range(500))
    assert columns["case"].sum() == 50
    assert abs(np.corrcoef(columns["a"], columns["b"])[0, 1]) < 0.15


def test_sobol_blocks_continue_scipys_sequences():
    columns = drawn(UNIT, samples=8 * BLOCK, seed=5, sampling="sobol")
    for replicate in (0, REPLICATES - 1):
        generator = np.random.default_rng(np.random.SeedSequence(5, spawn_key=(2, replicate)))
        points = stats.qmc.Sobol(4, rng=generator).random(8 * BLOCK // REPLICATES)
        assert columns["c"][replicate::REPLICATES] == pytest.approx(points[:, 3], abs=1e-9)


@pytest.mark.parametrize("sampling", ["random", "latin_hypercube", "sobol"])
def test_correlated_inputs_keep_their_distributions(sampling):
    given = {"a": Normal(sd=2), "b": Uniform(0, 1), "c": Normal(sd=1), "d": Normal(sd=1)}
    pairs = {("c", "a"): -0.7, ("b", "a"): 0.5}
    x = drawn(given, samples=30_000, correlations=pairs, sampling=sampling)
    found = np.corrcoef([x["b"], x["c"], x["d"], x["a"]])[3, :3]
    assert found == pytest.approx([0.5 * np.sqrt(3 / np.pi), -0.7, 0], abs=0.02)
    assert stats.kstest(x["b"], "uniform").pvalue > 1e-3
    assert x["a"].std() == pytest.approx(2, rel=0.02)


def test_full_correlation_is_allowed_and_contradiction_refused():
    x = drawn(UNIT, samples=100, correlations={("a", "b"): 1})
    assert x["a"] == pytest.approx(x["b"], abs=1e-12)
    with pytest.raises(InputError, match="contradict"):
        drawn(UNIT, samples=1, correlations={("a", "b"): 0.9, ("b", "c"): 0.9})


def test_a_profile_is_correlated_by_distance():
    points = np.array([0.0, 10.0, 50.0, 200.0])
    error = TableError(Profile(sd=2, length=80), points, np.ones((4, 2)))
    tables = drawn({"t": error}, samples=40_000)["t"]
    exact = np.kron(4 * np.exp(-abs(points[:, None] - points) / 80), np.eye(2))
    assert np.cov(tables.reshape(-1, 8).T) == pytest.approx(exact, abs=0.1)
    assert tables.mean(axis=0) == pytest.approx(np.ones((4, 2)), abs=0.04)


def test_cases_come_with_their_probabilities_and_leave_the_inputs_alone():
    mixed = drawn(UNIT, samples=50_000, failure_probabilities=[0.1, 0.0, 0.02])
    assert np.bincount(mixed["case"]) / 50_000 == pytest.approx([0.88, 0.1, 0, 0.02], abs=0.005)
    assert np.array_equal(mixed["a"], drawn(UNIT, samples=50_000)["a"])
