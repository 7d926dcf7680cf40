"""`Plan`: how to draw, fly and sum up any one block. It is all that a worker needs."""

import copy
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phugoid.dispersion import statistics
from phugoid.dispersion.probability import Requirement
from phugoid.dispersion.sampling import BLOCK, REPLICATES, Draws, whole_number
from phugoid.dispersion.subject import Flag, Input, Outcomes, Samples, Subject
from phugoid.dispersion.tally import ENDED, FAILED, STATUS_NAMES, UNFINISHED, Tally
from phugoid.errors import InputError, unknown_name
from phugoid.math import FloatArray

KEPT_BLOCKS = 25
"""Every result of these first blocks, 102 400 samples, stays in memory."""

POINT_BLOCKS = 512
"""The landing points of these first blocks, two million, stay in memory."""


@dataclass(frozen=True)
class Case:
    """The normal flight or a failure case."""

    name: str
    probability: float
    subject: Subject
    held: Collection[str] = ()  # the inputs that the case sets, and that are so not drawn

    @cached_property
    def inputs(self) -> Mapping[str, Input]:
        return self.subject.inputs

    def takes(self, name: str) -> bool:
        """Say whether the case uses what is drawn for an input."""
        return name in self.inputs and name not in self.held

    def beside(self, normal: "Case") -> "Case":
        """Hold every input whose value is not the normal one: a draw would undo the failure."""
        held = set(self.held)
        for name, own in self.inputs.items():
            if abs(own.nominal - normal.inputs.get(name, own).nominal) > 0:  # NaN is no change
                held.add(name)
        return replace(self, held=held)

    def nominal_block(self, count: int) -> dict[str, FloatArray]:
        """Return a block that changes nothing: a sweep needs one array to count its samples by."""
        for name, each in self.inputs.items():
            if np.isfinite(each.nominal):
                return {name: np.full(count, each.nominal)}
        raise InputError("There is nothing to disperse. Declare a parameter or a state.")


class BlockResults(NamedTuple):
    """What the samples of one block gave."""

    values: FloatArray  # a row for each result; NaN for samples that failed or did not end
    statuses: NDArray[np.int8]
    cases: NDArray[np.intp]
    flags: dict[str, int]  # counts of the samples that ended, by the flag's text
    first_failure: str


