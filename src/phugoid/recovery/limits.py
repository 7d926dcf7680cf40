"""`Limits`: the user's own bounds on a landing, and how one flight meets them."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, NamedTuple, Self

from pydantic import Field, ModelWrapValidatorHandler, model_validator

from phugoid import paths
from phugoid.dispersion import ACCEPTED_RISK, Inside, Limit, Requirement, Site, risk_of
from phugoid.errors import InputError, suggestion
from phugoid.recovery.vehicle import RecoverySystem
from phugoid.schema import FaultyKeyError, Positive, Section
from phugoid.schema.units import read_quantity
from phugoid.world.boundary import Boundary

_Risk = Annotated[float, Field(gt=0, lt=1)]


class LimitedResult(NamedTuple):
    """What a limit bounds."""

    label: str  # its name in a report
    unit: str
    path: str  # in a result, with {main} for the name of the main canopy


LIMITED = {
    "load_N": LimitedResult("Peak riser load", "N", "peak_load_N"),
    "design_load_N": LimitedResult("Design load", "N", "design_load_N"),
    "load_factor": LimitedResult("Load factor", "g", "peak_load_factor_g0"),
    "energy_J": LimitedResult("Impact energy", "J", "touchdown.energy_total_J"),
    "vertical_energy_J": LimitedResult(
        "Vertical impact energy", "J", "touchdown.energy_vertical_J"
    ),
    "sink_rate_m_s": LimitedResult("Sink rate", "m/s", "touchdown.sink_rate_m_s"),
    "impact_speed_m_s": LimitedResult("Impact speed", "m/s", "touchdown.ground_speed_3d_m_s"),
    "contact_load_factor": LimitedResult("Contact load factor", "g", "contact.load_factor_g0"),
    "height_lost_m": LimitedResult("Height lost", "m", "height_lost_m.{main}"),
    "drift_m": LimitedResult("Drift", "m", "touchdown.drift_m"),
    "miss_m": LimitedResult("Miss of the field", "m", "touchdown.miss_m"),
}


class Limits(Section):
    """Upper bounds on a landing: the ``[limits]`` table of a scenario. Each is optional.

    Parameters
    ----------
    load_N
        On the simulated peak of any riser's load.
    design_load_N
        On the load to design for. In a dispersion, each sample is then flown under both fill laws.
    load_factor
        On the peak load factor in the air, as a ratio to standard gravity.
    energy_J, vertical_energy_J
        On the kinetic energy at touchdown: of the whole speed, and of the sink rate alone.
    sink_rate_m_s, impact_speed_m_s
        On the vertical and on the whole speed over the ground at touchdown.
    contact_load_factor
        On the peak load factor of the ground contact, as a ratio to standard gravity.
    height_lost_m
        On the height that the main canopy takes from its trigger until it is full.
    drift_m
        On the distance from the start to the landing point.
    miss_m
        On the distance from a steering's field to the landing point.
    boundary
        The `Boundary` that the landing point must lie in.
    accepted_risk
        In a dispersion, the probability with which each limit may break. A table gives limits their
        own, as ``{"default": 0.01, "energy_J": 1e-6}``.
    """

    # The keys that may hold a table of risks, and the limits that such a table may name.
    _risk_tables: ClassVar[tuple[str, ...]] = ("accepted_risk",)
    _risk_keys: ClassVar[tuple[str, ...]] = (*LIMITED, "boundary")

    load_N: Positive | None = None
    design_load_N: Positive | None = None
    load_factor: Positive | None = None
    energy_J: Positive | None = None
    vertical_energy_J: Positive | None = None
    sink_rate_m_s: Positive | None = None
    impact_speed_m_s: Positive | None = None
    contact_load_factor: Positive | None = None
    height_lost_m: Positive | None = None
    drift_m: Positive | None = None
    miss_m: Positive | None = None
    boundary: Boundary | None = None
    accepted_risk: _Risk | dict[str, _Risk] = ACCEPTED_RISK

    @model_validator(mode="wrap")
    @classmethod
    def _risks_are_plain(cls, given: Any, check: ModelWrapValidatorHandler[Self]) -> Self:
        """Read a risk such as "1 %" first: it is not in the unit that its limit's key ends in."""
        for name in cls._risk_tables:
            if isinstance(given, Mapping) and isinstance(risks := given.get(name), Mapping):
                read = {key: _read_risk(f"{name}.{key}", x) for key, x in risks.items()}
                given = {**given, name: read}
        return check(given)

    @model_validator(mode="after")
    def _risks_have_limits(self) -> Self:
        for name in self._risk_tables:
            if isinstance(risks := getattr(self, name), dict):
                self._check_limits_of(name, [key for key in risks if key != "default"])
        return self

    def _check_limits_of(self, table: str, keys: list[str]) -> None:
        for key in keys:
            if key not in self._risk_keys:
                choices = suggestion(key, ["default", *self._risk_keys])
                raise FaultyKeyError(f"{table}.{key}", f"there is no such limit. {choices}")
            if getattr(self, key) is None:
                raise FaultyKeyError(
                    f"{table}.{key}", "that limit is not set. Set it, or drop its risk."
                )

    def risk_of(self, key: str) -> float:
        """Return the risk that is accepted for a limit.

        Parameters
        ----------
        key
            Of the limit, such as ``"energy_J"``. One without a risk of its own gets the default.

        Returns
        -------
        float
            The probability with which it may break.
        """
        return risk_of(self.accepted_risk, key)


def _read_risk(path: str, risk: Any) -> Any:
    try:
        return read_quantity(risk, None) if isinstance(risk, str) else risk
    except InputError as error:
        raise FaultyKeyError(path, str(error)) from None


def check_limits_apply(limits: Limits | None, system: RecoverySystem, prefix: str = "") -> None:
    """Refuse a limit on a part that the system, whose keys have this prefix, does not have."""
    needs = {"contact_load_factor": "contact", "height_lost_m": "canopies", "miss_m": "steering"}
    for key, part in needs.items():
        if getattr(limits, key, None) and not getattr(system, part):
            raise FaultyKeyError(
                f"limits.{key}", f"needs {prefix}{part}. Add it, or drop the limit."
            )


def requirements_of(limits: Limits, site: Site, main: str, prefix: str) -> dict[str, Requirement]:
    """Return the limits that are set, as bounds on results whose paths have this prefix."""
    requirements: dict[str, Requirement] = {}
    if limits.boundary is not None and site.landing is not None:
        try:
            shape = limits.boundary.shape(site.origin_lat_lon, site.elevation)
            requirements["boundary"] = Inside(shape, *site.landing)
        except InputError as error:
            raise InputError(f"limits.boundary: {error}") from None
    for key, result in LIMITED.items():
        most = getattr(limits, key)
        if most is not None:
            requirements[key] = Limit(prefix + result.path.replace("{main}", main), most=most)
    return requirements


def nominal_verdicts(
    requirements: Mapping[str, Requirement], values: Mapping[str, Any], prefix: str
) -> dict[str, dict[str, Any]]:
    """Judge a flight that landed. A value that it lacks, being NaN, does not pass."""
    verdicts: dict[str, dict[str, Any]] = {}
    for key, limit in requirements.items():
        if isinstance(limit, Limit):
            value = paths.get(values, limit.results[0].removeprefix(prefix))
            verdicts[key] = {"limit": limit.most, "value": value, "passed": value <= limit.most}
    if isinstance(area := requirements.get("boundary"), Inside):
        at = values["touchdown"]
        verdicts["boundary"] = {"passed": bool(area.contains(at["east_m"], at["north_m"]))}
    return verdicts
