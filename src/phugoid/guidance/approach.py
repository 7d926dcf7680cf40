"""How approaches ended: the meeting, or why there was none, and the limits at zero range."""

from __future__ import annotations

import math
from dataclasses import dataclass, fields
from enum import StrEnum
from typing import TYPE_CHECKING, Any

import numpy as np

from phugoid.display import fields_repr
from phugoid.engine import Extreme, Runs, Snapshot, Status
from phugoid.guidance.motion import wrapped
from phugoid.math import FloatArray, Value, cos, sin
from phugoid.world.atmosphere import STANDARD_GRAVITY

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TRACKED = ("range", "lateral_load")

_ROUNDING = 1e-12
# An exponent this close to zero is zero, as for pure pursuit at twice the target's speed.
_ZERO_EXPONENT = 1e-7
# A line of sight that still sweeps this share of the speed at the meeting is winding, not settling.
_WINDING = 0.05
# A path is straight if its load stays below this share of the one that turns it within the range,
# or if even an unstable line of sight sweeps less than this share of the speed.
_STRAIGHT_LOAD, _STRAIGHT_SWEEP = 1e-7, 1e-9
# The last turn of the line of sight is extrapolated only if it is smaller than this, in radians.
_LAST_TURN = 0.01
# A range that ends within this share of its least has settled there.
_SETTLED = 1e-6
# A heading this far from the integral of its rate has jumped.
_HEADING_JUMP = 1e-3


class Outcome(StrEnum):
    """How an approach ended. ``FAILED`` means that the integration gave up."""

    MEETING = "meeting"
    NO_MEETING = "no_meeting"
    UNSATISFIABLE = "unsatisfiable"
    FAILED = "failed"


@dataclass(frozen=True)
class Meeting:
    """The limits at zero range. Arrays for a sweep, with NaN where the points do not meet.

    Attributes
    ----------
    sight_rate, load_factor, curvature
        Infinite where they grow without bound.
    aspect, heading, closing_speed
        NaN where the pursuer is still turning hard, as when it winds round the target.
    """

    time: Value
    position: Value
    aspect: Value
    heading: Value
    closing_speed: Value
    sight_rate: Value
    load_factor: Value
    curvature: Value

    __repr__ = fields_repr


class Approaches:
    """The result of `Encounter.sweep`. Every array has one entry for each sample.

    Attributes
    ----------
    outcome, met
        Values of `Outcome`, and where that is a meeting.
    least_range, peak_load
        Each a value and a time. The load includes its limit at the meeting, so it may be infinite.
    first_load
        The load factor at the start; infinite if the rule cannot be satisfied there.
    """

    def __init__(self, runs: Runs, *, limited: bool) -> None:
        self.runs, final = runs, runs.final
        self.met = runs.event_count("near") + runs.event_count("met") > 0
        # A user's formula that has no value, as the arcsine of 2, ends a run as the event does.
        no_value = runs.failed & (runs.status != Status.STEP_LIMIT) if runs.failed.any() else False
        unsatisfiable = no_value | (runs.event_count("unsatisfiable") > 0 if limited else False)
        codes = np.select([self.met, unsatisfiable, runs.failed], [0, 2, 3], 1)
        self.outcome = np.take(tuple(Outcome), codes)
        high, low = runs.maximum("lateral_load"), runs.minimum("lateral_load")
        peak = np.maximum(high.value, -low.value)
        when = np.where(np.less(high.value, -low.value), low.time, high.time)
        with np.errstate(all="ignore"):
            straight = self.met & _is_straight(final, peak)
            self.meeting = _meeting(final, self.met, straight)
        peak = np.where(straight, 0.0, peak)
        end = np.where(self.met, self.meeting.time, runs.end_time)
        last = np.where(unsatisfiable, math.inf, self.meeting.load_factor)
        peak, when = np.fmax(peak, last), np.where(last > peak, end, when)
        if "smooth_heading" in final:
            jumped = abs(wrapped(final["smooth_heading"] - final["heading"])) > _HEADING_JUMP
            peak[jumped], when[jumped] = math.inf, math.nan
        self.first_load = np.where(unsatisfiable & (end == 0), math.inf, final["first_load"])
        least = runs.minimum("range")
        closest = np.where(self.met, 0.0, least.value), np.where(self.met, end, least.time)
        self.peak_load: Any = Extreme._make((peak, when))
        self.least_range: Any = Extreme._make(closest)

    def __len__(self) -> int:
        return len(self.runs)

    def __getitem__(self, sample: int) -> Approach:
        return Approach(self, sample)

    def __repr__(self) -> str:
        names, counts = np.unique(self.outcome, return_counts=True)
        return f"<Approaches: {', '.join(f'{n} {x}' for x, n in zip(names, counts, strict=True))}>"


