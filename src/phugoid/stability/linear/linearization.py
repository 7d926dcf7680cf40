"""`linearize`: the exact linear model of any `Model`, in any coordinates."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import casadi
import numpy as np
from casadi import SX

from phugoid.engine import Run
from phugoid.errors import InputError, NoAnswerError
from phugoid.math import ByName, Expression, FloatArray, Name, Numbers, by_name, names_of
from phugoid.model import Model
from phugoid.solve import Batched, Trim, Trims
from phugoid.stability.linear.blocks import inverse
from phugoid.stability.linear.feedback import check_loops_closed, states_missing_from_loops
from phugoid.stability.linear.matrices import Matrices
from phugoid.stability.linear.operating_point import Feedback, FormulaOrName, OperatingPoint, Where
from phugoid.stability.linear.singular import Singularities, check_finite, limiting_slopes

Signals: TypeAlias = Name | Sequence[Name] | ByName[FormulaOrName]
"""What ``states=`` and ``outputs=`` take."""

_NamedSignals: TypeAlias = tuple[str, ...] | dict[str, FormulaOrName]

# A gradient that adds less than this fraction of its length to those before it is no new direction.
_NEW_DIRECTION = 1e-6
# An entry this far below the terms that it is summed from is left over from their round-off.
_CANCELLATION = 2e-15
# Work arrays for this many conditions stay in the processor's cache, and need no fresh memory.
_ROWS_AT_ONCE = 256
_HOVER_REMEDY = (
    "Choose other states=; at zero airspeed, ['velocity_ned', 'theta', 'phi', 'p', 'q', 'r']."
)


def linearize(
    model: Model,
    at: Where = None,
    *,
    time: Numbers | None = None,
    states: Signals | None = None,
    inputs: Name | Sequence[Name] | None = None,
    outputs: Signals | None = None,
    feedback: Feedback = None,
    phase: str | None = None,
) -> Any:
    """Linearise a model, with exact derivatives.

    Parameters
    ----------
    model
        Any model.
    at
        A trim, many trims, a run (with ``time``), or values by name. By default the declared ones.
    time
        One time or several, in s. Along a run, its control laws are not part of the result.
    states
        The coordinates: names or symbols of states or outputs, or formulas by name. What they leave
        free is held, except that an aircraft's actuators then act at once. By default the model's
        states; for an aircraft airspeed, alpha, q, theta, beta, p, r and phi, the altitude if air
        or gravity change with it, the heading and position if the feedback needs them, and any
        further states.
    inputs
        Names or symbols of controls or parameters. By default the controls. A rigid aircraft also
        has the air's motion in body axes: ``gust_u``, ``gust_v``, ``gust_w`` in m/s, ``gust_p``,
        ``gust_q``, ``gust_r`` in rad/s, and ``gust_u_rate``, ``gust_w_rate`` in m/s². Its states
        stay relative to the mean air, whereas outputs such as ``alpha`` include the gust.
    outputs
        As ``states``; by default the same.
    feedback
        Formulas to add to controls, by name. They close loops; the controls remain inputs. At a
        trim or along a run the controls keep their values, and the formulas add their changes.
    phase
        The phase whose rates are taken. By default that of the trim or the run, or else the first.

    Returns
    -------
    control.StateSpace
        In deviations from the point, with named signals. A list for many trims or times.

    Raises
    ------
    InputError
        If the states are not independent at the point, or leave out one that the feedback needs,
        or a trim has failed.
    NoAnswerError
        If a derivative does not exist there, or the feedback has a kink or is held open by a limit.

    Examples
    --------
    >>> from phugoid import Model
    >>> model = Model()
    >>> speed, push = model.state("speed"), model.control("push")
    >>> _ = model.phase("motion", {speed: push - speed**2})
    >>> system = linearize(model, {speed: 3.0})
    >>> system.A, system.B, system.input_labels
    (array([[-6.]]), array([[1.]]), ['push'])
    """
    matrices = jacobians(
        model,
        at,
        time=time,
        states=states,
        inputs=inputs,
        outputs=outputs,
        feedback=feedback,
        phase=phase,
    )
    return matrices.system()


def jacobians(
    model: Model,
    at: Where = None,
    *,
    time: Numbers | None = None,
    states: Signals | None = None,
    inputs: Name | Sequence[Name] | None = None,
    outputs: Signals | None = None,
    feedback: Feedback = None,
    phase: str | None = None,
) -> Matrices:
    """As `linearize`, but return plain `Matrices`: far quicker for many conditions.

    Parameters
    ----------
    model
        Any model.
    at
        A trim, many trims, a run (with ``time``), or values by name. By default the declared ones.
    time
        One time or several, in s.
    states, outputs
        Names or symbols of states or outputs, or formulas by name. See `linearize` for defaults.
    inputs
        Names or symbols of controls or parameters, or an aircraft's gusts. By default the controls.
    feedback
        Formulas to add to controls, by name.
    phase
        The phase whose rates are taken. By default that of the trim or the run, or else the first.

    Returns
    -------
    Matrices
        In deviations from the point. For many trims or times, each matrix has a first axis.

    Examples
    --------
    >>> from phugoid import Model
    >>> model = Model()
    >>> speed, push = model.state("speed"), model.control("push")
    >>> _ = model.phase("motion", {speed: push - speed**2})
    >>> jacobians(model, {speed: 3.0}, feedback={push: -4 * speed}).A
    array([[-10.]])
    """
    named_states = _named(states)
    named_outputs = _named(outputs)
    input_names = None if inputs is None else tuple(names_of(inputs))
    disturbances: tuple[str, ...] = ()
    if isinstance(model, Model):  # `OperatingPoint` refuses anything else
        has_formulas = bool(feedback) or _has_formulas(named_states) or _has_formulas(named_outputs)
        model, offered = model.for_linear_model(input_names or (), same_symbols=has_formulas)
        disturbances = tuple(name for name in input_names or () if name in offered)
    fixes_controls = isinstance(at, Trim | Trims | Run)
    point = OperatingPoint(
        model, at, time=time, phase=phase, feedback=feedback, keep_controls=fixes_controls
    )
    check_loops_closed(point)
    matrices = _matrices(point, named_states, input_names, named_outputs, disturbances)
    if disturbances and named_outputs is None:
        # The outputs are named as the states are, but a disturbance reaches them at once.
        named_outputs = named_states or tuple(matrices.state_labels)
        matrices = _matrices(point, named_states, input_names, named_outputs, disturbances)
    return matrices if point.many else matrices.condition(0)


def _matrices(
    point: OperatingPoint,
    states: _NamedSignals | None,
    inputs: tuple[str, ...] | None,
    outputs: _NamedSignals | None,
    disturbances: tuple[str, ...],
) -> Matrices:
    """Return the linear models at a point's rows, with the states that its feedback needs."""
    model = point.model

    def build(
        states: _NamedSignals | None, taken_in: Sequence[str] = (), *, recurring: bool = False
    ) -> "_Linearizer":
        return _Linearizer(
            point,
            states,
            inputs,
            outputs,
            taken_in=taken_in,
            disturbances=disturbances,
            recurring=recurring,
        )

    if point.fed_controls or isinstance(states, dict) or isinstance(outputs, dict):
        # Formulas make no key, so nothing is kept for them.
        linearizer = build(states)
    else:
        linearizer = point.equations.cache.fetch(
            "linearizer",
            ((states, inputs, outputs), point.phase, tuple(model.coordinates), len(model.held)),
            lambda: build(states, recurring=True),
        )
    if point.fed_controls and (missing := linearizer.missing_from_loops(point)):
        if states is not None or not all(name in point.quantities for name in missing):
            names = ", ".join(map(repr, missing))
            raise InputError(
                f"The feedback acts through {names}, which these states hold fixed, so its loop "
                f"would be open. Add {names} to states=, or leave out states=."
            )
        linearizer = build(None, taken_in=missing)
    return linearizer.at(point.rows).matrices


