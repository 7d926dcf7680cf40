"""Rare-event sampling: its error, how often its interval holds, and its flights beside a peer's.

Every count of flights includes the search and the plain samples.
"""

import itertools
import time
import warnings
from importlib.util import find_spec

import numpy as np

from benchmarks import rare_problems
from benchmarks.measuring import duration, show, show_target
from benchmarks.rare_problems import REFERENCE, TWO_ZONES, ZONE, Q, on_the_route
from phugoid import PhugoidWarning
from phugoid.dispersion import Place

SEEDS = 100
PEER_SEEDS = 10
# The peer gets so many times our flights, with each of these shares kept and ranges of a move.
ADVANTAGE = 5
# Its default range is 2. With 1 or less its error is several times as large.
PEER_SETTINGS = list(itertools.product((0.1, 0.25), (2.0, 3.0)))


def relative_error(estimates, exact):
    return float(np.sqrt(np.mean(np.square(np.divide(estimates, exact) - 1))))


def measured(name, problem, most_error=None):
    """Print the error and the coverage over many seeds; return the error and the mean flights."""
    found, flights = [], []
    began = time.process_time()
    for seed in range(SEEDS):
        result = problem.run(seed=seed)
        found.append(result.limits["it"])
        flights.append(result.samples + result.rare_flights)
    taken = (time.process_time() - began) / SEEDS
    error = relative_error([x.estimate for x in found], problem.exact)
    note = f"{np.mean(flights):.0f} flights, at most {max(flights)}; {duration(taken)}"
    show(f"{name}: exact", f"{problem.exact:.3g}", note)
    if most_error:
        show_target("  error, root mean square, %", 100 * error, most=most_error)
    if withheld := sum(bool(x.doubt) for x in found):
        show("  left with the plain interval", str(withheld))
    held = sum(x.low <= problem.exact <= x.high for x in found)
    show_target(f"  95 % intervals that hold, of {SEEDS}", held, least=0.9 * SEEDS)
    return error, np.mean(flights)


def exact_answers():
    measured("Corridor", on_the_route(half_width=330), 10)
    measured("Keep-out zone", on_the_route(zones=[ZONE]), 10)
    for name, problem in REFERENCE.items():
        measured(name, problem, 5)
    for name, problem in rare_problems.HIDDEN.items():
        measured(name, problem, 10)


def weather(year):
    cases = itertools.product(("corridor", "zone"), (0.3, 1.8), (np.inf, 8.0))
    for kind, wind_sd, wind_limit in cases:
        problem = rare_problems.in_weather(year, wind_sd, kind, wind_limit=wind_limit)
        measured(f"A year, {kind}, error {wind_sd} m/s, wind to {wind_limit:g}", problem, 10)


def buildings(year):
    for count, side, winds in [(5, 6, None), (40, 10, None), (7, 10, year), (200, 12, year)]:
        name = f"{count} buildings of {side} m{'' if winds is None else ', in a year'}"
        measured(name, rare_problems.buildings(count, side, winds))


def seeds():
    for share in (0.05, 0.15, 0.3):
        measured(f"A seed with {share:.0%} of the variance", rare_problems.with_a_seed(share))


def bounds():
    """The distance to one side in a year of weather, at six risks in one run."""
    year = rare_problems.made_up_year()
    problem = on_the_route(half_width=330, wind_sd=1.8, winds=year)
    risks = 10.0 ** -np.arange(2, 8)
    true_risks = []
    for seed in range(SEEDS):
        result = problem.run(seed=seed, limits={}, bounds={"y": risks.tolist()})
        values = np.array([[result.bound("y", risk).value] for risk in risks])
        true_risks.append(Q((values / rare_problems.FALL_S - year[:, 1]) / 1.8).mean(axis=1))
    for risk, true in zip(risks, np.transpose(true_risks), strict=True):
        show(f"Bound at {risk:g}: its true risk over that, mean", f"{np.mean(true / risk):.2f}")
        show_target(f"  bounds that hold, of {SEEDS}", np.sum(true <= risk), least=0.9 * SEEDS)


def subset_sampling(problem, flights, kept, reach, seed):
    """Return OpenTURNS's estimate from about so many flights, and how many it took."""
    import openturns as ot

    def margin(scores):
        columns = zip(problem.inputs.items(), np.asarray(scores).T, strict=True)
        drawn = {k: Q(-u) if isinstance(x, Place) else x.sd * u for (k, x), u in columns}
        return problem.limit.margin(problem.results(drawn))[:, None]

    count = len(problem.inputs)
    function = ot.PythonFunction(count, 1, func_sample=margin)
    vector = ot.CompositeRandomVector(function, ot.RandomVector(ot.Normal(count)))
    method = ot.SubsetSampling(ot.ThresholdEvent(vector, ot.Less(), 0.0), reach, kept)
    levels = np.ceil(np.log(problem.exact) / np.log(kept))
    method.setBlockSize(1000)
    method.setMaximumOuterSampling(int(np.ceil(flights / levels / 1000)))
    ot.RandomGenerator.SetSeed(seed)
    method.run()
    return method.getResult().getProbabilityEstimate(), function.getEvaluationCallsNumber()


def beside_openturns():
    for layers in (8, 49):
        problem = on_the_route(zones=TWO_ZONES, layers=layers)
        error, flights = measured(f"Two zones, {len(problem.inputs)} inputs", problem, 10)
        if not find_spec("openturns"):
            show("  OpenTURNS", "skipped", "it is not installed")
            continue
        needs = []
        for kept, reach in PEER_SETTINGS:
            runs = [
                subset_sampling(problem, ADVANTAGE * flights, kept, reach, seed)
                for seed in range(PEER_SEEDS)
            ]
            estimates, counts = np.transpose(runs)
            own = relative_error(estimates, problem.exact)
            what = f"  OpenTURNS, keeping {kept:g} with a range of {reach:g}: error, %"
            show(what, f"{100 * own:.3g}", f"{counts.mean():.0f} flights")
            needs.append(counts.mean() * (own / error) ** 2)  # the error falls as the square root
        show_target("  its flights at our error, over ours", min(needs) / flights, least=ADVANTAGE)


def main():
    warnings.simplefilter("ignore", PhugoidWarning)
    exact_answers()
    weather(rare_problems.made_up_year())
    buildings(rare_problems.made_up_year())
    bounds()
    seeds()
    beside_openturns()
