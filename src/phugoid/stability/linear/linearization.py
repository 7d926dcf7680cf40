"""`linearize`: the exact linear model of any `Model`, in any coordinates."""

import contextlib
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import casadi
import numpy as np
from casadi import SX

from phugoid.errors import InputError, NoAnswerError
from phugoid.math import FloatArray, Value
from phugoid.model import Equations, Model
from phugoid.solve import Batched
from phugoid.stability.linear.blocks import inverse
from phugoid.stability.linear.matrices import Matrices
from phugoid.stability.linear.operating_point import Laws, Point, Where

Signals: TypeAlias = str | Sequence[str] | Mapping[str, Value] | None

# A gradient that adds less than this share of its length to those before it is no new direction.
_NEW_DIRECTION = 1e-6
# An entry this far below the terms that it is summed from is left over from their rounding.
_ROUNDING = 2e-15
# Work arrays for this many conditions stay in the cache, and need no fresh memory.
_ROWS_AT_ONCE = 256
_KEPT = 8
_prepared: "weakref.WeakKeyDictionary[Equations, dict[Any, _Derivatives]]" = (
    weakref.WeakKeyDictionary()
)


def linearize(
    model: Model,
    at: Where = None,
    *,
    time: Value = None,
    states: Signals = None,
    inputs: str | Sequence[str] | None = None,
    outputs: Signals = None,
    feedback: Laws = None,
    phase: str | None = None,
) -> Any:
    """Linearise a model, with exact derivatives.

    Parameters
    ----------
    at
        A trim, many trims, a run (with ``time``), or values by name. By default the declared ones.
    time
        One time, or several along a run. The run's control laws are not part of the result.
    states
        The coordinates: names of states or outputs, or formulas by name. What they leave free is
        held, except that an aircraft's actuators then act at once. By default the model's states;
        for an aircraft airspeed, alpha, q, theta, beta, p, r and phi, the altitude if air or
        gravity change with it, and any further states.
    inputs
        Names of controls or parameters. By default the controls.
    outputs
        As ``states``; by default the same.
    feedback
        Formulas to add to controls, by name. They close loops; the controls remain inputs.

    Returns
    -------
    control.StateSpace
        In deviations from the point, with named signals. A list for many trims or times.
    """
    signals: dict[str, Any] = {"states": states, "inputs": inputs, "outputs": outputs}
    return jacobians(model, at, time=time, feedback=feedback, phase=phase, **signals).system()


def jacobians(
    model: Model,
    at: Where = None,
    *,
    time: Value = None,
    states: Signals = None,
    inputs: str | Sequence[str] | None = None,
    outputs: Signals = None,
    feedback: Laws = None,
    phase: str | None = None,
) -> Matrices:
    """As `linearize`, but return plain `Matrices`: far quicker for many conditions."""
    point = Point(model, at, time=time, phase=phase, feedback=feedback)
    kept = _prepared.setdefault(point.equations, {})
    key = repr((states, inputs, outputs, point.phase, model.coordinates, len(model.held)))
    if feedback or isinstance(states, Mapping) or isinstance(outputs, Mapping):
        derivatives = _Derivatives(point, states, inputs, outputs)
    elif (derivatives := kept.get(key)) is None:  # type: ignore[assignment]
        if len(kept) == _KEPT:
            kept.clear()
        derivatives = kept[key] = _Derivatives(point, states, inputs, outputs, recurring=True)
    matrices = derivatives.at(point.rows)[0]
    return matrices if point.many else matrices.condition(0)


def linear_model(point: Point, rows: FloatArray) -> tuple[Matrices, FloatArray, FloatArray]:
    """Return the default linear model at each row, its states' values, and their rates."""
    return _Derivatives(point, None, [], None).at(rows)


@dataclass(frozen=True)
class _Column:
    labels: list[str]
    sx: SX


def _column(point: Point, signals: Signals, role: str) -> _Column:
    if not isinstance(signals, Mapping):
        signals = {
            name: name for name in ([signals] if isinstance(signals, str) else signals or [])
        }
    labels, parts = [], [SX(0, 1)]
    for name, formula in signals.items():
        parts.append(point.formula(formula, f"The {role} {name!r}"))
        count = parts[-1].numel()
        whole = isinstance(formula, str) and formula == name and count > 1
        numbered = [name] if count == 1 else [f"{name}[{k}]" for k in range(count)]
        labels += point.named[name].quantity.labels if whole else numbered
    return _Column(labels, casadi.vertcat(*parts))


