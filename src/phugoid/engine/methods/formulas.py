"""Linear multistep formulas, with the order and the error that follow from their coefficients."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from casadi import SX

from phugoid.engine.methods.base import combine

EXACT = 1e-10
"""Less than this counts as zero, so that coefficients typed to 12 digits still count as exact."""

# No stable formula comes near this. It only bounds the search.
_HIGHEST_ORDER = 20


@dataclass(frozen=True, kw_only=True)
class Formula:
    """``x[r+1] = sum(alpha[j] x[r-j]) + h (beta_new f[r+1] + sum(beta[j] f[r-j]))``.

    A linear multistep formula for states ``x`` with rates ``f``, at equal steps ``h``. Two of one
    order make a `Multistep` method.

    Parameters
    ----------
    alpha
        Weights of the states, newest first. The default is that of all Adams formulas.
    beta
        Weights of the rates, newest first.
    beta_new
        The dimensionless weight of the rate at the new point; 0 for an explicit formula.

    Examples
    --------
    The trapezoidal rule has the error constant -1/12:

    >>> trapezoid = Formula(beta_new=1 / 2, beta=[1 / 2])
    >>> trapezoid.order, round(12 * trapezoid.error_constant, 9)
    (2, -1.0)
    """

    alpha: Sequence[float] = (1.0,)
    beta: Sequence[float] = ()
    beta_new: float = 0.0

    def __post_init__(self) -> None:
        # Plain tuples, so that a formula is hashable and its repr is complete.
        for name in ("alpha", "beta"):
            object.__setattr__(self, name, tuple(map(float, getattr(self, name))))

    @property
    def order(self) -> int:
        """The highest degree up to which it follows every polynomial exactly."""
        for degree in range(_HIGHEST_ORDER + 1):
            if not abs(self._error_on_power(degree)) < EXACT:
                return degree - 1
        return _HIGHEST_ORDER

    @property
    def error_constant(self) -> float:
        """The local error, in units of ``h^(order+1)`` times that derivative of the state."""
        return self._error_on_power(self.order + 1)

    def _error_on_power(self, degree: int) -> float:
        """Return exact minus computed, for a unit step from 0 to 1 along ``t^degree / degree!``."""
        from_states = sum(weight * (-back) ** degree for back, weight in enumerate(self.alpha))
        # The rates are taken at t = 1, 0, -1 and so on.
        weights = (self.beta_new, *self.beta)
        power = max(degree - 1, 0)
        from_rates = degree * sum(weight * (1 - k) ** power for k, weight in enumerate(weights))
        return float(1 - from_states - from_rates) / math.factorial(degree)

    def __call__(self, size: SX, states: Sequence[SX], rates: Sequence[SX], new_rate: SX) -> SX:
        """Return the new state, from the earlier states and rates, newest first."""
        weights = (self.beta_new, *self.beta)
        return combine(self.alpha, states) + size * combine(weights, [new_rate, *rates])
