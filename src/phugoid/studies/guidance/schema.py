"""The keys of a guidance scenario, and the encounters that they describe."""

import math
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from phugoid import guidance
from phugoid.schema import Angle, FaultyKeyError, NonNegative, Positive, Section, Vector2
from phugoid.studies.common.dispersion import DispersionTable
from phugoid.studies.study import Scenario

MOST_ROWS = 100_000
MOST_POINTS = 1000

_DEGREE = math.radians(1)

Method = Literal[
    "pure_pursuit", "parallel", "constant_lead", "three_point", "proportional", "direct"
]
_Rows = Field(min_length=2, max_length=MOST_ROWS)
# Far beyond any vehicle. A turn much faster would only spend the limit on steps.
_Speed = Annotated[float, Field(ge=0, le=1e5)]
_PositiveSpeed = Annotated[float, Field(gt=0, le=1e5)]
_TurnRate = Annotated[float, Field(ge=-3600, le=3600)]
_KEY_OF_METHOD = {
    "constant_lead": "lead_angle_deg",
    "proportional": "gain",
    "direct": "lead_speed_m_s",
}


class _MovingPointSection(Section):
    """A key given as a list has one value for each of ``time_s``."""

    time_s: Annotated[list[NonNegative], _Rows] | None = None

    def _check_lists(self, *keys: str) -> None:
        times = self.time_s or []
        lists = [key for key in keys if isinstance(getattr(self, key), list)]
        for key in lists:
            if len(getattr(self, key)) != len(times):
                raise FaultyKeyError(
                    key, "as a list it needs time_s, with one time for each value."
                )
        if times and not lists:
            raise FaultyKeyError("time_s", f"it is the times of a list in {' or '.join(keys)}.")
        if (np.diff(times) <= 0).any():
            raise FaultyKeyError("time_s", "the times must rise.")

    def _varying(self, given: float | list[float], to_si: float = 1.0) -> guidance.Varying:
        """Return a number, or a list with its times, in SI units."""
        if isinstance(given, list):
            return self.time_s or [], to_si * np.array(given)
        return to_si * given


class PursuerSection(_MovingPointSection):
    """The keys of `guidance.Pursuer`."""

    position_m: Vector2
    speed_m_s: _PositiveSpeed | Annotated[list[_PositiveSpeed], _Rows]
    heading_deg: Angle | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self._check_lists("speed_m_s")
        return self

    def point(self) -> guidance.Pursuer:
        heading = None if self.heading_deg is None else _DEGREE * self.heading_deg
        return guidance.Pursuer(self.position_m, self._varying(self.speed_m_s), heading)


class TargetSection(_MovingPointSection):
    """The keys of `guidance.Target`."""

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
        speed = None if self.speed_m_s is None else self._varying(self.speed_m_s)
        path = None if self.path_m is None else (self.time_s or [], np.array(self.path_m))
        return guidance.Target(
            self.position_m,
            speed,
            math.radians(self.heading_deg),
            turn_rate="spiral" if self.spiral else self._varying(self.turn_rate_deg_s, _DEGREE),
            path=path,
        )


class RegionsSection(Section):
    """A map of starts: ``points`` ranges up to ``range_m``, by as many aspects."""

    range_m: Positive | None = None
    points: int = Field(200, ge=2, le=MOST_POINTS)


class GuidanceScenario(Scenario):
    """One pursuer and one target, under one rule or under several in turn."""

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
    dispersion: DispersionTable | None = None

    @property
    def methods(self) -> list[str]:
        """The rules asked for, each once."""
        if isinstance(self.method, str):
            return [self.method]
        return list(dict.fromkeys(self.method))

    @model_validator(mode="after")
    def _complete(self) -> Self:
        for method in self.methods:
            key = _KEY_OF_METHOD.get(method)
            if key and getattr(self, key) is None:
                raise FaultyKeyError(key, f"the method {method} needs this key. Add it.")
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
        return guidance.Encounter(
            rules[method], self.pursuer.point(), self.target.point(), time_limit=self.time_limit_s
        )
