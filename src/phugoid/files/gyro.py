"""Reads gyro logs: EuRoC, PX4, x-io, phyphox, Xsens and plain CSV, recognised by their header."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from phugoid.attitude import SampleError, as_times, as_vectors, median_step
from phugoid.errors import InputError, unknown_name
from phugoid.files.headings import known_unit
from phugoid.files.table import Column, MissingUnitError, Table, read_table
from phugoid.files.text import FileName
from phugoid.math import FloatArray

__all__ = ["read_gyro_log"]

Kind: TypeAlias = Literal["rates", "mean_rates", "increments"]
"""Rates at the stamps; or, over the step that ends at each stamp, their mean or their integral."""


@dataclass(frozen=True, repr=False, eq=False)
class GyroLog:
    """A gyro's samples, in its own axes.

    Attributes
    ----------
    times
        Seconds since the first stamp.
    values
        One row for each stamp, in rad/s or, for increments, in radians.
    corrected
        Whether the device has already corrected its means or increments for coning.
    lines
        The line of the file that each sample is on.
    """

    file: str
    format: str
    times: FloatArray
    values: FloatArray
    kind: Kind
    corrected: bool
    lines: NDArray[np.int32]
    notes: list[str] = field(default_factory=list)

    def located(self, error: SampleError) -> InputError:
        """Restate an integrator's complaint with the file and the line."""
        return InputError(f"{self.file}, line {self.lines[error.index]}: {error.problem}")

    def __repr__(self) -> str:
        kind = self.kind.replace("_", " ")
        return f"<GyroLog {self.format}: {len(self.times)} {kind} in {self.times[-1]:g} s>"


@dataclass(frozen=True)
class _Format:
    """Column names with ``{}`` for the axis, and what the maker fixes but the header omits."""

    name: str
    patterns: tuple[str, ...]
    axes: str = "xyz"
    kind: Kind | None = None
    unit: str | None = None
    time_unit: str | None = None
    corrected: bool = False


_PLAIN = _Format("CSV", ())
_ORIENTATION_STEPS = _Format("Xsens", ("OriInc_q{}",), "0123", "increments", corrected=True)
_RATE_NAMES = ("gyro", "gyros", "g", "w", "omega", "ω", "rate", "angular rate", "angular velocity")
_FORMATS = (
    _Format("EuRoC", ("w_RS_S_{}",), kind="rates"),
    _Format("PX4 sensor_combined", ("gyro_rad[{}]",), "012", "mean_rates", "rad/s", "us", True),
    _Format("PX4 vehicle_imu", ("delta_angle[{}]",), "012", "increments", "rad", "us", True),
    _Format("x-io or phyphox", ("gyroscope {}",), kind="rates"),
    _Format("Xsens", ("Gyr_{}",), kind="rates"),
    _ORIENTATION_STEPS,
    _Format("CSV", (*(f"{name} {{}}" for name in _RATE_NAMES), "{} gyro")),
    _Format("CSV", ("delta angle {}", "delta theta {}", "dtheta {}"), kind="increments"),
    _Format("CSV", ("{}",), "pqr"),
    _Format("CSV", ("{}",)),
)
# A log that has one of these has the time of writing or of day too, which is not the one to take.
_OWN_TIMES = ("timestamp sample", "seconds elapsed")
_TIMES = ("time", "t", "timestamp", "elapsed time", "seconds", "date time")
_STATED_RATE = re.compile(r"(?:sample|update) rate\W{0,5}(\d{1,6}(?:[.,]\d+)?) ?Hz", re.I)
_PACKET_WRAP, _TICK_WRAP = 2**16, 2**32
# A row that covers less of its step than this has had its neighbours left out.
_COVERED = 1 / 1.5


def read_gyro_log(
    file: FileName,
    *,
    columns: Sequence[str] | None = None,
    unit: str | None = None,
    kind: Kind | None = None,
    time_column: str | None = None,
    time_unit: str | None = None,
    rate_Hz: float | None = None,
    tick_s: float | None = None,
) -> GyroLog:
    """Read a log. An option is needed only where the header does not say, and the error asks.

    Parameters
    ----------
    columns, time_column
        The headings of x, y and z, and of the time. Without a header, places from ``"1"``.
    unit, time_unit
        Such as ``"deg/s"`` and ``"ms"``.
    kind
        See `Kind`. It follows from the format or the unit, never from the values.
    rate_Hz
        A fixed rate of samples, used in place of the stamps.
    tick_s
        The length of one tick of Xsens's ``SampleTimeFine``.
    """
    if kind is not None and kind not in get_args(Kind):
        raise unknown_name("kind of samples", kind, get_args(Kind))
    for name, number in (("rate_Hz", rate_Hz), ("tick_s", tick_s)):
        if number is not None and not 1e-12 <= number <= 1e12:
            raise InputError(f"{name} must be a positive number, not {number}.")
    table = read_table(file)
    form, axes = _recognise(table, columns)
    times = _times(table, axes, form, time_column, time_unit, rate_Hz, tick_s)
    if len(times) < 2:
        raise InputError(f"{file} has one sample. At least two are needed.")
    if form is _ORIENTATION_STEPS:
        kind, values = "increments", _rotation_vectors(table, axes)
    else:
        # The first generation of Xsens files has a plain counter, and always radians.
        radians = "rad/s" if form.name == "Xsens" and table.find("Counter") else None
        unit = unit or (None if axes[0].unit else form.unit or radians)
        kind = kind or form.kind or _kind(table, axes[0], unit)
        values = _values(table, axes, "rad" if kind == "increments" else "rad/s", unit)
    try:
        as_vectors(values, "the row", len(as_times(times)))
    except SampleError as error:
        raise table.error(error.index, error.problem) from None
    kind, notes = _coverage(table, times, values, kind) if "PX4" in form.name else (kind, [])
    corrected = form.corrected and kind != "rates"
    return GyroLog(str(file), form.name, times, values, kind, corrected, table.lines, notes)


