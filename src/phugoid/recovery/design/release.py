"""`release_point`: where to start so as to land on a spot."""

import contextlib
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from phugoid.dispersion import Execution, Inside, plan_dispersion
from phugoid.errors import InputError, NoAnswerError
from phugoid.math import FloatArray
from phugoid.recovery.assessment import LimitsLike, SettingsLike, requirements
from phugoid.recovery.descent import Descent
from phugoid.recovery.design.aiming import CaseCloud, best_shift, chance_inside
from phugoid.recovery.design.search import Design
from phugoid.recovery.design.uncertainty import Uncertainty
from phugoid.recovery.flights import Flights
from phugoid.recovery.landings import Landings
from phugoid.recovery.recoverable import DescentAlone

_MOST_TRIES = 40
# A landing this near the spot is on it, in m.
_MISS = 1e-3
# The aim takes the dispersion's samples within this range: enough to place a cloud to about 1 % of
# its width, and few enough to keep.
_CLOUD_SAMPLES = (20_000, 100_000)
# Over uneven ground the cloud changes as the start moves, so it is flown this many times.
_MOST_CLOUDS = 3
# The best of those is then moved in steps, which are these fractions of the cloud's width.
_FIRST_STEP = 0.4
_LAST_STEP = 0.1
_MOST_STEPS = 24
# A gain of less than this fraction of the accepted risk is no reason to leave the spot.
_NEGLIGIBLE = 1e-3


def release_point(
    descent: Descent,
    *,
    east_m: float | None = None,
    north_m: float | None = None,
    dispersion: SettingsLike | None = None,
    limits: LimitsLike | None = None,
    workers: int | None = None,
) -> Design:
    """Find where to start so as to land on a spot. Height, speed and heading stay as given.

    With a dispersion, the mean of the landings without a failure is put on the spot. With a
    boundary too, the chance of landing inside it is made greatest, over all cases; the spot then
    only chooses among starts that are as good.

    Parameters
    ----------
    descent
        Its start is the first guess.
    east_m, north_m
        The spot, from the origin. By default the origin, or the middle of the boundary.
    dispersion, limits, workers
        As for `Descent.assess`. Of the limits, the boundary is used.

    Returns
    -------
    Design
        The start's ``east_m``, ``north_m``, ``altitude_msl_m`` and ``height_agl_m``; and its
        latitude and longitude, if the origin's are known. The spot is ``target_en_m``, and the
        nominal flight lands at ``aim_en_m``. With a dispersion, also the ``nominal`` answer; and
        with a boundary the ``chance_inside`` of each.

    Examples
    --------
    >>> from phugoid.recovery import AtTime, Canopy, Descent, Inflation
    >>> main = Canopy(name="main", cds_m2=19, diameter_m=5.6, trigger=AtTime(time_s=0.5),
    ...               inflation=Inflation(fill_constant=8))
    >>> descent = Descent(mass_kg=25, height_agl_m=150, airspeed_m_s=24, canopies=[main])
    >>> aimed = release_point(descent, east_m=30, north_m=100).descent
    >>> round(aimed.fly()["touchdown.north_m"], 2)
    100.0
    """
    if descent.steering:
        raise InputError(
            "A release point does not go with steering, which makes for its field from any start "
            "within reach. Remove one of the two, and judge a start by limits.miss_m."
        )
    uncertainty = Uncertainty.of(descent, limits, dispersion, workers)
    area = _boundary(descent, uncertainty)
    spot = np.array([east_m or 0.0, north_m or 0.0])
    if area and east_m is None and north_m is None:
        spot = _middle_of(area)
    nominal = _release_for(descent, spot)
    values = nominal.values | {"target_en_m": spot.tolist()}
    if uncertainty is None:
        return Design(values, nominal.descent)

    first = _try_release(nominal, spot, area, uncertainty)
    if descent.terrain or any(descent.ground_slope):
        best, chance = _best_over_uneven_ground(first, spot, area, uncertainty)
    else:  # the cloud moves with the start, and keeps its shape
        best = _shifted(first)
        chance = first.chance_if_shifted
    values |= best.values | {"nominal": nominal.values}
    if area:
        values["chance_inside"] = chance
        values["nominal"] = nominal.values | {"chance_inside": first.chance}
    return Design(values, best.descent, dispersion=uncertainty.around(best.descent))


def _boundary(descent: Descent, uncertainty: Uncertainty | None) -> Inside | None:
    if uncertainty is None or uncertainty.limits.boundary is None:
        return None
    area = requirements(DescentAlone(descent), uncertainty.limits)["boundary"]
    assert isinstance(area, Inside)
    return area


def _middle_of(area: Inside) -> FloatArray:
    """Return the point that is furthest inside."""
    import shapely

    return np.array(shapely.maximum_inscribed_circle(area.shape).coords[0])


class _TriedRelease(NamedTuple):
    """A release point, and what its landings say. Without a boundary the chances are 0."""

    release: Design
    chance: float  # of landing inside
    shift: FloatArray  # of the landings that would be best, in m
    chance_if_shifted: float
    width: float  # the standard deviation of the landings without a failure, in m


def _try_release(
    release: Design, spot: FloatArray, area: Inside | None, uncertainty: Uncertainty
) -> _TriedRelease:
    clouds = _clouds(release.descent, uncertainty)
    onto_the_spot = spot - clouds[0].points.mean(axis=0)
    width = float(np.hypot(*clouds[0].points.std(axis=0)))
    if area is None:
        return _TriedRelease(release, 0.0, onto_the_spot, 0.0, width)
    negligible = _NEGLIGIBLE * uncertainty.limits.risk_of("boundary")
    shift = best_shift(area, clouds, onto_the_spot, negligible)
    chance = chance_inside(area, clouds, np.zeros(2))
    return _TriedRelease(release, chance, shift, chance_inside(area, clouds, shift), width)


