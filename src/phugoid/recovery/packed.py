"""Canopies that are still packed, on a vehicle that flies by a model of its own.

That model takes the canopies' steps up to the first line stretch, and stops there. A descent then
resumes from the steps that were taken. Both declare them through `Rig`, so they cannot disagree.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from phugoid.dispersion import Mask, Samples, block_size
from phugoid.math import ByName, Expression, FloatArray, Numbers, by_name
from phugoid.model import Event, Model
from phugoid.recovery.air_motion import AirMotion
from phugoid.recovery.canopy import Canopy, Inflation
from phugoid.recovery.descent import Descent
from phugoid.recovery.flights import TIGHT, Flights
from phugoid.recovery.landings import Landings
from phugoid.recovery.motion import past_the_apogee
from phugoid.recovery.rigging import Swing
from phugoid.recovery.sequence import declare_rigs
from phugoid.recovery.setup import DescentSetup
from phugoid.recovery.tether import RECOIL_OWED
from phugoid.recovery.unknown_wind import DRIFT_ABOVE_BEFORE
from phugoid.world.triggers import LEVEL_FLIGHT, NOT_YET, After, AtTime, Never, Trigger

# What a canopy can do while none pulls.
_PACKED_STEPS = ("trigger", "release", "cut_away")
_ARMED = "armed"
_EARLIER_LOAD_FACTOR = "earlier_load_factor"


def declare_packed(
    model: Model, canopies: Sequence[Canopy], motion: AirMotion, began: Expression, prefix: str
) -> None:
    """Let a model set off canopies, and stop when the first of them pulls.

    The model has one phase, and the parameter ``ground_elevation_m``. The canopies' clock starts
    at the time ``began``, which is `NOT_YET` until then. Their numbers become parameters whose
    names have the ``prefix``. The ``path`` and ``falling`` of the ``motion`` are declared here.
    """
    (phase,) = model.phases.values()
    own_events = model.events
    ground_elevation = model["ground_elevation_m"]
    packed = [
        _packed(model, canopy, began, f"{prefix}canopies.{canopy.name}") for canopy in canopies
    ]
    motion = replace(motion, velocity=motion.velocity - np.array([0.0, 0.0, LEVEL_FLIGHT]))
    motion = replace(motion, falling=past_the_apogee(model, packed, motion.velocity))
    if any(canopy.extraction.law == "distance" for canopy in packed):
        motion = replace(motion, path=model.state("path", unit="m"))
        phase.set_rates({"path": motion.airspeed})
    if any(canopy.riser for canopy in packed):  # the packs see the vehicle as if it had recoiled
        wind = motion.velocity - motion.air_velocity
        owed = model.mode(RECOIL_OWED, np.zeros(3), unit="m/s")
        motion = replace(motion, velocity=motion.velocity - owed, wind_near=lambda offset: wind)
    rigs = declare_rigs(model, packed, motion, ground_elevation, prefix)
    for rig in rigs.values():
        rig.add_events(rigs)
        if rig.tether:
            phase.set_rates(rig.rates)

    pulls = [f"{canopy.name}.line_stretch" for canopy in canopies]
    events = list(own_events)
    for event in model.events[len(own_events) :]:
        then = "stop" if event.name in pulls else None
        events.append(replace(_only_if(event, began < NOT_YET), then=then))
    model.replace_events(events)


def _packed(model: Model, canopy: Canopy, began: Expression, path: str) -> Canopy:
    """Return the canopy with parameters for what comes before line stretch, and nothing after."""

    def declared(trigger: Trigger | None, key: str) -> Trigger | None:
        if trigger is None or isinstance(trigger, Never):
            return None
        if isinstance(trigger, After) and trigger.event.partition(".")[2] not in _PACKED_STEPS:
            return None
        symbols = trigger.declared(model, f"{path}.{key}")
        if isinstance(symbols, AtTime):
            return symbols.model_copy(update={"time_s": began + symbols.time_s})
        return symbols

    pack: dict[str, Any] = {}
    if canopy.riser:
        others = Canopy.model_fields.keys() - {"mass_kg", "pack_cds_m2"}
        numbers = canopy.declared(model, path, fixed=others)
        pack = {"mass_kg": numbers.mass_kg, "pack_cds_m2": numbers.pack_cds_m2}
        pack["riser"] = canopy.riser.declared(model, f"{path}.riser")
        if canopy.ejection:
            vectors = ["direction_enu"]
            pack["ejection"] = canopy.ejection.declared(model, f"{path}.ejection", vectors=vectors)
        if canopy.swing:  # so far, only its seed counts
            pack["swing"] = Swing(seed=canopy.swing.seed)
    return Canopy.model_construct(
        **pack,
        name=canopy.name,
        cds_m2=1.0,  # the run stops before any of it opens
        trigger=declared(canopy.trigger, "trigger") or Never(),
        lag_s=model.parameter(f"{path}.lag_s", canopy.lag_s, bounds=canopy.bounds("lag_s")),
        extraction=canopy.extraction.declared(model, f"{path}.extraction"),
        inflation=Inflation(law="instant"),
        cut_away=declared(canopy.cut_away, "cut_away"),
    )


def _only_if(event: Event, condition: Expression) -> Event:
    return replace(event, when=condition if event.when is None else event.when & condition)


def _have_pulled(canopies: Sequence[Canopy], final: Mapping[str, FloatArray]) -> Mask:
    """Say which runs of a model with packed canopies were stopped by one of them."""
    stretched = [final[f"{canopy.name}.line_stretch"][:, 0] < NOT_YET for canopy in canopies]
    return np.asarray(np.any(stretched, axis=0))


def resumption(
    canopies: Sequence[Canopy],
    final: Mapping[str, FloatArray],
    *,
    began: FloatArray,
    ended: FloatArray,
    start_place: FloatArray,
    load_factor: FloatArray,
) -> dict[str, FloatArray]:
    """Return the samples with which `ResumedFlights` goes on from runs with packed canopies.

    ``final`` holds the ends of those runs, in whose time the canopies' clock ``began`` and the runs
    ``ended``. The drift counts from ``start_place``, a row of east and north for each.
    ``load_factor`` is the greatest so far.
    """
    pulled = np.broadcast_to(_have_pulled(canopies, final), len(ended))
    samples = {
        "time": ended - began,
        "start[0]": start_place[:, 0],
        "start[1]": start_place[:, 1],
        _ARMED: pulled.astype(float),
        _EARLIER_LOAD_FACTOR: load_factor,
    }
    for name in _packed_events(canopies):
        if name in final:
            record = final[name].copy()
            # The descent repeats the steps of the instant of the pull: they begin the filling.
            record[pulled & (record[:, 0] >= ended), 0] = NOT_YET
            record[:, 0] -= began
            samples[name] = record
    for name in (f"{canopy.name}.path_at_release" for canopy in canopies):
        if name in final:  # the descent's own path starts at zero
            samples[name] = final[name] - final["path"]
    samples |= _packs_in_flight(canopies, final)
    if DRIFT_ABOVE_BEFORE in final:
        samples[DRIFT_ABOVE_BEFORE] = final[DRIFT_ABOVE_BEFORE].copy()
    return samples


def _packs_in_flight(
    canopies: Sequence[Canopy], final: Mapping[str, FloatArray]
) -> dict[str, FloatArray]:
    """Return the states of canopies on risers, and the recoil that the vehicle has yet to take."""
    if RECOIL_OWED not in final:
        return {}
    samples = {RECOIL_OWED: final[RECOIL_OWED].copy()}
    shift = np.array([0.0, 0.0, LEVEL_FLIGHT])  # `declare_packed` took it off
    for name in (canopy.name for canopy in canopies if canopy.riser):
        samples[f"{name}.offset"] = final[f"{name}.offset"].copy()
        samples[f"{name}.velocity"] = final[f"{name}.velocity"] + shift
        if f"{name}.recoil" in final:
            samples[f"{name}.recoil"] = final[f"{name}.recoil"].copy()
    return samples


def _packed_events(canopies: Sequence[Canopy]) -> list[str]:
    return [f"{canopy.name}.{step}" for canopy in canopies for step in _PACKED_STEPS]


class ResumedDescent(Descent):
    """A descent whose model can start with steps already taken, or with its canopies disarmed."""

    @property
    def _flies_level(self) -> bool:
        return True  # the aircraft did, and the vertical gust is not to jump

    def _extend(self, model: Model) -> None:
        model.mode(DRIFT_ABOVE_BEFORE, unit="m")
        is_armed = model.mode(_ARMED, 1.0) > 0
        steps = {name for canopy in self.canopies for name in canopy.events()}
        events = []
        for event in model.events:
            if event.name in steps:
                event = _only_if(event, is_armed & (model[event.name][0] >= NOT_YET))
            events.append(event)
        model.replace_events(events)


class ResumedFlights(Flights):
    """Descents that start where a flight with packed canopies ended: at a pull, or at the ground.

    The descent is a `ResumedDescent`, and ``earlier`` is the `resumption` of its nominal flight.
    Samples may hold their own.
    """

    def __init__(
        self,
        descent: DescentSetup,
        earlier: Samples,
        *,
        varied: Iterable[str] = (),
        tolerance: float = TIGHT,
    ) -> None:
        super().__init__(descent, varied=varied, tolerance=tolerance)
        self._earlier = earlier
        # A step that takes no time has no record of its own here.
        self._unrecorded = set(_packed_events(descent.canopies)) - self.model.quantities.keys()

    def like(self, descent: DescentSetup) -> "ResumedFlights":
        return ResumedFlights(descent, self._earlier, varied=self._varied, tolerance=self.tolerance)

    def __call__(self, samples: ByName[Numbers], *, workers: int | None = 1) -> Landings:
        given = {name: np.asarray(values) for name, values in by_name(samples).items()}
        count = block_size(given)
        nominal = {name: np.repeat(x[:1], count, axis=0) for name, x in self._earlier.items()}
        swept = {name: x for name, x in (nominal | given).items() if name not in self._unrecorded}
        load_factor = swept.pop(_EARLIER_LOAD_FACTOR)
        if RECOIL_OWED in swept:
            before = swept.get("velocity_enu_m_s", np.array(self.descent.velocity_enu_m_s))
            swept["velocity_enu_m_s"] = before - swept.pop(RECOIL_OWED)
        landings = super().__call__(swept, workers=workers)
        peak = landings.values["peak_load_factor_g0"]
        landings.values["peak_load_factor_g0"] = np.maximum(peak, load_factor)
        return landings
