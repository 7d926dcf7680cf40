"""Where steady flight is possible, and what limits it at each edge."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING

import casadi
import numpy as np
from numpy.typing import NDArray

from phugoid.aircraft.edges import (
    Edge,
    find_ceiling,
    grid_of,
    spans_along_columns,
    spans_along_rows,
)
from phugoid.aircraft.figures import ENVELOPE_SIZE, draw_envelope
from phugoid.aircraft.limits import obstacles
from phugoid.aircraft.model import Aircraft
from phugoid.aircraft.steady import Steady, trim_flights
from phugoid.display import show_figure
from phugoid.errors import InputError
from phugoid.math import Expression, FloatArray, Name, Numbers, name_of, sin
from phugoid.paths import PathAccess
from phugoid.solve import Batched, Trims
from phugoid.world.atmosphere import STANDARD_GRAVITY

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure

MOST_POINTS = 100_000


@dataclass(frozen=True)
class Envelope(PathAccess):
    """The result of `flight_envelope`.

    Attributes
    ----------
    airspeeds, altitudes
        The axes of the grid, rising: true airspeeds in m/s, and altitudes in m.
    limits
        With a row for each altitude and a column for each airspeed: what forbids steady flight, or
        nothing. Where several limits are passed, one of them.
    trims
        The same points, row after row.
    spans
        For each altitude, the slow and the fast end of each stretch of possible airspeeds.
    edges
        All the points found on the boundary, along both airspeed and altitude.
    ceiling
        The highest point; None if there is no flight at all.
    """

    airspeeds: FloatArray
    altitudes: FloatArray
    limits: NDArray[np.str_]
    trims: Trims
    spans: list[tuple[Edge, Edge]]
    edges: list[Edge]
    ceiling: Edge | None

    @property
    def slowest(self) -> Edge | None:
        """The slowest edge at the grid's altitudes; None if there is no flight at all."""
        return min((slow for slow, _ in self.spans), key=lambda x: x.airspeed, default=None)

    @property
    def fastest(self) -> Edge | None:
        """The fastest edge at the grid's altitudes; None if there is no flight at all."""
        return max((fast for _, fast in self.spans), key=lambda x: x.airspeed, default=None)

    def grid(self, name: Name) -> FloatArray:
        """Return a scalar quantity of the trims, with NaN outside the envelope.

        Parameters
        ----------
        name
            Any quantity of the model, such as ``"throttle"``, or its symbol.

        Returns
        -------
        ndarray
            With a row for each altitude and a column for each airspeed, in the model's unit.
        """
        return on_the_grid(self, self.trims[name_of(name)])

    def to_frame(self) -> pandas.DataFrame:
        """Return a table with a row for each point of the grid.

        Returns
        -------
        pandas.DataFrame
            ``airspeed``, ``altitude`` and ``limit``, which is empty inside the envelope; then the
            model's other quantities, in its units, with NaN outside.
        """
        points = grid_of(self.airspeeds, self.altitudes).reshape(-1, 2)
        limits = self.limits.ravel()
        frame = self.trims.to_frame().drop(columns=["status", "airspeed", "altitude"])
        frame.loc[limits != ""] = np.nan
        frame = frame.copy()  # in one block of memory, or pandas warns of each further column
        frame.insert(0, "airspeed", points[:, 0])
        frame.insert(1, "altitude", points[:, 1])
        frame.insert(2, "limit", limits)
        return frame

    def plot(self) -> Figure:
        """Draw the outline over airspeed and altitude, with each edge in the colour of its limit.

        Returns
        -------
        matplotlib.figure.Figure
            With one set of axes, which span the whole grid.
        """
        return show_figure(functools.partial(draw_envelope, envelope=self), ENVELOPE_SIZE)

    def __repr__(self) -> str:
        if not self.spans:
            return "Envelope: no steady flight"
        lines = [
            f"  {slow.altitude:.0f} m: {slow.airspeed:.4g} m/s ({slow.limit}) to "
            f"{fast.airspeed:.4g} m/s ({fast.limit})"
            for slow, fast in self.spans
        ]
        return "\n".join(["Envelope", *lines])