def _shifted(trial: _TriedRelease) -> Design:
    return _release_for(trial.release.descent, trial.release["aim_en_m"] + trial.shift)


def _best_over_uneven_ground(
    first: _TriedRelease, spot: FloatArray, area: Inside | None, uncertainty: Uncertainty
) -> tuple[Design, float]:
    """Fly the cloud again from each better start. Return the best of them, with its chance."""
    trials = [first]
    with contextlib.suppress(NoAnswerError):  # higher ground may shield a better aim
        while len(trials) < _MOST_CLOUDS:
            trials.append(_try_release(_shifted(trials[-1]), spot, area, uncertainty))
    best = max(trials, key=lambda trial: (trial.chance, -np.hypot(*trial.shift)))
    return _polished(best, area, uncertainty) if area else (best.release, 0.0)


def _polished(trial: _TriedRelease, area: Inside, uncertainty: Uncertainty) -> tuple[Design, float]:
    """Step east, west, north or south while that gains: there the ground may narrow the cloud."""
    best = trial.release
    chance = trial.chance
    step = _FIRST_STEP * trial.width
    directions = itertools.cycle(np.array([[1, 0], [0, 1], [-1, 0], [0, -1]]))
    least_gain = _NEGLIGIBLE * uncertainty.limits.risk_of("boundary")
    in_vain = 0
    for direction in itertools.islice(directions, _MOST_STEPS):
        if 1 - chance < least_gain or step <= _LAST_STEP * trial.width:
            break
        in_vain += 1
        with contextlib.suppress(NoAnswerError):
            moved = _release_for(best.descent, best["aim_en_m"] + step * direction)
            found = chance_inside(area, _clouds(moved.descent, uncertainty), np.zeros(2))
            if found > chance + least_gain:
                best = moved
                chance = found
                in_vain = 0
        if in_vain == 4:
            step /= 2
            in_vain = 0
    return best, chance


def _clouds(descent: Descent, uncertainty: Uncertainty) -> list[CaseCloud]:
    """Fly other samples than an assessment does, so that its verdict owes nothing to the aim."""
    given = uncertainty.settings
    samples = int(np.clip(given.samples, *_CLOUD_SAMPLES))
    settings = uncertainty.to_fly(descent, samples=samples, seed=given.seed ^ 1)
    planned = plan_dispersion(DescentAlone(descent), settings, {})
    result = planned.run(Execution(uncertainty.workers))
    clouds = []
    for case in planned.plan.cases:
        alone = result.cases[case.name]
        points = np.column_stack([alone.kept(path) for path in planned.plan.landing])
        landed = points[~np.isnan(points).any(axis=1)]
        if len(landed):
            clouds.append(CaseCloud(landed, case.probability / len(points)))
    if not clouds:
        raise NoAnswerError(f"No sample has a landing point to aim. {result.warnings[0]}")
    return clouds


def _release_for(descent: Descent, aim: FloatArray) -> Design:
    """Return the start from which the nominal flight lands on a point."""
    if descent.position_enu_m is None:
        paths = ["east_m", "north_m"]
        guess = [descent.east_m or 0.0, descent.north_m or 0.0]
    else:
        paths = ["position_enu_m[0]", "position_enu_m[1]"]
        guess = descent.position_enu_m[:2]
    start, landings = _aim(Flights(descent), paths, np.array(guess), aim)
    if not landings.landed[0]:
        raise NoAnswerError(landings.explain(0))
    east, north = start.tolist()
    altitude = float(landings.one(0).run.at(0.0)["position"][2])
    values: dict[str, Any] = {
        "east_m": east,
        "north_m": north,
        "altitude_msl_m": altitude,
        "height_agl_m": float(landings.runs.final["start"][0, 2]),
        "aim_en_m": aim.tolist(),
        **descent.place(east, north),
    }
    if descent.position_enu_m is None:
        return Design(values, descent.changed(east_m=east, north_m=north))
    return Design(values, descent.changed(position_enu_m=[east, north, altitude]))


def _aim(
    flights: Flights, paths: Sequence[str], start: FloatArray, target: FloatArray
) -> tuple[FloatArray, Landings]:
    """Use Broyden's method. Over level ground its first step, against the drift, is exact."""

    def miss_from(point: FloatArray) -> tuple[FloatArray, Landings]:
        landings = flights(dict(zip(paths, point[:, None], strict=True)))
        if not landings.runs.stopped[0]:
            raise NoAnswerError(
                f"From {point[0]:.0f} m east, {point[1]:.0f} m north: {landings.explain(0)}"
            )
        return landings.runs.final["position"][0, :2] - target, landings

    slope = np.eye(2)
    miss, landings = miss_from(start)
    for _ in range(_MOST_TRIES):
        if np.hypot(*miss) < _MISS:
            return start, landings
        step = -np.linalg.lstsq(slope, miss)[0]
        start = start + step
        miss_before = miss
        miss, landings = miss_from(start)
        slope += np.outer(miss - miss_before - slope @ step, step) / max(step @ step, _MISS**4)
    raise NoAnswerError(
        f"No release point was found: the last try missed by {np.hypot(*miss):.0f} m. Higher "
        "ground may shield the spot in this wind. Choose another spot, or another heading."
    )
