"""The main job: landings a second beside RocketPy, on one and two threads, and in long runs.

phugoid is timed end to end: reading the scenario, the nominal flight, drawing, flying, statistics,
regions and ranking. RocketPy is timed in its bare `Flight`, with each sample's rocket and
environment built beforehand. Its canopy opens at once at the start, its wind has no boundary layer,
and it tracks no loads, so it has less to do.
"""

import json
import logging
import subprocess
import sys
import time
import tomllib
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

import phugoid
from benchmarks.measuring import duration, loosest_tolerance, seconds, show, show_target
from phugoid import examples
from phugoid.recovery import Flights
from phugoid.studies import load

ERROR_M, CHECKED = 0.1, 100
PLAIN = tomllib.loads(examples.path("demo").read_text(encoding="utf-8"))
HEAVY = PLAIN | {
    "mass_kg": 300,
    "body_cds_m2": 0.6,
    "height_agl_m": 800,
    "airspeed_m_s": 50,
    "wind": {
        "datum": "agl",
        "height_m": [0, 100, 250, 400, 600, 900],
        "speed_m_s": [3, 5, 7, 8, 10, 11],
        "from_deg": [330, 340, 350, 355, 10, 20],
    },
    "canopies": [PLAIN["canopies"][0] | {"cds_m2": 253.044, "diameter_m": 19.94}],
}


def sounding(levels: int = 130, top: float = 5200.0) -> dict[str, Any]:
    """Invent a wind that strengthens and veers with height, and wavers from level to level."""
    generator, heights = np.random.default_rng(1), np.linspace(0, top, levels)
    speeds = 4 + 14 * heights / top + generator.normal(0, 0.3, levels).cumsum() / 2
    turns = 200 + 70 * heights / top + generator.normal(0, 2, levels).cumsum()
    return {"datum": "agl", "height_m": heights, "speed_m_s": speeds, "from_deg": turns}


# Each with its samples and the least ratio wanted.
CASES = {
    "25 kg demo": (PLAIN, 100_000, 500),
    "300 kg from 800 m": (HEAVY, 100_000, 500),
    "130 levels from 5 km": (HEAVY | {"height_agl_m": 5000, "wind": sounding()}, 20_000, 250),
}


def run(scenario: dict[str, Any], samples: int, workers: int = 1) -> Any:
    # A title of its own keeps the run from resuming one that was interrupted.
    settings = {"dispersion.samples": samples, "title": str(time.time())}
    return phugoid.run(scenario, settings=settings, workers=workers)


def own_error(scenario: dict[str, Any], table: Any) -> float:
    """Return the worst miss of the dispersion's landings, against tight flights."""
    drawn = {x.removeprefix("input."): table[x].to_numpy() for x in table if x.startswith("input.")}
    tight = Flights(load(scenario).descent(), varied=drawn)(drawn)["touchdown"]
    return np.hypot(*(table[f"touchdown.{x}"] - tight[x] for x in ("east_m", "north_m"))).max()


def rocketpy_flight(scenario: dict[str, Any], sample: Any) -> Callable[[float], complex]:
    """Set one sample up. Return what flies it at a tolerance, and gives the landing point."""
    from rocketpy import Environment, Flight, Rocket

    wind, elevation = scenario["wind"], scenario["ground_elevation_m"]
    blowing = -sample["input.wind.speed_factor"] * np.multiply(
        wind["speed_m_s"],
        np.exp(1j * np.radians(np.add(wind["from_deg"], sample["input.wind.rotation_deg"]))),
    )  # north + i east
    levels, height = np.add(wind["height_m"], elevation), sample["input.height_agl_m"]
    environment = Environment(elevation=elevation, gravity=9.80665)
    environment.set_atmospheric_model(
        "custom_atmosphere",
        wind_u=np.column_stack([levels, blowing.imag]),
        wind_v=np.column_stack([levels, blowing.real]),
    )
    rocket = Rocket(0.2, scenario["mass_kg"], (1, 1, 1), 0.5, 0.5, 0)
    area = sample["input.canopies.main.cds_m2"] + scenario["body_cds_m2"]
    rocket.add_parachute("main", area, lambda pressure, height, state: True)
    velocity = sample["input.airspeed_m_s"] * np.exp(1j * np.radians(sample["input.heading_deg"]))
    velocity += np.interp(elevation + height, levels, blowing)
    start = [0, 0, 0, elevation + height, velocity.imag, velocity.real, 0, 1, 0, 0, 0, 0, 0, 0]

    def fly(tolerance: float) -> complex:
        flight = Flight(
            rocket, environment, 1, initial_solution=list(start), max_time=5000,
            rtol=tolerance, atol=100 * tolerance,
        )  # fmt: skip
        return complex(flight.x_impact, flight.y_impact)

    return fly


