"""Risers, turbulence, a steered glide and a swing: each as a multiple of a plain landing's time.

All are timed end to end on one thread, as dispersions with the demo's start, wind and scatter.
"""

import json
import subprocess
import sys
from typing import Any

import numpy as np

from benchmarks.bench_landing import PLAIN, run
from benchmarks.measuring import duration, seconds, show, show_target
from phugoid.recovery import Flights
from phugoid.studies import load

# Cases without a target are timed on fewer samples.
SAMPLES, FEWER, CHECKED = 100_000, 20_000, 2000

_PACK = {key: x for key, x in PLAIN["canopies"][0].items() if key != "extraction"} | {
    "mass_kg": 0.8,
    "pack_cds_m2": 0.03,
    "apparent_mass_coefficient": 0.23,
    "ejection": {"speed_m_s": 15},
    "riser": {"length_m": 9, "stiffness_N_m": 10_000},
}
_ARAMID = _PACK | {"riser": {"length_m": 9, "stiffness_N_m": 70_000}}
_SWING = _PACK | {"swing": {"trim_angle_deg": 20, "lag_m": 5.6}}
_WING = {
    "name": "main",
    "cds_m2": 0.2784,
    "diameter_m": 1.1,
    "trigger": {"time_s": 0.5},
    "lag_s": 0.2,
    "inflation": {"fill_constant": 8},
    "glide": {
        "glide_ratio": 1.9,
        "turn_rate_deg_s": 30,
        "flare_height_m": 3,
        "brake_lift_gain": 0.5,
        "brake_drag_gain": 0.7,
        "brake_lag_s": 0.3,
    },
}
_SMALL_AREA = {"canopies.main.cds_m2": {"distribution": "normal", "sd": 0.015}}
_STEERED = PLAIN | {
    "mass_kg": 2.4,
    "body_cds_m2": 0,
    "canopies": [_WING],
    "steering": {"field_en_m": [250, -50], "circle_radius_m": 15, "final_height_m": 45},
    "dispersion": PLAIN["dispersion"] | {"inputs": PLAIN["dispersion"]["inputs"] | _SMALL_AREA},
}
_HIGHER = {"height_agl_m": 250, "wind": PLAIN["wind"] | {"above": "hold"}}
# Each with the most that it may cost, in plain landings.
CASES = {
    "Nylon riser": (PLAIN | {"canopies": [_PACK]}, 8),
    "Aramid riser": (PLAIN | {"canopies": [_ARAMID]}, None),
    "Turbulence": (PLAIN | {"turbulence": {}}, 8),
    "Steered glide": (_STEERED, 7),
    "Steered glide from 250 m": (_STEERED | _HIGHER, None),
    "Swing": (PLAIN | {"canopies": [_SWING]}, 20),
    "Nylon riser in turbulence": (PLAIN | {"canopies": [_PACK], "turbulence": {}}, None),
}


def errors(scenario: dict[str, Any]) -> str:
    """Compare a dispersion's samples with tight flights: the worst, and the worst of 99 %."""
    table = run(scenario, CHECKED).details["dispersion"].to_frame()
    drawn = {x.removeprefix("input."): table[x].to_numpy() for x in table if x.startswith("input.")}
    tight = Flights(load(scenario).descent(), varied=drawn)(drawn)
    miss = np.hypot(*(table[x] - tight[x] for x in ("touchdown.east_m", "touchdown.north_m")))
    paths = "peak_load_N", "touchdown.energy_total_J"
    load_error, energy_error = (100 * abs(table[x] / tight[x] - 1) for x in paths)
    found = [(miss, "m"), (load_error, "% of load"), (energy_error, "% of energy")]
    return ", ".join(f"{x.max():.2g} ({x.quantile(0.99):.2g}) {unit}" for x, unit in found)


def time_a_sample(scenario: dict[str, Any], samples: int = SAMPLES) -> float:
    run(scenario, CHECKED)
    return seconds(lambda: run(scenario, samples), repeats=2) / samples


def long_run() -> None:
    """Run in a process of its own, to print its greatest memory."""
    import resource

    run(CASES["Turbulence"][0], 10**6, 2)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(json.dumps(peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)))


def main() -> None:
    call = "from benchmarks.bench_canopies import long_run; long_run()"
    memory = json.loads(subprocess.check_output([sys.executable, "-c", call]))
    show_target("A million samples in turbulence: memory, GB", memory, most=1)
    plain = time_a_sample(PLAIN)
    show("Plain landing: a sample", duration(plain))
    for name, (scenario, most) in CASES.items():
        taken = time_a_sample(scenario, SAMPLES if most else FEWER)
        show(f"{name}: a sample", duration(taken), f"error {errors(scenario)}")
        if most:
            show_target(f"{name}: plain landings", taken / plain, most=most)
