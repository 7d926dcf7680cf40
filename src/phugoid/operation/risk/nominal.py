"""`Failures`: an operation, as what the one assessment of a recovery takes."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from phugoid.dispersion import (
    DispersionSettings,
    Distribution,
    Failure,
    Normal,
    Requirement,
    Site,
    Subject,
    Uniform,
    changes_by_path,
    member_draw,
)
from phugoid.errors import InputError
from phugoid.math import FloatArray
from phugoid.operation.risk.scene import RECORD, Scene
from phugoid.operation.risk.setup import AtTheFailure, Operation
from phugoid.operation.risk.starts import HEADING
from phugoid.operation.risk.subject import (
    BEYOND,
    ERROR_SCORES,
    PREFIX,
    TIME_FACTOR,
    FailureCase,
    FailureStarts,
    FailureSubject,
)
from phugoid.recovery import LOOSE, START_FORMS, Descent, DescentAlone, Flights, believing
from phugoid.schema import validated

_IN_PLACE_OF = {
    "position_enu_m": "operation.track_sd_m or operation.height_sd_m",
    "velocity_enu_m_s": "operation.speed_m_s or operation.turn_deg",
}


class Failures(DescentAlone):
    """Its nominal flight fails in the middle of the longest leg, in the median wind."""

    description: FailureCase

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self._draws = dict(scene.draws)
        self._cases: list[tuple[FailureCase, tuple[str, ...], FailureStarts, Flights]] = []
        case = _nominal_case(scene)
        super().__init__(FailureStarts(scene, case, case.wind).descent)
        self.description = case

    def on_other_days(self, chances: FloatArray) -> Self:
        """Return the same operation, with its weather records drawn by other chances."""
        other = copy.copy(self)
        other._draws = self._draws | {RECORD: self.scene.choice(chances)}
        return other

    @cached_property
    def site(self) -> Site:
        setup = self.scene.setup
        starts = self.scene.starts
        site = super().site
        if starts is None:
            return site
        ground = setup.origin_elevation
        # Beyond these the wind's error is held, which errs towards more drift.
        lowest = setup.terrain.elevation_m.min() - ground if setup.terrain else 0.0
        return replace(
            site,
            top=max(site.top, starts.top_altitude - ground),
            bottom=min(site.bottom, float(lowest)),
            raised_by={},
            landing=None,  # a route's landings have no middle for regions to lie around
            ranked={BEYOND: "distance from the flight"} | self.ranked,
        )

    def changes(self, failure: Failure) -> dict[str, Any]:
        changes = super().changes(failure)
        for path in changes:
            self._check_can_vary(path)
        return self._implied_by({path.lower(): x for path, x in changes.items()}) | changes

    def _implied_by(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """Return what else a case must set, for its own changes to have their effect."""
        case = self.description
        implied: dict[str, Any] = {}
        if "operation.speed_m_s" in changes and self.scene.starts:
            implied["operation.flies_away"] = True
        if case.operation.glide and (ratio := changes.get("glide_ratio")) is not None:
            implied |= (
                {"operation.glide.glide_ratio": ratio} if ratio else {PREFIX + "glide": False}
            )
        if case.glide_ratio and changes.get("operation.glide") is False:
            implied["glide_ratio"] = 0.0
        return implied

    def weight(self, settings: DispersionSettings) -> str | None:
        """Places are drawn by their time in the planned wind, and those on a circle in calm."""
        starts = self.scene.starts
        if starts and starts.circles_in_wind:
            return TIME_FACTOR
        error = settings.wind_error
        is_drawn = (error and error.sd_m_s) or any(x.startswith("wind") for x in settings.inputs)
        is_drawn = is_drawn or bool(member_draw(self.description.wind))
        return TIME_FACTOR if starts and starts.time_feels_wind and is_drawn else None

    def _check_can_vary(self, path: str) -> None:
        head, key, *_ = [*path.lower().partition("[")[0].split("."), ""]
        shared = Operation.model_fields.keys() - AtTheFailure.model_fields.keys()
        if head == "operation" and key in shared:
            raise InputError(f"{path} is the same for every failure. Run another scenario for it.")
        for vector, keys in START_FORMS.items() if self.scene.starts else ():
            if head in (vector, *keys):
                raise InputError(f"{path} follows from the flight. Use {_IN_PLACE_OF[vector]}.")

    def own_draws(self, settings: DispersionSettings) -> dict[str, Distribution]:
        draws = dict(self._draws)
        if not self.scene.starts:
            return draws
        varied = [*settings.inputs]
        for path in varied:
            self._check_can_vary(path)
        varied += [path.lower() for x in settings.failures for path in changes_by_path(x)]
        for score, key in ERROR_SCORES.items():
            if getattr(self.description.operation, key) or PREFIX + key in varied:
                draws[score] = Normal(sd=1)
        if not self.scene.starts.hovers:
            draws.pop("operation.along_score", None)
        elif "operation.speed_m_s" in varied[len(settings.inputs) :]:
            draws[HEADING] = Uniform(0, 360)
        return draws

    def subject(  # type: ignore[override]
        self, variant: FailureCase, settings: DispersionSettings, limits: Mapping[str, Requirement]
    ) -> Subject:
        # Models are slow to build, and the design loads and the go/no-go chart plan again.
        varied = tuple(settings.inputs)
        known = next((x for x in self._cases if x[:2] == (variant, varied)), None)
        if known is None:
            wind = self.description.wind
            starts = FailureStarts(self.scene, believing(variant, wind), wind)
            known = variant, varied, starts, Flights(starts.descent, varied=varied, tolerance=LOOSE)
            self._cases.append(known)
        return FailureSubject(self.scene, *known[2:], limits)


def _nominal_case(scene: Scene) -> FailureCase:
    setup = scene.setup
    # Only what was given, since the headlines name the defaults that flatter a landing.
    keys = {
        key: getattr(setup, key) for key in setup.model_fields_set & Descent.model_fields.keys()
    }
    keys["operation"] = {key: getattr(setup.operation, key) for key in AtTheFailure.model_fields}
    if scene.days:
        keys["wind"] = scene.days.records.table_wind(scene.nominal_record)
    if scene.starts:
        drawn = {path: np.array([each.nominal]) for path, each in scene.inputs.items()}
        moment = scene.starts.at(drawn, scene.records_of(drawn, 1))
        keys["east_m"] = moment.east[0]
        keys["north_m"] = moment.north[0]
        keys["height_agl_m"] = moment.height[0]
        # Only checked here, as for a glide. Each sample gets its own velocity.
        keys["airspeed_m_s"] = moment.speed[0]
    return validated(FailureCase, keys | {"roams": bool(scene.starts), "digest": scene.digest})
