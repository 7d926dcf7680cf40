"""The known formats of gyro logs, and how a file's header tells them apart."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from phugoid.errors import InputError
from phugoid.files.table import DelimitedTable, TableColumn

Kind: TypeAlias = Literal["rates", "mean_rates", "increments"]
"""Rates at the stamps; or, over the step that ends at each stamp, their mean or their integral."""


@dataclass(frozen=True)
class GyroFormat:
    """A format's headings, and what its maker fixes but the header omits."""

    name: str
    patterns: tuple[str, ...]  # what a gyro's column may be called, with {} for the axis
    axes: str = "xyz"  # one character for each column
    kind: Kind | None = None
    unit: str | None = None
    time_unit: str | None = None
    corrected: bool = False  # for coning, by the device


_RATE_NAMES = ("gyro", "gyros", "g", "w", "omega", "ω", "rate", "angular rate", "angular velocity")

XSENS_QUATERNIONS = GyroFormat(
    "Xsens", ("OriInc_q{}",), axes="0123", kind="increments", corrected=True
)
# In the order in which they are tried.
_FORMATS = (
    GyroFormat("EuRoC", ("w_RS_S_{}",), kind="rates"),
    GyroFormat(
        "PX4 sensor_combined",
        ("gyro_rad[{}]",),
        axes="012",
        kind="mean_rates",
        unit="rad/s",
        time_unit="us",
        corrected=True,
    ),
    GyroFormat(
        "PX4 vehicle_imu",
        ("delta_angle[{}]",),
        axes="012",
        kind="increments",
        unit="rad",
        time_unit="us",
        corrected=True,
    ),
    GyroFormat("x-io or phyphox", ("gyroscope {}",), kind="rates"),
    GyroFormat("Xsens", ("Gyr_{}",), kind="rates"),
    XSENS_QUATERNIONS,
    GyroFormat("CSV", (*(name + " {}" for name in _RATE_NAMES), "{} gyro")),
    GyroFormat("CSV", ("delta angle {}", "delta theta {}", "dtheta {}"), kind="increments"),
    GyroFormat("CSV", ("{}",), axes="pqr"),
    GyroFormat("CSV", ("{}",)),
)


def recognise(
    table: DelimitedTable, headings: Sequence[str] | None
) -> tuple[GyroFormat, list[TableColumn]]:
    """Return a log's format and its gyro's columns, which are ``headings`` if those are given."""
    if headings is None:
        for log_format in _FORMATS:
            if columns := _columns_of(log_format, table):
                return log_format, columns
        raise InputError(
            f'{table.file}: three gyro columns were not found. Name them, as in columns = ["gx", '
            f'"gy", "gz"]. {table.describe()}'
        )
    chosen = [table.column(str(heading)) for heading in headings]
    if len(chosen) != 3 or len(set(chosen)) != 3:
        raise InputError("columns must name three different columns: x, y and z.")
    for log_format in _FORMATS:
        if set(_columns_of(log_format, table)) == set(chosen):
            return log_format, chosen
    return GyroFormat("CSV", patterns=()), chosen


def _columns_of(log_format: GyroFormat, table: DelimitedTable) -> list[TableColumn]:
    """Return a format's columns, or nothing if the table lacks any of them."""
    columns = []
    for axis in log_format.axes:
        names = [pattern.format(axis) for pattern in log_format.patterns]
        if column := table.find(*names):
            columns.append(column)
    return columns if len(columns) == len(log_format.axes) else []
