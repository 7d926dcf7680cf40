"""Where steady flight is possible, and what limits it at each edge."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import casadi
import numpy as np
from numpy.typing import NDArray

from phugoid.aircraft.limits import obstacles
from phugoid.aircraft.model import Aircraft
from phugoid.aircraft.steady import Steady, trim_flights
from phugoid.display import fields_repr
from phugoid.errors import InputError
from phugoid.math import Expression, FloatArray, Value, sin
from phugoid.model import Group
from phugoid.solve import Batched, Trims
from phugoid.world.atmosphere import STANDARD_GRAVITY

MOST_POINTS = 100_000
END_OF_SWEEP = "end of the sweep"

Judge: TypeAlias = Callable[[FloatArray], NDArray[np.str_]]
"""From rows of airspeed and altitude to what forbids flight at each; empty where nothing does."""

# An edge is closed in on by cutting its interval into this many parts, this many times: to 4e-6.
_PARTS, _ROUNDS = 8, 6
_CEILING_SPEEDS, _CEILING_ROUNDS = 9, 2


class Edge(NamedTuple):
    """A point of an envelope's boundary, and the limit that puts it there."""

    airspeed: float
    altitude: float
    limit: str

    def __repr__(self) -> str:
        return fields_repr(self)


@dataclass(frozen=True)
class Envelope:
    """The result of `flight_envelope`.

    Attributes
    ----------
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

    def grid(self, name: str) -> FloatArray:
        """Return a scalar quantity of the trims, with NaN outside the envelope."""
        return np.where(self.limits == "", self.trims[name].reshape(self.limits.shape), np.nan)

    def __repr__(self) -> str:
        lines = [
            f"  {slow.altitude:.0f} m: {slow.airspeed:.4g} m/s ({slow.limit}) to "
            f"{fast.airspeed:.4g} m/s ({fast.limit})"
            for slow, fast in self.spans
        ]
        return "\n".join(["Envelope", *lines] if lines else ["Envelope: no steady flight"])


def flight_envelope(
    model: Aircraft, airspeeds: Value, altitudes: Value, *, condition: Steady | None = None
) -> Envelope:
    """Trim over a grid of true airspeeds and altitudes, and find its edges between the points.

    A point is inside if it can be trimmed, lies in the range of the vehicle's data and respects
    the vehicle's stated limits. A region that holds no point of the grid is missed.

    Parameters
    ----------
    condition
        The climb, turn and flap; by default straight and level flight.
    """
    speeds, heights = (np.unique(np.asarray(axis, float)) for axis in (airspeeds, altitudes))
    if not (speeds.size > 1 and heights.size and speeds[0] > 0 and np.isfinite(speeds[-1])):
        raise InputError("An envelope needs two or more airspeeds above zero, and an altitude.")
    if speeds.size * heights.size > MOST_POINTS:
        raise InputError(f"An envelope may have {MOST_POINTS} points. Its edges need no fine grid.")

    def trimmed(points: FloatArray) -> Trims:
        samples = {"airspeed_m_s": points[:, 0], "altitude_m": points[:, 1]}
        return trim_flights(model, condition or Steady(), samples)

    def judge(points: FloatArray) -> NDArray[np.str_]:
        return obstacles(model, trimmed(points))

    grid = np.stack(np.meshgrid(speeds, heights), axis=-1)
    trims = trimmed(grid.reshape(-1, 2))
    limits = obstacles(model, trims).reshape(grid.shape[:2])
    across, upward = find_spans(judge, grid, limits), _columns(judge, grid, limits)
    edges = [edge for span in across + upward for edge in span]
    top = _ceiling(judge, upward, speeds, heights)
    return Envelope(speeds, heights, limits, trims, across, [*edges, top] if top else [], top)


def excess_power(model: Aircraft, trims: Trims) -> FloatArray:
    """Return the specific excess power in m/s: how fast energy height rises at full throttle."""
    equations, speed = model.equations(), model["airspeed"]
    groups = (equations.states, equations.controls, equations.parameters, equations.modes)
    inputs = Group("input", (quantity for group in groups for quantity in group.quantities))
    gain = casadi.jtimes(speed.sx, equations.states.sx, equations.phase_rates().sx)
    power = speed * (Expression(gain) / STANDARD_GRAVITY + sin(model["gamma"]))
    rows = np.hstack([*trims.arguments[1:], trims.arguments[0][:, None]])
    for name in {"throttle", "throttle_setting"} & set(inputs):
        rows[:, inputs[name].span] = 1.0
    symbols = casadi.vertcat(inputs.sx, equations.time)
    return Batched(symbols, equations.closed(power.sx))(rows)[0].ravel()


def find_spans(judge: Judge, grid: FloatArray, limits: NDArray[np.str_]) -> list[tuple[Edge, Edge]]:
    """Return both ends of each stretch of possible flight along each row of a grid of points."""
    inside = np.pad(limits == "", ((0, 0), (1, 1)))
    rows, places = np.nonzero(inside[:, 1:] != inside[:, :-1])
    ending = np.arange(len(rows)) % 2
    good, bad = places - ending, places - 1 + ending
    real = (bad >= 0) & (bad < grid.shape[1])
    points, names = grid[rows, good], np.full(len(rows), END_OF_SWEEP, dtype=object)
    if real.any():
        beyond = rows[real], bad[real]
        points[real], names[real] = _closed_in(judge, points[real], grid[beyond], limits[beyond])
    ends = [Edge(x, y, str(name)) for (x, y), name in zip(points.tolist(), names, strict=True)]
    return list(zip(ends[::2], ends[1::2], strict=True))


def _columns(judge: Judge, grid: FloatArray, limits: NDArray[np.str_]) -> list[tuple[Edge, Edge]]:
    return find_spans(judge, grid.swapaxes(0, 1), limits.T)


def _closed_in(
    judge: Judge, good: FloatArray, bad: FloatArray, names: NDArray[np.str_]
) -> tuple[FloatArray, NDArray[np.str_]]:
    """Return the last good point towards each bad one, and the limit just beyond it."""
    each, shares = np.arange(len(good)), np.linspace(0, 1, _PARTS + 1)[:, None]
    for _ in range(_ROUNDS):
        points = good[:, None] + shares * (bad - good)[:, None]
        between = judge(points[:, 1:-1].reshape(-1, 2)).reshape(len(good), -1)
        verdicts = np.column_stack([between, names])
        first = (verdicts != "").argmax(axis=1)
        good, bad, names = points[each, first], points[each, first + 1], verdicts[each, first]
    return good, names


def _ceiling(
    judge: Judge, columns: list[tuple[Edge, Edge]], speeds: FloatArray, heights: FloatArray
) -> Edge | None:
    """Look for the highest edge again, with finer airspeeds around the best so far."""
    if not columns:
        return None
    best, reach = max((top for _, top in columns), key=lambda x: x.altitude), np.diff(speeds).max()
    for _ in range(_CEILING_ROUNDS * (best.limit != END_OF_SWEEP)):
        near = best.airspeed + np.linspace(-reach, reach, _CEILING_SPEEDS)
        above = [best.altitude, *heights[heights > best.altitude]]
        grid = np.stack(np.meshgrid(np.clip(near, speeds[0], speeds[-1]), above), axis=-1)
        found = _columns(judge, grid, judge(grid.reshape(-1, 2)).reshape(grid.shape[:2]))
        best = max([best, *(top for _, top in found)], key=lambda x: x.altitude)
        reach /= _CEILING_SPEEDS // 2
    return best
