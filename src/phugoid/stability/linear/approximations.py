"""The classical approximations to an aircraft's modes (the handbook's Tables 2.5 to 2.9)."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from phugoid.display import fields_repr
from phugoid.errors import NoAnswerError
from phugoid.math import FloatArray, Name
from phugoid.paths import PathAccess
from phugoid.stability.arguments import positive
from phugoid.stability.linear.handbook import isolated_yaw, longitudinal_matrices
from phugoid.stability.linear.matrices import Matrices, as_matrices
from phugoid.stability.linear.mode import LATERAL, LONGITUDINAL, MotionKind
from phugoid.stability.linear.modes import Modes, modes
from phugoid.stability.linear.polynomials import characteristic_polynomial, transfer_polynomials

_AIRFRAME_STATES = (*LONGITUDINAL, *LATERAL, "altitude", "psi")
_SHORT_PERIOD_OUTPUTS = ("alpha", "q", "gamma_rate", "load_factor")


@dataclass(frozen=True)
class Approximation(PathAccess):
    """An approximate root of a ``mode``.

    Attributes
    ----------
    mode
        Its name, such as ``"phugoid"``.
    method
        What is assumed.
    polynomial
        The characteristic polynomial that results, with a leading coefficient of 1.
    root
        The least stable root of that, in 1/s.
    error, real_error
        The distance from the exact root as a fraction of it, and the same of the real parts. None
        where the exact mode is unnamed or at zero.
    """

    mode: str
    method: str
    polynomial: FloatArray
    root: complex
    error: float | None
    real_error: float | None

    __repr__ = fields_repr


class _Simplification(NamedTuple):
    """The first fields of an `Approximation`, before it is set beside the exact mode."""

    mode: str
    method: str
    polynomial: FloatArray


def _compared(simplifications: Iterable[_Simplification], exact: Modes) -> list[Approximation]:
    """Set the least stable root of each polynomial beside the exact one, if it has a root."""
    found = []
    for mode, method, polynomial in simplifications:
        if not polynomial[0]:
            continue
        root = complex(max(np.roots(polynomial), key=lambda s: (s.real, s.imag)))
        true = exact[mode].root if mode in exact else 0j
        error = abs(root - true) / abs(true) if true else None
        real_error = root.real / true.real - 1 if true.real else None
        monic = polynomial / polynomial[0]
        found.append(Approximation(mode, method, monic, root, error, real_error))
    return found


def approximations(system: Any) -> list[Approximation]:
    """Return the classical estimates of an aircraft's modes, each with its error.

    Parameters
    ----------
    system
        `Matrices` of one condition or a python-control system, with the states airspeed, alpha, q
        and theta, or beta, p, r and phi, or all of them. Actuators are taken to act at once.

    Returns
    -------
    list of Approximation
        Those of the longitudinal motion first. A mode may have several.

    Examples
    --------
    >>> from phugoid.stability import lateral_matrices
    >>> system = lateral_matrices({"b11": -3.0, "b22": -0.4, "b24": -4.0})
    >>> roll = approximations(system)[1]
    >>> roll.mode, roll.method, roll.root
    ('roll', 'rolling only', (-3+0j))
    """
    matrices = _airframe(system)
    exact = modes(system)
    found = []
    if set(LONGITUDINAL) <= set(matrices.state_labels):
        found += _compared(_longitudinal_simplifications(matrices), exact)
    if set(LATERAL) <= set(matrices.state_labels):
        found += _compared(_lateral_simplifications(matrices), exact)
    return found


def quartic_approximations(
    quartic: FloatArray, motion: MotionKind, exact: Modes
) -> list[Approximation]:
    """Approximate the slow mode where only the characteristic polynomial is known."""
    return _compared([_from_quartic(quartic, motion)], exact)


def yaw_approximations(coefficients: Mapping[str, float], exact: Modes) -> list[Approximation]:
    """Approximate the Dutch roll by the isolated yawing of the handbook's lateral coefficients."""
    yawing = _short_period_matrices(longitudinal_matrices(isolated_yaw(coefficients)))
    quadratic = characteristic_polynomial(yawing)
    return _compared([_Simplification("dutch_roll", "isolated yaw", quadratic)], exact)


def _longitudinal_simplifications(matrices: Matrices) -> Iterator[_Simplification]:
    quadratic = characteristic_polynomial(_short_period_matrices(matrices))
    yield _Simplification("short_period", "constant speed, no gravity", quadratic)
    cubic = characteristic_polynomial(matrices.part(["alpha", "q", "theta"]))
    yield _Simplification("short_period", "constant speed, gravity kept", cubic[:3])
    if cubic[3]:
        yield _Simplification("path", "slow root at constant speed", cubic[2:])
    at_one_height = matrices.part(LONGITUDINAL)
    yield _from_quartic(characteristic_polynomial(at_one_height), "longitudinal")
    if "altitude" in matrices.state_labels and (phugoid := modes(at_one_height).get("phugoid")):
        quadratic = np.asarray(np.poly(phugoid.roots).real)
        yield _Simplification("phugoid", "air and gravity the same at all heights", quadratic)


def _lateral_simplifications(matrices: Matrices) -> Iterator[_Simplification]:
    quadratic = characteristic_polynomial(matrices.part(["beta", "r"]))
    yield _Simplification("dutch_roll", "yawing and sideslip only", quadratic)
    yield _Simplification("roll", "rolling only", characteristic_polynomial(matrices.part(["p"])))
    yield _from_quartic(characteristic_polynomial(matrices.part(LATERAL)), "lateral")


def _from_quartic(quartic: FloatArray, motion: MotionKind) -> _Simplification:
    if motion == "longitudinal":
        return _Simplification("phugoid", "last three terms of the quartic", quartic[-3:])
    return _Simplification("spiral", "last two terms of the quartic", quartic[-2:])


