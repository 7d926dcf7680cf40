"""`scatter`: flies a scenario's dispersion."""

import contextlib
import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from phugoid.dispersion.probability import Requirement
from phugoid.dispersion.running import run_plan
from phugoid.engine import cache_folder, cluster_at
from phugoid.errors import InputError
from phugoid.report.parquet import check_parquet
from phugoid.studies.dispersion.boundary import BoundarySection
from phugoid.studies.dispersion.planning import plan_of
from phugoid.studies.dispersion.protocol import Prepare, Site
from phugoid.studies.dispersion.replay import Replayed
from phugoid.studies.dispersion.scattered import Scattered
from phugoid.studies.study import Context

# Interrupted runs that are kept. Each takes up to about 100 MB.
_CHECKPOINTS = 8


def scatter(
    scenario: Any,
    prepare: Prepare,
    context: Context,
    *,
    site: Site,
    limits: Mapping[str, Requirement] | None = None,
    boundary: BoundarySection | None = None,
    accepted_risk: float = 0.01,
) -> Scattered | Replayed:
    """Fly the dispersion of a scenario whose files are read; or the one sample it asks to replay.

    A limit passes if the whole interval of the probability of breaking it is within
    ``accepted_risk``.
    """
    section = scenario.dispersion
    if "parquet" in section.export:
        check_parquet()
    fence = {"boundary": boundary.area(site)} if boundary else {}
    if section.precision and not (fence or limits):
        raise InputError("dispersion.precision is that of a limit's probability. Add [limits].")
    plan, changes = plan_of(scenario, prepare, site, fence | dict(limits or {}))
    if section.replay is not None:
        return Replayed(scenario, plan, changes)
    identity = hashlib.sha256(scenario.model_dump_json().encode()).hexdigest()
    with cluster_at(context.cluster) as executor:
        result = run_plan(
            plan,
            precision=section.precision,
            confidence=section.confidence,
            workers=context.workers,
            executor=executor,
            progress=context.progress,
            checkpoint=_checkpoint(identity),
            identity=identity,
        )
    return Scattered(scenario, site, result, changes, accepted_risk, context.workers)


def _checkpoint(identity: str) -> Path:
    folder = cache_folder() / "interrupted"
    with contextlib.suppress(OSError):
        for old in sorted(folder.glob("*.npz*"), key=lambda x: -x.stat().st_mtime)[_CHECKPOINTS:]:
            old.unlink()
    return folder / f"{identity[:32]}.npz"
