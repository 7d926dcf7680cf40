"""A canopy in a model: the modes that hold its area, and the events of its life.

Each step of that life is an event that fires once, when its guard rises through zero while its
condition holds and the canopy is still attached:

================  ================================  =========================================
Step              Condition                         Fires when
================  ================================  =========================================
``trigger``       that of the trigger               the trigger does
``release``       ``trigger`` is past               the lag has run out
``line_stretch``  ``release`` is past               the extraction ends, or a riser is first
                                                    taut; stage 1 begins
``snatch_over``   ``line_stretch`` is past          σ reaches 1/4, if there is a riser
``disreef_N``     ``line_stretch`` is past, and     its cutter's delay has run out;
                  stage N + 1 has not begun         stage N + 1 begins
``stage_N_full``  stage N is under way              the progress σ of its filling reaches 1
``full``          the last stage is under way       the same
``cut_away``      that of its trigger               that trigger fires; the area is then zero
``overloaded``    ``line_stretch`` is past          load × overshoot exceeds the rated load
``torn``          ``overloaded`` is past            a moment later; it is a ``cut_away`` too
================  ================================  =========================================

A step that can take no time, such as a release without a lag, is merged into the one before.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from phugoid.math import (
    Expression,
    Value,
    array,
    is_symbolic,
    maximum,
    minimum,
    norm,
    power,
    sqrt,
    where,
)
from phugoid.model import Model
from phugoid.recovery.air_motion import AirMotion, is_zero
from phugoid.recovery.canopy import (
    Canopy,
    DistanceExtraction,
    MoiseevExtraction,
    Stage,
    TimedExtraction,
)
from phugoid.recovery.drag_factor import declare_factor
from phugoid.recovery.tether import CanopyAreas, Tether
from phugoid.recovery.wing import Wing
from phugoid.world.triggers import NOT_YET, Guard, Sensed, trigger_guard

EVENT_RECORD = ("time_s", "altitude_msl_m", "airspeed_m_s")
"""What the mode that is named after an event records of it."""
# Keeps the root of an area differentiable at zero, and is lost in round-off beyond.
_AREA_FLOOR = 1e-100
# In s. Were it zero, the load of an instant opening that tears would go unreported.
_TEARING_TIME = 1e-6
# Until the filling has come this far, a riser's load is the snatch and not the opening.
_END_OF_SNATCH = 0.25


class _DragArea(NamedTuple):
    present: Value  # in m²
    growth: Value  # in m²/s
    progress: Value  # σ, of the stage under way


def _merged_steps(canopy: Canopy) -> dict[str, str]:
    """Return, for each step, the one that stands for it because no time can pass between them."""
    steps = [event.removeprefix(f"{canopy.name}.") for event in canopy.events()]
    merged_into = {step: step for step in steps}
    if is_zero(canopy.lag_s):
        merged_into["release"] = "trigger"
    extraction = canopy.extraction
    if isinstance(extraction, TimedExtraction) and is_zero(extraction.time_s) and not canopy.riser:
        merged_into["line_stretch"] = merged_into["release"]
    if canopy.inflation.law == "instant":
        for begin, end in canopy.stage_events():
            merged_into[end] = merged_into[begin]
    return merged_into


class Rig:
    """Declares one canopy, whose numbers are already parameters.

    Attributes
    ----------
    records
        For each event by full name, the mode that holds its `EVENT_RECORD`.
    has_pulled, is_flying
        Whether line stretch is past; and whether the canopy is full and still attached.
    tether, wing
        Its own motion if it has a riser, and its lift if it glides; else None.
    at_full
        Further resets for the event ``full``, which `add_events` takes.
    area, drag_area
        The present drag area, without and with the canopy's `DragFactor`.
    stage
        The number of the stage under way, from 1; None if there is only one.
    apparent_mass, mass_rate
        The air that moves with the canopy, and its growth.
    rates
        Those of the canopy's own states, once `add_events` has run.
    """

    def __init__(
        self,
        model: Model,
        canopy: Canopy,
        motion: AirMotion,
        origin_elevation: Value,
        bare_mass: Value,
        prefix: str,
    ) -> None:
        self.model = model
        self.canopy = canopy
        self.motion = motion
        self._origin_elevation = origin_elevation
        self.rates: dict[str, Value] = {}
        self._merged_into = _merged_steps(canopy)
        # For each step that has an event of its own, what it resets beside its record.
        self._resets: dict[str, dict[str, Value]] = {
            step: {} for step in self._merged_into.values()
        }
        self._can_be_lost = canopy.cut_away is not None or canopy.rated_load_N is not None
        self.records = self._declare_records()
        self._attached = ~self._is_past("cut_away") if self._can_be_lost else True
        self.has_pulled = self._is_past("line_stretch")
        self.is_flying = self._is_past("full") & self._attached
        self.stage = model.mode(self._name("stage")) if len(canopy.stages) > 1 else None
        self.at_full: dict[str, Value] = {}
        self.wing = Wing(model, canopy.name, canopy.glide, motion) if canopy.glide else None
        self.tether = None
        if canopy.riser:
            is_out = self._is_past("release") & self._attached
            path = f"{prefix}canopies.{canopy.name}"
            self.tether = Tether(model, canopy, motion, is_out, bare_mass, path)
            self._is_snatching = model.mode(self._name("snatch_over")) == 0
        # What moves through the air as the canopy does.
        self._body = self.tether or motion

        area = self._declare_area()
        self.area = area.present
        self.drag_area = self.area * declare_factor(
            model,
            f"canopies.{canopy.name}.drag_factor",
            canopy.drag_factor,
            altitude=motion.altitude,
            mach=motion.mach,
        )
        self._progress = area.progress
        self.apparent_mass = self._apparent_mass(self.area)
        self.mass_rate: Value = 0.0
        coefficient = canopy.apparent_mass_coefficient
        if not is_zero(coefficient):
            root = sqrt(self.area + _AREA_FLOOR)
            self.mass_rate = 1.5 * coefficient * motion.density * root * area.growth

    def _name(self, part: str) -> str:
        return f"{self.canopy.name}.{part}"

    def _time_of(self, step: str) -> Expression:
        return self.records[self._name(step)][0]

    def _is_past(self, step: str) -> Expression:
        return self._time_of(step) < NOT_YET

    def _path(self) -> Value:
        assert self._body.path is not None
        return self._body.path

    @property
    def mass_gone(self) -> Value:
        """What has left the vehicle with this canopy, in kg."""
        if self.canopy.mass_kg is None:
            return 0.0
        has_left = self._is_past("release")
        if self._can_be_lost:
            has_left = has_left | self._is_past("cut_away")
        return where(has_left, self.canopy.mass_kg, 0.0)

    def _filling_clock(self) -> Value:
        """Return what the progress of the filling grows with."""
        return self._path() if self.canopy.inflation.law == "fill_distance" else self.model.time

    def _declare_records(self) -> dict[str, Expression]:
        records = {}
        for step, merged_into in self._merged_into.items():
            if step == "cut_away" and not self._can_be_lost:
                continue
            if merged_into == step:
                records[self._name(step)] = self.model.mode(self._name(step), [NOT_YET, 0.0, 0.0])
            else:
                records[self._name(step)] = records[self._name(merged_into)]
        return records

    def _declare_area(self) -> _DragArea:
        """Declare the modes of the area: that reached before the stage, and its `_filling`."""
        law = self.canopy.inflation.law
        exponent = self.canopy.inflation.exponent
        reached = self.model.mode(self._name("area_reached"), unit="m²")
        if law == "instant":
            return _DragArea(where(self._attached, reached, 0.0), growth=0.0, progress=0.0)

        gain, origin, pace = self.model.mode(self._name("filling"), [0.0, 0.0, 0.0])
        progress = (self._filling_clock() - origin) * pace
        fraction = progress
        if law == "moiseev":
            progress = progress * self.motion.airspeed
            fraction = minimum(progress, 1.0)
        if is_symbolic(exponent) or law == "moiseev":
            fraction = maximum(fraction, 0.0)
        area = reached + gain * power(fraction, exponent)
        clock_rate = self._body.airspeed if law == "fill_distance" else 1.0
        growth = gain * exponent * power(fraction, exponent - 1) * pace * clock_rate
        return _DragArea(
            where(self._attached, area, 0.0), where(self._attached, growth, 0.0), progress
        )

    def _apparent_mass(self, area: Value) -> Value:
        coefficient = self.canopy.apparent_mass_coefficient
        if is_zero(coefficient):
            return 0.0
        return coefficient * self.motion.density * area * sqrt(area + _AREA_FLOOR)

    def load(self, acceleration: Value) -> Value:
        """Return the riser load, in N, at an acceleration of the vehicle."""
        motion = self.motion
        if self.tether:
            return self.tether.tension
        if is_zero(self.apparent_mass) and not self.wing:
            return motion.pressure * self.drag_area
        resistance = 0.5 * motion.density * motion.airspeed * self.drag_area + self.mass_rate
        held_back = resistance * motion.air_velocity + self.apparent_mass * acceleration
        if self.wing:
            held_back = held_back - self.wing.added_force(self.drag_area)
        return norm(held_back)

    def add_loads(self, acceleration: Value) -> None:
        """Declare the outputs of the load: all along, in any snatch, and in each stage."""
        model = self.model
        load = self.load(acceleration)
        model.output(self._name("open_fraction"), self.drag_area / self.canopy.cds_m2)
        model.output(self._name("load"), load, unit="N")
        if self.tether:
            model.output(self._name("airspeed"), self.tether.airspeed, unit="m/s")
            model.output(self._name("snatch"), where(self._is_snatching, load, 0.0), unit="N")
            load = where(self._is_snatching, 0.0, load)
        if self.tether or self.stage is not None:
            for number, name in enumerate(self.canopy._peak_outputs().values(), start=1):
                in_stage = load if self.stage is None else where(self.stage == number, load, 0.0)
                model.output(name, in_stage, unit="N")

    def add_events(self, rigs: Mapping[str, "Rig"]) -> None:
        """Declare the events, once every canopy of the vehicle has its modes."""
        canopy = self.canopy
        motion = self.motion
        sensed = Sensed(
            time=self.model.time,
            altitude=motion.altitude,
            height=motion.height,
            climb_rate=motion.velocity[2],
            origin_elevation=self._origin_elevation,
            falling=motion.falling,
            event_times=event_times(rigs.values()),
        )
        since_lag = self.model.time - (self._time_of("trigger") + canopy.lag_s)
        guards = {
            "trigger": trigger_guard(canopy.trigger, sensed),
            "release": Guard(since_lag, self._is_past("trigger")),
            "line_stretch": Guard(self._declare_extraction(rigs), self._is_past("release")),
        }
        mass = vehicle_mass(motion, rigs.values())
        inertia = mass + sum(rig.apparent_mass for rig in rigs.values() if rig.tether is None)
        guards |= self._add_stages(inertia)
        self._resets[self._merged_into["full"]] |= self.at_full
        if self.tether:
            self._add_tether(self.tether, mass)
        if canopy.cut_away:
            guards["cut_away"] = trigger_guard(canopy.cut_away, sensed)

        for step, (guard, condition) in guards.items():
            if self._merged_into[step] == step:
                self.model.event(
                    self._name(step),
                    guard,
                    direction="rising",
                    when=condition & self._attached,
                    reset={self._name(step): self._record(), **self._resets[step]},
                    once=True,
                    at_start=True,
                )

    def _add_tether(self, tether: Tether, mass: Value) -> None:
        """Note the rates and resets of a canopy on a riser, and declare the end of its snatch."""
        areas = CanopyAreas(
            drag_area=self.drag_area,
            open_share=self.area / self.canopy.cds_m2,
            apparent_mass=self.apparent_mass,
            mass_rate=self.mass_rate,
            is_full=self._is_past("full"),
        )
        self.rates = tether.rates(areas)
        self._resets[self._merged_into["release"]] |= tether.at_release(mass)
        self.model.mode(self._name("stretch_rate"), unit="m/s")
        self._resets["line_stretch"][self._name("stretch_rate")] = tether.stretch_rate
        self.model.event(
            self._name("snatch_over"),
            self._progress - _END_OF_SNATCH,
            direction="rising",
            when=self.has_pulled & self._attached,
            reset={self._name("snatch_over"): 1.0},
            once=True,
        )

    def _record(self) -> list[Value]:
        """Return the present values of `EVENT_RECORD`."""
        return [self.model.time, self.motion.altitude, self.motion.airspeed]

    def add_tear(self, load: Value) -> None:
        """Declare the events by which the canopy tears off, if it has a rated load."""
        if self.canopy.rated_load_N is None:
            return
        overloaded = self.model.mode(self._name("overloaded"), NOT_YET, unit="s")
        overshoot: Value = self.canopy.overshoot
        if self.tether:  # the factor is that of an opening
            overshoot = where(self._is_snatching, 1.0, overshoot)
        self.model.event(
            self._name("overloaded"),
            overshoot * load - self.canopy.rated_load_N,
            direction="rising",
            when=self.has_pulled & self._attached,
            reset={overloaded: self.model.time},
            once=True,
            at_start=True,
        )
        torn = self.model.mode(self._name("torn"), [NOT_YET, 0.0, 0.0])
        self.model.event(
            self._name("torn"),
            self.model.time - (overloaded + _TEARING_TIME),
            direction="rising",
            when=(overloaded < NOT_YET) & self._attached,
            reset={torn: self._record(), self._name("cut_away"): self._record()},
            once=True,
            at_start=True,
        )

    def _declare_extraction(self, rigs: Mapping[str, "Rig"]) -> Value:
        """Declare what the law of extraction needs, and return the guard of line stretch."""
        if self.tether:
            return self.tether.stretch
        extraction = self.canopy.extraction
        match extraction:
            case TimedExtraction():
                return self.model.time - (self._time_of("release") + extraction.time_s)
            case DistanceExtraction():
                name = self._name("path_at_release")
                path_at_release = self.model.mode(name, unit="m")
                self._resets[self._merged_into["release"]][name] = self._path()
                return self._path() - (path_at_release + extraction.length_m)
            case MoiseevExtraction():
                return self._declare_drawing(extraction, rigs[extraction.pilot].drag_area)

    def _declare_drawing(self, extraction: MoiseevExtraction, pilot_area: Value) -> Value:
        """Declare the states of Moiseev's law: the pilot's drag speeds up the length drawn out."""
        length_name = self._name("drawn_length")
        speed_name = self._name("drawing_speed")
        length = self.model.state(length_name, extraction.initial_length_m, unit="m")
        speed = self.model.state(speed_name, unit="m/s")
        is_drawing = self._is_past("release") & ~self._is_past("line_stretch") & self._attached
        pull = self.motion.pressure * pilot_area
        self.rates = {
            length_name: where(is_drawing, speed, 0.0),
            speed_name: where(is_drawing, pull / (extraction.mass_per_length_kg_m * length), 0.0),
        }
        return length - extraction.length_m

    def _add_stages(self, inertia: Value) -> dict[str, Guard]:
        """Note the resets at which each stage begins and is full, and return their guards."""
        canopy = self.canopy
        guards = {}
        stages = zip(canopy.all_stages(), canopy.stage_events(), strict=True)
        for number, (stage, (begin, end)) in enumerate(stages, start=1):
            is_under_way = self._is_past(begin)
            if self.stage is not None:
                is_under_way = self.stage == number
                self._resets[self._merged_into[begin]][self._name("stage")] = number
                if stage.cutter_delay_s is not None:  # all but the first, which has no cutter
                    due = self._time_of("line_stretch") + stage.cutter_delay_s
                    is_waiting = self._is_past("line_stretch") & (self.stage < number)
                    guards[begin] = Guard(self.model.time - due, is_waiting)
            guards[end] = Guard(self._progress - 1, is_under_way)

            full_area = stage.area_fraction * canopy.cds_m2
            if canopy.inflation.law == "instant":
                self._resets[self._merged_into[begin]] |= self._opening_at_once(full_area, inertia)
            else:
                self._resets[self._merged_into[begin]] |= self._start_of_filling(stage, full_area)
                self._resets[end] = self._filling(full_area, gain=0.0, origin=0.0, pace=0.0)
        return guards

    def _opening_at_once(self, full_area: Value, inertia: Value) -> dict[str, Value]:
        resets = {self._name("area_reached"): full_area}
        if not is_zero(self.apparent_mass):  # the air taken along takes part of the momentum
            added = maximum(self._apparent_mass(full_area) - self.apparent_mass, 0.0)
            lost = where(self._attached, added / (inertia + added), 0.0)
            resets["velocity"] = self.motion.velocity - lost * self.motion.air_velocity
        return resets

    def _start_of_filling(self, stage: Stage, full_area: Value) -> dict[str, Value]:
        inflation = self.canopy.inflation
        pace: Value
        if inflation.law == "fill_time" and stage.fill_time_s is not None:
            pace = 1 / stage.fill_time_s
        else:
            assert stage.fill_constant is not None
            assert self.canopy.diameter_m is not None
            speed = self._filling_speed() if inflation.law == "fill_time" else 1.0
            pace = speed / (stage.fill_constant * self.canopy.diameter_m)
        origin = self._filling_clock()
        if inflation.law == "moiseev":
            origin = 0.0 if inflation.clock_zero_s is None else inflation.clock_zero_s
        return self._filling(self.area, gain=full_area - self.area, origin=origin, pace=pace)

    def _filling_speed(self) -> Value:
        """Return V for the fill time n D / V.

        A pack that was thrown aft may hang still in the air at line stretch, but the snatch brings
        it to the vehicle's speed within milliseconds. Its own speed would understate the load.
        """
        if self.tether:
            return maximum(self.tether.airspeed, self.motion.airspeed)
        return self.motion.airspeed

    def _filling(
        self, reached: Value, *, gain: Value, origin: Value, pace: Value
    ) -> dict[str, Value]:
        """Return resets for the area reached + gain σ^exponent, with σ = (clock − origin) pace."""
        return {
            self._name("area_reached"): reached,
            self._name("filling"): array([gain, origin, pace]),
        }


def declare_rigs(
    model: Model,
    canopies: Sequence[Canopy],
    motion: AirMotion,
    origin_elevation: Value,
    prefix: str = "",
) -> dict[str, Rig]:
    """Declare each canopy, but not yet its events. ``prefix`` begins its parameters' names."""
    masses = [canopy.mass_kg for canopy in canopies if canopy.mass_kg is not None]
    bare_mass = motion.mass - sum(masses)
    return {x.name: Rig(model, x, motion, origin_elevation, bare_mass, prefix) for x in canopies}


def vehicle_mass(motion: AirMotion, rigs: Iterable[Rig]) -> Value:
    """Return the vehicle's present mass: without the canopies that have left it on a riser."""
    return motion.mass - sum(rig.mass_gone for rig in rigs)


def event_times(rigs: Iterable[Rig]) -> dict[str, Value]:
    """Return the time of each event of some canopies, by its full name."""
    return {name: record[0] for rig in rigs for name, record in rig.records.items()}