class Approach:
    """The result of `Encounter.fly`.

    Attributes
    ----------
    outcome, reason
        An `Outcome`, and a sentence on it.
    meeting
        A `Meeting`, or None.
    least_range, peak_load
        Each a value and a time. The load includes its limit at the meeting, so it may be infinite.
    run
        The history, to just short of the meeting: ``run.at(t)["range"]``, ``run.to_frame()``.
    """

    def __init__(self, many: Approaches, sample: int) -> None:
        self.run, self.outcome = many.runs.replay(sample), Outcome(many.outcome[sample])
        self.least_range, self.peak_load = (
            Extreme(*(float(part[sample]) for part in pair))
            for pair in (many.least_range, many.peak_load)
        )
        limits = (getattr(many.meeting, field.name)[sample] for field in fields(Meeting))
        plain = (x if np.ndim(x) else float(x) for x in limits)
        self.meeting = Meeting(*plain) if many.met[sample] else None

    @property
    def reason(self) -> str:
        (least, when), end = self.least_range, self.run.end_time
        if self.meeting:
            return f"The points meet after {self.meeting.time:.6g} s."
        if self.outcome == Outcome.FAILED:
            return f"The approach could not be followed. {self.run.message}"
        if self.outcome == Outcome.NO_MEETING:
            if self.run.final["range"] < (1 - _SETTLED) * self.run.final["checked_range"]:
                return f"No meeting within {end:.6g} s. The least range is {least:.6g} m."
            if self.run.final["range"] < (1 + _SETTLED) * least:
                return f"No meeting. The range settles at its least, {least:.6g} m."
            return f"No meeting. The least range is {least:.6g} m, at {when:.6g} s."
        cause = "the pursuer is too slow to match the target's motion across the line of sight"
        if self.run.failed:
            cause = "its formulas give no finite heading or turn"
        return (
            f"The rule cannot be satisfied from {end:.6g} s on, at a range of "
            f"{self.run.final['range']:.6g} m: {cause}."
        )

    def plot(self) -> Figure:
        """Draw both paths, with lines of sight."""
        from phugoid.guidance.figures import plot_approach

        return plot_approach(self)

    def __repr__(self) -> str:
        return f"<Approach: {self.reason} Peak load factor {self.peak_load.value:.4g}.>"


def _is_straight(final: Snapshot, peak: FloatArray) -> Value:
    natural = final["speed"] ** 2 / (STANDARD_GRAVITY * final["first_range"])
    sweep = abs(final["range"] * final["sight_rate"]) / final["speed"]
    unstable = final["terminal.exponent"] < -1 - _ZERO_EXPONENT
    return (peak < _STRAIGHT_LOAD * natural) | (unstable & (sweep < _STRAIGHT_SWEEP))


def _meeting(final: Snapshot, met: Value, straight: Value) -> Meeting:
    """Extrapolate from the end of the runs to zero range."""
    closing, rate, speed = -final["range_rate"], final["sight_rate"], final["speed"]
    exponent, forcing = final["terminal.exponent"], final["terminal.forcing"]
    left, gain = final["range"] / closing, final["terminal.load_gain"]
    winds = abs(final["range"] * rate) > _WINDING * speed
    # At an exponent of zero the rate stays as it is, unless a forcing adds a logarithm.
    stays = (abs(exponent) < _ZERO_EXPONENT) & (
        abs(forcing) <= _ZERO_EXPONENT * abs(closing * rate)
    )
    settles = (exponent >= _ZERO_EXPONENT) & ~winds
    unbounded = np.copysign(math.inf, rate)
    limit = np.select(
        [straight & ~settles, stays, settles], [0, rate, forcing / (exponent * closing)], unbounded
    )
    at_zero_rate = final["lateral_load"] - gain * rate
    load = np.where(straight, 0.0, abs(at_zero_rate + np.where(gain == 0, 0.0, gain * limit)))
    load[load < _ROUNDING * abs(gain * rate)] = 0.0
    last_turn = np.where(straight, 0.0, left * rate / (exponent + 1))
    known = straight | ((exponent > -1) & (abs(last_turn) < _LAST_TURN))
    unknown = np.where(known, 0.0, math.nan)
    heading_turn = last_turn * gain * STANDARD_GRAVITY / speed
    position = np.full((len(met), 2), math.nan)
    if "position" in final:
        course = np.column_stack([cos(final["target_heading"]), sin(final["target_heading"])])
        onward = np.where(winds, 0.0, left * final["target_speed"])
        position = final["target_position"] + onward[:, None] * course
    limits = (
        final.time + left,
        position,
        wrapped(final["aspect"] + last_turn) + unknown,
        wrapped(final["heading"] + heading_turn) + unknown,
        closing + unknown,
        limit,
        load,
        load * STANDARD_GRAVITY / speed**2,
    )
    return Meeting(*(np.where(met, x.T, math.nan).T for x in limits))
