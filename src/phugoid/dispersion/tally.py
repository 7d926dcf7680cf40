"""`Tally`: all that is kept of finished blocks, and the file that lets a run resume."""

import contextlib
import json
import os
import tempfile
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from phugoid.dispersion.statistics import merged_moments
from phugoid.dispersion.tails import Tail
from phugoid.errors import InputError
from phugoid.math import FloatArray

ENDED = 0
FAILED = 1
UNFINISHED = 2
STATUS_NAMES = ("ended", "failed", "unfinished")

# Values kept of each result. Below them, the counts at thresholds are close enough together.
_TAIL_LENGTH = 1024
# Of the distances. Enough for any tail that the kept points cannot carry, in the longest run.
_FAR_LENGTH = 32_768
# An archive names its first member within this many bytes.
_HEADER_BYTES = 64


class KeptBlock(NamedTuple):
    """An early block, sample by sample."""

    values: FloatArray  # a row for each result
    statuses: NDArray[np.int8]
    cases: NDArray[np.intp]


@dataclass(frozen=True)
class CaseTally:
    """The samples of one case.

    Attributes
    ----------
    statuses, sizes
        Samples by status, and by replicate.
    breaks
        Samples that are not safe, by limit and replicate.
    moments, least, greatest
        For each result; the moments are those of its distance from the nominal value.
    ranks, tail
        For each result, the counts at its thresholds and its greatest values. Blocks that are kept
        whole add none.
    flags
        Counts by the text of a flag.
    first_failure
        The index of the first sample that failed, and the reason; None if none did.
    points, early_samples
        The landing points of each early block, and how many samples those blocks had.
    far
        Of the landings in later blocks, the greatest distances from the mean and from the start.
    """

    statuses: NDArray[np.int64]
    sizes: NDArray[np.int64]
    breaks: NDArray[np.int64]
    moments: FloatArray
    least: FloatArray
    greatest: FloatArray
    ranks: NDArray[np.int64]
    tail: Tail
    flags: dict[str, int]
    first_failure: tuple[int, str] | None
    points: tuple[FloatArray, ...]
    early_samples: int
    far: Tail

    @property
    def samples(self) -> int:
        return int(self.statuses.sum())

    def followed_by(self, later: "CaseTally") -> "CaseTally":
        failures = [x for x in (self.first_failure, later.first_failure) if x]
        return CaseTally(
            statuses=self.statuses + later.statuses,
            sizes=self.sizes + later.sizes,
            breaks=self.breaks + later.breaks,
            moments=merged_moments(self.moments, later.moments),
            least=np.fmin(self.least, later.least),
            greatest=np.fmax(self.greatest, later.greatest),
            ranks=self.ranks + later.ranks,
            tail=self.tail.joined(later.tail, _TAIL_LENGTH),
            flags=self.flags | {k: self.flags.get(k, 0) + n for k, n in later.flags.items()},
            first_failure=min(failures, default=None),
            points=self.points + later.points,
            early_samples=self.early_samples + later.early_samples,
            far=self.far.joined(later.far, _FAR_LENGTH),
        )

    def as_arrays(self) -> dict[str, Any]:
        arrays: dict[str, Any] = {k: x for k, x in vars(self).items() if isinstance(x, np.ndarray)}
        for name in ("tail", "far"):
            arrays |= {f"{name} {k}": x for k, x in vars(getattr(self, name)).items()}
        arrays["points"] = np.hstack([np.empty((2, 0)), *self.points])
        arrays["text"] = json.dumps([self.flags, self.first_failure, self.early_samples])
        return arrays

    @staticmethod
    def from_arrays(arrays: dict[str, Any]) -> "CaseTally":
        flags, failure, early_samples = json.loads(str(arrays["text"]))
        return CaseTally(
            **{k: x for k, x in arrays.items() if " " not in k and k not in ("points", "text")},
            tail=Tail(**_members(arrays, "tail")),
            flags=flags,
            first_failure=tuple(failure) if failure else None,
            points=(arrays["points"],),
            early_samples=early_samples,
            far=Tail(**_members(arrays, "far")),
        )


@dataclass(frozen=True)
class Tally:
    """One block, or all blocks so far.

    Attributes
    ----------
    blocks
        How many it holds.
    cases
        By number, those that had any sample.
    kept
        The early blocks and those of extra samples, by number, in the order flown.
    """

    blocks: int
    cases: dict[int, CaseTally]
    kept: dict[int, KeptBlock]

    @property
    def samples(self) -> int:
        return sum(case.samples for case in self.cases.values())

    def followed_by(self, later: "Tally") -> "Tally":
        """Return a new tally, so that an interruption never leaves one half merged."""
        cases = dict(self.cases)
        for number, case in later.cases.items():
            cases[number] = cases[number].followed_by(case) if number in cases else case
        return Tally(self.blocks + later.blocks, cases, self.kept | later.kept)

    def save(self, file: Path, identity: str) -> None:
        """Write the tally whole or not at all."""
        arrays: dict[str, Any] = {}
        for number, case in self.cases.items():
            arrays |= {f"case {number} {k}": x for k, x in case.as_arrays().items()}
        for number, block in self.kept.items():
            arrays |= {f"block {number} {k}": x for k, x in block._asdict().items()}
        text = json.dumps([self.blocks, list(self.cases), list(self.kept)])
        file.parent.mkdir(parents=True, exist_ok=True)
        handle, name = tempfile.mkstemp(dir=file.parent, prefix=file.name)
        try:
            with open(handle, "wb") as draft:
                np.savez(draft, phugoid_run=identity, text=text, **arrays)
            os.replace(name, file)
        finally:
            Path(name).unlink(missing_ok=True)

    @staticmethod
    def load(file: Path, identity: str) -> "Tally | None":
        """Return the stored tally, if it is whole and of the same run."""
        with contextlib.suppress(OSError), file.open("rb") as content:
            header = content.read(_HEADER_BYTES).strip(b"\0")  # a power cut can leave zeros
            if header and b"phugoid_run" not in header:
                raise InputError(f"{file} is not a checkpoint, and is left alone. Move it.")
        with (
            contextlib.suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile),
            file.open("rb") as content,
            np.lib.npyio.NpzFile(content, allow_pickle=False) as stored,
        ):
            if str(stored["phugoid_run"]) == identity:
                blocks, cases, kept = json.loads(str(stored["text"]))
                return Tally(
                    blocks,
                    {x: CaseTally.from_arrays(_members(stored, f"case {x}")) for x in cases},
                    {x: KeptBlock(**_members(stored, f"block {x}")) for x in kept},
                )
        return None


def _members(arrays: Mapping[str, Any], group: str) -> dict[str, Any]:
    """Return the arrays whose names begin with a group's, by the rest of their names."""
    prefix = f"{group} "
    return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}
