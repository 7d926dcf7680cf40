"""`Flights`: a descent's model, ready to be flown once or many times."""

import copy
from collections.abc import Iterable, Mapping
from functools import cached_property

import numpy as np

from phugoid.dispersion import Mask
from phugoid.display import described
from phugoid.engine import COMPILER_LOCK, Runs, sweep
from phugoid.math import ByName, Numbers, by_name
from phugoid.model import Model
from phugoid.recovery.delicate import is_delicate, is_unsettled, may_be_remote, stays_on_flat_earth
from phugoid.recovery.equations import descent_model
from phugoid.recovery.landings import Landing, Landings
from phugoid.recovery.setup import DescentSetup
from phugoid.recovery.unknown_wind import declare_unknown_drift, unknown_drift
from phugoid.world.wind import ERROR_TABLE, MEMBER_INPUT

TIGHT = 1e-10
"""The tolerance of a single flight: landings are right to a fraction of a millimetre."""
LOOSE = 4e-5
"""The tolerance of a dispersion: landings are right to 0.1 m, and loads and energies to 0.5 %.
Flights for which it would not do, such as climbs through the vertical, are flown again tighter."""

# The tolerance at which those are flown again. The few that it changes much are then flown TIGHT.
_CAREFUL = 1e-8
# A distance or speed below this is judged by its absolute error.
_SMALL = 100.0
# The path through the air times an opening, and no drag damps its errors.
_SHORT_PATH = 20.0
# In a boundary layer the last metre decides the impact speed, and error estimates there are too
# hopeful.
_SMALL_IN_SHEAR = 5.0
# Errors of the velocity add up over the turns of a gliding canopy.
_SLOW_IN_A_GLIDE = 20.0


def _some(samples: Mapping[str, Numbers], which: Mask) -> dict[str, Numbers]:
    return {path: np.array(values, ndmin=1)[which] for path, values in samples.items()}


def _never_settles(descent: DescentSetup) -> bool:
    """Say whether the stiff method has nothing to gain. It would also damp a swing that is real."""
    return any(canopy.swing for canopy in descent.canopies) or descent.steering is not None


class Flights:
    """A descent's model, built once to fly many blocks of samples, from any thread.

    Calling it with arrays by dotted path returns their `Landings`, as `Descent.sweep` does, but on
    one thread and without a warning.

    Parameters
    ----------
    descent
        A `Descent`.
    varied
        The paths that samples will set; see `Descent.model`.
    tolerance
        Relative, of the integration: `LOOSE`, or from 1e-8 to `TIGHT`. Those between count as 1e-8.

    Attributes
    ----------
    model
        The descent's `Model`; over a flat Earth if that may serve. Remote flights are flown again.
    """

    def __init__(
        self, descent: DescentSetup, *, varied: Iterable[str] = (), tolerance: float = TIGHT
    ) -> None:
        self.descent = descent
        self.tolerance = tolerance
        self._varied = tuple(varied)
        # Those that `like` has made are kept, since a model is slow to build.
        self._relatives: list[Flights] = []
        # Near the origin a flat Earth gives the same flight, and faster.
        self._is_flat_first = stays_on_flat_earth(descent)
        self.model = descent_model(descent, self._varied, is_flat=self._is_flat_first)
        loads = [name for canopy in descent.canopies for name in canopy._peak_outputs().values()]
        snatches = [f"{canopy.name}.snatch" for canopy in descent.canopies if canopy.riser]
        self._extremes = ["load_factor", *loads, *snatches]

    @cached_property
    def _round_model(self) -> Model:
        with COMPILER_LOCK:  # the first thread that needs it builds it
            model = descent_model(self.descent, self._varied)
            model.equations()
        return model

    @cached_property
    def _drift_model(self) -> Model:
        with COMPILER_LOCK:
            model = descent_model(self.descent, self._varied)
            declare_unknown_drift(model, self.descent)
            model.equations()
        return model

    def like(self, descent: DescentSetup) -> "Flights":
        """Make another descent ready in the same way.

        Parameters
        ----------
        descent
            A `Descent`.

        Returns
        -------
        Flights
            With the same ``varied`` and ``tolerance``.
        """
        known = next((x for x in self._relatives if x.descent == descent), None)
        if known is None:
            known = Flights(descent, varied=self._varied)
            self._relatives.append(known)
        flights = copy.copy(known)
        flights.tolerance = self.tolerance
        return flights

    def __call__(self, samples: ByName[Numbers], *, workers: int | None = 1) -> Landings:
        named = by_name(samples)
        swept = self.descent.wind.swept(named)

        # Just below LOOSE a method of higher order takes over, whose long steps miss peaks of load.
        tolerance = self.tolerance if self.tolerance >= LOOSE else min(self.tolerance, _CAREFUL)

        def fly(model: Model, which: Mask, tolerance: float = tolerance) -> Runs:
            return self._sweep(model, _some(swept, which), tolerance, workers)

        def fly_without_error(which: Mask) -> Runs:
            exact = {k: x for k, x in named.items() if k not in (ERROR_TABLE, MEMBER_INPUT)}
            some = _some(self.descent.wind.swept(exact or named), which)
            return self._sweep(self._drift_model, some, tolerance, workers)

        runs = self._sweep(self.model, swept, tolerance, workers)
        if self._is_flat_first and (remote := may_be_remote(self.descent, runs)).any():
            runs = runs._with_redone(remote, fly(self._round_model, remote))
        doubtful = is_delicate(self.descent, runs)
        for tighter in (_CAREFUL, TIGHT):
            if tighter < tolerance and doubtful.any():
                before = runs
                model = self._round_model if self._is_flat_first else self.model
                runs = runs._with_redone(doubtful, fly(model, doubtful, tighter))
                doubtful = is_unsettled(before, runs, self._extremes)
        unknown = unknown_drift(self.descent, runs, fly_without_error)
        return Landings(self.descent, self.model, named, runs, self.tolerance, unknown)

    def _sweep(
        self, model: Model, samples: Mapping[str, Numbers], tolerance: float, workers: int | None
    ) -> Runs:
        small = _SMALL_IN_SHEAR if self.descent.wind.has_boundary_layer else _SMALL
        atol = {x.name: tolerance * small for x in model.quantities.values() if x.kind == "state"}
        if "path" in atol:
            atol["path"] = tolerance * min(small, _SHORT_PATH)
        if self.descent.gliding_canopy:
            atol["velocity"] = tolerance * min(small, _SLOW_IN_A_GLIDE)
        return sweep(
            model,
            samples,
            until=self.descent.time_limit_s,
            workers=workers,
            warn=False,
            check_inputs=False,
            method="dopri5" if tolerance >= LOOSE and _never_settles(self.descent) else "auto",
            rtol=tolerance,
            atol=atol,
            extremes=self._extremes,
        )

    def one(self, changes: ByName[float] | None = None) -> Landing:
        """Fly the nominal case, or one with some inputs changed.

        Parameters
        ----------
        changes
            Numbers by dotted path, each in the unit that its key names.

        Returns
        -------
        Landing
            Also if the vehicle does not land: see its ``no_answer``.
        """
        inputs = {"mass_kg": self.descent.mass_kg} | by_name(changes)
        return self({path: np.array([value]) for path, value in inputs.items()}).one(0)

    def __repr__(self) -> str:
        canopies = [canopy.name for canopy in self.descent.canopies]
        return described(self, canopies=canopies, tolerance=self.tolerance)
