"""`find_root` and `find_fixed_point`, for equations given as Python functions."""

import contextlib
import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypedDict, Unpack

import casadi
import numpy as np

from phugoid.display import fields_repr
from phugoid.errors import InputError, NoAnswerError, unknown_name
from phugoid.math import Expression, FloatArray, Value, array, as_expression, is_symbolic
from phugoid.model import Bounds, as_numbers
from phugoid.solve.batched import Batched
from phugoid.solve.rewriting import differentiable
from phugoid.solve.status import RootStatus
from phugoid.solve.strategies import STRATEGIES, DeadEndError, Iteration, Point, Strategy
from phugoid.solve.trust_region import (
    EPSILON,
    MAX_ITERATIONS,
    TOLERANCE,
    Cases,
    Search,
    beside,
    default_scale,
    falls_away,
    find_roots,
)


class RootOptions(TypedDict, total=False):
    """The options that `find_root` and `find_fixed_point` share.

    Attributes
    ----------
    tolerance
        The relative error allowed in the unknowns, 1e-10 unless given. An equation is met if so
        small a change would explain its residual, so the equations' units do not matter.
    scale
        For each unknown, the size below which its error counts as absolute; by default 1.
    max_iterations
        100 unless given.
    jacobian
        A function that returns it. By default it is exact if the equations accept symbols, as
        those written with `phugoid.math` or NumPy do, and else taken by forward differences.
    steps
        Forces forward differences with these steps; also the secant method's first support.
    residual_tolerance, step_tolerance, residual_scale
        For the classical methods: the handbook's tests in place of ``tolerance``, on the Euclidean
        norms of the residuals over ``residual_scale`` and of the step over ``scale``.
    """

    tolerance: float
    scale: Value
    max_iterations: int
    jacobian: Callable[[Any], Value]
    steps: Value
    residual_tolerance: float
    step_tolerance: float
    residual_scale: Value


@dataclass(frozen=True)
class Root:
    """The best point of a search.

    Attributes
    ----------
    history, residual_history
        The guess and then each iterate, and the residuals there.
    evaluations
        Calls of the equations, those for differences included.
    """

    x: Any
    residual: Any
    status: RootStatus
    iterations: int
    evaluations: int
    history: FloatArray = field(repr=False)
    residual_history: FloatArray = field(repr=False)

    __repr__ = fields_repr


class RootError(NoAnswerError):
    """No root was found. ``best`` is a `Root` that holds the best point and the history."""

    def __init__(self, best: Root) -> None:
        super().__init__(
            f"No root: {best.status.reason}. The best point is {best.x}, with the residual "
            f"{best.residual}. Try another guess."
        )
        self.best = best


def find_root(
    equations: Callable[[Any], Value],
    guess: Value,
    *,
    method: str | Strategy = "auto",
    bounds: Bounds | None = None,
    **options: Unpack[RootOptions],
) -> Root:
    """Find where ``equations(x)`` is zero, for a number or a vector ``x``.

    Parameters
    ----------
    method
        ``"auto"`` is Newton's method in a trust region, with a few other starts if it fails.
        Also a key of `STRATEGIES`, a `Newton` or a `Secant`.
    bounds
        ``(low, high)``, for ``"auto"``. The equations are never evaluated beyond them.
    options
        See `RootOptions`.

    Raises
    ------
    RootError
        If no root is found. It holds the best point.
    """
    if isinstance(method, str) and method != "auto":
        if method not in STRATEGIES:
            raise unknown_name("method", method, ["auto", *STRATEGIES])
        method = STRATEGIES[method]
    if bounds is not None and method != "auto":
        raise InputError("Only the method 'auto' keeps to bounds. Use it, or drop bounds=.")
    with np.errstate(all="ignore"):
        problem = _Problem(equations, guess, bounds or (None, None), options)
        path, best, status = (
            _trust_region(problem) if isinstance(method, str) else _iterate(problem, method)
        )
        if method != "auto" and status == RootStatus.CONVERGED and problem.is_pole(*best):
            status = RootStatus.NON_FINITE
    history, residuals = (np.array(part) for part in zip(*path, strict=True))
    root = Root(
        best[0].reshape(problem.shape)[()],
        (best[1] * problem.residual_scale).reshape(problem.residual_shape)[()],
        status,
        len(path) - 1,
        problem.evaluations,
        history.reshape(-1, *problem.shape),
        (residuals * problem.residual_scale).reshape(-1, *problem.residual_shape),
    )
    if status != RootStatus.CONVERGED:
        raise RootError(root)
    return root