class LinearizedRows(NamedTuple):
    """Linear models. The first axis of each array runs over the rows that they were taken at."""

    matrices: Matrices
    values: FloatArray  # of the linear model's states
    rates: FloatArray  # of the same


def linearize_rows(point: OperatingPoint, rows: FloatArray) -> LinearizedRows:
    """Return the linear model at each row, in the default states and without inputs."""
    return _Linearizer(point, states=None, inputs=(), outputs=None).at(rows)


def _named(signals: Signals | None) -> _NamedSignals | None:
    if signals is None:
        return None
    if isinstance(signals, Mapping):
        return by_name(signals)
    return tuple(names_of(signals))


def _has_formulas(signals: _NamedSignals | None) -> bool:
    return isinstance(signals, dict) and not all(isinstance(x, str) for x in signals.values())


class _SignalVector(NamedTuple):
    labels: list[str]  # one for each entry
    sx: SX  # the formulas, as a column


def _formulas(signals: _NamedSignals) -> dict[str, FormulaOrName]:
    return signals if isinstance(signals, dict) else {name: name for name in signals}


def _signal_vector(point: OperatingPoint, signals: _NamedSignals, role: str) -> _SignalVector:
    labels = []
    parts = [SX(0, 1)]
    for name, formula in _formulas(signals).items():
        part = point.formula(formula, f"The {role} {name!r}")
        parts.append(part)
        if part.numel() == 1:
            labels.append(name)
        elif isinstance(formula, str) and formula == name:
            labels += point.quantities[name].quantity.labels
        else:
            labels += [f"{name}[{k}]" for k in range(part.numel())]
    return _SignalVector(labels, casadi.vertcat(*parts))


