"""Runge's rule for the global error of a fixed step."""

from typing import Unpack

import numpy as np

from phugoid.engine import Method, Multistep, Options, choose_steppers, find_method, simulate
from phugoid.errors import InputError
from phugoid.math import Numbers
from phugoid.model import Model, as_numbers
from phugoid.paths import PathDict


def runge_error(
    model: Model, *, until: float, times: Numbers | None = None, **options: Unpack[Options]
) -> PathDict:
    """Estimate the error of a run at a fixed ``step``, from a second run at half that step.

    The estimate is good once the error follows the method's order. It is not across a jump that
    the model does not declare, nor where round-off makes up the error.

    Parameters
    ----------
    model
        Any model.
    until
        The time at which the run ends, in s, unless an event stops it.
    times
        Where the error is wanted, in s. By default at the end of the run, which may be an event.
    **options
        As for `simulate`; ``step`` is needed.

    Returns
    -------
    dict
        Exact minus computed for the run at ``step``, in the units of the model: of each state,
        mode, control and output by name or symbol, and of the ``"time"``. With an array of
        ``times``, the first axis of each error runs over them.

    Raises
    ------
    SimulationError
        If either run fails.

    Examples
    --------
    Euler's method gives 0.99¹⁰⁰ here in place of 1 / e, which is 0.00185 too little:

    >>> from phugoid import Model
    >>> model = Model("decay")
    >>> x = model.state("x", 1.0)
    >>> rate = model.parameter("rate", 0.5)
    >>> _ = model.phase("only", rates={x: -rate * x})
    >>> print(runge_error(model, until=2.0, method="euler", step=0.02)[x].round(5))
    0.00185
    """
    step = options.get("step")
    if step is None:
        raise InputError("Runge's rule is for a fixed step. Give step=.")
    coarse_run = simulate(model, until=until, **options)
    options["step"] = step / 2
    fine_run = simulate(model, until=until, **options)
    if times is None:
        coarse = coarse_run.final
        fine = fine_run.final
    else:
        coarse = coarse_run.at(as_numbers("times", times))
        fine = fine_run.at(as_numbers("times", times))
    # The fraction of the error that halving the step removes.
    removed = 1 - 0.5 ** _global_order(options.get("method", "auto"))
    errors = PathDict(time=(np.asarray(fine.time) - np.asarray(coarse.time)) / removed)
    for name in coarse:
        errors[name] = np.subtract(fine[name], coarse[name]) / removed
    return errors


def _global_order(name: str | Method) -> int:
    method = (
        choose_steppers(name, rtol=1.0, fixed_step=True)[0] if name == "auto" else find_method(name)
    )
    if isinstance(method, Multistep):  # its few first steps each leave their local error
        return min(method.order, method.starter.order + 1)
    return method.order
