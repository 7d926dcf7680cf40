"""The table of solvers, and what is done with every solver's answer."""

from dataclasses import replace
from typing import Protocol

from phugoid.engine import Run
from phugoid.errors import InputError, unknown_name
from phugoid.optimal.errors import NotConvergedError
from phugoid.optimal.problem.declaration import Problem
from phugoid.optimal.results.solution import Solution
from phugoid.optimal.solvers.answer import Answer, Task
from phugoid.optimal.solvers.classical.gradient import Gradient
from phugoid.optimal.solvers.classical.kantorovich import NewtonKantorovich
from phugoid.optimal.solvers.classical.linear_quadratic import LinearQuadratic
from phugoid.optimal.solvers.classical.shooting import Shooting
from phugoid.optimal.solvers.collocation.solver import Collocation
from phugoid.optimal.solvers.fidelity import check_flyable
from phugoid.optimal.trajectories.guess import flown_path
from phugoid.optimal.trajectories.path import Path


class Solver(Protocol):
    """A method with its options."""

    def run(self, task: Task) -> Answer: ...


SOLVERS: dict[str, type[Solver]] = {
    "collocation": Collocation,
    "shooting": Shooting,
    "gradient": Gradient,
    "newton-kantorovich": NewtonKantorovich,
    "linear-quadratic": LinearQuadratic,
}


def solve(problem: Problem, method: str | Solver) -> Solution:
    if isinstance(method, str):
        name = method.strip().lower().replace("_", "-").replace(" ", "-")
        if name == "dynamic-programming":
            raise InputError(
                "This method needs a grid: solve(DynamicProgramming(grid=..., step=...))."
            )
        if name not in SOLVERS:
            raise unknown_name("method", method, SOLVERS)
        method = SOLVERS[name]()
    if isinstance(method, type) or not hasattr(method, "run"):
        raise InputError(
            f"solve takes a method's name or a solver such as Collocation(), not {method!r:.60}."
        )
    task = Task(problem)
    task.require_consistent()
    try:
        answer = method.run(task)
        check_flyable(task.problem, answer)
    except NotConvergedError as error:
        if isinstance(error.last, Path):
            error.last = Answer(type(method).__name__.lower(), error.last, [])
        if isinstance(error.last, Answer):
            error.last = Solution(task.problem, replace(error.last, status=error.status))
        raise
    return Solution(task.problem, answer)


def assess(problem: Problem, run: Run) -> Solution:
    task = Task(problem)
    task.require_finite("Assessing a run")
    path = flown_path(task.problem, task.statement, run)
    return Solution(task.problem, Answer("simulation", path, [], "candidate"))
