"""Turns the numbers of a descent into parameters of a model, named by their paths in a scenario."""

from collections.abc import Collection, Iterable
from typing import Any, TypeVar

from phugoid import paths
from phugoid.errors import InputError
from phugoid.math import Value, array, is_symbolic
from phugoid.model import Model
from phugoid.recovery.canopy import NO_LOAD_TO_RATE, Canopy, TimedExtraction
from phugoid.recovery.quoted_size import LEAST_PROJECTED_FRACTION
from phugoid.recovery.rigging import Glide, Swing
from phugoid.recovery.setup import DescentSetup
from phugoid.recovery.vehicle import START_FORMS
from phugoid.schema import Section

_Described = TypeVar("_Described", bound=Section)

# At these values a number saves an event or a costly term, so it is built in unless it is varied.
_SAVING_VALUES: dict[str, object] = {
    "lag_s": 0.0,
    "exponent": 2.0,
    "apparent_mass_coefficient": 0.0,
    "ground_slope": [0.0, 0.0],
    "lag_m": 0.0,
}
_VECTORS = (
    "position_enu_m",
    "velocity_enu_m_s",
    "ground_slope",
    "direction_enu",
    "field_en_m",
    "wind_en_m_s",
)
_NO_PARAMETERS = ("time_limit_s", "overshoot_factor")


def with_parameters(descent: DescentSetup, model: Model, varied: Iterable[str]) -> DescentSetup:
    """Return a copy that holds the model's symbols in place of numbers; see `Descent.model`."""
    declarer = _Declarer(model, varied)
    zeros: dict[str, float] = {}
    for vector, keys in START_FORMS.items():
        if getattr(descent, vector) is None:
            zeros |= {key: getattr(descent, key) or 0.0 for key in keys}
    unused = ("ground_elevation_m", "ground_slope") if descent.terrain else ()
    declared = declarer.section(descent.model_copy(update=zeros), "", unused)
    parts: dict[str, Any] = {"canopies": [declarer.canopy(x, descent) for x in descent.canopies]}
    if declarer.varies("wind.up_m_s"):
        parts["wind"] = descent.wind._with_updraught()
    if descent.steering:
        aimed = descent.steering.model_copy(update={"field_en_m": list(descent.field_place)})
        parts["steering"] = declarer.section(aimed, "steering")
    if descent.contact:
        parts["contact"] = declarer.section(descent.contact, "contact")
    return declared.model_copy(update=parts)


def _idle_keys(part: Section, canopy: Canopy, descent: DescentSetup) -> list[str]:
    """Return the numbers of a canopy, or of a part of it, that no sample may set."""
    if part is canopy and canopy.riser is None:
        return ["pack_cds_m2"]
    if part is canopy.extraction and canopy.riser:
        return ["time_s"]
    if isinstance(part, Swing) and not part.trim_angle_deg:
        return ["trim_angle_deg"]
    if isinstance(part, Glide) and part.turn_rate_deg_s is None:
        return ["turn", "turn_lag_s"]
    return ["turn"] if isinstance(part, Glide) and descent.steering else []


class _Declarer:
    def __init__(self, model: Model, varied: Iterable[str]) -> None:
        self._model = model
        # One entry of a vector makes the whole vector vary.
        self._varied = {
            (path.rpartition("[")[0] if path.endswith("]") else path).lower() for path in varied
        }

    def varies(self, path: str) -> bool:
        return path.lower() in self._varied

    def section(self, described: _Described, path: str, unused: Collection[str] = ()) -> _Described:
        saving = dict(_SAVING_VALUES)
        if isinstance(described, TimedExtraction):
            saving["time_s"] = 0.0
        fixed = [*unused, *_NO_PARAMETERS]
        for key, value in described:
            is_saving = key in saving and value == saving[key]
            if is_saving and not self.varies(paths.join(path, key)):
                fixed.append(key)
        return described.declared(self._model, path, vectors=_VECTORS, fixed=fixed)

    def canopy(self, canopy: Canopy, descent: DescentSetup) -> Canopy:
        path = f"canopies.{canopy.name}"
        parts: dict[str, Any] = {}
        for key, part in canopy:
            if isinstance(part, Section):
                parts[key] = self.section(part, f"{path}.{key}", _idle_keys(part, canopy, descent))
        parts["stages"] = [
            self.section(stage, f"{path}.stages[{number}]")
            for number, stage in enumerate(canopy.stages)
        ]
        declared = self.section(canopy, path, _idle_keys(canopy, canopy, descent)).model_copy(
            update=parts
        )
        if is_symbolic(declared.apparent_mass_coefficient) and canopy.inflation.law == "moiseev":
            raise InputError(f"{path}: the law moiseev takes no apparent mass. Use another law.")
        is_rated_jolt = canopy.rated_load_N and canopy.inflation.law == "instant"
        if is_symbolic(declared.apparent_mass_coefficient) and is_rated_jolt:
            raise InputError(f"{path}: {NO_LOAD_TO_RATE}")
        return declared.model_copy(update=self._size_as_quoted(canopy, declared))

    def _size_as_quoted(self, canopy: Canopy, declared: Canopy) -> dict[str, Value]:
        """Scale the drag area and the diameter by the maker's figures, so that all can vary."""
        diameter_key = canopy.quoted_diameter_key
        if diameter_key is None:
            return {}
        keys = "drag_coefficient", diameter_key
        # In a mode, they are no part of the compiled code.
        quoted = self._model.mode(f"{canopy.name}.quoted", [getattr(canopy, key) for key in keys])
        coefficient_ratio, diameter_ratio = array([getattr(declared, key) for key in keys]) / quoted
        area = declared.cds_m2 * coefficient_ratio * diameter_ratio**2
        diameter = declared.diameter_m * diameter_ratio
        if canopy.is_diameter_assumed and canopy.inflation.law == "fill_time":
            # The law that sets the design load takes the least diameter that is possible, and the
            # one that sets the height lost keeps the greatest.
            diameter = diameter * LEAST_PROJECTED_FRACTION
        return {"cds_m2": area, "diameter_m": diameter}
