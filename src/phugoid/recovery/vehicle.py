"""What comes down, and from where."""

from collections.abc import Mapping
from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from phugoid.errors import InputError, suggestion
from phugoid.recovery.canopy import Canopy, MoiseevExtraction
from phugoid.recovery.contact import Contact
from phugoid.recovery.drag_factor import DragFactor
from phugoid.recovery.steering import FieldSteering
from phugoid.schema import Angle, Distance, FaultyKeyError, NonNegative, Positive, Section
from phugoid.world.atmosphere import STANDARD_GRAVITY
from phugoid.world.ground import Ground, Terrain
from phugoid.world.triggers import After, Never

MOST_CANOPIES = 12

_Speed = Annotated[float, Field(ge=-1e4, le=1e4)]


class RecoverySystem(Section):
    """A vehicle and its canopies.

    Parameters
    ----------
    mass_kg
        With the canopies.
    body_cds_m2
        The vehicle's own drag area, which acts whenever it does not glide.
    body_drag_factor
        A `DragFactor`, if that area varies with the Mach number or the altitude.
    glide_ratio
        Lift over drag of the airframe, from 1 to 100. With it, the vehicle glides on its heading,
        trimmed to the airspeed of the start, until the first canopy's lines are stretched. Without
        it, or with 0, there is no lift.
    canopies
        Up to twelve of `Canopy`. The list may be empty, for a ballistic fall.
    steering
        A `FieldSteering`, by which a gliding canopy makes for a field.
    contact
        A `SpringContact` or a `CrushContact`, for the load at touchdown.
    gravity_m_s2
        The same at every height; by default the standard value.
    time_limit_s
        A flight that lasts longer has no landing point.

    Examples
    --------
    >>> from phugoid.recovery import AtApogee, Canopy, Inflation
    >>> at_once = Inflation(law="instant")
    >>> main = Canopy(name="main", cds_m2=19, trigger=AtApogee(), inflation=at_once)
    >>> RecoverySystem(mass_kg=25, canopies=[main]).canopy().name
    'main'
    """

    mass_kg: Positive
    body_cds_m2: NonNegative = 0.0
    body_drag_factor: DragFactor | None = None
    glide_ratio: Annotated[float, Field(ge=1, le=100)] | None = None
    canopies: list[Canopy] = Field(max_length=MOST_CANOPIES)
    steering: FieldSteering | None = None
    contact: Contact | None = None
    gravity_m_s2: Annotated[float, Field(ge=0, le=100)] = STANDARD_GRAVITY
    time_limit_s: Annotated[float, Field(gt=0, le=1e6)] = 14_400.0

    @field_validator("glide_ratio", mode="before")
    @classmethod
    def _zero_is_no_glide(cls, ratio: object) -> object:
        """TOML has no null with which a failure case could end the glide."""
        return None if ratio == 0 else ratio

    @model_validator(mode="after")
    def _body_has_drag(self) -> Self:
        if self.body_drag_factor and not self.body_cds_m2:
            raise InputError("body_drag_factor scales body_cds_m2, which is 0. Give that too.")
        return self

    @model_validator(mode="after")
    def _vehicle_has_mass(self) -> Self:
        packs = sum(canopy.mass_kg or 0.0 for canopy in self.canopies)
        if self.mass_kg is not None and packs >= self.mass_kg:
            raise FaultyKeyError(
                "mass_kg", f"includes the canopies, which have {packs:g} kg. Give the whole mass."
            )
        return self

    @model_validator(mode="after")
    def _one_canopy_glides(self) -> Self:
        gliding = [canopy.name for canopy in self.canopies if canopy.glide]
        if len(gliding) > 1:
            raise InputError(
                f"canopies.{gliding[1]}.glide: only one canopy can glide, and {gliding[0]!r} does."
            )
        if self.steering is None:
            return self
        canopy = self.gliding_canopy
        if canopy is None or canopy.glide is None or not canopy.glide.glide_ratio:
            raise FaultyKeyError("steering", "needs a canopy with a glide. Add one, or remove it.")
        path = f"canopies.{canopy.name}.glide"
        if canopy.glide.turn_rate_deg_s is None:
            raise FaultyKeyError("steering", f"needs {path}.turn_rate_deg_s. Add it.")
        if canopy.glide.turn:
            raise FaultyKeyError("steering", f"and {path}.turn both command the turn. Keep one.")
        return self

    @property
    def gliding_canopy(self) -> Canopy | None:
        """The canopy that has a `Glide`, if any has."""
        return next((canopy for canopy in self.canopies if canopy.glide), None)

    @model_validator(mode="after")
    def _names_are_known(self) -> Self:
        names = [canopy.name for canopy in self.canopies]
        for canopy in self.canopies:
            if names.count(canopy.name) > 1:
                raise InputError(f"two canopies are named {canopy.name!r}. Rename one.")
            others = [name for name in names if name != canopy.name]
            extraction = canopy.extraction
            if isinstance(extraction, MoiseevExtraction) and extraction.pilot not in others:
                raise InputError(
                    f"canopies.{canopy.name}.extraction.pilot: there is no other canopy named "
                    f"{extraction.pilot!r:.60}. {suggestion(extraction.pilot, others)}"
                )
        return self

    @model_validator(mode="after")
    def _triggers_can_fire(self) -> Self:
        events = [event for canopy in self.canopies for event in canopy.events()]
        waits_for = {}
        for canopy in self.canopies:
            for key, trigger in (("trigger", canopy.trigger), ("cut_away", canopy.cut_away)):
                if isinstance(trigger, After):
                    waits_for[f"{canopy.name}.{key}"] = trigger.event
        for waiting, event in waits_for.items():
            if event not in events:
                raise InputError(
                    f"canopies.{waiting}.event: there is no event named {event!r:.60}. "
                    + suggestion(event, events)
                )
        for first in waits_for:
            circle = _circle_through(first, waits_for)
            if circle:
                links = ", ".join(f"{each} waits for {waits_for[each]}" for each in circle)
                raise InputError(
                    f"the triggers are circular: {links}. Set one off by time, altitude or apogee."
                )
        return self

    def canopy(self, name: str | None = None) -> Canopy:
        """Return a canopy by name; by default the main one.

        Parameters
        ----------
        name
            Of the canopy. The main one is the largest, leaving out any that never fires, and
            reserves, which wait for a cut-away that is not planned.

        Returns
        -------
        Canopy
            As it was given.

        Raises
        ------
        InputError
            If there is no such canopy.
        """
        candidates = [canopy for canopy in self.canopies if name in (None, canopy.name)]
        if not candidates:
            named = f" named {name!r}" if name else ""
            hint = suggestion(name or "", [canopy.name for canopy in self.canopies])
            raise InputError(f"There is no canopy{named}. {hint}")
        in_use = [canopy for canopy in candidates if self._is_planned_to_open(canopy)]
        return max(in_use or candidates, key=lambda canopy: canopy.cds_m2)

    def _check_event(self, key: str, event: str) -> None:
        """Refuse the name of an event, given under a key, that none of the canopies has."""
        events = [name for canopy in self.canopies for name in canopy.events()]
        if event not in events:
            raise FaultyKeyError(
                key, f"there is no event named {event!r:.60}. {suggestion(event, events)}"
            )

    def _is_planned_to_open(self, canopy: Canopy) -> bool:
        if isinstance(canopy.trigger, After):
            unplanned = [f"{x.name}.cut_away" for x in self.canopies if x.cut_away is None]
            return canopy.trigger.event not in unplanned
        return not isinstance(canopy.trigger, Never)


