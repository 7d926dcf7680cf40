"""The rules of thumb of SORA 2.5 and of MOC Light-UAS.2511, to show beside a simulated result."""

import math
from bisect import bisect_right
from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from phugoid.errors import InputError
from phugoid.operation.harm import RULES_GRAVITY
from phugoid.schema import FaultyKeyError, NonNegative, Positive, Section
from phugoid.world.population import M2_PER_KM2

_LOWEST_CLASS = 1
_NO_CLASS = 0  # in the table: outside the method
_ClassRow = list[Annotated[int, Field(ge=_NO_CLASS)]]


@dataclass(frozen=True)
class SoraDistances:
    """What each formula gives, in m. None where it does not apply, or lacks one of its figures.

    Attributes
    ----------
    contingency_m
        The contingency volume's width, if a rotorcraft stops or a fixed wing turns back.
    contingency_height_m
        Its height above the ground. The buffers start from this one.
    contingency_with_parachute_m, contingency_height_with_parachute_m
        The same two, if a parachute is opened instead.
    one_to_one_m
        The ground risk buffer that is as wide as the volume is high.
    ballistic_m
        The buffer for a rotorcraft's fall, without drag or wind.
    parachute_m
        The buffer for the opening of a parachute, and its drift.
    glide_m
        The buffer for a glide, without wind.
    termination_m
        The buffer of MOC Light-UAS.2511, for a termination with a parachute.
    adjacent_m
        How far the adjacent area reaches.
    """

    contingency_m: float
    contingency_height_m: float
    contingency_with_parachute_m: float | None
    contingency_height_with_parachute_m: float | None
    one_to_one_m: float
    ballistic_m: float | None
    parachute_m: float | None
    glide_m: float | None
    termination_m: float | None
    adjacent_m: float


