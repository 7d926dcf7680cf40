"""The modes of a linear system, named where its states are an aircraft's."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from phugoid.display import described, show_figure
from phugoid.errors import InputError, UnknownNameError, unknown_name
from phugoid.math import FloatArray, Name, name_of, names_of
from phugoid.paths import PathAccess
from phugoid.stability.linear.blocks import Eigensystem, eigensystem
from phugoid.stability.linear.figures import FIGURE_SIZE, draw_poles, draw_sweep
from phugoid.stability.linear.matrices import as_matrices
from phugoid.stability.linear.mode import MODE_NAMES, Mode, MotionKind
from phugoid.stability.linear.naming import NamedRoots, participation_by_group
from phugoid.stability.linear.roots import root_verdict

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure

# The properties of a mode that are columns of a table.
_TABULATED = (
    "natural_frequency",
    "damping",
    "period",
    "time_constant",
    "time_to_half",
    "time_to_double",
)


class Modes(PathAccess, Mapping[str, Mode]):
    """The named modes, by name.

    A dotted path goes on into a mode, as in ``found["phugoid.damping"]``.

    Attributes
    ----------
    all
        Every `Mode`, the named ones first.
    unnamed
        The modes that were not recognised.

    Examples
    --------
    >>> from phugoid.stability import modes_of_polynomial
    >>> found = modes_of_polynomial([1, 2.02, 4.05, 0.1, 0.04], "longitudinal")
    >>> list(found), round(found["phugoid.damping"], 6)
    (['short_period', 'phugoid'], 0.1)
    """

    _entry_kind = "mode"

    def __init__(self, roots: NamedRoots, condition: int = 0) -> None:
        # A sweep makes thousands of these, so each `Mode` is built only when it is asked for.
        self._roots = roots
        self._condition = condition

    @cached_property
    def all(self) -> list[Mode]:
        """Every mode, the named ones first."""
        return self._roots.modes(self._condition)

    @property
    def unnamed(self) -> list[Mode]:
        """The modes that were not recognised."""
        return [mode for mode in self.all if not mode.name]

    @cached_property
    def _named(self) -> dict[str, Mode]:
        return {mode.name: mode for mode in self.all if mode.name}

    def _entry_names(self) -> Collection[str]:
        return self._named

    def _entry(self, name: str) -> Mode:
        return self._named[name]

    def __getitem__(self, key: Name) -> Any:
        name = name_of(key)
        if name in self._named:
            return self._named[name]
        if name in MODE_NAMES:
            raise UnknownNameError(f"No root is clearly the {name} mode here. See `.unnamed`.")
        return super().__getitem__(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._named)

    def __len__(self) -> int:
        return len(self._named)

    def __repr__(self) -> str:
        return "\n".join(f"{mode.name or 'unnamed':<13} {mode}" for mode in self.all)

    def to_frame(self) -> pandas.DataFrame:
        """Return a table with a row for each mode, named or not.

        Returns
        -------
        pandas.DataFrame
            The ``name``, ``root``, frequency, damping and times of each `Mode`, in its units. A
            figure that does not apply is NaN.
        """
        import pandas

        return pandas.DataFrame([_table_row(mode) for mode in self.all])

    def plot(self) -> Figure:
        """Draw the roots in the complex plane, and the slow ones again close up.

        Returns
        -------
        matplotlib.figure.Figure
            Notebooks show it, as does ``matplotlib.pyplot.show()``.
        """
        return show_figure(lambda figure: draw_poles(figure, self.all), FIGURE_SIZE)


def _table_row(mode: Mode) -> dict[str, object]:
    row: dict[str, object] = {"name": mode.name, "root": mode.root}
    for column in _TABULATED:
        value = getattr(mode, column)
        row[column] = math.nan if value is None else value
    return row


def modes(system: Any, *, states: Sequence[Name] | None = None) -> Any:
    """Find the modes of a linear system or matrix, and name those of an aircraft.

    Participation factors assign each root to the longitudinal states (airspeed, alpha, q, theta,
    altitude), the lateral ones (beta, p, r, phi) or neither. Within each motion the classical
    pattern of roots gives the name, if participation bears it out. Other roots stay unnamed.

    Parameters
    ----------
    system
        `Matrices` of one condition or of many, a python-control system, or a square matrix.
    states
        Names for the states, where the system has lost them, as after `control.feedback`.

    Returns
    -------
    Modes
        Or a list of them, for `Matrices` of many conditions.

    Examples
    --------
    >>> print(modes([[-1, 1], [-3, -1]], states=["alpha", "q"]))
    short_period  -1 ± 1.732j, period 3.628 s, damping 0.5, halves in 0.6931 s
    """
    matrices = as_matrices(system)
    labels = list(matrices.state_labels) if states is None else names_of(states)
    many = matrices.A.ndim == 3
    A = matrices.A if many else matrices.A[None]
    if len(labels) != A.shape[-1] or not labels:
        raise InputError(f"The system has {A.shape[-1]} states, and {len(labels)} are named.")
    eigen = eigensystem(A)
    roots = NamedRoots(eigen, labels, participation_by_group(labels, eigen.participation))
    if many:
        return [Modes(roots, condition) for condition in range(len(A))]
    return Modes(roots)


def modes_of_polynomial(polynomial: Any, motion: MotionKind | None = None) -> Modes:
    """Find the modes of a characteristic polynomial. Given its ``motion``, name them by pattern.

    Parameters
    ----------
    polynomial
        Coefficients, highest power first.
    motion
        ``"longitudinal"`` or ``"lateral"``. Without it, no mode is named.

    Returns
    -------
    Modes
        With empty ``participation`` and ``shape``, as a polynomial has no states.

    Examples
    --------
    >>> quartic = [1, 2.02, 4.05, 0.1, 0.04]  # (s² + 2s + 4)(s² + 0.02s + 0.01)
    >>> round(modes_of_polynomial(quartic, "longitudinal")["short_period"].damping, 6)
    0.5
    """
    kinds = get_args(MotionKind)
    if motion is not None and motion not in kinds:
        raise unknown_name("motion", str(motion), kinds)
    roots = root_verdict(polynomial).roots[None]
    by_motion = {kind: np.full(roots.shape, float(kind == motion)) for kind in kinds}
    without_states = (1, 0, roots.size)
    eigen = Eigensystem(roots, np.zeros(without_states, complex), np.zeros(without_states))
    return Modes(NamedRoots(eigen, [], by_motion))


@dataclass(frozen=True, repr=False)
class ModeSweep:
    """The modes at each value of one number, such as the airspeed or a gain.

    Parameters
    ----------
    key
        The name of the number, for the axis of the figure.
    values
        Its values, in its own unit.
    modes
        For each value its `Modes`, or a text that says why there are none.

    Examples
    --------
    >>> from phugoid.stability import modes
    >>> frictions = [1.0, 2.0]
    >>> found = ModeSweep("friction", frictions, [modes([[0, 1], [-4, -c]]) for c in frictions])
    >>> [round(part, 6) for part in found.greatest_real_parts]
    [-0.5, -1.0]
    """

    key: str
    values: FloatArray | Sequence[float]
    modes: Sequence[Modes | str]

    def __post_init__(self) -> None:
        if len(self.values) != len(self.modes):
            raise InputError(
                f"There are {len(self.values)} values and {len(self.modes)} sets of modes. Give "
                "one set for each value."
            )

    @property
    def failures(self) -> list[str | None]:
        """For each value, the reason why it has no modes; None where it has."""
        return [found if isinstance(found, str) else None for found in self.modes]

    @property
    def all_modes(self) -> list[list[Mode]]:
        """For each value every mode, named or not; none where it failed."""
        return [[] if isinstance(found, str) else found.all for found in self.modes]

    @property
    def greatest_real_parts(self) -> list[float | None]:
        """For each value, the real part of its least stable root in 1/s; None where it failed."""
        return [max((mode.root.real for mode in each), default=None) for each in self.all_modes]

    def track(self, name: str) -> list[Mode | None]:
        """Follow one mode along the sweep.

        Parameters
        ----------
        name
            Of the mode, such as ``"phugoid"``.

        Returns
        -------
        list
            The `Mode` at each value; None where no root is clearly this mode.
        """
        if name not in MODE_NAMES:
            raise unknown_name("mode", name, MODE_NAMES)
        return [None if isinstance(found, str) else found.get(name) for found in self.modes]

    def to_frame(self) -> pandas.DataFrame:
        """Return a table with a row for each mode at each value.

        Returns
        -------
        pandas.DataFrame
            The column ``value``, and those of `Modes.to_frame`. A failed value has no row.
        """
        import pandas

        pairs = zip(self.values, self.all_modes, strict=True)
        rows = [{"value": value, **_table_row(mode)} for value, each in pairs for mode in each]
        return pandas.DataFrame(rows)

    def plot(self) -> Figure:
        """Draw the frequency and damping of each oscillation, and the real roots.

        Returns
        -------
        matplotlib.figure.Figure
            Notebooks show it, as does ``matplotlib.pyplot.show()``.
        """
        return show_figure(
            lambda figure: draw_sweep(figure, self.key, np.asarray(self.values), self.all_modes),
            FIGURE_SIZE,
        )

    def __repr__(self) -> str:
        return described(self, key=self.key, values=np.asarray(self.values))
