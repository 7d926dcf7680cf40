"""Writes the made-up data of the survey example. Run it from the repository's root."""

from pathlib import Path

import numpy as np
from scipy import signal, special, stats

EXAMPLES = Path(__file__).parent.parent / "src" / "phugoid" / "examples"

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


if __name__ == "__main__":
    write_wind(EXAMPLES / "survey-wind.csv")
