"""A sparse nonlinear programme made of small formulas that are repeated at many nodes.

Each formula is differentiated once. The programme's Jacobian and Hessian are its values at the
nodes, scattered by index, so neither setting up nor evaluating costs more than it must.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import casadi
import numpy as np
from casadi import DM, MX, SX, Sparsity

from phugoid.errors import InputError
from phugoid.math import FloatArray
from phugoid.optimal.problem.formulas import Indices

STALLED = "Stalled"
"""IPOPT was told to stop once the cost stands still, and did so short of the optimum."""

_ACCEPTABLE, _NEARLY = "Solved_To_Acceptable_Level", 1e-7
_SOLVED = ("Solve_Succeeded", _ACCEPTABLE)
_INTERRUPTED = ("NonIpopt_Exception_Thrown", "User_Requested_Stop")


class Element:
    """Formulas of a few ``variables`` and of one number that differs from node to node."""

    def __init__(self, variables: SX, place: SX, formulas: SX) -> None:
        formulas, weights = casadi.densify(formulas), SX.sym("weight", formulas.numel())
        jacobian = casadi.jacobian(formulas, variables)
        hessian = casadi.triu(casadi.hessian(casadi.dot(weights, formulas), variables)[0])
        self.jacobian_entries = np.array(jacobian.sparsity().get_triplet(), dtype=np.intp)
        self.hessian_entries = np.array(hessian.sparsity().get_triplet(), dtype=np.intp)

        def function(inputs: list[SX], results: SX) -> casadi.Function:
            return casadi.Function("element", inputs, [casadi.vec(results.nz[:])])

        self.values = function([variables, place], formulas)
        self.jacobian = function([variables, place], jacobian)
        self.hessian = function([variables, place, weights], hessian)


class Term(NamedTuple):
    """An element at many nodes, each a row of every array.

    It reads the variables in ``columns``, and adds its values times ``weights`` to ``rows``.
    """

    element: Element
    columns: Indices
    places: FloatArray
    rows: Indices
    weights: FloatArray


class Entries(NamedTuple):
    """Entries of a sparse matrix: ``weights`` times ``values``, or just ``weights``."""

    rows: Indices
    columns: Indices
    weights: FloatArray
    values: MX | None = None


def _assembled(shape: tuple[int, int], parts: Sequence[Entries], dense: bool = False) -> MX:
    keys = [(part.columns * shape[0] + part.rows).ravel() for part in parts]
    places = np.arange(shape[0] * shape[1]) if dense else np.unique(np.concatenate([[], *keys]))
    places = places.astype(np.intp)
    constant, total = np.zeros(len(places)), MX(len(places), 1)
    for part, key in zip(parts, keys, strict=True):
        targets, weights = np.searchsorted(places, key), part.weights.ravel()
        if part.values is None:
            np.add.at(constant, targets, weights)
        elif len(key):
            pattern = Sparsity(len(places), len(key), list(range(len(key) + 1)), targets.tolist())
            total += casadi.mac(
                DM(pattern, _column(weights)), casadi.vec(part.values), MX.zeros(len(places))
            )
    starts = np.searchsorted(places, np.arange(shape[1] + 1) * shape[0])
    pattern = Sparsity(*shape, starts.tolist(), (places % max(shape[0], 1)).tolist())
    return MX(pattern, casadi.densify(total + _column(constant))) if len(places) else MX(*shape)


def _column(values: FloatArray) -> DM:
    return DM(values.tolist()) if values.size else DM(0, 1)


@dataclass(frozen=True)
class Point:
    """Variables, and the multipliers of their bounds and of the rows, none of them scaled."""

    variables: FloatArray
    bound_multipliers: FloatArray
    row_multipliers: FloatArray


@dataclass(frozen=True)
class Outcome:
    """``convex`` says if the reduced Hessian was positive definite at the last step, if any."""

    point: Point
    status: str
    iterations: int
    convex: bool | None

    @property
    def solved(self) -> bool:
        return self.status in _SOLVED


class Program:
    """Minimise the sum of ``costs`` while the rows, ``terms`` plus ``linear``, stay in bounds.

    IPOPT sees variables, rows and cost divided by their scales.
    """

    def __init__(
        self,
        costs: Sequence[Term],
        terms: Sequence[Term],
        linear: Sequence[Entries],
        scales: tuple[FloatArray, FloatArray, float],
    ) -> None:
        self._sizes, self._row_sizes, self._cost_size = scales
        count, rows = len(self._sizes), len(self._row_sizes)
        self._scaled, self._hessian = MX.sym("variables", count), list[Entries]()
        self._variables = self._scaled * _column(self._sizes)
        cost_weight, multipliers = MX.sym("cost_weight"), MX.sym("multipliers", rows)
        cost, slopes = self._sum(costs, [], np.array([self._cost_size]), cost_weight)
        values, jacobian = self._sum(terms, linear, self._row_sizes, multipliers)
        inputs = [self._scaled, MX.sym("nothing", 0)]
        self._problem = {"x": self._scaled, "f": cost, "g": values}
        # IPOPT asks for values and derivatives apart, so the first results are never read.
        self._gradient = casadi.Function(
            "gradient", inputs, [MX.zeros(1), _assembled((1, count), slopes, dense=True).T]
        )
        self._jacobian = casadi.Function(
            "jacobian", inputs, [MX.zeros(rows), _assembled((rows, count), jacobian)]
        )
        self._curvature = casadi.Function(
            "hessian",
            [*inputs, cost_weight, multipliers],
            [_assembled((count, count), self._hessian)],
        )

    def _sum(
        self, terms: Sequence[Term], linear: Sequence[Entries], row_sizes: FloatArray, duals: MX
    ) -> tuple[MX, list[Entries]]:
        sizes, values, jacobian = self._sizes, [], []
        for rows, columns, weights, _ in linear:
            jacobian.append(Entries(rows, columns, weights * sizes[columns] / row_sizes[rows]))
            picked = self._scaled[columns.ravel().tolist()]
            values.append(Entries(rows, 0 * rows, jacobian[-1].weights, picked))
        for element, columns, places, rows, weights in terms:
            count, weights = len(columns), weights / row_sizes[rows]
            if not rows.size:
                continue
            inputs = [self._variables[columns.ravel().tolist()].reshape((-1, count))]
            inputs.append(_column(places).T)
            values.append(Entries(rows, 0 * rows, weights, element.values.map(count)(*inputs)))
            output, variable = element.jacobian_entries
            factors = weights[:, output] * sizes[columns[:, variable]]
            slopes = element.jacobian.map(count)(*inputs)
            jacobian.append(Entries(rows[:, output], columns[:, variable], factors, slopes))
            one, other = (columns[:, index] for index in element.hessian_entries)
            weighted = casadi.vec(duals[rows.ravel().tolist()]) * _column(weights.ravel())
            bends = element.hessian.map(count)(*inputs, weighted.reshape((-1, count)))
            upper = np.minimum(one, other), np.maximum(one, other)
            self._hessian.append(Entries(*upper, sizes[one] * sizes[other], bends))
        return _assembled((len(row_sizes), 1), values, dense=True), jacobian

    def solve(
        self,
        start: Point,
        bounds: tuple[FloatArray, FloatArray],
        row_bounds: tuple[FloatArray, FloatArray],
        options: Mapping[str, Any],
    ) -> Outcome:
        settings = {
            "grad_f": self._gradient, "jac_g": self._jacobian, "hess_lag": self._curvature,
            "no_nlp_grad": True, "calc_lam_p": False, "print_time": False,
            "show_eval_warnings": False, "inputs_check": False, "ipopt": dict(options),
        }  # fmt: skip
        try:
            solver = casadi.nlpsol("collocation", "ipopt", self._problem, settings)
        except RuntimeError as error:
            raise InputError(f"ipopt= is refused: {str(error).splitlines()[-1]}") from None
        sizes, row_sizes, cost_size = self._sizes, self._row_sizes, self._cost_size
        given = {
            "x0": start.variables / sizes,
            "lam_x0": start.bound_multipliers * sizes / cost_size,
            "lam_g0": start.row_multipliers * row_sizes / cost_size,
            "lbx": bounds[0] / sizes, "ubx": bounds[1] / sizes,
            "lbg": row_bounds[0] / row_sizes, "ubg": row_bounds[1] / row_sizes,
        }  # fmt: skip
        found = solver(**{name: _column(values) for name, values in given.items()})
        statistics = solver.stats()
        if statistics["return_status"] in _INTERRUPTED:
            raise KeyboardInterrupt
        x, on_bounds, on_rows = (np.array(found[key].nonzeros()) for key in ("x", "lam_x", "lam_g"))
        point = Point(
            np.clip(x * sizes, *bounds),
            on_bounds * cost_size / sizes,
            on_rows * cost_size / row_sizes,
        )
        status, steps = statistics["return_status"], statistics.get("iterations", {})
        shifts = steps.get("regularization_size", [])[1:]
        if status == _ACCEPTABLE and options.get("acceptable_tol", 0.0) > _NEARLY:
            status = STALLED if max(steps["inf_du"][-1], steps["mu"][-1]) > _NEARLY else status
        return Outcome(point, status, statistics["iter_count"], shifts[-1] == 0 if shifts else None)

    def fitted(self, variables: FloatArray, weights: FloatArray, active_rows: Indices) -> Point:
        """Return the multipliers that come nearest to making a point stationary.

        ``weights`` say how much each variable counts; zero leaves the rest to its bound.
        """
        from scipy import sparse
        from scipy.sparse.linalg import splu

        scaled = variables / self._sizes
        slope = self._gradient(scaled, [])[1].full()[:, 0]
        jacobian = sparse.csr_array(self._jacobian(scaled, [])[1].sparse())[active_rows]
        system = sparse.diags_array(weights) @ jacobian.T
        # Least squares by its augmented system. The small diagonal settles dependent rows.
        blocks = [
            [1e-3 * sparse.eye_array(len(weights)), system],
            [system.T, -1e-13 * sparse.eye_array(len(active_rows))],
        ]
        right = np.concatenate([-weights * slope, np.zeros(len(active_rows))])
        found = splu(sparse.block_array(blocks, format="csc")).solve(right)[len(weights) :]
        on_rows = np.zeros(len(self._row_sizes))
        on_rows[active_rows] = found
        on_bounds = np.where(weights, 0.0, -slope - jacobian.T @ found)
        cost = self._cost_size
        return Point(variables, on_bounds * cost / self._sizes, on_rows * cost / self._row_sizes)
