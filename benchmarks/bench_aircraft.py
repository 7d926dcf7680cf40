"""The F-16 beside JSBSim, and the times to load, trim and sweep an aircraft.

NASA's DAVE-ML files of the F-16 are looked for in ``nesc`` under the folder PHUGOID_TEST_DATA.
JSBSim flies its own F-16, with a flight control system, so only the speeds compare.
"""

import importlib.util
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import phugoid
from benchmarks.measuring import duration, seconds, show, show_target
from phugoid import examples
from phugoid.aircraft import Start, Steady, doublet, rigid_body, trim_flight, trim_flights
from phugoid.engine.codegen.machine import CACHE_VARIABLE
from phugoid.files.daveml import daveml_vehicle

DURATION = 60.0
FOOT = 0.3048
CONDITION = Steady(airspeed_m_s=400 * math.sqrt(2) * FOOT, heading_deg=45)
# Those of the flight study, which pass NASA's check case 11.
SETTINGS = {"method": "dop853", "rtol": 1e-9, "atol": 1e-9}


def f16():
    """Load the F-16. Return its model, and a function that simulates an elevator doublet."""
    folder = Path(os.environ["PHUGOID_TEST_DATA"]) / "nesc"
    files = [folder / f"F16_{part}.dml" for part in ("aero", "prop", "inertia")]
    start = Start(latitude_deg=36.01916667, longitude_deg=-75.67444444, altitude_m=10_013 * FOOT)
    model = rigid_body(daveml_vehicle(files, inputs={"vrsPositionOfCM": 25}), start=start)
    point = trim_flight(model, CONDITION)
    pulse = doublet(model.time, start=1.0, width=1.0, amplitude=math.radians(2))
    options = {
        "initial": point.initial,
        "controls": point.controls | {"elevator": point["elevator"] + pulse},
    }
    return model, lambda: phugoid.simulate(model, until=DURATION, **options, **SETTINGS)


def load_and_simulate():
    """Print the time to the end of the first flight, after the imports. Run in a new process."""
    began = time.process_time()
    _, simulate_doublet = f16()
    simulate_doublet()
    print(time.process_time() - began)


def loading():
    code = "import benchmarks.bench_aircraft as b; b.load_and_simulate()"
    command = [sys.executable, "-c", code]
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {CACHE_VARIABLE: cache}
        # The driver is compiled once for an installation, not for each model.
        small = "import phugoid as p; m = p.Model(); m.state('x'); m.phase('a', {})\n"
        small += "p.simulate(m, until=1)"
        subprocess.run([sys.executable, "-c", small], env=environment, check=True)
        cold = float(subprocess.check_output(command, env=environment))
        cached = float(subprocess.check_output(command, env=environment))
    show_target("F-16: load, trim, compile and fly, s", cold, most=5)
    show_target("F-16: the same with the machine code cached, s", cached, most=1)


def jsbsim_seconds():
    """Return the time that JSBSim takes for the flight at its usual 120 Hz, after its trim."""
    import jsbsim

    jsbsim.FGJSBBase().debug_lvl = 0
    times = []
    for _ in range(3):
        fdm = jsbsim.FGFDMExec(None)
        fdm.load_model("f16")
        fdm["ic/h-sl-ft"] = 10_013
        fdm["ic/vt-fps"] = 565.685
        fdm["ic/psi-true-deg"] = 45
        fdm["propulsion/set-running"] = -1
        fdm.run_ic()
        fdm.do_trim(1)
        began = time.process_time()
        for stick, length in ((0.0, 1), (0.1, 1), (-0.1, 1), (0.0, DURATION - 3)):
            fdm["fcs/elevator-cmd-norm"] = stick
            for _ in range(round(length / fdm.get_delta_t())):
                fdm.run()
        times.append(time.process_time() - began)
        assert abs(fdm["position/h-sl-ft"] - 10_013) < 3000, "JSBSim's flight went astray"
    return min(times)


def doublet_and_trims():
    model, simulate_doublet = f16()
    simulate_doublet()
    ours = seconds(simulate_doublet)
    frames = np.arange(0, DURATION, 1 / 120)
    read = seconds(lambda: simulate_doublet().at(frames)["altitude"])
    show("F-16 doublet: time for each simulated second", duration(ours / DURATION))
    show("  with every output worked out at 120 Hz", duration(read / DURATION))
    if importlib.util.find_spec("jsbsim"):
        theirs = jsbsim_seconds()
        show("JSBSim's F-16 at 120 Hz", duration(theirs / DURATION))
        show_target("F-16 doublet: times JSBSim's speed", theirs / ours, least=10)
        show("  with every output worked out at 120 Hz", f"{theirs / read:.4g}")
    else:
        show("JSBSim", "skipped", "it is not installed")
    show_target("F-16: one trim, ms", 1e3 * seconds(lambda: trim_flight(model, CONDITION)), most=5)
    speeds = {"airspeed_m_s": np.linspace(100, 300, 1000)}
    many = seconds(lambda: trim_flights(model, Steady(), speeds), repeats=2)
    show("F-16: each of 1000 trims at once", duration(many / 1000))


def studies():
    for name in ("uav-flight", "uav-envelope", "engine-failure"):
        scenario = examples.path(name)
        taken = seconds(lambda: phugoid.run(scenario, workers=1), repeats=2)  # noqa: B023
        show(f"Example {name}, compiled, without its report", duration(taken))


def main():
    if os.environ.get("PHUGOID_TEST_DATA"):
        loading()
        doublet_and_trims()
    else:
        show("F-16", "skipped", "set PHUGOID_TEST_DATA to the folder that holds nesc")
    studies()