def _coordinate_vector(
    point: OperatingPoint, signals: _NamedSignals, disturbances: Sequence[str]
) -> _SignalVector:
    labels, formulas = _signal_vector(point, signals, "state")
    if disturbances:
        symbols = _input_vector(point, disturbances).sx
        formulas = casadi.substitute(formulas, symbols, SX.zeros(symbols.numel()))
    return _SignalVector(labels, formulas)


class _Linearizer:
    """Linearises a model of states x in coordinates z, with inputs u and outputs y.

    There may be fewer coordinates than states. Then a derivative by z is defined only once it is
    said what is held meanwhile. The candidates are, in this order: the model's ``held`` formulas,
    its usual coordinates, and its states. Each that adds a direction completes the basis.
    Held quantities that are ``taken_in`` follow the usual coordinates among the default states.
    The inputs that are ``disturbances`` count as zero in the coordinates.
    """

    def __init__(
        self,
        point: OperatingPoint,
        states: _NamedSignals | None,
        inputs: Sequence[str] | None,
        outputs: _NamedSignals | None,
        *,
        taken_in: Sequence[str] = (),
        disturbances: Sequence[str] = (),
        recurring: bool = False,
    ) -> None:
        model = point.model
        equations = point.equations
        self._has_usual_coordinates = bool(model.coordinates)
        self._in_usual_coordinates = states is None and self._has_usual_coordinates
        self._model_labels = equations.states.labels
        self._is_aircraft = "velocity_ned" in point.quantities and "alpha" in model.coordinates

        x = point.states
        default_states = (*(model.coordinates or equations.states), *taken_in)
        self._coordinates = default_states if states is None else states
        z = _coordinate_vector(point, self._coordinates, disturbances)
        y = _signal_vector(point, outputs or (), "output")
        u = _input_vector(point, list(equations.controls) if inputs is None else inputs)
        if not z.labels or casadi.depends_on(z.sx, u.sx):
            raise InputError("Give one or more states, none of which jumps when an input does.")
        self._coordinate_labels = z.labels
        self._input_labels = u.labels
        self._output_labels = None if outputs is None else y.labels

        held = [point.formula(formula) for formula in model.held]
        usual = _coordinate_vector(point, () if states is None else model.coordinates, disturbances)
        self._usual_labels = usual.labels
        gradients = casadi.jacobian(casadi.vertcat(z.sx, *held, usual.sx, x), x)
        own_slopes = casadi.jacobian(casadi.vertcat(point.rates, y.sx), casadi.vertcat(x, u.sx))
        # With H = ∂z/∂x, the derivative of ż is H·∂ẋ/∂x + Ḣ.
        H = gradients[: len(z.labels), :]
        coordinate_slopes = H @ own_slopes[: x.numel(), :]
        coordinate_slopes[:, : x.numel()] += casadi.reshape(point.rate_of(casadi.vec(H)), H.shape)
        # Rows: ż, ẋ, y. Columns: x, u.
        slopes = casadi.vertcat(coordinate_slopes, own_slopes)
        # What the slopes are the derivatives of.
        sloped = casadi.vertcat(point.rate_of(z.sx), point.rates, y.sx)
        self._sloped_names = [f"the rate of {label}" for label in z.labels + self._model_labels]
        self._sloped_names += y.labels
        self._singularities = Singularities(
            point, casadi.vertcat(z.sx, point.rates, y.sx), casadi.vertcat(x, u.sx)
        )
        formulas = gradients, casadi.vertcat(z.sx, x), slopes, sloped, self._singularities.sizes
        self._evaluate = Batched(point.symbols, *formulas, recurring=recurring)

    def _derivatives(self, rows: FloatArray) -> list[FloatArray]:
        """Return the gradients, the values of z and x, the slopes, and the values of ż, ẋ and y."""
        gradients, values, slopes, sloped, sizes = self._evaluate(rows)
        z = slice(len(self._coordinate_labels))
        for k, around in self._singularities.rows_around(rows, sizes).items():
            near_gradients, near_values, near_slopes, near_sloped, _ = self._evaluate(around)
            gradients[k, z] = limiting_slopes(
                gradients[k, z], near_gradients[:, z], near_values[:, z]
            )
            slopes[k] = limiting_slopes(slopes[k], near_slopes, near_sloped)
        is_singular = ~np.isfinite(gradients[:, z]).all(axis=(0, 2))
        if is_singular.any():
            remedy = _HOVER_REMEDY if self._is_aircraft else "Choose other states=."
            raise NoAnswerError(
                f"The state {self._coordinate_labels[is_singular.argmax()]!r} is singular at this "
                f"point: its derivative is not finite, or differs from side to side. {remedy}"
            )
        return [gradients, values, slopes, sloped]

    def at(self, rows: FloatArray) -> LinearizedRows:
        """Return the linear model at each row."""
        gradients, values, slopes, sloped = self._derivatives(rows)
        coordinate_count = len(self._coordinate_labels)
        state_count = len(self._model_labels)
        basis = self._basis(gradients[0])

        first_state = gradients.shape[1] - state_count
        extra_states = self._extra_states(basis, first_state)
        labels = self._coordinate_labels + [self._model_labels[k] for k in extra_states]
        columns = [*range(coordinate_count), *(basis.index(first_state + k) for k in extra_states)]
        state_rows = [*range(coordinate_count), *(coordinate_count + k for k in extra_states)]
        wanted_rows = [*state_rows, *range(coordinate_count + state_count, slopes.shape[1])]

        wanted = slopes[:, wanted_rows]
        names = [self._sloped_names[k] for k in wanted_rows]
        check_finite(wanted, names, self._model_labels + self._input_labels)
        by_state = _slopes_in_basis(wanted, gradients, basis, columns)
        by_input = wanted[:, :, state_count:]
        A, C = np.split(by_state, [len(labels)], axis=1)
        B, D = np.split(by_input, [len(labels)], axis=1)
        if self._output_labels is None:
            identity = np.broadcast_to(np.eye(len(labels)), A.shape)
            full = Matrices(A, B, identity, np.zeros_like(B), labels, self._input_labels, labels)
        else:
            full = Matrices(A, B, C, D, labels, self._input_labels, self._output_labels)

        reduced = self._reduced(full, by_state)
        kept_rows = [
            row
            for row, label in zip(state_rows, labels, strict=True)
            if label in reduced.state_labels
        ]
        return LinearizedRows(reduced, values[:, kept_rows, 0], sloped[:, kept_rows, 0])

    def missing_from_loops(self, point: OperatingPoint) -> list[str]:
        """Return the members of the basis that are held although a loop runs through them."""
        gradients = self._derivatives(point.rows[:1])[0][0]
        basis = self._basis(gradients)
        own = self._coordinate_labels
        if len(basis) == len(own):
            return []
        held = _held_entries(point)
        candidates = [*held, *((name, name) for name in self._usual_labels + self._model_labels)]
        others = dict(candidates[k - len(own)] for k in basis[len(own) :])
        laws = Expression(point.laws[point.fed_controls, 0], (len(point.fed_controls),))
        controls = [point.equations.controls.labels[k] for k in point.fed_controls]
        linearizer = _Linearizer(
            point, _formulas(self._coordinates) | others, controls, {"law": laws}
        )
        whole = linearizer.at(point.rows).matrices

        first_state = len(gradients) - len(self._model_labels)
        extra = [self._model_labels[k] for k in self._extra_states(basis, first_state)]
        kept = own + extra
        if not self._in_usual_coordinates:
            kept = own
            whole = _with_lags_settled(whole, extra)
        # A position or a controller's state only passes a signal on, as east does that of psi.
        relays = [*others, *dict(held)]
        return states_missing_from_loops(whole, kept, relays)

    def _extra_states(self, basis: list[int], first_state: int) -> list[int]:
        """Return the states that the usual coordinates do not account for, such as actuators'."""
        if not self._has_usual_coordinates:
            return []
        return [k - first_state for k in basis if k >= first_state]

    def _reduced(self, full: Matrices, by_state: FloatArray) -> Matrices:
        """Remove the states that were not asked for, and an altitude that has no effect."""
        if self._in_usual_coordinates:
            kept = list(full.state_labels)
            if "altitude" in kept:
                # If nothing depends on the height, it would only add a root at zero.
                effect = np.abs(by_state[:, :, kept.index("altitude")]).max()
                if effect <= _CANCELLATION * np.abs(full.A).max():
                    kept.remove("altitude")
        else:
            kept = self._coordinate_labels
            full = _with_lags_settled(full, full.state_labels[len(kept) :])
        return full.part(states=kept, outputs=kept if self._output_labels is None else None)

    def _basis(self, gradients: FloatArray) -> list[int]:
        """Choose the coordinates, then each later row that adds a direction."""
        coordinate_count = len(self._coordinate_labels)
        chosen = []
        axes = np.zeros((0, gradients.shape[1]))  # orthonormal, and spanning the rows chosen
        for k, gradient in enumerate(gradients):
            new = gradient - axes.T @ (axes @ gradient)
            if np.linalg.norm(new) > _NEW_DIRECTION * np.linalg.norm(gradient):
                chosen.append(k)
                new -= axes.T @ (axes @ new)
                axes = np.vstack([axes, new / np.linalg.norm(new)])
            elif k < coordinate_count:
                raise InputError(
                    f"At this point {self._coordinate_labels[k]!r} is singular, or is fixed by the "
                    "states named before it.",
                    python_remedy="Choose other states=.",
                )
            if len(chosen) == len(gradient) and k + 1 >= coordinate_count:
                break
        return chosen


