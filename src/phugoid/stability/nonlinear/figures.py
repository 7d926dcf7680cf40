"""The picture of stability over a finite time."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from phugoid.display import GREY, RED, logarithmic
from phugoid.math import FloatArray
from phugoid.stability.linear.blocks import ComplexArray

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def draw_finite_time(
    figure: Figure, times: FloatArray, growth: FloatArray, limit: float, frozen_roots: ComplexArray
) -> None:
    """Draw the growth of deviations with its limit, beside the roots frozen at each time."""
    left, right = figure.subplots(1, 2, sharex=True)
    left.plot(times, growth)
    left.axhline(limit, color=RED, linewidth=0.9)
    left.set(title="Greatest growth of a deviation", xlabel="time, s")
    logarithmic(left)
    right.plot(times, np.sort(frozen_roots.real, axis=1), color=GREY)
    right.axhline(0, color=RED, linewidth=0.9)
    right.set(title="Real parts of the frozen roots, 1/s", xlabel="time, s")
