"""From a `Problem` as the user wrote it to its canonical `Statement`."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

import casadi
import numpy as np
from casadi import SX

from phugoid.errors import InputError, ModelError
from phugoid.math import Expression, FloatArray
from phugoid.optimal.problem.declaration import Problem
from phugoid.optimal.problem.formulas import column, gradient, pick, usage, uses
from phugoid.optimal.problem.phases import ProblemPhase
from phugoid.optimal.problem.statement import Row, Stage, Statement, Symbols


def pose(problem: Problem) -> Statement:
    return _Posing(problem).statement()


def _bounds(label: str, formula: SX, low: float, high: float, given: bool = True) -> Iterator[Row]:
    if low == high:
        yield Row(f"{label} == {low:.10g}", formula - low, True, given)
        return
    if math.isfinite(low):
        yield Row(f"{label} >= {low:.10g}", low - formula, False, given)
    if math.isfinite(high):
        yield Row(f"{label} <= {high:.10g}", formula - high, False, given)


def _distinct(rows: Sequence[Row]) -> list[Row]:
    """Drop rows that repeat another, and number labels that do."""
    seen: Counter[str] = Counter()
    kept: dict[str, Row] = {}
    for row in rows:
        if row.label in kept and casadi.is_equal(row.formula, kept[row.label].formula, 3):
            continue
        seen[row.label] += 1
        label = row.label + f" ({seen[row.label]})" * (seen[row.label] > 1)
        kept[label] = row._replace(label=label)
    return list(kept.values())


class _Posing:
    """An integral that only adds to J is a running cost; any other becomes a further state."""

    def __init__(self, problem: Problem) -> None:
        if problem.objective is None:
            raise InputError(
                "Say what to optimise first, as in problem.minimize(problem.duration)."
            )
        self.problem, self.equations = problem, problem.equations()
        equations, parameters = self.equations, self.equations.parameters
        self.sense, self.cost = problem.objective[0], problem.objective[0] * problem.objective[1]
        free = np.array([label in problem.freed for label in parameters.labels], dtype=bool)
        self.free, design = free, pick(parameters.sx, free)
        self.moving = column(
            [equations.time, equations.states.sx, equations.controls.sx, equations.modes.sx]
        )
        self.conditions = [
            (row._replace(formula=equations.closed(row.formula)), phases)
            for row, phases in problem.conditions
        ]
        jumps = [jump.sx for phase in problem.phases for jump in phase.link.jump.values()]
        demands = column([row.formula for row, _ in self.conditions] + jumps)
        self.running, self.carried = [], []
        for integral in problem.integrals:
            weight = gradient(self.cost, integral.symbol)
            others = set(map(SX.element_hash, casadi.symvar(weight)))
            others -= set(map(SX.element_hash, parameters.sx.nonzeros()))
            if others or uses(demands, integral.symbol):
                self.carried.append(integral)
            elif uses(self.cost, integral.symbol):
                self.running.append((integral, weight))
        count, values = len(self.carried), parameters.pack(problem.parameter_values)
        first = equations.initial_values(values, problem.initial_values)[0]
        states = column([equations.states.sx, SX.sym("integral", count)])
        self.symbols = Symbols(
            equations.time,
            states,
            SX.sym("costate", states.numel()),
            design,
            pick(parameters.sx, ~free),
            values[~free],
            equations.states.labels + [str(integral.symbol) for integral in self.carried],
            np.compress(free, parameters.labels).tolist(),
            np.compress(~free, parameters.labels).tolist(),
            (np.append(first, np.zeros(count)), values[free]),
        )
        self.firsts = [column([x.first, SX.sym("first", count)]) for x in problem.phases]
        self.lasts = [column([x.last, SX.sym("last", count)]) for x in problem.phases]

    def statement(self) -> Statement:
        phases = self.problem.phases
        stages = [self._stage(phase) for phase in phases]
        ends = [self.symbols.design]
        for phase, first, last in zip(phases, self.firsts, self.lasts, strict=True):
            ends += [phase.start, phase.duration.sx, first, last]
        rows = [*self._start(), *self._links(), *self._entries(stages)]
        rows += [row for row, _ in self.conditions if not uses(row.formula, self.moving)]
        totals = column(x.symbol for x in self.carried + [each for each, _ in self.running])
        values = column([self.lasts[-1][self.equations.states.size :, 0], SX(len(self.running), 1)])
        cost, *formulas = casadi.substitute(
            column([self.cost, *(row.formula for row in rows)]), totals, casadi.densify(values)
        ).nonzeros()
        rows = [row._replace(formula=x) for row, x in zip(rows, formulas, strict=True)]
        self._check_symbols(column([cost, *formulas]), column(ends))
        return Statement(self.symbols, stages, column(ends), cost, _distinct(rows), self.sense)

    def _stage(self, phase: ProblemPhase) -> Stage:
        equations, controls, states = self.equations, self.equations.controls, self.equations.states

        def here(phases: Sequence[ProblemPhase] | None) -> bool:
            return phases is None or phase in phases

        rates = [equations.rates[phase.name], *(x.integrand * here(x.phases) for x in self.carried)]
        cost = sum((w * x.integrand for x, w in self.running if here(x.phases)), SX(0))
        rows = [x for x, where in self.conditions if here(where) and uses(x.formula, self.moving)]
        visible = column([states.sx, equations.modes.sx, controls.sx, equations.outputs.sx])
        wanted = column([cost, *rates, *(row.formula for row in rows)])
        # Resolved together, so that each table is searched once.
        resolved = casadi.cse(phase.resolved(column([wanted, visible])))
        dynamics, visible = resolved[: wanted.numel(), 0], resolved[wanted.numel() :, 0]
        count, first = self.symbols.states.numel(), states.size + equations.modes.size
        rows = [row._replace(formula=dynamics[1 + count + k]) for k, row in enumerate(rows)]
        # A control that changes nothing here keeps its declared value.
        chosen = np.asarray(usage(dynamics, controls.sx).any(axis=0))
        if not chosen.all():
            declared = SX(casadi.DM(controls.declared[~chosen]))
            visible = casadi.substitute(visible, pick(controls.sx, ~chosen), declared)
        limits: list[Row] = []
        for group, start, own in ((controls, first, chosen), (states, 0, [False] * states.size)):
            for k, label in enumerate(group.labels):
                ends = self.problem.choices.get(label, [group.low[k], group.high[k]])
                limits += _bounds(label, visible[start + k], ends[0], ends[-1], bool(own[k]))
        labels, choices = np.compress(chosen, controls.labels).tolist(), self.problem.choices
        stage = Stage(
            phase.name,
            self.symbols,
            pick(controls.sx, chosen),
            labels,
            dynamics[1 : 1 + count, 0],
            dynamics[0],
            [row for row in _distinct(limits + rows) if not self._holds_anyway(row)],
            visible,
            {k: choices[label] for k, label in enumerate(labels) if label in choices},
        )
        self._check_symbols(column([dynamics, visible]), stage.variables)
        return stage

    def _holds_anyway(self, row: Row) -> bool:
        if uses(row.formula, self.symbols.states):
            return False
        value = self.symbols.numeric(row.formula)
        if not value.is_constant():
            return False
        return float(value) == 0 or (float(value) < 0 and not row.equality)

    def _start(self) -> Iterator[Row]:
        problem, parameters, first = self.problem, self.equations.parameters, self.firsts[0]
        for k in np.flatnonzero(self.free).tolist():
            limits = parameters.low[k], parameters.high[k]
            yield from _bounds(parameters.labels[k], parameters.sx[k], *limits)
        yield from _bounds("start", problem.phases[0].start, *problem.start_span)
        values = self._first_values()
        numbers = self.symbols.numeric(values)
        for k, label in enumerate(self.symbols.state_labels):
            if label not in problem.freed:
                text = f"initial({label}) == {problem.names.of(numbers[k])}"
                yield Row(text, first[k] - values[k], True, True)

    def _first_values(self) -> SX:
        equations = self.equations
        starts = self.problem.starting_values()[: equations.states.size, 0]
        values = column([starts, SX.zeros(len(self.carried))])
        others = column([equations.time, equations.controls.sx])
        known = column([self.problem.phases[0].start, *equations.controls.declared])
        return casadi.substitute(values, others, known)

    def _links(self) -> Iterator[Row]:
        phases, states = self.problem.phases, self.equations.states
        for k, phase in enumerate(phases):
            place = f" of phase {k + 1}" * (len(phases) > 1)
            yield from _bounds(f"duration{place}", phase.duration.sx, *phase.span)
            if not k:
                continue
            before, values = phases[k - 1], SX(self.lasts[k - 1])
            yield Row(f"start{place}", phase.start - before.start - before.duration.sx, True, True)
            for name in (name for name in phase.link.jump if name in states):
                values[states[name].span] = before.final(phase.link.jump[name]).sx
            for index, label in enumerate(self.symbols.state_labels):
                formula = self.firsts[k][index] - values[index]
                yield Row(f"{label} entering phase {k + 1}", formula, True, True)
            if event := phase.link.event:
                yield Row(f"event {event.name}", before.final(Expression(event.guard.sx)).sx, True)

    def _entries(self, stages: Sequence[Stage]) -> Iterator[Row]:
        """Impose state constraints at each first point, unless they hold there already."""
        symbols, problem = self.symbols, self.problem
        moving = column([symbols.time, symbols.states])
        pinned: FloatArray = np.array([x not in problem.freed for x in symbols.state_labels])
        old, new = pick(self.firsts[0], pinned), pick(self._first_values(), pinned)
        if problem.start_span[0] == problem.start_span[1]:
            old, new = column([old, problem.phases[0].start]), column([new, problem.start_span[0]])
        for k, (phase, stage) in enumerate(zip(problem.phases, stages, strict=True)):
            for row in stage.conditions:
                if row.equality or uses(row.formula, stage.controls):
                    continue
                formula = casadi.substitute(
                    row.formula, moving, column([phase.start, self.firsts[k]])
                )
                if k:
                    jumped = column(problem.model[x.partition("[")[0]].sx for x in phase.link.jump)
                    inherited = any(row.label == x.label for x in stages[k - 1].conditions)
                    if inherited and not uses(row.formula, jumped) and not phase.link.event:
                        continue
                elif self._holds_anyway(row._replace(formula=casadi.substitute(formula, old, new))):
                    continue
                place = f"phase {k + 1}" if k else "the path"
                yield Row(f"{row.label} at the start of {place}", formula, False)

    def _check_symbols(self, formulas: SX, allowed: SX) -> None:
        inputs = [allowed, self.symbols.constants]
        function = casadi.Function("uses", inputs, [formulas], {"allow_free": True})
        if function.has_free():
            raise ModelError(
                f"The problem uses {function.get_free()[0]!r} where it has no value. It may belong "
                "to another model or problem. To use an end value along the path, or in a mode, "
                "declare a parameter, free it, and require it to equal that value."
            )
