"""What forbids a flight, in words: a bound of its trim, the end of the data, or a stated limit."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import NDArray

from phugoid.aircraft.model import Aircraft
from phugoid.math import Value
from phugoid.solve import Trims

# A value this far beyond a range, as a share of it, is on its end but for rounding.
_ROUNDING = 1e-9
_WORDS = {"alpha": "angle of attack", "beta": "sideslip", "mach": "Mach number"}


def limit_name(label: str, upper: bool) -> str:
    """Put a free quantity of a trim, at one of its bounds, into words."""
    name = label.removeprefix("trim.").removesuffix("_deg")
    if name == "throttle":
        return "full throttle" if upper else "closed throttle"
    if name in ("elevator", "aileron", "rudder"):
        return f"{name} travel"
    return f"{'greatest' if upper else 'least'} {in_words(name)}"


def in_words(name: str) -> str:
    return _WORDS.get(
        name, name if "." in name else name.removesuffix("_setting").replace("_", " ")
    )


def why_untrimmed(trims: Trims) -> NDArray[np.str_]:
    """Name a bound that each failed trim has met. If it has met none, the lift has a peak."""
    reasons = np.where(trims.failed, "stall", "")
    for label, sides in trims.at_limit.items():
        names = np.where(sides > 0, limit_name(label, True), limit_name(label, False))
        reasons = np.where(trims.failed & (sides != 0), names, reasons)
    return reasons


def beyond_ranges(
    model: Aircraft, least: Callable[[str], Value], greatest: Callable[[str], Value]
) -> Mapping[tuple[str, str], Value]:
    """Say where outputs pass the vehicle's ``"data"`` or its ``"limit"``, by kind and name."""
    passed = {}
    for name, (low, high) in model.ranges.items():
        slack = _ROUNDING * (high - low)
        passed["data", name] = (least(name) < low - slack) | (greatest(name) > high + slack)
    for name, most in model.limits.items():
        passed["limit", name] = greatest(name) > most * (1 + _ROUNDING)
    return passed


def obstacles(model: Aircraft, trims: Trims) -> NDArray[np.str_]:
    """Name what forbids each flight: a bound of its trim, the end of the data, or a limit."""
    reasons = why_untrimmed(trims)
    for (kind, name), passed in beyond_ranges(model, trims.__getitem__, trims.__getitem__).items():
        text = f"{in_words(name)} limit" if kind == "limit" else f"end of the {in_words(name)} data"
        reasons = np.where(passed & ~trims.failed, text, reasons)
    return reasons
