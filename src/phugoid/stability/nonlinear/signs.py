"""The sign of a function near a point: proved where a rule applies, else sampled."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import casadi
import numpy as np
import sympy
from casadi import SX

from phugoid.math import FloatArray
from phugoid.solve import Batched
from phugoid.stability.linear.operating_point import Point
from phugoid.stability.nonlinear.symbolic import Exact
from phugoid.stability.verdicts import INCONCLUSIVE, Basis, Verdict

# By the powers of the deviations, the least and greatest value of a coefficient over time.
_Terms: TypeAlias = Mapping[tuple[int, ...], tuple[Any, Any]]

_TAYLOR_ORDER, _MOST_FOR_SERIES = 4, 150
_MOST_VARYING = 6  # each coefficient that varies doubles the forms to test
_DIRECTIONS, _TEST_LINES = 2000, 40
SPHERES = (1.0, 0.1, 0.01)
# A value below this share of the largest on its sphere is taken for zero.
_ZERO = 1e-10


@dataclass(frozen=True, repr=False)
class Definiteness(Verdict):
    """Positive or negative, definite or semidefinite; or ``"zero"``, or ``"indefinite"``.

    Attributes
    ----------
    everywhere
        Whether the sign was proved for all states, and not only near the point.
    """

    everywhere: bool = False

    def keeps(self, sign: str) -> bool:
        """Say whether the function never takes the other sign than this."""
        return self.conclusion.startswith((sign, "zero"))


def directions(size: int, count: int = _DIRECTIONS) -> FloatArray:
    """Return unit vectors: the axes, and a fixed random scatter."""
    scatter = np.random.default_rng(0).standard_normal((count, size))
    vectors = np.vstack([np.eye(size), -np.eye(size), scatter])
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def sample_times(start: float, count: int) -> FloatArray:
    """Return times, half of them soon after the start and half spread over twelve decades."""
    shares = np.random.default_rng(1).random(count)
    return start + np.where(np.arange(count) % 2, 100 * shares, 10 ** (14 * shares - 2))


def proved_sign(exact: Exact, expression: Any) -> Definiteness | None:
    """Apply the rules that prove a sign to an expression that vanishes at the point."""
    if expression is None:
        return None
    if expression == 0:
        return _proof("zero", "it vanishes identically.", True)
    series, whole = expression, bool(expression.is_polynomial(*exact.deviations))
    if not whole:
        steady = not expression.has(exact.time) and sympy.count_ops(expression) <= _MOST_FOR_SERIES
        smooth = steady and exact.analytic(expression)
        series = exact.taylor(expression, _TAYLOR_ORDER) if smooth else sympy.S.Zero
    given = sympy.Poly(series, *exact.deviations).as_dict()
    terms = {powers: exact.bounds(sympy.sympify(x)) for powers, x in given.items()}
    mirrored = {powers: (-high, -low) for powers, (low, high) in terms.items()}
    for sign, signed in (("positive", terms), ("negative", mirrored)):
        if signed and (found := _positive(signed, whole)):
            return _proof(f"{sign} {found[0]}", *found[1:])
    if _changes_sign({k: x.subs(exact.time, exact.start) for k, x in given.items()}):
        return _proof("indefinite", "its lowest terms take both signs.")
    for sign, known in (
        ("positive", expression.is_nonnegative),
        ("negative", expression.is_nonpositive),
    ):
        if known:
            return _proof(f"{sign} semidefinite", "every term has that sign.", True)
    return _by_factors(exact, expression)


def _proof(conclusion: str, reason: str, everywhere: bool = False) -> Definiteness:
    return Definiteness(conclusion, "proof", reason, everywhere)


def _positive(terms: _Terms, whole: bool) -> tuple[str, str, bool] | None:
    """Try to show that terms, all of a function's or only its first, are never negative."""
    size = len(next(iter(terms)))
    doubtful = [k for k, (low, _) in terms.items() if any(n % 2 for n in k) or not low >= 0]
    bounded = all(limit.is_finite for k in doubtful for limit in terms[k])
    forms = {signature(form) for form in _quadratic_forms(terms, size)}
    higher_even = whole and all(sum(k) == 2 for k in doubtful)
    if bounded and forms == {frozenset({1})} and all(sum(k) >= 2 for k in doubtful):
        return "definite", "its quadratic part is definite, by Sylvester's test.", higher_even
    pure = [
        min(
            (
                k[i]
                for k, (low, _) in terms.items()
                if k[i] == sum(k) and k not in doubtful and low > 0
            ),
            default=0,
        )
        for i in range(size)
    ]
    if all(pure) and bounded:
        weights = (sum(map(sympy.Rational, k, pure)) for k in doubtful)
        if all(weight > 1 for weight in weights):
            reason = "even powers of every state outweigh its other terms."
            return "definite", reason, whole and not doubtful
    if whole and not doubtful:
        return "semidefinite", "it is a sum of even powers.", True
    if higher_even and forms and all(form <= {0, 1} for form in forms):
        return (
            "semidefinite",
            "its quadratic part is semidefinite, and no other term opposes it.",
            True,
        )
    return None


