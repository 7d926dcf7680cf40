"""Integration methods, as data."""

import functools
from dataclasses import replace

from phugoid.engine.methods.base import Method, Step, StepStart
from phugoid.engine.methods.classical import CLASSICAL
from phugoid.engine.methods.coefficients import DOP853, DOPRI5, RODAS5P
from phugoid.engine.methods.doubling import Doubled
from phugoid.engine.methods.instability import Guarded
from phugoid.engine.methods.multistep import Formula, Multistep, Remembering, Starter
from phugoid.engine.methods.nystrom import Nystrom
from phugoid.engine.methods.rosenbrock import Rosenbrock
from phugoid.engine.methods.runge_kutta import Tableau
from phugoid.errors import InputError, unknown_name

__all__ = [
    "METHODS",
    "Formula",
    "Method",
    "Multistep",
    "Rosenbrock",
    "Step",
    "StepStart",
    "Tableau",
    "choose",
    "find_method",
]

METHODS: dict[str, Method] = {
    method.name: method for method in (DOPRI5, DOP853, RODAS5P, *CLASSICAL)
}

# Above this tolerance steps are too few for the eighth order to repay its stages.
_LOOSE_TOLERANCE = 3e-5
_DOUBLING, _ITERATED = "+doubling", "+iterated"


def find_method(method: str | Method) -> Method:
    """Return a method by its name: a key of `METHODS`, perhaps with +doubling or +iterated."""
    if isinstance(method, Method):
        return method
    if not isinstance(method, str):
        raise InputError(f"A method is a name such as 'rk4', or a Tableau, not {method!r:.60}.")
    name = method.removesuffix(_ITERATED if method.endswith(_ITERATED) else _DOUBLING)
    if name not in METHODS:
        if name in {f"am{order}" for order in range(1, 7)}:
            raise InputError(f"{name!r} is only a corrector. Use it in a pair: 'abm{name[2]}'.")
        raise unknown_name("method", method, ["auto", *METHODS])
    if name == method:
        return METHODS[name]
    if method.endswith(_ITERATED):
        if not isinstance(pair := METHODS[name], Multistep):
            raise InputError(f"Only pairs such as 'abm4' take {_ITERATED!r}. Use {name!r} alone.")
        return replace(pair, name=method, iterated=True)
    if not isinstance(METHODS[name], Tableau | Nystrom):
        raise InputError(f"Only explicit one-step methods take {_DOUBLING!r}. Use {name!r} alone.")
    return Doubled(METHODS[name].bare(), name=method)


def choose(method: str | Method, *, rtol: float, fixed_step: bool) -> tuple[Method, ...]:
    """Return the one or two steppers that the driver needs.

    Two are either an explicit method and a stiff one, or a starter and the method that it serves.
    """
    if method == "auto" and not fixed_step:
        return (DOPRI5 if rtol > _LOOSE_TOLERANCE else DOP853, RODAS5P)
    found = DOP853 if method == "auto" else find_method(method)
    return (found,) if isinstance(found, Rosenbrock) else _steppers(found, fixed_step)


@functools.lru_cache(maxsize=256)  # programs are kept by the identity of their methods
def _steppers(method: Method, fixed_step: bool) -> tuple[Method, ...]:
    def fitted(method: Method) -> Method:
        if fixed_step:
            return method.bare()
        return method if method.error_power else Doubled(method.bare())

    if isinstance(method, Remembering) and not fixed_step:
        method = method.respacing()
    steppers = [fitted(method)]
    if isinstance(method, Remembering) and method.earlier_steps:
        steppers.insert(0, Starter(fitted(method.starter), method))
    return tuple(map(Guarded, steppers) if fixed_step else steppers)
