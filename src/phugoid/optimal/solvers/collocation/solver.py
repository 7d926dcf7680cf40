"""`Collocation`: solve, find the arcs of linear controls, refine the mesh, and solve again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

import numpy as np

from phugoid.optimal.errors import NotConvergedError
from phugoid.optimal.problem.formulas import column, largest, pick
from phugoid.optimal.solvers.answer import (
    Answer,
    Iteration,
    PreparedProblem,
    check_count,
    check_number,
)
from phugoid.optimal.solvers.collocation.accuracy import IntervalErrors, errors_of
from phugoid.optimal.solvers.collocation.conflicts import least_infeasible
from phugoid.optimal.solvers.collocation.mesh import Mesh
from phugoid.optimal.solvers.collocation.nlp import STALLED, NlpOutcome
from phugoid.optimal.solvers.collocation.switching import (
    holds_wrongly,
    mesh_of_arcs,
    without_vanished_arcs,
)
from phugoid.optimal.solvers.collocation.transcription import StatementFunctions, Transcription
from phugoid.optimal.trajectories.path import Path, Piece
from phugoid.optimal.trajectories.scales import Scales, guessed_scales, settled_scales

MAX_INTERVALS = 20_000
# Steps need a finer first mesh than polynomials do, to show short arcs.
_STEPS_FACTOR = 3
# How often the order of arcs is sought, each time with twice the steps, before steps are kept.
_SEARCHES = 3
# Costates this many times the size that J gives them are bounded only by IPOPT's tolerance.
_ABNORMAL = 3e4
# A path shorter than this fraction of the guess starts at its goal, and any costates will do.
_INSTANT = 1e-6
# A cost that moves this many times its size at the guess has no floor.
_RUNAWAY = 1e6
# To leave a saddle, controls are moved by this fraction of their size.
_NUDGE = 0.05
# Refinement is given up if, with this many times the first intervals, the error does not fall.
_MANY = 60
# An NLP takes up to about this many steps of IPOPT. Of further ones, a search may take as much
# work as the second number of steps on the first mesh; with half as much to find a conflict.
_USUAL_STEPS = 25
_SPARE_STEPS = 2000
# How often a stalled NLP is tried again on a shifted mesh.
_SHIFTS = 3
# H may step by this fraction of its size at a corner.
_CORNER_STEP = 1e-3
# A path whose H deviates from its law by this fraction of its size is no extremal.
_NO_EXTREMAL = 0.02

# Options of IPOPT: those that always hold, then the changes for each kind of attempt.
_IPOPT: dict[str, Any] = {
    "print_level": 0,
    "sb": "yes",
    "tol": 1e-9,
    "acceptable_tol": 1e-7,
    "acceptable_iter": 8,
    "acceptable_constr_viol_tol": 1e-8,
    "max_iter": 500,
    "bound_relax_factor": 0.0,
    "mu_strategy": "adaptive",
    "nlp_scaling_method": "none",
    "mumps_pivot_order": 6,
    "mumps_permuting_scaling": 0,
    "mumps_scaling": 0,
    "min_refinement_steps": 0,
    "diverging_iterates_tol": 1e12,
}
_COLD: dict[str, Any] = {}
_WARM = {
    "warm_start_init_point": "yes",
    "max_iter": 150,
    "warm_start_bound_push": 1e-6,
    "warm_start_slack_bound_push": 1e-6,
    "warm_start_mult_bound_push": 1e-6,
    # These stop it as soon as the cost stands still; see STALLED.
    "acceptable_tol": 10.0,
    "acceptable_obj_change_tol": 1e-8,
    "acceptable_constr_viol_tol": 1e-6,
}
_CAUTIOUS = {"mu_strategy": "monotone", "mumps_scaling": 77, "min_refinement_steps": 1}

_DIVERGING = "Diverging_Iterates"
_OUT_OF_STEPS = "Maximum_Iterations_Exceeded"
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

    Pass it to `Problem.solve`. The search is local, and the controls must be continuous.

    Parameters
    ----------
    tolerance
        The mesh is refined until, in every interval, the states and path conditions err by less
        than this fraction of their size, and the estimated loss in the objective is below it too.
    intervals
        Of the first mesh of each phase. More also allow the search more work.
    degree
        Of the states' polynomials, from 2 to 9.
    passes
        The most meshes to solve on.
    refine
        False keeps the first mesh. The solution's ``status`` then says if it met the tolerance.
    cure_chatter
        False treats controls in which H is linear like any other. On a singular arc they then
        chatter, and the objective comes out better than any real flight.
    ipopt
        Further options of IPOPT, by its own names.

    Examples
    --------
    The least cost is tanh(1).

    >>> from phugoid import Model
    >>> from phugoid.optimal import Problem
    >>> model = Model()
    >>> x, u = model.state("x", 1.0), model.control("u")
    >>> _ = model.phase("motion", {"x": u})
    >>> problem = Problem(model, duration=1.0)
    >>> problem.minimize(problem.integral(x**2 + u**2))
    >>> round(problem.solve(Collocation(tolerance=1e-8)).objective, 8)
    0.76159416
    """

    tolerance: float = 1e-6
    intervals: int = 16
    degree: int = 3
    passes: int = 25
    refine: bool = True
    cure_chatter: bool = True
    ipopt: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_number("tolerance", self.tolerance, 1e-12, 0.1)
        check_count("intervals", self.intervals, 1, MAX_INTERVALS)
        check_count("degree", self.degree, 2, 9)
        check_count("passes", self.passes, 1, 200)


