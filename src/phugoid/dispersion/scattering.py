"""`scatter`: the whole dispersion of a description, from its settings to what is reported."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from phugoid.dispersion.described import Dispersible, plan_dispersion
from phugoid.dispersion.execution import Execution
from phugoid.dispersion.probability import ACCEPTED_RISK, AcceptedRisk
from phugoid.dispersion.replay import Replay
from phugoid.dispersion.requirements import Requirement
from phugoid.dispersion.settings import DispersionSettings
from phugoid.dispersion.summary import Summary

Scatter: TypeAlias = Summary | Replay


def scatter(
    nominal: Dispersible[Any],
    settings: DispersionSettings,
    execution: Execution,
    *,
    limits: Mapping[str, Requirement],
    accepted_risk: AcceptedRisk = ACCEPTED_RISK,
) -> Scatter:
    """Fly and sum up a dispersion; or fly the one sample that the settings ask to replay."""
    planned = plan_dispersion(nominal, settings, limits)
    if settings.replay is not None:
        return Replay(planned, settings.replay)
    return Summary(planned, planned.run(execution), accepted_risk, execution.workers)