def _quadratic_forms(terms: _Terms, size: int) -> Iterator[Any]:
    """Yield the worst cases of the quadratic part. All that occur over time lie between them."""
    quadratic = {
        tuple(np.repeat(range(size), k)): {low} if 2 in k else {low, high}
        for k, (low, high) in terms.items()
        if sum(k) == 2
    }
    values = list(quadratic.values())
    if sum(len(x) > 1 for x in values) <= _MOST_VARYING and all(
        y.is_finite for x in values for y in x
    ):
        for corner in itertools.product(*values):
            form = sympy.zeros(size)
            for (i, j), value in zip(quadratic, corner, strict=True):
                form[i, j] = value
            yield form + form.T


def signature(form: Any) -> frozenset[int | None]:
    """Return the signs that a symmetric matrix's eigenvalues take; None for one not decided."""
    signs: set[int | None] = set()
    while form.rows:
        place = next((k for k in range(form.rows) if not form[k, k].is_zero), None)
        if place is None:
            empty = form.is_zero_matrix
            return frozenset([*signs, *([0] if empty else [None] if empty is None else [1, -1])])
        pivot = form[place, place]
        if not (pivot.is_positive or pivot.is_negative):
            return frozenset({None})
        signs.add(1 if pivot.is_positive else -1)
        rest = [k for k in range(form.rows) if k != place]
        form = (form[rest, rest] - form[rest, place] * form[place, rest] / pivot).expand()
    return frozenset(signs)


def _changes_sign(coefficients: Mapping[tuple[int, ...], Any]) -> bool:
    """Say whether the lowest terms, in all or along lines through the point, take both signs."""
    terms = {k: x for k, x in coefficients.items() if x.is_zero is not True}
    if not terms or not all(x.is_positive or x.is_negative for x in terms.values()):
        return False
    size, lowest = len(next(iter(terms))), min(map(sum, terms))
    forms = _quadratic_forms({k: (x, x) for k, x in terms.items()}, size)
    if lowest % 2 or any(signature(form) >= {1, -1} for form in forms):
        return True
    signs = set()
    for line in np.rint(2 * directions(size, _TEST_LINES)).astype(int).tolist():
        by_degree: dict[int, Any] = {}
        for powers, value in terms.items():
            term = value * sympy.prod(map(pow, line, powers))
            by_degree[sum(powers)] = by_degree.get(sum(powers), 0) + term
        first = next((x for _, x in sorted(by_degree.items()) if not x.is_zero), sympy.S.Zero)
        signs.add("+" if first.is_positive else "-" if first.is_negative else "")
    return signs >= {"+", "-"}


