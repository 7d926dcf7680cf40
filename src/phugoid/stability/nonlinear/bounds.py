"""How small "small" is: regions of attraction, and bounds under persistent disturbances."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import casadi
import numpy as np

from phugoid.errors import InputError, NoAnswerError, unknown_name
from phugoid.math import FloatArray, Value
from phugoid.model import Model
from phugoid.solve import Batched
from phugoid.stability.linear.matrices import Matrices
from phugoid.stability.linear.operating_point import Laws, Point, Where
from phugoid.stability.linear.response import worst_case_gains
from phugoid.stability.linear.roots import root_verdict
from phugoid.stability.nonlinear.equilibria import check_autonomous, check_equilibrium
from phugoid.stability.verdicts import INCONCLUSIVE, Verdict, finite, positive

# Proved bounds give up this share, which covers the rounding of the eigenvalues in them.
_SAFETY = 1e-9
# Along each ray, √V is tried at these values; then the first failure is narrowed by halving.
_REACHES = np.geomspace(1e-6, 1e6, 241)
_HALVINGS, _RAYS_POLISHED = 40, 4


def positive_definite(name: str, matrix: Value, size: int) -> FloatArray:
    given = finite(name, matrix)
    if given.shape != (size, size) or not np.allclose(given, given.T, rtol=1e-9, atol=0):
        raise InputError(f"{name} must be a symmetric matrix of {size} by {size}.")
    if np.linalg.eigvalsh(given)[0] <= 0:
        raise InputError(f"{name} must be positive definite.")
    return given


class _Quadratic:
    """V = xᵀPx for the linear part of a stable equilibrium, with AᵀP + PA = −Q."""

    def __init__(self, point: Point, Q: Value) -> None:
        from scipy.linalg import solve_continuous_lyapunov

        self.point = check_equilibrium(check_autonomous(point))
        slopes = Batched(point.symbols, casadi.jacobian(point.rates, point.states))
        self.A = A = slopes(point.rows)[0][0]
        if (verdict := root_verdict(A)).conclusion != "stable":
            raise NoAnswerError(f"This needs a stable first approximation, and it is {verdict}")
        Q = np.eye(len(A)) if Q is None else positive_definite("Q", Q, len(A))
        P = solve_continuous_lyapunov(A.T, -Q)
        self.P = P = (P + P.T) / 2
        self.least, self.most = np.linalg.eigvalsh(P)[[0, -1]].tolist()
        # Taken from the P in hand, so that an error in solving for it does no harm.
        self.decay = float(np.linalg.eigvalsh(-A.T @ P - P @ A)[0]) * (1 - _SAFETY)

    @property
    def caveat(self) -> str:
        return " The model's events are left out." * bool(self.point.equations.events)

    def remainder(self) -> FloatArray | None:
        """Bound the loss of decay, 2‖P‖·Σ c_k·r^(k−1), as a polynomial in r. None if unknown."""
        import sympy

        from phugoid.stability.nonlinear.symbolic import Exact

        exact = Exact(self.point)
        if exact.rates is None or not all(x.is_polynomial(*exact.deviations) for x in exact.rates):
            return None
        terms = [term for x in exact.rates for term in sympy.Poly(x, *exact.deviations).terms()]
        sums = np.bincount([sum(k) for k, _ in terms], [abs(float(x)) for _, x in terms], 2)
        return None if sums[0] else np.append(2 * self.most * sums[:1:-1], 0.0)


@dataclass(frozen=True, repr=False)
class Region(Verdict):
    """The ellipsoid xᵀPx < ``level`` of deviations from which the motion returns.

    Attributes
    ----------
    reach
        Its half-width along each state.
    """

    P: FloatArray
    level: float
    reach: dict[str, float]


def region_of_attraction(
    model: Model,
    at: Where = None,
    *,
    Q: Value = None,
    method: Literal["proof", "sampled"] | None = None,
    feedback: Laws = None,
) -> Region:
    """Find an ellipsoid of starts that return to a stable equilibrium.

    Parameters
    ----------
    Q
        Sets the shape, through AᵀP + PA = −Q. By default the identity.
    method
        ``"proof"`` needs polynomial rates, and is cautious. ``"sampled"`` follows rays to where V
        stops falling, and can come out too large. By default a proof, if there is one.
    """
    if method not in (None, "proof", "sampled"):
        raise unknown_name("method", method, ("proof", "sampled"))
    V = _Quadratic(Point(model, at, feedback=feedback), Q)
    loss = None if method == "sampled" else V.remainder()
    if loss is not None:
        # The loss rises with r, so it meets the decay at one positive radius or none.
        radii = [r.real for r in np.roots(np.polysub(loss, [V.decay])) if r.real > 0 and not r.imag]
        level = V.least * min(radii, default=np.inf) ** 2
        verdict = Verdict(
            "attracts", "proof", f"V falls wherever it is below {level:.6g}.{V.caveat}"
        )
    elif method == "proof":
        level, reason = 0.0, "a proof needs polynomial rates and an exact equilibrium."
        verdict = Verdict(INCONCLUSIVE, "proof", reason)
    else:
        level, count = _sampled_level(V)
        reason = f"V falls below {level:.6g} along {count} rays; between them it may not.{V.caveat}"
        verdict = Verdict("attracts" if level else INCONCLUSIVE, "sampled", reason)
    widths = np.sqrt(level * np.diag(np.linalg.inv(V.P))).tolist()
    reach = dict(zip(V.point.equations.states.labels, widths, strict=True))
    return Region(**vars(verdict), P=V.P, level=float(level), reach=reach)


def _sampled_level(V: _Quadratic) -> tuple[float, int]:
    from scipy.optimize import minimize

    from phugoid.stability.nonlinear.signs import directions

    point, to_ball = V.point, np.linalg.cholesky(V.P).T
    from_ball, centre = np.linalg.inv(to_ball), casadi.DM(point.row[point.columns])
    value = casadi.sumsqr(casadi.DM(to_ball) @ (point.states - centre))
    growth = point.rate_of(value) / value
    rises, slope = (
        Batched(point.symbols, x) for x in (growth, casadi.jacobian(growth, point.states))
    )

    def growth_at(places: FloatArray) -> FloatArray:
        return rises(point.displaced(places @ from_ball.T))[0].ravel()

    def edge(rays: FloatArray) -> FloatArray:
        inner = 0.0
        for outer in _REACHES:
            if not (growth_at(outer * rays) < 0).all():
                break
            inner = outer
        else:
            return np.full(len(rays), _REACHES[-1])
        low, high = np.full(len(rays), inner), np.full(len(rays), outer)
        for _ in range(_HALVINGS if inner else 0):
            falls = growth_at((middle := (low + high) / 2)[:, None] * rays) < 0
            low, high = np.where(falls, middle, low), np.where(falls, high, middle)
        return low

    rays = directions(len(V.P))
    reaches = edge(rays)
    least = reaches.min()
    for k in np.argsort(reaches)[: _RAYS_POLISHED if 0 < least < _REACHES[-1] else 0]:
        size = reaches[k]
        stalls: dict[str, Any] = {
            "type": "ineq",
            "fun": lambda w, size=size: growth_at(size * w[None]),
            "jac": lambda w, size=size: (
                size * slope(point.displaced(size * w[None] @ from_ball.T))[0][0] @ from_ball
            ),
        }
        found = minimize(lambda w: (w @ w, 2 * w), rays[k], jac=True, constraints=stalls, tol=1e-12)
        if np.isfinite(found.x).all() and found.x.any():
            least = min(least, edge(found.x[None] / np.linalg.norm(found.x))[0])
    return float(least**2), len(rays)


@dataclass(frozen=True, repr=False)
class DisturbanceBounds(Verdict):
    """How far bounded disturbances can drive a system from a stable equilibrium.

    Attributes
    ----------
    worst_case
        For each state, the most that the *linear* model reaches from rest. It is tight, and
        numerical.
    norm_bound
        A length that the deviation of the model itself never passes from rest, on the basis of the
        verdict. None if none was proved.
    P
        The matrix of the Lyapunov function behind it.
    """

    worst_case: dict[str, float]
    norm_bound: float | None
    P: FloatArray


def disturbance_bounds(
    model: Model,
    disturbances: Mapping[str, float],
    at: Where = None,
    *,
    Q: Value = None,
    feedback: Laws = None,
) -> DisturbanceBounds:
    """Bound the motion while controls or parameters vary in any way within limits.

    Parameters
    ----------
    disturbances
        By name, how far each may stray from its value at the point.
    Q
        As for `region_of_attraction`.
    """
    point = Point(model, at, feedback=feedback)
    V, labels = _Quadratic(point, Q), point.equations.states.labels
    spans = {name: range(point.inputs.size)[point.inputs[name].span] for name in disturbances}
    places = [k for span in spans.values() for k in span]
    if not places or min(places) < len(labels):
        raise InputError("Name the controls or parameters that are disturbed, as in {'gust': 0.1}.")
    sizes = [positive(name, disturbances[name]) for name, span in spans.items() for _ in span]
    inputs = point.inputs.sx[places, 0]
    entry = casadi.jacobian(point.rates, inputs)
    B = Batched(point.symbols, entry)(point.rows)[0][0] * sizes
    names = [point.inputs.labels[k] for k in places]
    gains = worst_case_gains(Matrices(V.A, B, np.eye(len(B)), 0 * B, labels, names, labels))
    worst = dict(zip(labels, gains.sum(axis=1).tolist(), strict=True))
    moving = casadi.vertcat(point.states, inputs)
    additive = not any(casadi.depends_on(x, moving) for x in casadi.symvar(entry))
    loss = V.remainder() if additive else None
    bound = None if loss is None else _norm_bound(V, B, loss)
    if bound is not None:
        reason = f"from rest the deviation stays within {bound:.6g}.{V.caveat}"
        return DisturbanceBounds("bounded", "proof", reason, worst, bound, V.P)
    why = (
        "these are too large for the estimate"
        if loss is not None
        else ("a bound needs polynomial rates to which the disturbances are added")
    )
    reason = f"small enough disturbances keep the motion near (Malkin), but {why}."
    return DisturbanceBounds(INCONCLUSIVE, "numerical", reason, worst, None, V.P)


def _norm_bound(V: _Quadratic, B: FloatArray, loss: FloatArray) -> float | None:
    """Return the least radius that holds the level set outside which V falls."""
    push = min(np.linalg.norm(V.P @ B, axis=0).sum(), np.linalg.norm(V.P @ B, 2) * len(B.T) ** 0.5)
    needed = 2 * push * np.sqrt(V.most / V.least)
    # radius · (decay − loss(radius)) must reach what is needed.
    radii = np.roots(np.polysub(np.polymul([1.0, 0.0], np.polysub([V.decay], loss)), [needed]))
    return min((float(r.real) for r in radii if r.real >= 0 and not r.imag), default=None)
