"""`WeatherRecords`: many whole profiles of the wind over one place, each at one time."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PlainSerializer, PlainValidator, model_validator

from phugoid.errors import InputError
from phugoid.math import FloatArray, Numbers
from phugoid.schema import RowsOfNumbers, Section, Vector2
from phugoid.world.atmosphere import GAS_CONSTANT, MOST_LEVELS, StandardAtmosphere
from phugoid.world.ground import HIGHEST_ELEVATION, LOWEST_ELEVATION
from phugoid.world.wind.laws import LEAST_HEIGHT
from phugoid.world.wind.table import TableWind, WindKind

MOST_RECORDS = 1_000_000
"""Over a century of hours."""

_BY_RECORD = (
    "east_m_s",
    "north_m_s",
    "time_utc",
    "member",
    "gust_m_s",
    "temperature_K",
    "pressure_Pa",
)


def _in_utc(time: object) -> object:
    """Return a time without its zone, which NumPy does not keep."""
    if isinstance(time, str):
        try:
            time = datetime.fromisoformat(time.strip())
        except ValueError:
            raise InputError(f'{time!r:.40} is not a time such as "2017-10-29T05:00".') from None
    if not isinstance(time, datetime):
        raise InputError(f"{time!r:.40} is not a time. Give a datetime, or ISO text.")
    return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time


def _as_times(given: Any) -> NDArray[np.datetime64]:
    if not isinstance(given, list | np.ndarray):
        raise InputError("give a list, with a time for each record.")
    if isinstance(given, list) or given.dtype.kind != "M":
        given = [_in_utc(time) for time in given]
    times = np.array(given, "datetime64[s]")
    if times.ndim != 1 or np.isnat(times).any():
        raise InputError("give one time for each record.")
    times.flags.writeable = False
    return times


def _as_members(given: Any) -> NDArray[np.int64]:
    is_list = isinstance(given, list) and all(type(entry) is int for entry in given)
    numbers = np.array(given if is_list or isinstance(given, np.ndarray) else None)
    if numbers.ndim != 1 or numbers.dtype.kind not in "iu":
        raise InputError("give one whole number for each record.")
    numbers = numbers.astype(np.int64)
    numbers.flags.writeable = False
    return numbers


_Times = Annotated[
    np.ndarray, PlainValidator(_as_times), PlainSerializer(lambda times: times.astype(str).tolist())
]
_Members = Annotated[
    np.ndarray, PlainValidator(_as_members), PlainSerializer(lambda numbers: numbers.tolist())
]
_Components = Annotated[FloatArray, RowsOfNumbers(ge=-200, le=200)]


class WeatherRecords(Section):
    """Many days of weather over one place. A record is one whole profile at one time.

    All that has an entry for each record may be an array or a list, and is kept as a read-only
    array. ``len()`` gives the number of records, which may be up to a million.

    Parameters
    ----------
    height_m
        The levels above the ground, rising from 2 m or more. They follow the terrain.
    east_m_s, north_m_s
        The air's velocity: a row for each record and a column for each level.
    time_utc
        Of each record: ``datetime64``, datetimes or ISO text. One without a zone is in UTC.
    member
        Of each record, the number of its member in an ensemble.
    gust_m_s
        Of each record, the peak gust at 10 m.
    temperature_K, pressure_Pa
        Of each record, at the ground.
    ground_elevation_m
        Of the ground that the records are for, above mean sea level.
    lat_lon_deg
        The latitude and longitude that they are for.
    kind
        What sort of data they are: ``"forecast"``, ``"reanalysis"``, ``"sounding"``, ``"track"``
        or ``"unknown"``. It gives a dispersion its default wind error.
    source
        Where they came from, such as a file's name.
    notes
        Sentences on what was dropped, held or assumed.

    Examples
    --------
    >>> records = WeatherRecords(
    ...     height_m=[10, 100],
    ...     east_m_s=[[2, 5], [4, 10]],
    ...     north_m_s=[[0, 0], [1, 1]],
    ...     time_utc=["2017-04-01T05:00", "2017-10-29T05:00"],
    ... )
    >>> records.wind_at(40).tolist()
    [[3.0, 0.0], [6.0, 1.0]]
    >>> records.selected(months=[10]).label(0)
    '2017-10-29 05:00 UTC'
    """

    height_m: Annotated[FloatArray, RowsOfNumbers(ge=LEAST_HEIGHT, le=1e6, ndim=1)]
    east_m_s: _Components
    north_m_s: _Components
    time_utc: _Times | None = None
    member: _Members | None = None
    gust_m_s: Annotated[FloatArray, RowsOfNumbers(ge=0, le=200, ndim=1)] | None = None
    temperature_K: Annotated[FloatArray, RowsOfNumbers(ge=120, le=400, ndim=1)] | None = None
    pressure_Pa: Annotated[FloatArray, RowsOfNumbers(ge=2e4, le=1.3e5, ndim=1)] | None = None
    ground_elevation_m: float | None = Field(None, ge=LOWEST_ELEVATION, le=HIGHEST_ELEVATION)
    lat_lon_deg: Vector2 | None = None
    kind: WindKind = "unknown"
    source: str | None = None
    notes: list[str] = []

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        levels = len(self.height_m)
        if not 1 <= levels <= MOST_LEVELS or (np.diff(self.height_m) <= 0).any():
            raise InputError(f"height_m needs 1 to {MOST_LEVELS} levels, each above the last.")
        if not 1 <= len(self) <= MOST_RECORDS:
            raise InputError(f"east_m_s has {len(self)} records. Give 1 to {MOST_RECORDS}.")
        for key, values in self._by_record().items():
            if len(values) != len(self):
                raise InputError(
                    f"east_m_s has {len(self)} records but {key} has {len(values)}. Give one "
                    "entry for each record."
                )
            if values.ndim == 2 and values.shape[1] != levels:
                raise InputError(f"{key} needs {levels} entries in a row, one for each level.")
        return self

    def _by_record(self) -> dict[str, NDArray[Any]]:
        return {key: getattr(self, key) for key in _BY_RECORD if getattr(self, key) is not None}

    def __len__(self) -> int:
        return len(self.east_m_s)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, WeatherRecords):
            return NotImplemented
        return all(np.array_equal(value, getattr(other, key)) for key, value in self)

    @property
    def months(self) -> NDArray[np.int64] | None:
        """The month of each record in UTC, from 1 to 12; None without times."""
        if self.time_utc is None:
            return None
        return self.time_utc.astype("datetime64[M]").astype(np.int64) % 12 + 1

    @property
    def density(self) -> FloatArray | None:
        """That of dry air at the ground in each record, in kg/m³; None without temperatures.

        Without pressures it takes the standard one at ``ground_elevation_m``, or at sea level.
        """
        if self.temperature_K is None:
            return None
        standard = StandardAtmosphere().at(self.ground_elevation_m or 0.0).pressure
        pressure = standard if self.pressure_Pa is None else self.pressure_Pa
        return np.asarray(pressure / (GAS_CONSTANT * self.temperature_K))

    def wind_at(self, height: Numbers) -> FloatArray:
        """Return the wind of every record: linear between the levels, and held beyond them.

        Parameters
        ----------
        height
            Above the ground, in m: one for all records, or one for each.

        Returns
        -------
        ndarray
            A row of east and north for each record, in m/s.
        """
        position = np.interp(np.asarray(height, float), self.height_m, range(len(self.height_m)))
        below = np.floor(position).astype(int)
        above = np.ceil(position).astype(int)
        share = position - below
        rows = np.arange(len(self))
        components = [
            (1 - share) * values[rows, below] + share * values[rows, above]
            for values in (self.east_m_s, self.north_m_s)
        ]
        return np.column_stack(components)

    def selected(
        self, months: Collection[int] | None = None, hours_utc: Sequence[float] | None = None
    ) -> Self:
        """Return the records of some months and hours.

        Parameters
        ----------
        months
            From 1 to 12, by the date in UTC. By default all.
        hours_utc
            The first and the last hour of the day, both included: ``[6, 18]`` is from 06:00 to
            18:00, and ``[22, 4]`` passes midnight. By default all.

        Returns
        -------
        WeatherRecords
            In the same order.

        Raises
        ------
        InputError
            If the records have no times, or none is left.
        """
        if months is None and hours_utc is None:
            return self
        name = self.source or "The weather"
        if self.time_utc is None or self.months is None:
            raise InputError(f"{name} has no times to choose by. Leave months and hours_utc out.")
        kept = np.ones(len(self), bool)
        if months is not None:
            if not set(months) <= set(range(1, 13)):
                raise InputError(f"months is {months!r:.60}. Give whole numbers from 1 to 12.")
            kept &= np.isin(self.months, list(months))
        if hours_utc is not None:
            kept &= _within_hours(self.time_utc, hours_utc)
        if not kept.any():
            raise InputError(
                f"{name} has no record in those months and hours: it is for "
                f"{_in_words(self.time_utc.min())} to {_in_words(self.time_utc.max())}. Choose "
                "others, or another file."
            )
        return self.changed(**{key: values[kept] for key, values in self._by_record().items()})

    def label(self, index: int) -> str:
        """Name a record for a reader.

        Parameters
        ----------
        index
            Of the record, from 0.

        Returns
        -------
        str
            Such as ``"2017-10-29 05:00 UTC, member 3"``, or without times ``"record 0"``.
        """
        name = f"record {index}" if self.time_utc is None else _in_words(self.time_utc[index])
        return name if self.member is None else f"{name}, member {self.member[index]}"

    def table_wind(self, index: int) -> TableWind:
        """Return the wind of one record, for a vehicle to fly through.

        Parameters
        ----------
        index
            Of the record, from 0.

        Returns
        -------
        TableWind
            It follows the terrain, is held beyond its levels, and has the record's gust if any.
        """
        return TableWind(
            datum="terrain",
            height_m=self.height_m.tolist(),
            east_m_s=self.east_m_s[index].tolist(),
            north_m_s=self.north_m_s[index].tolist(),
            above="hold",
            below="hold",
            gust_m_s=None if self.gust_m_s is None else float(self.gust_m_s[index]),
            source=", ".join(filter(None, [self.source, self.label(index)])),
            kind=self.kind,
        )


def _within_hours(times: NDArray[np.datetime64], hours_utc: Sequence[float]) -> NDArray[np.bool_]:
    if len(hours_utc) != 2 or not all(0 <= hour <= 24 for hour in hours_utc):
        raise InputError(
            f"hours_utc is {hours_utc!r:.60}. Give the first and the last hour, from 0 to 24, as "
            "in [6, 18]."
        )
    first, last = hours_utc
    if last < first:
        last += 24
    hour = (times - times.astype("datetime64[D]")) / np.timedelta64(1, "h")
    return np.asarray(np.where(hour < first, hour + 24, hour) <= last)


def _in_words(time: np.datetime64) -> str:
    return f"{np.datetime_as_string(time, unit='m').replace('T', ' ')} UTC"
