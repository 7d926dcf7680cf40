"""The accuracy of a dispersion's samples: random vehicles, against tight flights and SciPy."""

from itertools import product

import numpy as np
from scipy.integrate import solve_ivp

from benchmarks.measuring import show_target
from phugoid.recovery import (
    LOOSE,
    AtAltitude,
    AtApogee,
    AtTime,
    Canopy,
    Descent,
    DistanceExtraction,
    Flights,
    Inflation,
    Stage,
)
from phugoid.world.atmosphere import STANDARD_GRAVITY
from phugoid.world.wind import ConstantWind, LogWind, TableWind

VEHICLES = 100_000
AGAINST_SCIPY = 10
"""Flights for each fill law, with and without apparent mass."""
PROFILE = TableWind(
    datum="agl",
    height_m=[0, 30, 100, 400, 1000, 5000, 12_000, 32_000],
    speed_m_s=[3, 5, 6.5, 9, 8, 14, 35, 10],
    from_deg=[250, 260, 275, 300, 330, 20, 290, 100],
)
# As from a balloon, whose levels lie closer together near the ground.
LEVELS = np.linspace(0, np.sqrt(32_000), 100) ** 2
SOUNDING = TableWind(
    datum="agl",
    height_m=LEVELS,
    east_m_s=PROFILE.at(LEVELS)[:, 0] + np.sin(LEVELS),
    north_m_s=PROFILE.at(LEVELS)[:, 1] + np.cos(LEVELS),
)
SETTINGS = {
    "timer": (AtTime(time_s=1), ConstantWind(speed_m_s=6, from_deg=270)),
    "timer in shear": (AtTime(time_s=1), LogWind(speed_m_s=6, from_deg=270)),
    "apogee": (AtApogee(), PROFILE),
    "altitude": (AtAltitude(height_agl_m=100), SOUNDING),
    "glide": (AtTime(time_s=1), PROFILE),
}
KINDS = list(product(["fill_distance", "fill_time"], [False, True], [False, True], SETTINGS))
"""The fill law, whether reefed, whether with apparent mass, and the trigger with a wind."""


def descent_of(law, reefed, apparent_mass, setting):
    trigger, wind = SETTINGS[setting]
    stages = [Stage(area_fraction=0.2), Stage(area_fraction=1, cutter_delay_s=2)]
    main = Canopy(
        name="main",
        cds_m2=12,
        diameter_m=4.4,
        trigger=trigger,
        lag_s=0.2,
        extraction=DistanceExtraction(length_m=7),
        inflation=Inflation(law=law, fill_constant=8),
        stages=stages if reefed else [],
        apparent_mass_coefficient=0.2 if apparent_mass else 0,
    )
    return Descent(
        mass_kg=15,
        body_cds_m2=0.02,
        height_agl_m=400,
        airspeed_m_s=60,
        glide_ratio=10 if setting == "glide" else None,
        canopies=[main],
        wind=wind,
        origin_lat_lon_deg=[52, 5],
    )


def random_vehicles(descent, count, generator):
    """Draw vehicles of 2 to 500 kg. Half climb near the vertical, and open around their apogee."""

    def between(low, high):
        return np.exp(generator.uniform(np.log(low), np.log(high), count))

    mass = between(2, 500)
    sink_rate = between(3, 10)
    dive_speed = between(25, 120)
    airspeed = np.where(generator.random(count) < 0.2, between(0.01, 5), between(5, 120))
    height = np.where(generator.random(count) < 0.1, between(1500, 30_000), between(30, 1500))
    diameter = 5 * np.sqrt(mass) / sink_rate
    is_steep = generator.random(count) < 0.5
    apogee_time = dive_speed / 9.81 * np.arctan(airspeed / dive_speed)
    samples = {
        "mass_kg": mass,
        "body_cds_m2": 16 * mass / dive_speed**2,
        "height_agl_m": height,
        "airspeed_m_s": airspeed,
        "heading_deg": generator.uniform(0, 360, count),
        "climb_deg": np.where(is_steep, 90 - between(0.01, 20), generator.uniform(-90, 70, count)),
        "wind.speed_factor": generator.uniform(0, 2, count),
        "canopies.main.cds_m2": 16 * mass / sink_rate**2,
        "canopies.main.diameter_m": diameter,
        "canopies.main.extraction.length_m": diameter * between(0.5, 2),
        "canopies.main.inflation.fill_constant": between(3, 12),
    }
    main = descent.canopy()
    if isinstance(main.trigger, AtTime):
        usual = np.where(is_steep, apogee_time, 2)
        samples["canopies.main.trigger.time_s"] = usual * between(0.3, 1.2)
    if isinstance(main.trigger, AtAltitude):
        samples["canopies.main.trigger.height_agl_m"] = height * between(0.2, 1.2)
    if descent.glide_ratio:
        samples["glide_ratio"] = between(4, 25)
        samples["canopies.main.trigger.time_s"] = between(0.1, 60)
    if main.stages:
        samples["canopies.main.stages[0].area_fraction"] = between(0.05, 0.4)
        samples["canopies.main.stages[1].cutter_delay_s"] = between(0.5, 5)
    if main.apparent_mass_coefficient:
        samples["canopies.main.apparent_mass_coefficient"] = between(0.05, 0.5)
    return samples


