"""`Landings` and `Landing`: the runs of a descent, as the figures of a result."""

from __future__ import annotations

import math
import warnings
from collections.abc import Collection, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from phugoid import paths
from phugoid.dispersion import Flag, Mask
from phugoid.engine import Run, Runs
from phugoid.errors import InputError, NoAnswerError, PhugoidWarning
from phugoid.math import FloatArray, Numbers
from phugoid.model import NO_SEED, Model
from phugoid.recovery.bounces import Bounces
from phugoid.recovery.contact import Contact, SpringContact
from phugoid.recovery.rigging_results import air_flags, peak_of, riser_values, touchdown_values
from phugoid.recovery.setup import DescentSetup
from phugoid.recovery.timeline import canopy_flags, event_records, mach_warnings
from phugoid.recovery.trajectory import trajectory_columns
from phugoid.recovery.unknown_wind import UnknownDrift
from phugoid.world.extent import beyond_the_data
from phugoid.world.geodesy import bearing
from phugoid.world.ground import TERRAIN_TABLE
from phugoid.world.wind import NOT_FLOWN

if TYPE_CHECKING:
    import pandas

# An airspeed below this is hover, whatever rounding in the wind leaves of it.
_HOVER = 1e-9
_OFF_THE_GRID = Flag(
    "terrain.left", "the flight passed outside the terrain's grid, where its edge is extended"
)


