"""`shoot`: boundary-value problems, by single and multiple shooting."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, Unpack

import casadi
import numpy as np

from phugoid.engine import Options, Run, simulate
from phugoid.errors import InputError, ModelError, NoAnswerError, SimulationError
from phugoid.math import Expression, FloatArray, Value
from phugoid.model import Group, Model, as_numbers
from phugoid.solve.batched import Batched
from phugoid.solve.roots import Root, RootError, find_root
from phugoid.solve.sensitivity import Sensitivities, sensitivities
from phugoid.solve.status import RootStatus
from phugoid.solve.strategies import Strategy
from phugoid.solve.unknowns import (
    Free,
    Requirements,
    Unknowns,
    first_values,
    found_value,
    named_requirements,
    residuals_of,
    with_values,
)
from phugoid.solve.variations import START, UNTIL

Conditions: TypeAlias = Callable[[Model, Model], Requirements]

MAX_UNKNOWNS = 2000
"""The Jacobian is dense, so its factoring sets the limit."""

# Step control makes the residuals noisy, so the runs are tighter than the answer need be.
_TOLERANCE = 1e-11
# Share of its terms by which a condition may be missed: at a root, and where the search stalls.
_ROOT_MISS, _STALLED_MISS = 1e-6, 1e-9
# Joints lie this share of a segment past even times. An event at a round time or half-way would
# else fall on a joint, and fire in both segments or in neither.
_OFF_ROUND = 0.01 * 2**0.5


@dataclass(frozen=True)
class Shot:
    """A solution. ``shot["theta"]`` is the value found for a free quantity.

    Attributes
    ----------
    free, until
        What was found, entry by entry, and the end time.
    runs
        One for each segment.
    residuals
        What remains of each condition.
    root
        The search, with its history.
    """

    free: dict[str, float]
    until: float
    runs: Sequence[Run]
    residuals: dict[str, float]
    root: Root

    def __getitem__(self, name: str) -> Any:
        return found_value(self.free, name)

    @property
    def run(self) -> Run:
        """The whole flight, from single shooting."""
        if len(self.runs) != 1:
            raise InputError("Multiple shooting has a run for each segment. Use at(), or runs.")
        return self.runs[0]

    def at(self, time: Value, name: str) -> Any:
        """Return a quantity at a time, or at an array of times, from whichever segment holds it."""
        times, sense = as_numbers("time", time), np.sign(self.until - self.runs[0].start_time)
        joints = [sense * run.start_time for run in self.runs[1:]]
        segments = np.searchsorted(joints, sense * times, side="right")
        values = np.empty(times.shape + np.shape(self.runs[0].final[name]))
        for segment in np.unique(segments):
            values[segments == segment] = self.runs[segment].at(times[segments == segment])[name]
        return values[()]

    def __repr__(self) -> str:
        found = ", ".join(f"{label} = {value:.8g}" for label, value in self.free.items())
        return f"<Shot: {found}>"


class ShootingError(NoAnswerError):
    """The conditions were not met. ``best`` is the `Shot` that came closest."""

    def __init__(self, message: str, best: Shot) -> None:
        super().__init__(message)
        self.best = best


def shoot(
    model: Model,
    *,
    free: Free,
    until: float,
    final: Mapping[str, Value] | None = None,
    require: Conditions | None = None,
    guess: Mapping[str, Value] | None = None,
    segments: int = 1,
    path: Mapping[str, Value] | None = None,
    solver: str | Strategy = "auto",
    **options: Unpack[Options],
) -> Shot:
    """Find starting values, parameters or an end time with which a run meets conditions.

    Parameters
    ----------
    free
        As for `trim`. ``"until"`` frees the end time.
    until
        The end time, or its guess. An event that stops the run makes the end instead.
    final
        The values wanted at the end, by the name of a state or output.
    require
        For any other conditions: ``lambda start, end: [end["h"] == start["h"] + end.time]``.
    guess
        Where the search starts; by default at the values that the run would have.
    segments, path
        More segments tame a motion that is too sensitive to shoot in one. ``path`` guesses states
        at evenly spaced times, from start to end; by default they go straight to their ``final``.
    solver
        A ``method`` of `find_root`. Only ``"auto"`` keeps to bounds.
    options
        As for `simulate`, but ``rtol`` and ``atol`` are 1e-11 unless given.

    Raises
    ------
    ShootingError
        If the conditions cannot be met. It holds the closest shot.
    """
    options = Options(rtol=_TOLERANCE, atol=_TOLERANCE) | options
    problem = _Shooting(model, free, final or {}, require, segments, until, options)
    start = problem.first_point(guess or {}, final or {}, path or {})
    bounded = solver == "auto"
    try:
        root = find_root(
            lambda x: problem.linearised(x)[0],
            start,
            method=solver,
            jacobian=lambda x: problem.linearised(x)[1],
            bounds=(problem.low, problem.high) if bounded else None,
        )
    except RootError as error:
        root = error.best
    return problem.verdict(root)


class _Shooting:
    """The unknowns are the free quantities, then the states at the start of each later segment.

    Each segment takes its modes and its phase from the end of the one before.
    """

    def __init__(
        self,
        model: Model,
        free: Free,
        final: Mapping[str, Value],
        require: Conditions | None,
        segments: int,
        until: float,
        options: Options,
    ) -> None:
        self._model, self._segments, self._until, self._options = model, segments, until, options
        equations, self._start = model.equations(), options.get("start", 0.0)
        self._inputs, self._states = equations.inputs, equations.states
        clock = Model()
        clock.parameter(
            UNTIL, until, bounds=(self._start, None) if until > self._start else (None, self._start)
        )
        self._known = Group(
            self._inputs.kind, (*self._inputs.quantities, *clock.quantities.values())
        )
        self._unknowns = unknowns = Unknowns(self._known, free)
        self._check_segments()
        joints = self._states.labels * (segments - 1)
        self.low = np.concatenate([unknowns.low, np.tile(self._states.low, segments - 1)])
        self.high = np.concatenate([unknowns.high, np.tile(self._states.high, segments - 1)])
        self._shares = np.array([0.0, *(np.arange(1, segments) + _OFF_ROUND) / segments, 1.0])
        self._modes = equations.modes
        carried = self._states.labels + self._modes.labels + [START] * (UNTIL in unknowns.labels)
        self._by = list(dict.fromkeys(unknowns.labels + carried * (segments > 1)))
        self._read_conditions(final, require)
        if len(self._labels) < len(unknowns.labels):
            raise InputError(
                f"{len(unknowns.labels)} quantities are free, but there are {len(self._labels)} "
                "conditions. Free fewer, or add to final= or require=."
            )
        self._labels += [f"joint of {label}" for label in joints]
        self._cached = functools.lru_cache(1)(self._flown)

    def _check_segments(self) -> None:
        equations, count = self._model.equations(), self._segments
        most = MAX_UNKNOWNS // max(self._states.size, 1)
        if not (isinstance(count, int) and 1 <= count <= most):
            raise InputError(f"segments must be a whole number from 1 to {most}, not {count!r}.")
        for event in equations.events if count > 1 else ():
            if event.once or event.at_start:
                raise InputError(
                    f"A segment cannot know whether event {event.name!r} has already happened, "
                    "since it fires once or at the start. Use segments=1, or have it set a mode "
                    "that its when= reads."
                )

    def _read_conditions(self, final: Mapping[str, Value], require: Conditions | None) -> None:
        """Write the conditions in stand-ins for the quantities at both ends."""
        ends = Model("start"), Model("end")
        for end in ends:
            for name, quantity in self._model.quantities.items():
                end.parameter(name, np.zeros(quantity.shape))
        group = Group("quantity", ends[1].quantities.values())
        required = {
            f"miss of {name}": Expression(group.sx[group[name].span], group[name].shape)
            - group.checked(name, value)
            for name, value in final.items()
        }
        required |= named_requirements(require(*ends) if require else (), "requirement")
        self._labels, residuals = residuals_of(required)
        places = {}
        for side, end in enumerate(ends):
            stand_ins = Group("quantity", end.quantities.values())
            symbols = casadi.vertcat(end.time.sx, stand_ins.sx).nonzeros()
            for label, symbol in zip(["time", *stand_ins.labels], symbols, strict=True):
                places[symbol.element_hash()] = (side, label)
        used = casadi.symvar(residuals)
        if any(symbol.element_hash() not in places for symbol in used):
            raise ModelError("Write require= in its two arguments, as in end['h'], not model['h'].")
        self._reads = [places[symbol.element_hash()] for symbol in used]
        symbols = casadi.vertcat(casadi.SX(0, 1), *used)
        self._conditions = Batched(symbols, residuals, casadi.jacobian(residuals, symbols))

    def first_point(
        self, guess: Mapping[str, Value], final: Mapping[str, Value], path: Mapping[str, Value]
    ) -> FloatArray:
        self._unknowns.check_guess(guess, "Give it in initial=, parameters= or controls=.")
        others = {name: value for name, value in guess.items() if name != UNTIL}
        self._values = np.append(
            first_values(self._model, self._options, others), guess.get(UNTIL, self._until)
        )
        states, shares = self._states, self._shares[1:-1]
        first = self._values[: states.size]
        lines = {name: [states.pick(name, first), x] for name, x in final.items() if name in states}
        joints = np.tile(first, (len(shares), 1))
        for name, given in (lines | dict(path)).items():
            points = states.checked(name, given, many=True).reshape(len(given), -1)
            evenly = np.linspace(0, 1, len(points))
            joints[:, states[name].span] = np.transpose(
                [np.interp(shares, evenly, x) for x in points.T]
            )
        return np.concatenate([self._values[self._unknowns.places], joints.ravel()])

    def _leg(self, x: FloatArray, segment: int, before: Run | None) -> tuple[float, Options]:
        """Return the end time and the options of a segment, given the run of the one before."""
        values = dict(zip(self._unknowns.labels, x.tolist(), strict=False))
        until = values.pop(UNTIL, self._until)
        times = [*(self._start + self._shares[:-1] * (until - self._start)).tolist(), until]
        options = with_values(self._options, self._inputs, values) | Options(start=times[segment])
        if before is not None:
            initial = self._states.unpack(x[self._joint(segment)])
            initial |= {name: before.final[name] for name in self._modes}
            options |= Options(initial=initial, phase=before.final_phase)
        return times[segment + 1], options

    def _joint(self, segment: int) -> slice:
        """Return where the starting states of a later segment lie among the unknowns."""
        first = len(self._unknowns.labels) + (segment - 1) * self._states.size
        return slice(first, first + self._states.size)

    def _chains(self, legs: Sequence[Sensitivities]) -> FloatArray:
        """Return, for each segment, the derivatives of what its run varies by, by the unknowns."""
        labels, chains = self._unknowns.labels, np.zeros((len(legs), len(self._by), len(self.low)))
        for segment, chain in enumerate(chains):
            for row, label in enumerate(self._by):
                if label in (START, UNTIL) and label not in self._inputs:
                    chain[row, labels.index(UNTIL)] = self._shares[segment + (label == UNTIL)]
                elif segment and label in self._states:
                    chain[row, self._joint(segment).start + self._states[label].start] = 1
                elif segment and label in self._modes:
                    chain[row] = legs[segment - 1].final(label) @ chains[segment - 1]
                elif label in labels:
                    chain[row, labels.index(label)] = 1
        return chains

    def _read(
        self, found: Sensitivities, side: int, label: str, x: FloatArray
    ) -> tuple[float, Value]:
        """Return a quantity at one end, and its derivatives by what the run varies."""
        run, own = found.flown, np.equal(self._by, label) * 1.0
        if label == "time":
            return (run.end_time, found.end_time()) if side else (self._start, own)
        if label in self._model.equations().parameters:
            labels = self._unknowns.labels
            return x[labels.index(label)] if own.any() else self._known.pick(
                label, self._values
            ), own
        if side:
            return run.final[label], found.final(label)
        return run.at(self._start)[label], found.at(self._start, label)

    def linearised(self, x: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return the residuals, their Jacobian, and the size of their terms."""
        return self._cached(x.tobytes())

    def _flown(self, key: bytes) -> tuple[FloatArray, FloatArray, FloatArray]:
        x, states, count = np.frombuffer(key), self._states, len(self._labels)
        failure = np.full(count, np.nan), np.zeros((count, len(x))), np.ones(count)
        if not ((x >= self.low) & (x <= self.high)).all():
            return failure
        parameters = self._model.equations().parameters
        of = [label for _, label in self._reads if label != "time" and label not in parameters]
        of += [*states, *self._modes] * (self._segments > 1)
        legs: list[Sensitivities] = []
        for segment in range(self._segments):
            before = legs[-1].flown if legs else None
            if before is not None and before.status == "stopped":
                return failure
            end, options = self._leg(x, segment, before)
            try:
                legs.append(sensitivities(self._model, self._by, until=end, of=of, **options))
            except SimulationError:
                return failure
        chains = self._chains(legs)
        reads = [self._read(legs[-side], side, label, x) for side, label in self._reads]
        values = np.array([value for value, _ in reads])
        slopes = np.array(
            [
                slope @ chains[-side]
                for (_, slope), (side, _) in zip(reads, self._reads, strict=True)
            ]
        )
        residuals, by_values = (part[0] for part in self._conditions(values[None]))
        parts = [
            (residuals[:, 0], by_values @ slopes, np.abs(by_values) @ np.fmax(np.abs(values), 1))
        ]
        for segment, leg in enumerate(legs[:-1]):
            joint = self._joint(segment + 1)
            ends = np.array([leg.flown.final[label] for label in states.labels])
            slopes = np.array([leg.final(label) for label in states.labels]) @ chains[segment]
            slopes[:, joint] -= np.eye(states.size)
            parts.append((ends - x[joint], slopes, np.fmax(np.abs(ends), 1)))
        residuals, jacobian, sizes = map(np.concatenate, zip(*parts, strict=True))
        return residuals, jacobian, sizes

    def verdict(self, root: Root) -> Shot:
        """Return the solution, or raise. A root of a very sensitive motion can miss by far."""
        x, count = root.x, len(self._unknowns.labels)
        residuals, _, sizes = self.linearised(x)
        inside = np.clip(x, self.low, self.high)
        runs: list[Run] = []
        try:
            for segment in range(self._segments):
                end, options = self._leg(inside, segment, runs[-1] if runs else None)
                runs.append(simulate(self._model, until=end, **options))
        except SimulationError as error:
            advice = " Try another guess=, or more segments."
            raise SimulationError(
                f"No shot could be flown. {error}{advice}", best=error.run
            ) from None
        free = dict(zip(self._unknowns.labels, x.tolist(), strict=False))
        conditions = len(self._labels) - (len(x) - count)
        named = dict(zip(self._labels[:conditions], residuals.tolist(), strict=False))
        shot = Shot(free, runs[-1].end_time, runs, named, root)
        misses, converged = np.abs(residuals) / sizes, root.status == RootStatus.CONVERGED
        if (misses <= (_ROOT_MISS if converged else _STALLED_MISS)).all():
            return shot
        reason, remedy = root.status.reason, "Try another guess=, or more segments."
        if converged:
            reason, remedy = "the end is too sensitive to the start", "Use more segments."
        elif limits := self._unknowns.describe_limits(x[:count]):
            reason, remedy = limits, "Widen the bounds, or ask for less."
        worst = int(np.argmax(misses))
        raise ShootingError(
            f"No solution: {reason}. The {self._labels[worst]} remains {residuals[worst]:.4g}. "
            + remedy,
            shot,
        )