def errors(flown, tight):
    """Return each flight's miss in m, and its worst relative errors of a load and of an energy."""

    def worst(paths):
        pairs = [(flown[path], tight[path]) for path in paths]
        return np.max([abs(x - true) / np.maximum(true, 1e-9) for x, true in pairs], axis=0)

    east, north = (flown[f"touchdown.{x}"] - tight[f"touchdown.{x}"] for x in ("east_m", "north_m"))
    stages = [f"peak_riser_load.{name}.force_N" for name in flown["peak_riser_load"]]
    loads = worst([*stages, "peak_load_factor_g0"])
    energies = worst(["touchdown.energy_total_J", "touchdown.energy_vertical_J"])
    return np.hypot(east, north), loads, energies


def scipy_flight(descent, sample):
    """Fly a vehicle with a timer, one stage and a constant wind. Return its drift and peak load."""
    main = {path.rpartition(".")[2]: value for path, value in sample.items()}
    mass = sample["mass_kg"]
    fill_length = main["fill_constant"] * main["diameter_m"]
    by_time = descent.canopy().inflation.law == "fill_time"

    def motion(time, state, progress, pace):
        """The state is the place and the velocity in the air, and the path through it."""
        velocity = state[3:6]
        speed = np.linalg.norm(velocity)
        density = descent.atmosphere.at(state[2]).density
        area = main["cds_m2"] * progress(time, state) ** 2
        growth = 2 * main["cds_m2"] * progress(time, state) * pace(speed)
        air_mass = main.get("apparent_mass_coefficient", 0) * density * np.sqrt(area)
        pull = (density * speed * area / 2 + 1.5 * air_mass * growth) * velocity
        drag = density * speed * sample["body_cds_m2"] / 2 * velocity
        weight = np.array([0, 0, -mass * STANDARD_GRAVITY])
        acceleration = (weight - pull - drag) / (mass + air_mass * area)
        load = np.linalg.norm(pull + air_mass * area * acceleration)
        return [*velocity, *acceleration, speed], load

    def fly(time, state, guard, progress, pace=lambda speed: 0):
        """Return the time, the state and the peak load when the guard or the ground is met."""
        events = [guard, lambda time, state: state[2]]
        for event in events:
            event.terminal = True
        if state[2] < 1e-6:
            return time, state, 0
        leg = solve_ivp(
            lambda time, state: motion(time, state, progress, pace)[0], (time, 1e5), state,
            method="LSODA", events=events, dense_output=True, rtol=1e-12, atol=1e-12,
        )  # fmt: skip
        times = np.union1d(leg.t, (leg.t[1:] + leg.t[:-1]) / 2)
        peak = max(motion(time, leg.sol(time), progress, pace)[1] for time in times)
        return leg.t[-1], leg.y[:, -1], peak

    heading, climb = np.radians([sample["heading_deg"], sample["climb_deg"]])
    direction = [np.cos(climb) * np.sin(heading), np.cos(climb) * np.cos(heading), np.sin(climb)]
    state = [0, 0, sample["height_agl_m"], *sample["airspeed_m_s"] * np.array(direction), 0]
    release = main["time_s"] + descent.canopy().lag_s
    time, state, _ = fly(0, state, lambda t, x: t - release, lambda t, x: 0)
    stretched = state[6] + main["length_m"]
    began, state, _ = fly(time, state, lambda t, x: x[6] - stretched, lambda t, x: 0)
    first_speed = np.linalg.norm(state[3:6])

    def progress(time, state):
        return ((time - began) * first_speed if by_time else state[6] - stretched) / fill_length

    def pace(speed):
        return (first_speed if by_time else speed) / fill_length

    time, state, filling = fly(began, state, lambda t, x: progress(t, x) - 1, progress, pace)
    time, state, full = fly(time, state, lambda t, x: 1, lambda t, x: 1)
    return state[:2] + sample["wind.speed_factor"] * descent.wind.at(0) * time, max(filling, full)


def against_scipy(kind, count, generator):
    """Return the worst miss in m and relative error of the load, of the slowest line stretches."""
    descent = descent_of(*kind).changed(origin_lat_lon_deg=None)
    samples = random_vehicles(descent, 3000, generator)
    samples["height_agl_m"] = np.minimum(samples["height_agl_m"], 1000)
    flown = Flights(descent, varied=samples, tolerance=LOOSE)(samples)
    found = []
    for index in np.argsort(flown["events"]["main.line_stretch"]["airspeed_m_s"])[:count]:
        point, load = scipy_flight(descent, {path: x[index] for path, x in samples.items()})
        ours = [flown[f"touchdown.{key}"][index] for key in ("east_m", "north_m")]
        found.append([np.linalg.norm(ours - point), abs(flown["peak_load_N"][index] / load - 1)])
    return np.max(found, axis=0)


def against_tight(kind, count, generator):
    """Return the `errors` of random vehicles of one kind."""
    descent = descent_of(*kind)
    samples = random_vehicles(descent, count, generator)
    flown, tight = (Flights(descent, varied=samples, tolerance=x)(samples) for x in (LOOSE, 1e-12))
    return errors(flown, tight)


def main():
    generator = np.random.default_rng(1)
    found = np.hstack([against_tight(kind, VEHICLES // len(KINDS), generator) for kind in KINDS])
    miss, load, energy = found.max(axis=1)
    show_target(f"{found.shape[1]:,} random vehicles: worst landing, m", miss, most=0.1)
    show_target("Worst load, %", 100 * load, most=0.5)
    show_target("Worst energy, %", 100 * energy, most=0.5)
    kinds = [kind for kind in KINDS if kind[3] == "timer" and not kind[1]]
    miss, load = np.max([against_scipy(kind, AGAINST_SCIPY, generator) for kind in kinds], axis=0)
    flights = AGAINST_SCIPY * len(kinds)
    show_target(f"{flights} openings at apogee against SciPy: worst landing, m", miss, most=0.1)
    show_target("Worst load, %", 100 * load, most=0.5)
