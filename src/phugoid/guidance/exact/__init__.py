"""Closed forms of the rules, for constant speeds: a module for each rule. All take arrays.

Most give the range and the time as functions of the aspect, which is kept continuous, not wrapped.
A meeting time is infinite where there is no meeting. Equation numbers are those of Gorbatenko,
Makashov, Polushkin and Sheftel, Calculation and Analysis of Aircraft Motion (1971). As there, the
formulas write q for an aspect and k for the pursuer's speed over the target's.

Each module lists its functions in its own ``__all__``.
"""

from phugoid.guidance.exact import direct, lead, parallel, proportional, pursuit, three_point
from phugoid.guidance.exact.common import Start, aspect_at, positions

__all__ = [
    "Start",
    "aspect_at",
    "direct",
    "lead",
    "parallel",
    "positions",
    "proportional",
    "pursuit",
    "three_point",
]
