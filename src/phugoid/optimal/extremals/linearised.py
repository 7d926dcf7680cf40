"""The canonical system, linearised about a path whose controls are free and regular."""

from functools import cached_property
from typing import NamedTuple

import casadi
import numpy as np
from casadi import SX

from phugoid.engine import sweep
from phugoid.math import FloatArray
from phugoid.model import Model
from phugoid.optimal.extremals.derived_model import (
    DerivedModel,
    accurate_options,
    declare_history,
    polynomial_rows,
)
from phugoid.optimal.problem.formulas import column, gradient
from phugoid.optimal.trajectories.path import Piece, within
from phugoid.optimal.trajectories.scales import Scales

MOST_STATES = 14
"""The linearised system has about four times the square of this, and the engine takes 1000."""

# H is taken as flat in the controls where its scaled curvature is below this.
_FLAT = 1e-9
# From one point of the support to the next; equations that need more are too stiff to be of use.
_MOST_STEPS = 2000


def is_regular(piece: Piece, scales: Scales, index: int = 0) -> bool:
    """Say whether H curves upwards in all controls, all along a piece."""
    stage = piece.stage
    sizes = scales.controls[index]
    hessians = piece.nodes.jacobian(stage.switching, stage.controls) * np.outer(sizes, sizes)
    if not (hessians.size and np.isfinite(hessians).all()):
        return False
    return bool(np.linalg.eigvalsh(hessians).min() > _FLAT * scales.hamiltonian)


class LinearisedSteps(NamedTuple):
    """Solutions of the linearised system from each point of the support to the next, scaled."""

    motion: FloatArray  # z at each point
    particular: FloatArray  # z at the end of each step, from the path's z at its start
    transition: FloatArray  # the derivative of that by z at the step's start
    by_duration: FloatArray  # the derivative of that by the duration

    @property
    def finite(self) -> bool:
        solutions = (self.particular, self.transition, self.by_duration)
        return all(np.isfinite(each).all() for each in solutions)


class LinearisedSystem:
    """Changes of z = (states, costates) that follow from changes of z before and of the duration.

    The controls follow by Newton's step on H's gradient. Time is the fraction of the duration. Any
    piece with the mesh and degree of ``like`` can be the path linearised about.
    """

    def __init__(self, like: Piece, scales: Scales) -> None:
        stage = like.stage
        symbols = stage.symbols
        self.sizes = np.concatenate([scales.states, scales.costates])
        self._like = like
        self._time_size = scales.time
        self._motion = column([symbols.states, symbols.costates])
        self._rates = column([stage.rates, -gradient(stage.hamiltonian, symbols.states)])
        self._hessian = casadi.jacobian(stage.switching, stage.controls)

    @cached_property
    def _model(self) -> Model:
        like = self._like
        stage = like.stage
        time = stage.symbols.time
        count = len(self.sizes)
        derived = DerivedModel("linearised", stage.symbols)
        fraction = derived.time
        start, duration = derived.parameter("times", [like.start, like.duration]).nonzeros()
        sizes = derived.parameter("sizes", np.append(self.sizes, self._time_size))
        values = _support_values(like)
        about = declare_history(derived.model, "about", like.edges, like.rule.support, values)
        derived.let(column([self._motion, stage.controls]), about.sx)
        derived.let(time, start + fraction * duration)

        def expansion(formulas: SX) -> SX:
            """Return formulas beside their derivatives by z and by the duration."""
            by_time = casadi.jacobian(formulas, time)
            by_motion = casadi.jacobian(formulas, self._motion)
            return casadi.horzcat(formulas, by_motion, fraction * by_time)

        by_controls = casadi.jacobian(self._rates, stage.controls)
        steering = by_controls @ casadi.solve(self._hessian, expansion(stage.switching))
        terms = duration * (expansion(self._rates) - steering)
        terms[:, -1] += self._rates
        terms = casadi.diag(1 / sizes[:-1]) @ terms @ casadi.diag(column([1, sizes]))
        # A particular solution, a homogeneous one for each entry of z, and one for the duration.
        solutions = derived.state("solutions", np.zeros(count * (count + 2))).reshape((count, -1))
        rates = terms[:, 1:-1] @ solutions
        rates[:, 0] += terms[:, 0] - terms[:, 1:-1] @ (self._motion / sizes[:-1])
        rates[:, -1] += terms[:, -1]
        return derived.finish(solutions=rates)

    def steps(self, piece: Piece) -> LinearisedSteps:
        """Integrate about a piece. A step that fails gives NaN."""
        values = _support_values(piece)
        count = len(self.sizes)
        fractions = np.append(within(piece.edges, piece.rule.support)[:, :-1], 1.0)
        motion = np.vstack([*values[:, :-1, :count], values[-1, -1:, :count]]) / self.sizes
        first = np.tile(np.eye(count + 2, count, -1), (len(fractions) - 1, 1, 1))
        first[:, 0] = motion[:-1]
        options = accurate_options({"solutions": np.ones(first[0].size)})
        options["parameters"] = {
            "about": polynomial_rows(piece.edges, piece.rule.support, values),
            "times": [piece.start, piece.duration],
        }
        options["max_steps"] = _MOST_STEPS
        samples = {
            "start": fractions[:-1],
            "until": fractions[1:],
            "solutions": first.reshape(len(first), -1),
        }
        runs = sweep(self._model, samples, until=1.0, workers=1, warn=False, **options)
        last = np.where(runs.failed[:, None], np.nan, runs.final["solutions"])
        last = last.reshape(first.shape).transpose(0, 2, 1)
        return LinearisedSteps(motion, last[..., 0], last[..., 1:-1], last[..., -1])

    def control_step(self, piece: Piece, change: FloatArray, longer: float) -> FloatArray:
        """Return how the controls at the nodes follow a change of z and of the duration."""
        nodes = piece.nodes
        stage = piece.stage
        slopes = nodes.jacobian(stage.switching, column([self._motion, stage.symbols.time]))
        later = longer * piece.node_fractions[..., None]
        drift = slopes @ np.concatenate([change, later], axis=-1)[..., None]
        step = np.linalg.solve(nodes.matrix(self._hessian), nodes.matrix(stage.switching) + drift)
        return -np.asarray(step[..., 0], dtype=float)


def _support_values(piece: Piece) -> FloatArray:
    points = piece.inside(piece.rule.support)
    return np.concatenate([points.states, points.costates, points.controls], axis=-1)