def _recognise(table: Table, names: Sequence[str] | None) -> tuple[_Format, list[Column]]:
    chosen = None if names is None else [table.column(str(name)) for name in names]
    if chosen is not None and (len(chosen) != 3 or len(set(chosen)) != 3):
        raise InputError("columns must name three different columns: x, y and z.")
    for form in _FORMATS:
        found = [table.find(*(p.format(axis) for p in form.patterns)) for axis in form.axes]
        axes = list(filter(None, found))
        if len(axes) == len(found) and (chosen is None or set(chosen) == set(axes)):
            return form, chosen or axes
    if chosen is None:
        raise InputError(
            f'{table.file}: three gyro columns were not found. Name them, as in columns = ["gx", '
            f'"gy", "gz"]. {table.describe()}'
        )
    return _PLAIN, chosen


def _kind(table: Table, column: Column, unit: str | None) -> Kind:
    stated = column.unit or unit
    if stated and known_unit(stated) in ("rad", "deg"):
        raise InputError(
            f"{table.file}: {column.heading!r} is an angle. If it is the turn in each step, give "
            'kind = "increments"; if it is a rate, correct its unit.'
        )
    return "rates"


def _values(table: Table, axes: list[Column], wanted: str, unit: str | None) -> FloatArray:
    if not (unit or all(column.unit for column in axes)):
        raise InputError(
            f"{table.file} does not give the unit of {axes[0].heading!r}. Give unit = "
            f'"{wanted}" or "{wanted.replace("rad", "deg")}", or put it in the headings.'
        )
    values = np.empty((len(table), 3))
    for index, column in enumerate(axes):
        values[:, index] = table.numbers(column, wanted, given=unit)
    return values


def _rotation_vectors(table: Table, axes: list[Column]) -> FloatArray:
    from scipy.spatial.transform import Rotation

    quaternions = np.column_stack([table.numbers(column) for column in axes])
    if (wrong := abs(np.hypot.reduce(quaternions, axis=1) - 1) > 0.01).any():
        raise table.error(int(wrong.argmax()), "OriInc is not a unit quaternion. Export it again.")
    return np.asarray(Rotation.from_quat(quaternions, scalar_first=True).as_rotvec())


def _times(
    table: Table,
    axes: list[Column],
    form: _Format,
    name: str | None,
    unit: str | None,
    rate: float | None,
    tick: float | None,
) -> FloatArray:
    """Return the seconds, and load the gyro's columns in the same pass."""
    counter = table.find("Counter", "PacketCounter") if form.name == "Xsens" else None
    stated = _STATED_RATE.search("\n".join(table.title))
    if tick:
        return _unwrapped(table, table.column(name or "SampleTimeFine"), axes, _TICK_WRAP) * tick
    if counter and not name and (rate := rate or (stated and float(stated[1].replace(",", ".")))):
        return _unwrapped(table, counter, axes, _PACKET_WRAP) / rate
    if rate:
        table.load(axes)
        return np.arange(len(table)) / rate
    clock = table.column(name) if name else table.find(*_OWN_TIMES) or table.find(*_TIMES)
    if clock is None:
        ticks = ", or tick_s for SampleTimeFine" if table.find("SampleTimeFine") else ""
        raise InputError(
            f"{table.file} has no column of times; a packet's number is not a clock. Give "
            f"time_column, or the rate of samples as rate_Hz{ticks}. {table.describe()}"
        )
    table.load(axes, stamps=clock)
    implied = "s" if clock.name.startswith("seconds") else form.time_unit
    try:
        return table.elapsed(clock, given=unit or (None if clock.unit else implied))
    except MissingUnitError:
        raise InputError(
            f'{table.file} does not give the unit of {clock.heading!r}. Give time_unit = "s", '
            '"ms", "us" or "ns", or put it in the heading.'
        ) from None


def _unwrapped(table: Table, counter: Column, axes: list[Column], period: int) -> FloatArray:
    table.load([counter, *axes])
    steps = np.diff(table.numbers(counter))
    return np.cumsum(np.append(0.0, steps + period * (steps < -period / 2)))


def _coverage(
    table: Table, times: FloatArray, values: FloatArray, kind: Kind
) -> tuple[Kind, list[str]]:
    """PX4 says how long an interval each row covers, and may log only some of the rows."""
    column = table.find("gyro_integral_dt", "delta_angle_dt")
    if column is None or kind == "rates":
        return kind, []
    spans = table.numbers(column)
    spans *= 1e-6 if np.median(spans) >= 1 else 1.0  # newer logs count microseconds
    span, step = np.median(spans), median_step(times)
    thinned = f"Each row covers {1e3 * span:.3g} ms, but the rows are {1e3 * step:.3g} ms apart"
    if span < _COVERED * step and kind == "increments":
        raise InputError(
            f"{table.file}: {thinned.lower()}, so most of the turning is missing. Use the log's "
            "sensor_combined instead."
        )
    if span < _COVERED * step:
        return "rates", [f"{thinned}, so they are taken as rates at instants."]
    if kind == "increments":  # across a dropped row, the mean rate is held
        shares = spans[1:] / np.diff(times)
        short = np.flatnonzero((shares > 0) & (shares < _COVERED))
        values[short + 1] /= shares[short, None]
    return kind, []
