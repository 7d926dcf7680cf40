"""What comes down, and from where."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from phugoid.errors import InputError, suggestion
from phugoid.recovery.canopy import After, Canopy, MoiseevExtraction
from phugoid.recovery.contact import Contact
from phugoid.schema import Angle, Distance, NonNegative, Positive, Section
from phugoid.world.atmosphere import STANDARD_GRAVITY
from phugoid.world.ground import Ground, Terrain

MOST_CANOPIES = 12

_Speed = Annotated[float, Field(ge=-1e4, le=1e4)]


class RecoverySystem(Section):
    """A vehicle and its canopies.

    Attributes
    ----------
    mass_kg
        With the canopies.
    body_cds_m2
        The vehicle's own drag area, which acts from start to end.
    canopies
        May be empty, for a ballistic fall.
    time_limit_s
        A flight that lasts longer has no landing point.
    """

    mass_kg: Positive
    body_cds_m2: NonNegative = 0.0
    canopies: list[Canopy] = Field(max_length=MOST_CANOPIES)
    contact: Contact | None = None
    gravity_m_s2: Annotated[float, Field(ge=0, le=100)] = STANDARD_GRAVITY
    time_limit_s: Annotated[float, Field(gt=0, le=1e6)] = 14_400.0

    @model_validator(mode="after")
    def _names_are_known(self) -> Self:
        names = [canopy.name for canopy in self.canopies]
        for canopy in self.canopies:
            if names.count(canopy.name) > 1:
                raise InputError(f"two canopies are named {canopy.name!r}. Rename one.")
            others = [name for name in names if name != canopy.name]
            drawn = canopy.extraction
            if isinstance(drawn, MoiseevExtraction) and drawn.pilot not in others:
                raise InputError(
                    f"canopies.{canopy.name}.extraction.pilot: there is no other canopy named "
                    f"{drawn.pilot!r:.60}. {suggestion(drawn.pilot, others)}"
                )
        return self

    @model_validator(mode="after")
    def _triggers_can_fire(self) -> Self:
        events = [event for canopy in self.canopies for event in canopy.events()]
        waits = {
            f"{canopy.name}.{key}": trigger.event
            for canopy in self.canopies
            for key in ("trigger", "cut_away")
            if isinstance(trigger := getattr(canopy, key), After)
        }
        for waiting, event in waits.items():
            if event not in events:
                raise InputError(
                    f"canopies.{waiting}.event: there is no event named {event!r:.60}. "
                    + suggestion(event, events)
                )
        for first in waits:
            chain = [first]
            while chain[-1] in waits and len(chain) <= len(waits):
                name, _, step = waits[chain[-1]].partition(".")
                chain.append(f"{name}.{step if step == 'cut_away' else 'trigger'}")
                if chain[-1] == first:
                    circle = ", ".join(f"{each} waits for {waits[each]}" for each in chain[:-1])
                    raise InputError(
                        f"the triggers are circular: {circle}. Set one off by time, altitude or "
                        "apogee."
                    )
        return self

    def canopy(self, name: str | None = None) -> Canopy:
        """Return a canopy by name; by default the main one.

        That is the largest, leaving out reserves, which wait for a cut-away that is not planned.
        """
        unplanned = {f"{x.name}.cut_away" for x in self.canopies if x.cut_away is None}
        fitting = [canopy for canopy in self.canopies if name in (None, canopy.name)]
        if not fitting:
            hint = suggestion(name or "", [canopy.name for canopy in self.canopies])
            raise InputError(f"There is no canopy{f' named {name!r}' if name else ''}. {hint}")
        return max(
            fitting,
            key=lambda x: (
                x.trigger.type != "never" and getattr(x.trigger, "event", None) not in unplanned,
                x.cds_m2,
            ),
        )


class Start(Ground):
    """Where and how fast the flight begins.

    Attributes
    ----------
    position_enu_m
        East and north of the origin, and altitude above mean sea level.
    height_agl_m, east_m, north_m
        In its place: the height over the ground right below, by default at the origin.
    velocity_enu_m_s
        Over the ground.
    airspeed_m_s, heading_deg, climb_deg
        In its place: the motion through the air, by default level and to the north.
    """

    position_enu_m: list[Distance] | None = Field(None, min_length=3, max_length=3)
    height_agl_m: Annotated[Distance, Field(ge=0)] | None = None
    east_m: Distance | None = None
    north_m: Distance | None = None
    velocity_enu_m_s: list[_Speed] | None = Field(None, min_length=3, max_length=3)
    airspeed_m_s: Annotated[_Speed, Field(ge=0)] | None = None
    heading_deg: Angle | None = None
    climb_deg: Annotated[float, Field(ge=-90, le=90)] | None = None

    @model_validator(mode="after")
    def _one_start(self) -> Self:
        for vector, (needed, *optional) in START_FORMS.items():
            given = [key for key in (needed, *optional) if getattr(self, key) is not None]
            if getattr(self, vector) is None and needed not in given:
                raise InputError(f"the start needs {needed} or {vector}. Add one.")
            if getattr(self, vector) is not None and given:
                raise InputError(f"{vector} and {given[0]} both give the start. Keep one.")
        if self.position_enu_m and isinstance(self.terrain, Terrain | None):
            east, north, altitude = self.position_enu_m
            if altitude < (elevation := self.surface()(east, north)):
                raise InputError(
                    f"position_enu_m: the start is under the ground, at {altitude:g} m above sea "
                    f"level where the ground is at {elevation:g} m. Raise it, or give height_agl_m."
                )
        return self


START_FORMS = {
    "position_enu_m": ("height_agl_m", "east_m", "north_m"),
    "velocity_enu_m_s": ("airspeed_m_s", "heading_deg", "climb_deg"),
}
"""For each vector, the keys that may stand in its place. Only the first of those is needed."""
