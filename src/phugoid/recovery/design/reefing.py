"""`reef_canopy`: the reefed stage that keeps the opening load within a limit."""

import math
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from phugoid.dispersion import Mask, Samples
from phugoid.display import format_amount
from phugoid.errors import NoAnswerError
from phugoid.math import FloatArray, Numbers
from phugoid.recovery.assessment import LimitsLike, SettingsLike
from phugoid.recovery.canopy import Canopy, Stage
from phugoid.recovery.descent import Descent
from phugoid.recovery.design.needs import SearchRange
from phugoid.recovery.design.search import (
    POINTS,
    ZOOMS,
    Design,
    Goal,
    Judge,
    Variable,
    happened,
    with_canopy,
)
from phugoid.recovery.design.uncertainty import Uncertainty
from phugoid.recovery.flights import Flights
from phugoid.recovery.loads import BothLaws, design_load

# The first grid: this many fractions of the last stage's area, by as many cutter delays in s.
_FIRST_POINTS = 48
_LEAST_FRACTION = 0.005
_MOST_FRACTION = 0.95
_DELAYS = (0.02, 60.0)
# Under scatter: fractions are first compared in this ratio, delays start 2 % apart, and so many of
# the best fractions get their turn on all the samples.
_FRACTION_RATIO = 1.6
_DELAY_POINTS = 400
_FINALISTS = 3


def reef_canopy(
    descent: Descent,
    *,
    load_N: float,
    canopy: str | None = None,
    dispersion: SettingsLike | None = None,
    limits: LimitsLike | None = None,
    workers: int | None = None,
) -> Design:
    """Find the one reefed stage that keeps a canopy's design load within a limit.

    Of the area fractions and cutter delays that do so, and that let the reefed stage fill before
    the cutter fires, the one that loses least height is chosen. With a dispersion, the limit is
    on each sample's design load, and must pass at the accepted risk.

    Parameters
    ----------
    descent
        Any reefing that the canopy has is replaced.
    load_N
        The most that `design_load` may give for this canopy. Its rated load is a limit too.
    canopy
        Its name; by default the main one.
    dispersion, limits, workers
        As for `Descent.assess`. Of the limits, the accepted risk is used.

    Returns
    -------
    Design
        ``area_fraction`` and ``cutter_delay_s``, both None if no reefing is needed;
        the nominal flight's ``design_load_N`` and ``height_lost_m`` with them; and
        ``unreefed_design_load_N``. With a dispersion, also the ``nominal`` answer and ``at_risk``.

    Examples
    --------
    >>> from phugoid.recovery import AtTime, Canopy, Descent, Inflation
    >>> main = Canopy(name="main", cds_m2=19, diameter_m=5.6, trigger=AtTime(time_s=0.5),
    ...               inflation=Inflation(fill_constant=8))
    >>> descent = Descent(mass_kg=25, height_agl_m=300, airspeed_m_s=40, canopies=[main])
    >>> reefing = reef_canopy(descent, load_N=1500)
    >>> reefing["design_load_N"] <= 1500 < reefing["unreefed_design_load_N"]
    True
    """
    uncertainty = Uncertainty.of(descent, limits, dispersion, workers)
    chosen = descent.canopy(canopy)
    reefings = _Reefings(descent, chosen, load_N)
    unreefed_load = reefings.unreefed_load()
    best: dict[str, Any] = {
        "area_fraction": None,
        "cutter_delay_s": None,
        "design_load_N": unreefed_load,
    }
    if unreefed_load > reefings.limit:
        best = reefings.nominal_best()
    values: dict[str, Any] = {"canopy": chosen.name, "unreefed_design_load_N": unreefed_load}
    if uncertainty:
        values["nominal"] = best
        strength = chosen.riser.strength_N if chosen.riser else None  # no flight shows it break
        goal = reefing_goal(chosen.name, min(load_N, strength or load_N))
        at_risk = uncertainty.judged(reefings.unreefed, goal)
        if best["area_fraction"] or not at_risk["passed"]:
            best, at_risk = _best_at_risk(reefings, uncertainty, goal)
        values["at_risk"] = {goal.key: at_risk}
    built = reefings.unreefed
    trials = {}
    if best["area_fraction"]:
        built = reefings.built(best["area_fraction"], best["cutter_delay_s"])
        trials = reefings.grid_through(best)
    return Design(values | best, built, trials, uncertainty.around(built) if uncertainty else None)


