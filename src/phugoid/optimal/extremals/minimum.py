"""The least value of the Hamiltonian over all admissible controls, found by scanning."""

from dataclasses import replace

import casadi
import numpy as np
from casadi import SX

from phugoid.math import FloatArray
from phugoid.optimal.problem.formulas import Mask, column, evaluate, pick
from phugoid.optimal.problem.statement import Points

_SAMPLES, _POLISH_SAMPLES, _POLISHES, _SHRINK = 48, 6, 8, 0.4
# A control without bounds is scanned this many times its size either way.
_REACH = 4.0
_PROJECTIONS = 8
# A trial may exceed a row by this share of its size, which is rounding.
_ADMISSIBLE = 1e-10


def least_hamiltonian(
    points: Points, sizes: FloatArray, rows: SX, row_sizes: FloatArray, binding: Mask
) -> tuple[FloatArray, FloatArray]:
    """Return the best controls found at each of a list of points, and H there.

    ``rows`` stands for the path rows; ``binding`` marks those that limit the controls at each
    point. H is infinite where no trial was admissible.
    """
    stage, random = points.stage, np.random.default_rng(0)
    low, high = stage.control_box
    count, spread = len(sizes), points[:, None]
    near = (
        np.maximum(low, points.controls - _REACH * sizes),
        np.minimum(high, points.controls + _REACH * sizes),
    )
    first, last = (
        np.where(np.isfinite(x), x, y)[:, None] for x, y in zip((low, high), near, strict=True)
    )
    # A Latin hypercube that holds the ends of every range, and corners, where linear controls lie.
    grid = np.tile(np.linspace(0.0, 1.0, _SAMPLES * count), (count, 1))
    shares = np.vstack(
        [random.permuted(grid, axis=1).T, random.integers(2, size=(4 * count, count))]
    )
    best, least = points.controls.copy(), np.full(len(points.controls), np.inf)
    trials, width = first + shares * (last - first), (last - first) / _SAMPLES ** (1 / count)
    # What does not depend on the controls, such as the air and the tables, is worked out once.
    symbols = stage.symbols
    others = column(
        [symbols.time, symbols.states, symbols.costates, symbols.design, symbols.constants]
    )
    formulas, parts, terms = casadi.extract_parametric(
        column([stage.hamiltonian, rows]), others, {"extract_trivial": True}
    )
    known = spread.vector(column(terms))
    for _ in range(_POLISHES + 1):
        tried = _admitted(replace(spread, controls=np.clip(trials, low, high)), sizes)
        values = evaluate([stage.controls, column(parts)], formulas, [tried.controls, known])[
            ..., 0
        ]
        excess = np.where(binding[:, None], stage.path.violation(values[..., 1:]) / row_sizes, 0.0)
        levels = np.where((excess <= _ADMISSIBLE).all(axis=-1), values[..., 0], np.inf)
        levels = np.nan_to_num(levels, nan=np.inf, posinf=np.inf)
        which = np.arange(len(best)), levels.argmin(axis=1)
        better = levels[which] < least
        best[better], least[better] = tried.controls[which][better], levels[which][better]
        trials = best[:, None] + width * random.uniform(-1, 1, (_POLISH_SAMPLES * count, count))
        width = width * _SHRINK
    return best, least


def _admitted(points: Points, sizes: FloatArray) -> Points:
    """Move trial controls onto the values on offer, and onto the mixed equalities."""
    stage, controls = points.stage, points.controls
    for control, values in stage.choices.items():
        controls[..., control] = values[np.abs(controls[..., [control]] - values).argmin(axis=-1)]
    equalities = pick(
        stage.path.sx, stage.path.equality & ~stage.on_states & (stage.path.variable < 0)
    )
    both = casadi.horzcat(equalities, casadi.jacobian(equalities, stage.controls))
    for _ in range(_PROJECTIONS if equalities.numel() else 0):
        found = np.nan_to_num(points.matrix(both), posinf=0.0, neginf=0.0)
        inverse = np.linalg.pinv(found[..., 1:] * sizes * stage.continuous)
        controls -= sizes * (inverse @ found[..., :1])[..., 0]
    return points