def against_rocketpy(name: str, scenario: dict[str, Any], samples: int, least: float) -> None:
    table = run(scenario, CHECKED).details["dispersion"].to_frame()
    ours = seconds(lambda: run(scenario, samples), repeats=3) / samples
    show(f"{name}: phugoid", duration(ours), f"error {own_error(scenario, table):.2g} m")
    flights = [rocketpy_flight(scenario, sample) for _, sample in table.iterrows()]
    tight = np.array([fly(1e-8) for fly in flights])

    def worst_error(tolerance: float) -> float:
        worst = 0.0
        for fly, point in zip(flights, tight, strict=True):
            if (worst := max(worst, abs(fly(tolerance) - point))) > ERROR_M:
                break
        return worst

    tolerance, error = loosest_tolerance(worst_error, ERROR_M)
    theirs = seconds(lambda: [fly(tolerance) for fly in flights], repeats=3) / CHECKED
    apart = abs((table["touchdown.east_m"] + 1j * table["touchdown.north_m"] - tight).mean())
    note = f"error {error:.2g} m; opening at once, it lands {apart:.0f} m from phugoid"
    show(f"{name}: RocketPy", duration(theirs), note)
    show_target(f"{name}: times RocketPy's speed", theirs / ours, least=least)


def long_run(samples: int, workers: int) -> None:
    """Run in a process of its own, to print its time a sample and its greatest memory."""
    import resource

    fence = {"boundary": {"east_north_m": [[-200, -400], [450, -400], [450, 200], [-200, 200]]}}
    # A uniform wind is quickest to fly, so the cost of long runs' bookkeeping shows the most.
    wind = {"type": "constant", "speed_m_s": 6, "from_deg": 300}
    scenario = PLAIN | {"limits": PLAIN["limits"] | fence, "wind": wind}
    run(scenario, 5000)
    taken = seconds(lambda: run(scenario, samples, workers), repeats=3 if samples < 10**6 else 1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(json.dumps([taken / samples, peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)]))


def long_runs() -> None:
    found = {}
    for samples in (10**5, 10**6, 10**7):
        call = f"from benchmarks.bench_landing import long_run; long_run({samples}, 2)"
        found[samples] = json.loads(subprocess.check_output([sys.executable, "-c", call]))
        show(f"{samples:,} samples with a boundary: a sample", duration(found[samples][0]))
        show_target(f"{samples:,} samples: memory, GB", found[samples][1], most=1)
    ratio = found[10**5][0] / found[10**7][0]
    show_target("Speed of ten million samples against 100,000", ratio, least=0.8)


def threads() -> None:
    one, two = (
        seconds(lambda k=k: run(PLAIN, 100_000, k), repeats=3, clock=time.perf_counter)
        for k in (1, 2)
    )
    show_target("25 kg demo: two threads against one, by the clock", one / two, least=1.8)


def main() -> None:
    warnings.simplefilter("ignore")  # RocketPy remarks on a rocket without motor or fins
    logging.disable(logging.WARNING)  # and on a canopy that opens at the very start
    long_runs()  # first, since a child's peak memory starts from its parent's
    for name, case in CASES.items():
        against_rocketpy(name, *case)
    threads()
