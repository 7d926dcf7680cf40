"""`Flights`: a descent's model, ready to be flown once or many times."""

from collections.abc import Iterable

import numpy as np

from phugoid.display import described
from phugoid.engine import sweep
from phugoid.math import ByName, Numbers, by_name
from phugoid.recovery.equations import descent_model
from phugoid.recovery.landings import Landing, Landings
from phugoid.recovery.setup import DescentSetup

TIGHT = 1e-10
"""The tolerance of a single flight: landings are right to a fraction of a millimetre."""
LOOSE = 4e-5
"""The tolerance of a dispersion: landings are right to 0.1 m. Loads and energies are right to 0.1 %
in 99 flights of 100, and to 0.5 % in the rest."""

# A distance or speed below this is judged by its absolute error.
_SMALL = 100.0
# In a boundary layer the last metre decides the impact speed, and error estimates there are too
# hopeful.
_SMALL_IN_SHEAR = 5.0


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
        Relative, of the integration: from `TIGHT` to `LOOSE`.

    Attributes
    ----------
    model
        The descent's `Model`.
    """

    def __init__(
        self, descent: DescentSetup, *, varied: Iterable[str] = (), tolerance: float = TIGHT
    ) -> None:
        self.descent = descent
        self.tolerance = tolerance
        self._varied = tuple(varied)
        self.model = descent_model(descent, self._varied)
        loads = [f"{name}.load" for canopy in descent.canopies for name in canopy.load_names()]
        self._extremes = ["load_factor", *loads]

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
        return Flights(descent, varied=self._varied, tolerance=self.tolerance)

    def __call__(self, samples: ByName[Numbers], *, workers: int | None = 1) -> Landings:
        wind = self.descent.wind
        named = by_name(samples)
        small = _SMALL_IN_SHEAR if wind.has_boundary_layer else _SMALL
        runs = sweep(
            self.model,
            wind.swept(named),
            until=self.descent.time_limit_s,
            workers=workers,
            warn=False,
            rtol=self.tolerance,
            atol=self.tolerance * small,
            extremes=self._extremes,
        )
        return Landings(self.descent, self.model, named, runs, self.tolerance)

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
