"""The handbook's search for a first step."""

from typing import Unpack

import numpy as np

from phugoid.engine import DEFAULT_TOLERANCE, Options, Run, make_task, simulate
from phugoid.errors import InputError, NoAnswerError, SimulationError
from phugoid.math import FloatArray
from phugoid.model import Model

# Beyond this a step is lost in the round-off of the trial.
_MOST_HALVINGS = 50


def search_first_step(model: Model, *, trial: float, **options: Unpack[Options]) -> float:
    """Halve a trial step until it agrees with two half steps, and return a quarter of it.

    Parameters
    ----------
    model
        Any model.
    trial
        The step to try first, in s; negative if time is to run backwards.
    **options
        As for `simulate`, but without ``step``. The states must agree within ``rtol`` and ``atol``.

    Returns
    -------
    float
        A positive step in s, for the ``first_step`` of `simulate`.

    Raises
    ------
    NoAnswerError
        If no step agrees with its halves after 50 halvings.

    References
    ----------
    Gorbatenko, Makashov, Polushkin and Sheftel, *Calculation and Analysis of Aircraft Motion*
    (1971), section 4.1.2.

    Examples
    --------
    Here one Euler step h and two halves differ by h² / 16, which is below 0.001 from h = 1/8 on:

    >>> from phugoid import Model
    >>> model = Model("decay")
    >>> x = model.state("x", 1.0)
    >>> rate = model.parameter("rate", 0.5)
    >>> _ = model.phase("only", rates={x: -rate * x})
    >>> search_first_step(model, trial=1.0, method="euler", atol=1e-3)
    0.03125
    """
    if options.get("step") is not None or trial == 0:
        raise InputError("The search for a first step takes a trial= other than 0, and no step=.")
    start = options.get("start", 0.0)
    options["controller"] = None
    options["first_step"] = None
    options["step"] = abs(trial)
    rtol = options.get("rtol", DEFAULT_TOLERANCE)
    atol = make_task(model, start + trial, True, options).absolute_tolerances
    for signed_step in trial * 0.5 ** np.arange(_MOST_HALVINGS):
        step = abs(signed_step)
        whole = _try_run(model, start + signed_step, options | Options(step=step))
        halves = _try_run(model, start + signed_step, options | Options(step=step / 2))
        # An event or a table's edge splits the steps, which could then agree by being the same.
        if whole.failed or halves.failed or whole.steps != 1 or halves.steps != 2:
            continue
        if np.allclose(_final_states(whole), _final_states(halves), rtol=rtol, atol=atol):
            return float(step / 4)
    raise NoAnswerError(
        f"No step down to {signed_step:g} agrees with its two halves. {whole.message}"
    )


def _try_run(model: Model, until: float, options: Options) -> Run:
    """Return a run, whether it fails or not."""
    try:
        return simulate(model, until=until, **options)
    except SimulationError as error:
        failed: Run = error.best
        return failed


def _final_states(run: Run) -> FloatArray:
    return np.array([entry for name in run.states for entry in np.ravel(run.final[name])])