def find_fixed_point(
    function: Callable[[Any], Value],
    guess: Value,
    *,
    seidel: bool = False,
    **options: Unpack[RootOptions],
) -> Root:
    """Solve ``x = function(x)`` by simple iteration; see `find_root`.

    With ``seidel``, the entries are updated in order, each from the newest values. Either way
    converges if the spectral radius of the iteration's Jacobian is below one.
    """
    for name in options.keys() & {"jacobian", "residual_scale"}:
        raise InputError(f"Simple iteration takes no {name}=. Drop it.")
    return find_root(lambda x: x - array(function(x)), guess, method=Iteration(seidel), **options)


class _Problem:
    """A user's equations on flat vectors, counted, and divided by their scales."""

    def __init__(
        self, equations: Callable[[Any], Value], guess: Value, bounds: Bounds, options: RootOptions
    ) -> None:
        for name in options.keys() - RootOptions.__optional_keys__:
            raise unknown_name("option", name, RootOptions.__annotations__)
        given = as_numbers("guess", guess)
        if not (given.size and np.isfinite(given).all()):
            raise InputError(f"The guess must be one or more finite numbers, not {guess!r:.60}.")
        self._equations, self.options, self.shape = equations, options, given.shape
        self.low, self.high = (
            self._each("bounds", far if limit is None else limit)
            for limit, far in zip(bounds, (-np.inf, np.inf), strict=True)
        )
        self.scale = self._each("scale", options.get("scale", default_scale(self.low, self.high)))
        self.tolerance = options.get("tolerance", TOLERANCE)
        if not ((self.low <= self.high).all() and (self.scale > 0).all() and self.tolerance > 0):
            raise InputError("Give bounds as (low, high), and a scale and tolerance above zero.")
        self.max_iterations = options.get("max_iterations", MAX_ITERATIONS)
        self.residual_scale = as_numbers("residual_scale", options.get("residual_scale", 1.0))
        self.evaluations, x = 0, np.clip(given.ravel(), self.low, self.high)
        self.start = x, self(x)
        self.slope: FloatArray | None = None
        self._exact = None if options.keys() & {"jacobian", "steps"} else self._traced()

    def _each(self, name: str, value: Value) -> FloatArray:
        numbers, size = as_numbers(name, value).ravel(), int(np.prod(self.shape))
        if numbers.size not in (1, size):
            raise InputError(f"{name} needs one number, or one for each of the {size} unknowns.")
        return np.broadcast_to(numbers, size)

    def _traced(self) -> Batched | None:
        symbols = casadi.SX.sym("x", len(self.low))
        # Whatever stops a symbol makes the equations a black box; they have already taken numbers.
        with contextlib.suppress(Exception):
            residuals = self._equations(Expression(symbols, self.shape))
            if is_symbolic(residuals):
                formulas = differentiable(as_expression(residuals).sx)
                return Batched(symbols, casadi.jacobian(formulas, symbols))
        return None

    def __call__(self, x: FloatArray) -> FloatArray:
        self.evaluations += 1
        given = x.reshape(self.shape).copy()[()]
        residuals = as_numbers("the equations' result", self._equations(given))
        self.residual_shape = residuals.shape
        return np.asarray(residuals.ravel() / self.residual_scale)

    def steps(self, x: FloatArray) -> FloatArray:
        usual = EPSILON**0.5 * np.maximum(np.abs(x), self.scale)
        steps = self._each("steps", self.options.get("steps", usual))
        return np.where(x + steps > self.high, np.maximum(-steps, self.low - x), steps)

    def jacobian(self, x: FloatArray, f: FloatArray) -> FloatArray:
        if self._exact is None and "jacobian" not in self.options:
            steps = self.steps(x)
            self.slope = np.transpose([self(near) - f for near in x + np.diag(steps)]) / steps
        else:
            given = (
                self._exact(x[None])[0]
                if self._exact
                else self.options["jacobian"](x.reshape(self.shape)[()])
            )
            self.slope = np.reshape(given, (len(f), len(x))) / self.residual_scale.reshape(-1, 1)
        return self.slope

    def met(self, x: FloatArray, f: FloatArray, *, last: bool = False) -> bool:
        """Test for a root. A Jacobian from elsewhere can only say that a test is worth its cost."""
        if "residual_tolerance" in self.options:
            return bool(np.linalg.norm(f) <= self.options["residual_tolerance"])

        def within(slope: FloatArray) -> bool:
            reach = np.nan_to_num(np.abs(slope), posinf=0.0) @ np.maximum(np.abs(x), self.scale)
            return bool((np.abs(f) <= self.tolerance * reach).all())

        if self.slope is None:
            return within(self.jacobian(x, f))
        return (last or within(self.slope)) and within(self.jacobian(x, f))

    def is_pole(self, x: FloatArray, f: FloatArray) -> bool:
        """Say whether a search has stayed at a guess whose slope explains any residual."""
        near = beside(x, self.scale, self.low, self.high)
        stayed = (np.abs(x - self.start[0]) <= np.abs(near - x)).all()
        return bool(stayed and (other := self(near)).any() and falls_away(f, other))


