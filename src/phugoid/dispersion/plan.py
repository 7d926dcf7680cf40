"""`Plan`: how to draw, fly and sum up any one block. It is all that a worker needs."""

import copy
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from phugoid.dispersion import statistics
from phugoid.dispersion.outcomes import Flyer, Outcomes, Samples
from phugoid.dispersion.probability import Requirement
from phugoid.dispersion.sampling import BLOCK, REPLICATES, Draws
from phugoid.dispersion.tally import ENDED, FAILED, STATUS_NAMES, UNFINISHED, Tally
from phugoid.errors import InputError, unknown_name
from phugoid.math import FloatArray

KEPT_BLOCKS = 25
"""Every result of these first blocks, 102 400 samples, stays in memory."""

POINT_BLOCKS = 512
"""The landing points of these first blocks, two million, stay in memory."""


@dataclass(frozen=True)
class Case:
    """The normal flight or a failure case. ``held`` names inputs that it sets, and so fixes."""

    name: str
    probability: float
    flyer: Flyer
    held: Collection[str] = ()

    def takes(self, name: str) -> bool:
        return name in self.flyer.inputs and name not in self.held

    def beside(self, normal: "Case") -> "Case":
        """Hold every input whose value is not the normal one: a draw would undo the failure."""
        theirs = normal.flyer.inputs
        moved = (
            name
            for name, own in self.flyer.inputs.items()
            if abs(own.nominal - theirs.get(name, own).nominal) > 0
        )
        return replace(self, held={*self.held, *moved})

    def nominal(self, count: int) -> dict[str, FloatArray]:
        """Return a block that changes nothing: a sweep needs one array to count its samples by."""
        name = next((k for k, x in self.flyer.inputs.items() if np.isfinite(x.nominal)), None)
        if name is None:
            raise InputError("There is nothing to disperse. Declare a parameter or a state.")
        return {name: np.full(count, self.flyer.inputs[name].nominal)}


class Flown(NamedTuple):
    """A block's results, a row each; NaN for samples that failed or did not end."""

    values: FloatArray
    statuses: NDArray[np.int8]
    cases: NDArray[np.intp]
    flags: dict[str, int]
    first_failure: str


