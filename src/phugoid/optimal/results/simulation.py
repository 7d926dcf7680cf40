"""A solution as a model with control laws, ready for `simulate`, `sweep` and dispersion."""

from typing import Any

import casadi
from casadi import SX

from phugoid.errors import InputError
from phugoid.math import Expression, Value, where
from phugoid.model import Model
from phugoid.optimal.extremals.derived_model import programme
from phugoid.optimal.problem.declaration import Problem
from phugoid.optimal.solvers.answer import Answer
from phugoid.optimal.trajectories.path import Path


def flight(
    problem: Problem, answer: Answer, parameters: dict[str, Value], feedback: bool
) -> dict[str, Any]:
    path, model = answer.path, problem.model.copy()
    equations = problem.equations()
    if feedback and answer.law is None:
        raise InputError(
            f"The method {answer.method!r} gives a programme, not a feedback law. Dynamic "
            "programming and linear-quadratic synthesis give laws."
        )
    leg = model.mode("optimal.leg") if len(path.pieces) > 1 else 0
    first, count = equations.states.size + equations.modes.size, equations.controls.size
    laws: Value = None
    for index, piece in enumerate(path.pieces):
        stage = piece.stage
        if feedback:
            chosen = answer.law.formulas(model)
        else:
            chosen = programme(model, f"optimal.programme {index + 1}", piece)
        every = casadi.substitute(stage.visible[first : first + count, 0], stage.controls, chosen)
        controls = Expression(every, (count,))
        laws = where(leg >= index, controls, laws) if index else controls
        if index:
            _link(model, problem, path, index)
    starts = zip(equations.states.labels, path.pieces[0].states[0, 0].tolist(), strict=False)
    return {
        "model": model,
        "start": path.pieces[0].start,
        "until": path.pieces[-1].end,
        "phase": problem.phases[0].name,
        "parameters": parameters,
        "initial": problem.initial_values | {x: value for x, value in starts if x in problem.freed},
        "controls": {
            name: laws[equations.controls[name].span].reshape(equations.controls[name].shape)
            for name in equations.controls
        },
    }


def _link(model: Model, problem: Problem, path: Path, index: int) -> None:
    """Enter a phase at its event, or else on time. End values in a jump stay as planned."""
    phase, statement = problem.phases[index], path.statement
    count = len(path.design)
    ends, values = statement.ends[count:, 0], SX(casadi.DM(path.ends[count:]))
    reset: dict[str, Value] = {"optimal.leg": index}
    for name, jump in phase.link.jump.items():
        reset[name] = Expression(casadi.substitute(jump.sx, ends, values), jump.shape)
    due = model["optimal.leg"] == index - 1
    if cause := phase.link.event:
        model.replace_events(event for event in model.events if event is not cause)
        guard, direction = cause.guard, cause.direction
    else:
        moment = model.parameter(f"optimal.start of phase {index + 1}", path.pieces[index].start)
        guard, direction = model.time - moment, "rising"
    name = f"phase {index + 1}"
    model.event(
        name,
        guard,
        direction=direction,
        reset=reset,
        then=phase.name,
        when=due,
        once=True,
        at_start=not cause,
    )