class Landings(paths.PathAccess):
    """How each of many flights ended. ``landings["touchdown.east_m"]`` is an array.

    The keys are those of a recovery result. A value that a flight lacks is NaN.

    Attributes
    ----------
    landed
        Whether a flight has a landing point.
    failed
        Whether it has none because the integration failed, it started under the ground, or it
        came down outside the terrain's grid; or for ``lacks_wind``. The others reached the time
        limit.
    lacks_wind
        Whether it made over a tenth of its drift beyond the wind's levels. It then has no place of
        touchdown, but keeps its speeds and loads.
    descent, runs
        What was flown, and the engine's `Runs`.
    """

    _entry_kind = "result"

    def __init__(
        self,
        descent: DescentSetup,
        model: Model,
        samples: Mapping[str, Numbers],
        runs: Runs,
        tolerance: float,
        unknown_drift: UnknownDrift | None = None,
    ) -> None:
        self.descent = descent
        self.runs = runs
        self._model = model
        self._samples = samples
        self._tolerance = tolerance
        self._buried: Mask = runs.final["start[2]"] < 0
        self._off_grid = np.zeros(len(runs), bool)
        if descent.terrain:
            east, north, _ = runs.final["position"].T
            self._off_grid = runs.stopped & ~descent.terrain.covers(east, north)
        self._unknown_drift = unknown_drift
        self.lacks_wind: Mask = np.zeros(len(runs), bool)
        if unknown_drift:
            self.lacks_wind = unknown_drift.is_too_much
        broken = runs.failed | self._buried | self._off_grid
        self._came_down: Mask = runs.stopped & ~broken
        self.failed: Mask = broken | self.lacks_wind
        self.landed: Mask = runs.stopped & ~self.failed

    def __len__(self) -> int:
        return len(self.runs)

    def _entry_names(self) -> Collection[str]:
        return self.values

    def _entry(self, name: str) -> Any:
        return self.values[name]

    @cached_property
    def values(self) -> dict[str, Any]:
        """Every result, as nested dictionaries of arrays."""
        events = event_records(self.descent.canopies, self.runs)
        touchdown = self._touchdown()
        height_lost = {}
        peaks = {}
        for canopy in self.descent.canopies:
            at_trigger = events[f"{canopy.name}.trigger"]["altitude_msl_m"]
            height_lost[canopy.name] = at_trigger - events[f"{canopy.name}.full"]["altitude_msl_m"]
            for name, output in canopy._peak_outputs().items():
                peaks[name] = peak_of(self.runs, output)
        of_risers = riser_values(self.descent.canopies, self.runs)
        loads = [*peaks.values(), *of_risers.get("snatch", {}).values()]
        forces = [np.zeros(len(self)), *(load["force_N"] for load in loads)]
        values = {
            "touchdown": touchdown,
            "events": events,
            "height_lost_m": height_lost,
            "peak_riser_load": peaks,
            "peak_load_N": np.max(forces, axis=0),
            "peak_load_factor_g0": self.runs.maximum("load_factor").value,
            **of_risers,
        }
        if self.descent.contact:
            values["contact"] = self._contact(self.descent.contact)
        return values

    def _input(self, path: str) -> FloatArray:
        nominal = self._model.quantities[path].value
        return np.broadcast_to(np.asarray(self._samples.get(path, nominal), float), len(self))

    def _lacks_seed(self) -> Mask:
        """Say which flights were in smooth air, although the air has turbulence."""
        if "turbulence.seed" not in self._model.quantities or "turbulence.values" in self._samples:
            return np.zeros(len(self), bool)
        return np.asarray(self._input("turbulence.seed") == NO_SEED)

    def _landing_mass(self) -> FloatArray:
        """Return the mass that meets the ground: a canopy on a riser does not, at that moment."""
        if "vehicle_mass" in self.runs.final:
            return np.asarray(self.runs.final["vehicle_mass"])
        return self._input("mass_kg")

    def _if_landed(self, values: FloatArray) -> FloatArray:
        return np.where(self._came_down, values, np.nan)

    def _touchdown(self) -> dict[str, Any]:
        final = self.runs.final
        east, north = np.where(self.landed, final["position"].T[:2], np.nan)
        altitude = self._if_landed(final["position[2]"])
        velocity = self._if_landed(final["velocity"].T)
        sink_rate = -velocity[2]
        horizontal_speed = np.sqrt(velocity[0] ** 2 + velocity[1] ** 2)
        speed_squared = sink_rate**2 + horizontal_speed**2
        half_mass = self._landing_mass() / 2
        values: dict[str, Any] = {
            "time_s": self._if_landed(self.runs.end_time),
            "east_m": east,
            "north_m": north,
            "altitude_msl_m": altitude - final["height"],
            "drift_m": np.hypot(east - final["start[0]"], north - final["start[1]"]),
            "velocity_enu_m_s": list(velocity),
            "sink_rate_m_s": sink_rate,
            "horizontal_speed_m_s": horizontal_speed,
            "ground_speed_3d_m_s": np.sqrt(speed_squared),
            "impact_angle_deg": np.degrees(np.arctan2(sink_rate, horizontal_speed)),
            "energy_vertical_J": half_mass * sink_rate**2,
            "energy_total_J": half_mass * speed_squared,
            "open_area_fraction": {
                canopy.name: self._if_landed(final[f"{canopy.name}.open_fraction"])
                for canopy in self.descent.canopies
            },
        }
        for key, column in touchdown_values(self.descent, self.runs).items():
            values[key] = np.where(self.landed, column, np.nan)
        return values | self.descent.place(east, north)

    def _closing_speed(self) -> FloatArray:
        """Return the speed into a rising slope, or the sink rate if that is greater."""
        final = self.runs.final
        eastward, northward, upward = final["velocity"].T
        if self.descent.terrain:
            east, north, _ = final["position"].T
            rise_east, rise_north = self.descent.terrain._slope(east, north)
        else:
            rise_east, rise_north = final["slope"].T
        closing = eastward * rise_east + northward * rise_north - upward
        normal = closing / np.sqrt(1 + rise_east**2 + rise_north**2)
        # No credit is taken for falling ground, which may be level where the vehicle touches it.
        return self._if_landed(np.maximum(normal, -upward))

    def _contact_inputs(self) -> dict[str, FloatArray]:
        contact = self.descent.contact
        assert contact is not None
        return {key: self._input(f"contact.{key}") for key, x in contact if isinstance(x, float)}

    def _impact(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return the mass, the gravity and the speed with which the ground is met."""
        speed = np.fmax(self._closing_speed(), 0.0)
        return self._landing_mass(), self._input("gravity_m_s2"), speed

    def _contact(self, contact: Contact) -> dict[str, FloatArray]:
        each = contact.model_copy(update=self._contact_inputs())
        response = each.response(*self._impact(), self._tolerance)
        return {key: self._if_landed(values) for key, values in response.items()}

    def _bounces(self, spring: SpringContact, sample: int) -> Bounces:
        own = spring.model_copy(update=one_sample(self._contact_inputs(), sample))
        mass, gravity, speed = one_sample(list(self._impact()), sample)
        return Bounces(own, mass, gravity, speed, self._tolerance)

    def _canopy_flags(self) -> dict[Flag, Mask]:
        return canopy_flags(self.descent.canopies, self.values["events"], self.landed)

    def _surroundings_flags(self) -> dict[Flag, Mask]:
        flags = air_flags(self.descent, self.runs)
        if self.descent.terrain:
            flags[_OFF_THE_GRID] = np.asarray(self.runs.outside_table(TERRAIN_TABLE).any(axis=1))
        return {flag: self.landed & mask for flag, mask in flags.items()}

    def flags(self) -> dict[str, Mask]:
        """Find the landed flights that a reader must be told of.

        Returns
        -------
        dict
            By what happened, in words, whether it did in each flight.
        """
        flags = self._canopy_flags() | self._surroundings_flags()
        return {flag.text: mask for flag, mask in flags.items()}

    def explain(self, sample: int) -> str:
        """Say why a flight has no landing point.

        Parameters
        ----------
        sample
            Its position, from 0.

        Returns
        -------
        str
            The reason, and the remedy.
        """
        east, north, _ = self.runs.final["position"][sample]
        if self._buried[sample]:
            return "The start is under the ground. Raise it, or give it as height_agl_m."
        if self._unknown_drift and self.lacks_wind[sample]:
            return self._unknown_drift.explain(self.descent, sample)
        if self._off_grid[sample]:
            return (
                f"The vehicle comes down outside the terrain's grid, near {east:.0f} m east and "
                f"{north:.0f} m north. Give a grid that reaches there."
            )
        if self.runs.failed[sample]:
            return f"{self.runs.reason(sample)} Check the sizes and units of masses and drag areas."
        if "wind.up_m_s" in self._model.quantities and self.runs.final["velocity[2]"][sample] >= 0:
            rising = self._input("wind.up_m_s")[sample]
            if rising > 0:
                return (
                    f"The air rises at {rising:.3g} m/s, faster than the vehicle sinks through it, "
                    "so there is no landing point. Lower wind.up_m_s, or give an updraught that "
                    "ends as one of the gusts."
                )
        is_lifted = any(gust.hold and gust.velocity_enu_m_s[2] > 0 for gust in self.descent.gusts)
        if is_lifted and self.runs.final["velocity[2]"][sample] >= 0:
            return (
                "A gust that is held rises faster than the vehicle sinks through it, so there is "
                "no landing point. Lower it, or let it die away with hold = false."
            )
        return (
            f"The vehicle has not landed by the time limit of {self.descent.time_limit_s:g} s: it "
            f"is still {self.runs.final['height'][sample]:.0f} m above the ground. There is no "
            "landing point. Raise the recovery's time_limit_s, or check the mass and the drag "
            "areas."
        )

    def warned(self) -> Landings:
        """Warn if flights have no landing point, or lack the turbulence that was asked for.

        Returns
        -------
        Landings
            These same landings.
        """
        is_asked_for = self.descent.turbulence and "turbulence.seed" not in self._samples
        if is_asked_for and self._lacks_seed().any():
            warnings.warn(
                'These flights have no turbulence. Add "turbulence.seed" to the samples.',
                PhugoidWarning,
                stacklevel=3,
            )
        lost = np.flatnonzero(~self.landed)
        if lost.size:
            warnings.warn(
                f"{lost.size} of {len(self)} flights have no landing point, and hold NaN. "
                f"Flight {lost[0]}: {self.explain(lost[0])}",
                PhugoidWarning,
                stacklevel=3,
            )
        return self

    def one(self, sample: int) -> Landing:
        """Take one of the flights.

        Parameters
        ----------
        sample
            Its position, from 0.

        Returns
        -------
        Landing
            Its figures, and its history.
        """
        return Landing(self, sample)

    def to_frame(self) -> pandas.DataFrame:
        """Return a table with a row for each flight.

        Returns
        -------
        pandas.DataFrame
            ``landed``, each swept number as ``input.PATH``, and every result by its dotted path.
        """
        import pandas

        columns: dict[str, Any] = {"landed": self.landed}
        for path, values in self._samples.items():
            column = np.asarray(values)
            if column.ndim == 1:
                columns[f"input.{path}"] = column
        return pandas.DataFrame(columns | dict(paths.leaves(self.values))).rename_axis("sample")

    def __repr__(self) -> str:
        return f"<Landings: {self.landed.sum()} of {len(self)} flights landed>"


class Landing(paths.PathDict):
    """One flight's figures, under the keys of a recovery result: ``landing["touchdown.east_m"]``.

    Attributes
    ----------
    no_answer
        If there is no landing point, the reason. ``landing["touchdown"]`` is then None.
    descent
        What was flown.
    """

    def __init__(self, landings: Landings, sample: int) -> None:
        super().__init__(one_sample(landings.values, sample))
        self.descent = landings.descent
        self.no_answer = None if landings.landed[sample] else landings.explain(sample)
        self._landings = landings
        self._runs = landings.runs
        self._sample = sample
        self._flags = [text for text, mask in landings.flags().items() if mask[sample]]
        happened = [item for item in self["events"].items() if math.isfinite(item[1]["time_s"])]
        self["events"] = dict(sorted(happened, key=lambda item: item[1]["time_s"]))
        if self.no_answer:
            self["touchdown"] = None
            if self.descent.contact:
                self["contact"] = None
        else:
            touchdown = self["touchdown"]
            start_east, start_north, _ = self._runs.final["start"][sample]
            drift = touchdown["east_m"] - start_east, touchdown["north_m"] - start_north
            touchdown["drift_bearing_deg"] = float(bearing(*drift))

    @cached_property
    def run(self) -> Run:
        """The flight's history, with ``position``, ``velocity``, ``height``, ``NAME.load``, ..."""
        return self._runs.replay(self._sample)

    @cached_property
    def bounces(self) -> Bounces:
        """The `Bounces` from touchdown to rest, if the ``contact`` is a spring."""
        spring = self.descent.contact
        if not isinstance(spring, SpringContact):
            raise InputError("contact: only a spring bounces. Give the descent a SpringContact.")
        self.checked()
        return self._landings._bounces(spring, self._sample)

    def trajectory(self) -> dict[str, Any]:
        """Return the history as a scenario's ``trajectory.csv`` holds it.

        Returns
        -------
        dict
            Columns by heading, with a row for each step and for evenly spaced times.
        """
        return trajectory_columns(self.descent, self.run)

    @cached_property
    def warnings(self) -> list[str]:
        """Sentences that a reader must see."""
        notes = self._warnings_after([])
        if self._landings._lacks_seed()[self._sample]:
            notes.append(NOT_FLOWN)
        return notes

    def _warnings_after(self, earlier_altitudes: Collection[float]) -> list[str]:
        """Return the warnings, with those on the weather's data covering an earlier flight too."""
        descent = self.descent
        altitude = self.run["position[2]"]
        reached = [altitude.min(), altitude.max(), *earlier_altitudes]
        notes = [f"{text[0].upper()}{text[1:]}." for text in self._flags]
        ground = descent.origin_elevation
        height = self.run["height"]
        # An aircraft flies over level ground.
        heights = [height.min(), height.max(), *(each - ground for each in earlier_altitudes)]
        span = (min(heights), max(heights))
        notes += beyond_the_data(
            descent.atmosphere, descent.wind, min(reached), max(reached), ground, span
        )
        mach = self.run["airspeed"] / descent.atmosphere.at(altitude).speed_of_sound
        return notes + mach_warnings(descent, self.run, mach)

    def checked(self) -> Landing:
        """Raise if the input proved faulty in flight, or if there is no landing point.

        Returns
        -------
        Landing
            This same landing.
        """
        self.check_filling()
        if self.no_answer:
            raise NoAnswerError(self.no_answer, best=self)
        return self

    def check_filling(self) -> None:
        """Refuse a fill time that would follow from an airspeed of zero."""
        for canopy in self.descent.canopies:
            for stage, (begin, _) in zip(canopy.all_stages(), canopy.stage_events(), strict=True):
                event = self["events"].get(f"{canopy.name}.{begin}")
                by_speed = canopy.inflation.law == "fill_time" and stage.fill_time_s is None
                by_speed &= canopy.riser is None  # a pack that pulls its riser taut is moving
                if by_speed and event and event["airspeed_m_s"] < _HOVER:
                    raise InputError(
                        f"canopies.{canopy.name}.inflation: the airspeed is zero at {begin}, so "
                        'there is no fill time n D / V. Give fill_time_s, or use "fill_distance".'
                    )

    def __repr__(self) -> str:
        if self.no_answer:
            return f"<Landing: {self.no_answer}>"
        at = self["touchdown"]
        figures = (
            f"after {at['time_s']:.1f} s, {at['east_m']:.1f} m east and {at['north_m']:.1f} m "
            f"north, sinking at {at['sink_rate_m_s']:.2f} m/s; peak load "
            f"{self['peak_load_N']:.0f} N."
        )
        return f"<Landing {' '.join([figures, *self.warnings])}>"


def one_sample(values: Any, sample: int) -> Any:
    """Return one sample's numbers from nested dictionaries and lists of arrays."""
    if isinstance(values, dict):
        return {key: one_sample(each, sample) for key, each in values.items()}
    if isinstance(values, list):
        return [one_sample(each, sample) for each in values]
    return float(values[sample])
