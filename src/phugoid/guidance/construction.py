"""The handbook's construction of a path with ruler and compass (figures 1.1, 1.5, 1.13, 1.27).

Points of the plane are complex numbers here: x + iy.
"""

import math

import numpy as np

from phugoid.engine import Snapshot
from phugoid.errors import InputError
from phugoid.guidance.encounter import Encounter
from phugoid.math import FloatArray
from phugoid.model import Group

# The sides are drawn one by one in Python, so this many take several seconds.
_MOST_STEPS = 100_000


def construction(encounter: Encounter, step: float) -> tuple[FloatArray, FloatArray]:
    """Return the corners of the pursuer's polygon, and the target at the same times.

    Each side is one step long, in the direction that the rule gives at its start. For a rule that
    sets the rate of the line of sight, it ends on the next such line. The polygon stops within a
    step of the target, and tends to the true path as the step shrinks.

    Parameters
    ----------
    encounter
        One that ends in a meeting.
    step
        The time that each side takes, in s.

    Returns
    -------
    corners, target_positions : numpy.ndarray
        ``[x, y]`` in m, with a row for each step.

    Raises
    ------
    InputError
        If the points do not meet, or would take more than 100 000 steps to.

    Examples
    --------
    >>> from phugoid.guidance import Encounter, Pursuer, Target, pure_pursuit
    >>> encounter = Encounter(pure_pursuit, Pursuer([0, 0], 150.0), Target([0, 3000], 100.0))
    >>> corners, target_positions = construction(encounter, step=2.0)
    >>> [round(x) for x in corners[1]], [round(x) for x in target_positions[1]]
    ([0, 300], [200, 3000])
    """
    approach = encounter.fly()
    end_time = approach.run.end_time
    if not approach.meeting or not end_time / _MOST_STEPS < step < math.inf:
        raise InputError(f"The construction needs a meeting, within {_MOST_STEPS} positive steps.")
    times = np.arange(0, end_time, step)
    true_path = approach.run.at(times)
    targets = true_path["target_position"] @ [1, 1j]

    model = encounter.model
    equations = model.equations()
    heading_and_speed = equations.function(model["heading"], model["speed"])
    parameters = equations.parameters.declared
    _, modes = equations.initial_values(parameters)
    rule_sets_sight_rate = "sight_rate" not in equations.states

    corners = [complex(*true_path["position"][0])]
    for index, time in enumerate(times[:-1]):
        corner = corners[-1]
        to_target = targets[index] - corner
        states = _states_at_corner(equations.states, true_path, index, to_target)
        heading, speed = map(float, heading_and_speed(time, states, [], parameters, modes))
        side = speed * step * np.exp(1j * heading)
        if rule_sets_sight_rate:
            next_sight = true_path["sight"][index + 1]
            side = _side_onto_line(abs(side), targets[index + 1] - corner, next_sight)
        if abs(to_target) <= abs(side):
            break
        corners.append(corner + side)
    polygon = np.array(corners)
    target_positions = true_path["target_position"][: len(polygon)]
    return np.column_stack([polygon.real, polygon.imag]), target_positions


def _states_at_corner(
    states: Group, true_path: Snapshot, index: int, to_target: complex
) -> FloatArray:
    """Return the true states at a step, with the line of sight drawn from the corner instead."""
    true = {name: true_path[name][index] for name in states}
    sight = true["sight"] + np.angle(to_target * np.exp(-1j * true["sight"]))
    values = states.pack(true | {"range": abs(to_target), "sight": sight})
    if "lead" in states:  # keep the true heading, since the line of sight alone does not give it
        values[states["lead"].start] += true["sight"] - sight
    return values


def _side_onto_line(length: float, to_point: complex, direction: float) -> complex:
    """Return the side of a given length that ends on the line through a point, in a direction."""
    line = np.exp(1j * direction)
    across = (to_point / line).imag
    along = math.sqrt(max(length**2 - across**2, 0))
    return complex(line * (along + 1j * across))
