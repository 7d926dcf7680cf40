"""The classical approximations to an aircraft's modes (the handbook's Tables 2.5 to 2.9)."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from phugoid.display import fields_repr
from phugoid.errors import NoAnswerError
from phugoid.math import FloatArray, Value
from phugoid.stability.linear.matrices import Matrices, as_matrices
from phugoid.stability.linear.modes import LATERAL, LONGITUDINAL, Modes, Motion, modes
from phugoid.stability.linear.polynomials import characteristic_polynomial, transfer_polynomials
from phugoid.stability.verdicts import positive


@dataclass(frozen=True)
class Approximation:
    """An approximate root of a ``mode``.

    Attributes
    ----------
    method, polynomial
        What is assumed, and the characteristic polynomial that results.
    error, real_error
        The distance from the exact root as a share of it, and the same of the real parts. None
        where the exact mode is unnamed or at zero.
    """

    mode: str
    method: str
    polynomial: FloatArray
    root: complex
    error: float | None
    real_error: float | None

    __repr__ = fields_repr


def compared(mode: str, method: str, polynomial: Value, exact: Modes) -> list[Approximation]:
    """Set the least stable root of a polynomial beside the exact one, if it has a root."""
    if not polynomial[0]:
        return []
    root = complex(max(np.roots(polynomial), key=lambda s: (s.real, s.imag)))
    true = exact[mode].root if mode in exact else 0j
    error = abs(root - true) / abs(true) if true else None
    real_error = root.real / true.real - 1 if true.real else None
    return [
        Approximation(mode, method, np.divide(polynomial, polynomial[0]), root, error, real_error)
    ]


def from_quartic(quartic: FloatArray, motion: Motion, exact: Modes) -> list[Approximation]:
    """Approximate the slow mode by the last terms of the characteristic polynomial."""
    if motion == "longitudinal":
        return compared("phugoid", "last three terms of the quartic", quartic[-3:], exact)
    return compared("spiral", "last two terms of the quartic", quartic[-2:], exact)


def airframe(system: Any) -> Matrices:
    """Remove actuators and other lags from an aircraft's model, by taking them to be instant."""
    matrices, own = as_matrices(system), (*LONGITUDINAL, *LATERAL, "altitude", "psi")
    rates = zip(matrices.state_labels, np.diag(matrices.A), strict=True)
    return matrices.settled([name for name, rate in rates if name not in own and rate < 0])


def approximations(system: Any) -> list[Approximation]:
    """Return the classical estimates of an aircraft's modes, each with its error."""
    matrices, exact, found = airframe(system), modes(system), []

    def of(*states: str) -> FloatArray:
        return characteristic_polynomial(matrices.part(states, [], []))

    if set(LONGITUDINAL) <= set(matrices.state_labels):
        fast = characteristic_polynomial(short_period_matrices(matrices))
        found += compared("short_period", "constant speed, no gravity", fast, exact)
        cubic = of("alpha", "q", "theta")
        found += compared("short_period", "constant speed, gravity kept", cubic[:3], exact)
        if cubic[3]:
            found += compared("path", "slow root at constant speed", cubic[2:], exact)
        found += from_quartic(of(*LONGITUDINAL), "longitudinal", exact)
        if "altitude" in matrices.state_labels:
            held = modes(matrices.part(LONGITUDINAL, [], [])).get("phugoid")
            quadratic = np.poly(held.roots).real if held else [0.0]
            found += compared(
                "phugoid", "air and gravity the same at all heights", quadratic, exact
            )
    if set(LATERAL) <= set(matrices.state_labels):
        found += compared("dutch_roll", "yawing and sideslip only", of("beta", "r"), exact)
        found += compared("roll", "rolling only", of("p"), exact)
        found += from_quartic(of(*LATERAL), "lateral", exact)
    return found


def short_period_matrices(system: Any) -> Matrices:
    """Keep alpha and q, with the speed held and the pull of gravity along the path unchanged."""
    full = airframe(system).part(["alpha", "q", "theta"])
    outputs = [x for x in full.output_labels if x in ("alpha", "q", "gamma_rate", "load_factor")]
    full = full.part(outputs=outputs)
    level_path = np.array([[1.0, 0.0], [0.0, 1.0], [1.0, 0.0]])  # theta moves with alpha
    A, C = full.A[:2] @ level_path, full.C @ level_path
    return replace(full, A=A, B=full.B[:2], C=C, state_labels=["alpha", "q"])


@dataclass(frozen=True)
class ShortPeriod:
    """The short period as a link T²s² + 2ξTs + 1, with its gains for one radian of control.

    The gains are the plateau after the short period; over the phugoid the pitch rate dies away.

    Attributes
    ----------
    time_constant, damping
        T and ξ.
    rate_gain, alpha_gain
        K, of pitch rate and path rate alike, and Kα: negative for a tail, positive for a canard.
    path_time_constant
        T1 = Kα/K, by which the path lags the nose.
    """

    matrices: Matrices = field(repr=False)
    time_constant: float
    damping: float
    rate_gain: float
    alpha_gain: float
    path_time_constant: float | None

    @property
    def lags(self) -> tuple[float, float] | None:
        """The two time constants, if the motion does not oscillate."""
        if self.damping < 1:
            return None
        ratio = self.damping + math.sqrt(self.damping**2 - 1)
        return self.time_constant * ratio, self.time_constant / ratio

    @property
    def resonance(self) -> tuple[float, float] | None:
        """The frequency at which the link amplifies most, and by how much, (2.57)."""
        xi = self.damping
        if not 0 < xi < math.sqrt(0.5):
            return None
        return math.sqrt(1 - 2 * xi**2) / self.time_constant, 1 / (2 * xi * math.sqrt(1 - xi**2))

    def system(self) -> Any:
        """Return the two-state model as a `control.StateSpace`."""
        return self.matrices.system()

    def manoeuvre_limits(self, deflection: float) -> dict[str, float]:
        """Return each output's steady change at the largest deflection, (2.53) to (2.56)."""
        m = self.matrices
        gains = (m.D - m.C @ np.linalg.solve(m.A, m.B))[:, 0] * positive("deflection", deflection)
        return dict(zip(m.output_labels, np.abs(gains).tolist(), strict=True))

    __repr__ = fields_repr


def short_period(system: Any, *, input: str = "elevator") -> ShortPeriod:
    """Reduce an aircraft's linear model to its short period, (2.48).

    Raises
    ------
    NoAnswerError
        If the aircraft is not stable in manoeuvres, so that T and ξ do not exist.
    """
    matrices = short_period_matrices(as_matrices(system).part(inputs=[input]))
    _, friction, stiffness = characteristic_polynomial(matrices).tolist()
    if stiffness <= 0:
        raise NoAnswerError(
            "The angle of attack is neutral or diverges without oscillating, so the short period "
            "has no frequency and no steady gain."
        )
    rate, alpha = (
        float(transfer_polynomials(matrices, input, output)[0][-1]) / stiffness
        for output in ("q", "alpha")
    )
    T = 1 / math.sqrt(stiffness)
    return ShortPeriod(matrices, T, friction * T / 2, rate, alpha, alpha / rate if rate else None)


def isolated_roll(system: Any) -> Any:
    """Keep p and phi alone, (2.71), as a `control.StateSpace`: p answers as K/(Ts + 1)."""
    return airframe(system).part(["p", "phi"], None, ["p", "phi"]).system()
