"""Every study and analysis: cold and warm, from Python and the command line, at two sizes.

Times are by the clock, each in a new process, and memory is that process's peak. A cold run has the
engine's driver in its cache but none of the model's kernels. It needs a system with ``os.wait4``.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.measuring import duration, seconds, show_target

# For an example of each study, the settings that make it ten times the work.
STUDIES: dict[str, dict[str, Any]] = {
    "reefed-descent": {"position_enu_m[2]": 8120, "wind.above": "hold"},
    "demo": {"dispersion.samples": 1_000_000},
    "safety-case": {"dispersion.samples": 1_000_000, "dispersion.precision": 0.0002},
    "recovery-design": {"height_agl_m": 3000},
    "drop-test": {"file": "long-drop-test.csv"},
    "uav-flight": {"duration_s": 300},
    "engine-failure": {"dispersion.samples": 20_000},
    "uav-envelope": {"sweep.airspeeds": 130, "sweep.altitudes": 66},
    "stability-uav": {"sweep.count": 400},
    "fastest-climb": {"tolerance": 1e-8},  # about ten times the intervals
    "attitude-drift": {"duration_s": 1000},
    "gyro-log": {"file": "long-gyro-log.csv"},
    "rendezvous": {"regions.points": 630},
    "method-comparison": {"scenario.height_agl_m": 1500},
}


def _measure(*arguments: str, cache: Path, folder: Path) -> tuple[float, float, str]:
    """Return the seconds, peak megabytes and output of a Python process."""
    root = str(Path(__file__).parent.parent)
    paths = os.pathsep.join([root, *os.environ.get("PYTHONPATH", "").split(os.pathsep)])
    environment = os.environ | {"PHUGOID_CACHE_DIR": str(cache), "PYTHONPATH": paths}
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        began = time.perf_counter()
        child = subprocess.Popen(
            [sys.executable, *arguments], cwd=folder, env=environment, stdout=output, stderr=errors
        )
        _, status, usage = os.wait4(child.pid, 0)
        taken = time.perf_counter() - began
        output.seek(0), errors.seek(0)
        if status:
            raise RuntimeError(f"{arguments} failed: {errors.read()}")
        return taken, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3), output.read()


def _denser(source: Path, target: Path) -> None:
    """Write a log with ten times the rows, by interpolation."""
    import numpy as np

    heading, rows = (
        source.read_text().splitlines()[1],
        np.loadtxt(source, delimiter=",", skiprows=2),
    )
    times = np.linspace(rows[0, 0], rows[-1, 0], 10 * len(rows))
    dense = np.column_stack([np.interp(times, rows[:, 0], column) for column in rows.T])
    np.savetxt(target, dense, "%.6f", ",", header=heading, comments="")


def _first_and_repeated(call: Callable[[], Any]) -> None:
    print(json.dumps([seconds(call, repeats=n, clock=time.perf_counter) for n in (1, 2)]))


def _row(*cells: object) -> None:
    print(
        "|",
        " | ".join(duration(x) if isinstance(x, float) else str(x) for x in cells),
        "|",
        flush=True,
    )


def main() -> None:
    from benchmarks.analyses import ANALYSES
    from phugoid import examples

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cache, primed = folder / "cache", folder / "primed"

        def python(*arguments: str, cold: bool = False) -> tuple[float, float, str]:
            if cold:
                shutil.rmtree(cache)
                shutil.copytree(primed, cache)
            return _measure(*arguments, cache=cache, folder=folder)

        for example in STUDIES:
            examples.write(example, folder)
        for log in ("drop-test.csv", "gyro-log.csv"):
            _denser(folder / log, folder / f"long-{log}")
        descent = ("-m", "phugoid", "run", "reefed-descent.toml", "--json")
        show_target("the very first descent, s", python(*descent)[0], most=40)
        show_target(
            "a descent with --json, s", min(python(*descent)[0] for _ in range(3)), most=2.5
        )
        show_target(
            "--help, s", min(python("-m", "phugoid", "--help")[0] for _ in range(3)), most=0.4
        )
        _measure(
            "-c",
            "from phugoid.engine.driver.build import driver; driver()",
            cache=primed,
            folder=folder,
        )

        _row(
            "Example",
            "Cold, `--json`",
            "Warm",
            "With report",
            "Peak",
            "Python",
            "10 ×, with report",
            "Peak",
        )
        for example, larger in STUDIES.items():
            run = ("-m", "phugoid", "run", f"{example}.toml")
            cold, warm, full = (
                python(*run, "--json", cold=True),
                python(*run, "--json"),
                python(*run),
            )
            repeated = json.loads(python("-m", __name__, "study", example)[2])[1]
            large = python(*run, *(f"--set={key}={json.dumps(x)}" for key, x in larger.items()))
            tenfold = large[0], f"{large[1]:.0f} MB"
            _row(f"`{example}`", cold[0], warm[0], full[0], f"{full[1]:.0f} MB", repeated, *tenfold)
        _row("Analysis", "First call, cold", "Repeated", "10 ×, repeated", "Peak")
        for analysis in ANALYSES:
            small = json.loads(python("-m", __name__, "analysis", analysis, "1", cold=True)[2])
            _, peak, large_times = python("-m", __name__, "analysis", analysis, "10")
            _row(analysis.replace("_", " "), *small, json.loads(large_times)[1], f"{peak:.0f} MB")


if __name__ == "__main__":
    import phugoid

    if sys.argv[1] == "study":
        _first_and_repeated(lambda: phugoid.run(f"{sys.argv[2]}.toml"))
    else:
        from benchmarks.analyses import ANALYSES

        _first_and_repeated(ANALYSES[sys.argv[2]](int(sys.argv[3])))
