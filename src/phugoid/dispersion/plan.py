"""`Plan`: how to draw, fly and sum up any one block. It is all that a worker needs."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phugoid.dispersion import statistics
from phugoid.dispersion.regions import distances_of
from phugoid.dispersion.requirements import Requirement
from phugoid.dispersion.sampling import REPLICATES, Draws, whole_number
from phugoid.dispersion.strata import POINT_BLOCKS
from phugoid.dispersion.subject import Flag, Input, Mask, Outcomes, Samples, Subject, block_size
from phugoid.dispersion.tails import Tail
from phugoid.dispersion.tally import (
    ENDED,
    FAILED,
    STATUS_NAMES,
    UNFINISHED,
    CaseTally,
    KeptBlock,
    Tally,
)
from phugoid.errors import InputError, unknown_name
from phugoid.math import FloatArray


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
    flags: dict[int, dict[str, int]]  # by case and the flag's text, counts of samples that ended
    first_failures: dict[int, tuple[int, str]]  # by case, a sample's index and the reason


class Marks(NamedTuple):
    """What the early blocks have shown, by which a late one is counted instead of kept."""

    thresholds: FloatArray  # by case and result
    mean_landing: FloatArray | None = None  # once no more landing points are kept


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
    start
        East and north of where the flights begin, for a radius from there.
    angles
        The results that are directions in degrees; by default all whose names end in ``_deg``.
    weight
        A result that says how much more often a sample occurs than it is drawn, on any scale.
        Probabilities, bounds and tables allow for it. Statistics and regions do not.

    Attributes
    ----------
    rows
        The position of each result in a block's values.
    angle_rows
        Those of the angles.
    nominals
        For each case, its results at the nominal inputs.
    nominal
        Those of the normal case.
    centres
        The same by case and row. An angle is within half a turn of the normal case's, and that
        case's value, or else zero, stands in for one that is lacking.
    turns
        By case and row, the degrees that lead from such an angle back to the case's own.
    """

    def __init__(
        self,
        draws: Draws,
        cases: Sequence[Case],
        *,
        limits: Mapping[str, Requirement] | None = None,
        landing: Sequence[str] | None = None,
        start: Sequence[float] = (0.0, 0.0),
        angles: Collection[str] | None = None,
        weight: str | None = None,
    ) -> None:
        if len({case.name for case in cases}) < len(cases):
            raise InputError("Each failure case needs a name of its own, other than 'normal'.")
        if landing is not None and len(landing) != 2:
            raise InputError("landing must name two results: east and north.")
        self.draws = draws
        self.cases = tuple(case.beside(cases[0]) for case in cases)
        for case in cases:
            draws.add_seeds(case.inputs)
        self.limits = dict(limits or {})
        self.landing = tuple(landing or ())
        self.start = tuple(map(float, start))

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
        self.angle_rows = [self.row(name) for name in angles]
        self.weight_row = None if weight is None else self.row(weight)
        self.nominal = self.nominals[0]
        own = np.array([[each.get(name, np.nan) for name in self.rows] for each in self.nominals])
        own = np.where(np.isnan(own), np.nan_to_num(own[0]), own)
        self.turns = np.zeros_like(own)
        self.turns[:, self.angle_rows] = _whole_turns(own - own[0])[:, self.angle_rows]
        self.centres = own - self.turns

    def row(self, name: str) -> int:
        """Return the position of a result, and refuse one that no case has."""
        if name not in self.rows:
            raise unknown_name("scalar result", name, self.rows)
        return self.rows[name]

    def inputs_for(self, case: Case, drawn: Samples, chosen: NDArray[np.intp]) -> Samples:
        """Return what one case takes of the chosen samples."""
        tables = self.draws.tables.keys() - case.held
        block = case.nominal_block(len(chosen))
        for name, values in drawn.items():
            if case.takes(name) or name in tables:
                block[name] = values if len(chosen) == len(values) else values[chosen]
        return block

    def as_taken(self, name: str, drawn: Samples, cases: NDArray[np.intp]) -> FloatArray:
        """Return what was drawn for an input, with NaN where a sample's case does not use it."""
        is_drawn = np.array([case.takes(name) for case in self.cases])
        return np.where(is_drawn[cases], drawn[name], np.nan)

    def breaks(self, limit: str, flown: BlockResults | KeptBlock) -> Mask:
        """Say which samples of a block break a limit, as all without a result do."""
        met = self.limits[limit].met(dict(zip(self.rows, flown.values, strict=True)))
        return np.asarray(~(met & (flown.statuses == ENDED)))

    def sample(self, index: int) -> DrawnSample:
        """Draw one sample."""
        last = self.draws.total - 1
        if not 0 <= index <= last:
            raise InputError(f"Samples count from 0 to {last}, not to {index}.")
        index = whole_number("A sample's index", index, 0, last)
        number = self.draws.block_of(index)
        position = self.draws.indices(number).index(index)
        drawn, cases = self.draws.block(number)
        return self.sample_of(self.cases[cases[position]], drawn, position)

    def sample_of(self, case: Case, drawn: Samples, position: int) -> DrawnSample:
        """Return one of several samples as a case flies it."""
        block = self.inputs_for(case, drawn, np.array([position]))
        used = {name: block[name][0] for name in drawn if name in block and name not in case.held}
        return DrawnSample(case, block, {k: x if x.ndim else float(x) for k, x in used.items()})

    def results(self, block: int) -> BlockResults:
        """Draw a block, and fly the samples of each case."""
        drawn, cases = self.draws.block(block)
        values = np.full((len(self.rows), len(cases)), np.nan)
        statuses = np.empty(len(cases), np.int8)
        flags: dict[int, dict[str, int]] = {}
        failures = {}
        for number in np.flatnonzero(np.bincount(cases)).tolist():
            case = self.cases[number]
            chosen = np.flatnonzero(cases == number)
            outcomes = case.subject.fly(self.inputs_for(case, drawn, chosen))
            positions = chosen if len(chosen) < len(cases) else slice(None)
            for name, column in outcomes.values.items():
                values[self.row(name)][positions] = column
            status = np.select([outcomes.ended, outcomes.failed], [ENDED, FAILED], UNFINISHED)
            statuses[positions] = status
            flags[number] = Counter[str]()
            for flag, mask in outcomes.flags.items():
                if flag not in self._intended_flags[number]:
                    flags[number][str(flag)] += int(np.count_nonzero(mask & (status == ENDED)))
            failed = np.flatnonzero(status == FAILED)
            if failed.size:
                index = self.draws.indices(block)[chosen[failed[0]]]
                failures[number] = (index, outcomes.explain(failed[0]))
        values[:, np.flatnonzero(statuses != ENDED)] = np.nan
        values[np.isinf(values)] = np.nan
        return BlockResults(values, statuses, cases, flags, failures)

    def fly(self, case: int, drawn: Samples) -> tuple[FloatArray, Mask]:
        """Fly any inputs in one case. Return a row for each result, and which flights ended."""
        flown = self.cases[case]
        count = block_size(drawn)
        return self.table_of(flown.subject.fly(self.inputs_for(flown, drawn, np.arange(count))))

    def table_of(self, outcomes: Outcomes) -> tuple[FloatArray, Mask]:
        """Return a row for each result, with NaN where a flight has none; and which ended."""
        values = np.full((len(self.rows), len(outcomes.failed)), np.nan)
        for name, column in outcomes.values.items():
            values[self.row(name)] = column
        values[np.isinf(values) | ~outcomes.ended] = np.nan
        return values, outcomes.ended

    def unwrapped(self, case: int, row: int, values: FloatArray) -> FloatArray:
        """Bring an angle within half a turn of nominal, so that 359° and 1° average to north."""
        if row not in self.angle_rows:
            return values
        return values - _whole_turns(values - self.centres[case, row])

    def tally(self, block: int, marks: Marks | None = None) -> Tally:
        """Fly a block and sum it up, case by case. With ``marks``, it is counted and not kept."""
        results = self.results(block)
        unsafe = [self.breaks(limit, results) for limit in self.limits]
        cases = {x: self._case_tally(block, x, results, unsafe, marks) for x in results.flags}
        if marks:
            return Tally(1, cases, {})
        return Tally(1, cases, {block: KeptBlock(results.values, results.statuses, results.cases)})

    def _case_tally(
        self,
        block: int,
        case: int,
        results: BlockResults,
        unsafe: Sequence[Mask],
        marks: Marks | None,
    ) -> CaseTally:
        chosen = np.flatnonzero(results.cases == case)
        replicates = chosen % REPLICATES
        breaks = [np.bincount(replicates[x[chosen]], minlength=REPLICATES) for x in unsafe]
        # What follows overwrites its array.
        if len(chosen) < len(results.cases):
            work = results.values.take(chosen, axis=1)
        else:
            work = results.values if marks else results.values.copy()
        points = []
        far = Tail.empty(2)
        if self.landing:
            landings = work[[self.rows[name] for name in self.landing]]
            if block < POINT_BLOCKS:
                points.append(landings[:, ~np.isnan(landings).any(axis=0)])
            elif marks and marks.mean_landing is not None:
                distances = [distances_of(landings, x) for x in (marks.mean_landing, self.start)]
                far = Tail.of(np.sort(distances))

        for row in self.angle_rows:
            work[row] = self.unwrapped(case, row, work[row])
        ranks = np.zeros((1, 1, 1), np.int64)
        tail = Tail.empty(len(work))
        if marks:
            work.sort(axis=1)
            ranks = np.array(list(map(statistics.counts_at, work, marks.thresholds[case])))
            tail = Tail.of(work)
        least = np.fmin.reduce(work, axis=1)
        greatest = np.fmax.reduce(work, axis=1)
        work -= self.centres[case, :, None]
        return CaseTally(
            statuses=np.bincount(results.statuses[chosen], minlength=len(STATUS_NAMES)),
            sizes=np.bincount(replicates, minlength=REPLICATES),
            breaks=np.array(breaks, np.int64),
            moments=statistics.moments_of(work),
            least=least,
            greatest=greatest,
            ranks=ranks,
            tail=tail,
            flags=dict(results.flags[case]),
            first_failure=results.first_failures.get(case),
            points=tuple(points),
            early_samples=len(chosen) if block < POINT_BLOCKS else 0,
            far=far,
        )


def _whole_turns(angles: FloatArray) -> FloatArray:
    """Round angles in degrees to whole turns."""
    return 360.0 * np.round(angles / 360.0)


def _nominal_results(outcomes: Outcomes) -> dict[str, float]:
    results = {}
    for name, column in outcomes.values.items():
        value = float(np.ravel(column)[0])
        results[name] = value if outcomes.ended[0] and np.isfinite(value) else np.nan
    return results


def _mishaps_met(nominal: Outcomes) -> set[Flag | str]:
    """Return the mishaps that a failure case has even without scatter, and so is meant to have."""
    return {flag for flag, mask in nominal.flags.items() if mask[0] and flag in nominal.mishaps}
