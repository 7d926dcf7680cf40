"""Triggers: what sets off a canopy, a cut-away or a gust, and the guards of their events."""

import math
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple, Self, TypeAlias

from pydantic import model_validator

from phugoid.errors import InputError
from phugoid.math import Expression, Value, as_expression
from phugoid.model import Model
from phugoid.schema import Distance, NonNegative, Section

NOT_YET = math.inf
"""The time of an event that has not fired."""
LEVEL_FLIGHT = 1e-3
"""A climb slower than this, in m/s, is level flight: a trim leaves a trace of either sign."""


class AtTime(Section):
    """Fires when the clock, which starts with the flight, has reached a time.

    Parameters
    ----------
    time_s
        From the start of the flight.
    type
        ``"time"``, which selects this trigger in a scenario.
    """

    type: Literal["time"] = "time"
    time_s: NonNegative


class AtAltitude(Section):
    """Fires at or below a height or an altitude, unless the vehicle is still in its first climb.

    Parameters
    ----------
    height_agl_m
        Over the ground right below, as a radar or laser altimeter measures it.
    height_above_origin_m
        In its place: over the ground at the origin, as a barometer that was zeroed there measures
        it. Where the ground is higher, this fires that much nearer to it, or not at all.
    altitude_msl_m
        In its place: above mean sea level.
    type
        ``"altitude"``, which selects this trigger in a scenario.
    """

    type: Literal["altitude"] = "altitude"
    height_agl_m: NonNegative | None = None
    height_above_origin_m: Distance | None = None
    altitude_msl_m: float | None = None

    @model_validator(mode="after")
    def _one_setting(self) -> Self:
        settings = self.height_agl_m, self.height_above_origin_m, self.altitude_msl_m
        if sum(setting is not None for setting in settings) != 1:
            raise InputError(
                "give one of height_above_origin_m (a barometer), height_agl_m (a radar or laser "
                "altimeter) and altitude_msl_m."
            )
        return self


class AtApogee(Section):
    """Fires as soon as the vehicle is not climbing.

    Parameters
    ----------
    type
        ``"apogee"``, which selects this trigger in a scenario.
    """

    type: Literal["apogee"] = "apogee"


class After(Section):
    """Fires a while after an event of any canopy, such as ``"pilot.line_stretch"``.

    Parameters
    ----------
    event
        A canopy's name and a step of its life; `Canopy.events` lists them.
    delay_s
        From that event.
    type
        ``"after"``, which selects this trigger in a scenario.
    """

    type: Literal["after"] = "after"
    event: str
    delay_s: NonNegative = 0.0


class Never(Section):
    """Does not fire: the canopy stays packed.

    Parameters
    ----------
    type
        ``"never"``, which selects this trigger in a scenario.
    """

    type: Literal["never"] = "never"


Trigger: TypeAlias = AtTime | AtAltitude | AtApogee | After | Never


class Sensed(NamedTuple):
    """What triggers can know of a flight."""

    time: Value
    altitude: Value  # above sea level
    height: Value  # over the ground right below
    climb_rate: Value
    origin_elevation: Value
    falling: Expression | None  # whether the first apogee is past; needed by `AtAltitude`
    event_times: Mapping[str, Value]  # by name; `NOT_YET` until each has fired


class Guard(NamedTuple):
    """When an event fires."""

    guard: Value  # rises through zero then
    condition: Expression | bool  # must hold then


def trigger_guard(trigger: Trigger, sensed: Sensed) -> Guard:
    """Return when a trigger fires."""
    if isinstance(trigger, AtTime):
        return Guard(sensed.time - trigger.time_s, True)
    if isinstance(trigger, AtApogee):
        return Guard(-sensed.climb_rate, True)
    if isinstance(trigger, AtAltitude):
        assert sensed.falling is not None
        if trigger.height_agl_m is not None:
            return Guard(trigger.height_agl_m - sensed.height, sensed.falling)
        if trigger.height_above_origin_m is not None:
            altitude = sensed.origin_elevation + trigger.height_above_origin_m
            return Guard(altitude - sensed.altitude, sensed.falling)
        assert trigger.altitude_msl_m is not None
        return Guard(trigger.altitude_msl_m - sensed.altitude, sensed.falling)
    if isinstance(trigger, After) and trigger.event in sensed.event_times:
        event_time = as_expression(sensed.event_times[trigger.event])
        return Guard(sensed.time - (event_time + trigger.delay_s), event_time < NOT_YET)
    return Guard(-1.0, False)  # never, or after an event that cannot come


def declare_falling(
    model: Model, triggers: Iterable[Trigger | None], climb_rate: Value, prefix: str = ""
) -> Expression | None:
    """Declare the event that arms triggers by altitude, if there are any."""
    if not any(isinstance(trigger, AtAltitude) for trigger in triggers):
        return None
    falling = model.mode(f"{prefix}falling")
    model.event(
        f"{prefix}apogee",
        climb_rate,
        direction="falling",
        reset={falling: 1.0},
        once=True,
        at_start=True,
    )
    return falling > 0
