"""Runge's rule for the global error of a fixed step."""

from typing import Unpack

import numpy as np

from phugoid.engine import Multistep, Options, choose, find_method, simulate
from phugoid.errors import InputError
from phugoid.math import FloatArray, Value
from phugoid.model import Model


def runge_error(
    model: Model, *, until: float, times: Value = None, **options: Unpack[Options]
) -> dict[str, FloatArray]:
    """Estimate the error of a run at a fixed ``step``, from a second run at half that step.

    The estimate is good once the error follows the method's order. It is not across a jump that
    the model does not declare, nor where rounding makes up the error.

    Parameters
    ----------
    times
        Where the error is wanted. By default at the end of the run, which may be an event.
    until, options
        As for `simulate`; ``step`` is needed.

    Returns
    -------
    dict
        Exact minus computed, for the run at ``step``: each state and output, and ``"time"``.
    """
    if (step := options.get("step")) is None:
        raise InputError("Runge's rule is for a fixed step. Give step=.")
    coarse = simulate(model, until=until, **options)
    options["step"] = step / 2
    fine = simulate(model, until=until, **options)
    name = options.get("method", "auto")
    method = choose(name, rtol=1.0, fixed_step=True)[0] if name == "auto" else find_method(name)
    order = method.order
    if isinstance(method, Multistep):  # its few first steps each leave their local error
        order = min(order, method.starter.order + 1)
    first, second = (run.final if times is None else run.at(times) for run in (coarse, fine))
    pairs = {"time": (first.time, second.time)} | {x: (first[x], second[x]) for x in first}
    return {x: np.subtract(b, a) / (1 - 0.5**order) for x, (a, b) in pairs.items()}