def _by_factors(exact: Exact, expression: Any) -> Definiteness | None:
    """Find the sign of a product whose factors are squares, or keep a sign near the point."""
    if expression.has(exact.time) or sympy.count_ops(expression) > _MOST_FOR_SERIES:
        return None
    factors = [factor.as_base_exp() for factor in sympy.Mul.make_args(sympy.factor(expression))]
    moving = [(base, power) for base, power in factors if base.free_symbols]
    if len(moving) == 1 and moving[0][1] == 1:
        return None
    negative = False
    for base, power in factors:
        there = base.subs(exact.origin)
        if (base**power).is_nonnegative:
            continue
        if not (power.is_odd and exact.analytic(base**power)):
            return None
        if there.is_positive or there.is_negative:
            negative ^= bool(there.is_negative)
        elif (inner := proved_sign(exact, base)) is not None and inner.conclusion.endswith(
            " definite"
        ):
            negative ^= inner.keeps("negative")
        else:
            return None
    sign = "negative" if negative else "positive"
    return _proof(f"{sign} semidefinite", "each of its factors keeps its sign near the point.")


def sampled_sign(point: Point, formula: SX, radius: float) -> Definiteness:
    """Try a formula, less its value at the point, on small spheres; then seek its least size."""
    evaluate = Batched(point.symbols, formula, casadi.jacobian(formula, point.states))
    rays, varies = directions(point.states.numel()), point.varies_in_time(formula)
    times = sample_times(point.row[0], len(rays)) if varies else np.full(len(rays), point.row[0])
    centre = evaluate(point.displaced(0 * rays, times))[0].ravel()
    signs: set[int] = set()
    for size in radius * np.array(SPHERES):
        values = evaluate(point.displaced(size * rays, times))[0].ravel() - centre
        early = values[1::2]  # late times may overflow, and must not set the scale
        if not np.isfinite(early).all():
            reason = f"it is not finite within {radius:g} of the point. Try a smaller radius."
            return Definiteness(INCONCLUSIVE, "sampled", reason)
        scale = float(np.quantile(np.abs(early), 0.5 if varies else 1.0))
        values = values[np.isfinite(values)]
        found = [values.min(), values.max()]
        if scale and not varies:
            worst = [rays[values.argmin()], rays[values.argmax()]]
            found = [
                _polished(point, evaluate, ray * size, sense / scale) * scale * sense - centre[0]
                for sense, ray in zip((1, -1), worst, strict=True)
            ]
        noise = _ZERO * scale + 4 * np.finfo(float).eps * np.abs(centre[1::2]).max()
        here = {0 if abs(x) <= noise else int(np.sign(x)) for x in found}
        # Unequal powers flatten the function on the inner spheres, so zeros count on the outer.
        signs |= here - {0} if signs else here
    basis: Basis = "sampled"
    tried = f"{len(rays) * len(SPHERES)} points within {radius:g} of the point"
    if signs >= {1, -1}:
        return Definiteness("indefinite", basis, f"it takes both signs among {tried}.")
    kind = "semidefinite" if 0 in signs else "definite"
    conclusion = f"positive {kind}" if 1 in signs else f"negative {kind}" if -1 in signs else "zero"
    return Definiteness(conclusion, basis, f"no counterexample among {tried}.")


def _polished(point: Point, evaluate: Batched, start: FloatArray, factor: float) -> float:
    """Return the least of ``factor`` times a formula on the sphere through ``start``."""
    from scipy.optimize import minimize

    size = float(np.linalg.norm(start))

    def on_sphere(vector: FloatArray) -> tuple[float, FloatArray]:
        ray = vector / (length := np.linalg.norm(vector))
        value, slope = (factor * x.ravel() for x in evaluate(point.displaced(size * ray[None])))
        return value[0], size / length * (slope - ray * (ray @ slope))

    found = minimize(on_sphere, start / size, jac=True, options={"gtol": 1e-12, "maxiter": 200})
    return float(np.fmin(found.fun, on_sphere(start)[0]))
