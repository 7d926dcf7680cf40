"""`Collocation`: solve, find the arcs of linear controls, refine the mesh, and solve again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

import numpy as np

from phugoid.optimal.errors import NotConvergedError
from phugoid.optimal.problem.formulas import column, largest, pick
from phugoid.optimal.solvers.answer import Answer, Iteration, Task, check_options
from phugoid.optimal.solvers.collocation.accuracy import Accuracy, accuracy_of
from phugoid.optimal.solvers.collocation.conflicts import least_infeasible
from phugoid.optimal.solvers.collocation.mesh import Mesh
from phugoid.optimal.solvers.collocation.nlp import STALLED, Outcome
from phugoid.optimal.solvers.collocation.switching import (
    holds_wrongly,
    mesh_of_arcs,
    without_vanished_arcs,
)
from phugoid.optimal.solvers.collocation.transcription import Elements, Transcription
from phugoid.optimal.trajectories.path import Path, Piece, within
from phugoid.optimal.trajectories.scales import Scales, guessed_scales, settled_scales

MAX_INTERVALS = 20_000
# Steps need a finer first mesh than polynomials do, to show short arcs.
_STEPS_FACTOR = 3
# How often the order of arcs is sought, each time with twice the steps, before steps are kept.
_SEARCHES = 3
# Costates this many times the size that J gives them are bounded only by IPOPT's tolerance.
_ABNORMAL = 3e4
# A path shorter than this share of the guess starts at its goal, and any costates will do.
_INSTANT = 1e-6
# A cost that moves this many times its size at the guess has no floor.
_RUNAWAY = 1e6
_NUDGE = 0.05
# Refinement is given up if, with this many times the first intervals, the error does not fall.
_MANY = 60
# A programme takes up to about this many steps of IPOPT. Of further ones, a search may take as
# much work as the second number of steps on the first mesh; with half as much to find a conflict.
_USUAL_STEPS, _SPARE_STEPS = 25, 2000
# How often a stalled programme is tried again on a shifted mesh.
_SHIFTS = 3
# H may step by the first share of its size at a corner. Straying by the second, it is no extremal.
_CORNER_STEP, _ASTRAY = 1e-3, 0.02

_IPOPT = {
    "print_level": 0, "sb": "yes", "tol": 1e-9, "acceptable_tol": 1e-7, "acceptable_iter": 8,
    "acceptable_constr_viol_tol": 1e-8, "max_iter": 500, "bound_relax_factor": 0.0,
    "mu_strategy": "adaptive", "nlp_scaling_method": "none", "mumps_pivot_order": 6,
    "mumps_permuting_scaling": 0, "mumps_scaling": 0, "min_refinement_steps": 0,
    "diverging_iterates_tol": 1e12,
}  # fmt: skip
_WARM = {
    "warm_start_init_point": "yes", "max_iter": 150, "warm_start_bound_push": 1e-6,
    "warm_start_slack_bound_push": 1e-6, "warm_start_mult_bound_push": 1e-6,
    # These stop it as soon as the cost stands still; see STALLED.
    "acceptable_tol": 10.0, "acceptable_obj_change_tol": 1e-8, "acceptable_constr_viol_tol": 1e-6,
}  # fmt: skip
_CAUTIOUS = {"mu_strategy": "monotone", "mumps_scaling": 77, "min_refinement_steps": 1}

_DIVERGING, _OUT_OF_STEPS = "Diverging_Iterates", "Maximum_Iterations_Exceeded"
_ADVICE = "give a closer guess, such as a simulation, or bound what is free"
_ROUGH = (
    "The control may chatter, or the equations have a jump or a kink. Penalise the control's "
    "square, put a phase boundary at each jump, or use smooth tables"
)
_REASONS = {
    _OUT_OF_STEPS: f"{_ADVICE}. {_ROUGH}",
    _DIVERGING: "the objective seems to have no bound. Bound the controls and the duration",
    "Invalid_Number_Detected": "the equations or their derivatives are not numbers on the way. "
    "Bound the states to where they hold, and keep the guess off points such as sqrt(0)",
    "Not_Enough_Degrees_Of_Freedom": "there are more equalities than things to choose. Free the "
    "duration or a starting value, or drop a condition",
}


@dataclass(frozen=True, kw_only=True)
class Collocation:
    """Radau collocation with IPOPT, which takes any problem of finite duration.

    Attributes
    ----------
    tolerance
        The mesh is refined until, in every interval, the states and path conditions err by less
        than this share of their size, and the estimated loss in the objective is below it too.
    intervals, degree
        The first mesh of each phase, and the degree of the states' polynomials.
    passes
        The most programmes to solve.
    refine
        False keeps the first mesh. The solution's ``status`` then says if it met the tolerance.
    cure_chatter
        False treats controls in which H is linear like any other. On a singular arc they then
        chatter, and the objective comes out better than any real flight.
    ipopt
        Further options of IPOPT, by its own names.
    """

    tolerance: float = 1e-6
    intervals: int = 16
    degree: int = 3
    passes: int = 25
    refine: bool = True
    cure_chatter: bool = True
    ipopt: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_options(
            self,
            tolerance=(1e-12, 0.1),
            intervals=(1, MAX_INTERVALS),
            degree=(2, 9),
            passes=(1, 200),
        )

    def run(self, task: Task) -> Answer:
        task.require_continuous("Collocation")
        return self.relaxed(task)

    def relaxed(self, task: Task) -> Answer:
        """Solve as if controls with a few values could take any between them."""
        task.require_finite("Collocation")
        return _Search(self, task.guess).answer()


def with_fitted_costates(path: Path) -> Path:
    """Give a path the multipliers that come nearest to proving it optimal."""
    meshes = [Mesh.plain(piece.stage, piece.edges, steps=False) for piece in path.pieces]
    degree, scales = path.pieces[0].degree, guessed_scales(path)
    return Transcription(Elements(path.statement), meshes, degree, scales).fit(path)


def _unwound(piece: Piece) -> Piece:
    """Take whole turns out of angles, which IPOPT leaves between nodes as they cost it nothing."""
    flat, (low, high) = piece.controls.reshape(piece.shares.size, -1), piece.stage.control_box
    smooth = np.unwrap(flat, axis=0)
    stage = piece.stage
    general = pick(stage.path.sx, stage.path.variable < 0)
    formulas = column([stage.rates, stage.running_cost, general])
    allowed = ((smooth >= low) & (smooth <= high)).all(axis=0)
    for control in np.flatnonzero((smooth != flat).any(axis=0) & allowed):
        controls = piece.controls.copy()
        controls[..., control] = smooth[:, control].reshape(piece.shares.shape)
        before, turned = piece.nodes.vector(formulas), replace(piece, controls=controls)
        if largest(turned.nodes.vector(formulas) - before) <= 1e-10 * largest(before):
            piece = turned
    return piece


def _nudged(path: Path, scales: Scales) -> Path:
    pieces = []
    for piece, sizes in zip(path.pieces, scales.controls, strict=True):
        wave = np.cos(
            2.0 * within(piece.edges, piece.rule.nodes)[..., None] + np.arange(len(sizes))
        )
        pieces.append(replace(piece, controls=piece.controls + _NUDGE * sizes * wave))
    return Path(path.statement, pieces)


class _Search:
    def __init__(self, options: Collocation, guess: Path) -> None:
        self.options, self.elements = options, Elements(guess.statement)
        self.path, self.stages = guess, guess.statement.stages
        self.guessed = self.scales = guessed_scales(guess)
        self.iterations: list[Iteration] = []
        self.linear = [options.cure_chatter and bool(x.linear.any()) for x in self.stages]
        self.searches = 0
        self.meshes = self._step_meshes()
        self.seeking = any(self.linear) and options.refine
        self.convex: bool | None = None
        self.hinging = options.refine
        self.spare = _SPARE_STEPS * options.intervals * len(self.stages)
        self.reserve = self.spare // 2

    def _step_meshes(self) -> list[Mesh]:
        finer = _STEPS_FACTOR * 2**self.searches if self.options.refine else 1
        counts = [self.options.intervals * (finer if linear else 1) for linear in self.linear]
        return [
            Mesh.plain(stage, np.linspace(0.0, 1.0, count + 1), linear)
            for stage, count, linear in zip(self.stages, counts, self.linear, strict=True)
        ]

    def answer(self) -> Answer:
        options = self.options
        for _ in range(options.passes):
            if not self._solve():
                continue
            pieces, scales = self.path.pieces, self.scales
            accuracies = [accuracy_of(piece, scales, k) for k, piece in enumerate(pieces)]
            error = max(accuracy.error for accuracy in accuracies)
            self.iterations[-1] = replace(self.iterations[-1], error=error)
            if options.refine and (self._rearrange(error) or self._hinge(accuracies, error)):
                continue
            if error <= options.tolerance:
                self._require_extremal(accuracies)
                return self._answer("solved")
            if not options.refine:
                return self._answer("unrefined")
            parts = [accuracy.parts(options.tolerance) for accuracy in accuracies]
            count = sum(each.sum() for each in parts)
            stalled = error > min(x.error for x in self.iterations[-3:-1] or self.iterations) / 2
            if count > MAX_INTERVALS or (
                stalled and count > _MANY * options.intervals * len(parts)
            ):
                break
            self.meshes = [mesh.split(each) for mesh, each in zip(self.meshes, parts, strict=True)]
        self._fail(
            "inaccurate",
            f"After {len(self.iterations)} passes the error is {self.iterations[-1].error:.2g}, "
            f"above the tolerance of {options.tolerance:g}. {_ROUGH}. Or loosen the tolerance.",
        )

    def _require_extremal(self, accuracies: Sequence[Accuracy]) -> None:
        """Refuse a path that no finer mesh would change, but along which H breaks its law."""
        for piece, accuracy in zip(self.path.pieces, accuracies, strict=True):
            widths = np.diff(piece.edge_times) / self.scales.time
            stray = np.sqrt(np.nansum(accuracy.levels**2 * widths))
            if stray > max(_ASTRAY, self.options.tolerance**0.5) and not piece.stage.jumps_in_time:
                self._fail(
                    "no extremal",
                    f"The path is feasible but not optimal: its Hamiltonian strays by {stray:.2g} "
                    f"of its size. {_ROUGH}.",
                )

    def _require_normal(self) -> None:
        # At an end, where a path condition may repeat an end condition, they mean nothing.
        costates = np.max([np.median(np.abs(x.edge_costates), 0) for x in self.path.pieces], 0)

        def price(scales: Scales) -> float:
            return float(largest(costates / scales.costates))

        lasts = self.path.duration > _INSTANT * self.guessed.time
        if (
            lasts
            and price(self.guessed) > _ABNORMAL
            and price(guessed_scales(self.path)) > _ABNORMAL
        ):
            self._fail(
                "abnormal",
                "The multipliers have no bound: the conditions leave next to no freedom, whatever "
                "the objective, or one follows from the others. Ease or drop one of them.",
            )

    def _hinge(self, accuracies: Sequence[Accuracy], error: float) -> bool:
        """Let the mesh slide where the path rounds a corner. Say if there is a new such place."""
        tolerance, before = self.options.tolerance, sum(len(x.kinds) for x in self.meshes)
        least = min(_CORNER_STEP, tolerance**0.5) if error <= tolerance else 3 * error**0.5
        for k, (stage, accuracy) in enumerate(zip(self.stages, accuracies, strict=True)):
            mesh = self.meshes[k]
            corners = accuracy.corners(least, mesh)
            if self.hinging and corners and not stage.jumps_in_time:
                self.meshes[k] = mesh.hinged(corners)
        return sum(len(x.kinds) for x in self.meshes) > before

    def _rearrange(self, error: float) -> bool:
        """Change the order of arcs if it is not yet known or proves wrong. Say if it changed."""
        pieces, intervals = self.path.pieces, self.options.intervals
        if self.seeking:
            self.seeking = False
            self.meshes = [
                mesh_of_arcs(piece, self.scales, k, intervals) if self.linear[k] else self.meshes[k]
                for k, piece in enumerate(pieces)
            ]
            return True
        pruned = [without_vanished_arcs(mesh) for mesh in self.meshes]
        if any(pruned):
            self.meshes = [new or old for new, old in zip(pruned, self.meshes, strict=True)]
            return True
        settled = error <= self.options.tolerance
        if settled and any(holds_wrongly(x, self.scales, k) for k, x in enumerate(pieces)):
            self._seek_again()
            return True
        return False

    def _seek_again(self) -> None:
        self.searches += 1
        self.meshes, self.seeking = self._step_meshes(), self.searches < _SEARCHES

    def _solve(self) -> bool:
        """Solve on the present meshes. False means that their arcs had to be given up."""
        path, outcome = self._from_last() if self.iterations else self._from_guess()
        arranged = any((mesh.kinds >= 0).any() or len(mesh.kinds) > 1 for mesh in self.meshes)
        # A finer mesh can reveal a conflict, but IPOPT then gives up before its steps run out.
        laboured = bool(self.iterations) and outcome.status == _OUT_OF_STEPS
        if not (outcome.solved or arranged or laboured or self._runs_away(path)):
            self.spare, self.reserve = max(self.spare, 0) + self.reserve, 0
            if feasible := least_infeasible(self.path, self.scales, self._solve_elastic):
                path, outcome = self._attempt(feasible, _CAUTIOUS, {})
        note = f"{self._count} intervals, {outcome.iterations} steps of IPOPT"
        self.iterations.append(Iteration(path.statement.sense * path.cost, np.inf, note))
        if arranged and not outcome.solved and self.spare > 0:
            plain = [mesh.unhinged() for mesh in self.meshes]
            if any(len(a.kinds) < len(b.kinds) for a, b in zip(plain, self.meshes, strict=True)):
                self.meshes, self.hinging = plain, False
            else:
                self._seek_again()
            return False
        self.path, self.convex = path, outcome.convex
        if not outcome.solved:
            reason = _REASONS.get(_DIVERGING if self._runs_away(path) else outcome.status, _ADVICE)
            self._fail("not converged", f"IPOPT stopped with {outcome.status}: {reason}.")
        self.path = path = replace(path, pieces=[_unwound(piece) for piece in path.pieces])
        self.scales = settled_scales(path, self.guessed)
        self._require_normal()
        pairs = zip(self.meshes, path.pieces, strict=True)
        self.meshes = [replace(mesh, edges=piece.edges) for mesh, piece in pairs]
        return True

    @property
    def _count(self) -> int:
        return sum(len(mesh.arcs) for mesh in self.meshes)

    def _runs_away(self, path: Path) -> bool:
        return path.cost < -_RUNAWAY * self.guessed.cost

    def _from_guess(self) -> tuple[Path, Outcome]:
        path, outcome = self._attempt(self.path, {})
        if outcome.solved and not outcome.convex:
            # A symmetric guess can lead to a saddle, which IPOPT would never leave unaided.
            other, again = self._attempt(_nudged(path, self.scales), {})
            better = other.cost < path.cost - self.options.tolerance * self.scales.cost
            if (better and again.solved) or self._runs_away(other):
                return other, again
        if outcome.solved or self._runs_away(path):
            return path, outcome
        self._shift_if_caught(outcome)
        return self._attempt(self.path, _CAUTIOUS)

    def _from_last(self) -> tuple[Path, Outcome]:
        path, outcome = self._attempt(self.path, _WARM)
        for _ in range(_SHIFTS):
            self._shift_if_caught(outcome)
            if outcome.status != STALLED:
                break
            path, outcome = self._attempt(self.path, _WARM)
        return (path, outcome) if outcome.solved else self._attempt(self.path, {})

    def _shift_if_caught(self, outcome: Outcome) -> None:
        """Move the nodes if one may lie on a kink, between whose sides IPOPT goes to and fro."""
        if outcome.status in (STALLED, _OUT_OF_STEPS):
            self.meshes = [mesh.shifted() for mesh in self.meshes]

    def _attempt(
        self, start: Path, *attempts: Mapping[str, Any], scales: Scales | None = None
    ) -> tuple[Path, Outcome]:
        """Try sets of options until one succeeds. ``scales`` go with another statement."""
        elements = Elements(start.statement) if scales else self.elements
        problem = Transcription(elements, self.meshes, self.options.degree, scales or self.scales)
        for changes in attempts:
            options: dict[str, Any] = {**_IPOPT, **changes}
            allowed = _USUAL_STEPS + max(self.spare, 0) // self._count
            options["max_iter"] = min(options["max_iter"], allowed)
            path, outcome = problem.solve(start, options | dict(self.options.ipopt))
            self.spare -= self._count * max(outcome.iterations - _USUAL_STEPS, 0)
            if outcome.solved:
                break
        return path, outcome

    def _solve_elastic(self, start: Path, scales: Scales) -> Path | None:
        path, outcome = self._attempt(start, {}, _CAUTIOUS, scales=scales)
        return path if outcome.solved else None

    def _answer(self, status: str) -> Answer:
        return Answer(
            "collocation",
            self.path,
            self.iterations,
            status=status,
            convex=self.convex,
            scales=self.guessed,
        )

    def _fail(self, status: str, message: str) -> NoReturn:
        raise NotConvergedError(message, status=status, last=self._answer(status))