def _with_lags_settled(matrices: Matrices, extra: Sequence[str]) -> Matrices:
    """Let those of some states that settle by themselves do so at once."""
    labels = enumerate(matrices.state_labels)
    lags = [name for k, name in labels if name in extra and matrices.A[:, k, k].max() < 0]
    return matrices.settled(lags)


def _held_entries(point: OperatingPoint) -> list[tuple[str, FormulaOrName]]:
    """Return each entry of the model's held formulas, by its own name if it is a quantity."""
    quantities = point.quantities
    symbols = [symbol.element_hash() for symbol in quantities.sx.nonzeros()]
    names = dict(zip(symbols, quantities.labels, strict=True))
    entries = casadi.vertcat(SX(0, 1), *(formula.sx for formula in point.model.held))
    return [
        (names.get(entry.element_hash(), f"held[{k}]"), Expression(SX(entry), ()))
        for k, entry in enumerate(entries.nonzeros())
    ]


def _input_vector(point: OperatingPoint, names: Sequence[str]) -> _SignalVector:
    positions = [k for name in names for k in point.input_positions(name)]
    has_state = any(k < point.states.numel() for k in positions)
    if has_state or len(set(positions)) < len(positions):
        raise InputError("inputs= takes controls and parameters, each once.")
    return _SignalVector([point.inputs.labels[k] for k in positions], point.inputs.sx[positions, 0])


def _slopes_in_basis(
    slopes: FloatArray, gradients: FloatArray, basis: list[int], columns: list[int]
) -> FloatArray:
    """Turn derivatives by the model's states into derivatives by some members of a basis.

    ``basis`` picks from the ``gradients``, and ``columns`` from the basis. The first axis of each
    array runs over the conditions.
    """
    state_count = gradients.shape[2]
    result = np.empty((*slopes.shape[:2], len(columns)))
    for first in range(0, len(slopes), _ROWS_AT_ONCE):
        part = slice(first, first + _ROWS_AT_ONCE)
        tangents = _checked_inverse(gradients[part, basis]).take(columns, axis=2)
        by_model_state = slopes[part, :, :state_count]
        found = np.matmul(by_model_state, tangents, out=result[part])
        found[np.abs(found) <= _CANCELLATION * (np.abs(by_model_state) @ np.abs(tangents))] = 0
    return result


def _checked_inverse(gradients: FloatArray) -> FloatArray:
    if np.isfinite(gradients).all():
        with contextlib.suppress(np.linalg.LinAlgError):
            return inverse(gradients)
    raise NoAnswerError(
        "The states are singular at one of these points. Choose other states=, or linearise the "
        "points one at a time."
    )
