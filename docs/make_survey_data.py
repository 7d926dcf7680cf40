"""Writes the made-up data of the survey example. Run it from the repository's root."""

import json
from pathlib import Path

import numpy as np
from scipy import signal, special, stats

from phugoid.world.geodesy import to_east_north, to_lat_lon

EXAMPLES = Path(__file__).parent.parent / "src" / "phugoid" / "examples"

_HOME = (52.0, 5.5)
_ELEVATION = 10.0
_PEOPLE_SEED = 3
_WIND_SEED = 52
_WIND_TITLE = "# A year of wind made up by a script. It is not measured, and is for no real place."
_MEAN_SPEED = 3.8  # at 10 m, in m/s
_WEIBULL_SHAPE = 2.1
_PREVAILING_DEG = 230.0


def _persistent(rng: np.random.Generator, shape: tuple[int, ...], correlation: float) -> np.ndarray:
    """Return standard normal numbers that have this correlation from one hour to the next."""
    noise = rng.standard_normal(shape)
    noise[..., 1:] *= np.sqrt(1 - correlation**2)
    return signal.lfilter([1.0], [1.0, -correlation], noise)


def write_wind(path: Path) -> None:
    """Write a year of hourly wind at 10 m and 100 m, for a temperate site inland."""
    rng = np.random.default_rng(_WIND_SEED)
    times = np.arange("2023-01-01", "2024-01-01", dtype="datetime64[h]")
    hours = np.arange(len(times))
    winter = np.cos(2 * np.pi * (hours / 24 - 15) / 365)  # 1 in mid-January, -1 in July
    afternoon = np.cos(2 * np.pi * (hours - 13) / 24)  # 1 at 13:00 UTC, -1 at night

    # The flow wanders about a south-westerly mean, so strong winds mostly come from there.
    along, across = _persistent(rng, (2, len(times)), 0.976)
    along += 0.6
    from_deg = _PREVAILING_DEG + np.degrees(np.arctan2(across, along))
    rank = (stats.rankdata(np.hypot(along, across)) - 0.5) / len(times)
    scale = _MEAN_SPEED / special.gamma(1 + 1 / _WEIBULL_SHAPE)
    speed = stats.weibull_min.ppf(rank, _WEIBULL_SHAPE, scale=scale)
    speed *= (1 + 0.14 * winter) * (1 + (0.14 - 0.06 * winter) * afternoon)

    # A calm night is stable: the wind aloft is then much stronger, and turned clockwise.
    stability = (1 - afternoon) / 2 * np.exp(-((speed / 7) ** 2))
    shear_noise, veer_noise = _persistent(rng, (2, len(times)), 0.8)
    exponent = 0.14 + 0.02 * winter + 0.2 * stability + 0.02 * shear_noise
    veer_deg = 3 + 16 * stability + 3 * veer_noise

    rows = [_WIND_TITLE, "time_utc,speed_10m_m_s,from_10m_deg,speed_100m_m_s,from_100m_deg"]
    columns = (speed, from_deg % 360, speed * 10**exponent, (from_deg + veer_deg) % 360)
    for row in zip(times.astype(str), *columns, strict=True):
        rows.append("{},{:.1f},{:.0f},{:.1f},{:.0f}".format(*row))
    path.write_text("\n".join(rows) + "\n", encoding="utf-8", newline="\n")


def _lat_lon(east: float, north: float) -> list[float]:
    return [round(float(x), 7) for x in to_lat_lon(east, north, _HOME, _ELEVATION)]


def write_plan(path: Path) -> None:
    """Write a survey of eight lanes as QGroundControl saves it, with a geofence."""
    corners = []
    for lane in range(8):
        ends = [(200, 100 + 80 * lane), (1400, 100 + 80 * lane)]
        corners += ends[::-1] if lane % 2 else ends
    commands = [(22, (0, 0)), *((16, corner) for corner in corners), (21, (0, 0))]
    items = [
        {
            "type": "SimpleItem",
            "doJumpId": number,
            "command": command,
            "frame": 3,
            "params": [0, 0, 0, None, *_lat_lon(*place), 0 if command == 21 else 90],
        }
        for number, (command, place) in enumerate(commands, start=1)
    ]
    fence = [(-280, -280), (1680, -200), (1700, 950), (700, 1000), (-150, 850)]
    plan = {
        "fileType": "Plan",
        "version": 1,
        "geoFence": {"polygons": [{"inclusion": True, "polygon": [_lat_lon(*x) for x in fence]}]},
        "mission": {
            "vehicleType": 2,
            "hoverSpeed": 12,
            "plannedHomePosition": [*_HOME, _ELEVATION],
            "items": "ITEMS",
        },
    }
    rows = ",\n".join(map(json.dumps, items))
    path.write_text(json.dumps(plan).replace('"ITEMS"', f"[\n{rows}\n]") + "\n", newline="\n")


def write_school(path: Path) -> None:
    """Write the outline of a school's grounds, north of the survey."""
    corners = [(820, 845), (960, 845), (960, 945), (820, 945), (820, 845)]
    geometry = {"type": "Polygon", "coordinates": [[_lat_lon(*x)[::-1] for x in corners]]}
    feature = {"type": "Feature", "properties": {"name": "school"}, "geometry": geometry}
    path.write_text(json.dumps(feature) + "\n", newline="\n")


def write_people(path: Path) -> None:
    """Write people per cell of 3″: a village north of the survey, a hamlet and some farms."""
    rng = np.random.default_rng(_PEOPLE_SEED)
    step = 1 / 1200
    south = _HOME[0] - 20 * step
    west = _HOME[1] - 30 * step
    latitude, longitude = np.meshgrid(
        south + step * np.arange(47.5, 0, -1), west + step * np.arange(0.5, 90), indexing="ij"
    )
    east, north = to_east_north(latitude, longitude, _HOME, _ELEVATION)
    expected = np.zeros_like(east)
    for x, y, width, most in [(950, 1200, 230, 22), (1650, 150, 90, 6)]:
        expected += most * np.exp(-((east - x) ** 2 + (north - y) ** 2) / (2 * width**2))
    people = rng.poisson(expected) + 3 * (rng.random(east.shape) < 0.02)
    header = (
        f"ncols 90\nnrows 48\nxllcorner {west:.8f}\nyllcorner {south:.8f}\ncellsize {step:.12f}"
    )
    np.savetxt(path, people, fmt="%d", header=header, comments="")


if __name__ == "__main__":
    write_wind(EXAMPLES / "survey.csv")
    write_plan(EXAMPLES / "survey.plan")
    write_school(EXAMPLES / "survey.geojson")
    write_people(EXAMPLES / "survey.asc")
