"""From what a user gives as ``method=`` to the steppers that the driver runs."""

import functools
from dataclasses import replace

from phugoid.engine.methods.base import Method
from phugoid.engine.methods.classical import CLASSICAL
from phugoid.engine.methods.coefficients import DOP853, DOPRI5, RODAS5P
from phugoid.engine.methods.doubling import Doubled
from phugoid.engine.methods.instability import StabilityWatch
from phugoid.engine.methods.multistep import MethodWithMemory, Multistep, Starter
from phugoid.engine.methods.nystrom import Nystrom
from phugoid.engine.methods.rosenbrock import Rosenbrock
from phugoid.engine.methods.runge_kutta import Tableau
from phugoid.errors import InputError, unknown_name

METHODS: dict[str, Method] = {
    method.name: method for method in (DOPRI5, DOP853, RODAS5P, *CLASSICAL)
}

# Above this tolerance steps are too few for the eighth order to repay its stages.
_LOOSE_TOLERANCE = 3e-5
_DOUBLING = "+doubling"
_ITERATED = "+iterated"
_ADAMS_MOULTON = {f"am{order}" for order in range(1, 7)}


def find_method(method: str | Method) -> Method:
    """Return a method by its name: a key of `METHODS`, perhaps with +doubling or +iterated."""
    if isinstance(method, Method):
        return method
    if not isinstance(method, str):
        raise InputError(f"A method is a name such as 'rk4', or a Tableau, not {method!r:.60}.")
    name = method.removesuffix(_ITERATED if method.endswith(_ITERATED) else _DOUBLING)
    if name not in METHODS:
        if name in _ADAMS_MOULTON:
            raise InputError(f"{name!r} is only a corrector. Use it in a pair: 'abm{name[2]}'.")
        raise unknown_name("method", method, ["auto", *METHODS])
    plain = METHODS[name]
    if name == method:
        return plain
    if method.endswith(_ITERATED):
        if not isinstance(plain, Multistep):
            raise InputError(f"Only pairs such as 'abm4' take {_ITERATED!r}. Use {name!r} alone.")
        return replace(plain, name=method, iterated=True)
    if not isinstance(plain, Tableau | Nystrom):
        raise InputError(f"Only explicit one-step methods take {_DOUBLING!r}. Use {name!r} alone.")
    return Doubled(plain.bare(), name=method)


def choose_steppers(method: str | Method, *, rtol: float, fixed_step: bool) -> tuple[Method, ...]:
    """Return the one or two steppers that the driver needs.

    Two are either an explicit method and a stiff one, or a starter and the method that it serves.
    """
    if method == "auto" and not fixed_step:
        explicit = DOPRI5 if rtol > _LOOSE_TOLERANCE else DOP853
        return explicit, RODAS5P
    found = DOP853 if method == "auto" else find_method(method)
    if isinstance(found, Rosenbrock):  # it has an estimate, and is stable at any step
        return (found,)
    return _explicit_steppers(found, fixed_step)


@functools.lru_cache(maxsize=256)  # programs are kept by the identity of their methods
def _explicit_steppers(method: Method, fixed_step: bool) -> tuple[Method, ...]:
    if isinstance(method, MethodWithMemory) and not fixed_step:
        method = method.with_long_memory()
    steppers = [_with_needed_estimate(method, fixed_step)]
    if isinstance(method, MethodWithMemory) and method.earlier_steps:
        steppers.insert(0, Starter(_with_needed_estimate(method.starter, fixed_step), method))
    if fixed_step:
        return tuple(StabilityWatch(stepper) for stepper in steppers)
    return tuple(steppers)


def _with_needed_estimate(method: Method, fixed_step: bool) -> Method:
    """Drop the error estimate at a fixed step. Otherwise add one, if the method has none."""
    if fixed_step:
        return method.bare()
    if method.error_power:
        return method
    return Doubled(method.bare())