def _airframe(system: Any) -> Matrices:
    """Remove actuators and other lags from an aircraft's model, by taking them to be instant."""
    matrices = as_matrices(system)
    diagonal = zip(matrices.state_labels, np.diag(matrices.A), strict=True)
    lags = [name for name, rate in diagonal if name not in _AIRFRAME_STATES and rate < 0]
    return matrices.settled(lags)


def _short_period_matrices(system: Any) -> Matrices:
    """Keep alpha and q, with the speed held and the pull of gravity along the path unchanged."""
    pitching = _airframe(system).part(["alpha", "q", "theta"])
    outputs = [name for name in pitching.output_labels if name in _SHORT_PERIOD_OUTPUTS]
    pitching = pitching.part(outputs=outputs)
    level_path = np.array([[1.0, 0.0], [0.0, 1.0], [1.0, 0.0]])  # theta moves with alpha
    return replace(
        pitching,
        A=pitching.A[:2] @ level_path,
        B=pitching.B[:2],
        C=pitching.C @ level_path,
        state_labels=["alpha", "q"],
    )


@dataclass(frozen=True)
class ShortPeriod(PathAccess):
    """The short period as a link T²s² + 2ξTs + 1, with its gains for one radian of control.

    The gains are the plateau after the short period; over the phugoid the pitch rate dies away.

    Attributes
    ----------
    matrices
        The model in the states alpha and q.
    time_constant
        T, in s.
    damping
        The damping ratio ξ.
    rate_gain
        K, of pitch rate and path rate alike, in 1/s. Negative for a tail, positive for a canard.
    alpha_gain
        Kα, dimensionless, with the same sign.
    path_time_constant
        T1 = Kα/K, by which the path lags the nose, in s. None if K is zero.
    """

    matrices: Matrices = field(repr=False)
    time_constant: float
    damping: float
    rate_gain: float
    alpha_gain: float
    path_time_constant: float | None

    @property
    def lags(self) -> tuple[float, float] | None:
        """The two time constants in s, if the motion does not oscillate."""
        if self.damping < 1:
            return None
        ratio = self.damping + math.sqrt(self.damping**2 - 1)
        return self.time_constant * ratio, self.time_constant / ratio

    @property
    def resonance(self) -> tuple[float, float] | None:
        """The frequency in rad/s at which the link amplifies most, and by what factor, (2.57)."""
        xi = self.damping
        if not 0 < xi < math.sqrt(0.5):
            return None
        return math.sqrt(1 - 2 * xi**2) / self.time_constant, 1 / (2 * xi * math.sqrt(1 - xi**2))

    def system(self) -> Any:
        """Convert the two-state model for python-control.

        Returns
        -------
        control.StateSpace
            With the states alpha and q, and one input.
        """
        return self.matrices.system()

    def manoeuvre_limits(self, deflection: float) -> dict[str, float]:
        """Return each output's steady change at the largest deflection, (2.53) to (2.56).

        Parameters
        ----------
        deflection
            Of the control, in rad.

        Returns
        -------
        dict
            By output, without its sign: alpha in rad, q and gamma_rate in rad/s, load_factor in g.
        """
        link = self.matrices
        steady_gains = (link.D - link.C @ np.linalg.solve(link.A, link.B))[:, 0]
        changes = steady_gains * positive("deflection", deflection)
        return dict(zip(link.output_labels, np.abs(changes).tolist(), strict=True))

    __repr__ = fields_repr


def short_period(system: Any, *, input: Name = "elevator") -> ShortPeriod:
    """Reduce an aircraft's linear model to its short period, (2.48).

    Parameters
    ----------
    system
        `Matrices` of one condition or a python-control system, with the states alpha, q and theta.
        Actuators are taken to act at once.
    input
        The name or symbol of the pitch control.

    Returns
    -------
    ShortPeriod
        T, ξ and the gains.

    Raises
    ------
    NoAnswerError
        If the aircraft is not stable in manoeuvres, so that T and ξ do not exist.

    Examples
    --------
    >>> from phugoid.stability import longitudinal_matrices
    >>> link = short_period(longitudinal_matrices({"a22": -1, "a24": -3, "a25": -2, "a34": 1}))
    >>> link.time_constant, link.damping, link.alpha_gain
    (0.5, 0.5, -0.5)
    """
    matrices = _short_period_matrices(as_matrices(system).part(inputs=[input]))
    _, friction, stiffness = characteristic_polynomial(matrices).tolist()
    if stiffness <= 0:
        raise NoAnswerError(
            "The angle of attack is neutral or diverges without oscillating, so the short period "
            "has no frequency and no steady gain."
        )

    def steady_gain(output: str) -> float:
        numerator, _ = transfer_polynomials(matrices, input, output)
        return float(numerator[-1] / stiffness)

    rate_gain = steady_gain("q")
    alpha_gain = steady_gain("alpha")
    time_constant = 1 / math.sqrt(stiffness)
    return ShortPeriod(
        matrices=matrices,
        time_constant=time_constant,
        damping=friction * time_constant / 2,
        rate_gain=rate_gain,
        alpha_gain=alpha_gain,
        path_time_constant=alpha_gain / rate_gain if rate_gain else None,
    )


def isolated_roll(system: Any) -> Any:
    """Keep p and phi alone, (2.71), as a `control.StateSpace`: p answers as K/(Ts + 1).

    Parameters
    ----------
    system
        `Matrices` of one condition or a python-control system, with the states p and phi.
        Actuators are taken to act at once.

    Returns
    -------
    control.StateSpace
        With p and phi as its states and outputs, and the same inputs.
    """
    return _airframe(system).part(states=["p", "phi"], outputs=["p", "phi"]).system()