def on_the_grid(envelope: Envelope, values: FloatArray) -> FloatArray:
    """Lay out a value for each of an envelope's trims as its grid, with NaN outside."""
    return np.where(envelope.limits == "", values.reshape(envelope.limits.shape), np.nan)


def flight_envelope(
    model: Aircraft, airspeeds: Numbers, altitudes: Numbers, *, condition: Steady | None = None
) -> Envelope:
    """Trim over a grid of true airspeeds and altitudes, and find its edges between the points.

    A point is inside if it can be trimmed, lies in the range of the vehicle's data and respects
    the vehicle's stated limits. A region that holds no point of the grid is missed.

    Parameters
    ----------
    model
        From `rigid_body` or `point_mass`.
    airspeeds
        Two or more, in m/s.
    altitudes
        One or more, in m. The grid may have 100 000 points, but its edges need no fine one.
    condition
        The climb, turn and flap; by default straight and level flight.

    Returns
    -------
    Envelope
        The edges, each to 4e-6 of the grid's spacing and with its limit, and the trims.

    Examples
    --------
    The stall speed is √(2 × 400 × 9.80665 / (1.225 × 16 × 1.4)) = 16.91 m/s:

    >>> from phugoid.aircraft import Earth, Engine, Vehicle, point_mass
    >>> plane = Vehicle(
    ...     mass_kg=400,
    ...     area_m2=16,
    ...     coefficients={"CD_0": 0.02, "CD_CL2": 0.02},
    ...     lift_coefficient_range=[-0.5, 1.4],
    ...     engine=Engine(max_thrust_N=500),
    ... )
    >>> flight_envelope(point_mass(plane, earth=Earth(shape="flat")), [10, 30, 60], [0])
    Envelope
      0 m: 16.91 m/s (greatest lift coefficient) to 49.87 m/s (full throttle)
    """
    airspeeds = np.unique(np.asarray(airspeeds, float))
    altitudes = np.unique(np.asarray(altitudes, float))
    has_speeds = airspeeds.size > 1 and airspeeds[0] > 0 and np.isfinite(airspeeds[-1])
    if not (has_speeds and altitudes.size):
        raise InputError("An envelope needs two or more airspeeds above zero, and an altitude.")
    if airspeeds.size * altitudes.size > MOST_POINTS:
        raise InputError(f"An envelope may have {MOST_POINTS} points. Its edges need no fine grid.")
    steady = condition or Steady()

    def trims_at(points: FloatArray) -> Trims:
        samples = {"airspeed_m_s": points[:, 0], "altitude_m": points[:, 1]}
        return trim_flights(model, steady, samples)

    def limits_at(points: FloatArray) -> NDArray[np.str_]:
        return obstacles(model, trims_at(points))

    grid = grid_of(airspeeds, altitudes)
    trims = trims_at(grid.reshape(-1, 2))
    limits = obstacles(model, trims).reshape(grid.shape[:2])
    rows = spans_along_rows(limits_at, grid, limits)
    columns = spans_along_columns(limits_at, grid, limits)
    edges = [edge for span in rows + columns for edge in span]
    ceiling = find_ceiling(limits_at, columns, airspeeds, altitudes)
    if ceiling is not None:
        edges.append(ceiling)
    return Envelope(airspeeds, altitudes, limits, trims, rows, edges, ceiling)


def excess_power(model: Aircraft, trims: Trims) -> FloatArray:
    """Return the specific excess power in m/s: how fast energy height rises at full throttle."""
    equations = model.equations()
    airspeed = model["airspeed"]
    airspeed_rate = casadi.jtimes(airspeed.sx, equations.states.sx, equations.phase_rates().sx)
    power = airspeed * (Expression(airspeed_rate) / STANDARD_GRAVITY + sin(model["gamma"]))

    inputs = equations.inputs
    time, *others = trims.arguments
    rows = np.column_stack([*others, time])
    for name in ("throttle", "throttle_setting"):
        if name in inputs:
            rows[:, inputs[name].span] = 1.0
    symbols = casadi.vertcat(inputs.sx, equations.time)
    (values,) = Batched(symbols, equations.closed(power.sx))(rows)
    return values.ravel()
