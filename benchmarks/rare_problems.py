"""Rare events with exact probabilities, as subjects that cost next to nothing to fly."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
import shapely
from scipy import optimize, signal, stats

from phugoid.dispersion import (
    Choice,
    Flyer,
    Input,
    Inside,
    Limit,
    Normal,
    Outcomes,
    Outside,
    Place,
    disperse,
)
from phugoid.dispersion.subject import Seed
from phugoid.model import RandomValues

Q = stats.norm.sf
FALL_S = 20.0  # 100 m at a steady 5 m/s
STANDARD = Normal(mean=0, sd=1)


@dataclass(frozen=True)
class Problem:
    """One limit on the results of a formula, and the exact probability of breaking it."""

    results: object
    inputs: dict
    limit: object
    exact: float
    seeds: dict = field(default_factory=dict)

    def fly(self, samples):
        count = max(map(len, samples.values()))
        values = self.results(
            {x: samples.get(x, np.zeros(count)) for x in self.inputs | self.seeds}
        )
        return Outcomes(values, failed=np.zeros(count, bool))

    def run(self, **options):
        subject = Flyer(dict.fromkeys(self.inputs, Input(0.0)) | self.seeds, self.fly)
        options = {"sampling": "rare", "workers": 1, "limits": {"it": self.limit}} | options
        return disperse(subject, self.inputs, **options)


def of_scores(count, margin, exact, distribution=STANDARD):
    """Return the problem that a function of so many inputs is negative."""
    inputs = {f"u{number:03}": distribution for number in range(count)}
    return Problem(
        lambda drawn: {"g": margin(np.array(list(drawn.values())))},
        inputs,
        Limit("g", least=0.0),
        exact,
    )


def four_branches(u, curved, straight):
    along = abs(u[0] + u[1]) / np.sqrt(2)
    across = abs(u[0] - u[1])
    return np.minimum(curved + 0.1 * across**2 - along, straight / np.sqrt(2) - across)


def misleading_slopes(u):
    first = np.where(u[0] <= 3.5, 0.85 - 0.1 * u[0], 4 - u[0])
    return np.minimum(first, np.where(u[1] <= 2, 2.3 - u[1], 0.5 - 0.1 * u[1]))


def six_regions(u):
    sums = u.reshape(3, 20, -1).sum(axis=1) / np.sqrt(20)
    return (np.array([[5.4], [5.5], [5.6]]) - abs(sums)).min(axis=0)


# Those named RP are of TNO's reliability challenge. All probabilities are by quadrature.
REFERENCE = {
    "four branches": of_scores(2, lambda u: four_branches(u, 3, 7), 2.2227951e-3),
    "four branches, rarer": of_scores(2, lambda u: four_branches(u, 5.5, 11), 5.8874912e-8),
    "RP107": of_scores(10, lambda u: 5 - u.sum(axis=0) / np.sqrt(10), 2.8665157e-7),
    "linear": of_scores(100, lambda u: 5.2 - u.sum(axis=0) / 10, 9.9644263e-8),
    "RP111": of_scores(2, lambda u: 12.5 - abs(u[0] * u[1]), 8.035086e-7),
    "RP110": of_scores(2, misleading_slopes, 3.1957884e-5),
    "RP63": of_scores(100, lambda u: 0.1 * (u[1:] ** 2).sum(axis=0) - 4.5 - u[0], 3.7694361e-4),
    "RP54": of_scores(20, lambda x: x.sum(axis=0) - 8.951, 9.9060307e-4, stats.expon()),
    "six regions": of_scores(60, six_regions, 1.260552e-7),
}


def small_zones(squares, inputs):
    """Return squares to keep out of, each as east, north and half its side, in deviations."""
    drawn = {f"{axis}{number}": STANDARD for axis in "xy" for number in range(inputs // 2)}

    def landing(u):
        return {x: sum(u[k] for k in u if k[0] == x) / np.sqrt(inputs // 2) for x in "xy"}

    zones = shapely.union_all([shapely.box(x - h, y - h, x + h, y + h) for x, y, h in squares])
    exact = sum((Q(x - h) - Q(x + h)) * (Q(y - h) - Q(y + h)) for x, y, h in squares)
    return Problem(landing, drawn, Outside(zones, "x", "y"), exact)


def with_a_jump(count, jumps, chance):
    """Return a plane in the last ten inputs, and a jump past the limit that no slope leads to."""
    return of_scores(
        count, lambda u: 5.6 - u[-10:].sum(axis=0) / np.sqrt(10) - 100 * jumps(u), Q(5.6) + chance
    )


SQUARES = [(5, 0, 0.15), (-3.4, 3.4, 0.08), (0, -4.5, 0.04), (-3, -3, 0.02)]
# Regions that are easily lost.
HIDDEN = {
    "four small zones": small_zones(SQUARES, 2),
    "four small zones, 6 inputs": small_zones(SQUARES, 6),
    "four small zones, 20 inputs": small_zones(SQUARES, 20),
    "a field and a small zone": small_zones([(7.4, 0, 2), (0, -4.3, 0.05)], 20),
    "a jump in one input": with_a_jump(20, lambda u: u[0] > 5, Q(5)),
    "a jump in two": with_a_jump(20, lambda u: (u[0] > 3.3) & (u[1] < -3.3), Q(3.3) ** 2),
    "a jump in a sum": with_a_jump(20, lambda u: u[:10].sum(axis=0) > 5 * np.sqrt(10), Q(5)),
    "forty regions": of_scores(20, lambda u: 5.8 - abs(u).max(axis=0), 40 * Q(5.8)),
}

LENGTH = 5000.0


def east_of(x, sd):
    """Return the probability of landing east of ``x``, from anywhere on the route."""

    def psi(score):
        return stats.norm.pdf(score) - score * Q(score)

    return sd / LENGTH * (psi((x - LENGTH) / sd) - psi(x / sd))


def outside_corridor(half_width, sd, east=0.0, north=0.0):
    """Return its probability, with a drift of this mean and standard deviation."""
    sides = Q((half_width - north) / sd) + Q((half_width + north) / sd)
    ends = sum(east_of(LENGTH + half_width + shift, sd) for shift in (-east, east))
    return sides + ends - sides * ends


def in_zone(zone, sd, east=0.0, north=0.0):
    x0, y0, x1, y1 = zone
    near, far = np.sort(np.sign(y0) * np.array([y0 - north, y1 - north]), axis=0)
    return (Q(near / sd) - Q(far / sd)) * (east_of(x0 - east, sd) - east_of(x1 - east, sd))


def landing(drawn, winds=None):
    """Sink steadily from a place on the route, through layers that each have their own wind."""
    wind = {x: sum(drawn[k] for k in drawn if k.startswith(x)) for x in ("east", "north")}
    east, north = (0.0, 0.0) if winds is None else winds[drawn["record"].astype(int)].T
    return {
        "x": LENGTH * drawn["place"] + FALL_S * (east + wind["east"]),
        "y": FALL_S * (north + wind["north"]),
    }


def on_the_route(*, half_width=None, zones=(), wind_sd=3.0, layers=1, winds=None):
    """Return the problem of a corridor or of keep-out zones, with any records of wind."""
    shares = np.linspace(1, 2, layers)
    inputs = {"place": Place(0, 1)}
    for layer, sd in enumerate(wind_sd * shares / np.linalg.norm(shares)):
        inputs |= {f"{name}{layer}": Normal(mean=0, sd=sd) for name in ("east", "north")}
    drift = (FALL_S * wind_sd, 0.0, 0.0)
    if winds is not None:
        inputs["record"] = Choice(np.ones(len(winds)), winds)
        drift = (FALL_S * wind_sd, *(FALL_S * winds.T))
    if zones:
        limit = Outside(shapely.MultiPolygon([shapely.box(*zone) for zone in zones]), "x", "y")
        exact = sum(in_zone(np.array(zone), *drift) for zone in zones)
    else:
        corridor = shapely.box(-half_width, -half_width, LENGTH + half_width, half_width)
        limit = Inside(corridor, "x", "y")
        exact = outside_corridor(half_width, *drift)
    return Problem(partial(landing, winds=winds), inputs, limit, float(np.mean(exact)))


ZONE = (3000, 275, 3100, 325)
TWO_ZONES = (ZONE, (800, -340, 1000, -285))


def made_up_year(seed=0):
    """Return 8760 hourly winds, east and north: mostly westerly, with a few storms."""
    noise = np.random.default_rng(seed).standard_normal((3, 8760))
    east, north, storms = signal.lfilter([np.sqrt(1 - 0.96**2)], [1, -0.96], noise)
    return np.column_stack([2 + 3.5 * east, 0.5 + 3 * north]) * np.exp(0.2 * storms)[:, None]


def in_weather(winds, wind_sd, kind, *, wind_limit=np.inf, probability=1e-7):
    """Return a corridor, or a small zone beside the route, so far out as to give a probability."""
    winds = winds[np.hypot(*winds.T) <= wind_limit]

    def at(distance):
        if kind == "corridor":
            return on_the_route(half_width=distance, wind_sd=wind_sd, winds=winds)
        zone = (3000, distance, 3100, distance + 50)
        return on_the_route(zones=[zone], wind_sd=wind_sd, winds=winds)

    return at(optimize.brentq(lambda x: at(x).exact - probability, 50, 2000, xtol=0.01))


def buildings(count, side, winds=None):
    """Return small squares, on both sides of the route and about five deviations from it."""
    rng = np.random.default_rng(count)
    east = np.linspace(100, LENGTH - 100, count) + rng.uniform(-5, 5, count)
    north = rng.choice([-1, 1], count) * rng.uniform(240, 300, count)
    zones = [(x, y, x + side, y + side) for x, y in zip(east, north, strict=True)]
    if winds is None:
        return on_the_route(zones=zones, layers=5)
    return on_the_route(zones=zones, layers=5, wind_sd=1.8, winds=winds[np.hypot(*winds.T) <= 8])


def with_a_seed(share, score=5.2):
    """Return a normal tail in which a seed has a share of the variance."""
    source = RandomValues("gust.values", (), stats.norm.ppf)

    def results(drawn):
        gust = source.values(drawn["gust.seed"])
        return {"x": np.sqrt(1 - share) * drawn["u"] + np.sqrt(share) * gust}

    return Problem(results, {"u": STANDARD}, Limit("x", score), Q(score), {"gust.seed": Seed(0.0)})