class _Derivatives:
    """The derivatives of the coordinates' rates, and of everything that might be held."""

    def __init__(
        self,
        point: Point,
        states: Signals,
        inputs: str | Sequence[str] | None,
        outputs: Signals,
        *,
        recurring: bool = False,
    ) -> None:
        model, equations, x = point.model, point.equations, point.states
        self._extends = bool(model.coordinates)
        self._automatic = states is None and self._extends
        self._own_labels = equations.states.labels
        wanted = (model.coordinates or list(equations.states)) if states is None else states
        self._states = z = _column(point, wanted, "state")
        self._outputs = None if outputs is None else _column(point, outputs, "output")
        names = [inputs] if isinstance(inputs, str) else inputs
        entries = [point.inputs[name] for name in (equations.controls if names is None else names)]
        places = [k for entry in entries for k in range(point.inputs.size)[entry.span]]
        self._input_labels = [point.inputs.labels[k] for k in places]
        if min(places, default=x.numel()) < x.numel() or len(set(places)) < len(places):
            raise InputError("inputs= takes controls and parameters, each once.")
        u = point.inputs.sx[places, 0]
        if not z.labels or casadi.depends_on(z.sx, u):
            raise InputError("Give one or more states, none of which jumps when an input does.")
        held = [point.formula(formula) for formula in model.held]
        usual = _column(point, None if states is None else model.coordinates, "state").sx
        frame = casadi.jacobian(casadi.vertcat(z.sx, *held, usual, x), x)
        y = SX(0, 1) if self._outputs is None else self._outputs.sx
        own = casadi.jacobian(casadi.vertcat(point.rates, y), casadi.vertcat(x, u))
        # With H = ∂z/∂x, the derivative of ż is H·∂ẋ/∂x + Ḣ.
        H = frame[: len(z.labels), :]
        changed = H @ own[: x.numel(), :]
        changed[:, : x.numel()] += casadi.reshape(point.rate_of(casadi.vec(H)), H.shape)
        slopes = casadi.vertcat(changed, own)
        values = casadi.horzcat(
            casadi.vertcat(z.sx, x), casadi.vertcat(point.rate_of(z.sx), point.rates)
        )
        self._evaluate = Batched(point.symbols, frame, slopes, values, recurring=recurring)

    def at(self, rows: FloatArray) -> tuple[Matrices, FloatArray, FloatArray]:
        """Return the linear model at each row, its states' values, and their rates."""
        frame, slopes, values = self._evaluate(rows)
        count, size = len(self._states.labels), len(self._own_labels)
        chosen, first_own = self._basis(frame[0]), len(frame[0]) - size
        # States that a model's usual coordinates do not account for, such as those of actuators.
        added = [k - first_own for k in chosen if k >= first_own and self._extends]
        columns = [*range(count), *(chosen.index(first_own + k) for k in added)]
        labels = self._states.labels + [self._own_labels[k] for k in added]
        lines = [*range(count), *(count + k for k in added)]
        wanted = [*lines, *range(count + size, slopes.shape[1])]
        by_state = np.empty((len(rows), len(wanted), len(columns)))
        for first in range(0, len(rows), _ROWS_AT_ONCE):
            part = slice(first, first + _ROWS_AT_ONCE)
            some = slopes[part, wanted]
            tangents = _inverse(frame[part, chosen], some).take(columns, axis=2)
            found = np.matmul(some[:, :, :size], tangents, out=by_state[part])
            found[np.abs(found) <= _ROUNDING * (np.abs(some[:, :, :size]) @ np.abs(tangents))] = 0
        by_input = slopes[:, wanted, size:]
        (A, C), (B, D) = (np.split(x, [len(labels)], axis=1) for x in (by_state, by_input))
        if self._outputs is None:
            C, D = np.broadcast_to(np.eye(len(labels)), A.shape), np.zeros_like(B)
        outputs = labels if self._outputs is None else self._outputs.labels
        full, kept = Matrices(A, B, C, D, labels, self._input_labels, outputs), list(labels)
        if not self._automatic:
            kept = self._states.labels
            full = full.settled(
                [x for k, x in enumerate(labels) if k >= count and A[:, k, k].max() < 0]
            )
        elif "altitude" in kept:
            # If nothing depends on the height, it would only add a root at zero.
            effect = np.abs(by_state[:, :, kept.index("altitude")]).max()
            if effect <= _ROUNDING * np.abs(A).max():
                kept.remove("altitude")
        lines = [line for line, label in zip(lines, labels, strict=True) if label in kept]
        reduced = full.part(kept, None, kept if self._outputs is None else None)
        return reduced, values[:, lines, 0], values[:, lines, 1]

    def _basis(self, gradients: FloatArray) -> list[int]:
        """Choose the coordinates, then each later row that adds a direction."""
        chosen, axes = [], np.zeros((0, gradients.shape[1]))
        for k, gradient in enumerate(gradients):
            new = gradient - axes.T @ (axes @ gradient)
            if np.linalg.norm(new) > _NEW_DIRECTION * np.linalg.norm(gradient):
                chosen.append(k)
                new -= axes.T @ (axes @ new)
                axes = np.vstack([axes, new / np.linalg.norm(new)])
            elif k < len(self._states.labels):
                raise InputError(
                    f"At this point {self._states.labels[k]!r} is singular, or is fixed by the "
                    "states named before it. Choose other states=."
                )
            if len(chosen) == len(gradient) and k + 1 >= len(self._states.labels):
                break
        return chosen


def _inverse(frame: FloatArray, slopes: FloatArray) -> FloatArray:
    if np.isfinite(slopes).all() and np.isfinite(frame).all():
        with contextlib.suppress(np.linalg.LinAlgError):
            return inverse(frame)
    raise NoAnswerError(
        "A derivative is not finite at this point, so it has no linear model. Look for a root, a "
        "division or an angle that is singular there."
    )
