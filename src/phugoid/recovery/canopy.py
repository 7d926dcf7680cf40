"""A canopy: what sets it off, how it is drawn out, and how it fills.

Its life is ``trigger``, ``release``, ``line_stretch``, then for each reefed stage ``stage_1_full``
and ``disreef_1`` and so on, then ``full``. A ``cut_away`` may end it at any point.
"""

import itertools
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import Field, field_validator, model_validator

from phugoid.errors import InputError
from phugoid.recovery.drag_factor import DragFactor
from phugoid.recovery.kinds import KINDS, Kind, in_words
from phugoid.recovery.quoted_size import SizedCanopy
from phugoid.recovery.rigging import Ejection, Glide, Riser, Swing
from phugoid.schema import FaultyKeyError, NonNegative, Positive, Section
from phugoid.world.triggers import Trigger

MOST_STAGES = 8
FLAT_CIRCULAR_OVERSHOOT = 1.7
"""The usual opening-force coefficient of a flat circular canopy, which is on the high side."""
HEMISPHERE_OF_AIR = 0.23
"""The apparent mass coefficient of the air in a hemisphere, which a swinging canopy gets."""
NO_LOAD_TO_RATE = (
    "an instant opening takes its apparent mass along in a jolt, which has no load to compare with "
    "rated_load_N. Let the canopy fill, or remove apparent_mass_coefficient."
)


class TimedExtraction(Section):
    """The lines are stretched a fixed time after release. Best, if the time was measured.

    Parameters
    ----------
    time_s
        From release to line stretch.
    law
        ``"time"``, which selects this extraction in a scenario.
    """

    law: Literal["time"] = "time"
    time_s: NonNegative


class DistanceExtraction(Section):
    """The lines are stretched when the vehicle has flown their length through the air.

    The pack is taken to stand still in the air, so the time is a lower bound.

    Parameters
    ----------
    length_m
        Of the stretched riser, lines and canopy.
    law
        ``"distance"``, which selects this extraction in a scenario.
    """

    law: Literal["distance"] = "distance"
    length_m: Positive


class MoiseevExtraction(Section):
    """The law of Moiseev's published case. It pays out faster than a real pack can.

    The pilot chute's drag accelerates the mass of the length that is drawn out so far.

    Parameters
    ----------
    pilot
        The name of the canopy that pulls.
    length_m, initial_length_m
        The length drawn out at line stretch, and at release.
    mass_per_length_kg_m
        Of the canopy and lines that are drawn out.
    law
        ``"moiseev"``, which selects this extraction in a scenario.
    """

    law: Literal["moiseev"] = "moiseev"
    pilot: str
    length_m: Positive
    initial_length_m: Positive
    mass_per_length_kg_m: Positive


Extraction: TypeAlias = TimedExtraction | DistanceExtraction | MoiseevExtraction
Law: TypeAlias = Literal["fill_distance", "fill_time", "instant", "moiseev"]


class Inflation(Section):
    """The drag area grows as σ to the ``exponent``, while σ goes from 0 to 1.

    Parameters
    ----------
    law
        ``"fill_distance"``: σ is the path through the air over n D. ``"fill_time"``: σ is the time
        over ``fill_time_s``, by default n D over the airspeed at the start. ``"instant"``: σ is 1.
        ``"moiseev"``: σ is (t − ``clock_zero_s``) V / (n D), for the published case only.
        D is the canopy's nominal diameter.
    fill_constant
        n, which is dimensionless and belongs to the type of canopy: about 8 for a flat circular
        one.
    exponent
        Dimensionless. The default, 2, is a diameter that grows in step with σ.
    fill_time_s
        From line stretch to full, for the law ``"fill_time"``.
    clock_zero_s
        For the law ``"moiseev"``; by default the start of the flight.
    """

    law: Law = "fill_distance"
    fill_constant: Positive | None = None
    exponent: Annotated[float, Field(gt=0, le=10)] = 2.0
    fill_time_s: Positive | None = None
    clock_zero_s: float | None = None

    def _supplied_keys(self) -> list[str]:
        return [key for key in ("fill_constant", "exponent") if key not in self._given()]


