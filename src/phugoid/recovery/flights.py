"""Flies a descent, once or many times, and turns each flight into the figures of a result."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from phugoid.display import described
from phugoid.engine import Run, Runs, sweep
from phugoid.errors import InputError, NoAnswerError, PhugoidWarning
from phugoid.math import FloatArray, Value
from phugoid.recovery.sequence import MARK, NOT_YET
from phugoid.world.extent import beyond_the_data
from phugoid.world.geodesy import bearing
from phugoid.world.ground import TERRAIN_TABLE

if TYPE_CHECKING:
    from phugoid.recovery.descent import Descent

TIGHT = 1e-10
"""The tolerance of a single flight: landings are right to a fraction of a millimetre."""
LOOSE = 4e-5
"""The tolerance of a dispersion: landings are right to 0.1 m. Loads and energies are right to 0.1 %
in 99 flights of 100, and to 0.5 % in the rest."""

_Mask = NDArray[np.bool_]
# A distance or speed below this is judged by its absolute error. In a boundary layer the last
# metre decides the impact speed, and error estimates there are too hopeful.
_SMALL, _SMALL_IN_SHEAR = 100.0, 5.0
# An airspeed below this is hover, whatever rounding in the wind leaves of it.
_HOVER = 1e-9
# Drag coefficients of bluff bodies start to rise at about this Mach number.
_INCOMPRESSIBLE = 0.6


class Flights:
    """A descent's model, built once to fly many blocks of samples, from any thread.

    The options are those of `Descent.model` and `Descent.sweep`.
    """

    def __init__(
        self,
        descent: Descent,
        *,
        varied: Iterable[str] = (),
        error_heights: Value = None,
        tolerance: float = TIGHT,
    ) -> None:
        self.descent, self.tolerance = descent, tolerance
        self._varied, self._error_heights = tuple(varied), error_heights
        self.model = descent.model(self._varied, error_heights=error_heights)
        self.loads = [name for canopy in descent.canopies for name in canopy.load_names()]

    def like(self, descent: Descent) -> Flights:
        """Return the flights of another descent, with the same options."""
        return Flights(
            descent,
            varied=self._varied,
            error_heights=self._error_heights,
            tolerance=self.tolerance,
        )

    def __call__(self, samples: Mapping[str, Value], *, workers: int | None = 1) -> Landings:
        """Fly arrays of inputs, given by dotted path."""
        wind = self.descent.wind
        runs = sweep(
            self.model,
            wind.swept(samples),
            until=self.descent.time_limit_s,
            workers=workers,
            warn=False,
            rtol=self.tolerance,
            atol=self.tolerance * (_SMALL_IN_SHEAR if wind.has_boundary_layer else _SMALL),
            extremes=["load_factor", *(f"{name}.load" for name in self.loads)],
        )
        return Landings(self, samples, runs)

    def one(self, changes: Mapping[str, float] | None = None) -> Landing:
        """Fly the nominal case, or one with some inputs changed."""
        inputs = {"mass_kg": self.descent.mass_kg, **(changes or {})}
        return self({path: np.array([value]) for path, value in inputs.items()}).one(0)

    def __repr__(self) -> str:
        canopies = [canopy.name for canopy in self.descent.canopies]
        return described(self, canopies=canopies, tolerance=self.tolerance)


class Landings:
    """How each of many flights ended. ``landings["touchdown"]["east_m"]`` is an array.

    The keys are those of a recovery result. A value that a flight lacks is NaN.

    Attributes
    ----------
    landed
        Whether a flight has a landing point.
    failed
        Whether it has none because the integration failed, it started under the ground, or it
        came down outside the terrain's grid. The others reached the time limit.
    """

    def __init__(self, flights: Flights, samples: Mapping[str, Value], runs: Runs) -> None:
        self.descent, self.runs = flights.descent, runs
        self._flights, self._samples = flights, samples
        self._buried = self._off_grid = runs.final["start[2]"] < 0
        if terrain := self.descent.terrain:
            self._off_grid = runs.stopped & ~terrain.covers(*runs.final["position"].T[:2])
        self.failed: _Mask = runs.failed | self._buried | self._off_grid
        self.landed: _Mask = runs.stopped & ~self.failed

    def __len__(self) -> int:
        return len(self.runs)

    def __getitem__(self, key: str) -> Any:
        return self.values[key]

    @cached_property
    def values(self) -> dict[str, Any]:
        """Every result, as nested dictionaries of arrays."""
        events, touchdown = self._events(), self._touchdown()
        peaks = {name: self.runs.maximum(f"{name}.load") for name in self._flights.loads}
        forces: list[Value] = [np.zeros(len(self)), *(peak.value for peak in peaks.values())]
        values = {
            "touchdown": touchdown,
            "events": events,
            "height_lost_m": {
                canopy.name: events[f"{canopy.name}.trigger"]["altitude_msl_m"]
                - events[f"{canopy.name}.full"]["altitude_msl_m"]
                for canopy in self.descent.canopies
            },
            "peak_riser_load": {
                name: {"force_N": force, "time_s": np.where(force > 0, time, np.nan)}
                for name, (force, time) in peaks.items()
            },
            "peak_load_N": np.max(forces, axis=0),
            "peak_load_factor_g0": self.runs.maximum("load_factor").value,
        }
        if self.descent.contact:
            values["contact"] = self._contact(touchdown["sink_rate_m_s"])
        return values

    def _input(self, path: str) -> FloatArray:
        nominal = self._flights.model.quantities[path].value
        return np.broadcast_to(np.asarray(self._samples.get(path, nominal), float), len(self))

    def _if_landed(self, values: Value) -> FloatArray:
        return np.where(self.landed, values, np.nan)

    def _touchdown(self) -> dict[str, Any]:
        final, descent = self.runs.final, self.descent
        east, north, altitude = self._if_landed(final["position"].T)
        velocity = self._if_landed(final["velocity"].T)
        sink, level = -velocity[2], np.sqrt(velocity[0] ** 2 + velocity[1] ** 2)
        half_mass = self._input("mass_kg") / 2
        values: dict[str, Any] = {
            "time_s": self._if_landed(self.runs.end_time),
            "east_m": east,
            "north_m": north,
            "altitude_msl_m": altitude - final["height"],
            "drift_m": np.hypot(east - final["start[0]"], north - final["start[1]"]),
            "velocity_enu_m_s": list(velocity),
            "sink_rate_m_s": sink,
            "horizontal_speed_m_s": level,
            "ground_speed_3d_m_s": np.sqrt(sink**2 + level**2),
            "impact_angle_deg": np.degrees(np.arctan2(sink, level)),
            "energy_vertical_J": half_mass * sink**2,
            "energy_total_J": half_mass * (sink**2 + level**2),
            "open_area_fraction": {
                canopy.name: self._if_landed(final[f"{canopy.name}.open_fraction"])
                for canopy in descent.canopies
            },
        }
        return values | descent.place(east, north)

    def _events(self) -> dict[str, dict[str, FloatArray]]:
        events: dict[str, dict[str, FloatArray]] = {}
        for canopy in self.descent.canopies:
            for name in canopy.events():
                if name in self.runs.final:
                    mark = self.runs.final[name].T
                    events[name] = dict(
                        zip(MARK, np.where(mark[0] < NOT_YET, mark, np.nan), strict=True)
                    )
                elif not name.endswith(".cut_away"):  # no time can pass since the one before
                    events[name] = next(reversed(events.values()))
        return events

    def _contact(self, sink_rate: FloatArray) -> dict[str, FloatArray]:
        contact = self.descent.contact
        assert contact is not None
        numbers = {key: self._input(f"contact.{key}") for key, x in contact if isinstance(x, float)}
        response = contact.model_copy(update=numbers).response(
            self._input("mass_kg"),
            self._input("gravity_m_s2"),
            np.fmax(sink_rate, 0.0),
            self._flights.tolerance,
        )
        return {key: self._if_landed(values) for key, values in response.items()}

    def flags(self) -> dict[str, _Mask]:
        """Return the landed flights that a reader must be told of, by what happened in them."""
        flags, events = {}, self["events"]
        for canopy in self.descent.canopies:
            fired, full, cut = (
                np.isfinite(events.get(f"{canopy.name}.{step}", {"time_s": math.nan})["time_s"])
                for step in ("trigger", "full", "cut_away")
            )
            flags[f"canopy {canopy.name!r} never fired"] = ~fired
            flags[f"canopy {canopy.name!r} was not full at touchdown"] = fired & ~full & ~cut
        if self.descent.terrain:
            flags["the flight passed outside the terrain's grid, where its edge is extended"] = (
                self.runs.outside_table(TERRAIN_TABLE).any(axis=1)
            )
        return {what: mask & self.landed for what, mask in flags.items()}

    def explain(self, sample: int) -> str:
        """Say why a flight has no landing point."""
        east, north, _ = self.runs.final["position"][sample]
        if self._buried[sample]:
            return "The start is under the ground. Raise it, or give it as height_agl_m."
        if self._off_grid[sample]:
            return (
                f"The vehicle comes down outside the terrain's grid, near {east:.0f} m east and "
                f"{north:.0f} m north. Give a grid that reaches there."
            )
        if self.runs.failed[sample]:
            return self.runs.message(sample)
        return (
            f"The vehicle has not landed by the time limit of {self.descent.time_limit_s:g} s: it "
            f"is still {self.runs.final['height'][sample]:.0f} m above the ground. There is no "
            "landing point. Raise time_limit_s, or check the mass and the drag areas."
        )

    def warned(self) -> Landings:
        """Warn if flights have no landing point."""
        if (lost := np.flatnonzero(~self.landed)).size:
            warnings.warn(
                f"{lost.size} of {len(self)} flights have no landing point, and hold NaN. "
                f"Flight {lost[0]}: {self.explain(lost[0])}",
                PhugoidWarning,
                stacklevel=3,
            )
        return self

    def one(self, sample: int) -> Landing:
        """Return one of the flights, with its history."""
        return Landing(self, sample)

    def __repr__(self) -> str:
        return f"<Landings: {self.landed.sum()} of {len(self)} flights landed>"


class Landing(dict[str, Any]):
    """One flight's figures, under the keys of a recovery result.

    Attributes
    ----------
    no_answer
        If there is no landing point, the reason. ``landing["touchdown"]`` is then None.
    """

    def __init__(self, landings: Landings, sample: int) -> None:
        super().__init__(pick(landings.values, sample))
        self.descent, self._runs, self._sample = landings.descent, landings.runs, sample
        self.no_answer = None if landings.landed[sample] else landings.explain(sample)
        flags = landings.flags()
        self._flags = [f"{x[0].upper()}{x[1:]}." for x in flags if flags[x][sample]]
        happened = [item for item in self["events"].items() if math.isfinite(item[1]["time_s"])]
        self["events"] = dict(sorted(happened, key=lambda item: item[1]["time_s"]))
        if self.no_answer:
            self.update({key: None for key in ("touchdown", "contact") if key in self})
        else:
            touchdown, (east, north, _) = self["touchdown"], self._runs.final["start"][sample]
            drift = touchdown["east_m"] - east, touchdown["north_m"] - north
            touchdown["drift_bearing_deg"] = float(bearing(*drift))

    @cached_property
    def run(self) -> Run:
        """The flight's history, with ``position``, ``velocity``, ``height``, ``NAME.load``, ..."""
        return self._runs.replay(self._sample)

    @cached_property
    def warnings(self) -> list[str]:
        """Sentences that a reader must see."""
        descent, altitude = self.descent, self.run["position[2]"]
        notes = self._flags + beyond_the_data(
            descent.atmosphere,
            descent.wind,
            altitude.min(),
            altitude.max(),
            descent.origin_elevation,
        )
        mach = np.max(self.run["airspeed"] / descent.atmosphere.at(altitude).speed_of_sound)
        if mach > _INCOMPRESSIBLE:
            notes.append(f"The descent reaches Mach {mach:.2f}, which its drag areas ignore.")
        return notes

    def checked(self) -> Landing:
        """Raise if the input proved faulty in flight, or if there is no landing point."""
        self.check_filling()
        if self.no_answer:
            error = NoAnswerError(self.no_answer)
            error.best = self
            raise error
        return self

    def check_filling(self) -> None:
        """Refuse a fill time that would follow from an airspeed of zero."""
        for canopy in self.descent.canopies:
            for stage, (begin, _) in zip(canopy.all_stages(), canopy.stage_events(), strict=True):
                event = self["events"].get(f"{canopy.name}.{begin}")
                by_speed = canopy.inflation.law == "fill_time" and stage.fill_time_s is None
                if by_speed and event and event["airspeed_m_s"] < _HOVER:
                    raise InputError(
                        f"canopies.{canopy.name}.inflation: the airspeed is zero at {begin}, so "
                        'there is no fill time n D / V. Give fill_time_s, or use "fill_distance".'
                    )

    def __repr__(self) -> str:
        if self.no_answer:
            return f"<Landing: {self.no_answer}>"
        at = self["touchdown"]
        return (
            f"<Landing after {at['time_s']:.1f} s, {at['east_m']:.1f} m east and "
            f"{at['north_m']:.1f} m north, sinking at {at['sink_rate_m_s']:.2f} m/s; "
            f"peak load {self['peak_load_N']:.0f} N. {' '.join(self.warnings)}".rstrip()
            + ">"
        )


def pick(values: Any, sample: int) -> Any:
    """Return one sample's numbers from nested dictionaries of arrays."""
    if isinstance(values, dict):
        return {key: pick(each, sample) for key, each in values.items()}
    if isinstance(values, list):
        return [pick(each, sample) for each in values]
    return float(values[sample])
