"""A flight as the subject of a dispersion: on its own, or with the descent that follows it."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from phugoid import paths
from phugoid.dispersion import (
    DispersionSettings,
    Flag,
    Input,
    Outcomes,
    Requirement,
    Samples,
    completing,
)
from phugoid.engine import Run
from phugoid.operation.ends import FlightEnds
from phugoid.operation.flying_on import PREFIX
from phugoid.operation.handover import descent_samples, flights_after, own_inputs
from phugoid.operation.simulation import FlightSimulation
from phugoid.operation.spreads import shortfalls
from phugoid.recovery import DescentSubject, sample_tolerance, uncertain_inputs

# An aircraft's small angles and rates need a tolerance this much tighter than a descent's.
_TIGHTER = 1e-2
_HIT_THE_GROUND = Flag("aircraft.ground", "the aircraft hit the ground")
_TOO_LATE = Flag("aircraft.ground", "the aircraft hit the ground before the hand-over")


class FlightSubject:
    """Flies blocks of samples without a recovery. If the nominal flight lands, each must."""

    def __init__(
        self, simulation: FlightSimulation, settings: DispersionSettings, nominal: Mapping[str, Any]
    ) -> None:
        self._simulation = simulation
        self._nominal = nominal
        self.inputs = simulation.inputs
        simulation({})  # settles the method, at the flight's own tolerance
        _loosen(simulation, settings, self.inputs)

    def fly(self, samples: Samples) -> Outcomes:
        ends = self._simulation(samples)
        flags = ends.flags()
        unfinished = None
        if self._nominal["ended_by"] == "ground":
            unfinished = ~(ends.on_the_ground | ends.failed)
        else:
            flags[_HIT_THE_GROUND] = ends.on_the_ground
        values = dict(paths.leaves(ends.values)) | shortfalls(ends.values, self._nominal)
        return Outcomes(values, ends.failed, unfinished, flags, ends.explain)

    def replay(self, samples: Samples) -> Run:
        return self._simulation(samples).runs.replay(0)


class HandoverSubject:
    """Flies blocks of samples, each as an aircraft until a canopy pulls, and on to the ground."""

    def __init__(
        self,
        simulation: FlightSimulation,
        settings: DispersionSettings,
        limits: Mapping[str, Requirement],
    ) -> None:
        self._simulation = simulation
        flight = simulation.flight
        of_the_descent = (PREFIX, "wind.")
        varied = [x.removeprefix(PREFIX) for x in settings.inputs if x.startswith(of_the_descent)]
        # This also settles the method, at the flight's own tolerance.
        flights = flights_after(flight, simulation({}), varied)
        self.inputs = simulation.inputs | own_inputs(flight, uncertain_inputs(flights))
        flights.tolerance = sample_tolerance(settings, self.inputs)
        # A second descent costs little beside the aircraft, which is then flown only once.
        self._descent = DescentSubject(flights, limits, both_laws=True)
        _loosen(simulation, settings, self.inputs)

    def _handed_over(self, samples: Samples) -> tuple[FlightEnds, Samples]:
        ends = self._simulation(samples)
        return ends, descent_samples(self._simulation.flight, ends, samples)

    def fly(self, samples: Samples) -> Outcomes:
        ends, starts = self._handed_over(samples)
        return completing(partial(self._descent.fly, starts), partial(self._joined, ends))

    def _joined(self, ends: FlightEnds, landed: Outcomes) -> Outcomes:
        values = dict(paths.leaves(ends.values))
        values |= {PREFIX + path: column for path, column in landed.values.items()}
        flags = {**ends.flags(), _TOO_LATE: ends.on_the_ground & ~ends.handed_over, **landed.flags}

        def explain(sample: int) -> str:
            is_aloft = ends.failed[sample] or ends.still_flying[sample]
            return ends.explain(sample) if is_aloft else landed.explain(sample)

        failed = ends.failed | landed.failed
        return replace(landed, values=values, failed=failed, flags=flags, explain=explain)

    def replay(self, samples: Samples) -> tuple[Run, Run]:
        ends, starts = self._handed_over(samples)
        return ends.runs.replay(0), self._descent.replay(starts)


def _loosen(
    simulation: FlightSimulation, settings: DispersionSettings, inputs: Mapping[str, Input]
) -> None:
    loose = _TIGHTER * sample_tolerance(settings, inputs)
    simulation.tolerance = max(loose, simulation.flight.tolerance)