def _circle_through(first: str, waits_for: Mapping[str, str]) -> list[str]:
    """Return the triggers that wait for each other in a circle from ``first``; else none."""
    chain = [first]
    while len(chain) <= len(waits_for):
        name, _, step = waits_for[chain[-1]].partition(".")
        # Every event of a canopy but its cut-away follows from its trigger.
        cause = f"{name}.cut_away" if step == "cut_away" else f"{name}.trigger"
        if cause == first:
            return chain
        if cause not in waits_for:
            break
        chain.append(cause)
    return []


class Start(Ground):
    """Where and how fast the flight begins, and the ground below it.

    Parameters
    ----------
    position_enu_m
        East and north of the origin, and altitude above mean sea level.
    height_agl_m, east_m, north_m
        In its place: the height over the ground right below, by default at the origin.
    velocity_enu_m_s
        East, north and up, over the ground.
    airspeed_m_s, heading_deg, climb_deg
        In its place: the motion through the air, by default level and to the north.
    ground_elevation_m, ground_slope
        At the origin, above mean sea level; and the rise per metre to the east and to the north.
    terrain
        A grid of elevations, in place of those two.
    origin_lat_lon_deg
        On WGS84. With it, results also give latitude and longitude.
    """

    position_enu_m: list[Distance] | None = Field(None, min_length=3, max_length=3)
    height_agl_m: Annotated[Distance, Field(ge=0)] | None = None
    east_m: Distance | None = None
    north_m: Distance | None = None
    velocity_enu_m_s: list[_Speed] | None = Field(None, min_length=3, max_length=3)
    airspeed_m_s: Annotated[_Speed, Field(ge=0)] | None = None
    heading_deg: Angle | None = None
    climb_deg: Annotated[float, Field(ge=-90, le=90)] | None = None

    @property
    def _roams(self) -> bool:
        """Whether it starts anywhere on a route or in a volume, and not at one place."""
        return False

    @model_validator(mode="after")
    def _one_start(self) -> Self:
        if self._roams:
            return self
        for vector, keys in START_FORMS.items():
            needed = keys[0]
            given = [key for key in keys if getattr(self, key) is not None]
            has_vector = getattr(self, vector) is not None
            if not has_vector and needed not in given:
                raise InputError(f"the start needs {needed} or {vector}. Add one.")
            if has_vector and given:
                raise InputError(f"{vector} and {given[0]} both give the start. Keep one.")
        # A scenario's terrain may still be a file. It is checked again once that is read.
        if self.position_enu_m and isinstance(self.terrain, Terrain | None):
            east, north, altitude = self.position_enu_m
            elevation = self.surface()(east, north)
            if altitude < elevation:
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