def reefing_goal(name: str, most: float) -> Goal:
    """Return the limit on a canopy's design load. To tear, or to land still reefed, breaks it."""

    def judge(flights: Flights) -> Judge:
        both = BothLaws(flights)
        stages = flights.descent.canopy(name).load_names()

        def holds(samples: Samples) -> Mask:
            by_law = both(samples)
            loads = both.design_loads(by_law)["design_load"]
            met = np.all([loads[stage]["force_N"] <= most for stage in stages], axis=0)
            for landings in by_law.values():
                met &= (landings.landed | landings.lacks_wind) & ~happened(landings, f"{name}.torn")
                is_reefed = happened(landings, f"{name}.stage_1_full")
                is_let_go = happened(landings, f"{name}.cut_away")
                met &= ~is_reefed | is_let_go | happened(landings, f"{name}.disreef_1")
            return np.asarray(met)

        return holds

    return Goal("design_load_N", f"the design load within {format_amount(most, 'N')}", judge)


class _Reefings:
    """A canopy with any one reefed stage, flown without scatter.

    Attributes
    ----------
    limit
        On the design load, in N: as asked, or the canopy's or its riser's rating if less.
    unreefed
        The descent without reefing.
    """

    def __init__(self, descent: Descent, canopy: Canopy, load: float) -> None:
        self._descent = descent
        self._canopy = canopy
        self._stages = canopy.stages or [Stage(area_fraction=1.0)]
        self.fraction_range = _LEAST_FRACTION, _MOST_FRACTION * self._stages[-1].area_fraction
        self.limit = min([load, *canopy._ratings().values()])
        last_alone = [self._stages[-1].changed(cutter_delay_s=None)] if canopy.stages else []
        self.unreefed = with_canopy(descent, canopy.changed(stages=last_alone))

    def built(self, area_fraction: float, cutter_delay_s: float) -> Descent:
        first = self._stages[0].changed(area_fraction=area_fraction)
        last = self._stages[-1].changed(cutter_delay_s=cutter_delay_s)
        return with_canopy(self._descent, self._canopy.changed(stages=[first, last]))

    def unreefed_load(self) -> float:
        name = self._canopy.name
        loads = design_load(self.unreefed)["design_load"]
        if name not in loads:
            raise NoAnswerError(f"Canopy {name!r} never opens. Check its trigger.")
        if self._canopy.riser and (first_jerk := self._first_jerk()) > self.limit:
            raise NoAnswerError(
                f"No reefing keeps the load of {name!r} within {self.limit:g} N: the snatch at "
                f"line stretch is {first_jerk:.0f} N, before anything opens. Use a softer riser, a "
                "slower ejection or a lighter pack."
            )
        return float(loads[name]["force_N"])

    def _first_jerk(self) -> float:
        """Return the snatch under the tightest reefing. Later jerks grow with the open area."""
        path = f"canopies.{self._canopy.name}.stages[0].area_fraction"
        landings = self._both({path: [_LEAST_FRACTION]}).values()
        return max(float(x["snatch"][self._canopy.name]["force_N"][0]) for x in landings)

    @cached_property
    def _both(self) -> BothLaws:
        """Without the rating, so that the trials show the loads beyond it too."""
        reefed = self.built(_LEAST_FRACTION, _DELAYS[1])
        unrated = reefed.canopy(self._canopy.name).changed(rated_load_N=None)
        return BothLaws(Flights(with_canopy(reefed, unrated)))

    def fly(self, fractions: Numbers, delays: Numbers) -> dict[str, FloatArray]:
        return _trials(self._both, self._canopy.name, fractions, delays)

    @cached_property
    def grid(self) -> dict[str, FloatArray]:
        """The trials over the whole range, of which some meet the limit."""
        fractions = np.geomspace(*self.fraction_range, _FIRST_POINTS)
        trials = self.fly(fractions, np.geomspace(*_DELAYS, _FIRST_POINTS))
        if not np.any(trials["design_load_N"] <= self.limit):
            raise _no_reefing(self._canopy.name, self.limit, trials["design_load_N"])
        return trials

    def grid_through(self, chosen: dict[str, Any]) -> dict[str, FloatArray]:
        """Return the trials with a reefing among them, which often lies at their very edge."""
        fractions = np.append(self.grid["area_fraction"][0], chosen["area_fraction"])
        delays = np.append(self.grid["cutter_delay_s"][:, 0], chosen["cutter_delay_s"])
        return self.fly(fractions, delays)

    def nominal_best(self) -> dict[str, Any]:
        best = _least_height_lost(self.grid, self.limit)
        for zoom in range(1, ZOOMS):  # each grid has the best so far at its middle
            spread = np.exp(np.linspace(-1, 1, POINTS // 2 + 1) / 3**zoom)
            fractions = np.clip(best["area_fraction"] * spread, *self.fraction_range)
            delays = np.clip(best["cutter_delay_s"] * spread, *_DELAYS)
            best = _least_height_lost(self.fly(fractions, delays), self.limit)
        return best

    def one(self, fraction: float, delay: float) -> dict[str, Any]:
        return {key: values.item() for key, values in self.fly([fraction], [delay]).items()}

    def delay_search(self, fraction: float, goal: Goal) -> SearchRange | None:
        """Return the search for a fraction's delay; None if none suits even the nominal flight."""
        fine = np.geomspace(*_DELAYS, _DELAY_POINTS)
        trials = self.fly([fraction], np.append(fine, self.grid["cutter_delay_s"][:, 0]))
        delays = trials["cutter_delay_s"][trials["design_load_N"] <= self.limit]
        if not delays.size:
            return None
        path = f"canopies.{self._canopy.name}.stages[1].cutter_delay_s"
        built = partial(self.built, fraction)
        delay = Variable(lambda values: {path: values}, built, "cutter delay", "s")
        return SearchRange(goal, delay, least=float(delays[0]), most=float(delays[-1]))


class _Option(NamedTuple):
    """An area fraction with the delay that it takes at the risk. The better one sorts first."""

    height_lost: float  # infinite if no delay is enough
    unsaved: float  # the probability of a flight that no delay saves
    fraction: float


def _best_at_risk(
    reefings: _Reefings, uncertainty: Uncertainty, goal: Goal
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Compare area fractions on a part of the samples, then find the best one's delay on all."""
    searches: dict[float, SearchRange] = {}
    options = []

    def consider(fractions: FloatArray) -> None:
        for fraction in _as_printed(np.clip(fractions, *reefings.fraction_range)).tolist():
            if fraction in searches or not (search := reefings.delay_search(fraction, goal)):
                continue
            searches[fraction] = search
            delay, unsaved = uncertainty.estimate(search)
            lost = reefings.one(fraction, delay)["height_lost_m"] if delay < np.inf else np.inf
            options.append(_Option(lost, unsaved, fraction))

    grid = reefings.grid
    suitable = grid["area_fraction"][grid["design_load_N"] <= reefings.limit]
    count = math.ceil(math.log(suitable.max() / suitable.min(), _FRACTION_RATIO)) + 1
    consider(np.geomspace(suitable.min(), suitable.max(), count))
    for zoom in range(1, ZOOMS):
        ratio = _FRACTION_RATIO ** (0.5**zoom)
        consider(min(options).fraction * np.array([1 / ratio, ratio]))

    errors = []
    for option in sorted(options)[:_FINALISTS]:
        try:
            delay, at_risk = uncertainty.answer(searches[option.fraction])
        except NoAnswerError as error:
            errors.append(error)
        else:
            return reefings.one(option.fraction, delay), at_risk
    nearest = format_amount(100 * min(options).fraction, "%")
    raise NoAnswerError(
        f"No single reefed stage was found. A reefed area of {nearest} came nearest. {errors[0]}"
    )


def _trials(
    both: BothLaws, name: str, fractions: Numbers, delays: Numbers
) -> dict[str, FloatArray]:
    """Fly a grid of fractions and delays. Where a stage does not fill in time, the load is NaN."""
    fraction, delay = np.meshgrid(_as_printed(fractions), _as_printed(delays))
    by_law = both(
        {
            f"canopies.{name}.stages[0].area_fraction": fraction.ravel(),
            f"canopies.{name}.stages[1].cutter_delay_s": delay.ravel(),
        }
    )
    loads = both.design_loads(by_law)["design_load"]
    load = np.max([loads[f"{name}.stage_{number}"]["force_N"] for number in (1, 2)], axis=0)
    lost = np.max([x["height_lost_m"][name] for x in by_law.values()], axis=0)
    filled = np.max(
        [x["events"][f"{name}.stage_1_full"]["time_s"] for x in by_law.values()], axis=0
    )
    load = np.where(np.isfinite(lost + filled), load, np.nan)
    return {
        "area_fraction": fraction,
        "cutter_delay_s": delay,
        "design_load_N": load.reshape(delay.shape),
        "height_lost_m": lost.reshape(delay.shape),
    }


def _as_printed(values: Numbers) -> FloatArray:
    """Round to three digits, so that the answer holds as it is printed."""
    return np.unique([float(f"{value:.3g}") for value in np.asarray(values, float)])


def _least_height_lost(trials: dict[str, FloatArray], limit: float) -> dict[str, float]:
    best = np.argmin(np.where(trials["design_load_N"] <= limit, trials["height_lost_m"], np.inf))
    return {key: float(values.flat[best]) for key, values in trials.items()}


def _no_reefing(name: str, limit: float, loads: FloatArray) -> NoAnswerError:
    least = np.fmin.reduce(loads, axis=None)
    why = f": the least is about {least:.0f} N" if least > 0 else " and opens above the ground"
    return NoAnswerError(
        f"No single reefed stage keeps the design load of {name!r} within {limit:g} N{why}. Slow "
        "the vehicle with a drogue, open higher, or add a further stage."
    )
