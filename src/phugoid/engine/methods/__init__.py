"""Integration methods, as data.

`base` says what a method is. `runge_kutta`, `rosenbrock`, `nystrom` and `multistep` are the
families, and `coefficients` and `classical` their members. `doubling` and `instability` wrap a
method to give it an error estimate or a watch at a fixed step; `selection` decides which it needs.
"""

from phugoid.engine.methods.base import Method, StepResult, StepStart
from phugoid.engine.methods.formulas import Formula
from phugoid.engine.methods.multistep import Multistep
from phugoid.engine.methods.runge_kutta import Tableau
from phugoid.engine.methods.selection import METHODS, choose_steppers, find_method

__all__ = [
    "METHODS",
    "Formula",
    "Method",
    "Multistep",
    "StepResult",
    "StepStart",
    "Tableau",
    "choose_steppers",
    "find_method",
]
