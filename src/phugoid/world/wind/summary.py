"""What a result says of the turbulence that a vehicle meets, in figures and in words."""

from collections.abc import Mapping, Sequence
from typing import Any

from phugoid.display import Headline
from phugoid.world.wind.turbulence import EddyScales, Turbulence

FROZEN_ABOVE = 3.0
"""Eddies change while they are crossed, unless at this many of their standard deviations."""

NOT_FLOWN = (
    "This flight has no turbulence, although the air has. Give turbulence.seed to fly one "
    "pattern, or add a [dispersion] to fly many."
)
_SPECTRA = {"dryden": "Dryden's", "von_karman": "von Kármán's"}


def turbulence_values(
    turbulence: Turbulence, scales: Sequence[float], modes: int
) -> dict[str, Any]:
    """Return the keys of a result, with the model's output ``turbulence.scales`` at one place."""
    return {
        "seed": turbulence.seed,
        "spectrum": turbulence.spectrum,
        "modes": modes,
        "highest_wavenumber": turbulence.waves.highest_wavenumber,
        "variance_kept": turbulence.waves.variance,
        **dict(zip(EddyScales._fields, map(float, scales), strict=True)),
    }


def turbulence_headline(values: Mapping[str, Any], place: str, *, is_dispersed: bool) -> Headline:
    """Say how strong the turbulence is at a place, as "at the start", and which flights meet it."""
    seed = values["seed"]
    if is_dispersed:
        nominal = "none in the nominal flight" if seed is None else f"nominal seed {seed}"
        where = f"in the dispersion's samples; {nominal}"
    elif seed is None:
        return Headline("Turbulence", "not flown", "it needs turbulence.seed, or a dispersion")
    else:
        where = f"one pattern, of seed {seed}"
    level = values["sd_horizontal_m_s"]
    strength = f"σ {level:.2f} m/s level, {values['sd_vertical_m_s']:.2f} vertical"
    return Headline("Turbulence", strength, f"{place}; {where}")


def turbulence_notes(values: Mapping[str, Any], place: str, *, is_dispersed: bool) -> list[str]:
    """Say so if the turbulence is not flown, or has no strength."""
    if values["seed"] is None and not is_dispersed:
        return [NOT_FLOWN]
    if values["sd_vertical_m_s"]:
        return []
    return [
        f"In the nominal wind the turbulence has no strength {place}. By default that follows the "
        "mean wind at 20 ft: give a wind, turbulence.wind_20ft_m_s or turbulence.sd_m_s."
    ]


def turbulence_in_words(values: Mapping[str, Any], place: str) -> str:
    """Return a report's paragraph on the turbulence."""
    nominal = "has none, since there is no turbulence.seed"
    if values["seed"] is not None:
        nominal = f"has the pattern of seed {values['seed']}"
    return (
        f"The turbulence has {_SPECTRA[values['spectrum']]} spectrum. {place.capitalize()} its "
        f"standard deviations are {values['sd_horizontal_m_s']:.2f} m/s horizontally and "
        f"{values['sd_vertical_m_s']:.2f} m/s vertically, with scale lengths of "
        f"{values['length_horizontal_m']:.0f} and {values['length_vertical_m']:.0f} m. Its "
        f"{values['modes']} waves keep {100 * values['variance_kept']:.0f} % of that variance. The "
        f"nominal flight {nominal}. Each sample of a dispersion has its own."
    )
