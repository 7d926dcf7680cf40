"""The safety case of a whole flight, from the command line to its report: time and memory.

Each run is a process of its own on all cores, timed by the clock.
"""

import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy import integrate, optimize, stats

from benchmarks.measuring import show, show_target
from phugoid import examples, run
from phugoid.world.geodesy import to_lat_lon

HOME = (52.0, 5.5)
CELL_DEG = 1 / 1200
SEEDS = 20


def command(scenario: Path, *settings: str, cache: Path | None = None) -> tuple[float, float]:
    """Return the seconds and the gigabytes that `phugoid run` takes."""
    arguments = [sys.executable, "-m", "phugoid", "run", scenario.name]
    arguments += [word for setting in settings for word in ("--set", setting)]
    environment = os.environ | ({"PHUGOID_CACHE_DIR": str(cache)} if cache else {})
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    began = time.perf_counter()
    process = subprocess.Popen(arguments, cwd=scenario.parent, env=environment, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{arguments} failed")
    return time.perf_counter() - began, usage.ru_maxrss / 1e6


def write_route(file: Path, length: float, waypoints: int) -> None:
    """Write a mission that winds to the north-east."""
    along = np.linspace(0, length, waypoints) / math.sqrt(2) / 1.1
    aside = 300 * np.sin(along / 470)
    latitude, longitude = to_lat_lon(along + aside, along - aside, HOME)
    rows = [f"0 1 0 16 0 0 0 0 {HOME[0]} {HOME[1]} 10 1"]
    for number, place in enumerate(zip(latitude, longitude, strict=True), start=1):
        rows.append(f"{number} 0 3 16 0 0 0 0 {place[0]:.7f} {place[1]:.7f} 90 1")
    file.write_text("\n".join(["QGC WPL 110", *rows]))


def write_people(file: Path, half_height_deg: float) -> int:
    """Write a GeoTIFF of people per cell of 3″ around home, and return its number of cells."""
    import rasterio
    from rasterio.windows import Window

    rows = round(2 * half_height_deg / CELL_DEG)
    columns = round(1.6 * rows)
    corner = HOME[1] - columns * CELL_DEG / 2, HOME[0] + half_height_deg
    transform = rasterio.Affine(CELL_DEG, 0, corner[0], 0, -CELL_DEG, corner[1])
    options = {"count": 1, "dtype": "float32", "crs": "EPSG:4326", "transform": transform}
    rng = np.random.default_rng(0)
    with rasterio.open(
        file, "w", "GTiff", columns, rows, tiled=True, compress="deflate", **options
    ) as raster:
        for first in range(0, rows, 512):
            shape = min(512, rows - first), columns
            people = 5.0 * (rng.random(shape, np.float32) < 0.03)
            raster.write(people, 1, window=Window(0, first, columns, shape[0]))
    return rows * columns


def long_routes(survey: Path) -> None:
    """The example's vehicle, weather and cases, holding its airspeed, with the buffer alone."""
    folder = survey.parent
    cells = {name: write_people(folder / name, x) for name, x in (("near.tif", 1), ("land.tif", 5))}
    settings = [
        'operation.route.file="long.waypoints"',
        "operation.speed_m_s=20",
        'operation.speed_is="air"',
        "limits={accepted_risk_per_h=1e-7}",
    ]
    for kilometres, waypoints, raster in [
        (10, 20, "near.tif"),
        (100, 200, "near.tif"),
        (100, 2000, "near.tif"),
        (100, 2000, "land.tif"),
    ]:
        write_route(folder / "long.waypoints", 1000 * kilometres, waypoints)
        people = f'operation.population={{file="{raster}", unit="per_cell"}}'
        seconds, memory = min(command(survey, *settings, people) for _ in range(2))
        what = f"{kilometres} km, {waypoints} waypoints, {cells[raster] / 1e6:.0f} million cells"
        show(what, f"{seconds:.1f} s", f"{memory:.2f} GB")


def beyond_a_route(width: float, length: float) -> float:
    """Return the chance of landing beyond a long route's buffer, in standard deviations."""

    def past_an_end(aside: float) -> float:
        ahead = math.sqrt(width**2 - aside**2)
        return stats.norm.pdf(aside) * (stats.norm.pdf(ahead) - ahead * stats.norm.sf(ahead))

    ends = integrate.quad(past_an_end, -width, width, epsabs=0)[0]
    return 2 * stats.norm.sf(width) + 2 * ends / length


def corridor() -> None:
    """Real descents, which sink at 1 m/s and drift with a normal wind, against closed forms."""
    exact = {"boundary": 3.8057245e-08, "keep_out_1": 4.5154962e-08}

    def box(west: float, east: float, south: float, north: float) -> dict[str, list]:
        return {"east_north_m": [[west, south], [east, south], [east, north], [west, north]]}

    scenario = {
        "study": "recovery",
        "mass_kg": 10,
        "body_cds_m2": 2 * 10 * 100 / 1.225,
        "gravity_m_s2": 100,
        "canopies": [],
        "atmosphere": {"type": "constant", "density_kg_m3": 1.225},
        "operation": {
            "route": {"east_north_m": [[0, 0], [5000, 0]]},
            "speed_m_s": 1,
            "height_agl_m": 20,
            "failure_rate_per_h": 1e-3,
        },
        "limits": {
            "boundary": box(-330, 5330, -330, 330),
            "keep_out": [box(3000, 3100, 275, 325)],
            "accepted_risk": 1e-7,
        },
        "dispersion": {"wind_error": {"sd_m_s": 3, "correlation_length_m": 1e9}},
    }
    results = [run(scenario, settings={"dispersion.seed": seed}) for seed in range(SEEDS)]
    for name, chance in exact.items():
        found = [result["operation.limits"][name] for result in results]
        error = math.sqrt(np.mean([(x["per_failure"] / chance - 1) ** 2 for x in found]))
        held = sum(
            low <= chance <= high for low, high in (x["per_failure_interval"] for x in found)
        )
        show(f"Corridor, {name}: rms error", f"{100 * error:.1f} %", f"held in {held} of {SEEDS}")
    buffers = [result["operation.buffer_m.at_accepted_risk"] for result in results]
    width = optimize.brentq(lambda x: beyond_a_route(x / 60, 5000 / 60) - 1e-7, 200, 400)
    held = sum(buffer >= width for buffer in buffers)
    note = f"to {max(buffers):.1f} m; exact {width:.1f} m, held in {held} of {SEEDS}"
    show("Its buffer at 1e-7", f"{min(buffers):.1f} m", note)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        survey, *_ = examples.write("survey", folder)
        seconds, memory = command(survey, cache=folder / "cache")
        show("The survey example, with an empty cache", f"{seconds:.1f} s", f"{memory:.2f} GB")
        seconds, memory = min(command(survey) for _ in range(3))
        show_target("The survey example, s", seconds, most=20)
        show_target("The survey example, GB", memory, most=1)
        long_routes(survey)
    corridor()
