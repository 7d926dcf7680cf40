"""The search for a first step (Gorbatenko, Makashov, Polushkin and Sheftel, section 4.1.2)."""

from typing import Unpack

import numpy as np

from phugoid.engine import DEFAULT_TOLERANCE, Options, Run, make_task
from phugoid.errors import InputError, NoAnswerError
from phugoid.model import Model

# Beyond this a step is lost in the rounding of the trial.
_MOST_HALVINGS = 50


def search_first_step(model: Model, *, trial: float, **options: Unpack[Options]) -> float:
    """Halve a trial step until it agrees with two half steps, and return a quarter of it.

    Parameters
    ----------
    trial
        The step to try first; negative if time is to run backwards.
    options
        As for `simulate`. The states must agree within ``rtol`` and ``atol``.
    """
    if options.get("step") is not None or trial == 0:
        raise InputError("The search for a first step takes a trial= other than 0, and no step=.")
    start = options.get("start", 0.0)
    options["controller"] = options["first_step"] = None
    for size in trial * 0.5 ** np.arange(_MOST_HALVINGS):
        options["step"] = abs(size)
        whole = Run(task := make_task(model, start + size, True, options))
        options["step"] = abs(size) / 2
        halves = Run(make_task(model, start + size, True, options))
        # An event or a table's edge splits the steps, which could then agree by being the same.
        if whole.failed or halves.failed or (whole.steps, halves.steps) != (1, 2):
            continue
        coarse, fine = (
            np.hstack([[], *(np.ravel(run.final[x]) for x in run.states)])
            for run in (whole, halves)
        )
        atol, rtol = task.absolute_tolerances, options.get("rtol", DEFAULT_TOLERANCE)
        if np.allclose(coarse, fine, rtol=rtol, atol=atol):
            return float(abs(size) / 4)
    raise NoAnswerError(f"No step down to {size:g} agrees with its two halves. {whole.message}")
