"""`Encounter`: a pursuer, a target and a rule, to fly once, many times, or over a map of starts."""

import math
import warnings
from collections.abc import Callable, Mapping
from functools import cached_property

import numpy as np

from phugoid.display import described
from phugoid.engine import Snapshot, simulate, sweep
from phugoid.errors import InputError, PhugoidWarning, SimulationError
from phugoid.guidance.approach import TRACKED, Approach, Approaches, Outcome
from phugoid.guidance.motion import MEETING_SHARE, relative_motion
from phugoid.guidance.points import Pursuer, Target
from phugoid.guidance.regions import Regions
from phugoid.guidance.rules import Rule
from phugoid.math import FloatArray, Value
from phugoid.model import Model, as_numbers

TIGHT = 1e-11
MAP_TOLERANCE = 1e-6
MOST_STARTS = 4_000_000

# A run that is still closing ends after this many first ranges at the pursuer's speed.
_LONGEST = 1e10
# A looser run also ends earlier: at this many tolerances of the first range.
_NEAR = 100.0
# A run's results take ten times the memory of what a map keeps of them.
_STARTS_AT_ONCE = 50_000


class Encounter:
    """Two moving points, and the rule by which one steers for the other.

    Parameters
    ----------
    rule
        One of the six, or any function of a `View`.
    time_limit
        When to conclude that they do not meet. By default, once the range has stopped falling.

    Attributes
    ----------
    model
        The `Model`, with parameters like ``"pursuer.speed"``, ``"target.heading"``.
    """

    def __init__(
        self, rule: Rule, pursuer: Pursuer, target: Target, *, time_limit: float | None = None
    ) -> None:
        if not (callable(rule) and isinstance(pursuer, Pursuer) and isinstance(target, Target)):
            raise InputError(
                "Write Encounter(rule, Pursuer(...), Target(...)); see docs/guidance.md."
            )
        if time_limit is not None and not 0 < time_limit < math.inf:
            raise InputError(f"time_limit must be a positive number, not {time_limit!r}.")
        self.rule, self.pursuer, self.target, self.time_limit = rule, pursuer, target, time_limit
        self.model = relative_motion(rule, pursuer, target)

    @cached_property
    def first(self) -> Snapshot:
        """The range, aspect, speeds and so on at the start."""
        first = simulate(self.model, until=0.0).final
        if not all(np.isfinite(first[name]).all() for name in self.model.equations().states):
            raise InputError("The start is not finite. Check the positions, headings and speeds.")
        if not (first["speed"] > 0 and first["target_speed"] >= 0):
            raise InputError("At the start the pursuer must move, and no speed may be negative.")
        return first

    def fly(self) -> Approach:
        """Follow the approach to its end. Having no meeting is an outcome, not an error."""
        approach = self._flown(self.model, {"start": [0.0]}, TIGHT, 1)[0]
        if approach.outcome == Outcome.FAILED:
            raise SimulationError(approach.reason, best=approach.run)
        return approach

    def sweep(
        self,
        samples: Mapping[str, Value],
        *,
        tolerance: float = TIGHT,
        workers: int | None = None,
        warn: bool = True,
    ) -> Approaches:
        """Fly once for each entry of some arrays, by the name of a parameter of ``model``."""
        flown = self._flown(self.model, samples, tolerance, workers)
        if warn:
            _warn_of_failures(flown.outcome)
        return flown

    def regions(
        self,
        ranges: Value,
        aspects: Value,
        *,
        load_limit: float = math.inf,
        tolerance: float = MAP_TOLERANCE,
        workers: int | None = None,
        progress: Callable[[int], object] | None = None,
    ) -> Regions:
        """Fly from a polar grid of starts around the target.

        A pursuer with a heading of its own keeps its lead angle at each start.
        """
        radii, angles = (
            np.ravel(as_numbers(*x)) for x in (("ranges", ranges), ("aspects", aspects))
        )
        if not (0 < radii.size * angles.size <= MOST_STARTS and radii.min() > 0 and load_limit > 0):
            raise InputError(
                f"A map takes 1 to {MOST_STARTS} starts, and its ranges and limit must be positive."
            )

        def rings(some: FloatArray) -> list[Value]:
            sight = np.tile(self.first["target_heading"] + angles - math.pi, some.size)
            gap = np.repeat(some, angles.size) * [np.cos(sight), np.sin(sight)]
            samples = {"pursuer.position": self.target.start - gap.T}
            if "pursuer.heading" in self.model.quantities:
                samples["pursuer.heading"] = sight + self.first["lead"]
            flown = self._flown(self._relative_model, samples, tolerance, workers, progress)
            grids = (flown.outcome, flown.meeting.time, flown.first_load, flown.peak_load.value)
            return [x.reshape(some.size, -1) for x in grids]

        count = min(math.ceil(radii.size * angles.size / _STARTS_AT_ONCE), radii.size)
        parts = zip(*map(rings, np.array_split(radii, count)), strict=True)
        regions = Regions(radii, angles, load_limit, *map(np.vstack, parts))
        _warn_of_failures(regions.outcome)
        return regions

    @cached_property
    def _relative_model(self) -> Model:
        return relative_motion(self.rule, self.pursuer, self.target, located=False)

    def _flown(
        self,
        model: Model,
        samples: Mapping[str, Value],
        tolerance: float,
        workers: int | None,
        progress: Callable[[int], object] | None = None,
    ) -> Approaches:
        distance, speed = self.first["range"], self.first["speed"]
        # The range and the rate of the line of sight become small, and must stay exact as they do.
        scales = {"range": MEETING_SHARE * distance, "sight_rate": 0.1 * speed / distance}
        scales["target_position"] = distance
        parameters = {"near_share": min(max(_NEAR * tolerance, MEETING_SHARE), 0.01)}
        if self.time_limit:
            parameters["least_wait"] = self.time_limit
        runs = sweep(
            model,
            samples,
            until=self.time_limit or _LONGEST * distance / speed,
            parameters=parameters,
            rtol=tolerance,
            atol={name: tolerance * scales.get(name, 1.0) for name in model.equations().states},
            extremes=TRACKED,
            workers=workers,
            progress=progress,
            warn=False,
        )
        return Approaches(runs, limited=any(x.name == "unsatisfiable" for x in model.events))

    def __repr__(self) -> str:
        # A rule with settings is a function made by another, which has the telling name.
        rule = getattr(self.rule, "__qualname__", repr(self.rule))
        if getattr(self.rule, "__module__", "").startswith("phugoid"):
            rule = rule.partition(".")[0]
        limit = {} if self.time_limit is None else {"time_limit": self.time_limit}
        return described(self, rule=rule, pursuer=self.pursuer, target=self.target, **limit)


def _warn_of_failures(outcome: Value) -> None:
    if failed := np.count_nonzero(outcome == Outcome.FAILED):
        message = (
            f"The steps ran out in {failed} of {outcome.size} approaches, whose outcome is "
            "'failed'. Give a time_limit, or a rule that does not jump back and forth."
        )
        warnings.warn(message, PhugoidWarning, stacklevel=3)
