"""`Transcription`: a statement on a mesh as a sparse programme, and its answer as a path."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import casadi
import numpy as np
from casadi import SX

from phugoid.math import FloatArray, Value
from phugoid.optimal.errors import InfeasibleError
from phugoid.optimal.problem.formulas import Indices, column, pick
from phugoid.optimal.problem.statement import Rows, Stage, Statement
from phugoid.optimal.solvers.collocation.mesh import SINGULAR, STEPS, Mesh
from phugoid.optimal.solvers.collocation.nlp import Element, Entries, Outcome, Point, Program, Term
from phugoid.optimal.trajectories.path import Path, Piece
from phugoid.optimal.trajectories.polynomials import basis, beyond_degree, radau
from phugoid.optimal.trajectories.scales import Scales

# Bounds that cross by less than this share of the variable's size differ only by rounding.
_ROUNDING = 1e-12
# Multipliers are divided by the duration, which may shrink to nothing.
_LEAST_DURATION = 1e-9
# When multipliers are fitted: the share of its size within which a row counts as active, and how
# much more the costate equations count than the controls' stationarity.
_ACTIVE, _COSTATE_WEIGHT = 1e-6, 1e3


def _general(rows: Rows, count: int) -> Value:
    """Mark the rows that are not plain bounds on the first ``count`` variables."""
    return (rows.variable < 0) | (rows.variable >= count)


def _node_count(stage: Stage) -> int:
    return int(stage.controls.numel() + stage.symbols.states.numel())


class Elements:
    """A statement's formulas with their derivatives, made once for all meshes."""

    def __init__(self, statement: Statement) -> None:
        self.statement, symbols = statement, statement.symbols
        start, duration, share = SX.sym("start"), SX.sym("duration"), SX.sym("share")

        def at_node(stage: Stage, formulas: SX) -> Element:
            variables = column([stage.controls, symbols.states, symbols.design, start, duration])
            timed = casadi.substitute(formulas, symbols.time, start + share * duration)
            return Element(variables, share, symbols.numeric(timed))

        self.costs = [at_node(x, duration * x.running_cost) for x in statement.stages]
        self.nodes = [
            at_node(
                x, column([duration * x.rates, pick(x.path.sx, _general(x.path, _node_count(x)))])
            )
            for x in statement.stages
        ]
        general = pick(statement.boundary.sx, statement.boundary.variable < 0)
        self.end_cost = Element(statement.ends, share, symbols.numeric(statement.end_cost))
        self.ends = Element(statement.ends, share, symbols.numeric(general))


class _Ledger:
    """Hands out the numbers of variables or of rows, and keeps their sizes."""

    def __init__(self) -> None:
        self._sizes: list[FloatArray] = []
        self.count = 0

    def take(self, shape: tuple[int, ...], sizes: Value) -> Indices:
        self._sizes.append(np.broadcast_to(sizes, shape).ravel())
        self.count += self._sizes[-1].size
        return np.arange(self.count - self._sizes[-1].size, self.count).reshape(shape)

    @property
    def sizes(self) -> FloatArray:
        return np.concatenate(self._sizes).astype(float)


@dataclass
class _Places:
    """Where a stage lies in the programme. ``times`` and ``arcs`` hold a start and a duration."""

    times: Indices
    arcs: Indices
    states: Indices
    controls: Indices
    defects: Indices
    path_rows: Indices

    @property
    def at_nodes(self) -> Indices:
        return np.concatenate([self.controls, self.states[:, 1:]], axis=-1)


