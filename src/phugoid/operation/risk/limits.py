"""`OperationLimits`: the limits of a landing, with zones, harm, and risks per flight hour."""

from collections.abc import Mapping
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from phugoid.dispersion import ACCEPTED_RISK, Inside, Outside
from phugoid.errors import InputError
from phugoid.operation.risk.setup import Operation
from phugoid.recovery import LIMITED, Limits
from phugoid.schema import FaultyKeyError, Positive
from phugoid.world.boundary import Boundary
from phugoid.world.ground import Ground

LANDING = ("touchdown.east_m", "touchdown.north_m")
HARM_LIMITS = ("people_hit_per_h", "deaths_per_h")
# Each zone is searched for on its own. One zone may have any number of polygons.
MOST_ZONES = 20
_KEEP_OUT = "keep_out"


class OperationLimits(Limits):
    """The ``[limits]`` of an operation: all keys of `Limits`, and these.

    Parameters
    ----------
    load_N, design_load_N, energy_J, vertical_energy_J, sink_rate_m_s, impact_speed_m_s
        As in `Limits`.
    height_lost_m, drift_m, miss_m, load_factor, contact_load_factor
        Likewise; the factors are dimensionless. The drift counts from the failure.
    boundary
        The `Boundary` to land in; or ``"geofence"``, for that of the route's own file.
    keep_out
        Up to twenty of `Boundary` not to land in. Results call them ``keep_out_1`` and so on.
    accepted_risk
        The probability with which each limit may break, per failure; or a table of those.
    accepted_risk_per_h
        The same per flight hour. In a table of either, ``keep_out`` stands for each zone.
    people_hit_per_h, deaths_per_h
        The most that may be expected per flight hour.
    """

    _risk_tables: ClassVar[tuple[str, ...]] = ("accepted_risk", "accepted_risk_per_h")
    _risk_keys: ClassVar[tuple[str, ...]] = (*LIMITED, "boundary", _KEEP_OUT)

    boundary: Boundary | Literal["geofence"] | None = None  # type: ignore[assignment]
    keep_out: list[Boundary] | None = Field(None, min_length=1, max_length=MOST_ZONES)
    accepted_risk_per_h: Positive | Annotated[dict[str, Positive], Field(min_length=1)] | None = (
        None
    )
    people_hit_per_h: Positive | None = None
    deaths_per_h: Positive | None = None

    @model_validator(mode="after")
    def _one_risk_each(self) -> Self:
        if self.accepted_risk_per_h is None or self.accepted_risk == ACCEPTED_RISK:
            return self
        if twice := _table(self.accepted_risk).keys() & _table(self.accepted_risk_per_h).keys():
            which = "every limit" if "default" in twice else min(twice)
            raise InputError(
                f"accepted_risk and accepted_risk_per_h both give the risk of {which}. Keep one."
            )
        return self


def _table(risk: float | Mapping[str, float]) -> dict[str, float]:
    return dict(risk) if isinstance(risk, Mapping) else {"default": risk}


def check_operation_limits(limits: OperationLimits, operation: Operation) -> None:
    """Refuse limits that the operation gives no figure for."""
    for key in ("accepted_risk_per_h", *HARM_LIMITS):
        if getattr(limits, key) is not None and operation.failure_rate_per_h is None:
            raise InputError(
                f"limits.{key}: a planned descent has no flight hours. Add operation.route or "
                "operation.volume, or give accepted_risk."
            )
    for key in HARM_LIMITS:
        if getattr(limits, key) is not None and operation.population is None:
            raise InputError(f"limits.{key}: needs operation.population. Add it.")


def areas_of(
    limits: OperationLimits, operation: Operation, ground: Ground
) -> dict[str, Inside | Outside]:
    """Return the boundary and the zones, by the names that results give them."""
    boundary = limits.boundary
    zones = {f"keep_out[{number}]": x for number, x in enumerate(limits.keep_out or [])}
    if isinstance(boundary, str):
        route = operation.route
        if route is None or not (route.geofence or route.exclusions):
            raise InputError(
                "limits.boundary: the route's file has no geofence. Draw one in the plan, or give "
                "the boundary as a file."
            )
        boundary = route.geofence
        if route.exclusions:
            zones["boundary"] = route.exclusions
    clearance = (operation.size_m or 0.0) / 2

    def laid_out(key: str, area: Boundary, kind: type[Inside | Outside]) -> Inside | Outside:
        try:
            shape = area.shape(ground.origin_lat_lon_deg, ground.origin_elevation)
            return kind(shape, *LANDING, clearance=clearance)
        except InputError as error:
            raise InputError(f"limits.{key}: {error}") from None

    areas = {"boundary": laid_out("boundary", boundary, Inside)} if boundary else {}
    for number, (key, zone) in enumerate(zones.items(), start=1):
        areas[key if key == "boundary" else f"{_KEEP_OUT}_{number}"] = laid_out(key, zone, Outside)
    return areas


def per_failure(limits: OperationLimits, operation: Operation) -> Limits:
    """Return the limits on a landing's figures, with the risk per failure of every limit."""
    risks = _table(limits.accepted_risk)
    rate = operation.failure_rate_per_h
    if rate and limits.accepted_risk_per_h is not None:
        for key, per_hour in _table(limits.accepted_risk_per_h).items():
            if per_hour >= rate:
                raise FaultyKeyError(
                    "limits.accepted_risk_per_h",
                    f"{per_hour:g} is not below operation.failure_rate_per_h, {rate:g}, so it "
                    "holds wherever the vehicle lands. Give accepted_risk, per failure.",
                )
            risks[key] = float(f"{per_hour / rate:.12g}")
    if _KEEP_OUT in risks:
        for number in range(1, len(limits.keep_out or []) + 1):
            risks[f"{_KEEP_OUT}_{number}"] = risks[_KEEP_OUT]
    figures = Limits(**{key: getattr(limits, key) for key in LIMITED})
    return figures.model_copy(update={"accepted_risk": risks})
