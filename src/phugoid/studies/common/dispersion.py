"""The ``[dispersion]`` table as scenarios have it: with exports, a cluster and a checkpoint."""

import contextlib
import hashlib
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

from pydantic import Field

from phugoid.dispersion import DispersionSettings, Execution, Replay, Scatter
from phugoid.engine import cache_folder, cluster_at
from phugoid.report.parquet import check_parquet
from phugoid.studies.study import Context, Scenario

# Interrupted runs that are kept. Each takes up to about 100 MB.
_CHECKPOINTS = 8


class DispersionTable(DispersionSettings):
    """The settings, and which files the samples go into."""

    export: list[Literal["csv", "parquet", "geojson", "kml"]] = Field(["csv", "geojson", "kml"])
    export_samples: int = Field(100_000, ge=0)


@contextlib.contextmanager
def execution_of(
    scenario: Scenario, table: DispersionTable | None, context: Context
) -> Iterator[Execution]:
    """Yield how to fly a scenario's samples. If it is interrupted, the same scenario resumes."""
    if table is None or isinstance(table.replay, int):
        yield Execution(context.workers)
        return
    if "parquet" in table.export:
        check_parquet()
    with cluster_at(context.cluster) as executor:
        yield Execution(context.workers, executor, context.progress, _checkpoint(scenario))


def _checkpoint(scenario: Scenario) -> Path:
    folder = cache_folder() / "interrupted"
    with contextlib.suppress(OSError):
        newest_first = sorted(folder.glob("*.npz*"), key=lambda file: -file.stat().st_mtime)
        for old in newest_first[_CHECKPOINTS:]:
            old.unlink()
    digest = hashlib.sha256(json.dumps(scenario._as_document()).encode()).hexdigest()
    return folder / f"{digest[:32]}.npz"


def exports_of(
    scenario: Scenario, table: DispersionTable | None, scatter: Scatter | None
) -> dict[str, Callable[[Path], object]]:
    """Return the files of a scenario's dispersion, as a `Report` takes them."""
    from phugoid.report.exports import replay_exports, summary_exports  # which load Shapely

    if table is None or scatter is None:
        return {}
    document = scenario._as_document()
    if isinstance(scatter, Replay):
        return replay_exports(scatter, document)
    return summary_exports(scatter, document, table.export, table.export_samples)