class Transcription:
    """Every condition has a slot at each point where it holds: a row, or a variable's bound."""

    def __init__(
        self, elements: Elements, meshes: Sequence[Mesh], degree: int, scales: Scales
    ) -> None:
        self.statement, self._meshes, self._rule = elements.statement, meshes, radau(degree)
        self._scales, self._variables, self._rows = scales, _Ledger(), _Ledger()
        self._linear: list[Entries] = []
        costs: list[Term] = []
        terms: list[Term] = []
        self._design = self._variables.take(scales.design.shape, scales.design)
        self._places = [self._lay_out(index) for index in range(len(meshes))]
        for index, (mesh, places) in enumerate(zip(meshes, self._places, strict=True)):
            cost, dynamics = self._terms(mesh, places)
            costs.append(Term(elements.costs[index], *cost))
            terms.append(Term(elements.nodes[index], *dynamics))
            self._limit_degrees(index)
        ends = [[*x.times, *x.states[0, 0], *x.states[-1, -1]] for x in self._places]
        self._ends = np.concatenate([self._design, *ends])
        general = scales.boundary[self.statement.boundary.variable < 0]
        self._end_rows = self._rows.take(general.shape, general)
        once, rows = (self._ends[None], np.zeros(1)), self._end_rows[None]
        costs.append(Term(elements.end_cost, *once, np.zeros((1, 1), np.intp), np.ones((1, 1))))
        terms.append(Term(elements.ends, *once, rows, np.ones(rows.shape)))
        # With J counted once for each interval, multipliers keep their size as the mesh is refined.
        cost_size = scales.cost / sum(len(mesh.arcs) for mesh in meshes)
        sizes = self._variables.sizes, self._rows.sizes, cost_size
        self._program = Program(costs, terms, self._linear, sizes)
        self._set_bounds()

    def _lay_out(self, index: int) -> _Places:
        stage, mesh, scales = self.statement.stages[index], self._meshes[index], self._scales
        take, degree, count = self._variables.take, len(self._rule.nodes), len(mesh.arcs)
        times = take((2,), scales.time)
        arcs = times[None] if len(mesh.kinds) == 1 else take((len(mesh.kinds), 2), scales.time)
        if len(arcs) > 1:  # each starts where the last ends, and together they fill the stage
            self._equate(np.array([[times[0], arcs[0, 0]]]), [1, -1], scales.time)
            self._equate(np.column_stack([arcs[:-1], arcs[1:, 0]]), [1, 1, -1], scales.time)
            self._equate(np.array([[*arcs[-1], *times]]), [1, 1, -1, -1], scales.time)
        points = take((count * degree + 1, len(scales.states)), scales.states)
        states = points[degree * np.arange(count)[:, None] + np.arange(degree + 1)]
        controls = take((count, degree, len(scales.controls[index])), scales.controls[index])
        by_state = np.moveaxis(states, 1, -1)[:, None]
        defects = self._equate(by_state, -self._rule.slopes[:, None], scales.states)
        general = scales.path[index][_general(stage.path, _node_count(stage))]
        path_rows = self._rows.take((count, degree, len(general)), general)
        return _Places(times, arcs, states, controls, defects, path_rows)

    def _equate(self, columns: Indices, weights: Value, sizes: Value) -> Indices:
        """Add rows that sum weighted variables along the last axis."""
        columns, weights = np.broadcast_arrays(columns, np.asarray(weights, dtype=float))
        rows = self._rows.take(columns.shape[:-1], sizes)
        if rows.size:
            self._linear.append(
                Entries(np.broadcast_to(rows[..., None], columns.shape), columns, weights)
            )
        return rows

    def _terms(self, mesh: Mesh, places: _Places) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
        starts, widths = (x[:, None] for x in mesh.local_edges)
        shape = places.controls.shape[:2]

        def flat(*parts: Value) -> Value:
            spread = [np.broadcast_to(x, (*shape, np.shape(x)[-1])) for x in parts]
            return np.concatenate(spread, axis=-1).reshape(shape[0] * shape[1], -1)

        where = flat(places.at_nodes, self._design, places.arcs[mesh.arcs][:, None])
        shares = (starts + widths * self._rule.nodes).ravel()
        quadrature = (widths * self._rule.weights).reshape(-1, 1)
        weights = flat(widths[..., None] + 0 * places.defects, np.ones(places.path_rows.shape))
        return (
            (where, shares, np.zeros(quadrature.shape, np.intp), quadrature),
            (where, shares, flat(places.defects, places.path_rows), weights),
        )

    def _limit_degrees(self, index: int) -> None:
        mesh, controls, nodes = self._meshes[index], self._places[index].controls, self._rule.nodes
        for kind, degree in ((STEPS, 0), (SINGULAR, max(len(nodes) - 2, 0))):
            intervals, which = np.nonzero(mesh.kinds[mesh.arcs] == kind)
            sizes = self._scales.controls[index][which, None]
            self._equate(
                controls[intervals, :, which][:, None], beyond_degree(nodes, degree), sizes
            )

    def _set_bounds(self) -> None:
        """Give each variable its tightest bounds, and remember which slot owns each."""
        count, boundary = self._variables.count, self.statement.boundary
        end_slots = self._ends[boundary.variable]
        end_slots[boundary.variable < 0] = count + self._end_rows
        groups = [(boundary, end_slots, boundary.equality, boundary.variable >= 0)]
        for stage, mesh, places in zip(
            self.statement.stages, self._meshes, self._places, strict=True
        ):
            general = _general(stage.path, _node_count(stage))
            slots = places.at_nodes[..., np.where(general, 0, stage.path.variable)]
            slots[..., general] = count + places.path_rows
            held = (mesh.kinds[mesh.arcs][..., None] == np.arange(len(general))).any(axis=1)
            equal = np.repeat((stage.path.equality | held)[:, None], slots.shape[1], axis=1)
            equal[:-1, -1] |= held[1:] & stage.on_states  # a boundary arc starts on its boundary
            groups.append((stage.path, slots, equal, ~general))
        self._shapes = [slots.shape for _, slots, _, _ in groups]
        fields = [
            np.broadcast_arrays(
                slots,
                equal,
                np.where(plain, rows.slope, 1.0),
                np.where(plain, rows.limit, 0.0),
                np.array(rows.labels, dtype=object),
            )
            for rows, slots, equal, plain in groups
        ]
        self._slots, equal, self._slopes, limits, labels = (
            np.concatenate([np.ravel(x) for x in each]) for each in zip(*fields, strict=True)
        )
        self._low, self._high = (np.zeros(count + self._rows.count) for _ in range(2))
        self._low[:count], self._high[:count] = -np.inf, np.inf
        self._low[self._slots[self._slots >= count]] = -np.inf
        self._low[np.concatenate([places.arcs[:, 1] for places in self._places])] = 0.0
        self._owners = np.full((2, len(self._low)), -1)
        for owners, bounds, sense in zip(
            self._owners, (self._low, self._high), (-1, 1), strict=True
        ):
            mine = np.flatnonzero(equal | (sense * self._slopes > 0))
            # The last to be written wins: the tightest, then an equality, then an end condition.
            mine = mine[np.lexsort((-mine, equal[mine], -sense * limits[mine]))]
            owners[self._slots[mine]], bounds[self._slots[mine]] = mine, limits[mine]
        sizes = np.concatenate([self._variables.sizes, self._rows.sizes])
        for slot in np.flatnonzero(self._low - self._high > _ROUNDING * sizes)[:1]:
            clash = labels[self._owners[:, slot]].tolist()
            raise InfeasibleError(f"No path exists: {' contradicts '.join(clash)}.", clash)
        self._low = np.minimum(self._low, self._high)

    def solve(self, start: Path, options: Mapping[str, Any]) -> tuple[Path, Outcome]:
        count = self._variables.count
        bounds, rows = ((self._low[part], self._high[part]) for part in np.s_[:count, count:])
        outcome = self._program.solve(self._point(start), bounds, rows, options)
        return self._path(outcome.point), outcome

    def fit(self, path: Path) -> Path:
        """Give a path that has no costates those that come nearest to proving it optimal."""
        values, count = self._point(path).variables, self._variables.count
        slack = np.minimum(values - self._low[:count], self._high[:count] - values)
        weights = np.full(count, _COSTATE_WEIGHT)
        active = self._low[count:] == self._high[count:]
        boundary = path.at_ends(self.statement.boundary.sx)[:, 0] / self._scales.boundary
        active[self._end_rows] |= boundary[self.statement.boundary.variable < 0] > -_ACTIVE
        for piece, places, sizes in zip(path.pieces, self._places, self._scales.path, strict=True):
            stage = piece.stage
            weights[places.controls] = 1 / np.sqrt(piece.shares * piece.shares.size)[..., None]
            weights[places.times] = 1.0
            rows = piece.rows / sizes
            active[places.path_rows] |= (
                rows[..., _general(stage.path, _node_count(stage))] > -_ACTIVE
            )
        weights[self._design] = 1.0
        weights[slack < _ACTIVE * self._variables.sizes] = 0.0
        return self._path(self._program.fitted(values, weights, np.flatnonzero(active)))

    def _point(self, path: Path) -> Point:
        count, degree = self._variables.count, len(self._rule.nodes)
        values, duals = np.zeros(count), np.zeros(len(self._low))
        values[self._design] = path.design
        known = path.end_multipliers
        multipliers = [np.zeros(self._shapes[0]) if known is None else known]
        for given, mesh, places in zip(path.pieces, self._meshes, self._places, strict=True):
            piece, ends = given.on(mesh.edges, degree), given.duration * mesh.arc_ends
            values[places.arcs] = np.column_stack([piece.start + ends[:-1], np.diff(ends)])
            values[places.times] = piece.start, piece.duration
            values[places.states], values[places.controls] = piece.states, piece.controls
            duals[count + places.defects] = piece.costates * self._rule.weights[:, None]
            multipliers.append(
                (piece.multipliers * piece.shares[..., None]).ravel() * piece.duration
            )
        np.add.at(duals, self._slots, np.concatenate(multipliers) * self._slopes)
        return Point(values, duals[:count], duals[count:])

    def _path(self, point: Point) -> Path:
        duals = np.concatenate([point.bound_multipliers, point.row_multipliers])[self._slots]
        owners = self._owners[(duals > 0).astype(int), self._slots]
        owned = np.where(owners == np.arange(len(owners)), duals / self._slopes, 0.0)
        ends, *masses = np.split(owned, np.cumsum([np.prod(x) for x in self._shapes[:-1]]))
        pieces = [
            self._piece(index, point, mass.reshape(self._shapes[index + 1]))
            for index, mass in enumerate(masses)
        ]
        return Path(self.statement, pieces, ends)

    def _piece(self, index: int, point: Point, masses: FloatArray) -> Piece:
        stage, mesh, places = self.statement.stages[index], self._meshes[index], self._places[index]
        values, rule = point.variables, self._rule
        start, duration = values[places.times].tolist()
        lengths = np.maximum(values[places.arcs[:, 1]], _LEAST_DURATION * self._scales.time)
        widths = mesh.local_edges[1] * lengths[mesh.arcs]
        edges = np.concatenate([[0.0], np.cumsum(widths)[:-1] / widths.sum(), [1.0]])
        costates = point.row_multipliers[places.defects] / rule.weights[:, None]
        edge_costates = np.zeros((len(edges), costates.shape[-1]))
        piece = Piece(
            stage, values[self._design], start, duration, edges, values[places.states],
            values[places.controls], costates, masses / (widths[:, None] * rule.weights)[..., None],
            edge_costates, np.zeros_like(masses[:, 0]),
        )  # fmt: skip
        edge_costates[:-1] = basis(rule.nodes, 0.0) @ costates
        slopes = piece.nodes[-1].jacobian(stage.lagrangian, stage.symbols.states)[:, 0]
        edge_costates[-1] = edge_costates[-2] - widths[-1] * rule.weights @ slopes
        return piece