def solve_by_collocation(problem: PreparedProblem, options: Collocation) -> Answer:
    problem.require_continuous("Collocation")
    return solve_relaxed(problem, options)


def solve_relaxed(problem: PreparedProblem, options: Collocation) -> Answer:
    """Solve as if controls with a few values could take any between them."""
    problem.require_finite("Collocation")
    return _MeshRefinement(options, problem.guess).answer()


def _unwrapped(piece: Piece) -> Piece:
    """Take whole turns out of angles, which IPOPT leaves between nodes as they cost it nothing."""
    stage = piece.stage
    low, high = stage.control_box
    flat = piece.controls.reshape(piece.weights.size, -1)
    smooth = np.unwrap(flat, axis=0)
    general = pick(stage.rows.sx, stage.rows.variable < 0)
    formulas = column([stage.rates, stage.running_cost, general])
    allowed = ((smooth >= low) & (smooth <= high)).all(axis=0)
    for control in np.flatnonzero((smooth != flat).any(axis=0) & allowed):
        controls = piece.controls.copy()
        controls[..., control] = smooth[:, control].reshape(piece.weights.shape)
        turned = replace(piece, controls=controls)
        before = piece.nodes.vector(formulas)
        if largest(turned.nodes.vector(formulas) - before) <= 1e-10 * largest(before):
            piece = turned  # only an angle can turn without changing anything
    return piece


def _nudged(path: Path, scales: Scales) -> Path:
    """Add a small wave without any symmetry to each control."""
    pieces = []
    for piece, sizes in zip(path.pieces, scales.controls, strict=True):
        wave = np.cos(2.0 * piece.node_fractions[..., None] + np.arange(len(sizes)))
        pieces.append(replace(piece, controls=piece.controls + _NUDGE * sizes * wave))
    return Path(path.statement, pieces)


def _arc_count(meshes: Sequence[Mesh]) -> int:
    return sum(mesh.arc_count for mesh in meshes)