class Plan:
    """Flies each case once at its nominal inputs, to learn the names and centres of the results.

    Parameters
    ----------
    cases
        The normal flight, then the failure cases in the order of the draws' probabilities.
    landing
        The two results that are the landing point's east and north.
    angles
        The results that are directions in degrees; by default all whose names end in ``_deg``.
    """

    def __init__(
        self,
        draws: Draws,
        cases: Sequence[Case],
        *,
        limits: Mapping[str, Requirement] | None = None,
        landing: Sequence[str] | None = None,
        angles: Collection[str] | None = None,
    ) -> None:
        self.draws, self.limits = draws, dict(limits or {})
        self.cases = tuple(case.beside(cases[0]) for case in cases)
        self.landing, self.only = tuple(landing or ()), -1
        if len({case.name for case in cases}) < len(cases):
            raise InputError("Each failure case needs a name of its own, other than 'normal'.")
        flown = [case.flyer.fly(case.nominal(1)) for case in cases]
        self.nominals = list(map(_nominal_results, flown))
        self._expected = [set(), *({k for k in x.mishaps if x.flags[k][0]} for x in flown[1:])]
        names = dict.fromkeys(name for nominal in self.nominals for name in nominal)
        self.rows = {name: row for row, name in enumerate(names)}
        if landing is not None and len(self.landing) != 2:
            raise InputError("landing must name two results: east and north.")
        for name in (*self.landing, *(x for rule in self.limits.values() for x in rule.results)):
            self.row(name)
        if angles is None:
            angles = [name for name in self.rows if name.partition("[")[0].endswith("_deg")]
        self._angles = list(map(self.row, angles))
        self._centre_on(0)

    def _centre_on(self, case: int) -> None:
        self.nominal = self.nominals[case]
        self.centres = np.nan_to_num([self.nominal.get(name, 0.0) for name in self.rows])

    def row(self, name: str) -> int:
        if name not in self.rows:
            raise unknown_name("scalar result", name, self.rows)
        return self.rows[name]

    def alone(self, case: int, samples: int) -> "Plan":
        """Return the plan in which every sample is of one case."""
        twin = copy.copy(self)
        twin.only, twin.draws = case, copy.copy(self.draws)
        twin.draws.samples = min(samples, self.draws.samples)
        twin._centre_on(case)
        return twin

    def draw(self, block: int) -> tuple[dict[str, FloatArray], NDArray[np.intp]]:
        drawn, cases = self.draws.block(block)
        return drawn, cases if self.only < 0 else np.full_like(cases, self.only)

    def inputs_for(self, number: int, drawn: Samples, chosen: NDArray[np.intp]) -> Samples:
        """Return what one case takes of the chosen samples."""
        case = self.cases[number]
        tables = self.draws.tables.keys() - case.held
        return case.nominal(len(chosen)) | {
            name: values if len(chosen) == len(values) else values[chosen]
            for name, values in drawn.items()
            if case.takes(name) or name in tables
        }

    def sample(self, index: int) -> tuple[Case, Samples, dict[str, Any]]:
        """Return one sample's case, the block of one that flies it, and what was drawn for it."""
        if not 0 <= index < self.draws.samples:
            raise InputError(f"Samples count from 0 to {self.draws.samples - 1}, not to {index}.")
        number, place = divmod(index, BLOCK)
        drawn, cases = self.draw(number)
        case = self.cases[cases[place]]
        block = self.inputs_for(cases[place], drawn, np.array([place]))
        used = {x: block[x][0] for x in drawn if x in block and x not in case.held}
        return case, block, {name: x if x.ndim else float(x) for name, x in used.items()}

    def fly(self, block: int) -> Flown:
        drawn, cases = self.draw(block)
        values = np.full((len(self.rows), len(cases)), np.nan)
        statuses, flags = np.empty(len(cases), np.int8), Counter[str]()
        failures = []
        for number in np.flatnonzero(np.bincount(cases)).tolist():
            chosen = np.flatnonzero(cases == number)
            outcomes = self.cases[number].flyer.fly(self.inputs_for(number, drawn, chosen))
            places = chosen if len(chosen) < len(cases) else slice(None)
            for name, column in outcomes.values.items():
                values[self.row(name)][places] = column
            statuses[places] = status = np.select(
                [outcomes.ended, outcomes.failed], [ENDED, FAILED], UNFINISHED
            )
            for text, mask in outcomes.flags.items():
                if text not in self._expected[number]:
                    flags[text] += int(np.count_nonzero(mask & (status == ENDED)))
            if (failed := np.flatnonzero(status == FAILED)).size:
                failures.append((block * BLOCK + chosen[failed[0]], outcomes.explain(failed[0])))
        values[:, np.flatnonzero(statuses != ENDED)] = np.nan
        values[np.isinf(values)] = np.nan
        reason = "Sample {}: {}".format(*min(failures)) if failures else ""
        return Flown(values, statuses, cases, dict(flags), reason)

    def unwrapped(self, row: int, values: FloatArray) -> FloatArray:
        """Bring an angle within half a turn of nominal, so that 359° and 1° average to north."""
        if row not in self._angles:
            return values
        return np.asarray(values - 360.0 * np.round((values - self.centres[row]) / 360.0))

    def tally(self, block: int, marks: FloatArray | None = None) -> Tally:
        """Fly a block and sum it up. With ``marks``, it is counted there instead of kept."""
        values, statuses, cases, flags, first_failure = self.fly(block)
        ended, kinds = statuses == ENDED, len(STATUS_NAMES)
        counts = np.bincount(cases * kinds + statuses, minlength=len(self.cases) * kinds)
        named = dict(zip(self.rows, values, strict=True))
        breaks = [
            np.bincount(np.flatnonzero(~(ended & x.met(named))) % REPLICATES, minlength=REPLICATES)
            for x in self.limits.values()
        ]
        points: tuple[FloatArray, ...] = ()
        if self.landing and block < POINT_BLOCKS:
            landings = values[[self.rows[name] for name in self.landing]]
            points = (landings[:, ~np.isnan(landings).any(axis=0)],)
        work = values.copy() if marks is None else values
        for row in self._angles:
            work[row] = self.unwrapped(row, work[row])
        ranks = np.zeros((1, 1, 1), np.int64)
        if marks is not None:
            work.sort(axis=1)
            ranks = np.array(list(map(statistics.counts_at, work, marks)))
        least, greatest = np.fmin.reduce(work, axis=1), np.fmax.reduce(work, axis=1)
        work -= self.centres[:, None]
        return Tally(
            counts.reshape(-1, kinds),
            np.array(breaks, np.int64).reshape(-1, REPLICATES),
            statistics.moments_of(work),
            least,
            greatest,
            ranks,
            flags,
            first_failure,
            (values,) * (marks is None),
            (statuses,) * (marks is None),
            points,
        )


def _nominal_results(outcomes: Outcomes) -> dict[str, float]:
    ended = outcomes.ended[0]
    values = {name: float(np.ravel(column)[0]) for name, column in outcomes.values.items()}
    return {name: x if ended and np.isfinite(x) else np.nan for name, x in values.items()}
