"""Optimal control of any model, with evidence that the answer is optimal."""

from phugoid.optimal.checks.evidence import Check, Contact, Verdict
from phugoid.optimal.errors import InfeasibleError, NotConvergedError, OutOfReachError
from phugoid.optimal.problem.declaration import Problem
from phugoid.optimal.problem.phases import ProblemPhase
from phugoid.optimal.results.report import OptimalityReport
from phugoid.optimal.results.solution import Arc, Solution, Values
from phugoid.optimal.solvers.answer import Iteration
from phugoid.optimal.solvers.classical.dynamic_programming import DynamicProgramming, GridLaw
from phugoid.optimal.solvers.classical.gradient import Gradient
from phugoid.optimal.solvers.classical.kantorovich import NewtonKantorovich
from phugoid.optimal.solvers.classical.linear_quadratic import LinearLaw, LinearQuadratic
from phugoid.optimal.solvers.classical.shooting import Shooting
from phugoid.optimal.solvers.collocation.solver import Collocation

__all__ = [
    "Arc",
    "Check",
    "Collocation",
    "Contact",
    "DynamicProgramming",
    "Gradient",
    "GridLaw",
    "InfeasibleError",
    "Iteration",
    "LinearLaw",
    "LinearQuadratic",
    "NewtonKantorovich",
    "NotConvergedError",
    "OptimalityReport",
    "OutOfReachError",
    "Problem",
    "ProblemPhase",
    "Shooting",
    "Solution",
    "Values",
    "Verdict",
]
