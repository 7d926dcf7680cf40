"""`Likeliest`: of the flights that break a limit, the one whose inputs are least far out."""

from dataclasses import dataclass, field

import numpy as np

from phugoid.dispersion.plan import DrawnSample
from phugoid.dispersion.rare.breaking import CaseBreaks
from phugoid.dispersion.rare.space import PointSpace, Probe
from phugoid.dispersion.subject import History
from phugoid.math import FloatArray

# The best flights found are improved in so many rounds, of so many trials.
_ROUNDS = 8
_TRIALS = 200
_BEST = 20
# A trial shrinks its scores by up to this share.
_SHRINKING = 0.1


@dataclass(frozen=True)
class Likeliest:
    """The likeliest flight found that breaks a limit, in the case that adds most to the risk.

    Attributes
    ----------
    case
        Its name.
    inputs
        What was drawn, by input; an array for a table.
    results
        Each result by name; NaN where the flight has none.
    scores
        How many standard deviations out each input lies. For a table, that is of all its levels
        together. A place, a direction, a record and a seed have none.
    """

    case: str
    inputs: dict[str, float | FloatArray]
    results: dict[str, float]
    scores: dict[str, float]
    _sample: DrawnSample = field(repr=False)

    def replay(self) -> History:
        """Fly it again, alone and with its history.

        Returns
        -------
        Run or tuple of Run
            Two runs for a flight that hands over to its canopies.
        """
        return self._sample.case.subject.replay(self._sample.block)


def likeliest_of(parts: list[CaseBreaks], space: PointSpace, limit: str) -> Likeliest | None:
    """Return it, if any flight with a weight broke the limit."""
    part = max(parts, key=lambda part: part.weights.sum())
    if not len(part.points):
        return None
    plan = space.plan
    probe = Probe(space, part.case, plan.limits[limit])
    point = _improved(
        part.points, probe, plan.draws.rare_generator(part.case, f"likeliest {limit}")
    )
    _, values = probe.fly_for_results(point)
    sample = plan.sample_of(plan.cases[part.case], space.scores.at_points(point), 0)
    own = space.scores.own_scores(point)
    scores = {name: float(x[0]) for name, x in own.items() if name not in space.scores.places}
    for name in plan.draws.tables:
        scores[name] = float(np.linalg.norm(point[0, space.scores.columns[name]]))
    return Likeliest(
        case=sample.case.name,
        inputs=sample.drawn,
        results=dict(zip(plan.rows, values[:, 0].tolist(), strict=True)),
        scores={name: score for name, score in scores.items() if name in sample.drawn},
        _sample=sample,
    )


def _improved(points: FloatArray, probe: Probe, rng: np.random.Generator) -> FloatArray:
    """Move flights towards the nominal one while they still break the limit; return the best.

    An average of several flights keeps what makes them all break, and loses what is chance.
    """
    scores = probe.space.scores
    free = sorted({*probe.space.smooth} - {*scores.columns_of(scores.angles)})

    def best_of(points: FloatArray, count: int) -> FloatArray:
        rarity = np.square(points[:, free]).sum(axis=1) / 2
        for name, (choice, first) in scores.choices.items():
            records = points[:, scores.columns[name][0]].astype(np.intp) - first
            rarity -= np.log(choice.probabilities[records])
        return points[np.argsort(rarity, kind="stable")[:count]]

    points = best_of(points, _TRIALS)
    for _ in range(_ROUNDS if free else 0):
        trials = points[rng.integers(min(len(points), _BEST), size=_TRIALS)]
        own = trials[:, free]
        # The flights that lie on the same side as a trial's own.
        alike = (own @ points[:, free].T).clip(0) ** 2 + np.finfo(float).tiny
        average = alike @ points[:, free] / alike.sum(axis=1, keepdims=True)
        own += rng.random((_TRIALS, 1)) * (average - own)
        own *= 1 - _SHRINKING * rng.uniform(-0.5, 1, (_TRIALS, 1))
        own *= np.abs(own) > rng.random((_TRIALS, 1)) ** 4  # small scores may be dropped
        trials[:, free] = own
        points = best_of(np.vstack([points, trials[probe.fly(trials).margins < 0]]), _TRIALS)
    return points[:1]
