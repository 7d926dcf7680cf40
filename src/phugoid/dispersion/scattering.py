"""`scatter`: the whole dispersion of a description, from its settings to what is reported."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from phugoid.dispersion.described import Dispersible, plan_dispersion
from phugoid.dispersion.execution import Execution
from phugoid.dispersion.probability import ACCEPTED_RISK, AcceptedRisk
from phugoid.dispersion.replay import Replay
from phugoid.dispersion.requirements import Requirement
from phugoid.dispersion.settings import DispersionSettings
from phugoid.dispersion.summary import Summary
from phugoid.errors import NoAnswerError, unknown_name

Scatter: TypeAlias = Summary | Replay


def scatter(
    nominal: Dispersible[Any],
    settings: DispersionSettings,
    execution: Execution,
    *,
    limits: Mapping[str, Requirement],
    accepted_risk: AcceptedRisk = ACCEPTED_RISK,
    bounds: Mapping[str, Sequence[float]] | None = None,
) -> Scatter:
    """Fly and sum up a dispersion; or fly the one sample that the settings ask to replay."""
    planned = plan_dispersion(nominal, settings, limits)
    if isinstance(settings.replay, int):
        return Replay(planned, settings.replay, planned.plan.sample(settings.replay))
    if settings.replay is None:
        result = planned.run(execution, accepted_risk=accepted_risk, bounds=bounds)
        return Summary(planned, result, accepted_risk, execution)
    if settings.replay not in limits:
        raise unknown_name("limit for dispersion.replay", settings.replay, limits)
    likeliest = planned.run(execution, accepted_risk=accepted_risk).likeliest(settings.replay)
    if likeliest is None:
        raise NoAnswerError(
            f"No flight was found that breaks {settings.replay}, so there is none to replay. "
            'Remove dispersion.replay, or search with sampling = "rare".'
        )
    return Replay(planned, settings.replay, likeliest._sample)