class Stage(Section):
    """A reefed stage, or the last.

    Parameters
    ----------
    area_fraction
        A fraction of the full drag area, not of the diameter.
    cutter_delay_s
        When the stage begins, counted from line stretch. The first has none.
    fill_constant, fill_time_s
        For this stage, in place of those of the `Inflation` and in the same units.
    """

    area_fraction: Annotated[float, Field(gt=0, le=1)]
    cutter_delay_s: NonNegative | None = None
    fill_constant: Positive | None = None
    fill_time_s: Positive | None = None


class Canopy(SizedCanopy):
    """One parachute: its size, what sets it off, and how it opens.

    Parameters
    ----------
    name
        Up to 40 characters, without dots or square brackets. It begins the names of its events.
    cds_m2, diameter_m
        The drag coefficient times the area, and the nominal diameter, both when fully open. The
        diameter is needed with a fill constant.
    drag_coefficient, projected_diameter_m, nominal_diameter_m
        In place of ``cds_m2``, as makers quote it: the coefficient with the one diameter that it
        refers to, which is across the open canopy or that of a disc with as much cloth. Beside a
        projected diameter, give ``diameter_m`` if it is known. Otherwise the law
        ``"fill_distance"`` takes the greatest that is likely, the projected one over 0.66, and
        ``"fill_time"`` the projected one itself.
    kind
        Such as ``"flat_circular"``, ``"cruciform"`` or ``"ringslot"``. Its usual fill constant,
        exponent and overshoot factor stand in for those that are not given.
    drag_factor
        A `DragFactor`, if the drag area varies with the Mach number or the altitude.
    trigger
        `AtTime`, `AtAltitude`, `AtApogee`, `After` or `Never`.
    lag_s
        From trigger to release.
    extraction
        From release to line stretch: `TimedExtraction`, `DistanceExtraction` or
        `MoiseevExtraction`. By default it takes no time.
    inflation
        How it fills from line stretch on: an `Inflation`.
    stages
        For reefing: up to eight of `Stage`, with rising area fractions.
    apparent_mass_coefficient
        Dimensionless. The air that moves with the canopy is this times density times drag area to
        the 1.5. By default none, or with a ``swing`` 0.23.
    overshoot_factor
        How far the real peak exceeds the simulated load. By default 1.7, as for a flat circular
        canopy. It scales the design load, and never the drag.
    rated_load_N
        The canopy tears off, as in a cut-away, once its load times the overshoot factor exceeds
        this. By default it bears any load.
    cut_away
        A trigger at which the canopy is let go. By default it stays.
    riser
        A `Riser`. The canopy is then a body of its own from its release on, and has a snatch load.
    mass_kg, pack_cds_m2
        With a riser: the canopy's part of the whole mass, which is needed; and the drag area of
        its pack with any pilot chute.
    ejection, swing
        With a riser: an `Ejection` and a `Swing`.
    glide
        In place of a riser: a `Glide`, for a ram-air canopy or a Rogallo wing.

    Examples
    --------
    >>> from phugoid.recovery import AtAltitude, Inflation
    >>> main = Canopy(
    ...     name="main",
    ...     cds_m2=19,
    ...     diameter_m=5.5,
    ...     trigger=AtAltitude(height_agl_m=150),
    ...     inflation=Inflation(fill_constant=8),
    ... )
    >>> main.events()
    ['main.trigger', 'main.release', 'main.line_stretch', 'main.full', 'main.cut_away']
    """

    kind: Kind | None = None
    drag_factor: DragFactor | None = None
    trigger: Trigger
    lag_s: NonNegative = 0.0
    extraction: Extraction = TimedExtraction(time_s=0.0)
    inflation: Inflation = Inflation()
    stages: list[Stage] = Field([], max_length=MOST_STAGES)
    apparent_mass_coefficient: Annotated[float, Field(ge=0, le=10)] = 0.0
    overshoot_factor: Annotated[float, Field(ge=1, le=10)] | None = None
    rated_load_N: Positive | None = None
    cut_away: Trigger | None = None
    riser: Riser | None = None
    mass_kg: Annotated[float, Field(ge=1e-4)] | None = None
    pack_cds_m2: NonNegative = 0.0
    ejection: Ejection | None = None
    swing: Swing | None = None
    glide: Glide | None = None

    @field_validator("name")
    @classmethod
    def _fits_in_a_path(cls, name: str) -> str:
        has_separator = any(character in name for character in ".[]")
        if not 0 < len(name) <= 40 or has_separator or not name.isprintable():
            raise InputError("must be 1 to 40 characters, without dots or square brackets.")
        return name

    @model_validator(mode="after")
    def _fill_in(self) -> Self:
        """Supply what a kind or a swing implies. Set in this way, it does not count as given."""
        if self.swing and "apparent_mass_coefficient" not in self.model_fields_set:
            vars(self)["apparent_mass_coefficient"] = HEMISPHERE_OF_AIR
        inflation = Inflation(**self.inflation._given())  # without what another kind supplied
        supplied = self.kind_figures()
        for key, value in supplied.items():
            if value is None:
                assert self.kind is not None
                where = key if key == "overshoot_factor" else f"inflation.{key}"
                raise FaultyKeyError(
                    "kind", f"no {key} is known for a {in_words(self.kind)} canopy. Give {where}."
                )
            vars(self if key == "overshoot_factor" else inflation)[key] = value
        vars(self)["inflation"] = inflation
        return self

    def kind_figures(self) -> dict[str, float | None]:
        """Return the figures that the canopy takes from its ``kind``.

        Returns
        -------
        dict
            Those of ``fill_constant``, ``exponent`` and ``overshoot_factor`` that it needs and was
            not given; empty without a kind.
        """
        if self.kind is None:
            return {}
        given = self.inflation._given()
        keys = []
        if self.inflation.law != "instant":
            has_own = [x.fill_constant or x.fill_time_s for x in self.stages]
            has_all = "fill_time_s" in given or (has_own and all(has_own))
            # With a measured time, it still serves the other law of the design load.
            if not has_all or KINDS[self.kind].fill_constant:
                keys.append("fill_constant")
            keys.append("exponent")
        keys = [key for key in keys if key not in given]
        if "overshoot_factor" not in self._given():
            keys.append("overshoot_factor")
        return {key: getattr(KINDS[self.kind], key) for key in keys}

    def _supplied_keys(self) -> list[str]:
        implied = {"overshoot_factor": self.kind, "apparent_mass_coefficient": self.swing}
        return [key for key, cause in implied.items() if cause and key not in self._given()]

    @model_validator(mode="after")
    def _parts_go_together(self) -> Self:
        if self.riser is None:
            for key in ("mass_kg", "pack_cds_m2", "ejection", "swing"):
                if getattr(self, key):
                    remedy = "Add riser = { length_m = ..., stiffness_N_m = ... }, or remove it."
                    raise FaultyKeyError(key, f"needs a riser. {remedy}")
            return self
        if self.glide:
            raise FaultyKeyError("glide", "a gliding canopy takes no riser. Remove one of the two.")
        if self.mass_kg is None:
            raise FaultyKeyError("riser", "needs the canopy's own mass_kg, with its lines. Add it.")
        if self.extraction != TimedExtraction(time_s=0.0):
            raise FaultyKeyError(
                "extraction",
                "with a riser, line stretch follows from the pack's flight. Remove it.",
            )
        if self.inflation.law in ("instant", "moiseev"):
            raise FaultyKeyError(
                "inflation.law",
                f'"{self.inflation.law}" does not go with a riser. Use "fill_distance" or '
                '"fill_time"; a pilot chute on the pack is pack_cds_m2.',
            )
        return self

    @model_validator(mode="after")
    def _stages_in_order(self) -> Self:
        if self.stages and self.stages[0].cutter_delay_s is not None:
            raise InputError("the first stage begins at line stretch. Remove its cutter_delay_s.")
        for number, (before, stage) in enumerate(itertools.pairwise(self.stages), start=1):
            if stage.cutter_delay_s is None:
                raise InputError(f"stages[{number}] needs cutter_delay_s, from line stretch.")
            if stage.area_fraction < before.area_fraction:
                raise InputError("the stages' area_fraction must rise. Put the smallest first.")
            if stage.cutter_delay_s < (before.cutter_delay_s or 0):
                raise InputError("each cutter_delay_s counts from line stretch, so they must rise.")
        return self

    @model_validator(mode="after")
    def _can_fill(self) -> Self:
        law = self.inflation.law
        if not self.can_fill_by(law):
            other = ", or inflation.fill_time_s" if law == "fill_time" else ""
            raise InputError(
                f"the law {law} needs diameter_m and inflation.fill_constant (about 8 for a flat "
                f'circular canopy){other}. For a pilot chute, set inflation.law = "instant".'
            )
        timed = any(stage.fill_time_s for stage in self.all_stages())
        if timed and law != "fill_time":
            raise InputError('fill_time_s belongs to inflation.law = "fill_time". Set that law.')
        if self.inflation.clock_zero_s is not None and law != "moiseev":
            raise InputError("inflation.clock_zero_s belongs to the law moiseev. Remove it.")
        if self.apparent_mass_coefficient and (law == "moiseev" or self.inflation.exponent < 1):
            raise InputError(
                "apparent mass needs an inflation exponent of at least 1, and a law other than "
                "moiseev. Change the inflation, or remove apparent_mass_coefficient."
            )
        return self

    @model_validator(mode="after")
    def _load_is_finite(self) -> Self:
        takes_air_at_once = self.apparent_mass_coefficient and self.inflation.law == "instant"
        if self.rated_load_N and takes_air_at_once:
            raise InputError(NO_LOAD_TO_RATE)
        return self

    @property
    def overshoot(self) -> float:
        """The overshoot factor: as given, or else as assumed."""
        return self.overshoot_factor or FLAT_CIRCULAR_OVERSHOOT

    def can_fill_by(self, law: Law) -> bool:
        """Say whether the numbers that a law needs are given.

        Parameters
        ----------
        law
            One of those of `Inflation`.

        Returns
        -------
        bool
            Whether every stage has them.
        """
        if law == "instant":
            return True
        for stage in self.all_stages():
            has_distance = stage.fill_constant is not None and self.diameter_m is not None
            has_time = law == "fill_time" and stage.fill_time_s is not None
            if not (has_distance or has_time):
                return False
        return True

    def all_stages(self) -> list[Stage]:
        """Return the stages, with the inflation's values where they have none of their own.

        Returns
        -------
        list of Stage
            Without reefing, one that opens fully.
        """
        stages = []
        for stage in self.stages or [Stage(area_fraction=1.0)]:
            missing = [x for x in ("fill_constant", "fill_time_s") if getattr(stage, x) is None]
            from_inflation = {key: getattr(self.inflation, key) for key in missing}
            stages.append(stage.model_copy(update=from_inflation))
        return stages

    def stage_events(self) -> list[tuple[str, str]]:
        """Return the events at which each stage begins, and at which it is full.

        Returns
        -------
        list of tuple
            Without the canopy's name. Without reefing, ``[("line_stretch", "full")]``.
        """
        reefed = range(1, len(self.stages))
        begins = ["line_stretch", *(f"disreef_{number}" for number in reefed)]
        ends = [*(f"stage_{number}_full" for number in reefed), "full"]
        return list(zip(begins, ends, strict=True))

    def events(self) -> list[str]:
        """Return the full names of the canopy's events, in the order of its life.

        Returns
        -------
        list of str
            Such as ``"main.line_stretch"``. `After` takes any of them.
        """
        steps = ["trigger", "release"]
        for begin, end in self.stage_events():
            steps += [begin, end]
        return [f"{self.name}.{step}" for step in [*steps, "cut_away"]]

    def load_names(self) -> list[str]:
        """Return the name under which the load of each stage is reported.

        Returns
        -------
        list of str
            The canopy's own name, or with reefing ``"main.stage_1"`` and so on.
        """
        if len(self.stages) < 2:
            return [self.name]
        return [f"{self.name}.stage_{number}" for number in range(1, len(self.stages) + 1)]

    def _peak_outputs(self) -> dict[str, str]:
        """Return, for each of `load_names`, the model's output whose greatest value it is."""
        if self.riser and len(self.stages) < 2:  # the plain load includes the snatch
            return {self.name: f"{self.name}.stage_1.load"}
        return {name: f"{name}.load" for name in self.load_names()}

    def _ratings(self) -> dict[str, float]:
        """Return the loads that the canopy and its riser are known to bear, in N, by key."""
        strength = self.riser.strength_N if self.riser else None
        ratings = {"rated_load_N": self.rated_load_N, "riser.strength_N": strength}
        return {key: rating for key, rating in ratings.items() if rating}

    def _stored(self, dumped: dict[str, Any]) -> dict[str, Any]:
        """Leave out what a kind or a swing supplies, so that it follows a change of those."""
        left_out = self._supplied_keys()
        stored = {key: x for key, x in super()._stored(dumped).items() if key not in left_out}
        for key in self.kind_figures():
            stored.get("inflation", {}).pop(key, None)
        return stored
