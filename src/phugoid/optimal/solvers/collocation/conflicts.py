"""Names the conditions that make a problem infeasible, by finding the path that misses least."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import casadi
import numpy as np
from casadi import SX

from phugoid.math import FloatArray
from phugoid.optimal.errors import InfeasibleError
from phugoid.optimal.problem.formulas import column
from phugoid.optimal.problem.statement import Row, Statement
from phugoid.optimal.trajectories.path import Path
from phugoid.optimal.trajectories.scales import Scales

LOCAL_SEARCH = " or, as the search is local, try quite another guess"

# A miss below this share of a row's size is the solver's own error.
_MISSED = 1e-6
# A row takes part in a conflict if its multiplier is above this share of the greatest.
_INVOLVED = 1e-3
_MOST_NAMED = 10
# Keeps what the misses do not determine, such as an idle control, from wandering.
_CALM = 1e-7


_Solve = Callable[[Path, Scales], Path | None]


def least_infeasible(guess: Path, scales: Scales, solve: _Solve) -> Path | None:
    """Return a feasible path, or None if the search fails.

    Path conditions are eased only if they cannot be kept, since beyond them the equations often
    make no sense.

    Raises
    ------
    InfeasibleError
        If the path that misses least still misses.
    """
    found = _nearest(guess, scales, solve, ease_path=False)
    if found or all(row.given for x in guess.statement.stages for row in x.conditions):
        return found
    return _nearest(guess, scales, solve, ease_path=True)


def _nearest(guess: Path, scales: Scales, solve: _Solve, *, ease_path: bool) -> Path | None:
    statement, count = guess.statement, len(guess.design)
    misses: list[tuple[str, float, SX]] = []
    ends, end_sizes = _elastic(statement.conditions, scales.boundary, misses)
    paths = [
        _elastic(x.conditions, sizes, misses) if ease_path else (list(x.conditions), sizes)
        for x, sizes in zip(statement.stages, scales.path, strict=True)
    ]
    if not misses:
        return None
    slacks = column(slack for _, _, slack in misses)
    old, ones = statement.symbols, np.ones(len(misses))
    labels = old.design_labels + [label for label, _, _ in misses]
    symbols = replace(
        old,
        design=column([old.design, slacks]),
        design_labels=labels,
        declared=(old.declared[0], np.append(guess.design, ones)),
    )
    stages = [
        replace(
            x,
            symbols=symbols,
            conditions=rows,
            running_cost=_CALM * casadi.sumsqr(x.controls / sizes) / scales.time,
        )
        for x, (rows, _), sizes in zip(statement.stages, paths, scales.controls, strict=True)
    ]
    floors = [Row("", -slack, False) for slack in slacks.nonzeros()]
    unknowns = column([symbols.design, statement.ends[count:, 0]])
    elastic = Statement(symbols, stages, unknowns, casadi.sum1(slacks), ends + floors)
    sizes = replace(
        scales,
        design=np.append(scales.design, ones),
        cost=1.0,
        path=tuple(sizes for _, sizes in paths),
        boundary=np.append(end_sizes, ones),
    )
    found = solve(guess.moved(elastic, np.append(guess.design, ones)), sizes)
    if found is None:
        return None
    nearest = found.moved(statement, found.design[:count])
    if (missed := found.design[count:]).max() < _MISSED:
        return nearest
    order = [k for k in np.argsort(-missed) if missed[k] >= _MISSED]
    conflicts = list(dict.fromkeys([*(misses[k][0] for k in order), *_involved(found, sizes)]))
    named = "; ".join(conflicts[:_MOST_NAMED]) + "; and more" * (len(conflicts) > _MOST_NAMED)
    worst = " and ".join(f"{misses[k][0]} by {missed[k] * misses[k][1]:.4g}" for k in order[:3])
    raise InfeasibleError(
        f"No path meets all conditions. These are in conflict: {named}. The nearest path misses "
        f"{worst}. Relax one of them{LOCAL_SEARCH}.",
        conflicts,
        last=nearest,
    )


def _elastic(
    rows: Sequence[Row], sizes: FloatArray, misses: list[tuple[str, float, SX]]
) -> tuple[list[Row], FloatArray]:
    """Let each demand be missed by a new variable times its size."""
    loosened: list[tuple[Row, float]] = []
    for row, size in zip(rows, sizes.tolist(), strict=True):
        if row.given:
            loosened.append((row, size))
            continue
        slack = SX.sym("miss")
        misses.append((row.label, size, slack))
        for sign in (1, -1)[: 1 + row.equality]:
            loosened.append((Row(row.label, sign * row.formula - size * slack, False), size))
    return [row for row, _ in loosened], np.array([size for _, size in loosened])


def _involved(path: Path, scales: Scales) -> list[str]:
    """List the rows whose easing would lessen the miss: demands first, the weightiest first."""
    weighed = list(
        zip(path.statement.conditions, path.end_multipliers * scales.boundary, strict=True)
    )
    for piece, sizes in zip(path.pieces, scales.path, strict=True):
        weighed += zip(
            piece.stage.conditions, piece.integral(np.abs(piece.multipliers)) * sizes, strict=True
        )
    # Time and states that carry over, and time that runs forward, are nobody's demands.
    plain = ("start", "entering phase")
    weighed = [
        (row, abs(weight))
        for row, weight in weighed
        if row.label
        and not (row.given and any(x in row.label for x in plain))
        and not (row.label.startswith("duration") and row.label.endswith(">= 0"))
    ]
    least = _INVOLVED * max((weight for _, weight in weighed), default=0.0)
    weighed.sort(key=lambda pair: (pair[0].given, pair[0].equality and pair[0].given, -pair[1]))
    return [row.label for row, weight in weighed if weight > least]
