"""The least value of the Hamiltonian over all admissible controls, found by scanning."""

from dataclasses import replace

import casadi
import numpy as np
from casadi import SX

from phugoid.math import FloatArray
from phugoid.optimal.problem.formulas import Mask, column, evaluate, pick, with_jacobian
from phugoid.optimal.problem.statement import Box, StagePoints

# For each control, this many trials cover its range. Then come rounds of a few trials about the
# best so far, each round narrower than the last by a factor.
_SCAN_TRIALS = 48
_POLISH_TRIALS = 6
_POLISH_ROUNDS = 8
_SHRINK = 0.4
# A control without bounds is scanned this many times its size either way.
_REACH = 4.0
# Newton's steps that bring a trial onto the mixed equalities.
_PROJECTIONS = 8
# A trial may exceed a row by this fraction of its size, which is round-off.
_ADMISSIBLE = 1e-10


def least_hamiltonian(
    points: StagePoints, sizes: FloatArray, rows: SX, row_sizes: FloatArray, binding: Mask
) -> tuple[FloatArray, FloatArray]:
    """Return the best controls found at each of a list of points, and H there.

    ``sizes`` are those of the controls. ``rows`` stands for the path rows, and ``binding`` marks
    those that limit the controls at each point. H is infinite where no trial was admissible.
    """
    stage = points.stage
    symbols = stage.symbols
    count = len(sizes)
    random = np.random.default_rng(0)
    low, high = _scanned_range(points, sizes)
    trials = low + _scan_fractions(count, random) * (high - low)
    width = (high - low) / _SCAN_TRIALS ** (1 / count)

    # What does not depend on the controls, such as the air and the tables, is worked out once.
    others = [symbols.time, symbols.states, symbols.costates, symbols.design, symbols.constants]
    formulas, parts, terms = casadi.extract_parametric(
        column([stage.hamiltonian, rows]), column(others), {"extract_trivial": True}
    )
    inputs = [stage.controls, column(parts)]
    for_trials = points[:, None]
    known = for_trials.vector(column(terms))

    best = points.controls.copy()
    least = np.full(len(best), np.inf)
    for _ in range(_POLISH_ROUNDS + 1):
        tried = _admitted(replace(for_trials, controls=np.clip(trials, *stage.control_box)), sizes)
        values = evaluate(inputs, formulas, [tried, known])[..., 0]
        excess = np.where(binding[:, None], stage.rows.violation(values[..., 1:]) / row_sizes, 0.0)
        levels = np.where((excess <= _ADMISSIBLE).all(axis=-1), values[..., 0], np.inf)
        levels = np.nan_to_num(levels, nan=np.inf, posinf=np.inf)
        winners = np.arange(len(best)), levels.argmin(axis=1)
        better = levels[winners] < least
        best[better] = tried[winners][better]
        least[better] = levels[winners][better]
        trials = best[:, None] + width * random.uniform(-1, 1, (_POLISH_TRIALS * count, count))
        width = width * _SHRINK
    return best, least


def _scanned_range(points: StagePoints, sizes: FloatArray) -> Box:
    """Return the controls' bounds, or else a range about their values, with an axis for trials."""
    low, high = points.stage.control_box
    low = np.where(np.isfinite(low), low, np.maximum(low, points.controls - _REACH * sizes))
    high = np.where(np.isfinite(high), high, np.minimum(high, points.controls + _REACH * sizes))
    return Box(low[:, None], high[:, None])


def _scan_fractions(count: int, random: np.random.Generator) -> FloatArray:
    """Return a Latin hypercube with the ends of every range, and corners for linear controls."""
    grid = np.tile(np.linspace(0.0, 1.0, _SCAN_TRIALS * count), (count, 1))
    hypercube = random.permuted(grid, axis=1).T
    corners = random.integers(2, size=(4 * count, count))
    return np.vstack([hypercube, corners])


def _admitted(trials: StagePoints, sizes: FloatArray) -> FloatArray:
    """Move trial controls, in place, onto the values on offer and onto the mixed equalities."""
    stage = trials.stage
    controls = trials.controls
    for control, values in stage.choices.items():
        controls[..., control] = values[np.abs(controls[..., [control]] - values).argmin(axis=-1)]
    mixed = stage.rows.equality & ~stage.on_states & (stage.rows.variable < 0)
    if mixed.any():
        equalities = with_jacobian(pick(stage.rows.sx, mixed), stage.controls)
        for _ in range(_PROJECTIONS):
            found = np.nan_to_num(trials.matrix(equalities), posinf=0.0, neginf=0.0)
            inverse = np.linalg.pinv(found[..., 1:] * sizes * stage.continuous)
            controls -= sizes * (inverse @ found[..., :1])[..., 0]
    return controls
