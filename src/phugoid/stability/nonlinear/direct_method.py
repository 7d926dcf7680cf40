"""Lyapunov's direct method: what a candidate function proves about an equilibrium."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy
from casadi import SX

from phugoid.errors import InputError
from phugoid.math import Value
from phugoid.model import Model
from phugoid.solve import Batched
from phugoid.stability.linear.operating_point import Laws, Point, Where
from phugoid.stability.nonlinear.equilibria import check_equilibrium
from phugoid.stability.nonlinear.signs import (
    SPHERES,
    Definiteness,
    directions,
    proved_sign,
    sample_times,
    sampled_sign,
    signature,
)
from phugoid.stability.nonlinear.symbolic import Exact, tidy
from phugoid.stability.verdicts import INCONCLUSIVE, Verdict, positive, weakest

DEFAULT_RADIUS = 0.1
_FAILED = "A candidate that fails says nothing about the system."
# Multiples of V that are tried against its rate, and of the squared integrals against a bundle.
_MULTIPLES = [sympy.Rational(2) ** k for k in (0, 1, -1, 2, -2, -4, 4, -7, -10)]
_WEIGHTS = [0, *(100**k for k in range(8))]
_MOST_BUNDLES = 400
# A rate of growth below this share of its early size has died away.
_FADED = 1e-10


@dataclass(frozen=True, repr=False)
class Candidate(Verdict):
    """What a candidate function V shows.

    Attributes
    ----------
    function, rate
        The `Definiteness` of V, and of its rate along the motion.
    formula, rate_formula
        Both in SymPy, with each state's name standing for its deviation. None if not converted.
    """

    function: Definiteness | None = None
    rate: Definiteness | None = None
    formula: Any = None
    rate_formula: Any = None


class _Judge:
    """Decides signs near a point. A function is a pair: its CasADi and its SymPy form, or None."""

    def __init__(self, point: Point, radius: float) -> None:
        self.point, self.exact, self.radius = point, Exact(point), positive("radius", radius)

    def read(self, formula: Value, role: str) -> tuple[SX, Any]:
        sx = self.point.formula(formula, role, ())
        return sx, self.exact.scalar(sx)

    def rate(self, sx: SX, expression: Any) -> tuple[SX, Any]:
        return self.point.rate_of(sx), self.exact.rate_of(expression)

    def sign(self, sx: SX, expression: Any, bound: Value = None) -> Definiteness:
        if bound is None:
            proved = proved_sign(self.exact, expression)
            return sampled_sign(self.point, sx, self.radius) if proved is None else proved
        limit, exact_limit = self.read(bound, "The bound")
        own = self.sign(limit, exact_limit)
        if self.point.varies_in_time(limit) or not own.conclusion.endswith(" definite"):
            raise InputError("A bound must be a definite function of the states, free of time.")
        both = expression is not None and exact_limit is not None
        gap = self.sign(sx - limit, tidy(expression - exact_limit) if both else None)
        if not gap.keeps(own.conclusion.split()[0]):
            return self.sign(sx, expression)
        reason = f"it lies beyond its bound, which is {own.conclusion}: {gap.reason}"
        return Definiteness(own.conclusion, weakest(own.basis, gap.basis), reason)

    def decrescent(self, sx: SX, expression: Any) -> Verdict:
        point, exact = self.point, self.exact
        if not point.varies_in_time(sx):
            return Verdict("decrescent", "proof", "it does not depend on time.")
        if expression is not None and expression.is_polynomial(*exact.deviations):
            limits = map(exact.bounds, sympy.Poly(expression, *exact.deviations).coeffs())
            if all(limit.is_finite for pair in limits for limit in pair):
                return Verdict("decrescent", "proof", "its coefficients are bounded in time.")
        rays, evaluate = directions(point.states.numel()), Batched(point.symbols, sx)
        times = sample_times(point.row[0], len(rays))
        centre, *around = (
            evaluate(point.displaced(size * self.radius * rays, times))[0].ravel()
            for size in (0.0, 1.0, 1e-4)
        )
        with np.errstate(invalid="ignore"):
            outer, inner = np.abs(around - centre)
        # It must shrink with the sphere at all times to far below its size at early ones.
        shrinks = inner.max() <= 0.1 * np.median(outer[1::2])
        conclusion, verb = ("decrescent", "does") if shrinks else ("not decrescent", "does not")
        return Verdict(conclusion, "sampled", f"it {verb} shrink at each of {len(rays)} times.")


def definiteness(
    model: Model,
    function: Value,
    at: Where = None,
    *,
    bound: Value = None,
    radius: float = DEFAULT_RADIUS,
) -> Definiteness:
    """Find the sign of a formula, less its value at a point, near that point.

    If it depends on time, "definite" means beyond a definite function of the states alone.

    Parameters
    ----------
    at
        As for `linearize`.
    bound
        Such a function, where none is found unaided.
    radius
        How far from the point to sample, in the states' units, if no proof is found.
    """
    judge = _Judge(Point(model, at), radius)
    return judge.sign(*judge.read(function, "The function"), bound)


def decrescence(
    model: Model, function: Value, at: Where = None, *, radius: float = DEFAULT_RADIUS
) -> Verdict:
    """Say whether a formula tends to its value at a point uniformly in time: ``"decrescent"``."""
    judge = _Judge(Point(model, at), radius)
    return judge.decrescent(*judge.read(function, "The function"))


def lyapunov(
    model: Model,
    function: Value,
    at: Where = None,
    *,
    variables: Sequence[str] | None = None,
    bound: Value = None,
    rate_bound: Value = None,
    feedback: Laws = None,
    radius: float = DEFAULT_RADIUS,
) -> Candidate:
    """Test an equilibrium with a candidate function V, by Lyapunov's theorems.

    The conclusion is ``"asymptotically stable"``, ``"stable"``, ``"unstable"`` or inconclusive.

    Parameters
    ----------
    variables
        Names of states: ask only for stability in these, by Rumyantsev's theorem.
    bound, rate_bound, radius
        For V and its rate; see `definiteness`.
    at, feedback
        As for `linearize`.
    """
    judge = _Judge(check_equilibrium(Point(model, at, feedback=feedback)), radius)
    V = judge.read(function, "The candidate")
    rate = judge.rate(*V)
    sign, trend, small = judge.sign(*V, bound), judge.sign(*rate, rate_bound), judge.decrescent(*V)
    basis, uniform = weakest(sign.basis, trend.basis), small.conclusion == "decrescent"
    facts, evidence = (
        f"V is {sign.conclusion} and its rate {trend.conclusion}",
        (sign, trend, V[1], rate[1]),
    )
    # The theorems hold for −V as well.
    for up, down in (("positive", "negative"), ("negative", "positive")):
        if sign.conclusion == f"{up} definite" and trend.keeps(down):
            if trend.conclusion == f"{down} definite" and uniform:
                basis = weakest(basis, small.basis)
                return Candidate("asymptotically stable", basis, _told(facts, basis), *evidence)
            return Candidate("stable", basis, _told(facts, basis), *evidence)
        takes_sign = sign.conclusion == "indefinite" or sign.conclusion.startswith(up)
        if trend.conclusion == f"{up} definite" and takes_sign and uniform:
            basis = weakest(basis, small.basis)
            return Candidate("unstable", basis, _told(facts, basis), *evidence)
    falls = trend.keeps("negative") and trend.everywhere
    if variables and falls and _definite_in(judge.exact, V[1], judge.point, variables):
        reason = "V is positive definite in them and never rises (Rumyantsev)."
        return Candidate(f"stable in {', '.join(variables)}", "proof", reason, *evidence)
    return Candidate(INCONCLUSIVE, basis, f"{facts}. {_FAILED}", *evidence)


def _told(facts: str, basis: str) -> str:
    return f"{facts}." if basis == "proof" else f"{facts}, as far as sampling shows."


def _definite_in(exact: Exact, V: Any, point: Point, variables: Sequence[str]) -> bool:
    """Prove V ≥ W for a W that is definite in the variables, however far the other states go."""
    states = point.equations.states
    chosen = [x for name in variables for x in exact.deviations[states[name].span]]
    others = [x for x in exact.deviations if x not in chosen]
    if V is None:
        return False
    own = V.subs(dict.fromkeys(others, 0)).subs(exact.time, exact.start)
    within = proved_sign(exact, own + sum(x**2 for x in others))
    rest = proved_sign(exact, sympy.expand(V - own / 10**6))
    definite = within is not None and within.conclusion == "positive definite"
    return definite and rest is not None and rest.keeps("positive") and rest.everywhere


def chetaev(
    model: Model,
    function: Value,
    at: Where = None,
    *,
    within: Sequence[Value] = (),
    feedback: Laws = None,
    radius: float = DEFAULT_RADIUS,
) -> Candidate:
    """Seek instability by Chetaev's theorem: V rises wherever it is positive, up to the point.

    Parameters
    ----------
    within
        Formulas that are positive in the part of the region V > 0 that is meant, such as
        ``[x, y]`` for V = xy. Each must be a factor of V, so that V is zero on the edge.
    """
    judge = _Judge(check_equilibrium(Point(model, at, feedback=feedback)), radius)
    V, exact = judge.read(function, "The candidate"), judge.exact
    rate, edges = judge.rate(*V), [judge.read(edge, "Each of within=") for edge in within]
    for _, edge in edges:
        if V[1] is None or edge in (None, 0) or not exact.analytic(sympy.cancel(V[1] / edge)):
            raise InputError(
                "Each formula of within= must be a factor of V that is zero at the point."
            )
    sign, trend, small = judge.sign(*V), judge.sign(*rate), judge.decrescent(*V)
    evidence = sign, trend, V[1], rate[1]
    if (
        sign.keeps("negative")
        or sign.conclusion == INCONCLUSIVE
        or small.conclusion != "decrescent"
    ):
        reason = f"V is {sign.conclusion} and {small.conclusion}. {_FAILED}"
        return Candidate(INCONCLUSIVE, weakest(sign.basis, small.basis), reason, *evidence)
    if rate[1] is not None and weakest(sign.basis, small.basis) == "proof":
        for multiple in [0, *_MULTIPLES]:
            rest = proved_sign(exact, sympy.expand(rate[1] - multiple * V[1]))
            if (
                rest is not None
                and rest.keeps("positive")
                and (multiple or rest.conclusion == "positive definite")
            ):
                reason = f"V takes positive values, and its rate is at least {multiple}·V."
                return Candidate("unstable", "proof", reason, *evidence)
    inside, rising = _rises_in_region(judge, V[0], rate[0], [edge for edge, _ in edges])
    if not rising:
        return Candidate(
            INCONCLUSIVE, "sampled", f"V does not rise throughout. {_FAILED}", *evidence
        )
    reason = f"V rises at all {inside} points tried in the region, within {radius:g} of the point."
    return Candidate("unstable", "sampled", reason, *evidence)


def _rises_in_region(judge: _Judge, V: SX, rate: SX, edges: Sequence[SX]) -> tuple[int, bool]:
    point, count = judge.point, 0
    evaluate, rays = Batched(point.symbols, rate, V, *edges), directions(point.states.numel())
    times = sample_times(point.row[0], len(rays))
    centre = np.hstack(evaluate(point.displaced(0 * rays, times)))[:, :, 0]
    for size in judge.radius * np.array(SPHERES):
        values = np.hstack(evaluate(point.displaced(size * rays, times)))[:, :, 0] - centre
        inside = (values[:, 1:] > 0).all(axis=1)
        count += int(inside.sum())
        if not inside.any():
            return count, False
        # A rise that fades with time can leave V bounded. The odd samples are the early ones.
        growth, early = values[inside, 0] / values[inside, 1], np.flatnonzero(inside) % 2 == 1
        usual = np.median(growth[early]) if point.varies_in_time(rate) and early.any() else 0.0
        if not (growth > _FADED * abs(usual)).all():
            return count, False
    return count, True


def first_integrals(
    model: Model, integrals: Sequence[Value], at: Where = None, *, feedback: Laws = None
) -> Candidate:
    """Seek a proof of stability from conserved quantities, by Chetaev's bundle, (2.100).

    Each is confirmed to be conserved. They are then combined, with their squares if need be, into
    a positive definite function. Success shows stability, never asymptotic stability.
    """
    judge = _Judge(check_equilibrium(Point(model, at, feedback=feedback)), DEFAULT_RADIUS)
    exact, given = judge.exact, [judge.read(x, "Each integral")[1] for x in integrals]
    if not given:
        raise InputError("Give one or more conserved quantities, as formulas of the states.")
    for number, integral in enumerate(given, start=1):
        rate = exact.rate_of(integral)
        if rate != 0 or integral.has(exact.time):
            fault = "is not shown to be conserved at an exact equilibrium, free of time"
            return Candidate(
                INCONCLUSIVE, "proof", f"integral {number} {fault}.", rate_formula=rate
            )
    slopes = sympy.Matrix(given).jacobian(exact.deviations).subs(exact.origin)
    curvatures = [sympy.hessian(x, exact.deviations).subs(exact.origin) for x in given]
    free = slopes.T.nullspace()  # the combinations with no linear part
    shares = itertools.product((1, -1, 0, 2, -2), repeat=len(free))
    for share in itertools.islice(filter(any, shares), _MOST_BUNDLES):
        multipliers = sympy.Matrix.hstack(*free) * sympy.Matrix(share)
        form = sum(map(sympy.Mul, multipliers, curvatures), sympy.zeros(slopes.cols))
        if signature(form + _WEIGHTS[-1] * slopes.T * slopes) == {1}:
            weight = next(x for x in _WEIGHTS if signature(form + x * slopes.T * slopes) == {1})
            bundle = sum(m * x + weight * x**2 for m, x in zip(multipliers, given, strict=True))
            reason = (
                f"the integrals times {list(multipliers)}, plus {weight} times their squares, are "
                "positive definite by Sylvester's test."
            )
            return Candidate("stable", "proof", reason, formula=bundle, rate_formula=sympy.S.Zero)
    return Candidate(INCONCLUSIVE, "proof", f"no bundle tried is definite. {_FAILED}")
