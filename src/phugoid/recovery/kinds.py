"""The usual figures of each kind of canopy.

They are those of T. W. Knacke, *Parachute Recovery Systems Design Manual* (NWC TP 6575, 1991),
tables 5-1, 5-2 and 5-6, at second hand. Of a range of overshoot factors, the highest is taken.
A stored result names only its kind, so a figure that changes here needs a migration.
"""

from typing import Literal, NamedTuple, TypeAlias

Kind: TypeAlias = Literal[
    "flat_circular",
    "conical",
    "hemispherical",
    "annular",
    "toroidal",
    "cruciform",
    "ringslot",
    "disk_gap_band",
    "flat_ribbon",
    "conical_ribbon",
    "ram_air",
]


class KindFigures(NamedTuple):
    """What is known of a kind. None is a figure that was not found."""

    drag_coefficient: tuple[float, float] | None  # its range, on the nominal area
    fill_constant: float | None
    exponent: float | None
    overshoot_factor: float | None
    swing_deg: tuple[float, float] | None  # the range of amplitudes in drop tests


KINDS: dict[Kind, KindFigures] = {
    "flat_circular": KindFigures((0.75, 0.80), 8.0, 2.0, 1.7, (10, 40)),
    "conical": KindFigures((0.75, 0.90), None, 2.0, 1.8, (10, 30)),
    "hemispherical": KindFigures((0.62, 0.77), None, None, 1.6, (10, 15)),
    "annular": KindFigures((0.85, 0.95), None, None, 1.4, (0, 6)),
    "toroidal": KindFigures((0.85, 0.95), None, None, 1.4, (0, 6)),
    "cruciform": KindFigures((0.60, 0.85), 11.7, None, 1.2, (0, 3)),
    "ringslot": KindFigures((0.56, 0.65), 14.0, 1.0, 1.05, (0, 5)),
    "disk_gap_band": KindFigures((0.52, 0.58), None, None, 1.3, (10, 15)),
    "flat_ribbon": KindFigures((0.45, 0.50), 14.0, 1.0, 1.05, (0, 3)),
    "conical_ribbon": KindFigures((0.50, 0.55), 14.0, 1.0, 1.05, (0, 3)),
    "ram_air": KindFigures(None, None, None, None, None),
}


def in_words(kind: str) -> str:
    """Return a kind as prose spells it."""
    return kind.replace("_", "-" if kind in ("disk_gap_band", "ram_air") else " ")