class DrawnSample(NamedTuple):
    """One sample, before it is flown."""

    case: Case
    block: Samples  # the block of one that flies it
    drawn: dict[str, float | FloatArray]  # what was drawn for it; an array for a table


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

    Attributes
    ----------
    rows
        The position of each result in a block's values.
    nominals
        For each case, its results at the nominal inputs.
    only
        The one case that every sample has; None if the cases are mixed.
    nominal, centres
        The results of that case, or of the normal one: by name, and by row with zero for NaN.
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
        if len({case.name for case in cases}) < len(cases):
            raise InputError("Each failure case needs a name of its own, other than 'normal'.")
        if landing is not None and len(landing) != 2:
            raise InputError("landing must name two results: east and north.")
        self.draws = draws
        self.cases = tuple(case.beside(cases[0]) for case in cases)
        self.limits = dict(limits or {})
        self.landing = tuple(landing or ())
        self.only: int | None = None

        outcomes = [case.subject.fly(case.nominal_block(1)) for case in cases]
        self.nominals = [_nominal_results(each) for each in outcomes]
        self._intended_flags = [set(), *map(_mishaps_met, outcomes[1:])]
        names = dict.fromkeys(name for nominal in self.nominals for name in nominal)
        self.rows = {name: row for row, name in enumerate(names)}
        for name in self.landing:
            self.row(name)
        for limit in self.limits.values():
            for name in limit.results:
                self.row(name)
        if angles is None:
            angles = [name for name in self.rows if name.partition("[")[0].endswith("_deg")]
        self._angle_rows = [self.row(name) for name in angles]
        self._centre_on(0)

    def _centre_on(self, case: int) -> None:
        self.nominal = self.nominals[case]
        self.centres = np.nan_to_num([self.nominal.get(name, 0.0) for name in self.rows])

    def row(self, name: str) -> int:
        """Return the position of a result, and refuse one that no case has."""
        if name not in self.rows:
            raise unknown_name("scalar result", name, self.rows)
        return self.rows[name]

    def alone(self, case: int, samples: int) -> "Plan":
        """Return the plan in which every sample is of one case."""
        twin = copy.copy(self)
        twin.only = case
        twin.draws = copy.copy(self.draws)
        twin.draws.samples = min(samples, self.draws.samples)
        twin._centre_on(case)
        return twin

    def draw(self, block: int) -> tuple[dict[str, FloatArray], NDArray[np.intp]]:
        """Return a block's inputs by name, and the case of each sample."""
        drawn, cases = self.draws.block(block)
        if self.only is not None:
            cases = np.full_like(cases, self.only)
        return drawn, cases

    def _inputs_for(self, case: Case, drawn: Samples, chosen: NDArray[np.intp]) -> Samples:
        """Return what one case takes of the chosen samples."""
        tables = self.draws.tables.keys() - case.held
        block = case.nominal_block(len(chosen))
        for name, values in drawn.items():
            if case.takes(name) or name in tables:
                block[name] = values if len(chosen) == len(values) else values[chosen]
        return block

    def sample(self, index: int) -> DrawnSample:
        """Draw one sample."""
        last = self.draws.samples - 1
        if not 0 <= index <= last:
            raise InputError(f"Samples count from 0 to {last}, not to {index}.")
        number, position = divmod(whole_number("A sample's index", index, 0, last), BLOCK)
        drawn, cases = self.draw(number)
        case = self.cases[cases[position]]
        block = self._inputs_for(case, drawn, np.array([position]))
        used = {name: block[name][0] for name in drawn if name in block and name not in case.held}
        return DrawnSample(case, block, {k: x if x.ndim else float(x) for k, x in used.items()})

    def results(self, block: int) -> BlockResults:
        """Draw a block, and fly the samples of each case."""
        drawn, cases = self.draw(block)
        values = np.full((len(self.rows), len(cases)), np.nan)
        statuses = np.empty(len(cases), np.int8)
        flags = Counter[str]()
        failures = []
        for number in np.flatnonzero(np.bincount(cases)).tolist():
            case = self.cases[number]
            chosen = np.flatnonzero(cases == number)
            outcomes = case.subject.fly(self._inputs_for(case, drawn, chosen))
            positions = chosen if len(chosen) < len(cases) else slice(None)
            for name, column in outcomes.values.items():
                values[self.row(name)][positions] = column
            status = np.select([outcomes.ended, outcomes.failed], [ENDED, FAILED], UNFINISHED)
            statuses[positions] = status
            for flag, mask in outcomes.flags.items():
                if flag not in self._intended_flags[number]:
                    flags[str(flag)] += int(np.count_nonzero(mask & (status == ENDED)))
            failed = np.flatnonzero(status == FAILED)
            if failed.size:
                failures.append((block * BLOCK + chosen[failed[0]], outcomes.explain(failed[0])))
        values[:, np.flatnonzero(statuses != ENDED)] = np.nan
        values[np.isinf(values)] = np.nan
        first_failure = ""
        if failures:
            index, reason = min(failures)
            first_failure = f"Sample {index}: {reason}"
        return BlockResults(values, statuses, cases, dict(flags), first_failure)

    def unwrapped(self, row: int, values: FloatArray) -> FloatArray:
        """Bring an angle within half a turn of nominal, so that 359° and 1° average to north."""
        if row not in self._angle_rows:
            return values
        return np.asarray(values - 360.0 * np.round((values - self.centres[row]) / 360.0))

    def tally(self, block: int, thresholds: FloatArray | None = None) -> Tally:
        """Fly a block and sum it up. With ``thresholds``, it is counted there instead of kept."""
        results = self.results(block)
        is_kept = thresholds is None
        kinds = len(STATUS_NAMES)
        codes = results.cases * kinds + results.statuses
        counts = np.bincount(codes, minlength=len(self.cases) * kinds).reshape(-1, kinds)
        breaks = self._breaks(results)
        points = []
        if self.landing and block < POINT_BLOCKS:
            landings = results.values[[self.rows[name] for name in self.landing]]
            points.append(landings[:, ~np.isnan(landings).any(axis=0)])

        # What follows overwrites its array.
        work = results.values.copy() if is_kept else results.values
        for row in self._angle_rows:
            work[row] = self.unwrapped(row, work[row])
        ranks = np.zeros((1, 1, 1), np.int64)
        if thresholds is not None:
            work.sort(axis=1)
            ranks = np.array(list(map(statistics.counts_at, work, thresholds)))
        least = np.fmin.reduce(work, axis=1)
        greatest = np.fmax.reduce(work, axis=1)
        work -= self.centres[:, None]
        return Tally(
            counts=counts,
            breaks=breaks,
            moments=statistics.moments_of(work),
            least=least,
            greatest=greatest,
            ranks=ranks,
            flags=results.flags,
            first_failure=results.first_failure,
            values=(results.values,) if is_kept else (),
            statuses=(results.statuses,) if is_kept else (),
            points=tuple(points),
        )

    def _breaks(self, results: BlockResults) -> NDArray[np.int64]:
        """Count the samples that are not safe, by limit and replicate."""
        named = dict(zip(self.rows, results.values, strict=True))
        ended = results.statuses == ENDED
        breaks = np.zeros((len(self.limits), REPLICATES), np.int64)
        for row, limit in enumerate(self.limits.values()):
            unsafe = np.flatnonzero(~(ended & limit.met(named)))
            breaks[row] = np.bincount(unsafe % REPLICATES, minlength=REPLICATES)
        return breaks


def _nominal_results(outcomes: Outcomes) -> dict[str, float]:
    results = {}
    for name, column in outcomes.values.items():
        value = float(np.ravel(column)[0])
        results[name] = value if outcomes.ended[0] and np.isfinite(value) else np.nan
    return results


def _mishaps_met(nominal: Outcomes) -> set[Flag | str]:
    """Return the mishaps that a failure case has even without scatter, and so is meant to have."""
    return {flag for flag, mask in nominal.flags.items() if mask[0] and flag in nominal.mishaps}