def _trust_region(problem: _Problem) -> tuple[list[Point], Point, RootStatus]:
    for name in problem.options.keys() & {"residual_tolerance", "step_tolerance"}:
        raise InputError(f"{name} belongs to the classical methods. Use tolerance= with 'auto'.")
    path = [problem.start]

    def evaluate(x: FloatArray, cases: Cases) -> tuple[FloatArray, FloatArray]:
        f = problem.start[1] if (x[0] == problem.start[0]).all() else problem(x[0])
        usable = np.isfinite(f).all()
        return f[None], (problem.jacobian(x[0], f) if usable else np.zeros((len(f), x.size)))[None]

    search = Search(
        evaluate,
        problem.low,
        problem.high,
        problem.scale,
        problem.tolerance,
        problem.max_iterations,
        accepted=lambda x, f: path.extend(zip(x, f, strict=True)),
    )
    found = find_roots(search, problem.start[0][None])
    return path, (found.x[0], found.residuals[0]), RootStatus(found.status[0])


def _iterate(problem: _Problem, strategy: Strategy) -> tuple[list[Point], Point, RootStatus]:
    """The one loop of the classical methods."""
    x, f = problem.start
    if strategy.square and len(f) != len(x):
        raise InputError(
            f"There are {len(f)} equations for {len(x)} unknowns, and this method needs as many "
            "of each. Use 'auto' or 'gauss_newton'."
        )
    path, status, least_step = [], RootStatus.ITERATION_LIMIT, problem.options.get("step_tolerance")
    points = itertools.chain([problem.start], strategy.points(problem, x, f))
    try:
        for new, f in itertools.islice(points, problem.max_iterations + 1):
            step, x = new - x, new
            path.append((x, f))
            if not np.isfinite(f).all():
                raise DeadEndError(RootStatus.NON_FINITE)
            if len(path) > 1 and problem.met(x, f):
                return path, (x, f), RootStatus.CONVERGED
            small = least_step is not None and np.linalg.norm(step / problem.scale) <= least_step
            if len(path) > 1 and small and isinstance(strategy, Iteration):
                return path, (x, f), RootStatus.CONVERGED
            if len(path) > 1 and (small or (np.abs(step) <= EPSILON * np.abs(x)).all()):
                raise DeadEndError(RootStatus.STALLED)
    except DeadEndError as end:
        status = end.status
    best = min(path, key=lambda point: np.nan_to_num(np.linalg.norm(point[1]), nan=np.inf))
    found = np.isfinite(best[1]).all() and problem.met(*best, last=True)
    return path, best, RootStatus.CONVERGED if found else status
