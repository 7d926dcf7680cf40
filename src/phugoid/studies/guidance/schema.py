"""The keys of a guidance scenario, and the encounters that they describe."""

import math
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from phugoid import guidance
from phugoid.schema import Angle, FaultyKeyError, NonNegative, Positive, Section, Vector2
from phugoid.studies.dispersion import DispersionSection
from phugoid.studies.study import Scenario

MOST_ROWS = 100_000
MOST_POINTS = 1000

Method = Literal[
    "pure_pursuit", "parallel", "constant_lead", "three_point", "proportional", "direct"
]
_Rows = Field(min_length=2, max_length=MOST_ROWS)
# Far beyond any vehicle. A turn much faster would only spend the limit on steps.
_Speed = Annotated[float, Field(ge=0, le=1e5)]
_Moving = Annotated[float, Field(gt=0, le=1e5)]
_TurnRate = Annotated[float, Field(ge=-3600, le=3600)]
_NEEDS = {"constant_lead": "lead_angle_deg", "proportional": "gain", "direct": "lead_speed_m_s"}


class _Point(Section):
    """A key given as a list has one value for each of ``time_s``."""

    time_s: Annotated[list[NonNegative], _Rows] | None = None

    def _check_lists(self, *keys: str) -> None:
        for key in keys:
            given = getattr(self, key)
            if isinstance(given, list) and len(given) != len(self.time_s or ()):
                raise FaultyKeyError(
                    key, "as a list it needs time_s, with one time for each value."
                )
        if self.time_s and not any(isinstance(getattr(self, key), list) for key in keys):
            raise FaultyKeyError("time_s", f"it is the times of a list in {' or '.join(keys)}.")
        if self.time_s and (np.diff(self.time_s) <= 0).any():
            raise FaultyKeyError("time_s", "the times must rise.")

    def _varying(self, given: Any, scale: float = 1.0) -> Any:
        if isinstance(given, list):
            return self.time_s, scale * np.array(given)
        return None if given is None else scale * given


class PursuerSection(_Point):
    position_m: Vector2
    speed_m_s: _Moving | Annotated[list[_Moving], _Rows]
    heading_deg: Angle | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self._check_lists("speed_m_s")
        return self

    def point(self) -> guidance.Pursuer:
        heading = self._varying(self.heading_deg, math.radians(1))
        return guidance.Pursuer(self.position_m, self._varying(self.speed_m_s), heading)


class TargetSection(_Point):
    position_m: Vector2 | None = None
    speed_m_s: _Speed | Annotated[list[_Speed], _Rows] | None = None
    heading_deg: Angle = 0.0
    turn_rate_deg_s: _TurnRate | Annotated[list[_TurnRate], _Rows] = 0.0
    spiral: bool = False
    path_m: Annotated[list[Vector2], _Rows] | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self._check_lists("speed_m_s", "turn_rate_deg_s", "path_m")
        if self.spiral and self.turn_rate_deg_s:
            raise FaultyKeyError("spiral", "a spiral sets the turn rate. Drop turn_rate_deg_s.")
        self.point().start  # noqa: B018 (it checks the path)
        return self

    def point(self) -> guidance.Target:
        return guidance.Target(
            self.position_m,
            self._varying(self.speed_m_s),
            math.radians(self.heading_deg),
            turn_rate="spiral"
            if self.spiral
            else self._varying(self.turn_rate_deg_s, math.radians(1)),
            path=self._varying(self.path_m),
        )


class RegionsSection(Section):
    """A map of starts: ``points`` ranges up to ``range_m``, by as many aspects."""

    range_m: Positive | None = None
    points: int = Field(200, ge=2, le=MOST_POINTS)


class GuidanceScenario(Scenario):
    method: Method | Annotated[list[Method], Field(min_length=1, max_length=6)]
    pursuer: PursuerSection
    target: TargetSection
    lead_angle_deg: Angle | None = None
    centre_m: Vector2 | None = None
    gain: float | None = None
    lead_speed_m_s: _Speed | None = None
    load_limit: Positive | None = None
    time_limit_s: Positive | None = None
    regions: RegionsSection | None = None
    dispersion: DispersionSection | None = None

    @property
    def methods(self) -> list[str]:
        return [self.method] if isinstance(self.method, str) else list(dict.fromkeys(self.method))

    @model_validator(mode="after")
    def _complete(self) -> Self:
        for method in self.methods:
            if method in _NEEDS and getattr(self, _NEEDS[method]) is None:
                raise FaultyKeyError(_NEEDS[method], f"the method {method} needs this key. Add it.")
        if self.dispersion and len(self.methods) > 1:
            raise FaultyKeyError("dispersion", "it takes one method. Run each in turn.")
        return self

    def encounter(self, method: str) -> guidance.Encounter:
        rules: dict[str, guidance.Rule] = {
            "pure_pursuit": guidance.pure_pursuit,
            "parallel": guidance.parallel,
            "constant_lead": guidance.constant_lead(math.radians(self.lead_angle_deg or 0)),
            "three_point": guidance.three_point(self.centre_m),
            "proportional": guidance.proportional(self.gain or 0),
            "direct": guidance.direct(self.lead_speed_m_s or 0),
        }
        points = self.pursuer.point(), self.target.point()
        return guidance.Encounter(rules[method], *points, time_limit=self.time_limit_s)
