"""Refuses a path on which the model would do something that the problem left out."""

from collections.abc import Iterator, Sequence

import casadi
import numpy as np
from casadi import SX

from phugoid.math import FloatArray
from phugoid.model import STOP, Equations, Event
from phugoid.optimal.errors import NotConvergedError
from phugoid.optimal.problem.declaration import Problem
from phugoid.optimal.problem.formulas import column, largest, uses
from phugoid.optimal.problem.phases import ProblemPhase
from phugoid.optimal.solvers.answer import Answer
from phugoid.optimal.trajectories.path import Piece

# A value that passes an edge by less than this share of its range only rests on it.
_RESTING = 1e-4


def check_flyable(problem: Problem, answer: Answer) -> None:
    equations, links = problem.equations(), [phase.link.event for phase in problem.phases]
    for index, (phase, piece) in enumerate(zip(problem.phases, answer.path.pieces, strict=True)):
        events = [
            event
            for event in equations.events
            if event.phase in (None, phase.name)
            and not (event.once and any(event is x for x in links[: index + 1]))
        ]
        lasts = piece.duration > _RESTING * answer.path.duration
        ending = links[index + 1] if lasts and index + 1 < len(links) else None
        for fault in _event_faults(equations, piece, events, ending):
            raise NotConvergedError(f"The best path {fault}.", status="event", last=answer)
        for fault in _table_faults(equations, piece, _formulas_in(problem, phase)):
            raise NotConvergedError(f"The best path {fault}.", status="outside table", last=answer)


def _along(equations: Equations, piece: Piece, formula: SX) -> FloatArray:
    """Evaluate one of the model's own formulas at the start and at the nodes of a piece."""
    held = column([equations.modes.sx, equations.controls.sx])
    values = piece.stage.visible[equations.states.size :, 0][: held.numel(), 0]
    resolved = casadi.substitute(equations.closed(formula), held, values)
    return np.append(piece.first.scalar(resolved), piece.nodes.scalar(resolved))


def _event_faults(
    equations: Equations, piece: Piece, events: Sequence[Event], ending: Event | None
) -> Iterator[str]:
    """``ending`` is the event that is meant to end the piece."""
    times = np.append(piece.start, piece.nodes.time)
    for event in (x for x in events if x.reset or x.then or x is ending):
        guard = _along(equations, piece, event.guard.sx)
        sides = np.sign(guard) * (np.abs(guard) > _RESTING * largest(guard))
        armed = np.ones(len(times), dtype=bool)
        if event.when is not None:
            armed = _along(equations, piece, event.when.sx) != 0
        first_side = sides[np.abs(sides).argmax()]
        beyond = {"falling": -1.0, "rising": 1.0, "either": -first_side}[event.direction]
        crossed = armed & (sides * beyond > 0) & np.append(event.at_start, np.diff(sides) != 0)
        if crossed.any():
            remedy = "" if event.then == STOP else f", or add_phase(event={event.name!r}, ...)"
            yield (
                f"sets off the model's event {event.name!r} at t = {times[crossed.argmax()]:.6g}, "
                "which the problem leaves out. Require that the path stays on one side of its "
                f"guard{remedy}"
            )
        last_side = sides[::-1][np.abs(sides[::-1]).argmax()]
        if event is ending and (not armed[-1] or (last_side == beyond != 0)):
            yield (
                f"reaches the guard of event {event.name!r} from the wrong side, or while its "
                "when= does not hold, so the model would not change phase. Require what it needs"
            )


def _formulas_in(problem: Problem, phase: ProblemPhase) -> SX:
    """Return what is evaluated all through a phase."""
    equations = problem.equations()
    parts = [(x.integrand, x.phases) for x in problem.integrals]
    parts += [(row.formula, phases) for row, phases in problem.conditions]
    own = [formula for formula, phases in parts if phases is None or phase in phases]
    laws = [law.sx for law in phase.laws.values()]
    return column([equations.rates[phase.name], equations.outputs.sx, *laws, *own])


def _table_faults(equations: Equations, piece: Piece, formulas: SX) -> Iterator[str]:
    for lookup in reversed(equations.lookups.lookups):
        if not uses(formulas, lookup.coefficients):
            continue
        formulas = column([formulas, *(locator.argument for locator in lookup.locators)])
        for locator in (x for x in lookup.locators if "error" in x.axis.outside):
            values, axis = _along(equations, piece, locator.argument), locator.axis
            beyond = np.array([axis.points[0] - values.min(), values.max() - axis.points[-1]])
            if (beyond[np.equal(axis.outside, "error")] > _RESTING * axis.span).any():
                yield (
                    f"leaves table {lookup.table.name!r}, which covers {axis.points[0]:g} to "
                    f"{axis.points[-1]:g}. Require that it stays inside"
                )
