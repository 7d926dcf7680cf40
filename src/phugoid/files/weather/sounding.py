"""`Sounding`: the wind and the air over one place at one time."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from phugoid.errors import InputError
from phugoid.math import FloatArray
from phugoid.world.atmosphere import MeasuredAtmosphere
from phugoid.world.wind import TableWind
from phugoid.world.wind.table import WindKind

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False, eq=False)
class Sounding:
    """Levels of wind, and of temperature and pressure. Either set may be empty.

    Attributes
    ----------
    file, format
        Where the levels come from.
    datum
        Whether heights count from the ground (``"agl"``) or from mean sea level (``"msl"``). They
        are geometric, and rise.
    wind_height_m, east_m_s, north_m_s
        The levels of wind. It is the velocity of the air, so a west wind has a positive east
        component.
    air_height_m, temperature_K, pressure_Pa
        The levels of temperature. Pressure is None if the file has none.
    ground_elevation_m
        As given to `read_sounding`, or else as the file states it; None if neither does.
    latitude_deg, longitude_deg, time, station
        None where unknown. The time is in UTC.
    lacks_low_levels
        True for a kind of forecast that leaves out the wind near the ground.
    notes
        Sentences on what was dropped, merged or interpolated.
    kind
        ``"forecast"``, ``"reanalysis"``, ``"sounding"``, or ``"unknown"`` as for a plain table,
        unless `read_sounding` was given another. A dispersion takes its default wind error from it.
    members
        Those of an ensemble of which none was chosen; otherwise empty. This sounding is then
        their mean.
    member
        The number of this member of an ensemble; otherwise None.
    specific_humidity
        In kg/kg, at the levels of temperature; None if the file has no humidity.
    gust_m_s
        The peak gust 10 m above the ground; None if the file has none that can be used.
    gust_note
        The one of ``notes`` that is about the gust, if there is one.
    """

    file: str
    format: str
    datum: Literal["agl", "msl"]
    wind_height_m: FloatArray
    east_m_s: FloatArray
    north_m_s: FloatArray
    air_height_m: FloatArray
    temperature_K: FloatArray
    pressure_Pa: FloatArray | None
    ground_elevation_m: float | None = None
    latitude_deg: float | None = None
    longitude_deg: float | None = None
    time: datetime | None = None
    station: str | None = None
    lacks_low_levels: bool = False
    notes: tuple[str, ...] = ()
    kind: WindKind = "unknown"
    members: tuple["Sounding", ...] = ()
    member: int | None = None
    specific_humidity: FloatArray | None = None
    gust_m_s: float | None = None
    gust_note: str | None = None

    @property
    def source(self) -> str:
        """One line that names the file, its kind, and the station and time."""
        time = f"{self.time:%Y-%m-%d %H:%M} UTC" if self.time else None
        member = None if self.member is None else f"member {self.member}"
        mean = f"mean of {len(self.members)} members" if self.members else None
        parts = [Path(self.file).name, self.format, self.station, time, member, mean]
        return ", ".join(filter(None, parts))

    def wind(
        self, *, roughness_m: float | None = None, start_altitude_m: float | None = None
    ) -> TableWind:
        """Return the wind, for a vehicle to fly through.

        Parameters
        ----------
        roughness_m
            The ground's roughness length, for a logarithmic profile below the lowest level.
        start_altitude_m
            Where a descent starts, above sea level. With it, a forecast without low levels is
            refused if the whole descent lies below them.

        Returns
        -------
        TableWind
            Linear in each component between the levels, and with the file's gust.

        Raises
        ------
        InputError
            If the file has no wind, or none low enough.
        """
        if not len(self.wind_height_m):
            raise InputError(
                f"{self.file} has no level with a height and a wind. It needs speed and "
                "direction, or east and north components."
            )
        lowest = self.wind_height_m[0]
        if self.lacks_low_levels and start_altitude_m is not None and start_altitude_m < lowest:
            raise InputError(
                f"{self.file} has no wind below {lowest:.0f} m above sea level, and the descent "
                "starts lower. Give the wind at the site as surface_speed_m_s and surface_from_deg."
            )
        return TableWind(
            datum=self.datum,
            height_m=self.wind_height_m.tolist(),
            east_m_s=self.east_m_s.tolist(),
            north_m_s=self.north_m_s.tolist(),
            roughness_m=roughness_m,
            source=self.source,
            kind=self.kind,
            gust_m_s=self.gust_m_s,
            members=[self._departures(member).tolist() for member in self.members] or None,
        )

    def _departures(self, member: "Sounding") -> FloatArray:
        """Return a row for each level of wind: a member's east and north, less the mean."""
        east = np.interp(self.wind_height_m, member.wind_height_m, member.east_m_s)
        north = np.interp(self.wind_height_m, member.wind_height_m, member.north_m_s)
        # To the millimetre a second, so that a stored result stays small.
        return np.column_stack([east - self.east_m_s, north - self.north_m_s]).round(3)

    def atmosphere(self) -> MeasuredAtmosphere:
        """Return the air, for a vehicle to fly through.

        Returns
        -------
        MeasuredAtmosphere
            By altitude above sea level. Heights above an unknown ground count from sea level.

        Raises
        ------
        InputError
            If the file has no temperatures.
        """
        if not len(self.air_height_m):
            raise InputError(
                f"{self.file} has no temperatures, so it cannot give the atmosphere. Use it for "
                "the wind only."
            )
        base = 0.0
        if self.datum == "agl" and self.ground_elevation_m is not None:
            base = self.ground_elevation_m
        humidity = self.specific_humidity
        return MeasuredAtmosphere(
            altitude_msl_m=(self.air_height_m + base).tolist(),
            temperature_K=self.temperature_K.tolist(),
            pressure_Pa=None if self.pressure_Pa is None else self.pressure_Pa.tolist(),
            specific_humidity=None if humidity is None else humidity.tolist(),
            source=self.source,
        )

    def to_frame(self) -> "pd.DataFrame":
        """Return all levels as a table.

        Returns
        -------
        pandas.DataFrame
            Indexed by ``height_agl_m`` or ``height_msl_m``, with the columns ``east_m_s``,
            ``north_m_s``, ``temperature_K`` and ``pressure_Pa``, and ``specific_humidity`` if the
            file has any. What a level lacks is NaN.
        """
        import pandas as pd

        wind = {"east_m_s": self.east_m_s, "north_m_s": self.north_m_s}
        air = {"temperature_K": self.temperature_K, "pressure_Pa": self.pressure_Pa}
        if self.specific_humidity is not None:
            air["specific_humidity"] = self.specific_humidity
        wind_levels = pd.DataFrame(wind, index=self.wind_height_m)
        air_levels = pd.DataFrame(air, index=self.air_height_m, dtype=float)
        return wind_levels.join(air_levels, how="outer").rename_axis(f"height_{self.datum}_m")

    def __repr__(self) -> str:
        return (
            f"<Sounding {self.source}: wind at {_extent(self.wind_height_m)}, air at "
            f"{_extent(self.air_height_m)} ({self.datum})>"
        )


def _extent(heights: FloatArray) -> str:
    span = f" from {heights[0]:.0f} to {heights[-1]:.0f} m" if len(heights) else ""
    return f"{len(heights)} levels{span}"
