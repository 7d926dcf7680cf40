"""The canonical system, linearised about a path whose controls are free and regular."""

from functools import cached_property

import casadi
import numpy as np
from casadi import SX

from phugoid.engine import sweep
from phugoid.math import FloatArray
from phugoid.optimal.extremals.derived_model import Derived, accurately, coefficients, stored
from phugoid.optimal.problem.formulas import column, gradient
from phugoid.optimal.trajectories.path import Piece, within
from phugoid.optimal.trajectories.scales import Scales

MOST_STATES = 14
"""The linearised system has about four times the square of this, and the engine takes 1000."""

# H is taken as flat in the controls where its scaled curvature is below this.
_FLAT = 1e-9


def is_regular(piece: Piece, scales: Scales, index: int = 0) -> bool:
    """Say whether H curves upwards in all controls, all along a piece."""
    stage, sizes = piece.stage, scales.controls[index]
    bends = piece.nodes.jacobian(stage.switching, stage.controls) * np.outer(sizes, sizes)
    finite = np.isfinite(bends).all() and bends.size
    return bool(finite and np.linalg.eigvalsh(bends).min() > _FLAT * scales.hamiltonian)


class Linearised:
    """Changes of z = (states, costates) that follow from changes of z before and of the duration.

    The controls follow by Newton's step on H's gradient. Time is the share of the duration. Any
    piece with the mesh and degree of ``like`` can be the path linearised about.
    """

    def __init__(self, like: Piece, scales: Scales) -> None:
        self._like, stage, symbols = like, like.stage, like.stage.symbols
        self.sizes = np.concatenate([scales.states, scales.costates, [scales.time]])
        self._motion = column([symbols.states, symbols.costates])
        hamiltonian = stage.hamiltonian
        self._rates = column([stage.rates, -gradient(hamiltonian, symbols.states)])
        self._bend = casadi.jacobian(stage.switching, stage.controls)

    @cached_property
    def _model(self) -> Derived:
        like, stage, count = self._like, self._like.stage, len(self.sizes) - 1
        derived, time = Derived("linearised", stage.symbols), stage.symbols.time
        share = derived.model.time.sx
        start, duration = derived.parameter("times", [like.start, like.duration]).nonzeros()
        sizes = derived.parameter("sizes", self.sizes)
        about = stored(derived.model, "about", like.edges, like.rule.support, self._values(like)).sx
        derived.let(column([self._motion, stage.controls]), about)
        derived.let(time, start + share * duration)

        def slopes(formulas: SX) -> SX:
            by_time = casadi.jacobian(formulas, time)
            return casadi.horzcat(
                formulas, casadi.jacobian(formulas, self._motion), share * by_time
            )

        steering = casadi.jacobian(self._rates, stage.controls)
        terms = duration * (
            slopes(self._rates) - steering @ casadi.solve(self._bend, slopes(stage.switching))
        )
        terms[:, -1] += self._rates
        terms = casadi.diag(1 / sizes[:-1]) @ terms @ casadi.diag(column([1, sizes]))
        # A particular solution, a homogeneous one for each entry of z, and one for the duration.
        solutions = derived.state("solutions", np.zeros(count * (count + 2))).reshape((count, -1))
        rates = terms[:, 1:-1] @ solutions
        rates[:, 0] += terms[:, 0] - terms[:, 1:-1] @ (self._motion / sizes[:-1])
        rates[:, -1] += terms[:, -1]
        derived.finish(solutions=rates)
        return derived

    @staticmethod
    def _values(piece: Piece) -> FloatArray:
        points = piece.inside(piece.rule.support)
        return np.concatenate([points.states, points.costates, points.controls], axis=-1)

    def steps(self, piece: Piece) -> tuple[FloatArray, FloatArray]:
        """Return scaled z at each point of the support, and for each step between two a matrix.

        Its columns are the particular solution at the step's end, then the homogeneous ones.
        """
        values, count = self._values(piece), len(self.sizes) - 1
        shares = np.append(within(piece.edges, piece.rule.support)[:, :-1], 1.0)
        motion = np.vstack([*values[:, :-1, :count], values[-1, -1:, :count]]) / self.sizes[:-1]
        first = np.tile(np.eye(count + 2, count, -1), (len(shares) - 1, 1, 1))
        first[:, 0] = motion[:-1]
        options = accurately({"solutions": np.ones(first[0].size)})
        options["parameters"] = {
            "about": coefficients(piece.edges, piece.rule.support, values),
            "times": [piece.start, piece.duration],
        }
        options["max_steps"] = 2000
        samples = {
            "start": shares[:-1],
            "until": shares[1:],
            "solutions": first.reshape(len(first), -1),
        }
        runs = sweep(self._model.model, samples, until=1.0, workers=1, warn=False, **options)
        last = np.where(runs.failed[:, None], np.nan, runs.final["solutions"])
        return motion, last.reshape(first.shape).transpose(0, 2, 1)

    def control_step(self, piece: Piece, change: FloatArray, longer: float) -> FloatArray:
        """Return how the controls at the nodes follow a change of z and of the duration."""
        nodes, stage = piece.nodes, piece.stage
        slopes = nodes.jacobian(stage.switching, column([self._motion, stage.symbols.time]))
        later = longer * within(piece.edges, piece.rule.nodes)[..., None]
        pull = slopes @ np.concatenate([change, later], axis=-1)[..., None]
        step = np.linalg.solve(nodes.matrix(self._bend), nodes.matrix(stage.switching) + pull)
        return -np.asarray(step[..., 0], dtype=float)