class Sora(Section):
    """The figures of the rules of thumb. Their results are no bounds, and show no compliance.

    Parameters
    ----------
    kind
        ``"rotorcraft"`` or ``"fixed_wing"``.
    top_speed_m_s
        The vehicle's greatest speed.
    opening_s, sink_rate_m_s
        The time that its parachute takes to open, and the sink rate under it.
    wind_m_s
        The strongest wind in which it flies.
    glide_ratio
        The ratio of distance to height lost without power; 0 if it does not glide.
    controlled_ground
        Whether only people who take part are under the flight and its buffer.
    gnss_error_m, holding_error_m, map_error_m
        The errors of the position, of holding it, and of the map.
    altimeter_error_m
        1 m for a barometric height; give 4 m for one from GNSS.
    reaction_s
        From leaving the flight geography to the start of the manoeuvre.
    pitch_deg, bank_deg
        With which a rotorcraft stops, and with which a fixed wing turns.
    climb_share
        The fraction of the top speed at which the vehicle climbs meanwhile.
    level_off_factor
        A fixed wing climbs this factor times V²/g more while it levels off.
    gravity_m_s2
        In these formulas alone.
    least_wind_m_s
        The parachute's buffer takes at least this wind.
    human_delay_s, system_delay_s
        Until a termination takes effect. The second is by default ``opening_s``.
    drift_factor
        The factor on the drift after a termination.
    adjacent_s, adjacent_least_m, adjacent_most_m
        The adjacent area reaches as far as this time at top speed, held between these distances.
    mean_over_m
        The side of the square over which the density is averaged for the class.
    light_mass_kg, light_speed_m_s
        A vehicle within both is always in class 1.
    column_sizes_m, column_speeds_m_s, column_areas_m2
        For each column of the table of classes: the greatest size and speed, and the critical
        area that it stands for.
    row_densities_per_km2
        Each row but the last holds densities below this, in people per km².
    classes, controlled_classes
        The table's rows, and its row for controlled ground. 0 is outside the method.
    target_per_h
        Of the continuous class: the accepted probability of a death per flight hour.
    class_shift
        Dimensionless: what is taken off the continuous class, so that it meets the table.

    Examples
    --------
    >>> sora = Sora(kind="rotorcraft", top_speed_m_s=10)
    >>> round(sora.distances(size_m=1.5, height_m=100).ballistic_m, 1)
    48.8
    >>> sora.ground_class(size_m=1.5, mass_kg=6, density_per_km2=400)
    5
    """

    kind: Literal["rotorcraft", "fixed_wing"]
    top_speed_m_s: NonNegative | None = None
    opening_s: NonNegative | None = None
    sink_rate_m_s: Positive | None = None
    wind_m_s: NonNegative | None = None
    glide_ratio: NonNegative | None = None
    controlled_ground: bool = False

    gnss_error_m: NonNegative = 3.0
    holding_error_m: NonNegative = 3.0
    map_error_m: NonNegative = 1.0
    altimeter_error_m: NonNegative = 1.0
    reaction_s: NonNegative = 1.0
    pitch_deg: float = Field(45.0, gt=0, lt=90)
    bank_deg: float = Field(30.0, gt=0, lt=90)
    climb_share: float = Field(0.7, ge=0, le=1)
    level_off_factor: NonNegative = 0.3
    gravity_m_s2: Positive = RULES_GRAVITY
    least_wind_m_s: NonNegative = 3.0
    human_delay_s: NonNegative = 3.0
    system_delay_s: NonNegative | None = None
    drift_factor: Positive = 1.1
    adjacent_s: NonNegative = 180.0
    adjacent_least_m: NonNegative = 5000.0
    adjacent_most_m: NonNegative = 35_000.0

    mean_over_m: Positive = 200.0
    light_mass_kg: NonNegative = 0.25
    light_speed_m_s: NonNegative = 25.0
    column_sizes_m: list[Positive] = [1.0, 3.0, 8.0, 20.0, 40.0]
    column_speeds_m_s: list[Positive] = [25.0, 35.0, 75.0, 120.0, 200.0]
    column_areas_m2: list[Positive] = [6.5, 65.0, 650.0, 6500.0, 65_000.0]
    row_densities_per_km2: list[Positive] = [5.0, 50.0, 500.0, 5000.0, 50_000.0]
    controlled_classes: _ClassRow = [1, 1, 2, 3, 3]
    classes: list[_ClassRow] = [
        [2, 3, 4, 5, 6],
        [3, 4, 5, 6, 7],
        [4, 5, 6, 7, 8],
        [5, 6, 7, 8, 9],
        [6, 7, 8, 9, 10],
        [7, 8, _NO_CLASS, _NO_CLASS, _NO_CLASS],
    ]
    target_per_h: Positive = 1e-6
    class_shift: float = 0.5

    @model_validator(mode="after")
    def _figures_are_used(self) -> Self:
        unused = ["bank_deg", "level_off_factor"] if self.kind == "rotorcraft" else ["pitch_deg"]
        for key in unused:
            if getattr(self, key) != Sora.model_fields[key].default:
                raise FaultyKeyError(key, f'no formula uses it for "{self.kind}". Remove it.')
        if self.adjacent_least_m > self.adjacent_most_m:
            raise FaultyKeyError("adjacent_least_m", "is above adjacent_most_m. Lower it.")
        return self

    @model_validator(mode="after")
    def _a_table(self) -> Self:
        headings = [self.column_sizes_m, self.column_speeds_m_s, self.column_areas_m2]
        rows = [self.controlled_classes, *self.classes]
        if len({*map(len, headings), *map(len, rows)}) > 1:
            raise InputError(
                "column_sizes_m, column_speeds_m_s, column_areas_m2, controlled_classes and the "
                "rows of classes differ in length. Give each an entry for every column."
            )
        if len(self.classes) != len(self.row_densities_per_km2) + 1:
            raise FaultyKeyError("classes", "needs one row more than row_densities_per_km2 has.")
        for key in ("column_sizes_m", "column_speeds_m_s", "row_densities_per_km2"):
            if getattr(self, key) != sorted(getattr(self, key)):
                raise FaultyKeyError(key, "must rise. Put the table in that order.")
        return self

    def distances(self, *, size_m: float, height_m: float) -> SoraDistances:
        """Return the contingency volume, the ground risk buffers and the adjacent area's reach.

        Parameters
        ----------
        size_m
            The vehicle's largest dimension.
        height_m
            The top of the flight geography, above the ground.

        Returns
        -------
        SoraDistances
            What each formula gives.
        """
        if not (size_m >= 0 and height_m >= 0):
            raise InputError(f"size_m is {size_m:g} and height_m {height_m:g}. Give 0 or more.")
        speed = self._top_speed
        climb_rate = self.climb_share * speed
        errors = self.gnss_error_m + self.holding_error_m + self.map_error_m
        # Where the vehicle may be when its manoeuvre starts.
        out = errors + speed * self.reaction_s
        up = height_m + self.altimeter_error_m + climb_rate * self.reaction_s
        further_out, further_up = self._manoeuvre()
        top = up + further_up
        opening = self.opening_s
        ballistic = speed * math.sqrt(2 * top / self.gravity_m_s2) + size_m / 2
        parachute, termination = self._under_a_parachute(top)
        adjacent = max(speed * self.adjacent_s, self.adjacent_least_m)
        return SoraDistances(
            contingency_m=out + further_out,
            contingency_height_m=top,
            contingency_with_parachute_m=None if opening is None else out + speed * opening,
            contingency_height_with_parachute_m=(
                None if opening is None else up + climb_rate * opening
            ),
            one_to_one_m=top + size_m / 2,
            ballistic_m=ballistic if self.kind == "rotorcraft" else None,
            parachute_m=parachute,
            glide_m=top * self.glide_ratio if self.glide_ratio else None,
            termination_m=termination,
            adjacent_m=min(adjacent, self.adjacent_most_m),
        )

    def _manoeuvre(self) -> tuple[float, float]:
        """Return how far outwards and upwards a stop or a turn takes the vehicle, in m."""
        length = self._top_speed**2 / self.gravity_m_s2
        if self.kind == "rotorcraft":
            return length / (2 * math.tan(math.radians(self.pitch_deg))), length / 2
        return length / math.tan(math.radians(self.bank_deg)), self.level_off_factor * length

    def _under_a_parachute(self, height: float) -> tuple[float | None, float | None]:
        """Return the buffers of SORA and of MOC Light-UAS.2511, in m."""
        if self.wind_m_s is None or self.sink_rate_m_s is None:
            return None, None
        descent_time = height / self.sink_rate_m_s
        parachute = None
        if self.opening_s is not None:
            wind = max(self.wind_m_s, self.least_wind_m_s)
            parachute = self._top_speed * self.opening_s + wind * descent_time
        system_delay = self.opening_s if self.system_delay_s is None else self.system_delay_s
        if system_delay is None:
            return parachute, None
        flown_on = self._top_speed * (self.human_delay_s + system_delay)
        return parachute, flown_on + self.drift_factor * self.wind_m_s * descent_time

    def ground_class(
        self, *, size_m: float, mass_kg: float, density_per_km2: float | None
    ) -> int | None:
        """Return the intrinsic ground risk class, from the table.

        Parameters
        ----------
        size_m, mass_kg
            The vehicle's largest dimension, and its mass.
        density_per_km2
            In people per km², of the densest place under the operational volume and its buffer.
            None or NaN if it is unknown; a light vehicle and controlled ground need none.

        Returns
        -------
        int or None
            None outside the table, and where the class depends on an unknown density.
        """
        if mass_kg <= self.light_mass_kg and self._top_speed <= self.light_speed_m_s:
            return _LOWEST_CLASS
        column = self._column(size_m)
        if column is None:
            return None
        if self.controlled_ground:
            row = self.controlled_classes
        elif density_per_km2 is None or math.isnan(density_per_km2):
            return None
        else:
            row = self.classes[bisect_right(self.row_densities_per_km2, density_per_km2)]
        return None if row[column] == _NO_CLASS else row[column]

    def table_area(self, *, size_m: float) -> float | None:
        """Return the critical area that the vehicle's column of the table stands for.

        Parameters
        ----------
        size_m
            The vehicle's largest dimension. The column is the first to hold it and the top speed.

        Returns
        -------
        float or None
            In m²; None outside the table.
        """
        column = self._column(size_m)
        return None if column is None else self.column_areas_m2[column]

    def continuous_class(self, *, density_per_km2: float, area_m2: float) -> float:
        """Return the class for a vehicle's own critical area, without the table's steps.

        Parameters
        ----------
        density_per_km2
            In people per km².
        area_m2
            The critical area.

        Returns
        -------
        float
            At least 1, the lowest class. NaN if the density is.
        """
        people_hit = density_per_km2 / M2_PER_KM2 * area_m2
        if people_hit <= 0:
            return float(_LOWEST_CLASS)
        value = 1 + math.log10(people_hit / self.target_per_h) - self.class_shift
        return float(_LOWEST_CLASS) if value < _LOWEST_CLASS else value

    def _column(self, size: float) -> int | None:
        limits = zip(self.column_sizes_m, self.column_speeds_m_s, strict=True)
        for column, (largest, fastest) in enumerate(limits):
            if size <= largest and self._top_speed <= fastest:
                return column
        return None

    @property
    def _top_speed(self) -> float:
        if self.top_speed_m_s is None:
            raise InputError("The rules of thumb need the vehicle's speed. Add top_speed_m_s.")
        return self.top_speed_m_s