class _MeshRefinement:
    """The passes of one search. Each solves an NLP, and then does the first of these that applies.

    ========================================  ====================================================
    IPOPT failed on a mesh with several arcs  fix its free edges again, or else go back to steps
    the order of arcs is being sought         read it from the steps
    an arc has shrunk to nothing              drop it
    a control is held at a limit wrongly      go back to steps, twice as fine
    the path rounds a new corner              free the edge there
    the error is within the tolerance         finish
    otherwise                                 cut the intervals that err most
    ========================================  ====================================================

    Attributes
    ----------
    path, meshes, scales
        The last solution, or at first the guess; the meshes for the next pass; the path's sizes.
    guessed
        The sizes of the guess.
    stepped
        For each stage, whether it has controls that start as steps.
    searches, seeking
        How often the search has gone back to steps, and whether arcs are yet to be read from them.
    may_free_edges
        False once a mesh with free edges has failed.
    spare, reserve
        The work left beyond the usual steps, in steps times intervals; and that kept for conflicts.
    """

    def __init__(self, options: Collocation, guess: Path) -> None:
        self.options = options
        self.functions = StatementFunctions(guess.statement)
        self.stages = guess.statement.stages
        self.path = guess
        self.guessed = guessed_scales(guess)
        self.scales = self.guessed
        self.iterations: list[Iteration] = []
        self.convex: bool | None = None
        self.stepped = [options.cure_chatter and bool(x.linear.any()) for x in self.stages]
        self.searches = 0
        self.seeking = any(self.stepped) and options.refine
        self.may_free_edges = options.refine
        self.meshes = self._even_meshes()
        self.spare = _SPARE_STEPS * options.intervals * len(self.stages)
        self.reserve = self.spare // 2

    def _even_meshes(self) -> list[Mesh]:
        meshes = []
        for stage, stepped in zip(self.stages, self.stepped, strict=True):
            count = self.options.intervals
            if stepped and self.options.refine:
                count *= _STEPS_FACTOR * 2**self.searches
            meshes.append(Mesh.plain(stage, np.linspace(0.0, 1.0, count + 1), steps=stepped))
        return meshes

    def answer(self) -> Answer:
        options = self.options
        for _ in range(options.passes):
            if not self._solve():
                continue
            errors = [errors_of(piece, self.scales, k) for k, piece in enumerate(self.path.pieces)]
            error = max(each.error for each in errors)
            self.iterations[-1] = replace(self.iterations[-1], error=error)
            if options.refine and (self._rearrange(error) or self._free_corners(errors, error)):
                continue
            if error <= options.tolerance:
                self._require_extremal(errors)
                return self._answer("solved")
            if not options.refine:
                return self._answer("unrefined")
            if not self._cut_intervals(errors, error):
                break
        self._fail(
            "inaccurate",
            f"After {len(self.iterations)} passes the error is {self.iterations[-1].error:.2g}, "
            f"above the tolerance of {options.tolerance:g}. {_ROUGH}. Or loosen the tolerance.",
        )

    def _cut_intervals(self, errors: Sequence[IntervalErrors], error: float) -> bool:
        """Refine the meshes. False means that finer ones would be too large, or of no use."""
        parts = [each.parts(self.options.tolerance) for each in errors]
        count = sum(each.sum() for each in parts)
        recent = self.iterations[-3:-1] or self.iterations
        stalled = error > min(iteration.error for iteration in recent) / 2
        is_many = count > _MANY * self.options.intervals * len(parts)
        if count > MAX_INTERVALS or (stalled and is_many):
            return False
        self.meshes = [mesh.split(each) for mesh, each in zip(self.meshes, parts, strict=True)]
        return True

    def _require_extremal(self, errors: Sequence[IntervalErrors]) -> None:
        """Refuse a path that no finer mesh would change, but along which H breaks its law."""
        allowed = max(_NO_EXTREMAL, self.options.tolerance**0.5)
        for piece, each in zip(self.path.pieces, errors, strict=True):
            widths = np.diff(piece.edge_times) / self.scales.time
            deviation = np.sqrt(np.nansum(each.deviations**2 * widths))
            if deviation > allowed and not piece.stage.jumps_in_time:
                self._fail(
                    "no extremal",
                    "The path is feasible but not optimal: its Hamiltonian strays by "
                    f"{deviation:.2g} of its size. {_ROUGH}.",
                )

    def _require_normal(self) -> None:
        if not self.path.duration > _INSTANT * self.guessed.time:
            return
        # At an end, where a path condition may repeat an end condition, costates mean nothing.
        medians = [np.median(np.abs(piece.edge_costates), axis=0) for piece in self.path.pieces]
        costates = np.max(medians, axis=0)

        def are_unbounded(scales: Scales) -> bool:
            return largest(costates / scales.costates) > _ABNORMAL

        if are_unbounded(self.guessed) and are_unbounded(guessed_scales(self.path)):
            self._fail(
                "abnormal",
                "The multipliers have no bound: the conditions leave next to no freedom, whatever "
                "the objective, or one follows from the others. Ease or drop one of them.",
            )

    def _free_corners(self, errors: Sequence[IntervalErrors], error: float) -> bool:
        """Let the mesh slide where the path rounds a corner. Say if there is a new such place."""
        if not self.may_free_edges:
            return False
        tolerance = self.options.tolerance
        least = min(_CORNER_STEP, tolerance**0.5) if error <= tolerance else 3 * error**0.5
        before = _arc_count(self.meshes)
        for k, (stage, each) in enumerate(zip(self.stages, errors, strict=True)):
            corners = each.corners(least, self.meshes[k])
            if corners and not stage.jumps_in_time:
                self.meshes[k] = self.meshes[k].with_free_edges(corners)
        return _arc_count(self.meshes) > before

    def _rearrange(self, error: float) -> bool:
        """Change the order of arcs if it is not yet known or proves wrong. Say if it changed."""
        pieces = self.path.pieces
        if self.seeking:
            self.seeking = False
            for k, piece in enumerate(pieces):
                if self.stepped[k]:
                    self.meshes[k] = mesh_of_arcs(piece, self.scales, k, self.options.intervals)
            return True
        pruned = [without_vanished_arcs(mesh) for mesh in self.meshes]
        if any(pruned):
            self.meshes = [new or old for new, old in zip(pruned, self.meshes, strict=True)]
            return True
        settled = error <= self.options.tolerance
        if settled and any(holds_wrongly(x, self.scales, k) for k, x in enumerate(pieces)):
            self._back_to_steps()
            return True
        return False

    def _back_to_steps(self) -> None:
        self.searches += 1
        self.meshes = self._even_meshes()
        self.seeking = self.searches < _SEARCHES

    def _give_up_arcs(self) -> None:
        plain = [mesh.without_free_edges() for mesh in self.meshes]
        if _arc_count(plain) < _arc_count(self.meshes):
            self.meshes = plain
            self.may_free_edges = False
        else:
            self._back_to_steps()

    def _solve(self) -> bool:
        """Solve on the present meshes. False means that their arcs had to be given up."""
        path, outcome = self._from_last() if self.iterations else self._from_guess()
        has_arcs = any((mesh.kinds >= 0).any() or mesh.arc_count > 1 for mesh in self.meshes)
        # A finer mesh can reveal a conflict, but IPOPT then gives up before its steps run out.
        laboured = bool(self.iterations) and outcome.status == _OUT_OF_STEPS
        if not (outcome.solved or has_arcs or laboured or self._runs_away(path)):
            self.spare = max(self.spare, 0) + self.reserve
            self.reserve = 0
            if feasible := least_infeasible(self.path, self.scales, self._solve_elastic):
                path, outcome = self._attempt(feasible, _CAUTIOUS, _COLD)
        note = f"{self._intervals} intervals, {outcome.iterations} steps of IPOPT"
        self.iterations.append(Iteration(path.statement.sense * path.cost, np.inf, note))
        if has_arcs and not outcome.solved and self.spare > 0:
            self._give_up_arcs()
            return False
        self.path = path
        self.convex = outcome.convex
        if not outcome.solved:
            reason = _REASONS.get(_DIVERGING if self._runs_away(path) else outcome.status, _ADVICE)
            self._fail("not converged", f"IPOPT stopped with {outcome.status}: {reason}.")
        self.path = replace(path, pieces=[_unwrapped(piece) for piece in path.pieces])
        self.scales = settled_scales(self.path, self.guessed)
        self._require_normal()
        pairs = zip(self.meshes, self.path.pieces, strict=True)
        self.meshes = [replace(mesh, edges=piece.edges) for mesh, piece in pairs]
        return True

    @property
    def _intervals(self) -> int:
        return sum(mesh.intervals for mesh in self.meshes)

    def _runs_away(self, path: Path) -> bool:
        return path.cost < -_RUNAWAY * self.guessed.cost

    def _from_guess(self) -> tuple[Path, NlpOutcome]:
        path, outcome = self._attempt(self.path, _COLD)
        if outcome.solved and not outcome.convex:
            # A symmetric guess can lead to a saddle, which IPOPT would never leave unaided.
            other, again = self._attempt(_nudged(path, self.scales), _COLD)
            better = other.cost < path.cost - self.options.tolerance * self.scales.cost
            if (better and again.solved) or self._runs_away(other):
                return other, again
        if outcome.solved or self._runs_away(path):
            return path, outcome
        self._shift_if_caught(outcome)
        return self._attempt(self.path, _CAUTIOUS)

    def _from_last(self) -> tuple[Path, NlpOutcome]:
        path, outcome = self._attempt(self.path, _WARM)
        for _ in range(_SHIFTS):
            self._shift_if_caught(outcome)
            if outcome.status != STALLED:
                break
            path, outcome = self._attempt(self.path, _WARM)
        if outcome.solved:
            return path, outcome
        return self._attempt(self.path, _COLD)

    def _shift_if_caught(self, outcome: NlpOutcome) -> None:
        """Move the nodes if one may lie on a kink, between whose sides IPOPT goes to and fro."""
        if outcome.status in (STALLED, _OUT_OF_STEPS):
            self.meshes = [mesh.shifted() for mesh in self.meshes]

    def _attempt(self, start: Path, *attempts: Mapping[str, Any]) -> tuple[Path, NlpOutcome]:
        nlp = Transcription(self.functions, self.meshes, self.options.degree, self.scales)
        return self._first_success(nlp, start, attempts)

    def _solve_elastic(self, start: Path, scales: Scales) -> Path | None:
        functions = StatementFunctions(start.statement)
        nlp = Transcription(functions, self.meshes, self.options.degree, scales)
        path, outcome = self._first_success(nlp, start, [_COLD, _CAUTIOUS])
        return path if outcome.solved else None

    def _first_success(
        self, nlp: Transcription, start: Path, attempts: Sequence[Mapping[str, Any]]
    ) -> tuple[Path, NlpOutcome]:
        """Try sets of IPOPT's options until one succeeds, within the work that is left."""
        for changes in attempts:
            options = {**_IPOPT, **changes}
            allowed = _USUAL_STEPS + max(self.spare, 0) // self._intervals
            options["max_iter"] = min(options["max_iter"], allowed)
            path, outcome = nlp.solve(start, options | dict(self.options.ipopt))
            self.spare -= self._intervals * max(outcome.iterations - _USUAL_STEPS, 0)
            if outcome.solved:
                break
        return path, outcome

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
        raise NotConvergedError(message, status=status, best=self._answer(status))
